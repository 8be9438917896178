//! No run replaces one of its inputs, and `fix` loses nothing.

use std::collections::BTreeMap;

use crate::scenes::{USUAL, landscape};
use crate::*;

impl Sandbox {
    /// `ROOT/images/SPLIT/N.jpg` with their labels, and `ROOT/data.yaml` for train and val.
    pub fn yolo(&self, root: &str, splits: &[(&str, usize)]) {
        let mut seed = 0;
        for &(split, images) in splits {
            for _ in 0..images {
                seed += 1;
                let (name, x) = (format!("{split}/{seed:03}"), 0.3 + 0.04 * (seed % 10) as f64);
                self.write(
                    format!("{root}/labels/{name}.txt"),
                    format!("{} {x} 0.5 0.3 0.4\n", seed % 2),
                );
                self.write(format!("{root}/images/{name}.jpg"), "");
                landscape(seed, 64, 64)
                    .save(self.path(format!("{root}/images/{name}.jpg")))
                    .unwrap();
            }
        }
        self.write(
            format!("{root}/data.yaml"),
            "train: images/train\nval: images/val\nnames: [bus, car]\n",
        );
    }

    fn contents(&self, folder: &str) -> BTreeMap<PathBuf, Vec<u8>> {
        let files = files_under(&self.path(folder)).into_iter();
        files.map(|file| (file.clone(), fs::read(file).unwrap())).collect()
    }
}

#[test]
fn every_output_flag_refuses_every_kind_of_input() {
    let sandbox = Sandbox::new();
    sandbox.yolo("in/set", &[("train", 24), ("val", 8)]);
    sandbox.photos("in/photos", 24, USUAL);
    sandbox.write("in/set/labels/val/032.txt", "");
    sandbox.write("in/photos/LICENSE", "MIT License");
    sandbox.write("in/p.csv", "file,label,prediction\nphotos/lying/0000.jpg,a,a\n");
    sandbox.write("in/found/025.txt", "0 0.5 0.5 0.3 0.4 0.9\n");
    sandbox.write("in/map.txt", "auto = car\n");
    sandbox.run("audit in/photos --only files --json in/old.json");
    let before = sandbox.contents("in");
    let of_set = [
        "set/data.yaml",
        "set/labels/val/025.txt",
        "set/labels/val/032.txt",
        "set/images/val/025.jpg",
    ];
    let of_photos = ["photos/lying/0000.jpg", "photos/LICENSE"];
    let runs: [(&str, &[&str]); 9] = [
        ("audit in/set/data.yaml --findings", &of_set),
        (
            "audit in/photos --map in/map.txt --baseline in/old.json --json",
            &["map.txt", "old.json"],
        ),
        (
            "compare in/set/data.yaml in/photos --features classic --html",
            &[&of_set[..], &of_photos].concat(),
        ),
        ("scan in/photos --json", &of_photos),
        ("trust in/p.csv --train in/set/data.yaml --json", &["p.csv", of_photos[0], of_set[1]]),
        ("trust in/found --data in/set/data.yaml --html", &["found/025.txt", of_set[2]]),
        ("plan --from in/set/data.yaml --count 5 --out s.csv --json", &of_set),
        ("fix split in/set/data.yaml --out new --force --html", &of_set),
        ("datasheet in/photos --out docs --force --json", &of_photos),
    ];
    for (line, inputs) in runs {
        for input in inputs {
            sandbox.assert_refused(&format!("{line} gone/../in/{input}"), "; name another --");
        }
    }
    for out in [
        "gone/../in/set",
        "in/set/labels/",
        "in/set/images/val/../train",
        "in",
        "in/set/images/val/new",
    ] {
        for command in ["fix split", "fix augment", "train --features classic"] {
            let line = format!("{command} in/set/data.yaml --out {out} --force");
            sandbox.assert_refused(&line, "; name another --out");
        }
    }
    sandbox
        .assert_refused("audit in/photos --json r.json --findings ./r.json", "a file of its own");
    sandbox.assert_refused("datasheet in/photos --out d --json d/answers.md", "a file of its own");
    assert!(sandbox.contents("in") == before);
}

