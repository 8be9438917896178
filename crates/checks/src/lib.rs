//! The checks, by what they look at, and the engine that runs them.

mod dataset;
pub mod engine;
mod evaluation;
pub mod handover;
mod model;
mod names;
pub mod planning;
pub mod priorities;
#[cfg(test)]
mod testing;
mod transfer;
mod weak_classes;

pub use self::evaluation::verdict::ruling;
use corpus::images::Input;
use corpus::probes::ProbedCorpus;
use corpus::{Need, Pool};
pub use engine::{CheckInfo, Outcome, Selection, Subject};
use readings::Reading;
use report::Coverage;

impl Subject for ProbedCorpus {
    const CHECKS: &[&dyn engine::Runnable<Self>] = &[
        &dataset::files::CHECK,
        &dataset::leakage::CHECK,
        &dataset::duplicates::CHECK,
        &dataset::annotations::CHECK,
        &dataset::shortcuts::CHECK,
        &names::OF_CORPUS,
        &transfer::name_that_dataset::CHECK,
        &transfer::cross_dataset::CHECK,
        &transfer::collect::CHECK,
        &transfer::leave_one_out::CHECK,
        &transfer::negative_set::CHECK,
        &transfer::dataset_value::CHECK,
        &transfer::shift::CHECK,
        &transfer::label_agreement::CHECK,
        &dataset::co_occurrence::CHECK,
        &dataset::capture::CHECK,
        &dataset::class_balance::CHECK,
        &dataset::segmentation::CHECK,
        &dataset::label_errors::CHECK,
        &dataset::outliers::CHECK,
        &dataset::representation::CHECK,
        &dataset::geography::CHECK,
        &dataset::chronology::CHECK,
        &dataset::sources::CHECK,
        &dataset::people::CHECK,
        &dataset::vocabulary::CHECK,
        &dataset::provenance::CHECK,
    ];
    const UNIT: &str = "image";

    fn needs_of(&self, inputs: &[Input]) -> Vec<Need> {
        let is_wanted = inputs.contains(&Input::ProbeFeatures) && self.require_features().is_ok();
        let pools = [Pool::Task, Pool::HeldOut].into_iter().filter(|_| is_wanted);
        pools.map(|pool| Need { pool, features: self.settings.features.parts.clone() }).collect()
    }

    fn doubts(&self) -> Vec<&Reading> {
        self.datasets.iter().flat_map(data::Dataset::doubts).collect()
    }

    fn coverage(&self, needs: &[Need]) -> Coverage {
        corpus::Corpus::coverage(self, &needs.iter().map(|need| need.pool).collect::<Vec<_>>())
    }
}
