//! Settles which images the detections are for, and what the numbers of a box mean.
//!
//! The format's own reading is left only where the files contradict it. How well the boxes lie on the
//! objects never chooses a reading: it keeps a doubtful one out, and stops the run for a better one.

use readings::{Candidate, Evidence, Guess, Reading, Topic};
use words::{count, percent};

use super::joins::{self, Join};
use super::layout::ORDERS;
use super::sample::{Fit, Sample, SizeOf};
use super::{Detections, Layout, Stated, Unit};
use crate::{Dataset, Error, Result};

const JOIN: &str = "Which images are the detections for?";
const BOX_FORMAT: &str = "What are the numbers of a box?";
/// The share of the images that may stay unmatched because several have their name.
const MOST_AMBIGUOUS: f64 = 0.02;
/// The files contradict a layout that makes this share of the boxes faulty, and this many times the
/// share that another layout does. Some detectors do not clip their boxes.
const LEAST_FAULTY_SHARE: f64 = 0.05;
const LEAST_FAULTY_RATIO: f64 = 5.0;
/// No reading can be clearly better than one with this mean overlap.
const NEARLY_PERFECT: f64 = 0.9;

/// A join or a layout, with how well the boxes fit under it.
type Fitted<T> = (T, Fit);

pub(super) struct Choice {
    pub(super) join: Join,
    layout: Layout,
    readings: [Reading; 2],
    is_contradicted: bool,
}

impl Detections {
    /// Settles the join and the layout against the dataset. `size_of` gives an image's width and
    /// height in pixels. A second call changes nothing.
    pub fn fit(&mut self, dataset: &Dataset, stated: &Stated, size_of: SizeOf) -> Result<()> {
        if !self.readings.is_empty() {
            return Ok(());
        }
        let Choice { join, layout, readings, is_contradicted } =
            self.choose(dataset, stated, size_of)?;
        self.ensure_joined(&join, dataset)?;
        self.apply(&join, layout);
        if layout != self.written.plain_layout() {
            self.notes.push(format!("Read each box as {}.", layout.in_words()));
        }
        (self.readings, self.is_contradicted) = (readings.into(), is_contradicted);
        Ok(())
    }

    pub(super) fn choose(
        &self,
        dataset: &Dataset,
        stated: &Stated,
        size_of: SizeOf,
    ) -> Result<Choice> {
        let sample = Sample::new(&self.written, dataset, size_of);
        let layouts = self.layouts(&Unit::EXACT, &sample, stated);
        if layouts.is_empty() {
            let advice = "--box-format contradicts itself or this file; give at most one order and \
                          one unit, and the score's place only for text files";
            return Err(Error::new(&self.path, advice));
        }
        let joins = joins::all(&self.written, dataset, stated);
        let (join, of_join) = self.resolve(guess_join(&joins, &layouts, &sample, stated))?;
        let guess = guess_layout(join, &layouts, &sample, stated);
        if stated.box_format.is_empty() {
            self.refuse_resized(join, &layouts, &sample, stated)?;
        }
        let (layout, of_layout) = self.resolve(guess)?;
        let is_contradicted = stated.join.is_none() && 2 * join.joined() < join.places.len()
            || stated.box_format.is_empty() && sample.faulty_share(join, layout) > 0.5;
        Ok(Choice { join: join.clone(), layout, readings: [of_join, of_layout], is_contradicted })
    }

    /// Stops if the boxes lie clearly better on the objects under an open rival.
    fn resolve<T>(&self, guess: Guess<Fitted<T>>) -> Result<(T, Reading)> {
        let difference = |(_, chosen): &Fitted<T>, (_, rival): &Fitted<T>| {
            rival.beats(*chosen).then(|| {
                let [chosen, rival] = [chosen, rival].map(|fit| percent(fit.mean()));
                format!(
                    "under a second reading the boxes overlap the objects by {rival}, and not by \
                     {chosen}"
                )
            })
        };
        let resolved = guess.resolve_unless(difference);
        let ((value, _), reading) =
            resolved.map_err(|stop| Error::new(&self.path, stop.to_string()))?;
        Ok((value, reading))
    }

