//! The few shapes in which checks show their evidence.

use stats::Estimate;

#[derive(Debug)]
pub struct Block {
    pub title: String,
    /// How to read the figure, and how it was made.
    pub caption: String,
    pub figure: Figure,
    /// The page shows every block; the terminal shows only the tables marked so.
    pub on_screen: bool,
}

#[derive(Debug)]
pub enum Figure {
    Table(Table),
    Curves(Curves),
    Plot(Plot),
    Gallery(Gallery),
    Map(Vec<Area>),
}

/// With shaded cells it is a heat map, and with plotted cells an interval plot.
#[derive(Debug, Default)]
pub struct Table {
    pub header: Vec<String>,
    pub rows: Vec<Vec<Cell>>,
}

#[derive(Clone, Debug)]
pub enum Cell {
    Text(String),
    /// Text that is aligned as numbers are.
    Number(String),
    /// A fraction and its interval, shown in percent.
    Rate(Estimate),
    /// A rate whose cell is shaded by its value.
    Shaded(Estimate),
    /// A rate that is also drawn on a scale from 0 to 1, beside its baseline.
    Plotted(Estimate, f64),
    /// An estimate that is drawn on the scale that its column needs.
    Ranged(Box<Ranged>),
}

#[derive(Clone, Debug)]
pub struct Ranged {
    pub estimate: Estimate,
    pub baseline: Option<f64>,
    /// The value and the interval, in words.
    pub spelt: [String; 2],
}

/// Points and lines. The vertical axis is in percent.
#[derive(Debug)]
pub struct Plot {
    /// The labels of the horizontal and the vertical axis.
    pub labels: [String; 2],
    /// The horizontal axis holds counts on a logarithmic scale, and not percent.
    pub is_of_counts: bool,
    pub series: Vec<Series>,
}

#[derive(Debug)]
pub struct Series {
    pub name: String,
    pub points: Vec<[f64; 2]>,
    pub is_line: bool,
}

/// Rates with their intervals, against a logarithmic axis.
#[derive(Debug)]
pub struct Curves {
    pub x_label: String,
    /// The label and level of a horizontal reference line.
    pub baseline: (String, f64),
    pub curves: Vec<Curve>,
}

#[derive(Debug)]
pub struct Curve {
    pub name: String,
    pub points: Vec<(f64, Estimate)>,
}

/// A country on the map of the world.
#[derive(Debug)]
pub struct Area {
    pub name: &'static str,
    /// An SVG path in half degrees from the date line and the North Pole.
    pub outline: &'static str,
    pub share: f64,
}

/// Titled rows of images.
#[derive(Debug, Default)]
pub struct Gallery {
    pub rows: Vec<(String, Vec<Tile>)>,
}

#[derive(Clone, Debug, Default)]
pub struct Tile {
    /// The image's number in the run, by which `jpeg` is filled in when a page is wanted.
    pub image: Option<usize>,
    pub path: String,
    pub caption: String,
    pub jpeg: Option<Vec<u8>>,
    /// Boxes to draw on it, as left, top, right and bottom shares.
    pub outlines: Vec<[f32; 4]>,
    /// A model's boxes, which are drawn dashed and in another colour.
    pub predicted: Vec<[f32; 4]>,
    /// Boxes and masks to draw on it, each in the colour of its class.
    pub marks: Vec<Mark>,
    /// The image's width over its height, which the outlines and the marks need.
    pub aspect: f64,
}

#[derive(Clone, Debug)]
pub struct Mark {
    pub class: String,
    pub shape: MarkShape,
}

/// Each rectangle is given as the left, top, right and bottom shares of its image.
#[derive(Clone, Debug)]
pub enum MarkShape {
    Box([f32; 4]),
    /// These rectangles together cover the class's pixels.
    Mask(Vec<[f32; 4]>),
}

impl Tile {
    /// Leaves only a caption, for an image whose pixels may name a patient.
    pub fn withhold_picture(&mut self) {
        self.jpeg = None;
        self.caption = format!("{} (not shown: burnt-in text)", self.caption).trim_start().into();
    }
}

impl Block {
    pub fn new(title: impl Into<String>, caption: impl Into<String>, figure: Figure) -> Self {
        Self { title: title.into(), caption: caption.into(), figure, on_screen: false }
    }

    pub fn on_screen(self) -> Self {
        self.on_screen_if(true)
    }

    pub fn on_screen_if(self, on_screen: bool) -> Self {
        Self { on_screen, ..self }
    }
}

impl Series {
    pub fn line(name: impl Into<String>, points: impl IntoIterator<Item = [f64; 2]>) -> Self {
        Self { name: name.into(), points: points.into_iter().collect(), is_line: true }
    }

    pub fn dots(name: impl Into<String>, points: impl IntoIterator<Item = [f64; 2]>) -> Self {
        Self { is_line: false, ..Self::line(name, points) }
    }
}

impl Table {
    pub fn figure(
        header: impl IntoIterator<Item = impl Into<String>>,
        rows: impl IntoIterator<Item = Vec<Cell>>,
    ) -> Figure {
        let header = header.into_iter().map(Into::into).collect();
        Figure::Table(Self { header, rows: rows.into_iter().collect() })
    }

    /// Whether a column holds words, which are aligned left.
    pub(crate) fn is_text(&self, column: usize) -> bool {
        self.rows.iter().all(|row| matches!(row.get(column), None | Some(Cell::Text(_))))
    }
}

impl Cell {
    pub fn text(text: impl Into<String>) -> Self {
        Self::Text(text.into())
    }

    pub fn number(number: impl ToString) -> Self {
        Self::Number(number.to_string())
    }

    pub fn number_or_dash(number: Option<String>) -> Self {
        Self::Number(number.unwrap_or_else(|| "-".into()))
    }

    /// The rate in the given style, or a dash where there is none.
    pub fn or_dash(rate: Option<Estimate>, style: fn(Estimate) -> Self) -> Self {
        rate.map_or_else(|| Self::number("-"), style)
    }
}
