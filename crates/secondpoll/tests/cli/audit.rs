//! Each check of `audit` finds a planted bias, and all stay quiet on a clean dataset.

use image::{RgbImage, imageops};
use learn::random;
use rand::RngExt;
use serde_json::json;

use crate::scenes::{either_side, landscape};
use crate::*;

const SPLITS: [&str; 4] = ["train", "train", "train", "test"];

impl Sandbox {
    pub fn save(&self, name: &str, image: &RgbImage) {
        self.write(name, "");
        image.save(self.path(name)).unwrap();
    }

    /// Unrelated images as `d/SPLIT/CLASS/N.png`, each passed through `alter` with its class.
    pub fn landscapes(&self, count: usize, alter: impl Fn(usize, RgbImage) -> RgbImage) {
        for i in 0..count {
            self.save(
                &format!("d/{}/c{}/{i}.png", SPLITS[i % 4], i % 3),
                &alter(i % 3, landscape(i, 64, 64)),
            );
        }
    }

    /// COCO annotations without images, each 100 pixels a side, from class names and boxes.
    fn coco(&self, images: impl Iterator<Item = Vec<(&'static str, [f32; 4])>>) {
        let (mut listed, mut annotations) = (Vec::new(), Vec::new());
        for (id, objects) in images.enumerate() {
            listed.push(
                json!({"id": id, "file_name": format!("{id}.png"), "width": 100, "height": 100}),
            );
            annotations.extend(
                objects.iter().map(
                    |(class, bbox)| json!({"image_id": id, "category_id": class, "bbox": bbox}),
                ),
            );
        }
        self.write("coco.json", json!({"images": listed, "annotations": annotations}).to_string());
    }
}

pub fn summary<'a>(report: &'a Value, id: &str) -> &'a str {
    let mut findings =
        report["checks"][id.split('/').next().unwrap()]["findings"].as_array().unwrap().iter();
    findings
        .find(|finding| finding["id"] == id)
        .unwrap_or_else(|| panic!("no {id} in {:?}", finding_ids(report)))["summary"]
        .as_str()
        .unwrap()
}

fn anywhere(random: &mut learn::Random) -> [f32; 4] {
    let [width, height]: [f32; 2] = std::array::from_fn(|_| random.random_range(10.0..45.0));
    [
        random.random_range(0.0..100.0 - width),
        random.random_range(0.0..100.0 - height),
        width,
        height,
    ]
}

#[test]
fn a_clean_dataset_raises_nothing_whatever_the_threads() {
    let sandbox = Sandbox::new();
    sandbox.landscapes(240, |_, image| image);
    let report = sandbox.report("audit d --threads 1");
    assert_eq!(finding_ids(&report), [""; 0]);
    assert_eq!(report["checks"]["leakage"]["values"]["recordings"], json!([]));
    assert_eq!(report["checks"], sandbox.report("audit d --threads 3 --html page.html")["checks"]);
}

#[test]
fn frames_leak_within_the_gap_and_only_share_a_recording_beyond_it() {
    let sandbox = Sandbox::new();
    let street = landscape(1, 64 + 5 * 200, 64);
    let frame = |i: usize| imageops::crop_imm(&street, 5 * i as u32, 0, 64, 64).to_image();
    for i in 0..200 {
        sandbox.save(&format!("mixed/{}/clip_{i}.png", SPLITS[i % 4]), &frame(i));
        sandbox.save(&format!("timed/{}/{:x}x.png", SPLITS[i % 4], i * 7919 % 1009), &frame(i));
        if !(120..160).contains(&i) {
            sandbox.save(
                &format!("blocks/{}/clip_{i}.png", if i < 120 { "train" } else { "test" }),
                &frame(i),
            );
        }
    }
    let times = (0..200)
        .map(|i| format!("{:x}x.png,2024-05-01 10:{:02}:{:02}\n", i * 7919 % 1009, i / 60, i % 60));
    sandbox.write("times.csv", format!("file,timestamp\n{}", times.collect::<String>()));
    for (data, share, same_recording) in
        [("mixed", 1.0, 1.0), ("blocks", 0.0, 1.0), ("timed --metadata times.csv", 1.0, 1.0)]
    {
        let values = &sandbox.report(&format!("audit {data}"))["checks"]["leakage"]["values"];
        assert_eq!(
            (number(&values["share"]), number(&values["same_recording"])),
            (share, same_recording),
            "{data}"
        );
        assert_eq!(values["recordings"].as_array().unwrap().len(), 1);
    }
}

