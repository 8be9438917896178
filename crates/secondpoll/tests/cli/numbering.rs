//! How predictions name their classes and boxes.

use serde_json::json;

use crate::*;

const CLASSES: [&str; 4] = ["ant", "bee", "cat", "dog"];
const IMAGES: usize = 80;

/// Each image's true class and the model's answer. One in five is wrong.
fn answers() -> impl Iterator<Item = (usize, usize, usize)> {
    (0..IMAGES).map(|image| (image, image % 4, (image + usize::from(image % 5 == 0)) % 4))
}

fn bbox(image: usize) -> [usize; 4] {
    [5 + image * 37 % 140, 5 + image * 23 % 90, 20 + image % 30, 20 + image * 7 % 30]
}

fn corners(image: usize) -> [usize; 4] {
    let [x, y, width, height] = bbox(image);
    [x, y, x + width, y + height]
}

/// Writes `truth.json`, whose classes have these ids. Its image ids count from 1.
fn with_truth(ids: [usize; 4]) -> Sandbox {
    let sandbox = Sandbox::new();
    let image = |n| json!({"id": n + 1, "file_name": format!("photo{n}x.png"), "width": 200, "height": 150});
    let object = |n: usize| json!({"image_id": n + 1, "category_id": ids[n % 4], "bbox": bbox(n)});
    let truth = json!({
        "images": Value::from_iter((0..IMAGES).map(image)),
        "annotations": Value::from_iter((0..IMAGES).map(object)),
        "categories": Value::from_iter(ids.iter().zip(CLASSES).map(|(id, name)| json!({"id": id, "name": name}))),
    });
    sandbox.write("truth.json", truth.to_string());
    sandbox
}

/// `entry` gives an image's id, category and box, or nothing.
fn write_results(sandbox: &Sandbox, entry: impl Fn(usize) -> Option<(usize, usize, [usize; 4])>) {
    let result = |(id, category, bbox)| json!({"image_id": id, "category_id": category, "bbox": bbox, "score": 0.9});
    sandbox.write(
        "found.json",
        Value::from_iter((0..IMAGES).filter_map(entry).map(result)).to_string(),
    );
}

const FOUND: &str = "trust found.json --data truth.json --only score";

#[track_caller]
fn scored(sandbox: &Sandbox, line: &str, metric: &str) -> (f64, Value) {
    let report = sandbox.report(line);
    (number(&values(&report, "score")[metric]), report["datasets"][0]["readings"].clone())
}

#[track_caller]
fn reading<'a>(readings: &'a Value, flag: &str) -> &'a Value {
    let has_flag = |reading: &&Value| reading["flag"].as_str().unwrap().starts_with(flag);
    readings.as_array().unwrap().iter().find(has_flag).unwrap_or_else(|| panic!("{readings}"))
}

#[test]
fn an_id_that_the_truth_lacks_settles_the_numbering() {
    for ids in [[1, 2, 3, 4], [2, 5, 7, 9]] {
        let sandbox = with_truth(ids);
        write_results(&sandbox, |n| Some((n + 1, n % 4, bbox(n))));
        let (map, readings) = scored(&sandbox, FOUND, "map");
        assert_eq!(map, 1.0);
        assert_eq!(reading(&readings, "--numbering from-0")["settled"], true);
    }
}

#[test]
fn a_better_score_stops_the_run_and_the_flag_settles_it() {
    // The detector counts from 1 and never finds the last class, so each number is a true id too.
    let sandbox = with_truth([0, 1, 2, 3]);
    write_results(&sandbox, |n| (n % 4 < 3).then(|| (n + 1, n % 4 + 1, bbox(n))));
    sandbox.assert_refused(FOUND, "give --numbering from-1");
    sandbox.assert_refused("plan --test found.json --data truth.json --min-map 9%", "--numbering");
    for (numbering, expected) in [("from-1", 0.75), ("ids", 0.0)] {
        let (map, readings) = scored(&sandbox, &format!("{FOUND} --numbering {numbering}"), "map");
        assert_eq!(map, expected);
        assert_eq!(reading(&readings, "--numbering")["settled"], true);
    }
    let stated = "--data truth.json --min-map 9% --numbering";
    sandbox.report_with_status(&format!("trust found.json {stated} ids --only score,verdict"), 1);
    let plan = sandbox.report(&format!("plan --test found.json {stated} from-1"));
    assert_eq!(reading(&plan["datasets"][0]["readings"], "--numbering from-1")["settled"], true);
}

