//! What a refit by groups changes in each pair of class and group, and what it cannot mend.

use std::collections::{BTreeMap, BTreeSet};

use corpus::describing::{Naming, State};
use corpus::{Corpus, ImageId};
use report::{Block, Cell, Finding, Table};
use schemars::JsonSchema;
use serde::Serialize;
use stats::{Confidence, Estimate, wilson};
use words::{count, gap, grouped, list, percent, percent_with_interval};

use super::classifier::Classifier;
use super::groups::Groups;
use super::scores::Comparison;
use super::weighting::FEWEST_IN_CELL;

/// The screen has room for so many groups.
const MOST_SHOWN: usize = 8;

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "TrainRepair")]
pub(super) struct Repair {
    /// The accuracy of the worst pair of class and group, on the held-out images.
    #[serde(skip_serializing_if = "Option::is_none")]
    worst_group: Option<Change>,
    /// The mean accuracy of those pairs.
    #[serde(skip_serializing_if = "Option::is_none")]
    mean_of_groups: Option<Change>,
    /// The accuracy on all held-out images, without the refit and with it.
    #[serde(skip_serializing_if = "Option::is_none")]
    refit: Option<Comparison>,
    /// Every pair, the worst before the refit first.
    groups: Vec<Row>,
    /// SigLIP gave the groups, and the figures above go by its labels.
    model_labelled: bool,
    /// The training and held-out images whose group is unknown.
    ungrouped: [usize; 2],
    #[serde(skip)]
    title: String,
}

#[derive(Clone, Copy, Serialize, JsonSchema)]
#[schemars(rename = "TrainChange")]
struct Change {
    before: Estimate,
    after: Estimate,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "TrainGroupRow")]
struct Row {
    class: String,
    group: String,
    trained_on: usize,
    held_out: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    accuracy: Option<Change>,
    /// What its held-out images are worth in independent ones.
    #[serde(skip)]
    trials: f64,
}

impl Repair {
    /// `models` are the classifier without the refit, and the one with it.
    pub(super) fn of(
        corpus: &Corpus,
        groups: &Groups,
        models: [&Classifier; 2],
        images: [&[ImageId]; 2],
    ) -> Self {
        let mut cells = BTreeMap::<(usize, usize), [Vec<ImageId>; 2]>::new();
        let occurring =
            BTreeSet::from_iter(images.concat().into_iter().filter_map(|image| groups.of(image)));
        for &class in &models[0].classes {
            cells.extend(occurring.iter().map(|&group| ((class, group), Default::default())));
        }
        let mut ungrouped = [0; 2];
        for (side, images) in images.into_iter().enumerate() {
            for &image in images {
                match corpus.main_class(image).zip(groups.of(image)) {
                    Some(cell) => cells.entry(cell).or_default()[side].push(image),
                    None => ungrouped[side] += 1,
                }
            }
        }
        let row = |((class, group), [training, tested]): ((usize, usize), [Vec<ImageId>; 2])| {
            let trials = corpus.effective_size(tested.iter().copied());
            let accuracy = (!tested.is_empty()).then(|| {
                let [before, after] = models.map(|model| {
                    let hits = model
                        .predicted(corpus, &tested)
                        .iter()
                        .filter(|(_, answer)| *answer == class)
                        .count();
                    wilson(hits as f64 / tested.len() as f64, trials, corpus.settings.confidence)
                });
                Change { before, after }
            });
            let (class, group) = (corpus.classes()[class].clone(), groups.names[group].clone());
            Row {
                class,
                group,
                trained_on: training.len(),
                held_out: tested.len(),
                accuracy,
                trials,
            }
        };
        let mut rows = Vec::from_iter(cells.into_iter().map(row));
        let place = |row: &Row| row.accuracy.map_or(f64::MAX, |change| change.before.value);
        rows.sort_by(|a, b| place(a).total_cmp(&place(b)));
        let tested =
            Vec::from_iter(rows.iter().filter_map(|row| Some((row.accuracy?, row.trials))));
        let summarise = |summary: &dyn Fn(Vec<(Estimate, f64)>) -> Estimate| {
            (!tested.is_empty()).then(|| Change {
                before: summary(
                    tested.iter().map(|(change, trials)| (change.before, *trials)).collect(),
                ),
                after: summary(
                    tested.iter().map(|(change, trials)| (change.after, *trials)).collect(),
                ),
            })
        };
        Self {
            worst_group: summarise(&|all| worst(&all, corpus.settings.confidence)),
            mean_of_groups: summarise(&|all| {
                Estimate::mean_of_independent(&Vec::from_iter(all.iter().map(|one| one.0)))
            }),
            refit: Comparison::of(corpus, models, images[1]),
            groups: rows,
            model_labelled: groups.is_model_labelled,
            ungrouped,
            title: groups.title.clone(),
        }
    }

