//! Does a detector or a segmenter find the object, or its surroundings? This is their `background`.

use corpus::images::Input;
use corpus::{AlphaBudget, Decision, EffectThresholds, ImageId, Mode, Result, SkipReason};
use evaluation::ModelUnderTest;
use evaluation::inference::{Located, Objects};
use rand::seq::IndexedRandom;
use report::{Block, Cell, Finding, Severity, Table};
use schemars::JsonSchema;
use serde::Serialize;
use stats::Estimate;
use vision::Canvas;
use words::{count, gap, percent, percent_with_interval};

use super::{affordable_images, ensure_enough, objects_in_words, tile};
use crate::engine::outcome::gallery;
use crate::engine::{Check, CheckInfo, Outcome};

pub(crate) const CHECK: Check<ModelUnderTest, Measurement> = Check {
    info: CheckInfo {
        name: "background",
        question: "Does the model find the object, or its context?",
        manual: include_str!("../../../../docs/checks/background.md"),
        modes: &[Mode::Examine],
        values_schema: Values::json_schema,
    },
    thresholds: Some(EffectThresholds { smallest: 0.1, largest_missed: 0.2 }),
    inputs: &[Input::Labels, Input::Splits, Input::ObjectRegions],
    needs: |under_test| under_test.profile().locates.then(Vec::new).ok_or(SkipReason::Replaced),
    measure,
    present,
};

/// A gap that is surely above this is a failure, and a smaller one a warning.
const FAILING_GAP: f64 = 0.2;
const EXAMPLES: usize = 4;
const VERSIONS: [&str; 4] = [
    "on its own background, mirrored",
    "on another background",
    "removed",
    "the other background alone",
];

pub(crate) struct Measurement {
    values: Values,
    /// The first is about `gap`, and the second about `removed_gap`.
    decisions: [Decision; 2],
    /// Those in which the model was fooled come first.
    trials: Vec<Trial>,
}

