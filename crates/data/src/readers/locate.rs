//! Finds the images that annotations name, in the places where tools and people put them.

use std::collections::HashMap;

use std::path::{Path, PathBuf};

use crate::vocabulary::speaks_of_masks;
use crate::walk::{IMAGE_EXTENSIONS, Listing, entries, has_extension, stem_key};
use crate::{Split, files};

/// The last is where CVAT puts the images of no subset.
const IMAGE_FOLDERS: [&str; 8] =
    ["", "images", "JPEGImages", "Images", "img", "imgs", "data", "images/default"];
const NAMES_TRIED: usize = 40;

#[derive(Default)]
pub(super) struct Locator {
    /// The folder that the user named, which replaces all guessing.
    pub(super) stated: Option<PathBuf>,
    /// The folder that is searched whole for images that are in no usual place.
    last_resort: Option<PathBuf>,
    /// Its photos by their lower-case stem, once it has been listed.
    anywhere: Option<HashMap<String, Vec<PathBuf>>>,
    /// The images of each folder looked into, by their lower-case stem.
    listed: HashMap<PathBuf, HashMap<String, Vec<PathBuf>>>,
}

fn by_stem(files: impl Iterator<Item = PathBuf>) -> HashMap<String, Vec<PathBuf>> {
    let mut by_stem: HashMap<String, Vec<PathBuf>> = HashMap::new();
    files.for_each(|file| {
        by_stem.entry(stem_key(&file).unwrap_or_default()).or_default().push(file)
    });
    by_stem
}

impl Locator {
    pub(super) fn new(stated: Option<PathBuf>) -> Self {
        Self { stated, ..Self::default() }
    }

    /// Also searches all of the stated folder, or else of this `folder`, where the usual places fail.
    pub(super) fn searching(self, folder: Option<&Path>) -> Self {
        Self { last_resort: self.stated.clone().or(folder.map(Into::into)), ..self }
    }

    /// The file for each name, which may lack its extension or carry folders of another machine.
    pub(super) fn find_all(
        &mut self,
        names: &[impl AsRef<Path>],
        annotation: &Path,
        split: Option<&Split>,
    ) -> Vec<Option<PathBuf>> {
        let step = names.len().div_ceil(NAMES_TRIED).max(1);
        let mut ranked = Vec::new();
        for folder in self.candidates(annotation, split) {
            let hits = names
                .iter()
                .step_by(step)
                .filter(|name| self.find(name.as_ref(), &folder).is_some())
                .count();
            ranked.extend((hits > 0).then_some((hits, folder)));
            if hits == names.len().div_ceil(step) {
                break;
            }
        }
        if ranked.is_empty() {
            return names
                .iter()
                .map(|name| self.find_anywhere(name.as_ref(), annotation, split))
                .collect();
        }
        // Files of one name in two folders are two images, so the best folder is asked first.
        ranked.sort_by_key(|(hits, _)| std::cmp::Reverse(*hits));
        names
            .iter()
            .map(|name| ranked.iter().find_map(|(_, folder)| self.find(name.as_ref(), folder)))
            .collect()
    }

    /// Beside the annotation file and one level up; a folder named after its split comes first.
    fn candidates(&self, annotation: &Path, split: Option<&Split>) -> Vec<PathBuf> {
        let bases: Vec<&Path> = self.stated.as_deref().map_or_else(
            || annotation.ancestors().skip(1).take(3).collect(),
            |stated| vec![stated],
        );
        let stem = annotation.file_stem().unwrap_or_default().to_string_lossy();
        let named_like_file = stem.rsplit(['_', '-']).next().unwrap_or_default();
        let mut folders = Vec::new();
        for (level, base) in bases.into_iter().enumerate() {
            // Two levels up lies only the root of a layout like `annotations/train/a.xml`.
            if level == 2
                && annotation
                    .parent()
                    .and_then(Path::file_name)
                    .and_then(|name| Split::recognise(&name.to_string_lossy()))
                    .is_none()
            {
                break;
            }
            for folder in IMAGE_FOLDERS
                .map(|name| base.join(name))
                .into_iter()
                .filter(|folder| files::is_dir(folder))
            {
                let of_split = entries(&folder).into_iter().filter(|entry| {
                    split
                        == Some(&Split::named(
                            &entry.file_name().unwrap_or_default().to_string_lossy(),
                        ))
                });
                for inner in [folder.join(named_like_file)]
                    .into_iter()
                    .chain(of_split)
                    .filter(|inner| files::is_dir(inner))
                {
                    folders.extend([inner.join("images"), inner.join("data"), inner]);
                }
                folders.push(folder.components().collect());
            }
        }
        folders
    }

    /// Of the photos with its stem and in no other split, the one whose folders are most like the annotation's.
    fn find_anywhere(
        &mut self,
        name: &Path,
        annotation: &Path,
        split: Option<&Split>,
    ) -> Option<PathBuf> {
        let root = self.last_resort.as_ref()?;
        let is_photo = |file: &PathBuf| {
            !file.iter().rev().skip(1).any(|folder| speaks_of_masks(&folder.to_string_lossy()))
        };
        let by_stem = self.anywhere.get_or_insert_with(|| {
            by_stem(Listing::of(root).unwrap_or_default().images.into_iter().filter(is_photo))
        });
        let is_in_split = |file: &&PathBuf| {
            let mut splits =
                file.iter().rev().skip(1).filter_map(|name| Split::in_words(name.to_str()?));
            split.is_none() || splits.next().is_none_or(|its| Some(&its) == split)
        };
        let shared = |file: &&PathBuf| {
            file.iter()
                .filter(|part| annotation.iter().chain(name).any(|other| other == *part))
                .count()
        };
        let named = Vec::from_iter(by_stem.get(&stem_key(name)?)?.iter().filter(is_in_split));
        let most = named.iter().map(shared).max()?;
        let [file] = Vec::from_iter(named.into_iter().filter(|file| shared(file) == most))[..]
        else {
            return None;
        };
        Some(root.join(file))
    }

    fn find(&mut self, name: &Path, folder: &Path) -> Option<PathBuf> {
        let parts: Vec<_> = name.iter().collect();
        let mut endings = (0..parts.len())
            .map(|skipped| folder.join(parts[skipped..].iter().collect::<PathBuf>()));
        endings.find_map(|path| {
            if path.extension().is_some() && files::is_file(&path) {
                return Some(path);
            }
            self.images_in(path.parent()?).get(&stem_key(&path)?)?.first().cloned()
        })
    }

    pub(super) fn images_in(&mut self, folder: &Path) -> &HashMap<String, Vec<PathBuf>> {
        self.listed.entry(folder.into()).or_insert_with(|| {
            by_stem(
                entries(folder).into_iter().filter(|file| has_extension(file, IMAGE_EXTENSIONS)),
            )
        })
    }
}
