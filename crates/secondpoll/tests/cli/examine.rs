//! `examine`, on a model that is simple enough to work out by hand.

use image::{Rgb, RgbImage};
use rand::RngExt;
use rten_onnx::onnx::*;

use crate::*;

pub fn node(operator: &str, inputs: &[&str], output: &str) -> NodeProto {
    NodeProto {
        op_type: Some(operator.into()),
        input: inputs.iter().map(|&name| name.into()).collect(),
        output: vec![output.into()],
        ..Default::default()
    }
}

pub fn weights(name: &str, dims: &[i64], values: &[f32]) -> TensorProto {
    TensorProto {
        name: Some(name.into()),
        dims: dims.into(),
        data_type: Some(DataType::FLOAT),
        float_data: values.into(),
        ..Default::default()
    }
}

/// Declares a tensor of floats. A length of 0 is left free.
pub fn port(name: &str, dims: &[i64]) -> ValueInfoProto {
    let dimension = |&length: &i64| Dimension {
        dim_value: (length > 0).then_some(length),
        dim_param: (length == 0).then(|| "side".into()),
    };
    let shape = Some(TensorShapeProto { dim: dims.iter().map(dimension).collect() });
    let tensor_type = Some(TypeProtoTensor { elem_type: Some(DataType::FLOAT), shape });
    let r#type = Some(TypeProto { tensor_type, sequence: None });
    ValueInfoProto { name: Some(name.into()), r#type }
}

/// It names the larger of the mean red and the mean blue, through one hidden layer.
pub fn model(sandbox: &Sandbox, name: &str, activation: &str, metadata: &[(&str, &str)]) {
    let graph = GraphProto {
        node: vec![
            node("Conv", &["image", "pick"], "picked"),
            node(activation, &["picked"], "active"),
            node("GlobalAveragePool", &["active"], "means"),
            node("Flatten", &["means"], "features"),
            node("MatMul", &["features", "head"], "logits"),
            node("Softmax", &["logits"], "output"),
        ],
        initializer: vec![
            weights("pick", &[2, 3, 1, 1], &[0.0, 0.0, 1.0, 1.0, 0.0, 0.0]),
            weights("head", &[2, 2], &[50.0, 0.0, 0.0, 50.0]),
        ],
        input: vec![port("image", &[1, 3, 32, 32])],
        output: vec![ValueInfoProto { name: Some("output".into()), r#type: None }],
        ..Default::default()
    };
    write_model(sandbox, name, graph, metadata);
}

pub fn write_model(sandbox: &Sandbox, name: &str, graph: GraphProto, metadata: &[(&str, &str)]) {
    let entry = |&(key, value): &(&str, &str)| StringStringEntryProto {
        key: Some(key.into()),
        value: Some(value.into()),
    };
    let model = ModelProto {
        ir_version: Some(10),
        graph: Some(graph),
        opset_import: vec![OperatorSetIdProto { domain: None, version: Some(18) }],
        metadata_props: metadata.iter().map(entry).collect(),
        ..Default::default()
    };
    sandbox.write(name, model.write_buf().unwrap());
}

pub const STATED: &[(&str, &str)] =
    &[("names", "{0: 'blue', 1: 'red'}"), ("mean", "0"), ("std", "(1, 1, 1)")];

/// Noise with a box on it. The class's channel is `inside` levels higher there, and `outside` elsewhere.
pub fn scenes(sandbox: &Sandbox, name: &str, [inside, outside]: [u8; 2], light: f32) {
    let (mut random, mut rows) =
        (learn::random(0, name), String::from("file,label,xmin,ymin,xmax,ymax\n"));
    fs::create_dir(sandbox.path(name)).unwrap();
    for number in 0..200 {
        let [left, top]: [u32; 2] = [(); 2].map(|()| 4 * random.random_range(0..6));
        let image = RgbImage::from_fn(32, 32, |x, y| {
            let mut pixel = [random.random_range(100..156u8); 3];
            pixel[2 - 2 * (number % 2)] +=
                if (left..left + 12).contains(&x) && (top..top + 12).contains(&y) {
                    inside
                } else {
                    outside
                };
            Rgb(pixel.map(|level| (f32::from(level) * light) as u8))
        });
        image.save(sandbox.path(format!("{name}/{number}x.png"))).unwrap();
        rows += &format!(
            "{name}/{number}x.png,{},{left},{top},{},{}\n",
            ["blue", "red"][number % 2],
            left + 12,
            top + 12
        );
    }
    sandbox.write(format!("{name}.csv"), rows);
}

fn stress<'a>(report: &'a Value, name: &str) -> &'a Value {
    values(report, "stress")["rows"]
        .as_array()
        .unwrap()
        .iter()
        .find(|row| row["stress"] == name)
        .unwrap()
}

#[test]
fn a_colour_on_the_object_is_cleared_and_one_behind_it_condemned() {
    let sandbox = Sandbox::new();
    model(&sandbox, "m.onnx", "Relu", STATED);
    scenes(&sandbox, "object", [96, 0], 1.0);
    scenes(&sandbox, "ground", [0, 40], 1.0);
    for method in ["", "--rise=300"] {
        let examine = |data: &str| {
            sandbox.report(&format!("examine m.onnx {data} --only background,saliency {method}"))
        };
        let (object, ground) = (examine("object.csv"), examine("ground.csv"));
        assert!(
            ["background", "saliency"]
                .iter()
                .all(|check| object["checks"][check]["status"] == "ok")
        );
        assert_eq!(finding_ids(&ground), ["background/gap", "saliency/wrong-reason"]);
        assert_near(&values(&object, "background")["gap"], 0.0);
        assert_near(&values(&ground, "background")["gap"], 1.0);
        let saliency = values(&object, "saliency");
        assert_near(&saliency["area"], 144.0 / 1024.0);
        assert!(number(&saliency["deletion"]) < number(&saliency["random_deletion"]));
    }
}

#[test]
fn radii_and_failure_levels_match_those_worked_out_by_hand() {
    let sandbox = Sandbox::new();
    model(&sandbox, "m.onnx", "Relu", STATED);
    scenes(&sandbox, "test", [32, 0], 1.0);
    let report = sandbox.report("examine m.onnx test.csv --only robustness,stress,mutation");
    // The class leads by 32 x 144 / 1024 = 4.5 levels, which a change of 2.25 on both sides undoes.
    for image in values(&report, "robustness")["images"].as_array().unwrap() {
        assert_within(&image["certified"], 2.1, 2.25);
        assert_within(&image["attack"], 2.25, 16.0);
    }
    // Half a stop between red and blue is 20 levels, and half of the casts go against the class.
    assert_within(&stress(&report, "colour cast")["survival"][0], 0.4, 0.6);
    assert_near(&stress(&report, "blur")["survival"][2], 1.0);
    assert!(
        finding_ids(&report).contains(&"stress/colour-cast")
            && !finding_ids(&report).contains(&"stress/blur")
    );
    // With two neurons in a layer, inverting either turns a class.
    assert_near(&values(&report, "mutation")["rows"][2]["caught"], 1.0);
    assert_eq!(values(&report, "mutation")["seeding"]["real_found"], 0);

    model(&sandbox, "wave.onnx", "Sin", STATED);
    let robustness =
        &sandbox.report("examine wave.onnx test.csv --only robustness")["checks"]["robustness"];
    assert!(
        robustness["summary"].as_str().unwrap().contains("operator Sin")
            && robustness["values"]["certified"].is_null()
    );
}

#[test]
fn a_dark_field_is_strange_and_a_like_one_is_not() {
    let sandbox = Sandbox::new();
    model(&sandbox, "m.onnx", "Relu", STATED);
    // Two stops are a factor of 2^(-2 / 2.2).
    for (name, light) in [("test", 1.0), ("like", 1.0), ("dark", 0.5325)] {
        scenes(&sandbox, name, [96, 0], light);
    }
    let examine = |field: &str| {
        sandbox.report(&format!(
            "examine m.onnx test.csv --field {field} --only \
             stress,out-of-distribution,neuron-coverage"
        ))
    };
    let (like, dark) = (examine("like"), examine("dark"));
    assert!(finding_ids(&like).iter().all(|id| !id.ends_with("/field")));
    assert!(finding_ids(&dark).contains(&"out-of-distribution/field"));
    for row in values(&like, "out-of-distribution")["rows"].as_array().unwrap() {
        assert_within(&row["auroc"], 0.4, 0.6);
        assert_within(&row["flagged"], 0.0, 0.12);
    }
    assert_within(&values(&dark, "out-of-distribution")["rows"][2]["flagged"], 0.99, 1.0);
    assert_within(&stress(&dark, "darkness")["field"], 1.95, 2.07);
    assert_within(&stress(&like, "darkness")["field"], 0.0, 0.05);
    assert_near(&values(&dark, "neuron-coverage")["field"]["k_section"], 0.0);
    assert_within(&values(&like, "neuron-coverage")["field"]["k_section"], 0.2, 1.0);
}

#[test]
fn a_model_that_is_fed_wrongly_stops_the_run_with_the_cause() {
    let sandbox = Sandbox::new();
    scenes(&sandbox, "test", [32, 0], 1.0);
    model(&sandbox, "m.onnx", "Relu", &[]);
    model(&sandbox, "odd.onnx", "Mystery", STATED);
    sandbox
        .assert_refused("examine m.onnx test.csv", "It gets 100.0% with --mean 0,0,0 --std 1,1,1");
    sandbox.assert_refused("examine m.onnx test.csv --mean 0 --std 1 --classes a,b,c", "3 classes");
    sandbox.assert_refused("examine m.onnx test.csv --mean 0 --std 1 --classes cat,dog", "--map");
    sandbox.assert_refused(
        "examine m.onnx test.csv --mean 0 --std 1 --classes red,blue",
        "another order",
    );
    sandbox.assert_refused("examine odd.onnx test.csv", "Mystery");
    sandbox.assert_refused("examine test.csv test.csv", "is no ONNX model");

    sandbox
        .write("preprocessor_config.json", r#"{"image_mean": [0, 0, 0], "image_std": [1, 1, 1]}"#);
    let report =
        sandbox.report("examine m.onnx test.csv --only accuracy --budget 50 --predictions p.csv");
    assert!(
        report["notes"].to_string().contains("sorted order")
            && values(&report, "accuracy")["n"] == 50
    );
    let trusted = sandbox.report("trust p.csv --only score");
    assert_eq!(
        (number(&values(&trusted, "score")["n"]), number(&values(&trusted, "score")["error"])),
        (200.0, 0.0)
    );

    let examine = |check, budget| {
        sandbox.report(&format!("examine m.onnx test.csv --only {check} --budget {budget}"))
    };
    assert!(values(&examine("stress", 384), "stress")["rows"].is_array());
    for (check, needed) in [("stress", 384), ("background", 32)] {
        let summary = |budget| examine(check, budget)["checks"][check]["summary"].to_string();
        let (short, enough) = (summary(needed - 1), summary(needed));
        assert!(short.contains(&format!("Give --budget {needed} or more.")), "{short}");
        assert!(!enough.contains("--budget"), "{enough}");
    }
}
