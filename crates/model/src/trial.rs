//! Images that a user's model is tried on before any of the data.

use vision::{Canvas, Plane};

/// The trial images run from dark to bright.
pub(crate) const TRIAL_IMAGES: u8 = 8;

/// Returns a dull image and a vivid one, which would change any statistic of a batch.
pub(crate) fn unlike_images(size: [usize; 2]) -> [Canvas; 2] {
    let image = trial_image(size, TRIAL_IMAGES / 2);
    [0.1, 10.0].map(|contrast| {
        image
            .map(|_, _, level| (Canvas::GREY + contrast * (level - Canvas::GREY)).clamp(0.0, 255.0))
    })
}

/// Noise on a slope, both different in each channel, so that no flip or swap leaves it unchanged.
pub(crate) fn trial_image([width, height]: [usize; 2], number: u8) -> Canvas {
    let brightness = 255.0 * f32::from(number) / f32::from(TRIAL_IMAGES - 1);
    Canvas([0, 1, 2].map(|channel| {
        let mut bytes = vec![0; 4 + width * height];
        blake3::Hasher::new().update(&[number, channel]).finalize_xof().fill(&mut bytes);
        let random: Vec<f32> = bytes.into_iter().map(|byte| f32::from(byte) - 127.5).collect();
        let [tint, across, down, contrast] = [0, 1, 2, 3].map(|place| random[place]);
        let level = |(place, noise): (usize, &f32)| {
            let [x, y] = [(place % width, width), (place / width, height)]
                .map(|(at, length)| at as f32 / length as f32 - 0.5);
            let level = brightness + tint / 2.0 + across * x + down * y + contrast * noise / 127.5;
            level.round().clamp(0.0, 255.0)
        };
        Plane::new(width, random[4..].iter().enumerate().map(level).collect())
    }))
}
