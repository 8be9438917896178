//! An all-clear needs evidence: what was not read is a finding, and no check is OK about it.

use serde_json::json;

use crate::scenes::USUAL;
use crate::*;

fn checks(report: &Value) -> impl Iterator<Item = (&String, &Value)> {
    report["checks"].as_object().unwrap().iter()
}

fn truncate(file: &Path) {
    let bytes = fs::read(file).unwrap();
    fs::write(file, &bytes[..bytes.len() / 2]).unwrap();
}

impl Sandbox {
    /// Right answers on class folders, as `p.csv`.
    fn perfect_answers(&self, folder: &str) {
        let row = |file: PathBuf| {
            let class = file.parent().unwrap().file_name().unwrap().display();
            format!("{},{class},{class}\n", file.strip_prefix(self.path("")).unwrap().display())
        };
        let rows: String = files_under(&self.path(folder)).into_iter().map(row).collect();
        self.write("p.csv", format!("file,label,prediction\n{rows}"));
    }
}

#[test]
fn no_check_is_ok_about_unreadable_images() {
    let sandbox = Sandbox::new();
    ["d/train", "d/test"].into_iter().for_each(|split| sandbox.photos(split, 80, USUAL));
    sandbox.perfect_answers("d/test");
    let audit = "audit d --fail-on warn";
    let trust = "trust p.csv --train d/train --random-sample --max-error 20%";
    let before = sandbox.report("audit d");
    assert_eq!(before["checks"]["duplicates"]["coverage"], json!({"wanted": 160, "used": 160}));
    assert_eq!(values(&sandbox.report(trust), "verdict")["verdict"], "demonstrated");
    sandbox.write("old.json", before.to_string());

    files_under(&sandbox.path("d/train")).iter().step_by(8).for_each(|file| truncate(file));
    let compare = "compare d/train d/test --features classic --repeats 2 --fail-on warn";
    for line in [audit, compare] {
        let report = sandbox.report_with_status(line, 1);
        assert!(finding_ids(&report)[0].starts_with("files/unreadable"));
        for (name, check) in checks(&report).filter(|(_, check)| check["status"] != "skipped") {
            assert_ne!(check["status"], "ok", "{name}");
            assert_eq!(check["coverage"], json!({"wanted": 160, "used": 150}), "{name}");
        }
    }
    let report = sandbox.report_with_status(trust, 3);
    assert_eq!(report["checks"]["leakage"]["status"], "inconclusive");
    assert_eq!(values(&report, "verdict")["verdict"], "inconclusive");
    sandbox.report_with_status(&format!("{trust} --only score"), 3);

    let gate = format!("{audit} --baseline old.json");
    sandbox.write("old.json", sandbox.report_with_status(&gate, 1).to_string());
    sandbox.report(&gate);
    truncate(&sandbox.path("d/test/lying/0000.jpg"));
    sandbox.report_with_status(&gate, 1);
}

#[test]
fn a_stated_sample_is_all_that_is_wanted() {
    let sandbox = Sandbox::new();
    sandbox.photos("d", 200, USUAL);
    let report = sandbox.report("audit d --sample 100 --only outliers");
    assert_eq!(report["checks"]["outliers"]["coverage"], json!({"wanted": 100, "used": 100}));
}

#[test]
fn a_baseline_catches_labels_that_have_vanished() {
    let sandbox = Sandbox::new();
    sandbox.yolo("set", &[("train", 20), ("val", 10)]);
    fs::remove_file(sandbox.path("set/labels/train/001.txt")).unwrap();
    let line = "audit set/data.yaml --only files --fail-on warn";
    let mut baseline = sandbox.report(line);
    sandbox.write("old.json", baseline.to_string());
    baseline["checks"] = json!({});
    sandbox.write("without-the-check.json", baseline.to_string());
    let found = |baseline: &str, status| {
        sandbox.report_with_status(&format!("{line} --baseline {baseline}.json"), status)
    };
    found("old", 0);
    found("without-the-check", 0);

    fs::remove_file(sandbox.path("set/labels/val/021.txt")).unwrap();
    let report = found("old", 1);
    assert_eq!(report["checks"]["files"]["findings"][0]["paths"], json!(["images/val/021.jpg"]));
    assert_eq!(finding_ids(&found("without-the-check", 1)), ["files/vanished-label-files"]);
    fs::remove_dir_all(sandbox.path("set/labels")).unwrap();
    assert!(finding_ids(&found("old", 1)).contains(&"files/vanished-annotations"));
}

