//! Scoring detectors: joins, box formats, each dataset's own rules, and doubts about the input.

use serde_json::json;

use super::*;

const CLASSES: [&str; 3] = ["bus", "car", "van"];

/// An image with one object.
struct Scene {
    stem: String,
    size: [u32; 2],
    class: usize,
    /// x, y, width and height in pixels.
    bbox: [f64; 4],
}

impl Scene {
    fn all(count: u32, name: fn(u32) -> String) -> Vec<Self> {
        let scene = |n: u32| Self {
            stem: name(n),
            size: if n.is_multiple_of(2) { [200, 160] } else { [160, 200] },
            class: n as usize % 3,
            bbox: [4 + n * 7 % 23, 2 + n * 11 % 29, 30 + n * 37 % 67, 32 + n * 23 % 61]
                .map(f64::from),
        };
        (0..count).map(scene).collect()
    }

    fn corners(&self) -> [f64; 4] {
        let [x, y, width, height] = self.bbox;
        [x, y, x + width, y + height]
    }

    fn shares(&self, numbers: [f64; 4]) -> [f64; 4] {
        std::array::from_fn(|place| numbers[place] / f64::from(self.size[place % 2]))
    }

    fn yolo(&self) -> String {
        let [x, y, width, height] = self.bbox;
        joined(self.shares([x + width / 2.0, y + height / 2.0, width, height]), " ")
    }

    fn file(&self) -> String {
        format!("{}.png", self.stem)
    }

    fn name(&self) -> &str {
        CLASSES[self.class]
    }

    fn save(&self, sandbox: &Sandbox, folder: &str) {
        let path = sandbox.path(folder).join(self.file());
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        image::GrayImage::new(self.size[0], self.size[1]).save(path).unwrap();
    }
}

fn joined(numbers: [f64; 4], separator: &str) -> String {
    numbers.map(|number| number.to_string()).join(separator)
}

fn lines(scenes: &[Scene], line: impl Fn(&Scene) -> String) -> String {
    scenes.iter().map(|scene| line(scene) + "\n").collect()
}

/// Its image ids run backwards, so that they collide with numbers in the names.
fn coco(scenes: &[Scene], ids: [u32; 3]) -> Value {
    let numbered = || scenes.iter().rev().zip(0..);
    json!({
        "images": Value::from_iter(numbered().map(|(scene, id)| json!({"id": id, "file_name": scene.file(), "width": scene.size[0], "height": scene.size[1]}))),
        "annotations": Value::from_iter(numbered().map(|(scene, id)| json!({"image_id": id, "category_id": ids[scene.class], "bbox": scene.bbox}))),
        "categories": Value::from_iter(CLASSES.iter().zip(ids).map(|(name, id)| json!({"id": id, "name": name, "supercategory": "vehicles"}))),
    })
}

