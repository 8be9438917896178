//! What either runtime says of a graph's inputs and outputs.

pub(crate) const NOT_NUMBERS: &str = "its output is not made of floats";

/// An input or an output of a graph.
#[derive(Clone)]
pub(crate) struct Port {
    pub(crate) name: String,
    /// The shape, with the lengths that the graph fixes.
    pub(crate) shape: Vec<Option<usize>>,
    pub(crate) kind: PortKind,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum PortKind {
    Floats,
    Bytes,
    Other,
}
