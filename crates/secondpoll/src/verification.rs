//! Whether a sign-off document still describes its inputs. This is `signoff --verify`.

use std::collections::{BTreeMap, BTreeSet};

use checks::{CheckInfo, Outcome};
use corpus::Mode;
use report::{CheckReport, Coverage, Finding, Report, Severity};
use schemars::JsonSchema;
use serde::Serialize;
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
    /// The inputs and the document's own files that differ, and `settings` if any of those does.
    changed: Vec<String>,
}

/// A project as it was signed, or as it is now. What is gone or unreadable has no hash.
pub(crate) struct State {
    pub(crate) settings: Map<String, Value>,
    /// The hash of each input, and of each of the document's own files.
    pub(crate) hashes: BTreeMap<String, String>,
    /// For each input, the hash of the further files that it leads to.
    pub(crate) opened: BTreeMap<String, String>,
}

struct Change {
    id: String,
    /// It begins a sentence, as "Changed" does.
    kind: &'static str,
    subject: String,
}

fn changes(signed: &State, now: &State) -> Vec<Change> {
    let of_name = |name: &String| {
        let (kind, subject) = match (signed.hashes.get(name), now.hashes.get(name)) {
            (Some(_), None) => ("Gone or unreadable", name.clone()),
            (None, _) => ("New", name.clone()),
            (before, after) if before != after => ("Changed", name.clone()),
            _ if signed.opened.get(name) != now.opened.get(name) => {
                ("Changed", format!("a file that {name} leads to"))
            }
            _ => return None,
        };
        Some(Change { id: name.clone(), kind, subject })
    };
    let names = BTreeSet::from_iter(signed.hashes.keys().chain(now.hashes.keys()));
    let keys = BTreeSet::from_iter(signed.settings.keys().chain(now.settings.keys()));
    let keys =
        list(keys.into_iter().filter(|&key| signed.settings.get(key) != now.settings.get(key)), 8);
    let of_settings = (!keys.is_empty()).then(|| Change {
        id: "settings".into(),
        kind: "Changed",
        subject: format!("the settings {keys}"),
    });
    names.into_iter().filter_map(of_name).chain(of_settings).collect()
}

/// `outcome` is a sentence on the signed verdict, which is given if nothing has changed.
pub(crate) fn verify(signed: &State, now: &State, date: &str, outcome: &str) -> CheckReport {
    let changes = changes(signed, now);
    let changed = Vec::from_iter(changes.iter().map(|change| change.id.clone()));
    let summary = match changed.is_empty() {
        true => format!(
            "Unchanged since {date}: {}. {outcome}",
            list(now.hashes.keys().map(String::as_str).chain(["the settings"]), 12)
        ),
        false => format!("Changed since {date}: {}.", list(&changed, 8)),
    };
    let finding = |Change { id, kind, subject }| {
        let summary = format!("{kind} since the sign-off of {date}: {subject}.");
        let finding = Finding::warning(id, summary, "Restore it, or sign off again.");
        Finding { severity: Severity::Fail, ..finding }
    };
    let outcome = Outcome::new(summary, Values { changed }, Vec::new());
    INFO.report(
        outcome.covering(Coverage::whole(now.hashes.len())).with(changes.into_iter().map(finding)),
    )
}
