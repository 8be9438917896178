//! Every command on generated data: against snapshots of its numbers and screen, and against the keys,
//! finding ids and exit status that the last release gave. CONTRIBUTING.md says how to write both anew.

use std::collections::{BTreeMap, BTreeSet};

use learn::random;
use rand::RngExt;
use serde_json::json;

use crate::scenes::{Camera, USUAL};
use crate::*;

/// The keys whose texts are left to the snapshot of the screen.
const WORDING: [&str; 7] = ["summary", "action", "notes", "reason", "version", "blockers", "text"];

/// These runs fit no probe, so they give the same numbers and screens on every processor.
const EXACT: &[(&str, &str)] = &[
    ("trust", "trust test.csv --by site --cluster visit --max-error 40% --versus other.csv"),
    ("trust-failed", "trust test.csv --random-sample --max-error 1%"),
    (
        "trust-field",
        "trust test.csv --field wild.csv --adjust site --max-error 19% --population 100000",
    ),
    ("trust-loss", "trust test.csv --loss cost --max-loss 2 --by site"),
    ("trust-scores", "trust binary.csv --positive sick --by site,label --max-error 30%"),
    (
        "trust-strata",
        "trust binary.csv --positive sick --weight weight --strata site --max-error 30%",
    ),
    ("trust-classes", "trust classes.csv --by label --top-k 2 --random-sample --max-error 50%"),
    ("trust-hourly", "trust test.csv --target sil1-hourly --demand-rate 0.00001 --random-sample"),
    ("trust-leak", "trust seen.csv --train lab --max-error 60% --skip slices"),
    (
        "trust-masks",
        "trust new --data roads --metadata light.csv --by light --min-miou 55% --skip slices",
    ),
    ("trust-masks-versus", "trust new --data roads --versus old --by label --skip slices"),
    (
        "trust-masks-field",
        "trust new --data roads --metadata light.csv --field dusk.csv --adjust light --min-miou 80% --skip slices",
    ),
    ("trust-masks-leak", "trust new --data roads --train copied --min-miou 55% --skip slices"),
    ("trust-boxes-labels", "trust new.json --data truth.json --by label"),
    (
        "trust-boxes-groups",
        "trust new.json --data truth.json --metadata weather.csv --by light --min-map 30%",
    ),
    ("trust-boxes-versus", "trust new.json --data truth.json --versus old.json"),
    (
        "trust-boxes-targets",
        "trust new.json --data truth.json --min-map 20% --min-recall 40% --min-precision 60% --random-sample",
    ),
    (
        "trust-boxes-field",
        "trust new.json --data truth.json --metadata weather.csv --field dusk.csv --adjust light --min-map 20%",
    ),
    (
        "trust-boxes-leak",
        "trust found --data set/data.yaml --split val --train reused --min-map 5% --skip slices",
    ),
    ("plan", "plan --max-error 1% --expect 0.5%"),
    ("plan-sample", "plan --from wild.csv --count 40 --strata site --out drawn.csv"),
    ("replicate", "replicate scores.csv --original original --new new"),
];

/// These runs may fit a probe, whose last digits differ between processors and may turn a prediction
/// or two. Their numbers may move by 2 points, and only the words on their screens are compared.
const FITTED: &[(&str, &str)] = &[
    ("demo", "demo --only name-that-dataset,cross-dataset"),
    ("compare", "compare lab field --features classic --repeats 2 --fail-on warn"),
    ("compare-class", "compare lab field --features classic --repeats 2 --class lying"),
    (
        "audit",
        "audit people.csv --by site,country --cluster visit --licence CC-BY-NC-4.0 --use commercial",
    ),
    ("audit-boxes", "audit set/data.yaml --fail-on fail"),
    ("scan", "scan lab"),
    ("trust-images", "trust seen.csv --train lab --field seen.csv --features classic"),
    ("trust-boxes", "trust found --data set/data.yaml --split val --min-map 5%"),
    ("examine", "examine m.onnx colours.csv --field dark --budget 600"),
    ("fix-split", "fix split set/data.yaml --out split"),
    ("fix-balance", "fix balance people.csv --by site --out balanced"),
    (
        "fix-negatives",
        "fix negatives lab --class lying --pool field --features classic --out mined",
    ),
    ("fix-augment", "fix augment set/data.yaml --out varied"),
    ("train", "train lab field --features classic --out model"),
    ("datasheet", "datasheet lab --out sheet --only duplicates"),
    ("datasheet-changed", "datasheet field --out sheet --check"),
];

