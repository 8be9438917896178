//! The layouts of folders, and the inventory of their files.

use std::io::Write;

use serde_json::{Value, json};

use super::random_layouts::{encoded, mask, photo};
use super::{Sandbox, files_under, finding_ids};

impl Sandbox {
    /// Writes six images for each template, in which `#` stands for a number. Those after `mask:` are masks.
    fn lay_out(&self, templates: &[&str]) {
        for (group, template) in templates.iter().enumerate() {
            for number in 0..6 {
                let name = template.replace('#', &number.to_string());
                match name.strip_prefix("mask:") {
                    Some(name) => self.write(name, encoded(mask(number), name)),
                    None => self.write(&name, encoded(photo(6 * group + number), &name)),
                }
            }
        }
    }

    /// The dataset as `inspect` reports it, which exits with 3 in doubt.
    #[track_caller]
    fn read_as(&self, line: &str, status: i32) -> Value {
        self.report_with_status(&format!("inspect {line}"), status)["datasets"][0].take()
    }

    /// The dataset as it is read with the flag that its first doubt names.
    #[track_caller]
    fn read_as_suggested(&self) -> Value {
        let doubted = self.read_as("d", 3);
        let open =
            doubted["readings"].as_array().unwrap().iter().find(|one| one["settled"] == false);
        self.read_as(&format!("d {}", open.unwrap()["flag"].as_str().unwrap()), 0)
    }
}

fn lines(template: &str) -> String {
    (0..6).map(|number| template.replace('#', &number.to_string()) + "\n").collect()
}

#[track_caller]
fn assert_two_classes_in_two_splits(read: &Value) {
    assert_eq!(read["classes"], json!({"cat": 12, "dog": 12}), "{read}");
    assert_eq!(read["splits"], json!({"train": 12, "test": 12}), "{read}");
}

fn in_layout(layout: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let parts = [("train", "cat"), ("train", "dog"), ("test", "cat"), ("test", "dog")];
    let names = parts.map(|(split, class)| layout.replace('S', split).replace('C', class));
    sandbox.lay_out(&names.each_ref().map(String::as_str));
    sandbox
}

#[test]
fn usual_layouts_need_no_flag() {
    for layout in ["d/S/S/C/#.png", "d/pets_S/C/#.png", "d/S/C/images/#.png", "d/v2/C/S/#.png"] {
        let read = in_layout(layout).read_as("d", 0);
        assert_two_classes_in_two_splits(&read);
        assert_eq!(read["inventory"], json!({"images": 24, "unexplained": 0}));
    }
}

#[test]
fn a_doubt_names_the_pattern_that_settles_it() {
    for layout in ["d/S_C/#.png", "d/C-S/#.png", "d/S/C.#.png", "d/S/C#_C.png", "d/C/S_#.png"] {
        assert_two_classes_in_two_splits(&in_layout(layout).read_as_suggested());
    }
    let sandbox = Sandbox::new();
    sandbox.lay_out(&["d/art/cat/#.png", "d/art/dog/#.png", "d/web/cat/#.png", "d/web/dog/#.png"]);
    assert_eq!(sandbox.read_as_suggested()["classes"], json!({"cat": 12, "dog": 12}));
    let read = sandbox.read_as("d --layout '{source}/{label}/*'", 0);
    assert_eq!(read["attributes"], json!(["source"]));
    let read = sandbox.read_as("d --layout 'art/{label}/*'", 0);
    assert_eq!(read["inventory"]["outside the layout"], 12);
    sandbox.assert_refused("inspect d --layout '{label}/*'", "no image fits");

    for odd in ["d/test/other/#.png", "d/scratch/cat/#.png", "d/train/#.png"] {
        let sandbox = in_layout("d/S/C/#.png");
        sandbox.lay_out(&[odd]);
        sandbox.read_as("d", 3);
    }
}

#[test]
fn lists_beside_the_folders_give_splits_and_labels() {
    let sandbox = in_layout("d/images/C/S#x.png");
    for split in ["train", "test"] {
        let rows = lines(&format!("cat/{split}#x")) + &lines(&format!("dog/{split}#x"));
        sandbox.write(format!("d/meta/{split}.txt"), rows);
    }
    assert_two_classes_in_two_splits(&sandbox.read_as("d", 0));
    sandbox.write("d/fold2/train.txt", lines("cat/test#x"));
    sandbox.read_as("d", 3);

    let sandbox = Sandbox::new();
    sandbox.lay_out(&["d/train/cat/#.png", "d/train/dog/#.png", "d/test/a#.png", "d/test/b#.png"]);
    sandbox.write("d/sample_submission.csv", format!("id,label\n{}", lines("a#,cat")));
    assert_eq!(sandbox.read_as("d", 0)["classes"], json!({"cat": 6, "dog": 6}));
    sandbox.write("d/test.csv", format!("id,animal\n{}{}", lines("a#,cat"), lines("b#,dog")));
    assert_eq!(sandbox.read_as("d", 3)["inventory"]["unexplained"], 1);
    std::fs::remove_file(sandbox.path("d/test.csv")).unwrap();
    sandbox.write("d/train.txt", lines("cat/#.png 1") + &lines("dog/#.png 0"));
    sandbox.write("d/test.txt", lines("a#.png 1") + &lines("b#.png 0"));
    assert_two_classes_in_two_splits(&sandbox.read_as("d", 0));
}

