//! The images of each period, the classes tied to one, and drift from early to late.

use std::collections::{BTreeMap, HashSet};

use corpus::images::tally;
use corpus::probes::{DomainClassifier, Mix};
use corpus::{AlphaBudget, Corpus, ImageId, Pool, SkipReason};
use data::Moment;
use stats::{Estimate, fisher_greater, wilson};

use super::period::{DayPart, Period, Season};
use super::{Measurement, Row, Tie, Values};

/// Classes are seldom collected evenly, so a class must lead the rest by this share to be tied.
const SMALLEST_TIE: f64 = 0.4;
/// A tie that is stronger by less than this differs only by rounding.
const ROUNDING: f64 = 1e-9;
/// Fewer dated images cannot show a change over time.
const FEWEST_DATED: usize = 40;
/// Below this, the dated images do not speak for the dataset.
const LEAST_DATED_SHARE: f64 = 0.5;
/// Bounds the time that the domain classifier takes.
const MOST_IN_A_HALF: usize = 300;
/// The chance accuracy of predicting the half.
const CHANCE: f64 = 0.5;
/// Ties and drift share the false-alarm budget.
const TEST_FAMILIES: usize = 2;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Dated {
    moment: Moment,
    image: ImageId,
}

pub(super) fn measure(corpus: &Corpus, alpha: AlphaBudget) -> Result<Measurement, SkipReason> {
    let (images, confidence) = (&corpus.members[0], corpus.settings.confidence);
    let dated =
        images.iter().filter_map(|&image| Some(Dated { moment: corpus.moment(image)?, image }));
    let mut dated: Vec<Dated> = dated.collect();
    dated.sort_unstable();
    let (Some(first), Some(last)) = (dated.first(), dated.last()) else {
        return Err(SkipReason::needs("dates, in EXIF, in DICOM tags or in a column (--date)"));
    };
    let (mut seen, mut independent) = (HashSet::new(), dated.clone());
    independent.retain(|dated| seen.insert(corpus.cluster(dated.image)));

    let moments = || dated.iter().map(|dated| &dated.moment);
    // A spreadsheet gives every plain date the time of midnight.
    let has_times = moments().any(is_after_midnight);
    let times = || moments().filter(|_| has_times);
    let (years, seasons) =
        (tally(moments().map(Moment::year)), tally(moments().filter_map(Season::of)));
    let day_parts = tally(times().filter_map(DayPart::of));
    let rows = |counts| shares(corpus, counts, dated.len(), independent.len());

    let (alpha, drift) = (alpha.among(TEST_FAMILIES), drift(corpus, &dated));
    let (dated_share, is_thin) =
        (dated.len() as f64 / images.len() as f64, independent.len() < FEWEST_DATED);
    Ok(Measurement {
        dated: dated.len(),
        first: first.moment.clone(),
        last: last.moment.clone(),
        by_year: rows(years.iter().map(|(&year, &n)| (Period::Year(year), n)).collect()),
        by_season: rows(in_turn(Season::IN_TURN, &seasons, Period::Season)),
        by_day_part: rows(in_turn(DayPart::IN_TURN, &day_parts, Period::DayPart)),
        has_drift: drift.is_some_and(|accuracy| alpha.finds(accuracy.plus(-CHANCE))),
        is_thin,
        is_drift_untested: !is_thin && drift.is_none(),
        is_mostly_undated: dated_share < LEAST_DATED_SHARE,
        values: Values {
            dated: wilson(dated_share, corpus.effective_size(images.iter().copied()), confidence),
            years,
            seasons: seasons.iter().map(|(season, &n)| (season.name(), n)).collect(),
            hours: tally(times().filter_map(Moment::hour)),
            tied: ties(corpus, &independent, alpha),
            drift,
        },
    })
}

fn is_after_midnight(Moment(parts): &Moment) -> bool {
    matches!(&parts[..], [_year, _month, _day, time @ ..] if time.iter().any(|&part| part > 0))
}

/// The count of each of `all`, even where that is zero.
fn in_turn<T: Copy + Ord>(
    all: [T; 4],
    counts: &BTreeMap<T, usize>,
    period: fn(T) -> Period,
) -> Vec<(Period, usize)> {
    all.map(|each| (period(each), counts.get(&each).copied().unwrap_or(0))).into()
}

