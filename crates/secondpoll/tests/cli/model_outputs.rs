//! How models' outputs are decoded.

use image::{GrayImage, Luma, RgbImage};
use rand::RngExt;
use rten_onnx::onnx::*;

use crate::examine::{node, port, weights, write_model};
use crate::*;

/// An output's name, its shape and its values.
type Output = (&'static str, Vec<i64>, Vec<f32>);

/// Every image of 64 x 32 has a nut and a bolt at these centres, with these widths and heights.
const OBJECTS: [[f32; 4]; 2] = [[0.25, 0.5, 0.25, 0.5], [0.75, 0.375, 0.125, 0.25]];
const CORNERS: [[f32; 4]; 2] = [[8.0, 8.0, 24.0, 24.0], [44.0, 8.0, 52.0, 16.0]];
const ULTRALYTICS: [(&str, &str); 2] =
    [("author", "Ultralytics"), ("names", "{0: 'nut', 1: 'bolt'}")];

fn table(name: &'static str, rows: &[impl AsRef<[f32]>]) -> Output {
    let values = rows.iter().flat_map(|row| row.as_ref().to_vec()).collect();
    (name, vec![1, rows.len() as i64, rows[0].as_ref().len() as i64], values)
}

/// Each box with a score, its class counted from `first`, and then the `rest`.
fn rows(boxes: [[f32; 4]; 2], first: f32, rest: &[f32]) -> Output {
    table(
        "output0",
        &[0, 1].map(|class| [&boxes[class], &[0.9, first + class as f32][..], rest].concat()),
    )
}

impl Sandbox {
    fn with_parts() -> Self {
        let (sandbox, mut random) = (Self::new(), learn::random(0, "parts"));
        sandbox.write("data.yaml", "val: images\nnames: [nut, bolt]");
        for folder in ["images", "regions/images", "regions/masks"] {
            fs::create_dir_all(sandbox.path(folder)).unwrap();
        }
        for image in 0..24 {
            let cells: [[u8; 3]; 32] = random.random();
            let picture =
                RgbImage::from_fn(64, 32, |x, y| cells[(y / 8 * 8 + x / 8) as usize].into());
            for folder in ["images", "regions/images"] {
                picture.save(sandbox.path(format!("{folder}/{image}.png"))).unwrap();
            }
            let mask = GrayImage::from_fn(64, 32, |x, _| Luma([(x / 16) as u8]));
            mask.save(sandbox.path(format!("regions/masks/{image}.png"))).unwrap();
            let line =
                |(class, [x, y, w, h]): (usize, &[f32; 4])| format!("{class} {x} {y} {w} {h}\n");
            sandbox.write(
                format!("labels/{image}.txt"),
                String::from_iter(OBJECTS.iter().enumerate().map(line)),
            );
        }
        sandbox
    }

    /// Writes `m.onnx`, which gives the same outputs for every image.
    fn constant_model(&self, outputs: &[Output], metadata: &[(&str, &str)]) {
        let mut graph =
            GraphProto { input: vec![port("images", &[1, 3, 32, 64])], ..Default::default() };
        for (name, shape, values) in outputs {
            let stored = format!("stored {name}");
            graph.initializer.push(weights(&stored, shape, values));
            graph.node.push(node("Identity", &[&stored], name));
            graph.output.push(port(name, shape));
        }
        write_model(self, "m.onnx", graph, metadata);
    }

    #[track_caller]
    fn assert_scores(&self, arguments: &str, metric: &str, expected: f64) -> Value {
        let report = self.report(&format!("examine m.onnx {arguments} --only accuracy"));
        assert_near(&values(&report, "accuracy")[metric], expected);
        report
    }

    #[track_caller]
    fn assert_detects(&self, flags: &str) -> Value {
        self.assert_scores(&format!("data.yaml {flags}"), "map", 1.0)
    }

    /// Without it the run stops and names the flag, with which the detector is perfect.
    #[track_caller]
    fn assert_needs(&self, flag: &str) {
        self.assert_refused("examine m.onnx data.yaml --only accuracy", flag);
        self.assert_detects(flag);
    }
}

fn reading<'a>(report: &'a Value, about: &str) -> &'a Value {
    let mut readings = report["datasets"][0]["readings"].as_array().unwrap().iter();
    readings.find(|reading| reading["question"].as_str().unwrap().contains(about)).unwrap()
}

