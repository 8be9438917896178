//! What `trust` is given: a model's predictions on a test set, how that was drawn, and what is known
//! of the field.

use std::collections::BTreeSet;
use std::ops::Deref;
use std::sync::{Arc, OnceLock};

use corpus::relations::leaks::Leaked;
use corpus::{Corpus, Pool};
use data::detections::Detection;
use data::predictions::{Counts, Predictions};
use data::{Dataset, Inventory, Table};
use readings::Reading;
use report::{Cell, Coverage, Ranged};
use stats::survey::{Design, Mean, Observation, StandIns};
use stats::{Confidence, Estimate};
use words::{count, figure, grouped, list};

use crate::attribute::Attribute;
use crate::claim::Claim;
use crate::gaps::Gaps;
use crate::method::Method;
use crate::metric::{MeanLoss, Metric, Scorer};
use crate::sampling::file::Rounds;
use crate::sampling::frame::Frame;
use crate::subgroups::Subgroup;
use crate::task::{Counts as Counted, Task};

/// The test rows with their weights. All else is in the `Inputs`, which it dereferences to.
pub struct Evaluation {
    pub test: Sample,
    /// Of each image as a whole, whatever its objects.
    pub(crate) weights: Vec<f64>,
    pub subgroups: Vec<Subgroup>,
    /// The leaked rows, where those have no weight.
    pub(crate) excluded: BTreeSet<usize>,
    pub(crate) inputs: Arc<Inputs>,
    /// The mean loss of all rows, which most checks ask for. Whatever changes the losses or the design empties it.
    pub(crate) overall: OnceLock<Mean>,
}

/// What stays the same whether or not the leaked rows count.
pub struct Inputs {
    pub task: Box<dyn Task>,
    pub counts: Counts,
    /// That of `--data`.
    pub inventory: Option<Inventory>,
    /// How the truth was read, and then the predictions.
    pub readings: Vec<Reading>,
    pub comparison: Option<ComparisonModel>,
    /// With `--per`, each row is a case, and only the corpus still goes by images.
    pub cases: Option<Cases>,
    pub by: Vec<Attribute>,
    /// The first dataset holds the test rows in order, and then the training images. A second holds
    /// a sample of the field.
    pub corpus: Option<Corpus>,
    pub training: Option<(Dataset, Leaked)>,
    pub deployment: Deployment,
    pub claim: Claim,
    pub population: Population,
    /// What the verdict speaks for.
    pub frame: Frame,
    pub frame_kind: FrameKind,
    /// What that holds, and the test rows do not.
    pub gaps: Gaps,
    pub confidence: Confidence,
    pub seed: u64,
}

#[derive(Clone, Copy, PartialEq)]
pub enum FrameKind {
    /// The images that a plan drew from.
    Plan,
    /// The test set, which is stated to be a random sample of something larger.
    RandomSample,
    TestSet,
    Field,
}

impl Inputs {
    fn of_task(task: Box<dyn Task>, confidence: Confidence, seed: u64) -> Self {
        Self {
            task,
            counts: Counts::default(),
            inventory: None,
            readings: Vec::new(),
            comparison: None,
            cases: None,
            by: Vec::new(),
            corpus: None,
            training: None,
            deployment: Deployment::default(),
            claim: Claim::default(),
            population: Population::default(),
            frame: Frame::default(),
            frame_kind: FrameKind::TestSet,
            gaps: Gaps::default(),
            confidence,
            seed,
        }
    }
}

impl Deref for Evaluation {
    type Target = Inputs;

    fn deref(&self) -> &Inputs {
        &self.inputs
    }
}

/// A table's rows, and how they were drawn.
#[derive(Clone)]
pub struct Sample {
    pub table: Arc<Table>,
    pub design: Design,
    /// What ties rows into clusters, in words.
    pub ties: Vec<String>,
    pub is_weighted: bool,
    /// It is a probability sample of the field.
    pub is_random: bool,
    pub rounds: Option<Rounds>,
    pub notes: Vec<String>,
}

