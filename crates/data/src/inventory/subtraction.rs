//! Takes from the listing of a source what its reader used. The rules judge the rest.

use std::collections::{BTreeSet, HashMap};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use readings::{Reading, Topic, confirmed};
use words::{count, list, quoted};

use super::ImageNames;
use super::rules::{Rules, is_of_a_run};
use crate::vocabulary::words;
use crate::walk::Listing;
use crate::{Dataset, Format, Frame, Role, Split, Unread, UnreadKind, files, text};

const QUESTION: &str = "Do they hold labels or splits?";

struct Claim<'a> {
    file: &'a Path,
    role: Role,
    is_listed: bool,
}

/// Tells that two paths name one file, though they reach its folder by different ways.
#[derive(Default)]
struct Folders {
    by_name: HashMap<PathBuf, usize>,
    by_real_path: HashMap<PathBuf, usize>,
}

impl Folders {
    fn key<'a>(&mut self, root: &Path, file: &'a Path) -> (usize, &'a OsStr) {
        let (folder, name) = (file.parent().unwrap_or(file), file.file_name().unwrap_or_default());
        if let Some(&number) = self.by_name.get(folder) {
            return (number, name);
        }
        let (named, next) = (root.join(folder), self.by_real_path.len());
        let number = *self.by_real_path.entry(files::real(&named).unwrap_or(named)).or_insert(next);
        self.by_name.insert(folder.into(), number);
        (number, name)
    }
}

impl Dataset {
    pub(crate) fn claim_all(&mut self, files: Vec<PathBuf>, role: Role) {
        self.inventory.claims.extend(files.into_iter().map(|file| (file, role)));
    }

    pub(crate) fn leave_unread(
        &mut self,
        kind: UnreadKind,
        files: impl IntoIterator<Item = PathBuf>,
    ) {
        self.unread.extend(files.into_iter().map(|path| Unread { kind, path }));
    }

    /// Every file that something names, with its role. Of several roles the first holds.
    fn claimed(&self) -> impl Iterator<Item = (&Path, Role)> {
        fn all(files: &[PathBuf], role: Role) -> impl Iterator<Item = (&Path, Role)> {
            files.iter().map(move |file| (file.as_path(), role))
        }
        let is_file = |image: &&crate::Image| image.slot.is_none() || self.archive.is_some();
        let images = self.images.iter().filter(move |image| self.has_images && is_file(image));
        let annotations = self.images.iter().filter_map(|image| image.annotation.as_deref());
        (images.map(|image| (image.path.as_path(), Role::Image)))
            .chain(self.images.iter().flat_map(|image| all(&image.masks, Role::Mask)))
            .chain(self.skipped.iter().map(|file| (Path::new(&file.path), Role::Unreadable)))
            .chain(self.unread.iter().map(|file| (file.path.as_path(), Role::Unexplained)))
            .chain(self.inventory.claims.iter().map(|(file, &role)| (file.as_path(), role)))
            .chain(annotations.map(|file| (file, Role::Annotation)))
            .chain(all(&self.sources, Role::Annotation).chain(all(&self.lists, Role::Annotation)))
            .chain(all(&self.shards, Role::Shard).filter(|_| self.archive.is_none()))
            .chain(all(&self.unannotated, Role::Ignored("images without a label file")))
    }

    /// The files of the `listing` that nothing names yet.
    pub(crate) fn unclaimed(&self, listing: &Listing) -> Listing {
        self.subtract(listing).1
    }