#[derive(Clone, Copy, PartialEq)]
enum Precision {
    Exact,
    Loose,
}

impl Precision {
    /// Returns the significant digits that a snapshot stores.
    fn digits(self) -> usize {
        if self == Self::Exact { 9 } else { 5 }
    }

    /// Returns the length above which a list's length and first entry stand for it.
    fn longest_list(self) -> usize {
        if self == Self::Exact { 50 } else { 12 }
    }

    fn is_same_value(self, found: &Value, expected: &Value) -> bool {
        match (found.as_f64().zip(expected.as_f64()), self) {
            (Some((a, b)), Self::Exact) => (a - b).abs() <= 1e-7 * b.abs() + 1e-12,
            (Some((a, b)), Self::Loose) => (a - b).abs() <= 0.02 * b.abs().max(1.0),
            (None, _) => found == expected,
        }
    }

    /// Returns the parts of a screen that must not change.
    fn parts(self, screen: &str) -> Vec<&str> {
        match self {
            Self::Exact => screen.lines().collect(),
            Self::Loose => screen
                .split(|letter: char| !letter.is_ascii_alphabetic())
                .filter(|word| !word.is_empty())
                .collect(),
        }
    }
}

fn inputs() -> Sandbox {
    let (sandbox, mut random) = (Sandbox::new(), random(0, "contract"));
    sandbox.photos("lab", 80, USUAL);
    sandbox.photos("field", 80, Camera { brightness: 0.6, quality: 60 });
    sandbox.yolo("set", &[("train", 60), ("val", 40)]);
    fs::copy(sandbox.path("set/images/train/001.jpg"), sandbox.path("set/images/val/061.jpg"))
        .unwrap();
    crate::examine::model(&sandbox, "m.onnx", "Relu", crate::examine::STATED);
    crate::examine::scenes(&sandbox, "colours", [40, 0], 1.0);
    crate::examine::scenes(&sandbox, "dark", [40, 0], 0.3);
    let mut table = |name: &str, header: &str, rows, row: &dyn Fn(usize, f64) -> String| {
        let lines: String = (0..rows).map(|number| row(number, random.random()) + "\n").collect();
        sandbox.write(name, format!("{header}\n{lines}"));
    };
    let class = |number: usize| ["lying", "standing"][number % 2];
    let site = |is_north: bool| if is_north { "north" } else { "south" };
    let photo = |number: usize| {
        format!("{}/{}/{:04}.jpg", ["lab", "field"][number / 80], class(number), number % 80)
    };
    table(
        "people.csv",
        "file,label,split,site,country,date,visit,photographer",
        160,
        &|n, chance| {
            let (split, country) = (
                ["train", "test"][usize::from(n % 5 == 0)],
                ["US", "KE"][usize::from(chance > 0.9)],
            );
            let site = site(chance < 0.3 + 0.5 * (n % 2) as f64);
            format!(
                "{},{},{split},{site},{country},{}-06-01,{},p{}",
                photo(n),
                class(n),
                2015 + n / 20,
                n / 2,
                n % 3
            )
        },
    );
    for (name, rate) in [("test.csv", 0.08), ("other.csv", 0.2)] {
        table(name, "file,label,prediction,site,visit,cost", 600, &|n, chance| {
            let is_wrong = chance < rate * if n % 3 == 0 { 2.5 } else { 1.0 };
            let (answer, site) = (class(n + usize::from(is_wrong)), site(n % 3 == 0));
            format!("{n}.jpg,{},{answer},{site},{},{chance:.3}", class(n), n / 4)
        });
    }
    table("wild.csv", "file,prediction,site", 400, &|n, chance| {
        format!("w{n}.jpg,{},{}", class(n), site(chance < 0.6))
    });
    table("seen.csv", "file,label,prediction", 90, &|n, chance| {
        format!("{},{},{}", photo(n + 70), class(n), class(n + usize::from(chance < 0.2)))
    });
    table("scores.csv", "model,original,new", 12, &|n, chance| {
        format!("m{n},{:.3},{:.3}", 0.7 + 0.02 * n as f64, 0.55 + 0.025 * n as f64 + 0.01 * chance)
    });
    table("binary.csv", "file,label,score,site,weight", 500, &|n, chance| {
        let (is_sick, is_north) = (n % 5 == 0, n % 3 == 0);
        let overlap = if is_north { 0.8 } else { 0.58 };
        let score = if is_sick { 1.0 - overlap * chance } else { overlap * chance };
        let label = if is_sick { "sick" } else { "well" };
        format!("{n}.jpg,{label},{score:.3},{},{}", site(is_north), if is_north { 2 } else { 9 })
    });
    table("classes.csv", "file,label,p_ant,p_bee,p_fly,p_moth", 300, &|n, chance| {
        let mut shares = [0.1, 0.2, 0.3, 0.4].map(|share| share * (1.0 - 0.6 * chance));
        shares[n % 4] += 0.6 * chance;
        let shares = shares.map(|share| format!("{share:.4}")).join(",");
        format!("{n}.jpg,{},{shares}", ["ant", "bee", "fly", "moth"][n % 4])
    });
    for seed in 61..=100 {
        let x = 0.3 + 0.04 * (seed % 10) as f64 + 0.1 * random.random::<f64>();
        let rows = format!(
            "{} {x:.3} 0.5 0.3 0.4 {:.3}\n0 0.1 0.1 0.1 0.1 0.01\n",
            seed % 2,
            random.random::<f64>()
        );
        sandbox.write(format!("found/{seed:03}.txt"), rows);
        if seed % 3 == 0 {
            let bytes = fs::read(sandbox.path(format!("set/images/val/{seed:03}.jpg"))).unwrap();
            sandbox.write(format!("reused/{seed:03}.jpg"), bytes);
        }
    }
    add_segmenters(&sandbox);
    add_detectors(&sandbox);
    sandbox.table("dusk.csv", "light", &[("day", 300), ("night", 700)]);
    sandbox
}

