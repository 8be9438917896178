//! The results of slow searches and fits, by a hash of all that they depend on.

use std::convert::Infallible;
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{CacheStore, key_of};

const STORE: &str = concat!("results-", env!("SOURCE_HASH"));
/// With fewer images, the work is too quick to be worth a file.
const FEWEST_IMAGES: usize = 500;

/// The default keeps nothing.
#[derive(Default)]
pub struct Results(Option<PathBuf>);

impl Results {
    pub(crate) fn in_cache(cache: &Path) -> Self {
        Self(Some(cache.into()))
    }

    pub(crate) fn get_or_compute<T: Serialize + DeserializeOwned>(
        &self,
        images: usize,
        inputs: &impl Serialize,
        compute: impl FnOnce() -> T,
    ) -> T {
        let Ok(result) = self.try_get_or_compute(images, inputs, || Ok::<_, Infallible>(compute()));
        result
    }

    /// The same for work that may fail. A failure is not kept.
    pub(crate) fn try_get_or_compute<T: Serialize + DeserializeOwned, E>(
        &self,
        images: usize,
        inputs: &impl Serialize,
        compute: impl FnOnce() -> Result<T, E>,
    ) -> Result<T, E> {
        const PLAIN: &str = "numbers and lists can be written";
        let Some(cache) = self.0.as_ref().filter(|_| images >= FEWEST_IMAGES) else {
            return compute();
        };
        let (key, store) =
            (key_of(&postcard::to_stdvec(inputs).expect(PLAIN)), CacheStore::open(cache, STORE));
        if let Some(result) = store.get(key).and_then(|bytes| postcard::from_bytes(&bytes).ok()) {
            return Ok(result);
        }
        let result = compute()?;
        store.put(key, &postcard::to_stdvec(&result).expect(PLAIN));
        // The scan has already warned of a cache that cannot be written.
        store.close().ok();
        Ok(result)
    }
}
