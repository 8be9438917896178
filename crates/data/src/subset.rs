//! Some of a dataset's images, for a process that shares the dataset with others.

use std::collections::BTreeSet;

use xxhash_rust::xxh3::xxh3_64;

use crate::Image;

/// A key's bits above these name its shard.
const BITS_WITHIN_SHARD: u32 = 40;

#[derive(Clone, Debug)]
pub enum Subset {
    /// One of `count` parts, which are whole shards if there are enough of those.
    Part { part: u64, count: u64 },
    /// The images with these keys.
    Images(BTreeSet<u64>),
}

impl Subset {
    /// An image's key is the same in every process. Two images that share one are merely read together.
    pub fn key(image: &Image) -> u64 {
        match image.slot {
            Some(slot) => {
                let within = xxh3_64(format!("{slot:?}").as_bytes()) >> (64 - BITS_WITHIN_SHARD);
                u64::from(slot.shard) << BITS_WITHIN_SHARD | within
            }
            None => xxh3_64(image.path.as_os_str().as_encoded_bytes()),
        }
    }

    pub(crate) fn needs_shard(&self, shard: usize, shards: usize) -> bool {
        match self {
            Self::Part { part, count } => (shards as u64) < *count || shard as u64 % count == *part,
            // A shard may name files that lie outside it, whose keys do not tell it.
            Self::Images(keys) => {
                let [start, end, beyond] =
                    [shard, shard + 1, shards].map(|place| (place as u64) << BITS_WITHIN_SHARD);
                keys.range(start..end).chain(keys.range(beyond..)).next().is_some()
            }
        }
    }

    /// Of an image from a shard that it needs, or from no shard.
    pub(crate) fn has(&self, image: &Image, shards: usize) -> bool {
        match self {
            Self::Part { part, count } => {
                shards as u64 >= *count || Self::key(image) % count == *part
            }
            Self::Images(keys) => keys.contains(&Self::key(image)),
        }
    }
}
