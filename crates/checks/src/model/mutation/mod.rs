//! Would the test set notice if the model were faulty?

mod mutants;
mod seeding;

use corpus::images::Input;
use corpus::{AlphaBudget, Mode, SkipReason};
use evaluation::ModelUnderTest;
use report::{Block, Cell, Table};
use schemars::JsonSchema;
use serde::Serialize;
use stats::Estimate;
use words::{count, figure, percent_with_interval};

use super::classifier_only;
use super::{MAJORITY, ensure_enough};
use crate::engine::{Check, CheckInfo, Outcome};
use mutants::{FAULTS, Fault, MutationTest};
use seeding::Seeded;

pub(crate) const CHECK: Check<ModelUnderTest, Measurement> = Check {
    info: CheckInfo {
        name: "mutation",
        question: "Would the test set notice a fault in the model?",
        manual: include_str!("../../../../../docs/checks/mutation.md"),
        modes: &[Mode::Examine],
        values_schema: Values::json_schema,
    },
    thresholds: None,
    inputs: &[Input::Labels, Input::Splits],
    needs: classifier_only,
    measure,
    present,
};

/// The estimate of the remaining faults divides by the seeds caught, so it is unstable with fewer.
const FEWEST_SEEDS_FOUND: usize = 5;

pub(crate) struct Measurement {
    values: Values,
    /// The real confusions that the test set does not show, if enough seeds were caught to say.
    remaining: Option<Estimate>,
    /// It is not shown that the test set catches most faults.
    is_inconclusive: bool,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Mutation")]
struct Values {
    /// The share of mutants that turn a right answer wrong. A model without float weights has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    caught: Option<Estimate>,
    mutants: usize,
    /// The least sure right answers that each mutant met.
    n: usize,
    rows: Vec<Row>,
    seeding: Seeded,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "MutationRow")]
struct Row {
    kind: &'static str,
    caught: Estimate,
    mutants: usize,
}

fn measure(under_test: &ModelUnderTest, _: AlphaBudget) -> Result<Measurement, SkipReason> {
    ensure_enough(CHECK.info.name, under_test.hits().count(), "answered rightly")?;
    let seeding = Seeded::of(under_test).ok_or_else(|| SkipReason::needs("two classes"))?;
    let inner = under_test.inner()?.filter(|inner| !inner.layers.is_empty());
    let tested = inner.map(|inner| mutants::test(under_test, &inner)).transpose()?;
    let MutationTest { mutants, images: n } =
        tested.filter(|tested| tested.images > 0).unwrap_or_default();
    let row = |Fault { name: kind, .. }| {
        let of_kind = mutants.iter().filter(|mutant| mutant.kind == kind);
        let killed: Vec<bool> = of_kind.map(|mutant| mutant.is_killed).collect();
        (!killed.is_empty()).then(|| Row {
            kind,
            mutants: killed.len(),
            caught: under_test.rate(killed),
        })
    };
    let rows = FAULTS.into_iter().filter_map(row).collect();
    let caught = (n > 0).then(|| under_test.rate(mutants.iter().map(|mutant| mutant.is_killed)));
    Ok(Measurement {
        remaining: (seeding.seeded_found >= FEWEST_SEEDS_FOUND).then_some(seeding.left),
        is_inconclusive: caught.unwrap_or(seeding.caught).low < MAJORITY,
        values: Values { caught, mutants: mutants.len(), n, rows, seeding },
    })
}

fn present(under_test: &ModelUnderTest, measurement: Measurement) -> Outcome {
    let Measurement { values, remaining, is_inconclusive } = measurement;
    let (summary, blocks) = (summary(&values, remaining), vec![faults_block(&values)]);
    Outcome::new(summary, values, blocks)
        .covering(under_test.coverage_of(under_test.test.len(), 0))
        .inconclusive_if(is_inconclusive)
}

fn summary(
    Values { caught, mutants, n, seeding, .. }: &Values,
    remaining: Option<Estimate>,
) -> String {
    let of_mutants = caught.map_or(String::new(), |caught| {
        format!(
            "{} of {} (on its {n} least sure images) and ",
            percent_with_interval(caught),
            count(*mutants, "damaged model")
        )
    });
    let remaining = match remaining {
        None => "too few seeds were caught to say how many more remain".into(),
        Some(remaining) => format!(
            "if those are as hard to find, about {} more remain (at most {})",
            figure(remaining.value.round()),
            figure(remaining.high)
        ),
    };
    let untried = if caught.is_none() { " No damaged model could be tried." } else { "" };
    format!(
        "The test set catches {of_mutants}{} of {}. It shows {}; {remaining}.{untried}",
        percent_with_interval(seeding.caught),
        count(seeding.seeded, "seeded confusion"),
        count(seeding.real_found, "real one")
    )
}

fn faults_block(Values { rows, seeding, .. }: &Values) -> Block {
    let line = |fault: &str, caught: Estimate, tried: usize| {
        vec![Cell::text(fault), Cell::Rate(caught), Cell::number(tried)]
    };
    let seeded = line("one class favoured over another", seeding.caught, seeding.seeded);
    let lines = rows.iter().map(|row| line(row.kind, row.caught, row.mutants)).chain([seeded]);
    let caption = "In percent. A fault that is missed may also be harmless.";
    Block::new("Faults caught", caption, Table::figure(["fault", "caught", "tried"], lines))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::testing::{COLOURED_OBJECT, Scenes, examined};
    use crate::testing::measured;

    #[test]
    fn inverted_neurons_are_caught_and_real_confusions_counted_once() {
        let scenes = Scenes { errors: 6, ..COLOURED_OBJECT };
        let Measurement { values, remaining, .. } = measured(&CHECK, &examined(scenes, None));
        // With two neurons in a layer, inverting either loses a class.
        let inverted = values.rows.iter().find(|row| row.kind == "neurons inverted").unwrap();
        assert_eq!(inverted.caught.value, 1.0);
        // The six errors are blue for red and red for blue.
        assert_eq!(values.seeding.real_found, 2);
        // All margins are the same, so no seed below their median flips a prediction.
        assert_eq!(values.seeding.seeded_found, 0);
        assert!(remaining.is_none());
    }
}
