//! Does the model go by the object or by what lies behind it? After Xiao and others, 2020.

use std::collections::BTreeMap;

use learn::argmax;
use rand::seq::IndexedRandom;
use report::{Block, Cell, Finding, Severity, Table, Tile};
use schemars::JsonSchema;
use serde::Serialize;
use stats::Estimate;
use vision::Canvas;
use words::{count, gap, grouped, percent, percent_with_interval};

use super::{tile, unless_enough};
use crate::checks::outcome::{gallery, warning};
use crate::checks::{Check, Outcome, Unmet, no_needs};
use crate::exam::{Case, Exam, Located, Objects};
use crate::judge::{Judge, Ruling, Sensitivity};
use crate::settings::Mode;

pub(super) const CHECK: Check<Exam> = Check {
    name: "background",
    question: "Does the model see the object, or its background?",
    manual: include_str!("../../../../../docs/checks/background.md"),
    modes: &[Mode::Examine],
    sensitivity: Some(Sensitivity { smallest: 0.05, largest_missed: 0.15 }),
    needs: no_needs,
    run,
    values_schema: Values::json_schema,
};

const VARIANTS: [&str; 5] = [
    "as it is",
    "object alone",
    "background alone",
    "on its class's background",
    "on another class's",
];
const SAME: usize = 3;
const OTHER: usize = 4;
/// A gap that is surely this large is a failure.
const GRAVE: f64 = 0.2;
const EXAMPLES: usize = 5;
const CLASSES_SHOWN: usize = 20;

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Background")]
struct Values {
    /// `same_background` less `other_background`.
    gap: Estimate,
    original: Estimate,
    object_only: Estimate,
    background_only: Estimate,
    same_background: Estimate,
    other_background: Estimate,
    chance: f64,
    n: usize,
    /// Images without an object, without room beside it, or alone in their class.
    left_out: usize,
    /// `masks`, `boxes` or `estimate`.
    regions: &'static str,
    /// The surest gap first.
    classes: Vec<Row>,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "BackgroundRow")]
struct Row {
    class: String,
    gap: Estimate,
    n: usize,
}

/// An object, and the images that lend it a background of its class and of another.
struct Staging<'a> {
    object: &'a Located,
    donors: [&'a Located; 2],
}

impl AsRef<Case> for Staging<'_> {
    fn as_ref(&self) -> &Case {
        &self.object.case
    }
}

impl Staging<'_> {
    fn variants(&self, exam: &Exam, canvas: Canvas) -> crate::error::Result<[Canvas; 5]> {
        let region = &self.object.region;
        let [same, other] = self.donors.map(|own| {
            exam.canvas(own.case.image)
                .map(|ground| region.paste(&canvas, &own.region.removed_from(&ground)))
        });
        let (alone, without) =
            (region.paste(&canvas, &canvas.map(|_, _, _| 0.0)), region.removed_from(&canvas));
        Ok([canvas, alone, without, same?, other?])
    }
}

fn stage<'a>(exam: &Exam, objects: &'a Objects) -> Vec<Staging<'a>> {
    let roomy: Vec<&Located> =
        objects.found.iter().filter(|own| own.region.leaves_background()).collect();
    let stage = |object: &'a Located| {
        let donor = |is_same: bool| {
            let others = roomy.iter().copied().filter(|own| own.case.image != object.case.image);
            let fitting: Vec<&Located> =
                others.filter(|own| (own.case.label == object.case.label) == is_same).collect();
            fitting.choose(&mut exam.random(&object.case, "donor")).copied()
        };
        Some(Staging { object, donors: [donor(true)?, donor(false)?] })
    };
    roomy.iter().copied().filter_map(stage).collect()
}

/// Newcombe's interval for paired rates.
fn paired_gap(exam: &Exam, hits: &[[bool; 5]]) -> Estimate {
    let [same, other] = [SAME, OTHER].map(|variant| exam.rate(hits.iter().map(|own| own[variant])));
    let both = exam.rate(hits.iter().map(|own| own[SAME] && own[OTHER])).value;
    let spread = (same.value * (1.0 - same.value) * other.value * (1.0 - other.value)).sqrt();
    let covariance = (both - same.value * other.value - 0.5 / hits.len() as f64).max(0.0);
    same.minus_correlated(other, if spread > 0.0 { covariance / spread } else { 0.0 })
}

