//! Findings merged by their cause, with what each cause costs.

use stats::Estimate;

use crate::{Priority, PriorityKind, Report, Status};

impl Priority {
    /// Returns "24 points (18 to 30)", or why there is no such figure. A star marks a probe's cost
    /// among those of the user's model.
    pub fn cost_in_words(&self) -> String {
        let points = |share: f64, decimals: i32| {
            let scale = 10f64.powi(decimals);
            format!("{}", (100.0 * share * scale).round() / scale + 0.0)
        };
        match self.cost {
            _ if self.confounded => "confounded".into(),
            Some(Estimate { value, low, high }) => {
                let [value, low, high] =
                    [value, low, high].map(|end| points(end, (high - low < 0.02).into()));
                let plural = if value.trim_start_matches('-') == "1" { "" } else { "s" };
                let star = if self.probe_stands_in { "*" } else { "" };
                format!("{value} point{plural}{star} ({low} to {high})")
            }
            None => "not measured".into(),
        }
    }
}

impl Report {
    pub(crate) fn priorities_of(&self, kind: PriorityKind) -> Vec<&Priority> {
        self.priorities.iter().flatten().filter(|priority| priority.kind == kind).collect()
    }

    /// Whether the baseline has all of its findings.
    pub fn is_accepted(&self, priority: &Priority) -> bool {
        priority.findings.iter().all(|id| self.is_known(id))
    }

    /// Returns the sentence above the priorities.
    pub(crate) fn priorities_lead(&self) -> String {
        let is_priced = self.priorities.iter().flatten().any(|priority| priority.cost.is_some());
        let lead = match self.priorities.as_deref().unwrap_or_default() {
            [] if self.ran().all(|check| check.status != Status::Ok) => {
                "Too little evidence for a finding."
            }
            [] => "No findings.",
            [first, ..] if first.kind == PriorityKind::Major => "Fix these first.",
            _ if is_priced => "No finding is shown to cost much of the score.",
            _ => "None of these findings has a cost that could be measured.",
        };
        match self.cost_basis.as_ref().filter(|_| is_priced) {
            _ if self.is_in_doubt() => {
                "Nothing is priced while the labels or the splits are in doubt.".into()
            }
            Some(basis) => format!("{lead} Costs are in points of {basis}."),
            None => lead.into(),
        }
    }
}
