//! Colour thumbnails and histograms.

use image::RgbImage;

const LEVELS: usize = 4;

/// The mean colour of each cell on a `side` x `side` grid over a square image, from 0 to 1.
pub(super) fn thumbnail(image: &RgbImage, side: usize) -> Vec<f32> {
    let width = image.width() as usize;
    let cell = width / side;
    let (mut means, mut sums) = (Vec::with_capacity(side * side), vec![0u32; 3 * width]);
    for band in image.chunks_exact(3 * width * cell) {
        sums.fill(0);
        for row in band.chunks_exact(3 * width) {
            sums.iter_mut().zip(row).for_each(|(sum, &value)| *sum += u32::from(value));
        }
        means.extend(sums.as_chunks::<3>().0.chunks_exact(cell).map(|columns| {
            let add =
                |[r, g, b]: [u32; 3], next: &[u32; 3]| [r + next[0], g + next[1], b + next[2]];
            columns.iter().fold([0; 3], add).map(|sum| sum as f32 / (255 * cell * cell) as f32)
        }));
    }
    means.into_flattened()
}

/// A joint histogram of red, green and blue.
pub(super) fn histogram(image: &RgbImage) -> Vec<f32> {
    let mut counts = [0; LEVELS * LEVELS * LEVELS];
    for pixel in image.as_chunks::<3>().0 {
        let [r, g, b] = pixel.map(|value| usize::from(value) * LEVELS / 256);
        counts[(r * LEVELS + g) * LEVELS + b] += 1;
    }
    super::root_shares(&counts)
}
