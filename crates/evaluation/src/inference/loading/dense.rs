//! Opens a detector or a segmenter, and runs it on its samples.

use corpus::preprocessing::{self, PreprocessingSummary, Settable};
use corpus::workers::CancelToken;
use corpus::{Corpus, Error, ImageId, Result};
use data::masks::{Segmentation, VOID};
use data::{ClassMap, ModelFacts, Stated};
use model::heads::{Declared, Layout};
use model::{Network, Normalisation, Predictor, Preprocessing};
use readings::{Evidence, Numbering, Reading};
use vision::{Canvas, Filter, Fit, Framing, Resize};
use words::{count, list, percent};

use super::classes::{self, Outputs};
use super::decoding::{Clues, Guesses};
use crate::config::ExamineConfig;
use crate::inference::ModelUnderTest;
use crate::inference::dense::Dense;

/// A side that every usual stride divides.
const TRIAL_SIDE: usize = 256;
/// DETR's shorter side, and the limit of its longer.
const DETR_SIDES: [usize; 2] = [800, 1333];

/// A detector or a segmenter as it was opened, before it has seen the data.
pub(super) struct Recognised {
    pub(super) dense: Dense,
    clues: Clues,
    guesses: Guesses,
    /// The file which says that a segmenter's first output is the masks' value 1.
    reduces_labels: Option<String>,
}

/// `None` for a model whose outputs are no detector's or segmenter's.
pub(super) fn recognise(
    model: &dyn Predictor,
    size: [usize; 2],
    declared: Declared,
    options: &ExamineConfig,
) -> Result<Option<Recognised>> {
    let trial = model.outputs(&Canvas::trial(size), model.preprocessing())?;
    let clues = Clues::new(trial, declared, &options.decoding);
    let guesses = clues.guesses().map_err(|cause| Error::about(&options.model, cause))?;
    Ok(guesses.map(|guesses| Recognised {
        dense: Dense::new(guesses.decoder(), None),
        clues,
        guesses,
        reduces_labels: None,
    }))
}

/// Sets the preprocessing that is usual for its head, unless the model or a flag states another.
pub(super) fn configure(
    network: &mut Network,
    facts: &ModelFacts,
    named: Option<usize>,
    options: &ExamineConfig,
) -> Result<Option<(Recognised, PreprocessingSummary)>> {
    let (fixed, typed) = (network.fixed_size(), &options.preprocessing);
    let task = facts.first(|part| part["task"][0].as_str().map(String::from));
    if task.is_some_and(|(task, _)| task == "obb") {
        return Err(Error::about(
            &options.model,
            "gives oriented boxes, which examine does not decode; save its predictions, and give them to `trust`",
        ));
    }
    let trial =
        [0, 1].map(|axis| fixed[axis].or(typed.size.map(|size| size[axis])).unwrap_or(TRIAL_SIDE));
    let declared = preprocessing::declared_outputs(facts, named);
    let Some(mut recognised) = recognise(network, trial, declared, options)? else {
        return Ok(None);
    };
    let layout = recognised.dense.decoder.head.layout;
    let (side, fit, filter, normalisation) = match layout {
        Layout::Yolov5 | Layout::Yolov8 | Layout::Rows => {
            (640, Fit::Letterbox, Filter::Linear, Normalisation::NONE)
        }
        Layout::QueryRows => (640, Fit::Squeeze, Filter::Linear, Normalisation::NONE),
        // Torchvision's detectors normalise their input themselves.
        Layout::Lists => (DETR_SIDES[0], Fit::Squeeze, Filter::Linear, Normalisation::NONE),
        Layout::Queries => (DETR_SIDES[0], Fit::Squeeze, Filter::Bilinear, Normalisation::IMAGENET),
        Layout::Planes | Layout::Pixels | Layout::Indices => {
            (512, Fit::Squeeze, Filter::Bilinear, Normalisation::IMAGENET)
        }
    };
    let resize = Resize { fit, filter, ..Resize::SQUEEZE };
    let framing = Framing { size: fixed.map(|own| own.unwrap_or(side)), resize };
    network.preprocessing = Preprocessing { framing, normalisation, bgr: false };
    let mut summary = preprocessing::configure(network, &options.model, facts, typed)?;
    let stated = facts.first(|part| {
        let side = |new: &str, old: &str| {
            part["size"][new].as_u64().or(part[old].as_u64()).map(|own| own as usize)
        };
        Some([side("shortest_edge", "size")?, side("longest_edge", "max_size")?])
    });
    let is_unstated = matches!(layout, Layout::Queries | Layout::Lists) && summary.assumed.size;
    let is_free = fixed == [None; 2] && typed.size.is_none() && typed.resize.is_none();
    let sides = stated.map(|own| own.0).or(is_unstated.then_some(DETR_SIDES)).filter(|sides| {
        is_free && sides.iter().all(|side| (1..=model::LARGEST_INPUT_SIDE).contains(side))
    });
    if let Some([shortest, longest]) = sides {
        network.preprocessing.framing = Framing { size: [shortest; 2], resize };
        let colours = summary.note.split_once(", as ").map_or("", |own| own.1);
        summary.note = format!(
            "The model sees the whole image with a shorter side of {shortest} and a longer one of at most {longest} (--size), as {colours}"
        );
    }
    recognised.dense.sides = sides;
    recognised.reduces_labels = preprocessing::reduces_labels(facts);
    Ok(Some((recognised, summary)))
}

