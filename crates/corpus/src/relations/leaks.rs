//! Held-out images that are tied to a training image.

use std::collections::{BTreeMap, BTreeSet};

use data::Split;

use crate::features::ImageId;
pub use crate::images::is_held_out;
use crate::images::{Corpus, Recording, Relations};

/// From each leaked image to a training image that gives it away.
pub type Leaks = BTreeMap<ImageId, ImageId>;

/// The share of training that a mended split may lose. A class may lose twice that.
const MOST_SPARED: f64 = 0.25;

pub fn is_training(corpus: &Corpus, image: ImageId) -> bool {
    corpus.image(image).split == Some(Split::Train)
}

pub struct Leaked {
    pub copies: Leaks,
    pub neighbours: Leaks,
    pub clustered: Leaks,
    /// From a recording that training has frames of, however far away. That alone is no leak.
    pub recorded: Leaks,
}

impl Leaked {
    pub fn find(corpus: &Corpus) -> Self {
        let recordings = corpus.relations.recordings.iter();
        let frames = |recording: &Recording| recording.frames.iter().map(|frame| frame.1).collect();
        let in_both = corpus.members[0]
            .iter()
            .filter(|&&image| is_training(corpus, image) && is_held_out(corpus, image))
            .map(|&image| (image, image));
        Self {
            copies: in_both
                .chain(sharing(corpus, &corpus.relations.links))
                .chain(sharing(corpus, &corpus.relations.copies))
                .collect(),
            neighbours: recordings
                .clone()
                .flat_map(|recording| {
                    near(
                        recording,
                        |image| is_held_out(corpus, image),
                        |image| is_training(corpus, image),
                    )
                })
                .collect(),
            clustered: sharing(corpus, &corpus.relations.stated_clusters),
            recorded: sharing(corpus, &corpus.relations.video_sources)
                .into_iter()
                .chain(sharing(corpus, &recordings.map(frames).collect::<Vec<_>>()))
                .collect(),
        }
    }

    pub fn all(&self) -> BTreeSet<ImageId> {
        [&self.copies, &self.neighbours, &self.clustered]
            .into_iter()
            .flat_map(Leaks::keys)
            .copied()
            .collect()
    }
}

/// The training images that give a held-out image away.
pub fn training_side(corpus: &Corpus) -> BTreeSet<ImageId> {
    let Relations { copies, links, stated_clusters, recordings, .. } = &corpus.relations;
    let sets = copies.iter().chain(links).chain(stated_clusters);
    let tied = sets.filter(|set| set.iter().any(|&image| is_held_out(corpus, image))).flatten();
    let near = recordings.iter().flat_map(|recording| {
        near(recording, |image| is_training(corpus, image), |image| is_held_out(corpus, image))
            .into_keys()
    });
    let in_both = corpus.members[0].iter().filter(|&&image| is_held_out(corpus, image));
    tied.chain(in_both).copied().chain(near).filter(|&image| is_training(corpus, image)).collect()
}

/// Whether training can spare its side of every leak, so that the held-out images may stay.
pub fn can_keep_test(corpus: &Corpus) -> bool {
    let leaving = training_side(corpus);
    let training = Vec::from_iter(
        corpus.members[0].iter().copied().filter(|&image| is_training(corpus, image)),
    );
    let loses = |images: &[ImageId]| {
        images.iter().filter(|image| leaving.contains(image)).count() as f64 / images.len() as f64
    };
    loses(&training) <= MOST_SPARED
        && corpus.by_class(&training).values().all(|images| loses(images) <= 2.0 * MOST_SPARED)
}

/// The held-out members of the sets that also have a member in training.
fn sharing(corpus: &Corpus, sets: &[Vec<ImageId>]) -> Leaks {
    let seen = sets
        .iter()
        .filter_map(|set| Some((set, *set.iter().find(|&&image| is_training(corpus, image))?)));
    seen.flat_map(|(set, seen)| {
        set.iter().filter(|&&image| is_held_out(corpus, image)).map(move |&held| (held, seen))
    })
    .collect()
}

/// Links each frame on one side to the nearest on the other, if that lies within the gap.
fn near(
    recording: &Recording,
    is_own: impl Fn(ImageId) -> bool,
    is_other: impl Fn(ImageId) -> bool,
) -> Leaks {
    let others: Vec<_> = recording.frames.iter().filter(|frame| is_other(frame.1)).collect();
    let nearest = |&(position, image): &(i64, ImageId)| {
        let after = others.partition_point(|frame| frame.0 < position);
        let either_side = others.iter().take(after + 1).skip(after.saturating_sub(1));
        let &&(found, other) = either_side.min_by_key(|frame| frame.0.abs_diff(position))?;
        ((found - position).abs() <= recording.gap).then_some((image, other))
    };
    recording.frames.iter().filter(|frame| is_own(frame.1)).filter_map(nearest).collect()
}
