//! `train`: a classifier as ONNX, with its predictions in the form that `trust` reads.

use corpus::guard::resolved;
use corpus::loading::{self, Loader};
use corpus::settings::Settings;
use corpus::staging::StagingDir;
use corpus::{Corpus, ImageId, Mode, Need, Pool, Result, RunContext};
use learn::argmax;
use model::{Classifier, Embedder, Normalisation};
use remedies::training::{self, Groups, PredictedClasses, Trained};
use report::Report;
use words::{count, quoted};

use super::gate;
use crate::cli::remedies::Train;
use crate::reporting::assemble;

const MODEL: &str = "model.onnx";
const PREDICTIONS: &str = "predictions.csv";

pub(super) fn run(options: &Train, context: &RunContext) -> Result<Report> {
    let Train { destination, input, features, common, .. } = options;
    let sources = loading::sources(&[&options.data[..], options.adapt.as_slice()].concat())?;
    let loader =
        Loader::new(&sources, input.config(), features.config(), common.config(), context)?
            .describing(&options.describing.config(), &options.by)?;
    let staging = StagingDir::new(&context.guard, &destination.out, common.force)?;
    let (datasets, _, notes) = loader.read()?;
    // The images of --adapt need no labels.
    datasets[..options.data.len()].iter().try_for_each(gate::ensure_settled)?;
    if loader.describer.is_some() {
        loader.ensure_images(&datasets)?;
    }
    let features = loader.required_features(&datasets)?;
    let settings = Settings { sample: options.sample, ..loader.settings(Mode::Train, &features) };
    let (backbone, need) =
        (features.backbone()?, Need { pool: Pool::Sample, features: features.set().parts });
    let mut corpus = Corpus::new(datasets, settings);
    corpus.notes = notes;
    let scan = loader.fill(&mut corpus, features, &[need])?;
    note_unused(&mut corpus, options.data.len());

    let Trained { classes, rows, held_out, field, left_out, groups, outcome } = training::train(
        &corpus,
        options.data.len(),
        &options.config(),
        loader.describer.as_deref(),
    )?;
    let names: Vec<&String> = classes.iter().map(|&class| &corpus.classes()[class]).collect();
    staging.save(
        MODEL,
        Classifier { classes: serde_json::json!(names).to_string(), rows: &rows }
            .to_onnx(backbone.as_ref())?,
    )?;
    let exported = backbone
        .map(|_| Embedder::onnx(&staging.folder().join(MODEL), Normalisation::IMAGENET))
        .transpose()?;
    for (name, mut predicted) in [(PREDICTIONS, held_out), ("field.csv", field)]
        .into_iter()
        .filter(|(_, predicted)| !predicted.is_empty())
    {
        let images: Vec<ImageId> = predicted.iter().map(|&(image, _)| image).collect();
        match &exported {
            // Training saw 8-bit embeddings, so the answers of the exported floats may differ.
            Some(model) => predicted
                .iter_mut()
                .zip(loader.outputs(&corpus, &images, model)?)
                .for_each(|((_, class), scores)| *class = classes[argmax(&scores)]),
            None => {
                let features = corpus.features.matrix(&corpus.settings.features.parts, &images);
                let values: Vec<f32> = features.rows().flatten().copied().collect();
                staging.make(name.replace(".csv", ".npy").as_ref(), |path| {
                    std::fs::write(path, data::to_npy(features.column_count(), &values)?)
                })?;
            }
        }
        staging.save(name, sheet(&corpus, &predicted, groups.as_ref()))?;
    }
    if !left_out.is_empty() {
        staging.save("leave-one-out.csv", sheet(&corpus, &left_out, groups.as_ref()))?;
    }
    staging.publish(context)?;
    let input = if exported.is_some() {
        "an image"
    } else {
        "rows of features, such as those in predictions.npy"
    };
    corpus
        .notes
        .push(format!("Wrote {}, which takes {input}.", destination.out.join(MODEL).display()));
    let next = options.adapt.is_none().then(|| {
        let by = if groups.is_some() { "label,group" } else { "source" };
        format!("secondpoll trust {} --by {by}", quoted(&destination.out.join(PREDICTIONS)))
    });
    Ok(Report {
        next,
        ..assemble(
            Mode::Train.name(),
            &corpus,
            vec![training::INFO.report(outcome.covering(corpus.coverage(&[Pool::Sample])))],
            scan,
        )
    })
}

fn note_unused(corpus: &mut Corpus, sources: usize) {
    for dataset in 0..corpus.datasets.len() {
        let (all, sample) =
            (corpus.members[dataset].len(), &corpus.pools.get(Pool::Sample)[dataset]);
        let unlabelled = sample
            .iter()
            .filter(|&&image| dataset < sources && corpus.main_class(image).is_none())
            .count();
        let notes = [
            (sample.len() < all)
                .then(|| format!("Used a sample of {} (--sample).", count(sample.len(), "image"))),
            (unlabelled > 0).then(|| {
                format!("Left out {} without a label, or with several.", count(unlabelled, "image"))
            }),
            corpus.datasets[dataset]
                .has_boxes
                .then(|| "An image's label is the class of its largest box.".into()),
        ];
        corpus.datasets[dataset].notes.extend(notes.into_iter().flatten());
    }
}

fn sheet(corpus: &Corpus, predicted: &PredictedClasses, groups: Option<&Groups>) -> Vec<u8> {
    let row = |&(image, answer): &(ImageId, usize)| {
        let (dataset, name) = (&corpus.datasets[corpus.dataset_of(image)], |class: usize| {
            corpus.classes()[class].clone()
        });
        let file = match dataset.has_images {
            true => resolved(&corpus.file(image)).to_string_lossy().into(),
            false => format!("{}/{}", dataset.name, corpus.path(image)),
        };
        let group = groups.map(|groups| groups.name_of(image).unwrap_or_default().to_owned());
        let cells = [
            file,
            dataset.name.clone(),
            corpus.main_class(image).map(name).unwrap_or_default(),
            name(answer),
        ];
        Vec::from_iter(cells.into_iter().chain(group))
    };
    let header =
        ["file", "source", "label", "prediction"].into_iter().chain(groups.map(|_| "group"));
    data::sheet(
        b',',
        [header.map(String::from).collect()].into_iter().chain(predicted.iter().map(row)),
    )
}
