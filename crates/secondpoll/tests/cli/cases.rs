//! Exams and volumes: the Dice per case, the cases that are missed wholly, and `--per`.

use image::{GrayImage, Luma};

use super::*;

impl Sandbox {
    /// Each binary mask of 40 x 40 pixels has a bar of that many columns.
    pub fn bars(&self, folder: &str, widths: &[u32]) {
        fs::create_dir_all(self.path(folder)).unwrap();
        for (image, &width) in widths.iter().enumerate() {
            let mask =
                GrayImage::from_fn(40, 40, |x, y| Luma([255 * u8::from(x < width && y < 20)]));
            mask.save(self.path(format!("{folder}/{image}.png"))).unwrap();
        }
    }

    pub fn lesions(&self, widths: &[u32]) {
        self.scenes("data", widths.len());
        fs::remove_file(self.path("data/masks/classes.txt")).unwrap();
        self.bars("data/masks", widths);
    }
}

#[test]
fn small_lesions_that_are_missed_stand_beside_a_passing_verdict() {
    let sandbox = Sandbox::new();
    sandbox.lesions(&[[30; 36].as_slice(), &[1; 24]].concat());
    sandbox.bars("predicted", &[[30; 36].as_slice(), &[0; 24]].concat());
    let line = "trust predicted --data data --random-sample";
    let report = sandbox.report(&format!("{line} --min-miou 80%"));
    let score = values(&report, "score");
    assert_eq!(values(&report, "verdict")["verdict"], "demonstrated");
    assert_near(&score["metrics"]["dice"], 0.6);
    assert_near(&score["metrics"]["recall"], 1080.0 / 1104.0);
    assert_near(&score["classes"][0]["dice"], 2160.0 / 2184.0);
    assert!(finding_ids(&report).contains(&"score/missed-cases"));
    let screen = sandbox.run(&format!("{line} --min-miou 80%")).out;
    assert!(screen.contains("wholly in 24 of 60") && screen.lines().count() <= 40, "{screen}");
    sandbox.report_with_status(&format!("{line} --require dice>=80%"), 1);
}

#[test]
fn empty_slices_have_no_dice_and_a_volume_pools_its_slices() {
    let sandbox = Sandbox::new();
    sandbox.lesions(&[[20, 4, 0, 0].repeat(10), vec![0; 8]].concat());
    sandbox.bars("predicted", &[[10, 0, 2, 0].repeat(10), vec![3, 0, 0, 0, 0, 0, 0, 0]].concat());
    let rows = String::from_iter((0..48).map(|image| format!("{image}.png,v{}\n", image / 4)));
    sandbox.write("volumes.csv", format!("file,volume\n{rows}"));
    let counts = |score: &Value| {
        ["n", "missed", "empty", "false_alarms"].map(|key| number(&score["cases"][key]))
    };
    let line = "trust predicted --data data --metadata volumes.csv";

    // scikit-learn's f1_score of the pixels is 2/3 and 0 for the two slices with a lesion.
    let report = sandbox.report(line);
    assert_near(&values(&report, "score")["metrics"]["dice"], 1.0 / 3.0);
    assert_eq!(counts(values(&report, "score")), [20.0, 10.0, 28.0, 11.0]);

    // It is 5/9 for the four slices of a volume together.
    let report = sandbox.report(&format!("{line} --per volume --versus data/../predicted"));
    assert_near(&values(&report, "score")["metrics"]["dice"], 5.0 / 9.0);
    assert_eq!(counts(values(&report, "score")), [10.0, 0.0, 2.0, 1.0]);
    assert_eq!(values(&report, "score")["versus"]["n"], 12);
    assert!(!finding_ids(&report).contains(&"score/missed-cases"));
}

/// Each exam has two views. Of the 40 with a cancer, which one view shows, the model finds 30.
fn exams(sandbox: &Sandbox) {
    let exam = |exam: usize| {
        let [first, second] = match exam {
            0..20 => ["well,well", "ill,ill"],
            20..30 => ["well,ill", "ill,well"],
            30..40 => ["well,well", "ill,well"],
            40..46 => ["well,ill", "well,well"],
            _ => ["well,well"; 2],
        };
        let (site, reader) = (exam % 2, if exam < 36 { "ill" } else { "well" });
        format!(
            "{exam}a.png,{first},e{exam},s{site},cc,{reader}\n{exam}b.png,{second},e{exam},s{site},mlo,\n"
        )
    };
    sandbox.write(
        "test.csv",
        format!(
            "file,label,prediction,exam,site,view,reader\n{}",
            String::from_iter((0..100).map(exam))
        ),
    );
}