#[test]
fn a_cluster_leaks_and_stays_whole_in_every_fold() {
    let sandbox = Sandbox::new();
    // The site follows the patient, and so does the label: only a patient seen twice could link them.
    let rows = (0..240)
        .map(|i| format!("{i}.png,c{},{},p{},s{}\n", i / 8 % 2, SPLITS[i % 4], i / 8, i / 8));
    sandbox.write("d.csv", format!("file,label,split,Patient,site\n{}", rows.collect::<String>()));
    assert_within(
        &sandbox.report("audit d.csv --cluster none")["checks"]["shortcuts"]["values"]["cues"]["site"],
        0.99,
        1.0,
    );
    let report = sandbox.report("audit d.csv");
    assert_within(&report["checks"]["shortcuts"]["values"]["cues"]["site"], 0.3, 0.7);
    assert_eq!(finding_ids(&report), ["leakage/clusters"]);
    assert!(
        sandbox
            .run("audit d.csv --cluster ward")
            .err
            .contains("the attributes are Patient and site")
    );
}

#[test]
fn an_attributes_balanced_accuracy_is_the_mean_of_its_recalls() {
    let sandbox = Sandbox::new();
    // Water comes with 90% of 100 boats and 30% of 400 cars, so the recalls are 0.9 and 0.7.
    let rows = (0..500).map(|i| match i < 100 {
        true => format!("{i}.png,boat,{}\n", if i % 10 < 9 { "water" } else { "land" }),
        false => format!("{i}.png,car,{}\n", if i % 10 < 3 { "Water" } else { "land" }),
    });
    sandbox.write("d.csv", format!("file,label,place\n{}", rows.collect::<String>()));
    let report = sandbox.report("audit d.csv");
    assert_within(&report["checks"]["shortcuts"]["values"]["cues"]["place"], 0.7999, 0.8001);
    assert!(
        summary(&report, "co-occurrence/tied").contains("boat appears with place=water in 90.0%")
    );
}

#[test]
fn a_darker_class_and_one_that_faces_right_are_named() {
    let sandbox = Sandbox::new();
    sandbox.landscapes(240, |class, mut image| {
        match class {
            1 => image.iter_mut().for_each(|level| *level /= 2),
            2 => imageops::overlay(
                &mut image,
                &RgbImage::from_fn(14, 30, |x, _| [(x / 3 % 2 * 255) as u8; 3].into()),
                44,
                17,
            ),
            _ => {}
        }
        image
    });
    let report = sandbox.report("audit d");
    assert!(summary(&report, "shortcuts/brightness").contains("c1 has darker images"));
    assert!(summary(&report, "capture/look").contains("c1 has darker images"));
    assert!(
        summary(&report, "capture/facing").contains("for c2 in")
            && !summary(&report, "capture/facing").contains("c0")
    );
}

#[test]
fn a_test_split_from_another_camera_is_told_apart() {
    let sandbox = Sandbox::new();
    sandbox.landscapes(160, |_, image| image);
    for file in files_under(&sandbox.path("d/test")) {
        imageops::blur(&image::open(&file).unwrap().into_rgb8(), 2.0).save(file).unwrap();
    }
    let report = sandbox.report("audit d");
    let summary = summary(&report, "name-that-dataset/distinguishable");
    assert!(summary.contains("sharper images"), "{summary}");
}