/// Writes 80 scenes, copies of ten of them, and the masks of two models. The last 20 are at night.
fn add_segmenters(sandbox: &Sandbox) {
    sandbox.scenes("roads", 80);
    sandbox.masks("new", 80, |image| image as u32 % 4 + if image < 60 { 0 } else { 8 });
    sandbox.masks("old", 80, |image| image as u32 % 11);
    let light = |image| format!("{image}.png,{}\n", if image < 60 { "day" } else { "night" });
    sandbox.write("light.csv", format!("file,light\n{}", String::from_iter((0..80).map(light))));
    for image in 0..10 {
        let bytes = fs::read(sandbox.path(format!("roads/images/{image}.png"))).unwrap();
        sandbox.write(format!("copied/{image}.png"), bytes);
    }
}

/// Writes 120 images' boxes, and two detectors' results with every kind of error. The last 40 images
/// are at night, when more objects are missed.
fn add_detectors(sandbox: &Sandbox) {
    let mut random = random(0, "detectors");
    let truths = crate::dense::objects(120, &mut random);
    sandbox.annotated("truth.json", 0..120, &truths);
    sandbox.manifest("weather.csv", "light", &[("day", 80), ("night", 40)]);
    for (name, recall) in [("new.json", 0.95), ("old.json", 0.8)] {
        let mut found = Vec::new();
        for &(image, class, [x, y, width, height]) in &truths {
            let x = x + width * 0.45 * random.random::<f64>().powi(3);
            let class = class ^ usize::from(random.random_bool(0.06));
            if random.random_bool(if image < 80 { recall } else { 0.6 * recall }) {
                found.push(((image, class, [x, y, width, height]), random.random_range(0.2..1.0)));
            }
            if random.random_bool(0.2) {
                let x = if random.random_bool(0.3) { x } else { 5.0 };
                found.push(((image, class, [x, y, width, height]), random.random_range(0.0..0.6)));
            }
        }
        sandbox.results(name, &found);
    }
}

