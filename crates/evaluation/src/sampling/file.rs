//! The table that `plan` writes and `trust` reads back. Its design stands in every row, so that it
//! survives sorting and a spreadsheet.

use std::collections::HashMap;
use std::path::Path;

use corpus::{Error, Result};
use data::{Row, Table};
use stats::Confidence;

use super::Drawn;
use super::frame::Frame;

/// Version 2 adds guided designs and rounds, and version 3 the frame.
const VERSION: u32 = 3;
const FIRST_VERSION_WITH_FRAME: f64 = 3.0;
/// A longer record of the frame stands in the first row alone.
const LONGEST_REPEATED_FRAME: usize = 1000;
const RECORD: [&str; 4] = ["plan_version", "plan_design", "plan_seed", "plan_count"];
pub const STRATUM: &str = "plan_stratum";
pub const CLUSTER: &str = "plan_cluster";
/// `yes` where the row's cluster was sure to be drawn. A plan may lack it.
pub const CERTAIN: &str = "plan_certain";
pub const ROUND: &str = "plan_round";
/// How many field images were ranked by risk, if they were a random sample of the field.
pub const POOL: &str = "plan_pool";
pub const FRAME: &str = "plan_population";
/// Annotators write `yes` here for an image in which they found no object.
pub const EMPTY: &str = "empty";
pub const GUIDED: &str = "guided";
pub const PROBABILITY: &str = "inclusion_probability";

pub struct Recorded {
    pub design: String,
    pub seed: String,
    /// The rows that were drawn.
    pub count: usize,
    pub frame: Option<Frame>,
    /// Its version records a frame, and no row holds that any more.
    pub has_lost_frame: bool,
}

/// Of a plan that may be judged after each round.
#[derive(Clone, Copy)]
pub struct Rounds {
    pub done: usize,
    pub planned: usize,
}

/// The rounds after the last that is scored.
pub struct LaterRounds {
    pub rounds: Rounds,
    /// Their rows, which weigh as the scored ones do.
    pub rows: Option<Table>,
}

/// The chance of a false verdict is shared among the looks at a plan (Bonferroni).
pub fn at_each_look(confidence: Confidence, rounds: usize) -> Confidence {
    if rounds > 1 { Confidence(1.0 - confidence.one_sided() / rounds as f64) } else { confidence }
}

pub fn is_plan(path: &Path) -> bool {
    let has_record = |table: Table| matches!(table.column(&RECORD[..1]), Ok(Some(_)));
    data::is_table(path) && Table::read(path, &RECORD).is_ok_and(has_record)
}

/// Makes a plan of the rounds before the first that is not complete. Without a complete round, or
/// with rows missing, it stays whole.
pub fn keep_complete_rounds(
    table: &mut Table,
    is_complete: impl Fn(&[Row]) -> bool,
) -> Result<Option<LaterRounds>> {
    let Some((plan, column)) = Recorded::read(table)?.zip(table.column(&[ROUND])?) else {
        return Ok(None);
    };
    let rounds =
        table.numbers(column, "a round from 1 to 100", |round| (1.0..=100.0).contains(&round))?;
    let planned = rounds.iter().copied().fold(1.0, f64::max) as usize;
    let of_round = |round: usize| {
        Vec::from_iter(table.rows().filter(|row| rounds[row.place] as usize == round))
    };
    let done = (1..=planned).take_while(|&round| is_complete(&of_round(round))).count();
    if done == 0 || plan.count != table.len() {
        return Ok(Some(LaterRounds { rounds: Rounds { done: 0, planned }, rows: None }));
    }
    let is_kept = |row: Row| rounds[row.place] as usize <= done;
    let (stratum, probability) = (table.column(&[STRATUM])?, table.required(&[PROBABILITY])?);
    let mut sizes: HashMap<Option<&str>, [f64; 2]> = HashMap::new();
    for row in table.rows() {
        let [kept, all] = sizes.entry(stratum.map(|column| row.cell(column))).or_default();
        (*kept, *all) = (*kept + f64::from(is_kept(row)), *all + 1.0);
    }
    let chances = table.numbers(probability, "a probability above 0", |chance| chance > 0.0)?;
    let lowered = |row: Row| {
        let [kept, all] = sizes[&stratum.map(|column| row.cell(column))];
        (chances[row.place] * kept / all).to_string()
    };
    let chances = Vec::from_iter(table.rows().map(lowered));
    table.replace_column(probability, chances);
    let rows = table.split_off(is_kept);
    table.replace_column(table.required(&RECORD[3..])?, vec![table.len().to_string(); table.len()]);
    Ok(Some(LaterRounds { rounds: Rounds { done, planned }, rows }))
}

