//! The arithmetic in one pass through a model. Unlike its time, that is the same on every run.

use rten_onnx::onnx::NodeProto;
use rten_tensor::prelude::*;
use vision::Canvas;

use crate::graph::Attribute;
use crate::onnx_file::{OnnxFile, named, operator};
use crate::runtime::Wanted;
use crate::{Device, Network};

const LIST: &str = "secondpoll_list";
const SHAPES: &str = "secondpoll_shapes";

impl Network {
    /// Those of its convolutions and matrix products, for a batch of `least_rows` such images.
    pub fn multiply_adds(&self, image: &Canvas) -> Option<f64> {
        let elsewhere = Some(self.device).filter(|&device| device != Device::Cpu);
        self.count_on(Device::Cpu, image).or_else(|| self.count_on(elsewhere?, image))
    }

    fn count_on(&self, device: Device, image: &Canvas) -> Option<f64> {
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
        give_only_shapes(&mut file, products.iter().flat_map(|product| [&product.0, &product.1]));
        let runtime = file.load_on(device, Wanted::All).ok()?;
        let listed = runtime.run(image, &self.preprocessing).ok()?.pop()?.to_vec();
        let mut listed = listed.into_iter().map(f64::from);
        let mut next_shape = || {
            let rank = listed.next()?;
            Some(Vec::from_iter(listed.by_ref().take(rank as usize)))
        };
        let count = |&(.., is_convolution): &(_, _, bool)| {
            let (output, operand) = (next_shape()?, next_shape()?);
            let skipped = if is_convolution { 1 } else { operand.len().saturating_sub(1) };
            Some(output.iter().chain(operand.iter().skip(skipped)).product::<f64>())
        };
        products.iter().map(count).sum()
    }
}

/// Its one output lists each tensor's rank and then its sides. With an output for each, the
/// built-in runtime would merge those of one tensor, and then refuse them as duplicates.
fn give_only_shapes<'a>(file: &mut OnnxFile, tensors: impl Iterator<Item = &'a String>) {
    let mut parts = Vec::new();
    for (place, tensor) in tensors.enumerate() {
        let [rank, shape] = ["rank", "shape"].map(|name| format!("secondpoll_{name}_{place}"));
        file.add_output("Shape", tensor, &shape);
        file.add_output("Shape", &shape, &rank);
        parts.extend([rank, shape]);
    }
    file.graph.node.push(NodeProto {
        op_type: Some("Concat".into()),
        input: parts,
        output: vec![LIST.into()],
        attribute: vec![Attribute::Int("axis", 0).encode()],
        ..NodeProto::default()
    });
    // As one row, the list cannot be taken for a value for each image of a fixed batch.
    file.graph.node.push(NodeProto {
        op_type: Some("Flatten".into()),
        input: vec![LIST.into()],
        output: vec![SHAPES.into()],
        attribute: vec![Attribute::Int("axis", 0).encode()],
        ..NodeProto::default()
    });
    file.graph.output = vec![named(SHAPES)];
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::graph::Graph;

    #[test]
    fn products_that_share_an_operand_are_each_counted() {
        let mut graph = Graph::default();
        let inputs = [graph.input(&[1, 3, 8, 8]), graph.floats(&[2, 3, 1, 1], &[1.0; 6])];
        let maps = graph.apply("Conv", &inputs);
        // As a transformer's queries and keys do.
        let halves = [1.0, 2.0].map(|weight| {
            let inputs = [maps, graph.floats(&[8, 5], &[weight; 40])];
            graph.apply("MatMul", &inputs)
        });
        let sum = graph.apply("Add", &halves);
        let operators = ["GlobalAveragePool", "Flatten"];
        operators.iter().fold(sum, |tensor, operator| graph.apply(operator, &[tensor]));
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(file.path(), graph.finish(&[1, 2], &[])).unwrap();
        let network = Network::open(file.path(), Device::Cpu, None).unwrap();
        let expected = 2 * 8 * 8 * 3 + 2 * (2 * 8 * 5 * 8);
        assert_eq!(network.multiply_adds(&Canvas::trial([8, 8])), Some(f64::from(expected)));
    }
}
