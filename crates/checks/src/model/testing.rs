//! A model that is simple enough to work out by hand, and generated images to test it on.

use std::fs;
use std::ops::Deref;
use std::path::{Path, PathBuf};

use corpus::config::RunConfig;
use corpus::images::Input;
use corpus::loading::{FeatureSource, Loader, Source};
use corpus::{Corpus, Mode, Need, RunContext};
use evaluation::ModelUnderTest;
use evaluation::config::ExamineConfig;
use evaluation::inference::loading::{Workload, open, prepare};
use image::{Rgb, RgbImage};
use rand::RngExt;
use rten_onnx::onnx::*;
use serde_json::json;
use tempfile::TempDir;

pub(super) const IMAGES: usize = 64;
const SIDE: u32 = 32;
const OBJECT_SIDE: u32 = 12;
pub(super) const OBJECT_AREA: f64 = OBJECT_SIDE.pow(2) as f64 / SIDE.pow(2) as f64;

/// Images of grey noise with a square object, in the classes blue and red.
#[derive(Clone, Copy)]
pub(super) struct Scenes {
    /// The grey levels that are added to the class's channel, inside and outside the object.
    pub(super) on_object: u8,
    pub(super) on_background: u8,
    /// A factor on all levels.
    pub(super) brightness: f32,
    /// The first so many images have the other class's colour, so the model misclassifies them.
    pub(super) errors: usize,
}

pub(super) const COLOURED_OBJECT: Scenes =
    Scenes { on_object: 96, on_background: 0, brightness: 1.0, errors: 0 };
pub(super) const COLOURED_BACKGROUND: Scenes =
    Scenes { on_object: 0, on_background: 40, ..COLOURED_OBJECT };
/// Two stops darker, which is a factor of 2^(-2 / 2.2).
pub(super) const DARK: Scenes = Scenes { brightness: 0.5325, ..COLOURED_OBJECT };

/// Keeps the files for as long as the checks may read them.
pub(super) struct Fixture {
    under_test: ModelUnderTest,
    _folder: TempDir,
}

impl Deref for Fixture {
    type Target = ModelUnderTest;

    fn deref(&self) -> &ModelUnderTest {
        &self.under_test
    }
}

/// Opens a model that predicts the larger of the mean blue and the mean red, as `examine` loads it.
pub(super) fn examined(test: Scenes, field: Option<Scenes>) -> Fixture {
    let folder = tempfile::tempdir().unwrap();
    let source = |(name, scenes): (&str, Scenes)| Source {
        name: name.into(),
        path: scenes.write(&folder.path().join(name)),
    };
    let sources: Vec<Source> =
        ["test", "field"].into_iter().zip([test].into_iter().chain(field)).map(source).collect();
    let model = folder.path().join("model.onnx");
    fs::write(&model, network().write_buf().unwrap()).unwrap();
    let config = json!({"model": model, "data": sources[0].path, "budget": {"passes": 1500}});
    let config: ExamineConfig = serde_json::from_value(config).unwrap();

    let context = RunContext::default();
    let run = RunConfig { cache: Some(folder.path().join("cache")), ..RunConfig::default() };
    let loader =
        Loader::new(&sources, Default::default(), Default::default(), run, &context).unwrap();
    let (datasets, map, _) = loader.read().unwrap();
    let mut corpus = Corpus::new(datasets, loader.settings(Mode::Examine, &FeatureSource::Classic));
    loader.fill(&mut corpus, FeatureSource::Classic, &[Need::CLUSTERS]).unwrap();
    let workload =
        Workload { wants_all: false, offered: 1, selected: 1, inputs: vec![Input::ObjectRegions] };
    let opened = open(&config, &context).unwrap();
    let (under_test, _) = prepare(opened, corpus, map, &config, workload, &context).unwrap();
    Fixture { under_test, _folder: folder }
}

impl Scenes {
    /// Returns the manifest's path.
    fn write(self, folder: &Path) -> PathBuf {
        fs::create_dir(folder).unwrap();
        let mut random = learn::random(0, &folder.file_name().unwrap().to_string_lossy());
        let mut manifest = String::from("file,label,xmin,ymin,xmax,ymax\n");
        for number in 0..IMAGES {
            let [left, top]: [u32; 2] = [(); 2].map(|()| 4 * random.random_range(0..6));
            let [right, bottom] = [left + OBJECT_SIDE, top + OBJECT_SIDE];
            let is_red = number % 2 == 1;
            let channel = if is_red == (number >= self.errors) { 0 } else { 2 };
            let image = RgbImage::from_fn(SIDE, SIDE, |x, y| {
                let is_object = (left..right).contains(&x) && (top..bottom).contains(&y);
                let mut pixel = [random.random_range(100..156u8); 3];
                pixel[channel] += if is_object { self.on_object } else { self.on_background };
                Rgb(pixel.map(|level| (f32::from(level) * self.brightness) as u8))
            });
            image.save(folder.join(format!("{number}x.png"))).unwrap();
            let label = if is_red { "red" } else { "blue" };
            manifest += &format!("{number}x.png,{label},{left},{top},{right},{bottom}\n");
        }
        let path = folder.join("manifest.csv");
        fs::write(&path, manifest).unwrap();
        path
    }
}

/// Its one hidden layer has a neuron for blue and one for red.
fn network() -> ModelProto {
    let node = |operator: &str, inputs: &[&str], output: &str| NodeProto {
        op_type: Some(operator.into()),
        input: inputs.iter().map(|&input| input.into()).collect(),
        output: vec![output.into()],
        ..Default::default()
    };
    let weights = |name: &str, dims: &[i64], values: &[f32]| TensorProto {
        name: Some(name.into()),
        dims: dims.into(),
        data_type: Some(DataType::FLOAT),
        float_data: values.into(),
        ..Default::default()
    };
    let dimension = |size: u32| Dimension { dim_value: Some(size.into()), dim_param: None };
    let tensor_type = Some(TypeProtoTensor {
        elem_type: Some(DataType::FLOAT),
        shape: Some(TensorShapeProto { dim: [1, 3, SIDE, SIDE].map(dimension).into() }),
    });
    let graph = GraphProto {
        node: vec![
            node("Conv", &["image", "pick"], "picked"),
            node("Relu", &["picked"], "active"),
            node("GlobalAveragePool", &["active"], "means"),
            node("Flatten", &["means"], "features"),
            node("MatMul", &["features", "head"], "logits"),
        ],
        initializer: vec![
            weights("pick", &[2, 3, 1, 1], &[0.0, 0.0, 1.0, 1.0, 0.0, 0.0]),
            weights("head", &[2, 2], &[50.0, 0.0, 0.0, 50.0]),
        ],
        input: vec![ValueInfoProto {
            name: Some("image".into()),
            r#type: Some(TypeProto { tensor_type, sequence: None }),
        }],
        output: vec![ValueInfoProto { name: Some("logits".into()), r#type: None }],
        ..Default::default()
    };
    let entry = |(key, value): (&str, &str)| StringStringEntryProto {
        key: Some(key.into()),
        value: Some(value.into()),
    };
    let metadata = [("names", "{0: 'blue', 1: 'red'}"), ("mean", "0"), ("std", "(1, 1, 1)")];
    ModelProto {
        ir_version: Some(10),
        graph: Some(graph),
        opset_import: vec![OperatorSetIdProto { domain: None, version: Some(18) }],
        metadata_props: metadata.map(entry).into(),
        ..Default::default()
    }
}
