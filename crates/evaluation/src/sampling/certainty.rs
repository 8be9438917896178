//! Clusters that were sure to be drawn. No luck decided that they are in the sample, only which of
//! their images are, so each is a stratum and its images are the trials.

use std::collections::{HashMap, HashSet};

use data::number_distinct;

use super::CLUSTERS_WANTED;

/// Rounding in a spreadsheet must not make a cluster look heavier than its equals.
const CLEARLY_HEAVIER: f64 = 1.05;

/// For each row, numbered from 0 without gaps.
pub struct Units {
    pub clusters: Vec<u32>,
    pub strata: Vec<u32>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Stratum {
    Stated(u32),
    OfCluster(u32),
    /// Of the clusters and images that would otherwise be alone in theirs.
    Leftovers,
}

pub struct Stratified {
    pub units: Units,
    /// For each stratum, its former number if it had one.
    pub origins: Vec<Option<u32>>,
    /// How many clusters have become strata.
    pub certain: usize,
}

impl Units {
    /// Makes a stratum of each cluster that has a row which `is_certain`. `images` numbers the rows
    /// that stay together even then, such as copies.
    pub fn stratified(&self, is_certain: &[bool], images: &[u32]) -> Stratified {
        let rows = || 0..images.len();
        let marked = |codes: &[u32]| -> HashSet<u32> {
            rows().filter(|&row| is_certain[row]).map(|row| codes[row]).collect()
        };
        let (mut certain, affected) = (marked(&self.clusters), marked(&self.strata));
        let sizes = distinct_within(self.clusters.iter().copied(), images);
        certain.retain(|cluster| sizes[cluster] > 1);
        let (mut strata, clusters): (Vec<Stratum>, Vec<_>) = rows()
            .map(|row| match self.clusters[row] {
                cluster if certain.contains(&cluster) => {
                    (Stratum::OfCluster(cluster), Some((cluster, images[row])))
                }
                cluster => (Stratum::Stated(self.strata[row]), Some((cluster, 0))),
            })
            .unzip();
        let clusters = number_distinct(clusters.into_iter());

        // One unit shows no spread. Joining strata overstates the variance, which is safe.
        let sizes = distinct_within(strata.iter().copied(), &clusters);
        let is_lone = |stratum: &Stratum| {
            matches!(stratum, Stratum::Stated(code) if affected.contains(code))
                && sizes[stratum] == 1
        };
        let home = match sizes.keys().filter(|stratum| is_lone(stratum)).count() {
            1 => strata.iter().copied().find(|stratum| !is_lone(stratum)),
            _ => None,
        };
        for stratum in strata.iter_mut().filter(|stratum| is_lone(stratum)) {
            *stratum = home.unwrap_or(Stratum::Leftovers);
        }

        let (codes, mut origins) = (number_distinct(strata.iter().map(Some)), Vec::new());
        for (&code, &stratum) in codes.iter().zip(&strata) {
            if code as usize == origins.len() {
                origins.push(if let Stratum::Stated(old) = stratum { Some(old) } else { None });
            }
        }
        Stratified { units: Units { clusters, strata: codes }, origins, certain: certain.len() }
    }

    /// For a whole plan that does not record it: the rows whose `chances` prove that their cluster
    /// was certain. `is_by_size` says that clusters were drawn in proportion to their sizes.
    pub fn proven_certain(&self, chances: &[f64], is_by_size: bool) -> Vec<bool> {
        let count = self.clusters.iter().max().map_or(0, |last| *last as usize + 1);
        let (mut rows, mut weights) = (vec![0; count], vec![0.0; count]);
        for (&cluster, chance) in self.clusters.iter().zip(chances) {
            rows[cluster as usize] += 1;
            weights[cluster as usize] += chance.recip();
        }
        // Such a plan shared its count among the field's clusters, up to a limit. Had it taken so
        // many images from each and left a cluster out, the count would have reached that one too.
        if count < CLUSTERS_WANTED && rows.iter().any(|&taken| taken >= 2 * (count + 1)) {
            return vec![true; chances.len()];
        }
        // A draw by size gives all clusters of a stratum one weight, but for the certain ones,
        // which weigh as many images as they have.
        let mut lightest = HashMap::new();
        for (&cluster, &stratum) in self.clusters.iter().zip(&self.strata) {
            let least = lightest.entry(stratum).or_insert(f64::MAX);
            *least = weights[cluster as usize].min(*least);
        }
        let is_certain = |(&cluster, stratum): (&u32, &u32)| {
            let weight: f64 = weights[cluster as usize];
            is_by_size
                && weight > CLEARLY_HEAVIER * lightest[stratum]
                && (weight / weight.round() - 1.0).abs() < 1e-5
        };
        self.clusters.iter().zip(&self.strata).map(is_certain).collect()
    }
}

/// How many different `members` each of the sets has.
fn distinct_within<Set: Copy + Eq + std::hash::Hash>(
    sets: impl Iterator<Item = Set>,
    members: &[u32],
) -> HashMap<Set, usize> {
    let mut sizes = HashMap::new();
    for (set, _) in sets.zip(members).collect::<HashSet<_>>() {
        *sizes.entry(set).or_default() += 1;
    }
    sizes
}
