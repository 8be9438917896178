//! A sign-off covers all that was read, is replaced whole, and is safe to send.

use serde_json::json;
use sha2::{Digest, Sha256};

use crate::examine::{STATED, model, scenes};
use crate::*;

const QUICK: &str = "[audit]\nonly = ['files', 'duplicates']\n[examine]\nonly = ['accuracy']\n";
const SIGN: &str = "signoff project/secondpoll.toml --out project/signoff";

/// A project with 200 blue and red images, a model that knows them all, and these further keys.
fn project(keys: &str, trust: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    scenes(&sandbox, "colours", [40, 0], 1.0);
    model(&sandbox, "project/model.onnx", "Relu", STATED);
    fs::rename(sandbox.path("colours"), sandbox.path("project/colours")).unwrap();
    sandbox.answers("project/data.csv", "file,label", |file, class| format!("{file},{class}"));
    let trust = format!("[trust]\nmax-error = '10%'\n{trust}");
    sandbox.write("project/secondpoll.toml", format!("data = 'data.csv'\n{keys}\n{QUICK}{trust}"));
    sandbox
}

impl Sandbox {
    /// Writes a table with a row for each of the project's images, from its path and its class.
    fn answers(&self, name: &str, header: &str, row: impl Fn(&str, &str) -> String) {
        let row = |n: usize| row(&format!("colours/{n}x.png"), ["blue", "red"][n % 2]) + "\n";
        self.write(name, format!("{header}\n{}", String::from_iter((0..200).map(row))));
    }

    fn right_answers(&self, name: &str) {
        self.answers(name, "file,prediction", |file, class| format!("{file},{class}"));
    }

    /// All the names and contents in a folder, as one text.
    pub fn text_under(&self, folder: &str) -> String {
        let text = |file: PathBuf| {
            let name = file.strip_prefix(self.path(folder)).unwrap().display().to_string();
            name + &String::from_utf8_lossy(&fs::read(file).unwrap())
        };
        files_under(&self.path(folder)).into_iter().map(text).collect()
    }
}

#[test]
fn the_images_behind_a_table_are_covered_although_the_cache_has_them() {
    let sandbox =
        project("predictions = 'test.csv'\nfield = 'field.csv'\nfeatures = 'classic'", "");
    sandbox.right_answers("project/test.csv");
    scenes(&sandbox, "wild", [40, 0], 0.9);
    fs::rename(sandbox.path("wild"), sandbox.path("project/wild")).unwrap();
    let in_field = |file: &str, class: &str| format!("{},{class}", file.replace("colours", "wild"));
    sandbox.answers("project/field.csv", "file,prediction", in_field);
    // The cache trusts only files that are two seconds old.
    std::thread::sleep(std::time::Duration::from_millis(2100));
    sandbox.run(SIGN);
    let report: Value =
        serde_json::from_str(&sandbox.run(&format!("{SIGN} --json -")).out).unwrap();
    assert_eq!(report["sections"]["trust"]["scan"]["decoded"], 0);
    assert_eq!(report["opened"]["field"]["count"], 200);

    fs::create_dir(sandbox.path("deeper")).unwrap();
    fs::rename(sandbox.path("project"), sandbox.path("deeper/moved")).unwrap();
    let line = "signoff deeper/moved/secondpoll.toml --out deeper/moved/signoff";
    sandbox.write("deeper/moved/README.md", "Notes.");
    fs::copy(
        sandbox.path("deeper/moved/wild/0x.png"),
        sandbox.path("deeper/moved/wild/unnamed.png"),
    )
    .unwrap();
    sandbox.assert_changed(line, &[]);
    fs::rename(
        sandbox.path("deeper/moved/wild/unnamed.png"),
        sandbox.path("deeper/moved/wild/7x.png"),
    )
    .unwrap();
    sandbox.assert_changed(line, &["field"]);
}

#[test]
fn a_file_that_describes_the_model_may_neither_change_nor_appear() {
    let sandbox = project("model = 'model.onnx'", "");
    sandbox.write("project/config.json", "{}");
    let report = sandbox.report(SIGN);
    let digest = Sha256::digest(fs::read(sandbox.path("project/model.onnx")).unwrap());
    let hash = String::from_iter(digest.iter().map(|byte| format!("{byte:02x}")));
    assert_eq!(report["hashes"]["model"], hash);
    sandbox.write("project/config.json", "{ }");
    sandbox.assert_changed(SIGN, &["model"]);
    sandbox.write("project/config.json", "{}");
    sandbox.assert_changed(SIGN, &[]);
    sandbox.write("project/preprocessor_config.json", "{}");
    sandbox.assert_changed(SIGN, &["model"]);
}

