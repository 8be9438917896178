//! Opens a detector or a segmenter, and runs it on its samples.

use corpus::preprocessing::{self, PreprocessingSummary, Settable};
use corpus::workers::CancelToken;
use corpus::{Corpus, Error, ImageId, Result};
use data::masks::{Segmentation, VOID};
use data::{ClassMap, ModelFacts, Stated};
use model::heads::{Declared, Layout};
use model::{Network, Normalisation, Predictor, Preprocessing};
use readings::{Evidence, Numbering};
use vision::{Canvas, Filter, Fit, Framing, Resize};
use words::{count, list};

use super::classes::{self, Outputs};
use super::decoding::{Clues, Guesses};
use crate::config::ExamineConfig;
use crate::inference::kinds::{Dense, Detector, Kind, Segmenter};

/// A side that every usual stride divides.
const TRIAL_SIDE: usize = 256;
/// DETR's shorter side, and the limit of its longer.
const DETR_SIDES: [usize; 2] = [800, 1333];

/// A detector or a segmenter as it was opened, before it has seen the data.
pub(super) struct Recognised {
    dense: Dense,
    clues: Clues,
    guesses: Guesses,
    /// The file which says that a segmenter's first output is the masks' value 1.
    reduces_labels: Option<String>,
}

/// Returns `None` for a model whose outputs are no detector's or segmenter's.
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
        dense: Dense { decoder: guesses.decoder(), renumbering: None, sides: None },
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
    let framing = Framing { size: fixed.map(|length| length.unwrap_or(side)), resize };
    network.preprocessing = Preprocessing { framing, normalisation, bgr: false };
    let mut summary = preprocessing::configure(network, &options.model, facts, typed)?;
    let stated = facts.first(|part| {
        let side = |new: &str, old: &str| {
            part["size"][new].as_u64().or(part[old].as_u64()).map(|side| side as usize)
        };
        Some([side("shortest_edge", "size")?, side("longest_edge", "max_size")?])
    });
    let is_unstated = matches!(layout, Layout::Queries | Layout::Lists) && summary.assumed.size;
    let is_free = fixed == [None; 2] && typed.size.is_none() && typed.resize.is_none();
    let sides =
        stated.map(|(sides, _)| sides).or(is_unstated.then_some(DETR_SIDES)).filter(|sides| {
            is_free && sides.iter().all(|side| (1..=model::LARGEST_INPUT_SIDE).contains(side))
        });
    if let Some([shortest, longest]) = sides {
        network.preprocessing.framing = Framing { size: [shortest; 2], resize };
        let colours = summary.note.split_once(", as ").map_or("", |(_, colours)| colours);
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
    pub(super) fn is_segmenter(&self) -> bool {
        self.dense.decoder.head.layout.is_semantic()
    }

    /// Settles what the data can, with the outputs for these `images` if a question is open. The
    /// last of the classes that it returns stands for "nothing there".
    #[expect(clippy::too_many_arguments)]
    pub(super) fn settle(
        mut self,
        model: &dyn Predictor,
        corpus: &mut Corpus,
        images: Vec<ImageId>,
        map: ClassMap,
        stated: Stated<Vec<String>>,
        options: &ExamineConfig,
        cancel: &CancelToken,
    ) -> Result<(Outputs, Box<dyn Kind>)> {
        let (dataset, fault) = (&corpus.datasets[0], |cause| Error::about(&options.model, cause));
        let masks = dataset.segmentation.as_ref().filter(|_| self.is_segmenter());
        if self.is_segmenter() && masks.is_none() {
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
        let (layout, mut readings) = (self.dense.decoder.head.layout, self.guesses.readings());
        let (mut outputs, kind) = match masks {
            Some(masks) => self.of_segmenter(corpus, masks, &map, stated)?,
            None => {
                let Self { mut dense, clues, guesses, .. } = self;
                let outputs = classes::of_outputs(
                    corpus,
                    map,
                    stated,
                    clues.classes(&dense.decoder, dataset),
                )?;
                let numbering =
                    clues.number(&dense.decoder, &outputs.classes, corpus).map_err(fault)?;
                readings.push(numbering.reading());
                dense.renumbering = Some(numbering.chosen().value.clone());
                let map_of = |dense| {
                    Detector { dense }.map_of(
                        model,
                        corpus,
                        &outputs.classes,
                        &clues.images,
                        &clues.samples[1..],
                    )
                };
                guesses.ensure_immaterial(numbering, &clues, &dense, map_of).map_err(fault)?;
                (outputs, Box::new(Detector { dense }) as _)
            }
        };
        corpus.datasets[0].readings.extend(readings);
        outputs.classes.push(None);
        outputs.note = format!("It is {}. {}", layout.in_words(), outputs.note);
        Ok((outputs, kind))
    }

    fn of_segmenter(
        self,
        corpus: &Corpus,
        masks: &Segmentation,
        map: &ClassMap,
        stated: Stated<Vec<String>>,
    ) -> Result<(Outputs, Box<dyn Kind>)> {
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
        let unlabelled = reducer.and(class_of(0)).filter(|&zero| !classes.contains(&Some(zero)));
        let of_corpus = names.iter().map(|name| place(corpus.classes(), name)).collect();
        let outputs = Outputs {
            unlabelled: unlabelled.map(usize::from),
            ..Outputs::new(names, of_corpus, &source, evidence)
        };
        Ok((outputs, Box::new(Segmenter { dense: self.dense, classes })))
    }
}
