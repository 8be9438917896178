//! `inspect` shows how a dataset is read, and a doubt about that holds the other commands back.

use serde_json::json;

use crate::scenes::USUAL;
use crate::*;

fn next_command(screen: &str) -> &str {
    screen.lines().last().unwrap().strip_prefix("Next: secondpoll ").unwrap()
}

fn page(sandbox: &Sandbox, line: &str) -> String {
    let run = sandbox.run(&format!("{line} --html page.html"));
    assert_ne!(run.status, 2, "{}", run.err);
    fs::read_to_string(sandbox.path("page.html")).unwrap()
}

#[test]
fn it_counts_each_class_by_split_and_decodes_no_photo() {
    let sandbox = Sandbox::new();
    sandbox.photos("my data/train", 9, USUAL);
    sandbox.photos("my data/test", 4, USUAL);
    // Decoding would show that this one is cut short.
    let whole = fs::read(sandbox.path("my data/test/lying/0000.jpg")).unwrap();
    sandbox.write("my data/test/lying/cut.jpg", &whole[..40]);
    let report = sandbox.report("inspect 'my data'");
    assert_eq!(
        report["inspection"]["classes"],
        json!({"lying": {"train": 5, "test": 3}, "standing": {"train": 4, "test": 2}})
    );
    assert_eq!(report["checks"], json!({}));
    assert_eq!(report["datasets"][0]["skipped"], json!([]));
    let audit = sandbox.report(next_command(&sandbox.run("inspect 'my data'").out));
    assert_eq!(length(&audit["datasets"][0]["skipped"]), 1);
    sandbox.assert_refused("inspect 'my data' --only leakage", "runs no check");
}

#[test]
fn many_classes_fit_the_screen_and_the_next_command_reads_alike() {
    let sandbox = Sandbox::new();
    let row =
        |i: usize| format!("{i}.jpg,kind {},{},north\n", i % 90, ["train", "test"][i / 90 % 2]);
    sandbox.write(
        "m.csv",
        format!("shot,the kind,split,site\n{}", String::from_iter((0..360).map(row))),
    );
    let line = "inspect m.csv --file shot --label 'the kind' --format manifest";
    let screen = sandbox.run(line).out;
    assert!(screen.lines().count() <= 40 && screen.contains("more classes)"), "{screen}");
    assert!(screen.contains("Attributes: site."), "{screen}");
    assert_eq!(sandbox.run(&format!("{line} --verbose")).out.matches("  kind ").count(), 90);
    assert_eq!(sandbox.report(next_command(&screen))["datasets"], sandbox.report(line)["datasets"]);
}

#[test]
fn the_sheet_shows_every_split_and_class_and_follows_the_seed() {
    let sandbox = Sandbox::new();
    sandbox.photos("d/train", 200, USUAL);
    sandbox.photos("d/test", 4, USUAL);
    let rare = fs::read(sandbox.path("d/test/lying/0000.jpg")).unwrap();
    for split in ["train", "test"] {
        sandbox.write(format!("d/{split}/<rare>/1.jpg"), &rare);
    }
    let sheet = page(&sandbox, "inspect d");
    assert_eq!(sheet.matches("<img").count(), 48);
    assert_eq!(sheet.matches("alt=\"test/").count(), 5);
    assert!(sheet.contains("alt=\"train/&lt;rare&gt;/1.jpg") && !sheet.contains("<rare>"));
    assert_eq!(page(&sandbox, "inspect d --threads 1"), sheet);
    let shown =
        |page: &str| Vec::from_iter(page.split("alt=").skip(1).map(|rest| rest[..20].to_owned()));
    assert_ne!(shown(&page(&sandbox, "inspect d --seed 1")), shown(&sheet));
}

#[test]
fn the_sheet_draws_boxes_and_masks_where_they_are() {
    let sandbox = Sandbox::new();
    sandbox.scenes("scenes", 2);
    // The road is the lower left quarter, so its first row of cells begins half-way down.
    let sheet = page(&sandbox, "inspect scenes");
    assert_eq!(sheet.matches("d=\"M0.0 50.0H50.0V51.6H0.0Z").count(), 2);
    let boxes = "file,label,xmin,ymin,xmax,ymax\nscenes/images/0.png,cone,4,10,20,40\n";
    sandbox.write("boxes.csv", boxes);
    let sheet = page(&sandbox, "inspect boxes.csv");
    assert!(sheet.contains("d=\"M10.0 25.0H50.0V100.0H10.0Z") && sheet.contains(">cone</b>"));
}

/// Its classes lie below two sites, which could be the classes as well. Its test images have all leaked.
fn in_doubt() -> Sandbox {
    let sandbox = Sandbox::new();
    for site in ["north", "south"] {
        sandbox.photos(&format!("d/train/{site}"), 60, USUAL);
    }
    for file in files_under(&sandbox.path("d/train")).iter().step_by(2) {
        sandbox.write(file.to_string_lossy().replace("/train/", "/test/"), fs::read(file).unwrap());
    }
    sandbox
}

const LAYOUT: &str = "--layout '{split}/*/{label}/*'";