/// What `--versus` names, on the same rows.
pub struct ComparisonModel {
    pub name: String,
    /// What it says of a row that is not shared means nothing.
    pub task: Box<dyn Task>,
    /// For each row, whether both sides have an answer.
    pub(crate) is_shared: Arc<[bool]>,
    /// We abstain on so many rows, which are not shared for that reason.
    pub(crate) abstentions: usize,
    /// The images in which only we detect anything, if they are so many that it may not have been run on them.
    pub undetected: Option<usize>,
}

/// The exams or volumes that `--per` makes of the images.
pub struct Cases {
    /// For each case, its images with the representative first. The representatives are in rising order.
    pub(crate) members: Vec<Vec<usize>>,
    pub(crate) of_image: Vec<usize>,
    /// The table's names for all those images.
    pub image_names: Vec<String>,
}

impl Cases {
    pub fn images(&self) -> usize {
        self.of_image.len()
    }
}

/// What is known of deployment.
#[derive(Default)]
pub struct Deployment {
    pub field: Option<Field>,
    /// Test attributes with the stated share of each level. Levels beyond theirs are untested.
    pub margins: Vec<(Attribute, Vec<f64>)>,
    /// The forecasts to make. The verdict rests on the first.
    pub methods: Vec<Method>,
    /// Nobody said that the first suits this field, so it must pass its diagnostic.
    pub is_guess: bool,
}

impl Deployment {
    /// Whether the forecast that counts is a heuristic, whose range has no stated confidence.
    pub fn has_heuristic(&self) -> bool {
        self.methods.first().is_some_and(|method| !method.reweights())
    }
}

pub struct Field {
    pub sample: Sample,
    pub predictions: Predictions,
    /// The columns to adjust on, over the test rows and then the field's.
    pub shared: Vec<Attribute>,
    /// The columns of both tables that describe the images, over the same rows.
    pub(crate) conditions: Vec<Attribute>,
    /// For each of those rows, how many other models agree.
    pub agreement: Vec<u32>,
    pub detections: Option<FieldDetections>,
    /// The rows that the corpus holds.
    pub pictured: Vec<usize>,
}

/// A detector's results, each with its row and with its category among those of the test's results.
pub struct FieldDetections {
    pub in_field: Vec<Detection>,
    pub(crate) in_test: Vec<Detection>,
    /// The field's rows include its images without a detection.
    pub(crate) lists_every_image: bool,
}

#[derive(Default)]
pub struct Population {
    pub size: Option<f64>,
    /// Its error. A stated one has an interval without width.
    pub error: Option<Estimate>,
    /// The rows of the random sample that showed it.
    pub reference_rows: Option<usize>,
}

impl Evaluation {
    /// Evaluates a task without a table or a claim. Its images weigh alike, and `clusters` numbers
    /// theirs from 0 without gaps.
    pub fn of_task(
        task: Box<dyn Task>,
        clusters: Vec<u32>,
        confidence: Confidence,
        seed: u64,
    ) -> Self {
        let weights = vec![1.0; clusters.len()];
        let sizes = task.tallies(None).map(|all| all.iter().map(|tally| tally.objects).collect());
        let test = Sample {
            table: Arc::new(Table::empty("".as_ref())),
            design: Design::new(
                sizes.unwrap_or(weights.clone()),
                clusters,
                vec![0; weights.len()],
                &[],
            ),
            ties: Vec::new(),
            is_weighted: false,
            is_random: false,
            rounds: None,
            notes: Vec::new(),
        };
        let inputs = Arc::new(Inputs::of_task(task, confidence, seed));
        Self {
            test,
            weights,
            subgroups: Vec::new(),
            excluded: BTreeSet::new(),
            inputs,
            overall: OnceLock::new(),
        }
    }

    pub fn size(&self) -> usize {
        self.weights.len()
    }

    /// Returns the rows that count.
    pub fn rows(&self) -> impl Iterator<Item = usize> + Clone {
        (0..self.size()).filter(|row| !self.excluded.contains(row))
    }

