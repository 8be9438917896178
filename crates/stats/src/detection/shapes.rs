//! The exact shapes of objects: masks, and oriented boxes.

/// COCO draws polygons on a grid this much finer than the pixels.
const FINE: i64 = 5;

pub enum Shape {
    Mask(Mask),
    /// Its corners in order, either way round.
    Oriented([[f64; 2]; 4]),
}

/// Pixels are numbered down each column in turn, as in COCO.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Mask {
    /// The start and end of each run of the object's pixels, ascending.
    spans: Vec<[u32; 2]>,
}

impl Shape {
    pub fn area(&self) -> f64 {
        match self {
            Self::Mask(mask) => mask.area().into(),
            Self::Oriented(corners) => signed_area(corners).abs(),
        }
    }

    /// Shapes of different kinds are never compared.
    pub(super) fn intersection(&self, other: &Self) -> f64 {
        match (self, other) {
            (Self::Mask(a), Self::Mask(b)) => a.intersection(b).into(),
            (Self::Oriented(a), Self::Oriented(b)) => signed_area(&clipped(a, b)).abs(),
            _ => 0.0,
        }
    }
}

impl Mask {
    /// Builds it from ascending places where background and object take turns.
    pub fn from_changes(changes: impl IntoIterator<Item = u32>) -> Self {
        Self::from_spans(Vec::from_iter(changes).as_chunks().0.to_vec())
    }

    /// They may overlap.
    pub fn from_spans(mut spans: Vec<[u32; 2]>) -> Self {
        spans.retain(|[start, end]| start < end);
        spans.sort_unstable();
        spans.dedup_by(|next, kept| {
            let touches = next[0] <= kept[1];
            kept[1] = if touches { kept[1].max(next[1]) } else { kept[1] };
            touches
        });
        spans.shrink_to_fit();
        Self { spans }
    }

    /// Fills polygons with COCO's rounding. Each is x, y, x, y and so on, in pixels.
    pub fn from_polygons(polygons: &[Vec<f64>], size: [u32; 2]) -> Self {
        let spans = |polygon: &Vec<f64>| {
            let fine = |at: f64| (FINE as f64 * at.clamp(-1e6, 1e6) + 0.5) as i64;
            let corners: Vec<[i64; 2]> =
                polygon.as_chunks::<2>().0.iter().map(|corner| corner.map(fine)).collect();
            let sides = corners.iter().zip(corners.iter().cycle().skip(1));
            let mut changes: Vec<u32> = sides.flat_map(|(a, b)| crossings(*a, *b, size)).collect();
            changes.sort_unstable();
            Self::from_changes(changes).spans
        };
        Self::from_spans(polygons.iter().flat_map(spans).collect())
    }

    pub fn spans(&self) -> &[[u32; 2]] {
        &self.spans
    }

    pub fn area(&self) -> u32 {
        self.spans.iter().map(|[start, end]| end - start).sum()
    }

    fn intersection(&self, other: &Self) -> u32 {
        let (mut ours, mut theirs, mut shared) = (&self.spans[..], &other.spans[..], 0);
        while let ([a, our_rest @ ..], [b, their_rest @ ..]) = (ours, theirs) {
            shared += a[1].min(b[1]).saturating_sub(a[0].max(b[0]));
            if a[1] < b[1] { ours = our_rest } else { theirs = their_rest }
        }
        shared
    }
}

/// For each column whose centre a side crosses, the first pixel below it.
fn crossings(a: [i64; 2], b: [i64; 2], [width, height]: [u32; 2]) -> impl Iterator<Item = u32> {
    // The side is a line of grid points, one for each step along its longer axis.
    let along = usize::from((a[0] - b[0]).abs() < (a[1] - b[1]).abs());
    let (from, to) = if a[along] <= b[along] { (a, b) } else { (b, a) };
    let steps = to[along] - from[along];
    let slope = (to[1 - along] - from[1 - along]) as f64 / steps as f64;
    let across = move |step: i64| (from[1 - along] as f64 + slope * step as f64 + 0.5) as i64;
    let [first, end] = [a[0].min(b[0]), a[0].max(b[0])]
        .map(|x| (x + FINE / 2).div_euclid(FINE).clamp(0, width.into()));
    (first..end).map(move |column| {
        let before_centre = FINE * column + FINE / 2;
        let y = match along {
            0 => across(before_centre - from[0]).min(across(before_centre + 1 - from[0])),
            _ => {
                let is_left = |step: i64| across(step) <= before_centre;
                let guess = ((before_centre - from[0]) as f64 + 0.5) / slope;
                let near = (guess as i64 - 1..=guess as i64 + 1).map(|step| step.clamp(0, steps));
                from[1] + near.filter(|&step| is_left(step) == (slope > 0.0)).max().unwrap_or(0)
            }
        };
        let row = (y + FINE / 2).div_euclid(FINE).clamp(0, height.into());
        (column * i64::from(height) + row) as u32
    })
}

fn signed_area(corners: &[[f64; 2]]) -> f64 {
    let sides = corners.iter().zip(corners.iter().cycle().skip(1));
    sides.map(|(a, b)| a[0] * b[1] - a[1] * b[0]).sum::<f64>() / 2.0
}

/// The part of a polygon within a convex one (Sutherland and Hodgman).
fn clipped(polygon: &[[f64; 2]], convex: &[[f64; 2]]) -> Vec<[f64; 2]> {
    let turn = signed_area(convex).signum();
    let sides = convex.iter().zip(convex.iter().cycle().skip(1));
    sides.fold(polygon.to_vec(), |corners, (&from, &to)| {
        let depth = |point: [f64; 2]| turn * signed_area(&[from, to, point]);
        let mut kept = Vec::new();
        for (&a, &b) in corners.iter().zip(corners.iter().cycle().skip(1)) {
            let (of_a, of_b) = (depth(a), depth(b));
            kept.extend((of_a >= 0.0).then_some(a));
            let crossing = [0, 1].map(|axis| a[axis] + (b[axis] - a[axis]) * of_a / (of_a - of_b));
            kept.extend((of_a * of_b < 0.0).then_some(crossing));
        }
        kept
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_square_and_its_turn_by_45_degrees_share_an_octagon() {
        let root = 2f64.sqrt();
        let square = Shape::Oriented([[-1.0, -1.0], [1.0, -1.0], [1.0, 1.0], [-1.0, 1.0]]);
        let diamond = Shape::Oriented([[0.0, root], [root, 0.0], [0.0, -root], [-root, 0.0]]);
        assert!((square.intersection(&diamond) - 8.0 * (root - 1.0)).abs() < 1e-12);
        assert!((diamond.intersection(&square) - 8.0 * (root - 1.0)).abs() < 1e-12);
    }

    #[test]
    fn polygons_are_filled_down_the_columns_and_cut_at_the_edge() {
        let square = |left: f64| vec![left, 1.0, left + 2.0, 1.0, left + 2.0, 3.0, left, 3.0];
        let mask = Mask::from_polygons(&[square(1.0), square(2.0), square(3.0)], [4, 4]);
        assert_eq!(mask.spans(), [[5, 7], [9, 11], [13, 15]]);
        assert_eq!(mask.intersection(&Mask::from_changes([6, 10, 14, 16])), 3);
    }
}
