//! The search for copies as steps that many machines take, each with one part of the images.
//!
//! Between two steps, the parts send each other parcels. The index is divided by its top cells, and
//! each signature travels to the part that has its cell. So the matches are those of one process.

use std::collections::{BTreeMap, HashMap};

use learn::index::{Cells, Nearest, NeighbourIndex, Sample};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use vision::Fingerprint;
use vision::copies::{Search, Signature};

use super::candidates::{self, LARGEST_BATCH, Matched, Point, Query};
use crate::cache::Key;
use crate::features::ImageId;
use crate::images::Corpus;

/// The steps of a search, in their order. Each takes the parcels of the one before.
#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Step {
    /// Sends a sample of the part's signatures to the first part.
    Sample,
    /// Fits the index's top cells, and sends them to every part.
    Divide,
    /// Sends each point and each query to its cell, and each Roboflow name to its stem.
    Route,
    /// Builds the part's cells, and answers their queries.
    Search,
    /// Picks each image's candidates, and sends its fingerprint to their parts.
    Rank,
    /// Compares the images that came with their candidates, and keeps the matches.
    Compare,
    /// Sends each file and each matched image to the part that its content names.
    Mark,
    /// Lists the keys of the files that have a match or an identical file.
    Choose,
}

/// Each parcel has the number of the part that it goes to.
pub type Parcels = Vec<(usize, Vec<u8>)>;

/// One content among the images of a part, which are sorted by it.
#[derive(Serialize, Deserialize)]
struct Held<'a> {
    content: Key,
    packed: &'a [u8],
    /// Its files have these [`data::Subset::key`]s, and these stems in their Roboflow names.
    keys: Vec<u64>,
    stems: Vec<Key>,
}

/// A content, and a part that holds it.
type Address = (Key, usize);
/// Serde knows no array as long as a signature.
type Vector = [[i8; 16]; 3];

/// What `Route` sends. The queries are decoded when their turn comes, since they are many.
#[derive(Default, Serialize, Deserialize)]
struct Routed<'a> {
    sender: usize,
    /// Each point and each query comes after its cell.
    points: Vec<(usize, Vector, Key)>,
    queries: &'a [u8],
    /// Each stem comes before the content that has it.
    stems: Vec<(Key, Key)>,
}

/// A query's cell and vector, and its group among all of its part's.
type RoutedQuery = (usize, Vector, usize);

/// What `Search` sends back.
#[derive(Default, Serialize, Deserialize)]
struct Answers {
    /// A group, an image that it found, and their likeness.
    found: Vec<(usize, Address, i16)>,
    /// An image, and another of its stem.
    named: Vec<(Key, Address)>,
}

/// What `Rank` sends: an image, and its candidates in one part with whether they are named like it.
#[derive(Serialize, Deserialize)]
struct Visitor<'a> {
    content: Key,
    packed: &'a [u8],
    candidates: Vec<(Key, bool)>,
}

fn encode(value: &impl Serialize) -> Vec<u8> {
    postcard::to_stdvec(value).expect("a parcel is plain data")
}

fn decode<'a, T: Deserialize<'a>>(parcel: &'a [u8]) -> T {
    postcard::from_bytes(parcel).expect("every part runs the same version")
}

/// Decodes values that were encoded one after another.
fn decode_each<'a, T: Deserialize<'a>>(mut bytes: &'a [u8]) -> impl Iterator<Item = T> {
    std::iter::from_fn(move || {
        let value;
        (value, bytes) = (!bytes.is_empty())
            .then(|| postcard::take_from_bytes(bytes).expect("every part runs the same version"))?;
        Some(value)
    })
}

/// Returns a part's images as each [`Step`] takes them. `packed` has their packed fingerprints.
pub fn images(corpus: &Corpus, packed: &HashMap<ImageId, Vec<u8>>) -> Vec<u8> {
    let mut held = BTreeMap::new();
    for &(image, content) in corpus.contents.iter().filter(|(image, _)| packed.contains_key(image))
    {
        let new = || Held { content, packed: &packed[&image], keys: Vec::new(), stems: Vec::new() };
        let Held { keys, stems, .. } = held.entry(content).or_insert_with(new);
        keys.push(data::Subset::key(corpus.image(image)));
        stems.extend(candidates::stem(corpus, image));
    }
    encode(&Vec::from_iter(held.values()))
}

/// Reads any number of the parcels of [`Step::Compare`], one after another.
pub fn matches(parcels: &[u8]) -> Vec<Matched> {
    decode_each(parcels).collect()
}

pub struct Part<'a> {
    number: usize,
    parts: usize,
    held: Vec<Held<'a>>,
}

impl<'a> Part<'a> {
    pub fn new(number: usize, parts: usize, images: &'a [u8]) -> Self {
        Self { number, parts, held: decode(images) }
    }

