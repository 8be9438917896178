//! A classifier that looks for one class: its 2x2 table, and each kind of defect.

use evaluation::listing::Estimates;
use evaluation::registry::{AUC, RECIPES, Recipe};
use evaluation::task::Query;
use evaluation::{Assessment, Evaluation};
use report::{Block, Cell, Table};
use schemars::JsonSchema;
use serde::Serialize;
use stats::Estimate;
use words::{count, figure, grouped, list};

use super::class_row::ClassRow;

const MOST_DEFECTS_ON_SCREEN: usize = 10;

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "PositiveClass")]
pub(super) struct Values {
    /// The class that sensitivity, specificity and the predictive values refer to.
    positive: String,
    /// The `--prevalence` at which the predictive values are given.
    #[serde(skip_serializing_if = "Option::is_none")]
    prevalence: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    table: Option<TwoByTwo>,
    /// It is present where the scores have no threshold, and the test set is large enough to choose one.
    #[serde(skip_serializing_if = "Option::is_none")]
    chosen_threshold: Option<ChosenThreshold>,
}

/// It counts images, whatever their weights. One without an answer is wrong, and abstentions are left out.
#[derive(Default, Serialize, JsonSchema)]
struct TwoByTwo {
    true_positives: usize,
    false_negatives: usize,
    false_positives: usize,
    true_negatives: usize,
}

#[derive(Serialize, JsonSchema)]
struct ChosenThreshold {
    /// One half of the clusters chose it, for the requirements or else for Youden's index.
    threshold: f64,
    /// The images of the other half, on which the metrics are measured.
    n: usize,
    metrics: Estimates,
    /// The sensitivity to each kind of defect there.
    #[serde(skip_serializing_if = "std::collections::BTreeMap::is_empty")]
    defects: std::collections::BTreeMap<String, Estimate>,
}

pub(super) fn measure(assessment: &Assessment) -> Option<Values> {
    let task = &*assessment.task;
    let positive = task.positive().filter(|_| task.is_binary() || task.only_ranks())?;
    Some(Values {
        positive: task.class_names()[positive].clone(),
        prevalence: task.prevalence(None),
        table: (!task.only_ranks()).then(|| two_by_two(assessment)).flatten(),
        chosen_threshold: task.only_ranks().then(|| chosen_threshold(assessment)).flatten(),
    })
}

fn two_by_two(evaluation: &Evaluation) -> Option<TwoByTwo> {
    let (answers, mut table) = (evaluation.task.answers(Query::default())?, TwoByTwo::default());
    for (_, answer) in answers.iter().enumerate().filter(|&(row, _)| !evaluation.task.abstains(row))
    {
        *match (answer.has_class, answer.names_class == Some(answer.has_class)) {
            (true, true) => &mut table.true_positives,
            (true, false) => &mut table.false_negatives,
            (false, false) => &mut table.false_positives,
            (false, true) => &mut table.true_negatives,
        } += 1;
    }
    Some(table)
}

fn is_kind_of_defect(evaluation: &Evaluation, class: usize) -> bool {
    evaluation.task.classification().is_some_and(|task| task.is_kind_of_defect(class))
}

fn chosen_threshold(assessment: &Assessment) -> Option<ChosenThreshold> {
    let (evaluation, point) = (assessment.unleaked(), assessment.operating_point()?);
    let reached =
        |recipe, class| point.reached(evaluation, recipe, class, evaluation.confidence.tail());
    let is_wanted = |recipe: &&Recipe| {
        recipe.best_threshold.is_some() && (recipe.is_listed)(&*evaluation.task, None)
    };
    let estimate = |recipe: &Recipe| Some((recipe.key(), reached(*recipe, None)?));
    let names = evaluation.task.class_names().iter().enumerate();
    let defects = names.filter(|&(class, _)| is_kind_of_defect(evaluation, class));
    let sensitivity = |(class, name): (usize, &String)| {
        Some((name.clone(), reached(evaluation::registry::RECALL, Some(class))?))
    };
    Some(ChosenThreshold {
        threshold: point.threshold?,
        n: point.rows.len(),
        metrics: RECIPES.iter().filter(is_wanted).filter_map(estimate).collect(),
        defects: defects.filter_map(sensitivity).collect(),
    })
}

