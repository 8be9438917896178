//! The arithmetic in one pass through a model. Unlike its time, that is the same on every run.

use rten_tensor::prelude::*;
use vision::Canvas;

use crate::Network;
use crate::onnx_file::{OnnxFile, operator};

impl Network {
    /// Those of its convolutions and matrix products, for this image.
    pub fn multiply_adds(&self, image: &Canvas) -> Option<f64> {
        let mut file = OnnxFile::read(&self.path).ok()?;
        // Each product's output, and the operand whose shape tells the terms of each of its sums.
        let products = file.graph.node.iter().filter_map(|node| {
            let operand = match operator(node) {
                "Conv" | "ConvInteger" | "ConvTranspose" => 1,
                "MatMul" | "MatMulInteger" | "Gemm" => 0,
                _ => return None,
            };
            Some((node.output.first()?.clone(), node.input.get(operand)?.clone(), operand == 1))
        });
        let products: Vec<_> = products.collect();
        file.graph.output.clear();
        for (place, (output, operand, _)) in products.iter().enumerate() {
            file.add_output("Shape", output, &format!("secondpoll_output_{place}"));
            file.add_output("Shape", operand, &format!("secondpoll_operand_{place}"));
        }
        let runtime = file.load_on(self.device).ok()?;
        let shapes = runtime.all_outputs(image, &self.preprocessing).ok()?;
        let count =
            |(shapes, (.., is_convolution)): (&[rten_tensor::Tensor<f32>], &(_, _, bool))| {
                let [output, operand] = [0, 1].map(|side| shapes[side].to_vec());
                let skipped = if *is_convolution { 1 } else { operand.len().saturating_sub(1) };
                output
                    .iter()
                    .chain(operand.iter().skip(skipped))
                    .map(|&side| f64::from(side))
                    .product::<f64>()
            };
        Some(shapes.chunks(2).zip(&products).map(count).sum())
    }
}
