//! Findings are merged by cause, priced and ranked, and the screen leads with them.

use image::{Rgb, RgbImage, imageops};
use serde_json::json;

use crate::scenes::{USUAL, landscape};
use crate::*;

fn first(report: &Value) -> &Value {
    &report["priorities"][0]
}

#[track_caller]
fn assert_says(text: &Value, words: &str) {
    assert!(text.as_str().unwrap().contains(words), "{text}");
}

#[test]
fn a_sound_dataset_gets_a_calm_screen_and_passes_the_gate() {
    let sandbox = Sandbox::new();
    sandbox.landscapes(120, |_, image| image);
    assert_eq!(sandbox.report("audit d --max-cost 1%")["priorities"], json!([]));
    let screen = sandbox.run("audit d").out;
    assert!(screen.contains("No findings.") && screen.lines().count() < 16, "{screen}");
    assert!(sandbox.run("audit d --verbose").out.contains("geography: needs GPS"));
}

#[test]
fn a_leak_costs_the_score_with_it_less_the_score_without() {
    let sandbox = Sandbox::new();
    sandbox.landscapes(240, |_, image| image);
    let mut rows = String::from("file,prediction\n");
    // Half of 60 fresh images are right, and all of 20 leaked ones.
    for i in (3..240).step_by(4) {
        rows += &format!("test/c{}/{i}.png,c{}\n", i % 3, (i + i / 4 % 2) % 3);
    }
    for i in (0..80).step_by(4) {
        sandbox.save(&format!("d/test/c{}/copy-{i}x.png", i % 3), &landscape(i, 64, 64));
        rows += &format!("test/c{}/copy-{i}x.png,c{}\n", i % 3, i % 3);
    }
    sandbox.write("p.csv", rows);
    let report = sandbox.report("audit d --predictions p.csv");
    assert_near(&first(&report)["cost"], 50.0 / 80.0 - 0.5);
    assert_eq!(first(&report)["findings"], json!(["leakage/copies", "duplicates/identical"]));
    // The classes are random, so the probe is right on a third, and on all that it has seen.
    assert_covers(&first(&sandbox.report("audit d"))["cost"], 0.25 * (1.0 - 1.0 / 3.0));
    sandbox.report_with_status("audit d --predictions p.csv --max-cost 12%", 1);
    // The cost is 12.5 points, and may be more.
    sandbox.report_with_status("audit d --predictions p.csv --max-cost 13%", 3);
    sandbox.report("audit d --predictions p.csv --max-cost 20%");
    sandbox.run("audit d --json old.json");
    sandbox.report("audit d --max-cost 1% --baseline old.json");
}

#[test]
fn a_class_from_another_source_is_one_confounded_priority_ahead_of_copies() {
    let sandbox = Sandbox::new();
    sandbox.landscapes(180, |class, image| match class {
        1 => imageops::brighten(&imageops::resize(&image, 90, 90, imageops::Triangle), -90),
        _ => image,
    });
    sandbox.save("d/train/c0/copy.png", &landscape(0, 64, 64));
    let report = sandbox.report_with_status("audit d --max-cost 50%", 1);
    assert_eq!((&first(&report)["confounded"], first(&report).get("cost")), (&json!(true), None));
    assert_says(&first(&report)["title"], "c1 has darker images");
    assert!(first(&report)["findings"].to_string().contains("shortcuts/brightness"));
    assert_eq!(report["priorities"][1]["kind"], "minor");
    let screen = sandbox.run("audit d").out;
    assert!(screen.contains("Next: secondpoll explain shortcuts") && screen.lines().count() <= 40);
}

#[test]
fn what_a_person_would_see_is_named() {
    type Mark = fn(&mut RgbImage);
    let marks: [(&str, Mark); 4] = [
        ("as at night", |image| image.iter_mut().for_each(|level| *level /= 4)),
        ("letterbox bars", |image| {
            [0, 56]
                .into_iter()
                .for_each(|top| imageops::overlay(image, &RgbImage::new(64, 8), 0, top));
        }),
        ("black corners", |image| *image = crate::copies::rotated(image, 12.0)),
        ("a watermark", |image| {
            let logo =
                RgbImage::from_fn(10, 10, |x, y| Rgb([255 * u8::from(x / 2 % 2 != y / 3 % 2); 3]));
            imageops::overlay(image, &logo, 50, 48);
        }),
    ];
    for (name, mark) in marks {
        let sandbox = Sandbox::new();
        sandbox.landscapes(120, |class, mut image| {
            if class == 2 {
                mark(&mut image);
            }
            image
        });
        assert_says(&first(&sandbox.report("audit d --only shortcuts"))["title"], name);
    }
}