/// "the sensitivity is 91.0% (86.2 to 94.6) and the AUC 0.95 (0.93 to 0.97)"
fn listed(metrics: &Estimates, keys: &[&str]) -> Option<String> {
    let known =
        keys.iter().filter_map(|key| Some((Recipe::named(key)?.definition, *metrics.get(key)?)));
    let parts = known.enumerate().map(|(place, (metric, estimate))| {
        let verb = if place == 0 { " is" } else { "" };
        format!("the {}{verb} {}", metric.name, metric.in_words(estimate))
    });
    Some(list(parts, usize::MAX)).filter(|words| !words.is_empty())
}

impl Values {
    pub(super) fn in_words(&self, evaluation: &Evaluation, metrics: &Estimates) -> String {
        let mut sentences = Vec::new();
        if let Some(lead) = listed(metrics, &["sensitivity", "specificity", "auc"]) {
            let images =
                evaluation.task.only_ranks().then(|| count(evaluation.size(), evaluation.unit()));
            let images = images.map(|images| format!(", on {images}")).unwrap_or_default();
            sentences.push(format!("For `{}`, {lead}{images}.", self.positive));
        }
        if evaluation.task.only_ranks() {
            sentences.push("The scores have no threshold; state yours with --threshold.".into());
        }
        let mut of_answers = metrics;
        if let Some(ChosenThreshold { threshold, n, metrics, .. }) = &self.chosen_threshold {
            of_answers = metrics;
            sentences.extend(listed(metrics, &["sensitivity", "specificity"]).map(|reached| {
                format!(
                    "Half of the test set suggests {threshold}, at which {reached} on the other {}.",
                    count(*n, evaluation.unit())
                )
            }));
        }
        if let Some((share, values)) = self.prevalence.zip(listed(of_answers, &["ppv", "npv"])) {
            sentences.push(format!("At a prevalence of {}%, {values}.", figure(100.0 * share)));
        }
        sentences.join(" ")
    }

    pub(super) fn blocks(&self, evaluation: &Evaluation, classes: &[ClassRow]) -> Vec<Block> {
        let table = self.table.as_ref().map(|table| self.table_block(evaluation, table));
        table.into_iter().chain(self.defects_block(evaluation, classes)).collect()
    }

    fn table_block(&self, evaluation: &Evaluation, table: &TwoByTwo) -> Block {
        let names = evaluation.task.class_names();
        let mut others = names.iter().enumerate().filter(|&(class, name)| {
            *name != self.positive && !is_kind_of_defect(evaluation, class)
        });
        let negative = match (others.next(), others.next()) {
            (Some((_, only)), None) => only.as_str(),
            _ => "another class",
        };
        let line = |name: &str, counts: [usize; 2]| {
            [Cell::text(name)].into_iter().chain(counts.map(|n| Cell::Number(grouped(n)))).collect()
        };
        let lines = [
            line(&self.positive, [table.true_positives, table.false_negatives]),
            line(negative, [table.false_positives, table.true_negatives]),
        ];
        let header =
            ["label".into(), format!("said {}", self.positive), format!("said {negative}")];
        let caption = if evaluation.test.is_weighted {
            "It counts images, without their weights."
        } else {
            ""
        };
        Block::new("The 2x2 table", caption, Table::figure(header, lines)).on_screen()
    }

    fn defects_block(&self, evaluation: &Evaluation, classes: &[ClassRow]) -> Option<Block> {
        let mut defects =
            Vec::from_iter(classes.iter().filter(|row| is_kind_of_defect(evaluation, row.place)));
        let auc = |row: &ClassRow| row.metrics.get("auc").copied();
        let value = |row: &ClassRow| auc(row).map_or(1.0, |auc| auc.value);
        defects.sort_by(|a, b| value(a).total_cmp(&value(b)));
        let line = |row: &&ClassRow| {
            let chosen =
                self.chosen_threshold.as_ref().and_then(|chosen| chosen.defects.get(&row.class));
            vec![
                Cell::text(&row.class),
                Cell::Number(grouped(row.n)),
                crate::evaluation::rate_or_dash(chosen.or(row.metrics.get("sensitivity")).copied()),
                Cell::number_or_dash(auc(row).map(|auc| AUC.definition.in_words(auc))),
            ]
        };
        let held_out = self.chosen_threshold.as_ref().map(|chosen| {
            format!(
                " The sensitivity is at {}, on the half that did not choose it.",
                chosen.threshold
            )
        });
        let caption =
            format!("Each AUC is against the normal images.{}", held_out.unwrap_or_default());
        let table =
            Table::figure(["defect", "images", "sensitivity", "AUC"], defects.iter().map(line));
        let block = Block::new("Kinds of defect", caption, table);
        (!defects.is_empty()).then(|| block.on_screen_if(defects.len() <= MOST_DEFECTS_ON_SCREEN))
    }
}
