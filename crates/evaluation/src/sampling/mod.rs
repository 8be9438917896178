//! Draws a probability sample, in which each image's chance is known.

pub mod certainty;
pub mod file;
pub mod frame;
pub mod guided;

use learn::Random;
use rand::RngExt;
use rand::seq::SliceRandom;

/// The share of a draw that ignores risk, so that every image keeps a fair chance.
pub const EVEN_SHARE: f64 = 0.3;
/// Clusters are thinned until about this many fit into the count.
const CLUSTERS_WANTED: usize = 60;

pub struct SamplingFrame<'a> {
    /// Each row's stratum, numbered from 0. A cluster lies within one stratum.
    pub strata: &'a [u32],
    pub clusters: &'a [u32],
    /// Each row's guessed chance of error.
    pub risks: Option<&'a [f64]>,
    /// The share of the draw that ignores them.
    pub even_share: f64,
    /// The independent trials that a target needs.
    pub trials: usize,
}

#[derive(Clone, Copy)]
pub struct Drawn {
    pub row: usize,
    pub chance: f64,
    /// Its cluster was sure to be drawn.
    pub is_certain: bool,
}

impl SamplingFrame<'_> {
    /// About `count` rows, each with its chance of being drawn, in random order. Each stratum gets
    /// at least two clusters, without which its spread would be unknown.
    pub fn draw(&self, count: usize, random: &mut Random) -> Vec<Drawn> {
        let mut rows: Vec<usize> = (0..self.strata.len()).collect();
        rows.sort_by_key(|&row| (self.strata[row], self.clusters[row]));
        let clusters: Vec<&[usize]> =
            rows.chunk_by(|&a, &b| self.clusters[a] == self.clusters[b]).collect();
        let most = CLUSTERS_WANTED.max(self.trials);
        // Leaving out one of a few clusters would leave a whole part of the field unknown.
        let reaches_all = count >= rows.len() || clusters.len() <= most.min(count / 2);
        let mut drawn = match reaches_all {
            true => self.draw_from_all(&clusters, count, random),
            false => self.draw_clusters(
                &clusters,
                count,
                count.div_ceil(most.min(clusters.len())),
                random,
            ),
        };
        drawn.shuffle(random);
        drawn
    }

    /// Shares the count among all clusters, as among strata.
    fn draw_from_all(
        &self,
        clusters: &[&[usize]],
        count: usize,
        random: &mut Random,
    ) -> Vec<Drawn> {
        let claims = self.claims(clusters.iter().map(|cluster| cluster.to_vec()));
        let sizes = allocated(count, &claims, clusters.iter().map(|cluster| cluster.len()));
        let draw = |(cluster, size): (&&[usize], f64)| some_of(cluster, size as usize, 1.0, random);
        clusters.iter().zip(sizes).flat_map(draw).collect()
    }

    /// Clusters by their size, and then up to `per_cluster` rows of each.
    fn draw_clusters(
        &self,
        clusters: &[&[usize]],
        count: usize,
        per_cluster: usize,
        random: &mut Random,
    ) -> Vec<Drawn> {
        let taken = clusters
            .iter()
            .map(|cluster| cluster.len() * cluster.len().min(per_cluster))
            .sum::<usize>() as f64
            / self.strata.len() as f64;
        let wanted = ((count as f64 / taken).round() as usize).max(2).min(clusters.len());

        let strata: Vec<&[&[usize]]> =
            clusters.chunk_by(|a, b| self.strata[a[0]] == self.strata[b[0]]).collect();
        let claims = self.claims(strata.iter().map(|stratum| stratum.concat()));
        let sizes = allocated(wanted, &claims, strata.iter().map(|stratum| stratum.len()));
        let mut drawn = Vec::new();
        for (stratum, size) in strata.iter().zip(sizes) {
            // Within strata all images have one chance, which allows exact bounds.
            let claims = match strata.len() {
                1 => self.claims(stratum.iter().map(|cluster| cluster.to_vec())),
                _ => stratum.iter().map(|cluster| cluster.len() as f64).collect(),
            };
            let chances = shared_out(size, &claims, &vec![[0.0, 1.0]; claims.len()]);
            for cluster in systematic(&chances, random) {
                drawn.extend(some_of(stratum[cluster], per_cluster, chances[cluster], random));
            }
        }
        drawn
    }

    /// The equal trials that a draw is worth if none fails, which its heaviest trial decides: a
    /// cluster, or a row of one that was certain.
    pub fn worth(&self, drawn: &[Drawn]) -> f64 {
        let mut weights = std::collections::BTreeMap::<_, f64>::new();
        for &Drawn { row, chance, is_certain } in drawn {
            *weights.entry((self.clusters[row], is_certain.then_some(row))).or_default() +=
                1.0 / chance;
        }
        weights.values().sum::<f64>() / weights.into_values().fold(0.0, f64::max)
    }

    /// Each set's size, weighted towards the spread of its errors (Neyman) if risks are known.
    fn claims(&self, sets: impl Iterator<Item = Vec<usize>>) -> Vec<f64> {
        let describe = |rows: Vec<usize>| {
            let size = rows.len() as f64;
            let risk = self
                .risks
                .map_or(0.5, |risks| rows.iter().map(|&row| risks[row]).sum::<f64>() / size);
            (size, size * if rows.len() == 1 { risk } else { risk * (1.0 - risk) }.sqrt())
        };
        let sets: Vec<(f64, f64)> = sets.map(describe).collect();
        let (sizes, spreads) =
            sets.iter().fold((0.0, f64::MIN_POSITIVE), |(sizes, spreads), (size, spread)| {
                (sizes + size, spreads + spread)
            });
        let claim = |&(size, spread): &(f64, f64)| {
            if self.risks.is_some() {
                self.even_share * size / sizes + (1.0 - self.even_share) * spread / spreads
            } else {
                size
            }
        };
        sets.iter().map(claim).collect()
    }
}

