//! The cases in which a segmenter finds nothing of a class, which a pooled score hides.

use corpus::AlphaBudget;
use evaluation::Evaluation;
use evaluation::task::{Counts, Segmentation};
use report::{Block, Cell, Finding, Table};
use schemars::JsonSchema;
use serde::Serialize;
use stats::Estimate;
use stats::detection::Tally;
use words::{count, grouped, list, rate, rate_with_interval};

use crate::engine::outcome::{ROW_LENGTH, gallery};
use crate::evaluation::{rate_or_dash, tile_with_objects};

/// A class is a finding if it is shown to be missed wholly in more of its cases than this.
const TOLERATED_SHARE: f64 = 0.05;
const CLASSES_NAMED: usize = 3;

/// A case is an image, or with `--per` all the images of one value.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "CaseCounts")]
pub(super) struct Values {
    /// The cases whose truth has a class of the foreground. Only those have a Dice.
    n: usize,
    /// Those in which no pixel of some such class is found.
    missed: usize,
    /// The cases whose truth has no foreground.
    empty: usize,
    /// Those in which the model marks some.
    false_alarms: usize,
    /// Each class but the background, the most often missed first.
    classes: Vec<ClassCases>,
}

#[derive(Serialize, JsonSchema)]
struct ClassCases {
    class: String,
    /// The cases whose truth has it.
    n: usize,
    /// Those in which no pixel of it is found.
    missed: usize,
    missed_share: Option<Estimate>,
    /// The other cases in which the model marks it.
    false_alarms: usize,
    /// Their share of the cases without it.
    false_alarm_share: Option<Estimate>,
    /// The missed rows, if they are so many as to be a finding.
    #[serde(skip)]
    flagged: Vec<usize>,
}

/// What became of a class in one case, from the best to the worst.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fate {
    Absent,
    FalseAlarm,
    Found,
    Missed,
}

/// Returns the worst fate among the `classes` in each case.
fn fates(task: &Segmentation, classes: &[usize]) -> Vec<Fate> {
    let mut fates = vec![Fate::Absent; task.tallies.len()];
    for &(row, tally) in classes.iter().flat_map(|&class| task.overlaps_of(class)) {
        fates[row] = fates[row].max(match tally {
            Tally { objects: 0.0, .. } => Fate::FalseAlarm,
            Tally { found: 0.0, .. } => Fate::Missed,
            _ => Fate::Found,
        });
    }
    fates
}

fn cases_with(fates: &[Fate], wanted: &[Fate]) -> usize {
    fates.iter().filter(|fate| wanted.contains(fate)).count()
}

pub(super) fn measure(evaluation: &Evaluation, task: &Segmentation, alpha: AlphaBudget) -> Values {
    let tail = alpha.among(task.classes.len()).budget();
    let of_class = |class: usize| {
        let fates = fates(task, &[class]);
        let share = |bad: Fate, good: Fate| {
            let rows = (0..fates.len()).filter(|&row| [bad, good].contains(&fates[row]));
            evaluation.ratio(rows, |row| Counts { trials: 1.0, errors: (fates[row] == bad).into() })
        };
        let missed = share(Fate::Missed, Fate::Found);
        // Without a background the masks are of whole scenes, where slivers of a class are always missed.
        let is_flagged = task.background.or(evaluation.task.positive()).is_some()
            && missed.is_some_and(|missed| missed.bounds(tail).low > TOLERATED_SHARE);
        let false_alarms = share(Fate::FalseAlarm, Fate::Absent);
        ClassCases {
            class: task.classes[class].clone(),
            n: cases_with(&fates, &[Fate::Found, Fate::Missed]),
            missed: cases_with(&fates, &[Fate::Missed]),
            missed_share: missed.map(|share| share.interval(evaluation.confidence)),
            false_alarms: cases_with(&fates, &[Fate::FalseAlarm]),
            false_alarm_share: false_alarms.map(|share| share.interval(evaluation.confidence)),
            flagged: (0..fates.len())
                .filter(|&row| is_flagged && fates[row] == Fate::Missed)
                .collect(),
        }
    };
    let classes = (0..task.classes.len()).filter(|&class| Some(class) != task.background);
    let mut classes =
        Vec::from_iter(classes.map(of_class).filter(|class| class.n + class.false_alarms > 0));
    classes.sort_by_key(|class| std::cmp::Reverse(class.missed));
    let fates = fates(task, &task.foreground());
    Values {
        n: cases_with(&fates, &[Fate::Found, Fate::Missed]),
        missed: cases_with(&fates, &[Fate::Missed]),
        empty: cases_with(&fates, &[Fate::Absent, Fate::FalseAlarm]),
        false_alarms: cases_with(&fates, &[Fate::FalseAlarm]),
        classes,
    }
}

