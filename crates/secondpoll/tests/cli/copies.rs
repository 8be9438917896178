//! Edited copies are found, and images that merely look alike are not.

use image::{ImageBuffer, Luma, Rgb, RgbImage, imageops};
use learn::random;
use rand::RngExt;
use serde_json::json;

use crate::scenes::landscape;
use crate::*;

const COPIES: &str = "audit d --only duplicates,leakage";

/// On a canvas of its own size, with black corners.
pub fn rotated(image: &RgbImage, degrees: f32) -> RgbImage {
    let (sin, cos) = degrees.to_radians().sin_cos();
    let [middle_x, middle_y] = [image.width(), image.height()].map(|side| side as f32 / 2.0);
    RgbImage::from_fn(image.width(), image.height(), |x, y| {
        let (x, y) = (x as f32 - middle_x, y as f32 - middle_y);
        let (x, y) = (cos * x - sin * y + middle_x, sin * x + cos * y + middle_y);
        imageops::interpolate_bilinear(image, x, y).unwrap_or(Rgb([0; 3]))
    })
}

fn pasted(ground: &RgbImage, top: &RgbImage, x: u32, y: u32) -> RgbImage {
    let mut image = ground.clone();
    imageops::overlay(&mut image, top, x.into(), y.into());
    image
}

/// Names in order would pass for the frames of a recording.
fn name(number: usize) -> String {
    format!("{:x}x.png", random(number as u64, "name").random::<u64>())
}

#[test]
fn every_kind_of_copy_is_grouped_and_counted_as_a_leak() {
    let sandbox = Sandbox::new();
    sandbox.landscapes(40, |_, image| image);
    let original = |i: usize| landscape(100 + i, 200, 150);
    let copies = [
        original(0),
        imageops::resize(&original(1), 90, 90, imageops::Triangle),
        imageops::brighten(&original(2), 30),
        imageops::flip_horizontal(&original(3)),
        imageops::rotate90(&original(4)),
        imageops::crop_imm(&original(5), 20, 0, 180, 135).to_image(),
    ];
    for (i, copy) in copies.iter().enumerate() {
        sandbox.save(&format!("d/train/c0/original{i}.png"), &original(i));
        sandbox.save(&format!("d/test/c{}/copy{i}.png", i / 5), copy);
    }
    let report = sandbox.report("audit d");
    let (duplicates, leakage) =
        (&report["checks"]["duplicates"]["values"], &report["checks"]["leakage"]);
    let pair = |i: usize| {
        json!([format!("test/c{}/copy{i}.png", i / 5), format!("train/c0/original{i}.png")])
    };
    assert_eq!(duplicates["groups"], (0..6).map(pair).collect::<Value>());
    assert_eq!(
        (&duplicates["identical"], &duplicates["conflicts"]),
        (&json!([pair(0)]), &json!([pair(5)]))
    );
    assert_eq!(
        (number(&leakage["values"]["share"]), &leakage["status"]),
        (6.0 / 16.0, &json!("fail"))
    );
}

#[test]
fn rotations_large_crops_boxes_borders_and_watermarks_leak() {
    let sandbox = Sandbox::new();
    sandbox.landscapes(120, |_, image| image);
    let edits: [fn(&RgbImage) -> RgbImage; 7] = [
        |image| rotated(image, 3.0),
        |image| rotated(image, -14.0),
        |image| imageops::crop_imm(image, 50, 10, 150, 113).to_image(),
        |image| imageops::flip_horizontal(&rotated(image, 8.0)),
        |image| pasted(image, &RgbImage::new(80, 60), 40, 50),
        |image| pasted(&RgbImage::from_pixel(200, 200, Rgb([114; 3])), image, 0, 25),
        |image| {
            (0..9).fold(image.clone(), |marked, bar| {
                pasted(&marked, &RgbImage::from_pixel(5, 28, Rgb([255; 3])), 30 + 16 * bar, 60)
            })
        },
    ];
    for (i, edit) in edits.iter().enumerate() {
        // Either side of a leak may be the edited one.
        for (j, [split, other]) in [["train", "test"], ["test", "train"]].iter().enumerate() {
            let original = landscape(200 + 2 * i + j, 200, 150);
            sandbox.save(&format!("d/{split}/c0/{}", name(4 * i + j)), &original);
            sandbox.save(&format!("d/{other}/c0/{}", name(4 * i + j + 2)), &edit(&original));
        }
    }
    let report = sandbox.report(COPIES);
    assert_eq!(length(&values(&report, "leakage")["leaked"]), 14);
    assert_eq!(length(&values(&report, "duplicates")["groups"]), 14);
}

const DYES: [(&str, [u8; 3]); 6] = [
    ("black", [25, 25, 25]),
    ("grey", [110, 110, 110]),
    ("white", [225, 225, 225]),
    ("red", [190, 35, 40]),
    ("navy", [20, 30, 90]),
    ("yellow", [235, 205, 40]),
];

