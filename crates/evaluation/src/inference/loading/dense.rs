//! Opens a detector or a segmenter, and runs it on its samples.

use corpus::preprocessing::{self, PreprocessingSummary, Settable};
use corpus::{Corpus, Error, ImageId, Result};
use data::masks::{Segmentation, VOID};
use data::{ClassMap, ModelFacts, Stated};
use model::heads::Head;
use model::{Network, Normalisation, Predictor, Preprocessing};
use vision::{Canvas, Filter, Fit, Framing, Resize};
use words::{count, list};

use super::classes::{self, Outputs};
use crate::config::ExamineConfig;
use crate::inference::ModelUnderTest;
use crate::inference::dense::Dense;

/// A side that every usual stride divides.
const TRIAL_SIDE: usize = 256;
/// DETR's shorter side, and the limit of its longer.
const DETR_SIDES: [usize; 2] = [800, 1333];

/// `None` for a model whose outputs are no detector's or segmenter's.
pub(super) fn recognise(
    model: &dyn Predictor,
    size: [usize; 2],
    named: Option<usize>,
) -> Result<Option<Head>> {
    let outputs = model.outputs(&Canvas::trial(size), model.preprocessing())?;
    Ok(Head::recognise(&outputs.arrays, size, named))
}

/// Sets the preprocessing that is usual for its head, unless the model or a flag states another.
pub(super) fn configure(
    network: &mut Network,
    facts: &ModelFacts,
    named: Option<usize>,
    options: &ExamineConfig,
) -> Result<Option<(Dense, PreprocessingSummary)>> {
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
    let Some(head) = recognise(network, trial, named)? else { return Ok(None) };
    let (side, fit, normalisation) = match head {
        Head::Anchors { .. } | Head::Rows => (640, Fit::Letterbox, Normalisation::NONE),
        Head::Queries { .. } => (DETR_SIDES[0], Fit::Squeeze, Normalisation::IMAGENET),
        Head::Scores { .. } | Head::Indices => (512, Fit::Squeeze, Normalisation::IMAGENET),
    };
    let resize = Resize { fit, filter: Filter::Bilinear, ..Resize::SQUEEZE };
    let framing = Framing { size: fixed.map(|own| own.unwrap_or(side)), resize };
    network.preprocessing = Preprocessing { framing, normalisation, bgr: false };
    let mut summary = preprocessing::configure(network, &options.model, facts, typed)?;
    let stated = facts.first(|part| {
        let side = |new: &str, old: &str| {
            part["size"][new].as_u64().or(part[old].as_u64()).map(|own| own as usize)
        };
        Some([side("shortest_edge", "size")?, side("longest_edge", "max_size")?])
    });
    let is_unstated = matches!(head, Head::Queries { .. }) && summary.assumed.size;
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
    Ok(Some((Dense::new(head, sides), summary)))
}

/// Another framing would move the targets, so only the colours are tried.
pub(super) fn without_framing(settable: Settable) -> Settable {
    Settable { size: false, resize: false, ..settable }
}

/// The last of its classes stands for "nothing there".
pub(super) fn name_outputs(
    dense: &mut Dense,
    corpus: &Corpus,
    map: ClassMap,
    stated: Stated<Vec<String>>,
) -> Result<Outputs> {
    let dataset = &corpus.datasets[0];
    let counted = dense.head.classes().or(stated.as_ref().map(|(names, _)| names.len()));
    let mut outputs = match (dense.head.is_semantic(), &dataset.segmentation) {
        (true, Some(masks)) => of_segmenter(dense, corpus, masks, &map, stated, counted)?,
        (true, None) => {
            return Err(Error::about(
                &dataset.root,
                "has no masks to score a segmenter on; say where they are with --masks DIR",
            ));
        }
        (false, _) if !dataset.has_boxes || dataset.has_derived_boxes() => {
            return Err(Error::about(
                &dataset.root,
                "has no boxes to score a detector on; give the annotation file",
            ));
        }
        (false, _) => {
            let declared = if dataset.class_ids.is_empty() {
                dataset.classes.len()
            } else {
                dataset.class_ids.len()
            };
            classes::of_outputs(corpus, map, stated, counted.unwrap_or(declared))?
        }
    };
    outputs.classes.push(None);
    outputs.is_order_assumed = false;
    outputs.note = format!("It is {}. {}", dense.head.in_words(), outputs.note);
    Ok(outputs)
}

fn of_segmenter(
    dense: &mut Dense,
    corpus: &Corpus,
    masks: &Segmentation,
    map: &ClassMap,
    stated: Stated<Vec<String>>,
    counted: Option<usize>,
) -> Result<Outputs> {
    let place = |names: &[String], name: &str| {
        names
            .iter()
            .position(|own| data::class_key(map.resolve(own)) == data::class_key(map.resolve(name)))
    };
    let by_name =
        |name: &String| place(&masks.classes, name.trim_matches('_')).map(|own| own as u16);
    let is_named = |(names, _): &(Vec<String>, String)| {
        names.iter().filter_map(by_name).any(|own| masks.is_object(own))
    };
    let outputs = counted.unwrap_or(masks.classes.len().max(masks.values.len()));
    let known = masks.values.iter().filter(|own| *own.1 != VOID);
    let (classes, source): (Vec<Option<u16>>, String) = match stated.filter(is_named) {
        Some((names, source)) => {
            (names.iter().map(by_name).collect(), format!("named by {source}"))
        }
        None if outputs == masks.classes.len() => {
            let mut order: Vec<u16> = (0..outputs as u16).collect();
            // Polygons have no values, and a model's background comes first.
            order.rotate_right(usize::from(masks.values.is_empty()));
            (
                order.into_iter().map(Some).collect(),
                "assumed to follow the masks' classes (--classes)".into(),
            )
        }
        None if known.clone().next_back().is_some_and(|(&last, _)| (last as usize) < outputs) => {
            let class = |output: u32| masks.values.get(&output).copied().filter(|&own| own != VOID);
            (
                (0..outputs as u32).map(class).collect(),
                "assumed to be numbered as the masks are (--classes)".into(),
            )
        }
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
        class.map_or(format!("output {output}"), |own| masks.classes[usize::from(own)].clone())
    };
    let names: Vec<String> = classes.iter().enumerate().map(name).collect();
    let note = format!("Its {} are {source}: {}.", count(names.len(), "output"), list(&names, 4));
    dense.mask_classes = classes;
    let classes = names.iter().map(|name| place(corpus.classes(), name)).collect();
    Ok(Outputs { names, classes, note, is_order_assumed: false })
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
    let (field, field_predictions) = match dense.head.is_semantic() {
        true => (under_test.scenes(dense, field)?, Default::default()),
        false => under_test.predict_densely(dense, field)?,
    };
    let scores = predictions.scores(under_test, dense)?;
    cases.truncate(test);
    (under_test.test, under_test.field) = (cases, field);
    under_test.dense = under_test.dense.take().map(|mut dense| {
        (dense.predictions, dense.field_predictions, dense.scores) =
            (predictions, field_predictions, scores);
        dense
    });
    Ok(())
}
