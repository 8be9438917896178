//! The chance that a test of some size shows a limit, and the size at which several do together.
//!
//! A score stands here as its distance from the best one, so that lower is always better.

use statrs::function::beta::beta_reg;
use statrs::function::gamma::gamma_ur;

use crate::survey::{Linearised, Mean, POWER};
use crate::{
    Estimate, clopper_pearson, failures_to_allow, normal_probability, normal_quantile,
    trials_needed,
};

/// No test has more images than this.
const MOST_IMAGES: f64 = 1e13;
/// Luck beyond so many standard deviations is left out.
const REACH: f64 = 4.5;
/// A sum over the number of cases has at most so many terms.
const MOST_TERMS: f64 = 200.0;
/// So many sizes are tried below the first that is found to serve.
const SMALLER_SIZES: f64 = 100.0;
/// A normal law describes no bound on fewer images.
const FEWEST_FOR_NORMAL: f64 = 30.0;
/// Beyond this shape the continued fraction of a beta loses digits.
const LARGE_SHAPE: f64 = 1e4;

/// How a score and its bound vary from one test to the next.
#[derive(Clone, Copy)]
#[allow(clippy::large_enum_variant, reason = "a plan has few of them, and copies them")]
pub enum Law {
    /// Each case is independent, and wrong with this chance. Its bound is the exact one.
    Share { error: f64 },
    /// Of two models on each case, only ours is wrong with one chance, and only theirs with the other.
    Paired { worse: f64, better: f64 },
    /// Two models' cases come in clusters or with weights, as those that they lose and gain in a pilot do.
    PairedSurvey { pilot: [Mean; 2], worse: f64, better: f64 },
    /// The cases are the positives of a model with this AUC, whose variance is Hanley and McNeil's.
    Auc { area: f64 },
    /// The cases come in clusters or with weights, as the rows of this pilot do.
    Survey { pilot: Mean, error: f64 },
    /// The score is an area or the like, which varies as in a pilot of so many images.
    Linearised { pilot: Linearised, images: f64, score: f64 },
    /// All that is known is the interval of a pilot, whose images are the cases.
    Normal(Spread),
}

/// What is expected of one requirement.
#[derive(Clone, Copy)]
pub struct Prospect {
    pub law: Law,
    pub limit: f64,
    /// The chance that an image is one of its cases.
    pub share: f64,
    /// What lies beyond the bound.
    pub tail: f64,
}

/// A pilot's score with its sampling error.
#[derive(Clone, Copy)]
pub struct Spread {
    /// They have the prospect's tail beyond each end.
    pub bounds: Estimate,
    /// Where it is unknown, it is taken to account for the whole interval.
    pub standard_error: Option<f64>,
    pub images: f64,
    /// A smaller test than this, and than the pilot, lacks classes that a mean over classes must
    /// allow for, so its bound widens faster.
    pub lacks_classes_below: f64,
}

impl Spread {
    /// A lopsided interval is read as a symmetric one on a curved scale. What it has beyond the
    /// standard error is a guard against one unseen cluster, which shrinks as that cluster's share does.
    fn chance(self, images: f64, limit: f64, z: f64) -> f64 {
        let Estimate { value, low, high } = self.bounds;
        let growth = images / self.images;
        let growth =
            if images < self.lacks_classes_below { growth.min(growth * growth) } else { growth };
        let (above, below) = (high - value, (value - low).min(high - value));
        let (half, bend) = ((above + below) / 2.0, (above - below) / (2.0 * z * z));
        let slope = self.standard_error.map_or(half / z, |error| error.min(half / z));
        let gap = limit - value - (half - z * slope) / growth;
        if gap <= 0.0 || images < FEWEST_FOR_NORMAL {
            return 0.0;
        }
        let errors = 2.0 * gap / (slope + (slope * slope + 4.0 * bend * gap).sqrt());
        normal_probability(errors * growth.sqrt() - z)
    }
}

impl Prospect {
    /// Returns the chance that so many random images show the limit. Their cases come by chance.
    pub fn chance(&self, images: f64) -> f64 {
        let mean = images * self.share;
        // The other laws are smooth in the cases, or hold that chance already.
        if self.share >= 1.0 || !matches!(self.law, Law::Share { .. } | Law::Auc { .. }) {
            return self.chance_given(mean, images - mean);
        }
        let reach = REACH * (mean * (1.0 - self.share)).sqrt() + 2.0;
        let (first, last) = ((mean - reach).floor().max(0.0), (mean + reach).ceil().min(images));
        let step = ((last - first + 1.0) / MOST_TERMS).ceil();
        let (mut start, mut before, mut total) = (first, 0.0, 0.0);
        while start <= last {
            let end = (start + step - 1.0).min(last);
            let (through, cases) =
                (at_most(end, images, self.share), ((start + end) / 2.0).floor());
            total += (through - before) * self.chance_given(cases, images - cases);
            (start, before) = (end + 1.0, through);
        }
        total
    }

