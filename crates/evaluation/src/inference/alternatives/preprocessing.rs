//! The usual other preprocessings, narrowed down on ever more images.

use corpus::Result;
use corpus::preprocessing::{Settable, channel_order_flag, normalisation_flags, resize_flag};
use model::{Normalisation, Preprocessing};
use vision::{Canvas, Fit, Framing};

use super::Alternative;
use crate::inference::{Case, ModelUnderTest, image_size};

/// For each round, the images seen by its end and the candidates that take part.
const ROUNDS: [(usize, usize); 3] = [(24, usize::MAX), (64, 3), (MOST_IMAGES, 1)];
const MOST_IMAGES: usize = 400;
const LARGEST_SIDE_TRIED: u32 = 640;

struct Candidate {
    preprocessing: Preprocessing,
    /// It has one for each image that the candidate has seen so far.
    hits: Vec<bool>,
}

/// Returns how many alternatives were tried, and the best.
pub(super) fn best(
    under_test: &ModelUnderTest,
    varied: Settable,
) -> Result<(usize, Option<Alternative>)> {
    let sample = &under_test.test[..under_test.test.len().min(MOST_IMAGES)];
    let (cases, error) = errors_and_hits_in_turn(under_test, sample);
    let mut candidates = candidates(under_test, sample, varied);
    let (tried, mut seen) = (candidates.len(), 0);
    for (images, kept) in ROUNDS {
        let gain = |candidate: &Candidate| likely_gain(under_test, &cases, &candidate.hits, error);
        candidates.sort_by(|a, b| gain(b).total_cmp(&gain(a)));
        candidates.truncate(kept);
        // The last round is the costly one, so it takes only a candidate that is ahead.
        candidates.retain(|candidate| kept > 1 || gain(candidate) > 0.0);
        if candidates.is_empty() {
            break;
        }
        let fresh = &cases[seen..images.min(cases.len())];
        let rows = under_test
            .map("Trying other preprocessing", fresh, |case| hits(under_test, case, &candidates))?;
        for (place, candidate) in candidates.iter_mut().enumerate() {
            candidate.hits.extend(rows.iter().map(|row| row[place]));
        }
        seen += fresh.len();
    }
    let best = candidates.pop().and_then(|Candidate { preprocessing: other, hits }| {
        let now = under_test.model.preprocessing();
        let changes = [change_in_words(&other, now), change_in_words(now, &other)];
        Alternative::new(
            under_test,
            "preprocessing",
            changes,
            &cases.into_iter().zip(hits).collect::<Vec<_>>(),
        )
    });
    Ok((tried, best))
}

/// Errors show what a candidate fixes, and hits what it breaks. Also gives the share of errors.
fn errors_and_hits_in_turn<'a>(
    under_test: &ModelUnderTest,
    sample: &'a [Case],
) -> (Vec<&'a Case>, f64) {
    let (hits, errors): (Vec<&Case>, Vec<&Case>) =
        sample.iter().partition(|case| under_test.gets_right(case));
    let in_turn = (0..sample.len()).flat_map(|place| [errors.get(place), hits.get(place)]);
    (in_turn.flatten().copied().collect(), errors.len() as f64 / sample.len() as f64)
}

/// Returns the gain in accuracy over the whole sample, by the images seen so far.
fn likely_gain(under_test: &ModelUnderTest, cases: &[&Case], hits: &[bool], error: f64) -> f64 {
    let changed = |was_hit: bool| {
        let alike =
            cases.iter().zip(hits).filter(|(case, _)| under_test.gets_right(case) == was_hit);
        let changes: Vec<bool> = alike.map(|(_, &is_hit)| is_hit != was_hit).collect();
        changes.iter().filter(|&&change| change).count() as f64 / changes.len().max(1) as f64
    };
    error * changed(false) - (1.0 - error) * changed(true)
}

fn hits(under_test: &ModelUnderTest, case: &Case, candidates: &[Candidate]) -> Result<Vec<bool>> {
    let picture = under_test.picture(case.image)?;
    let (focus, size) = (under_test.kind.focus(), image_size(&under_test.corpus, case.image));
    let framed = |candidate: &Candidate| {
        focus.framing(candidate.preprocessing.framing, size).pixels(&picture)
    };
    let inputs = Vec::from_iter(candidates.iter().map(framed));
    // Many workers wait for one batch, and a picture may be far larger than the model's inputs.
    drop(picture);
    // A model may well fail on an input that it was not made for.
    let is_hit = |(Candidate { preprocessing, .. }, pixels): (&Candidate, _)| {
        let logits = focus.logits(under_test, case.target(), &Canvas::from(pixels), preprocessing);
        logits.is_ok_and(|logits| under_test.is_hit(case, &logits))
    };
    Ok(candidates.iter().zip(&inputs).map(is_hit).collect())
}

/// The smaller changes come first, and win a tie.
fn candidates(under_test: &ModelUnderTest, sample: &[Case], varied: Settable) -> Vec<Candidate> {
    let now = *under_test.model.preprocessing();
    let others = Normalisation::USUAL
        .into_iter()
        .filter(|&other| varied.normalisation && other != now.normalisation);
    let scalings: Vec<_> = [now.normalisation].into_iter().chain(others).collect();
    let orders = [now.bgr].into_iter().chain(varied.channel_order.then_some(!now.bgr));
    let recoloured = orders.flat_map(|bgr| {
        scalings.iter().map(move |&normalisation| Preprocessing { normalisation, bgr, ..now })
    });
    let reframed =
        framings(under_test, sample, varied).map(|framing| Preprocessing { framing, ..now });
    let candidate = |preprocessing| Candidate { preprocessing, hits: Vec::new() };
    recoloured.chain(reframed).filter(|other| *other != now).map(candidate).collect()
}

/// Returns the other ways to resize, and the images' own size if they all have one.
fn framings(
    under_test: &ModelUnderTest,
    sample: &[Case],
    varied: Settable,
) -> impl Iterator<Item = Framing> {
    let now = under_test.model.preprocessing().framing;
    let sizes: Vec<[u32; 2]> =
        sample.iter().map(|case| image_size(&under_test.corpus, case.image)).collect();
    let fills_input =
        |&[width, height]: &[u32; 2]| width as usize * now.size[1] == height as usize * now.size[0];
    let fit_matters = varied.resize && !sizes.iter().all(fills_input);
    let fits = Fit::NAMED.into_iter().filter(move |_| fit_matters);
    let own_size = Some(sizes[0]).filter(|first| {
        varied.size
            && first.iter().all(|&side| side <= LARGEST_SIDE_TRIED)
            && sizes.iter().all(|size| size == first)
    });
    fits.map(move |(_, fit)| Framing { resize: now.resize.with_fit(fit), ..now })
        .chain(own_size.map(|size| Framing { size: size.map(|side| side as usize), ..now }))
}

/// Returns the flags that lead from one preprocessing to the other.
fn change_in_words(from: &Preprocessing, to: &Preprocessing) -> String {
    let Framing { size: [width, height], resize } = to.framing;
    let flags = [
        (to.normalisation != from.normalisation).then(|| normalisation_flags(to.normalisation)),
        (to.bgr != from.bgr).then(|| channel_order_flag(to.bgr).into()),
        (resize != from.framing.resize).then(|| resize_flag(resize.fit)),
        (to.framing.size != from.framing.size).then(|| format!("--size {width}x{height}")),
    ];
    format!("with {}", Vec::from_iter(flags.into_iter().flatten()).join(" "))
}
