//! What keeps a claim from passing, and what lifts that.

use learn::random;
use serde_json::json;

use crate::dense::{Placed, objects};
use crate::*;

/// One row of a plan, whose cells hold no commas.
pub struct Row<'a> {
    header: &'a [&'a str],
    cells: Vec<String>,
}

impl Row<'_> {
    fn place(&self, column: &str) -> usize {
        self.header.iter().position(|name| *name == column).unwrap()
    }

    pub fn get(&self, column: &str) -> &str {
        &self.cells[self.place(column)]
    }

    pub fn set(&mut self, column: &str, value: &str) {
        let place = self.place(column);
        self.cells[place] = value.into();
    }

    /// Returns the number that the image is named by.
    pub fn number(&self) -> usize {
        self.get("file").trim_end_matches(".jpg").parse().unwrap()
    }
}

/// Lets `edit` change each row of `plan.csv`, and keeps those for which it returns true.
pub fn edit_plan(sandbox: &Sandbox, mut edit: impl FnMut(&mut Row) -> bool) {
    let text = fs::read_to_string(sandbox.path("plan.csv")).unwrap();
    let (first, rest) = text.split_once('\n').unwrap();
    let header = Vec::from_iter(first.split(','));
    let rows = rest.lines().filter_map(|line| {
        let mut row = Row { header: &header, cells: line.split(',').map(String::from).collect() };
        edit(&mut row).then(|| row.cells.join(",") + "\n")
    });
    sandbox.write("plan.csv", format!("{first}\n{}", String::from_iter(rows)));
}

/// Returns the class of a field's image, or with `is_wrong` the other one.
pub fn class_of(number: usize, is_wrong: bool) -> &'static str {
    ["cat", "dog"][(number + usize::from(is_wrong)) % 2]
}

/// Gives the first rows of `plan.csv` their true class.
pub fn label_plan(sandbox: &Sandbox, rows: usize) {
    let mut places = 0..;
    edit_plan(sandbox, |row| {
        let is_done = places.next().unwrap() < rows;
        row.set("label", if is_done { class_of(row.number(), false) } else { "" });
        true
    });
}

impl Sandbox {
    /// Returns the verdict's values, which must be inconclusive for a blocker with all these words.
    #[track_caller]
    pub fn assert_blocked(&self, line: &str, words: &[&str]) -> Value {
        let verdict = values(&self.report_with_status(line, 3), "verdict").clone();
        let mut blockers = verdict["blockers"].as_array().unwrap().iter().filter_map(Value::as_str);
        assert!(blockers.any(|text| words.iter().all(|word| text.contains(word))), "{verdict:#}");
        verdict
    }

    #[track_caller]
    pub fn assert_passes(&self, line: &str, category: &str) -> Value {
        let verdict = values(&self.report(line), "verdict").clone();
        assert_eq!((&verdict["verdict"], &verdict["blockers"]), (&json!(category), &json!([])));
        verdict
    }

    /// Draws from 2,000 images of cats and dogs that the model gets right. One is of the site `south`.
    fn drawn(&self, options: &str) {
        let lines = [
            ("north,day,cat", 700),
            ("north,day,dog", 700),
            ("north,night,cat", 300),
            ("north,night,dog", 299),
            ("south,day,cat", 1),
        ];
        self.manifest("field.csv", "site,light,prediction", &lines);
        self.report(&format!("plan --from field.csv --out plan.csv {options}"));
        edit_plan(self, |row| {
            let answer = row.get("prediction").to_owned();
            row.set("label", &answer);
            true
        });
    }
}

const PLAN: &str = "trust plan.csv --max-error 5%";
const BOXES: &str = "trust results.json --data truth.json";

