//! The table to label: a probability sample of the field.

use std::path::Path;

use checks::planning::{DrawnSample, Sizing};
use corpus::guard::{ensure_outside, resolved};
use corpus::{Error, Result, RunContext};
use data::{Table, number_distinct};
use evaluation::Attribute;
use evaluation::forecast::Risks;
use evaluation::loading::{Guide, read_strata};
use evaluation::sampling::file::{CERTAIN, CLUSTER, EMPTY, GUIDED, POOL, ROUND, Recorded, STRATUM};
use evaluation::sampling::{EVEN_SHARE, SamplingFrame, deal_rounds, guided};
use rand::seq::SliceRandom;
use report::DatasetSummary;
use words::{count, grouped, list};

use super::population::{self, Field, read_field};
use super::{frames, page};
use crate::cli::Plan;

const MOST_GROWTH: usize = 5;
const FEWEST_A_ROUND: usize = 10;

/// Writes the sample. Returns what was read, and the page to label it on if one is wanted and possible.
pub(super) fn draw(
    options: &Plan,
    [from, out]: [&Path; 2],
    mut guide: Option<Guide>,
    trust: &str,
    context: &RunContext,
    sizing: &mut Sizing,
) -> Result<(DatasetSummary, Option<String>)> {
    let (separator, guard) = (separator_for(out)?, &context.guard);
    let listed = guide.as_mut().and_then(|guide| guide.images.take());
    let from = match options.images.as_deref() {
        Some(images) if guide.is_none() && population::is_results(from)? => images,
        _ => from,
    };
    let Field { mut table, classes, mut notes, source } =
        read_field(options, [from, out], listed, guard)?;
    let test = guide.as_ref().map(|guide| &guide.test);
    let population = population::describe(options, from, &table, classes, test, &mut notes)?;
    population::label(options, from, &mut table, context)?;
    sizing.omits_undetected = population.omits_undetected;
    let (all, clustering) = (table.len(), options.clustering());
    let stated = options.risk.as_deref().map(|name| read_risks(&table, name)).transpose()?;
    let risks =
        stated.or_else(|| Some(ranked(&mut table, guide.as_ref()?.risks.as_ref()?, &mut notes)));
    notes.extend(guide.iter().flat_map(|guide| guide.notes.clone()));
    let wanted = wanted(options, from, table.len(), sizing)?;
    let has_guide = guide.as_ref().is_some_and(|guide| guide.risks.is_some());
    let is_guided = has_guide && options.strata.is_empty() && clustering.column().is_none();
    let strata = match risks.as_deref().filter(|_| is_guided) {
        Some(risks) => by_risk(risks, wanted / usize::from(options.rounds)),
        None => stated_strata(options, &table, wanted)?,
    };
    let cluster = clustering.column().map(|name| table.required(&[name])).transpose()?;
    // The part of a cluster in each stratum is drawn on its own.
    let key = |row: data::Row| {
        let cell = Some(row.cell(cluster?)).filter(|cell| !data::is_unknown(cell))?;
        Some((strata.codes[row.place], data::cluster_key(cell)))
    };
    let clusters = number_distinct(table.rows().map(key));
    let trials = sizing.trials(sizing.failures).unwrap_or(0.0);
    let frame = SamplingFrame {
        strata: &strata.codes,
        clusters: &clusters,
        // Within one stratum of like risk, all images have the same chance.
        risks: risks.as_deref().filter(|_| !is_guided || strata.levels.len() > 1),
        even_share: if has_guide { guided::EVEN_SHARE } else { EVEN_SHARE },
        trials: trials as usize,
    };
    let draw = |count: usize| frame.draw(count, &mut learn::random(options.common.seed, "plan"));
    // Uneven chances make a draw worth less, so a count that the user left open grows until it serves.
    let larger = |&count: &usize| {
        (options.count.is_none() && count < MOST_GROWTH * wanted && count < table.len())
            .then(|| (count + count.div_ceil(20)).min(table.len()))
    };
    let is_simple = options.strata.is_empty() && cluster.is_none() && risks.is_none();
    let mut draws = std::iter::successors(Some(wanted), larger).map(draw);
    let serves = |worth: f64| worth >= trials + 1.0 && sizing.is_likely_to_pass(worth);
    let mut drawn =
        draws.find(|drawn| is_simple || serves(frame.worth(drawn))).unwrap_or_else(|| draw(wanted));
    let worth = frame.worth(&drawn);

    if !options.strata.is_empty() || is_guided {
        table.add_column(STRATUM, strata.codes.iter().map(|&code| &strata.levels[code as usize]));
    }
    if cluster.is_some() {
        table.add_column(CLUSTER, clusters.iter().map(u32::to_string));
        let mut marks = vec!["no"; table.len()];
        drawn.iter().filter(|drawn| drawn.is_certain).for_each(|drawn| marks[drawn.row] = "yes");
        table.add_column(CERTAIN, marks);
    }
    if table.len() < all {
        table.add_column(POOL, vec![table.len().to_string(); table.len()]);
        for image in &mut drawn {
            image.chance *= table.len() as f64 / all as f64;
        }
    }
    let mut rounds = vec![1; table.len()];
    if options.rounds > 1 {
        let dealt = deal_rounds(&drawn, &strata.codes, options.rounds.into());
        drawn.iter().zip(dealt).for_each(|(image, round)| rounds[image.row] = round);
        // Dealing follows the order of the draw, which would otherwise show the strata.
        drawn.shuffle(&mut learn::random(options.common.seed, "rounds"));
        drawn.sort_by_key(|image| rounds[image.row]);
        table.add_column(ROUND, rounds.iter().map(usize::to_string));
    }
    let (blanks, task) = to_fill_in(options, &table, sizing)?;
    let kinds = [
        (is_guided, GUIDED),
        (!options.strata.is_empty(), "stratified"),
        (cluster.is_some(), "clustered"),
        (risks.is_some() && !is_guided, "risk-weighted"),
    ];
    let kind =
        Some(list(kinds.into_iter().filter_map(|(applies, kind)| applies.then_some(kind)), 3))
            .filter(|kinds| !kinds.is_empty())
            .unwrap_or("simple".into());
    let in_rounds =
        if options.rounds > 1 { format!(" in {} rounds", options.rounds) } else { String::new() };
    let recorded = Recorded {
        design: format!("{kind}{in_rounds}"),
        seed: options.common.seed.to_string(),
        count: drawn.len(),
        frame: Some(population),
        has_lost_frame: false,
    };
    let rows = Vec::from_iter(drawn.iter().map(|drawn| drawn.row));
    if let Some(folder) = &options.frames {
        let staging = frames::stage(
            &mut table,
            rows.clone(),
            options.images.as_deref(),
            folder,
            options.common.force,
            context,
        )?;
        staging.publish(context)?;
    }
    let cells = recorded.cells(&table, &drawn, &blanks);
    let sheet = page::Sheet {
        table: &table,
        rows: &rows,
        rounds: &rounds,
        cells: &cells,
        separator,
        out,
        trust,
    };
    let page = match options.common.html.is_some() && !sizing.is_dense {
        true => sheet.page(options, guide.as_ref().map(|guide| &guide.test), context)?,
        false => None,
    };
    if options.common.html.is_some() && page.is_none() {
        notes.push("--html holds this report. A page to label on needs a classifier's predictions and their images.".into());
    }
    guard.save(out, &data::sheet(separator, cells))?;

    let reached: std::collections::HashSet<u32> =
        drawn.iter().map(|drawn| clusters[drawn.row]).collect();
    let within =
        cluster.map_or(String::new(), |_| format!(" from {}", count(reached.len(), "cluster")));
    let task = options
        .common
        .html
        .as_ref()
        .filter(|_| page.is_some())
        .map_or(task, |page| format!("Label them in {}", page.display()));
    let summary = format!(
        "Drew {}{within} into {}: a {kind} random sample{in_rounds}, seed {}. {task}.",
        count(drawn.len(), "image"),
        out.display(),
        recorded.seed
    );
    sizing.drawn = Some(DrawnSample { summary, images: drawn.len(), effective_n: worth });
    let name = from.file_stem().unwrap_or_default().to_string_lossy().into();
    let read = DatasetSummary {
        name,
        format: "table".into(),
        images: all,
        unit: Some("field image"),
        notes,
        ..source
    };
    Ok((read, page))
}