#[test]
fn annotations_without_images_still_show_flaws_habits_and_contexts() {
    let (sandbox, mut random) = (Sandbox::new(), random(0, "boxes"));
    sandbox.coco((0..120).map(|i| vec![(["cat", "dog", "cow"][i % 3], anywhere(&mut random))]));
    assert_eq!(finding_ids(&sandbox.report("audit coco.json")), [""; 0]);
    sandbox.coco((0..120).map(|i| match i {
        0 => vec![
            ("cat", [5.0, 5.0, 0.0, 9.0]),
            ("cat", [90.0, 5.0, 30.0, 9.0]),
            ("cat", [5.0, 5.0, 9.0, 9.0]),
            ("cat", [5.0, 5.0, 9.0, 9.0]),
        ],
        1..60 => vec![("cat", anywhere(&mut random))],
        _ => vec![("boat", [40.0, 40.0, 20.0, 20.0]), ("water", anywhere(&mut random))],
    }));
    let report = sandbox.report("audit coco.json --html page.html");
    assert_eq!(
        report["checks"]["annotations"]["values"]["flaws"],
        json!({"doubled": 1, "no-area": 1, "outside": 1})
    );
    assert!(
        summary(&report, "capture/position").contains("of boat")
            && summary(&report, "capture/size").contains("of boat")
    );
    assert!(summary(&report, "co-occurrence/never-apart").contains("boat appears with water"));
    assert_eq!(report["checks"]["duplicates"]["status"], "skipped");
}

#[test]
fn a_declared_size_that_is_swapped_is_reported() {
    let sandbox = Sandbox::new();
    sandbox.save("a.png", &landscape(0, 40, 60));
    let object = "<object><name>cat</name><bndbox><xmin>1</xmin><ymin>1</ymin><xmax>55</\
                  xmax><ymax>30</ymax></bndbox></object>";
    sandbox.write(
        "a.xml",
        format!(
            "<annotation><size><width>60</width><height>40</height></size>{object}</annotation>"
        ),
    );
    assert_eq!(
        sandbox.report("audit a.xml")["checks"]["annotations"]["values"]["flaws"],
        json!({"turned": 1})
    );
}

#[test]
fn the_background_and_narrow_negatives_are_found_in_detection_data() {
    let sandbox = Sandbox::new();
    for i in 0..100 {
        let mut image = landscape(i, 64, 64);
        match i % 5 {
            0 => image.iter_mut().for_each(|level| *level = 120 + *level / 16),
            1 | 2 => image.pixels_mut().for_each(|pixel| pixel[2] = 255),
            _ => {}
        }
        sandbox.save(&format!("d/images/{i}.png"), &image);
        sandbox.write(
            format!("d/labels/{i}.txt"),
            ["", "0 0.5 0.5 0.3 0.3", "1 0.5 0.5 0.3 0.3"][(i % 5).div_ceil(2)],
        );
    }
    let report = sandbox.report("audit d");
    assert_within(&report["checks"]["shortcuts"]["values"]["cues"]["background"], 0.9, 1.0);
    assert!(summary(&report, "class-balance/narrow-negatives").contains("these 20"));
}

#[test]
fn imbalance_small_classes_and_an_uneven_mix_are_found() {
    let sandbox = Sandbox::new();
    let rows = [
        ("a,train", 200),
        ("b,train", 100),
        ("c,train", 10),
        ("a,test", 10),
        ("b,test", 70),
        ("c,test", 2),
    ];
    let rows = rows.iter().flat_map(|&(cells, count)| {
        (0..count).map(move |i| format!("{i}{},{cells}\n", cells.replace(',', "")))
    });
    sandbox.write("d.csv", format!("file,label,split\n{}", rows.collect::<String>()));
    let values = &sandbox.report("audit d.csv")["checks"]["class-balance"]["values"];
    assert_eq!(
        (number(&values["imbalance"]), &values["too_small"], &values["uneven"]),
        (17.5, &json!(["c"]), &json!(["a", "b"]))
    );
}