/// Collects every value of a report but its wording, by its path.
fn flatten(value: &Value, path: String, precision: Precision, into: &mut BTreeMap<String, Value>) {
    match value {
        Value::Object(fields) => {
            for (key, field) in fields {
                let field = if WORDING.contains(&&**key) { &Value::Null } else { field };
                flatten(field, format!("{path}/{key}"), precision, into);
            }
        }
        Value::Array(items) if items.len() > precision.longest_list() => {
            into.insert(format!("{path}/#"), items.len().into());
            flatten(&items[0], format!("{path}/#0"), precision, into);
        }
        Value::Array(items) => (0..)
            .zip(items)
            .for_each(|(place, item)| flatten(item, format!("{path}/#{place}"), precision, into)),
        Value::Number(number) if number.is_f64() => {
            let rounded = format!("{:.*e}", precision.digits() - 1, number.as_f64().unwrap());
            into.insert(path, rounded.parse::<f64>().unwrap().into());
        }
        plain => drop(into.insert(path, plain.clone())),
    }
}

/// Returns what a program that reads the report relies on.
fn promises(status: i32, report: &Value, values: &BTreeMap<String, Value>) -> BTreeSet<String> {
    let key = |path: &String| {
        let parts = path.split('/').filter(|part| !part.starts_with('#'));
        format!("key {}", parts.collect::<Vec<_>>().join("/"))
    };
    let ids = finding_ids(report).into_iter().map(|id| format!("finding {id}"));
    values.keys().map(key).chain(ids).chain([format!("exit {status}")]).collect()
}

fn stored(folder: &str, name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests").join(folder).join(name)
}

/// Runs each command line, and fails with all that differs from its stored files.
fn assert_kept(runs: &[(&str, &str)], precision: Precision) {
    let (sandbox, mut faults) = (inputs(), Vec::new());
    let written = std::env::var("SECONDPOLL_WRITE").unwrap_or_default();
    for (name, line) in runs {
        let run = sandbox.run(&format!("{line} --json {name}.report.json"));
        let report = fs::read(sandbox.path(format!("{name}.report.json"))).expect(&run.err);
        let report: Value = serde_json::from_slice(&report).unwrap();
        let mut values = BTreeMap::new();
        flatten(&report, String::new(), precision, &mut values);
        let kept = promises(run.status, &report, &values);
        values.retain(|path, value| !value.is_null() && !path.starts_with("/scan"));
        let mut screen = format!("$ {line}\n{}exit {}\n", run.out, run.status);
        if precision == Precision::Exact && line.starts_with("trust") {
            screen += &format!("\n$ {line} -v\n{}", sandbox.run(&format!("{line} -v")).out);
        }

        let released = stored("released/promises", &format!("{name}.txt"));
        let [stored_values, stored_screen] =
            ["json", "txt"].map(|extension| stored("snapshots", &format!("{name}.{extension}")));
        if written == "promises" {
            fs::write(released, String::from_iter(kept.into_iter().map(|line| line + "\n")))
                .unwrap();
            continue;
        } else if written == "snapshots" {
            fs::write(&stored_values, format!("{:#}\n", json!(values))).unwrap();
            fs::write(&stored_screen, &screen).unwrap();
        }

        // A run that is newer than the last release has no promises yet.
        let released = fs::read_to_string(released).unwrap_or_default();
        let broken = released.lines().filter(|&promise| !kept.contains(promise));
        faults.extend(broken.map(|promise| format!("{name} no longer gives {promise}")));
        let expected: BTreeMap<String, Value> =
            serde_json::from_slice(&fs::read(stored_values).unwrap()).unwrap();
        for path in expected.keys().chain(values.keys()).collect::<BTreeSet<_>>() {
            let [found, expected] =
                [&values, &expected].map(|side| side.get(path).unwrap_or(&Value::Null));
            if !precision.is_same_value(found, expected) {
                faults.push(format!("{name}{path} is {found}, and was {expected}"));
            }
        }
        let expected = fs::read_to_string(stored_screen).unwrap();
        let [found, expected] = [&screen, &expected].map(|side| precision.parts(side));
        if found != expected {
            let same = found.iter().zip(&expected).take_while(|(a, b)| a == b).count();
            let [found, expected] =
                [&found, &expected].map(|side| Vec::from_iter(side.iter().skip(same).take(4)));
            faults.push(format!("{name}'s screen has {found:#?}, and had {expected:#?}"));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn runs_without_a_probe_keep_their_exact_numbers_and_screens() {
    assert_kept(EXACT, Precision::Exact);
}

#[test]
fn runs_with_a_probe_keep_their_rough_numbers_and_their_words() {
    assert_kept(FITTED, Precision::Loose);
}