#[test]
fn an_open_numbering_that_changes_nothing_for_the_better_is_shown() {
    let sandbox = with_truth([0, 1, 2, 3]);
    write_results(&sandbox, |n| (n % 4 > 0).then(|| (n + 1, n % 4, bbox(n))));
    let (map, readings) = scored(&sandbox, FOUND, "map");
    assert_eq!((map, &reading(&readings, "--numbering")["settled"]), (0.75, &json!(false)));
    let screen = Vec::from_iter(sandbox.run(FOUND).out.split_whitespace()).join(" ");
    assert!(screen.contains("(--numbering from-1)"), "{screen}");
}

#[test]
fn two_numberings_without_a_convention_stop_whichever_scores_better() {
    for first in [0, 1] {
        let sandbox = with_truth([11, 12, 13, 14]);
        let number = |n: usize| Some(n % 4 + first).filter(|number| (1..=3).contains(number));
        write_results(&sandbox, |n| Some((n + 1, number(n)?, bbox(n))));
        sandbox.assert_refused(FOUND, "--numbering from-0");
        assert_eq!(scored(&sandbox, &format!("{FOUND} --numbering from-{first}"), "map").0, 0.75);
    }
}

#[test]
fn a_poor_detector_with_the_truths_ids_needs_no_flag() {
    type Entry = fn(usize) -> (usize, [usize; 4]);
    let poor: [Entry; 4] = [
        |n| (n / 4 % 4, bbox(n)),
        |n| (2, bbox(n)),
        |n| (if n % 20 < 2 { n % 4 } else { (n + 1 + n / 4 % 3) % 4 }, bbox(n)),
        |n| (n % 4, [n % 7, n % 5, 3, 3]),
    ];
    let sandbox = with_truth([0, 1, 2, 3]);
    for entry in poor {
        write_results(&sandbox, |n| Some((n + 1, entry(n).0, entry(n).1)));
        assert!(scored(&sandbox, FOUND, "map").0 < 0.2);
    }
    assert!(finding_ids(&sandbox.report(FOUND)).contains(&"score/astray"));
}

#[test]
fn numbers_are_ids_even_where_the_classes_are_named_by_numbers() {
    let sandbox = with_truth([1, 2, 3, 4]);
    let mut truth = fs::read_to_string(sandbox.path("truth.json")).unwrap();
    for (name, digit) in CLASSES.iter().zip(["4", "3", "2", "1"]) {
        truth = truth.replace(&format!("\"{name}\""), &format!("\"{digit}\""));
    }
    sandbox.write("truth.json", truth);
    write_results(&sandbox, |n| Some((n + 1, n % 4 + 1, bbox(n))));
    assert_eq!(scored(&sandbox, FOUND, "map").0, 1.0);
}

#[test]
fn boxes_that_leave_the_image_settle_their_format() {
    let sandbox = with_truth([0, 1, 2, 3]);
    write_results(&sandbox, |n| Some((n + 1, n % 4, corners(n))));
    let (map, readings) = scored(&sandbox, FOUND, "map");
    assert_eq!(map, 1.0);
    assert_eq!(reading(&readings, "--box-format xyxy")["settled"], true);
}

