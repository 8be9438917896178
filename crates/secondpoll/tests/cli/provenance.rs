//! A dataset's words, history and licence.

use serde_json::json;

use crate::*;

#[test]
fn a_word_is_judged_by_its_company() {
    let sandbox = Sandbox::new();
    let audit = |labels: &[&str], options: &str| {
        sandbox.manifest(
            "data.csv",
            "label",
            &labels.iter().map(|&label| (label, 3)).collect::<Vec<_>>(),
        );
        sandbox.report(&format!("audit data.csv --only vocabulary {options}"))
    };
    let birds = audit(&["cock", "hen", "peacock", "blue tit", "booby", "white"], "");
    assert!(
        finding_ids(&birds).is_empty()
            && values(&birds, "vocabulary")["notes"].as_array().unwrap().contains(&json!("cock"))
    );
    let people = audit(&["cock", "slut", "Muslim", "criminal", "ballplayer", "woman"], "");
    assert_eq!(
        finding_ids(&people),
        ["offensive", "sensitive", "unimageable", "person"]
            .map(|kind| format!("vocabulary/{kind}"))
    );
    assert_eq!(
        (
            &people["checks"]["vocabulary"]["status"],
            length(&values(&people, "vocabulary")["offensive"])
        ),
        (&json!("fail"), 2)
    );

    sandbox.write("scores.txt", "# synset score\nn09835506 3.9\nn10148035 4.5\n");
    sandbox.write("unsafe.txt", "n10565667\n");
    let listed = audit(
        &["ballplayer", "n10148035", "n10565667"],
        "--imageability scores.txt --unsafe-synsets unsafe.txt",
    );
    let vocabulary = values(&listed, "vocabulary");
    assert_eq!(
        (&vocabulary["unimageable"], &vocabulary["sensitive"]),
        (&json!(["ballplayer"]), &json!(["n10565667"]))
    );
}

#[test]
fn file_names_and_lineage_are_matched_and_lookalikes_are_not() {
    let sandbox = Sandbox::new();
    let audit = |name: &str, file: fn(usize) -> String, options: &str| {
        sandbox.write(
            format!("{name}.csv"),
            (0..20).fold("file\n".to_owned(), |all, i| all + &file(i) + "\n"),
        );
        sandbox.report(&format!("audit {name}.csv --only provenance {options}"))["checks"]
            ["provenance"]
            .clone()
    };
    let duke =
        audit("reid", |i| format!("bounding_box_train/{i:04}_c2_f{:07}.jpg", 46_182 + i), "");
    let found = &duke["values"]["matches"][0];
    assert_eq!(
        ["dataset", "status", "parent", "parent_status"].map(|key| found[key].as_str().unwrap()),
        ["DukeMTMC-ReID", "derivative", "DukeMTMC", "withdrawn"]
    );
    assert!(
        duke["findings"][0]["summary"]
            .as_str()
            .unwrap()
            .contains("ethics approval (source: CBS 17")
    );
    for clean in [
        audit("Market-1501", |i| format!("bounding_box_train/{i:04}_c1s1_000451_03.jpg"), ""),
        audit(
            "tiny-imagenet-200",
            |i| format!("n01443537/images/n01443537_{i}.JPEG"),
            "--pretrained resnet18.a1_in1k",
        ),
    ] {
        assert_eq!((&clean["values"]["matches"], &clean["status"]), (&json!([]), &json!("ok")));
    }
    let cifar = audit("cifar10", |i| format!("{i}.png"), "");
    assert_eq!(
        (&cifar["values"]["matches"][0]["status"], &cifar["status"]),
        (&json!("derivative"), &json!("warn"))
    );

    sandbox.write(
        "ours.yaml",
        "version: 1\ndatasets:\n- {name: Acme, status: withdrawn, reason: Lost, source: memo, \
         pattern: 'acme_\\d+'}\n",
    );
    assert_eq!(
        audit("faces", |i| format!("acme_{i}.jpg"), "--registry ours.yaml")["status"],
        "fail"
    );
    let model = audit("faces", |i| format!("{i}.jpg"), "--pretrained arcface_r100_ms1mv3");
    assert_eq!(model["values"]["matches"][0]["by"], "pretrained");
}

#[test]
fn licences_are_held_against_the_use_and_the_parents() {
    let sandbox = Sandbox::new();
    sandbox.manifest("data.csv", "label", &[("cat", 20)]);
    let ids = |options: &str| {
        finding_ids(&sandbox.report(&format!("audit data.csv --only provenance {options}")))
            .join(" ")
            .replace("provenance/licence-", "")
    };
    assert_eq!(ids("--use commercial --licence CC-BY-4.0"), "");
    assert_eq!(ids("--use commercial"), "missing");
    assert_eq!(ids("--use commercial --licence CC-BY-NC-4.0"), "conflict silent");
    assert_eq!(ids("--licence MIT --derived-from pets=CC-BY-NC-4.0"), "lost");
    sandbox.write("README.md", "---\nlicense: cc-by-nc-4.0\n---\n");
    assert_eq!(ids("--use research"), "silent");
}

#[test]
fn an_everyday_name_counts_only_where_it_is_declared() {
    let sandbox = Sandbox::new();
    let matched = |folder: &str, options: &str| {
        sandbox.manifest(&format!("{folder}/data.csv"), "label", &[("cat", 20)]);
        let report =
            sandbox.report(&format!("audit {folder}/data.csv --only provenance {options}"));
        values(&report, "provenance")["matches"][0]["by"].clone()
    };
    for folder in ["mf2", "tiny-images", "my_tiny_images", "brainwash", "fall11"] {
        assert_eq!(matched(folder, ""), Value::Null, "{folder}");
    }
    assert_eq!(matched("mf2", "--derived-from MF2"), "lineage");
    assert_eq!(matched("80-million-tiny-images", ""), "name");
    sandbox.write("tiny-images/tiny_images.bin", "");
    assert_eq!(matched("tiny-images", ""), "file");
}
