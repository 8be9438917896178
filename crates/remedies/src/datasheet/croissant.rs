//! Croissant 1.0 metadata, with the fields of its RAI extension.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value, json};

use super::{Sheet, said};

const SPECIFICATIONS: [&str; 2] =
    ["http://mlcommons.org/croissant/1.0", "http://mlcommons.org/croissant/RAI/1.0"];
const FILES_OPENING: &str = "Among the files that match, the dataset has";
/// The terms that the specification's context puts under `cr:`.
const TERMS: [&str; 26] = [
    "citeAs",
    "column",
    "equivalentProperty",
    "extract",
    "field",
    "fileObject",
    "fileProperty",
    "fileSet",
    "format",
    "includes",
    "isLiveDataset",
    "jsonPath",
    "key",
    "md5",
    "parentField",
    "path",
    "recordSet",
    "references",
    "regex",
    "repeated",
    "replace",
    "samplingRate",
    "separator",
    "source",
    "subField",
    "transform",
];
/// Each property with the answer that fills it.
const ANSWERED: [(&str, &str); 14] = [
    ("url", "url"),
    ("version", "version"),
    ("citeAs", "citation"),
    ("rai:dataCollection", "collection"),
    ("rai:dataCollectionMissingData", "missing"),
    ("rai:dataCollectionRawData", "raw"),
    ("rai:dataPreprocessingProtocol", "preprocessing"),
    ("rai:dataAnnotationProtocol", "labelling"),
    ("rai:dataSocialImpact", "impact"),
    ("rai:dataUseCases", "uses"),
    ("rai:dataReleaseMaintenancePlan", "updates"),
    ("rai:dataLimitations", "limits"),
    ("rai:personalSensitiveInformation", "sensitive"),
    ("description", "description"),
];

fn context() -> Value {
    let mut context = json!({
        "@language": "en",
        "@vocab": "https://schema.org/",
        "sc": "https://schema.org/",
        "cr": "http://mlcommons.org/croissant/",
        "rai": "http://mlcommons.org/croissant/RAI/",
        "dct": "http://purl.org/dc/terms/",
        "conformsTo": "dct:conformsTo",
        "data": { "@id": "cr:data", "@type": "@json" },
        "dataType": { "@id": "cr:dataType", "@type": "@vocab" },
        "examples": { "@id": "cr:examples", "@type": "@json" },
    });
    for term in TERMS {
        context[term] = format!("cr:{term}").into();
    }
    context
}

/// Whether the text has our context, and our description of the files.
pub(super) fn is_ours(text: &str) -> bool {
    let document: Value = serde_json::from_str(text).unwrap_or_default();
    let description = document["distribution"][0]["description"].as_str().unwrap_or_default();
    document["@context"] == context() && description.starts_with(FILES_OPENING)
}

fn media_type(extension: &str) -> String {
    match &*extension.to_lowercase() {
        packed @ ("parquet" | "tar") => format!("application/x-{packed}"),
        "zip" => "application/zip".into(),
        "jpg" | "jpe" | "jfif" => "image/jpeg".into(),
        "tif" => "image/tiff".into(),
        "pbm" | "pgm" | "pnm" | "ppm" => "image/x-portable-anymap".into(),
        other => format!("image/{other}"),
    }
}

/// A record set that is written out in the file.
fn enumeration(id: &str, counts: &BTreeMap<String, usize>) -> Option<Value> {
    let [name, count] = ["name", "count"].map(|field| format!("{id}/{field}"));
    let field = |id: &str, kind: &str| json!({ "@type": "cr:Field", "@id": id, "dataType": kind });
    let data: Vec<Value> =
        counts.iter().map(|(value, n)| json!({ &name: value, &count: n })).collect();
    let fields = [field(&name, "sc:Text"), field(&count, "sc:Integer")];
    (!data.is_empty()).then(|| json!({ "@type": "cr:RecordSet", "@id": id, "key": { "@id": name }, "field": fields, "data": data }))
}

