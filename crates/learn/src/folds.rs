//! Seeded, stratified draws that keep groups whole.

use std::collections::BTreeMap;

use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};

pub type Random = Xoshiro256PlusPlus;

/// A stream of its own for each `purpose`, so that no draw depends on which others are made.
pub fn random(seed: u64, purpose: &str) -> Random {
    let mix = |state: u64, byte: u8| Random::seed_from_u64(state ^ u64::from(byte)).random();
    Random::seed_from_u64(purpose.bytes().fold(Random::seed_from_u64(seed).random(), mix))
}

/// Deals items into parts of the given `shares` of each stratum. No group is divided.
pub fn assign_parts(
    strata: &[usize],
    groups: &[usize],
    shares: &[f64],
    random: &mut Random,
) -> Vec<usize> {
    let mut room: BTreeMap<usize, Vec<f64>> = BTreeMap::new();
    for &stratum in strata {
        let room = room.entry(stratum).or_insert_with(|| vec![0.0; shares.len()]);
        room.iter_mut().zip(shares).for_each(|(room, share)| *room += share);
    }
    let mut items: Vec<usize> = (0..groups.len()).collect();
    items.sort_by_key(|&item| groups[item]);
    let mut wholes: Vec<&[usize]> = items.chunk_by(|&a, &b| groups[a] == groups[b]).collect();
    wholes.shuffle(random);
    // Large groups go first, while every part still has room for them.
    wholes.sort_by_key(|members| std::cmp::Reverse(members.len()));
    let mut parts = vec![0; groups.len()];
    for members in wholes {
        let room_in = |part: usize| -> f64 {
            members.iter().map(|&item| room[&strata[item]][part].max(0.0)).sum()
        };
        let mut ticket = random.random::<f64>() * (0..shares.len()).map(room_in).sum::<f64>();
        let drawn = (0..shares.len()).find(|&part| {
            ticket -= room_in(part);
            ticket < 0.0
        });
        for &item in members {
            parts[item] = drawn.unwrap_or(0);
            room.entry(strata[item]).and_modify(|room| room[parts[item]] -= 1.0);
        }
    }
    parts
}

/// Reorders `items` so that every prefix holds each stratum in proportion.
///
/// Within a stratum the order is kept, so shuffled items give nested random samples.
pub fn interleave<Item: Copy, Stratum: Ord>(
    items: &[Item],
    stratum: impl Fn(Item) -> Stratum,
) -> Vec<Item> {
    let mut members: BTreeMap<Stratum, Vec<usize>> = BTreeMap::new();
    for (position, &item) in items.iter().enumerate() {
        members.entry(stratum(item)).or_default().push(position);
    }
    let mut turns = Vec::with_capacity(items.len());
    for positions in members.values() {
        // Each stratum starts at a phase of its own, or all the small ones would come at once.
        let phase = Random::seed_from_u64(positions[0] as u64).random::<f64>();
        let turn = |(rank, &position)| ((rank as f64 + phase) / positions.len() as f64, position);
        turns.extend(positions.iter().enumerate().map(turn));
    }
    turns.sort_unstable_by(|a: &(f64, usize), b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
    turns.into_iter().map(|(_, position)| items[position]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parts_keep_groups_whole_and_strata_in_proportion() {
        let strata: Vec<usize> = (0..300).map(|i| usize::from(i >= 200)).collect();
        let groups: Vec<usize> = (0..300).map(|i| if i % 10 == 0 { i % 100 } else { i }).collect();
        for seed in 0..20 {
            let parts = assign_parts(&strata, &groups, &[0.7, 0.3], &mut random(seed, "test"));
            assert!((0..300).all(|i| parts[i] == parts[groups[i]]));
            assert!(parts[..200].iter().sum::<usize>().abs_diff(60) <= 1);
            assert!(parts[200..].iter().sum::<usize>().abs_diff(30) <= 1);
        }
    }

    #[test]
    fn every_prefix_is_stratified() {
        let order = interleave(&(0..100).collect::<Vec<usize>>(), |item| item < 20);
        for length in 1..=100 {
            let rare = order[..length].iter().filter(|&&item| item < 20).count();
            assert!((rare as f64 - length as f64 / 5.0).abs() <= 1.0);
        }
    }

    #[test]
    fn streams_differ_by_seed_and_purpose_alone() {
        let first = |seed, purpose| random(seed, purpose).random::<u64>();
        assert_eq!(first(1, "a"), first(1, "a"));
        assert_ne!(first(1, "a"), first(2, "a"));
        assert_ne!(first(1, "a"), first(1, "b"));
    }
}
