//! The remedies write what they say, and never harm what is there.

use std::collections::{BTreeMap, BTreeSet};

use rand::RngExt;
use serde_json::json;

use crate::scenes::{USUAL, landscape};
use crate::*;

/// The cells of a written table, without its header.
fn rows(sandbox: &Sandbox, name: &str) -> Vec<Vec<String>> {
    let text = fs::read_to_string(sandbox.path(name)).unwrap();
    text.lines().skip(1).map(|line| line.split(',').map(String::from).collect()).collect()
}

/// 100 rows without images: 80 by day, 25 patients, and four years.
fn visits(sandbox: &Sandbox) {
    let row = |i: usize| {
        let light = if i % 10 < 8 { "day" } else { "night" };
        format!("{i}.jpg,c{},{light},p{},{}-03-01\n", i % 2, i / 4, 2020 + i / 25)
    };
    let body: String = (0..100).map(row).collect();
    sandbox.write("visits.csv", format!("file,label,light,patient,date\n{body}"));
}

#[test]
fn no_cluster_crosses_sides_and_a_period_can_be_held_out() {
    let sandbox = Sandbox::new();
    visits(&sandbox);
    let report = sandbox.report("fix split visits.csv --cluster patient --shares 80,20 --out a");
    assert_eq!(values(&report, "split")["after"]["splits"], json!({"test": 20, "train": 80}));
    assert_eq!(values(&report, "split")["untestable"], json!(["c0", "c1"]));
    let sides: BTreeSet<_> = rows(&sandbox, "a/manifest.csv")
        .into_iter()
        .map(|row| [2, 4].map(|i| row[i].clone()))
        .collect();
    assert_eq!(sides.len(), 25);

    sandbox.report("fix split visits.csv --hold-out date>=2023 --cluster none --out b");
    let written = rows(&sandbox, "b/manifest.csv");
    assert!(
        written.len() == 100
            && written.iter().all(|row| (row[2] == "test") == (&*row[5] >= "2023"))
    );
    sandbox.assert_refused("fix split visits.csv --hold-out light=dusk --out c", "day and night");
}

#[test]
fn copies_end_on_one_side() {
    let sandbox = Sandbox::new();
    sandbox.photos("data/train", 60, USUAL);
    for file in files_under(&sandbox.path("data/train/lying")) {
        sandbox.write(
            format!("data/test/lying/copy-{}", file.file_name().unwrap().display()),
            fs::read(&file).unwrap(),
        );
    }
    let report = sandbox.report("fix split data --layout '{split}/{label}/*' --out fixed");
    assert_eq!(values(&report, "split")["before"]["leaked"], 30);
    let audit = sandbox.report("audit fixed --only leakage");
    assert_eq!(
        (&audit["datasets"][0]["images"], length(&values(&audit, "leakage")["leaked"])),
        (&json!(90), 0)
    );
}

#[test]
fn balancing_meets_its_target_by_removal_or_weights() {
    let sandbox = Sandbox::new();
    visits(&sandbox);
    let after = |options: &str| {
        let report = sandbox
            .report(&format!("fix balance visits.csv --by light {options} --out out --force"));
        let balance = values(&report, "balance").clone();
        ([0, 1].map(|row| number(&balance["rows"][row]["after"]).round()), balance)
    };
    assert_eq!(after("").0, [20.0, 20.0]);
    assert_eq!(after("--to Night=25%,day=75%").0, [60.0, 20.0]);
    assert_eq!(after("--per-class").0, [20.0, 20.0]);
    let (sums, weighted) = after("--weights");
    assert_eq!(sums, [50.0, 50.0]);
    // 100^2 / (80 x 0.625^2 + 20 x 2.5^2)
    assert_near(&weighted["effective_n"], 64.0);
    assert_eq!(rows(&sandbox, "out/manifest.csv")[9].last().unwrap(), "2.5");

    let (kept, private) = after("--private");
    assert_eq!(kept, [18.0, 18.0]);
    let written = fs::read_to_string(sandbox.path("out/manifest.csv")).unwrap();
    assert_eq!(written.lines().count(), 37);
    assert!(!format!("{written}{private}").contains("night"));
    assert!(
        !rows(&sandbox, "out/manifest.csv").is_sorted_by_key(|row| (row[0].len(), row[0].clone()))
    );
    sandbox.assert_refused("fix balance visits.csv --by patient --private --out x", "ten images");
    sandbox.assert_refused("fix balance visits.csv --by light --to day=1 --out x", "night");
}

