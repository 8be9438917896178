//! Error seeding, where a fault is one class being taken for another.

use std::collections::{BTreeMap, BTreeSet};

use evaluation::ModelUnderTest;
use evaluation::inference::Case;
use learn::argmax;
use rand::RngExt;
use schemars::JsonSchema;
use serde::Serialize;
use stats::{Estimate, Seeding, median};

/// A seed needs no pass through the model, so the budget does not bound them.
const SEEDS: usize = 200;

#[derive(Serialize, JsonSchema)]
pub(super) struct Seeded {
    pub(super) seeded: usize,
    pub(super) seeded_found: usize,
    pub(super) caught: Estimate,
    /// The distinct confusions that the test set shows.
    pub(super) real_found: usize,
    /// All real ones, by Mills's and by Chapman's estimate.
    #[serde(skip_serializing_if = "Option::is_none")]
    mills_total: Option<f64>,
    chapman_total: f64,
    /// Those not found, up to a one-sided bound. It holds only if seeds are as hard to find.
    pub(super) left: Estimate,
}

/// A true class, and the output that it is taken for.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Confusion {
    label: Option<usize>,
    output: usize,
}

impl Seeded {
    /// Returns `None` without two classes to confuse.
    pub(super) fn of(under_test: &ModelUnderTest) -> Option<Self> {
        let mut correct: BTreeMap<Option<usize>, Vec<&Case>> = BTreeMap::new();
        under_test.hits().for_each(|case| correct.entry(case.label).or_default().push(case));
        let confusions_of = |&label: &Option<usize>| {
            (0..under_test.classes.len())
                .filter(move |&output| under_test.classes[output] != label)
                .map(move |output| Confusion { label, output })
        };
        let possible: Vec<Confusion> = correct.keys().flat_map(confusions_of).collect();
        if possible.is_empty() {
            return None;
        }
        let mut random = under_test.corpus.random("seeding");
        let mut is_caught = || {
            let Confusion { label, output } = possible[random.random_range(0..possible.len())];
            flips_any(&correct[&label], output, random.random())
        };
        let seeded_found = (0..SEEDS).filter(|_| is_caught()).count();
        let real_found = real_confusions(under_test).len();
        let seeding = Seeding { seeded: SEEDS, seeded_found, real_found };
        let ceiling = possible.len().max(real_found);
        let most = seeding.most(under_test.corpus.settings.confidence.one_sided(), ceiling) as f64;
        let total =
            Estimate { value: seeding.chapman().min(most), low: real_found as f64, high: most };
        Some(Self {
            seeded: SEEDS,
            seeded_found,
            caught: under_test.rate((0..SEEDS).map(|seed| seed < seeded_found)),
            real_found,
            mills_total: seeding.mills(),
            chapman_total: seeding.chapman(),
            left: total.plus(-(real_found as f64)),
        })
    }
}

/// Whether a prediction flips when `output` is raised by this `share` of the median margin over it.
fn flips_any(cases: &[&Case], output: usize, share: f64) -> bool {
    let mut margins =
        cases.iter().map(|case| f64::from(case.logits[argmax(&case.logits)] - case.logits[output]));
    let boost = share * median(margins.clone()).unwrap_or(0.0);
    margins.any(|margin| margin < boost)
}

fn real_confusions(under_test: &ModelUnderTest) -> BTreeSet<Confusion> {
    let errors = under_test.test.iter().filter(|case| !under_test.gets_right(case));
    errors.map(|case| Confusion { label: case.label, output: argmax(&case.logits) }).collect()
}
