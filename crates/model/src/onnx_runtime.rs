//! Runs a graph on ONNX Runtime, whose library is loaded when a device first needs it.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{LazyLock, Mutex, PoisonError};

use half::f16;
use ort::environment::Environment;
use ort::ep;
use ort::logging::LogLevel;
use ort::session::{Session, SessionInputValue};
use ort::value::{
    DynValue, Outlet, PrimitiveTensorElementType, TensorElementType as Element, TensorRef,
};
use rten::Value;
use rten_tensor::Tensor;
use rten_tensor::prelude::*;

use crate::Device;
use crate::port::{NOT_NUMBERS, Port, PortKind};

/// One computes while the other's image is copied.
const SESSIONS_A_GPU: usize = 2;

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

/// A session serves one worker at a time, so each is opened when the others are busy.
pub(crate) struct Sessions {
    source: Source,
    device: Device,
    sessions: Vec<Mutex<Option<Session>>>,
    turn: AtomicUsize,
    /// The type of number that each input takes.
    elements: Vec<Option<Element>>,
    pub(crate) inputs: Vec<Port>,
    pub(crate) outputs: Vec<Port>,
}

fn open(source: &Source, device: Device) -> Result<Session, String> {
    let provider = match device {
        Device::Cpu | Device::OnnxRuntime => None,
        Device::Cuda(number) => Some(ep::CUDA::default().with_device_id(number.into()).build()),
        Device::CoreMl => Some(ep::CoreML::default().build()),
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
        let mut first = Some(first);
        let sessions =
            (0..if device.is_gpu() { SESSIONS_A_GPU } else { cores }).map(|_| first.take().into());
        let sessions = sessions.collect();
        Ok(Self { sessions, source, device, turn: 0.into(), elements, inputs, outputs })
    }

    pub(crate) fn run(
        &self,
        inputs: &[(usize, Value)],
        wanted: &[usize],
    ) -> Result<Vec<Tensor<f32>>, String> {
        let idle = self.sessions.iter().find_map(|session| session.try_lock().ok());
        let mut slot = idle.unwrap_or_else(|| {
            let turn = self.turn.fetch_add(1, Ordering::Relaxed) % self.sessions.len();
            self.sessions[turn].lock().unwrap_or_else(PoisonError::into_inner)
        });
        let session = slot.take().map_or_else(|| open(&self.source, self.device), Ok)?;
        let named = inputs.iter().map(|(place, value)| {
            Ok((&*self.inputs[*place].name, input(value, self.elements[*place])?))
        });
        let named = named.collect::<ort::Result<Vec<_>>>().map_err(|error| error.to_string())?;
        let outputs = slot.insert(session).run(named).map_err(|error| error.to_string())?;
        let output = |&place: &usize| outputs.get(&self.outputs[place].name).and_then(floats);
        wanted.iter().map(output).collect::<Option<_>>().ok_or(NOT_NUMBERS.into())
    }
}
