//! What the values of true and predicted masks mean.

use std::fs;

use image::{GrayImage, Luma, Rgb, RgbImage, Rgba, RgbaImage};
use rand::RngExt;
use serde_json::{Value, json};

use crate::{Sandbox, assert_near, assert_within, finding_ids, length, values};

const IMAGES: usize = 12;
const SIDE: u32 = 48;
const TRUST: &str = "trust predicted --data data --only score";

impl Sandbox {
    /// Saves a file for each image, under a name in which `*` stands for its number.
    fn save_each(&self, name: &str, draw: impl Fn(usize) -> image::DynamicImage) {
        for image in 0..IMAGES {
            let file = self.path(name.replace('*', &format!("scene{image}")));
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            draw(image).save(file).unwrap();
        }
    }

    fn levels(&self, name: &str, level: impl Fn(usize, u32, u32) -> u8) {
        self.save_each(name, |image| {
            GrayImage::from_fn(SIDE, SIDE, |x, y| Luma([level(image, x, y)])).into()
        });
    }

    /// Each of four upright bands, of 12 pixels, has one of these values.
    fn bands(&self, name: &str, values: [u8; 4]) {
        self.levels(name, |_, x, _| values[x as usize / 12]);
    }

    /// Has the images of a dataset, and no masks yet.
    fn with_photos() -> Self {
        let sandbox = Self::new();
        sandbox.save_each("data/images/*.png", |image| {
            let cells: [u8; 64] = learn::random(image as u64, "photo").random();
            GrayImage::from_fn(SIDE, SIDE, |x, y| Luma([cells[(y / 6 * 8 + x / 6) as usize]]))
                .into()
        });
        sandbox
    }

    fn with_bands(truth: [u8; 4], predicted: [u8; 4]) -> Self {
        let sandbox = Self::with_photos();
        sandbox.bands("data/masks/*.png", truth);
        sandbox.bands("predicted/*.png", predicted);
        sandbox
    }

    #[track_caller]
    fn score(&self, flags: &str) -> Value {
        values(&self.report(&format!("{TRUST} {flags}")), "score").clone()
    }

    #[track_caller]
    fn assert_miou(&self, flags: &str, expected: f64) {
        assert_near(&self.score(flags)["miou"], expected);
    }

    /// Returns the screen with its lines joined.
    fn screen(&self, line: &str) -> String {
        Vec::from_iter(self.run(line).out.split_whitespace()).join(" ")
    }
}

fn class_names(values: &Value) -> Vec<&str> {
    let rows = values["classes"].as_array().unwrap().iter();
    let mut names = Vec::from_iter(rows.map(|row| row["class"].as_str().unwrap()));
    names.sort_unstable();
    names
}

/// With the last of four bands taken for the first.
const ONE_BAND_MISSED: f64 = (0.5 + 1.0 + 1.0 + 0.0) / 4.0;

#[test]
fn the_value_255_is_a_class_in_a_list_or_on_a_scale() {
    let sandbox = Sandbox::with_bands([0, 85, 170, 255], [0, 85, 170, 0]);
    sandbox.assert_miou("", ONE_BAND_MISSED);
    for list in ["0 soil\n85 stem\n170 leaf\n255 blight\n", "soil\nstem\nleaf\nblight\n"] {
        sandbox.write("data/classes.txt", list);
        assert_eq!(class_names(&sandbox.score("")), ["blight", "leaf", "soil", "stem"]);
        sandbox.assert_miou("", ONE_BAND_MISSED);
    }
    sandbox.assert_miou("--ignore-index 255", 1.0);
}

#[test]
fn the_value_255_among_indices_is_void_and_is_counted() {
    let sandbox = Sandbox::with_bands([0, 1, 2, 255], [0, 1, 2, 0]);
    sandbox.assert_miou("--min-miou 50%", 1.0);
    assert!(sandbox.screen(TRUST).contains("Left out 6,912 pixels (25.0%) as void"));
    sandbox.assert_miou("--ignore-index none", ONE_BAND_MISSED);
    let project = "data = 'data'\npredictions = 'predicted'\nignore-index = 'none'\n\
                   mask-values = 'classes'\npalette = 'indices'\n[trust]\nmin-miou = '90%'\n";
    sandbox.write("secondpoll.toml", project);
    assert_eq!(sandbox.report_with_status("signoff secondpoll.toml", 1)["verdict"], "failed");
}

#[test]
fn an_open_void_stops_only_a_run_that_depends_on_it() {
    let sandbox = Sandbox::with_bands([0, 50, 100, 255], [0, 50, 100, 0]);
    sandbox.assert_refused(TRUST, "give --ignore-index none; if 255 marks void pixels");
    sandbox.assert_refused(&format!("{TRUST} --min-miou 80%"), "62.5% or 100.0%");
    sandbox.assert_miou("--min-miou 10%", ONE_BAND_MISSED);
}

