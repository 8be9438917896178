//! What each format's own tools write and expect.

use secondpoll_data::detections::Detections;
use secondpoll_data::{Detail, FaultKind, masks};

use super::*;

const ONE_IMAGE: &str = r#"a.json <- {"images": [{"id": 1, "file_name": "a.jpg"}]}"#;

/// The edges, in thousandths, and the score of each detection.
fn detected(dataset: &Dataset, start: &str, file: &str) -> Vec<([f32; 4], f64)> {
    let found = Detections::read(&tree(&[file]).path().join(start), dataset).unwrap().found;
    found.iter().map(|row| (row.rect.edges().map(|edge| (edge * 1e3).round()), row.score)).collect()
}

#[test]
fn coco_results_may_have_only_a_mask() {
    // pycocotools gives this mask the box [1, 1, 2, 2].
    let results = r#"r.json <- [{"image_id": 1, "category_id": 1, "score": 0.5,
        "segmentation": {"size": [4, 4], "counts": "522O4"}}]"#;
    let dataset = read_tree("a.json", &[ONE_IMAGE]).unwrap();
    assert_eq!(detected(&dataset, "r.json", results), [([1e3, 1e3, 3e3, 3e3], 0.5)]);
}

#[test]
fn a_coco_image_that_is_listed_twice_is_one_image() {
    let coco = r#"a.json <- {"images": [{"id": 1, "file_name": "a.jpg"}, {"id": 1, "file_name": "a.jpg"}],
        "annotations": [{"image_id": 1, "category_id": 2, "bbox": [0, 0, 1, 1]}]}"#;
    let dataset = read_tree("a.json", &[coco]).unwrap();
    assert_eq!(listed(&dataset), ["a.jpg:2:"]);
    assert!(dataset.notes[0].contains("1 repeat"));
}

