//! One dataset in random layouts, with random foreign files. Its reading is exactly right, or in doubt.

use std::collections::BTreeMap;
use std::io::Cursor;
use std::path::{Path, PathBuf};

use data::{Dataset, ReadOptions};
use image::{GrayImage, ImageFormat, RgbImage};
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng, rngs::SmallRng};

use super::Sandbox;

const CLASSES: [&str; 3] = ["heron", "otter", "newt"];
const SPLITS: [&str; 2] = ["train", "test"];
const IMAGES: usize = 48;

/// What is true of each image, by its path.
type Truth = BTreeMap<PathBuf, (Option<String>, Option<String>, Vec<PathBuf>)>;

pub fn encoded(image: impl Into<image::DynamicImage>, name: impl AsRef<Path>) -> Vec<u8> {
    let mut bytes = Cursor::new(Vec::new());
    image.into().write_to(&mut bytes, ImageFormat::from_path(name).unwrap()).unwrap();
    bytes.into_inner()
}

pub fn photo(seed: usize) -> RgbImage {
    let mut random = SmallRng::seed_from_u64(seed as u64);
    RgbImage::from_fn(24, 24, |_, _| random.random::<[u8; 3]>().into())
}

pub fn mask(seed: usize) -> GrayImage {
    let inside = |at: u32, start: usize| (start..start + 8).contains(&(at as usize));
    GrayImage::from_fn(24, 24, |x, y| {
        [255 * u8::from(inside(x, 1 + seed % 7) && inside(y, 8))].into()
    })
}