#[test]
fn a_doubt_comes_first_and_the_next_command_settles_it() {
    let sandbox = in_doubt();
    let run = sandbox.run("inspect d");
    assert!(
        run.status == 3 && run.out.contains("IN DOUBT") && run.out.contains(LAYOUT),
        "{}",
        run.out
    );
    let settled = sandbox.report(next_command(&run.out));
    assert_eq!(settled["datasets"][0]["classes"], json!({"lying": 90, "standing": 90}));
    let screen = sandbox.run("audit d").out;
    assert!(screen.lines().count() <= 40, "{screen}");
    assert!(
        screen.lines().any(|line| line.contains("In doubt") && line.contains(LAYOUT)),
        "{screen}"
    );
    assert_eq!(next_command(&screen), next_command(&run.out));
    assert!(!screen.contains("fix split d"), "{screen}");
}

#[test]
fn nothing_is_priced_and_no_check_of_labels_passes_while_they_are_in_doubt() {
    let sandbox = in_doubt();
    let is_priced = |report: &Value| {
        report["priorities"]
            .as_array()
            .unwrap()
            .iter()
            .any(|priority| priority.get("cost").is_some())
    };
    let passed = |report: &Value| {
        let checks = report["checks"].as_object().unwrap().iter();
        Vec::from_iter(
            checks.filter(|(_, check)| check["status"] == "ok").map(|(name, _)| name.clone()),
        )
    };
    let settled = sandbox.report(&format!("audit d {LAYOUT}"));
    assert!(is_priced(&settled) && passed(&settled).contains(&"class-balance".into()));
    sandbox.photos("e", 60, USUAL);
    for line in ["audit d", "audit d --only leakage", "compare d e --features classic --repeats 1"]
    {
        let report = sandbox.report(line);
        let first = &report["priorities"][0];
        assert!(
            first["findings"][0].as_str().unwrap().starts_with("files/in-doubt"),
            "{line}: {first}"
        );
        assert!(
            first["action"].as_str().unwrap().contains(LAYOUT) && !is_priced(&report),
            "{line}"
        );
        assert!(
            passed(&report).iter().all(|name| ["geography", "provenance"].contains(&&**name)),
            "{line}"
        );
    }
    let report = sandbox.report("audit d");
    let balance = &report["checks"]["class-balance"];
    assert!(
        balance["status"] == "inconclusive"
            && balance["summary"].as_str().unwrap().contains(LAYOUT)
    );
    assert!(finding_ids(&report).contains(&"leakage/copies"));
}

#[test]
fn a_models_accuracy_is_no_pass_on_labels_in_doubt() {
    let sandbox = Sandbox::new();
    crate::examine::model(&sandbox, "m.onnx", "Relu", &[("names", "['blue', 'red']")]);
    for number in 0..80 {
        let (class, channel) = [("blue", 2), ("red", 0)][number % 2];
        let mut picture = crate::scenes::landscape(number, 32, 32);
        picture.pixels_mut().for_each(|pixel| pixel[channel] = 255);
        let folder = sandbox.path(format!("d/{class}/{}", ["matt", "shiny"][number / 2 % 2]));
        fs::create_dir_all(&folder).unwrap();
        picture.save(folder.join(format!("{number}x.png"))).unwrap();
    }
    let line = "examine m.onnx d --only accuracy";
    let status = |report: Value| report["checks"]["accuracy"]["status"].clone();
    assert_eq!(status(sandbox.report(&format!("{line} --layout '{{label}}/*/*'"))), "ok");
    assert_eq!(
        status(sandbox.report_with_status(&format!("{line} --fail-on fail"), 3)),
        "inconclusive"
    );
}

#[test]
fn no_gate_passes_and_nothing_is_written_while_there_is_a_doubt() {
    let sandbox = in_doubt();
    sandbox.run("audit d --json accepted.json");
    for gate in ["--max-cost 99%", "--fail-on warn", "--fail-on fail --skip files"] {
        sandbox.report_with_status(&format!("audit d --baseline accepted.json {gate}"), 3);
    }
    sandbox.report_with_status("datasheet d --out sheet --only provenance --fail-on fail", 3);
    for line in ["fix split d", "fix augment d --drop-unread", "train d --features classic"] {
        sandbox.assert_refused(&format!("{line} --out new"), LAYOUT);
        assert!(!sandbox.path("new").exists());
    }
    sandbox.report(&format!("fix split d {LAYOUT} --out new"));
}

#[test]
fn unexplained_files_are_named_and_shown_and_can_be_dropped() {
    let sandbox = Sandbox::new();
    sandbox.photos("d", 40, USUAL);
    for (number, file) in files_under(&sandbox.path("d")).iter().enumerate() {
        fs::rename(file, file.with_file_name(format!("{number}x.jpg"))).unwrap();
        sandbox.write(file.with_file_name(format!("{number}x.mat")), "MATLAB 5.0");
    }
    let report = sandbox.report_with_status("inspect d", 3);
    assert_eq!(report["datasets"][0]["inventory"], json!({"images": 40, "unexplained": 40}));
    assert_eq!(length(&report["inspection"]["unexplained"]), 40);
    assert!(sandbox.run("inspect d").out.contains("40  unexplained, such as lying/0x.mat"));
    sandbox.assert_refused("fix split d --out new", "--drop-unread");
    sandbox.report("fix split d --out new --drop-unread");

    sandbox.scenes("scenes", 12);
    fs::copy(sandbox.path("scenes/masks/0.png"), sandbox.path("scenes/masks/stray.png")).unwrap();
    let sheet = page(&sandbox, "inspect scenes");
    assert!(sheet.contains("Unexplained images") && sheet.contains("alt=\"masks/stray.png"));
}
