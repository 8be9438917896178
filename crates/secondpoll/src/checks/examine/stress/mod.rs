//! Accelerated testing: each stress is raised until each image fails.

mod reach;

use report::{Block, Cell, Figure, Plot, Series, Table};
use schemars::JsonSchema;
use serde::Serialize;
use stats::{Estimate, Weibull};
use vision::{Canvas, Stress};
use words::{count, figure, list, percent_with_interval};

use super::{tile, unless_enough};
use crate::checks::outcome::{gallery, warning};
use crate::checks::{Check, Outcome, Unmet, no_needs};
use crate::exam::{Case, Exam};
use crate::judge::{Judge, Sensitivity};
use crate::settings::Mode;

pub(super) const CHECK: Check<Exam> = Check {
    name: "stress",
    question: "How much can an image be degraded before the model fails?",
    manual: include_str!("../../../../../../docs/checks/stress.md"),
    modes: &[Mode::Examine],
    sensitivity: Some(Sensitivity { smallest: 0.1, largest_missed: 0.3 }),
    needs: no_needs,
    run,
    values_schema: Values::json_schema,
};

/// In multiples of a stress's mild level.
const RUNGS: [f64; 5] = [1.0, 2.0, 4.0, 8.0, 16.0];
const PASSES_AN_IMAGE: usize = 48;
const MOST_IMAGES: usize = 400;
/// Any change tips the images that lie on a boundary, so this share may fail at a mild level.
const TOLERATED: f64 = 0.1;
const FEWEST_FAILURES: usize = 4;

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Stress")]
struct Values {
    /// The weakest first, by `b10` over `mild`.
    rows: Vec<Row>,
    /// Images that it gets right without stress.
    n: usize,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "StressRow")]
struct Row {
    stress: &'static str,
    unit: &'static str,
    /// The lowest of `levels`, which a person would hardly mind.
    mild: f64,
    levels: [f64; 5],
    /// The share that has not failed up to each.
    survival: [Estimate; 5],
    #[serde(skip_serializing_if = "Option::is_none")]
    weibull: Option<Fit>,
    /// What the field's hardest tenth has beyond the test set's.
    #[serde(skip_serializing_if = "Option::is_none")]
    field: Option<Estimate>,
    #[serde(skip)]
    kind: Stress,
}

#[derive(Clone, Copy, Serialize, JsonSchema)]
#[schemars(rename = "StressFit")]
struct Fit {
    shape: Estimate,
    scale: Estimate,
    /// The levels by which a tenth and a half have failed.
    b10: Estimate,
    b50: Estimate,
    /// Whether each lies outside the levels that were tried.
    b10_extrapolated: bool,
    b50_extrapolated: bool,
    #[serde(skip)]
    curve: Weibull,
}

fn stressed(exam: &Exam, case: &Case, canvas: &Canvas, stress: Stress, level: f64) -> Canvas {
    stress.apply(canvas, level as f32, &mut exam.random(case, stress.words()[0]))
}

/// The last level that it survives and the first at which it fails.
fn life(
    exam: &Exam,
    case: &Case,
    canvas: &Canvas,
    stress: Stress,
) -> crate::error::Result<[f64; 2]> {
    let survives = |level: f64| exam.is_right(case, &stressed(exam, case, canvas, stress, level));
    let mut survived = 0.0;
    for level in RUNGS.map(|own| own * f64::from(stress.mild(canvas.size()))) {
        if !survives(level)? {
            let between = if survived == 0.0 { level / 2.0 } else { level / 2f64.sqrt() };
            return Ok(if survives(between)? { [between, level] } else { [survived, between] });
        }
        survived = level;
    }
    Ok([survived, f64::INFINITY])
}