#[test]
fn what_is_left_aside_is_a_finding() {
    const EXPORT: &str =
        r#"[{"image": "/upload/001.jpg", "box": [1]}, {"image": "/upload/002.jpg"}]"#;
    let cases: [(&str, &str, &str, &[&str]); 9] = [
        ("set/data.yaml", "set/masks/val/021.png", "", &["files/unread-masks"]),
        (
            "set/data.yaml",
            "set/data.yaml",
            "train: images/train\nnames: [a, b]",
            &["files/outside-splits"],
        ),
        (
            "set/data.yaml",
            "set/data.yaml",
            "train: images/train\nval: images/val\ntest: x/test\nnc: 2",
            &["files/missing-split/test"],
        ),
        ("set/images", "set/images/val/021.xml", "<shapes/>", &["files/unread-label-files"]),
        ("set/images", "set/images/export.json", EXPORT, &["files/unread-tables"]),
        (
            "set/m.csv",
            "set/m.csv",
            "file,label\nimages/val/021.jpg,a",
            &["files/unread-label-files"],
        ),
        (
            "set/images --metadata set/images/t.csv",
            "set/images/t.csv",
            "file,site\n001.jpg,a\n002.jpg,b",
            &[],
        ),
        ("set/images", "set/images/notes.txt", "Taken in May.", &[]),
        ("set/data.yaml", "set/runs/val/confusion.png", "", &[]),
    ];
    for (data, file, text, expected) in cases {
        let sandbox = Sandbox::new();
        sandbox.yolo("set", &[("train", 20), ("val", 4)]);
        sandbox.write(file, text);
        let report = sandbox.report(&format!("audit {data} --only files,duplicates"));
        let (doubts, found): (Vec<_>, Vec<_>) =
            finding_ids(&report).into_iter().partition(|&id| id == "files/in-doubt");
        assert_eq!(found, expected, "{file}");
        // These could give labels to images that have none.
        let is_doubted = data == "set/images" && !expected.is_empty() || data == "set/m.csv";
        assert_eq!(doubts.len(), usize::from(is_doubted), "{file}");
        assert!(is_doubted || report["checks"]["duplicates"]["status"] == "ok", "{file}");
    }
}

#[test]
fn classes_named_like_masks_are_classes() {
    let sandbox = Sandbox::new();
    for (seed, class) in ["face", "face_mask", "with_mask", "no_masks"].into_iter().enumerate() {
        sandbox.write(format!("d/{class}/1.png"), "");
        crate::scenes::landscape(seed, 32, 32)
            .save(sandbox.path(format!("d/{class}/1.png")))
            .unwrap();
    }
    let report = sandbox.report("audit d --only files --fail-on warn");
    assert_eq!(report["datasets"][0]["images"], 4);
}

#[test]
fn files_that_two_splits_name_are_counted_once_and_leak() {
    let sandbox = Sandbox::new();
    sandbox.yolo("set", &[("train", 30)]);
    sandbox.write("set/data.yaml", "train: images/train\nval: ./images/train/\nnames: [a, b]");
    let mut datasets = vec!["set/data.yaml"];
    #[cfg(unix)]
    {
        sandbox.photos("linked/train", 30, USUAL);
        std::os::unix::fs::symlink("train", sandbox.path("linked/val")).unwrap();
        datasets.push("linked");
    }
    for data in datasets {
        let report = sandbox.report(&format!("audit {data} --only files,leakage,duplicates"));
        assert_eq!(report["datasets"][0]["images"], 30);
        assert_eq!(finding_ids(&report), ["files/shared-splits", "leakage/copies"]);
        assert_eq!(values(&report, "leakage")["share"], 1.0);
        sandbox.report(&format!("fix split {data} --out fixed --force"));
        let mended = sandbox.report("audit fixed --only files,leakage --fail-on warn");
        assert_eq!(mended["datasets"][0]["images"], 30);
    }
}

