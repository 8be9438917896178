//! Where the backbone's weights are, and whether they are the pinned ones.

use std::env;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use safetensors::SafeTensorError;
use sha2::{Digest, Sha256};

use crate::download::Client;
use crate::engine::Engine;
use crate::runtime::Runtime;
use crate::{Device, Error};

const REPOSITORY: &str = "facebook/dinov2-small";
const REVISION: &str = "ed25f3a31f01632728cabb09d1542f84ab7b0056";
const FILE: &str = "model.safetensors";
const SHA256: &str = "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1";
const BYTES: u64 = 88_249_960;

/// A file that should hold DINOv2-small. It is verified when it is read.
pub struct Weights {
    pub(crate) path: PathBuf,
}

impl Weights {
    /// The weights in a folder of the user's, or that file itself.
    pub fn at(place: &Path) -> Result<Self, Error> {
        let weights = Self { path: if place.is_file() { place.into() } else { place.join(FILE) } };
        match weights.path.metadata() {
            Ok(metadata) if metadata.len() == BYTES => Ok(weights),
            Ok(_) => Err(weights.mismatch()),
            Err(error) => Err(weights.fault(error)),
        }
    }

    /// The weights in the Hugging Face cache, downloaded after `announce` if they are not there.
    pub fn from_hub(announce: impl Fn(&str)) -> Result<Self, Error> {
        let endpoint = variable("HF_ENDPOINT").unwrap_or("https://huggingface.co".into());
        let endpoint = endpoint.to_string_lossy();
        let url =
            format!("{}/{REPOSITORY}/resolve/{REVISION}/{FILE}", endpoint.trim_end_matches('/'));
        let fail = |cause: &str| Error::Download { url: url.clone(), cause: cause.into() };
        let hub = hub_folder(variable, dirs::home_dir())
            .ok_or_else(|| fail("there is no home folder and HF_HOME is not set"))?;
        let model = format!("models--{}", REPOSITORY.replace('/', "--"));
        let path = hub.join(model).join("snapshots").join(REVISION).join(FILE);
        if let Ok(weights) = Self::at(&path) {
            return Ok(weights);
        }
        let switches = ["HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE"];
        if let Some((name, value)) = switches.iter().find_map(|name| Some((name, variable(name)?)))
            && ["1", "on", "yes", "true"].iter().any(|on| value.eq_ignore_ascii_case(on))
        {
            return Err(fail(&format!("{name} is set")));
        }
        announce(&format!(
            "Downloading {REPOSITORY} ({} MB, once) from {endpoint}",
            BYTES / 1_000_000
        ));
        let client = Client {
            variable: &|name| Some(variable(name)?.to_string_lossy().trim().into()),
            wait: &|status, pause| {
                let seconds = pause.as_secs();
                announce(&format!("The server answered {status}; trying again in {seconds} s"));
                std::thread::sleep(pause);
            },
        };
        client.save(&url, &path, BYTES, is_pinned).map_err(|error| fail(&error.to_string()))?;
        Ok(Self { path })
    }

    pub(crate) fn read(&self) -> Result<Vec<u8>, Error> {
        let bytes = std::fs::read(&self.path).map_err(|error| self.fault(error))?;
        if is_pinned(&bytes) { Ok(bytes) } else { Err(self.mismatch()) }
    }

    /// Makes the graph that `write` builds from them ready to run.
    pub(crate) fn load(
        &self,
        write: fn(&[u8], bool) -> Result<Vec<u8>, SafeTensorError>,
        device: Device,
    ) -> Result<Runtime, Error> {
        // GPUs are faster in floats than with activations that are quantised on the fly.
        let graph = write(&self.read()?, !device.is_gpu()).map_err(|error| self.fault(error))?;
        Engine::new(graph, device).and_then(Runtime::new).map_err(|cause| self.fault(cause))
    }

    fn mismatch(&self) -> Error {
        self.fault("its checksum is not that of the expected weights, so replace or delete it")
    }

    pub(crate) fn fault(&self, cause: impl ToString) -> Error {
        Error::Weights { path: self.path.clone(), cause: cause.to_string() }
    }
}

fn is_pinned(bytes: &[u8]) -> bool {
    Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect::<String>() == SHA256
}

fn variable(name: &str) -> Option<OsString> {
    env::var_os(name).filter(|value| !value.is_empty())
}

/// The folder that Hugging Face's own clients use, so that one download serves both.
fn hub_folder(
    variable: impl Fn(&str) -> Option<OsString>,
    home: Option<PathBuf>,
) -> Option<PathBuf> {
    let places = [
        ("HF_HUB_CACHE", ""),
        ("HUGGINGFACE_HUB_CACHE", ""),
        ("HF_HOME", "hub"),
        ("XDG_CACHE_HOME", "huggingface/hub"),
    ];
    let stated =
        places.iter().find_map(|(name, rest)| Some(Path::new(&variable(name)?).join(rest)));
    let folder = stated.unwrap_or("~/.cache/huggingface/hub".into());
    let folder = match folder.strip_prefix("~") {
        Ok(rest) => home?.join(rest),
        Err(_) => folder,
    };
    // They expand variables too, which a Dockerfile or an .env file may leave as written.
    let value = |part: &OsStr| variable(part.to_str()?.strip_prefix('$')?.trim_matches(['{', '}']));
    Some(folder.iter().map(|part| value(part).unwrap_or(part.into())).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The expected folders follow `constants.py` of huggingface_hub 2.8.
    #[test]
    fn the_cache_is_where_the_hubs_own_client_has_it() {
        let cases: [(&[(&str, &str)], &str); 7] = [
            (&[], "/me/.cache/huggingface/hub"),
            (&[("XDG_CACHE_HOME", "/x")], "/x/huggingface/hub"),
            (&[("XDG_CACHE_HOME", "/x"), ("HF_HOME", "/h")], "/h/hub"),
            (&[("HF_HOME", "/h"), ("HUGGINGFACE_HUB_CACHE", "/old")], "/old"),
            (&[("HF_HUB_CACHE", "/new"), ("HUGGINGFACE_HUB_CACHE", "/old")], "/new"),
            (&[("HF_HOME", "~/models")], "/me/models/hub"),
            (&[("HF_HUB_CACHE", "${WORK}/$UNSET"), ("WORK", "/w")], "/w/$UNSET"),
        ];
        for (set, expected) in cases {
            let variable = |name: &str| Some(set.iter().find(|(key, _)| *key == name)?.1.into());
            assert_eq!(hub_folder(variable, Some("/me".into())), Some(expected.into()));
        }
    }
}