    /// Returns the layouts in these `units` that have all the `stated` words, the most usual first.
    fn layouts(&self, units: &[Unit], sample: &Sample, stated: &Stated) -> Vec<Layout> {
        let plain = self.written.plain_layout();
        let true_corners = sample.true_corners(stated.data_box_format);
        let score_places = if self.written.is_text { &[false, true][..] } else { &[false] };
        let mut layouts = Vec::new();
        for &has_true_corners in true_corners {
            for &unit in units {
                for &is_score_first in score_places {
                    let layout = |order| Layout { order, unit, is_score_first, has_true_corners };
                    layouts.extend(ORDERS.map(layout));
                }
            }
        }
        layouts.retain(|layout| stated.box_format.iter().all(|word| layout.words().contains(word)));
        // Only shares are usual for YOLO's centre and size.
        let is_usual =
            |order| order == plain.order && (plain.is_relative() || !self.written.is_text);
        layouts.sort_by_key(|layout| {
            (
                layout.has_true_corners != true_corners[0],
                layout.unit != plain.unit,
                layout.is_score_first != plain.is_score_first,
                !is_usual(layout.order),
            )
        });
        layouts
    }

    /// No flag states these, as the size of the model's input is only found roughly.
    fn refuse_resized(
        &self,
        join: &Join,
        exact: &[Layout],
        sample: &Sample,
        stated: &Stated,
    ) -> Result<()> {
        let (_, at_best) = best_fitting(join, exact, sample);
        if at_best.mean() > NEARLY_PERFECT {
            return Ok(());
        }
        let resized = self.layouts(&Vec::from_iter(Unit::resized()), sample, stated);
        let (layout, fit) = best_fitting(join, &resized, sample);
        if !(fit.is_fair() && fit.beats(at_best) && fit.overlap > 1.15 * at_best.overlap) {
            return Ok(());
        }
        let problem = format!(
            "its boxes fit the objects far better as {}: a mean overlap of {} against {}; scale them \
             back to the original images, or confirm them with {}",
            layout.in_words(),
            percent(fit.mean()),
            percent(sample.fit(join, exact[0]).mean()),
            exact[0].flag(exact[0])
        );
        Err(Error::new(&self.path, problem))
    }

    fn ensure_joined(&self, join: &Join, dataset: &Dataset) -> Result<()> {
        let (names, shown) =
            (&self.written.images.all, |place: usize| dataset.shown(&dataset.images[place].path));
        let problem = match join.ambiguous[..] {
            [(written, [a, b]), ..]
                if join.ambiguous.len() as f64 > MOST_AMBIGUOUS * names.len() as f64 =>
            {
                format!(
                    "`{}` could be {} or {}, and so it is with {} in all; name each image with \
                     its folder",
                    names[written].name,
                    shown(a),
                    shown(b),
                    count(join.ambiguous.len(), "name")
                )
            }
            _ if join.joined() == 0 => format!(
                "names no image of {}: it has `{}` where the dataset has `{}`",
                dataset.name,
                names[0].name,
                shown(0)
            ),
            _ => return Ok(()),
        };
        Err(Error::new(&self.path, problem))
    }
}

/// Returns the first of the `layouts`, unless a later one fits better. Rounding makes no difference.
fn best_fitting(join: &Join, layouts: &[Layout], sample: &Sample) -> Fitted<Layout> {
    let fitted = layouts.iter().map(|&layout| (layout, sample.fit(join, layout)));
    let better = |best: Fitted<Layout>, next: Fitted<Layout>| {
        if next.1.overlap > 1.001 * best.1.overlap { next } else { best }
    };
    fitted.reduce(better).expect("there is a layout")
}

