//! The verdict and its explanations, in words.

use corpus::probes::Difference;
use corpus::{Corpus, Decision, Mode, Pool};
use report::Finding;
use stats::Estimate;
use words::{count, list, percent, percent_with_interval};

use super::blocks::blocks;
use super::{ClassMix, CueScore, Measurement, Pair, Values};
use crate::engine::Outcome;
use crate::handover::RuledOut;
use crate::priorities::{Cause, Diagnosis, Evidence, Weight};
use crate::transfer::upper_limit;

pub(super) fn present(corpus: &Corpus, measured: Measurement) -> Outcome {
    let Measurement { decision, control_failed, .. } = measured;
    let (summary, chance) = (summary(corpus, &measured), measured.values.chance);
    let findings = [
        (decision == Decision::Found).then(|| diagnose_source(corpus, &measured, &summary)),
        measured.telling_headers.map(|accuracy| headers(corpus, accuracy, chance)),
        missed_cues(corpus, &measured.missed_cues, chance),
    ];
    let blocks = blocks(corpus, &measured);
    let cues = measured.ablations.cues.iter().map(|score| score.accuracy);
    let limit = upper_limit(cues.chain([measured.values.accuracy]));
    let ruled_out =
        limit.filter(|_| !control_failed && findings.iter().all(Option::is_none)).map(|limit| {
            RuledOut(format!("any cue naming the source in over {} of cases", percent(limit)))
        });
    Outcome::new(summary, measured.values, blocks)
        .handing_over(ruled_out)
        .inconclusive_if(control_failed || decision == Decision::Unclear)
        .with(findings.into_iter().flatten().filter(|_| !control_failed))
}

fn summary(corpus: &Corpus, measured: &Measurement) -> String {
    let score = score_in_words(corpus, measured);
    let (source, is_audit) = (corpus.settings.mode.source(), corpus.settings.mode == Mode::Audit);
    match measured.decision {
        _ if measured.control_failed => format!(
            "No answer: even shuffled sources were told apart, so some images are tied to each \
             other in a way that was not seen. {score}"
        ),
        Decision::Found => format!("The {source}s can be told apart. {score}"),
        Decision::Absent if is_audit => format!(
            "The splits are indistinguishable: the held-out images are only more of the training \
             ones, so a score on them says nothing of other conditions. {score}"
        ),
        Decision::Absent => {
            format!("The datasets are indistinguishable with these features. {score}")
        }
        Decision::Unclear => {
            format!("Too little evidence to say whether the {source}s differ. {score}")
        }
    }
}

fn score_in_words(corpus: &Corpus, measured: &Measurement) -> String {
    let settings = &corpus.settings;
    let subject = settings.class.map_or("an image".into(), |class| {
        format!(
            "{} of {}",
            if corpus.unit_of(Pool::Sources) == "crop" { "a crop" } else { "an image" },
            corpus.classes()[class]
        )
    });
    let control = measured.ablations.shuffled.map_or_else(String::new, |control| {
        format!(" and {} with the sources shuffled", percent(control.value))
    });
    format!(
        "The source of {subject} is named in {} of cases, against {} by chance{control} ({}, {}).",
        percent_with_interval(measured.values.accuracy),
        percent(measured.values.chance),
        settings.method(&settings.features),
        count(measured.effective_size.round() as usize, "independent test image"),
    )
}

fn distinguishable(corpus: &Corpus, measured: &Measurement, summary: &str) -> Finding {
    let sentences = [
        Some(summary.into()),
        measured.class_mix.map(class_mix),
        differences(&measured.values.differences),
        most_alike(&measured.values.pairs),
    ];
    let summary = Vec::from_iter(sentences.into_iter().flatten()).join(" ");
    let action = if corpus.settings.mode == Mode::Audit {
        "If the held-out images were meant to come from elsewhere, this is as it should be. If not, \
         find what went differently in making the splits."
    } else {
        "Do not take a score on one of them as a score on another. Test on images gathered as your \
         real ones will be, and train on several sources."
    };
    Finding {
        paths: measured
            .most_recognisable
            .iter()
            .flatten()
            .map(|&image| corpus.path(image))
            .collect(),
        ..Finding::warning("distinguishable", summary, action)
    }
}

