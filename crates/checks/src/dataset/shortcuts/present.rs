//! The cues' scores in words, in a table and in a gallery.

use corpus::probes::Categories;
use corpus::{Corpus, Pool};
use report::{Block, Cell, Finding, Table};
use words::{count, decimal_with_interval, percent, percent_with_interval};

use super::causes::diagnose;
use super::cues::Cue;
use super::{CueResult, Measurement, Shortcut, Values};
use crate::engine::Outcome;
use crate::engine::outcome::{ROW_LENGTH, gallery};

pub(super) fn present(corpus: &Corpus, measurement: Measurement) -> Outcome {
    let Measurement { values, task, results, shortcuts, is_unclear } = measurement;
    let verdict = match (shortcuts.len(), is_unclear) {
        (0, false) => "No shortcut found".into(),
        (0, true) => "Too little evidence to rule out shortcuts".into(),
        (found, _) => format!("Found {}", count(found, "shortcut")),
    };
    let used = format!("{} of {}", count(values.images, "image"), count(values.classes, "class"));
    let left_out = match corpus.pools.only(Pool::Sample).len() - values.images {
        0 => String::new(),
        images => {
            format!(" Left out as unlabelled or of rarer classes: {}.", count(images, "image"))
        }
    };
    let chance = percent(values.chance);
    let summary = format!(
        "{verdict}: the most predictive cue, {}, gives a balanced accuracy of {} on {used} \
         (chance {chance}).{left_out}{}",
        phrase(&results[0].cue),
        percent_with_interval(results[0].balanced_accuracy),
        Categories::limits_in_words(corpus, &task.images)
    );
    let caption = format!(
        "Cross-validated on {used}. Chance is {chance} for balanced accuracy and 0.5 for the \
         one-vs-rest AUC; {}.{left_out}",
        corpus.settings.intervals()
    );
    let table =
        Block { on_screen: !shortcuts.is_empty(), ..table(&results, values.chance, caption) };
    let blocks = [table].into_iter().chain(examples(corpus, &shortcuts)).collect();
    let findings = Vec::from_iter(
        shortcuts
            .iter()
            .map(|shortcut| diagnose(corpus, &task, shortcut, finding(corpus, shortcut, &values))),
    );
    let untried = "Without the images, their headers, light and backgrounds were not tried.";
    Outcome::new(summary, values, blocks)
        .lacking((!corpus.has_pixels).then(|| untried.into()))
        .inconclusive_if(is_unclear)
        .with(findings)
}

pub(super) fn phrase(cue: &Cue) -> String {
    match cue {
        Cue::Mark(mark) => mark.phrase().into(),
        Cue::Pixels(cue) => cue.phrase.into(),
        Cue::Attribute(name) => format!("the attribute {name}"),
    }
}

fn finding(corpus: &Corpus, shortcut: &Shortcut, values: &Values) -> Finding {
    let CueResult { cue, key, balanced_accuracy, exposed, .. } = &shortcut.result;
    let difference = shortcut.difference.as_ref();
    let difference = difference.map(|found| format!(" On the whole, {}.", found.in_words()));
    let summary = format!(
        "The label can be predicted from {} alone: balanced accuracy is {} (chance {} among {}). \
         The most predictable class is {}, with AUC {}.{}",
        phrase(cue),
        percent_with_interval(*balanced_accuracy),
        percent(values.chance),
        count(values.classes, "class"),
        exposed.class,
        decimal_with_interval(exposed.auc),
        difference.unwrap_or_default(),
    );
    let action = match cue {
        Cue::Mark(_) => {
            "Go back to the originals without it, or give every class the same share of it."
        }
        Cue::Pixels(cue) => cue.action,
        Cue::Attribute(_) => {
            "Gather each class under every value of this attribute, and report the score for each \
             combination."
        }
    };
    Finding {
        paths: corpus.paths(exposed.images.iter().copied()),
        ..Finding::warning(key, summary, action)
    }
}

fn table(results: &[CueResult], chance: f64, caption: String) -> Block {
    let line = |result: &CueResult| {
        vec![
            Cell::Text(phrase(&result.cue)),
            Cell::Plotted(result.balanced_accuracy, chance),
            Cell::text(&result.exposed.class),
            Cell::Number(decimal_with_interval(result.exposed.auc)),
        ]
    };
    let table = Table::figure(
        ["cue", "balanced accuracy, %", "most predictable", "its AUC"],
        results.iter().map(line),
    );
    Block::new("The label from one cue alone", caption, table)
}

fn examples(corpus: &Corpus, shortcuts: &[Shortcut]) -> Option<Block> {
    let row = |Shortcut { result: CueResult { cue, exposed, .. }, .. }: &Shortcut| {
        let tiles = exposed.images.iter().take(ROW_LENGTH).map(|&image| corpus.tile(image, ""));
        (format!("{}, by {}", exposed.class, phrase(cue)), tiles.collect())
    };
    gallery(
        "Images that a shortcut gives away",
        "A model could get these right without looking at the object.",
        shortcuts.iter().map(row),
    )
}
