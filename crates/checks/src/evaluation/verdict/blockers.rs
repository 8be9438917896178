//! Each blocker in words: what is lacking, and what would lift it.

use evaluation::gaps::Cause;
use evaluation::input::FrameKind;
use evaluation::verdict::Blocker;
use words::{count, figure, grouped, list, rate_with_interval};

use super::conditions::Presenter;

const NAMES_SHOWN: usize = 6;

impl Presenter<'_> {
    pub(super) fn blocker_in_words(&self, blocker: &Blocker) -> String {
        let evaluation = self.evaluation;
        let quoted =
            |names: &[String]| list(names.iter().map(|name| format!("`{name}`")), NAMES_SHOWN);
        match blocker {
            Blocker::Unmet(place) => self.unmet_in_words(&self.verdict.conditions[*place]),
            Blocker::FieldDiffers(difference) => format!(
                "The field can be told from the test set, so no forecast settles the claim. \
                 {difference} Label a random sample of the field, which `secondpoll plan` draws."
            ),
            Blocker::Doubt(reading) => format!("The truth is in doubt. {}", reading.in_words()),
            Blocker::OmitsUndetected => format!(
                "The population was made from a results file, which omits the images without a \
                 detection. Name all the field's images with --field-images DIR{}.",
                if evaluation.frame_kind == FrameKind::Plan {
                    ", or draw again with `plan --images DIR`"
                } else {
                    ""
                }
            ),
            Blocker::LostFrame => "The plan has lost its record of the field. Restore its column \
                `plan_population`, and its first row."
                .into(),
            Blocker::AddedRows(rows) => {
                format!(
                    "The plan has {} more than it drew. Remove those that were added.",
                    count(*rows, "row")
                )
            }
            Blocker::Unscored { cause, images } => self.unscored_in_words(*cause, *images),
            Blocker::AbsentGroups(groups) => format!(
                "No scored image is of {}, which the population has. Label such images; `plan \
                 --strata` draws from every group.",
                quoted(groups)
            ),
            Blocker::UnnamedGroups { column, groups } => format!(
                "The population has at least {} of `{column}` with no scored image. Give --field to \
                 name them; `plan --strata` draws from every group.",
                count(*groups, "value")
            ),
            Blocker::AbsentClasses(classes) => format!(
                "Nothing was scored of the declared {} {}, which could overturn the claim. Add such \
                 images, or stop declaring what the model need not find.",
                if classes.len() == 1 { "class" } else { "classes" },
                quoted(classes)
            ),
            Blocker::GuessedCeiling => format!(
                "The bound assumes that no loss exceeds {}, which is a guess. State the largest \
                 possible loss with --max-loss, and clip a loss that has none.",
                figure(evaluation.scale())
            ),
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
                format!(
                    "Always answering `{}` meets this target too, with {} {} of {}, and the model \
                     {fault}. Its recall is {}. {remedy}, or {stricter}.",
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
                )
            }
            Blocker::UnreadImages(coverage) => format!(
                "A leak is not ruled out: {} of {} for testing and training could not be read. \
                 Restore or remove them, or say where they are with --images DIR.",
                grouped(coverage.missing()),
                count(coverage.wanted, "image")
            ),
            Blocker::BlankClusters { column, images } => format!(
                "A leak is not ruled out, as `{column}` is unknown for {}. Fill in those cells.",
                count(*images, "image")
            ),
            Blocker::BelowMinGamma(least) => format!(
                "The tipping point is below --min-gamma {}. Test more images, or a random sample.",
                figure(*least)
            ),
        }
    }

    fn unscored_in_words(&self, cause: Cause, images: usize) -> String {
        let (what, remedy) = match cause {
            Cause::Deleted => {
                ("deleted from the plan or left out", "Restore those rows, and label them")
            }
            Cause::Unlabelled => ("without a label", "Label them all"),
            Cause::Unannotated => (
                "that the plan drew and --data lacks",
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
            Cause::Unmatched => {
                ("that the table labels and --data lacks", "Check their names, or leave out --data")
            }
            Cause::Contradicted => {
                ("that the table and --data label differently", "Correct the wrong labels")
            }
            Cause::WithoutPrediction => (
                "of --data with no prediction",
                "Run the model on them, or take them out of --data",
            ),
            Cause::Unreadable => ("of --data that could not be read", "Restore or remove them"),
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
        format!(
            "The claim could be overturned by {} {what}{}. {remedy}.",
            count(images, "image"),
            examples.unwrap_or_default()
        )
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