#[test]
fn an_attribute_costs_what_a_model_that_follows_it_would_lose_and_harms_keep_their_place() {
    let sandbox = Sandbox::new();
    let lines = [
        ("cat,north,yes", 180),
        ("cat,south,yes", 20),
        ("dog,north,no", 20),
        ("dog,south,yes", 180),
    ];
    sandbox.manifest("d.csv", "label,site,consent", &lines);
    let answers = [("cat", 180), ("dog", 20), ("cat", 20), ("dog", 180)];
    sandbox.manifest("p.csv", "prediction", &answers);
    let report = sandbox.report("audit d.csv --predictions p.csv");
    assert_near(&first(&report)["cost"], 0.9 - 0.5);
    assert_says(&first(&report)["title"], "90.0% of the images of");
    let screen = sandbox.run("audit d.csv --predictions p.csv").out;
    assert!(screen.contains("Whatever the score\n!") && screen.contains("Consent"), "{screen}");
}

/// Writes a YOLO dataset whose first `copies` training images are held out again, beside 60 fresh
/// ones. The detector finds every object in the copies, and half of each class in the others.
fn leaky_detector(sandbox: &Sandbox, copies: usize) {
    sandbox.yolo("set", &[("train", 60), ("val", 60)]);
    let label =
        |name: &str| fs::read_to_string(sandbox.path(format!("set/labels/{name}.txt"))).unwrap();
    let answer = |name: &str, line: String| {
        sandbox.write(format!("found/{name}.txt"), format!("{} 0.9\n", line.trim()))
    };
    for image in (61..=120).filter(|image| image % 4 < 2) {
        answer(&format!("{image:03}"), label(&format!("val/{image:03}")));
    }
    for image in 1..=copies {
        let (original, copy) = (format!("train/{image:03}"), format!("again-{image}x"));
        let bytes = fs::read(sandbox.path(format!("set/images/{original}.jpg"))).unwrap();
        sandbox.write(format!("set/images/val/{copy}.jpg"), bytes);
        sandbox.write(format!("set/labels/val/{copy}.txt"), label(&original));
        answer(&copy, label(&original));
    }
}

#[test]
fn a_detectors_leak_costs_the_map_that_trust_gives_and_a_probes_cost_is_marked() {
    let sandbox = Sandbox::new();
    leaky_detector(&sandbox, 20);
    sandbox.save("set/images/train/blank.jpg", &RgbImage::new(64, 64));
    sandbox.write("set/labels/train/blank.txt", "0 0.5 0.5 0.3 0.4\n");
    let audit = "audit set/data.yaml --predictions found --only leakage,outliers";
    let report = sandbox.report_with_status(&format!("{audit} --max-cost 5%"), 1);
    // With no false detection, COCO's AP is the share of its 101 recall levels that are reached.
    assert_near(&first(&report)["cost"], (63.0 - 51.0) / 101.0);
    assert_eq!(
        (&first(&report)["metric"], first(&report).get("probe_stands_in")),
        (&json!("map"), None)
    );
    let trusted =
        sandbox.report("trust found --data set/data.yaml --train set/images/train --only leakage");
    assert_eq!(first(&report)["cost"], values(&trusted, "leakage")["map_price"]);

    let blank = &report["priorities"][1];
    assert_eq!((&blank["metric"], &blank["probe_stands_in"]), (&json!("accuracy"), &json!(true)));
    let screen = sandbox.run(audit).out.replace('\n', " ");
    assert!(screen.contains("your model's mAP on 80 images") && screen.contains("* ("), "{screen}");
    sandbox.write("seen/001.txt", "1 0.34 0.5 0.3 0.4 0.9\n");
    sandbox.assert_refused("audit set/data.yaml --predictions seen", "training images");
}

