//! An index for approximate nearest neighbours: trees that halve the points along random directions.
//!
//! All of it is exact integer arithmetic, so every processor finds the same neighbours.

use std::cmp::Reverse;
use std::iter::repeat_n;

use memmap2::MmapMut;
use multiversion::multiversion;
use rand::RngExt;

use crate::{Random, random};

const TREES: usize = 8;
const PROBES: usize = 2;
/// Up to this many points, the search is exact.
const LEAF: usize = 64;
/// This many queries go down a tree together.
const BATCH_SIZE: usize = 128;

pub struct NeighbourIndex<const N: usize> {
    trees: Vec<Tree<N>>,
}

struct Tree<const N: usize> {
    /// The points in the order of the leaves, all of which but the last are full.
    order: Vec<u32>,
    leaves: Leaves<N>,
    /// A node is a range of leaves. Its split stands at the first leaf of its second half.
    splits: Vec<Split<N>>,
}

/// Each by dimension, so that one vector instruction serves many points and memory is read in order.
struct Leaves<const N: usize>(MmapMut);

impl<const N: usize> Leaves<N> {
    fn new(points: impl ExactSizeIterator<Item = [i8; N]>) -> Self {
        let bytes = points.len().next_multiple_of(LEAF) * N;
        let mut memory = MmapMut::map_anon(bytes).expect("there is memory for the index");
        // Searches jump all over it, and would spend a fifth of their time on finding small pages.
        #[cfg(target_os = "linux")]
        memory.advise(memmap2::Advice::HugePage).ok();
        let rows = memory.as_chunks_mut::<LEAF>().0;
        for (place, point) in points.enumerate() {
            for (row, value) in rows[place / LEAF * N..].iter_mut().zip(point) {
                row[place % LEAF] = value.cast_unsigned();
            }
        }
        Self(memory)
    }

    #[inline(always)]
    fn get(&self, leaf: usize) -> &[[u8; LEAF]] {
        &self.0.as_chunks().0[leaf * N..][..N]
    }
}

#[derive(Clone, Copy)]
struct Split<const N: usize> {
    direction: [i8; N],
    threshold: i16,
}

/// The leaves from the first number up to the second.
type Node = (usize, usize);

/// The product wraps beyond 16 bits, which vectors of a length up to 180 do not reach.
#[inline(always)]
pub fn dot<const N: usize>(a: &[i8; N], b: &[i8; N]) -> i16 {
    const { assert!(N.is_multiple_of(16)) };
    let mut lanes = [0i16; 16];
    for (a, b) in a.as_chunks::<16>().0.iter().zip(b.as_chunks::<16>().0) {
        for lane in 0..16 {
            lanes[lane] = lanes[lane].wrapping_add(i16::from(a[lane]) * i16::from(b[lane]));
        }
    }
    lanes.into_iter().fold(0, i16::wrapping_add)
}

impl<const N: usize> NeighbourIndex<N> {
    /// The points should all be about 127 long: then the nearest has the largest dot product, and
    /// that fits 16 bits.
    pub fn new(points: &[[i8; N]]) -> Self {
        let (mut random, trees) =
            (random(0, "forest"), if points.len() > LEAF { TREES } else { 1 });
        Self { trees: (0..trees).map(|_| grow(points, &mut random)).collect() }
    }

    /// For each group of queries, the `count` points most like any of them, the most alike first.
    ///
    /// A group's result does not depend on the others. They only share the reading of leaves.
    pub fn search(&self, groups: &[Vec<[i8; N]>], count: usize) -> Vec<Vec<usize>> {
        search_in(&self.trees, groups, count)
    }

    /// The same in fewer trees where they are shallow, since a near point then seldom lies in
    /// another leaf.
    pub fn search_near(&self, groups: &[Vec<[i8; N]>], count: usize) -> Vec<Vec<usize>> {
        let depth = self.trees[0].splits.len().max(1).ilog2() as usize;
        search_in(&self.trees[..self.trees.len().min(depth / 2 + 1)], groups, count)
    }
}

