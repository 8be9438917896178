//! An earlier report, whose findings no longer trip the gate.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use corpus::images::BaselineLabels;
use corpus::{Error, Result};
use report::{Baseline, Report, Severity};
use serde::Deserialize;

#[derive(Deserialize)]
pub(super) struct Earlier {
    schema: u32,
    #[serde(default)]
    datasets: Vec<Dataset>,
    checks: BTreeMap<String, Check>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Dataset {
    boxes: usize,
    classes: BTreeMap<String, usize>,
    splits: BTreeMap<String, usize>,
    notes: Vec<String>,
    skipped: Vec<SkippedFile>,
}

#[derive(Deserialize)]
struct SkippedFile {
    path: String,
}

#[derive(Deserialize)]
struct Check {
    #[serde(default)]
    values: serde_json::Value,
    findings: Vec<Finding>,
}

#[derive(Deserialize)]
struct Finding {
    id: String,
    severity: Severity,
    paths: BTreeSet<String>,
}

impl Earlier {
    pub(super) fn read(path: &Path) -> Result<Self> {
        let earlier: Self = serde_json::from_str(&data::read_text(path)?).map_err(|error| {
            Error::about(
                path,
                format!("is not a report ({error}); write a baseline with --json FILE"),
            )
        })?;
        if earlier.schema > Report::SCHEMA {
            return Err(Error::about(path, "was written by a newer secondpoll; upgrade this one"));
        }
        Ok(earlier)
    }

    /// Returns the labels of a report on one dataset.
    pub(super) fn labels(&self) -> Option<BaselineLabels> {
        let [dataset] = &self.datasets[..] else { return None };
        let listed =
            self.checks.get(Report::FILES).map(|files| &files.values["without_label_file"]);
        let paths: Option<BTreeSet<String>> =
            listed.and_then(|paths| Deserialize::deserialize(paths).ok());
        // A report without the `files` check has their number in a note.
        let noted = dataset
            .notes
            .iter()
            .find_map(|note| note.strip_suffix(" without one.")?.rsplit(' ').next()?.parse().ok());
        Some(BaselineLabels {
            has_boxes: dataset.boxes > 0,
            has_classes: !dataset.classes.is_empty(),
            splits: dataset.splits.keys().cloned().collect(),
            without_label_file: paths.as_ref().map(BTreeSet::len).or(noted).unwrap_or(0),
            paths_without_label_file: paths,
        })
    }

    /// A report without the `files` check has its unreadable files under `skipped` alone.
    fn has_skipped(&self, finding: &report::Finding) -> bool {
        finding.id == "files/unreadable" && {
            let skipped = self.datasets.iter().flat_map(|dataset| &dataset.skipped);
            let skipped: BTreeSet<&String> = skipped.map(|file| &file.path).collect();
            finding.paths.iter().all(|path| skipped.contains(path))
        }
    }

    /// A finding is new if its id is, if it has become more severe, or if it has further faulty images.
    pub(super) fn sort_findings(&self, report: &Report) -> Baseline {
        let mut baseline = Baseline::default();
        for finding in report.checks.iter().flat_map(|check| &check.findings) {
            let mut earlier = self.checks.values().flat_map(|check| &check.findings);
            let is_known = self.has_skipped(finding)
                || earlier.any(|old| {
                    let has_its_images = !finding.per_image
                        || finding.paths.iter().all(|path| old.paths.contains(path));
                    old.id == finding.id && old.severity >= finding.severity && has_its_images
                });
            if is_known { &mut baseline.known } else { &mut baseline.new }.push(finding.id.clone());
        }
        baseline
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_damaged_baseline_is_read_or_refused_by_name() {
        const WHOLE: &str = r#"{"schema":1,"checks":{"a":{"findings":[{"id":"a/b","severity":"warn","paths":["c"]}]}}}"#;
        const PIECES: &[&str] =
            &["{", "}", "[", "]", "\"", ",", ":", "null", "9", "-", "e", "\\ud800", "\0"];
        fuzz::check(
            10,
            (0..WHOLE.len(), 0..4usize, fuzz::text(PIECES, 3)),
            |(from, length, patch)| {
                let mut text = WHOLE.to_owned();
                text.replace_range(from..WHOLE.len().min(from + length), &patch);
                let file = fuzz::file(".json", &text);
                match Earlier::read(file.path()) {
                    Ok(earlier) => prop_assert!(earlier.schema <= Report::SCHEMA),
                    Err(error) => prop_assert!(
                        text != WHOLE
                            && error.to_string().starts_with(file.path().to_str().unwrap())
                    ),
                }
                Ok(())
            },
        );
    }
}
