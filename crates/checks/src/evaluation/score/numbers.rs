//! How predicted numbers agree with the true ones: their errors, and Bland and Altman's plot.

use evaluation::Evaluation;
use evaluation::listing::Estimates;
use evaluation::metric::{Definition, Direction};
use evaluation::registry::RECIPES;
use evaluation::task::Regression;
use report::{Block, Cell, Figure, Plot, Series, Table};
use schemars::JsonSchema;
use serde::Serialize;
use stats::Estimate;
use words::{count, figure, percent};

use super::baseline;
use crate::evaluation::metric_cell;

const MOST_POINTS: usize = 1000;
/// So many of the largest errors are among them, however the rest are thinned out.
const LARGEST_POINTS: usize = 50;
const LIMIT: Definition = Definition::amount("", "limit of agreement", Direction::NearZeroIsBetter);

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "NumberScore")]
pub(super) struct Values {
    agreement: Agreement,
}

/// Bland and Altman's limits of agreement: the bias less and plus 1.96 standard deviations of the errors.
#[derive(Serialize, JsonSchema)]
struct Agreement {
    #[serde(skip_serializing_if = "Option::is_none")]
    lower: Option<Estimate>,
    #[serde(skip_serializing_if = "Option::is_none")]
    upper: Option<Estimate>,
    /// The share of the errors between them, which is 95% where errors are normal.
    #[serde(skip_serializing_if = "Option::is_none")]
    within: Option<Estimate>,
}

pub(super) fn measure(evaluation: &Evaluation) -> Option<Values> {
    let (task, design) = (evaluation.task.downcast::<Regression>()?, &evaluation.test.design);
    let errors = Vec::from_iter(task.errors());
    let limits = design.limits_of_agreement(&errors, task.unit, evaluation.confidence.tail());
    let within = limits.and_then(|[lower, upper]| {
        let is_within = |row: usize| f64::from((lower.value..=upper.value).contains(&errors[row]));
        let outside = design.mean(design.rows(), |row| 1.0 - is_within(row))?;
        Some(outside.interval(evaluation.confidence).complement())
    });
    let (lower, upper) = limits.map(<(_, _)>::from).unzip();
    Some(Values { agreement: Agreement { lower, upper, within } })
}

impl Values {
    pub(super) fn blocks(
        &self,
        evaluation: &Evaluation,
        metrics: &Estimates,
        constant: &baseline::Values,
    ) -> Vec<Block> {
        let Agreement { lower, upper, within } = self.agreement;
        let line = |name: &str, metric: Definition, estimate: Estimate| {
            let baseline = constant.baselines.get(metric.key).copied();
            let spelt = Cell::number_or_dash(baseline.map(figure));
            vec![Cell::text(name), metric_cell(metric, estimate, baseline), spelt]
        };
        let of_metrics = RECIPES.iter().filter_map(|recipe| {
            Some(line(recipe.definition.name, recipe.definition, *metrics.get(recipe.key())?))
        });
        let limits = [("lower limit of agreement", lower), ("upper limit of agreement", upper)];
        let of_limits =
            limits.into_iter().filter_map(|(name, limit)| Some(line(name, LIMIT, limit?)));
        let within = within.map_or(String::new(), |within| {
            format!(" The limits of agreement hold {} of the errors.", percent(within.value))
        });
        let caption = format!(
            "An error is the predicted number less the true one. The baseline always gives the \
             median, or for the RMSE the mean.{within}"
        );
        let header = ["".into(), evaluation.interval_name(), "baseline".into()];
        let table = Table::figure(header, of_metrics.chain(of_limits));
        let lines = [("bias", metrics.get("bias").copied()), limits[0], limits[1]];
        let task = evaluation.task.downcast::<Regression>();
        [Block::new("Errors", caption, table).on_screen()]
            .into_iter()
            .chain(task.map(|task| plot(task, lines)))
            .collect()
    }
}

/// Draws each error against the mean of its two numbers, with these horizontal `lines`.
fn plot(task: &Regression, lines: [(&str, Option<Estimate>); 3]) -> Block {
    let pairs = task.numbers.truths.iter().zip(task.errors());
    let mut points = Vec::from_iter(pairs.map(|(truth, error)| [truth + error / 2.0, error]));
    let (all, step) = (points.len(), points.len().div_ceil(MOST_POINTS));
    points.sort_by(|a, b| b[1].abs().total_cmp(&a[1].abs()));
    let rest = points.split_off(all.min(LARGEST_POINTS));
    points.extend(rest.into_iter().step_by(step));
    let across = points.iter().map(|point| point[0]);
    let ends = [across.clone().fold(f64::MAX, f64::min), across.fold(f64::MIN, f64::max)];
    let line = |(name, level): (&str, Option<Estimate>)| {
        let level = level?;
        let name = format!("{name} {}", LIMIT.in_words(level));
        Some(Series { name, points: ends.map(|end| [end, level.value]).into(), is_line: true })
    };
    let thinned = match points.len() < all {
        true => {
            format!(" It shows the {LARGEST_POINTS} largest errors, and 1 in {step} of the others.")
        }
        false => String::new(),
    };
    let dots = Series { name: count(points.len(), "image"), points, is_line: false };
    let plot = Plot {
        labels: ["mean of the true and the predicted number".into(), "predicted less true".into()],
        is_of_counts: false,
        series: [dots].into_iter().chain(lines.into_iter().filter_map(line)).collect(),
    };
    let caption = format!(
        "A slope or a funnel means that the error depends on the size, which --by label measures.{thinned}"
    );
    Block::new("Bland-Altman plot", caption, Figure::Measurements(plot))
}
