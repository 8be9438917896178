//! Damages small valid files of every format. `PROPTEST_CASES` sets the cases for each sample.

mod damage;
mod exports;
mod round_trip;

use std::path::{Component, Path};
use std::sync::mpsc;
use std::time::Duration;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use secondpoll_data::detections::Detections;
use secondpoll_data::predictions::{Columns, Counts, keep_scored_rows};
use secondpoll_data::*;

use super::{folder_of, packing};
use damage::{Files, damages};

const USUAL_CASES: u32 = 64;
/// Far above what any sample needs, so that a busy machine passes.
const PATIENCE: Duration = Duration::from_secs(30);
const MOST_KILOBYTES: u64 = 1 << 20;

fn for_all<S: Strategy>(strategy: S, test: impl Fn(S::Value)) {
    let stated = std::env::var("PROPTEST_CASES").ok().and_then(|cases| cases.parse().ok());
    let config = Config {
        cases: stated.unwrap_or(USUAL_CASES),
        rng_seed: RngSeed::Fixed(0),
        failure_persistence: None,
        max_shrink_time: 5_000,
        ..Config::default()
    };
    let passes = |value| {
        test(value);
        Ok(())
    };
    TestRunner::new(config).run(&strategy, passes).unwrap();
}

/// Of the whole process, where the system tells it.
fn peak_kilobytes() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    status.split_once("VmHWM:")?.1.split_whitespace().next()?.parse().ok()
}

/// Gives `consume` the path `entry` among the damaged files. It must accept the undamaged ones.
fn fuzz(entry: &'static str, sample: Files, consume: fn(&Path) -> Result<()>) {
    let attempt = |files: &Files| {
        // Readers look for images up to two folders above a file.
        let scratch = folder_of(&[]);
        let home = scratch.path().join("above/around/sample");
        files.save(&home);
        let ((sender, receiver), path) = (mpsc::channel(), home.join(entry));
        std::thread::spawn(move || sender.send(consume(&path)));
        let outcome = receiver.recv_timeout(PATIENCE).expect("neither a panic nor a hang");
        assert!(peak_kilobytes().is_none_or(|peak| peak < MOST_KILOBYTES));
        outcome
    };
    attempt(&sample).unwrap();
    for_all(damages(), |damages| {
        if let Err(error) = attempt(&sample.with(&damages)) {
            let message = error.to_string();
            assert!(message.split(": ").next().unwrap().contains("sample"), "{message}");
        }
    });
}

fn assert_sound(dataset: &Dataset) {
    assert!(!dataset.images.is_empty());
    for image in &dataset.images {
        assert!(image.row < dataset.rows);
        assert!(image.labels.is_sorted_by(|a, b| a < b), "{image:?}");
        assert!(image.labels.iter().all(|&class| class < dataset.classes.len()));
        assert_eq!(image.attributes.len(), dataset.attribute_names.len());
        assert!(image.space.extent().iter().flatten().all(|side| side.is_normal() && *side > 0.0));
        for object in &image.boxes {
            assert!(dataset.has_boxes && image.labels.contains(&object.class));
            assert_finite(object.rect);
        }
    }
}

fn assert_finite(rect: Rect) {
    assert!(
        rect.edges().iter().all(|edge| edge.is_finite()) && rect.area().is_finite(),
        "{rect:?}"
    );
}

/// All that commands do with a dataset: they read it, its images and its masks, and write it.
fn dataset(path: &Path) -> Result<()> {
    let mut datasets = [read("test", path, &ReadOptions::default())?];
    assert_sound(&datasets[0]);
    align_classes(&mut datasets, &ClassMap::default());
    let [dataset] = &datasets;
    assert_sound(dataset);
    for (image, masks) in dataset.images.iter().zip(masks(dataset, dataset.images.iter())?) {
        assert_eq!(masks.len(), image.boxes.len());
        for mask in masks.iter().flatten() {
            std::hint::black_box(mask.contains([0.5; 2], [8.0; 2]));
        }
        assert!(dataset.blob(image).image().ok().is_none_or(|bytes| bytes.len() < 1 << 20));
    }
    let written = write(dataset, &path.with_file_name("sample-out"), Detail::Everything, |_| true)?;
    let mut parts = written.places.iter().flatten().flat_map(|place| place.components());
    assert!(parts.all(|part| matches!(part, Component::Normal(_))), "{:?}", written.places);
    Ok(())
}

