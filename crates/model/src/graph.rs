//! Writes an ONNX graph, one operator at a time.

use half::f16;
use half::slice::HalfFloatSliceExt;
use rten_onnx::onnx::{
    AttributeProto, AttributeType, DataType, Dimension, GraphProto, ModelProto, NodeProto,
    OperatorSetIdProto, StringStringEntryProto, TensorProto, TensorShapeProto, TypeProto,
    TypeProtoTensor, ValueInfoProto,
};

/// The first with `Attention`.
const OPERATOR_SET: i64 = 23;
/// The first with `Gelu`. The providers for GPUs lack later versions of common operators, and would
/// leave those to the CPU.
const OPERATOR_SET_OF_GPUS: i64 = 20;
/// ONNX Runtime's own operators.
const MICROSOFT: &str = "com.microsoft";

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
    /// It is for a GPU, and its floats have 16 bits.
    in_halves: bool,
}

impl Graph {
    pub(crate) fn in_halves() -> Self {
        Self { in_halves: true, ..Self::default() }
    }

    fn fresh(&mut self) -> Tensor {
        self.tensors += 1;
        Tensor(self.tensors)
    }

    /// A length of 0 stands for any.
    pub(crate) fn input(&mut self, shape: &[usize]) -> Tensor {
        self.proto.input.push(declare(Tensor::INPUT, DataType::FLOAT, shape));
        Tensor::INPUT
    }

    /// Declares an input of bytes, and returns them as floats of 16 bits.
    pub(crate) fn input_of_bytes(&mut self, shape: &[usize]) -> Tensor {
        self.proto.input.push(declare(Tensor::INPUT, DataType::UINT8, shape));
        self.cast(Tensor::INPUT, DataType::FLOAT16)
    }

    pub(crate) fn cast(&mut self, tensor: Tensor, to: DataType) -> Tensor {
        let [cast] = self.apply_with("Cast", &[tensor], &[Attribute::Int("to", to.0.into())]);
        cast
    }

    /// A length of 0 is kept as it is, and one of -1 takes the rest.
    pub(crate) fn reshape(&mut self, tensor: Tensor, shape: &[i64]) -> Tensor {
        let shape = self.integers(shape);
        self.apply("Reshape", &[tensor, shape])
    }

    pub(crate) fn transpose(&mut self, tensor: Tensor, axes: &[i64]) -> Tensor {
        let [transposed] =
            self.apply_with("Transpose", &[tensor], &[Attribute::Ints("perm", axes)]);
        transposed
    }

    pub(crate) fn floats(&mut self, shape: &[usize], values: &[f32]) -> Tensor {
        if !self.in_halves {
            return self.constant(DataType::FLOAT, shape, bytemuck::cast_slice(values));
        }
        let mut halves = vec![f16::ZERO; values.len()];
        halves.convert_from_f32_slice(values);
        self.constant(DataType::FLOAT16, shape, bytemuck::cast_slice(halves.reinterpret_cast()))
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

    /// The operator's name may begin with its domain.
    pub(crate) fn apply_with<const OUTPUTS: usize>(
        &mut self,
        operator: &str,
        inputs: &[Tensor],
        attributes: &[Attribute],
    ) -> [Tensor; OUTPUTS] {
        let outputs = std::array::from_fn(|_| self.fresh());
        let (domain, name) = operator.rsplit_once('.').unzip();
        self.proto.node.push(NodeProto {
            domain: domain.map(String::from),
            op_type: Some(name.unwrap_or(operator).into()),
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
        self.proto.output.push(declare(Tensor::OUTPUT, DataType::FLOAT, shape));
        let entry = |(key, value): &(&str, String)| StringStringEntryProto {
            key: Some((*key).into()),
            value: Some(value.clone()),
        };
        let set = |domain: Option<&str>, version| OperatorSetIdProto {
            domain: domain.map(String::from),
            version: Some(version),
        };
        let opset_import = match self.in_halves {
            true => vec![set(None, OPERATOR_SET_OF_GPUS), set(Some(MICROSOFT), 1)],
            false => vec![set(None, OPERATOR_SET)],
        };
        let model = ModelProto {
            metadata_props: metadata.iter().map(entry).collect(),
            ir_version: Some(10),
            graph: Some(self.proto),
            opset_import,
            ..Default::default()
        };
        [GRAPH_NAME, &model.write_buf().expect("writing to memory succeeds")].concat()
    }
}

fn declare(tensor: Tensor, data_type: DataType, shape: &[usize]) -> ValueInfoProto {
    let dimension = |&length: &usize| Dimension {
        dim_value: (length > 0).then_some(length as i64),
        dim_param: (length == 0).then(|| "n".into()),
    };
    let shape = Some(TensorShapeProto { dim: shape.iter().map(dimension).collect() });
    let tensor_type = Some(TypeProtoTensor { elem_type: Some(data_type), shape });
    ValueInfoProto {
        name: Some(tensor.name()),
        r#type: Some(TypeProto { tensor_type, sequence: None }),
    }
}
