//! How well the label is predicted from things that should not predict it.

use std::collections::BTreeMap;

use learn::{Matrix, argmax};
use rayon::prelude::*;
use report::{Block, Cell, Finding, Table};
use schemars::JsonSchema;
use serde::Serialize;
use stats::{Estimate, auc, wilson};
use vision::Descriptor;
use words::{count, grouped, percent, percent_with_interval};

use super::outcome::{ROW_LENGTH, gallery, warning};
use super::{Check, Outcome, Unmet};
use crate::experiments::{
    APPEARANCE, Categories, FEWEST_GROUPS, differences, out_of_fold, properties,
};
use crate::features::Feature::{self, Described};
use crate::judge::{Judge, Ruling, Sensitivity};
use crate::settings::Mode;
use crate::study::{ImageId, Need, Pool, Study};

pub(super) const CHECK: Check = Check {
    name: "shortcuts",
    question: "Can the label be told from things that should not tell it?",
    manual: include_str!("../../../../docs/checks/shortcuts.md"),
    modes: &[Mode::Audit],
    sensitivity: Some(Sensitivity { smallest: 0.1, largest_missed: 0.25 }),
    needs,
    run,
    values_schema: Values::json_schema,
};

/// A cue that gives one class away is a finding even where the mean over many classes hides it.
const LEAST_CLASS_AUC: f64 = 0.78;
const MOST_CLASSES: usize = 50;
const COST: f32 = 0.1;

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Shortcuts")]
struct Values {
    /// The balanced accuracy from each cue alone. An attribute goes by its own name.
    cues: BTreeMap<String, Estimate>,
    chance: f64,
    /// For each cue, the class that it gives away best.
    most_exposed: BTreeMap<String, Exposed>,
    /// The images and classes that were used.
    images: usize,
    classes: usize,
}

#[derive(Clone, Serialize, JsonSchema)]
struct Exposed {
    class: String,
    /// How often an image of the class is ranked above one of another. Chance is 0.5.
    auc: Estimate,
}

/// A cue from the file or its pixels, with the properties that can put it in words, plainest first.
struct PixelCue {
    key: &'static str,
    label: &'static str,
    feature: Feature,
    properties: &'static [&'static str],
    action: &'static str,
}

#[rustfmt::skip]
const PIXEL_CUES: [PixelCue; 5] = [
    PixelCue { key: "headers", label: "file headers", feature: Feature::Header, properties: &["JPEG quality", "format", "size", "aspect"], action: "Export every class from its originals at one size and quality, or gather the classes from the same sources." },
    PixelCue { key: "brightness", label: "brightness", feature: Described(Descriptor::Brightness), properties: &["brightness", "contrast"], action: "Photograph every class in the same range of light, and vary brightness in training." },
    PixelCue { key: "colour", label: "colour", feature: Described(Descriptor::Hues), properties: &["warmth", "colourfulness"], action: "Unless colour is what defines these classes, add examples of each in other colours and light." },
    PixelCue { key: "border", label: "the border", feature: Described(Descriptor::Border), properties: &["border brightness", "border detail"], action: "Show every class against the backgrounds of the others, and remove frames and watermarks." },
    PixelCue { key: "background", label: "the background with the boxes blanked", feature: Feature::Background, properties: &[], action: "Add images of these objects in other places, and of those places without them." },
];

fn pixel_cues(study: &Study) -> impl Iterator<Item = &'static PixelCue> {
    PIXEL_CUES.iter().filter(|cue| {
        study.has_pixels && (cue.feature != Feature::Background || study.datasets[0].has_boxes)
    })
}

/// One label for each image, among the classes that have enough of them.
struct Task {
    images: Vec<ImageId>,
    labels: Vec<usize>,
    names: Vec<String>,
    members: Vec<Vec<ImageId>>,
}

impl Task {
    /// An image with boxes goes by its largest, and one with several labels by its rarest.
    fn of(study: &Study) -> Result<Self, Unmet> {
        let sample = study.pools.only(Pool::Sample);
        let frequencies = study.by_class(sample);
        let mut members: BTreeMap<Option<usize>, Vec<ImageId>> = BTreeMap::new();
        for &image in sample {
            let largest = study
                .image(image)
                .boxes
                .iter()
                .max_by(|a, b| a.rect.area().total_cmp(&b.rect.area()));
            let rarest =
                || study.labels(image).iter().copied().min_by_key(|class| frequencies[class].len());
            let class = largest.map(|object| object.class).or_else(rarest);
            if class.is_some() || study.datasets[0].has_boxes {
                members.entry(class).or_default().push(image);
            }
        }
        if members.len() < 2 {
            return Err(Unmet::needs("at least two classes"));
        }
        let mut classes: Vec<_> = members
            .into_iter()
            .filter(|(_, images)| study.count_groups(images.iter().copied()) >= FEWEST_GROUPS)
            .collect();
        classes.sort_by_key(|(_, images)| std::cmp::Reverse(images.len()));
        classes.truncate(MOST_CLASSES);
        if classes.len() < 2 {
            return Err(Unmet::TooLittleEvidence(format!(
                "Too few images to look for shortcuts: fewer than two classes have {FEWEST_GROUPS} independent ones."
            )));
        }
        let (labels, images) = classes
            .iter()
            .enumerate()
            .flat_map(|(label, (_, images))| images.iter().map(move |&image| (label, image)))
            .unzip();
        let name = |class: Option<usize>| {
            class.map_or("no object".into(), |class| study.classes()[class].clone())
        };
        let (names, members) =
            classes.into_iter().map(|(class, images)| (name(class), images)).unzip();
        Ok(Self { images, labels, names, members })
    }

