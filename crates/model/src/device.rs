//! Where models run.

use std::fmt;
use std::str::FromStr;

use crate::graph::Graph;
use crate::onnx_runtime::Sessions;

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
}

const NAMED: [(&str, Device); 5] = [
    ("cpu", Device::Cpu),
    ("onnxruntime", Device::OnnxRuntime),
    ("cuda", Device::Cuda(0)),
    ("coreml", Device::CoreMl),
    ("directml", Device::DirectMl),
];

impl Device {
    pub fn is_gpu(self) -> bool {
        !matches!(self, Self::Cpu | Self::OnnxRuntime)
    }

    /// Loads a model of one operator there, so that a missing device shows before any work.
    pub fn ensure_present(self) -> Result<(), String> {
        if self == Self::Cpu {
            return Ok(());
        }
        let mut graph = Graph::default();
        let input = graph.input(&[1]);
        graph.apply("Relu", &[input]);
        let loaded = Sessions::new(graph.finish(&[1], &[]), self);
        loaded.map(drop).map_err(|cause| format!("--device {self}: {cause}"))
    }
}

impl FromStr for Device {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let text = text.trim().to_lowercase();
        let numbered = || Some(Self::Cuda(text.strip_prefix("cuda:")?.parse().ok()?));
        let named = NAMED.iter().find(|own| own.0 == text).map(|own| own.1);
        named
            .or_else(numbered)
            .ok_or("the devices are cpu, onnxruntime, cuda, cuda:N, coreml and directml")
    }
}

impl fmt::Display for Device {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Cuda(number @ 1..) => write!(formatter, "cuda:{number}"),
            _ => {
                formatter.write_str(NAMED.iter().find(|own| own.1 == *self).map_or("", |own| own.0))
            }
        }
    }
}
