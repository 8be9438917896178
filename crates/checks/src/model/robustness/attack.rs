//! A search for a small perturbation that changes the prediction, from the model's scores alone.
//!
//! It is the Square Attack (Andriushchenko and others, 2020), with a radius that adapts.

use std::ops::Range;

use corpus::Result;
use evaluation::ModelUnderTest;
use evaluation::inference::Case;
use rand::RngExt;
use vision::Canvas;

/// Radii are in grey levels of 255.
const FIRST_RADIUS: f32 = 4.0;
pub(super) const LARGEST_RADIUS: f32 = 64.0;
/// The bisections of the radius after each success.
const HALVINGS: usize = 4;
/// The search then goes on at this share of the radius that succeeded.
const SHRINKAGE: f32 = 0.8;
/// Until the first success, the radius doubles after each of this many parts of the passes.
const STAGES: usize = 8;
/// The side of a square, as a share of the image's shorter side.
const SQUARE_SIDES: Range<f32> = 0.15..0.6;

/// Returns the smallest L-infinity radius at which it found a wrong prediction.
pub(super) fn smallest(
    under_test: &ModelUnderTest,
    case: &Case,
    canvas: &Canvas,
    passes: usize,
) -> Result<Option<f32>> {
    let ([width, height], mut random) = (canvas.size(), under_test.random(case, "attack"));
    let margin = |signs: &[[bool; 3]], radius: f32| {
        let moved = canvas.map(|channel, place, level| {
            (level + if signs[place][channel] { radius } else { -radius }).clamp(0.0, 255.0)
        });
        under_test.logits_of(case, &moved).map(|logits| under_test.margin(case, &logits))
    };
    let stripes: Vec<[bool; 3]> = (0..width).map(|_| random.random()).collect();
    let (mut signs, mut radius, mut best, mut found) =
        (stripes.repeat(height), FIRST_RADIUS, f32::MAX, None);
    let mut spent = 0;
    while spent < passes {
        let mut tried = signs.clone();
        let side = ((random.random_range(SQUARE_SIDES) * width.min(height) as f32) as usize).max(1);
        let ([left, top], sign) =
            ([width, height].map(|length| random.random_range(0..=length - side)), random.random());
        (top..top + side).for_each(|row| tried[row * width + left..][..side].fill(sign));
        let reached = margin(&tried, radius)?;
        if reached < best {
            (signs, best) = (tried, reached);
        }
        spent += 1;
        if best < 0.0 {
            let mut withstood = 0.0;
            for _ in 0..HALVINGS {
                let between = (withstood + radius) / 2.0;
                if margin(&signs, between)? < 0.0 {
                    radius = between;
                } else {
                    withstood = between;
                }
            }
            (found, spent) = (Some(radius), spent + HALVINGS + 1);
            radius *= SHRINKAGE;
            best = margin(&signs, radius)?;
        } else if found.is_none()
            && spent % (passes / STAGES).max(1) == 0
            && radius < LARGEST_RADIUS
        {
            (radius, spent) = (2.0 * radius, spent + 1);
            best = margin(&signs, radius)?;
        }
    }
    Ok(found)
}
