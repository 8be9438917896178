//! What a run found, as data, and its three renderings: terminal, JSON and HTML.

mod blocks;
mod html;
mod json;
mod model;
mod overview;
mod terminal;

pub use blocks::{Block, Cell, Curve, Curves, Figure, Gallery, Table, Tile};
pub use model::{
    CheckReport, DatasetSummary, Finding, Report, ScanSummary, Severity, SkippedFile, Status,
};
