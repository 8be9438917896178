//! What a check may require of a corpus before it runs.

use super::{Corpus, Pool};
use crate::skip::{FEWEST_CLUSTERS, SkipReason};

impl Corpus {
    pub fn require_pixels(&self) -> Result<(), SkipReason> {
        self.has_pixels
            .then_some(())
            .ok_or_else(|| SkipReason::needs("the images; say where they are with --images DIR"))
    }

    /// The chosen features come from pixels, unless they are the user's own.
    pub fn require_features(&self) -> Result<(), SkipReason> {
        if self.settings.has_own_embeddings { Ok(()) } else { self.require_pixels() }
    }

    /// Requires enough images of each dataset, or in an audit of each split.
    pub fn require_enough_of_each(&self) -> Result<(), SkipReason> {
        let kind = self
            .settings
            .class
            .map_or_else(String::new, |class| format!("of {}", self.classes()[class]));
        for (name, pool) in self.pools.sources.iter().zip(self.pools.get(Pool::Sources)) {
            let have = self.count_clusters(pool.iter().copied());
            if have < FEWEST_CLUSTERS {
                return Err(SkipReason::too_few(name, have, &kind));
            }
        }
        Ok(())
    }
}
