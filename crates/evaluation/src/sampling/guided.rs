//! Cuts the field into strata of like risk, within which a few labels go far.

/// The share of a guided draw that ignores risk. An interval must allow for errors where few were
/// expected, so it is narrowest when those images are drawn nearly as often as the others.
pub const EVEN_SHARE: f64 = 0.7;
const MOST_STRATA: usize = 5;
/// Strata are made of this many equal runs of the images, in the order of their risks.
const RUNS: usize = 50;
/// A stratum is to get at least about this many labels.
const FEWEST_LABELS: usize = 5;

/// For each image its stratum, from 0 for the lowest risk. They leave the least variance within
/// strata, if the risks are right. `labels` is the number before the first look.
pub fn strata(risks: &[f64], labels: usize) -> Vec<u32> {
    let mut order = Vec::from_iter(0..risks.len());
    order.sort_by(|&a, &b| risks[a].total_cmp(&risks[b]));
    let runs = RUNS.min(risks.len());
    let start = |run: usize| run * risks.len() / runs;
    let totals =
        Vec::from_iter((0..runs).map(|run| {
            order[start(run)..start(run + 1)].iter().map(|&row| risks[row]).sum::<f64>()
        }));
    let spread = |first: usize, end: usize| {
        let (total, size) =
            (totals[first..end].iter().sum::<f64>(), (start(end) - start(first)) as f64);
        (total * (size - total)).max(0.0).sqrt()
    };
    let shortest = (FEWEST_LABELS * runs).div_ceil(labels).min(runs);
    // For each number of runs, the least spread of those and where their strata end.
    let mut best: Vec<(f64, Vec<usize>)> = (0..=runs)
        .map(|end| (if end < shortest { f64::INFINITY } else { spread(0, end) }, vec![end]))
        .collect();
    for _ in 1..MOST_STRATA {
        for end in (2 * shortest..=runs).rev() {
            for cut in shortest..=end - shortest {
                let total = best[cut].0 + spread(cut, end);
                if total < best[end].0 * (1.0 - 1e-6) {
                    best[end] = (total, [&best[cut].1[..], &[end]].concat());
                }
            }
        }
    }
    let mut strata = vec![0; risks.len()];
    for (place, image) in order.into_iter().enumerate() {
        strata[image] = best[runs].1.partition_point(|&end| start(end) <= place) as u32;
    }
    strata
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn strata_part_where_the_risk_does() {
        let risks = Vec::from_iter((0..1000).map(|image| if image % 5 == 0 { 0.9 } else { 0.01 }));
        assert_eq!(
            strata(&risks, 100),
            Vec::from_iter(risks.iter().map(|&risk| u32::from(risk > 0.5)))
        );
        assert_eq!(strata(&[0.3; 40], 20), [0; 40]);
        assert_eq!(strata(&risks, 4), [0; 1000]);
    }
}
