//! How a table's rows were drawn: from the options, from a plan's own columns, and from the images.

use std::sync::Arc;

use corpus::relations::join_numberings;
use corpus::{Error, Result};
use data::number_distinct;
use data::{Clustering, Table};
use stats::detection::Tally;
use stats::survey::Design;
use words::{count, grouped};

use crate::attribute::Attribute;
use crate::config::{SamplingConfig, TrustConfig};
use crate::input::Sample;
use crate::sampling::certainty::Units;
use crate::sampling::file::{self, Recorded};

/// `seen` gives each row's cluster of copies and neighbouring frames.
pub(super) fn of_test(
    table: Arc<Table>,
    stated: &SamplingConfig,
    clustering: &Clustering,
    cluster_columns: &[String],
    seen: Option<Vec<usize>>,
) -> Result<Sample> {
    let (plan, mut notes) = (Recorded::read(&table)?, Vec::new());
    if plan.is_some()
        && (stated.weight.is_some() || stated.stratum_size.is_some() || !stated.strata.is_empty())
    {
        return Err(Error::about(
            &table.path,
            "records its own design; leave out --weight, --strata and --stratum-size",
        ));
    }
    let has = |name: &&str| matches!(table.column(&[name]), Ok(Some(_)));
    let of_plan = |name: &'static str| Some(name).filter(|name| plan.is_some() && has(name));
    let strata: Vec<&str> =
        stated.strata.iter().map(String::as_str).chain(of_plan(file::STRATUM)).collect();
    // A plan's draws are independent, however alike their images are.
    let tying: Vec<&str> = match plan {
        Some(_) => of_plan(file::CLUSTER).or(clustering.column()).into_iter().collect(),
        None => cluster_columns.iter().map(String::as_str).collect(),
    };
    notes.extend(clustering.note(cluster_columns).filter(|_| plan.is_none()));
    let Ties { clusters, images, names: mut ties } =
        Ties::read(&table, &tying, clustering, seen.filter(|_| plan.is_none()))?;
    let mut strata = read_strata(&table, &strata)?;
    let mut homes = vec![None; table.len()];
    if clusters
        .iter()
        .zip(&strata.codes)
        .any(|(&cluster, &code)| *homes[cluster as usize].get_or_insert(code) != code)
    {
        if stated.stratum_size.is_some() {
            return Err(Error::about(
                &table.path,
                "has a cluster in two strata, so --stratum-size cannot count clusters; give \
                 --weight",
            ));
        }
        notes.push("Clusters cross the strata, so the intervals go by clusters alone.".into());
        strata = read_strata(&table, &[])?;
    }
    let sizes = stated
        .stratum_size
        .as_deref()
        .map(|name| stratum_sizes(&table, name, &strata, &homes))
        .transpose()?;
    let chances = table.column(&[file::PROBABILITY])?.filter(|_| stated.weight.is_none());
    let chances = chances
        .map(|column| table.numbers(column, "a probability above 0", |p| p > 0.0 && p <= 1.0))
        .transpose()?;
    let weights = match (&stated.weight, &chances, &sizes) {
        (Some(name), ..) => {
            Some(table.numbers(table.required(&[name])?, "a weight of 0 or more", |w| w >= 0.0)?)
        }
        (_, Some(chances), _) => {
            notes.extend(
                plan.is_none().then(|| format!("Weighted the rows by `{}`.", file::PROBABILITY)),
            );
            Some(chances.iter().copied().map(f64::recip).collect())
        }
        (_, _, Some(sizes)) => Some(
            strata
                .codes
                .iter()
                .map(|&stratum| sizes[stratum as usize].0 / sizes[stratum as usize].1)
                .collect(),
        ),
        _ if has(&"weight") => {
            notes.push("Its column `weight` is not used without --weight weight.".into());
            None
        }
        _ => None,
    };
    let weights = weights.unwrap_or_else(|| vec![1.0; table.len()]);
    let total: f64 = weights.iter().sum();
    if !total.is_normal() {
        return Err(Error::about(
            &table.path,
            format!("its weights add up to {total}; check --weight"),
        ));
    }
    let is_weighted = weights.iter().any(|weight| (weight / weights[0] - 1.0).abs() > 1e-6);
    // Rounding in a spreadsheet must not turn equal weights into uneven ones.
    let weights = if is_weighted { weights } else { vec![1.0; table.len()] };
    let mut units = Units { clusters, strata: strata.codes };
    let mut origins: Vec<Option<u32>> = (0..strata.levels.len() as u32).map(Some).collect();
    let is_certain = match (&sizes, &chances) {
        (Some(sizes), _) if units.clusters != images => {
            units.strata.iter().map(|&code| sizes[code as usize]).map(|s| s.0 == s.1).collect()
        }
        (None, Some(chances)) => certain_rows(&table, plan.as_ref(), &units, chances, &mut notes)?,
        _ => Vec::new(),
    };
    if is_certain.contains(&true) {
        let stratified = units.stratified(&is_certain, &images);
        notes.extend((stratified.certain > 0).then(|| {
            format!(
                "Clusters that were sure to be drawn count as strata: {}. The intervals are for \
                 new images from those, not for new clusters.",
                grouped(stratified.certain)
            )
        }));
        (units, origins) = (stratified.units, stratified.origins);
        if units.clusters == images {
            ties.retain(|tie| !tying.contains(&tie.trim_matches('`')));
        }
    }
    let pool = |origin: &Option<u32>| Some(sizes.as_ref()?[(*origin)? as usize].0);
    let pools: Vec<f64> = origins.iter().map(|old| pool(old).unwrap_or(f64::INFINITY)).collect();
    let mut design = Design::new(weights, units.clusters, units.strata, &pools);
    if plan
        .as_ref()
        .is_some_and(|plan| plan.design.contains(file::GUIDED) && plan.count == table.len())
    {
        let ranked =
            table.column(&[file::POOL])?.and_then(|column| data::number(table.row(0).cell(column)));
        design = design.guided(ranked.unwrap_or(f64::INFINITY).max(1.0));
    }
    if let Some(lone) = design.lone_stratum().and_then(|lone| origins[lone]) {
        let name = &strata.levels[lone as usize];
        let problem = format!(
            "the stratum `{name}` has one image or cluster, so its spread is unknown; label \
             another, or join it to a stratum like it"
        );
        return Err(Error::about(&table.path, problem));
    }
    notes.extend(plan.as_ref().map(|Recorded { design, seed, count: drawn, .. }| {
        match table.len() == *drawn {
            true => format!("It is a probability sample from `plan` ({design}, seed {seed})."),
            false => format!(
                "Its plan drew {} and {} are scored, so it is no longer a probability sample. \
                 Label them all.",
                count(*drawn, "image"),
                grouped(table.len())
            ),
        }
    }));
    let is_random = plan.map_or(stated.random_sample, |plan| plan.count == table.len());
    Ok(Sample { table, design, ties, is_weighted, is_random, rounds: None, notes })
}