/// Each part is a template, in which `S`, `C` and `N` stand for the split, the class and the name.
#[derive(Debug)]
struct Plan {
    image: String,
    mask: Option<String>,
    /// The file, its header, and a row, in which `P` is the image's path.
    tables: Vec<[&'static str; 3]>,
    split_names: [&'static str; 2],
    has_classes: bool,
    has_splits: bool,
    counts_in_each_folder: bool,
}

impl Plan {
    fn draw(random: &mut SmallRng) -> Self {
        let mut pick = |options: &[&'static str]| *options.choose(random).unwrap();
        let folders = pick(&[
            "<S>/<C>",
            "<S>/<C>",
            "<C>/<S>",
            "<S>/<S>/<C>",
            "<S>/<C>/images",
            "<S>/images/<C>",
            "zoo_<S>/<C>",
            "<S>_set/<C>",
            "<S>_<C>",
            "<C>_<S>",
            "<S>/<C>/2021",
            "<S>/lake/<C>",
            "<C>",
            "<C>",
            "<C>/imgs",
            "<S>",
            "<S>/images",
            "images/<S>",
            "images",
            "<S>/<N>",
            "<N>",
        ]);
        let wrapper = pick(&["", "", "data/", "zoo-v2/", "zoo/zoo/", "archive/images/"]);
        let name = pick(&["<N>", "<N>", "<N>", "IMG_<N>", "<C>.<N>", "<S>_<N>"]);
        let mut image = format!("{wrapper}{folders}/{name}.{}", pick(&["png", "jpg", "bmp"]));
        let mask_name = pick(&["<B>", "<B>_mask", "<B>_truth", "<B>_L", "gt_<B>", "<B>_1stHO"]);
        let mask = match pick(&["", "", "", "beside", "mirror", "within"]) {
            "beside" => Some(format!("{wrapper}{folders}/{mask_name}.gif")),
            "mirror" => {
                image = format!("{}/{image}", pick(&["images", "rgb", "Fotos"]));
                let folder = pick(&["masks", "GT", "outlines", "Masken", "ann_dir"]);
                Some(format!("{folder}/{wrapper}{folders}/{mask_name}.png"))
            }
            "within" => {
                Some(format!("{wrapper}{folders}/{}/{mask_name}.png", pick(&["masks", "m"])))
            }
            _ => None,
        };
        // Masks are the labels, and a word in the names of their images is then no class.
        if mask.is_some() {
            image = image.replace("<C>.<N>", "<N>");
        }
        let mut tables = Vec::new();
        if !image.contains("<C>") {
            tables.extend(
                *[
                    None,
                    Some(["labels.csv", "file,label", "<P>,<C>"]),
                    Some(["meta/truth.tsv", "Image\tClass", "<P>\t<C>"]),
                    Some(["species.csv", "photo_id;species", "<B>;<C>"]),
                    Some(["labels.txt", "", "<P> <C>"]),
                    Some(["notes/<B>.json", "", "{\"kind\": \"<C>\"}"]),
                    Some(["order.txt", "", "<C>"]),
                ]
                .choose(random)
                .unwrap(),
            );
        }
        if !image.contains("<S>") {
            tables.extend(
                *[
                    None,
                    Some(["<S>.txt", "", "<P>"]),
                    Some(["meta/<S>_list.txt", "", "<P>"]),
                    Some(["splits/<S>.csv", "filename", "<P>"]),
                    Some(["parts.csv", "file,split", "<P>,<S>"]),
                    Some(["usage.csv", "path,usage", "<P>,<S>"]),
                ]
                .choose(random)
                .unwrap(),
            );
        }
        let mentions = |field: &str| {
            image.contains(field) || tables.iter().any(|table| table.concat().contains(field))
        };
        Self {
            has_classes: mentions("<C>"),
            has_splits: mentions("<S>"),
            counts_in_each_folder: folders == "<S>/<C>" && random.random(),
            split_names: *[SPLITS, SPLITS, ["Training", "Testing"], ["TRAIN", "TEST"]]
                .choose(random)
                .unwrap(),
            image,
            mask,
            tables,
        }
    }

    fn write(&self, sandbox: &Sandbox) -> Truth {
        let (mut truth, mut tables) = (Truth::new(), BTreeMap::<String, String>::new());
        for number in 0..IMAGES {
            let (class, split) = (CLASSES[number % 3], usize::from(number >= 30));
            let name =
                if self.counts_in_each_folder { number % 30 / 3 } else { 5171 + 389 * number };
            let fill = |template: &str| {
                let template = template.replace("<S>", self.split_names[split]);
                template.replace("<C>", class).replace("<N>", &format!("{name:03}"))
            };
            let path = fill(&self.image);
            let stem = Path::new(&path).file_stem().unwrap().to_str().unwrap();
            let fill = |template: &str| fill(template).replace("<B>", stem).replace("<P>", &path);
            sandbox.write(Path::new("set").join(&path), encoded(photo(number), &path));
            let masks = Vec::from_iter(self.mask.as_deref().map(fill).map(PathBuf::from));
            for file in &masks {
                let pixels = image::DynamicImage::from(mask(number)).into_rgb8();
                sandbox.write(Path::new("set").join(file), encoded(pixels, file));
            }
            for [file, header, row] in &self.tables {
                *tables.entry(fill(file)).or_insert(format!("{header}\n")) += &(fill(row) + "\n");
            }
            let class = self.has_classes.then(|| class.into());
            truth
                .insert(path.into(), (class, self.has_splits.then(|| SPLITS[split].into()), masks));
        }
        tables.into_iter().for_each(|(file, text)| sandbox.write(format!("set/{file}"), text));
        truth
    }
}

fn add_foreign_files(sandbox: &Sandbox, truth: &Truth, random: &mut SmallRng) {
    let rows = |end: &str| {
        String::from_iter(truth.keys().map(|path| format!("{},{end}\n", path.display())))
    };
    let folder = truth.keys().next().unwrap().parent().unwrap().display();
    let foreign: [(String, Vec<u8>); 11] = [
        ("README.md".into(), b"![](docs/overview.png)".into()),
        ("LICENSE".into(), b"CC0".into()),
        ("scripts/train.py".into(), b"import torch".into()),
        ("notes.txt".into(), b"Taken in May.".into()),
        ("best.pt".into(), b"PK".into()),
        ("index.bin".into(), vec![7; 99]),
        ("sample_submission.csv".into(), format!("file,label\n{}", rows("heron")).into()),
        ("answers.csv".into(), format!("file,label,pred\n{}", rows("newt,otter")).into()),
        ("runs/classify/results.png".into(), encoded(photo(99), "a.png")),
        (format!("{folder}/Thumbs.db"), vec![1; 9]),
        (format!("{folder}/._a.jpg"), vec![1; 9]),
    ];
    for (file, bytes) in foreign.into_iter().filter(|_| random.random_bool(0.3)) {
        if file == "README.md" {
            sandbox.write("set/docs/overview.png", encoded(photo(98), "a.png"));
        }
        sandbox.write(format!("set/{file}"), bytes);
    }
}

fn as_read(dataset: &Dataset) -> Truth {
    let facts = dataset.images.iter().map(|image| {
        let class = image.labels.first().map(|&class| dataset.classes[class].clone());
        (
            image.path.clone(),
            (class, image.split.as_ref().map(ToString::to_string), image.masks.clone()),
        )
    });
    facts.collect()
}

#[test]
fn a_reading_is_exactly_right_or_in_doubt() {
    let layouts = std::env::var("PROPTEST_CASES").map_or(400, |cases| cases.parse().unwrap());
    let (mut right, mut wrong) = (0, Vec::new());
    for seed in 0..layouts {
        let (sandbox, mut random) = (Sandbox::new(), SmallRng::seed_from_u64(seed));
        let plan = Plan::draw(&mut random);
        let truth = plan.write(&sandbox);
        add_foreign_files(&sandbox, &truth, &mut random);
        let dataset = data::read("set", &sandbox.path("set"), &ReadOptions::default()).unwrap();
        let files = super::files_under(&sandbox.path("set")).len();
        assert_eq!(dataset.inventory.files.values().sum::<usize>(), files, "{plan:?}");
        let read = as_read(&dataset);
        match (dataset.doubts().next(), read == truth) {
            (Some(_), _) => {}
            (None, true) => right += 1,
            (None, false) => {
                let example = read.iter().find(|(path, facts)| truth.get(*path) != Some(facts));
                wrong.push(format!("{seed}: {plan:?} gives {example:?}"));
            }
        }
    }
    assert!(wrong.is_empty(), "{} are silently wrong:\n{}", wrong.len(), wrong.join("\n"));
    // Doubting everything would be no reading at all.
    assert!(5 * right >= 2 * layouts, "only {right} of {layouts} are read without a doubt");
}
