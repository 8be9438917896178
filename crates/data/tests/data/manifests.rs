use super::*;

#[test]
fn tables_as_people_save_them_read_like_the_clean_one() {
    let clean = "file,label,split,light\nx/a.jpg,007,train,day\nx/b.jpg,NA,val,night\n";
    let utf16: Vec<u8> =
        format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let texts = [
        clean.into(),
        format!("\u{feff}{}", clean.replace('\n', "\r\n")),
        clean.replace('\n', "\r"),
        clean.replace(',', "\t"),
        clean.replace(',', " , "),
        clean.replace("x/", ".\\x\\"),
        clean.replace("file,label,split", "File Name,LABEL,Split").replace("val", "Validation"),
        format!("sep=;\nPhotos, by label;;;\n;;;\n\n{};;;\n", clean.replace(',', ";")),
        clean.replace("x/b", "file,label,split,light\nx/b"),
    ];
    for bytes in texts.map(String::into_bytes).into_iter().chain([utf16]) {
        let dataset = read_file("list.csv", &bytes).unwrap();
        assert_eq!(
            listed(&dataset),
            ["x/a.jpg:007:train", "x/b.jpg:NA:val"],
            "{}",
            bytes.escape_ascii()
        );
        assert_eq!(dataset.attribute_names, ["light"]);
        assert_eq!(dataset.images[1].attributes, ["night"]);
    }
}

#[test]
fn a_row_without_a_file_is_named_and_keeps_its_row_of_embeddings() {
    let dataset = read_file("list.csv", "file,label\n\n,cat\nb.jpg\n").unwrap();
    assert_eq!(
        (listed(&dataset), dataset.images[0].row, dataset.rows),
        (vec!["b.jpg::".into()], 1, 2)
    );
    assert_eq!(dataset.skipped[0].path, "line 3");
}

#[test]
fn a_fault_is_named_with_its_line() {
    for (content, message) in [
        (&b""[..], "list.csv: is empty"),
        (b"a,cat\n", "no header row names a column `file`"),
        (b"photo_no,label\n1,cat\n", "has no column `file`, only photo_no and label"),
        (b"file,label\n", "no rows"),
        (b"file,label\r\n\r\na.jpg,cat,black\r\n", "line 3: 3 cells under 2 column names"),
        (b"file,label\na.jpg,\"cat\nb.jpg,dog\n", "line 2: a quote is not closed"),
        (b"file,label,note\na.jpg,cat,\"big\nb.jpg,dog,small\n", "line 2: a quote is not closed"),
        (b"file,label,Label\na.jpg,cat,dog\n", "two different columns are named `label`"),
        (b"file,label\na.jpg,caf\xe9\n", "line 2: is not UTF-8"),
    ] {
        let error = read_file("list.csv", content).unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
}

#[test]
fn a_list_without_a_header_gives_files_and_labels() {
    for list in ["x/a.jpg 0\nx/b c.jpg 1\n", "x/a.jpg,0\nx/b c.jpg,1\n", "x/a\t0\nx/b c\t1\n"] {
        let files = [&*format!("train.txt <- {list}"), "x/a.jpg", "x/b c.jpg"];
        let dataset = read_tree("train.txt", &files).unwrap();
        assert_eq!(listed(&dataset), ["x/a.jpg:0:", "x/b c.jpg:1:"], "{list}");
    }
}
