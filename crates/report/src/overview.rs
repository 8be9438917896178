//! The sentences with which both the screen and the page say what was read.

use words::{count, grouped, list};

use crate::{DatasetSummary, Report, ScanSummary};

impl Report {
    pub(crate) fn reading(&self) -> String {
        let images = count(self.datasets.iter().map(|dataset| dataset.images).sum(), "image");
        let skipped = grouped(self.datasets.iter().map(|dataset| dataset.skipped.len()).sum());
        let cache = self.scan.map_or_else(String::new, |ScanSummary { decoded, cached }| {
            format!(" Decoded {}; {} came from the cache.", grouped(decoded), grouped(cached))
        });
        format!(
            "Read {images} in {}. Skipped {skipped}.{cache}",
            count(self.datasets.len(), "dataset")
        )
    }
}

impl DatasetSummary {
    pub(crate) fn contents(&self) -> String {
        let mut parts = vec![count(self.images, "image")];
        parts.extend((self.boxes > 0).then(|| count(self.boxes, "box")));
        parts.push(match self.classes.len() {
            0 => "no labels".into(),
            classes @ 1..=3 => {
                format!("{} ({})", count(classes, "class"), list(self.classes.keys(), 3))
            }
            classes => count(classes, "class"),
        });
        parts.extend(
            self.splits.iter().map(|(split, &images)| format!("{} in {split}", grouped(images))),
        );
        format!("{}; read as {}", parts.join(", "), self.format)
    }
}