#[test]
fn a_legend_and_the_images_of_a_dataset_are_covered() {
    let sandbox = Sandbox::new();
    sandbox.scenes("data", 30);
    sandbox.masks("predicted", 30, |_| 0);
    sandbox.yolo("seen", &[("train", 4), ("val", 2)]);
    let keys = "data = 'data'\npredictions = 'predicted'\n[trust]\ntrain = 'seen/data.yaml'";
    sandbox.write("secondpoll.toml", keys);
    sandbox.report_with_status("signoff", 3);
    sandbox.write("data/masks/classes.txt", "sky\nverge\nroad\n");
    sandbox.assert_changed("signoff", &["data"]);
    sandbox.report_with_status("signoff", 3);
    fs::copy(sandbox.path("data/images/1.png"), sandbox.path("seen/images/train/new.png")).unwrap();
    sandbox.assert_changed("signoff", &["seen/data.yaml"]);
    fs::copy(sandbox.path("data/images/1.png"), sandbox.path("data/images/new.png")).unwrap();
    sandbox.assert_changed("signoff", &["data", "seen/data.yaml"]);
}

#[test]
fn the_documents_own_files_are_covered() {
    let sandbox = project("model = 'model.onnx'", "");
    sandbox.report(SIGN);
    for (name, before, after, changed) in [
        ("signoff.json", "conditional", "demonstrated", "signoff.json"),
        ("signoff.html", "conditional", "demonstrated", "signoff.html"),
        ("signoff.md", "conditional", "demonstrated", "signoff.md"),
        ("signoff.xml", "Conditional", "Demonstrated", "signoff.xml"),
        ("predictions.csv", "blue", "red", "predictions"),
    ] {
        let path = format!("project/signoff/{name}");
        let text = fs::read_to_string(sandbox.path(&path)).unwrap();
        sandbox.write(&path, text.replace(before, after));
        sandbox.assert_changed(SIGN, &[changed]);
        sandbox.write(&path, text);
    }
}

#[cfg(unix)]
#[test]
fn a_run_that_fails_or_is_killed_leaves_the_earlier_document() {
    let sandbox = project("model = 'model.onnx'", "");
    sandbox.write("project/signoff/notes.txt", "Mine.");
    sandbox.report(SIGN);
    let before = sandbox.text_under("project/signoff");
    let settings = fs::read_to_string(sandbox.path("project/secondpoll.toml")).unwrap();
    sandbox.write("project/secondpoll.toml", format!("{settings}by = ['typo']"));
    sandbox.assert_refused(SIGN, "typo");
    sandbox.write("project/secondpoll.toml", settings.replace("10%", "0.1%"));
    // The page is larger than this limit, and the model's answers are smaller.
    for signal in ["trap '' XFSZ;", ""] {
        let program = env!("CARGO_BIN_EXE_secondpoll");
        let script = format!("{signal} ulimit -f 16; exec '{program}' {SIGN} --cache cache");
        let mut shell = Command::new("bash");
        let run = shell.args(["-c", &script]).current_dir(sandbox.path("")).output().unwrap();
        assert!(matches!(run.status.code(), Some(2) | None), "{run:?}");
        assert!(sandbox.text_under("project/signoff") == before);
    }
    assert_eq!(sandbox.report_with_status(SIGN, 3)["verdict"], "inconclusive");
    sandbox.assert_changed(SIGN, &[]);
    assert_eq!(fs::read(sandbox.path("project/signoff/notes.txt")).unwrap(), b"Mine.");
}

#[test]
fn a_users_file_in_the_folder_is_replaced_only_by_force() {
    let sandbox = project("model = 'model.onnx'", "");
    sandbox.report(SIGN);
    for (name, text) in [
        ("predictions.csv", "file,label,prediction,confidence\na.png,red,red,0.9\n"),
        ("signoff.md", "# Sign-off of the budget\n"),
    ] {
        sandbox.write(format!("project/signoff/{name}"), text);
        sandbox.assert_refused(SIGN, "--force");
        assert!(sandbox.text_under("project/signoff").contains(text));
        sandbox.report(&format!("{SIGN} --force"));
        sandbox.assert_changed(SIGN, &[]);
    }
}

