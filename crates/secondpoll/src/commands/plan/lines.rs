//! The commands that `plan` and `trust` offer next, with the options that must be carried along.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use data::detections::{BoxWord, JoinRule};
use data::predictions::BlankLabel;
use evaluation::config::TrustConfig;
use evaluation::registry::{PRECISION, RECALL};
use evaluation::stated::StatedRequirement;
use words::quoted;

/// A command as it is typed into a shell.
pub(crate) struct Line(String);

impl Line {
    pub(crate) fn new(start: &str) -> Self {
        Self(format!("secondpoll {start}"))
    }

    /// Adds the flag once for each value.
    pub(crate) fn with(
        mut self,
        flag: &str,
        values: impl IntoIterator<Item = impl Display>,
    ) -> Self {
        for value in values.into_iter().map(|value| quoted(Path::new(&value.to_string()))) {
            let is_like_flag = value.trim_start_matches(['\'', '"']).starts_with('-');
            self.0 += &format!(" --{flag}{}{value}", if is_like_flag { '=' } else { ' ' });
        }
        self
    }

    fn with_paths<'a>(self, flag: &str, paths: impl IntoIterator<Item = &'a PathBuf>) -> Self {
        self.with(flag, paths.into_iter().map(|path| path.display()))
    }

    pub(crate) fn followed_by(self, words: &str) -> Self {
        Self(format!("{} {words}", self.0))
    }

    /// Adds the claim, and the options that say what its metrics are about.
    pub(crate) fn with_claim(self, config: &TrustConfig) -> Self {
        let (goal, columns) = (&config.goal, &config.columns);
        let short_forms = [(RECALL, config.min_recall), (PRECISION, config.min_precision)];
        let short_forms = short_forms
            .into_iter()
            .filter_map(|(recipe, least)| Some(StatedRequirement::of_all(recipe, least?)));
        self.with("target", goal.target.map(|standard| standard.name))
            .with("max-error", goal.max_error)
            .with("min-map", config.min_map)
            .with("min-miou", config.min_miou)
            .with("require", short_forms.chain(goal.require.iter().cloned()))
            .with("max-drop", goal.max_drop)
            .with("demand-rate", goal.demand_rate)
            .with("by", (!config.by.is_empty()).then(|| config.by.join(",")))
            .with("task", config.task.map(|task| task.name()))
            .with("positive", &columns.positive)
            .with("prediction", &columns.prediction)
            .with("threshold", columns.threshold)
            .with("false-match-rate", columns.false_match_rate)
            .with("abstain", &columns.abstain)
            .with("loss", &columns.loss)
            .with("max-loss", columns.max_loss)
    }

    /// Adds the options that say how a model writes its answers, on any images.
    pub(crate) fn with_answers(self, config: &TrustConfig) -> Self {
        let words = config.box_format.iter().filter_map(|word| name_of(&BoxWord::NAMED, word));
        let box_format = Vec::from_iter(words).join(",");
        self.with("numbering", config.numbering.map(|numbering| numbering.name()))
            .with("box-format", Some(box_format).filter(|words| !words.is_empty()))
            .with("join", config.join.and_then(|rule| name_of(&JoinRule::NAMED, &rule)))
            .with_paths("map", &config.input.map)
    }

    /// Adds the test set as the pilot of a plan, with the options that say how it is read.
    pub(crate) fn with_pilot(self, config: &TrustConfig) -> Self {
        let blank = config.blank_label.and_then(|blank| name_of(&BlankLabel::NAMED, &blank));
        let line = (self.with_paths("test", [&config.predictions]))
            .with_paths("data", &config.data)
            .with_paths("metadata", &config.input.metadata)
            .with_paths("versus", config.goal.max_drop.and(config.versus.as_ref()))
            .with("per", (!config.per.is_empty()).then(|| config.per.join(",")))
            .with("split", &config.split)
            .with("label", &config.columns.label)
            .with("blank-label", blank)
            .with("layout", &config.input.layout)
            .with_paths("masks", &config.input.masks)
            .with_answers(config);
        config.input.mask_options().flags().fold(line, |line, flag| line.followed_by(&flag))
    }

    pub(crate) fn text(self) -> String {
        self.0
    }

    pub(crate) fn with_comment(self, comment: &str) -> String {
        format!("{}   # {comment}", self.0)
    }
}

/// Whether `plan --test` can read this test set as `trust` did, and take it for a random sample.
pub(crate) fn can_be_pilot(config: &TrustConfig) -> bool {
    let (input, sampling) = (&config.input, &config.sampling);
    input.masks.len() <= 1
        && input.format.is_none()
        && input.data_box_format.is_none()
        && input.fps.is_none()
        && sampling.weight.is_none()
        && config.plan.is_none()
        && config.train.is_none()
        && config.max_detections.is_none()
        && config.hours.is_none()
}

fn name_of<T: PartialEq>(named: &[(&'static str, T)], wanted: &T) -> Option<&'static str> {
    named.iter().find(|(_, value)| value == wanted).map(|&(name, _)| name)
}
