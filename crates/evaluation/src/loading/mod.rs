//! From the options of `trust` to an evaluation.

mod answers;
mod audited;
mod box_caveats;
mod box_classes;
mod box_protocol;
mod box_shapes;
mod boxes;
mod cases;
mod claim;
mod classification;
mod comparison;
mod conditions;
mod deployment;
mod design;
mod field_detections;
mod frame;
mod gaps;
mod groups;
mod guide;
mod images;
mod labels;
mod margins;
mod mask_numbering;
mod mask_values;
mod masks;
mod non_inferiority;
mod numbers;
mod other_model;
mod plan;
mod population;
mod predicted_masks;
mod reader;

use std::sync::Arc;

use corpus::images::Input;
use corpus::loading::Loader;
use corpus::relations::leaks::Leaked;
use corpus::{Corpus, Result};
use data::predictions::TaskKind;
use report::ScanSummary;

use crate::attribute::Attribute;
use crate::config::TrustConfig;
use crate::gaps::{Cause, Gaps};
use crate::input::{Evaluation, Inputs, Sample};
use crate::sampling::file::{Rounds, at_each_look};
use crate::subgroups::Subgroup;
use crate::task::Task;
use reader::{Outputs, Predicted, TestSetReader, named_columns, read_dataset};

pub use audited::{AuditedTask, read_audited};
pub(crate) use boxes::{USUAL_THRESHOLD, match_outputs};
pub use design::read_strata;
pub use guide::{Guide, read_guide};
pub(crate) use mask_numbering::written_value;
pub(crate) use masks::true_pixels;
pub(crate) use predicted_masks::count_pairs;

pub fn read(
    options: &TrustConfig,
    inputs: &[Input],
    loader: &Loader,
) -> Result<(Evaluation, Option<ScanSummary>)> {
    let (mut reader, outputs) = TestSetReader::new(options, loader)?;
    cases::prepare(&mut reader)?;
    loader.describer.iter().try_for_each(|describer| reader.label(describer))?;
    let kind = outputs.kind();
    let mut of_table = (kind == Predicted::Classes).then(|| read_table(&mut reader)).transpose()?;
    // An image has several classes of objects or pixels, so those are no column of it.
    let (by_class, columns): (Vec<&String>, Vec<&String>) = options.by.iter().partition(|name| {
        kind != Predicted::Classes && ["label", "class"].contains(&&*data::column_key(name))
    });
    let stated =
        columns.iter().map(|name| reader.stated_attribute(name)).collect::<Result<Vec<_>>>()?;
    let mut deployment = deployment::read(
        &reader,
        of_table.as_mut().and_then(|task| task.downcast_mut()),
        &outputs,
        loader.describer.as_deref(),
    )?;

    let training = images::read_training(&mut reader)?;
    let mut datasets = reader.dataset.iter().map(|(dataset, _)| dataset).chain(&training);
    datasets.try_for_each(|dataset| loader.context.guard.protect_dataset(dataset))?;
    let (corpus, scan) = images::read(&mut reader, &deployment, training.as_ref(), inputs, loader)?;
    let attribute = |(name, stated): (&String, Option<Attribute>)| {
        stated.map_or_else(|| reader.place_attribute(name, corpus.as_ref()), Ok)
    };
    let mut by = columns.into_iter().zip(stated).map(attribute).collect::<Result<Vec<_>>>()?;

    // Boxes are matched only now, as that may take the images' sizes.
    let path = &options.predictions;
    let mut task: Box<dyn Task> = match outputs {
        Outputs::Table => of_table.expect("a table was read as one"),
        Outputs::Detections(found) => {
            Box::new(boxes::match_detections(&mut reader, path, found, corpus.as_ref())?)
        }
        Outputs::Masks(files) => Box::new(masks::compare(&mut reader, path, &files, loader)?),
    };
    if options.task == Some(TaskKind::Segmentation)
        && task.detection().is_some_and(|task| task.of_boxes.is_none())
    {
        let problem = "can be scored only by boxes, as it or --data has no masks; leave out --task";
        return Err(corpus::Error::about(path, problem));
    }
    let mut comparison = comparison::read(&mut reader, &mut *task, corpus.as_ref(), loader)?;
    let by_image = cases::ByImage {
        task: &mut task,
        comparison: comparison.as_mut(),
        by: &mut by,
        deployment: &mut deployment,
        corpus: corpus.as_ref(),
    };
    let cases = cases::merge(&mut reader, by_image)?;
    let (mut claim, mut subgroups) = (claim::read(options, &*task)?, Subgroup::all(&by)?);
    if !by_class.is_empty() {
        let sizes = task.class_sizes();
        let classes = task.class_names().iter().enumerate().take(sizes.len());
        let classes = Vec::from_iter(classes.filter(|&(class, _)| sizes[class] > 0));
        subgroups.extend(Subgroup::of_classes(&classes, reader.table.len(), &subgroups)?);
    }
    let population = population::read(&reader, &mut *task)?;

    let mut test = read_sample(&mut reader, corpus.as_ref())?;
    let classes = frame::classes(&reader, &*task, training.as_ref());
    let (frame, frame_kind) = frame::read(&reader, &test, &deployment, &by, &classes);
    let is_label = |name: &String| {
        reader.column(name).is_ok() && reader.column(name).ok() == reader.column("label").ok()
    };
    let is_by_label = task.classification().is_some() && options.by.iter().any(is_label);
    if let Some(wanted) =
        claim.requirements.iter().find(|wanted| is_by_label && wanted.metric.as_mean().is_none())
    {
        let (name, key) = (wanted.metric.name(), wanted.recipe.key());
        return Err(corpus::Error::new(format!(
            "the images of one label cannot show a {name}; leave `label` out of --by, and require {key}[each]"
        )));
    }
    let notes =
        non_inferiority::require(options, &*task, comparison.as_ref(), is_by_label, &mut claim)?;
    test.notes.extend(notes);
    let gaps = Gaps {
        classes: classes.absent,
        is_by_class: !by_class.is_empty() || is_by_label || claim.is_for_each_class,
        is_ceiling_guessed: options.columns.loss.is_some() && options.columns.max_loss.is_none(),
        is_training_named: options.train.is_some(),
        ..gaps::read(&reader, &*task, &by, &test, &deployment)?
    };
    let contradicted =
        gaps.unscored.iter().filter(|images| images.cause == Cause::Contradicted).count();
    test.notes.extend((contradicted > 0).then(|| {
        format!(
            "The table's labels count. By those of --data, {} would be wrong.",
            words::count(contradicted, "right answer")
        )
    }));
    let weights = test.design.weights().to_vec();
    task.tallies(None).map_or(Ok(()), |tallies| design::weigh(&tallies, &mut test))?;
    deployment::check_estimator(&mut deployment, options)?;
    let (inventory, mut readings) = match reader.dataset {
        Some((truth, _)) => (Some(truth.inventory), truth.readings),
        None => (None, Vec::new()),
    };
    readings.append(&mut reader.counts.readings);
    // Which images were searched for leaks depends on how the training set is read.
    let of_training =
        training.iter().filter(|_| options.train.is_some()).flat_map(|train| train.doubts());
    readings.extend(of_training.map(|doubt| readings::Reading {
        question: format!("In --train: {}", doubt.question),
        ..doubt.clone()
    }));
    let inputs = Inputs {
        inventory,
        readings,
        training: training.zip(corpus.as_ref().map(Leaked::find)),
        confidence: at_each_look(
            options.run.confidence,
            test.rounds.map_or(1, |rounds| rounds.planned),
        ),
        seed: options.run.seed,
        task,
        counts: reader.counts,
        comparison,
        cases,
        by,
        corpus,
        deployment,
        claim,
        population,
        frame,
        frame_kind,
        gaps,
    };
    let evaluation = Evaluation {
        test,
        weights,
        subgroups,
        excluded: Default::default(),
        overall: Default::default(),
        inputs: Arc::new(inputs),
    };
    Ok((answers::settle(evaluation, options)?, scan))
}