    /// Returns that chance for a chosen number of cases. An AUC gets as many negatives.
    pub fn chance_of_cases(&self, cases: f64) -> f64 {
        self.chance_given(cases, cases)
    }

    /// Returns the fewest chosen cases that show the limit with a chance of `power`.
    pub fn cases_needed(&self, power: f64) -> Option<f64> {
        let Law::Share { error } = self.law else {
            return least_size(|cases| self.chance_of_cases(cases) >= power);
        };
        let failures = failures_to_allow(self.limit, error, self.tail, power);
        Some(trials_needed(self.limit, failures, self.tail))
    }

    /// Returns the most errors with which so many independent cases pass, or -1 if none does.
    pub fn errors_allowed(&self, cases: f64) -> f64 {
        let passes = |errors: f64| at_most(errors, cases, self.limit) <= self.tail * (1.0 + 1e-9);
        let mean = cases * self.limit;
        let guess = mean + normal_quantile(self.tail) * (mean * (1.0 - self.limit)).sqrt();
        let mut errors = guess.floor().max(-1.0);
        while errors >= 0.0 && !passes(errors) {
            errors -= 1.0;
        }
        while passes(errors + 1.0) {
            errors += 1.0;
        }
        errors
    }

    fn chance_given(&self, cases: f64, others: f64) -> f64 {
        let Self { limit, tail, .. } = *self;
        let z = -normal_quantile(tail);
        match self.law {
            _ if cases < 1.0 => 0.0,
            Law::Share { error } => at_most(self.errors_allowed(cases), cases, error),
            Law::Paired { worse, better } => {
                let bounds = |_, share: f64| clopper_pearson(share * cases, cases, tail);
                chance_of_luck(|luck| paired_bound([worse, better], cases, luck, bounds) <= limit)
            }
            Law::PairedSurvey { pilot, worse, better } => {
                // A side without disagreements in the pilot has them in whole clusters.
                let sample = |side: usize, share: f64, luck: f64| {
                    let mut sample = self.drawn(pilot[side], cases, share, luck);
                    if pilot[side].variance == 0.0 {
                        sample.variance = share * (1.0 - share) / sample.kish();
                    }
                    sample
                };
                let trials = sample(0, worse, 0.0).trials(tail);
                chance_of_luck(|luck| {
                    let bounds = |side, share| sample(side, share, luck).guarded_bounds(tail);
                    paired_bound([worse, better], trials, luck, bounds) <= limit
                })
            }
            Law::Auc { .. } if others < 1.0 => 0.0,
            Law::Auc { area } => {
                let logit = |rate: f64| (rate / (1.0 - rate)).ln();
                let error = auc_variance(area, cases, others).sqrt();
                let on_logit_scale = (logit(area) + logit(limit)) * area * (1.0 - area) / error - z;
                // The bound also allows for a share of the rarer label that the sample lacks.
                let guarded = (1.0 - limit) / tail.powf(cases.min(others).recip());
                normal_probability(on_logit_scale.min((area - guarded) / error))
            }
            Law::Survey { pilot, error } => {
                let spread = pilot.with_rows(cases, error).variance.sqrt();
                chance_of_luck(|luck| {
                    let error = (error + luck * spread).clamp(0.0, 1.0);
                    self.drawn(pilot, cases, error, luck).guarded_bounds(tail).high <= limit
                })
            }
            Law::Linearised { pilot, images, score } => chance_of_luck(|luck| {
                1.0 - pilot.drawn(cases / images, score, luck).guarded_bounds(tail).low <= limit
            }),
            Law::Normal(spread) => spread.chance(cases, limit, z),
        }
    }

    /// Returns a sample like the `pilot` with this mean. Where only some images are cases, bad `luck`
    /// also brings fewer of them than expected, which is cautious.
    fn drawn(&self, pilot: Mean, cases: f64, value: f64, luck: f64) -> Mean {
        let spread = ((1.0 - self.share) / pilot.with_rows(cases, value).kish()).sqrt();
        pilot.with_rows(cases * (-luck * spread).exp(), value)
    }
}