/// Another framing would move the targets, so only the colours are tried.
pub(super) fn without_framing(settable: Settable) -> Settable {
    Settable { size: false, resize: false, ..settable }
}

impl Recognised {
    /// Settles what the data can, with the outputs for these `images` if a question is open. The
    /// last of the classes that it returns stands for "nothing there".
    pub(super) fn name_outputs(
        &mut self,
        model: &dyn Predictor,
        (corpus, images): (&Corpus, Vec<ImageId>),
        map: ClassMap,
        stated: Stated<Vec<String>>,
        (options, cancel): (&ExamineConfig, &CancelToken),
    ) -> Result<Outputs> {
        let (dataset, fault) = (&corpus.datasets[0], |cause| Error::about(&options.model, cause));
        let masks = dataset.segmentation.as_ref().filter(|_| self.dense.is_semantic());
        if self.dense.is_semantic() && masks.is_none() {
            let cause = "has no masks to score a segmenter on; say where they are with --masks DIR";
            return Err(Error::about(&dataset.root, cause));
        } else if masks.is_none() && (!dataset.has_boxes || dataset.has_derived_boxes()) {
            let cause = "has no boxes to score a detector on; give the annotation file";
            return Err(Error::about(&dataset.root, cause));
        }
        if self.guesses.need_images(&self.clues, dataset) {
            self.clues.gather(model, &self.dense, corpus, images, cancel)?;
            let is_alike =
                |guesses: &Guesses| guesses.decoder().head.layout.is_semantic() == masks.is_some();
            self.guesses = self.clues.guesses().map_err(fault)?.filter(is_alike).ok_or_else(|| {
                fault("its outputs for real images are those of no known detector or segmenter; write \
                       its predictions yourself, and give them to `trust`".into())
            })?;
            self.dense.decoder = self.guesses.decoder();
        }
        let mut outputs = match masks {
            Some(masks) => self.of_segmenter(corpus, masks, &map, stated)?,
            None => {
                let known = self.clues.classes(&self.dense.decoder, dataset);
                let outputs = classes::of_outputs(corpus, map, stated, known)?;
                let renumbering = self.guesses.number(&self.clues, &outputs.classes, corpus);
                self.dense.renumbering = Some(renumbering.map_err(fault)?);
                outputs
            }
        };
        outputs.classes.push(None);
        outputs.note =
            format!("It is {}. {}", self.dense.decoder.head.layout.in_words(), outputs.note);
        Ok(outputs)
    }

    pub(super) fn readings(&self) -> Vec<Reading> {
        self.guesses.readings()
    }

    /// Hands the model over, and fails if an open question about its outputs changes its score.
    pub(super) fn install(self, under_test: &mut ModelUnderTest) -> Result<(), String> {
        under_test.dense = Some(self.dense);
        self.guesses.ensure_immaterial(&self.clues, under_test)
    }