impl Row {
    fn new(exam: &Exam, kind: Stress, lives: &[[f64; 2]], field: Option<Estimate>) -> Self {
        let ([stress, unit], mild, confidence) =
            (kind.words(), f64::from(kind.mild(exam.model.size())), exam.study.settings.confidence);
        let levels = RUNGS.map(|own| own * mild);
        let fit = |curve: Weibull| {
            let [b10, b50] = [0.1, 0.5].map(|share| curve.level_at(share, confidence));
            let [b10_extrapolated, b50_extrapolated] =
                [b10, b50].map(|own| !(mild / 2.0..=levels[4]).contains(&own.value));
            Fit {
                shape: curve.shape(confidence),
                scale: curve.scale(confidence),
                b10,
                b50,
                b10_extrapolated,
                b50_extrapolated,
                curve,
            }
        };
        let has_enough = lives.iter().filter(|own| own[1].is_finite()).count() >= FEWEST_FAILURES;
        let survival = levels.map(|level| exam.rate(lives.iter().map(|own| own[0] >= level)));
        Self {
            stress,
            unit,
            mild,
            levels,
            survival,
            weibull: Weibull::fit(lives).filter(|_| has_enough).map(fit),
            field,
            kind,
        }
    }

    /// Without a fit, the first level by which a tenth has failed.
    fn b10(&self) -> f64 {
        let rung = self.survival.iter().position(|own| own.value <= 1.0 - TOLERATED);
        self.weibull.map_or(rung.map_or(f64::INFINITY, |own| self.levels[own]), |own| own.b10.value)
    }

    fn level_in_words(&self, share: f64) -> String {
        let (own, is_extrapolated) =
            match (self.weibull, self.survival.iter().position(|own| own.value <= 1.0 - share)) {
                (Some(fit), _) if share < 0.5 => (fit.b10, fit.b10_extrapolated),
                (Some(fit), _) => (fit.b50, fit.b50_extrapolated),
                (None, Some(rung)) => return format!("by {}", figure(self.levels[rung])),
                (None, None) => return format!("over {}", figure(self.levels[4])),
            };
        format!("{}{}", if is_extrapolated { "*" } else { "" }, in_words(own))
    }

    /// The share that fails at the highest level tried that the field surely reaches.
    fn failing_in_field(&self) -> Option<Estimate> {
        Some(
            self.survival[self
                .levels
                .iter()
                .rposition(|&own| self.field.is_some_and(|field| own <= field.low))?]
            .complement(),
        )
    }

    fn plot(&self) -> Block {
        let series = |name: &str, points, is_line| Series { name: name.into(), points, is_line };
        let steps = (-4..=16).map(|step| self.mild * (f64::from(step) / 4.0).exp2());
        let reached = self.field.filter(|own| own.low > 0.0);
        let all = [
            Some(series(
                "measured",
                self.levels.iter().zip(self.survival).map(|(&x, y)| [x, y.value]).collect(),
                false,
            )),
            self.weibull.map(|fit| {
                series(
                    "Weibull fit",
                    steps.map(|own| [own, fit.curve.survival(own)]).collect(),
                    true,
                )
            }),
            reached.map(|own| {
                series("the field's hardest tenth", vec![[own.value, 0.0], [own.value, 1.0]], true)
            }),
        ];
        let plot = Plot {
            labels: [self.unit.into(), "still right".into()],
            is_of_counts: true,
            series: all.into_iter().flatten().collect(),
        };
        let caption = self.weibull.map_or("No Weibull curve can be fitted.".into(), |own| {
            format!("Shape {}, scale {}.", in_words(own.shape), in_words(own.scale))
        });
        Block::new(format!("Survival under {}", self.stress), caption, Figure::Plot(plot))
    }
}

fn in_words(level: Estimate) -> String {
    let Estimate { value, low, high } =
        level.map(|own| format!("{own:.1e}").parse().unwrap_or(own));
    format!("{} ({} to {})", figure(value), figure(low), figure(high))
}

