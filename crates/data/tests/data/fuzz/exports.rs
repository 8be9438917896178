//! The labelling tools' exports, mask lists, Arrow and DICOM.

use std::path::Path;
use std::sync::Arc;

use arrow_array::{ArrayRef, BinaryArray, Int64Array, RecordBatch, StringArray, StructArray};
use secondpoll_data::{ReadOptions, Result, read};

use super::{Files, IMAGES, dataset, fuzz, with_images};

#[test]
fn labelme() {
    let json = r#"{"flags": {"day": true}, "imagePath": "a.jpg", "imageWidth": 8, "imageHeight": 4, "shapes": [
{"label": "cat", "points": [[1, 1], [5, 3]], "shape_type": "circle"}, {"label": "dog", "points": [[1, 1], [5, 2], [4, 3]]}]}"#;
    fuzz("images/a.json", with_images(&[("images/a.json", json)]), dataset);
}

#[test]
fn label_studio() {
    let full = r#"[{"data": {"image": "/data/upload/1/a.jpg", "site": 2}, "annotations": [{"result": [
{"from_name": "l", "original_width": 8, "original_height": 4, "value": {"x": 5, "y": 5, "width": 20, "height": 30, "rotation": 30, "rectanglelabels": ["cat"]}},
{"value": {"points": [[1, 1], [50, 2], [40, 30]], "polygonlabels": ["dog"]}}, {"value": {"choices": ["day"]}}]}]}]"#;
    let least = r#"[{"image": "a.jpg", "annotator": 1, "annotation_id": 2, "choice": {"choices": ["cat", "dog"]}}]"#;
    let table =
        "annotation_id,annotator,choice,image,lead_time\n1,1,cat,a.jpg,2\n2,1,dog,b.jpg,3\n";
    for (name, export) in [("all.json", full), ("all.json", least), ("all.csv", table)] {
        fuzz(name, with_images(&[(name, export)]), dataset);
    }
}

#[test]
fn bdd_via_and_dota() {
    let bdd = r#"[{"name": "a.jpg", "videoName": "", "attributes": {"weather": "fog"}, "labels": [
{"category": "car", "box2d": {"x1": 1, "y1": 2, "x2": 3, "y2": 4}}, {"category": "bus", "poly2d": [{"vertices": [[0, 0], [4, 0], [4, 2]]}]}]}]"#;
    let via = r#"{"a": {"filename": "a.jpg", "file_attributes": {"site": 1}, "regions": [{"region_attributes": {"name": "weed"},
"shape_attributes": {"name": "polygon", "all_points_x": [0, 4, 4], "all_points_y": [0, 0, 2]}}]}}"#;
    for export in [bdd, via] {
        fuzz("all.json", with_images(&[("all.json", export)]), dataset);
    }
    fuzz("", with_images(&[("labelTxt/a.txt", "2 0 4 2 2 4 0 2 boat 1\n")]), dataset);
}

#[test]
fn rows_of_objects() {
    for table in [
        "image_id,width,height,bbox\na,8,4,\"[1, 1, 3, 2]\"\na,8,4,\"[{'x': 1, 'y': 1, 'w': 2, 'h': 2}]\"\n",
        "id,class,width,height,rle\na,cat,8,4,2 3 10 3\na,dog,8,4,\n",
        "a.jpg,1,1,3,2,cat\nb.jpg,,,,,\n",
    ] {
        fuzz("all.csv", with_images(&[("all.csv", table)]), dataset);
    }
}

#[test]
fn ndjson() {
    let lines = r#"{"type": "dataset", "class_names": {"0": "cat", "1": "dog"}}
{"type": "image", "file": "a.jpg", "split": "val", "annotations": {"boxes": [[0, 0.5, 0.5, 0.2, 0.2]], "segments": [[1, 0.1, 0.1, 0.6, 0.2, 0.5, 0.7]]}}"#;
    fuzz("all.ndjson", with_images(&[("all.ndjson", lines)]), dataset);
}