fn search_in<const N: usize>(
    trees: &[Tree<N>],
    groups: &[Vec<[i8; N]>],
    count: usize,
) -> Vec<Vec<usize>> {
    let queries = groups.concat();
    let owners =
        groups.iter().enumerate().flat_map(|(group, members)| repeat_n(group, members.len()));
    let owners: Vec<usize> = owners.collect();
    let mut bests = vec![Best { found: Vec::new(), count }; groups.len()];
    trees.iter().for_each(|tree| search(tree, &queries, &owners, &mut bests));
    let points = |best: Best| best.found.iter().map(|&(_, point)| point.0 as usize).collect();
    bests.into_iter().map(points).collect()
}

#[multiversion(targets("x86_64+avx2"))]
fn grow<const N: usize>(points: &[[i8; N]], random: &mut Random) -> Tree<N> {
    // The points move with their numbers, so that each node's lie together in memory.
    let mut keyed: Vec<(i16, u32, [i8; N])> =
        points.iter().zip(0..).map(|(point, number)| (0, number, *point)).collect();
    let leaf_count = points.len().div_ceil(LEAF);
    let mut splits = vec![Split { direction: [0; N], threshold: 0 }; leaf_count];
    let mut nodes: Vec<Node> = vec![(0, leaf_count)];
    while let Some((first, end)) = nodes.pop() {
        if end - first < 2 {
            continue;
        }
        let (node, middle) =
            (&mut keyed[first * LEAF..points.len().min(end * LEAF)], first.midpoint(end));
        let [a, b] = [(); 2].map(|()| node[random.random_range(0..node.len())].2);
        let direction = std::array::from_fn(|i| a[i].saturating_sub(b[i]));
        for (key, _, point) in node.iter_mut() {
            *key = dot(&direction, point);
        }
        let (_, &mut (threshold, ..), _) = node
            .select_nth_unstable_by_key((middle - first) * LEAF, |&(key, number, _)| (key, number));
        splits[middle] = Split { direction, threshold };
        nodes.extend([(first, middle), (middle, end)]);
    }
    let leaves = Leaves::new(keyed.iter().map(|entry| entry.2));
    Tree { order: keyed.iter().map(|entry| entry.1).collect(), leaves, splits }
}

/// Each query looks into its own leaf, and into the one beyond the split that it passed closest.
#[multiversion(targets("x86_64+avx512bw", "x86_64+avx2"))]
fn search<const N: usize>(
    tree: &Tree<N>,
    queries: &[[i8; N]],
    owners: &[usize],
    bests: &mut [Best],
) {
    let mut visits: Vec<(u32, u32)> = Vec::with_capacity(PROBES * queries.len());
    for (queries, first) in queries.chunks(BATCH_SIZE).zip((0..).step_by(BATCH_SIZE)) {
        let mut nodes = vec![(0, tree.splits.len()); queries.len()];
        for _ in 0..PROBES {
            let passed = tree.descend(queries, &mut nodes);
            let reached = nodes.iter().zip(first..).filter(|((leaf, end), _)| leaf < end);
            visits.extend(reached.map(|(&(leaf, _), query)| (leaf as u32, query)));
            nodes = passed;
        }
    }
    // In this order a leaf comes from main memory once, however many queries look into it.
    visits.sort_unstable_by_key(|&(leaf, _)| leaf);
    for (leaf, query) in visits {
        let query = query as usize;
        tree.look_into(leaf as usize, &queries[query], &mut bests[owners[query]]);
    }
}

