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
    sandbox.detected(
        60,
        &truths,
        &Vec::from_iter(truths.iter().step_by(2).map(|&truth| (truth, 0.9))),
    );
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
        ("data = 'd'\n[document]\nsigner = 'A'", "did you mean `signers`"),
        ("data = 'd'\n[document]\nmodel = 2.10", "`model` of [document] needs text in quotes"),
        ("data = 'd'\ntitle = 'A'", "move it under [document]"),
        ("predictions = 'p.csv'\nmodel = 'm.onnx'", "data = \"PATH\""),
        ("[trust]", "or predictions ="),
    ] {
        sandbox.write("secondpoll.toml", text);
        sandbox.assert_refused("signoff", cause);
    }
}

/// A folder with nothing but a table: two sites, of which the east misses a fifth of its cancers.
fn with_predictions_alone() -> Sandbox {
    let sandbox = Sandbox::new();
    let rows = [
        ("cancer,cancer,north", 99),
        ("cancer,benign,north", 1),
        ("cancer,cancer,east", 80),
        ("cancer,benign,east", 20),
        ("benign,benign,north", 196),
        ("benign,cancer,north", 4),
        ("benign,benign,east", 194),
        ("benign,cancer,east", 6),
    ];
    sandbox.table("test.csv", "label,prediction,site", &rows);
    sandbox
}

impl Sandbox {
    /// Returns one form of the document in `folder`, up to the end of its first page.
    pub fn first_page(&self, folder: &str, form: &str) -> String {
        let text = fs::read_to_string(self.path(format!("{folder}/signoff.{form}"))).unwrap();
        let body = text.rsplit("</style>").next().unwrap();
        body.split("</section>").next().unwrap().into()
    }
}

#[test]
fn predictions_alone_go_from_init_to_a_whole_document() {
    let sandbox = with_predictions_alone();
    assert!(sandbox.run("init").out.contains("predictions  test.csv"));
    sandbox.append("secondpoll.toml", "max-error = '10%'\n");
    let report = sandbox.report("signoff");
    assert_eq!(report["verdict"], "conditional");
    assert_eq!(Vec::from_iter(report["sections"].as_object().unwrap().keys()), ["trust"]);
    for form in ["html", "md"] {
        let page = sandbox.first_page("signoff", form);
        assert!(page.contains("without the dataset or the model"), "{page}");
        assert_eq!(page.matches("Not stated.").count(), 4, "{page}");
    }
    sandbox.assert_changed("signoff", &[]);
    sandbox.append("test.csv", "benign,benign,east\n");
    sandbox.assert_changed("signoff", &["predictions"]);
}

#[test]
fn the_authors_words_are_text_in_every_form_and_are_verified() {
    let sandbox = with_predictions_alone();
    let settings = r#"predictions = "test.csv"
[document]
title = "Triage <b>2.1</b>"
model = "/models/a/net.onnx"
Intended_Use = """
Sorts *scans*
for [review](x) | by "staff"."""
population = "Adults, see https://bob:SECRET@example.org/p?key=SECRET"
reference-standard = " "
signers = ["Dr. <i>Ng</i>", "Head of quality"]
[trust]
max-error = "10%"
"#;
    sandbox.write("secondpoll.toml", settings);
    let screen = sandbox.run("signoff").out;
    assert!(screen.contains("Triage <b>2.1</b>: conditional") && screen.contains("Ng</i>; Head"));
    let record: Value = serde_json::from_str(&sandbox.first_page("signoff", "json")).unwrap();
    assert_eq!(record["document"]["intended_use"], "Sorts *scans* for [review](x) | by \"staff\".");
    assert!(!sandbox.text_under("signoff").contains("SECRET"));
    for (form, texts) in [
        ("html", ["Triage &lt;b&gt;2.1", "Dr. &lt;i&gt;Ng", "by &quot;staff&quot;"]),
        ("xml", ["Triage &lt;b&gt;2.1", "Dr. &lt;i&gt;Ng", "by &quot;staff&quot;"]),
        (
            "md",
            [r"Triage \<b\>2.1", r"| Dr. \<i\>Ng\</i\> | | | |", r"\*scans\* for \[review\](x) \|"],
        ),
    ] {
        let page = sandbox.first_page("signoff", form);
        for text in texts.into_iter().chain(["/models/a/net.onnx", "Adults", "Head of quality"]) {
            assert!(page.contains(text), "{text}: {page}");
        }
        assert_eq!(page.matches("Not stated.").count(), 1, "{page}");
    }
    assert_eq!(sandbox.first_page("signoff", "html").matches(">Signature<").count(), 2);

    for (before, after, changed) in [
        ("*scans*\nfor", "*scans*  for", &[][..]),
        ("models/a", "models/b", &["settings"]),
        ("\" \"", "'Biopsy'", &["settings"]),
        (", \"Head of quality\"", "", &["settings"]),
    ] {
        sandbox.write("secondpoll.toml", settings.replace(before, after));
        sandbox.assert_changed("signoff", changed);
    }
    sandbox.write("secondpoll.toml", "predictions = 'test.csv'\n[document]\nsigners = 'Ng, QA'");
    assert_eq!(sandbox.report_with_status("signoff", 3)["document"]["signers"][0], "Ng, QA");
}

#[test]
fn the_section_that_init_comments_out_can_be_switched_on() {
    let sandbox = with_predictions_alone();
    sandbox.run("init");
    let written = fs::read_to_string(sandbox.path("secondpoll.toml")).unwrap();
    let (before, section) = written.split_once("# [document]").unwrap();
    let (section, after) = section.split_once("[audit]").unwrap();
    let section = section.replace("\n# ", "\n");
    sandbox.write("secondpoll.toml", format!("{before}[document]{section}[audit]{after}"));
    let report = sandbox.report_with_status("signoff", 3);
    assert_eq!(report["document"].as_object().unwrap().len(), 6);
}
