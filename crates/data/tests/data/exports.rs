use secondpoll_data::{FaultKind, Format, Role};

use super::*;

fn read_folder(folder: &TempDir, start: &str) -> Dataset {
    read("test", &folder.path().join(start), &ReadOptions::default()).unwrap()
}

#[test]
fn bdd_finds_its_images_and_counts_what_is_no_object() {
    let labels = r#"[{"category": "car", "attributes": {"crowd": true}, "box2d": {"x1": 1, "y1": 2, "x2": 3, "y2": 4}},
        {"category": "bus", "poly2d": [{"vertices": [[0, 0], [4, 0], [4, 2], [0, 2]], "closed": true}]},
        {"category": "lane/crosswalk", "poly2d": [[0, 7, "L"], [6, 4, "L"]]}, {"category": "car", "box3d": {}}]"#;
    let frame =
        format!(r#"{{"name": "a.jpg", "attributes": {{"weather": "fog"}}, "labels": {labels}}}"#);
    let first_release = format!(
        r#"{{"name": "a", "attributes": {{"weather": "fog"}}, "frames": [{{"objects": {labels}}}]}}"#
    );
    for (name, content) in [
        ("labels/det_20/det_val.json", format!("[{frame}]")),
        ("labels/val.json", format!(r#"{{"config": {{"categories": []}}, "frames": [{frame}]}}"#)),
        ("labels/100k/val/a.json", first_release),
    ] {
        let folder = tree(&[&format!("{name} <- {content}"), "images/100k/val/a.jpg"]);
        for start in [name, "labels", ""] {
            let dataset = read_folder(&folder, start);
            assert_eq!((dataset.format, dataset.has_images), (Format::Bdd, true), "{name} {start}");
            assert_eq!(dataset.images[0].attributes, ["fog"]);
            let expected =
                ["1 lanes, open lines and drivable areas", "1 labels without a 2D box or mask?"];
            assert_eq!(left_out(&dataset), expected);
            let (_kept, again) = written_back(&dataset);
            for dataset in [again, dataset] {
                assert_eq!(boxes(&dataset), ["car 1 2 3 4+", "bus 0 0 4 2"]);
                assert_eq!(spans(&dataset, [4, 2]), [[[0, 8]]]);
            }
        }
    }
}

#[test]
fn every_form_of_via_gives_the_same_regions() {
    let shapes = [
        r#"{"name": "rect", "x": 1, "y": 2, "width": 3, "height": 4}"#,
        r#"{"name": "polygon", "all_points_x": [0, 4, 4, 0], "all_points_y": [0, 0, 2, 2]}"#,
        r#"{"name": "ellipse", "cx": 9, "cy": 9, "rx": 4, "ry": 2, "theta": 1.5707963}"#,
        r#"{"name": "point", "cx": 9, "cy": 9}"#,
        r#"{"name": "spline"}"#,
    ];
    let of_region = r#"{"Class": {"weed": true}, "note": "x"}"#;
    let regions = shapes.map(|shape| {
        format!(r#"{{"shape_attributes": {shape}, "region_attributes": {of_region}}}"#)
    });
    let keyed: Vec<_> =
        (0..).zip(&regions).map(|(key, region)| format!(r#""{key}": {region}"#)).collect();
    let export = |regions: String| {
        format!(
            r#"{{"a.jpg9": {{"filename": "a.jpg", "regions": {regions}, "file_attributes": {{}}}}}}"#
        )
    };
    let second = export(format!("[{}]", regions.join(",")));
    let quoted = |json: &str| format!("\"{}\"", json.replace('"', "\"\""));
    let rows = shapes.map(|shape| format!("a.jpg,{{}},{},{}\n", quoted(shape), quoted(of_region)));
    for (name, content) in [
        ("via.json", export(format!("{{{}}}", keyed.join(",")))),
        ("via.json", format!(r#"{{"_via_settings": {{}}, "_via_img_metadata": {second}}}"#)),
        ("via.json", second),
        (
            "via.csv",
            format!(
                "#filename,file_attributes,region_shape_attributes,region_attributes\n{}",
                rows.concat()
            ),
        ),
    ] {
        let folder = tree(&[&format!("{name} <- {content}"), "a.jpg"]);
        for start in [name, ""] {
            let dataset = read_folder(&folder, start);
            let expected = [
                "1 shapes without an area, such as points",
                "1 shapes of an unknown kind, or without coordinates?",
            ];
            assert_eq!(left_out(&dataset), expected, "{content}");
            let (_kept, again) = written_back(&dataset);
            for dataset in [again, dataset] {
                assert_eq!(boxes(&dataset), ["weed 1 2 4 6", "weed 0 0 4 2", "weed 7 5 11 13"]);
                assert_eq!(spans(&dataset, [4, 2]), [[[0, 8]]]);
            }
        }
    }
}

#[test]
fn two_attributes_that_may_be_vias_class_are_a_doubt() {
    let export = r#"via.json <- {"a": {"filename": "a.jpg", "regions": [{"region_attributes": {"crop": "rye", "pest": "moth"},
        "shape_attributes": {"name": "circle", "cx": 5, "cy": 5, "r": 2}}]}}"#;
    let folder = tree(&[export]);
    assert_eq!(open_flags(&read_folder(&folder, "")), ["--label crop"]);
    let options = ReadOptions { label: Some("pest".into()), ..ReadOptions::default() };
    let stated = read("test", folder.path(), &options).unwrap();
    assert_eq!((boxes(&stated), stated.doubts().count()), (vec!["moth 3 3 7 7".into()], 0));
}

#[test]
fn dota_keeps_its_corners_with_or_without_a_configuration() {
    let rows = "train/labelTxt/a.txt <- imagesource:x\ngsd:0.1\n2 0 4 2 2 4 0 2 small boat 1\n";
    let yaml = "data.yaml <- train: train/images\nnames: [dock, small boat]";
    for files in [&[rows, "train/images/a.jpg", yaml][..], &[rows, "train/images/a.jpg"]] {
        let folder = tree(files);
        let dataset = read_folder(&folder, "");
        let (_kept, again) = written_back(&dataset);
        for dataset in [again, dataset] {
            assert_eq!(
                (dataset.format, boxes(&dataset)),
                (Format::Dota, vec!["small boat 0 0 4 4".into()])
            );
            assert!(dataset.images[0].boxes[0].difficult);
            let masks = secondpoll_data::masks(&dataset, dataset.images.iter()).unwrap();
            let corners = masks[0][0].as_ref().unwrap().corners();
            assert_eq!(corners, Some([[2.0, 0.0], [4.0, 2.0], [2.0, 4.0], [0.0, 2.0]]));
        }
    }
}

#[test]
fn labelme_joins_a_group_and_is_recognised_behind_its_image_data() {
    let document = format!(
        r#"json/a.json <- {{"imageData": "{}", "imagePath": "a.jpg", "shapes": [
        {{"label": "bench", "group_id": 0, "points": [[0, 0], [1, 0], [1, 2], [0, 2]]}},
        {{"label": "dog", "group_id": 0, "shape_type": "rectangle", "points": [[0, 0], [1, 1]]}},
        {{"label": "bench", "group_id": 0, "shape_type": "rectangle", "points": [[3, 0], [4, 2]]}},
        {{"label": "__ignore__", "shape_type": "rectangle", "points": [[2, 0], [3, 1]]}},
        {{"label": "dog", "shape_type": "spline", "points": [[0, 0], [1, 1]]}}]}}"#,
        "A".repeat(70_000)
    );
    let folder = tree(&[&document, "images/a.jpg"]);
    let dataset = read_folder(&folder, "json");
    let (_kept, again) = written_back(&dataset);
    for dataset in [again, dataset] {
        assert_eq!(boxes(&dataset), ["bench 0 0 4 2", "dog 0 0 1 1"]);
        assert_eq!(spans(&dataset, [4, 2]), [[[0, 2], [6, 8]]]);
        assert_eq!(dataset.images[0].unannotated.len(), 1);
        assert_eq!(left_out(&dataset), ["1 shapes of an unknown kind, or without coordinates?"]);
    }
}