/// Returns the fewest images with which all `prospects` pass together four times in five.
/// `correlation` gives that between the sampling errors of two of them, by their places.
pub fn joint_size(
    prospects: &[Prospect],
    correlation: impl Fn(usize, usize) -> f64,
) -> Option<f64> {
    let serves = |images: f64| {
        let likely = |prospect: &Prospect| Some(prospect.chance(images)).filter(|&c| c >= POWER);
        let chances: Option<Vec<f64>> = prospects.iter().map(likely).collect();
        chances.is_some_and(|chances| joint_chance(&chances, &correlation) >= POWER)
    };
    let enough = least_size(serves)?;
    // More images bring more errors before they allow another, so a somewhat smaller test may do.
    let is_jagged = |prospect: &Prospect| matches!(prospect.law, Law::Share { .. });
    if prospects.len() > 10 || !prospects.iter().all(is_jagged) {
        return Some(enough);
    }
    let first = (0.85 * enough).ceil();
    let step = ((enough - first) / SMALLER_SIZES).ceil().max(1.0);
    let smaller = (0..).map(|steps| first + f64::from(steps) * step);
    smaller.take_while(|&images| images < enough).find(|&images| serves(images)).or(Some(enough))
}

/// Returns the chance that all pass, given the chance of each. From the least likely on, each is
/// conditioned on the earlier one that it is most correlated with, through a normal copula.
pub fn joint_chance(chances: &[f64], correlation: impl Fn(usize, usize) -> f64) -> f64 {
    let mut order = Vec::from_iter((0..chances.len()).filter(|&place| chances[place] < 1.0 - 1e-9));
    order.sort_by(|&a, &b| chances[a].total_cmp(&chances[b]));
    let conditional = |(rank, &place): (usize, &usize)| {
        let earlier = order[..rank].iter().map(|&other| (other, correlation(place, other)));
        match earlier.max_by(|(_, a), (_, b)| a.abs().total_cmp(&b.abs())) {
            Some((other, correlation)) if chances[other] > 0.0 => {
                chance_of_both(chances[place], chances[other], correlation) / chances[other]
            }
            _ => chances[place],
        }
    };
    order.iter().enumerate().map(conditional).product()
}

/// Drezner and Wesolowsky's integral for the bivariate normal, by the midpoint rule.
fn chance_of_both(first: f64, second: f64, correlation: f64) -> f64 {
    const POINTS: u32 = 32;
    let (h, k) = (normal_quantile(first), normal_quantile(second));
    let width = correlation.clamp(-1.0, 1.0).asin() / f64::from(POINTS);
    let density = |point: u32| {
        let (sine, cosine) = (width * (f64::from(point) + 0.5)).sin_cos();
        (-(h * h + k * k - 2.0 * h * k * sine) / (2.0 * cosine * cosine)).exp()
    };
    first * second + width * (0..POINTS).map(density).sum::<f64>() / std::f64::consts::TAU
}

/// Hanley and McNeil (1982), formula 1.
fn auc_variance(area: f64, positives: f64, negatives: f64) -> f64 {
    let [of_positives, of_negatives] =
        [area / (2.0 - area), 2.0 * area * area / (1.0 + area)].map(|both| both - area * area);
    (area * (1.0 - area) + (positives - 1.0) * of_positives + (negatives - 1.0) * of_negatives)
        / (positives * negatives)
}

/// Returns the upper bound on a paired difference that came out `luck` standard errors too high.
/// `bounds` gives those of the share that is lost (side 0) or gained (side 1).
fn paired_bound(
    [worse, better]: [f64; 2],
    cases: f64,
    luck: f64,
    bounds: impl Fn(usize, f64) -> Estimate,
) -> f64 {
    let gap = worse - better;
    let shift = luck / (cases * (worse + better - gap * gap)).sqrt().max(f64::MIN_POSITIVE);
    let [worse, better] =
        [worse + worse * (1.0 - gap) * shift, better - better * (1.0 + gap) * shift]
            .map(|share| share.clamp(0.0, 1.0));
    let odds = worse * better / ((1.0 - worse) * (1.0 - better)).max(f64::MIN_POSITIVE);
    bounds(0, worse).minus_correlated(bounds(1, better), -odds.sqrt().min(1.0)).high
}

/// Returns the chance that a standard normal value `passes`, given that all lower ones then do.
fn chance_of_luck(passes: impl Fn(f64) -> bool) -> f64 {
    if passes(REACH) {
        return 1.0;
    }
    let (mut low, mut high) = (-REACH, REACH);
    while high - low > 0.005 {
        let middle = (low + high) / 2.0;
        *if passes(middle) { &mut low } else { &mut high } = middle;
    }
    normal_probability(low)
}