/// Writes the truth in each format, and returns what `--data` names.
fn write_truths(sandbox: &Sandbox, scenes: &[Scene]) -> [&'static str; 9] {
    sandbox.write("coco/truth.json", coco(scenes, [3, 6, 8]).to_string());
    let mut roboflow = coco(scenes, [1, 2, 3]);
    roboflow["categories"].as_array_mut().unwrap().insert(0, json!({"id": 0, "name": "vehicles"}));
    sandbox.write("roboflow/truth.json", roboflow.to_string());
    sandbox.write("yolo/data.yaml", "train: images/train\nval: images/val\nnames: [bus, car, van]");
    for (scene, other) in scenes.iter().zip(scenes.iter().cycle().skip(1)) {
        for folder in
            ["yolo/images/val", "yolo/images/train", "open/validation", "hub/test", "corners/test"]
        {
            scene.save(sandbox, folder);
        }
        // Training has other objects under the same names.
        for (split, shown) in [("val", scene), ("train", other)] {
            sandbox.write(
                format!("yolo/labels/{split}/{}.txt", scene.stem),
                format!("{} {}", shown.class, shown.yolo()),
            );
        }
        let ([left, top, right, bottom], [width, height]) = (scene.corners(), scene.size);
        let xml = format!(
            "<annotation><size><width>{width}</width><height>{height}</height></size><object><name>{}</name><bndbox><xmin>{left}</xmin><ymin>{top}</ymin><xmax>{right}</xmax><ymax>{bottom}</ymax></bndbox></object></annotation>",
            scene.name()
        );
        sandbox.write(format!("voc/Annotations/{}.xml", scene.stem), xml);
    }
    let cvat = lines(scenes, |scene| {
        let ([left, top, right, bottom], [width, height]) = (scene.corners(), scene.size);
        format!(
            r#"<image name="{}" width="{width}" height="{height}"><box label="{}" xtl="{left}" ytl="{top}" xbr="{right}" ybr="{bottom}"/></image>"#,
            scene.file(),
            scene.name()
        )
    });
    sandbox.write("cvat/truth.xml", format!("<annotations>{cvat}</annotations>"));
    let rows = lines(scenes, |scene| {
        format!("{},{},{}", scene.stem, scene.name(), joined(scene.shares(scene.corners()), ","))
    });
    sandbox.write(
        "open/validation-bbox.csv",
        format!("ImageID,LabelName,XMin,YMin,XMax,YMax\n{rows}"),
    );
    let hub = |scene: &Scene, bbox: [f64; 4]| {
        let objects = json!({"bbox": [bbox], "category": [scene.name()], "area": [scene.bbox[2] * scene.bbox[3]]});
        json!({"file_name": scene.file(), "objects": objects}).to_string()
    };
    sandbox.write("hub/test/metadata.jsonl", lines(scenes, |scene| hub(scene, scene.bbox)));
    sandbox
        .write("corners/test/metadata.jsonl", lines(scenes, |scene| hub(scene, scene.corners())));
    let rows = lines(scenes, |scene| {
        format!(
            "{},{},{},{},{}",
            scene.file(),
            scene.name(),
            joined(scene.corners(), ","),
            scene.size[0],
            scene.size[1]
        )
    });
    sandbox
        .write("table/truth.csv", format!("file,label,xmin,ymin,xmax,ymax,width,height\n{rows}"));
    [
        "coco/truth.json",
        "roboflow/truth.json",
        "yolo/data.yaml",
        "voc",
        "cvat/truth.xml",
        "open/validation-bbox.csv",
        "hub",
        "corners",
        "table/truth.csv",
    ]
}

fn write_results(sandbox: &Sandbox, name: &str, scenes: &[Scene], entry: impl Fn(&Scene) -> Value) {
    sandbox.write(name, Value::from_iter(scenes.iter().map(entry)).to_string());
}

/// Writes a perfect detector's boxes in each format, and returns their paths.
fn write_predictions(sandbox: &Sandbox, scenes: &[Scene]) -> [&'static str; 9] {
    write_results(
        sandbox,
        "named.json",
        scenes,
        |scene| json!({"file_name": format!("C:\\run\\{}.JPG", scene.stem), "category_name": scene.name(), "bbox": scene.bbox, "score": 0.9}),
    );
    write_results(sandbox, "ultralytics.json", scenes, |scene| {
        let id = scene.stem.parse::<u32>().map_or(json!(scene.stem), Value::from);
        json!({"image_id": id, "category_id": scene.class + 1, "bbox": scene.bbox, "score": 0.9})
    });
    write_results(sandbox, "tensorflow.json", scenes, |scene| {
        let [left, top, right, bottom] = scene.shares(scene.corners());
        json!({"image_id": scene.stem, "category_id": scene.class, "bbox": [top, left, bottom, right], "score": 0.9})
    });
    for scene in scenes {
        let corners = joined(scene.corners(), " ");
        sandbox.write(
            format!("last/labels/{}.txt", scene.stem),
            format!("{} {} 0.9", scene.class, scene.yolo()),
        );
        sandbox.write(
            format!("second/{}.txt", scene.stem),
            format!("{}.0 0.9 {}", scene.class, scene.yolo()),
        );
        sandbox
            .write(format!("pixels/{}.txt", scene.stem), format!("{} 0.9 {corners}", scene.name()));
    }
    sandbox.write("last/classes.txt", CLASSES.join("\n"));
    for (class, name) in CLASSES.iter().enumerate() {
        let row = |scene: &Scene| match scene.class == class {
            true => format!("{} 0.9 {}", scene.stem, joined(scene.corners(), " ")),
            false => String::new(),
        };
        sandbox.write(format!("devkit/comp4_det_val_{name}.txt"), lines(scenes, row));
    }
    let rows = lines(scenes, |scene| {
        let corners = joined(scene.corners(), ",");
        format!("{},{corners},0.9,{},{}", scene.file(), scene.class, scene.name())
    });
    sandbox.write("pandas.csv", format!("file,xmin,ymin,xmax,ymax,confidence,class,name\n{rows}"));
    let rows =
        lines(scenes, |scene| format!("{};{};0,9;{:?}", scene.stem, scene.name(), scene.bbox));
    sandbox.write("sheet.csv", format!("Run 4\nImage ID;Label;Score;BBox\n{rows}"));
    [
        "named.json",
        "ultralytics.json",
        "tensorflow.json",
        "last",
        "second",
        "pixels",
        "devkit",
        "pandas.csv",
        "sheet.csv",
    ]
}

