//! A model gets the input that it expects, and a wrong assumption about it is found.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use image::{Rgb, RgbImage};
use rand::RngExt;
use rten_onnx::onnx::*;
use secondpoll::python::{self, Answer, Callable, Caller};

use crate::examine::{node, port, weights, write_model};
use crate::*;

/// The red of each class.
const LEVELS: [f32; 4] = [60.0, 100.0, 140.0, 180.0];
const NAMES: (&str, &str) = ("names", "{0: 'a', 1: 'b', 2: 'c', 3: 'd'}");
const ULTRALYTICS: [(&str, &str); 4] =
    [NAMES, ("author", "Ultralytics"), ("task", "classify"), ("imgsz", "[16, 16]")];

fn imagenet(level: f32) -> f32 {
    (level / 255.0 - 0.485) / 0.229
}

fn unit(level: f32) -> f32 {
    level / 255.0
}

/// It names the class whose `expected` input is nearest to the mean of one channel.
struct Meter<'a> {
    channel: usize,
    expected: [f32; 4],
    /// A side of 0 is free.
    side: i64,
    /// Applied to the input first.
    operator: &'a str,
    metadata: &'a [(&'a str, &'a str)],
}

impl Meter<'_> {
    fn of(input: fn(f32) -> f32) -> Self {
        let expected = LEVELS.map(input);
        Self { channel: 0, expected, side: 16, operator: "Identity", metadata: &[NAMES] }
    }

    fn save(&self, sandbox: &Sandbox, name: &str) {
        let slopes = (0..3).flat_map(|channel| {
            self.expected.map(|value| if channel == self.channel { 2.0 * value } else { 0.0 })
        });
        let graph = GraphProto {
            node: vec![
                node(self.operator, &["image"], "input"),
                node("GlobalAveragePool", &["input"], "means"),
                node("Flatten", &["means"], "features"),
                node("MatMul", &["features", "slopes"], "products"),
                node("Sub", &["products", "squares"], "logits"),
            ],
            initializer: vec![
                weights("slopes", &[3, 4], &Vec::from_iter(slopes)),
                weights("squares", &[4], &self.expected.map(|value| value * value)),
            ],
            input: vec![port("image", &[1, 3, self.side, self.side])],
            output: vec![ValueInfoProto { name: Some("logits".into()), r#type: None }],
            ..Default::default()
        };
        write_model(sandbox, name, graph, self.metadata);
    }
}

/// 120 images of 48 x 16 in class folders. In half of them, blue shows another class, and with
/// `flanks` so does the red beside the central square. `noisy` labels are wrong for one in five.
fn photos(sandbox: &Sandbox, name: &str, classes: [&str; 4], flanks: bool, noisy: bool) {
    let mut random = learn::random(0, name);
    for number in 0..120 {
        let class = number % 4;
        let other = if number % 8 < 4 { class } else { (class + 2) % 4 };
        let image = RgbImage::from_fn(48, 16, |x, _| {
            let red = if flanks && !(16..32).contains(&x) { other } else { class };
            let noise: f32 = random.random_range(-20.0..20.0);
            Rgb([LEVELS[red] + noise, random.random_range(0.0..255.0), LEVELS[other]]
                .map(|v| v as u8))
        });
        let label = classes[if noisy && number % 5 == 0 { (class + 1) % 4 } else { class }];
        fs::create_dir_all(sandbox.path(format!("{name}/{label}"))).unwrap();
        image.save(sandbox.path(format!("{name}/{label}/{number}x.png"))).unwrap();
    }
}

fn with_photos() -> Sandbox {
    let sandbox = Sandbox::new();
    photos(&sandbox, "plain", ["a", "b", "c", "d"], false, false);
    photos(&sandbox, "flanked", ["a", "b", "c", "d"], true, false);
    sandbox
}

#[track_caller]
fn assert_perfect(sandbox: &Sandbox, arguments: &str) -> Value {
    let report = sandbox.report(&format!("examine {arguments} --only accuracy"));
    assert_eq!(number(&values(&report, "accuracy")["accuracy"]), 1.0, "{arguments}: {report:#}");
    assert_eq!(report["checks"]["accuracy"]["status"], "ok");
    report
}

#[test]
fn each_librarys_statement_is_followed() {
    let sandbox = with_photos();
    let bytes = |level| level;
    let signed = |level| level / 127.5 - 1.0;
    // Five of the sixteen rows show the image.
    let boxed = |level| unit((5.0 * level + 11.0 * 114.0) / 16.0);
    let detector = [NAMES, ULTRALYTICS[1], ("task", "detect")];
    let denoted = [
        NAMES,
        ("Image.BitmapPixelFormat", "Bgr8"),
        ("Image.NominalPixelRange", "NominalRange_0_255"),
    ];
    let in_metadata = [
        (Meter { metadata: &ULTRALYTICS, side: 0, ..Meter::of(unit) }, "flanked"),
        (Meter { metadata: &detector, ..Meter::of(boxed) }, "plain"),
        (Meter { metadata: &denoted, channel: 2, ..Meter::of(bytes) }, "plain"),
    ];
    for (meter, data) in in_metadata {
        meter.save(&sandbox, "m.onnx");
        let report = assert_perfect(&sandbox, &format!("m.onnx {data}"));
        assert!(report["notes"].to_string().contains("16 x 16"));
    }
    let timm = r#"{"pretrained_cfg": {"input_size": [3, 16, 16], "crop_pct": 0.95,
        "crop_mode": "center", "mean": [0.5, 0.5, 0.5], "std": [0.5, 0.5, 0.5]}}"#;
    let unused = r#""image_mean": [0.4, 0.4, 0.4], "image_std": [0.1, 0.1, 0.1]"#;
    let processor = "preprocessor_config.json";
    let in_files = [
        (
            "config.json",
            r#"{"input_size": [3, 16, 16]}"#.into(),
            Meter { side: 0, ..Meter::of(imagenet) },
            "plain",
        ),
        ("config.json", timm.into(), Meter::of(signed), "flanked"),
        (
            "m.json",
            r#"{"mean": [127.5], "std": [127.5], "resize": "crop", "size": 16}"#.into(),
            Meter { side: 0, ..Meter::of(signed) },
            "flanked",
        ),
        (processor, format!(r#"{{"do_normalize": false, {unused}}}"#), Meter::of(unit), "plain"),
        (
            processor,
            r#"{"do_rescale": false, "do_normalize": false}"#.into(),
            Meter::of(bytes),
            "plain",
        ),
        (
            processor,
            r#"{"do_rescale": false, "image_mean": 127.5, "image_std": 127.5}"#.into(),
            Meter::of(signed),
            "plain",
        ),
        (
            processor,
            r#"{"rescale_factor": 0.00784313725, "rescale_offset": true, "do_normalize": false}"#
                .into(),
            Meter::of(signed),
            "plain",
        ),
        (
            processor,
            r#"{"size": {"shortest_edge": 18}, "do_center_crop": true, "crop_size": 16}"#.into(),
            Meter { side: 0, ..Meter::of(imagenet) },
            "flanked",
        ),
        (
            processor,
            r#"{"feature_extractor_type": "ConvNextFeatureExtractor", "size": 16}"#.into(),
            Meter { side: 0, ..Meter::of(imagenet) },
            "flanked",
        ),
        (
            "processor_config.json",
            format!(
                r#"{{"image_processor": {{"image_processor_type": "MobileViTImageProcessor", {unused}}}}}"#
            ),
            Meter { channel: 2, ..Meter::of(unit) },
            "plain",
        ),
    ];
    for (number, (file, content, meter, data)) in in_files.into_iter().enumerate() {
        let model = format!("{number}/{}m.onnx", if number == 0 { "onnx/" } else { "" });
        meter.save(&sandbox, &model);
        sandbox.write(format!("{number}/{file}"), content);
        let notes = assert_perfect(&sandbox, &format!("{model} {data}"))["notes"].to_string();
        assert!(notes.contains("16 x 16") && notes.contains(file), "{notes}");
    }
}

#[test]
fn a_wrong_assumption_is_found_with_the_flags_that_mend_it() {
    let sandbox = with_photos();
    photos(&sandbox, "numbered", ["1", "2", "10", "9"], false, false);
    let [a, b, c, d] = LEVELS.map(imagenet);
    let unnamed = |expected| Meter { expected, metadata: &[], ..Meter::of(imagenet) };
    let scaled = [NAMES, ("mean", "0"), ("std", "1")];
    let cases = [
        (Meter::of(unit), "plain", "preprocessing", "--mean 0,0,0 --std 1,1,1"),
        (
            Meter { channel: 2, metadata: &scaled, ..Meter::of(unit) },
            "plain",
            "preprocessing",
            "--bgr",
        ),
        (Meter::of(imagenet), "flanked", "preprocessing", "--resize crop"),
        (unnamed([a, b, d, c]), "plain", "class order", "--classes a,b,d,c"),
        (unnamed([a, c, b, d]), "numbered", "class order", "--classes 1,10,2,9"),
    ];
    for (meter, data, kind, flags) in cases {
        meter.save(&sandbox, "m.onnx");
        let line = format!("examine m.onnx {data} --only accuracy --fail-on warn");
        if data == "numbered" {
            // With one class in its place, it is at chance.
            sandbox.assert_refused(&line, &format!("100.0% with {flags}"));
        } else {
            let refusal = sandbox.run(&format!("examine m.onnx {data} --only mutation"));
            assert!(refusal.status == 2 && refusal.err.contains(kind), "{}", refusal.err);
            let (assumed, other) = refusal.err.split_once("; if it is the other, give ").unwrap();
            assert_eq!(other.trim(), flags);
            // The flag for what was assumed settles the question too.
            let assumed = assumed.rsplit_once("give ").unwrap().1;
            let report =
                sandbox.report(&format!("examine m.onnx {data} --only accuracy {assumed}"));
            assert_within(&values(&report, "accuracy")["accuracy"], 0.25, 0.8);
        }
        assert_perfect(&sandbox, &format!("m.onnx {data} {flags}"));
    }
}

#[test]
fn a_wrong_assumption_that_costs_little_is_a_finding() {
    let sandbox = Sandbox::new();
    for copy in 0..5 {
        photos(&sandbox, &format!("{copy}"), ["a", "b", "c", "d"], copy == 0, false);
    }
    let file = |number: usize| {
        format!(
            "{}/{1}/{2}x.png,{1}\n",
            number % 5,
            ["a", "b", "c", "d"][number / 5 % 4],
            number / 5
        )
    };
    sandbox.write("all.csv", format!("file,label\n{}", String::from_iter((0..600).map(file))));
    Meter::of(imagenet).save(&sandbox, "m.onnx");
    let report =
        sandbox.report_with_status("examine m.onnx all.csv --only accuracy --fail-on warn", 1);
    assert_eq!(finding_ids(&report), ["accuracy/preprocessing"]);
    let best = &values(&report, "accuracy")["alternatives"][0];
    assert_eq!(best["change"], "with --resize crop");
    assert_within(&best["gain"], 0.07, 0.13);
    let alone = sandbox.report("examine m.onnx all.csv --only mutation --budget 600");
    assert!(alone["notes"].to_string().contains("--resize crop"));
}

#[test]
fn a_right_assumption_raises_no_alarm() {
    let sandbox = Sandbox::new();
    photos(&sandbox, "noisy", ["a", "b", "c", "d"], false, true);
    let [a, b, c, d] = LEVELS.map(imagenet);
    // The second never answers its last class, which is a fault of the model and no wrong guess.
    for (expected, accuracy, found) in
        [([a, b, c, d], 0.8, &[][..]), ([a, b, c, 10.0 * d], 0.6, &["accuracy/weak-class"])]
    {
        Meter { expected, metadata: &[], ..Meter::of(imagenet) }.save(&sandbox, "m.onnx");
        let report = sandbox.report("examine m.onnx noisy --only accuracy");
        let findings = report["checks"]["accuracy"]["findings"].as_array().unwrap();
        assert_eq!(findings.iter().map(|finding| &finding["id"]).collect::<Vec<_>>(), found);
        assert_near(&values(&report, "accuracy")["accuracy"], accuracy);
        assert!(number(&values(&report, "accuracy")["alternatives_tried"]) > 10.0);
    }
}

#[test]
fn the_class_ids_of_the_data_come_before_the_sorted_names() {
    let sandbox = Sandbox::new();
    let classes = ["3", "1", "0", "2"];
    photos(&sandbox, "set", classes, false, false);
    let (mut images, mut annotations) = (Vec::new(), Vec::new());
    for id in 0..120 {
        let file = format!("set/{}/{id}x.png", classes[id % 4]);
        images.push(serde_json::json!({ "id": id, "file_name": file, "width": 48, "height": 16 }));
        annotations.push(serde_json::json!({
            "id": id, "image_id": id, "category_id": id % 4 + 1, "bbox": [16, 0, 16, 16],
        }));
    }
    let names = ["parent"].iter().chain(&classes).enumerate();
    let categories: Vec<_> =
        names.map(|(id, name)| serde_json::json!({ "id": id, "name": name })).collect();
    let coco = serde_json::json!({ "images": images, "annotations": annotations, "categories": categories });
    sandbox.write("set.json", coco.to_string());
    Meter { metadata: &[], ..Meter::of(imagenet) }.save(&sandbox, "m.onnx");
    assert_perfect(&sandbox, "m.onnx set.json");
}

#[test]
fn impossible_settings_are_refused() {
    let sandbox = with_photos();
    Meter::of(imagenet).save(&sandbox, "m.onnx");
    Meter { side: 0, ..Meter::of(imagenet) }.save(&sandbox, "free.onnx");
    sandbox.assert_refused("examine m.onnx plain --size 32", "only 16 x 16");
    sandbox.assert_refused("examine free.onnx plain --size 0", "WIDTHxHEIGHT");
    sandbox.assert_refused("audit plain --bgr", "only to --features MODEL.onnx");
    let report = assert_perfect(&sandbox, "free.onnx plain --size 24x8");
    assert!(report["notes"].to_string().contains("24 x 8"));
    for (settings, cause) in [
        (r#""size": 16, "crop_pct": 0"#, "centre crop"),
        (r#""size": 99999"#, "too large"),
        (r#""rescale_factor": 0"#, "above zero"),
    ] {
        sandbox.write("preprocessor_config.json", format!(r#"{{"do_resize": true, {settings}}}"#));
        sandbox.assert_refused("examine free.onnx plain", cause);
        sandbox.assert_refused("scan plain --features free.onnx", "preprocessor_config.json");
    }
}

fn cached_models(sandbox: &Sandbox, kind: &str) -> usize {
    let folders = sandbox.path("cache/segments-1").read_dir().unwrap();
    folders
        .filter(|entry| entry.as_ref().unwrap().file_name().to_string_lossy().starts_with(kind))
        .count()
}

#[test]
fn embeddings_are_cached_by_their_preprocessing() {
    let sandbox = with_photos();
    Meter { side: 0, ..Meter::of(imagenet) }.save(&sandbox, "m.onnx");
    let caches_after = |flags: &str| {
        sandbox.report(&format!("scan plain --features m.onnx {flags}"));
        cached_models(&sandbox, "onnx-")
    };
    let same = ["", "--resize squeeze --size 224 --mean 0.485,0.456,0.406"];
    assert_eq!(same.map(caches_after), [1, 1]);
    let others = ["--size 16", "--size 16 --bgr", "--size 16 --resize crop", "--size 16 --std 1"];
    assert_eq!(others.map(caches_after), [2, 3, 4, 5]);
    sandbox.write("m.json", r#"{"bgr": true}"#);
    assert_eq!(caches_after("--size 16"), 5);
    assert_eq!(caches_after("--size 16 --std 1"), 6);
}

/// Runs a command with a callable that is given each image's mean red, green and blue.
fn run_with(sandbox: &Sandbox, line: &str, row: fn([f32; 3]) -> Vec<f32>) -> Answer {
    let function = move |images: &[f32]| {
        let means: Vec<f32> =
            images.chunks(64).map(|plane| plane.iter().sum::<f32>() / 64.0).collect();
        Ok(means.as_chunks().0.iter().flat_map(|&means| row(means)).collect())
    };
    let callable = Some(Callable::new("model".into(), [8, 8], 4, Box::new(function)));
    let line = line.replace("DATA", &sandbox.path("plain").to_string_lossy());
    let cache = ["--cache".into(), sandbox.path("cache").into()];
    let arguments = line.split(' ').map(Into::into).chain(cache).collect();
    python::run(arguments, Caller { callable, ..Caller::default() })
}

#[test]
fn callables_that_agree_on_grey_images_share_no_embeddings() {
    let sandbox = with_photos();
    let callables: [fn([f32; 3]) -> Vec<f32>; 4] = [
        |[red, green, blue]| vec![red, green, blue],
        |[red, green, blue]| vec![red, green, blue],
        |[red, green, blue]| vec![blue, green, red],
        |means| means.map(|mean| mean.min(0.75)).into(),
    ];
    let caches = callables.map(|row| {
        assert!(matches!(run_with(&sandbox, "scan DATA", row), Answer::Report(_)));
        cached_models(&sandbox, "callable-")
    });
    assert_eq!(caches, [1, 1, 2, 3]);
}

#[test]
fn a_model_that_fails_on_some_images_never_passes() {
    let sandbox = with_photos();
    // The root of a level below the mean is NaN. Mid-grey lies above it, and so passes the trial.
    Meter { operator: "Sqrt", ..Meter::of(|level| unit(level).sqrt()) }.save(&sandbox, "m.onnx");
    sandbox.assert_refused("examine m.onnx plain --mean 0.3,0,0 --std 1", "not finite");
    sandbox.assert_refused("audit plain --features m.onnx --mean 0.3,0,0 --std 1", "not finite");

    static HAS_FAILED: AtomicBool = AtomicBool::new(false);
    let fails_in_the_dark = |[red, ..]: [f32; 3]| {
        let factor = if red < 0.1 { f32::NAN } else { 1.0 };
        HAS_FAILED.fetch_or(factor.is_nan(), Relaxed);
        LEVELS.map(|level| factor * -(red - unit(level)).abs()).into()
    };
    let line = "examine model DATA --only accuracy,stress --fail-on fail";
    let Answer::Report(report) = run_with(&sandbox, line, fails_in_the_dark) else { panic!() };
    let checks = &serde_json::from_str::<Value>(&report.to_json()).unwrap()["checks"];
    assert!(HAS_FAILED.load(Relaxed) && checks["stress"]["status"] == "inconclusive");
    assert_ne!(report.exit_status(), 0);

    let changes_length = |[red, ..]: [f32; 3]| vec![red; if red < 0.3 { 5 } else { 4 }];
    for line in ["examine model DATA --threads 1", "audit DATA --threads 1"] {
        assert!(matches!(run_with(&sandbox, line, changes_length), Answer::Failure(_)));
    }
}

#[test]
fn only_changes_no_number() {
    let sandbox = with_photos();
    Meter::of(unit).save(&sandbox, "m.onnx");
    let line = "examine m.onnx plain --field flanked --budget 480 --mean 0.485,0.456,0.406 --std 0.229,0.224,0.225";
    let all = sandbox.report(line);
    for (name, check) in all["checks"].as_object().unwrap() {
        assert_eq!(&sandbox.report(&format!("{line} --only {name}"))["checks"][name], check);
    }
}

#[test]
fn no_check_is_ok_about_images_that_were_not_read() {
    let sandbox = Sandbox::new();
    for name in ["set/train", "set/test", "field"] {
        photos(&sandbox, name, ["a", "b", "c", "d"], false, false);
    }
    Meter::of(imagenet).save(&sandbox, "m.onnx");
    let spoil = |folder: &str, step: usize| {
        let files = files_under(&sandbox.path(folder));
        files.iter().step_by(step).for_each(|file| fs::write(file, "").unwrap());
    };
    let line = "examine m.onnx set --field field --only accuracy,mutation,out-of-distribution";
    let coverages = || {
        let checks = &sandbox.report(line)["checks"];
        ["accuracy", "mutation", "out-of-distribution"].map(|name| {
            let [wanted, used] =
                ["wanted", "used"].map(|key| number(&checks[name]["coverage"][key]));
            assert!(wanted == used || checks[name]["status"] != "ok");
            [wanted, used]
        })
    };
    spoil("set/train", 4);
    spoil("field", 4);
    assert_eq!(coverages(), [[120.0, 120.0], [120.0, 120.0], [240.0, 210.0]]);
    spoil("set/test", 8);
    assert_eq!(coverages(), [[120.0, 105.0], [120.0, 105.0], [240.0, 195.0]]);
    spoil("set/test", 1);
    sandbox.assert_refused(line, "none of its test images could be read");
}
