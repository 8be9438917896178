//! An index for approximate nearest neighbours: trees that halve the points along random directions.
//!
//! A search costs the depth of a tree and one leaf, per tree. All of it is exact integer arithmetic.

use rand::RngExt;

use crate::random;

const TREES: usize = 8;
const LEAF: usize = 48;

pub struct Forest<'a, const N: usize> {
    points: &'a [[i8; N]],
    trees: Vec<Tree<N>>,
}

struct Tree<const N: usize> {
    /// The points, in an order where each node's are together and its first child has the first half.
    order: Vec<u32>,
    /// Node `i` has the children `2i + 1` and `2i + 2`.
    splits: Vec<([i8; N], i32)>,
}

#[inline]
fn dot<const N: usize>(a: &[i8; N], b: &[i8; N]) -> i32 {
    a.iter().zip(b).map(|(&a, &b)| i32::from(a) * i32::from(b)).sum()
}

impl<'a, const N: usize> Forest<'a, N> {
    /// The points should be equally long, so that the nearest has the largest dot product.
    pub fn new(points: &'a [[i8; N]]) -> Self {
        let mut random = random(0, "forest");
        let depth = points.len().div_ceil(LEAF).next_power_of_two().ilog2();
        let grow = |_| {
            let mut keyed: Vec<(i32, u32)> =
                (0..points.len() as u32).map(|point| (0, point)).collect();
            let (mut nodes, mut splits) = (vec![&mut keyed[..]], Vec::new());
            for _ in 0..depth {
                nodes = nodes
                    .into_iter()
                    .flat_map(|node| {
                        let [a, b] = [(); 2]
                            .map(|()| &points[node[random.random_range(0..node.len())].1 as usize]);
                        let direction = std::array::from_fn(|i| a[i].saturating_sub(b[i]));
                        node.iter_mut().for_each(|(key, point)| {
                            *key = dot(&direction, &points[*point as usize])
                        });
                        let half = node.len() / 2;
                        splits.push((direction, node.select_nth_unstable(half).1.0));
                        <[_; 2]>::from(node.split_at_mut(half))
                    })
                    .collect();
            }
            Tree { order: keyed.into_iter().map(|(_, point)| point).collect(), splits }
        };
        Self { points, trees: (0..if depth == 0 { 1 } else { TREES }).map(grow).collect() }
    }

    /// The `count` points most like any of the `queries`, the most alike first.
    pub fn search(&self, queries: &[[i8; N]], count: usize) -> Vec<usize> {
        let mut best: Vec<(i32, u32)> = Vec::with_capacity(count + 1);
        for (query, tree) in
            queries.iter().flat_map(|query| self.trees.iter().map(move |tree| (query, tree)))
        {
            let (mut node, mut leaf) = (0, &tree.order[..]);
            while let Some((direction, threshold)) = tree.splits.get(node) {
                let (low, high) = leaf.split_at(leaf.len() / 2);
                (node, leaf) = if dot(direction, query) < *threshold {
                    (2 * node + 1, low)
                } else {
                    (2 * node + 2, high)
                };
            }
            for &point in leaf {
                let likeness = dot(query, &self.points[point as usize]);
                if (best.len() < count || likeness > best[count - 1].0)
                    && !best.iter().any(|&(l, p)| p == point && l >= likeness)
                {
                    best.retain(|&(_, other)| other != point);
                    best.insert(
                        best.partition_point(|&(other, _)| other >= likeness),
                        (likeness, point),
                    );
                    best.truncate(count);
                }
            }
        }
        best.into_iter().map(|(_, point)| point as usize).collect()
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
        let forest = Forest::new(&points);
        let mut finds = |&point: &usize| {
            forest.search(&[points[point].map(|v| v + random.random_range(-4..=4))], 3)[0] == point
        };
        assert!((0..500).filter(|point| finds(point)).count() >= 495);
        assert_eq!(Forest::new(&points[..2]).search(&points[1..2], 5), [1, 0]);
    }
}
