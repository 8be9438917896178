//! The results of slow searches and fits, by a hash of all that they depend on.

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
        const PLAIN: &str = "numbers and lists can be written";
        let Some(cache) = self.0.as_ref().filter(|_| images >= FEWEST_IMAGES) else {
            return compute();
        };
        let (key, store) =
            (key_of(&postcard::to_stdvec(inputs).expect(PLAIN)), CacheStore::open(cache, STORE));
        store.get(key).and_then(|bytes| postcard::from_bytes(&bytes).ok()).unwrap_or_else(|| {
            let result = compute();
            store.put(key, &postcard::to_stdvec(&result).expect(PLAIN));
            // The scan has already warned of a cache that cannot be written.
            store.close().ok();
            result
        })
    }
}
