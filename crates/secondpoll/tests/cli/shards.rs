//! Shards of images, and shards of a scan.

use crate::scenes::USUAL;
use crate::*;

fn pack(sandbox: &Sandbox, name: &str, members: impl Iterator<Item = (String, Vec<u8>)>) {
    let mut archive = tar::Builder::new(Vec::new());
    for (name, bytes) in members {
        let mut header = tar::Header::new_gnu();
        header.set_size(bytes.len() as u64);
        archive.append_data(&mut header, name, &bytes[..]).unwrap();
    }
    sandbox.write(name, archive.into_inner().unwrap());
}

#[test]
fn four_shards_of_a_scan_leave_nothing_to_decode() {
    let sandbox = Sandbox::new();
    ["a", "b"].into_iter().for_each(|name| sandbox.photos(name, 90, USUAL));
    for (command, data) in [("audit", "a"), ("compare", "a b")] {
        let options = format!("{data} --features classic --cache {command}");
        let scanned = (0..4).map(|shard| {
            number(&sandbox.report(&format!("scan {options} --shard {shard}/4"))["scan"]["decoded"])
        });
        assert_eq!(scanned.sum::<f64>(), 90.0 * data.split(' ').count() as f64);
        let (warm, cold) = (
            sandbox.report(&format!("{command} {options}")),
            sandbox.report(&format!("{command} {options}-cold")),
        );
        assert_eq!((number(&warm["scan"]["decoded"]), &warm["checks"]), (0.0, &cold["checks"]));
    }
    sandbox.assert_refused("scan a --shard 4/4", "I from 0 to N - 1");
}

#[test]
fn a_packed_folder_and_its_webdataset_give_the_folders_checks() {
    let sandbox = Sandbox::new();
    sandbox.photos("data/v1.2", 80, USUAL);
    let files = files_under(&sandbox.path("data"));
    let member = |file: &PathBuf| {
        (
            file.strip_prefix(sandbox.path("data")).unwrap().display().to_string(),
            fs::read(file).unwrap(),
        )
    };
    pack(&sandbox, "packed.tar", files.iter().map(member));
    for (shard, files) in files.rchunks(30).enumerate() {
        let sample = |(name, bytes): (String, Vec<u8>)| {
            [(name.replace(".jpg", ".CLS"), name.split('/').nth(1).unwrap().into()), (name, bytes)]
        };
        pack(&sandbox, &format!("shards/{shard}.tar"), files.iter().map(member).flat_map(sample));
    }
    let expected = sandbox.report("audit data");
    for (data, format) in [("packed.tar", "folders"), ("shards", "webdataset")] {
        let report = sandbox.report(&format!("audit {data} --cache {format}"));
        assert_eq!(
            (&report["checks"], report["datasets"][0]["format"].as_str()),
            (&expected["checks"], Some(format))
        );
    }
    let augmented = sandbox.report("fix augment shards --out varied");
    assert_eq!(values(&augmented, "augment")["added"], 80);
    sandbox.report("fix split shards --out fixed");
    assert_eq!(
        sandbox.report("audit fixed")["datasets"][0]["classes"],
        expected["datasets"][0]["classes"]
    );

    let whole = fs::read(sandbox.path("packed.tar")).unwrap();
    sandbox.write("cut.tar", &whole[..whole.len() / 2 + 100]);
    let cut = sandbox.run("audit cut.tar");
    assert!(cut.err.contains("cut off") || cut.out.contains("Skipped 1"), "{}", cut.out);
    sandbox.write("data.tar.gz", "x");
    sandbox.assert_refused("audit data.tar.gz", "decompress it");
}

#[test]
fn every_member_of_a_webdataset_with_dotted_stems_has_a_role() {
    let sandbox = Sandbox::new();
    sandbox.photos("data", 6, USUAL);
    let photos = files_under(&sandbox.path("data"));
    // Cut at their first dot, all these names would have one key.
    let sample = |(number, file): (usize, &PathBuf)| {
        let (photo, class) = (fs::read(file).unwrap(), ["cat", "dog"][number % 2]);
        let label = ["cls", "jpg.cls", "cls.txt"][number % 3];
        let parts = [
            ("jpg", photo.clone()),
            (label, class.into()),
            ("txt", "a pet".into()),
            ("mask.jpg", photo),
            ("npy", vec![0]),
        ];
        parts.map(|(suffix, bytes)| (format!("s.{number}.{suffix}"), bytes))
    };
    let readme = [("README.md".into(), "Pets".into())];
    pack(&sandbox, "shard.tar", photos.iter().enumerate().flat_map(sample).chain(readme));
    let dataset = &sandbox.report("audit shard.tar --only files")["datasets"][0];
    assert_eq!(dataset["classes"], serde_json::json!({"cat": 3, "dog": 3}));
    assert_eq!(
        dataset["inventory"],
        serde_json::json!({"images": 6, "annotations": 6, "captions": 6, "documentation": 1, "unexplained": 12})
    );
}

#[test]
fn other_files_of_arrays_are_pointed_to_python() {
    let sandbox = Sandbox::new();
    for name in [
        "x.npy",
        "a.H5",
        "train-images-idx3-ubyte.gz",
        "t10k.idx3-ubyte",
        "a.tfrecord",
        "a.tfrecord-00000-of-00002",
    ] {
        sandbox.write(name, "x");
        sandbox.assert_refused(&format!("audit {name}"), "Python");
    }
}