    pub fn row_count(&self) -> usize {
        self.size() - self.excluded.len()
    }

    /// Whether any row has weight. None has where the whole test set has leaked.
    pub fn has_weight(&self) -> bool {
        self.test.design.total() > 0.0
    }

    /// The test rows that have any weight.
    pub fn weighted_rows(&self) -> usize {
        self.weights.iter().filter(|&&weight| weight > 0.0).count()
    }

    /// Test images whose row has no label, or could not be joined to them.
    pub fn unscored(&self) -> usize {
        self.counts.unlabelled + self.counts.unmatched.min(self.counts.missing)
    }

    /// Says what the scores leave out, apart from the skipped rows and what has a finding.
    pub fn left_out(&self) -> Option<String> {
        let others = self.counts.of_other_splits;
        let of_splits = (others > 0).then(|| format!("{} of other splits", count(others, "image")));
        let records = self.inventory.iter().flat_map(|inventory| &inventory.left_out);
        let records = records.map(|left| format!("{} {}", grouped(left.count), left.records));
        let detections = self.task.left_out().iter().cloned();
        let of_versus = self.comparison.iter().flat_map(|other| {
            let parts = other.task.left_out().iter();
            parts.map(|part| format!("{part} in {}", other.name))
        });
        let parts =
            Vec::from_iter(of_splits.into_iter().chain(records).chain(detections).chain(of_versus));
        (!parts.is_empty()).then(|| format!("Left out {}.", list(parts, usize::MAX)))
    }

    /// Of the images that were sampled for features, which unscored rows were kept from.
    pub fn sample_coverage(&self, corpus: &Corpus) -> Coverage {
        let sampled = corpus.coverage(&[Pool::Sample]);
        Coverage { wanted: sampled.wanted + self.unscored(), ..sampled }
    }

    /// The rows are a training split, and no other training data was named.
    pub fn is_marked_as_training(&self) -> bool {
        self.training.is_none() && !self.test.table.training_rows().is_empty()
    }

    /// Returns the cluster columns that the training data has too, by which leaks were sought.
    pub fn searched_columns(&self) -> impl Iterator<Item = &String> {
        let columns = self.corpus.iter().flat_map(|corpus| &corpus.datasets[0].cluster_columns);
        columns.filter(|name| {
            self.training.iter().any(|training| training.0.attribute_like(name).is_some())
        })
    }

    pub fn loss(&self) -> &MeanLoss {
        self.task.loss()
    }

