//! A command for the same data as this run's, spelt so that it can be copied and run.

use clap::Parser;
use corpus::loading::Loader;
use readings::Reading;
use words::quoted;

use crate::cli::{Cli, Input};

/// The datasets, with the options that say how to read them.
#[derive(Clone)]
pub(super) struct CommandLine {
    data: Vec<String>,
    /// Each is a flag with its value.
    options: Vec<String>,
}

impl CommandLine {
    pub(super) fn new(loader: &Loader, input: &Input) -> Self {
        let data = loader.sources.iter().map(|source| quoted(&source.path)).collect();
        Self { data, options: loader.reading_options() }
            .with("format", input.format.map_or("", data::Format::name))
            .with("file", loader.columns.file.as_deref().unwrap_or_default())
            .with("label", loader.columns.label.as_deref().unwrap_or_default())
    }

    /// Adds an option, unless its value is empty.
    pub(super) fn with(mut self, flag: &str, value: &str) -> Self {
        let option = format!("--{flag} {}", quoted(value.as_ref()));
        self.options.extend((!value.is_empty()).then_some(option));
        self
    }

    /// Keeps one dataset, and its value of each option that was given once for each.
    pub(super) fn for_dataset(self, place: usize) -> Self {
        let of_flag = self.options.chunk_by(|a, b| flag_of(a) == flag_of(b));
        let kept = of_flag.flat_map(|options| match options.len() == self.data.len() {
            true => &options[place..=place],
            false => options,
        });
        Self { data: vec![self.data[place].clone()], options: kept.cloned().collect() }
    }

    pub(super) fn of(&self, command: &str) -> String {
        format!("secondpoll {command} {}", [&self.data[..], &self.options].concat().join(" "))
    }

    /// Returns the `inspect` that tries a reading's flag, in the place of any earlier value of that
    /// flag. There is none if the user has yet to fill in a value, such as `PATTERN`.
    pub(super) fn settling(&self, reading: &Reading) -> Option<String> {
        let words = shlex::split(&reading.flag)?;
        let is_placeholder = |word: &String| {
            let name = word.split(['.', '=', ',']).next().unwrap_or_default();
            !name.is_empty() && name.chars().all(|letter| letter.is_ascii_uppercase())
        };
        if words.iter().any(is_placeholder) || self.options.contains(&reading.flag) {
            return None;
        }
        let is_replaced = |option: &String| {
            // Several tables can be joined.
            words.iter().any(|word| word == flag_of(option) && word != "--metadata")
        };
        let mut settled = self.clone();
        settled.options.retain(|option| !is_replaced(option));
        settled.options.push(reading.flag.clone());
        let line = settled.of("inspect");
        Cli::try_parse_from(shlex::split(&line)?).is_ok().then_some(line)
    }
}

fn flag_of(option: &str) -> &str {
    option.split(' ').next().unwrap_or_default()
}
