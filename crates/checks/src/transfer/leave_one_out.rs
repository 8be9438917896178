//! Does training on all the other datasets make up for the one that is missing?

use std::collections::BTreeMap;

use corpus::images::Input;
use corpus::probes::{ProbedCorpus, Transfer};
use corpus::{AlphaBudget, Decision, EffectThresholds, Mode, Need, SkipReason};
use rayon::prelude::*;
use report::{Block, Cell, Finding, Table};
use schemars::JsonSchema;
use serde::Serialize;
use stats::Estimate;
use words::{grouped, list, percent, percent_with_interval};

use super::upper_limit;
use crate::engine::{Check, CheckInfo, Outcome};
use crate::handover::RuledOut;
use crate::priorities::{Cause, Diagnosis, Weight};

pub(crate) const CHECK: Check<ProbedCorpus, Measurement> = Check {
    info: CheckInfo {
        name: "leave-one-out",
        question: "Does pooling the other datasets cover each one?",
        manual: include_str!("../../../../docs/checks/leave-one-out.md"),
        modes: &[Mode::Compare],
        values_schema: Values::json_schema,
    },
    thresholds: Some(EffectThresholds { smallest: 0.02, largest_missed: 0.15 }),
    inputs: &[Input::Labels],
    needs,
    measure,
    present,
};

pub(crate) struct Measurement {
    values: Values,
    /// The results are in the order of the datasets.
    results: Vec<HeldOut>,
    /// Whether any probe is significantly above its baseline.
    beats_chance: bool,
    is_unclear: bool,
    /// The metric, as [`Transfer`] describes it.
    metric: String,
    protocol: String,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "LeaveOneOut")]
struct Values {
    /// "accuracy", or "ap" with `--class`.
    metric: &'static str,
    /// On each dataset, after training on all the others.
    scores: BTreeMap<String, Estimate>,
    /// On each dataset, after training on it alone.
    own_scores: BTreeMap<String, Estimate>,
    baselines: BTreeMap<String, f64>,
    test_sizes: BTreeMap<String, usize>,
}

struct HeldOut {
    name: String,
    /// The score after training on all the other datasets.
    pooled: Estimate,
    /// After training on this one alone.
    in_domain: Estimate,
    /// `in_domain - pooled`
    gap: Estimate,
    decision: Decision,
    baseline: f64,
    training_size: usize,
    test_size: usize,
}

fn needs(corpus: &ProbedCorpus) -> Result<Vec<Need>, SkipReason> {
    Ok(vec![Transfer::need(corpus)?])
}

fn measure(corpus: &ProbedCorpus, alpha: AlphaBudget) -> Result<Measurement, SkipReason> {
    let (transfer, names) = (Transfer::draw(corpus)?, corpus.names());
    let (matrix, features) = (transfer.chosen_matrix()?, Transfer::features(corpus));
    let (transfer, alpha) = (transfer.for_pooling(), alpha.among(names.len()));
    let hold_out = |held: usize| {
        let others: Vec<usize> = (0..names.len()).filter(|&dataset| dataset != held).collect();
        let pooled = transfer.scores(&features.parts, &others, &[held])?.remove(0);
        let in_domain = matrix[held][held].score;
        let gap = in_domain.minus(pooled.score);
        Ok(HeldOut {
            name: names[held].into(),
            pooled: pooled.score,
            in_domain,
            gap,
            decision: alpha.decide(gap),
            baseline: pooled.baseline,
            training_size: others.iter().map(|&dataset| transfer.training_size(dataset)).sum(),
            test_size: pooled.distinct_images(),
        })
    };
    let results: Vec<HeldOut> =
        (0..names.len()).into_par_iter().map(hold_out).collect::<Result<_, SkipReason>>()?;
    let beats_chance = results.iter().any(|held| {
        [held.in_domain, held.pooled].iter().any(|score| alpha.finds(score.plus(-held.baseline)))
    });
    Ok(Measurement {
        values: Values {
            metric: transfer.metric_key(),
            scores: by_name(&results, |held| held.pooled),
            own_scores: by_name(&results, |held| held.in_domain),
            baselines: by_name(&results, |held| held.baseline),
            test_sizes: by_name(&results, |held| held.test_size),
        },
        beats_chance,
        is_unclear: !beats_chance || results.iter().any(|held| held.decision == Decision::Unclear),
        results,
        metric: transfer.metric(),
        protocol: transfer.protocol(),
    })
}