/// Returns the columns that the labeller is to fill in, and that task in words.
fn to_fill_in<'a>(
    options: &'a Plan,
    table: &Table,
    sizing: &Sizing,
) -> Result<(Vec<&'a str>, String)> {
    if sizing.is_dense {
        let task =
            "Annotate each of them, and write `yes` under `empty` for those without an object";
        return Ok((vec![EMPTY], task.into()));
    }
    let columns = &options.columns;
    let has_predictions = match &columns.prediction {
        Some(name) => table.column(&[name])?.is_some(),
        None => super::guide::config(options).stated_columns().has_predictions(table)?,
    };
    let prediction =
        (!has_predictions).then(|| columns.prediction.as_deref().unwrap_or("prediction"));
    let reader = options.versus.as_deref().filter(|other| !other.exists()).and_then(Path::to_str);
    let reader = reader.filter(|name| matches!(table.column(&[name]), Ok(None)));
    let blanks = [Some("label"), prediction, columns.loss.as_deref(), reader];
    let mut blanks = Vec::from_iter(blanks.into_iter().flatten());
    let names = list(blanks.iter().map(|name| format!("`{name}`")), 4);
    if has_predictions || columns.loss.is_some() || !super::size::is_about_errors(options) {
        return Ok((blanks, format!("Fill in {names} for every row")));
    }
    blanks.push("error");
    Ok((blanks, format!("Fill in {names}, or else `error`, for every row")))
}

