//! Where models run.

use std::fmt;
use std::str::FromStr;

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
            _ => formatter.write_str(
                NAMED.iter().find(|(_, device)| *device == *self).map_or("", |&(name, _)| name),
            ),
        }
    }
}