#[test]
fn nothing_is_overwritten_or_left_half_written() {
    let sandbox = Sandbox::new();
    sandbox.photos("data", 40, USUAL);
    sandbox.write("out/mine.txt", "mine");
    sandbox.assert_refused("fix split data --out out", "--force");
    sandbox.assert_refused("fix split data --out data/new", "never written to");
    sandbox.assert_refused("fix split data --out . --force", "which this run needs");
    sandbox.assert_refused("fix balance data --by light --out out --force", "no such column");
    assert_eq!(files_under(&sandbox.path("out")), [sandbox.path("out/mine.txt")]);
    sandbox.report("fix split data --out out --force");
    assert!(files_under(&sandbox.path("out")).iter().all(|file| file.is_symlink()));
    sandbox.report("fix split out --out copied --copy");
    assert!(files_under(&sandbox.path("copied")).iter().all(|file| !file.is_symlink()));
    let names: BTreeSet<_> =
        sandbox.path("").read_dir().unwrap().map(|entry| entry.unwrap().file_name()).collect();
    assert_eq!(names, ["cache", "copied", "data", "out"].map(Into::into).into());
}

#[test]
fn hard_negatives_reduce_the_drop_and_hidden_boats_are_set_aside() {
    let sandbox = Sandbox::new();
    crate::battery::harbour_and_world(&sandbox);
    let features = "--embeddings harbour.npy --embeddings world.npy";
    let line = |pool: &str| {
        format!("fix negatives harbour.csv --class c1 --pool {pool} {features} --out out --force")
    };
    let report = sandbox.report(&line("world.csv"));
    let mined = values(&report, "negatives");
    assert!(number(&mined["after"]["drop"]) < number(&mined["before"]["drop"]["low"]), "{mined}");
    assert_eq!(rows(&sandbox, "out/manifest.csv").len(), 800);

    // Without labels, the last 200 of the pool are still boats.
    sandbox
        .write("pool.csv", (0..800).fold("file\n".to_owned(), |all, i| format!("{all}{i}.jpg\n")));
    let boats = |report: &Value, key: &str| {
        let names = values(report, "negatives")[key].as_array().unwrap().iter();
        names
            .filter(|name| {
                name.as_str().unwrap().trim_end_matches(".jpg").parse::<usize>().unwrap() >= 600
            })
            .count()
    };
    let blind = sandbox.report(&line("pool.csv"));
    assert!(boats(&blind, "added") <= 10 && boats(&blind, "set_aside") >= 190);
    let answer = |row: Vec<String>| {
        let number: usize = row[0].rsplit(['/', '.']).nth(1).unwrap().parse().unwrap();
        format!("{};{}\n", row[0], if number >= 600 { "Yes" } else { "No" })
    };
    let answers: String = rows(&sandbox, "out/review.csv").into_iter().map(answer).collect();
    sandbox.write("answers.csv", format!("File;Has class\n{answers}"));
    sandbox.assert_refused(
        &format!("{} --reviewed out/review.csv", line("pool.csv")),
        "which this run needs",
    );
    sandbox.write("moved.csv", "file,has_class\nelsewhere/1.jpg,no\n");
    sandbox.assert_refused(&format!("{} --reviewed moved.csv", line("pool.csv")), "names no image");
    let reviewed = sandbox.report(&format!("{} --reviewed answers.csv", line("pool.csv")));
    assert!(
        length(&values(&reviewed, "negatives")["set_aside"]) == 0
            && boats(&reviewed, "added") <= 10
    );
}

