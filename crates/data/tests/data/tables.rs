//! Cells that people and spreadsheets spell in their own ways.

use secondpoll_data::predictions::Columns;
use secondpoll_data::{Levels, Table, images_with_people};

use super::*;

fn table(content: &str) -> Table {
    Table::read(&tree(&[&format!("t.csv <- {content}")]).path().join("t.csv"), &["n", "label"])
        .unwrap()
}

#[test]
fn a_mark_for_thousands_is_never_read_as_a_decimal_sign() {
    let numbers = |content| table(content).numbers(1, "a number", |_| true);
    for content in [
        "a,n\nx,1.200\ny,0.5",
        "a;n\nx;1,200\ny;0,5",
        "a\tn\nx\t1,200\ny\t0,5",
        "a;n\nx;1.200\ny;0.5",
    ] {
        assert_eq!(numbers(content).unwrap(), [1.2, 0.5], "{content}");
    }
    for content in
        ["a,n\nx,\"1,200\"\ny,850", "a;n\nx;1.200\ny;0,5", "a;n\nx;1 200", "a\tn\nx\t1,200.5"]
    {
        let error = numbers(content).unwrap_err().to_string();
        assert!(error.contains("line 2") && error.contains("thousands"), "{error}");
    }
}

#[test]
fn data_that_looks_like_a_truth_beside_its_prediction_is_no_header() {
    for (content, header) in [
        ("who,label,risk\np0,1,0.3\np1,1,0.9", "who label risk"),
        ("run,label\noutput_dog,cat\noutput_cat,cat", "run label"),
        ("Label,all,\nid,Mass,p_Mass\na,1,0.9\nb,0,0.1", "id Mass p_Mass"),
    ] {
        let table = table(content);
        assert_eq!((table.columns.join(" "), table.len()), (header.into(), 2));
    }
}

#[test]
fn a_fence_and_a_last_separator_add_nothing() {
    let table = table("```csv\nlabel,n,\ncat,1,\n```");
    assert_eq!((table.columns.join(" "), table.len()), ("label n".into(), 1));
}

#[test]
fn splits_and_headings_match_in_any_unicode_spelling() {
    let dataset = read_file("a.csv", "ｆｉｌｅ,split\na,ｔｒａｉｎ\nb,e\u{301}te\u{301}").unwrap();
    assert_eq!(listed(&dataset), ["a::train", "b::\u{e9}t\u{e9}"]);
}

#[test]
fn a_json_list_of_rows_is_a_manifest() {
    let dataset = read_file("a.json", r#"[{"file": "a.jpg", "label": "cat"}]"#).unwrap();
    assert_eq!(listed(&dataset), ["a.jpg:cat:"]);
}

#[test]
fn a_class_needs_no_box_but_a_box_needs_a_class() {
    let with = |row: &str| read_file("a.csv", format!("file,label,xmin,ymin,xmax,ymax\n{row}"));
    let dataset = with("a,healthy,,,,\nb,mass,1,2,3,4").unwrap();
    assert_eq!(listed(&dataset), ["a:healthy:", "b:mass:"]);
    assert_eq!(boxes(&dataset), ["mass 1 2 3 4"]);
    for (row, cause) in [("a,,1,2,3,4", "under `label`"), ("a,mass,1,,3,4", "under `ymin`")] {
        assert!(with(row).unwrap_err().to_string().contains(cause));
    }
}

#[test]
fn one_damaged_probability_does_not_remove_its_class() {
    let table = table("label,p_a,p_b,p_c\na,about 1,0,0\nb,0,1,0\nc,0,0,1");
    let error = Columns::default().score(&table, &mut Levels::default()).err().unwrap();
    assert!(error.to_string().contains("line 2: `about 1` under `p_a`"), "{error}");
}

#[test]
fn a_row_of_totals_does_not_put_scores_in_percent() {
    let folder =
        tree(&["a.jpg", "b.jpg", "found.csv <- file,score\na.jpg,0.3\nb.jpg,0.9\nTotal,1.2"]);
    let dataset = read("test", folder.path(), &ReadOptions::default()).unwrap();
    let found = images_with_people(&dataset, &folder.path().join("found.csv"), |_| true).unwrap();
    assert_eq!(found.0, [1].into());
}

#[test]
fn rows_of_one_image_add_boxes_unless_they_repeat_them() {
    let row = |left: u8| {
        format!(
            r#"{{"file_name": "a.jpg", "objects": [{{"bbox": [{left}, 0, 1, 1], "label": "cat"}}]}}"#
        )
    };
    let rows = format!("metadata.jsonl <- {}", [1, 2, 1].map(row).join("\n"));
    assert_eq!(boxes(&read_tree("", &[&rows, "a.jpg"]).unwrap()), ["cat 1 0 2 1", "cat 2 0 3 1"]);
}

#[test]
fn a_name_in_a_list_keeps_its_comma() {
    let dataset = read_file("a.csv", "file\tlabel\na\t['tench, Tinca', 'cat']").unwrap();
    assert_eq!(listed(&dataset), ["a:tench, Tinca+cat:"]);
}

#[test]
fn a_manifest_reads_labels_as_predictions_do() {
    for cell in ["['cat' 'é']", "('cat', 'é')", r"[b'cat', b'\xc3\xa9']", r#"["cat", "\u00e9"]"#]
    {
        let dataset = read_file("a.tsv", format!("file\tlabel\na\t{cell}\nb\tnan")).unwrap();
        assert_eq!(listed(&dataset), ["a:cat+é:", "b::"], "{cell}");
    }
    for text in ["array(x)", "b'", "(other)", "king's cup", "tensor()", "1.5e+10"] {
        let dataset = read_file("a.tsv", format!("file\tlabel\na\t{text}")).unwrap();
        assert_eq!(dataset.classes, [text]);
    }
}

#[test]
fn spaces_separate_labels_only_where_each_word_is_a_label() {
    let classes = |cells: &[&str]| {
        let rows: String = cells.iter().map(|cell| format!("{cell}.jpg,{cell}\n")).collect();
        read_file("a.csv", format!("file,label\n{rows}")).unwrap().classes.len()
    };
    assert_eq!(classes(&["rust", "scab", "rot", "rust scab", "scab rot"]), 3);
    assert_eq!(classes(&["apple", "pear", "rotten apple", "rotten pear"]), 4);
}

#[test]
fn minus_one_and_an_empty_cell_are_neither_present_nor_absent() {
    let unknown = |rows: &str| {
        let dataset = read_file("a.csv", format!("file,a,b\n{rows}")).unwrap();
        let names = |image| {
            let classes = dataset.unknown_classes(image);
            classes.iter().map(|&class| &*dataset.classes[class]).collect::<String>()
        };
        (listed(&dataset).join(" "), dataset.images.iter().map(names).collect::<Vec<_>>().join(" "))
    };
    assert_eq!(unknown("x,1,-1\ny,,1\nz,0,1"), ("x:a: y:b: z:b:".into(), "b a ".into()));
    assert_eq!(unknown("x,1,\ny,,1"), ("x:a: y:b:".into(), " ".into()));
}
