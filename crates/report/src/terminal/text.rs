//! Wrapped, styled and printable text.

use anstyle::{AnsiColor, Style};
use textwrap::core::display_width;
use words::{compact, printable};

use crate::{Cell, Status, Table};

pub(super) const WIDTH: usize = 100;
/// The width of the column of statuses.
pub(super) const BADGE: usize = 9;
pub(super) const BOLD: Style = Style::new().bold();
pub(super) const DIM: Style = Style::new().dimmed();
pub(super) const PLAIN: Style = Style::new();

/// As much of it as fits into so many lines.
pub(super) fn clipped(text: &str, indent: usize, lines: usize) -> String {
    if wrap(text, indent).len() <= lines {
        return text.into();
    }
    let mut kept = text;
    while let Some((shorter, _)) = kept.rsplit_once(' ') {
        kept = shorter;
        if display_width(kept) < lines * WIDTH
            && wrap(&format!("{kept} ..."), indent).len() <= lines
        {
            break;
        }
    }
    format!("{kept} ...")
}

/// All text enters through `wrap` or `table`, which make it printable.
#[derive(Default)]
pub(super) struct Text(pub(super) String);

fn wrap(text: &str, indent: usize) -> Vec<String> {
    let options = textwrap::Options::new(WIDTH - indent).break_words(false);
    let options = options.word_splitter(textwrap::WordSplitter::NoHyphenation);
    textwrap::wrap(&printable(text), options).into_iter().map(String::from).collect()
}

impl Text {
    pub(super) fn of(write: impl FnOnce(&mut Self)) -> String {
        let mut text = Self::default();
        write(&mut text);
        text.0
    }

    pub(super) fn blank(&mut self) {
        self.0.push('\n');
    }

    /// `text` in a column of its own, to the right of a `label` of ours.
    pub(super) fn labelled(&mut self, label: &str, style: Style, indent: usize, text: &str) {
        let lines = wrap(text, indent).join(&format!("\n{:indent$}", ""));
        self.0 += &format!("{style}{label:<indent$}{style:#}{lines}\n");
    }

    /// Unbroken, so that it can be copied.
    pub(super) fn command(&mut self, indent: usize, command: &str) {
        self.0 += &format!("{:indent$}{}\n", "", printable(command));
    }

    pub(super) fn paragraph(&mut self, indent: usize, style: Style, text: &str) {
        for line in wrap(text, indent).iter().filter(|line| !line.is_empty()) {
            self.0 += &format!("{:indent$}{style}{line}{style:#}\n", "");
        }
    }

    pub(super) fn badged(&mut self, status: Status, text: &str) {
        let colour = match status {
            Status::Fail => AnsiColor::Red,
            Status::Warn => AnsiColor::Yellow,
            Status::Ok => AnsiColor::Green,
            Status::Inconclusive | Status::Skipped => AnsiColor::Cyan,
        };
        self.labelled(&status.word().to_uppercase(), colour.on_default().bold(), BADGE, text);
    }

    pub(super) fn table(&mut self, table: &Table) {
        let spell = |cell: &Cell| match cell {
            Cell::Text(text) | Cell::Number(text) => printable(text).into_owned(),
            Cell::Rate(rate) | Cell::Shaded(rate) | Cell::Plotted(rate, _) => compact(*rate),
            Cell::Ranged(ranged) => format!("{} ({})", ranged.spelt[0], ranged.spelt[1]),
        };
        let mut lines: Vec<Vec<String>> =
            vec![table.header.iter().map(|h| printable(h).into()).collect()];
        lines.extend(table.rows.iter().map(|row| row.iter().map(spell).collect()));
        let width = |column| {
            lines
                .iter()
                .filter_map(|line| line.get(column))
                .map(|t: &String| display_width(t))
                .max()
        };
        let widths: Vec<usize> = (0..table.header.len()).filter_map(width).collect();
        for line in &lines {
            let pad = |(column, (text, width)): (usize, (&String, &usize))| {
                let gap = " ".repeat(width - display_width(text));
                if table.is_text(column) { format!("{text}{gap}") } else { format!("{gap}{text}") }
            };
            let cells: Vec<String> = line.iter().zip(&widths).enumerate().map(pad).collect();
            self.0 += &format!("  {}\n", cells.join("   ").trim_end());
        }
    }
}
