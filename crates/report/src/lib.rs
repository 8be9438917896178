//! What a run found, as data, and its renderings: terminal, JSON, HTML and a sheet of findings.

mod blocks;
mod html;
mod inspection;
mod json;
mod model;
mod overview;
mod priority;
mod rewriting;
mod ruling;
mod sheet;
mod statement;
mod status;
mod summaries;
mod terminal;

pub use blocks::{
    Area, Block, Cell, Curve, Curves, Figure, Gallery, Mark, MarkShape, Plot, Ranged, Series,
    Table, Tile,
};
pub use html::{LabellingPage, Shown, ToLabel};
pub use model::{
    Baseline, BySplit, CheckReport, Coverage, DatasetSummary, Entry, Finding, Footing, Inspection,
    LeftOutRecords, OpenedFiles, Priority, PriorityKind, Report, ScanSummary, Severity, SignOff,
    SkippedFile,
};
pub use ruling::{Category, RequirementRow, Ruling};
pub use statement::Statement;
pub use status::Status;
