//! WebDataset: tar shards in which the files of one sample share a key.

use std::collections::HashMap;
use std::io::{BufReader, Read, Seek};
use std::path::{Path, PathBuf};

use serde_json::{Map, Value};

use super::Samples;
use super::archive::{Member, tar_members};
use crate::blob::Place;
use crate::{Error, Result, Slot, json};

const LABELS: [&str; 4] = ["cls", "class", "label", "cls.txt"];

/// A key, and its members with their suffixes.
type Sample<'a> = (PathBuf, Vec<(String, &'a Member)>);

/// The key ends at the first dot of the base name. What follows is in lower case.
fn parts(member: &Member) -> (PathBuf, String) {
    let name = member.path.file_name().unwrap_or_default().to_string_lossy();
    let (stem, suffix) = name.split_once('.').unwrap_or((&name, ""));
    (member.path.with_file_name(stem), suffix.to_lowercase())
}

/// Unlike a packed folder, it has a label or a record beside an image.
pub(super) fn is_one(members: &[Member]) -> bool {
    members.windows(2).any(|pair| {
        let [(key, first), (other, second)] = [&pair[0], &pair[1]].map(parts);
        key == other
            && pair.iter().any(Member::is_image)
            && [first, second].iter().any(|own| own == "json" || LABELS.contains(&&**own))
    })
}

/// A suffix that comes again begins another sample.
fn by_sample(members: &[Member]) -> Vec<Sample<'_>> {
    let (mut samples, mut latest) = (Vec::<Sample>::new(), HashMap::new());
    for member in members {
        let (key, suffix) = parts(member);
        let place = latest.entry(key.clone()).or_insert(samples.len());
        match samples.get_mut(*place) {
            Some((_, own)) if own.iter().all(|own| own.0 != suffix) => own.push((suffix, member)),
            _ => {
                *place = samples.len();
                samples.push((key, vec![(suffix, member)]));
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
        read.map(|_| text).map_err(|error| Error::unreadable(&file.join(&member.path), error))
    };
    let mut further = 0;
    for (key, own) in by_sample(&members) {
        let mut record = Map::new();
        // `a.jpg` is the picture, and `a.mask.png` comes with it.
        let Some((_, image)) = own
            .iter()
            .filter(|own| own.1.is_image())
            .min_by_key(|own| (own.0.contains('.'), !own.0.starts_with("jp")))
        else {
            samples.dataset.skip(&samples.shard().join(key), "the sample has no image");
            continue;
        };
        further += own.iter().filter(|own| own.1.is_image()).count() - 1;
        for (suffix, member) in &own {
            match &**suffix {
                "json" => match serde_json::from_str(&json::with_nulls(text(member)?))
                    .map_err(|error| Error::json(&file.join(&member.path), &error))?
                {
                    Value::Object(fields) => record.extend(fields),
                    other => record.extend([("json".into(), other)]),
                },
                own if LABELS.contains(&own) => {
                    record.extend([("cls".into(), text(member)?.trim().into())])
                }
                _ => {}
            }
        }
        samples.add(image.path.clone(), Some(Slot { shard, place: image.place }), &record)?;
    }
    samples.note(
        (further > 0).then(|| "Where a sample has several images, the first is read.".into()),
    );
    Ok(())
}
