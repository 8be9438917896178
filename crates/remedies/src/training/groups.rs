//! The groups that the class should no longer go with: the user's columns, or named concepts.

use std::collections::{BTreeSet, HashMap};

use corpus::describing::{Contrast, Describer, MODEL_LABELLED, Name, Naming};
use corpus::{AlphaBudget, Corpus, EffectThresholds, Error, ImageId, Result};
use evaluation::Attribute;
use words::{count, list};

const MOST_GROUPS: usize = 50;
const MOST_CONCEPTS: usize = 3;
/// A class's name makes a group only if it is nearly as marked as the most marked one. Weaker names
/// are often just its opposite, or the nature of their class.
const LEAST_SHARE_OF_TOP: f64 = 0.8;

pub struct Groups {
    /// It says what they go by, and follows "by".
    pub(super) title: String,
    pub(super) names: Vec<String>,
    of_image: HashMap<ImageId, usize>,
    pub(super) is_model_labelled: bool,
}

impl Groups {
    /// Returns `None` for an image whose group is unknown.
    pub(super) fn of(&self, image: ImageId) -> Option<usize> {
        self.of_image.get(&image).copied()
    }

    pub fn name_of(&self, image: ImageId) -> Option<&str> {
        Some(&self.names[self.of(image)?])
    }

    /// Crosses the columns. `source` is an image's dataset, unless there is such a column.
    pub(super) fn of_columns(corpus: &Corpus, images: &[ImageId], by: &[String]) -> Result<Self> {
        let places = BTreeSet::from_iter(images.iter().map(|&image| corpus.dataset_of(image)));
        let is_source = |name: &str| {
            ["source", "dataset"].contains(&&*data::column_key(name))
                && corpus.datasets.iter().all(|dataset| dataset.attribute(name).is_none())
        };
        let mut columns = Vec::new();
        for name in by {
            let of_dataset = |&place: &usize| {
                let dataset = &corpus.datasets[place];
                let column = corpus::loading::column(dataset, "--by", name);
                Ok((
                    place,
                    column.map_err(|error| Error::new(format!("{}: {error}", dataset.name)))?,
                ))
            };
            let found = places.iter().filter(|_| !is_source(name)).map(of_dataset);
            columns.push(found.collect::<Result<HashMap<usize, usize>>>()?);
        }
        let cell = |image: ImageId, columns: &HashMap<usize, usize>| match columns
            .get(&corpus.dataset_of(image))
        {
            Some(&column) => corpus.cell(image, Some(column)),
            None => Some(&*corpus.datasets[corpus.dataset_of(image)].name),
        };
        let mut known = images.to_vec();
        known.retain(|&image| columns.iter().all(|column| cell(image, column).is_some()));
        let attribute = |(name, column): (&String, &HashMap<usize, usize>)| {
            let cells = known.iter().filter_map(|&image| cell(image, column));
            Attribute::of_column(name, cells, &corpus.datasets[0].cluster_columns)
        };
        let parts = Vec::from_iter(by.iter().zip(&columns).map(attribute));
        let Attribute { levels, codes, .. } = Attribute::crossed(&Vec::from_iter(&parts));
        if !(2..=MOST_GROUPS).contains(&levels.len()) {
            return Err(Error::new(format!(
                "--by {} makes {}, and it takes from 2 to {MOST_GROUPS}; name another column",
                by.join(","),
                count(levels.len(), "group")
            )));
        }
        Ok(Self {
            title: list(by, usize::MAX),
            names: levels,
            of_image: known.into_iter().zip(codes.into_iter().map(|code| code as usize)).collect(),
            is_model_labelled: parts.iter().any(Attribute::is_model_labelled),
        })
    }

    /// Names the shortcuts of the `training` images. An image's group is the first of them that it has.
    pub(super) fn of_concepts(
        corpus: &Corpus,
        describer: &Describer,
        [training, held_out]: [&[ImageId]; 2],
    ) -> Result<(Naming, Option<Self>)> {
        let alpha = AlphaBudget::new(EffectThresholds::NONE, corpus.settings.confidence);
        let contrasts = Contrast::of_classes(corpus, training);
        let most = MOST_CONCEPTS.min(contrasts.len().saturating_sub(1));
        let naming = describer.name(corpus, contrasts, held_out, alpha)?;
        // The name with the widest gap divides the images most as their classes do.
        let gap = |name: &Name| name.shares[0].value - name.shares[1].value;
        let mut firsts =
            Vec::from_iter(naming.descriptions.iter().filter_map(|found| found.names.first()));
        firsts.sort_by(|a, b| gap(b).total_cmp(&gap(a)));
        let mut names = Vec::<&Name>::new();
        for name in firsts {
            let is_marked = names.first().is_none_or(|top| {
                f64::from(name.shift / top.shift).min(gap(name) / gap(top)) >= LEAST_SHARE_OF_TOP
            });
            if is_marked
                && names.len() < most
                && names.iter().all(|known| known.concept.phrase != name.concept.phrase)
            {
                names.push(name);
            }
        }
        let group = |&image: &ImageId| {
            let labels: Vec<bool> =
                names.iter().map(|name| name.labels.of(image)).collect::<Option<_>>()?;
            Some((image, labels.iter().position(|&has| has).unwrap_or(names.len())))
        };
        let phrases = names.iter().map(|name| name.concept.phrase.to_string());
        let rest = format!("not {}", Vec::from_iter(phrases.clone()).join(" nor "));
        let groups = (!names.is_empty()).then(|| Self {
            title: format!(
                "whether images {}",
                Vec::from_iter(names.iter().map(|name| name.concept.predicate())).join(" or ")
            ),
            names: phrases.chain([rest]).map(|name| name + MODEL_LABELLED).collect(),
            of_image: training.iter().chain(held_out).filter_map(group).collect(),
            is_model_labelled: true,
        });
        Ok((naming, groups))
    }
}