    /// The role of each file that is named, and what is left of the `listing`.
    fn subtract<'a>(&'a self, listing: &'a Listing) -> (Vec<Role>, Listing) {
        let (mut folders, mut claims) = (Folders::default(), HashMap::new());
        for (file, role) in self.claimed() {
            let claim = Claim { file, role, is_listed: false };
            claims.entry(folders.key(&self.root, file)).or_insert(claim);
        }
        let mut left = |listed: &'a [PathBuf]| {
            let is_left = |file: &&'a PathBuf| {
                let claim = claims.get_mut(&folders.key(&self.root, file));
                claim.map(|claim| claim.is_listed = true).is_none()
            };
            listed.iter().filter(is_left).cloned().collect()
        };
        let rest = Listing::of_files(left(&listing.images), left(&listing.others));
        // An annotation may name a file that is not there.
        let is_there =
            |claim: &Claim| claim.is_listed || files::is_file(&self.root.join(claim.file));
        (claims.into_values().filter(is_there).map(|claim| claim.role).collect(), rest)
    }

    /// Gives every file a role. The `listing`'s paths start from the root. If it `is_whole`, the
    /// user named a folder, and else a file that may describe only some of the images beside it.
    pub(crate) fn take_inventory(&mut self, listing: &Listing, is_whole: bool) {
        // A manifest may name single frames of a video or a DICOM file.
        let frames = self.images.iter().map(|image| Frame::split(&image.path));
        let of_frames = frames.filter_map(|(file, frame)| frame.map(|_| file)).collect();
        self.claim_all(of_frames, Role::Image);
        let (mut roles, rest) = self.subtract(listing);
        // The reader of such shards has counted their members.
        if matches!(self.format, Format::WebDataset | Format::Npz) {
            roles.clear();
        }
        let mut unread = Vec::new();
        let mut record = |file: PathBuf, verdict: Result<&'static str, UnreadKind>| {
            roles.push(verdict.map_or(Role::Unexplained, Role::Ignored));
            unread.extend(verdict.err().map(|kind| Unread { kind, path: file }));
        };
        for image in rest.images {
            let verdict = match () {
                _ if !is_whole => Ok("images that it does not list"),
                _ if is_of_a_run(&image) => Ok("training runs"),
                _ => Err(UnreadKind::Image),
            };
            record(image, verdict);
        }
        if !rest.others.is_empty() {
            let rules = Rules::of(self);
            for file in rest.others {
                let verdict = match rules.judge(&file) {
                    Err(kind) if !is_whole && kind != UnreadKind::LabelFile => {
                        Ok("files beside it")
                    }
                    verdict => verdict,
                };
                record(file, verdict);
            }
        }
        self.unread.extend(unread);
        for Unread { path, .. } in &mut self.unread {
            *path = path.strip_prefix(&self.root).unwrap_or(path).into();
        }
        let litter = std::iter::repeat_n(Role::Ignored("hidden and system files"), listing.litter);
        for role in roles.into_iter().chain(litter) {
            *self.inventory.files.entry(role).or_default() += 1;
        }
        self.question_unread();
    }

    /// Gives a role to those unexplained files for which the caller knows one.
    pub fn explain(&mut self, role_of: impl Fn(&Path) -> Option<Role>) {
        let (root, inventory) = (&self.root, &mut self.inventory);
        self.unread.retain(|file| {
            let role = role_of(&root.join(&file.path));
            role.inspect(|&role| inventory.reassign(Role::Unexplained, role)).is_none()
        });
        self.question_unread();
    }

    /// For a user who wants the dataset as it was read: its unread files raise no doubt.
    pub fn drop_unread(&mut self) {
        self.readings.retain(|reading| !reading.question.ends_with(QUESTION));
    }

    /// Records the doubt that unexplained files and records raise, unless the user has said how to read it.
    pub fn question_unread(&mut self) {
        self.drop_unread();
        if self.is_stated {
            return;
        }
        let files = self.unread_with_labels();
        let records = self.inventory.left_out.iter().filter(|records| !records.is_explained);
        let records = list(records.map(|left| format!("{} {}", left.count, left.records)), 2);
        let confirmation = match self.format {
            Format::Folders | Format::Video | Format::Dicom => self.layout_flags.clone(),
            format => format!("--format {format}"),
        };
        let (what, flag) = match files.first() {
            None if records.is_empty() => return,
            None => (records, confirmation.clone()),
            Some(Unread { kind, path }) => {
                let what = format!("{}, such as {}", count(files.len(), "file"), self.shown(path));
                let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty());
                let flag = match (kind, folder) {
                    (UnreadKind::Table, _) => {
                        format!("--metadata {}", quoted(&self.as_typed(path)))
                    }
                    (UnreadKind::Image, Some(folder)) => {
                        format!("--images {}", quoted(&self.as_typed(folder)))
                    }
                    (UnreadKind::Mask, Some(folder)) => {
                        format!("--masks {}", quoted(&folder.join("{stem}*")))
                    }
                    _ => confirmation.clone(),
                };
                (what, flag)
            }
        };
        let alternative = match files.first().map(|file| file.kind) {
            Some(UnreadKind::Table) => "they hold splits, or labels in a column that --label names",
            Some(UnreadKind::Image | UnreadKind::Mask) => "they belong to the dataset",
            _ => "they are labels, and must be converted to COCO, YOLO or Pascal VOC",
        };
        self.readings.push(Reading::open(
            Topic::Labels,
            format!("Nothing explains {what}. {QUESTION}"),
            confirmed("they are left out".into(), &confirmation, &flag),
            alternative,
            flag,
        ));
    }

    /// The unexplained files that could change its labels or splits.
    fn unread_with_labels(&self) -> Vec<&Unread> {
        /// So small a share of the images may have a stray file each.
        const STRAY_SHARE: f64 = 0.1;
        if self.unread.is_empty() {
            return Vec::new();
        }
        // One class tells nothing apart, and is more often the name of the images' folder.
        let is_bare = |image: &crate::Image| match self.has_boxes {
            true => image.lacks_label_file,
            false => image.labels.is_empty() || self.classes.len() == 1,
        };
        let (names, lacks_labels) = (ImageNames::of(self), self.images.iter().any(is_bare));
        let lacks_splits = self.images.iter().any(|image| image.split.is_none());
        let are_many = |kind| {
            let files = self.unread.iter().filter(|file| file.kind == kind).count();
            files as f64 > STRAY_SHARE * self.images.len() as f64
        };
        let (many_masks, many_label_files) =
            (are_many(UnreadKind::Mask), are_many(UnreadKind::LabelFile));
        let speaks_of_splits = |table: &Path| {
            let text = format!("{} {}", table.display(), text::head(&self.root.join(table)));
            let is_one = |word: &String| {
                Split::recognise(word).is_some()
                    || ["split", "fold", "partition"].contains(&&**word)
            };
            BTreeSet::from_iter(words(&text)).iter().any(is_one)
        };
        let matters = |file: &&Unread| match file.kind {
            UnreadKind::Mask => many_masks,
            UnreadKind::Image => {
                let is_missing = |at: usize| !files::is_file(&self.blob(&self.images[at]).file);
                self.archive.is_none() && names.with_stem_of(&file.path).is_some_and(is_missing)
            }
            UnreadKind::LabelFile => {
                many_label_files
                    || names.owner_of(&file.path).is_some_and(|at| is_bare(&self.images[at]))
            }
            UnreadKind::Table => lacks_labels || (lacks_splits && speaks_of_splits(&file.path)),
            _ => false,
        };
        let mut files = Vec::from_iter(self.unread.iter().filter(matters));
        // The first is the example, and the list of a split is the best one.
        files.sort_by_key(|file| {
            file.kind != UnreadKind::Table || Split::of_file(&file.path).is_none()
        });
        files
    }
}
