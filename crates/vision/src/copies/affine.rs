//! Affine maps between images. Each image spans -0.5 to 0.5 on both axes, whatever its aspect.

/// The rows give x and y, from x, y and 1.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Affine(pub [[f32; 3]; 2]);

impl Affine {
    pub const IDENTITY: Self = Self([[1.0, 0.0, 0.0], [0.0, 1.0, 0.0]]);

    /// Onto the part of an image between these shares of its width and of its height.
    pub fn crop([left, right]: [f32; 2], [top, bottom]: [f32; 2]) -> Self {
        Self([
            [right - left, 0.0, (left + right - 1.0) / 2.0],
            [0.0, bottom - top, (top + bottom - 1.0) / 2.0],
        ])
    }

    /// About the centre of an image whose width is `aspect` times its height.
    pub fn rotation(degrees: f32, aspect: f32, scale: f32) -> Self {
        let (sin, cos) = f64::from(degrees).to_radians().sin_cos();
        let (sin, cos) = (scale * sin as f32, scale * cos as f32);
        Self([[cos, -sin / aspect, 0.0], [sin * aspect, cos, 0.0]])
    }

    #[inline(always)]
    pub fn apply(&self, x: f32, y: f32) -> [f32; 2] {
        let [across, down] = self.0;
        [across[0] * x + (across[1] * y + across[2]), down[0] * x + (down[1] * y + down[2])]
    }

    pub fn after(&self, first: &Self) -> Self {
        let [x, y] = first.0;
        Self(
            self.0.map(|[a, b, c]| {
                [a * x[0] + b * y[0], a * x[1] + b * y[1], a * x[2] + b * y[2] + c]
            }),
        )
    }

    pub fn determinant(&self) -> f32 {
        let [[a, b, _], [c, d, _]] = self.0;
        a * d - b * c
    }

    pub fn inverse(&self) -> Self {
        let [[a, b, x], [c, d, y]] = self.0;
        let rows = [[d, -b, b * y - d * x], [-c, a, c * x - a * y]];
        Self(rows.map(|row| row.map(|value| value / self.determinant())))
    }

    /// The furthest apart that the two maps put any point, along either axis.
    pub fn distance(&self, other: &Self) -> f32 {
        let along = |axis: usize| {
            let gap = |term: usize| (self.0[axis][term] - other.0[axis][term]).abs();
            (gap(0) + gap(1)) / 2.0 + gap(2)
        };
        along(0).max(along(1))
    }
}

/// One of the eight ways to mirror a square and turn it by right angles.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Turn(u8);

impl Turn {
    pub const NONE: Self = Self(0);
    pub const MIRROR: Self = Self(1);

    /// No turn comes first, and then the left-right mirror.
    pub fn all() -> impl Iterator<Item = Self> {
        (0..8).map(Self)
    }

    /// Whether it swaps the axes, reverses the vertical one, and reverses the horizontal one.
    pub fn parts(self) -> [bool; 3] {
        [4, 2, 1].map(|bit| self.0 & bit != 0)
    }

    pub fn affine(self) -> Affine {
        let [swaps, flips_down, flips_across] = self.parts();
        let sign = |flips: bool| if flips { -1.0 } else { 1.0 };
        let (x, y) = ([sign(flips_across), 0.0, 0.0], [0.0, sign(flips_down), 0.0]);
        Affine(if swaps { [y, x] } else { [x, y] })
    }
}