const LOGITS: [[f32; 2]; 2] = [[3.0, -9.0], [-9.0, 3.0]];

#[test]
fn outputs_go_by_their_names_in_any_order() {
    let sandbox = Sandbox::with_parts();
    let mut outputs = [
        table("logits", &LOGITS),
        table("pred_boxes", &OBJECTS),
        table("enc_topk_logits", &LOGITS),
        table("enc_topk_bboxes", &[OBJECTS[1], OBJECTS[0]]),
    ];
    for _ in 0..outputs.len() {
        outputs.rotate_left(1);
        sandbox.constant_model(&outputs, &[]);
        let report = sandbox.assert_detects("");
        assert_eq!(
            reading(&report, "hold its answers")["chosen"],
            "they are in pred_boxes and logits"
        );
    }
}

#[test]
fn outputs_that_only_their_order_tells_apart_stop_the_run() {
    let sandbox = Sandbox::with_parts();
    let swapped = [OBJECTS[1], OBJECTS[0]];
    sandbox.constant_model(&[table("7", &LOGITS), table("8", &OBJECTS), table("9", &swapped)], &[]);
    sandbox.assert_needs("--outputs 8,7");
    sandbox.assert_refused("examine m.onnx data.yaml --head lists", "7 [2, 2], 8 [2, 4]");
    let scores = |name, values: [f32; 2]| (name, vec![1, 2], values.to_vec());
    sandbox.constant_model(&[scores("7", [0.0, 1.0]), scores("8", [1.0, 0.0])], &[]);
    sandbox.assert_refused("examine m.onnx data.yaml", "give --outputs 8");
    sandbox.assert_scores("data.yaml --outputs 8", "accuracy", 1.0);
    sandbox.assert_refused("examine m.onnx data.yaml --outputs 6", "no output `6`");
    sandbox.constant_model(&[scores("7", [0.0, 1.0]), scores("logits", [1.0, 0.0])], &[]);
    sandbox.assert_scores("data.yaml", "accuracy", 1.0);
}

#[test]
fn a_spare_logit_is_no_softmax() {
    let sandbox = Sandbox::with_parts();
    // A softmax would make the last two queries, which are misplaced, the surest.
    let logits =
        [[1.0, -5.0, -12.0], [-5.0, 1.0, -12.0], [-2.0, -12.0, -12.0], [-12.0, -2.0, -12.0]];
    let boxes = table("dets", &[OBJECTS[0], OBJECTS[1], OBJECTS[1], OBJECTS[0]]);
    sandbox.constant_model(&[boxes.clone(), table("labels", &logits)], &[]);
    assert_eq!(reading(&sandbox.assert_detects(""), "logits")["settled"], true);
    sandbox.assert_scores("data.yaml --activation softmax", "map", 0.5);
    let spare_first = logits.map(|[nut, bolt, spare]| [spare, nut, bolt]);
    sandbox.constant_model(&[boxes, table("labels", &spare_first)], &[]);
    sandbox.assert_needs("--numbering from-1");
}

#[test]
fn ultralytics_metadata_tells_the_rows() {
    let sandbox = Sandbox::with_parts();
    let scored = table(
        "output0",
        &[[&OBJECTS[0][..], &[0.9, 0.01]].concat(), [&OBJECTS[1][..], &[0.01, 0.9]].concat()],
    );
    let detects = ("task", "detect");
    for (output, stated) in [
        (rows(OBJECTS, 0.0, &[]), [detects, ("head", "RTDETRDecoder"), ("end2end", "False")]),
        (scored, [detects, ("description", "Ultralytics rtdetr-l model"), ("stride", "32")]),
        (
            rows(CORNERS, 0.0, &[0.5; 6]),
            [("task", "pose"), ("end2end", "True"), ("kpt_shape", "[2, 3]")],
        ),
        (
            rows(CORNERS, 0.0, &[0.5; 4]),
            [("task", "pose"), ("args", "{'nms': True, 'opset': None}"), ("kpt_shape", "[2, 2]")],
        ),
    ] {
        sandbox.constant_model(&[output], &[&ULTRALYTICS[..], &stated].concat());
        let report = sandbox.assert_detects("");
        let readings = report["datasets"][0]["readings"].as_array().unwrap();
        assert!(readings.iter().all(|reading| reading["settled"] == true), "{readings:?}");
    }
}

