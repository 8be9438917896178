//! Reads the field that a plan draws from, and describes it for the verdict.

use std::path::{Path, PathBuf};

use corpus::describing::Describer;
use corpus::guard::{WriteGuard, ensure_outside, resolved};
use corpus::loading::usual_cache;
use corpus::relations::join_numberings;
use corpus::{Error, Result, RunContext};
use data::detections::{ClassIndex, omits_undetected};
use data::predictions::Columns;
use data::{Levels, ReadOptions, Table};
use evaluation::Evaluation;
use evaluation::sampling::file::Recorded;
use evaluation::sampling::frame::Frame;
use report::DatasetSummary;
use words::{count, list};

use crate::cli::Plan;
use crate::sha256;

pub(super) struct Field {
    /// It has one row for each image, and no label.
    pub(super) table: Table,
    /// The classes that its source declares.
    pub(super) classes: Vec<String>,
    pub(super) notes: Vec<String>,
    /// Its inventory and its readings, where it is a dataset.
    pub(super) source: DatasetSummary,
}

/// Whether `from` names only the images with a detection. A classifier's table of crops has boxes too.
pub(super) fn is_results(from: &Path) -> Result<bool> {
    let columns = Columns::default();
    Ok(omits_undetected(from)
        && !(data::is_table(from) && columns.has_predictions(&columns.read_table(from, &[])?)?))
}

/// `listed` has the images where the predictions are no table. Paths are made to hold from `out`.
pub(super) fn read_field(
    options: &Plan,
    [from, out]: [&Path; 2],
    listed: Option<Table>,
    guard: &WriteGuard,
) -> Result<Field> {
    // These names are the ones that join the predictions.
    if let Some(table) = listed {
        return Ok(Field {
            table,
            classes: Vec::new(),
            notes: Vec::new(),
            source: DatasetSummary::default(),
        });
    }
    let images = options.images.clone().filter(|images| images != from);
    let stated = super::guide::config(options).stated_columns();
    // The field may lack the columns that are named, as the labeller is to fill them in.
    let (columns, mut classes, mut notes) = (Columns::default(), Vec::new(), Vec::new());
    let mut source = DatasetSummary::default();
    let (mut table, root) = if data::is_table(from) && !data::holds_images(from) {
        let named: Vec<&str> = options
            .strata
            .iter()
            .chain(&options.cluster)
            .chain(&options.risk)
            .map(String::as_str)
            .collect();
        (columns.read_table(from, &named)?, images)
    } else {
        let (layout, masks) = match options.guide.data {
            None => (options.layout.clone(), options.guide.masks.clone()),
            Some(_) => Default::default(),
        };
        let dataset = data::read(
            "field",
            from,
            &ReadOptions { images, layout, masks, fps: options.fps, ..ReadOptions::default() },
        )?;
        guard.protect_dataset(&dataset)?;
        notes.extend(dataset.notes.clone());
        (source.inventory, source.readings) =
            (dataset.inventory.counts(), dataset.readings.clone());
        classes = ClassIndex::new(&dataset, &Default::default()).declared(&dataset);
        (Table::of_dataset(&dataset, from)?, Some(dataset.root))
    };
    if let Some(images) = table.image_numbers(&options.clustering())? {
        let mut next = 0;
        let is_first: Vec<bool> =
            images.iter().map(|&image| (image == next).then(|| next += 1).is_some()).collect();
        let repeats = table.retain(|row| is_first[row.place]);
        notes.extend((repeats > 0).then(|| {
            format!("Left out {} for an image that an earlier one names.", count(repeats, "row"))
        }));
    }
    if table.key_column().is_err() {
        let lines: Vec<String> = table.rows().map(|row| row.line.to_string()).collect();
        table.add_column("line", lines);
    }
    Recorded::remove_from(&mut table);
    stated.remove_truth(&mut table, None);
    if let Some(file) =
        table.file_column()?.filter(|_| table.has_images(root.as_deref()).unwrap_or(false))
    {
        let images = table.images(&(0..table.len()).collect::<Vec<_>>(), root.as_deref())?;
        let root = resolved(&images.root.join("."));
        if Some(&*root) != resolved(out).parent() {
            table.replace_column(
                file,
                images
                    .images
                    .iter()
                    .map(|image| root.join(&image.path).to_string_lossy().into_owned()),
            );
        }
    }
    Ok(Field { table, classes, notes, source })
}

/// Gives the field a column for each phrase of `--concepts`, and for any that `--strata` names.
pub(super) fn label(
    options: &Plan,
    from: &Path,
    table: &mut Table,
    context: &RunContext,
) -> Result<()> {
    let config = options.describing.config();
    if !config.is_on() {
        return Ok(());
    }
    let cache = options.common.cache.clone().map_or_else(usual_cache, Ok)?;
    let folder = options.images.as_deref().or(from.is_dir().then_some(from));
    ensure_outside(&cache, "--cache", folder.map(PathBuf::from).iter())?;
    let describer = Describer::new(&config, &options.strata, &cache, context)?;
    describer.label_table(table, |table| Ok(table.images(&Vec::from_iter(0..table.len()), folder)?))
}

/// Returns the record of the field. Its classes are the `declared` ones, the test set's, and those
/// that the model answers there.
pub(super) fn describe(
    options: &Plan,
    from: &Path,
    table: &Table,
    mut declared: Vec<String>,
    test: Option<&Evaluation>,
    notes: &mut Vec<String>,
) -> Result<Frame> {
    let is_of_detections = test.is_some_and(|test| test.task.detection().is_some());
    let source = options.images.as_deref().filter(|_| is_of_detections).unwrap_or(from);
    let columns = options.clustering().of_table(table, None);
    let numberings = columns.iter().map(|name| table.cluster_numbers(name));
    let numberings = numberings.collect::<data::Result<Vec<_>>>()?;
    let last = join_numberings(table.len(), &numberings).into_iter().max();
    let clusters = last.filter(|_| !columns.is_empty()).map(|last| last as usize + 1);
    let frame = Frame::of_table(source, table, clusters);
    if let Some(clusters) = frame.clusters.filter(|_| options.cluster.is_none()) {
        notes.push(format!(
            "By {} it has {}. Each image is drawn on its own, so the verdict speaks for these clusters, and not for new ones.",
            list(columns.iter().map(|name| format!("`{name}`")), 4),
            count(clusters, "cluster")
        ));
    }
    declared.extend(test.iter().flat_map(|test| test.frame.classes.clone()));
    let mut classes = Levels::default();
    classes.codes(declared.iter().map(String::as_str));
    if declared.is_empty() {
        // Scores without class names tell no classes.
        Columns::default().further_predictions(table, &mut classes, None).ok();
    }
    classes.names.sort();
    let omits_undetected = match is_of_detections {
        true => options.images.is_none(),
        false => is_results(from)?,
    };
    Ok(Frame {
        hash: Some(hash(source, table)?),
        classes: classes.names,
        omits_undetected,
        ..frame
    })
}

fn hash(source: &Path, table: &Table) -> Result<String> {
    let bytes = if source.is_file() && !data::holds_images(source) {
        opened::read(source).map_err(|error| Error::about(source, error))?
    } else {
        let root = format!("{}/", resolved(source).display());
        let names =
            table.cells(table.key_column()?).map(|name| name.strip_prefix(&root).unwrap_or(name));
        let mut names = Vec::from_iter(names);
        names.sort_unstable();
        names.join("\n").into_bytes()
    };
    Ok(sha256::of_bytes(&bytes))
}
