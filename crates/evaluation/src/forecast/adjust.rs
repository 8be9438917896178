//! Reweights the test set to the field's mix of known attributes.

use rand::RngExt;
use stats::survey::{Adjusted, Covariates, Design, Shift, Variable, post_stratify, rake};

use super::overlap::{NO_OVERLAP, Overlap};
use super::{Forecast, Uncovered, numbers};
use crate::attribute::Attribute;
use crate::input::{Evaluation, Field};
use crate::method::Method;

const FOLDS: usize = 5;
const NO_WEIGHTS: &str =
    "No weights give the test set that mix, as it lacks some combinations of values.";

pub(super) fn to_field(
    evaluation: &Evaluation,
    field: &Field,
    method: Method,
) -> Result<Forecast, String> {
    if field.shared.is_empty() {
        return Err("Nothing shows how the field differs.".into());
    }
    // A random sample of the field covers all of it.
    let to_cover = if method == Method::PredictionPowered { &[] } else { &field.shared[..] };
    let mut overlap = Overlap::of(evaluation, field, to_cover)?;
    let adjusted = if method == Method::PostStratification {
        let cells = numbers::cells(&field.shared, &overlap);
        overlap = overlap.within(std::slice::from_ref(&cells))?;
        by_cells(evaluation, [&overlap.test, &overlap.field], &cells)?
    } else {
        by_models(evaluation, field, &overlap, method).ok_or(NO_WEIGHTS)?
    };
    let mismatches = numbers::mismatches(to_cover, &adjusted.weights, &overlap.field);
    let forecast = Forecast::reweighted(evaluation, &adjusted, overlap.uncovered);
    Ok(Forecast { covered_field: Some(overlap.field), ..forecast.allowing_for(mismatches) })
}

fn by_models(
    evaluation: &Evaluation,
    field: &Field,
    overlap: &Overlap,
    method: Method,
) -> Option<Adjusted> {
    let variables = |attribute| numbers::variables(attribute, overlap);
    let shift = Shift {
        test: &overlap.test,
        outcomes: &evaluation.loss().losses,
        field: &overlap.field,
        covariates: &Covariates(field.shared.iter().flat_map(variables).collect()),
    };
    let adjusted = match method {
        Method::PredictionPowered => shift.prediction_powered(field.shared[0].numbers.as_ref()?),
        Method::Raking => shift.raked(),
        Method::Propensity => shift.propensity(),
        Method::ModelBased => shift.model_based(),
        _ => shift.doubly_robust(&folds(evaluation, &overlap.field)),
    };
    adjusted.filter(|Adjusted { mean, .. }| mean.variance.is_finite() && mean.value.is_finite())
}

/// Post-stratifies on `cells`, which run over the test rows and then the field's.
pub(super) fn by_cells(
    evaluation: &Evaluation,
    [test, field]: [&Design; 2],
    cells: &Attribute,
) -> Result<Adjusted, String> {
    let (of_test, of_field) = cells.codes.split_at(evaluation.size());
    let shares = field.shares(of_field, cells.levels.len());
    let (adjusted, means) =
        post_stratify(test, &evaluation.loss().losses, of_test, &shares).ok_or(NO_OVERLAP)?;
    Ok(adjusted.in_field(field, |row| means[of_field[row] as usize]))
}

fn folds(evaluation: &Evaluation, field: &Design) -> Vec<usize> {
    let mut random = learn::random(evaluation.seed, "folds");
    let of_side = |design: &Design| {
        let mut turns: Vec<usize> = (0..design.cluster_count()).collect();
        turns.sort_by_cached_key(|_| random.random::<u64>());
        design.clusters().iter().map(|&cluster| turns[cluster as usize] % FOLDS).collect::<Vec<_>>()
    };
    [&evaluation.test.design, field].map(of_side).concat()
}

pub(super) fn to_margins(evaluation: &Evaluation) -> Result<Forecast, String> {
    let (design, margins) = (&evaluation.image_design(), &evaluation.deployment.margins);
    let is_wanted = |row: usize| {
        margins.iter().all(|(attribute, shares)| shares[attribute.codes[row] as usize] > 0.0)
    };
    let design = design.reweighted(
        design.rows().map(|row| design.weights()[row] * f64::from(is_wanted(row))).collect(),
    );
    let (mut means, mut uncovered) = (vec![1.0], Uncovered::default());
    for (Attribute { codes, levels, .. }, shares) in margins {
        let mut tested = vec![0.0; shares.len()];
        design
            .rows()
            .filter(|&row| design.weights()[row] > 0.0)
            .for_each(|row| tested[codes[row] as usize] = shares[codes[row] as usize]);
        let covered =
            Some(tested.iter().sum::<f64>()).filter(|&covered| covered > 0.0).ok_or(NO_OVERLAP)?;
        means.extend(tested[1..].iter().map(|share| share / covered));
        let untested = (0..shares.len()).filter(|&level| tested[level] < shares[level]);
        uncovered.share =
            (uncovered.share + untested.clone().map(|level| shares[level]).sum::<f64>()).min(1.0);
        uncovered.names.extend(untested.map(|level| levels[level].clone()));
    }
    let category = |(Attribute { codes, levels, .. }, _): &(Attribute, _)| {
        Variable::Category(codes.clone(), levels.len())
    };
    let covariates = Covariates(margins.iter().map(category).collect());
    let (adjusted, _) =
        rake(&design, &evaluation.loss().losses, &covariates, &means).ok_or(NO_WEIGHTS)?;
    Ok(Forecast::reweighted(evaluation, &adjusted, uncovered))
}
