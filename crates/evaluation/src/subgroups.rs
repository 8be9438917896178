//! The subgroups that `--by` names, and their intersections.

use std::collections::BTreeSet;

use corpus::{Error, Result};

use crate::attribute::Attribute;

const MOST_COLUMNS: usize = 4;
const MOST_GROUPS: usize = 2000;

#[derive(Clone)]
pub struct Subgroup {
    pub name: String,
    /// The columns that it is a value of, such as `light/camera`.
    pub family: String,
    /// How many subgroups that family has.
    pub peers: usize,
    pub is_intersection: bool,
    /// It is one class of the objects or pixels in its rows.
    pub class: Option<usize>,
    /// For each of the `--by` columns, its level, if it is a group of that column.
    levels: Vec<Option<u32>>,
    members: Vec<u32>,
}

impl Subgroup {
    pub fn all(by: &[Attribute]) -> Result<Vec<Self>> {
        if by.len() > MOST_COLUMNS {
            return Err(Error::new(format!(
                "--by takes at most {MOST_COLUMNS} columns; name fewer"
            )));
        }
        let mut choices: Vec<u32> = (1..1 << by.len()).collect();
        choices.sort_by_key(|choice| choice.count_ones());
        let (mut groups, mut sizes) = (Vec::new(), Vec::<(u32, usize)>::new());
        for choice in choices {
            let parts: Vec<&Attribute> =
                (0..by.len()).filter(|c| choice >> c & 1 == 1).map(|c| &by[c]).collect();
            let family = Attribute::crossed(&parts);
            let peers = family.levels.len();
            // A country lies in one region, so crossing the two gives the countries again.
            if sizes.iter().any(|&(fewer, size)| fewer & !choice == 0 && size == peers) {
                continue;
            }
            sizes.push((choice, peers));
            if groups.len() + peers > MOST_GROUPS {
                return Err(Error::new(format!(
                    "--by {} makes more than {MOST_GROUPS} groups; name columns with fewer \
                     values, and give one such as a patient to --cluster",
                    family.name.replace('/', ",")
                )));
            }
            let group = |(name, members): (&String, Vec<u32>)| Self {
                name: name.clone(),
                family: family.name.clone(),
                peers,
                is_intersection: parts.len() > 1,
                class: None,
                levels: (0..by.len())
                    .map(|column| {
                        (choice >> column & 1 == 1).then(|| by[column].codes[members[0] as usize])
                    })
                    .collect(),
                members,
            };
            groups.extend(family.levels.iter().zip(family.members()).map(group));
        }
        let is_shared = |group: &Self| {
            groups.iter().any(|other| other.name == group.name && other.family != group.family)
        };
        let shared: Vec<String> = groups
            .iter()
            .filter(|group| is_shared(group))
            .map(|group| group.family.clone())
            .collect();
        for group in groups.iter_mut().filter(|group| shared.contains(&group.family)) {
            group.name = format!("{}={}", group.family, group.name);
        }
        Ok(groups)
    }

    /// Each class of objects or pixels among all `rows`, and then within each of the `others`.
    pub(crate) fn of_classes(
        classes: &[(usize, &String)],
        rows: usize,
        others: &[Self],
    ) -> Result<Vec<Self>> {
        if classes.len() * (others.len() + 1) > MOST_GROUPS {
            return Err(Error::new(format!(
                "--by label makes more than {MOST_GROUPS} groups here; give it alone. The check `score` lists every class anyway"
            )));
        }
        let within = |other: Option<&Self>, &(class, name): &(usize, &String)| Self {
            name: other.map_or(name.clone(), |other| format!("{name}/{}", other.name)),
            family: other.map_or("label".into(), |other| format!("label/{}", other.family)),
            peers: classes.len() * other.map_or(1, |other| other.peers),
            is_intersection: other.is_some(),
            class: Some(class),
            levels: other.map_or(Vec::new(), |other| other.levels.clone()),
            members: other
                .map_or_else(|| (0..rows as u32).collect(), |other| other.members.clone()),
        };
        let others = [None].into_iter().chain(others.iter().map(Some));
        Ok(others.flat_map(|other| classes.iter().map(move |class| within(other, class))).collect())
    }

    pub(crate) fn without(&self, rows: &BTreeSet<usize>) -> Self {
        let mut group = self.clone();
        group.members.retain(|&row| !rows.contains(&(row as usize)));
        group
    }

    /// Whether an image may belong to it, given those of its levels that are known.
    pub(crate) fn may_hold(&self, levels: &[Option<u32>]) -> bool {
        self.levels
            .iter()
            .zip(levels)
            .all(|(ours, theirs)| ours.zip(*theirs).is_none_or(|(a, b)| a == b))
    }

    pub fn len(&self) -> usize {
        self.members.len()
    }

    pub fn is_empty(&self) -> bool {
        self.members.is_empty()
    }

    pub fn rows(&self) -> impl Iterator<Item = usize> + Clone {
        self.members.iter().map(|&row| row as usize)
    }

    pub fn lies_in(&self, other: &Self) -> bool {
        self.rows().all(|row| other.has(row))
    }

    pub fn has(&self, row: usize) -> bool {
        self.members.binary_search(&(row as u32)).is_ok()
    }
}
