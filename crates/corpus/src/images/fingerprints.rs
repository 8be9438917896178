//! The fingerprints of a corpus. Many of them would fill the memory, so then they lie in a scratch file.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use vision::Fingerprint;

use crate::features::ImageId;

const MOST_IN_MEMORY: usize = 20_000;

#[derive(Clone, Default)]
pub struct Fingerprints {
    /// Whether each image has a fingerprint.
    is_known: Vec<bool>,
    store: Store,
}

#[derive(Clone)]
enum Store {
    Memory(Vec<Option<Fingerprint>>),
    Disk(Arc<Mutex<File>>),
}

impl Default for Store {
    fn default() -> Self {
        Self::Memory(Vec::new())
    }
}

fn at<T>(
    file: &Mutex<File>,
    image: ImageId,
    act: impl FnOnce(&mut File) -> io::Result<T>,
) -> io::Result<T> {
    let mut file = file.lock().unwrap_or_else(PoisonError::into_inner);
    file.seek(SeekFrom::Start((image * Fingerprint::BYTES) as u64))?;
    act(&mut file)
}

impl Fingerprints {
    /// Makes room for `wanted` of the `images`. The file lies in the cache, as the temporary folder
    /// may be memory.
    pub fn new(images: usize, wanted: usize, cache: &Path) -> Self {
        let file = (wanted > MOST_IN_MEMORY)
            .then(|| {
                std::fs::create_dir_all(cache).and_then(|()| tempfile::tempfile_in(cache)).ok()
            })
            .flatten();
        let store = file.map_or_else(
            || Store::Memory(vec![None; images]),
            |file| Store::Disk(Arc::new(file.into())),
        );
        Self { is_known: vec![false; images], store }
    }

    pub fn insert(&mut self, image: ImageId, bytes: Vec<u8>) -> io::Result<()> {
        match &mut self.store {
            Store::Memory(all) => all[image] = Some(Fingerprint::from_bytes(bytes)),
            Store::Disk(file) => at(file, image, |file| file.write_all(&bytes))?,
        }
        self.is_known[image] = true;
        Ok(())
    }

    pub fn get(&self, image: ImageId) -> Option<Cow<'_, Fingerprint>> {
        self.is_known.get(image).filter(|&&is_known| is_known)?;
        match &self.store {
            Store::Memory(all) => all[image].as_ref().map(Cow::Borrowed),
            Store::Disk(file) => {
                let mut bytes = vec![0; Fingerprint::BYTES];
                at(file, image, |file| file.read_exact(&mut bytes))
                    .expect("the run's own scratch file can be read");
                Some(Cow::Owned(Fingerprint::from_bytes(bytes)))
            }
        }
    }

    /// Returns the fingerprint of one of its `images`.
    pub fn of(&self, image: ImageId) -> Cow<'_, Fingerprint> {
        self.get(image).expect("only images with a fingerprint are compared")
    }

    pub fn images(&self) -> Vec<ImageId> {
        (0..self.is_known.len()).filter(|&image| self.is_known[image]).collect()
    }

    pub fn retain(&mut self, keeps: impl Fn(ImageId) -> bool) {
        self.is_known
            .iter_mut()
            .enumerate()
            .for_each(|(image, is_known)| *is_known &= keeps(image));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn memory_and_disk_give_back_the_same() {
        let cache = tempfile::tempdir().unwrap();
        for wanted in [3, MOST_IN_MEMORY + 1] {
            let mut fingerprints = Fingerprints::new(9, wanted, cache.path());
            [7, 2, 4].into_iter().for_each(|image| {
                fingerprints.insert(image, vec![image as u8; Fingerprint::BYTES]).unwrap()
            });
            fingerprints.retain(|image| image != 4);
            assert_eq!(
                (fingerprints.images(), fingerprints.of(7).distance(&fingerprints.of(2))),
                (vec![2, 7], 5.0)
            );
            assert!(fingerprints.get(3).is_none());
        }
    }
}
