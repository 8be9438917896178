//! Chooses the join and the layout under which a sample of the detections lies best on the objects.

use std::cell::OnceCell;

use words::{count, percent};

use super::joins::{self, Join};
use super::{Detections, Layout, Order, Row, Unit, Written};
use crate::{CoordinateSpace, Dataset, Error, Format, Image, Rect, Result, Split};

const IMAGES_SAMPLED: usize = 100;
const DETECTIONS_SAMPLED: usize = 20;
/// Under this fit, the boxes do not prove a reading.
const LEAST_PROOF: f64 = 0.2;
/// The share of the images that may stay unmatched because several have their name.
const MOST_AMBIGUOUS: f64 = 0.02;

/// The surest detections of some images.
struct Sample<'a> {
    dataset: &'a Dataset,
    rows: Vec<Vec<&'a Row>>,
    size_of: &'a dyn Fn(&Image) -> Option<[f32; 2]>,
    sizes: Vec<OnceCell<Option<[f32; 2]>>>,
}

#[derive(Clone, Copy)]
struct Reading<'a> {
    join: &'a Join,
    layout: Layout,
    /// The summed overlap of the detections that lie on an object.
    overlap: f64,
    /// What that would be for a perfect detector.
    most: f64,
}

impl Reading<'_> {
    fn fit(self) -> f64 {
        (self.overlap / self.most.max(1.0)).min(1.0)
    }

    fn beats(self, other: Self, factor: f64) -> bool {
        self.overlap > factor * other.overlap + (0.5 * self.most).min(1.0)
    }
}

impl<'a> Sample<'a> {
    fn new(
        written: &'a Written,
        dataset: &'a Dataset,
        size_of: &'a dyn Fn(&Image) -> Option<[f32; 2]>,
    ) -> Self {
        let step = written.images.all.len().div_ceil(IMAGES_SAMPLED);
        let mut rows = vec![Vec::new(); written.images.all.len().div_ceil(step)];
        for row in written.rows.iter().filter(|row| row.image % step == 0) {
            rows[row.image / step].push(row);
        }
        for own in &mut rows {
            own.sort_by(|a, b| b.numbers[4].total_cmp(&a.numbers[4]));
            own.truncate(DETECTIONS_SAMPLED);
        }
        Self { dataset, rows, size_of, sizes: vec![OnceCell::new(); dataset.images.len()] }
    }

    fn size(&self, place: usize) -> Option<[f32; 2]> {
        match &self.dataset.images[place] {
            &Image { space: CoordinateSpace::Declared(width, height), .. } => Some([width, height]),
            image => *self.sizes[place].get_or_init(|| (self.size_of)(image)),
        }
    }

    fn read<'j>(&self, join: &'j Join, layout: Layout) -> Reading<'j> {
        let mut reading = Reading { join, layout, overlap: 0.0, most: 0.0 };
        for rows in &self.rows {
            let Some(place) = join.places[rows[0].image] else { continue };
            let image = &self.dataset.images[place];
            let truths = image
                .boxes
                .iter()
                .map(|own| layout.place(own.rect, image.space, || self.size(place)));
            let mut truths: Vec<(Rect, f32)> = truths.flatten().map(|rect| (rect, 0.0)).collect();
            for row in rows.iter().take(2 * truths.len()) {
                let rect = layout.read(row.numbers).0;
                let overlaps = truths.iter_mut().map(|(truth, best)| (rect.iou(*truth), best));
                if let Some((overlap, best)) = overlaps.max_by(|a, b| a.0.total_cmp(&b.0)) {
                    *best = best.max(overlap);
                }
            }
            reading.overlap +=
                truths.iter().map(|own| f64::from(own.1)).filter(|&own| own >= 0.5).sum::<f64>();
            reading.most += rows.len().min(image.boxes.len()) as f64;
        }
        reading
    }

    /// Objects that lie alike in every image fit any join, and so prove none.
    fn beats_chance(&self, reading: Reading) -> bool {
        let mut places = reading.join.places.clone();
        places.rotate_left(reading.join.places.len() / 2);
        let shuffled = Join { rule: String::new(), places, ambiguous: Vec::new(), is_guess: true };
        reading.fit() > 1.5 * self.read(&shuffled, reading.layout).fit()
    }

    /// Whether the true boxes could be corners, and whether they must be: as sizes, they leave the image.
    fn true_corners(&self) -> &'static [bool] {
        let has_sizes = matches!(
            self.dataset.format,
            Format::Coco | Format::ImageFolder | Format::Parquet | Format::WebDataset
        );
        let images = &self.dataset.images;
        let mut rects =
            images.iter().flat_map(|image| &image.boxes).map(|own| own.rect.with_size_as_corner());
        if !has_sizes || rects.any(|rect| rect.width() < 0.0 || rect.height() < 0.0) {
            return &[false];
        }
        let (mut outside, mut all) = (0, 0);
        for place in (0..images.len()).step_by(images.len().div_ceil(IMAGES_SAMPLED).max(1)) {
            let Some([width, height]) = self.size(place) else { continue };
            let is_outside = |rect: Rect| rect.right > 1.05 * width || rect.bottom > 1.05 * height;
            for own in &images[place].boxes {
                if is_outside(own.rect.with_size_as_corner()) {
                    return &[false];
                }
                (outside, all) = (outside + usize::from(is_outside(own.rect)), all + 1);
            }
        }
        if outside >= 3 && 10 * outside >= all { &[true] } else { &[false, true] }
    }
}