/// For the field or a reference, which has weights and clusters if it has the test's columns for them.
pub(super) fn of_further(table: Table, options: &TrustConfig) -> Result<Sample> {
    let has = |name: &&String| matches!(table.column(&[name]), Ok(Some(_)));
    let weight = options.sampling.weight.as_ref().filter(has).cloned();
    let (clustering, stated) =
        (&options.input.cluster, SamplingConfig { weight, ..SamplingConfig::default() });
    let cluster_columns = clustering.of_table(&table, None);
    of_test(Arc::new(table), &stated, clustering, &cluster_columns, None)
}

/// The rows whose cluster was sure to be drawn, as far as the table shows.
fn certain_rows(
    table: &Table,
    plan: Option<&Recorded>,
    units: &Units,
    chances: &[f64],
    notes: &mut Vec<String>,
) -> Result<Vec<bool>> {
    let is_whole =
        |plan: &&Recorded| plan.design.contains("clustered") && plan.count == table.len();
    let mut is_certain = match (table.column(&[file::CERTAIN])?, plan.filter(is_whole)) {
        (Some(column), _) => {
            table.cells(column).map(|cell| cell.eq_ignore_ascii_case("yes")).collect()
        }
        (None, Some(plan)) => {
            let is_by_size = !plan.design.contains("risk") || units.strata.contains(&1);
            let proven = units.proven_certain(chances, is_by_size);
            // A plan numbers the field's clusters from 0, so a gap shows that one was left out.
            let numbers = table.cells(table.required(&[file::CLUSTER])?).filter_map(data::number);
            let last = units.clusters.iter().max().copied().map(f64::from);
            let has_doubt =
                proven.iter().zip(chances).any(|(&sure, &chance)| !sure && chance < 1.0);
            notes.extend((has_doubt && numbers.reduce(f64::max) == last).then(|| {
                format!(
                    "The plan does not record whether it drew every cluster of the field. If it \
                     did, add a column `{}` that says `yes`, which narrows the intervals.",
                    file::CERTAIN
                )
            }));
            proven
        }
        (None, None) => vec![false; table.len()],
    };
    is_certain.iter_mut().zip(chances).for_each(|(sure, &chance)| *sure |= chance == 1.0);
    Ok(is_certain)
}