#[test]
fn boxes_follow_their_objects_through_augmentation() {
    let sandbox = Sandbox::new();
    sandbox.write("data/data.yaml", "train: images/train\nval: images/val\nnames: [card]\n");
    for i in 0..70 {
        let (mut image, split) = (landscape(i, 120, 100), if i < 60 { "train" } else { "val" });
        image.iter_mut().for_each(|level| *level /= 3);
        (0..600).for_each(|at| image.put_pixel(30 + at % 30, 40 + at / 30, image::Rgb([255; 3])));
        sandbox.write(format!("data/labels/{split}/{i}x.txt"), "0 0.375 0.5 0.25 0.2\n");
        fs::create_dir_all(sandbox.path(format!("data/images/{split}"))).unwrap();
        image.save(sandbox.path(format!("data/images/{split}/{i}x.png"))).unwrap();
    }
    let report = sandbox.report("fix augment data/data.yaml --copies 2 --out out");
    let augment = values(&report, "augment");
    assert_eq!(
        (&augment["added"], files_under(&sandbox.path("out/images/val")).len()),
        (&json!(120), 10)
    );
    assert!(augment["rows"].as_array().unwrap().iter().any(|row| {
        row["measure"] == "in one place" && number(&row["after"]) < number(&row["before"]) - 0.3
    }));
    let copies = sandbox.report("audit out --only duplicates");
    assert_eq!(
        values(&copies, "duplicates")["groups"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|entry| length(entry) == 3)
            .count(),
        60
    );
    for file in files_under(&sandbox.path("out/labels/train")) {
        let numbers: Vec<f32> = fs::read_to_string(&file)
            .unwrap()
            .split_whitespace()
            .map(|word| word.parse().unwrap())
            .collect();
        let name = sandbox.path("out/images/train").join(file.file_name().unwrap());
        let image = image::open(name.with_extension("png")).unwrap().into_luma8();
        let brightest = *image.iter().max().unwrap();
        let card: Vec<_> =
            image.enumerate_pixels().filter(|(_, _, pixel)| pixel[0] > brightest / 4 * 3).collect();
        let mean = |sum: u32, side: f32| (sum as f32 / card.len() as f32 + 0.5) / side;
        assert!((mean(card.iter().map(|&(x, ..)| x).sum(), 120.0) - numbers[1]).abs() < 0.02);
        assert!((mean(card.iter().map(|&(_, y, _)| y).sum(), 100.0) - numbers[2]).abs() < 0.02);
        assert!((card.len() as f32 / 12_000.0 / numbers[3] / numbers[4] - 1.0).abs() < 0.15);
    }
}

#[test]
fn a_folder_that_serves_as_train_and_val_is_written_once() {
    let (sandbox, mut random) = (Sandbox::new(), learn::random(0, "twice"));
    for number in 0..40 {
        sandbox.write(
            format!("d/images/{number}.jpg"),
            crate::scenes::photo(number % 2 == 0, USUAL, &mut random),
        );
        sandbox.write(format!("d/labels/{number}.txt"), format!("{} 0.5 0.5 0.4 0.4", number % 2));
    }
    sandbox.write("d/data.yaml", "train: images\nval: images\nnames: [a, b]\n");
    let report = sandbox.report("fix split d/data.yaml --out fixed");
    assert_eq!(report["datasets"][0]["images"], 40);
    assert_eq!(sandbox.report("audit fixed --only leakage")["datasets"][0]["images"], 40);
}

#[test]
fn a_manifests_other_paths_still_lead_to_their_files() {
    let sandbox = Sandbox::new();
    sandbox.photos("d", 40, crate::scenes::USUAL);
    sandbox.write("d/depth/all.bin", "");
    let rows = (0..40)
        .map(|n| format!("{0}/{n:04}.jpg,{0},depth/all.bin\n", ["lying", "standing"][n % 2]));
    sandbox.write("d/m.csv", format!("file,label,depth\n{}", rows.collect::<String>()));
    sandbox.report("fix split d/m.csv --out new");
    let written = fs::read_to_string(sandbox.path("new/manifest.csv")).unwrap();
    let depth = written.lines().nth(1).unwrap().rsplit(',').next().unwrap();
    assert!(sandbox.path("new").join(depth).is_file(), "{depth}");
}

const CLASSES: [&str; 3] = ["good", "red pie", "stain"];
const IMAGES: usize = 60;