/// Returns a whole size that `serves`, just above one that does not.
fn least_size(serves: impl Fn(f64) -> bool) -> Option<f64> {
    let sizes = std::iter::successors(Some(1.0), |size| Some(4.0 * size));
    let mut high = sizes.take_while(|&size| size <= MOST_IMAGES).find(|&size| serves(size))?;
    let mut low = (high / 4.0).floor();
    while high - low > 1.0 {
        let middle = ((low + high) / 2.0).floor();
        *if serves(middle) { &mut high } else { &mut low } = middle;
    }
    Some(high)
}

/// The binomial distribution function.
fn at_most(count: f64, trials: f64, chance: f64) -> f64 {
    let (a, b) = (count + 1.0, trials - count);
    if count < 0.0 {
        0.0
    } else if b <= 0.0 || chance <= 0.0 {
        1.0
    } else if chance >= 1.0 {
        0.0
    } else if a > b + 1.0 {
        1.0 - at_most(b - 1.0, trials, 1.0 - chance)
    } else if a > LARGE_SHAPE {
        let spread = (trials * chance * (1.0 - chance)).sqrt();
        let z = (count + 0.5 - trials * chance) / spread;
        let skew = (1.0 - 2.0 * chance) / spread;
        normal_probability(z - skew * (z * z - 1.0).min(REACH * REACH) / 6.0)
    } else if b > LARGE_SHAPE * (a + 1.0) {
        gamma_ur(a, -(-chance).ln_1p() * (b + count / 2.0))
    } else {
        1.0 - beta_reg(a, b, chance)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn prospect(law: Law, limit: f64, share: f64) -> Prospect {
        Prospect { law, limit, share, tail: 0.05 }
    }

    #[test]
    fn the_binomial_matches_scipy_at_every_scale() {
        for (count, trials, chance, expected) in [
            (5.0, 100.0, 0.1, 0.057576886),
            (30.0, 1e8, 4e-7, 0.061694116),
            (50200.0, 1e5, 0.5, 0.897614234),
            (20100.0, 1e6, 0.02, 0.763748143),
            (999_990.0, 1e6, 0.99999, 0.542070911),
        ] {
            assert!((at_most(count, trials, chance) - expected).abs() < 1e-5, "{count}");
        }
    }

    #[test]
    fn a_sensitivity_and_a_specificity_take_what_scipy_finds() {
        // SciPy: the least n at which binom.pmf(positives) times both exact powers sums to 80%.
        for (prevalence, errors, expected) in
            [(0.05, [0.05, 0.1], 3843.0), (0.4, [0.05, 0.1], 632.0), (0.05, [0.0; 2], 666.0)]
        {
            let [misses, alarms] = errors.map(|error| Law::Share { error });
            let both =
                [prospect(misses, 0.1, prevalence), prospect(alarms, 0.15, 1.0 - prevalence)];
            let size = joint_size(&both, |_, _| 0.0).unwrap();
            assert!((size / expected - 1.0).abs() < 0.005, "{size}");
        }
    }

    #[test]
    fn correlated_chances_match_scipy() {
        // multivariate_normal([0, 0], [[1, 0.7], [0.7, 1]]).cdf(norm.ppf([0.85, 0.9]))
        assert!((joint_chance(&[0.9, 0.85], |_, _| 0.7) - 0.80947).abs() < 1e-4);
        assert!((joint_chance(&[0.9, 0.85, 0.9], |_, _| 1.0) - 0.85).abs() < 1e-3);
    }

    #[test]
    fn an_auc_has_the_standard_error_of_hanley_and_mcneil() {
        // Their formula 1 with Q1 = A / (2 - A) and Q2 = 2 A^2 / (1 + A), evaluated in NumPy.
        assert!((auc_variance(0.893, 51.0, 58.0).sqrt() - 0.03251158).abs() < 1e-8);
    }

    #[test]
    fn a_large_paired_test_has_the_size_of_the_normal_formula() {
        // (z(95%) + z(80%))^2 * disagreement / margin^2 is 92,738, and exact bounds add a little.
        let law = Law::Paired { worse: 0.03, better: 0.03 };
        let size = joint_size(&[prospect(law, 0.002, 1.0)], |_, _| 0.0).unwrap();
        assert!((92_738.0..95_000.0).contains(&size), "{size}");
    }
}
