//! One team's file for one round, checked against the hub's rules.

use std::collections::BTreeMap;
use std::num::NonZero;

use arrow_array::cast::AsArray;
use arrow_array::{Array, StringViewArray};
use belated::ensemble::is_present;
use foldhash::HashMap;

use super::config::{Code, Config, NONE, Output, OutputType, Round};
use super::folder::File;
use crate::error::{listed, quoted};
use crate::number::{Numbers, is_missing};
use crate::read::{ReadOptions, read_table};
use crate::{Result, Table, Workers};

/// Levels this close are the same, whatever noise their arithmetic or single precision left.
const LEVEL_NOISE: f64 = 5e-7;

/// What one forecast is of.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Task {
    pub round: usize,
    pub output: OutputType,
    /// Its position in [`Config::groups`].
    pub group: usize,
    /// By task id.
    pub cells: Vec<Code>,
}

impl Task {
    pub fn rules<'a>(&self, config: &'a Config) -> &'a Output {
        &config.groups[self.group].outputs[&self.output]
    }
}

/// One model's answer to one task.
#[derive(Debug)]
pub(super) struct Forecast {
    pub model: usize,
    /// Whether the ensemble may use it. All forecasts are scored.
    pub is_input: bool,
    /// One for each of the task's levels; NaN where none is given.
    pub values: Vec<f64>,
}

#[derive(Debug, Default)]
pub(super) struct Entry {
    pub forecasts: Vec<(Task, Forecast)>,
    /// What is wrong with the first forecast that was refused, and how many were.
    pub refused: Option<(String, usize)>,
    /// The rows of each output type that cannot be combined.
    pub skipped: BTreeMap<String, usize>,
}

/// A forecast while its rows come in: the task and its values, or what is wrong.
type Draft = std::result::Result<(Task, Vec<f64>), String>;

impl Entry {
    /// Fails if the whole file is unusable. Messages call the file by its bare name.
    pub fn read(config: &Config, file: &File) -> Result<Self> {
        let round = &config.rounds[file.round];
        let landmarks = ["output_type", "output_type_id", "value"].map(String::from).to_vec();
        let reading = ReadOptions { delimiter: Some(b','), landmarks, ..ReadOptions::default() };
        let mut table = read_table(&file.path, &reading, &Workers::new(NonZero::new(1)))?;
        table.name = file.path.file_name().unwrap_or_default().display().to_string();
        let own = |at: usize| require(&table, &reading.landmarks[at]);
        let (type_at, level_at, value_at) = (own(0)?, own(1)?, own(2)?);
        let (types, levels) = (table.text(type_at)?, Cells::new(&table, level_at)?);
        let values = Cells::new(&table, value_at)?;
        let ids = round.columns.iter().map(|&id| {
            let at = require(&table, &config.ids[id].name)?;
            Ok((id, at, table.text(at)?))
        });
        let ids = ids.collect::<Result<Vec<_>>>()?;
        if table.rows() == 0 {
            return Err(table.place().error("has no rows"));
        }
        if table.short_rows() > 0 {
            return Err(table
                .place()
                .error("has a row with too few cells; check that it is whole"));
        }

        let (mut entry, mut drafts) = (Self::default(), Vec::<Draft>::new());
        // The key is the cells and then the output type. Values that the hub lacks share one code.
        let (mut key, mut positions) = (vec![NONE; config.ids.len() + 1], HashMap::default());
        for row in 0..table.rows() {
            let Some(output) = OutputType::named(cell(&types, row)) else {
                match cell(&types, row) {
                    known @ ("sample" | "pmf" | "cdf") => match entry.skipped.get_mut(known) {
                        Some(rows) => *rows += 1,
                        None => drop(entry.skipped.insert(known.to_owned(), 1)),
                    },
                    other => {
                        let problem = format!("{} is no output type; correct it", quoted(other));
                        return Err(table.cell_place(row, type_at).error(problem));
                    }
                }
                continue;
            };
            for (id, at, cells) in &ids {
                key[*id] = config.ids[*id].code(cell(cells, row)).unwrap_or(Code::MAX);
                if round.key.is_some_and(|(own, code)| own == *id && code != key[*id]) {
                    return Err(table.cell_place(row, *at).error(format!(
                        "{} is not the round in the file's name; correct one of them",
                        quoted(cell(cells, row))
                    )));
                }
            }
            key[config.ids.len()] = output as Code;
            let position = positions.get(&key).copied().unwrap_or_else(|| {
                let cells = &key[..config.ids.len()];
                drafts.push(start(config, file.round, output, cells).ok_or_else(|| {
                    let stranger =
                        ids.iter().find(|(id, ..)| !lists(config, round, *id, cells[*id]));
                    match stranger {
                        Some((_, at, cells)) => format!(
                            "{}: {} is not in tasks.json for this round",
                            table.cell_place(row, *at),
                            quoted(cell(cells, row))
                        ),
                        None => format!(
                            "{}: tasks.json asks for no {} of {}",
                            table.place().row(table.row_number(row)),
                            output.name(),
                            config.describe(cells)
                        ),
                    }
                }));
                positions.insert(key.clone(), drafts.len() - 1);
                drafts.len() - 1
            });
            let Ok((task, given)) = &mut drafts[position] else { continue };
            let rules = task.rules(config);
            let level = if output == OutputType::Quantile { levels.number(row) } else { 0.5 };
            let slot = rules.levels.iter().position(|(own, _)| (own - level).abs() < LEVEL_NOISE);
            let (value, (least, most)) = (values.number(row), rules.range.ends());
            let (cells, at, problem) = match slot {
                None => (&levels, level_at, "is not a level in tasks.json"),
                Some(slot) if !given[slot].is_nan() => {
                    (&levels, level_at, "repeats an earlier row")
                }
                Some(_) if value.is_nan() && values.is_missing(row) => continue,
                Some(_) if !is_present(value) => (&values, value_at, "is not a usable number"),
                Some(_) if value < least => (&values, value_at, "is below the hub's minimum"),
                Some(_) if value > most => (&values, value_at, "is above the hub's maximum"),
                Some(slot) => {
                    given[slot] = value;
                    continue;
                }
            };
            let place = table.cell_place(row, at);
            drafts[position] = Err(format!("{place}: {} {problem}", quoted(&cells.text(row))));
        }

        for draft in drafts {
            match draft.and_then(|(task, values)| finish(config, &table.name, task, values)) {
                Ok((task, values)) => {
                    let forecast = Forecast { model: file.model, is_input: true, values };
                    entry.forecasts.push((task, forecast));
                }
                Err(problem) => entry.refused.get_or_insert((problem, 0)).1 += 1,
            }
        }
        Ok(entry)
    }
}