/// Spells a path or a line for the image with this number.
fn spelt(pattern: &str, number: usize) -> String {
    let split = if number.is_multiple_of(4) { "test" } else { "train" };
    let fields = [
        ("{split}", split.into()),
        ("{class}", CLASSES[number % 3].into()),
        ("{code}", format!("n0{}", number % 3)),
        ("{index}", (number % 3).to_string()),
        ("{site}", ["north", "south"][number / 7 % 2].into()),
        ("{name}", format!("{:x}z", 40_503 * (number + 9) % 65_536)),
        ("{count}", format!("{:03}", number / 3)),
    ];
    fields.iter().fold(pattern.into(), |text: String, (field, value)| text.replace(field, value))
}

/// A dataset `d`, of which each image has the files and the lines that these patterns spell.
#[derive(Default)]
struct Source {
    /// The paths of a training image and of a test image.
    images: [&'static str; 2],
    /// The images of `good` have none, if their folders name that class.
    masks: &'static [&'static str],
    /// Each list's path, header and line. A path that holds `test/` lists only the test images.
    lists: &'static [[&'static str; 3]],
    layout: Option<&'static str>,
}

impl Source {
    fn at(images: &'static str) -> Self {
        Self { images: [images; 2], ..Self::default() }
    }

    fn write(&self) -> Sandbox {
        let (sandbox, mut lists) = (Sandbox::new(), BTreeMap::<String, String>::new());
        let save = |pattern: &str, number, picture: image::DynamicImage| {
            let file = sandbox.path("d").join(spelt(pattern, number));
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            picture.save(file).unwrap();
        };
        for number in 0..IMAGES {
            let is_test = number % 4 == 0;
            let path = self.images[usize::from(is_test)];
            // Without grain, flat colours look like a mask.
            let (mut photo, mut random) = (landscape(number, 48, 48), learn::random(0, "grain"));
            photo.iter_mut().for_each(|level| *level += random.random_range(0..16));
            save(path, number, photo.into());
            let is_faultless = spelt(path, number).contains("good/");
            for (mask, part) in self.masks.iter().filter(|_| !is_faultless).zip(0..) {
                let corner = [number as u32 % 30, 20 * part + number as u32 / 30];
                let is_inside =
                    |x: u32, y: u32| x.wrapping_sub(corner[0]).max(y.wrapping_sub(corner[1])) < 14;
                let level = |x, y| image::Luma([255 * u8::from(is_inside(x, y))]);
                save(mask, number, image::GrayImage::from_fn(48, 48, level).into());
            }
            for [path, header, line] in
                self.lists.iter().filter(|list| is_test || !list[0].contains("test/"))
            {
                *lists.entry(spelt(path, number)).or_insert((*header).into()) +=
                    &(spelt(line, number) + "\n");
            }
        }
        lists.iter().for_each(|(path, text)| sandbox.write(format!("d/{path}"), text));
        sandbox
    }

    /// Runs a remedy, and asserts that `out` reads with no flag and no doubt as the source did.
    #[track_caller]
    fn assert_round_trip(&self, sandbox: &Sandbox, remedy: &str) {
        let flags = self.layout.map_or(String::new(), |layout| format!("--layout '{layout}'"));
        let report = sandbox.report(&format!("fix {remedy} d {flags} --out out --force"));
        let layout = Vec::from_iter(self.layout.map(|layout| layout.parse().unwrap()));
        let before = contents(sandbox, "d", &data::ReadOptions { layout, ..Default::default() });
        let after = contents(sandbox, "out", &Default::default());
        let (source, fixed) =
            (sandbox.report(&format!("inspect d {flags}")), sandbox.report("inspect out"));
        assert_eq!((before.len(), &fixed["inspection"]["unexplained"]), (IMAGES, &json!([])));
        assert!(
            after.iter().all(|(bytes, image)| before[bytes].0 == image.0),
            "{:?}",
            after.values()
        );
        let names = |report: &Value| {
            json!(Vec::from_iter(report["inspection"]["mask_classes"].as_object().unwrap().keys()))
        };
        assert_eq!(names(&fixed), names(&source));
        if remedy.starts_with("split") {
            assert_eq!(after.len(), IMAGES);
            assert_eq!(fixed["datasets"][0]["splits"], values(&report, "split")["after"]["splits"]);
        } else {
            assert!(
                after.len() > 20 && after.iter().all(|(bytes, image)| before[bytes].1 == image.1)
            );
        }
    }
}