#[test]
fn a_box_format_that_only_fits_better_stops_the_run() {
    let sandbox = with_truth([0, 1, 2, 3]);
    let centred =
        |[x, y, width, height]: [usize; 4]| [x + width / 2, y + height / 2, width, height];
    let is_inside = |[x, y, width, height]: [usize; 4]| x + width < 200 && y + height < 150;
    write_results(&sandbox, |n| {
        Some((n + 1, n % 4, Some(centred(bbox(n))).filter(|&bbox| is_inside(bbox))?))
    });
    sandbox.assert_refused(FOUND, "give --box-format cxcywh");
    assert!(scored(&sandbox, &format!("{FOUND} --box-format cxcywh"), "map50").0 > 0.8);
    assert_eq!(scored(&sandbox, &format!("{FOUND} --box-format xywh"), "map50").0, 0.0);
    sandbox.assert_refused(&format!("{FOUND} --box-format xywh,xyxy"), "contradicts itself");
}

#[test]
fn a_join_is_settled_by_an_id_that_the_truth_lacks_and_not_by_its_fit() {
    let sandbox = with_truth([0, 1, 2, 3]);
    write_results(&sandbox, |n| Some((n, n % 4, bbox(n))));
    assert_eq!(scored(&sandbox, FOUND, "map").0, 1.0);
    // Without the first image, every id is one of the truth's.
    write_results(&sandbox, |n| (n > 0).then(|| (n, n % 4, bbox(n))));
    sandbox.assert_refused(FOUND, "give --join digits");
    assert!(scored(&sandbox, &format!("{FOUND} --join id-less-one"), "map").0 > 0.98);
    assert!(scored(&sandbox, &format!("{FOUND} --join id"), "map").0 < 0.1);
}

#[test]
fn score_counts_where_a_result_has_a_confidence_too() {
    let sandbox = with_truth([0, 1, 2, 3]);
    let pair = |n: usize| {
        [(bbox(n), 0.9, 0.1), ([0, 0, 3, 3], 0.1, 0.9)].map(|(bbox, score, confidence)| {
            json!({"confidence": confidence, "image_id": n + 1, "category_id": n % 4, "bbox": bbox, "score": score})
        })
    };
    sandbox.write("found.json", Value::from_iter((0..IMAGES).flat_map(pair)).to_string());
    assert_eq!(scored(&sandbox, FOUND, "map").0, 1.0);
}

#[test]
fn detections_that_no_score_counts_are_counted_on_the_screen() {
    let sandbox = with_truth([0, 1, 2, 3]);
    write_results(&sandbox, |n| Some((n + 1, if n < 7 { 50 } else { n % 4 }, bbox(n))));
    let screen = sandbox.run("trust found.json --data truth.json --min-map 99%").out;
    assert!(screen.contains("Left out 7 detections of undeclared classes."), "{screen}");
}

/// Writes the class folders `val`.
fn with_folders() -> Sandbox {
    let sandbox = Sandbox::new();
    for (image, class, _) in answers() {
        let path = sandbox.path(format!("val/{}/{image}.png", CLASSES[class]));
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        let noise = |x: u32, y: u32| {
            image::Luma([((x * 31 + y * 57 + 1).pow(2) as usize * (image + 1) % 251) as u8])
        };
        image::GrayImage::from_fn(16, 16, noise).save(path).unwrap();
    }
    sandbox
}

fn write_table(sandbox: &Sandbox, header: &str, cells: impl Fn(usize) -> String) {
    let rows = answers().map(|(image, _, said)| format!("{image}.png,{}\n", cells(said)));
    sandbox.write("t.csv", format!("{header}{}", String::from_iter(rows)));
}

