//! The remedies write what they say, and never harm what is there.

use std::collections::BTreeSet;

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
    let report = sandbox.report("fix split data --out fixed");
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
        let own = values(&report, "balance").clone();
        ([0, 1].map(|row| number(&own["rows"][row]["after"]).round()), own)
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
        sandbox.path("").read_dir().unwrap().map(|own| own.unwrap().file_name()).collect();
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
    let own = values(&report, "negatives");
    assert!(number(&own["after"]["drop"]) < number(&own["before"]["drop"]["low"]), "{own}");
    assert_eq!(rows(&sandbox, "out/manifest.csv").len(), 800);

    // Without labels, the last 200 of the pool are still boats.
    sandbox
        .write("pool.csv", (0..800).fold("file\n".to_owned(), |all, i| format!("{all}{i}.jpg\n")));
    let boats = |report: &Value, key: &str| {
        let names = values(report, "negatives")[key].as_array().unwrap().iter();
        names
            .filter(|own| {
                own.as_str().unwrap().trim_end_matches(".jpg").parse::<usize>().unwrap() >= 600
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
    let own = values(&report, "augment");
    assert_eq!(
        (&own["added"], files_under(&sandbox.path("out/images/val")).len()),
        (&json!(120), 10)
    );
    assert!(own["rows"].as_array().unwrap().iter().any(|row| {
        row["measure"] == "in one place" && number(&row["after"]) < number(&row["before"]) - 0.3
    }));
    let copies = sandbox.report("audit out --only duplicates");
    assert_eq!(
        values(&copies, "duplicates")["groups"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|own| length(own) == 3)
            .count(),
        60
    );
    for file in files_under(&sandbox.path("out/labels/train")) {
        let numbers: Vec<f32> = fs::read_to_string(&file)
            .unwrap()
            .split_whitespace()
            .map(|own| own.parse().unwrap())
            .collect();
        let name = sandbox.path("out/images/train").join(file.file_name().unwrap());
        let image = image::open(name.with_extension("png")).unwrap().into_luma8();
        let brightest = *image.iter().max().unwrap();
        let card: Vec<_> =
            image.enumerate_pixels().filter(|own| own.2[0] > brightest / 4 * 3).collect();
        let mean = |sum: u32, side: f32| (sum as f32 / card.len() as f32 + 0.5) / side;
        assert!((mean(card.iter().map(|own| own.0).sum(), 120.0) - numbers[1]).abs() < 0.02);
        assert!((mean(card.iter().map(|own| own.1).sum(), 100.0) - numbers[2]).abs() < 0.02);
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