impl<const N: usize> Tree<N> {
    /// Takes each query from its node to a leaf, and returns the nodes that they most nearly entered.
    ///
    /// All go down one level at a time, so that none waits for another's memory.
    #[inline(always)]
    fn descend(&self, queries: &[[i8; N]], nodes: &mut [Node]) -> Vec<Node> {
        let mut closest = vec![(u16::MAX, (0, 0)); queries.len()];
        for _ in 0..self.splits.len().next_power_of_two().ilog2() {
            for ((query, node), closest) in queries.iter().zip(&mut *nodes).zip(&mut closest) {
                let (first, end) = *node;
                if end - first > 1 {
                    let middle = first.midpoint(end);
                    let Split { direction, threshold } = &self.splits[middle];
                    let (place, halves) = (dot(direction, query), [(first, middle), (middle, end)]);
                    let side = usize::from(place >= *threshold);
                    *node = halves[side];
                    *closest = (*closest).min((place.abs_diff(*threshold), halves[1 - side]));
                }
            }
        }
        closest.into_iter().map(|(_, node)| node).collect()
    }

    #[inline(always)]
    fn look_into(&self, leaf: usize, query: &[i8; N], best: &mut Best) {
        let mut likenesses = [0i16; LEAF];
        for (values, &weight) in self.leaves.get(leaf).iter().zip(query) {
            likenesses = std::array::from_fn(|lane| {
                likenesses[lane]
                    .wrapping_add(i16::from(weight) * i16::from(values[lane].cast_signed()))
            });
        }
        let mut most = i16::MIN;
        for likeness in likenesses {
            most = most.max(likeness);
        }
        if best.admits(most) {
            for (likeness, &point) in likenesses.into_iter().zip(&self.order[leaf * LEAF..]) {
                if best.admits(likeness) {
                    best.offer(likeness, point);
                }
            }
        }
    }
}

/// The most alike so far, each once and in order. Ties go to the lower number, so that the order
/// of the offers does not matter.
#[derive(Clone)]
struct Best {
    found: Vec<(i16, Reverse<u32>)>,
    count: usize,
}

impl Best {
    #[inline(always)]
    fn admits(&self, likeness: i16) -> bool {
        self.found.get(self.count - 1).is_none_or(|&(last, _)| likeness >= last)
    }

    fn offer(&mut self, likeness: i16, point: u32) {
        let point = Reverse(point);
        if self.found.iter().all(|&(known, other)| other != point || known < likeness) {
            self.found.retain(|&(_, other)| other != point);
            let place = self.found.partition_point(|&known| known > (likeness, point));
            self.found.insert(place, (likeness, point));
            self.found.truncate(self.count);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slightly_moved_point_is_found_among_many() {
        let mut random = random(1, "points");
        let points: Vec<[i8; 48]> =
            (0..20_000).map(|_| std::array::from_fn(|_| random.random_range(-30..=30))).collect();
        let index = NeighbourIndex::new(&points);
        let mut moved = |point: &[i8; 48]| vec![point.map(|v| v + random.random_range(-4..=4))];
        let found = index.search(&Vec::from_iter(points[..500].iter().map(&mut moved)), 3);
        assert!((0..500).filter(|&point| found[point][0] == point).count() >= 495);
        assert_eq!(NeighbourIndex::new(&points[..2]).search(&[vec![points[1]]], 5), [[1, 0]]);
        assert!(NeighbourIndex::new(&points[..0]).search(&[vec![points[0]]], 5)[0].is_empty());
    }

    #[test]
    fn a_group_finds_the_same_alone_and_beside_others() {
        let mut random = random(2, "points");
        // So few levels make many ties.
        let points: Vec<[i8; 16]> =
            (0..5000).map(|_| std::array::from_fn(|_| random.random_range(-1..=1))).collect();
        let index = NeighbourIndex::new(&points);
        let groups = Vec::from_iter(points[..600].chunks(30).map(<[_]>::to_vec));
        let alone = groups.chunks(1).flat_map(|group| index.search(group, 8));
        assert_eq!(Vec::from_iter(alone), index.search(&groups, 8));
    }
}