fn read_table(reader: &mut TestSetReader) -> Result<Box<dyn Task>> {
    let stated = &reader.options.columns;
    let has_option = stated.prevalence.is_some() || stated.abstain.is_some();
    if let Some(task) =
        reader.columns.task.filter(|&task| has_option && task != TaskKind::Classification)
    {
        return Err(corpus::Error::new(format!(
            "--prevalence and --abstain are for one class an image, and this task is {}; leave them out",
            task.name()
        )));
    }
    Ok(match reader.columns.labels.clone() {
        Some(layout) => Box::new(labels::read(reader, &layout)?),
        None if reader.columns.task.is_some_and(TaskKind::has_numbers) => {
            Box::new(numbers::read(reader)?)
        }
        None => Box::new(classification::read(reader)?),
    })
}

/// Returns the scored rows with their design, in which each image still weighs as a whole.
fn read_sample(reader: &mut TestSetReader, corpus: Option<&Corpus>) -> Result<Sample> {
    let TestSetReader { options, table, counts, cluster_columns, plan, unjoined, .. } = reader;
    let seen = corpus.filter(|corpus| corpus.has_pixels);
    let clusters = seen.map(|corpus| (0..table.len()).map(|row| corpus.cluster(row)).collect());
    let clusters = reader.case_clusters.take().or(clusters);
    let mut test = design::of_test(
        table.clone(),
        &options.sampling,
        &options.input.cluster,
        cluster_columns,
        clusters,
    )?;
    test.notes.splice(..0, counts.notes.drain(..));
    test.rounds = plan.as_ref().and_then(|plan| plan.rounds);
    test.notes.extend(test.rounds.filter(|rounds| rounds.done > 0).map(|Rounds { done, planned }| {
        let each = words::confidence(at_each_look(options.run.confidence, planned));
        format!("Scored {done} of its {planned} rounds. So that you may stop after any, each look has {each}.")
    }));
    if test.is_random && (counts.unlabelled > 0 || plan.is_none() && unjoined.images.is_some()) {
        test.is_random = false;
        test.notes.push(
            "Some of the sample is not scored, so it is no longer a random one. Complete it."
                .into(),
        );
    }
    Ok(test)
}
