//! Ten ways to degrade a picture by a measured amount, and how much of each a picture already has.

use image::codecs::jpeg::JpegEncoder;
use rand::{Rng, RngExt};
use rand_distr::StandardNormal;

use crate::{Canvas, Header, Plane, decode};

/// Of sRGB, near enough: a stop of light changes a level by the root of two with this power.
const GAMMA: f32 = 2.2;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stress {
    Blur,
    Noise,
    Darkness,
    Contrast,
    ColourCast,
    Jpeg,
    LowResolution,
    Rotation,
    Shift,
    Occlusion,
}

use Stress::*;

impl Stress {
    pub const ALL: [Self; 10] = [
        Blur,
        Noise,
        Darkness,
        Contrast,
        ColourCast,
        Jpeg,
        LowResolution,
        Rotation,
        Shift,
        Occlusion,
    ];

    /// Returns the stress's name and unit.
    pub fn words(self) -> [&'static str; 2] {
        match self {
            Blur => ["blur", "pixels of sigma"],
            Noise => ["noise", "grey levels of sigma"],
            Darkness => ["darkness", "stops"],
            Contrast => ["low contrast", "halvings"],
            ColourCast => ["colour cast", "stops, red to blue"],
            Jpeg => ["JPEG loss", "times that of quality 50"],
            LowResolution => ["low resolution", "halvings"],
            Rotation => ["rotation", "degrees"],
            Shift => ["shift", "% of the side"],
            Occlusion => ["occlusion", "% of the area"],
        }
    }

    /// A level that a person would hardly mind, on a canvas of this size. Sixteen times it is the most.
    pub fn mild(self, [width, height]: [usize; 2]) -> f32 {
        match self {
            Blur => (width.min(height) as f32 / 224.0).max(0.5),
            Noise => 8.0,
            Darkness | ColourCast => 0.5,
            Contrast | LowResolution => 0.375,
            Jpeg => 1.0,
            Rotation | Occlusion => 5.0,
            Shift => 4.0,
        }
    }

    /// The same `random` gives the same direction or place at every level. The result is in 8 bits.
    pub fn apply(self, canvas: &Canvas, level: f32, random: &mut impl Rng) -> Canvas {
        let (size, sign) = (canvas.size(), if random.random() { 1.0 } else { -1.0 });
        let ([width, height], gain) =
            (size.map(|side| side as f32), |stops: f32| (stops / GAMMA).exp2());
        let changed = match self {
            Blur => Canvas(
                canvas.0.each_ref().map(|plane| plane.blurred(level.min(width.min(height) / 4.0))),
            ),
            Noise => {
                canvas.map(|_, _, value| value + level * random.sample::<f32, _>(StandardNormal))
            }
            Darkness | ColourCast => {
                let gains = if self == Darkness {
                    [-level; 3]
                } else {
                    [sign * level / 2.0, 0.0, -sign * level / 2.0]
                }
                .map(gain);
                canvas.map(|channel, _, value| value * gains[channel])
            }
            Contrast => {
                let (means, kept) =
                    (canvas.0.each_ref().map(|plane| mean(plane, |value| value)), (-level).exp2());
                canvas.map(|channel, _, value| means[channel] + kept * (value - means[channel]))
            }
            Jpeg => {
                let (mut bytes, quality) =
                    (Vec::new(), if level < 1.0 { 100.0 - 50.0 * level } else { 50.0 / level });
                let encoder = JpegEncoder::new_with_quality(&mut bytes, quality.round() as u8);
                canvas
                    .to_picture()
                    .pixels()
                    .write_with_encoder(encoder)
                    .expect("it encodes into memory");
                Canvas::of(&decode(&bytes, u32::MAX).expect("it was just encoded").1, size)
            }
            LowResolution => {
                let [width, height] =
                    [width, height].map(|side| (side / level.exp2()).round().max(1.0) as u32);
                Canvas::of(&canvas.to_picture().squeezed(width, height).into(), size)
            }
            Rotation => {
                let ((sine, cosine), [x0, y0]) = (
                    (sign * level).to_radians().sin_cos(),
                    [width, height].map(|side| (side - 1.0) / 2.0),
                );
                warped(canvas, |x, y| {
                    [
                        x0 + cosine * (x - x0) - sine * (y - y0),
                        y0 + sine * (x - x0) + cosine * (y - y0),
                    ]
                })
            }
            Shift => {
                let (down, across) = (std::f32::consts::TAU * random.random::<f32>()).sin_cos();
                let [across, down] =
                    [across * width, down * height].map(|side| (side * level / 100.0).round());
                warped(canvas, |x, y| [x + across, y + down])
            }
            Occlusion => {
                let side = (level / 100.0).sqrt();
                let [columns, rows] = [width, height].map(|length| {
                    let start = random.random::<f32>() * (1.0 - side) * length;
                    start as usize..(start + side * length) as usize
                });
                let is_seen = |place: usize| {
                    !(columns.contains(&(place % size[0])) && rows.contains(&(place / size[0])))
                };
                canvas.faded(
                    &(0..size[0] * size[1])
                        .map(|place| f32::from(is_seen(place)))
                        .collect::<Vec<_>>(),
                )
            }
        };
        changed.map(|_, _, value| f32::from((value + 0.5) as u8))
    }

