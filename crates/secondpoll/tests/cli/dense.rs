//! Signing off detectors and segmenters: their overlaps, breakdowns and verdicts.

use image::{GrayImage, Luma};
use learn::{Random, random};
use rand::RngExt;
use serde_json::json;

use super::*;

/// An image, a class, and x, y, width and height in pixels.
pub type Placed = (usize, usize, [f64; 4]);

impl Sandbox {
    /// `truth.json` for images of 400 x 400 pixels, and `results.json`.
    pub fn detected(&self, images: usize, truths: &[Placed], found: &[(Placed, f64)]) {
        self.annotated("truth.json", 0..images, truths);
        self.results("results.json", found);
    }

    pub fn annotated(&self, name: &str, images: impl Iterator<Item = usize>, truths: &[Placed]) {
        let entry = |&(image, class, bbox): &Placed| json!({"image_id": image, "category_id": class, "bbox": bbox});
        let image =
            |id| json!({"id": id, "file_name": format!("{id}.jpg"), "width": 400, "height": 400});
        let truth = json!({
            "images": Value::from_iter(images.map(image)),
            "annotations": Value::from_iter(truths.iter().map(entry)),
            "categories": [{"id": 0, "name": "car"}, {"id": 1, "name": "van"}],
        });
        self.write(name, truth.to_string());
    }

    pub fn results(&self, name: &str, found: &[(Placed, f64)]) {
        let entry = |&((image, class, bbox), score): &(Placed, f64)| json!({"image_id": image, "category_id": class, "bbox": bbox, "score": score});
        self.write(name, Value::from_iter(found.iter().map(entry)).to_string());
    }

    /// Two classes in the lower half of each mask. `shift` moves their border to the right.
    pub fn masks(&self, folder: &str, images: usize, shift: impl Fn(usize) -> u32) {
        fs::create_dir_all(self.path(folder)).unwrap();
        for image in 0..images {
            let class =
                |x, y| Luma([if y < 20 { 0 } else { 1 + u8::from(x >= 20 + shift(image)) }]);
            GrayImage::from_fn(40, 40, class)
                .save(self.path(format!("{folder}/{image}.png")))
                .unwrap();
        }
    }

    /// A dataset with those masks, unshifted, whose images differ by `name`.
    pub fn scenes(&self, name: &str, images: usize) {
        self.masks(&format!("{name}/masks"), images, |_| 0);
        self.write(format!("{name}/masks/classes.txt"), "sky\nroad\nverge\n");
        let mut random = random(0, name);
        fs::create_dir_all(self.path(format!("{name}/images"))).unwrap();
        for image in 0..images {
            let cells: [u8; 64] = random.random();
            let picture =
                GrayImage::from_fn(40, 40, |x, y| Luma([cells[(y / 5 * 8 + x / 5) as usize]]));
            picture.save(self.path(format!("{name}/images/{image}.png"))).unwrap();
        }
    }
}

/// Two objects in each image: one of 20 pixels on the left, and one of 120 on the right.
pub fn objects(images: usize, random: &mut Random) -> Vec<Placed> {
    let sides = (0..images).flat_map(|image| [(image, 100.0, 20.0), (image, 200.0, 120.0)]);
    let place = |(image, x, side)| {
        (image, random.random_range(0..2), [x, random.random_range(90.0..190.0), side, side])
    };
    sides.map(place).collect()
}

const BOXES: &str = "trust results.json --data truth.json";

