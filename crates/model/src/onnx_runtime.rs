//! Runs a graph on ONNX Runtime, whose library is loaded when a device first needs it.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::path::PathBuf;
use std::sync::{Condvar, LazyLock, Mutex, PoisonError};

use half::f16;
use ort::environment::Environment;
use ort::ep;
use ort::ep::coreml::ModelFormat;
use ort::ep::cuda::ConvAlgorithmSearch;
use ort::logging::LogLevel;
use ort::session::{Session, SessionInputValue};
use ort::value::{
    DynValue, Outlet, PrimitiveTensorElementType, TensorElementType as Element, TensorRef,
};
use rten::Value;
use rten_tensor::Tensor;
use rten_tensor::prelude::*;

use crate::Device;
use crate::device::SESSIONS_A_GPU;
use crate::port::{NOT_NUMBERS, Port, PortKind};

static ENVIRONMENT: LazyLock<Result<Environment, String>> = LazyLock::new(|| {
    forbid_telemetry();
    let usual = format!("{DLL_PREFIX}onnxruntime{DLL_SUFFIX}");
    let library = std::env::var_os("ORT_DYLIB_PATH").map_or(PathBuf::from(usual), PathBuf::from);
    let builder = ort::init_from(&library).map_err(|error| {
        format!(
            "ONNX Runtime 1.23 or later is needed ({error}). Install secondpoll[onnxruntime] or \
             secondpoll[gpu] with pip, or set ORT_DYLIB_PATH to its library"
        )
    })?;
    let environment = builder.with_telemetry(false).build().map_err(|error| error.to_string())?;
    environment.set_log_level(LogLevel::Fatal);
    Ok(environment)
});

/// The library stores a device id as it loads, before its own switch can be reached.
#[expect(unsafe_code, reason = "only the environment can tell the library this early")]
fn forbid_telemetry() {
    const SWITCH: &str = "ORT_DISABLE_TELEMETRY";
    if std::env::var_os(SWITCH).is_none_or(|value| value != "1") {
        // SAFETY: Rust's readers of the environment take its lock, and a command checks its device
        // before it starts any other work. The Python package has set the variable already.
        unsafe { std::env::set_var(SWITCH, "1") };
    }
}

/// What a session is made from.
pub(crate) enum Source {
    /// A user's model, as they exported it.
    File(PathBuf),
    Graph(Vec<u8>),
}

/// A session runs one batch at a time, so each is opened when the others are busy.
pub(crate) struct Sessions {
    source: Source,
    device: Device,
    /// The open ones come last.
    idle: Mutex<Vec<Option<Session>>>,
    one_is_idle: Condvar,
    /// The type of number that each input takes.
    elements: Vec<Option<Element>>,
    pub(crate) inputs: Vec<Port>,
    pub(crate) outputs: Vec<Port>,
}

/// A session, or the right to open one. It goes back to the idle ones when this is dropped.
struct Loan<'a> {
    sessions: &'a Sessions,
    session: Option<Session>,
}

impl Drop for Loan<'_> {
    fn drop(&mut self) {
        let mut idle = self.sessions.idle.lock().unwrap_or_else(PoisonError::into_inner);
        idle.push(self.session.take());
        self.sessions.one_is_idle.notify_one();
    }
}

fn cuda(number: u8) -> ep::CUDA {
    ep::CUDA::default()
        .with_device_id(number.into())
        // The usual search times the algorithms, so its choice and its rounding vary between runs.
        .with_conv_algorithm_search(ConvAlgorithmSearch::Heuristic)
        // Otherwise a fused layer norm may add up its squares in 16 bits.
        .with_skip_layer_norm_strict_mode(true)
}

fn open(source: &Source, device: Device) -> Result<Session, String> {
    let provider = match device {
        Device::Cpu | Device::OnnxRuntime | Device::SimulatedGpu => None,
        Device::Cuda(number) => Some(cuda(number).build()),
        // The older format has neither 16-bit tensors nor a layer norm.
        Device::CoreMl => {
            Some(ep::CoreML::default().with_model_format(ModelFormat::MLProgram).build())
        }
        Device::DirectMl => Some(ep::DirectML::default().build()),
    };
    let builder = Session::builder(ENVIRONMENT.as_ref()?).map_err(|error| error.to_string())?;
    let builder = builder.with_intra_threads(1).map_err(|error| error.to_string())?;
    let providers = Vec::from_iter(provider.map(|provider| provider.error_on_failure()));
    let mut builder = builder.with_execution_providers(providers).map_err(|error| {
        format!(
            "this machine or this build of ONNX Runtime lacks the device ({}). For CUDA, install \
             secondpoll[gpu]; or leave out --device",
            error.to_string().trim()
        )
    })?;
    let session = match source {
        Source::File(path) => builder.commit_from_file(path),
        Source::Graph(graph) => builder.commit_from_memory(graph),
    };
    session.map_err(|error| format!("ONNX Runtime cannot run it: {error}"))
}

