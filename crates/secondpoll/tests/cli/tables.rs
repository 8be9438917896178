//! Tables as other tools write them.

use serde_json::json;

use crate::*;

const ROWS: usize = 240;
const NAMES: [&str; 3] = ["owl", "cat", "dog"];

/// The label and the prediction of each row. Three in twenty are wrong.
fn answers(classes: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..ROWS).map(move |row| {
        let label = row % classes;
        (label, if row / 12 < 3 { (label + 1) % classes } else { label })
    })
}

fn write_answers(
    sandbox: &Sandbox,
    (name, header): (&str, &str),
    classes: usize,
    cells: impl Fn(usize, usize) -> String,
) {
    let line = |(row, (label, said))| format!("{row}.jpg\t{}\n", cells(label, said));
    let body: String = answers(classes).enumerate().map(line).collect();
    sandbox.write(name, format!("file\t{}\n{body}", header.replace(',', "\t")));
}

fn scores(said: usize, classes: usize, separator: &str) -> String {
    let score = |class| if class == said { 1.0 - 0.02 * (classes - 1) as f64 } else { 0.02 };
    (0..classes).map(|class| score(class).to_string()).collect::<Vec<_>>().join(separator)
}

#[track_caller]
fn assert_true_error(sandbox: &Sandbox, line: &str, form: &str) {
    let report = sandbox.report(&format!("{line} --only score"));
    let score = values(&report, "score");
    assert_eq!((number(&score["n"]), number(&score["errors"])), (ROWS as f64, 36.0), "{form}");
}

#[test]
fn a_class_is_the_same_in_any_wrapper() {
    let sandbox = Sandbox::new();
    let of_numbers = [
        "tensor(#)",
        "tensor(#.)",
        "tensor([#], device='cuda:0', dtype=torch.int32)",
        "np.int64(#)",
        "np.float32(#.0)",
        "array([#])",
        "[[#]]",
        "[tensor(#)]",
        "(#,)",
        "tf.Tensor(#, shape=(), dtype=int64)",
        "<tf.Tensor: shape=(), dtype=int64, numpy=#>",
        "#.000000000000000000e+00",
    ];
    let of_names =
        ["b'#'", "np.str_('#')", "['#']", "[b'#']", "array(['#'], dtype='<U3')", "{'#'}"];
    for (forms, names) in [(&of_numbers[..], ["0", "1", "2"]), (&of_names[..], NAMES)] {
        for form in forms {
            write_answers(&sandbox, ("t.tsv", "label,prediction"), 3, |label, said| {
                format!("{}\t{}", names[label], form.replace('#', names[said]))
            });
            assert_true_error(&sandbox, "trust t.tsv", form);
        }
    }
    for [no, yes] in [["np.False_", "np.True_"], ["tensor(False)", "tensor([True])"]] {
        write_answers(&sandbox, ("t.tsv", "correct"), 3, |a, b| {
            if a == b { yes } else { no }.into()
        });
        assert_true_error(&sandbox, "trust t.tsv", no);
    }
}

#[test]
fn the_order_of_several_labels_does_not_count() {
    let sandbox = Sandbox::new();
    let sets: [&[&str]; 3] = [&["cat"], &["cat", "dog"], &["dog", "owl"]];
    let forms = [
        ["", ";", ""],
        ["", " ", ""],
        ["", ", ", ""],
        ["['", "', '", "']"],
        ["['", "' '", "']"],
        ["[\"", "\",\"", "\"]"],
        ["('", "', '", "',)"],
    ];
    for (place, form) in forms.iter().enumerate() {
        for other in [form, &forms[(place + 4) % forms.len()]] {
            write_answers(&sandbox, ("t.tsv", "label,prediction"), 3, |label, said| {
                let reversed: Vec<&str> = sets[said].iter().rev().copied().collect();
                let cell = |[open, between, close]: &[&str; 3], set: &[&str]| {
                    format!("{open}{}{close}", set.join(between))
                };
                format!("{}\t{}", cell(form, sets[label]), cell(other, &reversed))
            });
            assert_true_error(&sandbox, "trust t.tsv", &format!("{form:?} {other:?}"));
        }
    }
}

#[test]
fn what_has_an_order_keeps_it() {
    let sandbox = Sandbox::new();
    for pair in [["[1, 0]", "[0, 1]"], ["left right", "right left"], ["[2, 2, 5]", "[5, 2, 2]"]] {
        write_answers(&sandbox, ("t.tsv", "label,prediction"), 2, |label, said| {
            format!("{}\t{}", pair[label], pair[said])
        });
        assert_true_error(&sandbox, "trust t.tsv", pair[0]);
    }
}

