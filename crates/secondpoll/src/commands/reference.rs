//! `explain` and `schema`, both drawn from the registry of checks.

use schemars::generate::SchemaSettings;
use serde_json::{Map, json};

use crate::checks::{self, REGISTRY};
use crate::error::Result;

pub(super) fn explain(check: Option<&str>) -> Result<String> {
    if let Some(name) = check {
        return Ok(checks::named(name)?.manual.into());
    }
    let lines: Vec<String> = REGISTRY
        .iter()
        .map(|check| {
            format!(
                "  {:<20}{:<16}{}\n",
                check.name,
                check.modes.iter().map(|mode| mode.name()).collect::<Vec<_>>().join(", "),
                check.question
            )
        })
        .collect();
    Ok(format!("The checks:\n{}\nNext: secondpoll explain {}\n", lines.concat(), REGISTRY[0].name))
}

pub(super) fn schema() -> String {
    let mut generator = SchemaSettings::draft2020_12().for_serialize().into_generator();
    let own_values = |check: &checks::Check| {
        // A check without an answer has no values.
        let values =
            json!({ "anyOf": [(check.values_schema)(&mut generator), { "maxProperties": 0 }] });
        (
            check.name.into(),
            json!({ "$ref": "#/$defs/CheckReport", "properties": { "values": values } }),
        )
    };
    let checks: Map<_, _> = REGISTRY.iter().map(own_values).collect();
    let mut schema = generator.into_root_schema_for::<report::Report>().to_value();
    schema["properties"]["checks"]["properties"] = checks.into();
    format!("{schema:#}\n")
}