#[test]
fn only_changes_no_number() {
    let sandbox = Sandbox::new();
    ["d/train", "d/test"].into_iter().for_each(|split| sandbox.photos(split, 90, USUAL));
    let (mut manifest, mut answers) = (String::new(), String::new());
    for (row, file) in files_under(&sandbox.path("d")).iter().enumerate() {
        let name = file.strip_prefix(sandbox.path("")).unwrap().display().to_string();
        let parts: Vec<&str> = name.split('/').collect();
        let site = ["north", "south"][usize::from((row % 4 == 0) == (parts[2] == "lying"))];
        manifest += &format!("{name},{},{},{site}\n", parts[2], parts[1]);
        if parts[1] == "test" {
            answers += &format!("{name},{}\n", if row % 5 == 0 { "lying" } else { parts[2] });
        }
    }
    sandbox.write("m.csv", format!("file,label,split,site\n{manifest}"));
    sandbox.write("p.csv", format!("file,prediction\n{answers}"));
    for line in [
        "audit m.csv --by site",
        "compare d/train d/test --features classic --repeats 2",
        "trust p.csv --data m.csv --by site --field p.csv --features classic",
    ] {
        let whole = sandbox.report(line);
        for (name, check) in checks(&whole).filter(|(_, check)| check["status"] != "skipped") {
            let alone = sandbox.report(&format!("{line} --only {name}"));
            assert_eq!(&alone["checks"][name], check, "{line} --only {name}");
        }
    }
}

#[test]
fn a_verdict_allows_for_the_rows_that_it_could_not_score() {
    let sandbox = Sandbox::new();
    for (unlabelled, verdict, status) in [(5, "conditional", 0), (200, "inconclusive", 3)] {
        let rows = [("a,a", 490), ("b,b", 490), ("a,b", 20), (",a", unlabelled)];
        sandbox.table("p.csv", "label,prediction", &rows);
        let report = sandbox.report_with_status("trust p.csv --max-error 10%", status);
        assert_eq!(values(&report, "verdict")["verdict"], verdict);
        let coverage = json!({"wanted": 1000 + unlabelled, "used": 1000});
        assert_eq!(report["checks"]["score"]["coverage"], coverage);
    }
}

#[test]
fn a_training_split_demonstrates_nothing() {
    let sandbox = Sandbox::new();
    sandbox.photos("d/train", 60, USUAL);
    sandbox.photos("other", 20, USUAL);
    sandbox.perfect_answers("d/train");
    let line = "trust p.csv --data d --random-sample --max-error 10% --only leakage";
    let report = sandbox.report(line);
    assert_eq!(length(&values(&report, "leakage")["leaked"]), 60);
    assert_eq!(values(&report, "verdict")["verdict"], "conditional");
    let report = sandbox.report(&format!("{line} --train other"));
    assert_eq!(values(&report, "verdict")["verdict"], "demonstrated");
}

