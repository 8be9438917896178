//! Files that once crashed a reader or a writer, hung it, or broke the model's rules.

use secondpoll_data::{CoordinateSpace, Detail, Embeddings};

use super::*;

#[test]
fn each_is_refused_with_its_cause() {
    for (name, content, cause) in [
        ("a.xml", format!("<annotations>{}", "<a>".repeat(100_000)), "nests over 128 tags"),
        ("a.yaml", "train: images\nnames:\n  4294967296: cat".into(), "beyond 65535"),
        ("a.yaml", "train: images\nnames: ..".into(), "a.yaml: its list of names"),
        ("a.csv", "file,label\n,cat".into(), "no row names an image"),
    ] {
        let error = read_file(name, content).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn huge_numbers_leave_boxes_and_frames_finite() {
    let table =
        "file,label,xmin,ymin,xmax,ymax,width,height\na,cat,-1e308,0,1e308,1e30,1e-300,1e99";
    let image = &read_file("a.csv", table).unwrap().images[0];
    assert_eq!(
        (image.boxes[0].rect.edges(), image.space),
        ([-1e15, 0.0, 1e15, 1e15], CoordinateSpace::Pixels)
    );
}

#[test]
fn a_nested_numpy_header_is_refused_unread() {
    let (folder, dataset) = (folder_of(&[]), read_file("a.csv", "file\na").unwrap());
    write(folder.path(), "a.npy", [&b"\x93NUMPY\x01\0\x64\0"[..], &[b'['; 100]].concat());
    let error = Embeddings::open(&folder.path().join("a.npy"), &dataset).err().unwrap();
    assert!(error.to_string().contains("plain numbers"));
}

#[test]
fn no_damaged_byte_makes_parquet_panic() {
    let whole = packing::parquet("optional binary file (STRING);", &[&[b"a", b"b"]]);
    let damaged = |place: usize| {
        let mut bytes = whole.clone();
        bytes[place] ^= 1;
        read_file("a.parquet", bytes).err()
    };
    let errors: Vec<String> =
        (0..whole.len()).filter_map(damaged).map(|error| error.to_string()).collect();
    assert!(errors.iter().all(|error| error.contains("a.parquet")));
    assert!(errors.iter().any(|error| error.contains("is no readable Parquet file")));
}

/// The text of `file` after the dataset has been written anew.
fn rewritten(files: &[&str], file: &str) -> String {
    let (source, out) = (tree(files), folder_of(&[]));
    let dataset = read("test", source.path(), &ReadOptions::default()).unwrap();
    secondpoll_data::write(&dataset, out.path(), Detail::Everything, |_| true).unwrap();
    fs::read_to_string(out.path().join(file)).unwrap()
}

#[test]
fn voc_with_an_empty_first_line_is_written_whole() {
    let xml = "a.xml <- \n<?xml version=\"1.0\"?><annotation><filename>old</filename></annotation>";
    assert_eq!(
        rewritten(&[xml, "a.jpg"], "Annotations/a.xml"),
        "<annotation><filename>a.jpg</filename></annotation>"
    );
}

#[test]
fn the_largest_coco_ids_are_given_anew() {
    let coco = r#"a.json <- {"images": [{"id": MAX, "file_name": "a"}, {"id": "x", "file_name": "b"}],
        "categories": [{"id": MAX, "name": "cat"}], "annotations": [{"image_id": "x", "category_id": 7}]}"#;
    let written =
        rewritten(&[&coco.replace("MAX", &u64::MAX.to_string())], "annotations/instances.json");
    assert!(written.contains(r#"{"id":1,"image_id":2,"category_id":7}"#), "{written}");
}
