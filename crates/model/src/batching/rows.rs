//! Puts images into the rows of a batch, and takes the answers out of them.

use rten::Value;
use rten_tensor::prelude::*;
use rten_tensor::{Tensor, TensorView};

/// Two outputs agree if they differ by less than this share of their size, or this share of the
/// largest. That is more than the order of a sum changes, and less than a step of 8 bits.
const TOLERANCE: f32 = 1e-4;
const TOLERANCE_OF_LARGEST: f32 = 1e-6;

/// Joins batches of one image into a batch of so many rows. Copies of the last fill the rest.
pub(crate) fn stacked(images: &[&Value], rows: usize) -> Value {
    match images[0] {
        Value::UInt8Tensor(_) => stacked_as::<u8>(images, rows).into(),
        _ => stacked_as::<f32>(images, rows).into(),
    }
}

fn stacked_as<'a, Number: Copy + 'a>(images: &[&'a Value], rows: usize) -> Tensor<Number>
where
    TensorView<'a, Number>: TryFrom<&'a Value>,
{
    let values = |row: usize| {
        let image = TensorView::try_from(images[row.min(images.len() - 1)]).ok();
        image.and_then(|image| image.data()).expect("a model's images are alike, and in one piece")
    };
    let shape = [&[rows], &images[0].shape()[1..]].concat();
    Tensor::from_data(&shape[..], Vec::from_iter((0..rows).map(values)).concat())
}

/// Returns one row of an output as a batch of one, if the output has so many `rows`.
pub(super) fn row(output: &Tensor<f32>, place: usize, rows: usize) -> Option<Tensor<f32>> {
    (output.shape().first() == Some(&rows))
        .then(|| output.slice_axis(0, place..place + 1).to_tensor())
}

pub(super) fn agree(first: &[Tensor<f32>], second: &[Tensor<f32>]) -> bool {
    first.iter().zip(second).all(|(first, second)| {
        let sizes = first.iter().map(|value| value.abs()).filter(|size| size.is_finite());
        let floor = TOLERANCE_OF_LARGEST * sizes.fold(0.0, f32::max);
        let is_near = |(a, b): (&f32, &f32)| {
            a.to_bits() == b.to_bits() || (a - b).abs() <= TOLERANCE * a.abs().min(b.abs()) + floor
        };
        first.shape() == second.shape() && first.iter().zip(second.iter()).all(is_near)
    })
}
