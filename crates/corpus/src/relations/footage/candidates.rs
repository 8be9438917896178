//! Finds the frames of other videos that resemble a keyframe.
//!
//! Only about two keyframes a second go into the index, which keeps it small. Every frame is looked
//! up in it, so a clip is found wherever it was cut.

use std::cmp::Reverse;
use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use learn::index::{Nearest, NeighbourIndex, Point, Query};
use vision::copies::{Background, Signature, mirrored};

use super::keyframes::{Condensed, Player};
use super::store::Videos;
use crate::error::Result;
use crate::workers::{CancelToken, map_with_progress};

/// A passage has this many keyframes, of which every third goes into its background and the index.
const PASSAGE: usize = 24;
const STRIDE: usize = 3;
/// Each frame asks for this many neighbours, some of which are from its own video.
const NEIGHBOURS: usize = 8;
/// Each indexed keyframe and each passage keeps candidates in this many training videos, and in as
/// many others.
const MOST_VIDEOS: usize = 3;
/// The correlation of signatures, which are 127 long, below which a frame is not worth comparing.
const LEAST_LIKENESS: i16 = (127 * 127 * 7 / 10_i32) as i16;

/// A keyframe of the `leader` that may be the frame at a `position` of the `follower`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Candidate {
    pub leader: usize,
    pub follower: usize,
    pub is_mirrored: bool,
    pub keyframe: usize,
    pub position: usize,
}

/// Some consecutive keyframes of a video, and the frames up to the next.
struct Passage {
    video: usize,
    keyframes: Range<usize>,
}

/// The indexed keyframes of the training videos, or those of the others.
struct Index {
    entries: Vec<Entry>,
    signatures: NeighbourIndex<{ size_of::<Signature>() }>,
}

struct Entry {
    video: usize,
    keyframe: usize,
    rankings: Rankings,
}

/// The best candidates of a keyframe or a passage in other videos, outside training and in it.
#[derive(Default)]
struct Rankings([Mutex<Ranking>; 2]);

/// Candidates with their likeness, the best first.
type Ranking = Vec<(Reverse<i16>, Candidate)>;

/// Returns them sorted, so that those of one pair of videos lie together.
///
/// Training videos are indexed and ranked apart from the others. Many test clips of one moment would
/// otherwise find each other, and not their source.
pub(super) fn find(
    videos: &Videos,
    condensed: &[Condensed],
    in_training: &[bool],
    cancel: &CancelToken,
) -> Result<Vec<Candidate>> {
    let passages = passages(condensed);
    let entries = map_with_progress("Indexing videos", cancel, &passages, |passage| {
        passage.entries(&mut Player::new(videos, condensed, passage.video))
    })?;
    let sides: (Vec<_>, Vec<_>) =
        entries.into_iter().flatten().partition(|(entry, _)| in_training[entry.video]);
    let indexes = <[_; 2]>::from(sides).map(Index::new);
    let of_passages = map_with_progress("Searching videos", cancel, &passages, |passage| {
        let mut player = Player::new(videos, condensed, passage.video);
        let (background, rankings) = (passage.background(&mut player)?, Rankings::default());
        for position in passage.positions(player.condensed) {
            let signatures = player.thumbnail(position)?.signatures(&background);
            let mirror_images = Vec::from_iter(signatures.iter().map(mirrored));
            for (queries, is_mirrored) in [(signatures, false), (mirror_images, true)] {
                let near = indexes.iter().flat_map(|index| index.near(&queries));
                for (entry, likeness) in near.filter(|(entry, _)| entry.video != passage.video) {
                    let (leader, follower, keyframe) = (entry.video, passage.video, entry.keyframe);
                    let candidate = Candidate { leader, follower, is_mirrored, keyframe, position };
                    entry.rankings.offer(candidate, likeness, in_training[follower]);
                    rankings.offer(candidate, likeness, in_training[leader]);
                }
            }
        }
        Ok(rankings)
    })?;
    let of_entries =
        indexes.into_iter().flat_map(|index| index.entries).map(|entry| entry.rankings);
    let mut candidates = Vec::from_iter(of_entries.chain(of_passages).flat_map(Rankings::kept));
    candidates.sort_unstable();
    candidates.dedup();
    Ok(candidates)
}

