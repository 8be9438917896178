//! What the outputs of a detector or a segmenter mean.

mod boxes;
mod classes;
mod conventions;
mod layout;
mod masks;
mod objects;
mod recognition;

use serde::Deserialize;

pub use boxes::{BoxFormat, BoxWord};
pub use classes::ClassScores;
pub use layout::Layout;
pub use objects::{Found, Objects};

/// An output for one image, without the batch's axis.
#[derive(Clone, Debug, Default)]
pub struct Array {
    pub name: String,
    pub shape: Vec<usize>,
    pub values: Vec<f32>,
    /// The graph declares it as integers.
    pub is_integer: bool,
}

/// All that a model gives for one image.
#[derive(Clone, Default)]
pub struct Outputs {
    pub arrays: Vec<Array>,
    /// The width and height of the input.
    pub size: [usize; 2],
    /// A middle layer's mean activations, where the graph can be read.
    pub features: Vec<f32>,
}

/// How the logits of a detector's queries become scores.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Activation {
    Sigmoid,
    /// Its last logit stands for no object.
    Softmax,
}

/// What the user states about a model's outputs. Each field means what the flag of its name does.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct DecodingConfig {
    pub head: Option<Layout>,
    pub outputs: Vec<String>,
    pub box_format: Vec<BoxWord>,
    pub activation: Option<Activation>,
    pub numbering: Option<readings::Numbering>,
}

/// What a model's metadata, and the files beside it, say about its outputs.
#[derive(Clone, Copy, Default)]
pub struct Declared {
    /// The layouts that its exporter writes for such a model. The first that fits is meant.
    pub layouts: &'static [Layout],
    pub box_format: Option<BoxFormat>,
    pub activation: Option<Activation>,
    /// The number of its class names.
    pub classes: Option<usize>,
    /// How many numbers each detection has for its key points.
    pub keypoint_values: usize,
}

/// A layout, and the outputs that it is read from.
#[derive(Clone, Debug, PartialEq)]
pub struct Head {
    pub layout: Layout,
    /// The place among the model's outputs of each of the layout's roles.
    places: Vec<usize>,
    /// The number of scores for each box or pixel, in a layout that has one for each class.
    width: Option<usize>,
}

/// All that is needed to turn a model's outputs into boxes or classes.
#[derive(Clone, Debug)]
pub struct Decoder {
    pub head: Head,
    pub box_format: BoxFormat,
    pub activation: Activation,
}

pub enum Decoded {
    Objects(Objects),
    Classes(ClassScores),
}

impl Array {
    fn rows(&self) -> impl Iterator<Item = &[f32]> {
        self.values.chunks(self.shape.last().copied().unwrap_or(1).max(1))
    }
}

impl Outputs {
    /// Leaves out a detector's masks and inner tensors, which are large.
    pub fn without_maps(mut self) -> Self {
        let maps = self.arrays.iter_mut().filter(|array| array.shape.len() > 2);
        maps.for_each(|map| map.values = Vec::new());
        self
    }
}

impl Activation {
    pub const NAMED: [(&str, Self); 2] = [("sigmoid", Self::Sigmoid), ("softmax", Self::Softmax)];
}

/// Returns the name by which a flag states this choice.
fn name_of<T: PartialEq>(choice: T, choices: &[(&'static str, T)]) -> &'static str {
    choices.iter().find(|(_, other)| *other == choice).map_or("", |&(name, _)| name)
}

impl Head {
    /// Returns its outputs in the order of their roles, if they have the form that it expects.
    fn arrays<'a>(&self, outputs: &'a Outputs) -> Option<Vec<&'a Array>> {
        let arrays: Option<Vec<&Array>> =
            self.places.iter().map(|&place| outputs.arrays.get(place)).collect();
        arrays.filter(|arrays| self.layout.has_shapes(arrays, self.width))
    }
}

impl Decoder {
    /// Returns the number of classes that it has scores for, where the outputs' shape tells it.
    pub fn classes(&self) -> Option<usize> {
        let width = self.head.width?;
        Some(match (self.head.layout, self.activation) {
            (Layout::Queries, Activation::Softmax) => width.saturating_sub(1),
            (layout, _) if layout.is_semantic() => width.max(2),
            _ => width,
        })
    }

    /// Returns `None` for outputs that are not of its head.
    pub fn decode(&self, mut outputs: Outputs) -> Option<Decoded> {
        let (layout, arrays) = (self.head.layout, self.head.arrays(&outputs)?);
        let proposals = objects::proposals(&self.head, self.activation, &arrays);
        let mut take =
            |role: usize| Some(std::mem::take(&mut outputs.arrays[*self.head.places.get(role)?]));
        Some(match layout {
            Layout::Planes => Decoded::Classes(ClassScores::new(take(0)?, false)?),
            Layout::Pixels => Decoded::Classes(ClassScores::new(take(0)?, true)?),
            Layout::Indices => Decoded::Classes(ClassScores::of_indices(take(0)?)?),
            _ => {
                let masks = take(layout.roles().len()).filter(|masks| !masks.values.is_empty());
                let size = outputs.size;
                Decoded::Objects(Objects::new(proposals, layout, self.box_format, masks, size))
            }
        })
    }
}

#[cfg(test)]
mod tests;
