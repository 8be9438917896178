use secondpoll_data::{BoxFormat, CoordinateSpace, Format, RunOrder};

use super::*;

/// A blank image in the plainest format that states its size.
fn image(name: &str, [width, height]: [usize; 2]) -> String {
    format!("{name} <- P2 {width} {height} 1 {}", "0 ".repeat(width * height))
}

fn with_table(table: &str, size: [usize; 2]) -> TempDir {
    let [a, b] = ["train/a.pgm", "train/b.pgm"].map(|name| image(name, size));
    tree(&[&format!("train.csv <- {table}"), &a, &b])
}

fn read_in(folder: &TempDir, start: &str, options: ReadOptions) -> Dataset {
    read("test", &folder.path().join(start), &options).unwrap()
}

#[test]
fn every_spelling_of_a_box_gives_the_same_objects_from_the_file_and_from_its_folder() {
    for table in [
        "image_id,class,bbox\na,cat,\"[30, 2, 8, 6]\"\na,dog,\"[1, 4, 2, 16]\"\n",
        "image_id,class,bbox\na,cat,30 2 38 8\na,dog,1 4 3 20\n",
        "file,label,X Min,Y Min,X Max,Y Max\na.pgm,cat,30,2,38,8\na.pgm,dog,1,4,3,20\n",
        "file,name,x,y,w,h\na.pgm,cat,30,2,8,6\na.pgm,dog,1,4,2,16\n",
        "file,name,x,y,width,height\na.pgm,cat,34,5,8,6\na.pgm,dog,2,12,2,16\n",
        "patientId;label;cx;cy;w;h\na;cat;34;5;8;6\na;dog;2;12;2;16\n",
        "label_name,bbox_x,bbox_y,bbox_width,bbox_height,image_name\ncat,30,2,8,6,a.pgm\ndog,1,4,2,16,a.pgm\n",
        "file,class,x1,y1,x2,y2,x3,y3,x4,y4\na.pgm,cat,30,5,34,2,38,5,34,8\na.pgm,dog,1,4,3,4,3,20,1,20\n",
        "file,labels,boxes\na.pgm,\"['cat', 'dog']\",\"[[30, 2, 38, 8], [1, 4, 3, 20]]\"\n",
        "file,annotations\na.pgm,\"[{'x': 30, 'y': 2, 'width': 8, 'height': 6, 'label': 'cat'}, {'x': 1, 'y': 4, 'width': 2, 'height': 16, 'label': 'dog'}]\"\n",
        "file,objects\na.pgm,\"{'bbox': [[30, 2, 8, 6], [1, 4, 2, 16]], 'category': ['cat', 'dog']}\"\n",
        "train/a.pgm,30,2,38,8,cat\ntrain/a.pgm,1,4,3,20,dog\n",
    ] {
        let folder = with_table(table, [40, 20]);
        for start in ["train.csv", ""] {
            let dataset = read_in(&folder, start, ReadOptions::default());
            assert_eq!(boxes(&dataset), ["cat 30 2 38 8", "dog 1 4 3 20"], "{start}: {table}");
            assert_eq!((dataset.images.len(), dataset.has_images), (1, true), "{table}");
            assert_eq!(open_flags(&dataset), [""; 0], "{table}");
            assert_eq!(boxes(&written_back(&dataset).1), boxes(&dataset));
        }
    }
}

#[test]
fn a_box_that_fits_in_two_ways_stays_open_until_the_flag_settles_it() {
    let folder = with_table("image_id,bbox\na,1 2 8 9\nb,\n", [40, 20]);
    let open = read_in(&folder, "train.csv", ReadOptions::default());
    assert_eq!(boxes(&open), ["object 1 2 8 9"]);
    assert_eq!(open_flags(&open), ["--data-box-format xywh"]);
    let options = ReadOptions { box_format: Some(BoxFormat::Xywh), ..ReadOptions::default() };
    let stated = read_in(&folder, "train.csv", options);
    assert_eq!((boxes(&stated), stated.doubts().count()), (vec!["object 1 2 9 11".into()], 0));
    assert_eq!(listed(&stated), ["train/a.pgm:object:", "train/b.pgm::"]);
}

#[test]
fn shares_of_the_image_are_recognised_and_written_back() {
    let folder = with_table("file,cls,x,y,w,h\na.pgm,3,0.75,0.5,0.5,0.8\n", [40, 20]);
    let dataset = read_in(&folder, "", ReadOptions::default());
    for dataset in [&written_back(&dataset).1, &dataset] {
        assert_eq!(boxes(dataset), ["3 0.5 0.1 1 0.9"]);
        assert_eq!(dataset.images[0].space, CoordinateSpace::Relative);
    }
}

#[test]
fn the_place_of_a_tile_in_a_slide_is_no_box() {
    let table = "file,label,x,y,w,h\na.pgm,cat,400,0,40,20\nb.pgm,dog,440,20,40,20\n";
    let dataset = read_in(&with_table(table, [40, 20]), "train.csv", ReadOptions::default());
    assert_eq!((dataset.has_boxes, dataset.attribute_names.len()), (false, 4));
}

#[test]
fn a_column_that_may_hold_the_classes_is_a_doubt() {
    let rows = "a,3,3,9,9,ripe\na,1,1,5,5,raw\n".repeat(2);
    let folder = with_table(&format!("id,x1,y1,x2,y2,state\n{rows}"), [40, 20]);
    let open = read_in(&folder, "train.csv", ReadOptions::default());
    assert_eq!((open_flags(&open), open.classes.len()), (vec!["--label state"], 2));
    for (label, classes) in [("state", 2), ("none", 1)] {
        let options = ReadOptions { label: Some(label.into()), ..ReadOptions::default() };
        let stated = read_in(&folder, "train.csv", options);
        assert_eq!((stated.doubts().count(), stated.classes.len()), (0, classes));
    }
}

