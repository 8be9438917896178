//! Chooses each subject's names on one half of its images, and tests them on the other.

use std::collections::BTreeMap;

use concepts::{Candidate, Concept, Tally, choose};
use stats::{Estimate, wilson};
use vision::Descriptor;

use super::contrast::{Contrast, Role, View};
use super::describer::Describer;
use super::labels::Labels;
use super::sampling::{Halves, Queue, Sample, deal, in_order};
use crate::alpha::AlphaBudget;
use crate::error::Result;
use crate::features::{Feature, ImageId};
use crate::images::Corpus;
use crate::skip::FEWEST_CLUSTERS;

/// SigLIP sees no more images than this, however large the dataset.
pub const MOST_SEEN: usize = 300;
/// With more subjects, each would get too few images to choose a name.
const MOST_SUBJECTS: usize = 16;
/// With more subjects in the test, each would get too few images to pass it.
const MOST_TESTED: usize = 4;
/// A set of images takes a confirmed name if this share has it, and half that share of the others at most.
const LEAST_SHARE_TO_LEND: f64 = 0.6;

pub struct Naming {
    /// The most marked come first, and those without a name last.
    pub descriptions: Vec<Description>,
    /// The images and crops that SigLIP saw.
    pub seen: usize,
    /// The phrases of `--concepts`, which are columns of the images.
    pub conditions: Vec<String>,
}

pub struct Description {
    pub contrast: Contrast,
    pub state: State,
    /// The confirmed ones, the most marked first.
    pub names: Vec<Name>,
    /// The views of each side on which the names were tested.
    pub tested: [Vec<View>; 2],
    /// A side comes from only so many clusters, so the names hold for those alone.
    pub few_clusters: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum State {
    Searched,
    /// A half has too few independent images of a side.
    TooFew,
    /// Other subjects took the images that SigLIP may see.
    PassedOver,
}

pub struct Name {
    pub concept: Concept,
    /// The column of `--concepts` that stands for the same.
    pub column: Option<String>,
    /// The subject's mean cosine less that of the others.
    pub shift: f32,
    /// The concept's share of the tested views on each side.
    pub shares: [Estimate; 2],
    /// The subject's views that have it, the clearest first.
    pub examples: Vec<View>,
    pub labels: Labels,
}

impl Naming {
    /// Returns each name with its subject, the most marked subject first.
    pub fn names(&self) -> impl Iterator<Item = (&Description, &Name)> {
        self.descriptions.iter().flat_map(|found| found.names.iter().map(move |name| (found, name)))
    }

