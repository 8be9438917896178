use crate::scenes::{USUAL, either_side};
use crate::*;

#[test]
fn bad_usage_and_input_name_their_cause() {
    let sandbox = Sandbox::new();
    ["a", "b"].iter().for_each(|name| sandbox.photos(name, 20, USUAL));
    sandbox.write("empty/notes.txt", "");
    sandbox.write("bombs/x.ppm", "P6 100000 100000 255 ");
    sandbox.write("lost.csv", "file,label\nnowhere.jpg,cat\n");
    sandbox.write("weights/model.safetensors", "not them");
    sandbox.write("model.onnx", "not one");
    sandbox.write("people.txt", "fog\nelderly people\n");
    sandbox.write("joined.txt", "fog, rain\n");
    sandbox.write("negated.txt", "no fog\n");
    sandbox.write("blank.txt", "# Conditions\n\n");
    let vectors = sandbox.gaussians("v", &[10, 10], either_side);
    let narrow = sandbox.embeddings("narrow", &[(0, vec![1.0])]);
    let undefined = sandbox.embeddings("undefined", &[(0, vec![0.0; 8]), (1, vec![f32::NAN; 8])]);
    for (line, cause) in [
        ("compare a missing", "missing: no such file or folder"),
        ("compare a", "at least two datasets"),
        ("compare a a", "NAME=PATH"),
        ("compare a empty", "holds no images"),
        ("compare a bombs", "declares 100000 x 100000 pixels"),
        ("compare a lost.csv", "none of its images was found"),
        ("compare a b", "--backbone DIR, or use --features classic"),
        ("compare a b --backbone weights", "checksum"),
        ("audit a --describe", "--siglip DIR, or leave out --describe"),
        ("audit a --describe --siglip weights", "checksum"),
        ("audit a --only concepts", "only with --describe"),
        ("audit a --concepts people.txt", "`elderly people` is about gender"),
        ("audit a --concepts joined.txt", "one on each line"),
        ("audit a --concepts negated.txt", "is a negation"),
        ("audit a --concepts blank.txt", "has 0 phrases"),
        ("audit a --concepts joined.txt --json joined.txt", "is an input"),
        ("compare a b --features model.onnx", "model.onnx: is no ONNX model"),
        ("compare a b --features clasic", "--features takes classic, dinov2"),
        ("compare a b --class cat", "their classes are lying and standing"),
        ("compare a b --only nothing", "there is no check called `nothing`"),
        ("compare a b --html nowhere/report.html", "cannot be written"),
        ("compare a b --cache a/cache", "never written to"),
        ("compare a lost.csv --json lost.csv", "is an input"),
        ("compare a b --embeddings v.npy", "once per dataset"),
        (
            "compare a lost.csv --embeddings v.npy --embeddings v.npy",
            "has 20 rows, but lost lists 1 image",
        ),
        (&format!("compare {vectors} {narrow}"), "same model"),
        (&format!("compare {vectors} {undefined}"), "row 1 (from 0) holds NaN"),
    ] {
        let run = sandbox.run(line);
        assert_eq!((run.status, run.out.as_str()), (2, ""), "{line}");
        assert!(run.err.contains(cause), "{line}: {}", run.err);
    }
}

#[test]
fn too_few_images_is_an_answer_and_needs_no_weights() {
    let sandbox = Sandbox::new();
    sandbox.photos("a", 40, USUAL);
    sandbox.photos("b", 4, USUAL);
    for check in sandbox.report("compare a b --skip files")["checks"].as_object().unwrap().values()
    {
        assert_eq!(check["status"], "inconclusive");
        assert!(
            check["summary"].as_str().unwrap().starts_with("Too few images to compare: b has 4")
        );
    }
    assert_eq!(sandbox.run("compare a b --fail-on warn").status, 3);
}

#[test]
fn every_small_size_gives_a_report() {
    let sandbox = Sandbox::new();
    for (small, large) in [(1, 7), (4, 4), (8, 8), (8, 30)] {
        let a = sandbox.gaussians("a", &[small, large], either_side);
        let b = sandbox.gaussians("b", &[large, small, 1], either_side);
        for options in [
            "",
            "--class c0",
            "--train-size 2",
            "--train-size all --class c1",
            "--probe kernel",
            "--probe nearest --class c0",
        ] {
            let report = sandbox.report(&format!("compare {a} {b} {options} --html page.html"));
            assert!(
                !report.to_string().contains("NaN")
                    && !report.to_string().contains("\"value\":null")
            );
        }
    }
}

#[test]
fn unshared_classes_are_listed_until_a_map_joins_them() {
    let sandbox = Sandbox::new();
    ["a", "b"].iter().for_each(|name| sandbox.photos(name, 40, USUAL));
    for (old, new) in [("lying", "flat"), ("standing", "Upright")] {
        fs::rename(sandbox.path("b").join(old), sandbox.path("b").join(new)).unwrap();
    }
    let apart = sandbox.report("compare a b --features classic");
    assert_eq!(apart["checks"]["cross-dataset"]["status"], "skipped");
    assert!(
        apart["checks"]["cross-dataset"]["summary"]
            .as_str()
            .unwrap()
            .contains("no class is shared")
    );
    assert!(apart["datasets"][1]["notes"][0].as_str().unwrap().contains("flat and Upright"));
    assert_eq!(sandbox.run("compare a b --only cross-dataset").status, 2);
    sandbox.write("map.txt", "flat = lying\nupright = standing\n");
    let joined = sandbox.report("compare a b --features classic --map map.txt");
    assert_eq!(joined["datasets"][1]["classes"], joined["datasets"][0]["classes"]);
    assert_within(&joined["checks"]["cross-dataset"]["values"]["matrix"][0][1], 0.9, 1.0);
}

#[test]
fn bad_files_are_named_and_the_run_goes_on() {
    let sandbox = Sandbox::new();
    ["a", "b"].iter().for_each(|name| sandbox.photos(name, 20, USUAL));
    let whole = fs::read(sandbox.path("a/lying/0000.jpg")).unwrap();
    sandbox.write("a/lying/cut.jpg", &whole[..whole.len() - 200]);
    sandbox.write("a/lying/empty.png", "");
    for _cold_then_warm in 0..2 {
        let dataset = &sandbox.report("compare a b --features classic")["datasets"][0];
        assert_eq!(
            (number(&dataset["images"]), number(&dataset["classes"]["lying"])),
            (20.0, 10.0)
        );
        let skipped = serde_json::json!([
            {"path": "lying/cut.jpg", "reason": "truncated JPEG"},
            {"path": "lying/empty.png", "reason": "empty file"},
        ]);
        assert_eq!(dataset["skipped"], skipped);
    }
}