#[test]
fn wrong_labels_stand_out_from_hard_images_and_strays_from_the_rest() {
    let sandbox = Sandbox::new();
    let overlapping = sandbox.gaussians("hard", &[300, 300], either_side);
    assert_eq!(finding_ids(&sandbox.report(&format!("audit {overlapping}"))), [""; 0]);
    let mut random = random(0, "points");
    let mut point =
        |centre: f32| (0..8).map(|_| centre + random.random_range(-1.0..1.0)).collect::<Vec<f32>>();
    let mut rows: Vec<_> =
        (0..300).map(|i| (usize::from(i % 2 == 1 || i < 6), point((i % 2) as f32 * 2.0))).collect();
    rows.push((1, point(40.0)));
    let checks = &sandbox.report(&format!("audit {}", sandbox.embeddings("d", &rows)))["checks"];
    let mut suspects: Vec<_> = checks["label-errors"]["findings"][0]["paths"]
        .as_array()
        .unwrap()
        .iter()
        .map(Value::as_str)
        .collect();
    suspects.sort();
    assert_eq!(suspects, ["line 2", "line 4", "line 6"].map(Some));
    assert_eq!(checks["outliers"]["findings"][0]["paths"], json!(["line 302"]));
}

#[test]
fn ids_swapped_in_one_split_are_seen_from_the_pictures() {
    let (sandbox, mut random) = (Sandbox::new(), random(0, "bars"));
    for i in 0..320 {
        let (split, standing) = (SPLITS[i / 2 % 4], i % 2 == 1);
        let class = usize::from(standing != (split == "test"));
        sandbox.write(
            format!("d/{split}/{class}/{i}.jpg"),
            scenes::photo(standing, scenes::USUAL, &mut random),
        );
    }
    assert!(
        summary(&sandbox.report("audit d"), "annotations/class-id-mismatch")
            .contains("what test calls 0 looks like what train calls 1")
    );
}

#[test]
fn a_baseline_passes_known_findings_and_the_sheet_reads_back() {
    let sandbox = Sandbox::new();
    sandbox.landscapes(120, |_, image| image);
    for name in ["=SUM(1).png", "'@x.png"] {
        sandbox.save(&format!("d/{name}"), &landscape(500, 64, 64));
    }
    let audit = "audit d --layout '{split}/{label}/*' --layout '*'";
    assert_eq!(
        sandbox
            .run(&format!("{audit} --fail-on warn --json old.json --findings findings.csv"))
            .status,
        1
    );
    let sheet = fs::read_to_string(sandbox.path("findings.csv")).unwrap();
    assert!(
        sheet.contains("\n'=SUM(1).png,duplicates,") && sheet.contains("\n''@x.png,duplicates,"),
        "{sheet}"
    );
    let again = &sandbox.report("audit findings.csv --images d")["checks"]["duplicates"]["values"]
        ["groups"];
    assert_eq!(again, &json!([["'@x.png", "=SUM(1).png"]]));

    sandbox.save("d/train/c0/new.png", &landscape(501, 64, 64));
    assert_eq!(sandbox.run(&format!("{audit} --fail-on warn --baseline old.json")).status, 0);
    sandbox.save("d/train/c0/blank.png", &RgbImage::new(64, 64));
    assert_eq!(sandbox.run(&format!("{audit} --fail-on warn --baseline old.json")).status, 1);
    assert_eq!(
        sandbox.report(&format!("{audit} --baseline old.json"))["baseline"],
        json!({"new": ["outliers/blank"], "known": ["duplicates/identical"]})
    );
}

#[test]
fn a_further_leak_is_new_and_unknown_clusters_are_not_one() {
    let sandbox = Sandbox::new();
    let table = "file,label,split,patient\na,x,train,1\nb,x,test,1\nc,x,train,NA\nd,x,test,NA\n";
    sandbox.write("d.csv", table);
    let line = "audit d.csv --cluster patient --only leakage";
    assert_eq!(sandbox.report(line)["checks"]["leakage"]["values"]["leaked"], json!(["b"]));
    sandbox.run(&format!("{line} --json old.json"));
    for (row, status) in [("e,x,test,2", 0), ("e,x,test,1", 1), ("c,x,test,2", 1)] {
        sandbox.write("d.csv", format!("{table}{row}"));
        assert_eq!(
            sandbox.run(&format!("{line} --baseline old.json --fail-on warn")).status,
            status,
            "{row}"
        );
    }
}

#[test]
fn every_small_size_gives_a_report() {
    for count in [1, 2, 9, 26, 33] {
        let sandbox = Sandbox::new();
        sandbox.landscapes(count, |_, image| image);
        assert!(!sandbox.report("audit d --html page.html")["checks"].to_string().contains("null"));
    }
}
