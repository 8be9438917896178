//! Colour thumbnails and histograms.

use image::RgbImage;

const LEVELS: usize = 4;

/// The mean colour of each cell on a `side` x `side` grid over a square image, from 0 to 1.
pub(super) fn thumbnail(image: &RgbImage, side: usize) -> Vec<f32> {
    let width = image.width() as usize;
    let cell = width / side;
    let mut means = Vec::with_capacity(side * side * 3);
    for band in image.chunks_exact(3 * width * cell) {
        let mut sums = vec![0u32; 3 * width];
        for row in band.chunks_exact(3 * width) {
            sums.iter_mut().zip(row).for_each(|(sum, &value)| *sum += u32::from(value));
        }
        for sums in sums.chunks_exact(3 * cell) {
            let channel = |c: usize| sums[c..].iter().step_by(3).sum::<u32>() as f32;
            means.extend((0..3).map(|c| channel(c) / (255 * cell * cell) as f32));
        }
    }
    means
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
