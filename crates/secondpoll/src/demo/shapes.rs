//! Three datasets of discs, squares and triangles that differ only in how they were "photographed".

use learn::Random;
use rand::RngExt;
use rand_distr::StandardNormal;
use vision::{Hog, Plane};

const SIDE: usize = 32;
pub(super) const SHAPES: [&str; 3] = ["disc", "square", "triangle"];
const SENSOR_NOISE: f32 = 0.04;

#[derive(Clone, Copy)]
pub(super) enum Style {
    /// A large light object, centred on plain grey.
    Studio,
    /// A mid-size dark object, roughly centred on white.
    Catalog,
    /// A lighter or darker object, anywhere in smooth clutter.
    Street,
}

impl Style {
    pub(super) const ALL: [(&str, Self); 3] =
        [("studio", Self::Studio), ("catalog", Self::Catalog), ("street", Self::Street)];

    /// An 8-bit grey image, so that a saved one is the one that was studied.
    pub(super) fn render(self, shape: usize, random: &mut Random) -> Plane {
        let middle = SIDE as f32 / 2.0;
        let (radius, centre, shade, mut values): (f32, [f32; 2], f32, Vec<f32>) = match self {
            Self::Studio => {
                let centre = [(); 2].map(|()| middle + normal(random));
                (
                    random.random_range(9.0..11.0),
                    centre,
                    random.random_range(0.8..0.95),
                    vec![0.45; SIDE * SIDE],
                )
            }
            Self::Catalog => {
                let centre = [(); 2].map(|()| middle + 2.5 * normal(random));
                (
                    random.random_range(6.0..9.0),
                    centre,
                    random.random_range(0.05..0.3),
                    vec![0.92; SIDE * SIDE],
                )
            }
            Self::Street => {
                let radius = random.random_range(6.0..9.0);
                let centre = [(); 2].map(|()| random.random_range(radius..SIDE as f32 - radius));
                let contrast =
                    random.random_range(0.3..0.45) * if random.random() { 1.0 } else { -1.0 };
                let grain = (0..SIDE * SIDE).map(|_| 0.5 + 0.225 * normal(random)).collect();
                (radius, centre, 0.5 + contrast, Plane::new(SIDE, grain).blurred(1.5).into_values())
            }
        };
        let (sine, cosine) = random.random_range(-0.3f32..0.3).sin_cos();
        for (y, row) in values.as_chunks_mut::<SIDE>().0.iter_mut().enumerate() {
            let noise = [(); SIDE].map(|()| SENSOR_NOISE * normal(random));
            for (x, (value, noise)) in row.iter_mut().zip(noise).enumerate() {
                let (right, down) = (x as i32 as f32 + 0.5 - centre[0], y as f32 + 0.5 - centre[1]);
                let covered = covers(
                    shape,
                    cosine * right + sine * down,
                    cosine * down - sine * right,
                    radius,
                );
                *value = to_8_bits(if covered { shade } else { *value } + noise);
            }
        }
        Plane::new(SIDE, values)
    }
}

fn normal(random: &mut Random) -> f32 {
    random.sample(StandardNormal)
}

fn covers(shape: usize, x: f32, y: f32, radius: f32) -> bool {
    match shape {
        0 => x * x + y * y <= radius * radius,
        1 => x.abs().max(y.abs()) <= 0.8 * radius,
        _ => (y <= 0.6 * radius) & (y + radius >= 1.7 * x.abs()),
    }
}

fn to_8_bits(value: f32) -> f32 {
    // Adding 2^23 pushes the fraction out of a float: a rounding that vectorises everywhere.
    const WHOLE: f32 = 8_388_608.0;
    (value.clamp(0.0, 1.0) * 255.0 + WHOLE - WHOLE) / 255.0
}

/// HOG blocks of 4-pixel cells: their mean, their maximum, and the maximum in each quadrant.
pub(super) fn pooled_hog(image: &Plane) -> Vec<f32> {
    let Hog { columns, blocks } = Hog::new(image, 4);
    let middle = columns / 2;
    let mut pools = [[0.0f32; 36]; 6];
    let pool = |into: &mut [f32; 36], block: &[f32; 36]| {
        into.iter_mut()
            .zip(block)
            .for_each(|(most, &value)| *most = if value > *most { value } else { *most });
    };
    let share = 1.0 / blocks.len() as f32;
    for (y, row) in blocks.chunks_exact(columns).enumerate() {
        for (x, block) in row.iter().enumerate() {
            pools[0].iter_mut().zip(block).for_each(|(mean, value)| *mean += share * value);
            // The middle row and column belong to the quadrants on both sides.
            let (top, left, bottom, right) = (y <= middle, x <= middle, y >= middle, x >= middle);
            let belongs = [true, top && left, top && right, bottom && left, bottom && right];
            pools[1..]
                .iter_mut()
                .zip(belongs)
                .filter(|(_, belongs)| *belongs)
                .for_each(|(into, _)| pool(into, block));
        }
    }
    pools.as_flattened().to_vec()
}