    pub fn scorer(&self) -> Scorer<'_> {
        Scorer {
            design: &self.test.design,
            weights: &self.weights,
            confidence: self.confidence,
            seed: self.seed,
        }
    }

    /// The design with each image weighing as a whole, whatever its objects.
    pub(crate) fn image_design(&self) -> Design {
        self.test.design.reweighted(self.weights.clone())
    }

    pub fn mean(&self, rows: impl IntoIterator<Item = usize>) -> Option<Mean> {
        self.loss().mean(&self.test.design, rows)
    }

    /// The errors of some rows, as a share of their trials.
    pub fn ratio(
        &self,
        rows: impl IntoIterator<Item = usize>,
        counts: impl Fn(usize) -> Counted,
    ) -> Option<Mean> {
        let observe = |row: usize| {
            let Counted { trials, errors } = counts(row);
            Observation::new(row, self.weights[row] * trials, errors / trials)
        };
        self.test.design.mean_of(rows.into_iter().map(observe))
    }

    /// The mean loss of a subgroup, which may be one class of objects or pixels.
    pub fn mean_of(&self, group: &Subgroup) -> Option<Mean> {
        match group.class.and_then(|class| self.task.tallies(Some(class))) {
            Some(tallies) => self.ratio(group.rows(), |row| Counted::misses(&tallies[row])),
            None => self.mean(group.rows()),
        }
    }

    /// As the table of predictions names the image.
    pub fn path(&self, row: usize) -> String {
        let table = &self.test.table;
        match (table.file_column().ok().flatten(), &self.corpus) {
            (Some(file), _) => table.row(row).cell(file).into(),
            (None, Some(corpus)) => corpus.path(self.image(row)),
            (None, None) => format!("line {}", table.row(row).line),
        }
    }

    pub fn error(&self, rows: impl IntoIterator<Item = usize>) -> Option<Estimate> {
        Some(self.mean(rows)?.interval(self.confidence))
    }

    pub fn overall(&self) -> Mean {
        *self.overall.get_or_init(|| {
            self.mean(0..self.size()).expect("a sample without weight is refused when it is read")
        })
    }

    /// Returns the weight that each other row takes over from the leaked rows of its class and groups.
    pub fn stand_ins(&self, leaked: &BTreeSet<usize>) -> StandIns {
        let groups = (!self.by.is_empty()).then(|| Attribute::crossed(&Vec::from_iter(&self.by)));
        let group = |row: usize| groups.as_ref().map_or(0, |groups| groups.codes[row]);
        StandIns::new(&self.task.class_parts(), &self.weights, group, |row| leaked.contains(&row))
    }

    /// Returns the same without the rows that training gives away, if it gives away any. The others
    /// take over their weight class by class, so that a leak in a hard class flatters no mean.
    pub(crate) fn without_leaks(&self) -> Option<Self> {
        let leaked = Some(self.leaked_rows()).filter(|leaked| !leaked.is_empty())?;
        let is_leaked = |row: usize| leaked.contains(&row);
        let stand_ins = self.stand_ins(&leaked);
        let kept = |weights: &[f64]| {
            Vec::from_iter(
                (0..self.size()).map(|row| if is_leaked(row) { 0.0 } else { weights[row] }),
            )
        };
        let mut of_means = kept(self.test.design.weights());
        of_means.iter_mut().zip(stand_ins.weights).for_each(|(weight, more)| *weight += more);
        Some(Self {
            // A mean over classes does not depend on their mix.
            weights: if self.task.set_metric().is_some() {
                kept(&self.weights)
            } else {
                of_means.clone()
            },
            test: Sample { design: self.test.design.reweighted(of_means), ..self.test.clone() },
            subgroups: self.subgroups.iter().map(|group| group.without(&leaked)).collect(),
            inputs: self.inputs.clone(),
            excluded: leaked,
            overall: OnceLock::new(),
        })
    }

    /// What a loss of 1 is in the units of the user's column.
    pub fn scale(&self) -> f64 {
        self.loss().unscaled(1.0)
    }

    /// In those units, as reports give it.
    pub fn unscaled(&self, estimate: Estimate) -> Estimate {
        estimate.map(|loss| self.loss().unscaled(loss))
    }

    pub fn spell(&self, loss: f64) -> String {
        self.loss().spell(loss)
    }

    /// Spells an estimate of the loss: "4.0% (3.4 to 4.6)".
    pub fn in_words(&self, estimate: Estimate) -> String {
        self.loss().definition().in_words(self.unscaled(estimate))
    }

    /// Spells a difference of losses: "2.4 points (0.3 to 4.9)".
    pub fn gap_in_words(&self, gap: Estimate) -> String {
        self.loss().definition().gap_in_words(self.unscaled(gap))
    }

    /// Returns a cell of an interval plot, whose dashed line is the limit on the loss if there is one.
    pub fn cell(&self, estimate: Estimate) -> Cell {
        let interval = self.loss().definition().spell_interval(self.unscaled(estimate));
        let spelt = [self.spell(estimate.value), interval];
        Cell::Ranged(Box::new(Ranged { estimate, baseline: self.claim.most_loss(), spelt }))
    }

    /// Returns the least that is required of the task's mean over classes.
    pub fn limit_on_set(&self) -> Option<f64> {
        let name = self.task.set_metric()?.name();
        let mut requirements = self.claim.on_scores();
        Some(1.0 - requirements.find(|wanted| wanted.metric.name() == name)?.limit)
    }

    /// "95% interval"
    pub fn interval_name(&self) -> String {
        format!("{}% interval", figure(100.0 * self.confidence.0))
    }
}
