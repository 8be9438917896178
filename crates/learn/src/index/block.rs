//! Points laid out by dimension, so that one vector instruction serves many of them.

pub(super) const LANES: usize = 64;

#[derive(Clone)]
#[repr(align(64))]
pub(super) struct Block<const N: usize>([[i8; LANES]; N]);

impl<const N: usize> Block<N> {
    /// The last block is filled up with zeros.
    pub fn all<'a>(points: impl ExactSizeIterator<Item = &'a [i8; N]>) -> Vec<Self> {
        let mut blocks = vec![Self([[0; LANES]; N]); points.len().div_ceil(LANES)];
        for (place, point) in points.enumerate() {
            for (row, &value) in blocks[place / LANES].0.iter_mut().zip(point) {
                row[place % LANES] = value;
            }
        }
        blocks
    }

    /// Adds each point's dot product with the `query` to its sum. The sums wrap beyond 16 bits,
    /// which vectors of a length up to 180 do not reach.
    #[inline(always)]
    pub fn dots(&self, query: &[i8; N], mut sums: [i16; LANES]) -> [i16; LANES] {
        const { assert!(N.is_multiple_of(4)) };
        for (rows, weights) in self.0.as_chunks::<4>().0.iter().zip(query.as_chunks::<4>().0) {
            for lane in 0..LANES {
                let term = |i: usize| i16::from(weights[i]).wrapping_mul(i16::from(rows[i][lane]));
                let halves = [term(0).wrapping_add(term(1)), term(2).wrapping_add(term(3))];
                sums[lane] = sums[lane].wrapping_add(halves[0].wrapping_add(halves[1]));
            }
        }
        sums
    }
}