#[test]
fn any_positive_image_makes_an_exam_positive() {
    let sandbox = Sandbox::new();
    exams(&sandbox);
    let line = "trust test.csv --positive ill --per exam --by site --versus reader --require sensitivity>=70%";
    let report = sandbox.report_with_status(line, 3);
    let score = values(&report, "score");
    // SciPy: binomtest(30, 40).proportion_ci() is 0.58804 to 0.87309.
    assert_near(&score["metrics"]["sensitivity"]["low"], 0.588038);
    assert_near(&score["metrics"]["specificity"], 54.0 / 60.0);
    assert_near(&score["versus"]["differences"]["sensitivity"], -6.0 / 40.0);
    assert_eq!(
        [&score["n"], &score["versus"]["n"], &values(&report, "groups")["rows"][0]["n"]],
        [100, 100, 50]
    );
    assert!(
        report["checks"]["verdict"]["summary"].as_str().unwrap().contains("cases like the 100")
    );
    let by_label = sandbox.report("trust test.csv --positive ill --per exam --by label");
    assert_eq!(values(&by_label, "groups")["rows"][0]["n"], 40);
}

#[test]
fn an_exam_leaks_with_any_of_its_images() {
    let sandbox = Sandbox::new();
    exams(&sandbox);
    sandbox.write("train.csv", "file,label,exam\n99b.png,well,\nother.png,ill,e3\n");
    let report = sandbox.report("trust test.csv --positive ill --per exam --train train.csv");
    assert_near(&values(&report, "leakage")["share"], 0.02);
}

#[test]
fn what_differs_within_a_case_is_refused_with_the_way_out() {
    let sandbox = Sandbox::new();
    exams(&sandbox);
    sandbox.assert_refused("trust test.csv --per exam", "--positive");
    sandbox.assert_refused("trust test.csv --positive ill --per exam --by view", "--per exam,view");
    sandbox.assert_refused(
        "trust test.csv --positive ill --per exam --strata view",
        "--per exam,view",
    );
    sandbox.assert_refused("trust test.csv --positive ill --per reader", "the name of a case");
    sandbox
        .assert_refused("trust test.csv --positive ill --per exam --field test.csv", "--margins");
    sandbox.table(
        "visits.csv",
        "label,prediction,patient,visit",
        &[("a,a,p1,1", 2), ("a,a,p2,1", 2)],
    );
    sandbox.assert_refused("trust visits.csv --per visit", "--per visit,patient");
    let objects = dense::objects(5, &mut learn::random(0, ""));
    sandbox.detected(5, &objects, &Vec::from_iter(objects.iter().map(|&object| (object, 0.9))));
    sandbox.assert_refused("trust results.json --data truth.json --per file", "--cluster");
}

#[test]
fn without_a_positive_class_the_majority_decides() {
    let sandbox = Sandbox::new();
    let lines = [
        ("a,a,1", 2),
        ("a,b,1", 1),
        ("b,b,2", 1),
        ("b,c,2", 1),
        ("c,a,3", 2),
        ("c,c,3", 1),
        ("c,c,4", 5),
    ];
    sandbox.table("test.csv", "label,prediction,plant", &lines);
    let report = sandbox.report("trust test.csv --per plant");
    assert_eq!([&values(&report, "score")["n"], &values(&report, "score")["errors"]], [4, 2]);
}

#[test]
fn a_dark_tile_with_a_mask_of_its_own_is_an_image() {
    let sandbox = Sandbox::new();
    for folder in ["data/images", "data/masks", "found"] {
        fs::create_dir_all(sandbox.path(folder)).unwrap();
        for (eye, tile) in (0..10).flat_map(|eye| ["aa", "ab", "ba"].map(|tile| (eye, tile))) {
            let level = |x: u32, y: u32| match (folder, tile) {
                ("data/images", "aa") => u8::from(x > 30 + eye),
                ("data/images", _) => (x * x * (eye + 3) + y * y * 7 + x * y) as u8,
                _ => 255 * u8::from(x < 10),
            };
            let picture = GrayImage::from_fn(48, 48, |x, y| Luma([level(x, y)]));
            picture.save(sandbox.path(format!("{folder}/e{eye:02}{tile}.png"))).unwrap();
        }
    }
    for masks in ["", "--masks data/masks"] {
        let report = sandbox.report(&format!("trust found --data data {masks} --only score"));
        assert_eq!(values(&report, "score")["n"], 30);
    }
}