#[test]
fn masks_are_never_photos() {
    let layouts: [(&[&str], u64, u64); 6] = [
        (&["d/val_images/#.jpg", "d/val_masks/#.jpg"], 6, 6),
        (&["d/Imgs/p#.jpg", "mask:d/Imgs/p#.png"], 6, 6),
        (
            &[
                "d/train/good/#.png",
                "d/test/good/#.png",
                "d/test/cut/#.png",
                "mask:d/ground_truth/cut/#_mask.png",
            ],
            18,
            6,
        ),
        (&["d/c#f/images/c#f.png", "mask:d/c#f/masks/one.png", "mask:d/c#f/masks/two.png"], 6, 12),
        (
            &[
                "d/JPEGImages/#.jpg",
                "mask:d/SegmentationClass/#.png",
                "d/SegmentationClassVisualization/#.jpg",
            ],
            6,
            6,
        ),
        (&["d/images/#.jpg", "mask:d/Umrisse/#.jpg"], 6, 6),
    ];
    for (templates, images, mask_files) in layouts {
        let sandbox = Sandbox::new();
        sandbox.lay_out(templates);
        let read = sandbox.read_as("d", 0);
        let counts = [&read["images"], &read["masks"], &read["inventory"]["masks"]];
        assert_eq!(counts, [images, 6, mask_files], "{templates:?}");
    }
}

#[test]
fn versions_of_one_image_are_noticed() {
    let sandbox = Sandbox::new();
    sandbox.lay_out(&["d/00#cell.png", "mask:d/00#dots.png"]);
    assert_eq!(sandbox.read_as("d", 0)["masks"], 6);

    let sandbox = Sandbox::new();
    sandbox.lay_out(&["d/#.png", "d/#_predict.png"]);
    assert_eq!(sandbox.read_as_suggested()["images"], 6);

    let sandbox = Sandbox::new();
    sandbox.lay_out(&["d/eye#.jpg", "mask:d/eye#_1stHO.png", "mask:d/eye#_2ndHO.png"]);
    assert_eq!(sandbox.read_as_suggested()["inventory"]["masks"], 6);

    let sandbox = Sandbox::new();
    sandbox.lay_out(&["d/clean/#.png"]);
    sandbox.lay_out(&["d/noisy/#.bmp"]);
    sandbox.read_as("d", 3);
}

#[test]
fn a_table_that_cannot_be_joined_is_unexplained() {
    for (file, text) in [
        (
            "d/parts.yaml",
            "train: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15]\ntest: [16, 17, 18]".into(),
        ),
        ("d/test.txt", lines("elsewhere/x#.jpg") + &lines("elsewhere/y#.jpg") + "z.jpg"),
        ("d/grades.txt", lines("cat/a#.png 0.# mono") + &lines("dog/b#.png 0.# poly")),
    ] {
        let sandbox = Sandbox::new();
        let folders = if file == "d/grades.txt" {
            ["d/cat/a#.png", "d/dog/b#.png"]
        } else {
            ["d/cat/#.png", "d/dog/#.png"]
        };
        sandbox.lay_out(&folders);
        sandbox.write(file, text);
        let flags = if file == "d/grades.txt" { "--layout '*/*'" } else { "" };
        sandbox.read_as(&format!("d {flags}"), 3);
    }
}

#[test]
fn the_user_says_which_files_are_masks() {
    let sandbox = Sandbox::new();
    sandbox.lay_out(&["d/photo/#.png", "mask:d/sketch/#.png"]);
    assert_eq!(sandbox.read_as_suggested()["classes"], json!({"photo": 6, "sketch": 6}));
    assert_eq!(sandbox.read_as("d --masks 'sketch/{stem}.png'", 0)["masks"], 6);
    sandbox.assert_refused("inspect d --masks 'drawn/{stem}.png'", "no file fits");

    let sandbox = Sandbox::new();
    sandbox.lay_out(&[
        "d/images/#.jpg",
        "mask:d/mask/#_mask.png",
        "mask:d/1st_manual/#_manual1.png",
    ]);
    let inventory = &sandbox.read_as_suggested()["inventory"];
    assert_eq!([&inventory["masks"], &inventory["masks outside --masks"]], [6, 6]);

    let sandbox = in_layout("d/S/C/#.png");
    sandbox.lay_out(&["mask:elsewhere/dog/test-7#7.png"]);
    let read = sandbox.read_as("d --masks 'elsewhere/{label}/{split}-7{stem}7.png'", 0);
    assert_eq!(read["masks"], 6);
}