/// A cross with a round hole, whose folds are this deep.
fn product(dye: [u8; 3], folds: f32, backdrop: &RgbImage) -> RgbImage {
    RgbImage::from_fn(160, 160, |x, y| {
        let [across, down] = [x.abs_diff(80), y.abs_diff(70)];
        let is_product = ((across < 62 && down < 24) || (across < 30 && y.abs_diff(85) < 62))
            && x.abs_diff(70).pow(2) + y.abs_diff(110).pow(2) > 120;
        let light = 1.0 + folds * (x as f32 / 5.0 + (y as f32 / 9.0).sin() * 2.0).sin();
        if is_product {
            Rgb(dye.map(|level| (light * f32::from(level)) as u8))
        } else {
            backdrop[(x, y)]
        }
    })
}

#[test]
fn one_product_in_six_colours_is_no_copy() {
    let plain = |colour: [u8; 3]| RgbImage::from_pixel(160, 160, Rgb(colour));
    for backdrop in [plain([255; 3]), plain([170; 3]), plain([0; 3]), landscape(0, 160, 160)] {
        for folds in [0.0, 0.12] {
            let sandbox = Sandbox::new();
            for (number, (name, dye)) in DYES.into_iter().enumerate() {
                let split = ["train", "test"][number % 2];
                sandbox.save(&format!("d/{split}/a/{name}.jpg"), &product(dye, folds, &backdrop));
            }
            let corner = backdrop[(0, 0)];
            assert_eq!(finding_ids(&sandbox.report(COPIES)), [""; 0], "{corner:?}, {folds}");
        }
    }
}

#[test]
fn a_product_in_two_colours_is_no_copy_and_its_edited_photo_is_one() {
    let white = RgbImage::from_pixel(160, 160, Rgb([255; 3]));
    let [black, grey, _, red, ..] = DYES.map(|(_, dye)| product(dye, 0.12, &white));
    let scaled = |gains: [f32; 3], image: &RgbImage| {
        RgbImage::from_fn(160, 160, |x, y| {
            Rgb([0, 1, 2].map(|channel| (gains[channel] * f32::from(image[(x, y)][channel])) as u8))
        })
    };
    let made_grey = image::DynamicImage::from(imageops::grayscale(&red)).into_rgb8();
    for (case, original, other, copies) in [
        ("black and grey", &black, grey.clone(), 0),
        ("red and grey", &red, grey.clone(), 0),
        ("made grey", &red, made_grey, 1),
        ("brighter", &grey, scaled([1.35; 3], &grey), 1),
        ("more contrast", &red, imageops::contrast(&red, 15.0), 1),
        ("warmer", &grey, scaled([1.08, 1.0, 0.92], &grey), 1),
    ] {
        let sandbox = Sandbox::new();
        sandbox.save("d/train/a/original.png", original);
        sandbox.save("d/test/a/other.jpg", &other);
        assert_eq!(length(&values(&sandbox.report(COPIES), "leakage")["leaked"]), copies, "{case}");
    }
}

#[test]
fn a_copy_of_one_colour_is_found_among_the_others() {
    let (sandbox, white) = (Sandbox::new(), RgbImage::from_pixel(160, 160, Rgb([255; 3])));
    for (name, dye) in DYES {
        sandbox.save(&format!("d/train/a/{name}.png"), &product(dye, 0.12, &white));
    }
    let red = imageops::flip_horizontal(&product(DYES[3].1, 0.12, &white));
    sandbox.save("d/test/a/copy.jpg", &imageops::brighten(&red, 12));
    assert_eq!(
        values(&sandbox.report(COPIES), "duplicates")["groups"],
        json!([["test/a/copy.jpg", "train/a/red.png"]])
    );
}

#[test]
fn a_fixed_view_is_a_finding_of_its_own_and_only_its_true_copy_leaks() {
    let (sandbox, scene, mut random) = (Sandbox::new(), landscape(0, 192, 192), random(0, "view"));
    for i in 0..40 {
        let [x, y] = [(); 2].map(|()| random.random_range(12..156));
        let frame = pasted(&scene, &landscape(1 + i, 24, 24), x, y);
        sandbox.save(&format!("d/{}/c{}/{}", ["train", "test"][i / 30], i % 2, name(i)), &frame);
        if i == 0 {
            sandbox.save("d/test/c0/copy.jpg", &frame);
        }
    }
    let report = sandbox.report(COPIES);
    assert_eq!(
        finding_ids(&report),
        ["leakage/copies", "duplicates/near", "duplicates/shared-view"]
    );
    assert_eq!(values(&report, "leakage")["leaked"], json!(["test/c0/copy.jpg"]));
    assert_eq!(length(&values(&report, "duplicates")["shared_views"][0]), 41);
}

