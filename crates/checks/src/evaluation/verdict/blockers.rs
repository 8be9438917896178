//! Each blocker in words: what is lacking, and what would lift it.

use evaluation::claim::ConditionStatus;
use evaluation::gaps::Cause;
use evaluation::input::FrameKind;
use evaluation::verdict::{Blocker, Condition};
use readings::Reading;
use words::{count, figure, grouped, list, rate_with_interval};

use super::conditions::Presenter;

const NAMES_SHOWN: usize = 6;

/// A blocker in whole sentences.
pub(super) struct Obstacle {
    /// A signer reads this, so it names no flag.
    pub(super) reason: String,
    pub(super) remedy: String,
}

impl Obstacle {
    fn new(reason: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self { reason: reason.into(), remedy: remedy.into() }
    }
}

impl Presenter<'_> {
    pub(super) fn blocker_in_words(&self, blocker: &Blocker) -> String {
        let Obstacle { reason, remedy } = self.obstacle(blocker);
        format!("{reason} {remedy}").trim_end().into()
    }

    pub(super) fn obstacle(&self, blocker: &Blocker) -> Obstacle {
        let evaluation = self.evaluation;
        let quoted =
            |names: &[String]| list(names.iter().map(|name| format!("`{name}`")), NAMES_SHOWN);
        match blocker {
            Blocker::Unmet(place) => self.unmet(&self.verdict.conditions[*place]),
            Blocker::FieldDiffers(difference) => Obstacle::new(
                format!(
                    "The field can be told from the test set, so no forecast settles the claim. \
                     {difference}"
                ),
                "Label a random sample of the field, which `secondpoll plan` draws.",
            ),
            Blocker::Doubt(Reading { question, chosen, flag, .. }) => Obstacle::new(
                format!("The truth is in doubt. {question} Assumed: {chosen}."),
                format!("To settle it, give {flag}."),
            ),
            Blocker::OtherModel(text) => Obstacle::new(
                text,
                "Predict again with this model, or have the sign-off make the predictions.",
            ),
            Blocker::Uncompared(images) => Obstacle::new(
                format!(
                    "The other side of the comparison has no answer for {}, on which it could be \
                     ahead by more than the margin.",
                    count(*images, evaluation.unit())
                ),
                format!(
                    "Add its answers{} to --versus, or test on the others alone.",
                    evaluation.task.detection().map_or("", |_| " down to a low score")
                ),
            ),
            Blocker::OmitsUndetected => Obstacle::new(
                "The population was made from a results file, which omits the images without a \
                 detection.",
                format!(
                    "Name all the field's images with --field-images DIR{}.",
                    if evaluation.frame_kind == FrameKind::Plan {
                        ", or draw again with `plan --images DIR`"
                    } else {
                        ""
                    }
                ),
            ),
            Blocker::LostFrame => Obstacle::new(
                "The plan has lost its record of the field.",
                "Restore its column `plan_population`, and its first row.",
            ),
            Blocker::AddedRows(rows) => Obstacle::new(
                format!("The plan has {} more than it drew.", count(*rows, "row")),
                "Remove those that were added.",
            ),
            Blocker::Unscored { cause, images } => self.unscored(*cause, *images),
            Blocker::AbsentGroups(groups)
                if groups.iter().all(|group| corpus::describing::is_model_labelled(group)) =>
            {
                Obstacle::new(
                    format!(
                        "No scored image is of {}, for which the claim is to hold.",
                        quoted(groups)
                    ),
                    "Label such images, or leave that condition out of --by.",
                )
            }
            Blocker::AbsentGroups(groups) => Obstacle::new(
                format!("No scored image is of {}, which the population has.", quoted(groups)),
                "Label such images; `plan --strata` draws from every group.",
            ),
            Blocker::UnnamedGroups { column, groups } => Obstacle::new(
                format!(
                    "The population has at least {} of `{column}` with no scored image.",
                    count(*groups, "value")
                ),
                "Give --field to name them; `plan --strata` draws from every group.",
            ),
            Blocker::AbsentClasses(classes) => Obstacle::new(
                format!(
                    "Nothing was scored of the declared {} {}, which could overturn the claim.",
                    if classes.len() == 1 { "class" } else { "classes" },
                    quoted(classes)
                ),
                "Add such images, or stop declaring what the model need not find.",
            ),
            Blocker::GuessedCeiling => Obstacle::new(
                format!(
                    "The bound assumes that no loss exceeds {}, which is a guess.",
                    figure(evaluation.scale())
                ),
                "State the largest possible loss with --max-loss, and clip a loss that has none.",
            ),
            Blocker::LowCoverage { class, coverage } => {
                let name = class.map(|class| &evaluation.task.class_names()[class]);
                let of_class = name.map(|name| format!(" of `{name}`")).unwrap_or_default();
                let brackets = name.map(|name| format!("[{name}]")).unwrap_or_default();
                let requirement = words::quoted(format!("coverage{brackets}>=RATE").as_ref());
                Obstacle::new(
                    format!(
                        "The model abstains on {} of the images{of_class}.",
                        words::rate(1.0 - coverage)
                    ),
                    format!("State how many it must answer, with --require {requirement}."),
                )
            }
            Blocker::ConstantAnswer { class, score, missed } => {
                let (names, metric) =
                    (evaluation.task.class_names(), &evaluation.claim.requirements[0].metric);
                let recalls =
                    self.found.recalls.iter().map(|(name, recall)| {
                        format!("{} for `{name}`", rate_with_interval(*recall))
                    });
                let stricter = match metric.as_mean().is_some()
                    || evaluation.claim.requirements[0].is_in_name
                {
                    true => "hold each class to the target with --by label",
                    false => "require a recall of each class",
                };
                let (fault, remedy) = match missed {
                    Some(missed) => (
                        format!("hardly ever finds `{}`", names[*missed]),
                        "Improve the model on that class",
                    ),
                    None => (
                        "is not shown to beat that".into(),
                        "Test more images of the other classes",
                    ),
                };
                let reason = format!(
                    "Always answering `{}` meets this target too, with {} {} of {}, and the model \
                     {fault}. Its recall is {}.",
                    names[*class],
                    if metric.name().starts_with(['a', 'e', 'm', 'F'])
                        || metric.name().starts_with("pixel")
                    {
                        "an"
                    } else {
                        "a"
                    },
                    metric.name().trim_start_matches("pixel "),
                    metric.spell(*score),
                    list(recalls, NAMES_SHOWN)
                );
                Obstacle::new(reason, format!("{remedy}, or {stricter}."))
            }
            Blocker::ConstantModel { answer, label } => {
                let claim = label.map_or("the claim".into(), |label| {
                    format!("what is required of `{}`", evaluation.task.class_names()[label])
                });
                Obstacle::new(
                    format!(
                        "A model that always gives {answer} meets {claim} too, and this one is not shown to beat it."
                    ),
                    "Test more images that differ from that answer, or require more.",
                )
            }
            Blocker::UnreadImages(coverage) => Obstacle::new(
                format!(
                    "A leak is not ruled out: {} of {} for testing and training could not be read.",
                    grouped(coverage.missing()),
                    count(coverage.wanted, "image")
                ),
                "Restore or remove them, or say where they are with --images DIR.",
            ),
            Blocker::BlankClusters { column, images } => Obstacle::new(
                format!(
                    "A leak is not ruled out, as `{column}` is unknown for {}.",
                    count(*images, "image")
                ),
                "Fill in those cells.",
            ),
            Blocker::BelowMinGamma(least) => Obstacle::new(
                format!("The tipping point is below the required {}.", figure(*least)),
                "Test more images, or a random sample, to reach --min-gamma.",
            ),
        }
    }

    fn unmet(&self, condition: &Condition) -> Obstacle {
        let score = self.score_in_words(condition);
        match condition.standing {
            ConditionStatus::Fails => Obstacle::new(
                format!("The claim fails, as {score}."),
                "Improve the model, or narrow the claim.",
            ),
            _ => Obstacle::new(
                format!("The claim is not shown, as {score}."),
                self.need_in_words(condition).trim_start(),
            ),
        }
    }

    fn unscored(&self, cause: Cause, images: usize) -> Obstacle {
        let (what, remedy) = match cause {
            Cause::Deleted => {
                ("deleted from the plan or left out", "Restore those rows, and label them")
            }
            Cause::Unlabelled => ("without a label", "Label them all"),
            Cause::Unanswered => ("without a predicted number", "Run the model on them"),
            Cause::Unannotated => (
                "that the plan drew and the dataset lacks",
                "Annotate them, and export empty images too",
            ),
            Cause::Unconfirmed => (
                "with detections and no annotation at all",
                "Annotate them, or confirm each with `yes` in a column `empty` of the plan",
            ),
            Cause::LaterRound => (
                "with a label, left out because a round is not complete",
                "Fill in the blank rows of that round",
            ),
            Cause::Unmatched => (
                "that the table labels and the dataset lacks",
                "Check their names, or leave out --data",
            ),
            Cause::Contradicted => {
                ("that the table and the dataset label differently", "Correct the wrong labels")
            }
            Cause::WithoutPrediction => (
                "of the dataset with no prediction",
                "Run the model on them, or take them out of --data",
            ),
            Cause::Unreadable => {
                ("of the dataset that could not be read", "Restore or remove them")
            }
            Cause::Undetected => (
                "with no detection, which the plan could not draw",
                "Draw again with `plan --images DIR`",
            ),
            Cause::LeakedClass => (
                "of a class that has leaked whole",
                "Test that class on images that training lacks",
            ),
        };
        let examples =
            (cause == Cause::Unconfirmed).then(|| format!(": {}", list(self.unconfirmed(), 3)));
        let reason = format!(
            "The claim could be overturned by {} {what}{}.",
            count(images, "image"),
            examples.unwrap_or_default()
        );
        Obstacle::new(reason, format!("{remedy}."))
    }

    /// Returns the paths of the images that block a pass until somebody confirms that they are empty.
    pub(super) fn unconfirmed(&self) -> Vec<String> {
        let blocks = |blocker: &Blocker| {
            matches!(blocker, Blocker::Unscored { cause: Cause::Unconfirmed, .. })
        };
        let images = self
            .evaluation
            .gaps
            .unscored
            .iter()
            .filter(|_| self.verdict.blockers.iter().any(blocks));
        images.filter_map(|image| Some(self.evaluation.path(image.row?))).collect()
    }
}