#[test]
fn label_studio_joins_a_regions_results_and_leaves_out_skipped_tasks() {
    let shape = r#""x": 10, "y": 20, "width": 40, "height": 30"#;
    let export = format!(
        r#"all.json <- [{{"data": {{"image": "a.jpg"}}, "annotations": [{{"result": [
        {{"id": "r", "from_name": "box", "type": "rectangle", "value": {{{shape}}}}},
        {{"id": "r", "from_name": "kind", "type": "labels", "value": {{{shape}, "labels": ["cat"]}}}},
        {{"id": "r", "from_name": "view", "type": "choices", "value": {{{shape}, "choices": ["hidden"]}}}},
        {{"id": "s", "from_name": "wand", "type": "magicwand", "value": {{}}}}]}}]}},
        {{"data": {{"image": "b.jpg"}}, "annotations": [{{"result": []}}]}},
        {{"data": {{"image": "c.jpg"}}, "annotations": [{{"was_cancelled": true, "result": []}}]}},
        {{"data": {{"image": "d.jpg"}}, "annotations": []}}]"#
    );
    let folder = tree(&[&export, "a.jpg", "b.jpg", "c.jpg", "d.jpg"]);
    let mut dataset = read_folder(&folder, "");
    assert_eq!(listed(&dataset), ["a.jpg:cat:", "b.jpg::"]);
    let expected = [
        "1 further labels and attributes of regions",
        "1 results of an unknown kind?",
        "2 tasks that were skipped or not annotated",
    ];
    assert_eq!(left_out(&dataset), expected);
    dataset.classes[0] = "lynx".into();
    assert_eq!(boxes(&written_back(&dataset).1), ["lynx 0.1 0.2 0.5 0.5"]);
    let short = format!(
        r#"[{{"image": "a.jpg", "annotator": 1, "annotation_id": 1, "box": [{{{shape}}}], "kind": [{{{shape}, "labels": ["cat"]}}]}}]"#
    );
    assert_eq!(boxes(&read_file("min.json", short).unwrap()), ["cat 0.1 0.2 0.5 0.5"]);
}

