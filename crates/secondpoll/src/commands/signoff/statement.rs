//! The table `[document]` of `secondpoll.toml`, which holds the author's own words.

use report::Statement;
use serde_json::{Map, Value};
use words::without_queries;

pub(super) const TABLE: &str = "document";
pub(super) const KEYS: [&str; 6] =
    ["title", "model", "intended-use", "population", "reference-standard", SIGNERS];
const SIGNERS: &str = "signers";

/// Reads a table whose keys are known. A number is refused, as TOML would turn 2.10 into 2.1.
pub(super) fn read(table: &Map<String, Value>) -> Result<Statement, String> {
    let texts = |key: &str| {
        let items = match table.get(key) {
            Some(Value::Array(items)) => items.iter().collect(),
            other => Vec::from_iter(other),
        };
        let texts: Option<Vec<&str>> = items.into_iter().map(Value::as_str).collect();
        let texts = texts.ok_or_else(|| format!("`{key}` of [{TABLE}] needs text in quotes"))?;
        Ok::<_, String>(Vec::from_iter(texts.into_iter().filter_map(in_one_line)))
    };
    let [title, model, intended_use, population, reference_standard, signers] = KEYS.map(texts);
    let joined = |texts: Vec<String>| (!texts.is_empty()).then(|| texts.join("; "));
    Ok(Statement {
        title: joined(title?),
        model: joined(model?),
        intended_use: joined(intended_use?),
        population: joined(population?),
        reference_standard: joined(reference_standard?),
        signers: signers?,
    })
}

/// How a text is wrapped does not count, and a blank one states nothing. A URL loses its credentials.
fn in_one_line(text: &str) -> Option<String> {
    let line = Vec::from_iter(text.split_whitespace()).join(" ");
    (!line.is_empty()).then(|| without_queries(&line).into())
}

/// Returns it as `--verify` compares it, with keys such as `document.intended-use`.
pub(super) fn settings(statement: &Statement) -> Map<String, Value> {
    let Ok(Value::Object(fields)) = serde_json::to_value(statement) else {
        unreachable!("a statement is a struct of texts")
    };
    let keyed =
        |(field, text): (String, Value)| (format!("{TABLE}.{}", field.replace('_', "-")), text);
    fields.into_iter().map(keyed).collect()
}
