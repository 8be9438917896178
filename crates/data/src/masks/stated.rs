//! What `--masks` says: a folder, a pattern, or `none`.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::pairing::lower_stem;
use crate::walk::Listing;
use crate::{Dataset, Error, Pattern, Result, Split, class_key, files};

pub(super) enum Stated<'a> {
    Nothing,
    Folder(&'a Path),
    Pattern(Pattern),
}

impl<'a> Stated<'a> {
    pub(super) fn of(masks: Option<&'a Path>) -> Result<Option<Self>> {
        let read = |typed: &'a Path| match () {
            _ if typed.as_os_str().eq_ignore_ascii_case("none") && !typed.exists() => {
                Ok(Self::Nothing)
            }
            _ if Pattern::is_one(typed) => typed
                .to_string_lossy()
                .parse()
                .map(Self::Pattern)
                .map_err(|cause| Error::new(typed, cause)),
            _ => Ok(Self::Folder(typed)),
        };
        masks.map(read).transpose()
    }

    /// The masks in order, by their paths from the dataset's root if they lie under it. A pattern
    /// is tried on the dataset's `contents`, and then from the working folder.
    pub(super) fn files(&self, dataset: &Dataset, contents: &[PathBuf]) -> Result<Vec<PathBuf>> {
        let root = files::real(&dataset.root).unwrap_or_default();
        let listed = |folder: &Path, test: &dyn Fn(&Path) -> bool| -> Result<Vec<PathBuf>> {
            let real = files::real(folder).map_err(|error| Error::unreadable(folder, error))?;
            let within = real.strip_prefix(&root).unwrap_or(&real);
            let images = Listing::of(&real)?.images.into_iter();
            Ok(images
                .filter(|file| test(&folder.join(file)))
                .map(|file| within.join(file))
                .collect())
        };
        match self {
            Self::Nothing => Ok(Vec::new()),
            Self::Folder(folder)
                if files::real(folder).is_ok_and(|real| root.starts_with(real)) =>
            {
                let advice = "must be a folder of masks alone; for masks among the images give a \
                              pattern, such as --masks '{stem}_mask.png'";
                Err(Error::new(folder, advice))
            }
            Self::Folder(folder) => listed(folder, &|_| true),
            Self::Pattern(pattern) => {
                let fits = |file: &Path| pattern.fields(file).is_some();
                let mut masks = Vec::from_iter(contents.iter().filter(|file| fits(file)).cloned());
                if masks.is_empty() {
                    let within = |file: &Path| fits(file.strip_prefix(&root).unwrap_or(file));
                    masks = listed(&root.join(pattern.base()), &within).unwrap_or_default();
                }
                if masks.is_empty() && pattern.base() != Path::new("") {
                    masks = listed(pattern.base(), &fits).unwrap_or_default();
                }
                let advice =
                    format!("no file fits --masks {pattern}; write it for paths from this folder");
                if masks.is_empty() { Err(Error::new(&dataset.root, advice)) } else { Ok(masks) }
            }
        }
    }
}

/// Finds a mask's images by the fields of a pattern.
pub(super) struct FieldIndex<'a> {
    pattern: &'a Pattern,
    /// The fields for which the images have values. Any other is a mere wildcard.
    names: Vec<&'a str>,
    images: HashMap<Vec<String>, Vec<usize>>,
}

impl<'a> FieldIndex<'a> {
    /// Nothing if the pattern's fields do not single out an image, so that names must.
    pub(super) fn new(pattern: &'a Pattern, dataset: &Dataset) -> Option<Self> {
        let value = |name: &str, image: &crate::Image| match name {
            "stem" => Some(lower_stem(&image.path)),
            "split" => image.split.as_ref().map(ToString::to_string),
            "label" => image.labels.first().map(|&class| class_key(&dataset.classes[class])),
            _ => dataset.attribute(name).map(|column| image.attributes[column].to_lowercase()),
        };
        let mut names = pattern.names();
        names.retain(|name| dataset.images.iter().any(|image| value(name, image).is_some()));
        names.iter().find(|name| !["split", "label"].contains(name))?;
        let mut images: HashMap<_, Vec<usize>> = HashMap::new();
        for (place, image) in dataset.images.iter().enumerate() {
            let key = names.iter().map(|name| value(name, image).unwrap_or_default()).collect();
            images.entry(key).or_default().push(place);
        }
        Some(Self { pattern, names, images })
    }

    pub(super) fn images_of(&self, mask: &Path) -> Option<&Vec<usize>> {
        // The mask's path may start from elsewhere than the pattern does.
        let endings =
            std::iter::successors(Some(mask), |path| path.strip_prefix(path.iter().next()?).ok());
        let based = |ending: &Path| [ending.to_owned(), self.pattern.base().join(ending)];
        let fields = endings.flat_map(based).find_map(|path| self.pattern.fields(&path))?;
        let value = |name: &&str| match (*name, fields.get(name).unwrap_or_default()) {
            ("split", split) => Split::in_words(split).unwrap_or(Split::named(split)).to_string(),
            ("label", label) => class_key(label),
            (_, value) => value.to_lowercase(),
        };
        self.images.get(&Vec::from_iter(self.names.iter().map(value)))
    }
}