#[test]
fn each_of_timms_tables_is_read() {
    let sandbox = with_folders();
    fn next(said: usize) -> usize {
        (said + 2) % 4
    }
    type Cells = fn(usize) -> String;
    let forms: [(&str, Cells); 10] = [
        ("filename,index,prob\n", |said| format!("{said},0.8")),
        ("filename,label,prob\n", |said| format!("{},0.8", CLASSES[said])),
        ("filename,index,label,logit\n", |said| {
            format!("{said},\"a {}, wild\",7.5", CLASSES[said])
        }),
        ("filename,index,prob\n", |said| format!("[{said} {}],[0.8 0.1]", next(said))),
        ("filename,label,prob\n", |said| {
            format!("['{}' '{}'],[0.8 0.1]", CLASSES[said], CLASSES[next(said)])
        }),
        ("filename,label_0,label_1,prob_0,prob_1\n", |said| {
            format!("{},{},0.8,0.1", CLASSES[said], CLASSES[next(said)])
        }),
        ("filename,index_0,index_1,logit_0,logit_1\n", |said| {
            format!("{said},{},3.1,-2", next(said))
        }),
        ("filename,prob\n", |said| {
            format!(
                "[{}]",
                [0, 1, 2, 3].map(|class| if class == said { "0.7" } else { "0.1" }).join(" ")
            )
        }),
        ("filename,prob_0,prob_1,prob_2,prob_3\n", |said| {
            [0, 1, 2, 3].map(|class| if class == said { "0.7" } else { "0.1" }).join(",")
        }),
        ("", |said| format!("{said},{}", next(said))),
    ];
    for (header, cells) in forms {
        write_table(&sandbox, header, cells);
        let (error, _) = scored(&sandbox, "trust t.csv --data val --only score", "error");
        assert_eq!(error, 0.2, "{header}{}", cells(0));
    }
    let by_file = answers().map(|(image, _, said)| {
        (
            format!("{image}.png"),
            json!({"label": [CLASSES[said], CLASSES[next(said)]], "prob": [0.8, 0.1]}),
        )
    });
    let rows = answers().map(|(image, _, said)| json!([format!("{image}.png"), said, 0.8]));
    let split = json!({"columns": ["filename", "index", "prob"], "data": Value::from_iter(rows)});
    for content in [Value::from_iter(by_file), split] {
        sandbox.write("t.json", content.to_string());
        assert_eq!(scored(&sandbox, "trust t.json --data val --only score", "error").0, 0.2);
    }
    write_table(&sandbox, "filename,prob_0,prob_1,prob_2\n", |_| "0.7,0.2,0.05".into());
    sandbox.assert_refused("trust t.csv --data val", "--include-index");
}

#[test]
fn class_folders_in_another_order_are_not_taken_for_a_bad_model() {
    let sandbox = with_folders();
    write_table(&sandbox, "file,prediction\n", |said| (3 - said).to_string());
    sandbox
        .assert_refused("trust t.csv --data val", "`0 = dog`, `1 = cat`, `2 = bee` and `3 = ant`");
    sandbox.write("map.txt", "0 = dog\n1 = cat\n2 = bee\n3 = ant");
    assert_eq!(
        scored(&sandbox, "trust t.csv --data val --only score --map map.txt", "error").0,
        0.2
    );

    let rows = (0..IMAGES).map(|image| format!("{image}.png,{}\n", image / 4 % 4));
    sandbox.write("t.csv", format!("file,prediction\n{}", String::from_iter(rows)));
    sandbox.assert_refused("trust t.csv --data val", "near chance");
    let stated = "trust t.csv --data val --only score --numbering from-0";
    assert_eq!(scored(&sandbox, stated, "error").0, 0.75);
}

#[test]
fn an_audit_reports_how_its_predictions_were_read() {
    let sandbox = with_folders();
    write_table(&sandbox, "file,prediction\n", |said| said.clamp(1, 3).to_string());
    let audit = "audit val --predictions t.csv --only files";
    sandbox.assert_refused(audit, "--numbering from-0");
    let report = sandbox.report(&format!("{audit} --numbering from-0"));
    assert_eq!(reading(&report["datasets"][0]["readings"], "--numbering")["settled"], true);
}

#[test]
fn a_tables_own_labels_prove_no_numbering() {
    let sandbox = Sandbox::new();
    let rows = answers().map(|(_, class, said)| format!("{},{said}\n", class + 1));
    sandbox.write("t.csv", format!("label,prediction\n{}", String::from_iter(rows)));
    sandbox.assert_refused("trust t.csv", "give --numbering from-0");
    sandbox.assert_refused("trust t.csv --numbering from-1", "lie beyond them");
    for (numbering, error) in [("from-0", 0.2), ("ids", 0.85)] {
        assert_eq!(
            scored(&sandbox, &format!("trust t.csv --numbering {numbering}"), "error").0,
            error
        );
    }
}