fn by_name<T>(results: &[HeldOut], value: fn(&HeldOut) -> T) -> BTreeMap<String, T> {
    results.iter().map(|held| (held.name.clone(), value(held))).collect()
}

fn present(corpus: &ProbedCorpus, measurement: Measurement) -> Outcome {
    let Measurement { values, results, beats_chance, is_unclear, metric, protocol } = measurement;
    let mut by_gap: Vec<&HeldOut> = results.iter().collect();
    by_gap.sort_by(|a, b| b.gap.value.total_cmp(&a.gap.value));
    let uncovered = by_gap.iter().filter(|held| held.decision == Decision::Found);
    let uncovered: Vec<String> = uncovered.map(|held| in_words(held)).collect();
    let method = format!("{metric}; {}", corpus.settings.method(&Transfer::features(corpus)));
    let (widest, found) = (in_words(by_gap[0]), !uncovered.is_empty());
    let summary = match () {
        _ if found => format!(
            "Training on all the other datasets does not make up for a missing one: {} ({method}).",
            list(&uncovered, 4)
        ),
        _ if !beats_chance => format!(
            "Pooling cannot be judged: the probe does no better than chance, on any dataset \
             ({method})."
        ),
        _ if is_unclear => format!(
            "Too little evidence to say whether the other datasets cover each one. At worst, \
             {widest} ({method})."
        ),
        _ => format!(
            "No dataset is shown to need training images of its own. At worst, {widest} \
             ({method})."
        ),
    };
    let action = "More of the other sources is no cure. Label images from the setting where the \
                  model will work.";
    let finding = found.then(|| Finding::warning("uncovered", summary.clone(), action));
    let caption = format!("In percent, {method}. {protocol}; {}.", corpus.settings.intervals());
    let blocks = vec![table(&results, caption).on_screen()];
    let covered = results.iter().filter(|held| beats_chance && held.decision != Decision::Found);
    let names = list(covered.clone().map(|held| &held.name), 4);
    let ruled_out = upper_limit(covered.map(|held| held.gap)).map(|limit| {
        RuledOut(format!(
            "a loss of over {:.1} points on {names} when only the other datasets are trained on",
            100.0 * limit
        ))
    });
    Outcome::new(summary, values, blocks)
        .handing_over(ruled_out)
        .inconclusive_if(is_unclear)
        .with(finding.map(|finding| Diagnosis::new(finding, Cause::Source, Weight::Notable)))
}

fn in_words(held: &HeldOut) -> String {
    format!(
        "{} gets {} against {} from its own images",
        held.name,
        percent_with_interval(held.pooled),
        percent(held.in_domain.value)
    )
}

fn table(results: &[HeldOut], caption: String) -> Block {
    let line = |held: &HeldOut| {
        vec![
            Cell::text(&held.name),
            Cell::Plotted(held.pooled, held.baseline),
            Cell::Rate(held.in_domain),
            Cell::number(percent(held.baseline)),
            Cell::number(grouped(held.training_size)),
            Cell::number(grouped(held.test_size)),
        ]
    };
    let header =
        ["held out", "from the others", "from its own", "baseline", "trained on", "tested on"];
    let table = Table::figure(header, results.iter().map(line));
    Block::new("Trained on the others, tested on the one held out", caption, table)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::measured;
    use crate::transfer::testing::{BALANCED, datasets, separable};

    #[test]
    fn a_dataset_unlike_the_others_scores_at_chance() {
        let corpus = datasets(&[BALANCED; 3], |dataset, class| match dataset {
            2 => vec![0.0, separable(class)],
            _ => vec![separable(class)],
        });
        let results = measured(&CHECK, &corpus).results;
        let at_chance = Vec::from_iter(results.iter().map(|held| held.pooled.low < 0.5));
        assert_eq!(
            (&at_chance[..], results[2].decision),
            (&[false, false, true][..], Decision::Found)
        );
        // The other two train on 70% of their 300 images.
        assert_eq!(results[2].training_size, 420);
    }
}