/// Gives each drawn row a round, from 1. Every round has its share of each stratum, and the first
/// has two.
pub fn deal_rounds(drawn: &[Drawn], strata: &[u32], rounds: usize) -> Vec<usize> {
    let mut counts = std::collections::HashMap::<u32, [usize; 2]>::new();
    drawn.iter().for_each(|unit| counts.entry(strata[unit.row]).or_default()[1] += 1);
    let round = |unit: &Drawn| {
        let [dealt, all] = counts.entry(strata[unit.row]).or_default();
        *dealt += 1;
        if *dealt <= 2 { 1 } else { (*dealt * rounds).div_ceil(*all) }
    };
    drawn.iter().map(round).collect()
}

/// Up to `most` rows of a cluster that was itself drawn with this `chance`.
fn some_of(cluster: &[usize], most: usize, chance: f64, random: &mut Random) -> Vec<Drawn> {
    let mut members = cluster.to_vec();
    members.shuffle(random);
    let is_certain = chance > 1.0 - 1e-9;
    let chance = chance * (most as f64 / members.len() as f64).min(1.0);
    members.into_iter().take(most).map(|row| Drawn { row, chance, is_certain }).collect()
}

/// Whole shares of `total` for sets of these `sizes`, with at least two from each that has them.
fn allocated(total: usize, claims: &[f64], sizes: impl Iterator<Item = usize>) -> Vec<f64> {
    let limits: Vec<[f64; 2]> = sizes.map(|size| [size.min(2) as f64, size as f64]).collect();
    rounded(&shared_out(total as f64, claims, &limits))
}

/// Shares `total` out in proportion to the `claims`, keeping each share within its limits.
fn shared_out(total: f64, claims: &[f64], limits: &[[f64; 2]]) -> Vec<f64> {
    let at = |scale: f64| {
        claims
            .iter()
            .zip(limits)
            .map(move |(claim, &[least, most])| (scale * claim).clamp(least, most))
    };
    at(stats::least(1e30, |scale| at(scale).sum::<f64>() >= total)).collect()
}

/// Whole numbers with the same sum.
fn rounded(shares: &[f64]) -> Vec<f64> {
    let mut sizes: Vec<f64> = shares.iter().map(|share| (share + 1e-6).floor()).collect();
    let mut order: Vec<usize> = (0..shares.len()).collect();
    order.sort_by(|&a, &b| (shares[b] - sizes[b]).total_cmp(&(shares[a] - sizes[a])));
    let left = (shares.iter().sum::<f64>() - sizes.iter().sum::<f64>()).round() as usize;
    order.into_iter().take(left).for_each(|place| sizes[place] += 1.0);
    sizes
}