#[test]
fn predictions_pass_only_if_they_are_the_models() {
    let sandbox = project("model = 'model.onnx'\npredictions = 'test.csv'", "");
    let status =
        |report: &Value| report["sections"]["examine"]["checks"]["same-model"]["status"].clone();
    let numbered = |file: &str, class: &str| format!("{file},{0},{0}", u8::from(class == "blue"));
    sandbox.answers("project/test.csv", "file,label,prediction", numbered);
    assert_eq!(status(&sandbox.report(SIGN)), "ok");
    sandbox.answers("project/test.csv", "file,correct", |file, _| format!("{file},1"));
    assert_eq!(status(&sandbox.report(SIGN)), "ok");

    // The model now errs on three images, and the table does not.
    sandbox.right_answers("project/test.csv");
    scenes(&sandbox, "other", [40, 0], 1.0);
    for number in [0, 2, 4] {
        let red = sandbox.path(format!("other/{}x.png", number + 1));
        fs::copy(red, sandbox.path(format!("project/colours/{number}x.png"))).unwrap();
    }
    let report = sandbox.report_with_status(SIGN, 3);
    assert_eq!([&report["verdict"], &status(&report)], ["inconclusive", "fail"]);
    let blockers = values(&report, "verdict")["blockers"].to_string();
    assert!(blockers.contains("not this model's") && blockers.contains("3 of 200"), "{blockers}");
    assert!(!sandbox.text_under("project/signoff").contains("Conditional"));

    fs::remove_file(sandbox.path("project/colours/0x.png")).unwrap();
    fs::remove_file(sandbox.path("project/colours/2x.png")).unwrap();
    fs::remove_file(sandbox.path("project/colours/4x.png")).unwrap();
    assert_eq!(status(&sandbox.report_with_status(SIGN, 3)), "inconclusive");
}

#[test]
fn a_labelled_plan_is_compared_on_its_own_images() {
    let sandbox = project("model = 'model.onnx'\npredictions = 'plan.csv'", "");
    scenes(&sandbox, "wild", [40, 0], 1.0);
    let row = |file: &str, class: &str| format!("{},{class}", file.replace("colours", "wild"));
    sandbox.answers("field.csv", "file,prediction", row);
    sandbox.report("plan --from field.csv --count 100 --out project/plan.csv");
    let plan = fs::read_to_string(sandbox.path("project/plan.csv")).unwrap();
    let labelled = plan.replace(",blue,,", ",blue,blue,").replace(",red,,", ",red,red,");
    sandbox.write("project/plan.csv", labelled);
    let run = sandbox.run(&format!("{SIGN} --json -"));
    let report: Value = serde_json::from_str(&run.out).expect(&run.err);
    let compared = values(&report["sections"]["examine"], "same-model");
    assert_eq!([&compared["answers"], &compared["different"]], [100, 0]);
    assert_eq!(report["opened"]["predictions"]["count"], 100);
    sandbox.assert_changed(SIGN, &[]);
}

#[test]
fn the_first_page_says_all_that_was_left_out_and_claims_only_the_target() {
    let sandbox = project("model = 'model.onnx'", "skip = ['selection-bias']");
    sandbox.write("project/colours/3x.png", "");
    sandbox.run(SIGN);
    let page = fs::read_to_string(sandbox.path("project/signoff/signoff.md")).unwrap();
    let (claim, not_checked) = page.split_once("**Not checked**").unwrap();
    assert!(claim.contains("| The error is at most 10%. |") && !page.contains("fit for"));
    for gap in [
        "Where in the world is it from?",
        "How small a change to the pixels turns the answer?",
        "Left out by the settings: How much hidden bias would overturn the score?",
        "Does the model serve every group?",
        "Skipped 1 file of data.",
    ] {
        assert!(not_checked.contains(gap), "{gap}: {not_checked}");
    }
    assert!(!not_checked.contains("What is the score, and"));

    let truths = dense::objects(60, &mut learn::random(0, "boxes"));
    sandbox.detected(60, &truths, &Vec::from_iter(truths.iter().map(|&truth| (truth, 0.9))));
    let keys = "data = 'truth.json'\npredictions = 'results.json'";
    sandbox.write("cars.toml", format!("{keys}\n[trust]\nmin-map = 0.4\nmin-recall = 0.8"));
    sandbox.run("signoff cars.toml --out cars");
    let page = sandbox.first_page("cars", "md");
    assert!(page.contains("| The mAP is at least 40%. |"), "{page}");
    assert!(page.contains("| The recall at a score of 0.9 is at least 80%. |"), "{page}");
}

