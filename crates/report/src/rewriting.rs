//! Takes out of a finished report what must not leave the machine.

use std::borrow::Cow;

use serde_json::{Map, Value};

use crate::{Block, Cell, CheckReport, DatasetSummary, Figure, Inspection, Report, Tile};

type Rewrite<'a> = &'a dyn for<'text> Fn(&'text str) -> Cow<'text, str>;

impl Report {
    /// Passes every text that may quote the data through `rewrite`.
    pub fn rewrite(&mut self, rewrite: Rewrite) {
        self.rewrite_all_but_paths(rewrite);
        let findings = self.checks.iter_mut().flat_map(|check| &mut check.findings);
        Rewriter(rewrite).texts(findings.flat_map(|finding| &mut finding.paths));
    }

    /// Leaves each finding's list of images as it is, so that it can still be compared with a baseline.
    pub fn rewrite_all_but_paths(&mut self, rewrite: Rewrite) {
        let rewriter = Rewriter(rewrite);
        rewriter.texts(self.notes.iter_mut().chain(&mut self.cost_basis));
        rewriter.texts(self.ruling.iter_mut().flat_map(crate::Ruling::texts));
        rewriter.map(&mut self.settings);
        self.datasets.iter_mut().for_each(|dataset| rewriter.dataset(dataset));
        self.checks.iter_mut().for_each(|check| rewriter.check(check));
        self.inspection.iter_mut().for_each(|inspection| rewriter.inspection(inspection));
        for priority in self.priorities.iter_mut().flatten() {
            rewriter.texts([&mut priority.title, &mut priority.action]);
            rewriter.texts(priority.findings.iter_mut().chain(&mut priority.command));
            rewriter.tiles(&mut priority.tiles);
        }
    }

    /// Removes the galleries, and the lists of the images behind each finding.
    pub fn drop_pictures(&mut self) {
        for check in &mut self.checks {
            check.blocks.retain(|block| !matches!(block.figure, Figure::Gallery(_)));
            check.findings.iter_mut().for_each(|finding| finding.paths.clear());
            check.hints.clear();
        }
        self.priorities.iter_mut().flatten().for_each(|priority| priority.tiles.clear());
    }
}

struct Rewriter<'a>(Rewrite<'a>);

impl Rewriter<'_> {
    fn text(&self, text: &mut String) {
        if let Cow::Owned(rewritten) = self.0(text) {
            *text = rewritten;
        }
    }

    fn texts<'a>(&self, texts: impl IntoIterator<Item = &'a mut String>) {
        texts.into_iter().for_each(|text| self.text(text));
    }

    fn keys<Keyed, Held>(&self, keyed: &mut Keyed)
    where
        Keyed: Default + IntoIterator<Item = (String, Held)> + FromIterator<(String, Held)>,
    {
        let entries = std::mem::take(keyed).into_iter();
        *keyed = entries.map(|(key, held)| (self.0(&key).into_owned(), held)).collect();
    }

    fn map(&self, map: &mut Map<String, Value>) {
        self.keys(map);
        map.values_mut().for_each(|value| self.value(value));
    }

    fn value(&self, value: &mut Value) {
        match value {
            Value::String(text) => self.text(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.value(item)),
            Value::Object(map) => self.map(map),
            Value::Null | Value::Bool(_) | Value::Number(_) => {}
        }
    }

    fn dataset(&self, dataset: &mut DatasetSummary) {
        self.keys(&mut dataset.classes);
        self.texts(
            dataset.notes.iter_mut().chain(&mut dataset.attributes).chain(&mut dataset.left_out),
        );
        self.texts(dataset.skipped.iter_mut().flat_map(|file| [&mut file.path, &mut file.reason]));
        for reading in &mut dataset.readings {
            self.texts([&mut reading.question, &mut reading.chosen, &mut reading.flag]);
            self.texts(&mut reading.alternatives);
        }
    }

    fn inspection(&self, inspection: &mut Inspection) {
        self.keys(&mut inspection.classes);
        self.keys(&mut inspection.mask_classes);
        self.texts(&mut inspection.unexplained);
        self.texts(inspection.left_out.iter_mut().map(|kind| &mut kind.records));
        inspection.sheet.iter_mut().for_each(|block| self.block(block));
    }

    fn check(&self, check: &mut CheckReport) {
        self.text(&mut check.summary);
        self.map(&mut check.values);
        self.texts(check.hints.iter_mut().flat_map(|(path, reason)| [path, reason]));
        for finding in &mut check.findings {
            self.texts([&mut finding.id, &mut finding.summary, &mut finding.action]);
        }
        check.blocks.iter_mut().for_each(|block| self.block(block));
    }

    fn block(&self, block: &mut Block) {
        self.texts([&mut block.title, &mut block.caption]);
        match &mut block.figure {
            Figure::Table(table) => {
                self.texts(&mut table.header);
                for cell in table.rows.iter_mut().flatten() {
                    if let Cell::Text(text) | Cell::Number(text) = cell {
                        self.text(text);
                    }
                }
            }
            Figure::Gallery(gallery) => {
                for (title, tiles) in &mut gallery.rows {
                    self.text(title);
                    self.tiles(tiles);
                }
            }
            Figure::Curves(chart) => {
                self.texts(chart.curves.iter_mut().map(|curve| &mut curve.name))
            }
            Figure::Plot(plot) => self.texts(plot.series.iter_mut().map(|series| &mut series.name)),
            Figure::Map(_) => {}
        }
    }

    fn tiles(&self, tiles: &mut [Tile]) {
        self.texts(tiles.iter_mut().flat_map(|tile| [&mut tile.path, &mut tile.caption]));
        self.texts(tiles.iter_mut().flat_map(|tile| &mut tile.marks).map(|mark| &mut mark.class));
    }
}
