//! The role of every file and record of a dataset's source.

use std::collections::BTreeMap;
use std::path::PathBuf;

/// What a file is to a dataset.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    Image,
    Mask,
    /// It holds labels, class names, splits or attributes that were read.
    Annotation,
    /// It holds images, as a Parquet file or a WebDataset does.
    Shard,
    /// It belongs to the dataset and could not be read. It is also under `skipped`.
    Unreadable,
    /// A stated rule passes over it. The text names the rule's files, such as "documentation".
    Ignored(&'static str),
    Unexplained,
}

impl Role {
    /// Returns the role's key in a report.
    pub fn name(self) -> &'static str {
        match self {
            Self::Image => "images",
            Self::Mask => "masks",
            Self::Annotation => "annotations",
            Self::Shard => "shards",
            Self::Unreadable => "unreadable",
            Self::Ignored(rule) => rule,
            Self::Unexplained => "unexplained",
        }
    }
}

/// Records of an export, such as tasks or shapes, that gave no image, label or object.
#[derive(Clone, Debug, PartialEq)]
pub struct LeftOut {
    /// What they are, in the plural, such as "tasks that the annotator skipped".
    pub records: String,
    pub count: usize,
    /// A stated rule passes over them. Otherwise the reader does not know what they mean.
    pub is_explained: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Inventory {
    /// How many files have each role.
    pub files: BTreeMap<Role, usize>,
    /// The roles that readers gave to files which no image, mask or source of the dataset names.
    /// A path is whole, or starts from the dataset's root.
    pub claims: BTreeMap<PathBuf, Role>,
    pub left_out: Vec<LeftOut>,
}

impl Inventory {
    /// Counts records that a stated rule passes over.
    pub fn ignore_records(&mut self, records: &str, count: usize) {
        self.leave_out(records, count, true);
    }

    /// Counts records whose meaning the reader does not know. They put the labels in doubt.
    pub fn leave_records_unexplained(&mut self, records: &str, count: usize) {
        self.leave_out(records, count, false);
    }

    fn leave_out(&mut self, records: &str, count: usize, is_explained: bool) {
        match self.left_out.iter_mut().find(|known| known.records == records) {
            Some(known) => known.count += count,
            None if count == 0 => {}
            None => self.left_out.push(LeftOut { records: records.into(), count, is_explained }),
        }
    }

    /// Moves one file to another role, if any has the first.
    pub fn reassign(&mut self, from: Role, to: Role) {
        if let Some(files) = self.files.get_mut(&from).filter(|files| **files > 0) {
            *files -= 1;
            *self.files.entry(to).or_default() += 1;
        }
        self.files.retain(|_, files| *files > 0);
    }

    /// The number of files by the name of their role. `unexplained` is always there.
    pub fn counts(&self) -> BTreeMap<String, usize> {
        let none_unexplained = (Role::Unexplained.name().into(), 0);
        let counted = self.files.iter().map(|(role, &files)| (role.name().into(), files));
        [none_unexplained].into_iter().chain(counted).collect()
    }
}
