use std::process::Stdio;
use std::time::Duration;

use serde_json::json;

use crate::scenes::USUAL;
use crate::*;

const COMPARE: &str = "compare a b --features classic --repeats 2";

fn two_datasets(count: usize) -> Sandbox {
    let sandbox = Sandbox::new();
    ["a", "b"].iter().for_each(|name| sandbox.photos(name, count, USUAL));
    sandbox
}

#[track_caller]
pub fn assert_same_results(a: &Value, b: &Value) {
    assert_eq!((&a["datasets"], &a["checks"]), (&b["datasets"], &b["checks"]));
}

#[test]
fn a_second_run_decodes_only_what_changed() {
    let sandbox = two_datasets(30);
    // Lets the files settle, so that the cache trusts their times.
    std::thread::sleep(Duration::from_millis(2100));
    let cold = sandbox.report(&format!("{COMPARE} --threads 1"));
    let warm = sandbox.report(&format!("{COMPARE} --threads 3"));
    assert_eq!(
        (&cold["scan"]["decoded"], &warm["scan"]),
        (&json!(60), &json!({"decoded": 0, "cached": 60}))
    );
    assert_same_results(&cold, &warm);

    let file = sandbox.path("a/lying/0000.jpg");
    let (mut bytes, modified) =
        (fs::read(&file).unwrap(), file.metadata().unwrap().modified().unwrap());
    // The pixel density, which changes neither the size nor the picture.
    bytes[15] += 1;
    fs::write(&file, bytes).unwrap();
    fs::File::options().write(true).open(&file).unwrap().set_modified(modified).unwrap();
    fs::rename(sandbox.path("b/lying/0000.jpg"), sandbox.path("b/lying/moved.jpg")).unwrap();
    assert_eq!(sandbox.report(COMPARE)["scan"]["decoded"], 1);
    assert_eq!(files_under(&sandbox.path("a")).len(), 30);
}

#[test]
fn only_the_features_that_a_run_needs_are_computed() {
    let sandbox = two_datasets(20);
    sandbox.report(&format!("{COMPARE} --only leave-one-out"));
    let shelves = format!("{:?}", files_under(&sandbox.path("cache")));
    assert!(
        shelves.contains("gist") && !shelves.contains("texture") && !shelves.contains("preview")
    );
}

#[test]
fn damaged_segments_are_rebuilt() {
    let sandbox = two_datasets(30);
    let before = sandbox.report(COMPARE);
    for (i, segment) in files_under(&sandbox.path("cache")).iter().enumerate() {
        let mut bytes = fs::read(segment).unwrap();
        match i % 3 {
            0 => bytes.truncate(bytes.len() / 2),
            1 => *bytes.last_mut().unwrap() ^= 1,
            _ => bytes.fill(0xff),
        }
        fs::write(segment, bytes).unwrap();
    }
    assert_same_results(&before, &sandbox.report(COMPARE));
    assert_eq!(sandbox.report(COMPARE)["scan"]["decoded"], 0);
}

#[test]
fn two_runs_share_a_cache() {
    let sandbox = two_datasets(60);
    let [first, second] = std::thread::scope(|scope| {
        [(); 2].map(|()| scope.spawn(|| sandbox.report(COMPARE))).map(|run| run.join().unwrap())
    });
    assert_same_results(&first, &second);
    assert_eq!(sandbox.report(COMPARE)["scan"]["decoded"], 0);
}

#[test]
fn a_killed_run_keeps_what_it_had_published() {
    let sandbox = two_datasets(700);
    let line = "compare a b --features classic --repeats 1 --only leave-one-out";
    let mut run =
        sandbox.command(&format!("{line} --threads 1")).stdout(Stdio::null()).spawn().unwrap();
    let published =
        || files_under(&sandbox.path("cache")).into_iter().find(|file| file.extension().is_some());
    while published().is_none() && run.try_wait().unwrap().is_none() {
        std::thread::sleep(Duration::from_millis(2));
    }
    run.kill().unwrap();
    run.wait().unwrap();
    let kept = published().unwrap();
    assert_same_results(&sandbox.report(line), &sandbox.report(&format!("{line} --cache fresh")));
    assert!(kept.exists());
}

#[test]
fn a_cache_that_cannot_be_written_costs_only_a_warning() {
    let sandbox = two_datasets(20);
    sandbox.write("cache", "a file in the way");
    let run = sandbox.run(COMPARE);
    assert_eq!(run.status, 0);
    assert!(run.err.contains("cannot be written"), "{}", run.err);
}

#[test]
fn the_cache_is_shown_and_trimmed_without_changing_a_result() {
    let sandbox = Sandbox::new();
    assert!(sandbox.run("cache").out.contains("is empty"));
    sandbox.scenes("data", 60);
    let before = sandbox.report("audit data");
    sandbox.write("cache/notes.txt", "not ours");
    let bytes = || {
        files_under(&sandbox.path("cache"))
            .iter()
            .map(|file| file.metadata().unwrap().len())
            .sum::<u64>()
    };
    assert!(sandbox.run("cache").out.contains("fingerprints"));
    for most in [bytes() / 2, 0] {
        assert!(sandbox.run(&format!("cache --trim {most}B")).out.starts_with("Removed"));
        assert!(bytes() <= most + 8 && sandbox.path("cache/notes.txt").exists());
        assert_eq!(sandbox.report("audit data")["checks"], before["checks"]);
    }
    sandbox.assert_refused("cache --trim lots", "--trim");
}