    fn chance(&self) -> f64 {
        1.0 / self.names.len() as f64
    }
}

struct Trial {
    key: String,
    label: String,
    pixel_cue: Option<&'static PixelCue>,
    accuracy: Estimate,
    exposed: Exposed,
    exposed_label: usize,
    /// The exposed class's images, those that the cue gives away most first.
    examples: Vec<ImageId>,
}

impl Trial {
    fn new(
        study: &Study,
        task: &Task,
        [key, label]: [String; 2],
        pixel_cue: Option<&'static PixelCue>,
        features: &Matrix,
    ) -> Self {
        let answers = out_of_fold(study, &task.images, features, &task.labels, COST);
        let rows = || answers.rows().zip(&task.labels);
        let sizes: Vec<f64> = task
            .members
            .iter()
            .map(|images| study.effective_size(images.iter().copied()))
            .collect();
        let recall = rows()
            .filter(|&(answer, &label)| argmax(answer) == label)
            .map(|(_, &label)| 1.0 / task.members[label].len() as f64);
        // In cross-validation each image both teaches and is tested, which can double the variance.
        let trials =
            (sizes.len() as f64).powi(2) / sizes.iter().map(|size| size.recip()).sum::<f64>() / 2.0;
        let accuracy = wilson(
            (recall.sum::<f64>() * task.chance()).min(1.0),
            trials,
            study.settings.confidence,
        );
        let separation = |class: usize| {
            let auc = auc(&rows()
                .map(|(answer, &label)| (answer[class], label == class))
                .collect::<Vec<_>>())
            .unwrap_or(0.5);
            (
                class,
                wilson(
                    auc,
                    sizes[class].min(sizes.iter().sum::<f64>() - sizes[class]),
                    study.settings.confidence,
                ),
            )
        };
        let best =
            (0..sizes.len()).rev().map(separation).max_by(|a, b| a.1.low.total_cmp(&b.1.low));
        let (class, auc) = best.expect("a task has classes");
        let mut own: Vec<(f32, ImageId)> = rows()
            .zip(&task.images)
            .filter(|((_, label), _)| **label == class)
            .map(|((answer, _), &image)| (answer[class], image))
            .collect();
        own.sort_by(|a, b| b.0.total_cmp(&a.0));
        let (exposed, examples) = (
            Exposed { class: task.names[class].clone(), auc },
            own.into_iter().map(|(_, image)| image).collect(),
        );
        Self { key, label, pixel_cue, accuracy, exposed, exposed_label: class, examples }
    }

    fn is_shortcut(&self, task: &Task, judge: Judge) -> bool {
        let one_class = self.exposed.auc.value >= LEAST_CLASS_AUC
            && judge.among(task.names.len()).finds(self.exposed.auc.plus(-0.5));
        one_class || judge.finds(self.accuracy.plus(-task.chance()))
    }

    fn finding(&self, study: &Study, task: &Task, judge: Judge) -> Finding {
        let Exposed { class, auc } = &self.exposed;
        let own = &task.members[self.exposed_label];
        let others: Vec<ImageId> = task
            .images
            .iter()
            .zip(&task.labels)
            .filter(|(_, label)| **label != self.exposed_label)
            .map(|(&image, _)| image)
            .collect();
        let tried = properties(self.pixel_cue.map_or(&[], |cue| cue.properties));
        let how = tried
            .chunks(1)
            .find_map(|one| differences(study, class, [own, &others], one, 0.65, judge).pop())
            .map(|found| format!(" On the whole, {}.", found.in_words()));
        let summary = format!(
            "The label can be told from {} alone: balanced accuracy is {}, against {} by chance. Most exposed is {class}, ranked above other classes in {} of pairs.{}",
            self.label,
            percent_with_interval(self.accuracy),
            percent(task.chance()),
            percent_with_interval(*auc),
            how.unwrap_or_default(),
        );
        let action = self.pixel_cue.map_or("Gather each class under every value of this attribute, and report the score for each combination.", |cue| cue.action);
        Finding {
            paths: study.paths(self.examples.iter().copied()),
            ..warning(&self.key, summary, action)
        }
    }
}

