//! An index for approximate nearest neighbours: cells within cells, around the centres of k-means.
//!
//! Queries far outnumber points, so each point is stored in several cells, and a query looks into
//! few. A cell depends on nothing but its own points, whatever their order, so the top cells
//! can be built and searched on different machines. Likeness is exact integer arithmetic, so every
//! processor finds the same neighbours.

mod block;
mod cells;
mod nearest;

use multiversion::multiversion;
use rayon::prelude::*;

use block::{Block, LANES};
pub use cells::{Cells, Sample};
pub use nearest::Nearest;

/// At the top and then further down, a point is stored in this many of the nearest cells, and a query
/// and a wide query look into this many. A query takes one top cell, since it may travel to it.
const STORED_IN: [usize; 3] = [6, 2, 1];
const PROBES: [usize; 3] = [1, 2, 2];
const WIDE_PROBES: [usize; 3] = [6, 4, 4];
const USUAL_LEAF: usize = 256;
/// Up to this many points are not divided, so their search is exact.
const LARGEST_LEAF: usize = 3 * USUAL_LEAF;
const MOST_CELLS: usize = 4096;
/// The cells at this depth are not divided, since their points may be too close to be told apart.
const DEEPEST: usize = 6;
/// A leaf keeps this many items of one point, which is more than any search asks for.
const MOST_EQUAL: usize = 32;

/// It should be about 127 long. Then the nearest has the largest dot product, and that fits 16 bits.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Point<const N: usize> {
    pub vector: [i8; N],
    /// What a search reports. An item may have several points.
    pub item: u32,
}

#[derive(Clone, Copy)]
pub struct Query<const N: usize> {
    pub vector: [i8; N],
    /// The place of the [`Nearest`] that takes its results.
    pub group: u32,
    /// It looks into more cells, and so finds more distant neighbours.
    pub is_wide: bool,
}

pub struct NeighbourIndex<const N: usize> {
    depth: usize,
    node: Node<N>,
}

enum Node<const N: usize> {
    Leaf { items: Vec<u32>, blocks: Vec<Block<N>> },
    Divided { cells: Cells<N>, children: Vec<NeighbourIndex<N>> },
}

fn at(depth: usize, counts: [usize; 3]) -> usize {
    counts[depth.min(2)]
}

impl<const N: usize> Cells<N> {
    /// Returns the top cells of an index, which are about as many as each has leaves.
    pub fn top(sample: &Sample<N>) -> Self {
        let points = sample.population();
        let leaves = points * STORED_IN[0] * STORED_IN[1] / USUAL_LEAF;
        Self::fit(sample, if points > LARGEST_LEAF { leaves.isqrt().min(MOST_CELLS) } else { 1 })
    }

    /// Lists the points of each top cell.
    pub fn points<'a>(&self, points: &'a [Point<N>]) -> Vec<Vec<&'a Point<N>>> {
        let deal = |points| self.deal(points, |point: &Point<N>| (&point.vector, STORED_IN[0]));
        let dealt: Vec<_> = points.par_chunks(1024).map(deal).collect();
        let of_cell = |cell: usize| dealt.iter().flat_map(|cells| &cells[cell]).copied().collect();
        (0..self.centres().len()).into_par_iter().map(of_cell).collect()
    }

    /// Lists the queries of each top cell.
    pub fn queries<'a>(&self, queries: &'a [Query<N>]) -> Vec<Vec<&'a Query<N>>> {
        self.deal(queries, |query| query.place(0))
    }
}

impl<const N: usize> Query<N> {
    fn place(&self, depth: usize) -> (&[i8; N], usize) {
        (&self.vector, at(depth, if self.is_wide { WIDE_PROBES } else { PROBES }))
    }
}

impl<const N: usize> NeighbourIndex<N> {
    pub fn new(points: &[Point<N>]) -> Self {
        let cells = Cells::top(&Sample::of(points.iter().map(|point| &point.vector)));
        let children = cells.points(points).into_par_iter().map(Self::of_cell).collect();
        Self { depth: 0, node: Node::Divided { cells, children } }
    }

    /// Builds the part of an index that lies within one of its top cells.
    pub fn of_cell(points: Vec<&Point<N>>) -> Self {
        Self::grow(points, 1)
    }

    fn grow(mut points: Vec<&Point<N>>, depth: usize) -> Self {
        if points.len() > LARGEST_LEAF {
            let sample = Sample::of(points.iter().map(|point| &point.vector));
            if sample.population() > LARGEST_LEAF && depth < DEEPEST {
                let count = sample.population() * at(depth, STORED_IN) / USUAL_LEAF;
                let cells = Cells::fit(&sample, count.min(MOST_CELLS));
                let dealt = cells.deal(points, |point| (&point.vector, at(depth, STORED_IN)));
                let children = dealt.into_par_iter().map(|own| Self::grow(own, depth + 1));
                return Self { depth, node: Node::Divided { children: children.collect(), cells } };
            }
            points.sort_unstable();
            let equal = points.chunk_by(|a, b| a.vector == b.vector);
            points = equal.flat_map(|equal| equal.iter().take(MOST_EQUAL)).copied().collect();
        }
        let items = points.iter().map(|point| point.item).collect();
        let blocks = Block::all(points.iter().map(|point| &point.vector));
        Self { depth, node: Node::Leaf { items, blocks } }
    }