#[test]
fn a_mask_that_misses_its_object_is_wrong_although_its_box_is_right() {
    let sandbox = Sandbox::new();
    let entry = |image: usize, polygon: [u32; 6]| json!({"image_id": image, "category_id": 1, "bbox": [0, 0, 50, 50], "segmentation": [polygon], "score": 0.9});
    let image = |id| json!({"id": id, "file_name": format!("{id}.jpg"), "width": 60, "height": 60});
    let [upper, lower] = [[0, 0, 50, 0, 0, 50], [50, 50, 50, 0, 0, 50]]
        .map(|half| Value::from_iter((0..20).map(|image| entry(image, half))));
    let truth = json!({"images": Value::from_iter((0..20).map(image)), "annotations": upper, "categories": [{"id": 1, "name": "person"}]});
    sandbox.write("truth.json", truth.to_string());
    for (found, mask_map, status) in [(&upper, 1.0, 0), (&lower, 0.0, 1)] {
        sandbox.write("results.json", found.to_string());
        let report = sandbox.report_with_status(&format!("{BOXES} --min-map 50%"), status);
        assert_near(&values(&report, "score")["map"], 1.0);
        assert_near(&values(&report, "score")["mask_map"], mask_map);
        let claim = "--require 'map50>=50%' --require 'mask_map50>=50%'";
        let report = sandbox.report_with_status(&format!("{BOXES} {claim}"), status);
        let requirements = &values(&report, "verdict")["requirements"];
        assert_eq!(requirements[0]["text"], "box AP50 at least 50.0%");
        assert_near(&requirements[1]["estimate"], mask_map);
    }
}

#[test]
fn oriented_boxes_go_by_their_own_overlap() {
    let sandbox = Sandbox::new();
    // Two bars along the diagonals of one square.
    let [falling, rising] = ["0.2 0.3 0.3 0.2 0.8 0.7 0.7 0.8", "0.2 0.7 0.7 0.2 0.8 0.3 0.3 0.8"];
    fs::create_dir_all(sandbox.path("data/images")).unwrap();
    for image in 0..20 {
        GrayImage::new(50, 50).save(sandbox.path(format!("data/images/{image}.png"))).unwrap();
        sandbox.write(format!("data/labels/{image}.txt"), format!("0 {falling}"));
        sandbox.write(format!("same/{image}.txt"), format!("0 {falling} 0.9"));
        sandbox.write(format!("crossed/{image}.txt"), format!("0 {rising} 0.9"));
    }
    for (folder, map) in [("same", 1.0), ("crossed", 0.0)] {
        let report = sandbox.report(&format!("trust {folder} --data data --only score"));
        assert_near(&values(&report, "score")["map"], map);
    }
}

#[test]
fn small_objects_are_a_slice_only_where_they_are_missed() {
    let (sandbox, mut random) = (Sandbox::new(), random(0, "small"));
    let truths = objects(200, &mut random);
    for (small_recall, expected) in [(0.9, vec![]), (0.5, vec!["slices/small-objects"])] {
        let is_found = |&&(_, _, bbox): &&Placed| {
            random.random_bool(if bbox[2] < 32.0 { small_recall } else { 0.9 })
        };
        sandbox.detected(
            200,
            &truths,
            &Vec::from_iter(truths.iter().filter(is_found).map(|&truth| (truth, 0.9))),
        );
        let report = sandbox.report(&format!("{BOXES} --only slices,label-errors,score"));
        assert_eq!(
            finding_ids(&report)
                .into_iter()
                .filter(|id| !id.starts_with("score/"))
                .collect::<Vec<_>>(),
            expected
        );
        assert_covers(&values(&report, "score")["sizes"]["small"], small_recall);
    }
}

#[test]
fn a_group_of_empty_images_shows_its_false_detections() {
    let (sandbox, mut random) = (Sandbox::new(), random(0, "empty"));
    let truths = objects(100, &mut random);
    let ghosts = (100..140).map(|image| ((image, 0, [5.0, 5.0, 50.0, 50.0]), 0.95));
    sandbox.detected(
        160,
        &truths,
        &Vec::from_iter(truths.iter().map(|&truth| (truth, 0.9)).chain(ghosts)),
    );
    sandbox.manifest("light.csv", "light", &[("day", 100), ("night", 60)]);
    let report = sandbox.report(&format!("{BOXES} --metadata light.csv --by light --only groups"));
    assert_eq!(finding_ids(&report), ["groups/light/night"]);
    let rows = &values(&report, "groups")["rows"];
    assert_near(&rows[0]["map"], 1.0);
    assert_eq!(rows[1]["false_positives"], 40);
}

