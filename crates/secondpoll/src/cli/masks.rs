//! The options that say what the values of masks mean.

use clap::Args;
use data::masks::{IgnoreIndex, MaskValues, Palette};

use super::values;

#[derive(Args)]
pub(crate) struct MaskReading {
    /// The value of void pixels in masks, or `none` [default: 255 among small indices, and what a list calls void]
    #[arg(long, value_name = "N")]
    pub(crate) ignore_index: Option<IgnoreIndex>,
    /// What the values of the true masks are [default: what the files show]
    #[arg(long, value_name = "KIND", ignore_case = true, value_parser = values::one_of(MaskValues::ALL.map(|kind| (kind.name(), kind))))]
    pub(crate) mask_values: Option<MaskValues>,
    /// What tells the class in a mask with a palette [default: what the files show]
    #[arg(long, value_name = "PART", ignore_case = true, value_parser = values::one_of(Palette::ALL.map(|part| (part.name(), part))))]
    pub(crate) palette: Option<Palette>,
}