#[track_caller]
fn map_of(sandbox: &Sandbox, arguments: &str) -> f64 {
    number(&values(&sandbox.report(&format!("trust {arguments} --only score")), "score")["map"])
}

/// The verdict on a target of 90%, and all that the check of the score says.
#[track_caller]
fn verdict_on(sandbox: &Sandbox, arguments: &str) -> (String, String) {
    let run = sandbox.run(&format!("trust {arguments} --random-sample --min-map 90% --json -"));
    let report: Value = serde_json::from_str(&run.out).unwrap_or_else(|_| panic!("{}", run.err));
    let verdict = values(&report, "verdict")["verdict"].as_str().unwrap();
    (verdict.into(), report["checks"]["score"].to_string())
}

fn plain(n: u32) -> String {
    format!("scene{n}")
}

fn result(scene: &Scene, class: usize, score: f64) -> Value {
    json!({"file_name": scene.file(), "category_id": class, "bbox": scene.bbox, "score": score})
}

/// COCO truth in `truth.json`, whose class ids count from 0.
fn with_truth(count: u32) -> (Sandbox, Vec<Scene>) {
    let (sandbox, scenes) = (Sandbox::new(), Scene::all(count, plain));
    sandbox.write("truth.json", coco(&scenes, [0, 1, 2]).to_string());
    (sandbox, scenes)
}

