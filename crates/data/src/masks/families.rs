//! Finds masks wherever they lie: files that have few values, and the stem and size of another image.
//!
//! Files of one folder, extension and way of naming are a family, and a few stand for all of it. A
//! family is only looked into if its names point to other images, or speak of masks.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::sync::OnceLock;

use rayon::prelude::*;

use super::pairing::{lower_stem, mask_keys};
use crate::looks::Look;
use crate::vocabulary::{numbers_in, speaks_of_images, speaks_of_masks, speaks_of_previews};

/// So many files of a family are looked at.
const SAMPLED: usize = 3;
/// Looking into each of many small families would cost as much as the audit. So once this many that
/// are named alike have been photos, only the large ones among the rest are looked into.
const MOST_PHOTO_FAMILIES: usize = 8;
const LARGE_FAMILY: usize = 50;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Photo,
    /// Its name, or its place beside its image, agrees with its looks.
    Mask,
    /// It has only its looks, and might be a drawing that is numbered as some photo is.
    LikelyMask,
    /// Its name says that it is made from another image, for people to look at.
    Preview,
}

struct Family {
    /// Its folders and the words around its stems.
    name: String,
    members: Vec<usize>,
    looks: OnceLock<Vec<Look>>,
}

struct Files<'a> {
    root: &'a Path,
    paths: &'a [&'a Path],
    stems: Vec<String>,
    /// The files by their stem, and by the numbers in that.
    by_key: HashMap<String, Vec<usize>>,
    family_of: Vec<usize>,
    families: Vec<Family>,
}

fn sample(members: &[usize]) -> impl Iterator<Item = usize> {
    members.iter().copied().step_by(members.len().div_ceil(SAMPLED))
}

/// What each of the image files is. Their `paths` start from the `root`.
pub(super) fn kinds(root: &Path, paths: &[&Path]) -> Vec<Kind> {
    let files = Files::new(root, paths);
    let mut photo_families: HashMap<_, usize> = HashMap::new();
    let signature = |family: &Family| {
        let path = paths[family.members[0]];
        let mut last_names = family.name.rsplit('/');
        let [affixes, folder] =
            [last_names.next(), last_names.next()].map(Option::unwrap_or_default);
        // Folders that are named by ids hold the same kind of files.
        let folder = if folder.contains(|sign: char| sign.is_ascii_digit()) { "" } else { folder };
        (folder.to_owned(), affixes.to_owned(), path.extension())
    };
    // Those that are looked into whatever the others hold need not wait for them.
    let sure_kind = |(number, family): (usize, &Family)| {
        (family.members.len() >= LARGE_FAMILY || speaks_of_masks(&family.name))
            .then(|| files.kind(number))
    };
    let sure: Vec<_> = files.families.par_iter().enumerate().map(sure_kind).collect();
    let kind = |(number, family): (usize, &Family)| {
        let alike = photo_families.entry(signature(family)).or_default();
        let kind = match sure[number] {
            None if *alike >= MOST_PHOTO_FAMILIES => return Kind::Photo,
            kind => kind.unwrap_or_else(|| files.kind(number)),
        };
        *alike += usize::from(kind == Kind::Photo);
        kind
    };
    let kinds = Vec::from_iter(files.families.iter().enumerate().map(kind));
    let has_photos = kinds.contains(&Kind::Photo);
    files
        .family_of
        .iter()
        .map(|&family| if has_photos { kinds[family] } else { Kind::Photo })
        .collect()
}

