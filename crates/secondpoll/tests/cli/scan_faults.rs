//! What goes wrong during a scan loses nothing, and leaves no wrong value in the cache.
#![cfg(unix)]

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::process::Stdio;
use std::time::{Duration, Instant};

use rand::RngExt;

use crate::cache::assert_same_results;
use crate::scenes::USUAL;
use crate::*;

const AUDIT: &str = "audit a --only duplicates,outliers";

fn dataset(count: usize) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.photos("a", count, USUAL);
    sandbox
}

#[track_caller]
fn assert_cache_is_sound(sandbox: &Sandbox) {
    assert_same_results(&sandbox.report(AUDIT), &sandbox.report(&format!("{AUDIT} --cache fresh")));
}

#[test]
fn kills_at_random_moments_leave_the_cache_sound_and_the_report_whole() {
    let (sandbox, mut random) = (dataset(300), learn::random(0, "kills"));
    let (line, start) = (format!("{AUDIT} --json report.json"), Instant::now());
    sandbox.run(&format!("{line} --cache timed"));
    let whole_run = start.elapsed();
    for _ in 0..12 {
        let mut run = sandbox.command(&line).stdout(Stdio::null()).spawn().unwrap();
        std::thread::sleep(whole_run.mul_f64(random.random()));
        run.kill().unwrap();
        run.wait().unwrap();
        let report: Value =
            serde_json::from_slice(&fs::read(sandbox.path("report.json")).unwrap()).unwrap();
        assert_eq!(report["datasets"][0]["images"], 300);
    }
    assert_cache_is_sound(&sandbox);
}

#[test]
fn writes_that_fail_midway_cost_a_warning_or_an_error_and_nothing_else() {
    let sandbox = dataset(60);
    sandbox.write("report.json", "an earlier report");
    // A limit on the size of files fails a write as a full disk does, and needs no privileges.
    let script = format!(
        "trap '' XFSZ; ulimit -f 1; exec \"$0\" {AUDIT} --cache cache --json report.json --force"
    );
    let output = Command::new("sh")
        .args(["-c", &script, env!("CARGO_BIN_EXE_secondpoll")])
        .current_dir(sandbox.path(""))
        .output()
        .unwrap();
    let told = String::from_utf8(output.stderr).unwrap();
    assert_eq!(output.status.code(), Some(2), "{told}");
    assert!(
        told.contains("warning: the cache") && told.contains("report.json: cannot be written"),
        "{told}"
    );
    assert_eq!(fs::read(sandbox.path("report.json")).unwrap(), b"an earlier report");
    assert!(!format!("{:?}", files_under(&sandbox.path(""))).contains("draft"));
    assert_cache_is_sound(&sandbox);
}

#[test]
fn a_read_only_dataset_is_enough_and_stays_as_it_was() {
    let sandbox = dataset(60);
    let program = sandbox.path("secondpoll");
    let permit =
        |path: &Path, mode| fs::set_permissions(path, fs::Permissions::from_mode(mode)).unwrap();
    let folders = ["a", "a/lying", "a/standing"].map(|name| sandbox.path(name));
    let files = files_under(&folders[0]);
    files.iter().for_each(|file| permit(file, 0o444));
    folders.iter().for_each(|folder| permit(folder, 0o555));
    permit(&sandbox.path(""), 0o777);
    // Another process makes the copy: a file that this one holds open for writing could not be run.
    Command::new("cp").arg(env!("CARGO_BIN_EXE_secondpoll")).arg(&program).status().unwrap();
    let changes = || {
        files
            .iter()
            .chain(&folders)
            .map(|path| path.metadata().unwrap().ctime_nsec())
            .collect::<Vec<_>>()
    };
    let before = changes();
    for line in ["audit a --html a.html", "fix split a --out fixed", "datasheet a --out sheet"] {
        let mut command = Command::new(&program);
        command.args(line.split(' ')).args(["--cache", "cache"]).current_dir(sandbox.path(""));
        // Permissions do not bind the superuser.
        if program.metadata().unwrap().uid() == 0 {
            command.uid(65534);
        }
        let output = command.output().unwrap();
        assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
    }
    assert_eq!(changes(), before);
    folders.iter().for_each(|folder| permit(folder, 0o755));
}

#[test]
fn files_that_change_during_the_scan_leave_no_wrong_value() {
    let sandbox = dataset(120);
    let files = files_under(&sandbox.path("a"));
    let contents: Vec<Vec<u8>> = files.iter().map(|file| fs::read(file).unwrap()).collect();
    // Lets the files settle, so that the cache trusts their times.
    std::thread::sleep(Duration::from_millis(2100));
    let mut random = learn::random(0, "changes");
    std::thread::scope(|scope| {
        let runs = scope
            .spawn(|| (0..3).for_each(|_| drop(sandbox.report(&format!("{AUDIT} --html a.html")))));
        while !runs.is_finished() {
            let (file, content) =
                (&files[random.random_range(0..40)], &contents[random.random_range(0..120)]);
            match random.random_range(0..3) {
                0 => fs::remove_file(file).unwrap_or_default(),
                1 => fs::write(file, &content[..content.len() / 2]).unwrap(),
                _ => fs::write(file, content).unwrap(),
            }
            std::thread::sleep(Duration::from_millis(1));
        }
    });
    std::thread::sleep(Duration::from_millis(2100));
    assert_cache_is_sound(&sandbox);
}

/// macOS refuses such names.
#[cfg(target_os = "linux")]
#[test]
fn names_that_are_not_utf_8_stay_apart_and_are_written_back_as_they_were() {
    let sandbox = dataset(60);
    let named = |folder: &str, name: &[u8]| sandbox.path(folder).join(OsStr::from_bytes(name));
    let names: [&[u8]; 2] = [b"caf\xe9.jpg", b"caf\xe8.jpg"];
    fs::rename(sandbox.path("a/lying/0000.jpg"), named("a/lying", names[0])).unwrap();
    fs::copy(named("a/lying", names[0]), named("a/lying", names[1])).unwrap();
    let report = sandbox.report(&format!("{AUDIT} --html a.html --findings a.csv"));
    let copies = &values(&report, "duplicates")["groups"][0];
    assert_eq!((number(&report["datasets"][0]["images"]), length(copies)), (61.0, 2));
    assert_ne!(copies[0], copies[1]);
    sandbox.report("fix split a --out fixed");
    let written = files_under(&sandbox.path("fixed"));
    for name in names {
        assert!(written.iter().any(|file| file.file_name().unwrap().as_bytes() == name));
    }
}
