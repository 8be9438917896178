//! Populations and clusters as other tools write them.

use learn::random;
use serde_json::json;

use crate::dense::objects;
use crate::verdicts::edit_plan;
use crate::*;

fn write_rows(sandbox: &Sandbox, name: &str, header: &str, rows: impl Iterator<Item = String>) {
    sandbox.write(name, format!("{header}\n{}\n", Vec::from_iter(rows).join("\n")));
}

#[test]
fn a_plan_counts_the_values_that_it_does_not_list() {
    let sandbox = Sandbox::new();
    let row = |image: usize| {
        let (site, person) = (if image < 20 { 200 + image } else { image % 110 }, image % 60);
        format!("{image}.jpg,L{site},DOE^{person},born{person},{}", image / 110 % 2)
    };
    write_rows(
        &sandbox,
        "field.csv",
        "file,site,Patient's Name,birth,prediction",
        (0..9000).map(row),
    );
    for options in ["", "--strata site"] {
        sandbox.report(&format!(
            "plan --from field.csv --count 2000 --out plan.csv --force {options}"
        ));
        edit_plan(&sandbox, |row| {
            let (answer, record) = (row.get("prediction").to_owned(), row.get("plan_population"));
            assert!(!record.contains("DOE") && !record.contains("born"), "{record}");
            row.set("label", &answer);
            true
        });
        let report = sandbox.report_with_status("trust plan.csv --by site --max-error 45%", 3);
        let blockers = values(&report, "verdict")["blockers"].to_string();
        assert_eq!(
            blockers.contains("of `site` with no scored image"),
            options.is_empty(),
            "{blockers}"
        );
    }
}

#[test]
fn a_leak_by_patient_is_found_however_the_table_is_laid_out() {
    let sandbox = Sandbox::new();
    let row = |image: usize, id: String, split: &str| {
        format!("{image}.png,{id},{0},{0},{split}", image % 2)
    };
    let tested = || (0..200).map(|image| row(image, (image % 100 + 1).to_string(), "test"));
    let trained = (200..280).map(|image| row(image, format!("{:08}", image - 199), "train_val"));
    write_rows(
        &sandbox,
        "all.csv",
        "file,meta.pid,label,prediction,split",
        tested().chain(trained),
    );
    write_rows(&sandbox, "test.csv", "file,meta.pid,label,prediction,split", tested());
    for input in ["all.csv", "all.csv --split test", "test.csv --metadata all.csv"] {
        assert_near(&values(&sandbox.report(&format!("trust {input}")), "leakage")["share"], 0.8);
    }
}

#[test]
fn blank_clusters_block_a_pass_only_if_they_could_overturn_it() {
    let sandbox = Sandbox::new();
    let header = "file,lesion_id,label,prediction";
    let row = |image: usize| format!("{image}.png,L{},{1},{1}", image / 2, image % 2);
    write_rows(&sandbox, "train.csv", header, (1000..1100).map(row));
    let with_blanks = |blanks: usize| {
        let blank = (0..blanks).map(|image| format!("{image}.png,,0,0"));
        write_rows(&sandbox, "test.csv", header, blank.chain((blanks..600).map(row)));
    };
    let line = "trust test.csv --train train.csv --max-error 5%";
    with_blanks(1);
    sandbox.assert_passes(line, "conditional");
    with_blanks(60);
    sandbox.assert_blocked(line, &["`lesion_id` is unknown for 60 images"]);
}

#[test]
fn results_that_number_their_images_serve_a_plan() {
    // An id may be the number in the file name, or lie one above it. An export may number anew.
    for (offset, is_renumbered) in [(0, false), (0, true), (1, false), (1, true)] {
        let sandbox = Sandbox::new();
        let truths = objects(300, &mut random(0, "street"));
        let ids = |object: &(usize, usize, _)| (object.0 + offset, object.1, object.2);
        sandbox.results(
            "results.json",
            &Vec::from_iter(truths.iter().map(|object| (ids(object), 0.9))),
        );
        let export = |name: &str, images: &[usize], is_renumbered: bool, has_boxes: bool| {
            let id = |image: usize| {
                let place = images.iter().position(|&other| other == image)?;
                Some(if is_renumbered { place + 1 } else { image + offset })
            };
            let image = |&image: &usize| json!({"id": id(image), "file_name": format!("{image:012}.jpg"), "width": 400, "height": 400});
            let boxes = truths.iter().filter(|_| has_boxes).filter_map(|&(image, class, bbox)| {
                Some(json!({"image_id": id(image)?, "category_id": class, "bbox": bbox}))
            });
            let coco = json!({
                "images": Value::from_iter(images.iter().map(image)),
                "annotations": Value::from_iter(boxes),
                "categories": [{"id": 0, "name": "car"}, {"id": 1, "name": "van"}],
            });
            sandbox.write(name, coco.to_string());
        };
        let all = Vec::from_iter(0..300);
        export("truth.json", &all, false, true);
        export("list.json", &all, false, false);
        for source in [
            "list.json",
            "results.json --images list.json",
            "results.json --images list.json --test results.json --data truth.json",
        ] {
            sandbox.report(&format!("plan --from {source} --count 100 --out plan.csv"));
            let mut drawn = Vec::new();
            edit_plan(&sandbox, |row| {
                drawn.push(row.number());
                true
            });
            export("drawn.json", &drawn, is_renumbered, true);
            let join = if is_renumbered && offset == 1 { "--join number-plus-one" } else { "" };
            let line = format!(
                "trust results.json --data drawn.json --plan plan.csv --max-error 10% {join}"
            );
            let verdict = sandbox.assert_passes(&line, "demonstrated");
            assert_near(&verdict["conditions"][0]["bounds"], 0.0);
            fs::remove_file(sandbox.path("plan.csv")).unwrap();
        }
    }
}

#[test]
fn labels_that_the_dataset_contradicts_could_be_errors() {
    let sandbox = Sandbox::new();
    sandbox.manifest("data.csv", "label", &[("cat", 300), ("dog", 300)]);
    let line = "trust test.csv --data data.csv --max-error 5%";
    sandbox.manifest("test.csv", "label,prediction", &[("cat,cat", 260), ("dog,dog", 340)]);
    sandbox.assert_blocked(line, &["40 images", "label differently"]);
    for lines in [[("cat,cat", 298), ("dog,dog", 302)], [("1,1", 300), ("0,0", 300)]] {
        sandbox.manifest("test.csv", "label,prediction", &lines);
        sandbox.assert_passes(line, "conditional");
    }
}
