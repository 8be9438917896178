//! A classifier's ONNX file, opened so that its graph can be rewritten.

use std::collections::HashSet;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Component, Path};

use rten::Model;
use rten_onnx::onnx::{
    DataLocation, GraphProto, ModelProto, NodeProto, TensorProto, ValueInfoProto,
};

use crate::runtime;

pub(crate) struct OnnxFile {
    /// All but the graph.
    pub(crate) rest: ModelProto,
    /// It holds all its weights, and its only output gives logits.
    pub(crate) graph: GraphProto,
}

pub(crate) fn operator(node: &NodeProto) -> &str {
    node.op_type.as_deref().unwrap_or_default()
}

pub(crate) fn named(name: &str) -> ValueInfoProto {
    ValueInfoProto { name: Some(name.into()), r#type: None }
}

impl OnnxFile {
    pub(crate) fn read(path: &Path) -> Result<Self, String> {
        const ADVICE: &str =
            "is no ONNX model; export one with torch.onnx.export or `secondpoll train`";
        let file = File::open(path).map_err(|error| format!("{error}; check the path"))?;
        let mut rest = ModelProto::parse_file(file).map_err(|_| ADVICE)?;
        let mut graph = rest.graph.take().ok_or(ADVICE)?;
        for tensor in graph
            .initializer
            .iter_mut()
            .filter(|own| own.data_location == Some(DataLocation::EXTERNAL))
        {
            take_in(tensor, path)?;
        }
        graph.input.retain(|input| graph.initializer.iter().all(|own| own.name != input.name));
        let rank = |own: &ValueInfoProto| {
            Some(own.r#type.as_ref()?.tensor_type.as_ref()?.shape.as_ref()?.dim.len())
        };
        let scores = graph.output.iter().find(|own| rank(own) == Some(2)).or(graph.output.first());
        let mut output = scores.and_then(|own| own.name.clone()).ok_or("it has no output")?;
        // These keep the order of the classes, but lose the margins.
        while let Some(last) = graph.node.iter().position(|own| {
            own.output.contains(&output)
                && own.input.len() == 1
                && ["Softmax", "LogSoftmax", "Sigmoid", "Identity"].contains(&operator(own))
        }) {
            output = graph.node.remove(last).input.remove(0);
        }
        let mut needed = HashSet::from([output.clone()]);
        if graph.node.iter().flat_map(|own| &own.attribute).all(|own| own.g.is_none()) {
            graph.node.reverse();
            graph.node.retain(|node| {
                let is_needed = node.output.iter().any(|own| needed.contains(own));
                needed.extend(node.input.iter().filter(|_| is_needed).cloned());
                is_needed
            });
            graph.node.reverse();
        }
        graph.output = vec![named(&output)];
        let mut file = Self { rest, graph };
        file.state_kernel_shapes();
        Ok(file)
    }

    /// The specification lets a convolution leave it to its weights, but the runtime does not.
    fn state_kernel_shapes(&mut self) {
        for place in 0..self.graph.node.len() {
            let node = &self.graph.node[place];
            let lacks = operator(node) == "Conv"
                && node.attribute.iter().all(|own| own.name.as_deref() != Some("kernel_shape"));
            if let Some(shape) =
                self.weights(node).filter(|_| lacks).and_then(|own| own.dims.get(2..))
            {
                let attribute = crate::graph::Attribute::Ints("kernel_shape", shape).encode();
                self.graph.node[place].attribute.push(attribute);
            }
        }
    }

    /// A node's second input, if that is stored.
    pub(crate) fn weights(&self, node: &NodeProto) -> Option<&TensorProto> {
        self.graph
            .initializer
            .iter()
            .find(|own| own.name.is_some() && own.name.as_ref() == node.input.get(1))
    }

    /// The tensors that depend on the image's pixels.
    pub(crate) fn varying(&self) -> HashSet<String> {
        let mut varying: HashSet<String> =
            self.graph.input.iter().filter_map(|own| own.name.clone()).collect();
        for node in self.graph.node.iter().filter(|own| operator(own) != "Shape") {
            if node.input.iter().any(|own| varying.contains(own))
                || node.attribute.iter().any(|own| own.g.is_some())
            {
                varying.extend(node.output.iter().filter(|own| !own.is_empty()).cloned());
            }
        }
        varying
    }

    pub(crate) fn load(self) -> Result<Model, String> {
        let bytes = ModelProto { graph: Some(self.graph), ..self.rest }
            .write_buf()
            .map_err(|error| error.to_string())?;
        runtime::options().load(bytes).map_err(|error| {
            format!("cannot be run: {error}. Export it with another operator set, or without that operator")
        })
    }
}

/// Reads weights that lie in a file beside the model.
fn take_in(tensor: &mut TensorProto, model: &Path) -> Result<(), String> {
    let entries = std::mem::take(&mut tensor.external_data);
    let entry =
        |key: &str| entries.iter().find(|own| own.key.as_deref() == Some(key))?.value.as_deref();
    let (name, number) =
        (Path::new(entry("location").unwrap_or_default()), |key| entry(key)?.parse().ok());
    if !name.components().all(|own| matches!(own, Component::Normal(_) | Component::CurDir)) {
        return Err(format!(
            "its weights are said to lie outside its folder, in {}",
            name.display()
        ));
    }
    let mut bytes = Vec::new();
    let read = File::open(model.with_file_name(name)).and_then(|mut file| {
        file.seek(SeekFrom::Start(number("offset").unwrap_or(0)))?;
        file.take(number("length").unwrap_or(u64::MAX)).read_to_end(&mut bytes)
    });
    read.map_err(|error| {
        format!(
            "its weights in {} cannot be read: {error}; keep that file beside it",
            name.display()
        )
    })?;
    (tensor.raw_data, tensor.data_location) = (Some(bytes.into()), None);
    Ok(())
}