/// What keeps rows together, with a number for each row.
struct Ties {
    clusters: Vec<u32>,
    /// Without the stated clusters: one file, or copies and neighbouring frames.
    images: Vec<u32>,
    names: Vec<String>,
}

impl Ties {
    fn read(
        table: &Table,
        columns: &[&str],
        clustering: &Clustering,
        seen: Option<Vec<usize>>,
    ) -> Result<Self> {
        let of_column = |name: &&str| Ok((table.cluster_numbers(name)?, format!("`{name}`")));
        let stated = columns.iter().map(of_column).collect::<Result<Vec<_>>>()?;
        let repeats = table.image_numbers(clustering)?.map(|numbers| (numbers, "one file".into()));
        let seen = seen.map(|groups| {
            (number_distinct(groups.into_iter().map(Some)), "copies and neighbouring frames".into())
        });
        let (mut numberings, mut names, mut clusters) =
            (Vec::new(), Vec::new(), (0..table.len() as u32).collect::<Vec<_>>());
        for (numbers, name) in stated.into_iter().chain(repeats).chain(seen) {
            numberings.push(numbers);
            let joined = join_numberings(table.len(), &numberings);
            names.extend((joined != clusters).then_some(name));
            clusters = joined;
        }
        let images = join_numberings(table.len(), &numberings[columns.len()..]);
        Ok(Self { clusters, images, names })
    }
}

pub fn read_strata(table: &Table, names: &[&str]) -> Result<Attribute> {
    let read = |name: &&str| Ok(Attribute::named(name, table.cells(table.required(&[name])?)));
    let parts = names.iter().map(read).collect::<Result<Vec<_>>>()?;
    Ok(match parts.is_empty() {
        true => Attribute {
            name: String::new(),
            levels: vec!["all".into()],
            codes: vec![0; table.len()],
            numbers: None,
        },
        false => Attribute::crossed(&parts.iter().collect::<Vec<_>>()),
    })
}

/// Counts each stratum's clusters in the pool and those drawn. `homes` gives each cluster's stratum.
fn stratum_sizes(
    table: &Table,
    name: &str,
    strata: &Attribute,
    homes: &[Option<u32>],
) -> Result<Vec<(f64, f64)>> {
    let (column, mut sizes) = (table.required(&[name])?, vec![(0.0, 0.0); strata.levels.len()]);
    homes.iter().flatten().for_each(|&stratum| sizes[stratum as usize].1 += 1.0);
    for (row, size) in
        table.numbers(column, "a number above 0", |size| size > 0.0)?.into_iter().enumerate()
    {
        let (pool, drawn) = &mut sizes[strata.codes[row] as usize];
        if size < *drawn || ![0.0, size].contains(pool) {
            return Err(table
                .row(row)
                .refuse(column, "the size of the whole stratum, alike in all its rows")
                .into());
        }
        *pool = size;
    }
    Ok(sizes)
}

/// Lets each image weigh as much as its objects or pixels.
pub(super) fn weigh(tallies: &[Tally], test: &mut Sample) -> Result<()> {
    let weights = test.design.weights().iter().zip(tallies);
    test.design =
        test.design.reweighted(weights.map(|(weight, tally)| weight * tally.objects).collect());
    if test.design.weights().iter().all(|&weight| weight == 0.0) {
        let advice = "the images to score have no boxes or masks; choose another --split";
        return Err(Error::about(&test.table.path, advice));
    }
    Ok(())
}