#[test]
fn the_ends_of_a_slow_pan_are_in_no_one_set() {
    let (sandbox, panorama) = (Sandbox::new(), landscape(0, 600, 120));
    for step in 0..30 {
        let frame = imageops::crop_imm(&panorama, 12 * step, 0, 120, 120).to_image();
        sandbox.save(&format!("d/c0/{}", name(step as usize)), &frame);
    }
    let report = sandbox.report(COPIES);
    let sizes = Vec::from_iter(
        values(&report, "duplicates")["groups"].as_array().unwrap().iter().map(length),
    );
    assert!(sizes.len() > 2 && sizes.iter().all(|&size| size < 10), "{sizes:?}");
}

#[test]
fn a_turn_across_labels_is_no_conflict_but_a_photos_turn_still_leaks() {
    let sandbox = Sandbox::new();
    let six = RgbImage::from_fn(28, 28, |x, y| {
        let ring = (x.abs_diff(14).pow(2) + y.abs_diff(18).pow(2)).abs_diff(20) < 11;
        Rgb([if ring || ((9..11).contains(&x) && (4..18).contains(&y)) { 255 } else { 0 }; 3])
    });
    sandbox.save("d/train/six/a.png", &six);
    sandbox.save("d/test/nine/b.png", &imageops::rotate180(&six));
    sandbox.save("d/train/six/c.png", &landscape(0, 90, 90));
    sandbox.save("d/test/nine/d.png", &imageops::flip_horizontal(&landscape(0, 90, 90)));
    let report = sandbox.report(COPIES);
    assert_eq!(finding_ids(&report), ["leakage/copies"]);
    assert_eq!(values(&report, "leakage")["leaked"], json!(["test/nine/d.png"]));
}

#[test]
fn a_roboflow_stem_is_a_hint_that_the_pixels_must_confirm() {
    let (sandbox, original) = (Sandbox::new(), landscape(0, 150, 150));
    let recoloured = imageops::huerotate(&rotated(&original, 7.0), 180);
    sandbox.save("d/train/a/one_jpg.rf.ab.png", &original);
    sandbox.save("d/test/a/one_jpg.rf.cd.png", &recoloured);
    sandbox.save("d/test/a/one_jpg.rf.ef.png", &landscape(1, 150, 150));
    assert_eq!(
        values(&sandbox.report(COPIES), "leakage")["leaked"],
        json!(["test/a/one_jpg.rf.cd.png"])
    );
    fs::rename(sandbox.path("d/test/a/one_jpg.rf.cd.png"), sandbox.path("d/test/a/other.png"))
        .unwrap();
    let screen = sandbox.run(COPIES).out;
    assert!(screen.contains("No leak") && screen.contains("beyond 25%"), "{screen}");
}

#[test]
fn dim_16_bit_images_are_stretched_on_cold_and_warm_runs() {
    let sandbox = Sandbox::new();
    for (file, seed, gain) in
        [("train/a/x", 0, 3), ("train/a/y", 1, 3), ("test/a/z", 0, 2), ("test/a/w", 2, 3)]
    {
        let scene = landscape(seed, 80, 80);
        let deep =
            ImageBuffer::from_fn(80, 80, |x, y| Luma([100 + gain * u16::from(scene[(x, y)][1])]));
        sandbox.write(format!("d/{file}.png"), "");
        deep.save(sandbox.path(format!("d/{file}.png"))).unwrap();
    }
    for decoded in [4, 0] {
        let report = sandbox.report(COPIES);
        assert_eq!(report["scan"]["decoded"], decoded);
        assert_eq!(values(&report, "leakage")["leaked"], json!(["test/a/z.png"]));
        assert!(report["datasets"][0]["notes"].to_string().contains("Stretched 4 images"));
    }
}

#[test]
fn keep_test_removes_the_training_side_and_nothing_else() {
    let sandbox = Sandbox::new();
    sandbox.landscapes(60, |_, image| image);
    sandbox.save("d/train/c0/copy.png", &imageops::flip_horizontal(&landscape(3, 64, 64)));
    let screen = sandbox.run("audit d").out;
    assert!(screen.contains("secondpoll fix split d --keep-test --out fixed"), "{screen}");
    let report = sandbox.report("fix split d --keep-test --out fixed");
    assert_eq!(values(&report, "split")["left_out"], json!(["train/c0/copy.png"]));
    let names = |root: &str| {
        let files = files_under(&sandbox.path(root)).into_iter();
        let images =
            files.filter(|file| file.extension().is_some_and(|extension| extension == "png"));
        Vec::from_iter(images.map(|file| file.strip_prefix(sandbox.path(root)).unwrap().to_owned()))
    };
    let mut expected = names("d");
    expected.retain(|file| !file.ends_with("copy.png"));
    assert_eq!(names("fixed"), expected);
    assert_eq!(sandbox.report("audit fixed")["checks"]["leakage"]["status"], "ok");
    sandbox.assert_refused("fix split d/train --keep-test --out other", "no validation or test");
}
