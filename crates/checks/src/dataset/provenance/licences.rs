//! What the licences of a dataset, its images and its parents allow.

use corpus::Corpus;
use corpus::images::tally;
use world::Licence;

/// A dataset that this one comes from, and whose licence is known.
pub(super) struct Parent<'a> {
    pub(super) name: &'a str,
    pub(super) licence: Licence,
}

pub(super) struct Licences {
    pub(super) terms: Terms,
    /// Each is a finding.
    pub(super) problems: Vec<Problem>,
}

pub(super) enum Terms {
    /// One licence covers the whole dataset.
    Declared(Licence),
    /// Each image has its own, and this many are distinct.
    PerImage(usize),
    Missing(Unlicensed),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Unlicensed {
    All,
    Images(usize),
}

#[derive(Debug, PartialEq)]
pub(super) enum Problem {
    /// The use is commercial, and these forbid that.
    Conflict(Vec<Holder>),
    Missing(Unlicensed),
    /// The use is commercial, and these have terms that are not recognised.
    Unrecognised(Vec<Holder>),
    /// These parents forbid commercial use, and the dataset does not.
    Lost(Vec<Holder>),
    /// There is a restriction, and the dataset's licence does not mention trained models.
    SilentOnModels,
}

/// What a licence is attached to.
#[derive(Debug, PartialEq)]
pub(super) enum Holder {
    Dataset { licence: String },
    Images(usize),
    Parent { name: String, licence: String },
}

/// Every licence that bears on the dataset.
struct Stated<'a> {
    of_dataset: Option<&'a Licence>,
    /// Each licence comes with its number of images.
    of_images: Vec<(Licence, usize)>,
    parents: &'a [Parent<'a>],
}

impl Licences {
    pub(super) fn of(corpus: &Corpus, parents: &[Parent]) -> Self {
        let lineage = &corpus.metadata.lineage;
        let texts = tally(corpus.licences().flatten()).into_iter();
        let of_images = texts.filter_map(|(text, n)| Some((Licence::read(text)?, n))).collect();
        let stated = Stated { of_dataset: lineage.licence.as_ref(), of_images, parents };
        let terms = stated.terms(corpus.members[0].len());
        Self { problems: stated.problems(&terms, lineage.is_commercial), terms }
    }
}

impl Stated<'_> {
    fn terms(&self, images: usize) -> Terms {
        let unlicensed = images - self.of_images.iter().map(|&(_, n)| n).sum::<usize>();
        match self.of_dataset {
            Some(licence) => Terms::Declared(licence.clone()),
            None if unlicensed == 0 => Terms::PerImage(self.of_images.len()),
            None if self.of_images.is_empty() => Terms::Missing(Unlicensed::All),
            None => Terms::Missing(Unlicensed::Images(unlicensed)),
        }
    }

    /// `is_commercial` is `None` where the user has not stated a use.
    fn problems(&self, terms: &Terms, is_commercial: Option<bool>) -> Vec<Problem> {
        let (has_use, is_commercial) = (is_commercial.is_some(), is_commercial == Some(true));
        let (forbidding, unrecognised) = (self.holders(Some(false)), self.holders(None));
        let forbidding_parents: Vec<Holder> = self.parents(Some(false)).collect();
        let is_restricted = !forbidding.is_empty();
        let is_lost = !forbidding_parents.is_empty()
            && self.of_dataset.is_none_or(|licence| licence.allows_commerce != Some(false));
        let is_silent = self.of_dataset.is_some_and(|licence| !licence.mentions_models);
        let problems = [
            (is_commercial && is_restricted).then_some(Problem::Conflict(forbidding)),
            match *terms {
                Terms::Missing(unlicensed) if has_use => Some(Problem::Missing(unlicensed)),
                _ => None,
            },
            (is_commercial && !unrecognised.is_empty())
                .then_some(Problem::Unrecognised(unrecognised)),
            is_lost.then_some(Problem::Lost(forbidding_parents)),
            (has_use && is_restricted && is_silent).then_some(Problem::SilentOnModels),
        ];
        problems.into_iter().flatten().collect()
    }

    /// All whose licence says this of commercial use.
    fn holders(&self, allows_commerce: Option<bool>) -> Vec<Holder> {
        let fits = |licence: &Licence| licence.allows_commerce == allows_commerce;
        let dataset = self.of_dataset.filter(|licence| fits(licence));
        let images =
            self.of_images.iter().filter(|(licence, _)| fits(licence)).map(|&(_, n)| n).sum();
        let mut holders = Vec::from_iter(
            dataset.map(|licence| Holder::Dataset { licence: licence.name.clone() }),
        );
        holders.extend((images > 0).then_some(Holder::Images(images)));
        holders.extend(self.parents(allows_commerce));
        holders
    }

    fn parents(&self, allows_commerce: Option<bool>) -> impl Iterator<Item = Holder> {
        let fitting = self
            .parents
            .iter()
            .filter(move |parent| parent.licence.allows_commerce == allows_commerce);
        fitting.map(|parent| Holder::Parent {
            name: parent.name.into(),
            licence: parent.licence.name.clone(),
        })
    }
}