#[test]
fn soft_edges_and_stray_levels_leave_masks_binary() {
    let sandbox = Sandbox::with_bands([0; 4], [0, 0, 255, 255]);
    // Each edge passes 128 between its columns 23 and 24, by levels that differ from row to row.
    sandbox.levels("data/masks/*.png", |image, x, y| {
        (128 + (2 * x as i32 - 47) * (20 + y as i32 + image as i32)).clamp(0, 255) as u8
    });
    sandbox.assert_miou("", 1.0);
    sandbox.bands("predicted/*.png", [0; 4]);
    sandbox.assert_miou("", 0.25);

    sandbox.bands("predicted/*.png", [0, 0, 1, 1]);
    sandbox.levels("data/masks/*.png", |image, x, y| match x {
        23 if y == 9 => [2, 7, 44][image % 3],
        _ => 255 * u8::from(x >= 24),
    });
    sandbox.assert_miou("", 1.0);
}

#[test]
fn a_thin_class_is_no_soft_edge() {
    let sandbox = Sandbox::with_photos();
    for name in ["data/masks/*.png", "predicted/*.png"] {
        sandbox.levels(name, |_, x, _| match x {
            10 => 128,
            30 | 31 => 255,
            _ => 0,
        });
    }
    assert_eq!(class_names(&sandbox.score("")), ["background", "class 128", "class 255"]);
}

#[test]
fn grades_are_not_taken_for_instances_unless_that_is_stated() {
    let sandbox = Sandbox::with_photos();
    sandbox.levels("data/masks/*.png", |image, x, _| (x / 8).min(2 + image as u32 % 3) as u8);
    sandbox.levels("predicted/*.png", |_, x, _| u8::from(x >= 8));
    sandbox.assert_refused(&format!("{TRUST} --min-miou 80%"), "--mask-values classes");
    sandbox.assert_miou("--mask-values classes", (1.0 + 0.2) / 5.0);
    sandbox.assert_miou("--mask-values instances", 1.0);
}

#[test]
fn instance_ids_are_the_objects_of_a_detector() {
    let sandbox = Sandbox::with_photos();
    let objects = |image: usize| 1 + image as u32 % 5;
    let id = |image: usize, x: u32, y: u32| {
        let is_inside = x % 9 < 6 && (10..30).contains(&y) && x / 9 < objects(image);
        if is_inside { 1 + x as u8 / 9 } else { 0 }
    };
    sandbox.levels("data/masks/*.png", id);
    let results = |height: u32| {
        let found = (0..IMAGES).flat_map(|image| {
            (0..objects(image)).map(move |object| {
                let (left, right, bottom) = (9 * object, 9 * object + 6, 10 + height);
                json!({"file_name": format!("scene{image}.png"), "category_id": 1, "score": 0.9,
                "bbox": [left, 10, 6, height],
                "segmentation": [[left, 10, right, 10, right, bottom, left, bottom]]})
            })
        });
        sandbox.write("results.json", Value::from_iter(found).to_string());
        sandbox.report("trust results.json --data data --only score")
    };
    assert_near(&values(&results(20), "score")["mask_map"], 1.0);
    // An overlap of 20 in 29 passes four of COCO's ten thresholds.
    assert_near(&values(&results(29), "score")["mask_map"], 0.4);
    sandbox.levels("predicted/*.png", |image, x, y| id(image, x, y).min(1));
    sandbox.assert_miou("", 1.0);
}

#[test]
fn a_list_names_values_whatever_its_numbers_look_like() {
    let sandbox = Sandbox::with_bands([0, 1, 2, 3], [0, 1, 2, 0]);
    sandbox.write("data/classes.txt", "stroma\ngleason 3\ngleason 4\ngleason 5\n");
    assert_eq!(class_names(&sandbox.score("")), ["gleason 3", "gleason 4", "gleason 5", "stroma"]);
    sandbox.assert_miou("", ONE_BAND_MISSED);
}

#[test]
fn a_value_that_the_list_lacks_is_a_finding_and_allows_no_verdict() {
    let sandbox = Sandbox::with_bands([0, 1, 2, 7], [0, 1, 2, 0]);
    sandbox.write("data/classes.txt", "sky\nroad\nverge\n");
    assert_eq!(finding_ids(&sandbox.report(TRUST)), ["score/unknown-index"]);
    sandbox.assert_refused(&format!("{TRUST} --min-miou 80%"), "no class (7)");
    sandbox.assert_miou("--min-miou 50% --ignore-index 7", 1.0);
}

