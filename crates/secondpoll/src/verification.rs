//! Whether a sign-off document still describes its inputs. This is `signoff --verify`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use checks::{CheckInfo, Outcome};
use corpus::{Error, Mode, Result};
use report::{CheckReport, Coverage, Finding, Report, Severity};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use words::list;

pub(crate) const INFO: CheckInfo = CheckInfo {
    name: Report::SIGN_OFF,
    question: "Does the signed document still hold?",
    manual: include_str!("../../../docs/signoff.md"),
    modes: &[Mode::SignOff],
    values_schema: Values::json_schema,
};

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Verification")]
struct Values {
    /// The inputs that differ, and `settings` if any of those does.
    changed: Vec<String>,
}

/// What `signoff.json` recorded.
#[derive(Deserialize)]
pub(crate) struct Signed {
    schema: u32,
    date: String,
    version: String,
    verdict: String,
    settings: Map<String, Value>,
    hashes: BTreeMap<String, String>,
}

impl Signed {
    pub(crate) fn read(path: &Path) -> Result<Self> {
        if !path.is_file() {
            return Err(Error::about(path, "does not exist; write it first, without --verify"));
        }
        let signed = serde_json::from_str(&data::read_text(path)?).ok();
        signed.filter(|own: &Self| own.schema <= Report::SCHEMA).ok_or_else(|| {
            Error::about(
                path,
                "is damaged, or from a later release; update secondpoll, or sign off again",
            )
        })
    }

    /// `hashes` lacks the inputs that are gone.
    pub(crate) fn verify(
        &self,
        settings: &Map<String, Value>,
        hashes: &BTreeMap<String, String>,
    ) -> CheckReport {
        let Self { date, version, verdict, .. } = self;
        let mut changes = Vec::new();
        for name in BTreeSet::from_iter(self.hashes.keys().chain(hashes.keys())) {
            let change = match (self.hashes.get(name), hashes.get(name)) {
                (Some(_), None) => "Gone or unreadable",
                (None, _) => "New",
                (then, now) if then != now => "Changed",
                _ => continue,
            };
            changes.push((name.clone(), format!("{change} since the sign-off of {date}: {name}.")));
        }
        let keys = BTreeSet::from_iter(self.settings.keys().chain(settings.keys()));
        let keys =
            list(keys.into_iter().filter(|&key| self.settings.get(key) != settings.get(key)), 8);
        changes.extend((!keys.is_empty()).then(|| {
            (
                "settings".into(),
                format!("Changed since the sign-off of {date}: the settings {keys}."),
            )
        }));
        let changed = Vec::from_iter(changes.iter().map(|change| change.0.clone()));
        let summary = match changed.is_empty() {
            true => format!(
                "Unchanged since {date}: {}. The verdict was {verdict}, by secondpoll {version}.",
                list(hashes.keys().map(String::as_str).chain(["the settings"]), 8)
            ),
            false => format!("Changed since {date}: {}.", list(&changed, 8)),
        };
        let finding = |(name, summary)| Finding {
            severity: Severity::Fail,
            ..Finding::warning(name, summary, "Restore it, or sign off again.")
        };
        let outcome = Outcome::new(summary, Values { changed }, Vec::new());
        INFO.report(
            outcome.covering(Coverage::whole(hashes.len())).with(changes.into_iter().map(finding)),
        )
    }
}
