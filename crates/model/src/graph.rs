//! Writes an ONNX graph, one operator at a time.

use rten_onnx::onnx::{
    AttributeProto, AttributeType, DataType, Dimension, GraphProto, ModelProto, NodeProto,
    OperatorSetIdProto, StringStringEntryProto, TensorProto, TensorShapeProto, TypeProto,
    TypeProtoTensor, ValueInfoProto,
};

/// The first with `Attention`.
const OPERATOR_SET: i64 = 23;

/// ONNX requires it, and the writer has no field for it. Readers merge this graph with the next.
const GRAPH_NAME: &[u8] = b"\x3a\x0c\x12\x0asecondpoll";

/// Names a tensor in a [`Graph`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Tensor(usize);

impl Tensor {
    const INPUT: Self = Self(0);
    const OUTPUT: Self = Self(usize::MAX);
    fn name(self) -> String {
        match self {
            Self::INPUT => "input".into(),
            Self::OUTPUT => "output".into(),
            Self(number) => format!("t{number}"),
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Attribute<'a> {
    Int(&'static str, i64),
    Ints(&'static str, &'a [i64]),
    Float(&'static str, f32),
    Text(&'static str, &'static str),
}

impl Attribute<'_> {
    pub(crate) fn encode(&self) -> AttributeProto {
        let named = |name: &str, kind| AttributeProto {
            name: Some(name.into()),
            r#type: Some(kind),
            ..Default::default()
        };
        match *self {
            Self::Int(name, i) => AttributeProto { i: Some(i), ..named(name, AttributeType::INT) },
            Self::Ints(name, ints) => {
                AttributeProto { ints: ints.into(), ..named(name, AttributeType::INTS) }
            }
            Self::Float(name, f) => {
                AttributeProto { f: Some(f), ..named(name, AttributeType::FLOAT) }
            }
            Self::Text(name, text) => {
                AttributeProto { s: Some(text.into()), ..named(name, AttributeType::STRING) }
            }
        }
    }
}

#[derive(Default)]
pub(crate) struct Graph {
    proto: GraphProto,
    tensors: usize,
}

impl Graph {
    fn fresh(&mut self) -> Tensor {
        self.tensors += 1;
        Tensor(self.tensors)
    }

    /// A length of 0 stands for any.
    pub(crate) fn input(&mut self, shape: &[usize]) -> Tensor {
        self.proto.input.push(declare(Tensor::INPUT, shape));
        Tensor::INPUT
    }

    pub(crate) fn floats(&mut self, shape: &[usize], values: &[f32]) -> Tensor {
        self.constant(DataType::FLOAT, shape, bytemuck::cast_slice(values))
    }

    pub(crate) fn bytes(&mut self, shape: &[usize], values: &[i8]) -> Tensor {
        self.constant(DataType::INT8, shape, bytemuck::cast_slice(values))
    }

    pub(crate) fn integers(&mut self, values: &[i64]) -> Tensor {
        self.constant(DataType::INT64, &[values.len()], bytemuck::cast_slice(values))
    }

    fn constant(&mut self, data_type: DataType, shape: &[usize], bytes: &[u8]) -> Tensor {
        let tensor = self.fresh();
        self.proto.initializer.push(TensorProto {
            name: Some(tensor.name()),
            dims: shape.iter().map(|&length| length as i64).collect(),
            data_type: Some(data_type),
            raw_data: Some(bytes.to_vec().into()),
            ..Default::default()
        });
        tensor
    }

    pub(crate) fn apply(&mut self, operator: &str, inputs: &[Tensor]) -> Tensor {
        let [output] = self.apply_with(operator, inputs, &[]);
        output
    }

    pub(crate) fn apply_with<const OUTPUTS: usize>(
        &mut self,
        operator: &str,
        inputs: &[Tensor],
        attributes: &[Attribute],
    ) -> [Tensor; OUTPUTS] {
        let outputs = std::array::from_fn(|_| self.fresh());
        self.proto.node.push(NodeProto {
            op_type: Some(operator.into()),
            input: inputs.iter().map(|tensor| tensor.name()).collect(),
            output: outputs.iter().map(|tensor| tensor.name()).collect(),
            attribute: attributes.iter().map(Attribute::encode).collect(),
            ..Default::default()
        });
        outputs
    }

    /// The bytes of a model file whose output is that of the last operator.
    pub(crate) fn finish(mut self, shape: &[usize], metadata: &[(&str, String)]) -> Vec<u8> {
        self.proto
            .node
            .last_mut()
            .into_iter()
            .for_each(|node| node.output = vec![Tensor::OUTPUT.name()]);
        self.proto.output.push(declare(Tensor::OUTPUT, shape));
        let entry = |(key, value): &(&str, String)| StringStringEntryProto {
            key: Some((*key).into()),
            value: Some(value.clone()),
        };
        let model = ModelProto {
            metadata_props: metadata.iter().map(entry).collect(),
            ir_version: Some(10),
            graph: Some(self.proto),
            opset_import: vec![OperatorSetIdProto { domain: None, version: Some(OPERATOR_SET) }],
            ..Default::default()
        };
        [GRAPH_NAME, &model.write_buf().expect("writing to memory succeeds")].concat()
    }
}

fn declare(tensor: Tensor, shape: &[usize]) -> ValueInfoProto {
    let dimension = |&length: &usize| Dimension {
        dim_value: (length > 0).then_some(length as i64),
        dim_param: (length == 0).then(|| "n".into()),
    };
    let shape = Some(TensorShapeProto { dim: shape.iter().map(dimension).collect() });
    let tensor_type = Some(TypeProtoTensor { elem_type: Some(DataType::FLOAT), shape });
    ValueInfoProto {
        name: Some(tensor.name()),
        r#type: Some(TypeProto { tensor_type, sequence: None }),
    }
}
