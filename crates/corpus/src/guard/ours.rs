//! Whether a file is one of our reports or tables. The whole file is read, as users' files may begin
//! as ours do, and users add to ours.

use std::collections::BTreeMap;
use std::path::Path;

use csv::StringRecord;
use serde::de::IgnoredAny;
use serde_json::{Map, Value};

/// A kind of output, by how its text begins and by a test of all of it.
struct Form {
    opening: &'static str,
    is_whole: fn(&str) -> bool,
}

const FORMS: [Form; 9] = [
    Form { opening: "{\n  \"schema\": ", is_whole: is_report },
    Form { opening: "<!DOCTYPE html><html lang=\"en\"><head><meta ", is_whole: is_page },
    Form { opening: "# Sign-off of ", is_whole: is_first_page },
    Form {
        opening: "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"secondpoll\">",
        is_whole: |text| text.ends_with("</testsuites>\n"),
    },
    Form { opening: "file,check,finding,severity,summary,action\n", is_whole: is_findings },
    Form { opening: "file,outcome,class,predicted,score,iou,area,left,", is_whole: is_objects },
    Form { opening: "file,label,prediction,confidence", is_whole: is_answers },
    Form { opening: "[{\"file_name\":\"", is_whole: is_detections },
    Form { opening: "[]", is_whole: is_detections },
];

/// An empty file counts too, as it holds nothing to lose, unless it marks a YOLO image as a negative.
pub fn is_own_output(file: &Path) -> bool {
    if file.metadata().is_ok_and(|metadata| metadata.is_file() && metadata.len() == 0) {
        return file.extension().is_none_or(|extension| extension != "txt");
    }
    let head = data::head(file);
    let form = FORMS.iter().find(|form| head.starts_with(form.opening));
    form.is_some_and(|form| std::fs::read_to_string(file).is_ok_and(|text| (form.is_whole)(&text)))
}

fn is_report(text: &str) -> bool {
    const KEYS: [&str; 6] = ["command", "version", "settings", "datasets", "notes", "checks"];
    let report = serde_json::from_str::<BTreeMap<String, IgnoredAny>>(text);
    report.is_ok_and(|report| KEYS.iter().all(|&key| report.contains_key(key)))
}

fn is_page(text: &str) -> bool {
    let head = text.split("<style>").next().unwrap_or_default();
    head.contains("content=\"default-src 'none'; ")
        && head.contains("<title>secondpoll ")
        && text.ends_with("</body></html>")
}

fn is_first_page(text: &str) -> bool {
    let hashes = text.split_once("\n| Input | SHA-256 |\n| --- | --- |\n");
    hashes.is_some_and(|(_, rows)| rows.lines().all(|row| row.ends_with("` |")))
}

/// Whether the text is CSV whose rows are all as long as its header, and all pass the test.
fn has_only(text: &str, is_row: impl Fn(&StringRecord) -> bool) -> bool {
    csv::Reader::from_reader(text.as_bytes()).records().all(|row| row.is_ok_and(|row| is_row(&row)))
}

fn is_findings(text: &str) -> bool {
    has_only(text, |row| match (&row[1], &row[2], &row[3]) {
        (check, finding, "warn" | "fail") => finding.starts_with(&format!("{check}/")),
        (_, finding, severity) => finding.is_empty() && severity == "hint",
    })
}

fn is_objects(text: &str) -> bool {
    let is_figure = |cell: &str| cell.is_empty() || cell.parse::<f64>().is_ok();
    text.lines().next().is_some_and(|header| header.ends_with(",predicted_bottom"))
        && has_only(text, |row| row.iter().skip(4).all(is_figure))
}

/// `examine` gives each path in full, and each confidence with six decimals.
fn is_answers(text: &str) -> bool {
    let is_ours = |cell: &str| cell.parse::<f64>().is_ok_and(|sure| format!("{sure:.6}") == cell);
    has_only(text, |row| Path::new(&row[0]).is_absolute() && is_ours(&row[3]))
}

/// `examine` writes one detection on each line, without spaces.
fn is_detections(text: &str) -> bool {
    const KEYS: [&str; 7] =
        ["file_name", "image_id", "category_id", "category_name", "bbox", "score", "segmentation"];
    let is_ours = |entry: &Map<String, Value>| {
        entry.contains_key("category_name") && entry.keys().all(|key| KEYS.contains(&&**key))
    };
    serde_json::from_str::<Vec<Map<String, Value>>>(text).is_ok_and(|entries| {
        entries.iter().all(is_ours)
            && text.ends_with("]\n")
            && text.lines().count() == entries.len().max(1)
    })
}
