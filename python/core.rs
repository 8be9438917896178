//! The bridge from Python. Everything but converting values happens in the `secondpoll` crate.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use pyo3::exceptions::{PyOSError, PyRuntimeError};
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use secondpoll::python::{self, Answer, Callable, Caller, Function, Parcels, Part, Share, Subset};

const LOOK_FOR_SIGNALS_EVERY: Duration = Duration::from_millis(50);

/// Its name, a digest of its code, its width and height, its batch size, and a function from bytes
/// of floats to the same.
type Model = (String, String, [usize; 2], usize, Py<PyAny>);

fn function(model: Py<PyAny>) -> Function {
    Box::new(move |images| {
        let call = |py: Python| {
            let rows = model.bind(py).call1((PyBytes::new(py, bytemuck::cast_slice(images)),))?;
            PyResult::Ok(bytemuck::pod_collect_to_vec(rows.cast::<PyBytes>()?.as_bytes()))
        };
        Python::attach(|py| call(py).map_err(|error| error.to_string()))
    })
}

/// A part to scan with the number of all, or the keys of the images to judge, or else neither.
type Images = (Option<[u64; 2]>, Option<Vec<u64>>);

fn share((part, keys): Images) -> Share {
    match part {
        Some([part, count]) => Share::Scan(Subset::Part { part, count }),
        None => Share::Judge(keys.map(|keys| Subset::Images(keys.into_iter().collect()))),
    }
}

/// Takes one step of a search for copies with one part's images, and returns what that sends.
#[pyfunction]
fn step(
    py: Python,
    name: &str,
    part: usize,
    parts: usize,
    images: &[u8],
    parcels: Vec<Bound<PyBytes>>,
    threads: usize,
) -> PyResult<Parcels> {
    let parcels = Vec::from_iter(parcels.iter().map(|parcel| parcel.as_bytes()));
    py.detach(|| python::step(name, &Part::new(part, parts, images), &parcels, threads))
        .map_err(|error| PyRuntimeError::new_err(error.to_string()))
}

/// The kind of answer, an exit status, and its texts.
#[pyfunction]
fn run(
    py: Python,
    arguments: Vec<OsString>,
    model: Option<Model>,
    images: Option<Images>,
) -> PyResult<(&'static str, u8, Vec<String>)> {
    let callable = model.map(|(name, code, size, batch, call)| {
        Callable::with_code(name, code, size, batch, function(call))
    });
    let caller =
        Caller { callable, wants_page: true, share: images.map(share), ..Caller::default() };
    let (sender, mut receiver) = channel();
    let (token, calls_back) = (caller.cancel.clone(), caller.callable.is_some());
    let worker = std::thread::spawn(move || {
        let answer = match python::run(arguments, caller) {
            Answer::Report(report) => (
                "report",
                report.exit_status(),
                vec![report.to_json(), report.to_text(), python::page(&report)],
            ),
            Answer::Text(text) => ("text", 0, vec![text]),
            Answer::Usage(text) => ("usage", 2, vec![text]),
            Answer::Failure(error) => ("failure", 2, vec![error.to_string()]),
        };
        sender.send(answer).ok();
    });
    loop {
        let waiting = &mut receiver;
        match py.detach(move || waiting.recv_timeout(LOOK_FOR_SIGNALS_EVERY)) {
            Ok(answer) => return Ok(answer),
            Err(RecvTimeoutError::Disconnected) => {
                return Err(PyRuntimeError::new_err(
                    "secondpoll failed; please report the message above",
                ));
            }
            Err(RecvTimeoutError::Timeout) => {}
        }
        if let Err(signal) = py.check_signals() {
            token.cancel();
            // The run winds down by itself, but must not call into an interpreter that is closing.
            py.detach(|| calls_back.then(|| worker.join()));
            return Err(signal);
        }
    }
}

#[pyfunction(name = "main")]
fn command_line(py: Python, arguments: Vec<OsString>) -> u8 {
    py.detach(|| secondpoll::main(arguments))
}

#[pyfunction]
fn usual_cache() -> PyResult<PathBuf> {
    python::usual_cache().map_err(|error| PyOSError::new_err(error.to_string()))
}

#[pyfunction]
fn is_own_output(file: PathBuf) -> bool {
    python::is_own_output(&file)
}

#[pymodule]
mod _core {
    #[pymodule_export]
    use super::{command_line, is_own_output, run, step, usual_cache};
    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
