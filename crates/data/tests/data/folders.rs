use super::*;

#[test]
fn each_layout_gives_its_classes_and_splits() {
    for layout in [
        &["a.jpg::", "train.jpg::"][..],
        &["cat/a.JPEG:cat:", "dog/b.tif:dog:", "loose.png::"],
        &["bus/a.jpg:bus:", "car/a.jpg:car:", "train/a.jpg:train:"],
        &["car/a.jpg:car:", "train/a.jpg:train:"],
        &["bullet_train/a.jpg:bullet_train:", "test tube/a.jpg:test tube:"],
        &["Training/cat/a.jpg:cat:train", "test_set/cat/b.jpg:cat:test", "valid/dog/c.jpg:dog:val"],
        &[
            "test/car/a.jpg:car:test",
            "test/train/a.jpg:train:test",
            "train/train/a.jpg:train:train",
        ],
        &["cat/test/a.jpg:cat:test", "cat/train/a.jpg:cat:train", "dog/train/a.jpg:dog:train"],
        &["extra/cat/a.jpg:cat:extra", "train/cat/a.jpg:cat:train"],
        &["test/a.jpg::test", "train/cat/a.jpg:cat:train", "train/dog/a.jpg:dog:train"],
        &["export/images/cat/a.jpg:cat:", "export/images/dog/a.jpg:dog:"],
        &["train/images/a.jpg::train", "val2017/images/a.jpg::val"],
        &["cat/2020/a.jpg:cat:", "dog/2021/a.jpg:dog:"],
        &["TestData/cat/a.jpg:cat:test", "TrainDataset/cat/a.jpg:cat:train"],
        &["extra/a.jpg::extra", "train/cat/a.jpg:cat:train", "unlabeled/a.jpg::unlabeled"],
        &["cat/a.jpg:cat:", "cat/more/a.jpg:cat:"],
    ] {
        let files: Vec<&str> = layout.iter().map(|line| line.split(':').next().unwrap()).collect();
        let dataset = read("test", folder_of(&files).path(), &ReadOptions::default()).unwrap();
        assert_eq!(listed(&dataset), layout);
    }
}

#[test]
fn litter_is_no_image_and_other_files_are_counted() {
    let folder = folder_of(&[
        "cat/a.jpg",
        "cat/._a.jpg",
        "cat/Thumbs.db",
        ".DS_Store",
        "__MACOSX/cat/a.jpg",
        ".ipynb_checkpoints/a.jpg",
        "notes.txt",
        "dog/b.heic",
    ]);
    write(folder.path(), "dog/download", b"\x89PNG\r\n\x1a\n");
    let dataset = read("test", folder.path(), &ReadOptions::default()).unwrap();
    assert_eq!(listed(&dataset), ["cat/a.jpg:cat:", "dog/b.heic:dog:", "dog/download:dog:"]);
    let counts = dataset.inventory.counts();
    assert_eq!([counts["images"], counts["hidden and system files"]], [3, 5]);
    assert_eq!(counts.values().sum::<usize>(), 9);
}

#[test]
fn masks_beside_images_are_no_class_but_masks_alone_may_be() {
    let read = |files: &[&str]| {
        listed(&read("test", folder_of(files).path(), &ReadOptions::default()).unwrap())
    };
    assert_eq!(read(&["images/a.jpg", "masks/a.png"]), ["images/a.jpg::"]);
    assert_eq!(read(&["bare/a.jpg", "mask/a.jpg"]), ["bare/a.jpg:bare:", "mask/a.jpg:mask:"]);
}

#[test]
#[cfg(unix)]
fn links_are_followed_once() {
    let folder = folder_of(&["data/cat/a.jpg", "elsewhere/b.jpg"]);
    let root = folder.path().join("data");
    for (target, link) in [
        ("cat", "alias"),
        ("..", "cat/loop"),
        ("..", "up"),
        ("../elsewhere", "dog"),
        ("gone", "cat/c.jpg"),
    ] {
        std::os::unix::fs::symlink(target, root.join(link)).unwrap();
    }
    let dataset = read("test", &root, &ReadOptions::default()).unwrap();
    assert_eq!(listed(&dataset), ["cat/a.jpg:cat:", "dog/b.jpg:dog:"]);
    assert_eq!(dataset.skipped[0].path, "cat/c.jpg");
}
