//! What the readers of annotation files share: gathering images, finding them, settling the root.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use words::{count, list};

use super::locate::Locator;
use super::recognise::Source;
use crate::dataset::ClassNames;
use crate::{Dataset, Error, FaultKind, Format, Image, ReadOptions, Result, UnreadKind, files};

pub(super) struct Annotated {
    /// Until `finish`, the path of an image that was found is absolute.
    pub(super) dataset: Dataset,
    pub(super) classes: ClassNames,
    pub(super) locator: Locator,
    pub(super) options: ReadOptions,
    found: usize,
    first_failure: Option<Error>,
}

impl Annotated {
    pub(super) fn new(name: &str, source: &Source, options: &ReadOptions) -> Result<Self> {
        let real = |images: &PathBuf| {
            files::real(images).map_err(|error| Error::unreadable(images, error))
        };
        Ok(Self {
            dataset: Dataset {
                has_boxes: true,
                sources: source.files.clone(),
                ..Dataset::new(name, source.format, &source.folder)
            },
            classes: ClassNames::default(),
            locator: Locator::new(options.images.as_ref().map(real).transpose()?)
                .searching(source.listing.as_ref().map(|_| &*source.folder)),
            options: options.clone(),
            found: 0,
            first_failure: None,
        })
    }

    /// Adds images of one split, whose paths are as the `annotation` file writes them.
    pub(super) fn add(&mut self, annotation: &Path, images: Vec<Image>) {
        let names: Vec<&Path> = images.iter().map(|image| image.path.as_path()).collect();
        let files = self.locator.find_all(
            &names,
            annotation,
            images.first().and_then(|image| image.split.as_ref()),
        );
        images.into_iter().zip(files).for_each(|(image, file)| self.add_located(image, file));
    }

    pub(super) fn add_located(&mut self, mut image: Image, file: Option<PathBuf>) {
        self.found += usize::from(file.is_some());
        image.path = file.unwrap_or(image.path);
        image.row = self.dataset.images.len();
        image.settle_labels();
        self.dataset.images.push(image);
    }

    /// Leaves out the image of one malformed file among many.
    pub(super) fn skip(&mut self, file: &Path, error: Error) {
        self.dataset.fault(FaultKind::Unusable, file, error.reason());
        self.dataset.leave_unread(UnreadKind::Malformed, [file.into()]);
        self.miss(file, error);
    }

    /// Names something that the annotations promise and that is not there.
    pub(super) fn miss(&mut self, file: &Path, error: Error) {
        self.dataset.skip(file, error.reason());
        self.first_failure.get_or_insert(error);
    }

    pub(super) fn finish(mut self, path: &Path) -> Result<Dataset> {
        if self.dataset.images.is_empty() {
            return Err(self.first_failure.unwrap_or_else(|| Error::new(path, "lists no images")));
        }
        if self.found > 0 {
            self.settle_root();
        }
        let mut dataset = self.dataset;
        dataset.has_images = self.found > 0;
        dataset.rows = dataset.images.len();
        dataset.classes = self.classes.names;
        // Formats made for boxes also carry plain tags.
        let has = |test: fn(&Image) -> bool| dataset.images.iter().any(test);
        dataset.has_boxes =
            has(|image| !image.boxes.is_empty()) || !has(|image| !image.labels.is_empty());
        let width = dataset.attribute_names.len();
        dataset.images.iter_mut().for_each(|image| image.attributes.resize(width, String::new()));
        Ok(dataset)
    }

    /// The root is the folder that the user named for images, or the nearest that holds everything.
    fn settle_root(&mut self) {
        let dataset = &mut self.dataset;
        let found = || {
            dataset
                .images
                .iter()
                .map(|image| image.path.as_path())
                .filter(|path| path.is_absolute())
        };
        let folders: BTreeSet<PathBuf> = found()
            .filter_map(Path::parent)
            .filter(|folder| files::is_dir(folder))
            .map(Into::into)
            .collect();
        let holds_all = |root: &&Path| folders.iter().all(|folder| folder.starts_with(root));
        let nearest = self
            .locator
            .stated
            .as_deref()
            .into_iter()
            .chain(dataset.root.ancestors().take(3))
            .find(holds_all);
        let root = nearest.unwrap_or(&dataset.root).to_owned();
        let annotated: HashSet<&Path> = found().collect();
        let mut unlisted = BTreeSet::new();
        for folder in &folders {
            unlisted.extend(
                self.locator
                    .images_in(folder)
                    .values()
                    .flatten()
                    .filter(|file| !annotated.contains(file.as_path()))
                    .cloned(),
            );
        }
        if let Ok(lower) = dataset.root.strip_prefix(&root).map(Path::to_owned) {
            let paths = dataset
                .skipped
                .iter_mut()
                .map(|file| &mut file.path)
                .chain(dataset.faults.iter_mut().map(|fault| &mut fault.path));
            paths.for_each(|path| *path = lower.join(&*path).to_string_lossy().replace('\\', "/"));
        }
        dataset.root = root;
        for image in &mut dataset.images {
            image.path = image.path.strip_prefix(&dataset.root).unwrap_or(&image.path).into();
        }
        let places = folders.iter().map(|folder| {
            Some(dataset.shown(folder)).filter(|shown| !shown.is_empty()).unwrap_or(".".into())
        });
        let places = list(places, 4);
        dataset.notes.push(format!(
            "Found its images in {places}, under {}.",
            dataset.root.file_name().unwrap_or_default().display()
        ));
        if !unlisted.is_empty() {
            let names = list(unlisted.iter().map(|file| dataset.shown(file)), 3);
            dataset.notes.push(format!(
                "Left out {} there that the annotations do not describe: {names}.",
                count(unlisted.len(), "image")
            ));
        }
        if matches!(dataset.format, Format::Voc | Format::LabelMe | Format::Kitti) {
            let relative = |file: &PathBuf| file.strip_prefix(&dataset.root).unwrap_or(file).into();
            dataset.unannotated = unlisted.iter().map(relative).collect();
        }
    }
}
