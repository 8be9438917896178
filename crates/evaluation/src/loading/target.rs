//! The target, on the scale of the losses.

use corpus::{Error, Result};
use words::figure;

use super::reader::Predicted;
use crate::config::TrustConfig;
use crate::target::{Target, TargetMetric};

pub(super) fn read(
    options: &TrustConfig,
    rows: usize,
    ceiling: Option<f64>,
    kind: Predicted,
) -> Result<Option<Target>> {
    let (goal, min_gamma) = (&options.goal, options.min_gamma);
    let demand_rate = goal.demand_rate.or(options.hours.map(|hours| rows as f64 / hours));
    let advice = match kind {
        Predicted::Classes => "--max-error",
        Predicted::Objects => "--min-map",
        Predicted::Pixels => "--min-miou",
    };
    let of_detections = [options.min_map, options.min_recall, options.min_precision];
    if kind != Predicted::Objects
        && let Some(place) = of_detections.iter().position(Option::is_some)
    {
        let flag = ["--min-map", "--min-recall", "--min-precision"][place];
        return Err(Error::new(format!("{flag} is a target for detections; give {advice}")));
    }
    if kind != Predicted::Pixels && options.min_miou.is_some() {
        return Err(Error::new(format!(
            "--min-miou is a target for a folder of masks; give {advice}"
        )));
    }
    let least = options.min_map.or(options.min_miou);
    let (name, limit) = match (least, goal.in_words(ceiling.is_none())) {
        (Some(least), _) => (format!("the {}% target", figure(100.0 * least)), 1.0 - least),
        (None, None) => return Ok(None),
        (None, Some(name)) => {
            let advice = || {
                Error::new(format!(
                    "{name} is a target over time; give the --hours that the rows cover, or the \
                     --demand-rate in images an hour"
                ))
            };
            let limit = goal.per_image(demand_rate, ceiling.unwrap_or(1.0))?.ok_or_else(advice)?;
            (name, limit)
        }
    };
    let metric = least.map_or(TargetMetric::MeanLoss, |_| TargetMetric::OfSet);
    let is_timed = options.hours.is_some();
    Ok(Some(Target {
        name,
        limit,
        metric,
        standard: goal.target,
        demand_rate,
        is_timed,
        min_gamma,
        // A miss rate is counted at --threshold, and one claim has one threshold.
        has_fixed_threshold: options.columns.threshold.is_some() || least.is_none(),
    }))
}
