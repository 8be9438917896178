//! The page on which a classifier's drawn images are labelled.

use std::collections::BTreeSet;
use std::path::Path;

use corpus::workers::map_with_progress;
use corpus::{Error, Result, RunContext, output};
use data::predictions::Columns;
use data::{ImageReader, Levels, Table};
use evaluation::Evaluation;
use report::{LabellingPage, Shown, ToLabel};
use words::{count, guard_cell};

use crate::cli::Plan;

const SIDE: u32 = 640;
/// A page with more would be hundreds of megabytes.
const MOST_IMAGES: usize = 5000;

/// A plan as it is about to be written.
pub(super) struct Sheet<'a> {
    pub(super) table: &'a Table,
    /// These rows of the table were drawn, in this order.
    pub(super) rows: &'a [usize],
    /// Each row of the table has its round here.
    pub(super) rounds: &'a [usize],
    /// The header, and then each drawn row.
    pub(super) cells: &'a [Vec<String>],
    pub(super) separator: u8,
    pub(super) out: &'a Path,
    pub(super) trust: &'a str,
}

impl Sheet<'_> {
    /// Returns `None` without the images, or without the model's answers to judge the labels by.
    pub(super) fn page(
        &self,
        options: &Plan,
        test: Option<&Evaluation>,
        context: &RunContext,
    ) -> Result<Option<String>> {
        let mut classes =
            test.and_then(|test| test.task.classification()).map(|task| task.classes.names.clone());
        let mut answers = Levels::default();
        let is_answered = !Columns::default()
            .further_predictions(self.table, &mut answers, None)?
            .classes
            .is_empty();
        classes = classes.or(is_answered.then_some(answers.names));
        let dataset = self.table.images(self.rows, options.images.as_deref())?;
        let Some(classes) = classes.filter(|_| dataset.has_images) else { return Ok(None) };
        if self.rows.len() > MOST_IMAGES {
            return Err(Error::new(format!(
                "a page holds {MOST_IMAGES} images; leave out --html, and use --frames DIR"
            )));
        }
        context.guard.protect_files(dataset.files())?;
        let reader = ImageReader::expecting(dataset.images.iter().map(|image| dataset.blob(image)));
        let shown = |image: &data::Image| {
            if dataset.blob(image).has_burnt_in_text() {
                return Ok(Shown::Withheld(dataset.shown(&image.path)));
            }
            let unreadable = |cause: String| {
                Error::about(
                    &dataset.file(image),
                    format!("{cause}; restore it, or take it out of --from"),
                )
            };
            let bytes =
                reader.read(&dataset.blob(image)).map_err(|error| unreadable(error.to_string()))?;
            let (_, picture) =
                vision::decode(&bytes, SIDE).map_err(|error| unreadable(error.to_string()))?;
            let longer_side = picture.pixels().width().max(picture.pixels().height());
            Ok(Shown::Jpeg(picture.preview(SIDE.min(4 * longer_side))))
        };
        let images = map_with_progress("Reading images", &context.cancel, &dataset.images, shown)?;
        let withheld = images.iter().filter(|image| matches!(image, Shown::Withheld(_))).count();
        if withheld > 0 {
            output::tell(&format!(
                "The page leaves out {} tagged as having burnt-in text. It names each file, for \
                 you to open in your own viewer.",
                count(withheld, "image")
            ));
        }
        let guarded = |cells: &Vec<String>| {
            cells
                .iter()
                .map(|cell| {
                    if data::number(cell).is_some() {
                        cell.clone()
                    } else {
                        guard_cell(cell).into()
                    }
                })
                .collect()
        };
        let rows = self.rows.iter().zip(&self.cells[1..]).zip(images);
        let page = LabellingPage {
            file: self.out.file_name().unwrap_or_default().to_string_lossy().into(),
            separator: self.separator.into(),
            header: guarded(&self.cells[0]),
            label_column: self.cells[0]
                .iter()
                .rposition(|name| name == "label")
                .expect("a classifier's plan has a label"),
            // Sorted, as the order in which they were met would tell the model's first answers.
            classes: BTreeSet::from_iter(classes).into_iter().collect(),
            rows: rows
                .map(|((&row, cells), image)| ToLabel {
                    cells: guarded(cells),
                    round: self.rounds[row],
                    image,
                })
                .collect(),
            next: self.trust.into(),
        };
        Ok(Some(page.to_html()))
    }
}
