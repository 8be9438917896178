//! Files that two splits name, through a configuration or a link. Each is counted once.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use crate::{Dataset, Format, Image, Split, files};

impl Dataset {
    /// The real folder of each image, in their order.
    fn real_folders(&self) -> (Vec<PathBuf>, Vec<usize>) {
        let (mut folders, mut by_real, mut by_name) = (Vec::new(), HashMap::new(), HashMap::new());
        let mut number = |folder: &Path| {
            let named = self.root.join(folder);
            let real = files::real(&named).unwrap_or(named);
            *by_real.entry(real.clone()).or_insert_with(|| {
                folders.push(real);
                folders.len() - 1
            })
        };
        let parents = self.images.iter().map(|image| image.path.parent().unwrap_or(&image.path));
        let numbers = parents
            .map(|folder| *by_name.entry(folder).or_insert_with(|| number(folder)))
            .collect();
        (folders, numbers)
    }

    /// Keeps a file that several splits of a YOLO configuration name in the first of them.
    pub fn merge_shared_splits(&mut self) {
        if self.format != Format::Yolo || !self.has_images {
            return;
        }
        let (numbers, mut firsts) = (self.real_folders().1, HashMap::new());
        let mut is_kept = Vec::with_capacity(self.images.len());
        for (image, folder) in self.images.iter().zip(numbers) {
            let first: &Image = firsts.entry((folder, image.path.file_name())).or_insert(image);
            let further = image.split.clone().filter(|_| first.split != image.split);
            is_kept.push(further.is_none());
            self.second_splits.extend(further.map(|split| (first.row, split)));
        }
        let mut is_kept = is_kept.into_iter();
        self.images.retain(|_| is_kept.next() == Some(true));
    }

    /// `links` lead from `folder` to folders whose images were listed under another name.
    pub(crate) fn find_linked_splits(&mut self, folder: &Path, links: &[PathBuf]) {
        for link in links {
            let split = link.iter().find_map(|name| Split::recognise(&name.to_string_lossy()));
            let (Some(split), Ok(target)) = (split, folder.join(link).canonicalize()) else {
                continue;
            };
            // A link back to the root is a loop, and no split.
            if folder.canonicalize().is_ok_and(|root| root.join(link).starts_with(&target)) {
                continue;
            }
            let (folders, numbers) = self.real_folders();
            for (image, number) in self.images.iter().zip(numbers) {
                let is_elsewhere = image.split.as_ref().is_some_and(|first| *first != split);
                if is_elsewhere && folders[number].starts_with(&target) {
                    self.second_splits.insert(image.row, split.clone());
                }
            }
        }
    }
}
