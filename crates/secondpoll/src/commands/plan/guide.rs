//! What `--test` tells a plan: each field image's risk, and how the model scores.

use std::path::Path;

use corpus::config::InputConfig;
use corpus::loading::{Loader, Source};
use corpus::{Result, RunContext};
use data::predictions::Columns;
use evaluation::config::{ColumnsConfig, DeploymentConfig, TrustConfig};
use evaluation::loading::{Guide, read_guide};

use super::size;
use crate::cli::Plan;

/// Returns the options of `trust` that the plan's stand for.
pub(super) fn config(options: &Plan) -> TrustConfig {
    let test = options.guide.test.as_deref().unwrap_or("PREDICTIONS".as_ref());
    let guide = &options.guide;
    // --images is the field's folder, which may hold the test images too.
    let holds_test = |folder: &&std::path::PathBuf| {
        let table = || Columns::default().read_table(test, &[]);
        guide.data.is_none()
            && table().and_then(|table| table.has_images(Some(folder))).unwrap_or(false)
    };
    let input = InputConfig {
        images: options.images.iter().filter(holds_test).cloned().collect(),
        masks: Vec::from_iter(guide.masks.clone().filter(|_| guide.data.is_some())),
        layout: if guide.data.is_some() { options.layout.clone() } else { Vec::new() },
        map: guide.map.clone(),
        metadata: guide.metadata.clone(),
        ignore_index: guide.mask_reading.ignore_index,
        mask_values: guide.mask_reading.mask_values,
        palette: guide.mask_reading.palette,
        fps: options.fps,
        // With a field, the column is that of its draw.
        cluster: if options.from.is_none() { options.clustering() } else { Default::default() },
        ..InputConfig::default()
    };
    TrustConfig {
        by: options.by.clone(),
        task: guide.task,
        per: options.guide.per.clone(),
        versus: options.versus.clone(),
        // A random sample has the field's prevalence, and its predictive values are counted.
        columns: ColumnsConfig { prevalence: None, ..options.columns.config() },
        goal: options.goal.config(),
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
        input,
        features: options.features.config(),
        run: options.common.config(),
        ..TrustConfig::default()
    }
}

pub(super) fn read(options: &Plan, test: &Path, context: &RunContext) -> Result<Guide> {
    let (mut config, guides) = (config(options), size::is_about_errors(options));
    if size::counts_failures(options) {
        config.goal = Default::default();
    }
    // Only a table of predictions can be drawn from without reading it against the test set.
    if !guides && options.guide.data.is_none() {
        config.deployment = DeploymentConfig::default();
    }
    let paths = [test.into()].into_iter().chain(config.deployment.field.clone());
    let sources = Vec::from_iter(paths.map(|path| Source { name: String::new(), path }));
    let TrustConfig { input, features, run, .. } = config.clone();
    let mut guide = read_guide(config, &Loader::new(&sources, input, features, run, context)?)?;
    // Uneven chances that suit the error would cost every other metric its precision.
    guide.risks.take_if(|_| !guides);
    Ok(guide)
}
