//! Interval bound propagation (Gowal and others, 2018), as a rewritten graph.
//!
//! Each tensor that depends on the image becomes a lower and an upper one.

use std::collections::HashSet;

use rten::Model;
use rten_onnx::onnx::{DataType, NodeProto, TensorProto, ValueInfoProto};
use vision::Canvas;

use crate::onnx_file::{named, operator};
use crate::{Error, Network, engine};

/// No output of these falls when their first input rises.
const RISING: [&str; 19] = [
    "AveragePool",
    "Clip",
    "Flatten",
    "GlobalAveragePool",
    "GlobalMaxPool",
    "Identity",
    "MaxPool",
    "Pad",
    "ReduceMax",
    "ReduceMean",
    "Relu",
    "Reshape",
    "Shape",
    "Sigmoid",
    "Slice",
    "Squeeze",
    "Sub",
    "Transpose",
    "Unsqueeze",
];
const AFFINE: [&str; 6] = ["BatchNormalization", "Conv", "Div", "Gemm", "MatMul", "Mul"];
/// Beyond this the floats may have overflowed, and the bounds prove nothing.
const WIDEST: f32 = 1e30;

pub struct Certifier<'a> {
    network: &'a Network,
    model: Model,
}

struct Rewriter {
    varying: HashSet<String>,
    nodes: Vec<NodeProto>,
    constants: Vec<TensorProto>,
    /// The sum of every width so far.
    widths: String,
}

fn ends(name: &str) -> [String; 2] {
    ["lower", "upper"].map(|end| format!("{name}#{end}"))
}

impl Rewriter {
    fn constant(&mut self, value: f32) -> String {
        let name = format!("#constant-{}", self.constants.len());
        let data_type = Some(DataType::FLOAT);
        self.constants.push(TensorProto {
            name: Some(name.clone()),
            data_type,
            float_data: vec![value],
            ..Default::default()
        });
        name
    }

    fn like(&mut self, node: &NodeProto, input: Vec<String>) -> String {
        let output = format!("#{}", self.nodes.len());
        self.nodes.push(NodeProto {
            name: None,
            input,
            output: vec![output.clone()],
            ..node.clone()
        });
        output
    }

    fn apply(&mut self, operator: &str, inputs: &[&String]) -> String {
        let node = NodeProto { op_type: Some(operator.into()), ..Default::default() };
        self.like(&node, inputs.iter().map(|&input| input.clone()).collect())
    }

    fn scaled(&mut self, tensor: &String, factor: f32) -> String {
        let factor = self.constant(factor);
        self.apply("Mul", &[tensor, &factor])
    }

    /// `terms` is the most products that one output sums.
    fn add(&mut self, node: &NodeProto, terms: i64) -> Result<(), String> {
        let (kind, varies) = (operator(node), |name: &String| self.varying.contains(name));
        let only_first =
            node.input.first().is_some_and(varies) && !node.input[1..].iter().any(varies);
        let is_plain = node.attribute.iter().all(|attribute| {
            attribute.g.is_none()
                && (attribute.name.as_deref() != Some("alpha") || attribute.f >= Some(0.0))
        });
        let is_rising = ["Add", "Concat"].contains(&kind)
            || only_first && (RISING.contains(&kind) || kind == "LeakyRelu");
        let at_end = |end: usize, names: &[String]| {
            names
                .iter()
                .map(|name| if varies(name) { ends(name)[end].clone() } else { name.clone() })
                .collect()
        };
        match () {
            _ if !is_plain => return Err(kind.into()),
            _ if !node.output.iter().any(varies) => {
                self.nodes.push(NodeProto { input: at_end(0, &node.input), ..node.clone() })
            }
            _ if is_rising => {
                let both = [0, 1].map(|end| NodeProto {
                    name: None,
                    input: at_end(end, &node.input),
                    output: at_end(end, &node.output),
                    ..node.clone()
                });
                self.nodes.extend(both);
            }
            _ if only_first && AFFINE.contains(&kind) => self.add_affine(node, terms),
            _ => return Err(kind.into()),
        }
        Ok(())
    }