#[test]
fn run_lengths_give_the_same_mask_whichever_way_they_go() {
    // Columns 2 to 5 and rows 1 to 3 of an image that is 11 wide and 6 high.
    let expected = [vec![[13, 16], [19, 22], [25, 28], [31, 34]]];
    for table in [
        "ImageId,ClassId,EncodedPixels\na.pgm,1,14 3 20 3 26 3 32 3\nb.pgm,1,\n",
        "ImageId_ClassId,EncodedPixels\na.pgm_1,14 3 20 3 26 3 32 3\na.pgm_2,\nb.pgm_1,\n",
        "ImageId,ClassId,EncodedPixels\na,1,13 3 3 3 3 3 3 3\nb,1, -1\n",
        "id,class,segmentation\na,1,14 4 25 4 36 4\nb,1,\n",
    ] {
        let folder = with_table(table, [11, 6]);
        let dataset = read_in(&folder, "", ReadOptions::default());
        for dataset in [&written_back(&dataset).1, &dataset] {
            assert_eq!(boxes(dataset), ["1 2 1 6 4"], "{table}");
            assert_eq!(spans(dataset, [11, 6]), expected, "{table}");
            assert_eq!((dataset.images[1].labels.len(), dataset.doubts().count()), (0, 0));
        }
    }
}

#[test]
fn the_direction_of_runs_in_a_square_stays_open() {
    let folder = with_table("id,rle\na,2 3 8 3\n", [6, 6]);
    let open = read_in(&folder, "train.csv", ReadOptions::default());
    assert_eq!(boxes(&open), ["object 0 1 2 4"]);
    assert_eq!(open_flags(&open), ["--run-order rows"]);
    let options = ReadOptions { run_order: Some(RunOrder::Rows), ..ReadOptions::default() };
    assert_eq!(boxes(&read_in(&folder, "train.csv", options)), ["object 1 0 4 2"]);
}

#[test]
fn run_lengths_without_an_image_size_are_unexplained() {
    let dataset = read_file("t.csv", "ImageId,EncodedPixels\na.jpg,1 2\n").unwrap();
    assert_eq!(left_out(&dataset), ["1 run lengths for an image of unknown size?"]);
}

#[test]
fn roboflows_tables_are_read_from_their_folder_with_their_splits_and_negatives() {
    let header = "filename,width,height,class,xmin,ymin,xmax,ymax\n\n";
    let tensorflow = ["a.jpg,9,9,cat,1,2,3,4", "c.jpg,9,9,dog,5,6,7,8"];
    let tensorflow = tensorflow.map(|row| format!("{header}{row}"));
    let retinanet = ["a.jpg,1,2,3,4,cat", "c.jpg,5,6,7,8,dog"].map(String::from);
    for [train, valid] in [tensorflow, retinanet] {
        let train = format!("train/_annotations.csv <- {train}");
        let valid = format!("valid/_annotations.csv <- {valid}");
        let files = [&train, &valid, "train/a.jpg", "train/b.jpg", "valid/c.jpg"];
        let dataset = read_tree("", &files).unwrap();
        let expected = ["train/a.jpg:cat:train", "train/b.jpg::train", "valid/c.jpg:dog:val"];
        assert_eq!(listed(&dataset), expected);
        assert_eq!(boxes(&dataset), ["cat 1 2 3 4", "dog 5 6 7 8"]);
        assert_eq!(dataset.sources.len(), 2);
    }
    let files = ["test/_classes.csv <- filename, cat, dog\na.jpg, 1, 1\n", "test/a.jpg"];
    assert_eq!(listed(&read_tree("", &files).unwrap()), ["test/a.jpg:cat+dog:test"]);
}

#[test]
fn a_copy_of_a_table_adds_no_images_and_is_not_claimed() {
    let table = "file,class,x1,y1,x2,y2\na.jpg,cat,1,2,3,4";
    let files = [&*format!("train.csv <- {table}"), &format!("all.csv <- {table}"), "a.jpg"];
    let dataset = read_tree("", &files).unwrap();
    assert_eq!((listed(&dataset), dataset.sources.len()), (vec!["a.jpg:cat:train".into()], 1));
}

#[test]
fn predictions_and_boxes_without_classes_leave_class_folders_as_they_are() {
    for table in [
        "t.csv <- file,class,score,x1,y1,x2,y2\na.jpg,cat,0.9,1,2,3,4\n",
        "t.csv <- file,x1,y1,x2,y2\na.jpg,1,2,3,4\nb.jpg,1,2,3,4\n",
    ] {
        let dataset = read_tree("", &[table, "cat/a.jpg", "dog/b.jpg"]).unwrap();
        assert_eq!(dataset.format, Format::Folders, "{table}");
    }
}

#[test]
fn objects_in_an_unknown_form_never_become_classes() {
    let labels = r#"[{"name": "a.jpg", "labels": [{"kind": "car", "outline": [1, 2]}]}]"#;
    let error = read_file("all.json", labels).unwrap_err().to_string();
    assert!(error.contains("`labels` holds objects in an unknown form"), "{error}");
    let dataset = read_file("all.json", labels.replace("labels", "annotations")).unwrap();
    assert_eq!(left_out(&dataset), ["1 cells of shapes in an unknown form?"]);
}

#[test]
fn several_columns_of_numbers_in_a_list_are_a_doubt() {
    let dataset = read_file("list.txt", "a.jpg 7 1\nb.jpg 9 2\n").unwrap();
    assert_eq!(open_flags(&dataset), ["--label label"]);
}
