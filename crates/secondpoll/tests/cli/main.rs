//! The program as its users run it, on generated images and embeddings.

mod audit;
mod battery;
mod cache;
mod checks;
mod claims;
mod containers;
mod contract;
mod copies;
mod datasheet;
mod demo;
mod dense;
mod detections;
mod dicom;
mod documents;
mod errors;
mod evidence;
mod examine;
mod exports;
mod faults;
mod field;
mod field_differences;
mod fix;
mod frames_and_units;
mod guided;
mod inspect;
mod intervals;
mod labels;
mod layouts;
mod mask_values;
mod model_outputs;
mod numbering;
mod output;
mod people;
mod plan;
mod populations;
mod predictions;
mod preprocessing;
mod priorities;
mod provenance;
mod random_layouts;
mod released;
mod safety;
mod scan_faults;
mod scenes;
mod shards;
mod signoff;
mod tables;
mod train;
mod trust;
mod verdicts;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

/// A working folder with its own cache, and without the network.
struct Sandbox(tempfile::TempDir);

struct Run {
    status: i32,
    out: String,
    err: String,
}

impl Sandbox {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: impl AsRef<Path>, content: impl AsRef<[u8]>) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    fn command(&self, line: &str) -> Command {
        let program = std::env::var("SECONDPOLL_PROGRAM");
        let mut command =
            Command::new(program.as_deref().unwrap_or(env!("CARGO_BIN_EXE_secondpoll")));
        command.args(shlex::split(line).unwrap()).current_dir(self.0.path());
        command.env("SECONDPOLL_CACHE", self.path("cache")).env("HF_HUB_CACHE", self.path("hub"));
        command.env("HF_HUB_OFFLINE", "1").env_remove("CLICOLOR_FORCE");
        command
    }

    fn run(&self, line: &str) -> Run {
        let output = self.command(line).output().unwrap();
        let [out, err] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert!(!err.contains("panicked"), "{err}");
        Run { status: output.status.code().unwrap(), out, err }
    }

    #[track_caller]
    fn report(&self, line: &str) -> Value {
        self.report_with_status(line, 0)
    }

    #[track_caller]
    fn report_with_status(&self, line: &str, status: i32) -> Value {
        let run = self.run(&format!("{line} --json -"));
        assert_eq!(run.status, status, "{line}: {}{}", run.err, run.out);
        serde_json::from_str(&run.out).unwrap()
    }

    /// Writes a table in which each line comes as often as stated.
    fn table(&self, name: &str, header: &str, lines: &[(&str, usize)]) {
        let body: String =
            lines.iter().map(|(line, times)| format!("{line}\n").repeat(*times)).collect();
        self.write(name, format!("{header}\n{body}"));
    }

    /// The same, as a manifest of images that are not there.
    fn manifest(&self, name: &str, header: &str, lines: &[(&str, usize)]) {
        let lines = lines.iter().flat_map(|&(line, times)| std::iter::repeat_n(line, times));
        let body: String =
            lines.enumerate().map(|(row, line)| format!("{row}.jpg,{line}\n")).collect();
        self.write(name, format!("file,{header}\n{body}"));
    }

    #[track_caller]
    fn assert_refused(&self, line: &str, cause: &str) {
        let run = self.run(line);
        assert!(run.status == 2 && run.err.contains(cause), "{line}: {}{}", run.err, run.out);
    }
}

/// A plain number, or an estimate's value.
fn number(value: &Value) -> f64 {
    value.as_f64().or(value["value"].as_f64()).unwrap_or_else(|| panic!("{value} is no number"))
}

#[track_caller]
fn assert_within(value: &Value, low: f64, high: f64) {
    assert!((low..=high).contains(&number(value)), "{value} is not within {low} and {high}");
}

#[track_caller]
fn assert_near(value: &Value, expected: f64) {
    assert_within(value, expected - 1e-6, expected + 1e-6);
}

#[track_caller]
fn assert_covers(estimate: &Value, truth: f64) {
    assert!(
        (number(&estimate["low"])..=number(&estimate["high"])).contains(&truth),
        "{estimate} lacks {truth}"
    );
}

fn values<'a>(report: &'a Value, check: &str) -> &'a Value {
    &report["checks"][check]["values"]
}

fn finding_ids(report: &Value) -> Vec<&str> {
    let findings = report["checks"]
        .as_object()
        .unwrap()
        .values()
        .flat_map(|check| check["findings"].as_array().unwrap());
    findings.map(|finding| finding["id"].as_str().unwrap()).collect()
}

fn length(list: &Value) -> usize {
    list.as_array().unwrap_or_else(|| panic!("{list} is no list")).len()
}

fn files_under(folder: &Path) -> Vec<PathBuf> {
    let entries = folder.read_dir().into_iter().flatten().map(|entry| entry.unwrap().path());
    let mut files: Vec<_> = entries
        .flat_map(|path| if path.is_dir() { files_under(&path) } else { vec![path] })
        .collect();
    files.sort();
    files
}