    /// A reading that rises with this stress. Pose and occlusion cannot be read off a picture.
    pub fn gauge(self, canvas: &Canvas, header: &Header) -> Option<f64> {
        let (green, light) = (&canvas.0[1], |plane| mean(plane, |value| value).max(0.5));
        let [width, height] = canvas.size();
        (width.min(height) > 8).then_some(())?;
        let enlargement = ((width * height) as f64 / header.pixels()).sqrt() as f32;
        let reading = match self {
            // The energy of an edge falls as one over its blur. A first blur removes the noise.
            Blur => {
                let energy = |sigma: f32| {
                    let (across, down) = green.blurred(sigma).gradients();
                    mean(&across, |value| value * value) + mean(&down, |value| value * value) + 1e-6
                };
                let ratio = (energy(1.0) / energy(2.0)).powi(2).max(1.001);
                ((4.0 - ratio) / (ratio - 1.0)).max(0.0)
            }
            // Immerkær's filter leaves little but noise, and the median overlooks the edges.
            Noise => {
                let rest =
                    green.filtered_across(&[1.0, -2.0, 1.0]).filtered_down(&[1.0, -2.0, 1.0]);
                let mut sizes: Vec<f32> = rest.values().iter().map(|value| value.abs()).collect();
                (*sizes.select_nth_unstable_by(width * height / 2, f32::total_cmp).1
                    / (6.0 * 0.6745))
                    .powi(2)
            }
            Darkness => -GAMMA * light(green).log2(),
            Contrast => {
                let level = light(green);
                -(mean(green, |value| (value - level).powi(2)).sqrt().max(0.5) / level).log2()
            }
            ColourCast => GAMMA * (light(&canvas.0[0]) / light(&canvas.0[2])).log2().abs(),
            // Shrinking a picture hides its loss.
            Jpeg => {
                match header.jpeg_quality.filter(|_| enlargement > 0.7).map_or(100.0, f32::from) {
                    quality @ 50.0.. => 2.0 - quality / 50.0,
                    quality => 50.0 / quality,
                }
            }
            LowResolution => enlargement.log2().max(0.0),
            Rotation | Shift | Occlusion => return None,
        };
        Some(reading.into())
    }

    /// The level that raises the gauge by this much. Blur and noise add up as squares.
    pub fn level_of(self, rise: f64) -> f64 {
        if matches!(self, Blur | Noise) { rise.max(0.0).sqrt() } else { rise.max(0.0) }
    }
}

fn mean(plane: &Plane, of: impl Fn(f32) -> f32) -> f32 {
    (plane.values().iter().map(|&value| f64::from(of(value))).sum::<f64>()
        / plane.values().len() as f64) as f32
}

fn warped(canvas: &Canvas, source: impl Fn(f32, f32) -> [f32; 2]) -> Canvas {
    let [width, height] = canvas.size();
    let places = (0..height).flat_map(|y| (0..width).map(move |x| (x as f32, y as f32)));
    let sources: Vec<[f32; 2]> = places.map(|(x, y)| source(x, y)).collect();
    canvas.map(|channel, place, _| canvas.0[channel].between(sources[place][0], sources[place][1]))
}
