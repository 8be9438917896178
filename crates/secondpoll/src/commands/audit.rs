//! `audit`: what is biased or leaky in this dataset?

use report::Report;
use words::{count, grouped};

use super::pipeline::Pipeline;
use crate::cli::{Audit, Features};
use crate::error::Result;
use crate::intake::{self, FeatureSource};
use crate::output;
use crate::settings::Mode;
use crate::study::{Pool, Study};

pub(super) fn run(Audit { data, findings, input, probing, common }: &Audit) -> Result<Report> {
    findings.iter().try_for_each(|path| output::ensure_writable(path))?;
    let sources = intake::sources(std::slice::from_ref(data))?;
    let pipeline = Pipeline::new(Mode::Audit, &sources, input, probing, common, findings.as_ref())?;
    let (datasets, _, notes) = pipeline.intake.read()?;
    let features = FeatureSource::new(&probing.featuring, Features::Classic, &datasets)?;
    let mut study = Study::new(datasets, pipeline.settings(&features));
    study.notes = notes;
    let report = pipeline.finish(study, features, note_sample)?;
    if let Some(path) = findings {
        output::save(path, &report.to_findings_csv())?;
    }
    Ok(report)
}

fn note_sample(study: &mut Study) {
    let (images, drawn) = (study.members[0].len(), study.pools.only(Pool::Sample).len());
    if drawn < images {
        let (drawn, images) = (grouped(drawn), count(images, "image"));
        study.notes.push(format!(
            "Copies, leaks and annotations are sought in all {images}. The other checks use \
             a sample of {drawn}, stratified by class (--sample)."
        ));
    }
}