#[test]
fn an_unlabelled_zero_is_left_out_or_asked_for() {
    let sandbox = Sandbox::with_bands([0, 1, 2, 3], [0, 0, 1, 2]);
    sandbox.assert_refused(TRUST, "--ignore-index 0");
    sandbox.assert_miou("--ignore-index 0", 1.0);
    let list =
        "Idx\tRatio\tName\n1\t0.2\twall\n2\t0.1\tbuilding, edifice\n3\t0.1\tsky\n4\t0.1\tfloor\n";
    sandbox.write("data/objectInfo150.txt", list);
    assert_eq!(class_names(&sandbox.score("")), ["building", "sky", "wall"]);
    sandbox.assert_miou("", 1.0);
}

#[test]
fn cityscapes_has_its_fixed_classes_in_either_numbering() {
    let (label_ids, train_ids) = ([4, 7, 26, 33], [255, 0, 13, 18]);
    for (ending, truth) in [("labelIds", label_ids), ("labelTrainIds", train_ids)] {
        let sandbox = Sandbox::with_photos();
        sandbox.bands(&format!("data/masks/*_gtFine_{ending}.png"), truth);
        for predicted in [label_ids, train_ids] {
            sandbox.bands("predicted/*.png", predicted);
            assert_eq!(class_names(&sandbox.score("")), ["bicycle", "car", "road"]);
            sandbox.assert_miou("", 1.0);
        }
    }
}

#[test]
fn a_better_score_stops_the_run_and_adopts_no_numbering() {
    // Both numberings name two of the three classes.
    let sandbox = Sandbox::with_bands([0, 0, 1, 2], [1, 1, 2, 2]);
    sandbox.assert_refused(TRUST, "--numbering from-1");
    sandbox.assert_miou("--numbering from-1", (1.0 + 0.5 + 0.0) / 3.0);
    sandbox.assert_miou("--numbering ids", (0.0 + 0.0 + 0.5) / 3.0);
}

#[test]
fn a_mask_may_lie_in_the_alpha_channel() {
    let sandbox = Sandbox::with_bands([0; 4], [0, 0, 0, 1]);
    for level in [0, 255] {
        sandbox.save_each("data/masks/*.png", |_| {
            RgbaImage::from_fn(SIDE, SIDE, |x, _| {
                Rgba([level, level, level, 255 * u8::from(x >= 36)])
            })
            .into()
        });
        sandbox.assert_miou("", 1.0);
    }
}

#[test]
fn predictions_may_be_jpeg_files_if_their_values_survive_that() {
    for (bands, survives) in
        [([0, 255, 255, 0], true), ([0, 85, 170, 255], true), ([0, 1, 2, 3], false)]
    {
        let sandbox = Sandbox::with_photos();
        sandbox.bands("data/masks/*.png", bands);
        sandbox.bands("predicted/*.jpg", bands);
        match survives {
            true => assert_within(&sandbox.score("")["miou"], 0.99, 1.0),
            false => sandbox.assert_refused(TRUST, "write the masks as PNG"),
        }
    }
}

#[test]
fn a_colour_map_is_read_if_binary_and_else_shown() {
    let viridis = [[68, 1, 84], [32, 144, 140], [253, 231, 36]];
    let write = |truth: [u8; 4], colours: [usize; 4]| {
        let sandbox = Sandbox::with_bands(truth, truth);
        sandbox.save_each("predicted/*.png", |_| {
            RgbImage::from_fn(SIDE, SIDE, |x, _| Rgb(viridis[colours[x as usize / 12]])).into()
        });
        sandbox
    };
    write([0, 0, 0, 255], [0, 0, 0, 2]).assert_miou("", 1.0);
    let sandbox = write([0, 0, 1, 2], [0, 0, 1, 2]);
    sandbox.assert_refused(TRUST, "#440154");
    sandbox.write("colours.txt", "440154 = background\n20908c = class 1\nfde724 = class 2\n");
    sandbox.assert_miou("--map colours.txt", 1.0);
}

#[test]
fn a_file_for_each_class_is_named_by_its_folder_or_ending() {
    for name in ["masks/CLASS/*.png", "masks/*_CLASS.png"] {
        let sandbox = Sandbox::with_photos();
        for (class, bands) in [("cup", [0, 0, 0, 255]), ("disc", [0, 0, 255, 255])] {
            sandbox.bands(&format!("data/{}", name.replace("CLASS", class)), bands);
            sandbox.bands(&format!("by-class/{class}/*.png"), bands);
        }
        sandbox.bands("predicted/*.png", [0, 0, 2, 1]);
        sandbox.assert_miou("", 1.0);
        let report = sandbox.report("trust by-class --data data --only score");
        assert_near(&values(&report, "score")["miou"], 1.0);
        assert_eq!(length(&sandbox.score("--mask-values binary")["classes"]), 2);

        sandbox.report("fix split data --out fixed");
        for data in ["data", "fixed"] {
            let report = sandbox.report(&format!("audit {data} --only segmentation"));
            assert_eq!(class_names(values(&report, "segmentation")), ["background", "cup", "disc"]);
        }
    }
}
