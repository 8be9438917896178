//! What the releases wrote still opens, and what they offered is still there. The scripts in
//! `tests/released` had each release write its files.

use crate::*;

fn released(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/released").join(name)
}

/// With the files that `tests/released/make` had that release write.
fn with_stored_files() -> Sandbox {
    unpacked("stored.zip")
}

fn unpacked(archive: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let archive = fs::File::open(released(archive)).unwrap();
    zip::ZipArchive::new(archive).unwrap().extract(sandbox.path("")).unwrap();
    sandbox
}

#[test]
fn every_flag_is_still_there() {
    let sandbox = Sandbox::new();
    for line in fs::read_to_string(released("flags.txt")).unwrap().lines() {
        let (command, flags) = line.split_once(':').unwrap();
        let help = sandbox.run(&format!("{command} --help")).out;
        let offered: Vec<&str> = help.split([' ', '\n', ',', '[']).collect();
        for flag in flags.split_whitespace() {
            assert!(offered.contains(&flag), "{command} has lost {flag}");
        }
    }
}

#[test]
fn its_baseline_accepts_what_it_found() {
    let sandbox = with_stored_files();
    let line = "audit data --fail-on warn --baseline baseline.json";
    let known = sandbox.report(line)["baseline"]["known"].to_string();
    assert!(known.contains("leakage/copies") && known.contains("files/unreadable"), "{known}");
    fs::copy(sandbox.path("data/train/disc/1.png"), sandbox.path("data/test/disc/new.png"))
        .unwrap();
    sandbox.report_with_status(line, 1);
}

#[test]
fn its_cache_changes_no_result() {
    let sandbox = with_stored_files();
    let (warm, cold) = (sandbox.report("audit data"), sandbox.report("audit data --cache new"));
    crate::cache::assert_same_results(&warm, &cold);
}

#[test]
fn its_sampling_plan_gives_a_verdict() {
    let sandbox = with_stored_files();
    // All its images are discs, so a constant answer would do as well.
    let verdict =
        sandbox.assert_blocked("trust labelled.csv --max-error 10%", &["Always answering"]);
    assert_eq!(
        (&verdict["conditions"][0]["status"], length(&verdict["blockers"])),
        (&"holds".into(), 1)
    );
    let plan = fs::read_to_string(sandbox.path("labelled.csv")).unwrap();
    sandbox.write("labelled.csv", plan.replacen("disc,disc", "square,square", 40));
    let report = sandbox.report("trust labelled.csv --max-error 10%");
    assert_eq!(values(&report, "verdict")["verdict"], "demonstrated");
    assert_eq!(values(&report, "score")["n"], 80);
}

#[test]
fn the_plans_of_version_2_demonstrate_a_target() {
    let sandbox = Sandbox::new();
    for (name, rows) in [("guided-in-rounds.csv", 59), ("clustered.csv", 80)] {
        fs::copy(released("plans").join(name), sandbox.path(name)).unwrap();
        let report = sandbox.report(&format!("trust {name} --max-error 15%"));
        assert_eq!(values(&report, "verdict")["verdict"], "demonstrated");
        assert_eq!(values(&report, "verdict")["population"]["size"], 400);
        assert_eq!(values(&report, "score")["n"], rows);
    }
}

#[test]
fn its_datasheet_still_matches_and_keeps_its_answers() {
    let sandbox = with_stored_files();
    sandbox.report("datasheet data --out sheet --check");
    sandbox.report("datasheet data --out sheet");
    let written = fs::read_to_string(sandbox.path("sheet/DATASHEET.md")).unwrap();
    assert!(written.contains("To tell discs from squares."));
    fs::remove_file(sandbox.path("data/train/disc/1.png")).unwrap();
    sandbox.report_with_status("datasheet data --out sheet --check", 1);
}

#[test]
fn sign_offs_of_version_1_verify_what_they_recorded_and_can_be_renewed() {
    let (sandbox, table) = (unpacked("signed.zip"), "signoff table.toml --out table");
    sandbox.assert_changed("signoff", &[]);
    sandbox.assert_changed(table, &[]);
    sandbox.write("config.json", r#"{"classes": ["red", "green"], "mean": 0, "std": 1.0}"#);
    sandbox.write("synonyms.txt", "scarlet = red\n");
    sandbox.assert_changed("signoff", &["model"]);
    sandbox.assert_changed(table, &["synonyms.txt"]);
    fs::remove_file(sandbox.path("data/train/green/copy.png")).unwrap();
    assert_eq!(sandbox.report("signoff")["document_version"], 2);
    sandbox.assert_changed("signoff", &[]);
    sandbox.assert_changed(table, &["data", "synonyms.txt"]);
}

#[test]
fn a_list_that_version_1_passed_over_does_not_change_what_it_signed() {
    let sandbox = unpacked("signed.zip");
    let tested = super::files_under(&sandbox.path("data/test"));
    let names = tested.iter().map(|file| format!("{}\n", file.file_name().unwrap().display()));
    sandbox.write("data/test.txt", String::from_iter(names));
    assert_eq!(sandbox.report("inspect data")["datasets"][0]["inventory"]["annotations"], 1);
    sandbox.assert_changed("signoff", &[]);
    fs::copy(&tested[0], &tested[1]).unwrap();
    sandbox.assert_changed("signoff", &["data"]);
}

#[test]
fn its_review_decisions_are_applied() {
    let report =
        unpacked("signed.zip").report("fix review data --decisions decisions.csv --out new");
    let done = values(&report, "review");
    assert_eq!(done["dropped"][0], "train/green/copy.png");
    assert_eq!(done["relabelled"].as_object().unwrap().values().collect::<Vec<_>>(), ["red"]);
}

#[test]
fn the_rust_api_keeps_its_signatures() {
    fn is_an_error<E: std::error::Error + Send + Sync + 'static>() {}
    is_an_error::<secondpoll::Error>();
    let _: fn(Vec<std::ffi::OsString>) -> u8 = secondpoll::main;
    let report: secondpoll::Report = secondpoll::run(["plan", "--max-error", "5%"]).unwrap();
    let (json, text, status): (String, String, u8) =
        (report.to_json(), report.to_text(), report.exit_status());
    assert!(json.contains("\"trials\": 59") && text.contains("59") && status == 0);
}