    /// Offers what each query finds to its group.
    ///
    /// A group's result does not depend on the others. They only share the reading of leaves, which
    /// come from main memory once for all the queries.
    pub fn search(&self, queries: Vec<&Query<N>>, groups: &mut [Nearest]) {
        match &self.node {
            _ if queries.is_empty() => {}
            Node::Leaf { items, blocks } => look_into(items, blocks, &queries, groups),
            Node::Divided { cells, children } => {
                let dealt = cells.deal(queries, |query| query.place(self.depth));
                children.iter().zip(dealt).for_each(|(child, own)| child.search(own, groups));
            }
        }
    }
}

#[multiversion(targets("x86_64+avx512bw", "x86_64+avx2"))]
fn look_into<const N: usize>(
    items: &[u32],
    blocks: &[Block<N>],
    queries: &[&Query<N>],
    groups: &mut [Nearest],
) {
    for query in queries {
        let nearest = &mut groups[query.group as usize];
        for (block, items) in blocks.iter().zip(items.chunks(LANES)) {
            let likenesses = block.dots(&query.vector, [0; LANES]);
            let mut most = i16::MIN;
            for likeness in likenesses {
                most = most.max(likeness);
            }
            if nearest.admits(most) {
                for (&item, likeness) in items.iter().zip(likenesses) {
                    if nearest.admits(likeness) {
                        nearest.offer(item, likeness);
                    }
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::{Random, random};

    fn points(count: u32, reach: i8, random: &mut Random) -> Vec<Point<48>> {
        let mut vector = || std::array::from_fn(|_| random.random_range(-reach..=reach));
        (0..count).map(|item| Point { vector: vector(), item }).collect()
    }

    fn queries(points: &[Point<48>]) -> Vec<Query<48>> {
        let query = |&Point { vector, item }| Query { vector, group: item, is_wide: item % 9 == 0 };
        points.iter().map(query).collect()
    }

    fn listed(groups: &[Nearest]) -> Vec<Vec<(u32, i16)>> {
        groups.iter().map(|nearest| nearest.found().collect()).collect()
    }

    fn search(points: &[Point<48>], queries: &[Query<48>]) -> Vec<Vec<(u32, i16)>> {
        let mut groups = vec![Nearest::new(3, i16::MIN); queries.len()];
        NeighbourIndex::new(points).search(queries.iter().collect(), &mut groups);
        listed(&groups)
    }

    #[test]
    fn a_slightly_moved_point_is_found_among_many() {
        let mut random = random(1, "points");
        let points = points(20_000, 30, &mut random);
        let mut moved = queries(&points[..500]);
        for query in &mut moved {
            query.vector = query.vector.map(|value| value + random.random_range(-4..=4));
        }
        let found = search(&points, &moved);
        assert!((0..500).filter(|&item| found[item as usize][0].0 == item).count() >= 495);
        assert!(search(&[], &moved[..1])[0].is_empty());
    }

    #[test]
    fn few_points_are_searched_exactly() {
        let points = points(300, 30, &mut random(2, "points"));
        for (query, found) in points.iter().zip(search(&points, &queries(&points))) {
            let dot = |other: &Point<48>| -> i16 {
                query
                    .vector
                    .iter()
                    .zip(other.vector)
                    .map(|(&a, b)| i16::from(a) * i16::from(b))
                    .sum()
            };
            let mut all = Vec::from_iter(points.iter().map(|other| (other.item, dot(other))));
            all.sort_by_key(|&(_, likeness)| -likeness);
            assert_eq!(found, all[..3]);
        }
    }

    #[test]
    fn the_top_cells_find_apart_what_the_whole_index_finds() {
        // So few levels make many ties, and a tenth of the points are one.
        let mut points = points(80_000, 1, &mut random(3, "points"));
        points.iter_mut().step_by(10).for_each(|point| point.vector = [1; 48]);
        let queries = queries(&points[..600]);
        let whole = search(&points, &queries);
        points.reverse();
        let sample = |points: &[Point<48>]| Sample::of(points.iter().map(|point| &point.vector));
        let samples = Vec::from_iter(points.chunks(70_000).map(sample));
        let cells = Cells::top(&Sample::of(samples.iter().flat_map(Sample::points)));
        let mut groups = vec![Nearest::new(3, i16::MIN); queries.len()];
        for (points, queries) in
            cells.points(&points).into_iter().zip(cells.queries(&queries)).rev()
        {
            NeighbourIndex::of_cell(points).search(queries, &mut groups);
        }
        assert_eq!(listed(&groups), whole);
        assert_eq!(whole[20], [(0, 48), (10, 48), (20, 48)]);
    }
}
