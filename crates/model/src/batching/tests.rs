use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, Mutex};

use super::*;

const ROWS: usize = 4;
const PADDED: Batches = Batches { rows: ROWS, is_padded: true, runners: Some(2) };
const UNPADDED: Batches = Batches { is_padded: false, ..PADDED };

type Seen = Arc<Mutex<Vec<Vec<f32>>>>;

fn image(level: f32) -> Value {
    Tensor::from_data(&[1, 1], vec![level]).into()
}

fn level(answer: Answer) -> Result<f32, String> {
    answer.map(|outputs| outputs[0].to_vec()[0])
}

/// The model doubles its input and refuses a negative one. It notes each batch that it is given.
fn doubling(batches: Batches) -> (Batcher, Seen) {
    let seen = Seen::default();
    let noted = Arc::clone(&seen);
    let mut batcher = Batcher::new(1, move |batch| {
        let batch: Tensor<f32> = batch.try_into().unwrap();
        noted.lock().unwrap().push(batch.to_vec());
        assert!(batch.iter().all(|level| level.is_finite()), "the runtime crashes");
        match batch.iter().any(|&level| level < 0.0) {
            true => Err("negative".into()),
            false => Ok(vec![batch.map(|level| 2.0 * level)]),
        }
    });
    batcher.share(&[1, 1], batches);
    (batcher, seen)
}

fn map_until<Done: Send>(
    batcher: &Batcher,
    [threads, jobs]: [usize; 2],
    is_stopped: &(dyn Fn() -> bool + Sync),
    work: impl Fn(usize) -> Done + Sync,
) -> Vec<Done> {
    let (next, done) = (AtomicUsize::new(0), Mutex::new(std::collections::BTreeMap::new()));
    let worker = || {
        let turns = std::iter::repeat_with(|| next.fetch_add(1, SeqCst));
        for job in turns.take_while(|&job| job < jobs) {
            let result = work(job);
            done.lock().unwrap().insert(job, result);
        }
    };
    std::thread::scope(|scope| {
        for seat in batcher.seats(scope, threads, jobs, is_stopped) {
            scope.spawn(move || seat.work(worker));
        }
    });
    done.into_inner().unwrap().into_values().collect()
}

fn answers(batcher: &Batcher, threads: usize, levels: &[f32]) -> Vec<Result<f32, String>> {
    let work = |job: usize| level(batcher.submit(image(levels[job])).wait());
    map_until(batcher, [threads, levels.len()], &|| false, work)
}

#[test]
fn only_the_last_batch_is_short_whatever_the_threads() {
    for (threads, jobs) in [(1, 0), (1, 1), (1, 203), (3, 203), (16, 203), (16, 3)] {
        let (batcher, seen) = doubling(UNPADDED);
        let levels = Vec::from_iter((0..jobs).map(|job| job as f32));
        let doubled = Vec::from_iter(levels.iter().map(|level| Ok(2.0 * level)));
        assert_eq!(answers(&batcher, threads, &levels), doubled);
        assert_eq!(seen.lock().unwrap().len(), usize::div_ceil(jobs, ROWS));
    }
}

#[test]
fn a_padded_batch_has_one_shape_with_or_without_a_seat() {
    let (batcher, seen) = doubling(PADDED);
    assert_eq!(answers(&batcher, 1, &[1.0, 2.0]), [Ok(2.0), Ok(4.0)]);
    assert_eq!(level(batcher.submit(image(3.0)).wait()), Ok(6.0));
    assert_eq!(*seen.lock().unwrap(), [[1.0, 2.0, 2.0, 2.0], [3.0; ROWS]]);
}

#[test]
fn an_image_of_another_size_runs_alone() {
    let (batcher, seen) = doubling(PADDED);
    let wide = |_| level(batcher.submit(Tensor::full(&[1, 2], 1.0f32).into()).wait());
    assert_eq!(map_until(&batcher, [1, 2], &|| false, wide), [Ok(2.0), Ok(2.0)]);
    assert_eq!(*seen.lock().unwrap(), [[1.0; 2]; 2]);
}

