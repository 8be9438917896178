//! What masks show, once they are read.

use std::collections::BTreeMap;

use readings::Guess;

use crate::mask_options::MaskOptions;

/// Masks are compared with each other on a grid of this many cells along each side.
pub const GRID: usize = 64;
/// In the place of a class, for pixels that no score counts.
pub const VOID: u16 = u16::MAX;

/// What is known of a dataset's masks as a whole.
#[derive(Clone, Debug, Default)]
pub struct Segmentation {
    pub classes: Vec<String>,
    /// The class that is no object.
    pub background: Option<u16>,
    /// The dataset's boxes and labels were derived from the masks, and are not written out.
    pub gives_boxes: bool,
    /// The class of each value in its mask files. Void values are among them.
    pub values: BTreeMap<u32, u16>,
    /// Other codes for the same classes that its files give, such as their palette's colours.
    pub other_codes: Vec<BTreeMap<u32, u16>>,
    pub coding: Coding,
    /// The values of a file with a palette are that palette's colours, and not its indices.
    pub uses_palette_colours: bool,
    /// A list names the classes, so any other value is known to be none.
    pub is_listed: bool,
    /// The questions that the files leave open. Each answer is the options that state it.
    pub open_questions: Vec<Guess<MaskOptions>>,
}

/// How a mask file's values tell its classes.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Coding {
    /// Each value is a class.
    #[default]
    Classes,
    /// A file shows one class on black. A blurred pixel has that class if it is nearer to `full`.
    Binary { full: u32 },
    /// Each value but 0 is one object of the only class.
    Instances,
}

/// Where the classes lie in one image.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Regions {
    /// Each class that is present, with its share of the image.
    pub areas: Vec<(u16, f32)>,
    /// The grid row by row, as runs of a class and a length.
    runs: Vec<[u16; 2]>,
    /// The width and height of a mask that is a file.
    pub size: Option<[u32; 2]>,
    /// It has values between those of its classes.
    pub is_blurred: bool,
    /// Values that are no class's. They count as void.
    pub unknown: Vec<u32>,
    /// The share of the image that has those values.
    pub unknown_area: f32,
    /// The hashes of its files.
    pub contents: Vec<[u8; 16]>,
    /// Where each file shows one class: the class of each, as its folder or name gives it.
    pub file_classes: Vec<String>,
    /// Once its masks are read as objects: for each box, where each of COCO's runs ends.
    pub object_runs: Vec<Vec<i64>>,
}

impl Regions {
    pub fn new(areas: Vec<(u16, f32)>, cells: &[u16]) -> Self {
        let runs = cells.chunk_by(u16::eq).map(|run| [run[0], run.len() as u16]).collect();
        Self { areas, runs, ..Self::default() }
    }

    /// The class of each cell of the grid, row by row.
    pub fn cells(&self) -> Vec<u16> {
        let runs = self.runs.iter();
        runs.flat_map(|&[class, length]| std::iter::repeat_n(class, length.into())).collect()
    }
}

/// The cell at a point, given as shares of the image.
pub fn cell_at(point: [f32; 2]) -> usize {
    let [column, row] = point.map(|share| ((share * GRID as f32) as usize).min(GRID - 1));
    row * GRID + column
}

pub fn centre_of(cell: usize) -> [f32; 2] {
    [cell % GRID, cell / GRID].map(|place| (place as f32 + 0.5) / GRID as f32)
}

impl Segmentation {
    /// Returns the class of an image that shows nothing.
    pub fn blank(&self) -> u16 {
        self.background.or(self.values.get(&0).copied()).unwrap_or(VOID)
    }

    pub fn class_named(&self, name: &str) -> Option<u16> {
        let key = crate::class_key(name);
        self.classes.iter().position(|class| crate::class_key(class) == key).map(|at| at as u16)
    }

    pub fn is_object(&self, class: u16) -> bool {
        class != VOID && Some(class) != self.background
    }
}
