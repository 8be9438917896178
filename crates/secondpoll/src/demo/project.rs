//! A generated project to sign off: a shape classifier whose test set flatters it.

use std::path::{Path, PathBuf};

use corpus::guard::{Kind, WriteGuard};
use corpus::staging::StagingDir;
use corpus::{Result, RunContext};
use learn::{Matrix, Probe};
use vision::{Picture, Plane};

use super::shapes::{SHAPES, Style, pooled_hog};
use crate::cli::PROJECT_FILE;

/// The images of each style.
const TRAINING: [usize; 3] = [300, 300, 300];
const TEST: [usize; 3] = [300, 300, 150];
const FIELD: [usize; 3] = [150, 150, 300];
/// Test images that are also in training.
const LEAKED: usize = 45;

const SETTINGS: &str = r#"# A generated example. The field has more street scenes than the test set.
version = 1
data = "data"
predictions = "test.csv"
field = "field.csv"

[document]
title = "The shape classifier, release 1"
model = "A logistic regression on gradient histograms"
intended-use = "To sort photos of parts into discs, squares and triangles"
population = "Photos from the studio, the catalogue and the street"
reference-standard = "The shape that was drawn"
signers = ["Model owner", "Head of quality"]

[trust]
max-error = "25%"
by = ["style"]
adjust = ["style"]
"#;

#[derive(Clone)]
struct Drawn {
    style: &'static str,
    shape: usize,
    pixels: Plane,
}

fn draw(name: &str, counts: [usize; 3]) -> Vec<Drawn> {
    let mut random = learn::random(0, name);
    let styles = Style::ALL
        .into_iter()
        .zip(counts)
        .flat_map(|(style, count)| (0..count).map(move |number| (style, number % SHAPES.len())));
    styles
        .map(|((style, kind), shape)| Drawn {
            style,
            shape,
            pixels: kind.render(shape, &mut random),
        })
        .collect()
}

/// Gives the project's file. One that was generated before is used as it is.
pub(crate) fn write(out: &Path, context: &RunContext) -> Result<PathBuf> {
    let (folder, mut guard) = (out.join("example"), WriteGuard::default());
    if folder.join(PROJECT_FILE).is_file() {
        return Ok(folder.join(PROJECT_FILE));
    }
    guard.declare("--out", Kind::Folder, &folder)?;
    let staging = StagingDir::new(&guard, &folder, false)?;
    let (mut training, test) = (draw("training", TRAINING), draw("test", TEST));
    training.extend_from_slice(&test[test.len() - LEAKED..]);
    let features =
        |images: &[Drawn]| Matrix::from_rows(images.iter().map(|image| pooled_hog(&image.pixels)));
    let model = Probe::Logistic.fit(
        features(&training),
        &Vec::from_iter(training.iter().map(|image| image.shape)),
        1.0,
    );
    for (part, images) in [("train", training), ("test", test), ("field", draw("field", FIELD))] {
        let mut rows = vec![["file", "style", "prediction"].map(String::from)];
        for (number, (image, answer)) in
            images.iter().zip(model.predict(&features(&images))).enumerate()
        {
            // A name that counted up would pass for the frames of a video.
            let name = corpus::cache::key_of(format!("{part}{number}").as_bytes())[..5]
                .iter()
                .map(|byte| format!("{byte:02x}"))
                .collect::<String>();
            let file = match part {
                "field" => format!("field/{name}.png"),
                _ => format!("data/{part}/{}/{name}.png", SHAPES[image.shape]),
            };
            staging.save(&file, Picture::from_grey(&image.pixels).to_png())?;
            rows.push([file, image.style.into(), SHAPES[answer].into()]);
        }
        if part != "train" {
            staging.save(format!("{part}.csv"), data::sheet(b',', rows))?;
        }
    }
    staging.save(PROJECT_FILE, SETTINGS)?;
    staging.publish(context)?;
    Ok(folder.join(PROJECT_FILE))
}