#[test]
fn a_better_score_chooses_no_box_format() {
    let sandbox = Sandbox::with_parts();
    sandbox.constant_model(&[rows(CORNERS, 0.0, &[])], &[]);
    let report = sandbox.assert_detects("");
    assert_eq!(reading(&report, "write a box")["settled"], false);
    // The flag of each open reading exists.
    let readings = report["datasets"][0]["readings"].as_array().unwrap();
    for flag in readings.iter().map(|reading| reading["flag"].as_str().unwrap()) {
        let run = sandbox.run(&format!("examine m.onnx data.yaml --only accuracy {flag}"));
        assert!(!run.err.contains("--help"), "{flag}: {}", run.err);
    }
    for (boxes, flag) in [
        (CORNERS.map(|[left, top, right, bottom]| [top, left, bottom, right]), "--box-format yxyx"),
        (OBJECTS, "--box-format cxcywh,shares"),
    ] {
        sandbox.constant_model(&[rows(boxes, 0.0, &[])], &[]);
        sandbox.assert_needs(flag);
    }
    sandbox.assert_refused("examine m.onnx data.yaml --box-format xyxy,xywh", "one order");
}

#[test]
fn torchvisions_lists_count_from_one_unless_a_label_is_zero() {
    let sandbox = Sandbox::with_parts();
    let lists = |labels: [f32; 2]| {
        [
            ("labels", vec![2], labels.into()),
            ("boxes", vec![2, 4], CORNERS.concat()),
            ("scores", vec![2], vec![0.9; 2]),
        ]
    };
    for labels in [[1.0, 2.0], [0.0, 1.0]] {
        sandbox.constant_model(&lists(labels), &[]);
        assert_eq!(reading(&sandbox.assert_detects(""), "number its classes")["settled"], true);
    }
    sandbox.constant_model(&lists([1.0, 2.0]), &[]);
    sandbox.assert_detects("--classes __background__,nut,bolt");
    sandbox.constant_model(&lists([1.0, 17.0]), &[]);
    sandbox.assert_refused("examine m.onnx data.yaml", "--classes");
}

#[test]
fn a_segmenter_that_reduces_its_labels_ignores_zero() {
    let sandbox = Sandbox::with_parts();
    // Its first output covers the masks' values 0 and 1, and its last never wins.
    let plane = |output: usize| {
        (0..32 * 64)
            .map(move |pixel| if (pixel % 64 / 16).max(1) - 1 == output { 5.0 } else { -5.0 })
    };
    sandbox
        .constant_model(&[("logits", vec![1, 4, 32, 64], (0..4).flat_map(plane).collect())], &[]);
    sandbox.write("preprocessor_config.json", r#"{"do_reduce_labels": true}"#);
    let report = sandbox.assert_scores("regions --predictions predicted/", "miou", 1.0);
    assert!(report["notes"].to_string().contains("25.0% of the pixels"), "{}", report["notes"]);
    let trusted = sandbox.report("trust predicted --data regions --ignore-index 0 --only score");
    assert_near(&values(&trusted, "score")["miou"], 1.0);
    sandbox.assert_scores("regions --numbering ids", "miou", 0.125);
    sandbox.write("secondpoll.toml", "data = 'regions'\nmodel = 'm.onnx'");
    sandbox.assert_refused("signoff --out signed", "ignore-index = 0");
}

#[test]
fn a_detector_whose_classes_are_in_another_order_is_not_scored() {
    let sandbox = Sandbox::with_parts();
    sandbox.constant_model(&[rows([CORNERS[1], CORNERS[0]], 0.0, &[])], &[]);
    // The largest object of every second image is a bolt.
    for image in (0..24).step_by(2) {
        sandbox.write(format!("labels/{image}.txt"), "1 0.75 0.375 0.125 0.25");
    }
    sandbox.assert_refused("examine m.onnx data.yaml", "--classes bolt,nut");
}
