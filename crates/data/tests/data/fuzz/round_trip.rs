//! What a writer writes, its reader reads back.

use proptest::collection::vec;
use proptest::sample::select;

use super::*;

#[rustfmt::skip]
const NAMES: [&str; 10] = [
    "cat", "traffic light", "007", "3", "no", "café", "a&b <c>", "tench, Tinca", "=sum", "6\" nail",
];
const SIDE: f32 = 64.0;

/// An image's stem, split, and the class and two opposite corners of each box.
type Sketch = (&'static str, Split, Vec<(usize, [u8; 4])>);

fn sketches() -> impl Strategy<Value = Vec<Sketch>> {
    let object = (0..NAMES.len(), [0..32u8, 0..32u8, 32..64u8, 32..64u8]);
    let stem = select(&["a", "A", "0042", "x y", "v1.2", "é&", "=b", "train"][..]);
    let split = select(vec![Split::Train, Split::Validation, Split::Test]);
    vec((stem, split, vec(object, 1..3)), 1..6)
}

fn build(format: Format, sketches: &[Sketch], has_boxes: bool) -> Dataset {
    let is_relative = matches!(format, Format::Yolo | Format::OpenImages);
    let mut dataset = Dataset { has_boxes, ..Dataset::new("test", format, Path::new("")) };
    dataset.classes = NAMES.map(String::from).into();
    for (stem, split, objects) in sketches {
        let object = |&(class, edges): &(usize, [u8; 4])| {
            let [left, top, right, bottom] = edges.map(f32::from);
            let unit = if is_relative { SIDE } else { 1.0 };
            let rect = Rect { left, top, right, bottom }.relative_to([unit; 2]);
            BoundingBox::new(class, rect)
        };
        let mut labels: Vec<usize> = objects.iter().map(|&(class, ..)| class).collect();
        labels.sort_unstable();
        labels.dedup();
        dataset.images.push(Image {
            path: format!("{stem}.jpg").into(),
            split: Some(split.clone()),
            labels,
            boxes: objects.iter().filter(|_| has_boxes).map(object).collect(),
            space: if is_relative {
                CoordinateSpace::Relative
            } else {
                CoordinateSpace::Declared(SIDE, SIDE)
            },
            ..Image::default()
        });
    }
    dataset
}

fn annotations(dataset: &Dataset, image: &Image) -> String {
    let mut labels: Vec<_> = image.labels.iter().map(|&class| &dataset.classes[class]).collect();
    labels.sort();
    let object = |object: &BoundingBox| {
        (
            &dataset.classes[object.class],
            object.rect.edges().map(|edge| (edge * SIDE).round() as i32),
        )
    };
    format!("{:?} {labels:?} {:?}", image.split, image.boxes.iter().map(object).collect::<Vec<_>>())
}

fn assert_read_back(dataset: &Dataset) {
    let folder = folder_of(&[]);
    let home = folder.path().join("above/around/out");
    let written = write(dataset, &home, Detail::Everything, |_| true).unwrap();
    // Each image holds what should be read about it, wherever it was put.
    for (image, place) in dataset.images.iter().zip(&written.places) {
        crate::write(&home, place.as_ref().unwrap().to_str().unwrap(), annotations(dataset, image));
    }
    let again = read("test", &home.join(written.entry), &ReadOptions::default()).unwrap();
    assert_eq!((again.format, again.images.len()), (dataset.format, dataset.images.len()));
    for image in &again.images {
        assert_eq!(annotations(&again, image), std::fs::read_to_string(again.file(image)).unwrap());
    }
}

#[test]
fn boxes_come_back() {
    use Format::*;
    let formats = select(&[Manifest, Coco, Yolo, Voc, Cvat, OpenImages, ImageFolder][..]);
    for_all((formats, sketches()), |(format, set)| assert_read_back(&build(format, &set, true)));
}

#[test]
fn labels_come_back() {
    use Format::*;
    let formats = select(&[Manifest, Coco, Cvat, OpenImages, ImageFolder][..]);
    for_all((formats, sketches()), |(format, set)| assert_read_back(&build(format, &set, false)));
}