/// An empty forecast of a task, if the round asks for it.
fn start(
    config: &Config,
    round: usize,
    output: OutputType,
    cells: &[Code],
) -> Option<(Task, Vec<f64>)> {
    let asks = |&at: &usize| {
        config.groups[at].outputs.contains_key(&output) && config.groups[at].allows(cells)
    };
    let group = config.rounds[round].groups.clone().find(asks)?;
    let task = Task { round, output, group, cells: cells.to_vec() };
    let values = vec![f64::NAN; task.rules(config).levels.len()];
    Some((task, values))
}

fn finish(config: &Config, file: &str, task: Task, values: Vec<f64>) -> Draft {
    let given = || values.iter().filter(|value| !value.is_nan());
    let problem = match given().next() {
        None => "has no value",
        Some(_) if !given().is_sorted() => "has quantiles that decrease",
        Some(_) => return Ok((task, values)),
    };
    Err(format!("{file}: {} {problem}", config.describe(&task.cells)))
}

fn lists(config: &Config, round: &Round, id: usize, code: Code) -> bool {
    config.groups[round.groups.clone()].iter().any(|group| group.allowed[id].contains(&code))
}

/// The one column of this name.
pub(super) fn require(table: &Table, name: &str) -> Result<usize> {
    let at = table.find(name).ok_or_else(|| {
        let (name, all) = (quoted(name), listed(&table.names));
        table.place().error(format!("has no column {name}; split at commas, it has {all}"))
    })?;
    match table.names.iter().filter(|own| **own == table.names[at]).count() {
        1 => Ok(at),
        _ => Err(table.column_place(at).error("appears twice; remove one")),
    }
}

/// A cell's text, which is empty for a null.
#[inline]
pub(super) fn cell(cells: &StringViewArray, row: usize) -> &str {
    if cells.is_valid(row) { cells.value(row) } else { "" }
}

/// A column of numbers in which one bad cell spoils only its own forecast.
enum Cells {
    Text(StringViewArray),
    Numbers(Numbers),
}

impl Cells {
    fn new(table: &Table, at: usize) -> Result<Self> {
        if !table.value_type(at).is_numeric() {
            return table.text(at).map(Self::Text);
        }
        let doubles = table.cast(at, &arrow_schema::DataType::Float64)?;
        Ok(Self::Numbers(Numbers::Double(doubles.as_primitive().clone())))
    }

    #[inline]
    fn number(&self, row: usize) -> f64 {
        match self {
            Self::Text(cells) => fast_float2::parse(cell(cells, row)).unwrap_or(f64::NAN),
            Self::Numbers(numbers) => numbers.get(row),
        }
    }

    fn text(&self, row: usize) -> String {
        match self {
            Self::Text(cells) => cell(cells, row).to_owned(),
            Self::Numbers(numbers) => numbers.get(row).to_string(),
        }
    }

    fn is_missing(&self, row: usize) -> bool {
        is_missing(&self.text(row))
    }
}