#[test]
fn a_cue_costs_a_detector_the_map_that_it_loses_where_the_cue_misleads() {
    let sandbox = Sandbox::new();
    // Nine in ten of each class are at their own site, and only those are found.
    let object = |image: usize| (image, image % 2, [100.0, 100.0, 50.0, 50.0]);
    let is_usual = |image: usize| !(image / 2).is_multiple_of(10);
    let found = (0..400).filter(|&image| is_usual(image)).map(|image| (object(image), 0.9));
    sandbox.detected(400, &Vec::from_iter((0..400).map(object)), &Vec::from_iter(found));
    let site =
        |image: usize| ["north", "south"][usize::from(image.is_multiple_of(2) == is_usual(image))];
    let rows = (0..400).map(|image| format!("{image}.jpg,{}\n", site(image)));
    sandbox.write("sites.csv", format!("file,site\n{}", String::from_iter(rows)));
    let report = sandbox.report(
        "audit truth.json --metadata sites.csv --predictions results.json --only shortcuts",
    );
    assert_eq!(first(&report)["metric"], "map");
    assert_within(&first(&report)["cost"], 0.9 - 0.5 - 0.015, 0.9 - 0.5 + 0.015);
}

#[test]
fn a_segmenters_leak_costs_the_miou_that_trust_gives() {
    let sandbox = Sandbox::new();
    sandbox.scenes("d/train", 30);
    sandbox.scenes("d/test", 60);
    for image in 0..15 {
        let path = |split| sandbox.path(format!("d/{split}/images/{image}.png"));
        fs::copy(path("train"), path("test")).unwrap();
    }
    sandbox.masks("found/test", 60, |image| if image < 15 { 0 } else { 10 });
    let report = sandbox.report("audit d --predictions found --only leakage");
    // Sky is right. With a shift of s, the road's IoU is 20 / (20 + s) and the verge's (20 - s) / 20.
    let miou = |shift: f64| (1.0 + 20.0 / (20.0 + shift) + (20.0 - shift) / 20.0) / 3.0;
    assert_near(&first(&report)["cost"], miou(7.5) - miou(10.0));
    assert_eq!(first(&report)["metric"], "miou");
    let trusted = sandbox.report("trust found --data d --only leakage");
    assert_eq!(first(&report)["cost"], values(&trusted, "leakage")["miou_price"]);
}

#[test]
fn a_failure_is_minor_only_if_it_is_shown_to_cost_next_to_nothing() {
    for (fresh, leaked, kind, status) in [(4000, 100, "minor", 0), (40, 40, "major", 3)] {
        let sandbox = Sandbox::new();
        let row = |split, image: usize, patient: usize| {
            format!("{split}{image}.jpg,c{},{split},{patient}\n", image % 2)
        };
        let training = (0..leaked).map(|image| row("train", image, image));
        let test = (0..fresh + leaked).map(|image| row("test", image, image));
        sandbox.write(
            "d.csv",
            format!("file,label,split,patient\n{}", String::from_iter(training.chain(test))),
        );
        let answers = (0..fresh + leaked).map(|image| format!("test{image}.jpg,c{}\n", image % 2));
        sandbox.write("p.csv", format!("file,prediction\n{}", String::from_iter(answers)));
        let audit = "audit d.csv --predictions p.csv --only leakage --max-cost";
        let report = sandbox.report_with_status(&format!("{audit} 2%"), status);
        assert_near(&first(&report)["cost"], 0.0);
        assert_eq!(first(&report)["kind"], kind);
        sandbox.report_with_status(&format!("{audit} 0.001%"), 3);
    }
}

#[test]
fn a_fault_without_a_price_is_major_only_if_it_touches_enough_of_the_dataset() {
    for (faulty, kind) in [(1, "minor"), (20, "major")] {
        let sandbox = Sandbox::new();
        let object = |image: usize| (image % 200, image % 2, [100.0, 100.0, 50.0, 50.0]);
        sandbox.annotated("truth.json", 0..200, &Vec::from_iter((0..200 + faulty).map(object)));
        let report = sandbox.report("audit truth.json --only annotations");
        assert_says(&first(&report)["title"], "Boxes are drawn twice");
        assert_eq!(first(&report)["kind"], kind);
    }
}

#[test]
fn splits_that_differ_are_introduced_by_what_differs() {
    let sandbox = Sandbox::new();
    for image in 0..300 {
        let (split, is_bike) =
            if image < 200 { ("train", image % 20 < 7) } else { ("test", image % 100 < 7) };
        let picture =
            imageops::brighten(&landscape(image, 48, 48), if image < 200 { 0 } else { -70 });
        sandbox.save(
            &format!("d/{split}/{}/{image}x.png", if is_bike { "bike" } else { "car" }),
            &picture,
        );
    }
    let report = sandbox.report("audit d --only name-that-dataset,class-balance");
    let title = first(&report)["title"].as_str().unwrap();
    let (facts, _) = title.split_once("The splits can be told apart").unwrap();
    let mixes = [
        "bike is in 35.0% of train and 7.0% of test.",
        "car is in 65.0% of train and 93.0% of test.",
    ];
    assert!(mixes.iter().any(|mix| facts.starts_with(mix)), "{title}");
}

