//! Predictions as people save them.

use serde_json::json;

use crate::*;

#[test]
fn every_form_of_one_result_gives_one_score() {
    let sandbox = Sandbox::new();
    let forms = [
        ("a.csv", "label,prediction", ["cat,cat", "dog,dog", "dog,cat"]),
        ("b.csv", "Results\n\nY_True;Y_Pred", ["Cat;cat", "dog; DOG", "dog;cat\n;"]),
        ("c.tsv", "y_true\ty_pred", ["0\t0.0", "1\t1.0", "1\t0.0"]),
        ("d.csv", "label;p_cat;p_dog", ["cat;0,9;0,1", "dog;0,2;0,8", "dog;0,6;0,4"]),
        ("e.csv", "label,score", ["0,0.1", "1,0.8", "1,0.4"]),
        ("i.csv", "label,prediction", ["no,False", "yes,True", "yes,False"]),
        ("j.csv", "label,prediction", ["a b,a_b", "c,c", "c,a_b"]),
        ("k.csv", "label,prediction", ["0,[0.1]", "1,[0.8]", "1,[0.4]"]),
        ("f.csv", "Correct", ["TRUE", "True", "false"]),
        ("g.csv", "error", ["0", "0.0", "1"]),
        (
            "h.jsonl",
            "",
            [
                r#"{"label":0,"probs":[0.9,0.1]}"#,
                r#"{"label":1,"probs":[0.2,0.8]}"#,
                r#"{"label":1,"probs":[0.6,0.4]}"#,
            ],
        ),
    ];
    for (name, header, [first, second, wrong]) in forms {
        sandbox.table(name, header, &[(first, 50), (second, 40), (wrong, 10)]);
        let report = sandbox.report(&format!("trust {name}"));
        let score = values(&report, "score");
        // scipy.stats.binomtest(10, 100).proportion_ci()
        for (key, expected) in [("value", 0.1), ("low", 0.04900468922), ("high", 0.17622259774)] {
            assert_near(&score["error"][key], expected);
        }
    }
}

#[test]
fn top_k_counts_the_later_guesses() {
    let sandbox = Sandbox::new();
    let lines = [("0,.7,.2,.1", 60), ("1,.7,.2,.1", 30), ("2,.7,.2,.1", 10)];
    sandbox.table("t.csv", "label,p0,p1,p2", &lines);
    assert_near(&values(&sandbox.report("trust t.csv"), "score")["top_k"]["2"], 0.9);
}

#[test]
fn nothing_is_dropped_silently() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "t.csv",
        "file,label,prediction\na.jpg,x,x\na.jpg,x,x\nb.jpg,,x\nc.jpg,y,\nd.jpg,y,y\n",
    );
    let report = sandbox.report("trust t.csv");
    let counts = ["n", "errors", "doubled", "unlabelled", "missing"]
        .map(|key| number(&values(&report, "score")[key]));
    assert_eq!(counts, [3.0, 1.0, 1.0, 1.0, 1.0]);
    assert_eq!(report["datasets"][0]["skipped"].as_array().unwrap().len(), 2);
}

#[test]
fn what_would_be_misread_is_refused_with_its_cause() {
    let sandbox = Sandbox::new();
    for (header, lines, options, cause) in [
        ("label,prediction", ["cat,0", "dog,1"], "", "--map"),
        ("label,prediction", ["0,1", "1,2"], "", "--numbering from-1"),
        ("a,b", ["0,1", "1,2"], "", "`label`"),
        ("file,b", ["0,1", "1,2"], "", "--label"),
        ("error", ["0.3", "0"], "", "--loss"),
        ("error,w", ["1,-1", "0,1"], "--weight w", "line 2"),
        ("error", ["1", "0"], "--by light", "light"),
        ("error", ["1", "0"], "--max-error 5", "5%"),
        ("error", ["1", "0"], "--min-map 50%", "--max-error"),
    ] {
        sandbox.table("t.csv", header, &lines.map(|line| (line, 20)));
        sandbox.assert_refused(&format!("trust t.csv {options}"), cause);
    }
}

#[test]
fn detections_score_alike_as_coco_results_and_as_yolo_text() {
    let sandbox = Sandbox::new();
    let truth = json!({
        "images": (0..40).map(|id| json!({"id": id, "file_name": format!("{id}.jpg"), "width": 100, "height": 100})).collect::<Vec<_>>(),
        "annotations": (0..40).map(|id| json!({"id": id, "image_id": id, "category_id": 5, "bbox": [10, 10, 40, 40]})).collect::<Vec<_>>(),
        "categories": [{"id": 5, "name": "car"}],
    });
    sandbox.write("truth.json", truth.to_string());
    // Half of the objects are found exactly, and nothing else: 51 of COCO's 101 points of recall.
    let found =
        |id| json!({"image_id": id, "category_id": 0, "bbox": [10, 10, 40, 40], "score": 0.9});
    sandbox.write("found.json", Value::from_iter((0..20).chain([77]).map(found)).to_string());
    (0..20)
        .chain([77])
        .for_each(|id| sandbox.write(format!("found/{id}.txt"), "0 0.3 0.3 0.4 0.4 0.9\n"));
    sandbox.write(
        "corners.json",
        fs::read_to_string(sandbox.path("found.json")).unwrap().replace("40,40", "50,50"),
    );
    for found in ["found.json", "found", "corners.json --box-format xyxy"] {
        let report = sandbox
            .report_with_status(&format!("trust {found} --data truth.json --min-map 80%"), 1);
        let score = values(&report, "score");
        for (key, expected) in
            [("map", 51.0 / 101.0), ("recall", 0.5), ("unmatched", 1.0), ("missing", 20.0)]
        {
            assert_near(&score[key], expected);
        }
        assert_within(&score["map"]["low"], 0.3, 0.4);
        assert!(report["datasets"][0]["notes"].to_string().contains("Renumbered"));
    }
}

#[test]
fn a_table_of_columns_is_read_and_a_stray_label_is_named() {
    let sandbox = Sandbox::new();
    sandbox.write("t.json", r#"{"label":{"0":"a","1":"b"},"prediction":{"0":"a","1":"a"}}"#);
    assert_near(&values(&sandbox.report("trust t.json"), "score")["error"], 0.5);
    sandbox.table("t.csv", "label,prediction", &[("0,0", 50), ("1,1", 50), ("99,0", 20)]);
    assert_eq!(finding_ids(&sandbox.report("trust t.csv")), ["score/never-predicted"]);
}