#[test]
fn confident_detections_point_to_planted_faults_of_the_annotations() {
    let (sandbox, mut random) = (Sandbox::new(), random(0, "faults"));
    let mut truths = objects(100, &mut random);
    let found = Vec::from_iter(truths.iter().map(|&truth| (truth, 0.9)));
    truths[..10].iter_mut().for_each(|(_, class, _)| *class = 1 - *class);
    truths[10..22].iter_mut().for_each(|(_, _, bbox)| bbox[2] *= 1.8);
    truths.truncate(186);
    sandbox.detected(100, &truths, &found);
    let report = sandbox.report(&format!("{BOXES} --only label-errors"));
    let rows = values(&report, "label-errors")["rows"].as_array().unwrap();
    let counts = ["class", "loose", "missing"]
        .map(|kind| rows.iter().filter(|row| row["kind"] == kind).count());
    assert_eq!((counts, finding_ids(&report)), ([10, 12, 14], vec!["label-errors/contradicted"]));
}

#[test]
fn a_threshold_meets_its_recall_on_other_images() {
    let (sandbox, mut random) = (Sandbox::new(), random(0, "threshold"));
    let truths = objects(1000, &mut random);
    // Nine objects in ten have a score, which is even from 0 to 1.
    let mut found = Vec::new();
    for &truth in &truths {
        if random.random_bool(0.9) {
            found.push((truth, random.random()));
        }
    }
    sandbox.detected(1000, &truths, &found);
    let report = sandbox.report(&format!("{BOXES} --only threshold --min-recall 60%"));
    assert_eq!(report["checks"]["threshold"]["status"], "ok");
    let threshold = number(&values(&report, "threshold")["threshold"]);
    assert!((0.2..1.0 / 3.0).contains(&threshold), "{threshold}");
    let recall = 0.9 * (1.0 - threshold);
    assert_within(&values(&report, "threshold")["recall"], recall - 0.045, recall + 0.045);
    let report = sandbox.report(&format!("{BOXES} --only threshold --min-recall 97%"));
    assert_eq!(finding_ids(&report), ["threshold/unreachable"]);
}

/// With the border moved by `shift` of 20 pixels in a `share` of the images.
fn miou(shift: f64, share: f64) -> f64 {
    (1.0 + 20.0 / (20.0 + shift * share) + (20.0 - shift * share) / 20.0) / 3.0
}

#[test]
fn a_segmenter_gets_groups_a_rival_a_forecast_and_a_verdict() {
    let sandbox = Sandbox::new();
    sandbox.scenes("data", 200);
    sandbox.masks("new", 200, |image| if image < 150 { 0 } else { 10 });
    sandbox.masks("old", 200, |_| 10);
    let rows: String = (0..200)
        .map(|image| format!("{image}.png,{}\n", if image < 150 { "day" } else { "night" }))
        .collect();
    sandbox.write("light.csv", format!("file,light\n{rows}"));
    sandbox.table("field.csv", "light", &[("day", 100), ("night", 900)]);
    let trust = "trust new --data data --metadata light.csv";

    let report = sandbox.report(&format!("{trust} --by light --versus old --min-miou 55%"));
    assert_near(&values(&report, "score")["miou"], miou(10.0, 0.25));
    assert_near(&values(&report, "groups")["rows"][1]["miou"], miou(10.0, 1.0));
    assert_near(
        &values(&report, "score")["versus"]["miou_difference"],
        miou(10.0, 0.25) - miou(10.0, 1.0),
    );
    assert_eq!(values(&report, "verdict")["verdict"], "conditional");
    assert!(number(&values(&report, "selection-bias")["tipping_gamma"]) > 1.0);

    let report = sandbox
        .report_with_status(&format!("{trust} --field field.csv --adjust light --min-miou 86%"), 1);
    assert_near(&values(&report, "field")["miou"], miou(10.0, 0.9));
    sandbox.assert_refused(&format!("{trust} --min-map 50%"), "--min-miou");
}

#[test]
fn a_segmenters_leak_is_priced_in_miou() {
    let sandbox = Sandbox::new();
    sandbox.scenes("data", 100);
    sandbox.masks("predicted", 100, |image| if image < 50 { 0 } else { 10 });
    for image in 0..50 {
        sandbox.write(
            format!("train/{image}.png"),
            fs::read(sandbox.path(format!("data/images/{image}.png"))).unwrap(),
        );
    }
    let report = sandbox.report("trust predicted --data data --train train --only leakage");
    assert_near(&values(&report, "leakage")["miou"], miou(10.0, 1.0));
    assert_near(&values(&report, "leakage")["miou_price"], miou(10.0, 0.5) - miou(10.0, 1.0));
}

