//! Generated datasets, with a bias planted or without.

use image::codecs::jpeg::JpegEncoder;
use image::{Rgb, RgbImage};
use learn::{Random, random};
use npyz::WriterBuilder;
use rand::RngExt;
use rand_distr::StandardNormal;

use crate::Sandbox;

#[derive(Clone, Copy)]
pub struct Camera {
    pub brightness: f32,
    pub quality: u8,
}

pub const USUAL: Camera = Camera { brightness: 1.0, quality: 90 };

/// A lying or a standing bar on a noisy ground of random colour.
pub fn photo(standing: bool, camera: Camera, random: &mut Random) -> Vec<u8> {
    let ground: [f32; 3] = std::array::from_fn(|_| random.random_range(120.0..200.0));
    let [x0, y0]: [u32; 2] = std::array::from_fn(|_| random.random_range(18..30));
    let (wide, high) = if standing { (4, 15) } else { (15, 4) };
    let image = RgbImage::from_fn(48, 48, |x, y| {
        let shade = if x.abs_diff(x0) < wide && y.abs_diff(y0) < high { 0.3 } else { 1.0 };
        Rgb(ground.map(|level| {
            (camera.brightness * (shade * level + random.random_range(-12.0..12.0))) as u8
        }))
    });
    let mut jpeg = Vec::new();
    image.write_with_encoder(JpegEncoder::new_with_quality(&mut jpeg, camera.quality)).unwrap();
    jpeg
}

impl Sandbox {
    /// Class folders `lying` and `standing`.
    pub fn photos(&self, name: &str, count: usize, camera: Camera) {
        let mut random = random(0, name);
        for i in 0..count {
            let class = ["lying", "standing"][i % 2];
            self.write(
                format!("{name}/{class}/{i:04}.jpg"),
                photo(i % 2 == 1, camera, &mut random),
            );
        }
    }

    /// `NAME.csv` without images and `NAME.npy`. Returns the arguments that name them.
    pub fn embeddings(&self, name: &str, rows: &[(usize, Vec<f32>)]) -> String {
        let labels: String = rows.iter().map(|(class, _)| format!("c{class}\n")).collect();
        self.write(format!("{name}.csv"), format!("label\n{labels}"));
        let (mut bytes, shape) = (Vec::new(), [rows.len() as u64, rows[0].1.len() as u64]);
        let mut writer = npyz::WriteOptions::<f32>::new()
            .default_dtype()
            .shape(&shape)
            .writer(&mut bytes)
            .begin_nd()
            .unwrap();
        writer.extend(rows.iter().flat_map(|(_, vector)| vector.iter().copied())).unwrap();
        writer.finish().unwrap();
        self.write(format!("{name}.npy"), bytes);
        format!("{name}.csv --embeddings {name}.npy")
    }

    /// Unit Gaussians in eight dimensions, whose first two have the mean that `centre` gives a class.
    pub fn gaussians(
        &self,
        name: &str,
        counts: &[usize],
        centre: impl Fn(usize) -> [f32; 2],
    ) -> String {
        let mut random = random(0, name);
        let classes =
            counts.iter().enumerate().flat_map(|(class, &count)| std::iter::repeat_n(class, count));
        let row = |class| {
            let value = |axis| {
                centre(class).get(axis).unwrap_or(&0.0) + random.sample::<f32, _>(StandardNormal)
            };
            (class, (0..8).map(value).collect())
        };
        self.embeddings(name, &classes.map(row).collect::<Vec<_>>())
    }
}

/// Two classes at -1 and 1: the best possible accuracy is Phi(1) = 0.841.
pub fn either_side(class: usize) -> [f32; 2] {
    [2.0 * class as f32 - 1.0, 0.0]
}

/// Overlapping discs of random colour, which have the edges and variety of a photo.
pub fn landscape(seed: usize, width: u32, height: u32) -> RgbImage {
    let mut random = random(seed as u64, "landscape");
    let mut image = RgbImage::from_pixel(width, height, Rgb([128; 3]));
    for _ in 0..90 * width.div_ceil(height) {
        let (x0, y0) = (random.random_range(0..width), random.random_range(0..height));
        let (radius, colour) = (
            random.random_range(height / 16..height / 4),
            Rgb(std::array::from_fn(|_| random.random_range(20..220))),
        );
        for x in x0.saturating_sub(radius)..width.min(x0 + radius) {
            for y in (0..height)
                .filter(|y| x.abs_diff(x0).pow(2) + y.abs_diff(y0).pow(2) < radius * radius)
            {
                image.put_pixel(x, y, colour);
            }
        }
    }
    image
}

impl Sandbox {
    /// Unit Gaussians in eight dimensions. Each cluster has a class, a size and its first means.
    pub fn clusters(&self, name: &str, clusters: &[(usize, usize, &[f32])]) -> String {
        let (mut random, mut rows) = (random(0, name), Vec::new());
        let members =
            clusters.iter().flat_map(|&(class, size, centre)| vec![(class, centre); size]);
        for (class, centre) in members {
            let value =
                |axis| centre.get(axis).unwrap_or(&0.0) + random.sample::<f32, _>(StandardNormal);
            rows.push((class, (0..8).map(value).collect()));
        }
        self.embeddings(name, &rows)
    }
}