fn two_images() -> Dataset {
    let mut dataset = Dataset::new("test", Format::Folders, Path::new(""));
    dataset.classes = vec!["cat".into(), "dog".into()];
    dataset.images =
        ["a.jpg", "b.jpg"].map(|name| Image { path: name.into(), ..Image::default() }).into();
    dataset.rows = 2;
    dataset
}

const IMAGES: [(&str, &str); 2] = [("images/a.jpg", "a"), ("images/b.jpg", "b")];

fn with_images(files: &[(&str, &str)]) -> Files {
    Files::of(files).beside(&IMAGES)
}

const COCO: &str = r#"{"licenses": [{"id": 1, "name": "CC0"}],
"images": [{"id": 1, "file_name": "a.jpg", "width": 8, "height": 4, "license": 1}, {"id": 2, "file_name": "b.jpg"}],
"categories": [{"id": 1, "name": "cat"}, {"id": 3, "name": "dog"}],
"annotations": [{"image_id": 1, "category_id": 1, "bbox": [1, 2, 3, 1.5], "segmentation": [[1, 1, 5, 2, 4, 3]]},
{"image_id": 2, "category_id": 3, "iscrowd": 1, "segmentation": {"size": [4, 4], "counts": [5, 2, 2, 1, 6]}},
{"image_id": 2, "category_id": 1, "segmentation": {"size": [4, 4], "counts": "52203"}}]}"#;

#[test]
fn coco() {
    fuzz("val.json", with_images(&[("val.json", COCO)]), dataset);
}

#[test]
fn yolo() {
    let rows = "0 0.5 0.5 0.2 0.4\n1 0.1 0.1 0.6 0.2 0.5 0.7\n1 0.5 0.5 0.2 0.4 0.4 0.4 2 0.9\n";
    for (name, settings) in [
        (
            "data.yaml",
            "train: images\nval: [val.txt]\nkpt_shape: [1, 3]\nnames:\n  0: cat\n  1: dog\n",
        ),
        ("data.yaml", "train: images\nnc: 2\n"),
        ("obj.data", "classes = 2\ntrain = val.txt\nnames = obj.names\n"),
    ] {
        let files = Files::of(&[(name, settings), ("labels/a.txt", rows)]);
        let lists = [("val.txt", "./images/a.jpg\n"), ("obj.names", "cat\ndog\n")];
        fuzz(name, files.beside(&lists).beside(&IMAGES), dataset);
    }
}

#[test]
fn voc() {
    let xml = "\n<?xml version=\"1.0\" \
               encoding=\"utf-8\"?><annotation><filename>é.jpg</filename><size><width>8</\
               width><height>4</height></size>\n<object><name>é</name><difficult>1</\
               difficult><bndbox><xmin>1</xmin><ymin>2</ymin><xmax>5</xmax><ymax>4</ymax></\
               bndbox></object></annotation>";
    let files = [("v/Annotations/a.xml", xml), ("v/ImageSets/Main/val.txt", "a\n")];
    fuzz("v", Files::of(&files).beside(&[("v/JPEGImages/a.jpg", "a")]), dataset);
}

#[test]
fn cvat() {
    let xml = r#"<annotations><meta><task><start_frame>0</start_frame><stop_frame>4</stop_frame>
<frame_filter>step=2</frame_filter><original_size><width>8</width><height>4</height></original_size></task></meta>
<image name="a.jpg" subset="Train" width="8" height="4"><box label="cat" xtl="1" ytl="2" xbr="5" ybr="4" rotation="30"/>
<ellipse label="dog" cx="5" cy="2" rx="2" ry="1"/><polygon label="cat" points="1,2;6,3;4,1"/><tag label="day"/></image>
<track label="dog"><mask frame="2" outside="0" left="1" top="1" width="2" height="2"/></track></annotations>"#;
    fuzz("all.xml", with_images(&[("all.xml", xml)]), dataset);
}

