//! Classifiers that set two samples against each other. They are made of class means, which takes
//! one pass over the rows, and each row is scored by those of the other folds.

use crate::vectors::{add_scaled, dot};
use crate::{Matrix, argmax};

/// The rows of a source and then those of a target.
pub struct TwoSamples<'a> {
    pub points: &'a Matrix,
    pub source_rows: usize,
    pub weights: &'a [f64],
    pub folds: &'a [usize],
}

/// A classifier's answer for one row.
#[derive(Clone, Copy, Default)]
pub struct Answer {
    pub class: usize,
    /// The higher it is, the surer is the answer.
    pub score: f32,
}

/// One sample's mean and total weight for each class. A class without rows has zeros.
struct ClassMeans {
    means: Matrix,
    weights: Vec<f32>,
}

impl ClassMeans {
    /// The mean of the sample if its classes had these `shares`.
    fn centre(&self, shares: &[f32]) -> Vec<f32> {
        let mut centre = vec![0.0; self.means.column_count()];
        for (mean, &share) in self.means.rows().zip(shares) {
            add_scaled(&mut centre, share, mean);
        }
        centre
    }
}

impl TwoSamples<'_> {
    /// How far each row lies towards the target's mean of its class, and away from the source's.
    pub fn witness(&self, classes: &[usize]) -> Vec<f64> {
        let mut scores = vec![0.0; classes.len()];
        for (held_out, [source, target]) in self.by_fold(classes) {
            for row in held_out {
                let class = classes[row];
                if source.weights[class].min(target.weights[class]) > 0.0 {
                    let (from, to) = (source.means.row(class), target.means.row(class));
                    let direction = unit(less(to, from));
                    let middle = dot(from, &direction).midpoint(dot(to, &direction));
                    scores[row] = f64::from(dot(self.points.row(row), &direction) - middle);
                }
            }
        }
        scores
    }

    /// The answers of a classifier that follows the source's `classes`, and as little as it can
    /// the target's. It goes by the part of each class's mean in the source that is at right angles
    /// to the same class's mean in the target. Each sample is centred, so that it gains nothing from
    /// a shift of the whole.
    pub fn critic(&self, classes: &[usize]) -> Vec<Answer> {
        let mut answers = vec![Answer::default(); classes.len()];
        for (held_out, [source, target]) in self.by_fold(classes) {
            let is_shared = |class: &usize| source.weights[*class] > 0.0;
            let shared = Vec::from_iter((0..source.weights.len()).filter(is_shared));
            let total: f32 = shared.iter().map(|&class| target.weights[class]).sum();
            if total <= 0.0 {
                continue;
            }
            let share = |class| f32::from(is_shared(&class)) * target.weights[class] / total;
            let shares = Vec::from_iter((0..source.weights.len()).map(share));
            let centres = [source.centre(&shares), target.centre(&shares)];
            let direction = |&class: &usize| {
                let mut wanted = less(source.means.row(class), &centres[0]);
                if target.weights[class] > 0.0 {
                    let unwanted = unit(less(target.means.row(class), &centres[1]));
                    let overlap = dot(&wanted, &unwanted);
                    add_scaled(&mut wanted, -overlap, &unwanted);
                }
                unit(wanted)
            };
            let directions = Matrix::from_rows(shared.iter().map(direction));
            for row in held_out {
                let centred = less(self.points.row(row), &centres[self.sample_of(row)]);
                let scores = Vec::from_iter(directions.rows().map(|axis| dot(axis, &centred)));
                let best = argmax(&scores);
                answers[row] = Answer { class: shared[best], score: scores[best] };
            }
        }
        answers
    }

    /// 0 for the source, and 1 for the target.
    fn sample_of(&self, row: usize) -> usize {
        usize::from(row >= self.source_rows)
    }

    /// Each fold's rows, with both samples' class means without them.
    fn by_fold(&self, classes: &[usize]) -> impl Iterator<Item = (Vec<usize>, [ClassMeans; 2])> {
        let count = |numbers: &[usize]| numbers.iter().max().map_or(0, |last| last + 1);
        let class_count = count(classes);
        (0..count(self.folds)).map(move |fold| {
            let (held_out, learnt): (Vec<_>, Vec<_>) =
                (0..classes.len()).partition(|&row| self.folds[row] == fold);
            let mut samples = [(); 2].map(|()| ClassMeans {
                means: Matrix::filled(class_count, self.points.column_count(), 0.0),
                weights: vec![0.0; class_count],
            });
            for &row in &learnt {
                samples[self.sample_of(row)].weights[classes[row]] += self.weights[row] as f32;
            }
            for &row in learnt.iter().filter(|&&row| self.weights[row] as f32 > 0.0) {
                let ClassMeans { means, weights } = &mut samples[self.sample_of(row)];
                let share = self.weights[row] as f32 / weights[classes[row]];
                add_scaled(means.row_mut(classes[row]), share, self.points.row(row));
            }
            (held_out, samples)
        })
    }
}

fn less(vector: &[f32], other: &[f32]) -> Vec<f32> {
    vector.iter().zip(other).map(|(a, b)| a - b).collect()
}

/// The vector at a length of one. Zero stays zero.
pub fn unit(mut vector: Vec<f32>) -> Vec<f32> {
    let length = dot(&vector, &vector).sqrt().max(f32::MIN_POSITIVE);
    vector.iter_mut().for_each(|value| *value /= length);
    vector
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each point comes once in each of two folds.
    fn twice<T>(
        source: &[([f32; 2], usize)],
        target: &[([f32; 2], usize)],
        score: impl Fn(&TwoSamples, &[usize]) -> Vec<T>,
    ) -> Vec<T> {
        let rows = Vec::from_iter(source.iter().chain(target).flat_map(|row| [row, row]));
        let samples = TwoSamples {
            points: &Matrix::from_rows(rows.iter().map(|(point, _)| point)),
            source_rows: 2 * source.len(),
            weights: &vec![1.0; rows.len()],
            folds: &Vec::from_iter((0..rows.len()).map(|row| row % 2)),
        };
        let classes = Vec::from_iter(rows.iter().map(|&&(_, class)| class));
        score(&samples, &classes).into_iter().step_by(2).collect()
    }

    #[test]
    fn the_witness_is_the_distance_from_halfway_between_a_class_and_its_counterpart() {
        let source = [([0.0, 0.0], 0), ([9.0, 9.0], 1), ([5.0, 5.0], 2)];
        let target = [([3.0, 4.0], 0), ([9.0, 7.0], 1)];
        let scores = twice(&source, &target, |samples, classes| samples.witness(classes));
        let expected = [-2.5, -1.0, 0.0, 2.5, 1.0];
        assert!(scores.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-5), "{scores:?}");
    }

    #[test]
    fn the_critic_ignores_the_axis_that_the_targets_classes_follow() {
        let source = [([-1.0, -5.0], 0), ([1.0, 5.0], 1)];
        let target = [([-1.0, -5.0], 0), ([1.0, -5.0], 0), ([-1.0, 5.0], 1), ([1.0, 5.0], 1)];
        let moved = target.map(|([x, y], class)| ([x + 20.0, y], class));
        for target in [target, moved] {
            let answers = twice(&source, &target, |samples, classes| samples.critic(classes));
            assert_eq!(
                Vec::from_iter(answers.iter().map(|answer| answer.class)),
                [0, 1, 0, 1, 0, 1]
            );
            assert!(answers.iter().all(|answer| (answer.score - 1.0).abs() < 1e-5));
        }
    }
}