fn passages(condensed: &[Condensed]) -> Vec<Passage> {
    let of_video = |(video, condensed): (usize, &Condensed)| {
        let end = condensed.keyframes.len();
        let passage = move |start| Passage { video, keyframes: start..end.min(start + PASSAGE) };
        (0..end).step_by(PASSAGE).map(passage)
    };
    condensed.iter().enumerate().flat_map(of_video).collect()
}

impl Passage {
    fn indexed_keyframes(&self) -> impl Iterator<Item = usize> {
        self.keyframes.clone().step_by(STRIDE)
    }

    fn background(&self, player: &mut Player) -> Result<Background> {
        let frames = self.indexed_keyframes().map(|keyframe| player.keyframe(keyframe));
        Ok(Background::of(&frames.collect::<Result<Vec<_>>>()?))
    }

    fn entries(&self, player: &mut Player) -> Result<Vec<(Entry, Signature)>> {
        let (background, mut entries) = (self.background(player)?, Vec::new());
        for keyframe in self.indexed_keyframes() {
            for signature in player.keyframe(keyframe)?.signatures(&background) {
                let entry = Entry { video: self.video, keyframe, rankings: Rankings::default() };
                entries.push((entry, signature));
            }
        }
        Ok(entries)
    }

    fn positions(&self, condensed: &Condensed) -> Range<usize> {
        let next = condensed.keyframes.get(self.keyframes.end).copied();
        condensed.keyframes[self.keyframes.start]..next.unwrap_or(condensed.positions())
    }
}

impl Index {
    fn new(signed: Vec<(Entry, Signature)>) -> Self {
        let point = |((entry, vector), item)| (entry, Point { vector, item });
        let (entries, points): (Vec<_>, Vec<_>) = signed.into_iter().zip(0..).map(point).unzip();
        Self { signatures: NeighbourIndex::new(&points), entries }
    }

    /// Returns the entries that resemble any of the `signatures`, each with its likeness.
    fn near(&self, signatures: &[Signature]) -> Vec<(&Entry, i16)> {
        let query = |(&vector, group)| Query { vector, group, is_wide: true };
        let queries = Vec::from_iter(signatures.iter().zip(0..).map(query));
        let mut groups = vec![Nearest::new(NEIGHBOURS, LEAST_LIKENESS); queries.len()];
        self.signatures.search(queries.iter().collect(), &mut groups);
        let found = groups.iter().flat_map(Nearest::found);
        found.map(|(item, likeness)| (&self.entries[item as usize], likeness)).collect()
    }
}

impl Rankings {
    /// What is kept does not depend on the order of the offers.
    fn offer(&self, candidate: Candidate, likeness: i16, is_in_training: bool) {
        let ranking = &self.0[usize::from(is_in_training)];
        let mut best = ranking.lock().unwrap_or_else(PoisonError::into_inner);
        let videos = |candidate: &Candidate| [candidate.leader, candidate.follower];
        let offered = (Reverse(likeness), candidate);
        match best.iter_mut().find(|(_, kept)| videos(kept) == videos(&candidate)) {
            Some(rival) => *rival = offered.min(*rival),
            None => best.push(offered),
        }
        best.sort_unstable();
        best.truncate(MOST_VIDEOS);
    }

    fn kept(self) -> impl Iterator<Item = Candidate> {
        let rankings = self.0.map(|best| best.into_inner().unwrap_or_else(PoisonError::into_inner));
        rankings.into_iter().flatten().map(|(_, candidate)| candidate)
    }
}