    pub(super) fn summary(&self) -> String {
        let change = |Change { before, after }: Change| {
            format!("from {} to {}", percent_with_interval(before), percent_with_interval(after))
        };
        let untested = self.groups.iter().filter(|row| row.held_out == 0).count();
        let [training, held_out] = self.ungrouped;
        let sentences = [
            Some(format!(
                "Refitted with equal weight for each class and group, by {}{}.",
                self.title,
                if self.model_labelled { " (model-labelled)" } else { "" }
            )),
            self.worst_group.zip(self.mean_of_groups).map(|(worst, mean)| {
                format!("Held-out accuracy went {} in the worst group, and {} in the mean of the groups.", change(worst), change(mean))
            }),
            self.refit.as_ref().map(|refit| format!("Over all held-out images it changed by {}.", gap(refit.gain))),
            (untested > 0).then(|| format!("No held-out image tests {} of class and group.", count(untested, "pair"))),
            (training + held_out > 0).then(|| {
                format!("The group is unknown for {} and {held_out} held-out ones.", count(training, "training image"))
            }),
        ];
        Vec::from_iter(sentences.into_iter().flatten()).join(" ")
    }

    pub(super) fn findings(&self) -> impl Iterator<Item = Finding> + use<> {
        let no_gain =
            self.worst_group.filter(|worst| worst.after.value <= worst.before.value).map(|_| {
                let summary = "The refit did not raise the accuracy of the worst group.".into();
                Finding::warning(
                    "no-gain",
                    summary,
                    "Do not prefer this model to one that is trained without the groups.",
                )
            });
        self.lack().into_iter().chain(no_gain)
    }

    /// Says what to collect where a class has next to no images in a group.
    fn lack(&self) -> Option<Finding> {
        let mut thin =
            Vec::from_iter(self.groups.iter().filter(|row| row.trained_on < FEWEST_IN_CELL));
        thin.sort_by_key(|row| row.trained_on);
        let pairs = thin.iter().map(|row| {
            format!(
                "{} in the group `{}` ({})",
                row.class,
                row.group,
                count(row.trained_on, "image")
            )
        });
        let summary = format!(
            "Weights cannot replace counter-examples, and training has too few of {}.",
            list(pairs, 4)
        );
        let action = "Collect some dozens of each of those, and train again.";
        (!thin.is_empty()).then(|| Finding::warning("counter-examples", summary, action))
    }

    pub(super) fn block(&self, corpus: &Corpus) -> Block {
        let line = |row: &Row| {
            let rates =
                [row.accuracy.map(|change| change.before), row.accuracy.map(|change| change.after)];
            let counts = [row.trained_on, row.held_out].map(|images| Cell::Number(grouped(images)));
            let names = [Cell::text(&row.class), Cell::text(&row.group)];
            names
                .into_iter()
                .chain(counts)
                .chain(rates.map(|rate| Cell::or_dash(rate, Cell::Rate)))
                .collect()
        };
        let header = ["class", "group", "trained on", "held out", "before", "after"];
        let caption =
            format!("Held-out accuracy in percent, with {}.", corpus.settings.intervals());
        let block = Block::new(
            "Each class in each group",
            caption,
            Table::figure(header, self.groups.iter().map(line)),
        );
        Block { on_screen: self.groups.len() <= MOST_SHOWN, ..block }
    }
}

/// The least of some rates with their trials. Any of them could be the least, so the upper end
/// allows for their number. The lower end need not, as only the truly least one must lie above it.
fn worst(rates: &[(Estimate, f64)], confidence: Confidence) -> Estimate {
    let joint = Confidence(1.0 - (1.0 - confidence.0) / rates.len() as f64);
    let least = |end: &dyn Fn(&(Estimate, f64)) -> f64| rates.iter().map(end).fold(1.0, f64::min);
    Estimate {
        value: least(&|(rate, _)| rate.value),
        low: least(&|(rate, _)| rate.low),
        high: least(&|(rate, trials)| wilson(rate.value, *trials, joint).high),
    }
}

/// Says what `--describe` found in the training images.
pub(super) fn names_in_words(naming: &Naming) -> String {
    let firsts = naming.descriptions.iter().filter_map(|found| Some((found, found.names.first()?)));
    let ties = firsts.take(2).map(|(found, name)| {
        format!(
            "{} of the training images of {} {}, against {} of the others (model-labelled).",
            percent_with_interval(name.shares[0]),
            found.contrast.subject,
            name.concept.predicate(),
            percent(name.shares[1].value)
        )
    });
    let mut sentences = Vec::from_iter(ties);
    if sentences.is_empty() {
        sentences.push("No shortcut could be named, so nothing was refitted.".into());
    }
    let unsearched = naming.descriptions.iter().filter(|found| found.state != State::Searched);
    let unsearched = list(unsearched.map(|found| &found.contrast.subject), 4);
    sentences.extend(
        (!unsearched.is_empty()).then(|| format!("Too few images were seen to name {unsearched}.")),
    );
    sentences.join(" ")
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;

    #[test]
    fn the_interval_covers_the_worst_of_many_equal_groups() {
        let (confidence, mut random) = (Confidence::default(), learn::random(0, "test"));
        let covers = |_: &usize| {
            let rate = |_| (0..30).filter(|_| random.random_bool(0.7)).count() as f64 / 30.0;
            let rates = Vec::from_iter(
                (0..12).map(rate).map(|rate| (wilson(rate, 30.0, confidence), 30.0)),
            );
            let Estimate { low, high, .. } = worst(&rates, confidence);
            (low..=high).contains(&0.7)
        };
        assert!((0..1000).filter(covers).count() >= 940);
    }
}