#[test]
fn named_scores_beside_numbered_labels_are_an_open_reading() {
    let sandbox = Sandbox::new();
    let rows = [("0,0.9,0.1", 40), ("1,0.2,0.8", 40), ("1,0.7,0.3", 20)];
    sandbox.table("t.csv", "label,p_cat,p_dog", &rows);
    let (error, readings) = scored(&sandbox, "trust t.csv", "error");
    assert_eq!((error, &reading(&readings, "--map")["settled"]), (0.2, &json!(false)));
    sandbox.write("map.txt", "0 = cat\n1 = dog");
    assert_eq!(scored(&sandbox, "trust t.csv --map map.txt", "error"), (0.2, json!([])));
}

#[test]
fn a_test_of_positives_only_is_no_renumbering() {
    let sandbox = Sandbox::new();
    for found in [85, 15, 0] {
        sandbox.table("t.csv", "label,score", &[("1,0.9", found), ("1,0.1", 100 - found)]);
        let report = sandbox.report("trust t.csv --positive 1 --threshold 0.5");
        assert_near(&values(&report, "score")["error"], 1.0 - found as f64 / 100.0);
    }
}

#[test]
fn a_blank_among_several_labels_is_the_empty_set_if_the_model_gives_it_too() {
    let sandbox = Sandbox::new();
    let sick = [("a,a", 20), ("a|b,b|a", 20), (",a", 30)];
    sandbox.manifest("t.csv", "label,prediction", &[&sick[..], &[(",", 30)]].concat());
    assert_eq!(scored(&sandbox, "trust t.csv", "error").0, 0.3);
    assert_eq!(scored(&sandbox, "trust t.csv --blank-label missing", "n").0, 40.0);

    sandbox.manifest("t.csv", "label,prediction", &sick);
    let (scored_rows, readings) = scored(&sandbox, "trust t.csv", "n");
    assert_eq!(
        (scored_rows, &reading(&readings, "--blank-label none")["settled"]),
        (40.0, &json!(false))
    );
    sandbox.report_with_status("trust t.csv --max-error 20%", 3);
    sandbox.report_with_status("trust t.csv --max-error 20% --blank-label none", 1);
}

#[test]
fn a_table_without_lists_has_no_note_on_them() {
    let sandbox = Sandbox::new();
    sandbox.table("t.csv", "label,prediction", &[("0,0", 30), ("1,1", 30), ("1,0", 5)]);
    assert_eq!(sandbox.report("trust t.csv")["datasets"][0]["notes"], json!([]));
}

#[test]
fn every_form_of_the_signed_page_lists_its_readings() {
    let sandbox = with_folders();
    write_table(&sandbox, "file,prediction\n", |said| (said + 1).to_string());
    let project = "data = 'val'\npredictions = 't.csv'\nnumbering = 'from-1'\nfeatures = 'classic'\n\
                   [audit]\nonly = ['files']\n[trust]\nonly = ['score']\nmax-error = '60%'";
    sandbox.write("secondpoll.toml", project);
    let screen = sandbox.run("signoff --out signed");
    assert!(screen.out.contains("Readings"), "{}{}", screen.out, screen.err);
    let [page, summary, tests, record] = ["html", "md", "xml", "json"]
        .map(|form| fs::read_to_string(sandbox.path(format!("signed/signoff.{form}"))).unwrap());
    for text in [page.split("class=\"signature\"").next().unwrap(), &summary, &tests] {
        assert!(text.contains("classes from 1"), "{text}");
    }
    let record: Value = serde_json::from_str(&record).unwrap();
    assert_eq!(reading(&record["readings"], "--numbering from-1")["settled"], true);
}
