//! The fingerprints of a corpus. Many of them would fill the memory, so then they lie in a scratch file.

use std::borrow::Cow;
use std::fs::File;
use std::io;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use vision::Fingerprint;

use crate::features::ImageId;

const MOST_IN_MEMORY: usize = 20_000;

/// Any number of threads can write and read them at once.
#[derive(Clone, Default)]
pub struct Fingerprints {
    /// An image's slot is set once it has a fingerprint, to `None` if that lies in the file.
    slots: Vec<OnceLock<Option<Fingerprint>>>,
    file: Option<Arc<File>>,
}

fn offset(image: ImageId) -> u64 {
    image as u64 * Fingerprint::BYTES as u64
}

#[cfg(unix)]
use std::os::unix::fs::FileExt;

/// Windows has these under other names, and reads or writes all of a regular file's bytes at once.
#[cfg(windows)]
trait FileExt: std::os::windows::fs::FileExt {
    fn read_exact_at(&self, bytes: &mut [u8], offset: u64) -> io::Result<()> {
        let is_whole = self.seek_read(bytes, offset)? == bytes.len();
        is_whole.then_some(()).ok_or(io::ErrorKind::UnexpectedEof.into())
    }

    fn write_all_at(&self, bytes: &[u8], offset: u64) -> io::Result<()> {
        let is_whole = self.seek_write(bytes, offset)? == bytes.len();
        is_whole.then_some(()).ok_or(io::ErrorKind::WriteZero.into())
    }
}

#[cfg(windows)]
impl FileExt for File {}

impl Fingerprints {
    /// Makes room for `wanted` of the `images`. The file lies in the cache, as the temporary folder
    /// may be memory.
    pub fn new(images: usize, wanted: usize, cache: &Path) -> Self {
        let create = || std::fs::create_dir_all(cache).and_then(|()| tempfile::tempfile_in(cache));
        let file = (wanted > MOST_IN_MEMORY).then(create).and_then(Result::ok);
        Self { slots: vec![OnceLock::new(); images], file: file.map(Arc::new) }
    }

    pub fn insert(&self, image: ImageId, fingerprint: Fingerprint) -> io::Result<()> {
        if let Some(file) = &self.file {
            file.write_all_at(fingerprint.as_bytes(), offset(image))?;
        }
        self.slots[image].get_or_init(|| self.file.is_none().then_some(fingerprint));
        Ok(())
    }

    pub fn get(&self, image: ImageId) -> Option<Cow<'_, Fingerprint>> {
        if let Some(fingerprint) = self.slots.get(image)?.get()? {
            return Some(Cow::Borrowed(fingerprint));
        }
        let mut bytes = vec![0; Fingerprint::BYTES];
        let read = self.file.as_ref()?.read_exact_at(&mut bytes, offset(image));
        read.expect("the run's own scratch file can be read");
        Some(Cow::Owned(Fingerprint::from_bytes(bytes)))
    }

    /// Returns the fingerprint of one of its `images`.
    pub fn of(&self, image: ImageId) -> Cow<'_, Fingerprint> {
        self.get(image).expect("only images with a fingerprint are compared")
    }

    pub fn has(&self, image: ImageId) -> bool {
        self.slots.get(image).is_some_and(|slot| slot.get().is_some())
    }

    pub fn images(&self) -> Vec<ImageId> {
        (0..self.slots.len()).filter(|&image| self.has(image)).collect()
    }

    pub fn retain(&mut self, keeps: impl Fn(ImageId) -> bool) {
        for (_, slot) in self.slots.iter_mut().enumerate().filter(|(image, _)| !keeps(*image)) {
            slot.take();
        }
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
                let bytes = vec![image as u8; Fingerprint::BYTES];
                fingerprints.insert(image, Fingerprint::from_bytes(bytes)).unwrap()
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