#[test]
fn a_yolo_file_with_boxes_and_polygons_is_a_fault_and_its_class_list_is_claimed() {
    let files = [
        "data.yaml <- val: images\nnames: [crate]",
        "labels/a.txt <- 0 0.5 0.5 0.2 0.2\n0 0.1 0.1 0.3 0.1 0.3 0.3\n",
        "labels/b.txt <- 0 0.5 0.5 0.2 0.2\n",
        "labels/classes.txt <- crate\n",
        "images/a.jpg",
        "images/b.jpg",
    ];
    let dataset = read_tree("", &files).unwrap();
    let faults: Vec<_> = dataset.faults.iter().map(|fault| (fault.kind, &*fault.path)).collect();
    assert_eq!(faults, [(FaultKind::MixedRows, "labels/a.txt")]);
    let claim = dataset.inventory.claims.get(&dataset.root.join("labels/classes.txt"));
    assert_eq!(claim, Some(&Role::Annotation));
}

#[test]
fn the_older_readers_count_the_records_that_give_nothing() {
    let bndbox = "<bndbox><xmin>1</xmin><ymin>1</ymin><xmax>2</xmax><ymax>2</ymax></bndbox>";
    let voc = format!(
        "<annotation><object><name>a</name>{bndbox}<part>{bndbox}</part></object><more><object/></more></annotation>"
    );
    for (name, content, expected) in [
        (
            "a.xml",
            &*voc,
            ["1 parts of objects", "1 objects and boxes in an unknown place of their XML?"],
        ),
        (
            "a.xml",
            r#"<annotations><image name="a"><box label="a" outside="1"/><blob label="a"/></image></annotations>"#,
            [
                "1 shapes that have left the picture",
                "1 shapes of an unknown kind, or without coordinates?",
            ],
        ),
        (
            "a.json",
            r#"{"images": [{"id": 1}], "annotations": [{"image_id": 2}, {"image_id": 1, "segments_info": []}]}"#,
            ["1 annotations of an image that is not listed", "1 annotations without a category?"],
        ),
        (
            "a.ndjson",
            "{\"type\": \"dataset\", \"class_names\": {}}\n{\"type\": \"video\"}\n{\"file\": \"a\", \"annotations\": {\"lines\": [[0], [1]]}}",
            ["1 lines of an unknown type?", "2 shapes of an unknown kind, or without coordinates?"],
        ),
    ] {
        assert_eq!(left_out(&read_file(name, content).unwrap()), expected);
    }
}
