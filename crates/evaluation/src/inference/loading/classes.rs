//! Which class of the data each of a model's outputs stands for.

use std::path::Path;

use corpus::{Corpus, Error, Result};
use data::{ClassMap, Levels, Stated};
use readings::{Candidate, Evidence, Guess, Reading, Topic};
use words::{count, list};

pub(super) fn typed(argument: &Path) -> Result<(Vec<String>, String)> {
    let text = argument.to_string_lossy();
    let names = match text.contains(',') && !argument.exists() {
        true => text.split(',').map(|name| name.trim().into()).collect(),
        false => data::class_list(argument)?,
    };
    Ok((names, "--classes".into()))
}

pub(super) struct Outputs {
    pub(super) names: Vec<String>,
    pub(super) classes: Vec<Option<usize>>,
    /// The masks' class of the value 0, where the model was trained to ignore that.
    pub(super) unlabelled: Option<usize>,
    /// It says where the names come from.
    pub(super) note: String,
    pub(super) reading: Reading,
}

impl Outputs {
    /// `source` says where the names come from, and `evidence` how sure that is.
    pub(super) fn new(
        names: Vec<String>,
        classes: Vec<Option<usize>>,
        source: &str,
        evidence: Evidence,
    ) -> Self {
        let candidate = |answer, evidence| Candidate {
            value: (),
            answer,
            flag: "--classes FILE".into(),
            evidence,
        };
        let listed = format!("{source}: {}", list(&names, 4));
        let chosen = candidate(format!("they are {listed}"), evidence);
        let other = candidate("they are in another order".into(), Evidence::Possible);
        let question = "Which classes do the model's outputs stand for?";
        let reading = Guess::new(Topic::Values, question, chosen, [other]).reading();
        let note = format!("Its {} are {listed}.", count(names.len(), "output"));
        Self { names, classes, unlabelled: None, note, reading }
    }
}

pub(super) fn of_outputs(
    corpus: &Corpus,
    map: ClassMap,
    stated: Stated<Vec<String>>,
    outputs: usize,
) -> Result<Outputs> {
    let present: Vec<usize> = corpus.classes_in(0).into_iter().collect();
    let labels: Vec<&str> = present.iter().map(|&class| &*corpus.classes()[class]).collect();
    if labels.is_empty() {
        return Err(Error::new(
            "the test images have no labels; sort them into class folders, or give a manifest \
             with a `label` column",
        ));
    }
    let mut levels = Levels::with_synonyms(map);
    let codes = levels.codes(corpus.classes().iter().map(String::as_str));
    // ImageNet's names list their synonyms.
    let class_of = |name: &String| {
        let code = [&**name]
            .into_iter()
            .chain(name.split(','))
            .flat_map(|spelling| {
                [spelling.to_owned(), spelling.replace('_', " "), spelling.trim().replace(' ', "_")]
            })
            .find_map(|spelling| levels.find(spelling.trim()))?;
        codes.iter().position(|&other| other == code)
    };
    let numbers: Option<Vec<usize>> = labels.iter().map(|name| name.parse().ok()).collect();
    let places = numbers.clone().filter(|all| all.iter().all(|&number| number < outputs));
    let is_matched =
        |names: &[String]| names.iter().filter_map(class_of).any(|class| present.contains(&class));
    let mut declared: Vec<String> = corpus.datasets[0].class_ids.values().cloned().collect();
    // An export may declare a parent class or a background that no image has.
    if declared.len() > outputs {
        declared.retain(|name| is_matched(std::slice::from_ref(name)));
    }
    let is_named = stated.as_ref().is_some_and(|(names, _)| is_matched(names));
    let evidence = if is_named { Evidence::Shown } else { Evidence::Usual };
    let (names, source) = match stated {
        Some((names, source)) if names.len() != outputs => {
            let (names, outputs) = (count(names.len(), "class"), count(outputs, "output"));
            return Err(Error::new(format!(
                "{source} names {names}, but the model has {outputs}; give the right --classes"
            )));
        }
        Some((names, source)) if is_matched(&names) => (names, format!("named by {source}")),
        None if declared.len() == outputs => {
            (declared, "assumed to follow the data's class ids (--classes)".into())
        }
        _ if let Some(places) = places => {
            let name = |output: usize| {
                places
                    .iter()
                    .position(|&place| place == output)
                    .map_or(output.to_string(), |at| labels[at].into())
            };
            (
                (0..outputs).map(name).collect(),
                "assumed to be numbered as the labels are (--classes)".into(),
            )
        }
        Some((names, source)) => {
            return Err(Error::new(format!(
                "the model's classes by {source} ({}) are none of the data's ({}); join them with \
                 --map FILE, or give --classes",
                list(&names, 4),
                list(labels, 4)
            )));
        }
        None if labels.len() == outputs => {
            let mut names: Vec<String> = labels.iter().map(|&name| name.into()).collect();
            names.sort_by_key(|name| {
                (name.parse::<usize>().ok().filter(|_| numbers.is_some()), name.clone())
            });
            (names, "assumed to be the data's classes in sorted order (--classes)".into())
        }
        None => {
            let (outputs, classes) = (count(outputs, "output"), count(labels.len(), "class"));
            return Err(Error::new(format!(
                "the model has {outputs} without names, and the data has {classes}; name the \
                 outputs with --classes FILE"
            )));
        }
    };
    let classes = names.iter().map(class_of).collect();
    let names: Vec<String> =
        names.iter().map(|name| name.split(", ").next().unwrap_or(name).into()).collect();
    Ok(Outputs::new(names, classes, &source, evidence))
}
