//! The horizontal gap between two learning curves.

const LEVELS: usize = 24;

/// What one image of a source is worth in images of a target.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Exchange {
    About(f64),
    /// The source never reaches the target's first score.
    AtMost(f64),
    /// The source starts above the target's last score.
    AtLeast(f64),
}

impl Exchange {
    /// Each curve has a size and a score for at least one point, by rising size.
    pub fn between(source: &[[f64; 2]], target: &[[f64; 2]]) -> Self {
        let [source, target] = [source, target].map(rising);
        let ([first, last], [own_first, own_last]) = (ends(&source), ends(&target));
        let (low, high) = (first[1].max(own_first[1]), last[1].min(own_last[1]));
        match () {
            _ if last[1] < own_first[1] => Self::AtMost((own_first[0] - last[0]).exp()),
            _ if first[1] > own_last[1] => Self::AtLeast((own_last[0] - first[0]).exp()),
            _ => {
                let levels = (0..LEVELS)
                    .map(|step| low + (high - low) * (step as f64 + 0.5) / LEVELS as f64);
                let gaps = levels.map(|level| log_size(&target, level) - log_size(&source, level));
                Self::About((gaps.sum::<f64>() / LEVELS as f64).exp())
            }
        }
    }

    /// The least and the most that it can be.
    pub fn range(self) -> [f64; 2] {
        match self {
            Self::About(value) => [value; 2],
            Self::AtMost(value) => [0.0, value],
            Self::AtLeast(value) => [value, f64::INFINITY],
        }
    }
}

fn ends(curve: &[[f64; 2]]) -> [[f64; 2]; 2] {
    [curve[0], curve[curve.len() - 1]]
}

/// Isotonic regression, by pooling adjacent violators. Sizes become their logarithms.
fn rising(curve: &[[f64; 2]]) -> Vec<[f64; 2]> {
    let mut pools: Vec<(f64, usize)> = Vec::new();
    for &[_, score] in curve {
        let (mut sum, mut count) = (score, 1);
        while let Some(before) = pools.pop_if(|pool| pool.0 / pool.1 as f64 > sum / count as f64) {
            (sum, count) = (sum + before.0, count + before.1);
        }
        pools.push((sum, count));
    }
    let scores =
        pools.into_iter().flat_map(|(sum, count)| std::iter::repeat_n(sum / count as f64, count));
    curve.iter().zip(scores).map(|(point, score)| [point[0].ln(), score]).collect()
}

/// Returns where a rising curve first reaches a `level` within its range.
fn log_size(curve: &[[f64; 2]], level: f64) -> f64 {
    match curve.partition_point(|point| point[1] < level).min(curve.len() - 1) {
        0 => curve[0][0],
        after => {
            let ([x0, y0], [x1, y1]) = (curve[after - 1], curve[after]);
            x0 + (x1 - x0) * ((level - y0) / (y1 - y0)).min(1.0)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_curve_that_needs_four_times_the_images_is_worth_a_quarter() {
        let curve =
            |worth: f64| [10.0, 20.0, 40.0, 80.0, 160.0].map(|n: f64| [n, 0.1 * (worth * n).ln()]);
        let Exchange::About(value) = Exchange::between(&curve(0.25), &curve(1.0)) else { panic!() };
        assert!((value - 0.25).abs() < 1e-9);
        assert!(
            matches!(Exchange::between(&curve(0.01), &curve(1.0)), Exchange::AtMost(bound) if (bound - 1.0 / 16.0).abs() < 1e-9)
        );
        assert!(
            matches!(Exchange::between(&curve(99.0), &curve(1.0)), Exchange::AtLeast(bound) if (bound - 16.0).abs() < 1e-9)
        );
    }

    #[test]
    fn dips_are_pooled() {
        let curve = rising(&[[1.0, 1.0], [2.0, 4.0], [3.0, 2.0], [4.0, 5.0]]);
        assert_eq!(curve.iter().map(|point| point[1]).collect::<Vec<_>>(), [1.0, 3.0, 3.0, 5.0]);
    }
}
