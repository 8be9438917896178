//! The differences on the whole test set and in its parts, and those that are clear falls.

use rayon::prelude::*;
use stats::Estimate;

use super::{ComparisonModel, Pair};
use crate::input::Evaluation;
use crate::metric::{Definition, Paired, Scorer, only};
use crate::registry::{Cost, ERROR, RECIPES, Recipe, primary_recipe};
use crate::task::{Query, SizeBand, Task};

/// On a large test set any two models differ somewhere, so a smaller fall is not reported.
const SMALLEST_FALL: f64 = 0.01;
/// More classes or groups get only the differences that take no pass over all rows.
const FEW_PARTS: usize = 20;
/// So do fewer, if their passes would visit more rows than this.
const MOST_VISITS: usize = 1_000_000;

/// The whole comes first, and then the classes, the sizes and the groups.
pub struct Breakdown(pub Vec<Part>);

#[derive(Clone, Copy, PartialEq)]
pub enum PartKind {
    Whole,
    Class,
    Size,
    Group,
}

pub struct Part {
    pub kind: PartKind,
    pub name: String,
    /// Its shared objects where it is about those, and otherwise its shared images.
    pub n: usize,
    pub differences: Vec<Difference>,
}

pub struct Difference {
    pub recipe: Recipe,
    /// That of the task's own metric, whose name may be more exact than the recipe's.
    pub definition: Definition,
    pub ours: f64,
    pub theirs: f64,
    pub paired: Paired,
    /// A fall in it is a finding. The other metrics follow from those, or trade off against them.
    is_tested: bool,
}

/// A score that is significantly worse for this model.
pub struct Regression<'a> {
    pub part: &'a Part,
    pub difference: &'a Difference,
    /// It has the corrected tail beyond each end.
    pub fall: Estimate,
}

impl Breakdown {
    pub fn new(evaluation: &Evaluation, other: &ComparisonModel) -> Self {
        let (task, scorer) = (&*evaluation.task, evaluation.scorer());
        let rows = other.shared(evaluation.rows());
        let (primary, has_labels) = (primary_recipe(task), task.label_sizes().is_some());
        let comparer = Comparer { evaluation, task, other, scorer, rows, primary, has_labels };
        let whole = comparer.listed(None, |_| true);
        let ((all, classes), (sizes, groups)) = rayon::join(
            || rayon::join(|| comparer.whole(&whole), || comparer.classes(&whole)),
            || rayon::join(|| comparer.sizes(), || comparer.groups(&whole)),
        );
        Self([all].into_iter().chain(classes).chain(sizes).chain(groups).collect())
    }

    /// Returns the clear falls, the largest first. The chance that any is false is at most `alpha`.
    pub fn regressions(&self, alpha: f64) -> Vec<Regression<'_>> {
        let all = self
            .0
            .iter()
            .flat_map(|part| part.differences.iter().map(move |difference| (part, difference)));
        let tested = Vec::from_iter(all.filter(|(_, difference)| difference.is_tested));
        let tail = alpha / tested.len().max(1) as f64;
        let is_large =
            |(_, difference): &(&Part, &Difference)| difference.paired.value() >= SMALLEST_FALL;
        let regression = |(part, difference)| Regression {
            part,
            difference,
            fall: difference.paired.drop(tail),
        };
        let mut found = Vec::from_iter(tested.into_iter().filter(is_large).map(regression));
        found.retain(|found| found.fall.low > 0.0);
        found.sort_by(|a, b| b.fall.value.total_cmp(&a.fall.value));
        // A group may be a class, and the whole may be about one.
        found.dedup_by(|a, b| a.part.kind != b.part.kind && a.fall == b.fall);
        found
    }
}

struct Comparer<'a> {
    evaluation: &'a Evaluation,
    task: &'a dyn Task,
    other: &'a ComparisonModel,
    scorer: Scorer<'a>,
    /// The shared ones.
    rows: Vec<usize>,
    primary: Recipe,
    /// An image may have several labels.
    has_labels: bool,
}

type Listed = (Recipe, Pair);