#[test]
fn no_check_is_ok_about_what_its_input_does_not_say() {
    let sandbox = Sandbox::new();
    sandbox.photos("d", 80, USUAL);
    // The cells of a row, by its number, after the file's name.
    type Cells = fn(usize) -> String;
    let cases: [(&str, &str, &str, Cells); 6] = [
        ("people", "has_people", "", |n| ["no", "maybe"][usize::from(n == 0)].into()),
        ("vocabulary", "label", "", |n| ["猫", "犬"][n % 2].into()),
        ("class-balance", "label", "", |n| if n < 5 { "" } else { ["a", "b"][n % 2] }.into()),
        ("chronology", "date", "", |n| if n < 45 { "" } else { "2020-01-01" }.into()),
        ("sources", "camera", "", |n| if n < 60 { String::new() } else { format!("c{n}") }),
        ("leakage", "split,visit", "--cluster visit", |n| {
            format!(
                "{},{}",
                ["train", "test"][n % 2],
                if n < 4 { String::new() } else { n.to_string() }
            )
        }),
    ];
    for (check, header, flags, cells) in cases {
        let row = |(n, file): (usize, &PathBuf)| format!("{},{}\n", file.display(), cells(n));
        let rows: String = files_under(&sandbox.path("d")).iter().enumerate().map(row).collect();
        sandbox.write("m.csv", format!("file,{header}\n{rows}"));
        let report = sandbox.report(&format!("audit m.csv --only {check} {flags}"));
        assert_eq!(report["checks"][check]["status"], "inconclusive", "{}", report["checks"]);
    }
}

#[test]
fn no_check_is_ok_about_pixels_that_it_lacks() {
    let sandbox = Sandbox::new();
    let rows = ["a,north,no", "a,south,no", "b,north,no", "b,south,no"].map(|row| (row, 200));
    sandbox.manifest("m.csv", "label,site,has_people", &rows);
    let report = sandbox.report("audit m.csv");
    for check in ["files", "shortcuts", "people"] {
        assert_eq!(report["checks"][check]["status"], "inconclusive", "{check}");
    }
}

#[test]
fn groups_too_small_to_weigh_rule_out_no_amplification() {
    let sandbox = Sandbox::new();
    let rows = [("a,a,x", 10), ("b,a,x", 5), ("a,b,y", 5), ("b,b,y", 10)];
    sandbox.table("p.csv", "label,prediction,site", &rows);
    let report = sandbox.report("trust p.csv --by site");
    assert_eq!(report["checks"]["amplification"]["status"], "inconclusive");
}

#[test]
fn training_data_is_searched_wherever_it_lies() {
    let sandbox = Sandbox::new();
    sandbox.photos("d/extra", 40, USUAL);
    sandbox.photos("d/train", 20, USUAL);
    sandbox.perfect_answers("d/extra");
    let trust = |rest: &str, status| {
        sandbox.report_with_status(
            &format!("trust {rest} --random-sample --max-error 20% --only leakage"),
            status,
        )
    };
    assert_eq!(values(&trust("p.csv --train d", 3), "leakage")["share"], 1.0);

    let table = fs::read_to_string(sandbox.path("p.csv")).unwrap();
    let rows = table.lines().skip(1).map(|row| format!("{row},train\n{row},test\n"));
    sandbox.write("both.csv", format!("file,label,prediction,split\n{}", rows.collect::<String>()));
    assert_eq!(values(&trust("both.csv", 3), "leakage")["share"], 1.0);

    sandbox.write("d/train/lying.zip", "what the folder beside it was unpacked from");
    trust("p.csv --train d/train", 0);
    sandbox.write("d/train/batch2.zip", "more images");
    assert_eq!(trust("p.csv --train d/train", 3)["checks"]["leakage"]["status"], "inconclusive");
    assert_eq!(
        finding_ids(&sandbox.report("audit d/train --only files")),
        ["files/unread-containers"]
    );
}

#[test]
fn misplaced_label_files_make_no_negatives_silently() {
    for (from, to) in
        [("labels/val", "labels/valid"), ("labels/val/021.txt", "labels/val/021.jpg.txt")]
    {
        let sandbox = Sandbox::new();
        sandbox.yolo("set", &[("train", 20), ("val", 10)]);
        fs::rename(sandbox.path("set").join(from), sandbox.path("set").join(to)).unwrap();
        let report = sandbox.report("audit set/data.yaml --only files");
        assert_eq!(finding_ids(&report), ["files/in-doubt", "files/unread-label-files"], "{to}");
        sandbox.assert_refused("fix split set/data.yaml --out new", "--drop-unread");
    }
}
