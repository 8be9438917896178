//! The test set's neuron coverage beside the field's (Pei and others, 2017; Ma and others, 2018).

use corpus::images::Input;
use corpus::{AlphaBudget, Decision, EffectThresholds, Mode, SkipReason};
use evaluation::ModelUnderTest;
use evaluation::inference::{Activations, Viewed};
use report::{Block, Cell, Finding, Table};
use schemars::JsonSchema;
use serde::Serialize;
use stats::{Confidence, Estimate};
use words::{count, decimal_with_interval, percent_with_interval};

use super::classifier_only;
use super::{CHANCE_AUC, ensure_enough, field_auc, reference_in_words};
use crate::engine::{Check, CheckInfo, Outcome};

pub(crate) const CHECK: Check<ModelUnderTest, Measurement> = Check {
    info: CheckInfo {
        name: "neuron-coverage",
        question: "Does the test set stir the same neurons as the field?",
        manual: include_str!("../../../../docs/checks/neuron-coverage.md"),
        modes: &[Mode::Examine],
        values_schema: Values::json_schema,
    },
    thresholds: Some(EffectThresholds { smallest: 0.1, largest_missed: 0.25 }),
    inputs: &[Input::Labels, Input::Splits],
    needs: classifier_only,
    measure,
    present,
};

/// A neuron fires above this share of the way from its layer's lowest to its highest.
const FIRING: f32 = 0.5;
/// The k of k-section coverage.
const SECTIONS: usize = 10;
/// A range has a lower and an upper one.
const BOUNDARIES: usize = 2;

pub(crate) struct Measurement {
    values: Values,
    /// It is `None` without a field.
    comparison: Option<Comparison>,
}

/// The coverages themselves say little: one odd image can cross half of all boundaries.
#[derive(Clone, Copy)]
struct Comparison {
    /// It tells field from test images by the number of boundaries that each crosses.
    auc: Estimate,
    decision: Decision,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "NeuronCoverage")]
struct Values {
    test: Coverage,
    #[serde(skip_serializing_if = "Option::is_none")]
    field: Option<Coverage>,
    neurons: usize,
    layers: usize,
    /// The images of each, as coverage grows with their number.
    n: usize,
}

#[derive(Clone, Copy, Serialize, JsonSchema)]
struct Coverage {
    /// The share of neurons that fire for some image.
    plain: Estimate,
    /// The share of the tenths of their usual ranges that are reached.
    k_section: Estimate,
    /// The share of the ends of those ranges that are passed.
    boundary: Estimate,
}

#[derive(Clone, Copy)]
struct Range {
    low: f32,
    high: f32,
}

/// What one image covers under each criterion, as numbers of neurons, sections and boundaries.
#[derive(Default)]
struct Covered {
    neurons: Vec<usize>,
    sections: Vec<usize>,
    boundaries: Vec<usize>,
}

fn measure(under_test: &ModelUnderTest, alpha: AlphaBudget) -> Result<Measurement, SkipReason> {
    let Activations { reference, test, field, .. } = under_test.activations()?;
    let n = if field.is_empty() { test.len() } else { test.len().min(field.len()) };
    ensure_enough(CHECK.info.name, n, "to look at")?;
    let first = reference
        .first()
        .ok_or_else(|| SkipReason::needs("a graph with two layers of float weights"))?;
    let ranges = neuron_ranges(reference);
    let [test, field] = [test, field].map(|images| {
        images.iter().take(n).map(|image| Covered::by(image, &ranges)).collect::<Vec<_>>()
    });
    let [test_crossings, field_crossings] = [&test, &field]
        .map(|images| images.iter().map(|image| image.boundaries.len() as f32).collect::<Vec<_>>());
    let comparison = field_auc(under_test, &test_crossings, &field_crossings)
        .map(|auc| Comparison { auc, decision: alpha.decide(auc.plus(-CHANCE_AUC)) });
    let (neurons, confidence) = (ranges.len(), under_test.corpus.settings.confidence);
    let values = Values {
        test: Coverage::of(&test, neurons, confidence),
        field: (!field.is_empty()).then(|| Coverage::of(&field, neurons, confidence)),
        neurons,
        layers: first.layers.len(),
        n,
    };
    Ok(Measurement { values, comparison })
}

/// Returns each neuron's range over the reference images, of which there is at least one.
fn neuron_ranges(reference: &[Viewed]) -> Vec<Range> {
    let images: Vec<Vec<f32>> = reference.iter().map(|image| image.layers.concat()).collect();
    (0..images[0].len()).map(|neuron| Range::of(images.iter().map(|image| image[neuron]))).collect()
}

impl Range {
    fn of(values: impl Iterator<Item = f32>) -> Self {
        values.fold(Self { low: f32::MAX, high: f32::MIN }, |Self { low, high }, value| Self {
            low: low.min(value),
            high: high.max(value),
        })
    }
}

