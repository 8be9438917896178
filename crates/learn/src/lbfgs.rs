//! Limited-memory BFGS for the smooth, convex losses of the linear probes.

use std::collections::VecDeque;

use crate::vectors::{add_scaled, dot};

const MEMORY: usize = 10;
const MOST_ITERATIONS: usize = 500;
const MOST_HALVINGS: usize = 20;
const SUFFICIENT_DECREASE: f64 = 1e-4;

/// One past step and the change of gradient along it.
struct Curvature {
    step: Vec<f32>,
    change: Vec<f32>,
    product: f32,
}

/// Starts at zero and stops once no partial derivative exceeds `tolerance`.
///
/// `objective` returns the value at a point and fills in the gradient there.
pub(crate) fn minimise(
    size: usize,
    tolerance: f32,
    mut objective: impl FnMut(&[f32], &mut [f32]) -> f64,
) -> Vec<f32> {
    let (mut point, mut gradient) = (vec![0.0; size], vec![0.0; size]);
    let (mut next, mut next_gradient) = (point.clone(), gradient.clone());
    let mut value = objective(&point, &mut gradient);
    let mut history = VecDeque::new();
    for _ in 0..MOST_ITERATIONS {
        if gradient.iter().all(|slope| slope.abs() <= tolerance) {
            break;
        }
        let ascent = precondition(&gradient, &history);
        let slope = f64::from(dot(&gradient, &ascent));
        let accepted = (0..MOST_HALVINGS).find_map(|halvings| {
            let length = 0.5f32.powi(halvings as i32);
            next.copy_from_slice(&point);
            add_scaled(&mut next, -length, &ascent);
            let reached = objective(&next, &mut next_gradient);
            (reached < value - SUFFICIENT_DECREASE * f64::from(length) * slope).then_some(reached)
        });
        // No step helps: the minimum is as close as single precision can tell.
        let Some(reached) = accepted else { break };
        let (step, change) = (difference(&next, &point), difference(&next_gradient, &gradient));
        let product = dot(&step, &change);
        if product > 0.0 {
            history.truncate(MEMORY - 1);
            history.push_front(Curvature { step, change, product });
        }
        value = reached;
        std::mem::swap(&mut point, &mut next);
        std::mem::swap(&mut gradient, &mut next_gradient);
    }
    point
}

/// The gradient times the inverse Hessian that `history`, newest first, implies.
fn precondition(gradient: &[f32], history: &VecDeque<Curvature>) -> Vec<f32> {
    let mut direction = gradient.to_vec();
    let mut weights = Vec::with_capacity(history.len());
    for past in history {
        let weight = dot(&past.step, &direction) / past.product;
        add_scaled(&mut direction, -weight, &past.change);
        weights.push(weight);
    }
    let scale = match history.front() {
        Some(newest) => newest.product / dot(&newest.change, &newest.change),
        None => dot(gradient, gradient).sqrt().recip(),
    };
    direction.iter_mut().for_each(|value| *value *= scale);
    for (past, weight) in history.iter().zip(weights).rev() {
        let correction = dot(&past.change, &direction) / past.product;
        add_scaled(&mut direction, weight - correction, &past.step);
    }
    direction
}

fn difference(a: &[f32], b: &[f32]) -> Vec<f32> {
    a.iter().zip(b).map(|(a, b)| a - b).collect()
}