#[test]
fn every_file_has_one_role_in_a_folder_and_in_an_archive() {
    let sandbox = in_layout("d/images/S/C/#.png");
    sandbox.lay_out(&["mask:d/masks/train/cat/#.png"]);
    for (file, text) in [("README.md", "Pets"), ("run.py", "0"), (".env", "0"), ("index.bin", "0")]
    {
        sandbox.write(format!("d/{file}"), text);
    }
    let mut zip = zip::ZipWriter::new(std::fs::File::create(sandbox.path("d.zip")).unwrap());
    for file in files_under(&sandbox.path("d")) {
        let name = file.strip_prefix(sandbox.path("d")).unwrap().to_str().unwrap();
        zip.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
        zip.write_all(&std::fs::read(&file).unwrap()).unwrap();
    }
    zip.finish().unwrap();
    for source in ["d", "d.zip"] {
        let report = sandbox.report(&format!("audit {source} --only files"));
        assert_eq!(finding_ids(&report), ["files/unread-others"]);
        let roles = json!({
            "images": 24, "masks": 6, "documentation": 1, "code": 1, "hidden and system files": 1,
            "unexplained": 1,
        });
        assert_eq!(report["datasets"][0]["inventory"], roles);
        assert_eq!(report["datasets"][0]["masks"], 6);
    }
}

#[test]
fn the_suggested_lists_replace_the_folders_splits_in_trust_too() {
    let sandbox = in_layout("d/S/C/S#x.png");
    let both =
        |split: &str| lines(&format!("cat/{split}#x.png")) + &lines(&format!("dog/{split}#x.png"));
    sandbox.write("d/train.txt", both("train") + &lines("cat/test#x.png"));
    sandbox.write("d/test.txt", lines("dog/test#x.png"));
    assert_eq!(sandbox.read_as_suggested()["splits"], json!({"train": 18, "test": 6}));

    sandbox.write("p.csv", format!("file,prediction\n{}", lines("dog/test#x.png,dog")));
    let stated = "--layout '*/{label}/*' --metadata d/train.txt --metadata d/test.txt";
    let report = sandbox.report(&format!("trust p.csv --data d {stated} --only score"));
    assert_eq!(report["datasets"][0]["images"], 6);
}

#[test]
fn a_doubt_about_the_training_set_blocks_a_pass() {
    let sandbox = Sandbox::new();
    sandbox.photos("seen", 20, super::scenes::USUAL);
    sandbox.table("p.csv", "label,prediction", &[("a,a", 100), ("b,b", 100)]);
    sandbox
        .write("seen/train.txt", lines("elsewhere/a#.jpg") + &lines("elsewhere/b#.jpg") + "c.jpg");
    let report = sandbox.report_with_status("trust p.csv --train seen --max-error 10%", 3);
    assert!(report["checks"]["verdict"]["values"]["blockers"].to_string().contains("In --train"));
}

#[test]
fn metadata_under_unusual_headings_is_joined_by_its_cells() {
    let sandbox = Sandbox::new();
    sandbox.lay_out(&["d/images/P-00#.png"]);
    sandbox.write("d/facts.csv", format!("patientid,offset,finding\n{}", lines("P-00#,1#,mass")));
    assert_eq!(sandbox.read_as("d", 3)["classes"], json!({}));
    let read = sandbox.read_as("d --metadata d/facts.csv --label finding", 0);
    assert_eq!(read["classes"], json!({"mass": 6}));
}

#[test]
fn a_gif_with_tinted_black_and_white_is_a_binary_mask() {
    let sandbox = Sandbox::new();
    sandbox.lay_out(&["d/images/#.png", "mask:p/#.png"]);
    for number in 0..6 {
        let tinted =
            |x, y| if mask(number)[(x, y)].0 == [0] { [4, 2, 4] } else { [252, 254, 252] }.into();
        sandbox.write(
            format!("d/masks/{number}.gif"),
            encoded(image::RgbImage::from_fn(24, 24, tinted), "a.gif"),
        );
    }
    let score = sandbox.report("trust p --data d --only score");
    assert_eq!(super::values(&score, "score")["miou"]["value"], 1.0);
}

#[test]
fn annotated_images_are_found_anywhere_and_missing_ones_are_not_counted() {
    let sandbox = Sandbox::new();
    sandbox.lay_out(&["d/Fotos/raw/#.jpg"]);
    for (class, left) in [("nut", 1), ("bolt", 9)] {
        for number in 0..6 {
            let corners = format!("<xmin>{left}</xmin><ymin>1</ymin><xmax>20</xmax><ymax>8</ymax>");
            let object = format!("<object><name>{class}</name><bndbox>{corners}</bndbox></object>");
            sandbox.write(
                format!("d/labels/{class}/{number}.xml"),
                format!("<annotation>{object}</annotation>"),
            );
        }
    }
    let read = sandbox.read_as("d", 0);
    assert_eq!([&read["images"], &read["boxes"], &read["inventory"]["unexplained"]], [6, 12, 0]);

    sandbox.write("m.csv", format!("file,label\n{}gone.jpg,a", lines("d/Fotos/raw/#.jpg,a")));
    let read = sandbox.read_as("m.csv", 0);
    assert_eq!([&read["images"], &read["inventory"]["images"]], [6, 6]);
    assert_eq!(read["skipped"][0]["path"], "gone.jpg");
}
