//! A semantic segmenter's IoU and Dice, from each image's confusion of pixels.

use std::collections::BTreeMap;

use crate::detection::{Seen, Sparsity, Tally};

/// The pixels of one image that have one true and one predicted class.
#[derive(Clone, Copy)]
pub struct Cell {
    pub image: usize,
    pub truth: usize,
    /// `None` where the model gave no class.
    pub predicted: Option<usize>,
    pub pixels: f64,
}

/// For each class, its pixels in each image that has or is given any.
pub struct Overlaps(Vec<Vec<(usize, Tally)>>);

/// Dice's coefficient follows from IoU alone.
pub fn dice(iou: f64) -> f64 {
    2.0 * iou / (1.0 + iou)
}

fn union(tally: &Tally) -> f64 {
    tally.objects + tally.false_alarms
}

fn iou(class: &[(usize, Tally)], weights: &[f64]) -> Option<f64> {
    let add = |[shared, all]: [f64; 2], (image, tally): &(usize, Tally)| {
        [shared + weights[*image] * tally.found, all + weights[*image] * union(tally)]
    };
    let [shared, all] = class.iter().fold([0.0; 2], add);
    (all > 0.0).then(|| shared / all)
}

impl Overlaps {
    pub fn new(cells: &[Cell], classes: usize) -> Self {
        let mut tallies = vec![BTreeMap::<usize, Tally>::new(); classes];
        for &Cell { image, truth, predicted, pixels } in cells {
            let tally = tallies[truth].entry(image).or_default();
            tally.objects += pixels;
            match predicted {
                Some(class) if class == truth => tally.found += pixels,
                Some(class) => tallies[class].entry(image).or_default().false_alarms += pixels,
                None => {}
            }
        }
        Self(tallies.into_iter().map(Vec::from_iter).collect())
    }

    /// Keeps only the tallies of some classes in some images.
    pub fn part(
        &self,
        has_class: impl Fn(usize) -> bool,
        has_image: impl Fn(usize) -> bool,
    ) -> Self {
        let part = |(class, images): (usize, &Vec<(usize, Tally)>)| {
            let images = images.iter().take_while(|_| has_class(class));
            images.copied().filter(|&(image, _)| has_image(image)).collect()
        };
        Self(self.0.iter().enumerate().map(part).collect())
    }

    /// Each class's IoU, if the weighted images have or are given any pixel of it.
    pub fn by_class(&self, weights: &[f64]) -> impl Iterator<Item = Option<f64>> {
        self.0.iter().map(|class| iou(class, weights))
    }

    pub fn mean(&self, weights: &[f64]) -> Option<f64> {
        let scores: Vec<f64> = self.by_class(weights).flatten().collect();
        (!scores.is_empty()).then(|| scores.iter().sum::<f64>() / scores.len() as f64)
    }

    /// For each class, the images that have it.
    pub fn images_by_class(&self) -> impl Iterator<Item = usize> {
        self.0.iter().map(|class| class.iter().filter(|(_, tally)| tally.objects > 0.0).count())
    }

    /// The pixels of each of the images.
    pub fn tallies(&self, images: usize) -> Vec<Tally> {
        let mut tallies = vec![Tally::default(); images];
        for &(image, Tally { objects, found, false_alarms, .. }) in self.0.iter().flatten() {
            let sum = &mut tallies[image];
            sum.objects += objects;
            sum.found += found;
            sum.false_alarms += false_alarms;
        }
        tallies
    }

    /// Of the mean over the classes, of which the dataset has `known`.
    pub fn sparsity(&self, weights: &[f64], clusters: &[u32], known: usize) -> Sparsity {
        let seen = |class: &Vec<(usize, Tally)>| {
            let mut shares = BTreeMap::new();
            for (image, tally) in class.iter().filter(|(image, _)| weights[*image] > 0.0) {
                *shares.entry(clusters[*image]).or_default() += weights[*image] * union(tally);
            }
            iou(class, weights).map(|iou| Seen { clusters: shares, scores: [iou], debiased: [iou] })
        };
        Sparsity::of(&Vec::from_iter(self.0.iter().filter_map(seen)), known, true)[0]
    }
}
