//! The copies and leaks among some of a dataset's images, which `secondpoll.ray` puts together.

use corpus::features::ImageId;
use corpus::loading::{self, FeatureSource};
use corpus::relations::leaks::{Leaked, Leaks, is_held_out};
use corpus::{Corpus, Mode, Need, Result, RunContext};
use data::Subset;
use serde_json::json;

use super::pipeline::Pipeline;
use crate::cli::Audit;

/// As JSON, in which an image is its key, or its key and its path.
pub(super) fn search(options: &Audit, context: &RunContext) -> Result<String> {
    let sources = loading::sources(std::slice::from_ref(&options.data))?;
    let mut pipeline = Pipeline::new(
        Mode::Audit,
        &sources,
        &options.corpus_options,
        &Default::default(),
        &[],
        context,
    )?;
    pipeline.loader.columns = options.columns.config();
    let (datasets, ..) = pipeline.loader.read()?;
    pipeline.loader.ensure_images(&datasets)?;
    let mut corpus = Corpus::new(datasets, pipeline.settings(&FeatureSource::Classic));
    pipeline.loader.fill(&mut corpus, FeatureSource::Classic, &[Need::CLUSTERS])?;

    let (relations, leaked) = (&corpus.relations, Leaked::find(&corpus));
    let key = |&image: &ImageId| Subset::key(corpus.image(image));
    let named = |image: &ImageId| (key(image), corpus.path(*image));
    let of_leaks = |leaks: &Leaks| Vec::from_iter(leaks.keys().map(named));
    let ties = relations.copies.iter().chain(&relations.links).flat_map(|set| set.windows(2));
    // A file that two splits name is tied to nothing else.
    let in_both = leaked.copies.iter().filter(|(a, b)| a == b).map(|(image, _)| [key(image); 2]);
    let found = json!({
        "held_out": corpus.members[0].iter().filter(|&&image| is_held_out(&corpus, image)).count(),
        "ties": Vec::from_iter(ties.map(|pair| [key(&pair[0]), key(&pair[1])]).chain(in_both)),
        "look_alikes": Vec::from_iter(relations.look_alikes.iter().map(|pair| pair.each_ref().map(key))),
        "groups": Vec::from_iter(relations.copies.iter().map(|set| Vec::from_iter(set.iter().map(named)))),
        "copied": of_leaks(&leaked.copies),
        "otherwise_leaked": ([of_leaks(&leaked.neighbours), of_leaks(&leaked.clustered)].concat()),
    });
    Ok(found.to_string())
}
