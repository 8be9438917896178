//! Chooses how a detector's or a segmenter's outputs are read, and stops where that is open and matters.

use corpus::workers::{CancelToken, map_with_model};
use corpus::{Corpus, ImageId, Result};
use data::Dataset;
use model::Predictor;
use model::heads::{
    Activation, BoxFormat, Declared, Decoder, DecodingConfig, Head, Layout, Outputs,
};
use readings::{Evidence, Guess, Numbering, Reading, Topic};
use words::{count, percent};

use crate::inference::kinds::{Dense, Renumbering};

/// Open questions are tried on up to this many test images.
pub(super) const MOST_SAMPLES: usize = 32;
/// Two readings differ materially when their mAP on those images differs by more than this.
const MATERIAL_GAP: f64 = 0.05;

/// What is known of a detector's or a segmenter's outputs.
pub(super) struct Clues {
    pub(super) declared: Declared,
    pub(super) typed: DecodingConfig,
    /// The outputs for a trial image, and then those for the `images`.
    pub(super) samples: Vec<Outputs>,
    pub(super) images: Vec<ImageId>,
    /// The number of classes that occur in the data, once that is read.
    present: usize,
}

/// The questions about a model's outputs. One that does not arise for its head is `None`.
pub(super) struct Guesses {
    head: Guess<Head>,
    outputs: Reading,
    box_format: Option<Guess<BoxFormat>>,
    activation: Option<Guess<Activation>>,
}

impl Clues {
    pub(super) fn new(trial: Outputs, declared: Declared, typed: &DecodingConfig) -> Self {
        Self {
            declared,
            typed: typed.clone(),
            samples: vec![trial],
            images: Vec::new(),
            present: 0,
        }
    }

    /// Returns `None` for outputs that are no detector's or segmenter's.
    pub(super) fn guesses(&self) -> Result<Option<Guesses>, String> {
        let Self { declared, typed, samples, .. } = self;
        let Some((head, outputs)) = Head::guess(samples, declared, typed)? else { return Ok(None) };
        let chosen = &head.chosen().value;
        let activation = chosen.guess_activation(samples, self.present, declared, typed);
        let scoring = activation.as_ref().map_or(Activation::Sigmoid, |guess| guess.chosen().value);
        let box_format = (!chosen.layout.is_semantic())
            .then(|| chosen.guess_box_format(samples, scoring, declared, typed));
        if box_format.as_ref().is_some_and(|guess| guess.chosen().evidence == Evidence::RuledOut) {
            return Err(
                "its boxes are in no format that --box-format allows; give one order, and \
                        one of pixels and shares"
                    .into(),
            );
        }
        Ok(Some(Guesses { head, outputs, box_format, activation }))
    }

    /// Runs the model on these images, whose outputs rule out more than a trial image's.
    pub(super) fn gather(
        &mut self,
        model: &dyn Predictor,
        dense: &Dense,
        corpus: &Corpus,
        images: Vec<ImageId>,
        cancel: &CancelToken,
    ) -> Result<()> {
        let run = |&image: &ImageId| {
            let outputs = dense.outputs(model, corpus, image)?;
            Ok(if dense.decoder.head.layout.is_semantic() {
                outputs
            } else {
                outputs.without_maps()
            })
        };
        let title = "Reading the model's outputs";
        self.samples.extend(map_with_model(title, cancel, Some(model.batcher()), &images, run)?);
        (self.images, self.present) = (images, corpus.classes_in(0).len());
        Ok(())
    }

    /// Returns how many classes a detector knows, given the number of its `stated` names.
    pub(super) fn classes(&self, decoder: &Decoder, dataset: &Dataset) -> usize {
        let listed = match dataset.class_ids.len() {
            0 => dataset.classes.len(),
            declared => declared,
        };
        let named = self.declared.classes.unwrap_or(listed);
        let Some(scored) = decoder.classes() else { return named };
        let has_ids = self.declared.classes.is_none()
            && dataset.class_ids.keys().next_back().is_some_and(|&last| last + 1 == scored as u64);
        let may_have_spare =
            decoder.head.layout == Layout::Queries || self.typed.numbering.is_some();
        if may_have_spare && (scored == named + 1 || has_ids) { named } else { scored }
    }