    /// Returns a confirmed concept that most of the first images have, and few of the second.
    pub fn lend(&self, sides: [&[ImageId]; 2]) -> Option<&Concept> {
        let gap = |name: &Name| {
            let [own, others] = sides.map(|images| {
                let labels =
                    Vec::from_iter(images.iter().filter_map(|&image| name.labels.of(image)));
                let having = labels.iter().filter(|&&has| has).count();
                (labels.len() >= FEWEST_CLUSTERS).then(|| having as f64 / labels.len() as f64)
            });
            (own? >= LEAST_SHARE_TO_LEND && 2.0 * others? <= own?).then_some(own? - others?)
        };
        let fitting = self.names().filter_map(|(_, name)| Some((name, gap(name)?)));
        fitting.max_by(|a, b| a.1.total_cmp(&b.1)).map(|(name, _)| &name.concept)
    }
}

impl Describer {
    /// Names what sets each subject apart. The images in `reserved`, which no contrast has, get a
    /// fifth of SigLIP's views, so that they too can be labelled.
    pub fn name(
        &self,
        corpus: &Corpus,
        contrasts: Vec<Contrast>,
        reserved: &[ImageId],
        alpha: AlphaBudget,
    ) -> Result<Naming> {
        let order = in_order(corpus, &contrasts);
        let halves = deal(corpus, &contrasts, &order);
        let mut sample = Sample { describer: self, corpus, scores: BTreeMap::new() };
        let budget = MOST_SEEN - reserved.len().min(MOST_SEEN / 5);
        let mut states = first_states(corpus, &contrasts, &halves);

        let searched =
            Vec::from_iter((0..contrasts.len()).filter(|&place| states[place] == State::Searched));
        sample.grow(
            &Vec::from_iter(searched.iter().flat_map(|&place| &halves[place].choosing)),
            budget / 2,
        )?;
        let chosen =
            searched.iter().map(|&place| (place, sample.choose(&contrasts[place], &halves[place])));
        let mut chosen = Vec::from_iter(chosen.filter(|(_, candidates)| !candidates.is_empty()));
        chosen.sort_by(|a, b| b.1[0].shift.total_cmp(&a.1[0].shift));
        // If all that remains fits into the budget, no subject needs to wait for another.
        let most = if order.len() <= budget { chosen.len() } else { MOST_TESTED.min(chosen.len()) };
        chosen.drain(most..).for_each(|(place, _)| states[place] = State::PassedOver);

        sample.grow(
            &Vec::from_iter(chosen.iter().flat_map(|&(place, _)| &halves[place].testing)),
            budget,
        )?;
        let alpha = alpha.among(chosen.len());
        let confirmed = Vec::from_iter(
            chosen
                .iter()
                .map(|(place, candidates)| sample.confirm(candidates, &halves[*place], alpha)),
        );
        if confirmed.iter().any(|(names, _)| !names.is_empty()) {
            let reserved = Vec::from_iter(reserved.iter().map(|&image| (View::of(image), 0)));
            sample.grow(&[&order.into_iter().map(|view| (view, 0)).collect()], budget)?;
            sample.grow(&[&reserved], MOST_SEEN)?;
        }

        let unnamed = |(contrast, state)| Description {
            contrast,
            state,
            names: Vec::new(),
            tested: Default::default(),
            few_clusters: None,
        };
        let mut descriptions = Vec::from_iter(contrasts.into_iter().zip(states).map(unnamed));
        for (&(place, _), (names, tested)) in chosen.iter().zip(confirmed) {
            let Description { contrast, .. } = &descriptions[place];
            let names = names
                .into_iter()
                .map(|(candidate, tally)| sample.name(contrast, candidate, &tally, &tested));
            (descriptions[place].names, descriptions[place].tested) = (names.collect(), tested);
            descriptions[place].few_clusters = halves[place].few_clusters;
        }
        let shift = |found: &Description| found.names.first().map_or(0.0, |name| name.shift);
        descriptions.sort_by(|a, b| shift(b).total_cmp(&shift(a)));
        let listed = self.conditions.iter().filter(|condition| condition.is_listed);
        let conditions = listed.map(|condition| condition.name.clone()).collect();
        Ok(Naming { descriptions, seen: sample.scores.len(), conditions })
    }
}

/// Of too many classes, those are searched whose light and colour stand out most in the first half.
fn first_states(corpus: &Corpus, contrasts: &[Contrast], halves: &[Halves]) -> Vec<State> {
    let mut states = vec![State::TooFew; contrasts.len()];
    let mut able = Vec::from_iter((0..contrasts.len()).filter(|&place| halves[place].is_enough()));
    if able.len() > MOST_SUBJECTS {
        let oddness = Vec::from_iter(halves.iter().map(|halves| oddness(corpus, &halves.choosing)));
        let is_class = |place: usize| contrasts[place].role == Role::Class;
        able.sort_by(|&a, &b| {
            is_class(a).cmp(&is_class(b)).then(oddness[b].total_cmp(&oddness[a]))
        });
    }
    for (rank, place) in able.into_iter().enumerate() {
        states[place] = if rank < MOST_SUBJECTS { State::Searched } else { State::PassedOver };
    }
    states
}

/// Returns the sum of the squared t statistics of the plain properties, such as brightness.
fn oddness(corpus: &Corpus, sides: &[Queue; 2]) -> f64 {
    let feature = Feature::Described(Descriptor::Appearance);
    let [own, others] = sides.each_ref().map(|queue| {
        Vec::from_iter(
            queue.iter().filter_map(|(view, _)| corpus.features.get(view.image, feature)),
        )
    });
    let squared_t = |property: usize| {
        let [mean, others_mean] = [&own, &others].map(|rows| {
            rows.iter().map(|row| f64::from(row[property])).sum::<f64>() / rows.len() as f64
        });
        let squares: f64 =
            others.iter().map(|row| (f64::from(row[property]) - others_mean).powi(2)).sum();
        (mean - others_mean).powi(2) * own.len() as f64 / (squares / others.len() as f64)
    };
    (0..own.first().map_or(0, |row| row.len())).map(squared_t).filter(|t| t.is_finite()).sum()
}

impl Sample<'_> {
    fn choose(&self, contrast: &Contrast, halves: &Halves) -> Vec<Candidate> {
        let vocabulary = &self.describer.vocabulary;
        let possible = (contrast.role == Role::Class)
            .then(|| vocabulary.possible_shortcuts(&contrast.subject, self.corpus.classes()));
        let [own, others] = halves.choosing.each_ref().map(|queue| self.all_of(queue));
        let is_allowed = |concept: usize| possible.as_ref().is_none_or(|all| all[concept]);
        choose(vocabulary, [&own, &others], is_allowed, contrast.is_of_crops)
    }

    /// Tests the candidates in their order and stops at the first that fails, which lets each have
    /// the subject's whole share of the budget. Also returns the views that they were tested on.
    fn confirm(
        &self,
        candidates: &[Candidate],
        halves: &Halves,
        alpha: AlphaBudget,
    ) -> (Vec<(Candidate, Tally)>, [Vec<View>; 2]) {
        let [(own_views, own), (other_views, others)] =
            halves.testing.each_ref().map(|queue| self.start_of(queue));
        let tallies = candidates
            .iter()
            .map(|&candidate| (candidate, Tally::of(candidate.concept, [&own, &others])));
        let passed =
            tallies.take_while(|(_, tally)| tally.is_marked() && alpha.rejects(tally.p_value));
        (passed.collect(), [own_views, other_views])
    }

    fn name(
        &self,
        contrast: &Contrast,
        Candidate { concept, shift }: Candidate,
        tally: &Tally,
        tested: &[Vec<View>; 2],
    ) -> Name {
        let margin = |view: &View| Some(self.scores.get(view)?.as_ref()?.margin(concept));
        let own = contrast.sides[0].iter().filter_map(|(view, _)| Some((*view, margin(view)?)));
        let mut examples = Vec::from_iter(own.filter(|&(_, margin)| margin > 0.0));
        examples.sort_by(|a, b| b.1.total_cmp(&a.1));
        let share = |side: usize| {
            let [having, all] = tally.counts[side];
            let trials = self.corpus.effective_size(tested[side].iter().map(|view| view.image));
            wilson(having as f64 / all as f64, trials, self.corpus.settings.confidence)
        };
        let column = self
            .describer
            .conditions
            .iter()
            .find(|condition| condition.is_listed && condition.concept == concept);
        Name {
            concept: self.describer.vocabulary.concepts()[concept].clone(),
            column: column.map(|condition| condition.name.clone()),
            shift,
            shares: [0, 1].map(share),
            examples: examples.into_iter().map(|(view, _)| view).collect(),
            labels: Labels::new(self, contrast, concept),
        }
    }
}
