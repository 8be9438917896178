//! A copy of a network whose activations can be read and whose weights can be swapped.

use rten::{Model, NodeId};
use rten_onnx::onnx::{DataType, NodeProto};
use rten_tensor::TensorView;
use rten_tensor::prelude::*;
use vision::Canvas;

use crate::onnx_file::{named, operator};
use crate::{Error, Network, engine, runtime};

const MOST_LAYERS: usize = 10;
/// Each mutant holds a copy of its layer.
const MOST_WEIGHTS: i64 = 3_000_000;

pub struct Inner<'a> {
    network: &'a Network,
    model: Model,
    /// What feeds each watched layer, and whether that has its channels first.
    taps: Vec<(NodeId, bool)>,
    pub layers: Vec<Layer>,
}

pub struct Layer {
    node: NodeId,
    shape: Vec<usize>,
    /// Each neuron's weights lie together.
    is_by_neuron: bool,
    pub weights: Vec<f32>,
}

/// What a network makes of an image.
pub struct Seen {
    pub logits: Vec<f32>,
    /// For each watched layer, each neuron's mean over the positions. The last feeds the classifier.
    pub activations: Vec<Vec<f32>>,
}

impl Layer {
    pub fn neurons(&self) -> usize {
        self.shape[if self.is_by_neuron { 0 } else { self.shape.len() - 1 }]
    }

    pub fn neuron_of(&self, weight: usize) -> usize {
        if self.is_by_neuron {
            weight / (self.weights.len() / self.neurons())
        } else {
            weight % self.neurons()
        }
    }
}

/// Evenly spaced, with the last among them.
fn spread<T>(all: Vec<T>) -> Vec<T> {
    let count = all.len();
    let is_taken = |place: usize| (place + 1) * MOST_LAYERS / count > place * MOST_LAYERS / count;
    all.into_iter()
        .enumerate()
        .filter(|&(place, _)| is_taken(place))
        .map(|(_, item)| item)
        .collect()
}

impl<'a> Inner<'a> {
    pub fn new(network: &'a Network) -> Result<Self, Error> {
        let mut file = network.classifier_file().map_err(|cause| network.fault(cause))?;
        let varying = file.varying();
        let is_layer = |node: &&NodeProto| {
            ["Conv", "Gemm", "MatMul"].contains(&operator(node))
                && matches!(&node.input[..], [data, weights, ..] if varying.contains(data) && !varying.contains(weights))
        };
        let nodes: Vec<NodeProto> = file.graph.node.iter().filter(is_layer).cloned().collect();
        let mut seen = std::collections::HashSet::new();
        let taps =
            spread(nodes.iter().filter(|node| seen.insert(&node.input[0])).skip(1).collect());
        let stored = |node: &'_ NodeProto| {
            let tensor = file.weights(node).filter(|tensor| {
                tensor.data_type == Some(DataType::FLOAT) && tensor.dims.len() > 1
            })?;
            (1..=MOST_WEIGHTS).contains(&tensor.dims.iter().product()).then_some(())?;
            let weights = tensor.raw_data.as_ref().map_or(tensor.float_data.clone(), |bytes| {
                bytemuck::pod_collect_to_vec(&bytes.borrow())
            });
            let is_transposed = node.attribute.iter().any(|attribute| {
                attribute.name.as_deref() == Some("transB") && attribute.i == Some(1)
            });
            let shape: Vec<usize> = tensor.dims.iter().map(|&length| length as usize).collect();
            Some((node.input[1].clone(), shape, is_transposed || operator(node) == "Conv", weights))
        };
        let stored = spread(
            nodes.iter().filter(|node| seen.insert(&node.input[1])).filter_map(stored).collect(),
        );
        file.graph
            .initializer
            .retain(|tensor| stored.iter().all(|(name, ..)| tensor.name.as_ref() != Some(name)));
        file.graph.input.extend(stored.iter().map(|(name, ..)| named(name)));
        file.graph.output.extend(taps.iter().map(|node| named(&node.input[0])));
        let model = file.load().map_err(|cause| network.fault(cause))?;
        let taps = model.output_ids()[1..]
            .iter()
            .zip(taps)
            .map(|(&id, node)| (id, operator(node) == "Conv"))
            .collect();
        let layer = |(&node, (_, shape, is_by_neuron, weights))| Layer {
            node,
            shape,
            is_by_neuron,
            weights,
        };
        let layers = model.input_ids()[1..].iter().zip(stored).map(layer).collect();
        Ok(Self { network, model, taps, layers })
    }

    pub fn has_activations(&self) -> bool {
        !self.taps.is_empty()
    }

    pub fn see(&self, image: &Canvas) -> Result<Seen, Error> {
        let seen = self.run(image, None, &self.taps)?;
        let mut values = seen.activations.iter().flatten().chain(&seen.logits);
        let is_finite = values.all(|value| value.is_finite());
        is_finite.then_some(seen).ok_or_else(|| self.network.fault(runtime::NOT_FINITE))
    }

    /// The logits with other weights in one of the `layers`.
    pub fn mutated(
        &self,
        image: &Canvas,
        layer: usize,
        weights: &[f32],
    ) -> Result<Vec<f32>, Error> {
        Ok(self.run(image, Some((layer, weights)), &[])?.logits)
    }

    fn run(
        &self,
        image: &Canvas,
        swap: Option<(usize, &[f32])>,
        taps: &[(NodeId, bool)],
    ) -> Result<Seen, Error> {
        let mut inputs = vec![(self.model.input_ids()[0], self.network.tensor(image).into())];
        for (place, layer) in self.layers.iter().enumerate() {
            let weights = swap
                .filter(|&(swapped, _)| swapped == place)
                .map_or(&layer.weights[..], |(_, swapped)| swapped);
            inputs.push((layer.node, TensorView::from_data(&layer.shape[..], weights).into()));
        }
        let wanted: Vec<NodeId> = [self.model.output_ids()[0]]
            .into_iter()
            .chain(taps.iter().map(|&(node, _)| node))
            .collect();
        let mut outputs =
            engine::run(&self.model, inputs, &wanted).map_err(|cause| self.network.fault(cause))?;
        let logits = self.network.per_class(outputs.remove(0));
        let means = |(tensor, &(_, is_map)): (rten_tensor::Tensor<f32>, &(NodeId, bool))| {
            let neurons = tensor.size(if is_map { 1 } else { tensor.ndim() - 1 });
            let values = self.network.first(tensor);
            let positions = values.len() / neurons;
            let sum = |neuron: usize| match is_map {
                true => values[neuron * positions..][..positions].iter().sum::<f32>(),
                false => values.iter().skip(neuron).step_by(neurons).sum(),
            };
            (0..neurons).map(|neuron| sum(neuron) / positions.max(1) as f32).collect()
        };
        Ok(Seen { logits, activations: outputs.into_iter().zip(taps).map(means).collect() })
    }
}