fn port(outlet: &Outlet) -> Port {
    let shape = outlet.dtype().tensor_shape().into_iter().flat_map(|shape| shape.iter());
    Port {
        name: outlet.name().into(),
        shape: shape.map(|&length| length.try_into().ok()).collect(),
        kind: match outlet.dtype().tensor_type() {
            Some(Element::Float16 | Element::Float32 | Element::Float64) => PortKind::Floats,
            Some(Element::Uint8) => PortKind::Bytes,
            _ => PortKind::Other,
        },
    }
}

fn converted<From, To: PrimitiveTensorElementType + Clone + std::fmt::Debug + 'static>(
    tensor: &Tensor<From>,
    convert: impl Fn(&From) -> To,
) -> ort::Result<SessionInputValue<'static>> {
    let values = Vec::from_iter(tensor.iter().map(convert));
    Ok(ort::value::Tensor::from_array((tensor.shape().to_vec(), values))?.into())
}

/// Gives the value the type of number that the model takes.
fn input(value: &Value, element: Option<Element>) -> ort::Result<SessionInputValue<'_>> {
    const WHOLE: &str = "inputs are made in one piece";
    match (value, element) {
        (Value::FloatTensor(floats), Some(Element::Float16)) => {
            converted(floats, |&float| f16::from_f32(float))
        }
        (Value::FloatTensor(floats), Some(Element::Float64)) => {
            converted(floats, |&float| f64::from(float))
        }
        (Value::FloatTensor(floats), _) => {
            let view = (floats.shape().to_vec(), floats.data().expect(WHOLE));
            Ok(TensorRef::from_array_view(view)?.into())
        }
        (Value::UInt8Tensor(bytes), _) => {
            let view = (bytes.shape().to_vec(), bytes.data().expect(WHOLE));
            Ok(TensorRef::from_array_view(view)?.into())
        }
        (Value::Int32Tensor(wholes), Some(Element::Int32)) => converted(wholes, |&whole| whole),
        (Value::Int32Tensor(wholes), _) => converted(wholes, |&whole| i64::from(whole)),
        _ => unreachable!("no other input is made"),
    }
}

fn extracted<From: PrimitiveTensorElementType + Copy>(
    value: &DynValue,
    convert: impl Fn(From) -> f32,
) -> Option<Vec<f32>> {
    Some(value.try_extract_tensor::<From>().ok()?.1.iter().copied().map(convert).collect())
}

fn floats(value: &DynValue) -> Option<Tensor<f32>> {
    let shape = Vec::from_iter(value.dtype().tensor_shape()?.iter().map(|&length| length as usize));
    let values = match value.dtype().tensor_type()? {
        Element::Float16 => extracted(value, f16::to_f32),
        Element::Float32 => extracted(value, |float: f32| float),
        Element::Float64 => extracted(value, |double: f64| double as f32),
        Element::Int64 => extracted(value, |whole: i64| whole as f32),
        Element::Int32 => extracted(value, |whole: i32| whole as f32),
        Element::Uint8 => extracted(value, |byte: u8| byte.into()),
        Element::Bool => extracted(value, |is_set: bool| is_set.into()),
        _ => None,
    };
    Some(Tensor::from_data(&shape[..], values?))
}

impl Sessions {
    pub(crate) fn new(source: Source, device: Device) -> Result<Self, String> {
        let first = open(&source, device)?;
        let elements = first.inputs().iter().map(|input| input.dtype().tensor_type()).collect();
        let [inputs, outputs] =
            [first.inputs(), first.outputs()].map(|all| all.iter().map(port).collect());
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let count = if device.is_gpu() { SESSIONS_A_GPU } else { cores };
        let idle = Mutex::new((1..count).map(|_| None).chain([Some(first)]).collect());
        Ok(Self { source, device, idle, one_is_idle: Condvar::new(), elements, inputs, outputs })
    }

    fn borrow(&self) -> Loan<'_> {
        let idle = self.idle.lock().unwrap_or_else(PoisonError::into_inner);
        let idle = self.one_is_idle.wait_while(idle, |idle| idle.is_empty());
        Loan {
            sessions: self,
            session: idle.unwrap_or_else(PoisonError::into_inner).pop().flatten(),
        }
    }

    pub(crate) fn run(
        &self,
        inputs: &[(usize, Value)],
        wanted: &[usize],
    ) -> Result<Vec<Tensor<f32>>, String> {
        let named = inputs.iter().map(|(place, value)| {
            Ok((&*self.inputs[*place].name, input(value, self.elements[*place])?))
        });
        let named = named.collect::<ort::Result<Vec<_>>>().map_err(|error| error.to_string())?;
        let mut loan = self.borrow();
        let session = loan.session.take().map_or_else(|| open(&self.source, self.device), Ok)?;
        let outputs = loan.session.insert(session).run(named).map_err(|error| error.to_string())?;
        let output = |&place: &usize| outputs.get(&self.outputs[place].name).and_then(floats);
        wanted.iter().map(output).collect::<Option<_>>().ok_or(NOT_NUMBERS.into())
    }
}
