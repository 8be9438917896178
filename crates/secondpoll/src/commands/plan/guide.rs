//! What `--test` tells a plan: each field image's risk, and how many images a target takes.

use std::path::Path;

use checks::planning::SetSizing;
use corpus::config::InputConfig;
use corpus::loading::{Loader, Source};
use corpus::{Error, Result, RunContext};
use data::predictions::Columns;
use evaluation::Evaluation;
use evaluation::config::{DeploymentConfig, TrustConfig};
use evaluation::loading::{Guide, read_guide};
use stats::Confidence;
use stats::survey::growth_needed;
use words::rate;

use crate::cli::Plan;

pub(super) fn read(options: &Plan, test: &Path, context: &RunContext) -> Result<Guide> {
    let guide = &options.guide;
    // --images is the field's folder, which may hold the test images too.
    let holds_test = |folder: &&std::path::PathBuf| {
        let table = || Columns::default().read_table(test, &[]);
        guide.data.is_none()
            && table().and_then(|own| own.has_images(Some(folder))).unwrap_or(false)
    };
    let input = InputConfig {
        images: options.images.iter().filter(holds_test).cloned().collect(),
        masks: Vec::from_iter(guide.masks.clone().filter(|_| guide.data.is_some())),
        layout: if guide.data.is_some() { options.layout.clone() } else { Vec::new() },
        map: guide.map.clone(),
        ignore_index: guide.mask_reading.ignore_index,
        mask_values: guide.mask_reading.mask_values,
        palette: guide.mask_reading.palette,
        fps: options.fps,
        ..InputConfig::default()
    };
    let config = TrustConfig {
        predictions: test.into(),
        data: guide.data.clone(),
        train: guide.train.clone(),
        numbering: guide.answers.numbering,
        blank_label: guide.answers.blank_label,
        box_format: guide.boxes.box_format.clone(),
        join: guide.boxes.join,
        split: guide.split.clone(),
        min_map: options.min_map,
        min_miou: options.min_miou,
        sample: guide
            .sample
            .max(options.count.unwrap_or(0).saturating_mul(2).try_into().unwrap_or(u32::MAX)),
        deployment: DeploymentConfig {
            field: options.from.clone(),
            field_images: options.images.clone(),
            ..Default::default()
        },
        input: input.clone(),
        features: options.features.config(),
        run: options.common.config(),
        ..TrustConfig::default()
    };
    let paths = [test.into()].into_iter().chain(options.from.clone());
    let sources = Vec::from_iter(paths.map(|path| Source { name: String::new(), path }));
    read_guide(
        config,
        &Loader::new(&sources, input, options.features.config(), options.common.config(), context)?,
    )
}

/// For a target on mAP or mIoU, whose bound is taken to narrow with the root of the images.
pub(super) fn sized(test: &Evaluation, confidence: Confidence) -> Result<SetSizing> {
    let (metric, limit) = (test.task.primary(), test.claim.requirements[0].limit);
    let (rows, tail) = (Vec::from_iter(0..test.size()), confidence.one_sided());
    let bounds =
        metric.score(test.scorer(), &rows).map(|score| score.bounds(metric.definition(), tail));
    let growth = bounds.and_then(|own| growth_needed(own.complement(), limit, tail));
    let score = bounds.map_or(0.0, |own| own.value);
    let growth = growth.ok_or_else(|| {
        Error::new(format!(
            "the {} of --test is {}, which misses the target, so no sample is likely to pass; improve the model first",
            metric.name(),
            rate(score)
        ))
    })?;
    // A smaller sample than the test set would lack classes, which the bound must then allow for.
    let images = (growth.max(growth.sqrt()) * rows.len() as f64).ceil().max(30.0);
    Ok(SetSizing { metric: metric.name(), score, tested: Some((rows.len(), images)) })
}