impl Covered {
    fn by(image: &Viewed, ranges: &[Range]) -> Self {
        let neurons = image.layers.iter().flat_map(|layer| {
            let Range { low, high } = Range::of(layer.iter().copied());
            layer.iter().map(move |&value| (value, value > low + FIRING * (high - low)))
        });
        let mut covered = Self::default();
        for (neuron, ((value, fires), &Range { low, high })) in neurons.zip(ranges).enumerate() {
            covered.neurons.extend(fires.then_some(neuron));
            if (low..=high).contains(&value) {
                let section = ((value - low) / (high - low) * SECTIONS as f32) as usize;
                covered.sections.push(SECTIONS * neuron + section.min(SECTIONS - 1));
            } else {
                covered.boundaries.push(BOUNDARIES * neuron + usize::from(value > high));
            }
        }
        covered
    }
}

impl Coverage {
    fn of(images: &[Covered], neurons: usize, confidence: Confidence) -> Self {
        let share = |cells: usize, covered: fn(&Covered) -> &[usize]| {
            covered_share(cells, &images.iter().map(covered).collect::<Vec<_>>(), confidence)
        };
        Self {
            plain: share(neurons, |image| &image.neurons),
            k_section: share(SECTIONS * neurons, |image| &image.sections),
            boundary: share(BOUNDARIES * neurons, |image| &image.boundaries),
        }
    }
}

/// Returns the share of all `cells` that any image covers, with a jackknife interval over the images.
fn covered_share(cells: usize, images: &[&[usize]], confidence: Confidence) -> Estimate {
    let mut counts = vec![0u32; cells];
    images.iter().copied().flatten().for_each(|&cell| counts[cell] += 1);
    // Leaving an image out loses the cells that it alone covers.
    let losses: Vec<f64> = images
        .iter()
        .map(|covered| covered.iter().filter(|&&cell| counts[cell] == 1).count() as f64)
        .collect();
    let mean = losses.iter().sum::<f64>() / losses.len() as f64;
    // One more cell of variance keeps the interval from having no width.
    let error = (1.0 + losses.iter().map(|loss| (loss - mean).powi(2)).sum::<f64>()).sqrt();
    let covered = counts.iter().filter(|&&count| count > 0).count() as f64;
    Estimate::around(covered, confidence.z() * error)
        .map(|end| (end / cells as f64).clamp(0.0, 1.0))
}

fn present(under_test: &ModelUnderTest, measurement: Measurement) -> Outcome {
    let Measurement { values, comparison } = measurement;
    let is_unclear = comparison.is_some_and(|comparison| comparison.decision == Decision::Unclear);
    let summary = summary(&values, is_unclear);
    let found = comparison.filter(|comparison| comparison.decision == Decision::Found);
    let finding = found.map(|Comparison { auc, .. }| {
        let summary = format!(
            "The field drives more neurons out of their usual ranges than the test set does: AUC \
             {}, against 0.5 by chance. {summary}",
            decimal_with_interval(auc)
        );
        Finding::warning("field", summary, "Add images from the field to the test set.")
    });
    let blocks = vec![coverage_block(under_test, &values)];
    let coverage = under_test.coverage_of(values.n, values.field.map_or(0, |_| values.n));
    Outcome::new(summary, values, blocks)
        .covering(coverage)
        .inconclusive_if(is_unclear)
        .with(finding)
}

fn summary(&Values { test, field, neurons, n, .. }: &Values, is_unclear: bool) -> String {
    let mut summary = format!(
        "{} fire {} of {} and reach {} of their usual ranges.",
        count(n, "test image"),
        percent_with_interval(test.plain),
        count(neurons, "neuron"),
        percent_with_interval(test.k_section)
    );
    summary.extend(field.map(|field| {
        let [field, test] = [field.boundary, test.boundary].map(percent_with_interval);
        format!(" As many field images pass {field} of the ends of those ranges, against {test}.")
    }));
    if is_unclear {
        summary += " These images neither show nor rule out that the field differs.";
    }
    summary + " High coverage does not show that a test set is good."
}

fn coverage_block(under_test: &ModelUnderTest, values: &Values) -> Block {
    let line = |(name, coverage): (&str, Option<Coverage>)| {
        let Coverage { plain, k_section, boundary } = coverage?;
        Some(vec![Cell::text(name), Cell::Rate(plain), Cell::Rate(k_section), Cell::Rate(boundary)])
    };
    let table = Table::figure(
        ["", "plain", "k-section", "boundary"],
        [("test", Some(values.test)), ("field", values.field)].into_iter().filter_map(line),
    );
    let caption = format!(
        "In percent, over {}. The ranges are those of {}.",
        count(values.layers, "layer"),
        reference_in_words(under_test)
    );
    Block::new("Neuron coverage", caption, table).on_screen_if(values.field.is_some())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::testing::{COLOURED_OBJECT, DARK, examined};
    use crate::testing::measured;

    #[test]
    fn a_dark_field_crosses_only_the_lower_boundaries() {
        let dark = measured(&CHECK, &examined(COLOURED_OBJECT, Some(DARK)));
        let field = dark.values.field.unwrap();
        assert_eq!((field.k_section.value, field.boundary.value), (0.0, 0.5));
        assert_eq!(dark.comparison.unwrap().decision, Decision::Found);

        let like = measured(&CHECK, &examined(COLOURED_OBJECT, Some(COLOURED_OBJECT)));
        assert_ne!(like.comparison.unwrap().decision, Decision::Found);
    }
}