/// Lays the chances end to end in random order, and takes one unit at each whole step.
fn systematic(chances: &[f64], random: &mut Random) -> Vec<usize> {
    let mut order: Vec<usize> = (0..chances.len()).collect();
    order.shuffle(random);
    let mut passed = random.random_range(1e-6..1.0 - 1e-6);
    order.retain(|&unit| {
        passed += chances[unit];
        let is_taken = passed >= 1.0;
        passed -= f64::from(is_taken);
        is_taken
    });
    order
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_are_drawn_as_often_as_their_chances_say() {
        let single: Vec<u32> = (0..200).collect();
        let uneven: Vec<u32> =
            (0..200u32).map(|row| if row < 40 { row / 20 } else { row / 2 - 18 }).collect();
        let few: Vec<u32> = (0..200u32).map(|row| row.saturating_sub(100) / 10).collect();
        let (one, two) =
            (vec![0; 200], (0..200).map(|row| u32::from(row >= 190)).collect::<Vec<_>>());
        let risks: Vec<f64> = (0..200).map(|row| if row % 10 == 0 { 0.9 } else { 0.01 }).collect();
        for (strata, clusters, risks) in [
            (&one, &single, None),
            (&two, &single, Some(&*risks)),
            (&one, &single, Some(&*risks)),
            (&two, &uneven, None),
            (&two, &few, Some(&*risks)),
        ] {
            let (frame, mut totals) = (
                SamplingFrame { strata, clusters, risks, even_share: EVEN_SHARE, trials: 0 },
                [0.0; 200],
            );
            for seed in 0..4000 {
                let drawn = frame.draw(70, &mut learn::random(seed, "test"));
                assert!(drawn.len() == 70 || clusters == &uneven);
                drawn.iter().for_each(|drawn| totals[drawn.row] += 1.0 / drawn.chance / 4000.0);
            }
            assert!(totals.iter().all(|total| (total - 1.0).abs() < 0.2), "{totals:?}");
            assert!((totals.iter().sum::<f64>() / 200.0 - 1.0).abs() < 0.01);
        }
    }

    #[test]
    fn both_bounds_of_a_clustered_plan_hold() {
        const RUNS: u64 = 200;
        let (few, many) = ([&[400, 1][..], &[40; 10]].concat(), [&[300][..], &[6; 90]].concat());
        for (sizes, count) in [(&few, 120), (&few, 16), (&many, 150)] {
            let clusters: Vec<u32> =
                (0..).zip(sizes).flat_map(|(cluster, &size)| vec![cluster; size]).collect();
            // Every fifth cluster is bad throughout, and the largest errs now and then.
            let is_wrong =
                |row: usize| clusters[row] % 5 == 4 || (clusters[row] == 0 && row % 8 == 1);
            let rows = clusters.len();
            let truth = (0..rows).filter(|&row| is_wrong(row)).count() as f64 / rows as f64;
            let frame = SamplingFrame {
                strata: &vec![0; rows],
                clusters: &clusters,
                risks: None,
                even_share: EVEN_SHARE,
                trials: 0,
            };
            let mut misses = [0; 2];
            for seed in 0..RUNS {
                let drawn = frame.draw(count, &mut learn::random(seed, "test"));
                let numbers = drawn.iter().map(|drawn| Some(clusters[drawn.row]));
                let units = certainty::Units {
                    clusters: data::number_distinct(numbers),
                    strata: vec![0; drawn.len()],
                };
                let is_certain: Vec<bool> = drawn.iter().map(|drawn| drawn.is_certain).collect();
                let units =
                    units.stratified(&is_certain, &Vec::from_iter(0..drawn.len() as u32)).units;
                let weights = drawn.iter().map(|drawn| drawn.chance.recip()).collect();
                let design = stats::survey::Design::new(weights, units.clusters, units.strata, &[]);
                let mean = design.mean(design.rows(), |row| f64::from(is_wrong(drawn[row].row)));
                let bounds = mean.unwrap().guarded_bounds(0.05);
                misses[0] += u64::from(bounds.low > truth);
                misses[1] += u64::from(bounds.high < truth);
            }
            assert!(misses.iter().all(|&misses| 20 * misses <= RUNS), "{count}: {misses:?}");
        }
    }
}
