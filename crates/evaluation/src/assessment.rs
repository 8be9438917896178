//! An evaluation with the results that several checks share, each computed by the first to ask.

use std::borrow::Borrow;
use std::ops::Deref;
use std::sync::{Arc, OnceLock};

use corpus::describing::Naming;

use crate::forecast::{self, Forecast, ForecastAttempt};
use crate::input::Evaluation;
use crate::threshold::OperatingPoint;
use crate::verdict::{Evidence, Examination, Verdict};

pub struct Assessment {
    evaluation: Evaluation,
    without_leaks: Option<Evaluation>,
    operating_point: OnceLock<Option<OperatingPoint>>,
    forecasts: OnceLock<Vec<ForecastAttempt>>,
    verdict: OnceLock<Verdict>,
    pub examination: Examination,
    /// What `--describe` found.
    pub naming: Option<Arc<Naming>>,
}

impl Assessment {
    pub fn new(evaluation: Evaluation) -> Self {
        Self {
            without_leaks: evaluation.without_leaks(),
            evaluation,
            operating_point: OnceLock::new(),
            forecasts: OnceLock::new(),
            verdict: OnceLock::new(),
            examination: Examination::default(),
            naming: None,
        }
    }

    /// Returns the evaluation in which leaked rows do not count. Every condition, group and forecast
    /// goes by it.
    pub fn unleaked(&self) -> &Evaluation {
        self.without_leaks.as_ref().unwrap_or(&self.evaluation)
    }

    /// Returns the threshold that one half of the test set chooses, if that is large enough.
    pub fn operating_point(&self) -> Option<&OperatingPoint> {
        self.operating_point.get_or_init(|| OperatingPoint::choose(self.unleaked())).as_ref()
    }

    /// Empty where nothing is known of the field.
    pub fn forecasts(&self) -> &[ForecastAttempt] {
        let (unleaked, reason) = (self.unleaked(), "Every test image has leaked.");
        let withheld = |&method| ForecastAttempt::new(method, Err(reason.into()), None);
        self.forecasts.get_or_init(|| match unleaked.has_weight() {
            true => forecast::all(unleaked),
            false => self.deployment.methods.iter().map(withheld).collect(),
        })
    }

    /// The one that the verdict rests on, unless it is withheld.
    pub fn forecast(&self) -> Option<&Forecast> {
        self.forecasts().first()?.forecast.as_ref().ok()
    }

    /// `None` without a target.
    pub fn verdict(&self) -> Option<&Verdict> {
        self.claim.name.as_ref()?;
        Some(self.verdict.get_or_init(|| Verdict::new(&self.evidence())))
    }

    fn evidence(&self) -> Evidence<'_> {
        let unleaked = self.unleaked();
        let point = match self.task.detection().zip(self.claim.at_threshold().next()) {
            _ if self.task.only_ranks() => self.operating_point().cloned(),
            Some(_) if !self.claim.has_fixed_threshold => self.operating_point().cloned(),
            stated => Some(OperatingPoint {
                threshold: stated.map(|(task, _)| task.threshold),
                rows: unleaked.rows().collect(),
            }),
        };
        let (examination, attempt) = (&self.examination, self.forecasts().first());
        Evidence { with_leaks: self, unleaked, examination, attempt, point }
    }
}

impl Deref for Assessment {
    type Target = Evaluation;

    fn deref(&self) -> &Evaluation {
        &self.evaluation
    }
}

impl Borrow<Evaluation> for Assessment {
    fn borrow(&self) -> &Evaluation {
        self
    }
}
