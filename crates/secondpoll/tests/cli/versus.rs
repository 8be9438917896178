//! Paired differences against another model or a reader, and the ruling on non-inferiority.

use super::dense::objects;
use super::*;

fn verdict(sandbox: &Sandbox, line: &str, status: i32) -> Value {
    values(&sandbox.report_with_status(line, status), "verdict").clone()
}

#[test]
fn differences_are_ours_less_theirs_in_every_metric_class_and_group() {
    let sandbox = Sandbox::new();
    let lines = [
        ("1,1,1,day", 16),
        ("1,0,1,night", 22),
        ("1,0,0,day", 2),
        ("0,0,1,day", 100),
        ("0,0,0,day", 930),
        ("0,0,0,night", 930),
    ];
    sandbox.manifest("test.csv", "label,prediction,old,light", &lines);
    let report = sandbox.report("trust test.csv --versus old --by light");
    let versus = &values(&report, "score")["versus"];
    // These are scikit-learn's recall_score, precision_score and f1_score of each column.
    for (key, ours, theirs) in
        [("sensitivity", 0.4, 0.95), ("ppv", 1.0, 38.0 / 138.0), ("f1", 32.0 / 56.0, 76.0 / 178.0)]
    {
        assert_near(&versus["differences"][key], ours - theirs);
    }
    // With none gained, the lower end is SciPy's exact bound on 22 lost of 40.
    assert_near(&versus["differences"]["sensitivity"]["low"], -0.707412);
    assert_near(&versus["classes"][0]["differences"]["sensitivity"], -0.55);
    assert_near(&versus["groups"][1]["differences"]["error"], 22.0 / 952.0);
    let findings = report["checks"]["score"]["findings"].as_array().unwrap();
    let worse = findings.iter().find(|finding| finding["id"] == "score/worse").unwrap();
    assert_eq!((length(&versus["lost"]), &worse["paths"]), (22, &versus["lost"]));

    // Its error is far lower, and that makes up for no missed case.
    let ruling = verdict(&sandbox, "trust test.csv --versus old --max-drop 5%", 1);
    let requirements = ruling["requirements"].as_array().unwrap();
    assert_eq!(Vec::from_iter(requirements.iter().map(|row| &row["status"])), ["fails", "holds"]);
    assert_eq!((&requirements[0]["versus"], number(&requirements[0]["n"])), (&"old".into(), 40.0));
    verdict(&sandbox, "trust test.csv --versus old --max-drop 5% --require specificity>=90%", 0);
}

#[test]
fn no_significant_difference_is_no_non_inferiority() {
    let sandbox = Sandbox::new();
    let line = "trust test.csv --versus old --max-drop 1% --random-sample";
    // 0.99^299 < 0.05 < 0.99^298, so two models that always agree need 299 images.
    for (images, status) in [(298, 3), (299, 0)] {
        let lines = [("a,a,a", 100), ("b,b,b", 100), ("c,a,a", 10), ("c,c,c", images - 210)];
        sandbox.table("test.csv", "label,prediction,old", &lines);
        verdict(&sandbox, line, status);
    }
    sandbox.assert_refused("trust test.csv --max-drop 1%", "--versus");
    sandbox.assert_refused("trust test.csv --versus old --max-drop 1", "like 1%");
}

#[test]
fn each_group_must_be_non_inferior() {
    let sandbox = Sandbox::new();
    let lines = [
        ("a,a,b,day", 200),
        ("b,b,b,day", 400),
        ("c,c,c,day", 400),
        ("a,b,a,night", 60),
        ("b,b,b,night", 140),
    ];
    sandbox.table("test.csv", "label,prediction,old,light", &lines);
    verdict(&sandbox, "trust test.csv --versus old --max-drop 2%", 0);
    let ruling = verdict(&sandbox, "trust test.csv --versus old --max-drop 2% --by light", 1);
    assert!(ruling["blockers"][0].as_str().unwrap().contains("against old for night"));
}

