//! `demo`: the checks of `compare` on generated datasets whose bias is known.

pub(crate) mod project;
mod shapes;
mod spread;

use std::path::Path;

use corpus::features::{Feature, FeatureSet};
use corpus::guard::{Kind, WriteGuard};
use corpus::probes::ProbedCorpus;
use corpus::scan::PREVIEW_SIDE;
use corpus::settings::Settings;
use corpus::staging::StagingDir;
use corpus::{Corpus, Error, ImageId, Mode, Result, RunContext, output};
use data::{Dataset, Format, Image};
use rayon::prelude::*;
use report::Report;
use vision::{Picture, Plane};

use crate::catalogue;
use crate::cli::{Common, Demo};
use crate::reporting::{assemble, tiles};
use shapes::{SHAPES, Style};

const USUAL_CHECKS: [&str; 3] = ["name-that-dataset", "cross-dataset", "leave-one-out"];
const TRAINING_IMAGES: usize = 1500;
const TEST_IMAGES: usize = 600;
const IMAGES: usize = TRAINING_IMAGES + TEST_IMAGES;

pub(crate) fn run(Demo { seeds, save, common }: &Demo, context: &RunContext) -> Result<Report> {
    let usual = USUAL_CHECKS.map(String::from);
    let selection = catalogue::select(
        Mode::Compare,
        if common.only.is_empty() { &usual } else { &common.only },
        &common.skip,
    )?;
    let mut corpus = generate(common, common.seed);
    if let Some(folder) = save {
        write_images(&corpus, folder, context)?;
    }
    corpus.notes.push(
        "These are generated images of the same three shapes. Only the photography differs: \
         studio is large, light and centred on grey; catalog is dark on white; street is \
         anywhere, in clutter."
            .into(),
    );
    let corpus = ProbedCorpus::new(corpus);
    let mut checks = selection.run(&corpus, common.confidence, &context.cancel)?;
    if *seeds > 1 {
        spread::add(&mut checks, &corpus, *seeds, |seed| ProbedCorpus::new(generate(common, seed)));
    }
    if context.wants_page {
        for tile in tiles(&mut checks) {
            tile.jpeg = tile
                .image
                .map(|image| Picture::from_grey(&render(common.seed, image)).preview(PREVIEW_SIDE));
        }
    }
    if let Some(folder) = save.as_deref().and_then(|folder| shlex::try_quote(folder.to_str()?).ok())
    {
        output::tell(&format!(
            "Compare them with: secondpoll compare {folder}/* --features classic --html report.html"
        ));
    }
    let next =
        "secondpoll signoff --demo --out sample   # writes a sample sign-off document".into();
    Ok(Report { next: Some(next), ..assemble("demo", &corpus, checks, None) })
}

fn shape_of(image: ImageId) -> usize {
    image % IMAGES % SHAPES.len()
}

/// Each image has its own random stream, so it can be drawn again alone, on any thread.
fn render(seed: u64, image: ImageId) -> Plane {
    let (_, style) = Style::ALL[image / IMAGES];
    style.render(shape_of(image), &mut learn::random(seed, &image.to_string()))
}

fn generate(common: &Common, seed: u64) -> Corpus {
    let image = |row| {
        let path = format!("{}/{row:04}.png", SHAPES[shape_of(row)]).into();
        Image { path, row, labels: vec![shape_of(row)], ..Image::default() }
    };
    let dataset = |(name, _)| Dataset {
        classes: SHAPES.map(String::from).into(),
        images: (0..IMAGES).map(image).collect(),
        ..Dataset::new(name, Format::Generated, Path::new(name))
    };
    let settings = Settings {
        cost: Some(0.1),
        seed,
        confidence: common.confidence,
        sample: IMAGES,
        rounds: 1,
        test_share: TEST_IMAGES as f64 / IMAGES as f64,
        ..Settings::usual(Mode::Compare, FeatureSet::embedding("pooled HOG"))
    };
    let mut corpus = Corpus::new(Style::ALL.map(dataset).into(), settings);
    let vectors = (0..Style::ALL.len() * IMAGES)
        .into_par_iter()
        .map(|image| shapes::pooled_hog(&render(seed, image)));
    for (image, vector) in vectors.collect::<Vec<_>>().into_iter().enumerate() {
        corpus.features.insert(image, Feature::Embedding, vector);
    }
    corpus
}

fn write_images(corpus: &Corpus, folder: &Path, context: &RunContext) -> Result<()> {
    if let Some(dataset) =
        corpus.datasets.iter().find(|dataset| folder.join(&dataset.name).exists())
    {
        return Err(Error::about(
            &folder.join(&dataset.name),
            "exists already and is left as it is; give --save a new folder",
        ));
    }
    for (dataset, images) in corpus.datasets.iter().zip(&corpus.members) {
        let (mut guard, out) = (WriteGuard::default(), folder.join(&dataset.name));
        guard.declare("--save", Kind::Folder, &out)?;
        let staging = StagingDir::new(&guard, &out, false)?;
        images.par_iter().try_for_each(|&image| {
            staging.save(&corpus.image(image).path, render(corpus.settings.seed, image).to_png())
        })?;
        staging.publish(context)?;
    }
    output::tell(&format!("Wrote the images to {}", folder.display()));
    Ok(())
}