fn run(exam: &Exam, judge: Judge) -> Result<Outcome, Unmet> {
    let cases: Vec<&Case> =
        exam.hits().take((exam.budget / PASSES_AN_IMAGE).min(MOST_IMAGES)).collect();
    unless_enough(CHECK.name, cases.len(), "answered rightly")?;
    let lives = exam.each("Stressing images", &cases, |case, canvas| {
        Stress::ALL
            .iter()
            .map(|&own| life(exam, case, &canvas, own))
            .collect::<crate::error::Result<Vec<_>>>()
    })?;
    let row = |(place, field)| {
        Row::new(
            exam,
            Stress::ALL[place],
            &lives.iter().map(|own| own[place]).collect::<Vec<_>>(),
            field,
        )
    };
    let mut rows: Vec<Row> = reach::of_field(exam)?.into_iter().enumerate().map(row).collect();
    rows.sort_by(|a, b| (a.b10() / a.mild).total_cmp(&(b.b10() / b.mild)));

    let judge = judge.among(2 * rows.len());
    let finding = |row: &Row| {
        let Row { stress, unit, .. } = row;
        let (reached, at_mild) = (
            row.failing_in_field().filter(|own| judge.finds(own.plus(-TOLERATED))),
            row.survival[0].complement(),
        );
        let summary = match reached.zip(row.field) {
            Some((failing, field)) => format!(
                "The field has {stress} that the model fails under. Its hardest tenth lies {} {unit} beyond the test set's, and at least {} of right answers are lost by then.",
                in_words(field),
                percent_with_interval(failing)
            ),
            None if judge.finds(at_mild.plus(-TOLERATED)) => {
                format!(
                    "Even mild {stress} ({} {unit}) turns {} of right answers wrong.",
                    figure(row.mild),
                    percent_with_interval(at_mild)
                )
            }
            None => return None,
        };
        Some(warning(
            stress.to_lowercase().replace(' ', "-"),
            summary,
            format!("Train with {stress}, or keep such images from the model."),
        ))
    };
    let findings: Vec<_> = rows.iter().filter_map(finding).collect();
    let weakest = &rows[0];
    let summary = format!(
        "The weakest point is {}: a tenth of right answers are lost at a level of {}, in {}. Then come {} ({}).",
        weakest.stress,
        weakest.level_in_words(0.1).replace('*', "an extrapolated "),
        weakest.unit,
        list(rows[1..3].iter().map(|own| own.stress), 2),
        count(cases.len(), "image")
    );
    let is_unclear = rows.iter().any(|own| own.survival[0].complement().high > 3.0 * TOLERATED);
    let has_field = !exam.field.is_empty();
    let line = |own: &Row| {
        let field = has_field.then(|| own.field.map_or("-".into(), in_words));
        let numbers = [own.level_in_words(0.1), own.level_in_words(0.5)].into_iter().chain(field);
        [own.stress, own.unit]
            .map(Cell::text)
            .into_iter()
            .chain(numbers.map(Cell::Number))
            .collect()
    };
    let table = Table::figure(
        ["", "in", "a tenth fail", "half fail"].into_iter().chain(has_field.then_some("field")),
        rows.iter().map(line),
    );
    let caption = format!(
        "Weibull fits to {}, with {}. * is beyond the levels tried.",
        count(cases.len(), "right answer"),
        exam.study.settings.intervals()
    );
    let (case, canvas) = (cases[0], exam.canvas(cases[0].image)?);
    let ladder = |own: &Row| {
        let shown = |level: f64| report::Tile {
            path: String::new(),
            ..tile(exam, case, &stressed(exam, case, &canvas, own.kind, level), figure(level))
        };
        (format!("{}, in {}", own.stress, own.unit), own.levels.map(shown).into())
    };
    let blocks = [Block::new("The level at failure, weakest first", caption, table).on_screen()]
        .into_iter()
        .chain(gallery(
            "What the levels look like",
            "The three weakest.",
            rows[..3].iter().map(ladder),
        ))
        .chain(rows.iter().filter(|own| own.survival[4].value < 1.0).map(Row::plot))
        .collect();
    Ok(Outcome::new(summary, Values { rows, n: cases.len() }, blocks)
        .inconclusive_if(is_unclear)
        .with(findings))
}
