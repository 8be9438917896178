//! A loaded graph, on the built-in runtime or on ONNX Runtime.

use std::sync::Arc;

use rten::{
    DataType, Dimension, Model, ModelOptions, NodeId, RunOptions, ThreadPool, Value, ValueOrView,
    ValueType,
};
use rten_tensor::Tensor;
use rten_tensor::prelude::*;

use crate::Device;
use crate::graph::Graph;
use crate::onnx_runtime::{Sessions, Source};
use crate::port::{NOT_NUMBERS, Port, PortKind};

thread_local! {
    /// Work is spread over images, so each pass keeps to one thread.
    static ONE_THREAD: Arc<ThreadPool> = Arc::new(ThreadPool::with_num_threads(1));
}

pub(crate) enum Engine {
    BuiltIn(Box<Model>),
    OnnxRuntime(Sessions),
}

/// Loads a graph on the built-in runtime.
pub(crate) fn load(graph: Vec<u8>) -> Result<Model, String> {
    let mut options = ModelOptions::with_all_ops();
    options.prepack_weights(true);
    options.load(graph).map_err(|error| format!("the built-in runtime cannot run it: {error}"))
}

/// Runs the model on the calling worker's one thread.
pub(crate) fn run(
    model: &Model,
    inputs: Vec<(NodeId, ValueOrView)>,
    outputs: &[NodeId],
) -> Result<Vec<Tensor<f32>>, String> {
    let options = RunOptions::default().with_thread_pool(Some(ONE_THREAD.with(Arc::clone)));
    let outputs = model.run(inputs, outputs, Some(options)).map_err(|error| error.to_string())?;
    outputs
        .into_iter()
        .map(|output| match output {
            Value::Int32Tensor(whole) => Ok(whole.map(|&value| value as f32)),
            Value::UInt8Tensor(bytes) => Ok(bytes.map(|&value| f32::from(value))),
            other => other.try_into().map_err(|_| NOT_NUMBERS.into()),
        })
        .collect()
}

fn port(model: &Model, node: NodeId) -> Port {
    let info = model.node_info(node).expect("the model lists its own nodes");
    let fixed = |dimension: &Dimension| match dimension {
        Dimension::Fixed(length) => Some(*length),
        Dimension::Symbolic(_) => None,
    };
    Port {
        name: info.name().unwrap_or_default().into(),
        shape: info.shape().iter().flatten().map(fixed).collect(),
        kind: match info.dtype() {
            Some(ValueType::Tensor(DataType::Float)) | None => PortKind::Floats,
            Some(ValueType::Tensor(DataType::UInt8)) => PortKind::Bytes,
            _ => PortKind::Other,
        },
    }
}

impl Engine {
    pub(crate) fn new(graph: Vec<u8>, device: Device) -> Result<Self, String> {
        match device {
            Device::Cpu => Ok(Self::BuiltIn(load(graph)?.into())),
            _ => Sessions::new(Source::Graph(graph), device).map(Self::OnnxRuntime),
        }
    }

    /// Returns the model's inputs and its outputs.
    pub(crate) fn ports(&self) -> [Vec<Port>; 2] {
        match self {
            Self::BuiltIn(model) => [model.input_ids(), model.output_ids()]
                .map(|nodes| nodes.iter().map(|&node| port(model, node)).collect()),
            Self::OnnxRuntime(sessions) => [sessions.inputs.clone(), sessions.outputs.clone()],
        }
    }

    /// Inputs and outputs go by their places among the ports.
    pub(crate) fn run(
        &self,
        inputs: Vec<(usize, Value)>,
        wanted: &[usize],
    ) -> Result<Vec<Tensor<f32>>, String> {
        match self {
            Self::BuiltIn(model) => {
                let inputs = inputs
                    .into_iter()
                    .map(|(place, value)| (model.input_ids()[place], value.into()));
                run(
                    model,
                    inputs.collect(),
                    &Vec::from_iter(wanted.iter().map(|&place| model.output_ids()[place])),
                )
            }
            Self::OnnxRuntime(sessions) => sessions.run(&inputs, wanted),
        }
    }
}

impl Device {
    /// Loads a model of one operator there, so that a missing device shows before any work.
    pub fn ensure_present(self) -> Result<(), String> {
        if self == Self::Cpu {
            return Ok(());
        }
        let mut graph = Graph::default();
        let input = graph.input(&[1]);
        graph.apply("Relu", &[input]);
        let loaded = Sessions::new(Source::Graph(graph.finish(&[1], &[])), self);
        loaded.map(drop).map_err(|cause| format!("--device {self}: {cause}"))
    }
}