fn wanted(options: &Plan, from: &Path, images: usize, sizing: &Sizing) -> Result<usize> {
    let wanted = options.count.or(sizing.trials(sizing.failures).map(|trials| trials as usize));
    let wanted = wanted.ok_or_else(|| {
        let other = match (&sizing.claim, options.columns.prevalence) {
            (None, _) => "a target or --margin",
            (Some(_), None) => "--prevalence RATE",
            (Some(_), Some(_)) => "--expect 'sensitivity=RATE'",
        };
        Error::new(format!("say how many images to draw with --count N, or give {other}"))
    })?;
    if wanted > images {
        let problem = format!(
            "has {}, and {} are wanted; collect more, or lower --count",
            count(images, "image"),
            grouped(wanted)
        );
        return Err(Error::about(from, problem));
    } else if options.rounds > 1 && wanted < FEWEST_A_ROUND * usize::from(options.rounds) {
        return Err(Error::new(format!(
            "a round needs {FEWEST_A_ROUND} images; raise --count, or lower --rounds"
        )));
    }
    Ok(wanted)
}

fn stated_strata(options: &Plan, table: &Table, wanted: usize) -> Result<Attribute> {
    let strata =
        read_strata(table, &options.strata.iter().map(String::as_str).collect::<Vec<_>>())?;
    if 2 * strata.levels.len() > (wanted / usize::from(options.rounds)).max(2) {
        return Err(Error::new(format!(
            "--strata makes {} strata, and each needs two images; raise --count, or name fewer columns",
            strata.levels.len()
        )));
    }
    Ok(strata)
}

fn by_risk(risks: &[f64], labels: usize) -> Attribute {
    let codes = guided::strata(risks, labels);
    let levels = (0..=codes.iter().copied().max().unwrap_or(0))
        .map(|code| format!("risk {}", code + 1))
        .collect();
    Attribute { name: String::new(), levels, codes, numbers: None }
}

/// Keeps the rows that have a risk, which are a random sample if they are not all, and gives those risks.
fn ranked(
    table: &mut Table,
    Risks { of_rows, basis }: &Risks,
    notes: &mut Vec<String>,
) -> Vec<f64> {
    let others = table.retain(|row| of_rows.contains_key(&row.origin()));
    let which = if others > 0 {
        format!("a random {} (--sample)", count(table.len(), "image"))
    } else {
        "them".into()
    };
    notes.push(format!("Ranked {which} by {basis}."));
    table.rows().map(|row| of_rows[&row.origin()]).collect()
}

fn separator_for(out: &Path) -> Result<u8> {
    match out.extension().unwrap_or_default() {
        extension if extension.eq_ignore_ascii_case("csv") => Ok(b','),
        extension if extension.eq_ignore_ascii_case("tsv") => Ok(b'\t'),
        _ => Err(Error::about(out, "a plan is written as CSV or TSV; name it like to-label.csv")),
    }
}

pub(super) fn ensure_free(options: &Plan, out: &Path) -> Result<()> {
    separator_for(out)?;
    ensure_outside(out, "--out", &options.from)?;
    if resolved(out).exists() && !options.common.force {
        return Err(Error::about(
            out,
            "exists already and may hold labels; name another --out, or give --force",
        ));
    }
    Ok(())
}

fn read_risks(table: &Table, name: &str) -> Result<Vec<f64>> {
    let risks = table.numbers(table.required(&[name])?, "a chance from 0 to 1", |risk| {
        (0.0..=1.0).contains(&risk)
    })?;
    let is_confidence = data::predictions::is_confidence(name);
    Ok(risks.into_iter().map(|risk| if is_confidence { 1.0 - risk } else { risk }).collect())
}
