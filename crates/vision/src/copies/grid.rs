//! A square of values whose side is known to the compiler, so that its loops become vector code.

use multiversion::multiversion;

use super::affine::Affine;

#[derive(Clone)]
#[repr(align(64))]
pub(super) struct Grid<const N: usize>(pub [[f32; N]; N]);

/// The coordinate of a pixel's centre.
#[inline(always)]
pub(super) fn centre<const N: usize>(pixel: usize) -> f32 {
    (pixel as i32 as f32 + 0.5) / N as f32 - 0.5
}

/// Rounds a number that fits 16 bits. A cast would check its range, and so not be vectorised.
#[inline(always)]
pub(super) fn rounded(value: f32) -> i16 {
    (value + (3 << 22) as f32).to_bits() as i16
}

/// Hides from the compiler what becomes of these lanes, so that it computes them as whole vectors.
#[inline(always)]
pub(super) fn whole<Lanes>(lanes: Lanes) -> Lanes {
    std::hint::black_box(lanes)
}

/// In a loop over rows, this keeps the compiler from vectorising down the columns with slow gathers.
#[inline(always)]
pub(super) fn row_by_row() {
    std::hint::black_box(());
}

/// Adds the halves until one number is left, which takes few vector instructions.
#[inline(always)]
pub(super) fn total<const N: usize>(lanes: [f32; N]) -> f32 {
    let mut lanes = whole(lanes);
    for width in [32, 16, 8, 4, 2, 1] {
        if width < N {
            for x in 0..width {
                lanes[x] += lanes[x + width];
            }
        }
    }
    lanes[0]
}

impl<const N: usize> Grid<N> {
    #[inline(always)]
    pub fn from_fn(value: impl Fn(usize, usize) -> f32) -> Self {
        let mut rows = [[0.0; N]; N];
        for (y, row) in rows.iter_mut().enumerate() {
            row_by_row();
            for (x, cell) in row.iter_mut().enumerate() {
                *cell = value(y, x);
            }
        }
        Self(rows)
    }

    pub fn from_bytes(bytes: &[u8]) -> Self {
        let rows = &bytes.as_chunks::<N>().0[..N];
        Self::from_fn(|y, x| rows[y][x].into())
    }

    /// 1 where all the `warps` lead at least `margin` inside an image, and 0 elsewhere.
    pub fn inside(warps: &[Affine; 3], margin: f32) -> Self {
        inside(warps, margin)
    }

    /// The mean of each four pixels.
    pub fn halved<const HALF: usize>(&self) -> Grid<HALF> {
        assert!(2 * HALF == N);
        let pair = |y: usize, x: usize| self.0[2 * y][x] + self.0[2 * y + 1][x];
        Grid::from_fn(|y, x| (pair(y, 2 * x) + pair(y, 2 * x + 1)) / 4.0)
    }

    #[inline(always)]
    pub fn map(&self, change: impl Fn(f32) -> f32) -> Self {
        Self::from_fn(|y, x| change(self.0[y][x]))
    }

    #[inline(always)]
    pub fn zip(&self, other: &Self, combine: impl Fn(f32, f32) -> f32) -> Self {
        Self::from_fn(|y, x| combine(self.0[y][x], other.0[y][x]))
    }

    /// The order of the sums is fixed, so that every processor gives the same bits.
    #[inline(always)]
    pub fn dot(&self, other: &Self) -> f32 {
        let mut lanes = [0.0; N];
        for (a, b) in self.0.iter().zip(&other.0) {
            for x in 0..N {
                lanes[x] += a[x] * b[x];
            }
        }
        total(lanes)
    }

    /// What lies where `warp` leads, by bilinear interpolation. The edge pixels go on for ever.
    pub fn warped<const M: usize>(&self, warp: &Affine) -> Grid<M> {
        warped(&self.0, warp)
    }

    /// Filters both axes with these weights for the pixel and those one and two `step`s away.
    pub fn blurred(&self, taps: [f32; 3], step: usize) -> Self {
        blurred(self, [taps; 2], step)
    }

    /// Blurs by these variances across and down, in squared pixels, up to 2.
    pub fn softened(&self, variances: [f32; 2]) -> Self {
        let taps = |variance: f32| {
            let far = (variance.min(2.0) - 0.5).max(0.0) / 7.5;
            let near = variance.min(0.5) / 2.0 - far / 4.0;
            [1.0 - 2.0 * (near + far), near, far]
        };
        blurred(self, variances.map(taps), 1)
    }