fn needs(study: &Study) -> Result<Vec<Need>, Unmet> {
    let task = Task::of(study)?;
    if Categories::of_all(study, &task.images).is_empty() {
        Unmet::unless_pixels(study)?;
    }
    Ok(vec![Need {
        pool: Pool::Sample,
        features: pixel_cues(study).map(|cue| cue.feature).chain([APPEARANCE]).collect(),
    }])
}

fn run(study: &Study, judge: Judge) -> Result<Outcome, Unmet> {
    let task = Task::of(study)?;
    let of_pixels = |cue: &'static PixelCue| {
        Trial::new(
            study,
            &task,
            [cue.key, cue.label].map(String::from),
            Some(cue),
            &study.features.matrix(&[cue.feature], &task.images),
        )
    };
    let of_attribute = |Categories { attribute, names, of_image }: Categories| {
        let key = if PIXEL_CUES
            .iter()
            .any(|cue| cue.key == attribute && pixel_cues(study).any(|used| used.key == cue.key))
        {
            format!("attribute:{attribute}")
        } else {
            attribute.clone()
        };
        let one_hot = of_image.iter().map(|&own| {
            (0..names.len()).map(|category| f32::from(own == Some(category))).collect::<Vec<_>>()
        });
        Trial::new(
            study,
            &task,
            [key, format!("the attribute {attribute}")],
            None,
            &Matrix::from_rows(one_hot),
        )
    };
    let pixel_trials = pixel_cues(study).collect::<Vec<_>>().into_par_iter().map(of_pixels);
    let mut trials: Vec<Trial> = pixel_trials
        .chain(Categories::of_all(study, &task.images).into_par_iter().map(of_attribute))
        .collect();
    trials.sort_by(|a, b| b.accuracy.value.total_cmp(&a.accuracy.value));

    // Each cue is tested twice: over all classes, and for its most exposed one.
    let (each, chance, best) = (judge.among(2 * trials.len()), task.chance(), &trials[0]);
    let shortcuts: Vec<&Trial> =
        trials.iter().filter(|trial| trial.is_shortcut(&task, each)).collect();
    let unclear =
        trials.iter().any(|trial| each.rule(trial.accuracy.plus(-chance)) == Ruling::Unclear);
    let verdict = match (shortcuts.len(), unclear) {
        (0, false) => "No shortcut found".into(),
        (0, true) => "Too little evidence to rule out shortcuts".into(),
        (found, _) => format!("Found {}", count(found, "shortcut")),
    };
    let used =
        format!("{} of {}", count(task.images.len(), "image"), count(task.names.len(), "class"));
    let summary = format!(
        "{verdict}: at best, {} gives a balanced accuracy of {} against {} by chance, on {used}.",
        best.label,
        percent_with_interval(best.accuracy),
        percent(chance)
    );

    let row = |trial: &Trial| {
        vec![
            Cell::text(&trial.label),
            Cell::Plotted(trial.accuracy, chance),
            Cell::text(&trial.exposed.class),
            Cell::Rate(trial.exposed.auc),
        ]
    };
    let left_out = study.pools.only(Pool::Sample).len() - task.images.len();
    let left_out = if left_out > 0 {
        format!(" Left out: {} unlabelled or of rarer classes.", grouped(left_out))
    } else {
        String::new()
    };
    let caption = format!(
        "Cross-validated on {used}. Chance is {} for accuracy and 50% for the AUC; {}.{left_out}",
        percent(chance),
        study.settings.intervals()
    );
    let table = Block::new(
        "The label from one cue alone",
        caption,
        Table::figure(
            ["cue", "balanced accuracy, %", "most exposed", "its AUC"],
            trials.iter().map(row),
        ),
    );
    let examples = shortcuts.iter().map(|trial| {
        (
            format!("{}, by {}", trial.exposed.class, trial.label),
            trial.examples.iter().take(ROW_LENGTH).map(|&image| study.tile(image, "")).collect(),
        )
    });
    let blocks = [
        Some(Block { on_screen: !shortcuts.is_empty(), ..table }),
        gallery(
            "Images that a shortcut gives away",
            "A model could get these right without looking at the object.",
            examples,
        ),
    ];
    let findings: Vec<Finding> =
        shortcuts.iter().map(|trial| trial.finding(study, &task, judge)).collect();
    let values = Values {
        cues: trials.iter().map(|trial| (trial.key.clone(), trial.accuracy)).collect(),
        chance,
        most_exposed: trials
            .iter()
            .map(|trial| (trial.key.clone(), trial.exposed.clone()))
            .collect(),
        images: task.images.len(),
        classes: task.names.len(),
    };
    Ok(Outcome::new(summary, values, blocks.into_iter().flatten().collect())
        .inconclusive_if(unclear)
        .with(findings))
}
