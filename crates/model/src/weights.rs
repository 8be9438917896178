//! Where the backbone's weights are, and whether they are the pinned ones.

use std::env;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use crate::{Error, download};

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
    pub fn from_hub(announce: impl FnOnce(&str)) -> Result<Self, Error> {
        let endpoint = setting("HF_ENDPOINT").unwrap_or_else(|| "https://huggingface.co".into());
        let url =
            format!("{}/{REPOSITORY}/resolve/{REVISION}/{FILE}", endpoint.trim_end_matches('/'));
        let fail = |cause: &str| Error::Download { url: url.clone(), cause: cause.into() };
        let hub =
            hub_folder().ok_or_else(|| fail("there is no home folder and HF_HOME is not set"))?;
        let model = format!("models--{}", REPOSITORY.replace('/', "--"));
        let path = hub.join(model).join("snapshots").join(REVISION).join(FILE);
        if let Ok(weights) = Self::at(&path) {
            return Ok(weights);
        }
        let is_on = |value: String| ["1", "on", "yes", "true"].contains(&&*value.to_lowercase());
        if setting("HF_HUB_OFFLINE").is_some_and(is_on) {
            return Err(fail("HF_HUB_OFFLINE is set"));
        }
        announce(&format!(
            "Downloading {REPOSITORY} ({} MB, once) from {endpoint}",
            BYTES / 1_000_000
        ));
        download::save(&url, &path, BYTES, is_pinned).map_err(|error| fail(&error.to_string()))?;
        Ok(Self { path })
    }

    pub(crate) fn read(&self) -> Result<Vec<u8>, Error> {
        let bytes = std::fs::read(&self.path).map_err(|error| self.fault(error))?;
        if is_pinned(&bytes) { Ok(bytes) } else { Err(self.mismatch()) }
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

fn setting(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

/// The folder that Hugging Face's own clients use, so that one download serves both.
fn hub_folder() -> Option<PathBuf> {
    let folder = |name| setting(name).map(PathBuf::from);
    let cache = || folder("XDG_CACHE_HOME").or_else(|| Some(dirs::home_dir()?.join(".cache")));
    let home = || folder("HF_HOME").or_else(|| Some(cache()?.join("huggingface")));
    folder("HF_HUB_CACHE").or_else(|| Some(home()?.join("hub")))
}
