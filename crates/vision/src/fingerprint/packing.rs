//! Compresses a sharp thumbnail for the cache. No level changes, since even rounding loses copies.
//!
//! A pixel is predicted to differ from the one above as the pixel before it does, and zstd codes the
//! errors.

use std::cell::RefCell;

use zstd::bulk::{Compressor, Decompressor};
use zstd::zstd_safe::CParameter;

use crate::picture::SMALL_SIDE as SIDE;

const HAS_MEMORY: &str = "there is memory for zstd";
thread_local! {
    static COMPRESSOR: RefCell<Compressor<'static>> = RefCell::new({
        let mut compressor = Compressor::new(1).expect(HAS_MEMORY);
        // Shorter repeats occur by chance, and cost more than their bytes.
        compressor.set_parameter(CParameter::MinMatch(7)).expect("zstd allows this length");
        compressor
    });
    static DECOMPRESSOR: RefCell<Decompressor<'static>> =
        RefCell::new(Decompressor::new().expect(HAS_MEMORY));
}

/// The `head` is kept as it is.
pub(super) fn pack(head: &[u8], levels: &[u8]) -> Vec<u8> {
    let (mut plain, mut above) = (head.to_vec(), &[0; SIDE]);
    for row in levels.as_chunks::<SIDE>().0 {
        let rises: [u8; SIDE] = std::array::from_fn(|x| row[x].wrapping_sub(above[x]));
        plain.push(rises[0]);
        plain.extend(rises.windows(2).map(|pair| pair[1].wrapping_sub(pair[0])));
        above = row;
    }
    COMPRESSOR.with_borrow_mut(|compressor| compressor.compress(&plain)).expect(HAS_MEMORY)
}

/// Returns the head, which has this length, and the levels.
pub(super) fn unpack(packed: &[u8], head: usize) -> (Vec<u8>, Vec<u8>) {
    let length = head + SIDE * SIDE;
    let plain =
        DECOMPRESSOR.with_borrow_mut(|decompressor| decompressor.decompress(packed, length));
    let mut plain = plain.expect("the cache checks what it gives back");
    let (mut levels, mut above) = (plain.split_off(head), [0u8; SIDE]);
    for row in levels.as_chunks_mut::<SIDE>().0 {
        let mut rise = 0u8;
        for (level, above) in row.iter_mut().zip(above) {
            rise = rise.wrapping_add(*level);
            *level = above.wrapping_add(rise);
        }
        above = *row;
    }
    (plain, levels)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_level_comes_back_from_fewer_bytes() {
        let level = |pixel: usize| match (pixel / SIDE, pixel % SIDE) {
            (y @ ..24, x) => (100 + x / 4 + y % 2) as u8,
            (y, x) => ((x / 3 * 97) ^ (y / 3 * 61)) as u8,
        };
        let levels = Vec::from_iter((0..SIDE * SIDE).map(level));
        let packed = pack(b"head", &levels);
        assert!(packed.len() < levels.len() / 2);
        assert_eq!(unpack(&packed, 4), (b"head".into(), levels));
    }
}