/// Names and ids that the dataset lacks speak against a join.
fn guess_join<'j>(
    joins: &'j [Join],
    layouts: &[Layout],
    sample: &Sample,
    stated: &Stated,
) -> Guess<Fitted<&'j Join>> {
    let plain = (&joins[0], best_fitting(&joins[0], layouts, sample).1);
    let is_whole = plain.0.joined() == plain.0.places.len();
    let fitted = |join: &'j Join| {
        let is_other_split = join.rule == plain.0.rule;
        if is_whole && plain.1.mean() > NEARLY_PERFECT && !is_other_split {
            return None;
        }
        let (layout, fit) = best_fitting(join, layouts, sample);
        (!join.rule.is_guess() || sample.beats_chance(join, layout)).then_some((join, fit))
    };
    let mut others = Vec::from_iter(joins[1..].iter().filter_map(fitted));
    let most = joins.iter().map(Join::joined).max().unwrap_or_default();
    let first_fuller = joins.iter().find(|join| join.joined() == most && most > plain.0.joined());
    let fuller = others.iter().position(|(join, fit)| {
        first_fuller.is_some_and(|fuller| fuller.places == join.places)
            && fit.is_fair()
            && fit.beats(plain.1)
    });
    let chosen = fuller.map_or(plain, |place| others.remove(place));
    let is_open = |(join, fit): &Fitted<&Join>| {
        let is_as_likely = join.rule == chosen.0.rule || chosen.0.rule.is_guess();
        fit.beats(chosen.1) || is_as_likely && join.joined() >= chosen.0.joined()
    };
    others.retain(is_open);
    others.sort_by(|(_, a), (_, b)| b.overlap.total_cmp(&a.overlap));
    let candidate = |value: Fitted<&'j Join>, evidence| Candidate {
        answer: format!("they are joined by {}", value.0.in_words()),
        flag: value.0.flag(),
        value,
        evidence,
    };
    // A stated rule may still leave the split open.
    let is_stated = stated.join.is_some() && others.is_empty();
    let chosen = candidate(chosen, if is_stated { Evidence::Stated } else { Evidence::Usual });
    let rivals = others.into_iter().map(|rival| candidate(rival, Evidence::Possible));
    Guess::new(Topic::Values, JOIN, chosen, rivals)
}

/// Boxes that leave the image, or have their corners in the wrong order, speak against a layout. They
/// cannot show its unit, as a resized image's pixels would explain them as well.
fn guess_layout(
    join: &Join,
    layouts: &[Layout],
    sample: &Sample,
    stated: &Stated,
) -> Guess<Fitted<Layout>> {
    let fitted = |layout: Layout| (layout, sample.fit(join, layout));
    let plain = fitted(layouts[0]);
    let is_alike = |layout: &Layout| {
        (layout.unit, layout.has_true_corners) == (plain.0.unit, plain.0.has_true_corners)
    };
    let alike = layouts.iter().copied().filter(is_alike);
    let faults = Vec::from_iter(alike.map(|layout| (layout, sample.faulty_share(join, layout))));
    let fewest = faults.iter().map(|&(_, share)| share).fold(1.0, f64::min);
    let is_allowed =
        |share: f64| share < LEAST_FAULTY_SHARE || share <= LEAST_FAULTY_RATIO * fewest;
    let allowed = faults.into_iter().filter(|&(_, share)| is_allowed(share));
    let allowed = Vec::from_iter(allowed.map(|(layout, _)| fitted(layout)));
    let is_replaced = allowed[0].1.is_fair() && allowed[0].1.beats(plain.1);
    let chosen = if is_replaced { allowed[0] } else { plain };

    let mut rivals = Vec::new();
    if stated.box_format.is_empty() {
        rivals.extend(
            Some(best_fitting(join, layouts, sample)).filter(|best| best.1.beats(chosen.1)),
        );
        // The format's word settles it only as long as the files bear it out.
        let is_open = |&(layout, _): &Fitted<Layout>| allowed[0].0 != plain.0 && layout != chosen.0;
        rivals.extend(allowed.iter().copied().filter(is_open));
    }
    let candidate = |value: Fitted<Layout>, evidence| Candidate {
        answer: format!("each box is {}", value.0.in_words()),
        flag: value.0.flag(plain.0),
        value,
        evidence,
    };
    let evidence = if stated.box_format.is_empty() { Evidence::Usual } else { Evidence::Stated };
    let rivals = rivals.into_iter().map(|rival| candidate(rival, Evidence::Possible));
    Guess::new(Topic::Values, BOX_FORMAT, candidate(chosen, evidence), rivals)
}