fn run(exam: &Exam, judge: Judge) -> Result<Outcome, Unmet> {
    let objects = exam.objects()?;
    let stagings = stage(exam, objects);
    unless_enough(CHECK.name, stagings.len(), "with room beside the object, in two classes")?;
    let answers = exam.each("Changing backgrounds", &stagings, |staging, canvas| {
        let variants = staging.variants(exam, canvas)?;
        let altered = variants[1..].iter().map(|own| Ok(argmax(&exam.logits(own)?)));
        [Ok(argmax(&staging.object.case.logits))]
            .into_iter()
            .chain(altered)
            .collect::<crate::error::Result<Vec<usize>>>()
    })?;
    let is_hit = |(own, answers): (&Staging, &Vec<usize>)| {
        std::array::from_fn(|variant| exam.classes[answers[variant]] == own.object.case.label)
    };
    let hits: Vec<[bool; 5]> = stagings.iter().zip(&answers).map(is_hit).collect();
    let mut by_class: BTreeMap<&str, Vec<[bool; 5]>> = BTreeMap::new();
    stagings.iter().zip(&hits).for_each(|(own, &hits)| {
        by_class.entry(exam.label_of(&own.object.case)).or_default().push(hits)
    });
    let mut classes: Vec<Row> = by_class
        .iter()
        .map(|(&class, own)| Row { class: class.into(), gap: paired_gap(exam, own), n: own.len() })
        .collect();
    classes.sort_by(|a, b| b.gap.low.total_cmp(&a.gap.low));
    let rates: [Estimate; 5] =
        std::array::from_fn(|variant| exam.rate(hits.iter().map(|own| own[variant])));
    let (overall, n) = (paired_gap(exam, &hits), hits.len());
    let chance = by_class.values().map(Vec::len).max().unwrap_or(0) as f64 / n as f64;

    let (judge, of_class) = (judge.among(2), judge.among(2 * classes.len()));
    let leaning: Vec<&Row> = classes.iter().filter(|own| of_class.finds(own.gap)).collect();
    let ruling = if leaning.is_empty() { judge.rule(overall) } else { Ruling::Found };
    // If pasting ruins the images, no gap can show.
    let is_ruined = rates[SAME].value < (rates[0].value + chance) / 2.0;
    let lead = match ruling {
        Ruling::Found if !leaning.is_empty() && leaning.len() < classes.len() => {
            format!(
                "The model leans on the background, above all for {}",
                words::list(leaning.iter().map(|own| &own.class), 4)
            )
        }
        Ruling::Found => "The model leans on the background".into(),
        Ruling::Absent if !is_ruined => "The background hardly moves the answer".into(),
        _ => "Leaning on the background is neither shown nor ruled out".into(),
    };
    let summary = format!(
        "{lead}. It gets {} of the objects on a background of their class and {} on another's: a gap of {}. The background alone gives {}, against {} by guessing ({}; {}).",
        percent(rates[SAME].value),
        percent(rates[OTHER].value),
        gap(overall),
        percent_with_interval(rates[2]),
        percent(chance),
        count(n, "image"),
        objects.in_words()
    );
    let fooled: Vec<usize> = (0..n).filter(|&own| hits[own][SAME] && !hits[own][OTHER]).collect();
    let finding = (ruling == Ruling::Found).then(|| Finding {
        severity: if overall.low > GRAVE && !objects.is_estimate() { Severity::Fail } else { Severity::Warn },
        paths: exam.study.paths(fooled.iter().map(|&own| stagings[own].object.case.image)),
        ..warning("gap", summary.clone(), "Expect errors where objects leave their usual setting. Train on each class before other backgrounds, and on the backgrounds alone as negatives.")
    });
    let mut examples = Vec::new();
    for own in
        fooled.iter().copied().chain((0..n).filter(|own| !fooled.contains(own))).take(EXAMPLES)
    {
        let case = &stagings[own].object.case;
        let variants = stagings[own].variants(exam, exam.canvas(case.image)?)?;
        let shown = |variant: usize| Tile {
            path: String::new(),
            ..tile(
                exam,
                case,
                &variants[variant],
                format!("{}: {}", VARIANTS[variant], exam.name_of(answers[own][variant])),
            )
        };
        examples.push((
            format!("{} ({})", exam.label_of(case), exam.study.path(case.image)),
            (0..VARIANTS.len()).map(shown).collect(),
        ));
    }
    let caption = format!(
        "In percent, with {}. Guessing gives {}.",
        exam.study.settings.intervals(),
        percent(chance)
    );
    let variants = VARIANTS
        .iter()
        .zip(rates)
        .map(|(&name, own)| vec![Cell::text(name), Cell::Plotted(own, chance)]);
    let line =
        |own: &Row| vec![Cell::text(&own.class), Cell::Rate(own.gap), Cell::Number(grouped(own.n))];
    let blocks = [
        Some(
            Block::new(
                "Accuracy with and without the background",
                caption,
                Table::figure(["", "accuracy"], variants),
            )
            .on_screen(),
        ),
        Some(Block::new(
            "The gap by class",
            "In points.",
            Table::figure(["class", "gap", "images"], classes.iter().take(CLASSES_SHOWN).map(line)),
        )),
        gallery("What it answers", "Those that a foreign background fools come first.", examples),
    ];
    let [original, object_only, background_only, same_background, other_background] = rates;
    let values = Values {
        gap: overall,
        original,
        object_only,
        background_only,
        same_background,
        other_background,
        chance,
        n,
        left_out: objects.sought - n,
        regions: objects.source,
        classes,
    };
    Ok(Outcome::new(summary, values, blocks.into_iter().flatten().collect())
        .inconclusive_if(ruling == Ruling::Unclear || is_ruined)
        .with(finding))
}