impl Sheet<'_> {
    /// Its image files from the dataset's root, or the shards that hold the images.
    fn distribution(&self) -> Value {
        let (corpus, summary) = (self.corpus, &self.report.datasets[0]);
        let extension =
            |&image| Some(corpus.blob(image).file.extension()?.to_string_lossy().into_owned());
        let extensions: BTreeSet<String> = corpus.members[0].iter().filter_map(extension).collect();
        let (formats, includes): (BTreeSet<String>, Vec<String>) = match extensions.is_empty() {
            true => (["image/*".into()].into(), vec!["*".into()]),
            false => extensions
                .iter()
                .map(|extension| (media_type(extension), format!("*.{extension}")))
                .unzip(),
        };
        let description = format!(
            "{FILES_OPENING} {}, in the format {}.",
            words::count(summary.images, "image"),
            summary.format
        );
        json!([{
            "@type": "cr:FileSet",
            "@id": "image-files",
            "description": description,
            "encodingFormat": formats,
            "includes": includes,
        }])
    }

    /// Its classes and splits, and its images where each is a file.
    fn record_sets(&self) -> Value {
        let field = |name: &str, kind: &str, property: &str| {
            json!({
                "@type": "cr:Field",
                "@id": format!("images/{name}"),
                "dataType": kind,
                "source": { "fileSet": { "@id": "image-files" }, "extract": { "fileProperty": property } },
            })
        };
        let fields =
            [field("path", "sc:Text", "fullpath"), field("image", "sc:ImageObject", "content")];
        let is_packed = self.corpus.datasets[0].images.iter().any(|image| image.slot.is_some());
        let images = (!is_packed)
            .then(|| json!({ "@type": "cr:RecordSet", "@id": "images", "field": fields }));
        let summary = &self.report.datasets[0];
        let sets = [
            images,
            enumeration("classes", &summary.classes),
            enumeration("splits", &summary.splits),
        ];
        sets.into_iter().flatten().collect()
    }

    pub(super) fn croissant(&self) -> Value {
        let published = self
            .answers
            .get("published")
            .and_then(|day| data::dates([day].into_iter(), None).ok()?.remove(0))
            .filter(|moment| moment.0.len() > 2);
        let declared = self
            .biases()
            .into_iter()
            .filter(|bias| bias.mark == "declared")
            .map(|bias| format!("{}: {}", bias.name, bias.evidence));
        let biases: Vec<String> =
            self.findings().iter().map(|finding| finding.summary.clone()).chain(declared).collect();
        let unchecked = self
            .report
            .checks
            .iter()
            .filter(|check| check.status == report::Status::Skipped)
            .map(|check| check.name);
        let unchecked = Some(words::list(unchecked, usize::MAX))
            .filter(|names| !names.is_empty())
            .map(|names| format!("Not checked: {names}."));
        let people =
            self.check("people").filter(|check| check.status != report::Status::Skipped).map(said);
        let Value::Object(mut all) = json!({
            "@context": context(),
            "@type": "sc:Dataset",
            "conformsTo": SPECIFICATIONS,
            "name": self.name(),
            "description": format!("{}.", words::count(self.record.images, "image")),
            "license": self.licence(),
            "creator": self.answers.get("creator").map(|creator| json!({ "@type": "sc:Organization", "name": creator })),
            "datePublished": published.map(|date| format!("{}-{:02}-{:02}", date.0[0], date.0[1], date.0[2])),
            "identifier": self.record.fingerprint(),
            "creativeWorkStatus": self.withdrawal().map(|notice| format!("Withdrawn: {notice}")),
            "rai:dataBiases": Some(biases).filter(|biases| !biases.is_empty()),
            "rai:dataLimitations": unchecked.map(|note| [note]),
            "rai:personalSensitiveInformation": people.map(|note| [note]),
            "distribution": self.distribution(),
            "recordSet": self.record_sets(),
        }) else {
            unreachable!("it is written as an object")
        };
        for (property, answer) in ANSWERED
            .into_iter()
            .filter_map(|(property, key)| Some((property, self.answers.get(key)?)))
        {
            match all.entry(property).or_insert(Value::Null) {
                Value::Array(measured) => measured.insert(0, answer.into()),
                other => *other = answer.into(),
            }
        }
        all.into_iter().filter(|(_, value)| !value.is_null()).collect::<Map<_, _>>().into()
    }
}