/// By each image's bytes: its labels, masks and attributes in words, and its split.
fn contents(
    sandbox: &Sandbox,
    folder: &str,
    options: &data::ReadOptions,
) -> BTreeMap<Vec<u8>, (String, Option<data::Split>)> {
    let dataset = data::read(folder, &sandbox.path(folder), options).unwrap();
    let bytes = |file: &PathBuf| fs::read(dataset.root.join(file)).unwrap();
    let entry = |image: &data::Image| {
        let labels = BTreeSet::from_iter(image.labels.iter().map(|&class| &dataset.classes[class]));
        let masks = BTreeSet::from_iter(
            image.masks.iter().map(|mask| blake3::hash(&bytes(mask)).to_string()),
        );
        let attributes = BTreeMap::from_iter(dataset.attribute_names.iter().zip(&image.attributes));
        (bytes(&image.path), (format!("{labels:?} {masks:?} {attributes:?}"), image.split.clone()))
    };
    dataset.images.iter().map(entry).collect()
}

/// The lines of all the lists of `out` whose paths these patterns spell, which has three splits.
fn listed(sandbox: &Sandbox, list: &str) -> Vec<String> {
    let text = |split| fs::read_to_string(sandbox.path("out").join(list.replace("{split}", split)));
    let all = ["train", "val", "test"].map(|split| text(split).unwrap()).concat();
    all.lines().map(String::from).collect()
}

const RESPLIT: &str = "split --shares 60,20,20";

#[test]
fn split_lists_are_written_anew_in_their_own_form() {
    let sources = [
        ("food/images/{code}/{name}.jpg", &[["food/meta/{split}.txt", "", "{code}/{name}"]]),
        ("{class}/{name}.jpg", &[["{split}_list.txt", "", "{class}/{name}.jpg {index}"]]),
        ("JPEGImages/{name}.jpg", &[["sets/{split}.txt", "", "{name}.jpg\t{class}"]]),
        ("images/{name}.jpg", &[["{split}.txt", "", "images/{name}.jpg {index}"]]),
    ];
    for (images, lists) in sources {
        let source = Source { lists, ..Source::at(images) };
        let (sandbox, [list, _, line]) = (source.write(), lists[0]);
        source.assert_round_trip(&sandbox, RESPLIT);
        let (mut lines, mut expected) =
            (listed(&sandbox, list), Vec::from_iter((0..IMAGES).map(|number| spelt(line, number))));
        [&mut lines, &mut expected].into_iter().for_each(|lines| lines.sort());
        assert_eq!(lines, expected);
        // The user's own loader finds each image where it was.
        assert!(
            (0..IMAGES).all(|number| sandbox.path("out").join(spelt(images, number)).is_file())
        );
        assert_eq!(files_under(&sandbox.path("out")).len(), IMAGES + 3);
    }
}

#[test]
fn lists_of_image_and_mask_name_the_new_files() {
    let source = Source {
        masks: &["{split}annot/{name}.png"],
        lists: &[[
            "{split}.txt",
            "",
            "/SegNet/CamVid/{split}/{name}.png /SegNet/CamVid/{split}annot/{name}.png",
        ]],
        ..Source::at("{split}/{name}.png")
    };
    let sandbox = source.write();
    source.assert_round_trip(&sandbox, RESPLIT);
    let lines = listed(&sandbox, "{split}.txt");
    let files = BTreeSet::from_iter(lines.iter().flat_map(|line| line.split(' ')));
    assert!(
        files.len() == 2 * IMAGES
            && files.iter().all(|file| sandbox.path("out").join(file).is_file())
    );
}

