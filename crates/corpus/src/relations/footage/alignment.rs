//! Follows two videos from a frame that they may share, for as long as they change alike.
//!
//! The leader goes from keyframe to keyframe, and the follower to whichever of its next frames fits
//! best. So their frame rates and speeds may differ.

use std::ops::{ControlFlow, Range};

use serde::{Deserialize, Serialize};
use vision::copies::{Change, Thumbnail};

use super::candidates::Candidate;
use super::keyframes::Player;
use crate::error::Result;
use crate::workers::CancelToken;

// `benchmarks/clips.py` measures what these values find and miss.

/// Two frames that correlate less show different scenes. A watermark leaves more.
const SAME_SCENE: f32 = 0.8;
/// How well the changes of the two videos must correlate in each single step.
const LEAST_STEP_CORRELATION: f32 = 0.75;
/// The least correlation over strides of several steps. Hard compression leaves 0.96, and a logo at
/// dusk 0.93.
const LEAST_CORRELATION: f32 = 0.93;
const LONG_STRIDE: usize = 4;
/// What moves before a fixed camera must agree better, as two cars in one lane correlate by 0.99.
/// Copies of one recording differ by less than this, even when they are compressed hard.
const MOST_LOCAL_MISMATCH: f32 = 0.012;
/// The follower looks this many of its keyframes ahead, so the leader may be as many times faster.
const LOOK_AHEAD: usize = 8;
/// The leader may pass over this many keyframes in a row that the follower lacks or has garbled.
const MOST_MISSES: usize = 2;
/// Fewer steps than this can be a few title cards, unless they are all of a video.
pub(super) const FEWEST_STEPS: usize = 4;
/// Where the view stays and the videos part, they may be two days on which a car took the same lane.
/// It then takes this many steps, which is five seconds of motion.
const FEWEST_STEPS_IN_ONE_VIEW: usize = 25;
/// A video that has no more than this many milliseconds left has ended.
const LAST_MOMENT: u64 = 600;

/// Footage that two videos share.
#[derive(Serialize, Deserialize)]
pub(super) struct Stretch {
    pub videos: [usize; 2],
    /// The times in milliseconds at which the two show the same frame. Both ascend.
    pub moments: Vec<[u64; 2]>,
    /// What comes before it, and what comes after.
    pub bounds: [Bound; 2],
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum Bound {
    BothEnd,
    OneEnds,
    /// The videos go on with different scenes.
    Cut,
    /// They go on with one view, in which different things happen.
    Parting,
}

impl Bound {
    pub fn is_an_end(self) -> bool {
        matches!(self, Self::BothEnd | Self::OneEnds)
    }
}

#[derive(Clone, Copy)]
enum Direction {
    Back,
    Ahead,
}

/// A keyframe of the leader, and the position at which the follower shows it.
#[derive(Clone, Copy)]
struct FramePair {
    keyframe: usize,
    position: usize,
}

pub(super) struct Aligner<'a> {
    pub leader: Player<'a>,
    pub follower: Player<'a>,
}