    /// Central differences across and down, per unit of the coordinates.
    #[inline(always)]
    pub fn slopes(&self) -> [Self; 2] {
        let (flat, scale) = (self.0.as_flattened(), N as f32 / 2.0);
        let mut across = Self([[0.0; N]; N]);
        for ((slope, after), before) in
            across.0.as_flattened_mut()[1..].iter_mut().zip(&flat[2..]).zip(flat)
        {
            *slope = scale * (after - before);
        }
        for row in &mut across.0 {
            (row[0], row[N - 1]) = (row[1], row[N - 2]);
        }
        let down = Self::from_fn(|y, x| {
            let y = y.clamp(1, N - 2);
            scale * (self.0[y + 1][x] - self.0[y - 1][x])
        });
        [across, down]
    }
}

#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
fn inside<const N: usize>(warps: &[Affine; 3], margin: f32) -> Grid<N> {
    Grid::from_fn(|y, x| {
        let mut furthest = 0.0f32;
        for warp in warps {
            let [x, y] = warp.apply(centre::<N>(x), centre::<N>(y));
            furthest = furthest.max(x.abs()).max(y.abs());
        }
        if furthest <= 0.5 - margin { 1.0 } else { 0.0 }
    })
}

/// Only the fetching of each two neighbours is left to scalar code.
#[multiversion(targets("x86_64+avx512bw", "x86_64+avx2"))]
pub(super) fn warped<T: Copy + Default + Into<f32>, const N: usize, const M: usize>(
    source: &[[T; N]; N],
    warp: &Affine,
) -> Grid<M> {
    let (mut corners, mut across, mut down) = ([[0u16; M]; M], [[0.0; M]; M], [[0.0; M]; M]);
    for y in 0..M {
        row_by_row();
        for x in 0..M {
            let pixel = |place: f32| {
                let (place, last) = ((place + 0.5) * N as f32 - 0.5, N as f32 - 1.001);
                let place = if place > 0.0 { place } else { 0.0 };
                if place < last { place } else { last }
            };
            let [from_x, from_y] = warp.apply(centre::<M>(x), centre::<M>(y));
            let (from_x, from_y) = (pixel(from_x), pixel(from_y));
            let (left, top) = (from_x.floor(), from_y.floor());
            corners[y][x] = (rounded(top * N as f32 + left) as u16).min((N * N - N - 2) as u16);
            (across[y][x], down[y][x]) = (from_x - left, from_y - top);
        }
    }
    let flat = source.as_flattened();
    let (mut above, mut below) = ([[[T::default(); 2]; M]; M], [[[T::default(); 2]; M]; M]);
    let pairs = above.as_flattened_mut().iter_mut().zip(below.as_flattened_mut());
    for ((above, below), &corner) in pairs.zip(corners.as_flattened()) {
        let around = &flat[corner.into()..][..N + 2];
        above.copy_from_slice(&around[..2]);
        below.copy_from_slice(&around[N..]);
    }
    Grid::from_fn(|y, x| {
        let mix = |[left, right]: [T; 2]| left.into() + across[y][x] * (right.into() - left.into());
        let (above, below) = (mix(above[y][x]), mix(below[y][x]));
        above + down[y][x] * (below - above)
    })
}

#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
fn blurred<const N: usize>(grid: &Grid<N>, [across, down]: [[f32; 3]; 2], step: usize) -> Grid<N> {
    const PADDING: usize = 16;
    #[repr(align(64))]
    struct Padded<const N: usize>([[[f32; N]; 2]; N]);
    assert!(2 * step <= PADDING && 2 * PADDING <= N);
    let [centre, near, far] = down;
    let padded = &mut Padded([[[0.0; N]; 2]; N]).0;
    for (y, line) in padded.iter_mut().enumerate() {
        row_by_row();
        let row = |steps: isize| &grid.0[y.saturating_add_signed(steps * step as isize).min(N - 1)];
        let (a, b, c, d, e) = (row(-2), row(-1), row(0), row(1), row(2));
        let line = line.as_flattened_mut();
        for x in 0..N {
            line[PADDING + x] = centre * c[x] + near * (b[x] + d[x]) + far * (a[x] + e[x]);
        }
    }
    for line in padded.iter_mut().map(|line| line.as_flattened_mut()) {
        let (first, last) = (line[PADDING], line[PADDING + N - 1]);
        line[..PADDING].fill(first);
        line[PADDING + N..][..PADDING].fill(last);
    }
    let ([centre, near, far], mut rows) = (across, [[0.0; N]; N]);
    for (row, line) in rows.iter_mut().zip(padded) {
        row_by_row();
        let from = |steps: usize| &line.as_flattened()[PADDING - 2 * step + steps * step..][..N];
        let (a, b, c, d, e) = (from(0), from(1), from(2), from(3), from(4));
        for x in 0..N {
            row[x] = centre * c[x] + near * (b[x] + d[x]) + far * (a[x] + e[x]);
        }
    }
    Grid(rows)
}
