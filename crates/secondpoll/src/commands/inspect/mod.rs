//! `inspect`: shows how a dataset is read, and runs no check.

mod sheet;

use std::collections::BTreeMap;

use corpus::config::FeatureConfig;
use corpus::images::tally;
use corpus::loading::{self, FeatureSource, Loader};
use corpus::{Corpus, Error, Mode, Result, RunContext};
use data::{Dataset, Image, LeftOut};
use report::{BySplit, Inspection, LeftOutRecords, Report};

use super::command_line::CommandLine;
use crate::cli::{Common, Inspect};
use crate::reporting::{self, assemble};

pub(super) fn run(options: &Inspect, context: &RunContext) -> Result<Report> {
    let Inspect { data, by, columns, input, common } = options;
    refuse_options_of_checks(common)?;
    let sources = loading::sources(std::slice::from_ref(data))?;
    let mut loader =
        Loader::new(&sources, input.config(), FeatureConfig::default(), common.config(), context)?;
    loader.columns = columns.config();
    loader.attributes.extend(by.iter().cloned());
    let (mut datasets, _, notes) = loader.read()?;
    datasets.iter_mut().for_each(skip_missing_images);
    // This mode draws no samples.
    let mut corpus = Corpus::new(datasets, loader.settings(Mode::Examine, &FeatureSource::Classic));
    corpus.notes = notes;
    let report = assemble("inspect", &corpus, Vec::new(), None);
    let dataset = corpus.datasets.remove(0);
    let line = CommandLine::new(&loader, input).with("by", &by.join(","));
    let next = match dataset.doubts().next() {
        None => line.of("audit"),
        Some(doubt) => line.settling(doubt).unwrap_or_else(|| match common.html {
            None => format!("{} --html inspect.html", line.of("inspect")),
            Some(_) => format!("secondpoll explain {}", Report::FILES),
        }),
    };
    let mut inspection = inspection(&dataset);
    if context.wants_page && dataset.has_images {
        inspection.sheet = sheet::draw(dataset, &loader, corpus.settings)?;
    }
    Ok(Report {
        settings: reporting::settings(common, []),
        inspection: Some(inspection),
        next: Some(next),
        ..report
    })
}

/// The scan of an audit would find that they are not there.
fn skip_missing_images(dataset: &mut Dataset) {
    let is_missing = |image: &Image| dataset.has_images && !dataset.blob(image).file.is_file();
    let (missing, present): (Vec<_>, Vec<_>) = dataset.images.iter().cloned().partition(is_missing);
    dataset.images = present;
    missing.iter().for_each(|image| dataset.skip(&image.path, "no such file"));
}

fn refuse_options_of_checks(common: &Common) -> Result<()> {
    let options = [
        ("--only", !common.only.is_empty()),
        ("--skip", !common.skip.is_empty()),
        ("--fail-on", common.fail_on.is_some()),
        ("--baseline", common.baseline.is_some()),
    ];
    options.iter().find(|(_, is_given)| *is_given).map_or(Ok(()), |(flag, _)| {
        Err(Error::new(format!("inspect runs no check; give {flag} to `secondpoll audit`")))
    })
}

fn split_name(image: &Image) -> String {
    image.split.as_ref().map_or_else(String::new, ToString::to_string)
}

fn inspection(dataset: &Dataset) -> Inspection {
    let counts_boxes = dataset.has_boxes && !dataset.has_derived_boxes();
    let (mut classes, mut unlabelled) = (BTreeMap::<String, BySplit>::new(), BySplit::new());
    for image in &dataset.images {
        let of_boxes = image.boxes.iter().map(|object| object.class);
        let counted = if counts_boxes { of_boxes.collect() } else { image.labels.clone() };
        if counted.is_empty() {
            *unlabelled.entry(split_name(image)).or_default() += 1;
        }
        for class in counted {
            let by_split = classes.entry(dataset.classes[class].clone()).or_default();
            *by_split.entry(split_name(image)).or_default() += 1;
        }
    }
    let records = |kind: &LeftOut| LeftOutRecords {
        records: kind.records.clone(),
        count: kind.count,
        explained: kind.is_explained,
    };
    Inspection {
        classes,
        unlabelled,
        mask_classes: mask_classes(dataset),
        unexplained: dataset.unread.iter().map(|file| dataset.shown(&file.path)).collect(),
        left_out: dataset.inventory.left_out.iter().map(records).collect(),
        sheet: Vec::new(),
    }
}

fn mask_classes(dataset: &Dataset) -> BTreeMap<String, usize> {
    let Some(segmentation) = &dataset.segmentation else { return BTreeMap::new() };
    let regions = dataset.images.iter().filter_map(|image| image.regions.as_ref());
    let present = regions.flat_map(|regions| &regions.areas);
    tally(present.map(|&(class, _)| segmentation.classes[usize::from(class)].clone()))
}
