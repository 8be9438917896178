//! Gathers the images of many workers into batches.
//!
//! A worker hands in one image and waits for its answer, so the code that calls a model knows
//! nothing of batches. Without a [`Seat`], or with an image of another size, it runs the model itself.

mod queue;
mod rows;
#[cfg(test)]
mod tests;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::thread::Scope;

use rten::Value;
use rten_tensor::Tensor;
use rten_tensor::prelude::*;

pub use queue::Seat;
use queue::{Queue, Receipt};
pub(crate) use rows::stacked;

/// Each image that waits for its answer keeps a thread.
const MOST_WAITING: usize = 1024;

/// A model's outputs, or why there are none.
pub(crate) type Answer = Result<Vec<Tensor<f32>>, String>;

type Run = Box<dyn Fn(Value) -> Answer + Send + Sync>;

/// How images share a batch.
#[derive(Clone, Copy)]
pub(crate) struct Batches {
    pub(crate) rows: usize,
    /// A short batch is filled with copies. With one shape, a runtime picks its kernels once, and
    /// rounds alike whichever images happen to arrive together.
    pub(crate) is_padded: bool,
    /// How many batches run at once. Without it, each thread of the command runs one.
    pub(crate) runners: Option<usize>,
}

/// A model that is run on one image at a time, as far as its callers can tell.
pub struct Batcher {
    run: Run,
    /// The number of rows that the model insists on, or 1.
    fixed_rows: usize,
    /// Only images of this shape share batches.
    shared: Option<(Vec<usize>, Batches)>,
}

/// An answer that may still be on its way.
pub(crate) enum Ticket {
    Answered(Answer),
    Queued(Receipt),
}

impl Ticket {
    /// Another worker takes this one's turn meanwhile, so no lock may be held.
    pub(crate) fn wait(self) -> Answer {
        match self {
            Self::Answered(answer) => answer,
            Self::Queued(receipt) => receipt.wait(),
        }
    }
}

impl Batcher {
    /// `run` takes a batch. Until it is told to share, each image has a batch to itself.
    pub(crate) fn new(
        fixed_rows: usize,
        run: impl Fn(Value) -> Answer + Send + Sync + 'static,
    ) -> Self {
        Self { run: Box::new(run), fixed_rows, shared: None }
    }

    /// Lets images of this shape share batches. The model must be known to keep its rows apart.
    pub(crate) fn share(&mut self, shape: &[usize], batches: Batches) {
        self.shared = (batches.rows > 1).then(|| (shape.into(), batches));
    }

    /// Shares batches only if the answer for a `dull` image is the same beside `vivid` ones as
    /// beside copies of itself.
    pub(crate) fn share_if_independent(&mut self, [dull, vivid]: &[Value; 2], batches: Batches) {
        let rows = if batches.is_padded { batches.rows } else { 2 };
        let beside = |other| {
            let images = [vec![other; rows - 1], vec![dull]].concat();
            self.run_together(&images, rows).ok()?.pop()
        };
        let agrees = || Some(rows::agree(&beside(dull)?, &beside(vivid)?));
        if batches.rows > 1 && agrees() == Some(true) {
            self.share(&dull.shape(), batches);
        }
    }

    /// Returns the most images that one pass through the model serves.
    pub fn rows(&self) -> usize {
        self.shared.as_ref().map_or(1, |(_, batches)| batches.rows)
    }

    /// Returns about how many images so many threads get through in the time of a lone call.
    pub fn passes_at_once(&self, threads: usize) -> usize {
        match self.shared {
            Some((_, Batches { rows, is_padded: true, runners: None })) => rows * threads,
            Some((_, Batches { rows, is_padded: true, .. })) => rows,
            // A lone image tells little about a batch that is not padded.
            _ => threads,
        }
    }

    /// Returns the seats of the workers that are to do so many `jobs`, of whom only `threads` are
    /// at work at a time. The batches run in the `scope`, until every seat is dropped. Once
    /// `is_stopped`, the images that wait get an error.
    pub fn seats<'scope>(
        &'scope self,
        scope: &'scope Scope<'scope, '_>,
        threads: usize,
        jobs: usize,
        is_stopped: &'scope (dyn Fn() -> bool + Sync),
    ) -> Vec<Seat> {
        let Some((_, Batches { rows, runners, .. })) = self.shared else {
            return Seat::without_queue(threads);
        };
        let runners = runners.unwrap_or(threads).min(MOST_WAITING / rows).max(1);
        // One batch fills while the others run.
        let workers = ((runners + 1) * rows + threads).min(jobs);
        let (queue, seats) = Queue::new(self.identity(), rows, threads, workers);
        for queue in vec![queue; runners] {
            scope.spawn(move || {
                queue.drain(|images| match is_stopped() {
                    true => vec![Err("stopped".into()); images.len()],
                    false => self.answer_each(images),
                });
            });
        }
        seats
    }

    fn identity(&self) -> usize {
        std::ptr::from_ref(self).addr()
    }

    /// The image is a batch of one.
    pub(crate) fn submit(&self, image: Value) -> Ticket {
        match Queue::of_this_thread(self.identity()).filter(|_| self.batches_for(&image).is_some())
        {
            Some(worker) => Ticket::Queued(worker.submit(image)),
            None => Ticket::Answered(self.run_alone(image)),
        }
    }

    fn batches_for(&self, image: &Value) -> Option<Batches> {
        let (shape, batches) = self.shared.as_ref()?;
        (shape[..] == image.shape()[..]).then_some(*batches)
    }

    /// Returns the rows of a batch that holds so many images like this one.
    fn rows_for(&self, image: &Value, images: usize) -> usize {
        let padded = self.batches_for(image).filter(|batches| batches.is_padded);
        padded.map_or(images.max(self.fixed_rows), |batches| batches.rows)
    }

    fn run_alone(&self, image: Value) -> Answer {
        let rows = self.rows_for(&image, 1);
        if rows == 1 {
            return (self.run)(image);
        }
        let outputs = (self.run)(stacked(&[&image], rows))?;
        // An output that has no row for each image can only be about this one.
        let own = |output: Tensor<f32>| rows::row(&output, 0, rows).unwrap_or(output);
        Ok(outputs.into_iter().map(own).collect())
    }

    fn run_together(
        &self,
        images: &[&Value],
        rows: usize,
    ) -> Result<Vec<Vec<Tensor<f32>>>, String> {
        let outputs = (self.run)(stacked(images, rows))?;
        let of_image =
            |place| outputs.iter().map(|output| rows::row(output, place, rows)).collect();
        let answers: Option<_> = (0..images.len()).map(of_image).collect();
        answers.ok_or_else(|| "its outputs have no row for each image".into())
    }

    /// When a batch fails, its images run alone, so that only those at fault get the error.
    fn answer_each(&self, images: Vec<Value>) -> Vec<Answer> {
        let count = images.len();
        let answers = AssertUnwindSafe(|| {
            let rows = self.rows_for(&images[0], count);
            match self.run_together(&Vec::from_iter(&images), rows) {
                Ok(answers) => answers.into_iter().map(Ok).collect(),
                Err(_) => images.into_iter().map(|image| self.run_alone(image)).collect(),
            }
        });
        catch_unwind(answers).unwrap_or_else(|_| vec![Err("its runtime crashed".into()); count])
    }
}