/// The share of seeded runs in which each interval at a path of `score` holds its value on a large set.
fn assert_coverage(runs: u64, paths: &[&str], score: impl Fn(u64, bool) -> Value) {
    let (truth, mut covered) = (score(0, true), vec![0; paths.len()]);
    for run in 1..=runs {
        let scores = score(run, false);
        for (path, covered) in paths.iter().zip(&mut covered) {
            let (estimate, truth) =
                (scores.pointer(path).unwrap(), number(truth.pointer(path).unwrap()));
            let ends = scores
                .pointer(&path.replace("kinds", "kinds_interval"))
                .filter(|ends| ends.is_array());
            let [low, high] = ends
                .map_or([&estimate["low"], &estimate["high"]], |ends| [&ends[0], &ends[1]])
                .map(number);
            *covered += u64::from((low..=high).contains(&truth));
        }
    }
    println!("of {runs}: {:?}", Vec::from_iter(paths.iter().zip(&covered)));
    assert!(covered.iter().all(|&covered| 100 * covered >= 93 * runs), "{covered:?}");
}

#[test]
fn the_intervals_of_a_detectors_breakdowns_cover() {
    let sandbox = Sandbox::new();
    let score = |seed, is_large| {
        let (images, mut random) = (if is_large { 12_000 } else { 60 }, random(seed, "coverage"));
        let (truths, mut found) = (objects(images, &mut random), Vec::new());
        for &(image, class, [x, y, side, _]) in &truths {
            for (chance, least) in [(0.85, 0.3), (0.2, 0.0)] {
                let moved = x + side * random.random::<f64>().powi(3) / 2.0;
                let class = class ^ usize::from(random.random_bool(0.08));
                let detection = (
                    (image, class, [moved, y, side, side]),
                    random.random_range(least..least + 0.7),
                );
                found.extend(random.random_bool(chance).then_some(detection));
            }
            let ghost =
                ((image, class, [0.0, 0.0, side / 2.0, side / 2.0]), 0.7 * random.random::<f64>());
            found.extend(random.random_bool(0.3).then_some(ghost));
        }
        sandbox.detected(images, &truths, &found);
        let mut scores = values(&sandbox.report(&format!("{BOXES} --only score")), "score").clone();
        scores["classes"].as_array_mut().unwrap().sort_by_key(|row| row["class"].to_string());
        scores
    };
    let kinds = ["classification", "localisation", "both", "duplicate", "background", "missed"]
        .map(|kind| format!("/error_kinds/{kind}"));
    let paths = ["/map", "/classes/0/ap", "/sizes/small", "/sizes/large"].into_iter();
    assert_coverage(200, &Vec::from_iter(paths.chain(kinds.iter().map(String::as_str))), score);
}

#[test]
fn the_intervals_of_a_segmenter_cover() {
    let sandbox = Sandbox::new();
    sandbox.scenes("small", 40);
    sandbox.scenes("large", 2000);
    // Most borders are nearly right, and a few are far off.
    let shift = |share: f64| (19.0 * share.powi(4)) as u32;
    let score = |seed, is_large| {
        let (name, images) = if is_large { ("large", 2000) } else { ("small", 40) };
        let share = |image| {
            if is_large {
                (image as f64 + 0.5) / 2000.0
            } else {
                random(seed, &format!("{image}")).random()
            }
        };
        sandbox.masks(&format!("{name}-predicted"), images, |image| shift(share(image)));
        let report = sandbox.report(&format!("trust {name}-predicted --data {name} --only score"));
        let mut scores = values(&report, "score").clone();
        scores["classes"].as_array_mut().unwrap().sort_by_key(|row| row["class"].to_string());
        scores
    };
    assert_coverage(200, &["/miou", "/classes/0/iou", "/classes/2/iou", "/classes/2/dice"], score);
}