#[test]
fn a_verdict_names_the_frame_that_its_plan_recorded() {
    let sandbox = Sandbox::new();
    sandbox.drawn("--count 300");
    let population = &sandbox.assert_passes(PLAN, "demonstrated")["population"];
    let digest =
        <sha2::Sha256 as sha2::Digest>::digest(fs::read(sandbox.path("field.csv")).unwrap());
    assert_eq!(
        population["hash"],
        String::from_iter(digest.iter().map(|byte| format!("{byte:02x}")))
    );
    assert_eq!((&population["source"], &population["size"]), (&json!("field.csv"), &json!(2000)));
    assert_eq!(population["groups"]["site"], json!(["north", "south"]));
    assert_eq!(population["classes"], json!(["cat", "dog"]));
    assert!(sandbox.run(PLAN).out.contains("field.csv"));

    sandbox.assert_passes(&format!("{PLAN} --by light"), "demonstrated");
    sandbox.assert_blocked(&format!("{PLAN} --by site"), &["site=south", "--strata"]);
    edit_plan(&sandbox, |row| {
        row.set("plan_population", "");
        true
    });
    sandbox.assert_blocked(PLAN, &["plan_population"]);
}

#[test]
fn a_group_of_the_field_that_the_test_set_lacks_is_named() {
    let sandbox = Sandbox::new();
    let tested = [("a,a,US,day", 200), ("b,b,US,night", 200), ("b,b,Kenya,day", 200)];
    sandbox.manifest("test.csv", "label,prediction,country,light", &tested);
    let line = "trust test.csv --max-error 10% --field field.csv --adjust light --by";
    sandbox.table(
        "field.csv",
        "country,light",
        &[("USA,Day", 500), ("US,night", 500), ("KE,day", 9)],
    );
    assert!(!sandbox.run(&format!("{line} light,country")).out.contains("No scored image"));
    sandbox.table("field.csv", "country,light", &[("US,day", 500), ("KE,night", 3), ("FR,day", 1)]);
    sandbox.assert_blocked(
        &format!("{line} light,country"),
        &["country=France", "light=night/country=Kenya"],
    );
}

#[test]
fn rows_that_are_gone_block_a_pass_only_if_they_could_overturn_it() {
    for design in ["", "--strata light"] {
        let sandbox = Sandbox::new();
        sandbox.drawn(&format!("--count 400 {design}"));
        let mut rows = 0..;
        edit_plan(&sandbox, |_| rows.next().unwrap() >= 3);
        sandbox.assert_passes(PLAN, "conditional");
        // All three could be of the night, whose 120 images have no room for them.
        sandbox.assert_blocked(&format!("{PLAN} --by light"), &["deleted", "by 3 images"]);
        let mut rows = 0..;
        edit_plan(&sandbox, |_| rows.next().unwrap() >= 12);
        sandbox.assert_blocked(PLAN, &["deleted", "by 15 images", "Restore"]);
    }
}

#[test]
fn rows_that_were_added_to_a_plan_block_a_pass() {
    let sandbox = Sandbox::new();
    sandbox.drawn("--count 100");
    let plan = fs::read_to_string(sandbox.path("plan.csv")).unwrap();
    sandbox.write("plan.csv", format!("{plan}easy{}\n", plan.lines().last().unwrap()));
    sandbox.assert_blocked(PLAN, &["1 row more"]);
}

#[test]
fn the_labelling_pages_marks_count_against_the_model() {
    let sandbox = Sandbox::new();
    for (mark, errors, unlabelled) in [("(no class)", 15, 0), ("?", 0, 15)] {
        sandbox.manifest(
            "test.csv",
            "label,prediction",
            &[("0,0", 190), ("1,1", 195), (&format!("{mark},1"), 15)],
        );
        let report = sandbox.report_with_status("trust test.csv --max-error 5%", 3);
        let score = values(&report, "score");
        assert_eq!((&score["errors"], &score["unlabelled"]), (&json!(errors), &json!(unlabelled)));
        assert!(finding_ids(&report).is_empty());
    }
}

#[test]
fn a_blank_in_one_round_hides_no_errors_of_later_ones() {
    let sandbox = Sandbox::new();
    sandbox.drawn("--count 600 --rounds 3");
    let mut is_first = true;
    edit_plan(&sandbox, |row| {
        if row.get("plan_round") == "2" && std::mem::take(&mut is_first) {
            row.set("label", "");
        }
        true
    });
    let report = sandbox.report(PLAN);
    assert_eq!(
        (&values(&report, "score")["n"], length(&report["datasets"][0]["skipped"])),
        (&json!(200), 400)
    );
    edit_plan(&sandbox, |row| {
        if row.get("plan_round") == "3" && row.number() % 3 == 0 {
            row.set("label", if row.get("prediction") == "cat" { "dog" } else { "cat" });
        }
        true
    });
    sandbox.assert_blocked(PLAN, &["round", "by 399 images"]);
}