#[test]
fn pythons_nan_is_null_except_in_a_string() {
    let coco = r#"a.json <- {"images":[{"id":1,"file_name":"\": NaN.jpg","width":NaN,"height":-Infinity}]}"#;
    assert_eq!(listed(&read_tree("a.json", &[coco]).unwrap()), ["\": NaN.jpg::"]);
    let rows = read_file("a.jsonl", r#"{"file": "a.jpg", "age": NaN}"#).unwrap();
    assert_eq!(rows.images[0].attributes, [""]);
}

#[test]
fn yolo_predictions_may_carry_a_track_id_or_key_points() {
    let expected = [([400.0, 300.0, 600.0, 700.0], 0.9)];
    let plain = read_tree("a.json", &[ONE_IMAGE]).unwrap();
    for rest in ["0.9", "0.9 1", "0.9 17"] {
        assert_eq!(detected(&plain, "", &format!("a.txt <- 0 0.5 0.5 0.2 0.4 {rest}")), expected);
    }
    let config = "data.yaml <- train: images\nkpt_shape: [2, 3]\nnames: [cat]";
    let poses = read_tree("", &[config, "images/a.jpg"]).unwrap();
    let row = "a.txt <- 0 0.5 0.5 0.2 0.4 0.45 0.4 0.98 0.55 0.6 0.03 0.9";
    assert_eq!(detected(&poses, "", row), expected);
}

#[test]
fn a_yolo_file_may_count_its_classes_without_naming_them() {
    let labels = "labels/a.txt <- 1 0.5 0.5 0.2 0.4\n2 0.5 0.5 0.2 0.4";
    let dataset =
        read_tree("", &["data.yaml <- train: images\nnc: 2", "images/a.jpg", labels]).unwrap();
    let faults: Vec<_> = dataset.faults.iter().map(|fault| (fault.kind, &*fault.detail)).collect();
    assert_eq!(faults, [(FaultKind::UndeclaredClass, "class id 2")]);
}

#[test]
fn yolo_masks_are_polygons_and_turned_boxes_but_never_poses() {
    let rows = "labels/a.txt <- # note\n0 0.5 0.1 0.9 0.5 0.5 0.9 0.1 0.5 0.8\n0 0.5 0.5 0.2 0.4 \
                0.4 0.4 2 0.6 0.6 2";
    let folder = tree(&["images/a.jpg", rows]);
    let dataset = read("test", folder.path(), &ReadOptions::default()).unwrap();
    let masks = masks(&dataset, dataset.images.iter()).unwrap();
    let [Some(diamond), None] = &masks[0][..] else { panic!("expected a polygon and a pose") };
    assert!(diamond.contains([0.5; 2], [1.0; 2]) && !diamond.contains([0.15; 2], [1.0; 2]));
}

#[test]
fn a_written_yolo_file_has_the_key_val_that_ultralytics_requires() {
    let folder = tree(&["d/images/test/a.jpg", "d/labels/test/a.txt <- 0 0.5 0.5 0.2 0.4"]);
    let dataset = read("test", &folder.path().join("d"), &ReadOptions::default()).unwrap();
    secondpoll_data::write(&dataset, folder.path(), Detail::Boxes, |_| true).unwrap();
    let config = fs::read_to_string(folder.path().join("data.yaml")).unwrap();
    assert_eq!(config, "test: images/test\ntrain:\nval:\nnames:\n  0: \"0\"\n");
}

#[test]
fn yolo_images_without_a_split_are_written_for_training() {
    let folder =
        tree(&["d/images/val/a.jpg", "d/images/b.jpg", "d/labels/b.txt <- 0 0.5 0.5 0.2 0.4"]);
    let dataset = read("test", &folder.path().join("d"), &ReadOptions::default()).unwrap();
    let written = secondpoll_data::write(&dataset, folder.path(), Detail::Boxes, |_| true).unwrap();
    assert_eq!(written.places[0], Some("images/train/b.jpg".into()));
    let config = fs::read_to_string(folder.path().join("data.yaml")).unwrap();
    assert!(config.starts_with("train: images/train\nval: images/val\n"), "{config}");
}

#[test]
fn lone_carriage_returns_end_lines_in_lists() {
    let files = [
        "data.yaml <- train: list.txt\rnames: all.names",
        "all.names <- cat\rdog\r",
        "list.txt <- a.jpg\rb.jpg",
    ];
    let images = ["a.jpg", "b.jpg", "b.txt <- 1 0.5 0.5 0.2 0.4"];
    let dataset = read_tree("", &[files, images].concat()).unwrap();
    assert_eq!(listed(&dataset), ["a.jpg::train", "b.jpg:dog:train"]);
}

#[test]
fn voc_trainval_less_val_is_train() {
    let object = "<object><name>cat</name><difficult>True</difficult><bndbox><xmin>1</\
                  xmin><ymin>1</ymin><xmax>2</xmax><ymax>2</ymax></bndbox></object>";
    let files = [
        &format!("Annotations/a.xml <- <annotation>{object}</annotation>"),
        "Annotations/b.xml <- <annotation/>",
        "ImageSets/Main/trainval.txt <- a\nb\ngone",
        "ImageSets/Main/Validation.txt <- b.jpg\nb",
        "ImageSets/Main/train_val.txt <- a -1",
    ];
    let dataset = read_tree("", &files).unwrap();
    assert_eq!(listed(&dataset), ["a:cat:train", "b::val"]);
    assert_eq!(dataset.notes, ["ImageSets lists 1 image without an XML file: gone."]);
    assert!(dataset.images[0].boxes[0].difficult);
}

#[test]
fn cvat_hides_points_of_skeletons_and_turns_ellipses() {
    let xml = r#"a.xml <- <annotations><image name="a.jpg">
        <skeleton label="a"><points outside="0" points="1,2"/><points outside="1" points="90,90"/><points outside="0" points="3,4"/></skeleton>
        <skeleton label="a"><points outside="1" points="5,5"/></skeleton>
        <ellipse label="b" cx="9" cy="9" rx="7" ry="1" rotation="45"/></image></annotations>"#;
    // Half the extent is the root of (49 + 1) / 2.
    assert_eq!(boxes(&read_tree("", &[xml]).unwrap()), ["a 1 2 3 4", "b 4 4 14 14"]);
}

#[test]
fn cvat_projects_keep_a_folder_for_each_subset() {
    let xml = r#"a.xml <- <annotations><image name="a.jpg" subset="default"/><image name="a.jpg" subset="Night"/></annotations>"#;
    let dataset = read_tree("", &[xml, "images/default/a.jpg", "images/Night/a.jpg"]).unwrap();
    assert_eq!(listed(&dataset), ["images/default/a.jpg::", "images/Night/a.jpg::night"]);
}

#[test]
fn a_cvat_job_has_a_subset_and_negative_frames() {
    let job = |last: u64| {
        let xml = format!(
            r#"<annotations><meta><job><subset>Test</subset><start_frame>4</start_frame><stop_frame>{last}</stop_frame></job></meta>
            <track label="a"><box frame="5" xtl="1" ytl="1" xbr="2" ybr="2"/></track></annotations>"#
        );
        read_file("a.xml", xml).unwrap()
    };
    assert_eq!(listed(&job(5)), ["frame_000004::test", "frame_000005:a:test"]);
    let endless = job(u64::MAX);
    assert!(endless.images.len() == 1 && endless.notes[0].contains("only the frames with a shape"));
}

#[test]
fn open_images_prefers_verified_labels_and_reads_every_list_of_names() {
    let dataset = read_tree(
        "",
        &[
            "test-annotations-human-imagelabels.csv <- \
             ImageID,LabelName,Confidence\na,/m/1,1\na,/m/2,1",
            "test-annotations-machine-imagelabels.csv <- ImageID,LabelName,Confidence\na,/m/3,0.6",
            "class-descriptions-boxable.csv <- /m/1,\"Cat; tame\"",
            "oidv7-class-descriptions.csv <- LabelName;DisplayName\n/m/2 ; Sky, blue",
        ],
    );
    assert_eq!(listed(&dataset.unwrap()), ["a:Cat; tame+Sky, blue:test"]);
}

#[test]
fn lvis_keeps_its_verified_classes_when_other_fields_are_dropped() {
    let lvis = r#"d/a.json <- {"images": [{"id": 1, "file_name": "a.jpg", "camera": "x",
        "neg_category_ids": [7], "not_exhaustive_category_ids": [2]}],
        "annotations": [{"image_id": 1, "category_id": 2, "bbox": [0, 0, 1, 1]}],
        "categories": [{"id": 2, "name": "cat"}, {"id": 7, "name": "dog"}]}"#;
    let folder = tree(&[lvis]);
    let dataset = read("test", &folder.path().join("d"), &ReadOptions::default()).unwrap();
    for detail in [Detail::Boxes, Detail::Shapes, Detail::Everything] {
        let out = folder.path().join("out");
        secondpoll_data::write(&dataset, &out, detail, |_| true).unwrap();
        let again = read("test", &out, &ReadOptions::default()).unwrap();
        let verified = again.images[0].verified.as_ref().unwrap();
        assert!(verified.absent == ["dog"] && verified.not_exhaustive == ["cat"]);
    }
}

#[test]
fn hugging_face_boxes_are_corners_only_if_their_area_says_so() {
    let row = |name: &str, area: f64| {
        format!(
            r#"{{"file_name": "{name}.jpg", "objects": {{"bbox": [[10, 20, 40, 60]], "category": ["cat"], "area": [{area}]}}}}"#
        )
    };
    let rows = [row("a", 1200.0), row("b", 2400.0), row("c", 1201.5)].join("\n");
    let files = ["a.jpg", "b.jpg", "c.jpg", &format!("metadata.jsonl <- {rows}")];
    let dataset = read_tree("", &files).unwrap();
    let rights: Vec<f32> = dataset.images.iter().map(|image| image.boxes[0].rect.right).collect();
    assert_eq!(rights, [40.0, 50.0, 50.0]);
}
