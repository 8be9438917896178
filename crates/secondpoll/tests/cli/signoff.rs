//! From a folder to a document to sign, and whether that still holds.

use crate::dense::objects;
use crate::*;

impl Sandbox {
    fn append(&self, name: &str, text: &str) {
        self.write(name, [fs::read(self.path(name)).unwrap(), text.into()].concat());
    }

    #[track_caller]
    pub fn assert_changed(&self, line: &str, names: &[&str]) {
        let report =
            self.report_with_status(&format!("{line} --verify"), i32::from(!names.is_empty()));
        assert_eq!(values(&report, "signoff")["changed"], serde_json::json!(names));
    }
}

#[test]
fn a_classifier_is_signed_off_and_every_change_is_named() {
    let (sandbox, line) = (Sandbox::new(), "signoff sample/example/secondpoll.toml --out sample");
    let report = sandbox.report("signoff --demo --out sample");
    assert_eq!(report["verdict"], "conditional");
    let summary = fs::read_to_string(sandbox.path("sample/signoff.md")).unwrap();
    assert!(summary.contains("45 of 750 test images"), "{summary}");
    sandbox.assert_changed(line, &[]);
    sandbox.append("sample/example/secondpoll.toml", "# A remark.\n");
    sandbox.assert_changed(line, &[]);
    sandbox.append("sample/example/test.csv", "\n");
    sandbox.assert_changed(line, &["predictions"]);
    fs::remove_file(&files_under(&sandbox.path("sample/example/data/train"))[0]).unwrap();
    sandbox.append("sample/example/secondpoll.toml", "min-gamma = 3\n");
    sandbox.assert_changed(line, &["data", "predictions", "settings"]);
}

#[test]
fn a_segmenter_and_a_detector_go_from_init_to_their_verdicts() {
    let sandbox = Sandbox::new();
    sandbox.scenes("roads/data", 60);
    sandbox.masks("roads/predicted", 60, |image| image as u32 % 3);
    assert!(sandbox.run("init roads").out.contains("min-miou"));
    sandbox.assert_refused("init roads", "--force");
    let line = "signoff roads/secondpoll.toml";
    assert_eq!(sandbox.report_with_status(line, 3)["verdict"], "inconclusive");
    sandbox.append("roads/secondpoll.toml", "min-miou = \"60%\"\n");
    assert_eq!(sandbox.report(line)["verdict"], "conditional");

    let truths = objects(60, &mut learn::random(0, "boxes"));
    let found = Vec::from_iter(truths.iter().step_by(2).map(|&truth| (truth, 0.9)));
    sandbox.detected(60, &truths, &found);
    sandbox.write(
        "cars.toml",
        "data = 'truth.json'\npredictions = 'results.json'\n[trust]\nmin_map = 0.9",
    );
    assert_eq!(sandbox.report_with_status("signoff cars.toml --out cars", 1)["verdict"], "failed");
    assert!(fs::read_to_string(sandbox.path("cars/signoff.xml")).unwrap().contains("<failure"));
}

#[test]
fn a_wrong_key_is_refused_with_the_right_one() {
    let sandbox = Sandbox::new();
    sandbox.assert_refused("signoff", "secondpoll init");
    for (text, cause) in [
        ("dta = 'd'", "did you mean `data`"),
        ("data = 'd'\n[trust]\nmax-eror = 0.1", "did you mean `max-error`"),
        ("data = 'd'\n[audit]\nmax-error = 0.1", "under [trust]"),
        ("data = 'd'\n[trusts]", "did you mean `trust`"),
        ("data = 'd'\n[trust]\nmax-error = 5%", "line 3"),
        ("data = 'd'\nversion = 2", "update secondpoll"),
    ] {
        sandbox.write("secondpoll.toml", text);
        sandbox.assert_refused("signoff", cause);
    }
}