    /// The centre goes through the layer, and the radius through its absolute weights.
    fn add_affine(&mut self, node: &NodeProto, terms: i64) {
        let [lower, upper] = ends(&node.input[0]);
        let [centre, radius] = ["Add", "Sub"].map(|operator| {
            let twice = self.apply(operator, &[&upper, &lower]);
            self.scaled(&twice, 0.5)
        });
        // The worst that rounding can do to a sum of that many terms, here and in the model itself.
        let widened = |this: &mut Self, radius: &String, centre: &String| {
            let size = this.apply("Abs", &[centre]);
            let size = this.apply("Add", &[&size, radius]);
            let slack = this.scaled(&size, (terms + 4) as f32 * f32::EPSILON);
            this.apply("Add", &[radius, &slack])
        };
        let mut inputs =
            vec![widened(self, &radius, &centre), self.apply("Abs", &[&node.input[1]])];
        if let [_, _, bias, _, variance] = &node.input[..] {
            let zeros = self.apply("Sub", &[bias, bias]);
            inputs.extend([zeros.clone(), zeros, variance.clone()]);
        }
        let (centre, radius) =
            (self.like(node, [&[centre], &node.input[1..]].concat()), self.like(node, inputs));
        let radius = widened(self, &radius, &centre);
        for (operator, name) in ["Sub", "Add"].into_iter().zip(ends(&node.output[0])) {
            self.apply(operator, &[&centre, &radius]);
            self.nodes.last_mut().into_iter().for_each(|last| last.output = vec![name.clone()]);
        }
        let (earlier, width) = (self.widths.clone(), self.apply("ReduceSum", &[&radius]));
        self.widths = self.apply("Add", &[&earlier, &width]);
    }
}

impl<'a> Certifier<'a> {
    /// The inner error names the first operator that allows no bounds.
    pub fn new(network: &'a Network) -> Result<Result<Self, String>, Error> {
        let mut file = network.classifier_file().map_err(|cause| network.fault(cause))?;
        let mut rewriter = Rewriter {
            varying: file.varying(),
            nodes: Vec::new(),
            constants: Vec::new(),
            widths: String::new(),
        };
        let zero = rewriter.constant(0.0);
        rewriter.widths = rewriter.apply("Abs", &[&zero]);
        for node in &file.graph.node {
            let terms = match (operator(node), file.weights(node).map(|weights| &weights.dims[..]))
            {
                ("Conv", Some([_, rest @ ..])) => rest.iter().product(),
                ("Gemm" | "MatMul", Some(all)) => all.iter().copied().max().unwrap_or(1),
                ("Conv" | "Gemm" | "MatMul", _) => 1 << 16,
                _ => 1,
            };
            if let Err(operator) = rewriter.add(node, terms) {
                return Ok(Err(operator));
            }
        }
        let graph = &mut file.graph;
        let both = |value: &ValueInfoProto| {
            ends(value.name.as_deref().unwrap_or_default())
                .map(|name| ValueInfoProto { name: Some(name), ..value.clone() })
        };
        graph.input = both(&graph.input[0]).into();
        graph.output =
            both(&graph.output[0]).into_iter().chain([named(&rewriter.widths)]).collect();
        (graph.node, graph.value_info) = (rewriter.nodes, Vec::new());
        graph.initializer.extend(rewriter.constants);
        Ok(Ok(Self { network, model: file.load().map_err(|cause| network.fault(cause))? }))
    }

    /// The least and the most of each logit, when every level may move by `radius`.
    pub fn bounds(&self, image: &Canvas, radius: f32) -> Result<Option<[Vec<f32>; 2]>, Error> {
        let moved = [-radius, radius].map(|change| {
            self.network.tensor(&image.map(|_, _, level| (level + change).clamp(0.0, 255.0)))
        });
        let inputs = self
            .model
            .input_ids()
            .iter()
            .zip(moved)
            .map(|(&id, tensor)| (id, tensor.into()))
            .collect();
        let mut outputs = engine::run(&self.model, inputs, self.model.output_ids())
            .map_err(|cause| self.network.fault(cause))?;
        let is_sound = outputs.remove(2).into_data().iter().all(|&width| width < WIDEST);
        Ok(is_sound.then(|| [(); 2].map(|()| self.network.per_class(outputs.remove(0)))))
    }
}