/// The counted images are taken to be as independent as the dated ones are.
fn shares(
    corpus: &Corpus,
    counts: Vec<(Period, usize)>,
    dated: usize,
    independent: usize,
) -> Vec<Row> {
    let total = counts.iter().map(|&(_, images)| images).sum::<usize>() as f64;
    let trials = independent as f64 * total / dated as f64;
    let row = |(period, images): (Period, usize)| Row {
        period,
        images,
        share: wilson(images as f64 / total, trials, corpus.settings.confidence),
    };
    if total > 0.0 { counts.into_iter().map(row).collect() } else { Vec::new() }
}

/// The first moment of the later half of these, which are sorted, unless all share it.
fn middle(dated: &[Dated]) -> Option<&Moment> {
    let mut later = dated[dated.len() / 2..].iter().map(|dated| &dated.moment);
    later.find(|moment| **moment > dated[0].moment)
}

/// Returns each class's strongest tie to a year, a season, a part of the day or a half.
fn ties(corpus: &Corpus, independent: &[Dated], alpha: AlphaBudget) -> Vec<Tie> {
    type Division<'a> = &'a dyn Fn(&Moment) -> Option<Period>;
    let middle = middle(independent);
    let divisions: [Division; 4] = [
        &|moment| Some(Period::Year(moment.year())),
        &|moment| Season::of(moment).map(Period::Season),
        &|moment| DayPart::of(moment).map(Period::DayPart),
        &|moment| Some(Period::half(moment, middle?)),
    ];
    let mut ties: BTreeMap<usize, Tie> = BTreeMap::new();
    for period_of in divisions {
        let placed: Vec<(Period, ImageId)> = independent
            .iter()
            .filter_map(|dated| Some((period_of(&dated.moment)?, dated.image)))
            .collect();
        let pairs = placed.iter().flat_map(|(period, image)| {
            corpus.labels(*image).iter().map(move |&class| (class, period))
        });
        let of_period = tally(placed.iter().map(|(period, _)| period));
        let of_class = tally(pairs.clone().map(|(class, _)| class));
        let alpha = alpha.among(divisions.len() * of_period.len() * of_class.len());
        for ((class, period), within) in tally(pairs) {
            let n = of_class[&class];
            let (others_within, others) = (of_period[period] - within, placed.len() - n);
            let (share, elsewhere) =
                (within as f64 / n as f64, others_within as f64 / others as f64);
            let to_beat = ties.get(&class).map(|tie| tie.share.value - tie.elsewhere + ROUNDING);
            if share - elsewhere >= to_beat.unwrap_or(SMALLEST_TIE)
                && alpha.rejects(fisher_greater([within, n], [others_within, others]))
            {
                let (name, period) = (corpus.classes()[class].clone(), period.clone());
                let share = wilson(share, n as f64, corpus.settings.confidence);
                ties.insert(class, Tie { class: name, period, share, elsewhere, n });
            }
        }
    }
    ties.into_values().collect()
}

/// The accuracy of a domain classifier between the earlier and the later half, at one class mix.
fn drift(corpus: &Corpus, dated: &[Dated]) -> Option<Estimate> {
    let (features, sample) = (&corpus.settings.features.parts, corpus.pools.only(Pool::Sample));
    let sampled: Vec<Dated> =
        dated.iter().filter(|dated| sample.binary_search(&dated.image).is_ok()).cloned().collect();
    if sampled.len() < FEWEST_DATED || !corpus.features.has(features) {
        return None;
    }
    let middle = middle(&sampled);
    let (early, late) =
        sampled.split_at(sampled.partition_point(|dated| Some(&dated.moment) < middle));
    let halves = [early, late].map(|half| {
        let step = half.len().div_ceil(MOST_IN_A_HALF).max(1);
        half.iter().step_by(step).map(|dated| dated.image).collect::<Vec<_>>()
    });
    let stratum = |image| corpus.class_stratum(image);
    let classifier = DomainClassifier::draw(corpus, &halves, &stratum, Mix::Matched, "drift")?;
    Some(classifier.predict(features).accuracy())
}