#[test]
fn images_of_the_dataset_without_a_prediction_could_be_errors() {
    let sandbox = Sandbox::new();
    sandbox.manifest("data.csv", "label", &[("a", 150), ("b", 200)]);
    sandbox.manifest("test.csv", "prediction", &[("a", 150), ("b", 150)]);
    sandbox.assert_blocked(
        "trust test.csv --data data.csv --max-error 5%",
        &["no prediction", "by 50 images"],
    );
    sandbox.assert_passes("trust test.csv --data data.csv --max-error 25%", "conditional");
}

#[test]
fn a_guessed_ceiling_demonstrates_nothing() {
    let sandbox = Sandbox::new();
    sandbox.table("test.csv", "nll", &[("0.05", 300), ("0.2", 100)]);
    let line = "trust test.csv --loss nll --max-error 0.15 --random-sample";
    sandbox.assert_blocked(line, &["--max-loss"]);
    sandbox.assert_passes(&format!("{line} --max-loss 1"), "demonstrated");
}

#[test]
fn a_target_that_a_constant_answer_meets_needs_a_model_that_beats_it() {
    let sandbox = Sandbox::new();
    let line = "trust test.csv --max-error 7% --random-sample --fail-on warn";
    let screened = |found: usize, false_alarms: usize| {
        let lines = [
            ("ill,ill", found),
            ("ill,well", 20 - found),
            ("well,ill", false_alarms),
            ("well,well", 1980 - false_alarms),
        ];
        sandbox.table("test.csv", "label,prediction", &lines);
    };
    for found in [0, 2] {
        screened(found, 0);
        let verdict =
            sandbox.assert_blocked(&format!("{line} --only verdict"), &["Always answering `well`"]);
        assert_near(&verdict["recalls"]["ill"], found as f64 / 20.0);
        assert_near(&verdict["recalls"]["well"], 1.0);
    }
    screened(19, 99);
    sandbox.assert_passes(line, "demonstrated");
}

#[test]
fn neither_a_third_class_nor_a_loss_hides_a_class_that_is_never_found() {
    let sandbox = Sandbox::new();
    let line = "trust test.csv --max-error 5% --random-sample";
    let write = |benign: (&str, usize), cancer: &str| {
        let lines = [("normal,normal,0", 3880), benign, (cancer, 20)];
        sandbox.table("test.csv", "label,prediction,cost", &lines);
    };
    for options in ["", "--loss cost --max-loss 1"] {
        let line = format!("{line} {options}");
        write(("normal,normal,0", 100), "cancer,normal,0.5");
        sandbox.assert_blocked(&line, &["Always answering `normal`", "not shown to beat"]);
        write(("benign,benign,0", 100), "cancer,normal,0.5");
        sandbox.assert_blocked(&line, &["hardly ever finds `cancer`"]);
        write(("benign,benign,0", 100), "cancer,cancer,0");
        sandbox.assert_passes(&line, "demonstrated");
    }
}

#[test]
fn a_segmenter_must_beat_a_mask_of_one_class() {
    let sandbox = Sandbox::new();
    sandbox.scenes("data", 150);
    fs::create_dir(sandbox.path("blank")).unwrap();
    fs::remove_file(sandbox.path("data/masks/classes.txt")).unwrap();
    for image in 0..150 {
        let spot = |side: u32| {
            image::GrayImage::from_fn(40, 40, move |x, y| [u8::from(x.max(y) < side)].into())
        };
        spot(4).save(sandbox.path(format!("data/masks/{image}.png"))).unwrap();
        spot(u32::from(image == 0)).save(sandbox.path(format!("blank/{image}.png"))).unwrap();
    }
    sandbox.assert_blocked("trust blank --data data --max-error 5%", &["Always answering"]);
}