/// Splits that differ are priced here, and datasets that differ by `cross-dataset`.
fn diagnose(corpus: &Corpus, finding: Finding) -> Diagnosis {
    match corpus.settings.mode {
        Mode::Audit => Diagnosis {
            explains: Some(Cause::ClassMix),
            evidence: Evidence::Splits,
            ..Diagnosis::new(finding, Cause::Splits, Weight::Minor)
        },
        _ => Diagnosis::new(finding, Cause::Source, Weight::Minor),
    }
}

fn diagnose_source(corpus: &Corpus, measured: &Measurement, summary: &str) -> Diagnosis {
    let Values { accuracy, chance, differences: found, .. } = &measured.values;
    let title = format!(
        "The {}s can be told apart in {} of cases, against {} by chance.",
        corpus.settings.mode.source(),
        percent_with_interval(*accuracy),
        percent(*chance)
    );
    let clearest = found.iter().max_by(|a, b| a.separation.value.total_cmp(&b.separation.value));
    Diagnosis {
        is_statistic: true,
        detail: clearest.map(|difference| format!("{}.", difference.in_words())),
        ..diagnose(corpus, distinguishable(corpus, measured, summary)).titled(title)
    }
}

fn class_mix(class_mix: ClassMix) -> String {
    match class_mix {
        ClassMix::NoneShared => "They share no class, which alone may tell them apart.".into(),
        ClassMix::LowerWhenMatched(accuracy) => format!(
            "With the same classes in the same shares it is only {}, so the class mix is a cause.",
            percent_with_interval(accuracy)
        ),
    }
}

fn differences(differences: &[Difference]) -> Option<String> {
    let clause = |of_dataset: &[Difference]| {
        format!(
            "{} has {}",
            of_dataset[0].subject,
            list(of_dataset.iter().take(2).map(|d| format!("{}{}", d.phrase, d.likeness())), 2)
        )
    };
    let clauses: Vec<String> =
        differences.chunk_by(|a, b| a.subject == b.subject).take(4).map(clause).collect();
    (!clauses.is_empty()).then(|| format!("What differs most: {}.", clauses.join("; ")))
}

fn most_alike(pairs: &[Pair]) -> Option<String> {
    let [Pair { datasets: [a, b], accuracy }, _, ..] = pairs else { return None };
    Some(format!(
        "Most alike are {a} and {b}, told apart in {} of cases.",
        percent_with_interval(*accuracy)
    ))
}

fn headers(corpus: &Corpus, accuracy: Estimate, chance: f64) -> Diagnosis {
    let source = corpus.settings.mode.source();
    let title = format!(
        "The {source}s were saved differently. File headers alone (size, format, JPEG \
         quality) name the source in {} of cases, against {} by chance, without a look at the \
         picture.",
        percent_with_interval(accuracy),
        percent(chance),
    );
    let action = "Export all sources from their originals at one size and quality, and compare \
                  again. Saving the present files again would keep their traces.";
    diagnose(corpus, Finding::warning("headers", title, action)).continued(&format!(
        "Resizing and compression leave traces in the pixels, so telling the {source}s apart does \
         not prove that their content differs."
    ))
}

fn missed_cues(corpus: &Corpus, cues: &[CueScore], chance: f64) -> Option<Diagnosis> {
    let (best, source) = (cues.first()?, corpus.settings.mode.source());
    let title = format!("The {source}s differ in a way that the chosen features miss.");
    let action = "Find what differs in how they were captured, and check that your model does not \
                  depend on it.";
    Some(diagnose(corpus, Finding::warning("cues", title, action)).continued(&format!(
        "Their source is named from {}: at best in {} of cases, against {} by chance.",
        list(cues.iter().map(|score| score.cue.label), 3),
        percent_with_interval(best.accuracy),
        percent(chance),
    )))
}
