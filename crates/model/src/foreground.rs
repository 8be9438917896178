//! A guess at where an image's object is, from the backbone's patch features.

use vision::{Picture, Plane};

use crate::backbone::Backbone;
use crate::dinov2::{self, GRID, WIDTH};
use crate::embed::Embed;
use crate::{Batcher, Device, Error, Normalisation, Weights};

const ROUNDS: usize = 10;

pub struct Foreground(Backbone);

impl Foreground {
    pub fn new(weights: Weights, device: Device) -> Result<Self, Error> {
        let write = dinov2::write_token_graph;
        let backbone = Backbone::new(weights, write, Normalisation::IMAGENET, device);
        backbone.load().map(|()| Self(backbone))
    }

    pub fn batcher(&self) -> &Batcher {
        self.0.batcher()
    }

    /// One value for each patch, above zero on the object.
    ///
    /// The patches fall into two clusters, which start from the border and the rest.
    pub fn estimate(&self, picture: Picture) -> Result<Plane, Error> {
        let ticket = self.0.submit(&picture);
        drop(picture);
        let tokens = self.0.vector(ticket.wait())?;
        let patches = &tokens.as_chunks::<WIDTH>().0[1..];
        let is_border = |patch: usize| {
            [patch % GRID, patch / GRID].iter().any(|&index| index == 0 || index == GRID - 1)
        };
        let mut leads: Vec<f32> =
            (0..patches.len()).map(|patch| if is_border(patch) { -1.0 } else { 1.0 }).collect();
        let dot =
            |a: &[f32; WIDTH], b: &[f32; WIDTH]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f32>();
        for _ in 0..ROUNDS {
            let [ground, object] = [false, true].map(|is_object| {
                let mut sum = [0.0; WIDTH];
                for (patch, _) in
                    patches.iter().zip(&leads).filter(|(_, lead)| (**lead > 0.0) == is_object)
                {
                    sum.iter_mut().zip(patch).for_each(|(sum, value)| *sum += value);
                }
                let length = dot(&sum, &sum).sqrt().max(f32::MIN_POSITIVE);
                sum.map(|value| value / length)
            });
            leads = patches.iter().map(|patch| dot(patch, &object) - dot(patch, &ground)).collect();
        }
        Ok(Plane::new(GRID, leads))
    }
}
