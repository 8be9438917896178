//! Every command on generated data: against a snapshot of its numbers, and against the keys, finding
//! ids and exit status that the last release gave. CONTRIBUTING.md says how to write both anew.

use std::collections::{BTreeMap, BTreeSet};

use learn::random;
use rand::RngExt;
use serde_json::json;

use crate::scenes::{Camera, USUAL};
use crate::*;

/// A probe's last digits differ between processors, which may turn a prediction or two.
const TOLERANCE: f64 = 0.02;
/// Their texts are free to change.
const WORDING: [&str; 7] = ["summary", "action", "notes", "reason", "version", "blockers", "text"];

const RUNS: [(&str, &str); 23] = [
    ("demo", "demo --only name-that-dataset,cross-dataset"),
    ("compare", "compare lab field --features classic --repeats 2 --fail-on warn"),
    ("compare-class", "compare lab field --features classic --repeats 2 --class lying"),
    (
        "audit",
        "audit people.csv --by site,country --cluster visit --licence CC-BY-NC-4.0 --use commercial",
    ),
    ("audit-boxes", "audit set/data.yaml --fail-on fail"),
    ("scan", "scan lab"),
    ("trust", "trust test.csv --by site --cluster visit --max-error 40% --versus other.csv"),
    ("trust-failed", "trust test.csv --random-sample --max-error 1%"),
    (
        "trust-field",
        "trust test.csv --field wild.csv --adjust site --max-error 19% --population 100000",
    ),
    ("trust-loss", "trust test.csv --loss cost --max-loss 2 --by site"),
    ("trust-images", "trust seen.csv --train lab --field seen.csv --features classic"),
    ("trust-boxes", "trust found --data set/data.yaml --split val --min-map 5%"),
    ("plan", "plan --max-error 1% --expect 0.5%"),
    ("plan-sample", "plan --from wild.csv --count 40 --strata site --out drawn.csv"),
    ("replicate", "replicate scores.csv --original original --new new"),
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
    for seed in 61..=100 {
        let x = 0.3 + 0.04 * (seed % 10) as f64 + 0.1 * random.random::<f64>();
        let rows = format!(
            "{} {x:.3} 0.5 0.3 0.4 {:.3}\n0 0.1 0.1 0.1 0.1 0.01\n",
            seed % 2,
            random.random::<f64>()
        );
        sandbox.write(format!("found/{seed:03}.txt"), rows);
    }
    sandbox
}

/// Every value of a report but its wording, by its path.
fn flatten(value: &Value, path: String, into: &mut BTreeMap<String, Value>) {
    match value {
        Value::Object(fields) => {
            for (key, field) in fields {
                let field = if WORDING.contains(&&**key) { &Value::Null } else { field };
                flatten(field, format!("{path}/{key}"), into);
            }
        }
        // The length and first entry stand for a long list.
        Value::Array(items) if items.len() > 12 => {
            into.insert(format!("{path}/#"), items.len().into());
            flatten(&items[0], format!("{path}/#0"), into);
        }
        Value::Array(items) => (0..)
            .zip(items)
            .for_each(|(place, item)| flatten(item, format!("{path}/#{place}"), into)),
        Value::Number(number) if number.is_f64() => {
            let rounded: f64 = format!("{:.4e}", number.as_f64().unwrap()).parse().unwrap();
            into.insert(path, rounded.into());
        }
        plain => drop(into.insert(path, plain.clone())),
    }
}

/// What a program that reads the report relies on.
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

fn is_near(found: &Value, expected: &Value) -> bool {
    match found.as_f64().zip(expected.as_f64()) {
        Some((a, b)) => (a - b).abs() <= TOLERANCE * b.abs().max(1.0),
        None => found == expected,
    }
}

#[test]
fn every_command_keeps_its_numbers_and_the_releases_promises() {
    let (sandbox, mut faults) = (inputs(), Vec::new());
    let written = std::env::var("SECONDPOLL_WRITE").unwrap_or_default();
    for (name, line) in RUNS {
        let run = sandbox.run(&format!("{line} --json -"));
        let report: Value = serde_json::from_str(&run.out).expect(&run.err);
        let mut values = BTreeMap::new();
        flatten(&report, String::new(), &mut values);
        let kept = promises(run.status, &report, &values);
        let (snapshot, released) = (
            stored("snapshots", &format!("{name}.json")),
            stored("released/promises", &format!("{name}.txt")),
        );
        values.retain(|path, value| !value.is_null() && !path.starts_with("/scan"));
        match &*written {
            "snapshots" => fs::write(&snapshot, format!("{:#}\n", json!(values))).unwrap(),
            "promises" => {
                fs::write(released, kept.into_iter().map(|line| line + "\n").collect::<String>())
                    .unwrap();
                continue;
            }
            _ => {}
        }
        let released = fs::read_to_string(released).unwrap();
        let broken = released.lines().filter(|&promise| !kept.contains(promise));
        faults.extend(broken.map(|promise| format!("{name} no longer gives {promise}")));
        let expected: BTreeMap<String, Value> =
            serde_json::from_slice(&fs::read(snapshot).unwrap()).unwrap();
        for path in expected.keys().chain(values.keys()).collect::<BTreeSet<_>>() {
            let [found, expected] =
                [&values, &expected].map(|side| side.get(path).unwrap_or(&Value::Null));
            if !is_near(found, expected) {
                faults.push(format!("{name}{path} is {found}, and was {expected}"));
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