/// Writes 300 images of cars and vans, and a detector that finds those which `finds` accepts.
fn street(sandbox: &Sandbox, finds: impl Fn(&Placed) -> bool) -> Vec<Placed> {
    let truths = objects(300, &mut random(0, "street"));
    let found = truths.iter().filter(|object| finds(object));
    let found = found.map(|&object| (object, 0.5 + (object.0 % 40) as f64 / 100.0));
    sandbox.detected(300, &truths, &Vec::from_iter(found));
    truths
}

fn declare(sandbox: &Sandbox, name: &str) {
    let mut truth: Value =
        serde_json::from_slice(&fs::read(sandbox.path("truth.json")).unwrap()).unwrap();
    truth["categories"].as_array_mut().unwrap().push(json!({"id": 2, "name": name}));
    sandbox.write("truth.json", truth.to_string());
}

#[test]
fn a_declared_class_without_objects_may_have_any_ap() {
    let sandbox = Sandbox::new();
    street(&sandbox, |_| true);
    declare(&sandbox, "wheelchair");
    sandbox.assert_blocked(&format!("{BOXES} --min-map 70% --random-sample"), &["wheelchair"]);
    // Two classes of three are enough for this, and a random sample bounds the third one's misses.
    sandbox.assert_passes(&format!("{BOXES} --min-map 60% --random-sample"), "demonstrated");
    sandbox.assert_passes(&format!("{BOXES} --max-error 5% --random-sample"), "demonstrated");
    sandbox.assert_blocked(&format!("{BOXES} --max-error 5%"), &["wheelchair"]);
    sandbox.assert_blocked(
        &format!("{BOXES} --max-error 9% --random-sample --by label"),
        &["wheelchair"],
    );
}

#[test]
fn false_detections_of_a_class_without_boxes_count_against_precision() {
    let sandbox = Sandbox::new();
    let truths = street(&sandbox, |_| true);
    let phantom = |&(image, ..): &Placed| ((image, 2, [0.0, 300.0, 50.0, 50.0]), 0.95);
    let found = truths.iter().map(|&object| (object, 0.9)).chain(truths.iter().map(phantom));
    sandbox.results("results.json", &Vec::from_iter(found));
    let precision =
        || values(&sandbox.report(&format!("{BOXES} --only score")), "score")["precision"].clone();
    // Nobody looked for a class that the dataset does not declare.
    assert_near(&precision(), 1.0);
    declare(&sandbox, "drum");
    assert_near(&precision(), 0.5);
    sandbox.report_with_status(&format!("{BOXES} --min-map 30% --min-precision 80%"), 1);
}

#[test]
fn a_required_recall_counts_in_the_verdict() {
    let sandbox = Sandbox::new();
    street(&sandbox, |&(image, ..)| image % 5 < 3);
    let line = format!("{BOXES} --min-map 20% --random-sample");
    let report = sandbox.report_with_status(&format!("{line} --min-recall 95%"), 1);
    let statuses = values(&report, "verdict")["requirements"]
        .as_array()
        .unwrap()
        .iter()
        .map(|all| &all["status"]);
    assert_eq!(Vec::from_iter(statuses), ["holds", "fails"]);
    sandbox.assert_passes(&format!("{line} --min-recall 30% --min-precision 90%"), "demonstrated");
    sandbox.report_with_status(&format!("{line} --min-recall 30% --threshold 0.85"), 1);
}

#[test]
fn a_plan_from_a_results_file_asks_for_the_list_of_images() {
    let sandbox = Sandbox::new();
    let truths = street(&sandbox, |_| true);
    let run = sandbox.run(
        "plan --from results.json --test results.json --data truth.json --count 100 --out plan.csv",
    );
    assert!(run.out.contains("--images"), "{}", run.out);
    let mut drawn = Vec::new();
    edit_plan(&sandbox, |row| {
        drawn.push(row.number());
        true
    });
    let annotated =
        Vec::from_iter(truths.iter().copied().filter(|(image, ..)| drawn.contains(image)));
    sandbox.annotated("drawn.json", drawn.iter().copied(), &annotated);
    let line = "trust results.json --data drawn.json --plan plan.csv --min-map 80%";
    sandbox.assert_blocked(line, &["results file", "--field-images"]);
    sandbox.manifest("all.csv", "site", &[("a", 300)]);
    sandbox.assert_passes(&format!("{line} --field-images all.csv"), "demonstrated");
    sandbox.manifest("all.csv", "site", &[("a", 400)]);
    sandbox.assert_blocked(
        &format!("{line} --field-images all.csv"),
        &["no detection", "by 100 images"],
    );
}