impl Aligner<'_> {
    /// Returns the shared stretches around these candidates, which are in the order of their keyframes.
    pub fn align(
        &mut self,
        candidates: &[Candidate],
        cancel: &CancelToken,
    ) -> Result<Vec<Stretch>> {
        let (mut stretches, mut first_open) = (Vec::new(), 0);
        for candidate in candidates {
            cancel.check()?;
            if candidate.keyframe < first_open {
                continue;
            }
            let Some(start) = self.start(candidate)? else { continue };
            let (back, before) = self.walk(start, Direction::Back)?;
            let (ahead, after) = self.walk(start, Direction::Ahead)?;
            let path = Vec::from_iter(back.into_iter().rev().chain([start]).chain(ahead));
            let is_shared = self.is_shared(&path, [before, after])?;
            // To walk a long path again from each of its candidates would take quadratic time.
            if is_shared || path.len() > FEWEST_STEPS_IN_ONE_VIEW {
                first_open = path[path.len() - 1].keyframe + 1;
            }
            stretches.extend(is_shared.then(|| Stretch {
                videos: [candidate.leader, candidate.follower],
                moments: path.iter().map(|&pair| self.times(pair)).collect(),
                bounds: [before, after],
            }));
        }
        Ok(stretches)
    }

    fn is_shared(&mut self, path: &[FramePair], bounds: [Bound; 2]) -> Result<bool> {
        // The leader's keyframes fall between the follower's, so there may be one fewer of them.
        let is_all_of_follower = path.len() + 1 >= self.follower.condensed.keyframes.len()
            && bounds.iter().all(|bound| bound.is_an_end());
        let is_all_of_leader = path.len() == self.leader.condensed.keyframes.len();
        let fewest_steps = if is_all_of_leader || is_all_of_follower {
            1
        } else if bounds.contains(&Bound::Parting) {
            FEWEST_STEPS_IN_ONE_VIEW
        } else {
            FEWEST_STEPS
        };
        Ok(path.len() > fewest_steps && self.margin(path)? >= 0.0)
    }

    /// Returns by how much the changes along a path agree better than they must, on average. Each is
    /// taken over several steps, so that slow motion outgrows the noise.
    fn margin(&mut self, path: &[FramePair]) -> Result<f32> {
        let strides = path.windows(path.len().min(1 + LONG_STRIDE));
        let (count, mut sum) = (strides.len(), 0.0);
        for stride in strides {
            let from = self.thumbnails(stride[0])?;
            let to = self.thumbnails(stride[stride.len() - 1])?;
            let [led, followed] = [0, 1].map(|side| Change::between(&from[side], &to[side]));
            sum += if led.is_local() && followed.is_local() {
                MOST_LOCAL_MISMATCH - led.mismatch(&followed)
            } else {
                led.correlation(&followed) - LEAST_CORRELATION
            };
        }
        Ok(sum / count as f32)
    }

    /// Signatures are coarse, so a frame near the candidate's may fit better.
    fn start(&mut self, candidate: &Candidate) -> Result<Option<FramePair>> {
        let &Candidate { keyframe, position, .. } = candidate;
        let wanted = self.leader.keyframe(keyframe)?;
        if wanted.likeness(&self.follower.thumbnail(position)?) < SAME_SCENE {
            return Ok(None);
        }
        let [before, after] = [Direction::Back, Direction::Ahead]
            .map(|direction| beyond(&self.follower, position, direction, 2));
        let nearby = self.frames(before.start..after.end)?;
        let best = best_fit(&wanted, &nearby).filter(|(_, shown)| !wanted.is_recoloured(shown));
        Ok(best.map(|&(position, _)| FramePair { keyframe, position }))
    }

    /// Returns the pairs that follow the `start` in one direction, and why there are no more.
    fn walk(&mut self, start: FramePair, direction: Direction) -> Result<(Vec<FramePair>, Bound)> {
        let (mut path, mut last) = (Vec::new(), start);
        let obstacle = loop {
            match self.step(last, direction)? {
                ControlFlow::Continue(next) => last = next,
                ControlFlow::Break(obstacle) => break obstacle,
            }
            path.push(last);
        };
        let position = self.leader.condensed.keyframes[last.keyframe];
        let ends = [
            has_ended(&mut self.leader, position, direction)?,
            has_ended(&mut self.follower, last.position, direction)?,
        ];
        let bound = match ends {
            [true, true] => Bound::BothEnd,
            [false, false] => obstacle,
            _ => Bound::OneEnds,
        };
        Ok((path, bound))
    }

    fn step(
        &mut self,
        from: FramePair,
        direction: Direction,
    ) -> Result<ControlFlow<Bound, FramePair>> {
        let [led, followed] = self.thumbnails(from)?;
        let coming = self.frames(beyond(&self.follower, from.position, direction, LOOK_AHEAD))?;
        let (keyframes, mut obstacle) = (self.leader.condensed.keyframes.len(), Bound::Cut);
        let at_distance = |distance: usize| match direction {
            Direction::Back => from.keyframe.checked_sub(distance),
            Direction::Ahead => Some(from.keyframe + distance).filter(|&next| next < keyframes),
        };
        for keyframe in (1..=1 + MOST_MISSES).map_while(at_distance) {
            let wanted = self.leader.keyframe(keyframe)?;
            let Some(&(position, ref shown)) = best_fit(&wanted, &coming) else { continue };
            let (lead, follow) =
                (Change::between(&led, &wanted), Change::between(&followed, shown));
            if lead.correlation(&follow) >= LEAST_STEP_CORRELATION {
                return Ok(ControlFlow::Continue(FramePair { keyframe, position }));
            }
            obstacle = Bound::Parting;
        }
        Ok(ControlFlow::Break(obstacle))
    }

    fn times(&self, pair: FramePair) -> [u64; 2] {
        let position = self.leader.condensed.keyframes[pair.keyframe];
        [self.leader.time(position), self.follower.time(pair.position)]
    }

    fn thumbnails(&mut self, pair: FramePair) -> Result<[Thumbnail; 2]> {
        Ok([self.leader.keyframe(pair.keyframe)?, self.follower.thumbnail(pair.position)?])
    }

    /// Returns the follower's frames at these positions, each with its position.
    fn frames(&mut self, positions: Range<usize>) -> Result<Vec<(usize, Thumbnail)>> {
        positions.map(|position| Ok((position, self.follower.thumbnail(position)?))).collect()
    }
}

/// Returns the frame that is most like the `wanted` one, if it shows the same scene.
fn best_fit<'a>(
    wanted: &Thumbnail,
    frames: &'a [(usize, Thumbnail)],
) -> Option<&'a (usize, Thumbnail)> {
    let rated = frames.iter().map(|frame @ (_, shown)| (wanted.likeness(shown), frame));
    let (likeness, frame) = rated.max_by(|(a, _), (b, _)| a.total_cmp(b))?;
    (likeness >= SAME_SCENE).then_some(frame)
}

/// Returns the positions on one side of this one, as far as so many keyframes or the video's end.
fn beyond(video: &Player, position: usize, direction: Direction, keyframes: usize) -> Range<usize> {
    let all = &video.condensed.keyframes;
    let passed = all.partition_point(|&keyframe| keyframe <= position);
    match direction {
        Direction::Back => all[passed.saturating_sub(keyframes + 1)]..position,
        Direction::Ahead => {
            let end = all.get(passed + keyframes).copied();
            position + 1..end.unwrap_or(video.condensed.positions())
        }
    }
}

/// Whether a video ends here: at once, or after no more than one change of the same scene.
fn has_ended(video: &mut Player, position: usize, direction: Direction) -> Result<bool> {
    let (time_left, outermost) = match direction {
        Direction::Back => (video.time(position), 0),
        Direction::Ahead => {
            (video.duration() - video.time(position), video.condensed.positions() - 1)
        }
    };
    let is_near =
        position == outermost || beyond(video, position, direction, 1).contains(&outermost);
    Ok(time_left <= LAST_MOMENT
        || (is_near
            && video.thumbnail(position)?.likeness(&video.thumbnail(outermost)?) >= SAME_SCENE))
}