impl Recorded {
    pub fn read(table: &Table) -> Result<Option<Self>> {
        let Some(version) = table.column(&RECORD[..1])?.filter(|_| !table.is_empty()) else {
            return Ok(None);
        };
        let wanted = "a plan's version that this secondpoll knows (upgrade it, or remove rows \
                      that were added)";
        let versions = table.numbers(version, wanted, |version| version <= VERSION.into())?;
        table.required(&[PROBABILITY])?;
        let [design, seed, count] = [1, 2, 3].map(|place| {
            let column = table.required(&[RECORD[place]])?;
            let first = table.row(0).cell(column);
            match table.cells(column).all(|cell| cell == first) {
                true => Ok(first.to_owned()),
                false => Err(Error::about(
                    &table.path,
                    "mixes the rows of several plans; score each on its own",
                )),
            }
        });
        let design = design?;
        for (kind, column) in
            [("clustered", CLUSTER), ("stratified", STRATUM), (GUIDED, STRATUM), ("rounds", ROUND)]
        {
            if design.contains(kind) {
                table.required(&[column])?;
            }
        }
        let frame = table
            .column(&[FRAME])?
            .and_then(|column| table.cells(column).find_map(Frame::from_cell));
        Ok(Some(Self {
            design,
            seed: seed?,
            count: data::number(&count?).unwrap_or(0.0) as usize,
            has_lost_frame: frame.is_none() && versions[0] >= FIRST_VERSION_WITH_FRAME,
            frame,
        }))
    }

    /// Takes the columns of an earlier plan out of a table that is drawn from again.
    pub fn remove_from(table: &mut Table) {
        for name in
            RECORD.into_iter().chain([STRATUM, CLUSTER, CERTAIN, ROUND, POOL, FRAME, PROBABILITY])
        {
            table
                .column(&[name])
                .ok()
                .flatten()
                .into_iter()
                .for_each(|column| table.remove_column(column));
        }
    }

    /// The header, and then the drawn rows. `blanks` gives the columns to fill in.
    pub fn cells(&self, table: &Table, drawn: &[Drawn], blanks: &[&str]) -> Vec<Vec<String>> {
        let frame = self.frame.as_ref().map(Frame::to_cell).unwrap_or_default();
        let first = table.columns.iter().take_while(|name| !name.starts_with("plan_")).count();
        let line = |mut cells: Vec<String>, blanks: Vec<String>, record: [String; 6]| {
            cells.splice(first..first, blanks);
            Vec::from_iter(cells.into_iter().chain(record))
        };
        let [version, design, seed, count] = RECORD;
        let header = line(
            table.columns.clone(),
            blanks.iter().map(|&name| name.into()).collect(),
            [PROBABILITY, version, design, seed, count, FRAME].map(String::from),
        );
        let rows = drawn.iter().enumerate().map(|(place, &Drawn { row, chance, .. })| {
            let cells = (0..table.columns.len()).map(|column| table.row(row).cell(column).into());
            let record = [
                (chance as f32).to_string(),
                VERSION.to_string(),
                self.design.clone(),
                self.seed.clone(),
                self.count.to_string(),
                if place == 0 || frame.len() <= LONGEST_REPEATED_FRAME {
                    frame.clone()
                } else {
                    String::new()
                },
            ];
            line(cells.collect(), vec![String::new(); blanks.len()], record)
        });
        [header].into_iter().chain(rows).collect()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn table(bytes: impl AsRef<[u8]>) -> data::Result<Table> {
        let file = fuzz::file(".csv", bytes);
        Table::read(file.path(), &[RECORD[0]])
    }

    #[test]
    fn a_header_alone_records_no_plan() {
        let header = table(format!("{PROBABILITY},{}\n", RECORD.join(","))).unwrap();
        assert!(Recorded::read(&header).unwrap().is_none());
    }

    #[test]
    fn a_plan_that_is_read_can_be_written_and_read_again() {
        const CELLS: &[&str] = &["1", "1", "1", "2", "-1", "1e99", "", "simple", "clustered", "\""];
        let rows =
            prop::collection::vec((prop::array::uniform5(fuzz::text(CELLS, 1)), 1..3usize), 0..3);
        fuzz::check(10, rows, |rows| {
            let lines: String = rows
                .iter()
                .map(|(cells, times)| format!("a.jpg,{}\n", cells.join(",")).repeat(*times))
                .collect();
            let Ok(mut read) = table(format!("file,{PROBABILITY},{}\n{lines}", RECORD.join(",")))
            else {
                return Ok(());
            };
            let Ok(Some(plan)) = Recorded::read(&read) else { return Ok(()) };
            Recorded::remove_from(&mut read);
            let drawn = Drawn { row: 0, chance: 0.5, is_certain: false };
            let written =
                table(data::sheet(b',', plan.cells(&read, &[drawn], &["label"]))).unwrap();
            let again = Recorded::read(&written).unwrap().unwrap();
            prop_assert_eq!(
                (again.design, again.seed, again.count),
                (plan.design, plan.seed, plan.count)
            );
            Ok(())
        });
    }
}