#[test]
fn a_reader_has_no_scores_and_need_not_read_every_case() {
    let sandbox = Sandbox::new();
    let line = "trust test.csv --positive ill --threshold 3 --versus reader --max-drop 5%";
    for (unread, status) in [("ill,7.5,", 0), ("ill,0.5,", 3)] {
        let lines =
            [("ill,7.5,ill", 200), ("well,0.5,well", 200), ("well,0.5,ill", 10), (unread, 50)];
        sandbox.table("test.csv", "label,score,reader", &lines);
        let report = sandbox.report_with_status(line, status);
        let versus = &values(&report, "score")["versus"];
        assert_eq!([&versus["n"], &versus["unanswered"]], [410, 50]);
        assert_near(&versus["differences"]["sensitivity"], 0.0);
        assert_near(&versus["differences"]["specificity"], 10.0 / 210.0);
        assert!(report["checks"]["verdict"]["summary"].as_str().unwrap().contains("50 images"));
        assert!(!report["checks"].to_string().contains("other model"));
    }
}

#[test]
fn a_detector_is_compared_by_size_and_ruled_on_by_map() {
    let sandbox = Sandbox::new();
    let truths = objects(400, &mut learn::random(0, "objects"));
    let found = |is_found: fn(&dense::Placed) -> bool| {
        Vec::from_iter(truths.iter().copied().filter(is_found).map(|object| (object, 0.9)))
    };
    sandbox.detected(400, &truths, &found(|_| true));
    sandbox.results("old.json", &found(|_| true));
    sandbox.results("half.json", &found(|&(image, ..)| image < 200));
    sandbox.results("large.json", &found(|&(image, _, [.., side])| side > 20.0 || image % 2 == 0));
    let line = |ours: &str, theirs: &str| {
        format!(
            "trust {ours}.json --data truth.json --versus {theirs}.json --max-drop 1% --only score"
        )
    };
    assert_eq!(verdict(&sandbox, &line("results", "old"), 0)["requirements"][0]["metric"], "map");
    assert!(
        verdict(&sandbox, &line("results", "half"), 3)["blockers"][0]
            .as_str()
            .unwrap()
            .contains("200 images")
    );

    let report = sandbox.report_with_status(&line("large", "old"), 1);
    let versus = &values(&report, "score")["versus"];
    assert_within(&versus["sizes"][0]["differences"]["map"], -0.52, -0.48);
    assert_near(&versus["sizes"][1]["differences"]["map"], 0.0);
    assert_eq!(length(&versus["lost"]), 200);
    assert!(
        report["checks"]["score"]["summary"].as_str().unwrap().contains("mAP of small objects")
    );
}

#[test]
fn a_detector_that_lists_no_empty_image_has_answered_them() {
    let sandbox = Sandbox::new();
    let truths = objects(200, &mut learn::random(0, "objects"));
    let found = Vec::from_iter(truths.iter().map(|&object| (object, 0.9)));
    sandbox.detected(1000, &truths, &found);
    sandbox.results("old.json", &found);
    let line = "trust results.json --data truth.json --only score";
    let report = sandbox.report(&format!("{line} --versus old.json --max-drop 5%"));
    assert_eq!(values(&report, "score")["versus"]["unanswered"], 0);
    sandbox.assert_refused(&format!("{line} --task segmentation"), "only by boxes");
}

#[test]
fn masks_that_the_other_lacks_do_not_count_against_it() {
    let sandbox = Sandbox::new();
    sandbox.lesions(&[20; 40]);
    sandbox.bars("new", &[10; 40]);
    sandbox.bars("old", &[20; 30]);
    let report = sandbox.report("trust new --data data --versus old --html page.html");
    let versus = &values(&report, "score")["versus"];
    assert_eq!([&versus["n"], &versus["unanswered"]], [30, 10]);
    assert_near(&versus["differences"]["dice"], -1.0 / 3.0);
    assert!(fs::read_to_string(sandbox.path("page.html")).unwrap().contains("Lost against old"));
}
