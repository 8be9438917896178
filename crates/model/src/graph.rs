//! Writes an ONNX graph, one operator at a time.

use rten_onnx::onnx::{
    AttributeProto, AttributeType, DataType, Dimension, GraphProto, ModelProto, NodeProto,
    OperatorSetIdProto, TensorProto, TensorShapeProto, TypeProto, TypeProtoTensor, ValueInfoProto,
};

/// The first with `Attention`.
const OPERATOR_SET: i64 = 23;

/// Names a tensor in a [`Graph`].
#[derive(Clone, Copy)]
pub(crate) struct Tensor(usize);

impl Tensor {
    fn name(self) -> String {
        format!("t{}", self.0)
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Attribute {
    Int(&'static str, i64),
    Ints(&'static str, &'static [i64]),
    Float(&'static str, f32),
}

impl Attribute {
    fn encode(&self) -> AttributeProto {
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

    pub(crate) fn input(&mut self, shape: &[usize]) -> Tensor {
        let tensor = self.fresh();
        self.proto.input.push(declare(tensor, shape));
        tensor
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

    /// The bytes of a model file with this one output.
    pub(crate) fn finish(mut self, output: Tensor, shape: &[usize]) -> Vec<u8> {
        self.proto.output.push(declare(output, shape));
        let model = ModelProto {
            ir_version: Some(10),
            graph: Some(self.proto),
            opset_import: vec![OperatorSetIdProto { domain: None, version: Some(OPERATOR_SET) }],
            ..Default::default()
        };
        model.write_buf().expect("writing to memory succeeds")
    }
}

fn declare(tensor: Tensor, shape: &[usize]) -> ValueInfoProto {
    let dimension = |&length: &usize| Dimension { dim_value: Some(length as i64), dim_param: None };
    let shape = Some(TensorShapeProto { dim: shape.iter().map(dimension).collect() });
    let tensor_type = Some(TypeProtoTensor { elem_type: Some(DataType::FLOAT), shape });
    ValueInfoProto {
        name: Some(tensor.name()),
        r#type: Some(TypeProto { tensor_type, sequence: None }),
    }
}