#[test]
fn lists_follow_images_that_are_dropped_relabelled_or_added() {
    let lists = &[["{split}.txt", "", "{class}/{name}.jpg {index}"]];
    let sandbox = Source { lists, ..Source::at("images/{class}/{name}.jpg") }.write();
    let [dropped, relabelled] = [1, 2].map(|number| spelt("{class}/{name}.jpg", number));
    let decisions =
        format!("file,decision,label\nimages/{dropped},drop,\nimages/{relabelled},relabel,good\n");
    sandbox.write("decisions.csv", decisions);
    sandbox.photos("pool", 40, USUAL);
    for (remedy, images) in [
        ("review d --decisions decisions.csv", 44),
        ("augment d --copies 1", 90),
        ("negatives d --class stain --pool pool --count 10 --features classic", 55),
    ] {
        sandbox.report(&format!("fix {remedy} --out out --force"));
        let read = sandbox.report("inspect out");
        assert_eq!(read["datasets"][0]["splits"], json!({"train": images, "test": 15}), "{remedy}");
        assert_eq!(read["inspection"]["unexplained"], json!([]), "{remedy}");
        let list = fs::read_to_string(sandbox.path("out/train.txt")).unwrap();
        assert_eq!(list.lines().count(), images);
        for (file, index) in list.lines().map(|line| line.rsplit_once(' ').unwrap()) {
            let class = CLASSES.iter().position(|class| file.starts_with(class)).unwrap_or(3);
            assert!(
                sandbox.path("out/images").join(file).is_file() && index == class.to_string(),
                "{list}"
            );
        }
    }
}

#[test]
fn labels_and_attributes_from_tables_and_patterns_read_back() {
    let sources = [
        Source {
            images: ["train/{code}/images/{name}.jpg", "test/images/{name}.jpg"],
            lists: &[["test/test_annotations.txt", "", "{name}.jpg\t{code}\t1\t2\t30\t40"]],
            ..Source::default()
        },
        Source {
            lists: &[["labels.csv", "image,label,site\n", "{name}.jpg,{class},{site}"]],
            ..Source::at("images/{name}.jpg")
        },
        Source {
            lists: &[["{split}.csv", "id,label,site\n", "{name},{class};{code},{site}"]],
            ..Source::at("images/{name}.jpg")
        },
        Source {
            layout: Some("{site}/{split}/{label}/*"),
            ..Source::at("{site}/{split}/{class}/{name}.jpg")
        },
        Source {
            layout: Some("{split}/*/{label}/*"),
            ..Source::at("{split}/{site}/{class}/{name}.jpg")
        },
        Source { layout: Some("{label}.*"), ..Source::at("patient{index}.{name}.jpg") },
    ];
    for source in sources {
        let sandbox = source.write();
        source.assert_round_trip(&sandbox, RESPLIT);
        if sandbox.path("out/attributes.csv").exists() {
            source.assert_round_trip(&sandbox, "balance --by site --to north=70%,south=30%");
        }
    }
}

#[test]
fn masks_stay_with_their_images_in_every_layout() {
    let sources: [(&str, &[&str]); 4] = [
        ("{class}/Imgs/{name}.jpg", &["{class}/Imgs/{name}.png"]),
        (
            "{name}/images/{name}.png",
            &["{name}/masks/ab12{count}.png", "{name}/masks/cd34{count}.png"],
        ),
        ("images/{name}.jpg", &["masks/disc/{name}.png", "masks/spot/{name}.png"]),
        (
            "leftImg8bit/{split}/{site}/{name}_leftImg8bit.png",
            &["gtFine/{split}/{site}/{name}_gtFine.png"],
        ),
    ];
    let mvtec = Source {
        images: ["train/good/{name}.png", "test/{class}/{count}.png"],
        masks: &["ground_truth/{class}/{count}_mask.png"],
        ..Source::default()
    };
    let others = sources.map(|(images, masks)| Source { masks, ..Source::at(images) });
    for (source, masks) in [mvtec].into_iter().chain(others).zip([10, 40, 60, 60, 60]) {
        let sandbox = source.write();
        assert_eq!(sandbox.report("inspect d")["datasets"][0]["masks"], masks);
        source.assert_round_trip(&sandbox, RESPLIT);
    }
}