impl<'a> Files<'a> {
    fn new(root: &'a Path, paths: &'a [&'a Path]) -> Self {
        let stems: Vec<String> = paths.par_iter().map(|path| lower_stem(path)).collect();
        let mut by_key: HashMap<String, Vec<usize>> = HashMap::new();
        for (file, stem) in stems.iter().enumerate() {
            let numbers = Some(numbers_in(stem)).filter(|key| !key.is_empty() && key != stem);
            for key in [stem.clone()].into_iter().chain(numbers) {
                by_key.entry(key).or_default().push(file);
            }
        }
        let mut files = Self {
            root,
            paths,
            stems,
            by_key,
            family_of: vec![0; paths.len()],
            families: Vec::new(),
        };
        let affixes: Vec<_> =
            (0..paths.len()).into_par_iter().map(|file| files.affixes(file)).collect();
        let mut uses: HashMap<&str, usize> = HashMap::new();
        affixes.iter().for_each(|letters| *uses.entry(letters).or_default() += 1);
        let mut grouped: BTreeMap<_, Vec<usize>> = BTreeMap::new();
        for (file, (path, letters)) in paths.iter().zip(&affixes).enumerate() {
            // Letters that hardly recur are a part of a random name.
            let is_meant = uses[letters.as_str()] >= SAMPLED || speaks_of_masks(letters);
            let folder = path.parent().unwrap_or(path).as_os_str();
            let key = (folder, path.extension(), if is_meant { letters.as_str() } else { "" });
            grouped.entry(key).or_default().push(file);
        }
        for ((folder, _, affixes), members) in grouped {
            members.iter().for_each(|&file| files.family_of[file] = files.families.len());
            let name = format!("{}/{affixes}", folder.display());
            files.families.push(Family { name, members, looks: OnceLock::new() });
        }
        files
    }

    /// The keys by which a file may point to its image, the likeliest first.
    fn keys(&self, file: usize) -> impl Iterator<Item = String> {
        let stem = &self.stems[file];
        let mut keys = mask_keys(self.paths[file]);
        // An ending comes before the whole stem, which another mask may share.
        keys.sort_by_key(|key| key == stem);
        keys.into_iter().chain([numbers_in(stem)])
    }

    /// The letters by which a file's stem goes beyond one that it shares with another file.
    fn affixes(&self, file: usize) -> String {
        let stem = &self.stems[file];
        let is_shared = |key: &String| self.by_key.get(key).is_some_and(|all| *all != [file]);
        let rest = match self.keys(file).filter(|key| key != stem).find(is_shared) {
            Some(key) => stem.replacen(&key, " ", 1),
            None if speaks_of_masks(stem) || speaks_of_previews(stem) => stem.clone(),
            None => String::new(),
        };
        rest.replace(|sign: char| sign.is_ascii_digit(), "")
    }

    /// A few files of other families that a file may be named after.
    fn originals(&self, file: usize) -> Vec<usize> {
        const MOST_TRIED: usize = 16;
        let named = self.keys(file).filter_map(|key| self.by_key.get(&key)).flatten().copied();
        named
            .filter(|&other| self.family_of[other] != self.family_of[file])
            .take(MOST_TRIED)
            .collect()
    }

    fn look(&self, file: usize) -> Option<Look> {
        Look::of(&self.root.join(self.paths[file]))
    }

    fn looks_like_masks(&self, family: usize) -> bool {
        let Family { members, looks, .. } = &self.families[family];
        let looks = looks.get_or_init(|| {
            let looks = sample(members).map(|file| self.look(file));
            looks.map_while(|look| look.filter(|look| look.is_mask)).collect()
        });
        looks.len() == sample(members).count()
    }

    fn kind(&self, family: usize) -> Kind {
        let Family { name, members, looks } = &self.families[family];
        let name_of = |file: usize| self.families[self.family_of[file]].name.as_str();
        // The words that two files share, as the dataset's own name, say nothing of either.
        let says = |test: fn(&str) -> bool, name: &str, other: &str| {
            name.split('/').any(|part| test(part) && !other.split('/').any(|same| same == part))
        };
        let pairs: Vec<(usize, Vec<usize>)> =
            sample(members).map(|file| (file, self.originals(file))).collect();
        let originals = || pairs.iter().flat_map(|(_, originals)| originals.iter().copied());
        if originals().any(|other| says(speaks_of_previews, name, name_of(other))) {
            return Kind::Preview;
        }
        let is_photo = |other: usize| !self.looks_like_masks(self.family_of[other]);
        let is_named = self
            .families
            .iter()
            .take(SAMPLED)
            .chain(self.families.last())
            .any(|other| says(speaks_of_masks, name, &other.name));
        if (!is_named && originals().next().is_none()) || !self.looks_like_masks(family) {
            return Kind::Photo;
        }
        let sizes = looks.get().into_iter().flatten().map(|look| look.size);
        let partner = pairs.iter().zip(sizes).find_map(|((file, originals), size)| {
            let fits = |&other: &usize| {
                is_photo(other) && self.look(other).is_some_and(|look| look.size == size)
            };
            Some((*file, originals.iter().copied().find(fits)?))
        });
        match partner {
            Some((file, image))
                if is_named
                    || self.paths[file].parent() == self.paths[image].parent()
                    || says(speaks_of_images, name_of(image), name) =>
            {
                Kind::Mask
            }
            Some(_) => Kind::LikelyMask,
            // Among drawings, one class may well be `mask` or `label`.
            None if is_named
                && (0..self.families.len()).take(50).any(|other| !self.looks_like_masks(other)) =>
            {
                Kind::Mask
            }
            None => Kind::Photo,
        }
    }
}
