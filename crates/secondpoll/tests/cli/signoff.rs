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
        assert!(page.contains("rests on the predictions alone"), "{page}");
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

/// Returns the cells of the Markdown page's requirements.
fn requirement_rows(sandbox: &Sandbox) -> Vec<Vec<String>> {
    let page = sandbox.first_page("signoff", "md");
    let cells =
        |row: &str| row.trim_matches('|').split('|').map(|cell| cell.trim().into()).collect();
    page.lines().filter(|line| line.starts_with("| The ")).map(cells).collect()
}

#[test]
fn each_requirement_has_a_row_with_its_bound_its_sample_and_its_groups() {
    let sandbox = with_predictions_alone();
    let keys = "predictions = 'test.csv'\n[trust]\npositive = 'cancer'\nby = 'site'\n";
    sandbox.write("secondpoll.toml", format!("{keys}require = ['specificity >= 90.25%']"));
    let line = "signoff --require sensitivity>=88.5% --require precision[each]>=50%";
    let report = sandbox.report_with_status(line, 3);
    assert_eq!(length(&values(&report, "verdict")["requirements"]), 4);
    let rows = requirement_rows(&sandbox);
    // SciPy: beta.ppf(0.05, 390, 11) is 0.958, beta.ppf(0.05, 179, 22) 0.852, beta.ppf(0.05, 80, 21) 0.723.
    assert_eq!(
        rows[0],
        [
            "The specificity is at least 90.25%, overall and for each site.",
            "97.5%, and at least 95.8%, on 400 images.",
            "**Met on this evidence.**"
        ]
    );
    assert_eq!(
        rows[1][1..],
        [
            "89.5%, but may be 85.2%, on 200 images.",
            "**Not shown.** Not shown for east: 80.0%, but may be 72.3%, on 100 images."
        ]
    );
    assert!(rows[2][0].contains("of benign") != rows[3][0].contains("of benign"), "{rows:?}");
    assert!(sandbox.first_page("signoff", "html").contains("The positive class is cancer."));
    assert_eq!(sandbox.first_page("signoff", "xml").matches("name=\"Requirement\"").count(), 4);
    sandbox.assert_changed(line, &[]);
    sandbox.assert_changed("signoff", &[]);
    sandbox.assert_changed("signoff --require sensitivity>=50%", &["settings"]);

    sandbox.report_with_status("signoff --require sensitivity>=92%", 1);
    assert!(requirement_rows(&sandbox)[1][2].contains("Not met for east: 80.0%, and at most"));
    let page = sandbox.first_page("signoff", "html");
    assert!(page.contains("Failed: 1 of the 2 requirements is not met"), "{page}");
}

#[test]
fn the_first_page_names_no_flag_or_check_and_the_screen_has_the_remedy() {
    let sandbox = Sandbox::new();
    sandbox.table("test.csv", "label,prediction", &[("a,a", 980), ("b,a", 20)]);
    sandbox.table("field.csv", "prediction", &[("a", 500)]);
    let keys = "predictions = 'test.csv'\nfield = 'field.csv'\n[trust]\nmax-error = '5%'";
    sandbox.write("secondpoll.toml", keys);
    let screen = sandbox.run("signoff").out;
    assert!(screen.contains("What to do") && screen.contains("--by"), "{screen}");
    for form in ["html", "md"] {
        let page = sandbox.first_page("signoff", form).replace(" --- ", "");
        assert!(page.contains("Always answering"), "{page}");
        for jargon in ["--", "secondpoll plan", "max-error", "(leakage)", "slices"] {
            assert!(!page.contains(jargon), "{jargon}: {page}");
        }
    }
}

#[test]
fn a_claim_on_many_classes_has_all_its_rows_and_fits_the_screen() {
    let sandbox = Sandbox::new();
    let right = Vec::from_iter((0..30).map(|class| format!("c{class},c{class}")));
    let rows = right.iter().map(|row| (row.as_str(), 40)).chain([("c29,c0", 40)]);
    sandbox.table("test.csv", "label,prediction", &Vec::from_iter(rows));
    let stated = ["title", "model", "intended-use", "population", "reference-standard", "signers"];
    let stated = String::from_iter(stated.map(|key| format!("{key} = '{}'\n", "word ".repeat(30))));
    sandbox.write("secondpoll.toml", format!("predictions = 'test.csv'\n[document]\n{stated}"));
    let screen = sandbox.run("signoff --require recall[each]>=80%").out;
    assert!(screen.lines().count() <= 40 && screen.contains("of c29 is"), "{screen}");
    assert_eq!(requirement_rows(&sandbox).len(), 30);
}