#[test]
fn an_output_replaces_its_own_earlier_file_and_any_other_only_by_force() {
    let sandbox = Sandbox::new();
    for name in ["photos", "other"] {
        sandbox.photos(name, 24, USUAL);
    }
    fs::copy(sandbox.path("photos/lying/0000.jpg"), sandbox.path("photos/lying/copy.jpg")).unwrap();
    examine::model(&sandbox, "m.onnx", "Relu", examine::STATED);
    examine::scenes(&sandbox, "colours", [40, 0], 1.0);
    let truths = dense::objects(20, &mut learn::random(0, "boxes"));
    sandbox.detected(20, &truths, &Vec::from_iter(truths.iter().map(|&truth| (truth, 0.9))));
    sandbox.write("boxes/truth.json", fs::read(sandbox.path("truth.json")).unwrap());
    let (audit, examine) =
        ("audit photos --only duplicates", "examine m.onnx colours.csv --only accuracy");
    for (line, file) in [
        (format!("{audit} --json"), "a.json"),
        (format!("{audit} --html"), "a.html"),
        (format!("{audit} --findings"), "a.csv"),
        ("trust results.json --data boxes/truth.json --objects".into(), "objects.csv"),
        (format!("{examine} --predictions"), "p.csv"),
        (format!("{examine} --field colours --field-predictions"), "f.csv"),
    ] {
        let line = format!("{line} {file}");
        assert_eq!([sandbox.run(&line).status, sandbox.run(&line).status], [0, 0], "{line}");
        let ours = fs::read_to_string(sandbox.path(file)).unwrap();
        let mut users = vec!["id,answer\n1,yes\n".into(), format!("{ours}My notes.\n")];
        users.extend(file.ends_with(".csv").then(|| ours.replace('\n', ",checked\n")));
        users.extend((file == "f.csv").then(|| ours.replacen(",,", ",red,", 1)));
        for text in users {
            sandbox.write(file, &text);
            sandbox.assert_refused(&line, "--force");
            assert_eq!(fs::read_to_string(sandbox.path(file)).unwrap(), text);
            assert_eq!(sandbox.run(&format!("{line} --force")).status, 0, "{line}");
        }
    }
    let line = "compare photos other --features classic --only label-agreement --write-map map.txt";
    sandbox.write("map.txt", "lying = flat\n");
    sandbox.assert_refused(line, "--force");
    sandbox.report(&format!("{line} --force"));
    sandbox.report("plan --from colours --count 10 --out plan.csv");
    sandbox.assert_refused(&format!("{audit} --findings plan.csv"), "--force");
    sandbox.report("datasheet photos --only duplicates --out sheet");
    sandbox.write("sheet/README.md", "My own card.");
    sandbox.assert_refused("datasheet photos --only duplicates --out sheet", "--force");
    sandbox.write("config.json", "{}");
    sandbox.assert_refused(&format!("{examine} --json config.json --force"), "is an input");
}

#[test]
fn a_report_in_the_datasets_folder_can_be_written_again() {
    let sandbox = Sandbox::new();
    sandbox.photos(".", 24, USUAL);
    let cache = tempfile::tempdir().unwrap();
    let line = format!(
        "audit . --only files --fail-on warn --html r.html --json r.json --findings r.csv --cache {}",
        cache.path().display()
    );
    assert_eq!([sandbox.run(&line).status, sandbox.run(&line).status], [0, 0]);
}

#[cfg(unix)]
#[test]
fn an_interrupt_removes_the_unfinished_folder() {
    use std::os::unix::process::ExitStatusExt;

    let sandbox = Sandbox::new();
    sandbox.photos("data", 24, USUAL);
    // The run waits for this pipe, with its folder begun.
    assert!(Command::new("mkfifo").arg(sandbox.path("map.txt")).status().unwrap().success());
    let mut run = sandbox.command("fix split data --map map.txt --out out/new").spawn().unwrap();
    let begun = || sandbox.path("out").read_dir().map_or(0, Iterator::count);
    while begun() == 0 {
        assert!(run.try_wait().unwrap().is_none());
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
    Command::new("sh").args(["-c", &format!("kill -INT {}", run.id())]).status().unwrap();
    assert_eq!((run.wait().unwrap().signal(), begun()), (Some(2), 0));
}

#[test]
fn fix_keeps_the_licence() {
    for (file, text) in [
        ("LICENSE.md", "Attribution-NonCommercial 4.0 International"),
        ("README.md", "---\nlicense: cc-by-nc-4.0\nconfigs: [old]\n---\nBy the makers."),
        (
            "data.yaml",
            "train: images/train\nval: images/val\nnames: [a, b]\nroboflow: {license: CC BY-NC 4.0}",
        ),
    ] {
        let sandbox = Sandbox::new();
        sandbox.yolo("set", &[("train", 30), ("val", 10)]);
        sandbox.write(format!("set/{file}"), text);
        sandbox.pack_as_zip("set", "set.zip");
        sandbox.report("fix split set --out fixed");
        sandbox.report("fix split set.zip --out unpacked");
        let provenance = |data: &str| {
            let report =
                sandbox.report(&format!("audit {data} --only provenance --use commercial"));
            finding_ids(&report).join(" ")
        };
        assert!(provenance("set").contains("provenance/"), "{file}");
        for data in ["set.zip", "fixed", "unpacked"] {
            assert_eq!(provenance(data), provenance("set"), "{file} in {data}");
        }
    }
}

#[test]
fn fix_refuses_to_leave_masks_or_labels_behind() {
    let mask = |path: &str| (path.to_owned(), "");
    for (data, (file, text)) in [
        ("set/data.yaml", mask("set/masks/train/001.png")),
        ("set/data.yaml", ("set/labels/train/001.txt".into(), "car 1 2")),
        ("set/images", mask("set/images/trainannot/001.png")),
        ("set/images", mask("set/images/train/001_mask.png")),
        ("set/images", ("set/images/train/001.json".into(), "{\"shapes\": []}")),
    ] {
        let sandbox = Sandbox::new();
        sandbox.yolo("set", &[("train", 30), ("val", 10)]);
        sandbox.write(&file, text);
        let line = format!("fix split {data} --out fixed");
        sandbox.assert_refused(&line, "would lack 1 mask or label file");
        assert!(!sandbox.path("fixed").exists());
        assert!(
            sandbox.run(&format!("{line} --drop-unread")).out.contains("Left behind 1 "),
            "{file}"
        );
    }
}