#[test]
fn kitti_and_roboflow() {
    let rows = "Car 0.0 0 -1.5 1 2 5 4 1.6 1.6 3.6 -0.6 1.7 46.7 -1.5\nDontCare -1 -1 -10 0 0 1 1 -1 -1 -1 -1 -1 -1 -10\n";
    fuzz("k", Files::of(&[("k/label_2/a.txt", rows)]).beside(&[("k/image_2/a.png", "a")]), dataset);
    let table = "filename, cat, dog\na.jpg, 1, 0\nb.jpg, 1, 1\n";
    fuzz("images", with_images(&[("images/_classes.csv", table)]), dataset);
}

#[test]
fn mask_lists() {
    fn with_legend(path: &Path) -> Result<()> {
        secondpoll_data::masks::legend(&read("test", path, &ReadOptions::default())?).map(drop)
    }
    let list = Files::of(&[("labelmap.txt", "# label:color\nsky:0,0,0::\n7 road 1 2 3\n")]);
    fuzz("", list.beside(&IMAGES).beside(&[("masks/a.png", "a")]), with_legend);
}

#[test]
fn arrow() {
    let parts: [(&str, ArrayRef); 2] = [
        ("bytes", Arc::new(BinaryArray::from_vec(vec![b"a", b"b"]))),
        ("path", Arc::new(StringArray::from(vec![Some("a.jpg"), None]))),
    ];
    let image: ArrayRef = Arc::new(StructArray::try_from(Vec::from(parts)).unwrap());
    let label: ArrayRef = Arc::new(Int64Array::from(vec![0, 1]));
    let batch = RecordBatch::try_from_iter([("image", image), ("label", label)]).unwrap();
    let mut writer = arrow_ipc::writer::StreamWriter::try_new(Vec::new(), &batch.schema()).unwrap();
    writer.write(&batch).unwrap();
    fuzz("data.arrow", Files::of(&[("data.arrow", writer.into_inner().unwrap())]), dataset);
}

#[test]
fn dicom() {
    let element = |group: u16, number: u16, kind: &str, value: &[u8]| {
        let length = (value.len() as u16).to_le_bytes();
        let length =
            if kind == "OB" { [&[0, 0], &length[..], &[0, 0]].concat() } else { length.into() };
        [&group.to_le_bytes(), &number.to_le_bytes(), kind.as_bytes(), &length, value].concat()
    };
    let meta = [
        element(2, 1, "OB", &[0, 1]),
        element(2, 2, "UI", b"1.22"),
        element(2, 3, "UI", b"1.23"),
        element(2, 0x10, "UI", b"1.2.840.10008.1.2.1\0"),
        element(2, 0x12, "UI", b"1.24"),
    ]
    .concat();
    let sizes = [(0x10, 2), (0x11, 2), (0x100, 8), (0x101, 8), (0x102, 7), (0x103, 0)];
    let file = [
        [&[0; 128][..], b"DICM"].concat(),
        element(2, 0, "UL", &(meta.len() as u32).to_le_bytes()),
        meta,
        element(0x10, 0x20, "LO", b"P1"),
        element(0x28, 2, "US", &[1, 0]),
        element(0x28, 4, "CS", b"MONOCHROME1 "),
        element(0x28, 8, "IS", b"2 "),
        sizes.map(|(number, value)| element(0x28, number, "US", &[value, 0])).concat(),
        element(0x7fe0, 0x10, "OB", &[0, 9, 90, 255, 1, 2, 3, 4]),
    ]
    .concat();
    let sample = Files::of(&[("a.dcm", file)]);
    let folder = crate::folder_of(&[]);
    sample.save(folder.path());
    let whole = read("test", &folder.path().join("a.dcm"), &ReadOptions::default()).unwrap();
    assert!(whole.blob(&whole.images[1]).image().is_ok());
    fuzz("a.dcm", sample, dataset);
}