impl Comparer<'_> {
    /// Returns those of the usual and the required metrics that are wanted, and that both sides have.
    fn listed(
        &self,
        class: Option<usize>,
        is_wanted: impl Fn(&Recipe) -> bool + Sync,
    ) -> Vec<Listed> {
        let is_listed = |recipe: &&Recipe| {
            let mut required = self.evaluation.claim.requirements.iter();
            // Two models' scores have no threshold in common, and a bootstrap of `ece` is slow.
            let is_comparable = recipe.key() != "ece"
                && !(self.task.only_ranks() && recipe.best_threshold.is_some());
            (recipe.is_listed)(self.task, class) && is_comparable
                || required
                    .any(|wanted| wanted.recipe.key() == recipe.key() && wanted.class == class)
        };
        let query = Query { class, ..Query::default() };
        let pair = |&recipe: &Recipe| Some((recipe, self.other.pair(self.task, recipe, query)?));
        RECIPES
            .par_iter()
            .filter(is_listed)
            .filter(|recipe| is_wanted(recipe))
            .filter_map(pair)
            .collect()
    }

    fn is_primary(&self, recipe: &Recipe) -> bool {
        recipe.key() == self.primary.key()
    }

    fn is_tested(&self, recipe: &Recipe, kind: PartKind) -> bool {
        // A segmenter's IoU weighs its recall against its precision, and a detector's threshold does not.
        let has_threshold = self.task.terms().all_errors.is_some();
        match (kind, recipe.key()) {
            (_, "dice") | (PartKind::Whole, "auc") | (PartKind::Class, "sensitivity") => true,
            (PartKind::Whole, "recall" | "precision") | (PartKind::Class, "recall") => {
                has_threshold
            }
            (PartKind::Group, "sensitivity" | "specificity") => true,
            // A false class is another class's miss, and a false label is not.
            (PartKind::Class, "specificity") => self.has_labels,
            (PartKind::Whole, _) => false,
            (PartKind::Class, _) if self.has_labels => false,
            _ => self.is_primary(recipe),
        }
    }

    fn can_afford(&self, parts: usize) -> bool {
        parts <= FEW_PARTS && parts * self.rows.len() <= MOST_VISITS
    }

    /// Compares one metric on some shared rows. Unless `is_thorough`, it must go trial by trial.
    fn compare(
        &self,
        listed: &Listed,
        rows: &[usize],
        kind: PartKind,
        is_thorough: bool,
    ) -> Option<Difference> {
        let ((recipe, pair), scorer) = (listed, self.scorer);
        let is_tested = self.is_tested(recipe, kind);
        let difference = |paired, [ours, theirs]: [f64; 2]| Difference {
            recipe: *recipe,
            definition: pair.both()[0].definition(),
            ours,
            theirs,
            paired,
            is_tested,
        };
        if let Some(paired) = scorer.discordant(pair.both(), rows) {
            let ours = pair.both()[0];
            let definition = ours.definition();
            let ours = ours.unscaled(ours.score(scorer, rows)?.value(definition));
            let theirs = ours - definition.sign() * paired.value();
            return Some(difference(paired, [ours, theirs]));
        }
        is_thorough.then_some(())?;
        let resampled = || {
            let bootstrap = scorer.bootstrap(rows.iter().copied());
            match (kind, self.is_primary(recipe)) {
                (PartKind::Whole, true) => pair.resampled(scorer, &bootstrap),
                (PartKind::Whole, _) | (_, true) => {
                    pair.resampled(scorer, &bootstrap.with_fewer_rounds())
                }
                _ => None,
            }
        };
        let (paired, weights) =
            (scorer.paired(pair.both(), rows).or_else(resampled)?, only(scorer.weights, rows));
        let [ours, theirs] =
            pair.both().map(|metric| Some(metric.unscaled(metric.value(&weights)?)));
        Some(difference(paired, [ours?, theirs?]))
    }

    fn compare_all(
        &self,
        listed: &[Listed],
        rows: &[usize],
        kind: PartKind,
        is_thorough: bool,
    ) -> Vec<Difference> {
        listed
            .par_iter()
            .filter_map(|listed| self.compare(listed, rows, kind, is_thorough))
            .collect()
    }

    fn whole(&self, listed: &[Listed]) -> Part {
        let differences = self.compare_all(listed, &self.rows, PartKind::Whole, true);
        Part { kind: PartKind::Whole, name: "all".into(), n: self.rows.len(), differences }
    }

    fn classes(&self, whole: &[Listed]) -> Vec<Part> {
        let (names, kind) = (self.task.class_names(), PartKind::Class);
        let mut members = vec![Vec::new(); names.len()];
        for part in self.task.class_parts().iter().filter(|part| self.other.is_shared[part.row]) {
            members.get_mut(part.class).into_iter().for_each(|rows| rows.push(part.row));
        }
        if self.task.terms().trials != "objects" {
            members.iter_mut().for_each(Vec::dedup);
        }
        let is_thorough = self.can_afford(members.iter().filter(|rows| !rows.is_empty()).count());
        let is_wanted = |recipe: &Recipe| {
            let is_quick = recipe.cost == Cost::ClassRows;
            is_quick && is_thorough || (is_quick || self.has_labels) && self.is_tested(recipe, kind)
        };
        let mut of_set = self.of_set_by_class(whole);
        of_set.resize_with(names.len(), || None);
        let of_class = |(class, (rows, of_set)): (usize, (Vec<usize>, Option<Difference>))| {
            rows.first()?;
            let mut differences = self.compare_all(
                &self.listed(Some(class), is_wanted),
                &self.rows,
                kind,
                is_thorough,
            );
            differences.extend(of_set);
            // Without predicted classes, a class has only the loss of its images.
            if differences.is_empty() {
                let loss = whole.iter().filter(|(recipe, _)| recipe.key() == ERROR.key());
                differences.extend(loss.filter_map(|loss| self.compare(loss, &rows, kind, false)));
            }
            Some(Part { kind, name: names[class].clone(), n: rows.len(), differences })
        };
        members.into_par_iter().zip(of_set).enumerate().filter_map(of_class).collect()
    }

    /// Compares each class's part of the task's mean over classes, if it has one.
    fn of_set_by_class(&self, whole: &[Listed]) -> Vec<Option<Difference>> {
        let of_set =
            whole.iter().find(|(recipe, pair)| self.is_primary(recipe) && !pair.parts.is_empty());
        let Some((recipe, pair)) = of_set else { return Vec::new() };
        let bootstrap = self.scorer.bootstrap(self.rows.iter().copied()).with_fewer_rounds();
        let clusters = pair.clusters_by_class(self.scorer, bootstrap.weights());
        let [ours, theirs] = pair.both().map(|metric| metric.by_class(bootstrap.weights()));
        let of_class = |(class, paired): (usize, Option<Paired>)| {
            Some(Difference {
                recipe: *recipe,
                definition: pair.both()[0].definition(),
                ours: ours[class]?,
                theirs: theirs[class]?,
                paired: paired?.among(*clusters.get(&class)?),
                is_tested: true,
            })
        };
        bootstrap.paired_by_class(pair.both()).into_iter().enumerate().map(of_class).collect()
    }

    fn sizes(&self) -> Vec<Part> {
        let of_size = |(ours, theirs): (SizeBand, SizeBand)| {
            let (kind, n) = (PartKind::Size, ours.parts.len());
            let is_shared = self.other.is_shared.clone();
            let pair = Pair { scores: [ours.metric, theirs.metric], parts: ours.parts, is_shared };
            let difference = self.compare(&(self.primary, pair), &self.rows, kind, true)?;
            Some(Part { kind, name: ours.name.into(), n, differences: vec![difference] })
        };
        let bands = self.task.size_bands().into_par_iter().zip(self.other.task.size_bands());
        let mut sizes: Vec<Part> = bands.filter_map(of_size).collect();
        // The only size says what the whole does.
        if let [only] = &mut sizes[..] {
            only.differences[0].is_tested = false;
        }
        sizes
    }

    fn groups(&self, whole: &[Listed]) -> Vec<Part> {
        let groups =
            Vec::from_iter(self.evaluation.subgroups.iter().filter(|group| group.class.is_none()));
        let (kind, is_thorough) = (PartKind::Group, self.can_afford(groups.len()));
        let parts = groups.into_par_iter().map(|group| {
            let rows = self.other.shared(group.rows());
            let differences = self.compare_all(whole, &rows, kind, is_thorough);
            Part { kind, name: group.name.clone(), n: rows.len(), differences }
        });
        parts.collect()
    }
}
