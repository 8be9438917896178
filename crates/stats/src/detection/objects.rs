//! True and detected objects, and the rules by which they are compared.

use super::shapes::Shape;

#[derive(Clone, Copy, Default)]
pub struct Object {
    pub image: usize,
    pub class: usize,
    /// The left, top, right and bottom edges.
    pub edges: [f64; 4],
    pub kind: Kind,
    /// The area in square pixels decides its size. It is NaN where the image's size is unknown.
    pub area: f32,
    /// Its place among the shapes, if it has a mask or is an oriented box.
    pub shape: Option<u32>,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Kind {
    #[default]
    Single,
    /// COCO's crowd region, in which a detection is neither right nor wrong.
    Crowd,
    /// Pascal VOC's object that need not be found, and whose detection is neither right nor wrong.
    Difficult,
    /// Open Images' group-of box: one object, which the surest detection inside it finds.
    Group,
}

impl Kind {
    pub fn must_be_found(self) -> bool {
        matches!(self, Self::Single | Self::Group)
    }
}

/// How thoroughly one class was annotated in one image.
#[derive(Clone, Copy, PartialEq)]
pub enum Annotation {
    Exhaustive,
    /// Some objects have no box, so a detection that matches none is ignored.
    Partial,
    /// Nobody looked for the class, so its detections are ignored.
    Unverified,
}

/// How many detections count in an image, the highest scores first.
#[derive(Clone, Copy)]
pub enum Limit {
    PerClass(usize),
    PerImage(usize),
}

impl Limit {
    pub const COCO: Self = Self::PerClass(100);
    pub const LVIS: Self = Self::PerImage(300);

    /// The detections that count.
    pub fn apply(self, detections: &[(Object, f64)]) -> Vec<(Object, f64)> {
        let (Self::PerClass(most) | Self::PerImage(most)) = self;
        let place = |(object, _): &(Object, f64)| {
            (object.image, matches!(self, Self::PerClass(_)).then_some(object.class))
        };
        let mut sorted = detections.to_vec();
        sorted.sort_by(|a, b| place(a).cmp(&place(b)).then(b.1.total_cmp(&a.1)));
        let of_places = sorted.chunk_by(|a, b| place(a) == place(b));
        of_places.flat_map(|of_place| of_place.iter().take(most)).copied().collect()
    }
}

#[derive(Clone, Copy)]
pub struct Rules<'a> {
    /// Detections of further classes are ignored.
    pub classes: usize,
    /// Without shapes, only the boxes are compared.
    pub shapes: &'a [Shape],
    /// Says how fully a class is annotated in an image. The image is its first argument.
    pub annotation: &'a (dyn Fn(usize, usize) -> Annotation + Sync),
    /// Regions that are a crowd of every class, sorted by image.
    pub unannotated: &'a [Object],
}

impl Rules<'_> {
    pub fn for_boxes(classes: usize) -> Self {
        Self { classes, shapes: &[], annotation: &|_, _| Annotation::Exhaustive, unannotated: &[] }
    }

    /// The largest share of its box that lies in one unannotated region.
    pub(super) fn unannotated_share(&self, detected: &Object) -> f64 {
        let first = self.unannotated.partition_point(|region| region.image < detected.image);
        let regions =
            self.unannotated[first..].iter().take_while(|region| region.image == detected.image);
        regions.map(|region| share_inside(detected.edges, region.edges)).fold(0.0, f64::max)
    }

    /// As [`overlap`], but by their shapes where both have one.
    pub fn overlap(&self, detected: &Object, truth: &Object) -> f64 {
        let shape = |object: &Object| self.shapes.get(object.shape? as usize);
        let Some((outline, other)) = shape(detected).zip(shape(truth)) else {
            return overlap(detected, truth);
        };
        match (outline.intersection(other), truth.kind) {
            (..=0.0, _) => 0.0,
            (shared, Kind::Crowd | Kind::Group) => shared / outline.area(),
            (shared, _) => shared / (outline.area() + other.area() - shared),
        }
    }
}

/// Intersection over union; with a crowd or a group, over the detection's own area.
pub fn overlap(detected: &Object, truth: &Object) -> f64 {
    match truth.kind {
        Kind::Crowd | Kind::Group => share_inside(detected.edges, truth.edges),
        _ => iou(detected.edges, truth.edges),
    }
}

fn share_inside(edges: [f64; 4], region: [f64; 4]) -> f64 {
    let shared = intersection(edges, region);
    if shared > 0.0 { shared / area(edges) } else { 0.0 }
}

/// The intersection over union of two boxes, each as its left, top, right and bottom.
pub fn iou(a: [f64; 4], b: [f64; 4]) -> f64 {
    let shared = intersection(a, b);
    if shared > 0.0 { shared / (area(a) + (area(b) - shared)) } else { 0.0 }
}

fn intersection(a: [f64; 4], b: [f64; 4]) -> f64 {
    area([a[0].max(b[0]), a[1].max(b[1]), a[2].min(b[2]), a[3].min(b[3])])
}

fn area([left, top, right, bottom]: [f64; 4]) -> f64 {
    (right - left).max(0.0) * (bottom - top).max(0.0)
}