#[test]
fn an_image_with_detections_and_no_annotation_must_be_confirmed_empty() {
    let sandbox = Sandbox::new();
    let truths = street(&sandbox, |_| true);
    sandbox.manifest("all.csv", "site", &[("a", 300)]);
    sandbox.report("plan --from results.json --images all.csv --test results.json --data truth.json --count 150 --out plan.csv");
    let is_empty = |image: usize| image.is_multiple_of(8);
    sandbox.annotated(
        "truth.json",
        0..300,
        &Vec::from_iter(truths.into_iter().filter(|(image, ..)| !is_empty(*image))),
    );
    let line = format!("{BOXES} --plan plan.csv --max-error 8%");
    let verdict = sandbox.assert_blocked(&line, &["no annotation", "`empty`"]);
    let mut confirmed = 0;
    edit_plan(&sandbox, |row| {
        confirmed += usize::from(is_empty(row.number()));
        row.set("empty", if is_empty(row.number()) { "Yes" } else { "" });
        true
    });
    assert_eq!(length(&verdict["unconfirmed"]), confirmed);
    sandbox.assert_passes(&line, "demonstrated");
}

#[test]
fn a_column_of_patients_is_a_cluster_without_being_named() {
    let sandbox = Sandbox::new();
    let row = |image: usize| format!("{0},{0},MRN77{1},{2}\n", image % 2, image / 30, image / 10);
    sandbox.write(
        "test.csv",
        format!("label,prediction,Patient ID,exam\n{}", String::from_iter((0..600).map(row))),
    );
    let line = "trust test.csv --max-error 5% --random-sample";
    for options in ["", "--cluster exam", "--by 'patient id'"] {
        let report = sandbox.report_with_status(&format!("{line} {options}"), 3);
        assert_eq!(values(&report, "score")["clusters"], 20);
        assert!(!report.to_string().contains("MRN77"));
    }
    assert!(sandbox.run(line).out.contains("`Patient ID` count as one cluster"));
    sandbox.assert_passes(&format!("{line} --cluster none"), "demonstrated");
}

#[test]
fn an_audit_finds_a_leak_by_patient_and_names_no_patient() {
    let sandbox = Sandbox::new();
    let lines = [
        ("a,train,MRN771,1", 9),
        ("b,train,MRN772,2", 9),
        ("a,test,MRN771,3", 3),
        ("b,test,MRN773,4", 1),
    ];
    sandbox.manifest("data.csv", "label,split,subject,exam", &lines);
    for options in ["", "--cluster exam"] {
        let report = sandbox.report(&format!("audit data.csv {options}"));
        assert_near(&values(&report, "leakage")["share"], 0.75);
        assert!(!report.to_string().contains("MRN77"));
    }
    assert_near(&values(&sandbox.report("audit data.csv --cluster none"), "leakage")["share"], 0.0);
}

#[test]
fn leaked_rows_count_in_no_group_or_forecast() {
    let sandbox = Sandbox::new();
    let row = |image: usize| {
        let (class, light) = (image % 2, if image < 200 { "night" } else { "day" });
        let trained = if image < 200 { image } else { image + 1000 };
        format!("{class},{class},{light},{image},test\n{class},{class},{light},{trained},train\n")
    };
    sandbox.write(
        "test.csv",
        format!("label,prediction,light,patient,split\n{}", String::from_iter((0..500).map(row))),
    );
    sandbox.table("field.csv", "light", &[("day", 500), ("night", 500)]);
    let line = "trust test.csv --max-error 5%";
    sandbox.assert_passes(line, "conditional");
    sandbox.assert_blocked(&format!("{line} --by light"), &["nothing is left to score for night"]);
    let report = sandbox.report_with_status(&format!("{line} --field field.csv --adjust light"), 3);
    assert_near(&values(&report, "field")["uncovered"], 0.5);
}

