//! What a dataset's ids, or a column that matches another one to one, say the predictions mean.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use words::list;

use super::columns::of_side;
use crate::table::{Side, side};
use crate::{Levels, Table, class_key, column_key, is_missing};

/// The class that each predicted value stands for, by the value's key.
pub(super) type Translation = HashMap<String, String>;

pub(super) struct StatedTranslation {
    pub(super) translation: Translation,
    /// It is present if any prediction needs the translation.
    pub(super) note: Option<String>,
    /// Whether the predictions' own twin gives it, so that they are as good as named.
    pub(super) names_predictions: bool,
}

/// Returns the first translation that gives the labels' classes to values which are none of them.
pub(super) fn stated_translation(
    table: &Table,
    label: usize,
    prediction: Option<usize>,
    classes: &Levels,
) -> Option<StatedTranslation> {
    let source = |twin: usize| format!("the column `{}`", table.columns[twin]);
    let of_prediction = twins(table, label, Side::Prediction, prediction).into_iter();
    let of_prediction = of_prediction
        .filter_map(|twin| Some((source(twin), one_to_one(table, prediction?, twin)?, true)));
    let by_ids = table.class_ids(label).map(|ids| {
        let translation = ids.iter().map(|(id, name)| (id.to_string(), name.clone())).collect();
        ("the dataset's class ids".to_owned(), translation, false)
    });
    let of_label = twins(table, label, Side::Truth, prediction).into_iter();
    let of_label =
        of_label.filter_map(|twin| Some((source(twin), one_to_one(table, twin, label)?, false)));
    let cells = prediction.into_iter().flat_map(|column| table.cells(column));
    let values = HashSet::<&str>::from_iter(cells);
    let is_used = |translation: &Translation| {
        let items = |cell: &&str| {
            classes.lists.iter().flat_map(|lists| lists.split(cell)).collect::<Vec<_>>()
        };
        prediction.is_none()
            || values.iter().flat_map(items).any(|item| translation.contains_key(&class_key(&item)))
    };
    let is_apart = |(_, translation, _): &(String, Translation, bool)| {
        translation.keys().all(|value| classes.find(value).is_none())
            && translation.values().any(|name| classes.find(name).is_some())
    };
    let apart = of_prediction.chain(by_ids).chain(of_label).filter(is_apart);
    let (source, translation, names_predictions) =
        apart.min_by_key(|(_, translation, _)| !is_used(translation))?;
    let mut pairs = Vec::from_iter(&translation);
    pairs.sort_by_key(|(value, _)| (value.parse::<i64>().ok(), *value));
    let lines = list(pairs.into_iter().map(|(value, name)| format!("`{value} = {name}`")), 4);
    let note = is_used(&translation)
        .then(|| format!("Matched the predictions to the labels by {source}: {lines}."));
    Some(StatedTranslation { translation, note, names_predictions })
}

/// Returns each label by its id, if a column such as `label_id` gives them.
pub(super) fn class_ids(
    table: &Table,
    label: usize,
    prediction: Option<usize>,
) -> Option<BTreeMap<u64, String>> {
    twins(table, label, Side::Truth, prediction).into_iter().find_map(|twin| {
        let names = one_to_one(table, twin, label)?.into_iter();
        names.map(|(id, name)| Some((id.parse().ok()?, name))).collect()
    })
}

/// Returns the further columns on one side of the label's task.
fn twins(table: &Table, label: usize, wanted: Side, prediction: Option<usize>) -> Vec<usize> {
    let heading = &table.columns[label];
    let task = side(heading).map_or_else(|| column_key(heading), |(_, task)| task);
    let columns =
        BTreeSet::from(["", &*task]).into_iter().flat_map(|task| of_side(table, wanted, task));
    columns.filter(|&column| column != label && Some(column) != prediction).collect()
}

/// `None` unless each value of one column always comes with the same value of the other.
pub(super) fn one_to_one(table: &Table, from: usize, to: usize) -> Option<Translation> {
    let (mut forth, mut back, mut met) = (Translation::new(), HashMap::new(), HashSet::new());
    let pairs = table.cells(from).zip(table.cells(to));
    for (a, b) in pairs.filter(|&pair| !is_missing(pair.0) && met.insert(pair)) {
        let name = forth.entry(class_key(a)).or_insert_with(|| b.into());
        let source = back.entry(class_key(b)).or_insert_with(|| class_key(a));
        if class_key(name) != class_key(b) || *source != class_key(a) {
            return None;
        }
    }
    Some(forth)
}
