//! Title sequences, which are shared by videos that have nothing else in common.

use std::collections::HashMap;

use super::alignment::{Bound, Stretch};

/// A stretch of more milliseconds is more than a title sequence, however many videos it opens.
const LONGEST: u64 = 20_000;
/// In milliseconds, how much the measured length of one title sequence may vary.
const TOLERANCE: u64 = 1_000;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Place {
    Opening,
    Closing,
}

/// Returns the title sequences, and then the other stretches. A title sequence is short, and opens or
/// closes three or more videos that otherwise differ.
pub(super) fn set_apart(stretches: Vec<Stretch>) -> (Vec<Stretch>, Vec<Stretch>) {
    // For each end of a video, the videos that share it and the length that they share.
    let mut partners: HashMap<(usize, Place), Vec<(usize, u64)>> = HashMap::new();
    for stretch @ &Stretch { videos: [a, b], .. } in &stretches {
        if let Some((place, length)) = place_and_length(stretch) {
            partners.entry((a, place)).or_default().push((b, length));
            partners.entry((b, place)).or_default().push((a, length));
        }
    }
    stretches.into_iter().partition(|stretch| {
        let Some((place, length)) = place_and_length(stretch) else { return false };
        let mut others = stretch.videos.iter().flat_map(|&video| &partners[&(video, place)]);
        others
            .any(|(video, shared)| !stretch.videos.contains(video) && shared + TOLERANCE >= length)
    })
}

/// Returns `None` for a stretch that cannot be a title sequence.
fn place_and_length(stretch: &Stretch) -> Option<(Place, u64)> {
    let place = match stretch.bounds {
        [Bound::BothEnd, Bound::Cut | Bound::Parting] => Place::Opening,
        [Bound::Cut | Bound::Parting, Bound::BothEnd] => Place::Closing,
        _ => return None,
    };
    let length = stretch.moments.last()?[0] - stretch.moments[0][0];
    (length <= LONGEST).then_some((place, length))
}