#[test]
fn no_more_workers_are_at_work_than_there_are_threads() {
    let (batcher, _) = doubling(PADDED);
    let (working, most) = (AtomicUsize::new(0), AtomicUsize::new(0));
    // Each job's next image depends on its last answer, as in an attack.
    let step = |last: f32, _| {
        most.fetch_max(working.fetch_add(1, SeqCst) + 1, SeqCst);
        std::thread::yield_now();
        working.fetch_sub(1, SeqCst);
        level(batcher.submit(image(last)).wait()).unwrap()
    };
    let done = map_until(&batcher, [2, 50], &|| false, |job| (0..job % 7).fold(1.0, step));
    assert_eq!(done, Vec::from_iter((0..50).map(|job| 2f32.powi(job % 7))));
    assert!(most.into_inner() <= 2);
}

#[test]
fn one_job_with_many_images_fills_batches_and_is_held_back() {
    let (batcher, seen) = doubling(Batches { runners: Some(1), ..UNPADDED });
    let submit = |number: usize| {
        // Two batches may wait, and the runner may have taken one that it has not yet noted.
        assert!(number <= (seen.lock().unwrap().len() + 3) * ROWS);
        batcher.submit(image(number as f32))
    };
    let work = |_| {
        let tickets = Vec::from_iter((0..400).map(submit));
        tickets.into_iter().map(|ticket| level(ticket.wait()).unwrap()).sum::<f32>()
    };
    assert_eq!(map_until(&batcher, [1, 1], &|| false, work), [399.0 * 400.0]);
    assert_eq!(seen.lock().unwrap().len(), 400 / ROWS);
}

#[test]
fn a_bad_image_spares_the_others_of_its_batch() {
    let (batcher, _) = doubling(PADDED);
    assert_eq!(answers(&batcher, 1, &[1.0, -1.0, 3.0]), [Ok(2.0), Err("negative".into()), Ok(6.0)]);
}

#[test]
fn a_crash_of_the_runtime_reaches_every_waiter() {
    let (batcher, _) = doubling(PADDED);
    assert_eq!(answers(&batcher, 2, &[f32::NAN; 9]), vec![Err("its runtime crashed".into()); 9]);
}

#[test]
fn a_worker_that_panics_leaves_nobody_waiting() {
    let ((batcher, _), answered) = (doubling(PADDED), AtomicUsize::new(0));
    let work = |job: usize| {
        assert_ne!(job, 2);
        answered.fetch_add(batcher.submit(image(1.0)).wait().is_ok().into(), SeqCst)
    };
    assert!(
        catch_unwind(AssertUnwindSafe(|| map_until(&batcher, [1, 9], &|| false, work))).is_err()
    );
    assert_eq!(answered.into_inner(), 8);
}

#[test]
fn a_stop_ends_jobs_that_would_go_on_for_ever() {
    let ((batcher, _), is_stopped) = (doubling(PADDED), AtomicBool::new(false));
    let work = |job| {
        let pass = |number| {
            is_stopped.fetch_or((job, number) == (0, 5), SeqCst);
            batcher.submit(image(1.0)).wait().err()
        };
        (0u64..).find_map(pass).unwrap()
    };
    assert_eq!(map_until(&batcher, [2, 6], &|| is_stopped.load(SeqCst), work), ["stopped"; 6]);
}

#[test]
fn only_a_model_that_keeps_its_rows_apart_shares_batches() {
    let rows = |model: fn(Tensor<f32>) -> Tensor<f32>| {
        let mut batcher = Batcher::new(1, move |batch| Ok(vec![model(batch.try_into().unwrap())]));
        batcher.share_if_independent(&[image(1.0), image(9.0)], PADDED);
        batcher.rows()
    };
    assert_eq!(rows(|batch| batch), ROWS);
    assert_eq!(rows(|batch| batch.map(|level| level / batch.iter().sum::<f32>())), 1);
    assert_eq!(rows(|batch| Tensor::full(batch.shape(), batch.to_vec()[0])), 1);
    assert_eq!(rows(|_| Tensor::zeros(&[1, 1])), 1);
}
