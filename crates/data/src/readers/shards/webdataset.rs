//! WebDataset: tar shards in which the files of one sample share a key.

use std::collections::{HashMap, HashSet};
use std::io::{BufReader, Read, Seek};
use std::path::{Path, PathBuf};

use serde_json::{Map, Value};

use super::Samples;
use super::archive::{Member, tar_members};
use crate::blob::Place;
use crate::declared::is_notice;
use crate::{Error, Result, Role, Slot, UnreadKind, json};

const LABELS: [&str; 4] = ["cls.txt", "cls", "class", "label"];
const CAPTIONS: [&str; 3] = ["txt", "text", "caption"];

/// A member of a sample.
struct Part<'a> {
    /// What follows the key in its name, in lower case.
    suffix: String,
    member: &'a Member,
}

impl Part<'_> {
    fn is_annotation(&self) -> bool {
        self.suffix == "json" || LABELS.contains(&&*self.suffix)
    }
}

/// Returns each way to cut a member's name at a dot into a key and a part, the shortest key first.
fn cuts(member: &Member) -> Vec<(PathBuf, Part<'_>)> {
    let name = member.path.file_name().unwrap_or_default().to_string_lossy();
    let cut = |(dot, _): (usize, &str)| {
        let key = &name[..dot];
        // `a.jpg.json` belongs to `a.jpg`.
        let key =
            if member.is_image() { Some(key.as_ref()) } else { crate::walk::stem(key.as_ref()) };
        let part = Part { suffix: name[dot + 1..].to_lowercase(), member };
        (member.path.with_file_name(key.unwrap_or_default()), part)
    };
    name.match_indices('.').map(cut).collect()
}

/// A key ends at the first dot of the base name, unless an image and its annotation share a
/// longer one, as `s0.v2.jpg` and `s0.v2.cls` do.
fn keyed(members: &[Member]) -> Vec<(PathBuf, Part<'_>)> {
    let images = members.iter().filter(|member| member.is_image());
    let stems: HashSet<PathBuf> = images.map(|image| image.path.with_extension("")).collect();
    let annotations = members.iter().flat_map(cuts).filter(|(_, part)| part.is_annotation());
    let annotated: HashSet<PathBuf> =
        annotations.map(|(key, _)| key).filter(|key| stems.contains(key)).collect();
    let key = |member| {
        let mut cuts = cuts(member);
        let longest = cuts.iter().rposition(|(key, _)| annotated.contains(key));
        match cuts.is_empty() {
            true => (member.path.clone(), Part { suffix: String::new(), member }),
            false => cuts.swap_remove(longest.unwrap_or(0)),
        }
    };
    members.iter().map(key).collect()
}

/// Unlike a packed folder, it has a label or a record beside an image.
pub(super) fn is_one(members: &[Member]) -> bool {
    keyed(members).windows(2).any(|pair| {
        pair[0].0 == pair[1].0
            && pair.iter().any(|(_, part)| part.member.is_image())
            && pair.iter().any(|(_, part)| part.is_annotation())
    })
}

/// A suffix that comes again begins another sample.
fn by_sample(members: &[Member]) -> Vec<(PathBuf, Vec<Part<'_>>)> {
    let (mut samples, mut latest) = (Vec::<(PathBuf, Vec<Part>)>::new(), HashMap::new());
    for (key, part) in keyed(members) {
        let place = latest.entry(key.clone()).or_insert(samples.len());
        match samples.get_mut(*place) {
            Some((_, parts)) if parts.iter().all(|known| known.suffix != part.suffix) => {
                parts.push(part)
            }
            _ => {
                *place = samples.len();
                samples.push((key, vec![part]));
            }
        }
    }
    samples
}

pub(super) fn add(file: &Path, samples: &mut Samples) -> Result<()> {
    let (members, shard) = (tar_members(file)?, samples.dataset.shards.len() as u32 - 1);
    let mut reader =
        BufReader::new(opened::open(file).map_err(|error| Error::unreadable(file, error))?);
    let mut text = |member: &Member| {
        let (mut text, Place::Span { start, size, .. }) = (String::new(), member.place) else {
            return Ok(String::new());
        };
        let read = reader
            .seek(std::io::SeekFrom::Start(start))
            .and_then(|_| reader.by_ref().take(size).read_to_string(&mut text));
        let text = text.trim_start_matches('\u{feff}').to_owned();
        read.map(|_| text).map_err(|error| Error::unreadable(&file.join(&member.path), error))
    };
    for (key, parts) in by_sample(&members) {
        // `a.jpg` is the picture, and `a.mask.png` comes with it.
        let images = parts.iter().filter(|part| part.member.is_image());
        let image =
            images.min_by_key(|part| (part.suffix.contains('.'), !part.suffix.starts_with("jp")));
        let Some(image) = image.map(|part| part.member) else {
            leave_without_image(&key, &parts, samples);
            continue;
        };
        let mut record = Map::new();
        for part @ Part { suffix, member } in &parts {
            match &**suffix {
                _ if member.path == image.path => samples.count(Role::Image),
                "json" => match serde_json::from_str(&json::with_nulls(text(member)?))
                    .map_err(|error| Error::json(&file.join(&member.path), &error))?
                {
                    Value::Object(fields) => record.extend(fields),
                    other => record.extend([("json".into(), other)]),
                },
                _ if part.is_annotation() => {
                    record.extend([("cls".into(), text(member)?.trim().into())])
                }
                suffix if CAPTIONS.contains(&suffix) => samples.count(Role::Ignored("captions")),
                _ if member.is_image() => samples.leave_unexplained(UnreadKind::Mask, &member.path),
                _ => samples.leave_unexplained(UnreadKind::LabelFile, &member.path),
            }
            if part.is_annotation() {
                samples.count(Role::Annotation);
            }
        }
        samples.add(image.path.clone(), Some(Slot { shard, place: image.place }), &record)?;
    }
    Ok(())
}

/// Only members with a label are a sample that has lost its image.
fn leave_without_image(key: &Path, parts: &[Part], samples: &mut Samples) {
    let is_sample = parts.iter().any(Part::is_annotation);
    if is_sample {
        samples.dataset.skip(&samples.shard().join(key), "the sample has no image");
    }
    for Part { member, .. } in parts {
        match () {
            _ if is_sample => samples.count(Role::Unreadable),
            _ if is_notice(&member.path) => samples.count(Role::Ignored("documentation")),
            _ => samples.leave_unexplained(UnreadKind::Table, &member.path),
        }
    }
}