#[test]
fn a_model_that_leans_on_the_background_is_at_best_conditional() {
    let sandbox = Sandbox::new();
    model(&sandbox, "model.onnx", "Relu", STATED);
    // The model goes by colour, which lies on the object in one dataset and behind it in the other.
    scenes(&sandbox, "object", [96, 0], 1.0);
    scenes(&sandbox, "ground", [0, 40], 1.0);
    let sign = |data: &str, check: &str, limit: &str, status: i32| {
        let examine = format!("[audit]\nonly = ['files']\n[examine]\nonly = ['{check}']");
        let trust = format!("[trust]\nrandom-sample = true\nmax-error = '{limit}'");
        let keys = format!("data = '{data}.csv'\nmodel = 'model.onnx'\n{examine}\n{trust}");
        sandbox.write("secondpoll.toml", keys);
        sandbox.report_with_status("signoff", status)
    };
    assert_eq!(sign("object", "background", "10%", 0)["verdict"], "demonstrated");
    assert!(sandbox.first_page("signoff", "html").contains("background hardly moves the answer"));

    for (check, finding) in [("background", "a gap of 100"), ("saliency", "the wrong reason")] {
        let report = sign("ground", check, "10%", 0);
        for report in [&report, &report["sections"]["trust"]] {
            let verdict = values(report, "verdict");
            assert_eq!(
                (&verdict["verdict"], length(&verdict["provisos"])),
                (&json!("conditional"), 1)
            );
        }
        assert_eq!(report["verdict"], "conditional");
        for form in ["html", "md", "xml", "json"] {
            let page = sandbox.first_page("signoff", form);
            assert!(page.contains("only where objects appear in surroundings like"), "{page}");
            assert!(page.contains(finding), "{page}");
        }
        assert!(!sandbox.text_under("signoff").contains("Demonstrated"));
    }
    // 200 images cannot show 0.1%, and a condition does not make up for that.
    assert_eq!(sign("ground", "background", "0.1%", 3)["verdict"], "inconclusive");
}

#[test]
fn documents_name_and_show_images_only_with_pictures() {
    let sandbox = Sandbox::new();
    scenes(&sandbox, "source", [40, 0], 1.0);
    model(&sandbox, "model.onnx", "Relu", STATED);
    let root = sandbox.path("").display().to_string();
    let mut rows = String::from("file,label,split,visit\nNemo gone,red,test,Nemo0\n");
    for number in 0..120 {
        let (class, split) = (["blue", "red"][number % 2], ["train", "test"][number / 60]);
        // Ten are copies, and one file has no image.
        let image = fs::read(sandbox.path(format!("source/{}x.png", number % 110))).unwrap();
        let file = format!("Ann Nemo/{number} of Nemo.png");
        sandbox.write(&file, if number == 30 { &[][..] } else { &image });
        rows += &format!("{file},{class},{split},Nemo{number}\n");
    }
    for number in 0..40 {
        let shifted = |x: u32, y| image::Rgb([(x + number) as u8, 4 * y as u8, 200]);
        let file = format!("Ann Nemo/Nemo_cam_{number:04}.png");
        image::RgbImage::from_fn(32, 32, shifted).save(sandbox.path(&file)).unwrap();
        rows += &format!("{file},blue,{},\n", ["train", "test"][number as usize % 2]);
    }
    sandbox.write("data.csv", rows);
    sandbox.write("sites.csv", "file,site\nAnn Nemo/61 of Nemo.png,north\nNemo.png,south\n");
    let keys =
        format!("data = '{root}data.csv'\nmodel = 'model.onnx'\nmetadata = '{root}sites.csv'");
    sandbox.write("secondpoll.toml", keys + "\n[examine]\nbudget = 600\nskip = ['background']");
    let datasheet =
        format!("datasheet {root}data.csv --html sheet/page.html --json sheet/sheet.json");
    for (line, out) in [(format!("signoff {root}secondpoll.toml"), "signed"), (datasheet, "sheet")]
    {
        for (flag, is_shown) in [("--pictures", true), ("", false)] {
            let run = sandbox.run(&format!("{line} --out {out} {flag}"));
            assert!([0, 3].contains(&run.status), "{}", run.err);
            let text = sandbox.text_under(out);
            for private in ["Nemo", "data:image"] {
                let place = text.find(private).map(|at| &text[at.saturating_sub(80)..][..160]);
                assert_eq!(place.is_some(), is_shown, "{line} {flag}: {place:?}");
            }
            assert!(is_shown || !text.contains(&root), "{line}");
        }
    }
    sandbox.assert_changed("signoff --out signed", &[]);
}