/// The first, unless a later one is better. Rounding makes no difference.
fn best<'a>(first: Reading<'a>, others: impl Iterator<Item = Reading<'a>>) -> Reading<'a> {
    others.fold(first, |best, own| if own.overlap > 1.001 * best.overlap { own } else { best })
}

impl Detections {
    /// Takes another reading where it fits the objects clearly better, and refuses one that is in doubt.
    /// `size_of` gives an image's width and height in pixels. A second call changes nothing.
    pub fn fit(
        &mut self,
        dataset: &Dataset,
        split: Option<&Split>,
        size_of: &dyn Fn(&Image) -> Option<[f32; 2]>,
    ) -> Result<()> {
        if std::mem::replace(&mut self.is_fitted, true) {
            return Ok(());
        }
        let joins = joins::all(&self.written, dataset, split);
        let [plain, chosen] = self.choose(&joins, &Sample::new(&self.written, dataset, size_of))?;
        self.ensure_joined(chosen.join, dataset)?;
        self.apply(chosen.join, chosen.layout);
        let fits = format!("{} against {}", percent(chosen.fit()), percent(plain.fit()));
        if chosen.join.places != plain.join.places && plain.join.joined() > 0 {
            let rule = &plain.join.rule;
            self.notes.push(format!(
                "That fits the objects better than a join by {rule}: a mean overlap of {fits}."
            ));
        }
        if chosen.layout.in_words() != plain.layout.in_words() {
            self.notes.push(format!(
                "Read each box as {}. That fits the objects better than the format's usual layout: \
                 a mean overlap of {fits}.",
                chosen.layout.in_words()
            ));
        }
        if chosen.layout.has_true_corners {
            self.notes.push(format!(
                "Read each `bbox` of {} as two corners, which fit better than x, y, width and \
                 height.",
                dataset.name
            ));
        }
        Ok(())
    }

    /// For each image as written, its place in the dataset by the join that fits the objects best.
    pub(super) fn fitting_places(
        &self,
        dataset: &Dataset,
        size_of: &dyn Fn(&Image) -> Option<[f32; 2]>,
    ) -> Result<Vec<Option<usize>>> {
        let joins = joins::all(&self.written, dataset, None);
        let [_, chosen] = self.choose(&joins, &Sample::new(&self.written, dataset, size_of))?;
        Ok(chosen.join.places.clone())
    }

    /// The plain reading, and the one to use.
    fn choose<'j>(&self, joins: &'j [Join], sample: &Sample) -> Result<[Reading<'j>; 2]> {
        let true_corners = sample.true_corners();
        let stated = Layout { has_true_corners: true_corners[0], ..self.written.plain_layout() };
        let score_places = if self.written.is_text { &[false, true][..] } else { &[false] };
        let layouts = |units: &[Unit]| {
            let mut layouts = Vec::new();
            for &has_true_corners in true_corners {
                for &is_score_first in score_places {
                    for &unit in units {
                        layouts.extend(Order::ALL.map(|order| Layout {
                            order,
                            unit,
                            is_score_first,
                            has_true_corners,
                        }));
                    }
                }
            }
            layouts
        };
        let plain = sample.read(&joins[0], stated);
        let exact = layouts(&Unit::EXACT);
        let best_for = |join: &'j Join| {
            let as_stated = sample.read(join, stated);
            let other = best(as_stated, exact.iter().map(|&layout| sample.read(join, layout)));
            if other.beats(as_stated, 1.1) { other } else { as_stated }
        };
        let by_plain_join = best_for(&joins[0]);
        // Nothing can then be clearly better.
        if by_plain_join.fit() > 0.9 && joins[0].joined() == joins[0].places.len() {
            return Ok([plain, by_plain_join]);
        }
        let rejoined = best(
            by_plain_join,
            joins[1..]
                .iter()
                .map(best_for)
                .filter(|&own| !own.join.is_guess || sample.beats_chance(own)),
        );
        let chosen = if rejoined.beats(by_plain_join, 1.1) { rejoined } else { by_plain_join };
        let resized = layouts(&Unit::resized().collect::<Vec<_>>());
        let resized =
            best(chosen, resized.into_iter().map(|layout| sample.read(chosen.join, layout)));
        if resized.beats(chosen, 1.15) && resized.fit() >= LEAST_PROOF {
            let advice = "scale them back to the original images";
            return Err(self.doubt(resized, plain, advice));
        }
        match chosen {
            _ if chosen.fit() >= LEAST_PROOF => Ok([plain, chosen]),
            _ if chosen.overlap > 2.0 * plain.overlap + 5.0 => Err(self.doubt(
                chosen,
                plain,
                "that is too poor to rely on, so write them as the format requires",
            )),
            _ => Ok([plain, plain]),
        }
    }

    fn doubt(&self, better: Reading, plain: Reading, advice: &str) -> Error {
        let problem = format!(
            "its boxes fit the objects far better as {}, joined by {}: a mean overlap of {} \
             against {}; {advice}",
            better.layout.in_words(),
            better.join.rule,
            percent(better.fit()),
            percent(plain.fit())
        );
        Error::new(&self.path, problem)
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