#[test]
fn a_test_set_that_has_leaked_whole_says_nothing() {
    let sandbox = Sandbox::new();
    let lines = [("a,a,day,1,train", 5), ("a,a,day,1,test", 100), ("b,b,night,1,test", 100)];
    sandbox.manifest("test.csv", "label,prediction,light,patient,split", &lines);
    sandbox.table("field.csv", "light,prediction", &[("day,a", 50), ("night,b", 50)]);
    for options in ["", "--by light", "--field field.csv", "--field field.csv --adjust label"] {
        let report =
            sandbox.report_with_status(&format!("trust test.csv --max-error 5% {options}"), 3);
        assert_near(&values(&report, "leakage")["share"], 1.0);
    }
}

#[test]
fn a_model_that_is_worse_in_one_class_is_never_called_better() {
    let sandbox = Sandbox::new();
    let lines = [
        ("ill,ill,ill", 16),
        ("ill,well,ill", 22),
        ("ill,well,well", 2),
        ("well,well,ill", 100),
        ("well,well,well", 1860),
    ];
    sandbox.table("test.csv", "label,prediction,old", &lines);
    let line = "trust test.csv --versus old --fail-on warn";
    let report = sandbox.report_with_status(line, 1);
    let findings = report["checks"]["score"]["findings"].as_array().unwrap();
    let worse = findings.iter().find(|finding| finding["id"] == "score/worse").unwrap();
    assert!(worse["summary"].as_str().unwrap().contains("recall of `ill` from 95.0% to 40.0%"));
    assert!(
        values(&report, "score")["versus"]["better"] != "this"
            && !sandbox.run(line).out.contains("better")
    );
}

#[test]
fn a_detector_is_compared_by_class_and_at_its_threshold() {
    let sandbox = Sandbox::new();
    let truths = street(&sandbox, |&(_, class, _)| class == 0);
    let with_score = |score: f64| Vec::from_iter(truths.iter().map(|&object| (object, score)));
    sandbox.results("old.json", &with_score(0.9));
    let line = format!("{BOXES} --versus old.json --only score --fail-on warn");
    let summary = |status| {
        sandbox.report_with_status(&line, status)["checks"]["score"]["summary"].to_string()
    };
    assert!(summary(1).contains("AP of `van`") && !summary(1).contains("`car`"));
    sandbox.results("results.json", &with_score(0.2));
    assert!(summary(1).contains("recall at the threshold"));
    sandbox.results("results.json", &with_score(0.8));
    assert!(summary(0).contains("cannot be told from"));
}

#[test]
fn a_gate_sees_unread_files_whatever_only_says() {
    let sandbox = Sandbox::new();
    sandbox.photos("data", 40, crate::scenes::USUAL);
    for only in ["duplicates", "class-balance"] {
        sandbox.write("data/lying/broken.jpg", "");
        let line = format!("audit data --only {only} --fail-on warn");
        assert!(finding_ids(&sandbox.report_with_status(&line, 1)).contains(&"files/unreadable"));
    }
}

#[test]
fn model_labelled_groups_demonstrate_nothing() {
    let sandbox = Sandbox::new();
    let verdict = |[having, lacking]: [&str; 2], status| {
        let lines =
            [having, lacking].map(|fog| ["a,a", "b,b"].map(|answer| format!("{answer},{fog}")));
        let lines = Vec::from_iter(lines.iter().flatten().map(|line| (&**line, 200)));
        sandbox.table("test.csv", "label,prediction,fog", &lines);
        let line = "trust test.csv --by fog --random-sample --max-error 5%";
        values(&sandbox.report_with_status(line, status), "verdict").clone()
    };
    let [fog, clear] = ["fog (model-labelled)", "not fog (model-labelled)"];
    assert_eq!(verdict(["fog", "not fog"], 0)["verdict"], "demonstrated");
    assert_eq!(verdict([fog, clear], 0)["verdict"], "conditional");
    assert!(verdict([clear, clear], 3)["blockers"][0].as_str().unwrap().contains(fog));
}
