//! The bounded queue between the workers that prepare images and the runners that take batches.
//!
//! A batch needs more workers than there are cores, so they take turns: one that waits for an answer
//! passes its turn on. When nobody has a turn, no further image can come, and a short batch runs at
//! once. Nothing goes by a clock.

use std::cell::OnceCell;
use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

use rten::Value;

use super::Answer;

/// The queue holds at most so many batches.
const BATCHES_HELD: usize = 2;

thread_local! {
    static WORKER: OnceCell<Worker> = const { OnceCell::new() };
}

pub(super) struct Queue {
    /// It tells apart the models that one worker may call.
    model: usize,
    rows: usize,
    threads: usize,
    state: Mutex<State>,
    batch_is_due: Condvar,
    has_room: Condvar,
    /// Each worker has its own, so that an answer wakes one thread.
    turn_came: Vec<Condvar>,
}

#[derive(Default)]
struct State {
    /// Images and their answers are numbered in the order of arrival.
    submitted: usize,
    images: VecDeque<(usize, Value)>,
    answers: HashMap<usize, Answer>,
    /// The worker that waits for the answer of each number.
    awaited: HashMap<usize, usize>,
    /// These workers only lack a turn.
    ready: VecDeque<usize>,
    /// These workers have one.
    working: Vec<usize>,
    unfinished: usize,
}

#[derive(Clone)]
pub(super) struct Worker {
    queue: Arc<Queue>,
    number: usize,
}

/// A worker's place at a queue, which it gives up when this is dropped.
pub struct Seat(Option<Worker>);

pub(crate) struct Receipt {
    worker: Worker,
    image: usize,
}

fn wait_until<'a>(
    signal: &Condvar,
    state: MutexGuard<'a, State>,
    holds: impl Fn(&State) -> bool,
) -> MutexGuard<'a, State> {
    signal.wait_while(state, |state| !holds(state)).unwrap_or_else(PoisonError::into_inner)
}

impl Queue {
    pub(super) fn new(
        model: usize,
        rows: usize,
        threads: usize,
        workers: usize,
    ) -> (Arc<Self>, Vec<Seat>) {
        let state =
            State { ready: (0..workers).collect(), unfinished: workers, ..State::default() };
        let queue = Arc::new(Self {
            model,
            rows,
            threads,
            state: state.into(),
            batch_is_due: Condvar::new(),
            has_room: Condvar::new(),
            turn_came: (0..workers).map(|_| Condvar::new()).collect(),
        });
        queue.hand_out_turns(&mut queue.lock());
        let seat = |number| Seat(Some(Worker { queue: Arc::clone(&queue), number }));
        let seats = (0..workers).map(seat).collect();
        (queue, seats)
    }

    pub(super) fn of_this_thread(model: usize) -> Option<Worker> {
        WORKER.with(|worker| worker.get().filter(|worker| worker.queue.model == model).cloned())
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn is_due(&self, state: &State) -> bool {
        state.images.len() >= self.rows || (state.working.is_empty() && !state.images.is_empty())
    }

    /// Wakes whoever can go on, after any change of the state.
    fn hand_out_turns(&self, state: &mut State) {
        while state.working.len() < self.threads
            && let Some(worker) = state.ready.pop_front()
        {
            state.working.push(worker);
            self.turn_came[worker].notify_one();
        }
        if self.is_due(state) || state.unfinished == 0 {
            self.batch_is_due.notify_all();
        }
    }

    /// Has batches answered, image by image, until all the workers have finished.
    pub(super) fn drain(&self, answer_each: impl Fn(Vec<Value>) -> Vec<Answer>) {
        while let Some((numbers, images)) = self.next_batch() {
            let answers = answer_each(images);
            let mut state = self.lock();
            for (number, answer) in numbers.into_iter().zip(answers) {
                state.answers.insert(number, answer);
                let worker = state.awaited.remove(&number);
                state.ready.extend(worker);
            }
            self.hand_out_turns(&mut state);
        }
    }

    fn next_batch(&self) -> Option<(Vec<usize>, Vec<Value>)> {
        let can_go_on = |state: &State| self.is_due(state) || state.unfinished == 0;
        let mut state = wait_until(&self.batch_is_due, self.lock(), can_go_on);
        let count = state.images.len().min(self.rows);
        self.has_room.notify_all();
        (state.unfinished > 0).then(|| state.images.drain(..count).unzip())
    }
}

impl Worker {
    /// While the queue is full, the worker keeps its turn, so that no further picture is decoded.
    pub(super) fn submit(self, image: Value) -> Receipt {
        let queue = &self.queue;
        let has_room = |state: &State| state.images.len() < BATCHES_HELD * queue.rows;
        let mut state = wait_until(&queue.has_room, queue.lock(), has_room);
        let number = state.submitted;
        state.submitted += 1;
        state.images.push_back((number, image));
        queue.hand_out_turns(&mut state);
        drop(state);
        Receipt { worker: self, image: number }
    }

    fn give_up_turn(&self, state: &mut State) {
        state.working.retain(|&worker| worker != self.number);
        self.queue.hand_out_turns(state);
    }

    fn wait_for_turn<'a>(&self, state: MutexGuard<'a, State>) -> MutexGuard<'a, State> {
        let has_turn = |state: &State| state.working.contains(&self.number);
        wait_until(&self.queue.turn_came[self.number], state, has_turn)
    }
}

impl Receipt {
    pub(super) fn wait(self) -> Answer {
        let Self { worker, image } = self;
        let mut state = worker.queue.lock();
        if !state.answers.contains_key(&image) {
            state.awaited.insert(image, worker.number);
            worker.give_up_turn(&mut state);
            state = worker.wait_for_turn(state);
        }
        state.answers.remove(&image).expect("only its answer gives a worker its turn back")
    }
}

impl Seat {
    /// Returns seats for workers that all work at once.
    pub fn without_queue(workers: usize) -> Vec<Self> {
        (0..workers).map(|_| Self(None)).collect()
    }

    /// Does the work when its turn comes. A thread serves one seat in its life.
    pub fn work<Done>(self, work: impl FnOnce() -> Done) -> Done {
        if let Some(worker) = &self.0 {
            WORKER.with(|current| drop(current.set(worker.clone())));
            drop(worker.wait_for_turn(worker.queue.lock()));
        }
        work()
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        let Some(worker) = &self.0 else { return };
        let mut state = worker.queue.lock();
        state.unfinished -= 1;
        state.ready.retain(|&ready| ready != worker.number);
        worker.give_up_turn(&mut state);
    }
}
