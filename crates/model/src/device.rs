//! Where models run.

use std::fmt;
use std::str::FromStr;

use crate::batching::Batches;

/// A GPU computes one batch while the next is copied to it, and a third is put together.
pub(crate) const SESSIONS_A_GPU: usize = 2;
const RUNNERS_A_GPU: usize = SESSIONS_A_GPU + 1;

/// All but the first need ONNX Runtime.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Device {
    /// The built-in runtime.
    #[default]
    Cpu,
    /// ONNX Runtime's own CPU provider.
    OnnxRuntime,
    Cuda(u8),
    CoreMl,
    DirectMl,
    /// ONNX Runtime's CPU provider, with the graphs and the batching of CUDA. It is for tests.
    SimulatedGpu,
}

const NAMED: [(&str, Device); 6] = [
    ("cpu", Device::Cpu),
    ("onnxruntime", Device::OnnxRuntime),
    ("cuda", Device::Cuda(0)),
    ("coreml", Device::CoreMl),
    ("directml", Device::DirectMl),
    ("simulated-gpu", Device::SimulatedGpu),
];

impl Device {
    pub fn is_gpu(self) -> bool {
        !matches!(self, Self::Cpu | Self::OnnxRuntime)
    }

    /// Returns its name without a number. Providers round differently, so each has its own cache.
    pub(crate) fn provider(self) -> &'static str {
        let kind = std::mem::discriminant(&self);
        let named = NAMED.iter().find(|(_, device)| std::mem::discriminant(device) == kind);
        named.map_or("", |&(name, _)| name)
    }

    /// Returns how a GPU is fed images of 224 x 224. Laptops' GPUs are busy with fewer.
    pub(crate) fn batches(self) -> Option<Batches> {
        let rows = match self {
            Self::Cpu | Self::OnnxRuntime => return None,
            Self::Cuda(_) => 64,
            Self::CoreMl | Self::DirectMl => 16,
            Self::SimulatedGpu => 4,
        };
        Some(Batches { rows, is_padded: true, runners: Some(RUNNERS_A_GPU) })
    }

    /// Returns how many passes it is taken to make in the time of one on two cores. These are low
    /// guesses for each kind of device and not timings, so that a budget is the same on every run.
    pub fn speedup(self) -> usize {
        match self {
            Self::Cpu | Self::OnnxRuntime => 1,
            Self::CoreMl | Self::DirectMl => 4,
            Self::Cuda(_) | Self::SimulatedGpu => 20,
        }
    }
}

impl FromStr for Device {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let text = text.trim().to_lowercase();
        let numbered = || Some(Self::Cuda(text.strip_prefix("cuda:")?.parse().ok()?));
        let named = NAMED.iter().find(|(name, _)| *name == text).map(|&(_, device)| device);
        named
            .or_else(numbered)
            .ok_or("the devices are cpu, onnxruntime, cuda, cuda:N, coreml and directml")
    }
}

impl fmt::Display for Device {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Cuda(number @ 1..) => write!(formatter, "cuda:{number}"),
            _ => formatter.write_str(self.provider()),
        }
    }
}