    /// The order of the `parcels` does not matter.
    pub fn take(&self, step: Step, parcels: &[&[u8]]) -> Parcels {
        match step {
            Step::Sample => vec![(0, self.sample())],
            Step::Divide => self.divide(parcels),
            Step::Route => self.route(&Cells::new(bytemuck::cast_slice(parcels[0]).into())),
            Step::Search => self.search(parcels),
            Step::Rank => self.rank(parcels),
            Step::Compare => vec![(self.number, self.compare(parcels))],
            Step::Mark => self.mark(parcels),
            Step::Choose => vec![(self.number, choose(parcels))],
        }
    }

    fn to_each<T: Default>(&self) -> Vec<T> {
        (0..self.parts).map(|_| T::default()).collect()
    }

    fn part_of(&self, key: Key) -> usize {
        (u128::from_le_bytes(key) % self.parts as u128) as usize
    }

    fn place(&self, content: Key) -> usize {
        self.held.partition_point(|held| held.content < content)
    }

    fn points(&self) -> Vec<Point> {
        let of_image = |(item, held): (usize, &Held)| {
            candidates::points(&Fingerprint::unpacked(held.packed), item as u32)
        };
        self.held.par_iter().enumerate().flat_map_iter(of_image).collect()
    }

    fn sample(&self) -> Vec<u8> {
        let sample = Sample::of(self.points().iter().map(|point| &point.vector));
        bytemuck::cast_slice(sample.points()).into()
    }

    fn divide(&self, samples: &[&[u8]]) -> Parcels {
        let points = samples.iter().flat_map(|sample| bytemuck::cast_slice::<_, Signature>(sample));
        let cells = Cells::top(&Sample::of(points));
        (0..self.parts).map(|part| (part, bytemuck::cast_slice(cells.centres()).into())).collect()
    }

    fn route(&self, cells: &Cells<{ candidates::DIMENSIONS }>) -> Parcels {
        let (mut parcels, points) = (self.to_each::<Routed>(), self.points());
        for (cell, points) in cells.points(&points).into_iter().enumerate() {
            let content = |point: &Point| self.held[point.item as usize].content;
            let routed = |point: &Point| (cell, bytemuck::cast(point.vector), content(point));
            parcels[cell % self.parts].points.extend(points.into_iter().map(routed));
        }
        for Held { content, stems, .. } in &self.held {
            stems.iter().for_each(|&stem| parcels[self.part_of(stem)].stems.push((stem, *content)));
        }
        let mut searched = Vec::from_iter(points.iter().map(|point| point.item as usize));
        searched.dedup();
        let of_batch = |batch: &[usize]| {
            let unpacked = |&image: &usize| Fingerprint::unpacked(self.held[image].packed);
            let fingerprints = Vec::from_iter(batch.iter().map(unpacked));
            let queries =
                candidates::queries(&Vec::from_iter(fingerprints.iter().map(Search::new)));
            let mut encoded = self.to_each::<Vec<u8>>();
            for (cell, queries) in cells.queries(&queries).into_iter().enumerate() {
                for &Query { vector, group, .. } in queries {
                    let group = 2 * batch[group as usize / 2] + group as usize % 2;
                    let routed: RoutedQuery = (cell, bytemuck::cast(vector), group);
                    encoded[cell % self.parts].extend(encode(&routed));
                }
            }
            encoded
        };
        let mut batches: Vec<_> = searched.par_chunks(LARGEST_BATCH).map(of_batch).collect();
        let sealed = |(part, parcel)| {
            let own = batches.iter_mut().flat_map(|batch| std::mem::take(&mut batch[part]));
            (part, encode(&Routed { sender: self.number, queries: &Vec::from_iter(own), ..parcel }))
        };
        parcels.into_iter().enumerate().map(sealed).collect()
    }

    fn search(&self, parcels: &[&[u8]]) -> Parcels {
        let parcels: Vec<Routed> = parcels.iter().map(|parcel| decode(parcel)).collect();
        let mut addresses = Vec::new();
        for Routed { sender, points, stems, .. } in &parcels {
            let contents =
                points.iter().map(|point| point.2).chain(stems.iter().map(|stem| stem.1));
            addresses.extend(contents.map(|content| (content, *sender)));
        }
        addresses.par_sort_unstable();
        addresses.dedup_by_key(|(content, _)| *content);
        let item = |content: Key| addresses.partition_point(|address| address.0 < content);

        let mut cells = BTreeMap::<usize, Vec<Point>>::new();
        for &(cell, vector, content) in parcels.iter().flat_map(|parcel| &parcel.points) {
            let point = Point { vector: bytemuck::cast(vector), item: item(content) as u32 };
            cells.entry(cell).or_default().push(point);
        }
        let index = |(cell, mut points): (usize, Vec<Point>)| {
            // Several parts may hold one content.
            points.sort_unstable();
            points.dedup();
            (cell, NeighbourIndex::of_cell(points.iter().collect()))
        };
        let cells: HashMap<_, _> = cells.into_par_iter().map(index).collect();
        let stems = parcels.iter().flat_map(|parcel| &parcel.stems);
        let same_stem = candidates::same_stem(stems.copied().collect());

        let answer = |parcel: &Routed| {
            let mut answers = Answers::default();
            for (group, nearest) in look_up(&cells, parcel.queries) {
                let found = |(item, likeness)| (group, addresses[item as usize], likeness);
                answers.found.extend(nearest.found().map(found));
            }
            for (_, content) in &parcel.stems {
                let others = same_stem[content].iter();
                answers.named.extend(others.map(|&other| (*content, addresses[item(other)])));
            }
            (parcel.sender, encode(&answers))
        };
        parcels.par_iter().map(answer).collect()
    }