/// Whether the model found the object of one image in each of the `VERSIONS`.
struct Trial {
    image: ImageId,
    found: [bool; 4],
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Context")]
struct Values {
    /// `same_background` less `other_background`.
    gap: Estimate,
    /// The shares of the objects that are found in each version of the image.
    same_background: Estimate,
    other_background: Estimate,
    /// With the object removed.
    background_only: Estimate,
    /// At the same place on the other background, without the object.
    chance: f64,
    /// `background_only` less `chance`.
    removed_gap: Estimate,
    /// Objects that it finds in the image as it is, one from each image.
    n: usize,
    /// `masks` or `boxes`.
    regions: &'static str,
}

/// Makes the `VERSIONS`. The mirrored background has the seams of pasting, and keeps the context.
fn versions(under_test: &ModelUnderTest, object: &Located, all: &[Located]) -> Result<[Canvas; 4]> {
    let Located { case, region } = object;
    let others = || all.iter().filter(|other| other.case.image != case.image);
    let lacks_class = |other: &&Located| {
        case.label.is_some_and(|class| !under_test.corpus.labels(other.case.image).contains(&class))
    };
    let mut donors: Vec<&Located> = others().filter(lacks_class).collect();
    if donors.is_empty() {
        donors.extend(others());
    }
    let donor = donors
        .choose(&mut under_test.random(case, "background"))
        .expect("there are several objects");
    let canvas = under_test.canvas(case.image)?;
    let other = donor.region.inpainted(&under_test.canvas(donor.case.image)?);
    let (other, removed) =
        (Canvas::of(&other.to_picture(), canvas.size()), region.inpainted(&canvas));
    Ok([region.paste(&canvas, &removed.mirrored()), region.paste(&canvas, &other), removed, other])
}

fn measure(under_test: &ModelUnderTest, alpha: AlphaBudget) -> Result<Measurement, SkipReason> {
    let objects = under_test.objects()?;
    affordable_images(CHECK.info.name, under_test.budget, Objects::PASSES_AN_IMAGE)?;
    let found =
        Vec::from_iter(objects.found.iter().filter(|object| under_test.gets_right(&object.case)));
    let n = found.len();
    ensure_enough(CHECK.info.name, n, "with a found object that leaves room")?;
    let mut trials = under_test.map("Changing backgrounds", &found, |&object| {
        let [same, other, removed, chance] = versions(under_test, object, &objects.found)?
            .map(|canvas| under_test.is_right(&object.case, &canvas));
        Ok(Trial { image: object.case.image, found: [same?, other?, removed?, chance?] })
    })?;
    trials.sort_by_key(|trial| !trial.is_fooled());
    let found = || trials.iter().map(|trial| trial.found);
    let [same_background, other_background, background_only, chance] =
        [0, 1, 2, 3].map(|version| under_test.rate(found().map(|found| found[version])));
    let gaps @ [gap, removed_gap] = [0, 2].map(|first| {
        under_test
            .paired_gap(&Vec::from_iter(found().map(|found| [found[first], found[first + 1]])))
    });
    Ok(Measurement {
        values: Values {
            gap,
            same_background,
            other_background,
            background_only,
            chance: chance.value,
            removed_gap,
            n,
            regions: objects.source,
        },
        decisions: gaps.map(|gap| alpha.among(gaps.len()).decide(gap)),
        trials,
    })
}

impl Trial {
    fn is_fooled(&self) -> bool {
        let [same, other, removed, chance] = self.found;
        same && !other || removed && !chance
    }
}

fn present(
    under_test: &ModelUnderTest,
    Measurement { values, decisions, trials }: Measurement,
) -> Outcome {
    let Values { same_background, other_background, background_only, chance, n, .. } = values;
    let objects = under_test.objects().map_or(&[][..], |objects| &objects.found);
    let moved = format!(
        "On another background it finds {} of {}, against {} on their own: a gap of {}.",
        percent_with_interval(other_background),
        count(n, "object"),
        percent(same_background.value),
        gap(values.gap)
    );
    let removed = format!(
        "Where an object was removed it still finds {}, against {} by chance.",
        percent_with_interval(background_only),
        percent(chance)
    );
    let fooled = trials.iter().filter(|trial| trial.is_fooled()).map(|trial| trial.image);
    let kinds = [("context", &moved, values.gap), ("removed", &removed, values.removed_gap)];
    let action = "Train on these objects in other surroundings, and on their usual surroundings \
                  without them.";
    let found = kinds.into_iter().zip(decisions).filter(|&(_, made)| made == Decision::Found);
    let findings = found.map(|((id, sentence, gap), _)| Finding {
        severity: if gap.low > FAILING_GAP { Severity::Fail } else { Severity::Warn },
        paths: under_test.corpus.paths(fooled.clone()),
        ..Finding::warning(id, format!("The model leans on context. {sentence}"), action)
    });
    let example = |&Trial { image, found }: &Trial| {
        let object @ Located { case, .. } =
            objects.iter().find(|object| object.case.image == image)?;
        let canvases = versions(under_test, object, objects).ok()?;
        let tiles =
            canvases.iter().zip(VERSIONS).zip(found).map(|((canvas, version), is_found)| {
                let outcome = if is_found { "found" } else { "not found" };
                tile(under_test, case, canvas, format!("{version}: {outcome}"))
            });
        Some((under_test.label_of(case).to_owned(), tiles.collect()))
    };
    let rates = [same_background, other_background, background_only].into_iter().zip(VERSIONS);
    let table = Table::figure(
        ["the object", "found"],
        rates.map(|(rate, version)| vec![Cell::text(version), Cell::Plotted(rate, chance)]),
    );
    let caption = format!(
        "In percent of {} that it finds as they are; {}.",
        count(n, "object"),
        objects_in_words(under_test)
    );
    let mut blocks = vec![Block::new("Objects out of context", caption, table)];
    blocks.extend(gallery(
        "Examples",
        "Those that fooled it come first.",
        trials.iter().take(EXAMPLES).filter_map(example),
    ));
    let findings: Vec<Finding> = findings.collect();
    Outcome::new(format!("{moved} {removed}"), values, blocks)
        .covering(under_test.coverage_of(n, 0))
        .inconclusive_if(decisions.contains(&Decision::Unclear))
        .with(findings)
}
