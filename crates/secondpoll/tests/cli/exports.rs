//! Labelling tools' exports, tables of objects, and arrays.

use super::*;

/// Twenty images that are not there, each with a box that can be read as corners or as a size.
fn with_open_boxes() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.manifest("truth.csv", "class,width,height,bbox", &[("cat,64,64,10 10 20 20", 20)]);
    let header = "class,score,xmin,ymin,xmax,ymax";
    sandbox.manifest("found.csv", header, &[("cat,0.9,10,10,30,30", 20)]);
    sandbox
}

#[test]
fn an_open_box_format_is_reported_with_the_flag_that_settles_it() {
    let sandbox = with_open_boxes();
    let reading = |flags: &str| {
        let report = sandbox.report(&format!("audit truth.csv --only annotations {flags}"));
        let readings = report["datasets"][0]["readings"].as_array().unwrap();
        let is_of_boxes = |reading: &&Value| reading["flag"] == "--data-box-format xywh";
        readings.iter().find(is_of_boxes).unwrap()["settled"].clone()
    };
    assert_eq!([reading(""), reading("--data-box-format xywh")], [false, true]);
    let report =
        sandbox.report("trust found.csv --data truth.csv --data-box-format xywh --only score");
    assert_near(&values(&report, "score")["map"], 1.0);
}

#[test]
fn label_files_that_mix_boxes_and_polygons_are_a_finding() {
    let sandbox = Sandbox::new();
    sandbox.write("data/labels/a.txt", "0 0.5 0.5 0.2 0.2\n0 0.1 0.1 0.3 0.1 0.3 0.3\n");
    sandbox.write("data/labels/b.txt", "0 0.5 0.5 0.2 0.2\n");
    let report = sandbox.report("audit data --only annotations");
    assert_eq!(finding_ids(&report), ["annotations/mixed-rows"]);
    assert!(report["checks"]["annotations"]["findings"][0].to_string().contains("1 of 2 files"));
}