#[test]
fn no_output_holds_a_urls_credentials() {
    let sandbox = Sandbox::new();
    let url = |name: &str| format!("https://bob:SECRET@example.org/{name}?X-Amz-Signature=SECRET");
    scenes(&sandbox, "images", [40, 0], 1.0);
    let task = |number: usize| {
        let choice =
            json!({"type": "choices", "value": {"choices": [(["blue", "red"][number % 2])]}});
        let data = json!({"image": url(&format!("images/{number}x.png")), "depth": url("depth")});
        json!({"data": data, "annotations": [{"result": [choice]}]})
    };
    sandbox.write("export.json", Value::from_iter((150..210).map(task)).to_string());
    let row = |file: &str, class: &str| format!("{},{class},{class},{}", url(file), url(class));
    sandbox.answers("test.csv", "file,label,prediction,origin", row);
    sandbox.write("secondpoll.toml", "data = 'export.json'");
    fs::create_dir(sandbox.path("out")).unwrap();
    for (line, status) in [
        ("audit export.json --html out/a.html --json out/a.json --findings out/a.csv", 0),
        ("datasheet export.json --pictures --out out/sheet", 0),
        ("signoff --pictures --out out/signed", 3),
        ("fix split export.json --out out/fixed --drop-unread", 0),
        ("trust test.csv --by origin --json out/t.json", 0),
        ("plan --from test.csv --count 20 --out out/plan.csv", 0),
        ("trust test.csv --weight origin", 2),
        (&format!("audit {}", url("data")), 2),
        (&format!("audit export.json --seed {}", url("data")), 2),
    ] {
        let run = sandbox.run(line);
        assert_eq!(run.status, status, "{line}: {}", run.err);
        assert!(!(run.out + &run.err + &sandbox.text_under("out")).contains("SECRET"), "{line}");
    }
    assert!(sandbox.text_under("out").contains("example.org/images/205x.png"));
}

#[test]
fn the_fields_answers_are_the_models_own_or_compared_with_them() {
    let sandbox = project("model = 'model.onnx'\nfield = 'field.csv'", "features = 'classic'");
    let signed = || {
        sandbox.run(SIGN);
        let record = fs::read(sandbox.path("project/signoff/signoff.json")).unwrap();
        serde_json::from_slice::<Value>(&record).unwrap()
    };
    sandbox.right_answers("project/field.csv");
    assert_eq!(signed()["verdict"], "conditional");

    let swapped =
        |file: &str, class: &str| format!("{file},{}", if class == "red" { "blue" } else { "red" });
    sandbox.answers("project/field.csv", "file,prediction", swapped);
    let blockers = values(&signed(), "verdict")["blockers"].to_string();
    assert!(blockers.contains("field's predictions are not this model's"), "{blockers}");

    sandbox.answers("project/field.csv", "file,prediction", |file, class| {
        format!("{file}.gone,{class}")
    });
    assert!(signed()["not_checked"].to_string().contains("not compared with the model"));

    sandbox.answers("project/field.csv", "file", |file, _| file.into());
    let settings = fs::read_to_string(sandbox.path("project/secondpoll.toml")).unwrap();
    sandbox.write("project/secondpoll.toml", settings.replace("[trust]", "budget = 50\n[trust]"));
    let gaps = signed()["not_checked"].to_string();
    assert!(gaps.contains("of the field's 200 images"), "{gaps}");
    assert!(sandbox.path("project/signoff/field-predictions.csv").exists());
}

#[test]
fn an_edited_datasheet_is_replaced_only_by_force() {
    let sandbox = Sandbox::new();
    sandbox.manifest("data.csv", "label", &[("a", 5), ("b", 5)]);
    let line = "datasheet data.csv --out sheet";
    sandbox.report(line);
    sandbox.report(line);
    let edited = fs::read_to_string(sandbox.path("sheet/README.md")).unwrap() + "\n## Citation\n";
    sandbox.write("sheet/README.md", &edited);
    sandbox.assert_refused(line, "--force");
    assert_eq!(fs::read_to_string(sandbox.path("sheet/README.md")).unwrap(), edited);
    sandbox.report(&format!("{line} --force"));
}

#[test]
fn a_datasheet_by_patient_names_no_patient() {
    let sandbox = Sandbox::new();
    let row = |image: usize| format!("{image}.png,{},7734{:03}\n", image % 2, image / 2);
    sandbox.write(
        "data.csv",
        format!("file,label,patient_id\n{}", String::from_iter((0..200).map(row))),
    );
    let screen = sandbox.run("datasheet data.csv --by patient_id --out sheet").out;
    assert!(!(screen + &sandbox.text_under("sheet")).contains("77340"));
}