#[test]
fn a_perfect_detector_scores_100_percent_in_every_format_and_naming() {
    let namings: [fn(u32) -> String; 4] = [
        |n| format!("{n:04}"),
        |n| format!("{}_{n:03}", ["test", "val", "train"][n as usize % 3]),
        |n| format!("a{n}_jpg.rf.{}f", 9 - n),
        |n| format!("Straße {n} (1)"),
    ];
    let mut wrong = Vec::new();
    for naming in namings {
        let (sandbox, scenes) = (Sandbox::new(), Scene::all(9, naming));
        for found in write_predictions(&sandbox, &scenes) {
            for truth in write_truths(&sandbox, &scenes) {
                // Nothing in these files shows that y comes first, or that a number is no id.
                let stated = match found {
                    "tensorflow.json" => "--box-format yxyx",
                    "ultralytics.json" if naming(0) == "0000" && truth.ends_with(".json") => {
                        "--join number"
                    }
                    _ => "",
                };
                let run = sandbox
                    .run(&format!("trust {found} --data {truth} --only score --json - {stated}"));
                let report: Value = serde_json::from_str(&run.out).unwrap_or_default();
                let score = values(&report, "score");
                if score["map"]["value"] != 1.0 || score["n"] != 9 {
                    wrong.push(format!(
                        "{} {found} {truth}: {} {}",
                        naming(0),
                        score["map"],
                        run.err
                    ));
                }
            }
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn ids_that_count_the_images_are_joined_unless_the_boxes_speak_against_it() {
    let sandbox = Sandbox::new();
    let scenes = Scene::all(26, |n| char::from(b'a' + n as u8).into());
    write_truths(&sandbox, &scenes);
    let counted = |shift: usize| {
        let entry = |(place, scene): (usize, &Scene)| json!({"image_id": (place + shift) % 26, "category_name": scene.name(), "bbox": scene.bbox, "score": 0.9});
        sandbox.write(
            "found.json",
            Value::from_iter(scenes.iter().enumerate().map(entry)).to_string(),
        );
    };
    counted(0);
    assert_eq!(map_of(&sandbox, "found.json --data voc"), 1.0);
    counted(7);
    sandbox.assert_refused("trust found.json --data voc", "names no image");
}

#[test]
fn a_name_that_several_images_have_is_refused() {
    let (sandbox, scenes) =
        (Sandbox::new(), Scene::all(12, |n| format!("camera{}/{}x", n % 2, n / 2)));
    sandbox.write("truth.json", coco(&scenes, [0, 1, 2]).to_string());
    write_results(&sandbox, "whole.json", &scenes, |scene| result(scene, scene.class, 0.9));
    assert_eq!(map_of(&sandbox, "whole.json --data truth.json"), 1.0);
    let whole = fs::read_to_string(sandbox.path("whole.json")).unwrap();
    sandbox.write("bare.json", whole.replace("camera0/", "").replace("camera1/", ""));
    sandbox.assert_refused("trust bare.json --data truth.json", "could be camera");
}

#[test]
fn boxes_of_a_resized_image_are_refused_by_name() {
    let (sandbox, scenes) = with_truth(30);
    write_results(&sandbox, "found.json", &scenes, |scene| {
        let [across, down] = scene.size.map(|side| f64::from(200 - side) / 2.0);
        let [x, y, width, height] = scene.bbox;
        let bbox = [x + across, y + down, width, height].map(|number| number * 640.0 / 200.0);
        json!({"file_name": scene.file(), "category_id": scene.class, "bbox": bbox, "score": 0.9})
    });
    sandbox.assert_refused("trust found.json --data truth.json", "letterboxed to about 640x640");
}

#[test]
fn true_boxes_that_may_be_corners_must_be_stated_without_an_area() {
    let (sandbox, scenes) = with_truth(30);
    let mut truth = coco(&scenes, [0, 1, 2]);
    for (annotation, scene) in
        truth["annotations"].as_array_mut().unwrap().iter_mut().zip(scenes.iter().rev())
    {
        annotation["bbox"] = json!(scene.corners());
    }
    sandbox.write("truth.json", truth.to_string());
    write_results(&sandbox, "found.json", &scenes, |scene| result(scene, scene.class, 0.9));
    sandbox.assert_refused(
        "trust found.json --data truth.json",
        "--box-format xywh --data-box-format xyxy",
    );
    assert_eq!(map_of(&sandbox, "found.json --data truth.json --data-box-format xyxy"), 1.0);
}

#[test]
fn another_class_order_is_named_but_never_failed() {
    let (sandbox, scenes) = with_truth(90);
    write_results(&sandbox, "found.json", &scenes, |scene| {
        result(scene, [1, 2, 0][scene.class], 0.9)
    });
    sandbox
        .assert_refused("trust found.json --data truth.json", "`0 = van`, `1 = bus` and `2 = car`");
    sandbox.write("map.txt", "0 = van\n1 = bus\n2 = car");
    assert_eq!(map_of(&sandbox, "found.json --data truth.json --map map.txt"), 1.0);

    sandbox.write("shuffled.json", coco(&scenes, [2, 0, 1]).to_string());
    write_results(&sandbox, "sorted.json", &scenes, |scene| result(scene, scene.class, 0.9));
    sandbox.assert_refused("trust sorted.json --data shuffled.json", "alphabetical order");

    write_results(
        &sandbox,
        "spelt.json",
        &scenes,
        |scene| json!({"file_name": scene.file(), "category_name": scene.name().replace("van", "minivan"), "bbox": scene.bbox, "score": 0.9}),
    );
    let (verdict, score) = verdict_on(&sandbox, "spelt.json --data truth.json");
    assert!(verdict == "inconclusive" && score.contains("`minivan = van`"), "{verdict} {score}");
    sandbox.assert_refused("trust spelt.json --data truth.json --max-error 5%", "`minivan = van`");

    // A detector that calls every van a car is a bad one.
    write_results(&sandbox, "bad.json", &scenes, |scene| result(scene, scene.class.min(1), 0.9));
    assert_eq!(verdict_on(&sandbox, "bad.json --data truth.json").0, "failed");
}

#[test]
fn misnamed_images_do_not_fail_a_verdict() {
    let (sandbox, scenes) = with_truth(90);
    write_results(&sandbox, "found.json", &scenes, |scene| {
        let name =
            if scene.size[0] == 200 { scene.file() } else { format!("copy of {}", scene.file()) };
        json!({"file_name": name.replace("of scene", "of 9"), "category_id": scene.class, "bbox": scene.bbox, "score": 0.9})
    });
    let (verdict, score) = verdict_on(&sandbox, "found.json --data truth.json");
    assert!(verdict == "inconclusive" && score.contains("lower bound"), "{verdict} {score}");
    sandbox.assert_refused(
        "trust found.json --data truth.json --max-error 5%",
        "45 images that the dataset lacks",
    );
}

#[test]
fn scores_cut_at_a_threshold_give_only_a_lower_bound() {
    let (sandbox, scenes) = with_truth(150);
    let scored = |least: f64, kept: fn(usize) -> bool| {
        let all = scenes.iter().enumerate().map(|(n, scene)| (n, scene, (n as f64 + 1.0) / 151.0));
        let found = all
            .filter(|&(n, _, score)| score >= least && kept(n))
            .map(|(_, scene, score)| result(scene, scene.class, score));
        sandbox.write("found.json", Value::from_iter(found).to_string());
        verdict_on(&sandbox, "found.json --data truth.json")
    };
    let (verdict, score) = scored(0.3, |_| true);
    assert!(verdict == "inconclusive" && score.contains("stop at 0.3,"), "{verdict} {score}");
    let (verdict, score) = scored(0.0, |n| n % 4 != 1);
    assert!(verdict == "failed" && !score.contains("stop at"), "{verdict} {score}");
}

#[test]
fn the_limit_on_detections_fails_no_verdict() {
    let sandbox = Sandbox::new();
    let cell = |n: u32| json!({"image_id": n / 125, "category_id": 1, "bbox": [n % 125 * 5, n / 125, 4, 4], "score": 0.9});
    let images =
        Value::from_iter((0..40).map(|id| json!({"id": id, "file_name": format!("{id}.png")})));
    let cells = Value::from_iter((0..5000).map(cell));
    sandbox.write("truth.json", json!({"images": images, "annotations": cells}).to_string());
    sandbox.write("found.json", cells.to_string());
    assert!((map_of(&sandbox, "found.json --data truth.json") - 81.0 / 101.0).abs() < 1e-9);
    let (verdict, score) = verdict_on(&sandbox, "found.json --data truth.json");
    assert!(
        verdict == "inconclusive" && score.contains("With all detections it is 100.0%"),
        "{score}"
    );
    assert!(score.contains(r#""errors":0"#), "{score}");
    assert_eq!(
        verdict_on(&sandbox, "found.json --data truth.json --max-detections 125").0,
        "demonstrated"
    );
}

/// Each object is found, and a surer box of the next class lies beside it.
fn write_with_strays(sandbox: &Sandbox, scenes: &[Scene], category: fn(usize) -> Value) {
    let pair = |scene: &Scene| {
        [(scene.class, scene.bbox, 0.8), ((scene.class + 1) % 3, [140.0, 140.0, 15.0, 15.0], 0.9)]
            .map(|(class, bbox, score)| json!({"file_name": scene.stem, "category_id": category(class), "bbox": bbox, "score": score}))
    };
    sandbox.write("found.json", Value::from_iter(scenes.iter().flat_map(pair)).to_string());
}

#[test]
fn lvis_counts_a_false_detection_only_where_its_class_was_verified() {
    let (sandbox, scenes) = with_truth(30);
    write_with_strays(&sandbox, &scenes, Value::from);
    for (next, expected) in [(2, 1.0), (1, 0.5)] {
        let mut truth = coco(&scenes, [0, 1, 2]);
        for (image, scene) in
            truth["images"].as_array_mut().unwrap().iter_mut().zip(scenes.iter().rev())
        {
            image["neg_category_ids"] = json!([(scene.class + next) % 3]);
            image["not_exhaustive_category_ids"] = json!([]);
            scene.save(&sandbox, &format!("lvis{next}"));
        }
        sandbox.write(format!("lvis{next}/truth.json"), truth.to_string());
        assert_eq!(map_of(&sandbox, &format!("found.json --data lvis{next}/truth.json")), expected);
    }
}

/// Boxes and class names in `open/`, and image-level labels if the class `absent` places on is named.
fn write_open_images(sandbox: &Sandbox, scenes: &[Scene], absent: Option<usize>) {
    scenes.iter().for_each(|scene| scene.save(sandbox, "open/validation"));
    let rows = lines(scenes, |scene| {
        format!("{},/m/{},{}", scene.stem, scene.class, joined(scene.shares(scene.corners()), ","))
    });
    sandbox.write(
        "open/validation-annotations-bbox.csv",
        format!("ImageID,LabelName,XMin,YMin,XMax,YMax\n{rows}"),
    );
    sandbox.write("open/class-descriptions-boxable.csv", "/m/0,Bus\n/m/1,Car\n/m/2,Van\n");
    if let Some(next) = absent {
        let rows =
            lines(scenes, |scene| format!("{},/m/{},0", scene.stem, (scene.class + next) % 3));
        sandbox.write(
            "open/validation-annotations-human-imagelabels.csv",
            format!("ImageID,LabelName,Confidence\n{rows}"),
        );
    }
}

#[test]
fn open_images_goes_by_its_image_labels_or_says_that_it_has_none() {
    let (sandbox, scenes) = with_truth(60);
    write_with_strays(&sandbox, &scenes, |class| format!("/m/{class}").into());
    write_open_images(&sandbox, &scenes, None);
    let (verdict, score) = verdict_on(&sandbox, "found.json --data open --only score,verdict");
    assert!(verdict == "inconclusive" && score.contains("assumed to be exhaustive"), "{score}");
    for (absent, expected) in [(2, 1.0), (1, 0.5)] {
        write_open_images(&sandbox, &scenes, Some(absent));
        for data in ["open", "open/validation-annotations-bbox.csv"] {
            assert_eq!(map_of(&sandbox, &format!("found.json --data {data}")), expected);
        }
    }
}

#[test]
fn a_table_of_crops_is_not_taken_for_detections() {
    let sandbox = Sandbox::new();
    let rows =
        [("cat,cat,0.9,1,1,5,5", 30), ("dog,dog,0.9,1,1,5,5", 50), ("cat,dog,0.9,1,1,5,5", 20)];
    for (column, flag) in [("pred_label", ""), ("answer", "--prediction answer")] {
        sandbox.manifest("t.csv", &format!("label,{column},confidence,x1,y1,x2,y2"), &rows);
        assert_near(
            &values(&sandbox.report(&format!("trust t.csv {flag}")), "score")["error"],
            0.2,
        );
    }
}

#[test]
fn difficult_objects_need_not_be_found() {
    let (sandbox, scenes) = with_truth(12);
    write_truths(&sandbox, &scenes);
    let hard = "<object><name>car</name><difficult>1</difficult><bndbox><xmin>140</xmin><ymin>140</ymin><xmax>155</xmax><ymax>155</ymax></bndbox></object></annotation>";
    for file in files_under(&sandbox.path("voc")) {
        sandbox.write(&file, fs::read_to_string(&file).unwrap().replace("</annotation>", hard));
    }
    write_with_strays(&sandbox, &scenes, |class| CLASSES[class].into());
    // The stray cars lie on difficult objects; the stray buses and vans are false.
    assert!((map_of(&sandbox, "found.json --data voc") - 2.0 / 3.0).abs() < 1e-9);
}

#[test]
fn a_declared_class_without_objects_keeps_a_set_of_any_size_from_passing() {
    for images in [90, 400] {
        let (sandbox, scenes) = with_truth(images);
        let mut truth = coco(&scenes, [0, 1, 2]);
        truth["categories"].as_array_mut().unwrap().push(json!({"id": 3, "name": "tram"}));
        sandbox.write("truth.json", truth.to_string());
        write_results(&sandbox, "found.json", &scenes, |scene| result(scene, scene.class, 0.9));
        assert_eq!(verdict_on(&sandbox, "found.json --data truth.json").0, "inconclusive");
    }
}

#[test]
fn fix_keeps_the_image_labels_of_open_images() {
    let (sandbox, scenes) = with_truth(30);
    write_open_images(&sandbox, &scenes, Some(1));
    // Copies would stay in one split.
    for (n, scene) in (1..).zip(&scenes) {
        let noise =
            |x: u32, y: u32| image::Luma([((x / 8 * 31 + y / 8 * 57 + n).pow(2) * n % 251) as u8]);
        let path = sandbox.path("open/validation").join(scene.file());
        image::GrayImage::from_fn(scene.size[0], scene.size[1], noise).save(path).unwrap();
    }
    sandbox.report("fix split open --out fixed");
    let files = files_under(&sandbox.path("fixed"));
    let labels = files.iter().filter(|file| file.to_string_lossy().contains("imagelabels"));
    let labels: String = labels.map(|file| fs::read_to_string(file).unwrap()).collect();
    assert_eq!(labels.lines().filter(|line| line.ends_with(",0")).count(), 30);
    assert!(labels.contains("scene0,Car,0"), "{labels}");
}

#[test]
fn each_librarys_own_output_is_read() {
    let (sandbox, scenes) = with_truth(30);
    let entries =
        |entry: &dyn Fn(&Scene) -> Value| Value::from_iter(scenes.iter().map(entry)).to_string();
    let named = |scene: &Scene| {
        let [x1, y1, x2, y2] = scene.corners();
        json!({"x1": x1, "y1": y1, "x2": x2, "y2": y2})
    };
    let outputs = [
        (
            "torchvision.json",
            entries(
                &|s| json!({"file_name": s.file(), "boxes": [s.corners()], "labels": [s.name()], "scores": [0.9]}),
            ),
        ),
        (
            "detectron.json",
            entries(
                &|s| json!({"instances": [{"file_name": s.file(), "category_name": s.name(), "bbox": s.bbox, "score": 0.9}]}),
            ),
        ),
        (
            "ultralytics.json",
            entries(
                &|s| json!({"file_name": s.file(), "name": s.name(), "confidence": 0.9, "box": named(s)}),
            ),
        ),
        (
            "table.csv",
            "image,name,conf_score,xmin,ymin,xmax,ymax\n".to_owned()
                + &lines(&scenes, |s| {
                    format!("{},{},0.9,{}", s.file(), s.name(), joined(s.corners(), ","))
                }),
        ),
    ];
    for (name, content) in outputs {
        sandbox.write(name, content);
        let report = sandbox.report(&format!("trust {name} --data truth.json --only score"));
        assert_eq!(number(&values(&report, "score")["map"]), 1.0, "{name}");
    }
    let swapped = |s: &Scene| {
        let [width, height] = s.size.map(f64::from);
        let bbox: [f64; 4] =
            std::array::from_fn(|place| s.shares(s.bbox)[place] * [height, width][place % 2]);
        json!({"file_name": s.file(), "category_name": s.name(), "bbox": bbox, "score": 0.9})
    };
    sandbox.write("swapped.json", entries(&swapped));
    sandbox.assert_refused("trust swapped.json --data truth.json", "width and height swapped");
}