#[test]
fn open_images() {
    let table = "ImageID,LabelName,Confidence,XMin,XMax,YMin,YMax,IsGroupOf\na,m1,1,0.1,0.5,0.2,0.\
                 6,0\nb,m2,1,0,1,0,1,1\n";
    let files = [("test-bbox.csv", table), ("class-descriptions.csv", "m1,Cat\nm2,Dog\n")];
    fuzz("test-bbox.csv", with_images(&files), dataset);
}

#[test]
fn manifests() {
    for (name, table) in [
        (
            "list.csv",
            "file,label,split,site\na.jpg,dog,train,\"x, y\"\nb.jpg,cat|dog,test,z\nb.jpg,\"[0, \
             1, 1]\",test,z\n",
        ),
        (
            "list.csv",
            "file;class;xmin;ymin;xmax;ymax;width;height\na;cat;1,5;2;3;4;8;4\na;dog;0;0;1;1;8;4\n",
        ),
        (
            "list.jsonl",
            "{\"file\": \"a.jpg\", \"labels\": [\"cat\"], \"age\": 3}\n{\"file\": \"b.jpg\", \
             \"site\": null}\n",
        ),
    ] {
        fuzz(name, with_images(&[(name, table)]), dataset);
    }
}

#[test]
fn workbooks() {
    let cell = |place: &str, text: &str| {
        format!(r#"<c r="{place}" t="inlineStr"><is><t>{text}</t></is></c>"#)
    };
    let sheet = format!(
        r#"<worksheet><sheetData><row r="1">{}{}</row><row r="2">{}<c r="B2"><v>3</v></c></row></sheetData></worksheet>"#,
        cell("A1", "file"),
        cell("B1", "label"),
        cell("A2", "a.jpg"),
    );
    let related = |kind: &str, target: &str| {
        let kind =
            format!("http://schemas.openxmlformats.org/officeDocument/2006/relationships/{kind}");
        format!(
            r#"<Relationships><Relationship Id="r" Type="{kind}" Target="{target}"/></Relationships>"#
        )
    };
    let parts = Files::of(&[("xl/worksheets/s.xml", sheet)]).beside(&[
        ("xl/workbook.xml", r#"<workbook><sheets><sheet name="s" r:id="r"/></sheets></workbook>"#),
        ("xl/_rels/workbook.xml.rels", &related("worksheet", "worksheets/s.xml")),
        ("_rels/.rels", &related("officeDocument", "xl/workbook.xml")),
    ]);
    fuzz("list.xlsx", parts.packed("list.xlsx", packing::zip), dataset);
}

#[test]
fn image_folders() {
    let rows = r#"{"file_name": "a.jpg", "label": "day", "objects": {"bbox": [[1, 2, 3, 4]], "category": [7]}}
{"file_name": "b.jpg", "site": "x", "objects": [{"bbox": [0, 0, 1, 1], "label": "cat"}]}"#;
    fuzz("images", with_images(&[("images/metadata.jsonl", rows)]), dataset);
}

#[test]
fn folders() {
    fuzz("d", Files::of(&[("d/train/cat/a.jpg", "a"), ("d/test/dog/b.png", "b")]), dataset);
}

#[test]
fn parquet() {
    let fields = "required group image { optional binary bytes; optional binary path (STRING); } \
                  optional int64 label; optional int64 taken (TIMESTAMP_MILLIS);";
    let columns: [&[&[u8]]; 4] =
        [&[packing::PNG; 2], &[b"a.png", b"b.png"], &[b"0", b"1"], &[b"5", b"6"]];
    fuzz("a.parquet", Files::of(&[("a.parquet", packing::parquet(fields, &columns))]), dataset);
}

#[test]
fn archives() {
    let records = [("a.cls", "3"), ("b.json", r#"{"label": "cat", "age": 2}"#)];
    let samples = Files::of(&records).beside(&[("b.jpg", "b"), ("a.jpg", "a")]);
    fuzz(
        "a.tar",
        Files::of(&[("a.tar", samples.clone().packed("", packing::tar).bytes())]),
        dataset,
    );
    fuzz("a.tar", samples.packed("a.tar", packing::tar), dataset);
    let coco = with_images(&[("val.json", COCO)]).packed("", packing::zip);
    fuzz("a.zip", Files::of(&[("a.zip", coco.bytes())]), dataset);
}

#[test]
fn metadata() {
    let table =
        "id,label,site,date\na,dog|cat,x,2024-06-30T15:04:05\nb.jpg,cat,y,30 Jun 24 3:04 pm\n";
    fuzz("more.csv", Files::of(&[("more.csv", table)]), |path| {
        let mut dataset = two_images();
        join_metadata(&mut dataset, path)?;
        assert_sound(&dataset);
        let cells = dataset.images.iter().flat_map(|image| &image.attributes).map(String::as_str);
        for moment in dates(cells, None).into_iter().flatten().flatten() {
            assert!((1800..=2200).contains(&moment.year()) && moment.0.len() <= 6);
        }
        Ok(())
    });
}

#[test]
fn predictions() {
    for table in [
        "file,label,prediction,correct,split\na,cat,cat,1,test\nb,dog,cat,0,val\nb,dog,dog,1,val\n",
        "file,label,p_cat,p_dog\na,cat,0.9,0.1\nb,dog,60%,40%\n",
        "file,y_true,probs\na,0,\"[0.9, 0.1]\"\nb,1,[0.6 0.4]\n",
        "same,distance\n1,0.2\n0,0.9\n0,0.7\n",
    ] {
        fuzz("test.csv", Files::of(&[("test.csv", table)]), |path| {
            let (columns, mut classes) = (Columns::default(), Levels::default());
            let mut table = columns.read_table(path, &[])?;
            table.keep_split(None)?;
            keep_scored_rows(&mut table, &columns, &mut Counts::default())?;
            let answers = columns.score(&table, &mut classes)?;
            assert_eq!(answers.outcomes.len(), table.len());
            assert!(answers.outcomes.iter().all(|outcome| [0.0, 1.0].contains(outcome)));
            let mut codes = answers.labels.iter().chain(&answers.predictions.classes);
            assert!(
                codes.all(|&code| code == Levels::MISSING || (code as usize) < classes.names.len())
            );
            assert!(
                answers.predictions.confidence(&table).is_none_or(|all| all.len() == table.len())
            );
            Ok(())
        });
    }
}

#[test]
fn detections() {
    let results = r#"[{"image_id": "a", "category_id": 1, "bbox": [1, 2, 3, 4], "score": 0.9},
{"image_id": "b", "category_id": 0, "bbox": [5, 5, 2.5, 1], "score": 0.25}]"#;
    for (entry, file) in
        [("a.json", ("a.json", results)), ("d", ("d/a.txt", "0 0.5 0.5 0.2 0.4 0.9\n"))]
    {
        fuzz(entry, Files::of(&[file]), |path| {
            let dataset = two_images();
            let detections = Detections::read(path, &dataset)?;
            let (categories, _) = detections.categories(&dataset, &ClassMap::default());
            for found in &detections.found {
                assert!(found.image < 2 && found.score.is_finite());
                assert!(categories[found.category].as_written.is_none_or(|class| class < 2));
                assert_finite(found.rect);
            }
            Ok(())
        });
    }
}

#[test]
fn embeddings() {
    let bytes = to_npy(3, &[1.0, 2.0, 3.0, 4.0, 5.0, 6.0]).unwrap();
    fuzz("e.npy", Files::of(&[("e.npy", bytes)]), |path| {
        let embeddings = Embeddings::open(path, &two_images())?;
        let width = embeddings.width;
        for vector in embeddings.read(&[1, 0])? {
            assert!(vector.len() == width && vector.iter().all(|value| value.is_finite()));
        }
        Ok(())
    });
}

#[test]
fn lists_of_classes() {
    fuzz(
        "map.txt",
        Files::of(&[("map.txt", "# pets\nkitten = cat\npuppy -> hound -> dog\n")]),
        |path| {
            let (map, mut datasets) = (ClassMap::read(path)?, [two_images()]);
            align_classes(&mut datasets, &map);
            assert!(
                ["cat", "dog"].iter().all(|name| map.find(name, &datasets[0].classes).is_some())
            );
            Ok(())
        },
    );
    for list in ["0 cat\n1 dog\n", "{0: 'cat', 1: 'dog'}", r#"{"id2label": {"0": "cat"}}"#] {
        fuzz("names", Files::of(&[("names", list)]), |path| class_list(path).map(drop));
    }
}