#[test]
fn compare_leaves_out_a_tiny_dataset_and_prices_the_drop_in_points() {
    let sandbox = Sandbox::new();
    let home = sandbox.clusters("home", &[(0, 200, &[-3.0]), (1, 200, &[3.0])]);
    let away = sandbox.clusters("away", &[(0, 200, &[0.0, -3.0]), (1, 200, &[0.0, 3.0])]);
    let tiny = sandbox.clusters("tiny", &[(0, 3, &[-3.0]), (1, 3, &[3.0])]);
    let report = sandbox.report(&format!("compare {home} {tiny} {away} --repeats 2"));
    assert_within(&first(&report)["cost"], 0.35, 0.65);
    assert_says(&report["notes"][0], "left out: tiny (6 images)");
    assert_eq!(length(&values(&report, "cross-dataset")["matrix"]), 2);
}

#[test]
fn compare_answers_for_a_single_recording_and_says_so() {
    let (sandbox, panorama) = (Sandbox::new(), landscape(0, 400, 48));
    sandbox.photos("lab", 160, USUAL);
    for frame in 0..240 {
        let mut image = imageops::crop_imm(&panorama, frame, 0, 48, 48).to_image();
        let is_standing = frame / 3 % 2 == 1;
        let bar = if is_standing { RgbImage::new(2, 8) } else { RgbImage::new(8, 2) };
        imageops::overlay(&mut image, &bar, 20, 20);
        sandbox.save(&format!("camera/frames/{frame:04}.png"), &image);
    }
    let rows = (0..240)
        .map(|frame| format!("frames/{frame:04}.png,{}\n", ["lying", "standing"][frame / 3 % 2]));
    sandbox.write("camera/labels.csv", format!("file,label\n{}", rows.collect::<String>()));
    let report = sandbox
        .report("compare lab camera=camera/labels.csv --features classic --only cross-dataset");
    assert_eq!(length(&values(&report, "cross-dataset")["matrix"]), 2);
    assert!(report["notes"].to_string().contains("holds for that recording only"), "{report}");
}

#[test]
fn trust_names_a_class_that_fails_and_not_one_that_is_merely_harder() {
    let sandbox = Sandbox::new();
    for (errors, is_named) in [(41, true), (9, false)] {
        let lines = [
            ("cat,cat", 450),
            ("cat,dog", 30),
            ("dog,dog", 450),
            ("fox,fox", 50 - errors),
            ("fox,dog", errors),
        ];
        sandbox.manifest("p.csv", "label,prediction", &lines);
        let screen = sandbox.run("trust p.csv").out;
        assert_eq!(screen.contains("fails on 1 class: fox has 82.0%"), is_named, "{screen}");
        assert_eq!(screen.contains("WARN"), is_named);
        assert!(screen.contains("The error on the test set is") && screen.lines().count() <= 40);
    }
}

#[test]
fn fix_review_applies_the_decisions_and_refuses_doubtful_ones() {
    let sandbox = Sandbox::new();
    sandbox.landscapes(12, |_, image| image);
    let review = "fix review d --decisions r.csv --out new";
    for (row, cause) in [
        ("train/c0/99.png,drop,", "99.png"),
        ("train/c0/0.png,relabel,c9", "c0, c1 and c2"),
        ("train/c0/0.png,maybe,", "maybe"),
    ] {
        sandbox.write("r.csv", format!("file,decision,label\ntrain/c1/1.png,keep,\n{row}\n"));
        sandbox.assert_refused(review, cause);
    }
    sandbox
        .write("r.csv", "File;Decision;Label\ntrain/c0/0.png;Drop;\ntrain/c1/1.png;relabel;C2\n");
    sandbox.report(review);
    let exists = |file: &str| sandbox.path(format!("new/train/{file}.png")).exists();
    assert_eq!(["c0/0", "c1/1", "c2/1", "c2/2"].map(exists), [false, false, true, true]);
}