    fn of_segmenter(
        &mut self,
        corpus: &Corpus,
        masks: &Segmentation,
        map: &ClassMap,
        stated: Stated<Vec<String>>,
    ) -> Result<Outputs> {
        let place = |names: &[String], name: &str| {
            let key = |name: &str| data::class_key(map.resolve(name));
            names.iter().position(|other| key(other) == key(name))
        };
        let by_name =
            |name: &String| place(&masks.classes, name.trim_matches('_')).map(|class| class as u16);
        let is_named = |(names, _): &(Vec<String>, String)| {
            names.iter().filter_map(by_name).any(|class| masks.is_object(class))
        };
        let counted = self.dense.decoder.classes().or(self.clues.declared.classes);
        let outputs = counted.unwrap_or(masks.classes.len().max(masks.values.len()));
        let class_of =
            |value: u32| masks.values.get(&value).copied().filter(|&class| class != VOID);
        let by_value = |first: u32| (first..first + outputs as u32).map(class_of).collect();
        let last_value = masks.values.keys().rfind(|&&value| class_of(value).is_some());
        let numbering = self.clues.typed.numbering;
        let reducer =
            self.reduces_labels.as_ref().filter(|_| numbering.is_none() && last_value.is_some());
        let (classes, source, evidence): (Vec<Option<u16>>, String, _) = match stated
            .filter(is_named)
        {
            Some((names, source)) => {
                (names.iter().map(by_name).collect(), format!("named by {source}"), Evidence::Shown)
            }
            None if let Some(source) = reducer => {
                let source = format!(
                    "the masks' values less 1, by {source} (--numbering ids if they are reduced already)"
                );
                (by_value(1), source, Evidence::Shown)
            }
            None if numbering == Some(Numbering::Ids) => {
                (by_value(0), "the masks' values, by --numbering".into(), Evidence::Stated)
            }
            None if let Some(numbering) = numbering => {
                let class =
                    |output| numbering.place(output).filter(|&class| class < masks.classes.len());
                let classes =
                    (0..outputs as u64).map(|output| Some(class(output)? as u16)).collect();
                (classes, "the masks' classes in order, by --numbering".into(), Evidence::Stated)
            }
            None if outputs == masks.classes.len() => {
                let mut order: Vec<Option<u16>> = (0..outputs as u16).map(Some).collect();
                // Polygons have no values, and a model's background comes first.
                order.rotate_right(usize::from(masks.values.is_empty()));
                (order, "assumed to follow the masks' classes (--classes)".into(), Evidence::Usual)
            }
            None if last_value.is_some_and(|&last| (last as usize) < outputs) => (
                by_value(0),
                "assumed to be numbered as the masks are (--classes)".into(),
                Evidence::Usual,
            ),
            None => {
                return Err(Error::new(format!(
                    "the model has {}, and the masks have {}: {}; name the outputs with --classes FILE, or a void value with --ignore-index N",
                    count(outputs, "output"),
                    count(masks.classes.len(), "class"),
                    list(&masks.classes, 4)
                )));
            }
        };
        let name = |(output, class): (usize, &Option<u16>)| {
            class.map_or(format!("output {output}"), |class| {
                masks.classes[usize::from(class)].clone()
            })
        };
        let names: Vec<String> = classes.iter().enumerate().map(name).collect();
        self.dense.unlabelled =
            reducer.and(class_of(0)).filter(|&zero| !classes.contains(&Some(zero)));
        self.dense.mask_classes = classes;
        let classes = names.iter().map(|name| place(corpus.classes(), name)).collect();
        Ok(Outputs::new(names, classes, &source, evidence))
    }
}

/// The independent `test` images come first among those that are `scored`.
pub(super) fn predict(
    under_test: &mut ModelUnderTest,
    scored: &[ImageId],
    test: usize,
    field: &[ImageId],
) -> Result<()> {
    let dense = under_test.dense.as_ref().expect("it is a detector or a segmenter");
    let (mut cases, predictions) = under_test.predict_densely(dense, scored)?;
    let (field, field_predictions) = match dense.is_semantic() {
        true => (under_test.scenes(dense, field)?, Default::default()),
        false => under_test.predict_densely(dense, field)?,
    };
    let scores = predictions.scores(under_test, dense)?;
    let left_out = dense.unlabelled.map(|class| {
        let share = percent(predictions.share_of(class));
        format!("Left out the {share} of the pixels that have the value 0, as its training did.")
    });
    under_test.corpus.notes.extend(left_out);
    cases.truncate(test);
    (under_test.test, under_test.field) = (cases, field);
    under_test.dense = under_test.dense.take().map(|mut dense| {
        (dense.predictions, dense.field_predictions, dense.scores) =
            (predictions, field_predictions, scores);
        dense
    });
    Ok(())
}