    /// Guesses how a detector numbers its `classes`, which are given as those of the corpus.
    pub(super) fn number(
        &self,
        decoder: &Decoder,
        classes: &[Option<usize>],
        corpus: &Corpus,
    ) -> Result<Guess<Renumbering>, String> {
        let id = |class: &Option<usize>| {
            let (name, mut ids) =
                (&corpus.classes()[(*class)?], corpus.datasets[0].class_ids.iter());
            ids.find(|(_, other)| *other == name).map(|(&id, _)| id)
        };
        let ids = &Vec::from_iter(classes.iter().map(id))[..];
        let labels = decoder.head.labels(&self.samples, decoder.activation);
        let (layout, scored) = (decoder.head.layout, decoder.classes());
        // An exporter that states a table's layout counts its classes from 0.
        let is_shown = self.declared.layouts.contains(&layout) && layout != Layout::Queries
            || scored == Some(ids.len());
        // Ids that count from 0 or from 1 are no other reading.
        let by_ids = Renumbering::new(Numbering::Ids, ids);
        let are_ids_distinct = by_ids.classes() == ids.len()
            && [Numbering::FromZero, Numbering::FromOne]
                .iter()
                .all(|&other| Renumbering::new(other, ids) != by_ids);
        // Torchvision keeps 0 for the background, which a list of classes may name too.
        let first_occurs =
            matches!(classes, [Some(first), ..] if corpus.classes_in(0).contains(first));
        let usual = match layout {
            Layout::Lists if are_ids_distinct && self.declared.classes.is_none() => Numbering::Ids,
            Layout::Lists if first_occurs => Numbering::FromOne,
            _ => Numbering::FromZero,
        };
        let candidate = |numbering: Numbering| {
            let renumbering = Renumbering::new(numbering, ids);
            let fits = match scored {
                Some(scored) => {
                    (renumbering.numbers()..=renumbering.numbers() + 1).contains(&scored)
                }
                None => labels.iter().all(|&label| renumbering.class(label).is_some()),
            };
            let evidence = match numbering {
                _ if self.typed.numbering == Some(numbering) => Evidence::Stated,
                Numbering::FromZero if is_shown => Evidence::Shown,
                Numbering::Ids if !are_ids_distinct => Evidence::RuledOut,
                _ if !fits => Evidence::RuledOut,
                _ if numbering == usual => Evidence::Usual,
                _ => Evidence::Possible,
            };
            numbering.candidate(renumbering, evidence)
        };
        let others = [Numbering::FromOne, Numbering::Ids].map(candidate);
        let question = "How does the model number its classes?";
        let guess = Guess::new(Topic::Values, question, candidate(Numbering::FromZero), others);
        match guess.chosen().evidence {
            Evidence::RuledOut => Err(format!(
                "its class numbers do not fit {}, whether they count from 0 or from 1; name all its \
                 classes with --classes FILE",
                count(classes.len(), "class")
            )),
            _ => Ok(guess),
        }
    }
}

impl Guesses {
    pub(super) fn decoder(&self) -> Decoder {
        Decoder {
            head: self.head.chosen().value.clone(),
            box_format: self
                .box_format
                .as_ref()
                .map_or(BoxFormat::CORNERS, |guess| guess.chosen().value),
            activation: self
                .activation
                .as_ref()
                .map_or(Activation::Sigmoid, |guess| guess.chosen().value),
        }
    }

    /// Whether the outputs for real images could change an answer.
    pub(super) fn need_images(&self, clues: &Clues, dataset: &Dataset) -> bool {
        let decoder = self.decoder();
        let is_numbered = decoder.head.layout.is_semantic()
            || clues.typed.numbering.is_some()
            || match decoder.classes() {
                Some(scored) => scored == clues.classes(&decoder, dataset),
                None => clues.declared.layouts.contains(&decoder.head.layout),
            };
        !is_numbered || self.readings().iter().any(|reading| !reading.settled)
    }

    pub(super) fn readings(&self) -> Vec<Reading> {
        let of_detector = [
            self.box_format.as_ref().map(Guess::reading),
            self.activation.as_ref().map(Guess::reading),
        ];
        [self.head.reading(), self.outputs.clone()]
            .into_iter()
            .chain(of_detector.into_iter().flatten())
            .collect()
    }

    /// Fails, and names the flags, where an open question changes a detector's score.
    pub(super) fn ensure_immaterial(
        self,
        numbering: Guess<Renumbering>,
        clues: &Clues,
        dense: &Dense,
        map_of: impl Fn(Dense) -> Option<f64>,
    ) -> Result<(), String> {
        let (decoder, renumbering) = (&dense.decoder, &numbering.chosen().value.clone());
        let score = |decoder: Decoder, renumbering: &Renumbering| {
            map_of(Dense { decoder, renumbering: Some(renumbering.clone()), ..*dense })
                .unwrap_or(0.0)
        };
        let images = clues.images.len();
        ensure_alike(Some(self.head), images, |head| {
            let (samples, Clues { declared, typed, .. }) = (&clues.samples, clues);
            let boxes = head.guess_box_format(samples, decoder.activation, declared, typed);
            score(
                Decoder { head: head.clone(), box_format: boxes.chosen().value, ..*decoder },
                renumbering,
            )
        })?;
        ensure_alike(self.box_format, images, |&box_format| {
            score(Decoder { box_format, ..decoder.clone() }, renumbering)
        })?;
        ensure_alike(self.activation, images, |&activation| {
            score(Decoder { activation, ..decoder.clone() }, renumbering)
        })?;
        ensure_alike(Some(numbering), images, |renumbering| score(decoder.clone(), renumbering))
    }
}

/// A convention stands unless a rival does materially better. Without one, any material gap stops the run.
fn ensure_alike<T>(
    guess: Option<Guess<T>>,
    images: usize,
    map: impl Fn(&T) -> f64,
) -> Result<(), String> {
    let Some(guess) = guess else { return Ok(()) };
    let (is_usual, mut of_chosen) = (guess.chosen().evidence == Evidence::Usual, None);
    let difference = |chosen: &T, rival: &T| {
        let (chosen, rival) = (*of_chosen.get_or_insert_with(|| map(chosen)), map(rival));
        (rival - chosen > MATERIAL_GAP || !is_usual && chosen - rival > MATERIAL_GAP).then(|| {
            let images = count(images, "image");
            format!(
                "its mAP on {images} is {} one way and {} the other",
                percent(chosen),
                percent(rival)
            )
        })
    };
    guess.resolve_unless(difference).map(drop).map_err(|ambiguous| ambiguous.to_string())
}
