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