    fn rank(&self, parcels: &[&[u8]]) -> Parcels {
        let mut rankings = vec![candidates::rankings(); self.held.len()];
        let (mut named, mut homes) = (vec![Vec::new(); self.held.len()], HashMap::new());
        for answers in parcels.iter().map(|parcel| decode::<Answers>(parcel)) {
            for (group, (other, home), likeness) in answers.found {
                if rankings.as_flattened_mut()[group].offer(other, likeness) {
                    homes.insert(other, home);
                }
            }
            for (content, (other, home)) in answers.named {
                named[self.place(content)].push(other);
                homes.insert(other, home);
            }
        }
        let mut visitors = self.to_each::<Vec<u8>>();
        for (image, &Held { content, packed, .. }) in self.held.iter().enumerate() {
            let mut by_home = BTreeMap::<usize, Vec<_>>::new();
            for candidate in candidates::candidates(content, &rankings[image], &named[image]) {
                by_home.entry(homes[&candidate.0]).or_default().push(candidate);
            }
            for (home, candidates) in by_home {
                visitors[home].extend(encode(&Visitor { content, packed, candidates }));
            }
        }
        visitors.into_iter().enumerate().collect()
    }

    fn compare(&self, parcels: &[&[u8]]) -> Vec<u8> {
        let visitors = Vec::from_iter(parcels.iter().flat_map(|parcel| decode_each(parcel)));
        let matches = |Visitor { content, packed, candidates }| {
            let fingerprint = Some(Fingerprint::unpacked(packed)).filter(|own| !own.is_blank())?;
            let search = Search::new(&fingerprint);
            let comparison = search.comparison();
            let matched = |(other, is_named): (Key, bool)| {
                let fingerprint = Fingerprint::unpacked(self.held[self.place(other)].packed);
                let signatures = candidates::signatures(&fingerprint);
                let found = candidates::compare(&comparison, &fingerprint, &signatures, is_named)?;
                Some(encode(&Matched { contents: [content, other], found }))
            };
            Some(Vec::from_iter(candidates.into_iter().filter_map(matched).flatten()))
        };
        visitors.into_par_iter().filter_map(matches).flatten_iter().collect()
    }

    fn mark(&self, parcels: &[&[u8]]) -> Parcels {
        let matched =
            parcels.iter().flat_map(|parcel| matches(parcel)).flat_map(|own| own.contents);
        let files = self
            .held
            .iter()
            .flat_map(|Held { content, keys, .. }| keys.iter().map(|&key| (*content, Some(key))));
        let mut marks = self.to_each::<Vec<u8>>();
        for mark in files.chain(matched.map(|content| (content, None))) {
            marks[self.part_of(mark.0)].extend(encode(&mark));
        }
        marks.into_iter().enumerate().collect()
    }
}

/// Returns each group of the `queries` with what it found in these `cells`.
fn look_up(
    cells: &HashMap<usize, NeighbourIndex<{ candidates::DIMENSIONS }>>,
    queries: &[u8],
) -> impl Iterator<Item = (usize, Nearest)> {
    let (mut groups, mut places, mut rankings) = (Vec::new(), HashMap::new(), Vec::new());
    let mut by_cell = HashMap::<usize, Vec<Query>>::new();
    for (cell, vector, group) in decode_each::<RoutedQuery>(queries) {
        let place = *places.entry(group).or_insert_with(|| {
            groups.push(group);
            rankings.push(candidates::rankings()[group % 2].clone());
            groups.len() as u32 - 1
        });
        let query = Query { vector: bytemuck::cast(vector), group: place, is_wide: group % 2 == 0 };
        by_cell.entry(cell).or_default().push(query);
    }
    for (index, queries) in by_cell.iter().filter_map(|(cell, own)| Some((cells.get(cell)?, own))) {
        index.search(queries.iter().collect(), &mut rankings);
    }
    groups.into_iter().zip(rankings)
}

/// Returns the keys as little-endian numbers.
fn choose(parcels: &[&[u8]]) -> Vec<u8> {
    let mut marks: Vec<(Key, Option<u64>)> =
        parcels.iter().flat_map(|parcel| decode_each(parcel)).collect();
    marks.par_sort_unstable();
    let tied = marks.chunk_by(|a, b| a.0 == b.0).filter(|marks| marks.len() > 1);
    tied.flatten().filter_map(|mark| mark.1).flat_map(u64::to_le_bytes).collect()
}