#[test]
fn a_word_for_missing_is_a_class_if_the_model_predicts_it() {
    let sandbox = Sandbox::new();
    for word in ["NA", "None", "null", "N/A", "nan"] {
        let names = [word, "mild", "severe"];
        write_answers(&sandbox, ("t.tsv", "label,prediction"), 3, |label, said| {
            format!("{}\t{}", names[label], names[said])
        });
        assert_true_error(&sandbox, "trust t.tsv", word);
    }
    for (header, right, absent) in [
        ("label,prediction", ["a,a", "b,b"], "NA,a"),
        ("label,prediction", ["a,a", "b,b"], "nan,nan"),
        ("label,prediction", ["0,0", "1,1"], "NA,NA"),
        (r#""label","prediction""#, [r#""a","a""#, r#""b","b""#], "NA,NA"),
    ] {
        sandbox.table("t.csv", header, &[(right[0], 20), (right[1], 20), (absent, 7)]);
        let report = sandbox.report("trust t.csv");
        let counts = ["n", "unlabelled"].map(|key| number(&values(&report, "score")[key]));
        assert_eq!(counts, [40.0, 7.0], "{absent}");
    }
}

#[test]
fn a_class_called_na_that_the_model_always_misses_still_counts() {
    let sandbox = Sandbox::new();
    sandbox.manifest("t.csv", "label,label_id,prediction", &[("NA,0,1", 10), ("mild,1,1", 30)]);
    sandbox.manifest("own.csv", "prediction", &[("mild", 40)]);
    for line in ["trust t.csv", "trust own.csv --data t.csv"] {
        assert_near(&values(&sandbox.report(line), "score")["error"], 0.25);
    }
}

#[test]
fn a_datasets_class_ids_name_the_predicted_numbers() {
    let sandbox = Sandbox::new();
    let truth = json!({
        "images": Value::from_iter((0..ROWS).map(|id| json!({"id": id, "file_name": format!("{id}.jpg")}))),
        "annotations": Value::from_iter((0..ROWS).map(|id| json!({"id": id, "image_id": id, "category_id": id % 3 + 1, "bbox": [0, 0, 9, 9]}))),
        "categories": Value::from_iter((1..).zip(NAMES).map(|(id, name)| json!({"id": id, "name": name}))),
    });
    sandbox.write("truth.json", truth.to_string());
    write_answers(&sandbox, ("t.tsv", "prediction"), 3, |_, said| (said + 1).to_string());
    assert_true_error(&sandbox, "trust t.tsv --data truth.json", "from 1");
    write_answers(&sandbox, ("t.tsv", "prediction"), 3, |_, said| said.to_string());
    assert_true_error(&sandbox, "trust t.tsv --data truth.json", "from 0");
}

fn group_names(report: &Value) -> Vec<&str> {
    let groups = values(report, "groups")["rows"].as_array().unwrap();
    groups.iter().map(|group| group["group"].as_str().unwrap()).collect()
}

#[test]
fn north_america_is_a_region_but_no_age() {
    let sandbox = Sandbox::new();
    let lines = [("0,EU,3", 30), ("1,NA,NA", 30), ("0,,", 30)];
    sandbox.manifest("t.csv", "error,region,floor", &lines);
    assert_eq!(group_names(&sandbox.report("trust t.csv --by region")), ["EU", "NA", "(blank)"]);
    assert_eq!(group_names(&sandbox.report("trust t.csv --by floor")), ["3", "(blank)"]);
}

#[test]
fn a_few_words_among_measurements_leave_the_bands_alone() {
    let sandbox = Sandbox::new();
    let ages: String = (0..500).map(|row| format!("{},{}\n", row % 7 / 6, 20 + row % 50)).collect();
    sandbox.write("clean.csv", format!("error,age\n{ages}0,90\n0,\n0,\n"));
    sandbox.write("typed.csv", format!("error,age\n{ages}0,90+\n0,refused\n0,\n"));
    let [clean, typed] =
        ["clean", "typed"].map(|name| sandbox.report(&format!("trust {name}.csv --by age")));
    assert_eq!(group_names(&typed)[..5], group_names(&clean)[..5]);
    assert_eq!(group_names(&typed)[5..], ["90+", "refused", "(blank)"]);
}

#[test]
fn headings_are_known_by_their_words_and_a_stated_numbering_is_applied() {
    let sandbox = Sandbox::new();
    type Cells = fn(usize, usize) -> String;
    let forms: [(&str, Cells); 8] = [
        ("true_idx,True Name,pred_idx,predName", |a, b| {
            format!("{a}\t{}\t{b}\t{}", NAMES[a], NAMES[b])
        }),
        ("species,predicted_species", |a, b| format!("{}\t{}", NAMES[a], NAMES[b])),
        ("category,gt_class_id,pred_class_id", |a, b| format!("indoor\t{a}\t{b}")),
        ("label,label_id,prediction", |a, b| format!("{}\t{a}\t{b}", NAMES[a])),
        ("label,label_name,prediction", |a, b| format!("{a}\t{}\t{}", NAMES[a], NAMES[b])),
        ("label,prediction,pred_name", |a, b| format!("{}\t{b}\t{}", NAMES[a], NAMES[b])),
        ("label,class_id,probs", |a, b| format!("{}\t{a}\t[{}]", NAMES[a], scores(b, 3, " "))),
        ("label,P(owl),P(cat),P(dog)", |a, b| format!("{a}\t{}", scores(b, 3, "\t"))),
    ];
    for (header, cells) in forms {
        write_answers(&sandbox, ("t.tsv", header), 3, cells);
        assert_true_error(&sandbox, "trust t.tsv", header);
    }
}

#[test]
fn of_two_tasks_the_user_chooses_one() {
    let sandbox = Sandbox::new();
    let header = "true_part,predicted_part,true_broken,predicted_broken";
    write_answers(&sandbox, ("t.tsv", header), 2, |a, b| {
        format!("arm\tarm\t{}\t{}", a == 1, b == 1)
    });
    sandbox.assert_refused("trust t.tsv", "true_part, predicted_part, true_broken");
    assert_true_error(&sandbox, "trust t.tsv --label true_broken", header);
    assert_true_error(&sandbox, "trust t.tsv --prediction predicted_broken", header);
}

#[test]
fn a_numbering_that_only_scores_better_is_named_and_refused() {
    let sandbox = Sandbox::new();
    fn place_as_text(class: usize) -> usize {
        (0..12).filter(|other| other.to_string() < class.to_string()).count()
    }
    type Cells = fn(usize, usize) -> String;
    let forms: [(&str, usize, Cells, &str); 7] = [
        ("prediction", 3, |a, b| format!("{}\t{b}", NAMES[a]), "`0 = owl`, `1 = cat`"),
        ("probs", 3, |a, b| format!("{}\t[{}]", NAMES[a], scores(b, 3, ", ")), "`0 = owl`"),
        ("prediction", 12, |a, b| format!("{}\t{b}", a + 1), "--numbering from-0"),
        ("prediction", 12, |a, b| format!("{a}\t{}", place_as_text(b)), "sort as text"),
        ("prediction", 4, |a, b| format!("{a}\t{}", [0, 1, 3, 2][b]), "`2 = 3` and `3 = 2`"),
        (
            "p_owl,p_cat,p_dog",
            3,
            |a, b| format!("{}\t{}", NAMES[a], scores(2 - b, 3, "\t")),
            "order",
        ),
        ("score", 2, |a, b| format!("{a}\t{}", [0.9, 0.1][b]), "--positive"),
    ];
    for (header, classes, cells, cause) in forms {
        write_answers(&sandbox, ("t.tsv", &format!("label,{header}")), classes, cells);
        sandbox.assert_refused("trust t.tsv", cause);
        sandbox.assert_refused("trust t.tsv", "85.0% of the predictions");
    }
}

#[test]
fn a_bad_model_is_still_scored() {
    let sandbox = Sandbox::new();
    for (header, lines, error) in [
        ("label,prediction", ["0,1", "1,1", "2,1", "2,1"], 0.75),
        ("label,prediction", ["0,1", "0,2", "1,0", "2,0"], 1.0),
        ("label,prediction", ["a,b", "a,b", "b,a", "b,a"], 1.0),
        ("label,prediction,correct", ["0,1,0", "0,1,0", "1,0,0", "1,0,0"], 1.0),
    ] {
        sandbox.table("t.csv", header, &lines.map(|line| (line, 30)));
        assert_near(&values(&sandbox.report("trust t.csv"), "score")["error"], error);
    }
}

#[test]
fn a_submission_is_scored_against_the_datasets_labels() {
    let sandbox = Sandbox::new();
    for (ours, theirs, options) in [
        ("label", "label", ""),
        ("Category", "Category", ""),
        ("target", "label", ""),
        ("label", "label", "--prediction label"),
        ("diagnosis", "diagnosis", "--label diagnosis"),
        ("prediction", "diagnosis", "--label diagnosis"),
    ] {
        write_answers(&sandbox, ("own.tsv", ours), 3, |_, said| NAMES[said].into());
        write_answers(&sandbox, ("truth.tsv", theirs), 3, |label, _| NAMES[label].into());
        assert_true_error(&sandbox, &format!("trust own.tsv --data truth.tsv {options}"), ours);
    }
    write_answers(&sandbox, ("truth.tsv", "label"), 2, |label, _| label.to_string());
    write_answers(&sandbox, ("said.tsv", "prediction"), 2, |_, said| said.to_string());
    assert_true_error(&sandbox, "trust truth.tsv --data truth.tsv --metadata said.tsv", "joined");
    write_answers(&sandbox, ("own.tsv", "label,score"), 2, |_, said| format!("{said}\t0.9"));
    sandbox.assert_refused("trust own.tsv --data truth.tsv", "--prediction or the --label");
    assert_true_error(&sandbox, "trust own.tsv --data truth.tsv --prediction label", "confidence");
}

fn audited(sandbox: &Sandbox, arguments: &str) -> Value {
    sandbox.report(&format!("audit {arguments} --only class-balance"))["datasets"][0].clone()
}

#[test]
fn a_manifest_names_its_images_and_labels_in_any_column() {
    let sandbox = Sandbox::new();
    fs::create_dir(sandbox.path("train")).unwrap();
    for row in 0..6 {
        scenes::landscape(row, 32, 32).save(sandbox.path(format!("train/00{row}.png"))).unwrap();
    }
    for (header, extension, options) in [
        ("id,label", "", ""),
        ("image_id,label", ".png", ""),
        ("photo,label", ".png", ""),
        ("scan,grade", "", "--file scan --label grade"),
    ] {
        let rows: String = (0..6).map(|row| format!("00{row}{extension},{}\n", row / 4)).collect();
        sandbox.write("t.csv", format!("{header}\n{rows}"));
        let dataset = audited(&sandbox, &format!("t.csv --images train {options}"));
        assert_eq!(dataset["classes"], json!({"0": 4, "1": 2}), "{header}");
        assert!(!dataset["notes"].to_string().contains("No pixels"), "{dataset}");
    }
    sandbox.assert_refused("audit t.csv --file scan --label kind", "only scan and grade");
    sandbox.assert_refused("audit train --file scan", "manifest");
    sandbox.write("m.csv", "id,grade\n000,a\n001,a\n002,b\n");
    let dataset = audited(&sandbox, "train --metadata m.csv --label grade");
    assert_eq!(dataset["classes"], json!({"a": 2, "b": 1}));
}

#[test]
fn columns_of_findings_are_classes_beside_attributes() {
    let sandbox = Sandbox::new();
    let lines = [("1,70,1.0,-1.0,", 4), ("0,50,0.0,1.0,1.0", 3), ("1,60,,0.0,1.0", 2)];
    sandbox.manifest("t.csv", "sex,age,Edema,Mass,Tube", &lines);
    let classes = |options: &str| audited(&sandbox, &format!("t.csv {options}"))["classes"].clone();
    assert_eq!(classes(""), json!({"Edema": 4, "Mass": 3, "Tube": 5}));
    assert_eq!(classes("--by tube"), json!({"Edema": 4, "Mass": 3}));
    assert_eq!(classes("--label Edema,Tube"), json!({"Edema": 4, "Tube": 5}));
}

#[test]
fn a_table_with_two_readings_is_refused_by_name() {
    let sandbox = Sandbox::new();
    let rows = [("0,0,0.1", 40), ("1,1,0.9", 40), ("1,0,0.2", 20)];
    sandbox.table("two.csv", "y_true,label,score", &rows);
    sandbox.assert_refused("trust two.csv", "either `label` or `y_true`");
    assert_near(&values(&sandbox.report("trust two.csv --label y_true"), "score")["error"], 0.2);

    sandbox.table(
        "log.csv",
        "epoch,file,label,prediction",
        &[("1,a.jpg,x,y", 1), ("2,a.jpg,x,x", 1)],
    );
    sandbox.assert_refused("trust log.csv", "several values of `epoch`");

    for (name, first) in [("submission.csv", 0), ("truth.csv", 1)] {
        let rows: String = (0..30).map(|row| format!("{},c{}\n", first + row, row % 3)).collect();
        sandbox.write(name, format!("id,label\n{rows}"));
    }
    sandbox.assert_refused("trust submission.csv --data truth.csv", "from 0 to 29");
}

#[test]
fn a_trainers_logits_and_marks_are_read() {
    let sandbox = Sandbox::new();
    let rows = [("0,\"[2.5, -1.5]\"", 45), ("1,\"[0.5, 1.5]\"", 45), ("1,\"[1.5, 0.5]\"", 10)];
    sandbox.table("logits.csv", "labels,predictions", &rows);
    sandbox.table(
        "marks.csv",
        "label,prediction",
        &[("0,0", 45), ("1,1", 45), ("1,0", 10), ("-1,0", 30)],
    );
    for name in ["logits.csv", "marks.csv"] {
        assert_near(&values(&sandbox.report(&format!("trust {name}")), "score")["error"], 0.1);
    }
}