impl Values {
    pub(super) fn in_words(&self, evaluation: &Evaluation, dice: Option<&Estimate>) -> String {
        let (names, unit) = (evaluation.task.class_names(), evaluation.unit());
        let subject = evaluation
            .task
            .positive()
            .map_or("a class".into(), |class| format!("`{}`", names[class]));
        let of_present = dice.map(|&dice| {
            format!(
                " The Dice per case is {}, and {subject} is missed wholly in {} of {}.",
                rate_with_interval(dice),
                grouped(self.missed),
                count(self.n, unit)
            )
        });
        let of_empty = (self.empty > 0).then(|| {
            let empty = count(self.empty, &format!("empty {unit}"));
            format!(
                " Of {empty}, which have no Dice, it marks something in {}.",
                grouped(self.false_alarms)
            )
        });
        of_present.into_iter().chain(of_empty).collect()
    }

    fn flagged(&self) -> impl Iterator<Item = &ClassCases> {
        self.classes.iter().filter(|class| !class.flagged.is_empty())
    }

    pub(super) fn finding(&self, evaluation: &Evaluation, miou: f64) -> Option<Finding> {
        let in_words = |class: &ClassCases| {
            let (missed, cases) = (grouped(class.missed), count(class.n, evaluation.unit()));
            let share = rate_with_interval(class.missed_share?);
            Some(format!("`{}` wholly in {missed} of {cases}, or {share}", class.class))
        };
        let mut rows =
            Vec::from_iter(self.flagged().flat_map(|class| class.flagged.iter().copied()));
        rows.first()?;
        rows.sort_unstable();
        rows.dedup();
        let summary = format!(
            "The model misses {}. The mIoU of {} pools all pixels, so small objects hardly count in it.",
            list(self.flagged().filter_map(in_words), CLASSES_NAMED),
            rate(miou)
        );
        let slices = evaluation
            .cases
            .is_none()
            .then_some(" If the images are slices of volumes, give --per COLUMN.");
        let action = format!(
            "Look at those cases, and state the claim in the Dice per case: --require 'dice>=RATE'.{}",
            slices.unwrap_or_default()
        );
        let paths = rows.into_iter().map(|row| evaluation.path(row)).collect();
        Some(Finding { paths, ..Finding::warning("missed-cases", summary, action) })
    }

    pub(super) fn blocks(&self, evaluation: &Evaluation) -> impl Iterator<Item = Block> {
        let line = |class: &ClassCases| {
            let number = |cases| Cell::Number(grouped(cases));
            vec![
                Cell::text(&class.class),
                number(class.n),
                number(class.missed),
                rate_or_dash(class.missed_share),
                number(class.false_alarms),
                rate_or_dash(class.false_alarm_share),
            ]
        };
        let header = [
            "class",
            "cases",
            "missed wholly",
            "share",
            "false alarms",
            "share of the other cases",
        ];
        let caption =
            "A false alarm is a case without the class in which the model marks any pixel of it.";
        let table = Block::new(
            "Cases by class",
            caption,
            Table::figure(header, self.classes.iter().map(line)),
        );
        let pictures = |class: &ClassCases| {
            let tile = |&row: &usize| tile_with_objects(evaluation, row, String::new(), [], []);
            (class.class.clone(), class.flagged.iter().filter_map(tile).take(ROW_LENGTH).collect())
        };
        [table].into_iter().chain(gallery(
            "Cases that are missed wholly",
            "",
            self.flagged().map(pictures),
        ))
    }
}
