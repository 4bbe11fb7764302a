//! The hub's actuals, with the day on which each version was published.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_array::StringViewArray;
use foldhash::HashMap;

use super::HubOptions;
use super::config::{Code, Config, NONE, TARGET_DATES};
use super::day::{Day, dates};
use super::entry::cell;
use super::folder::files_under;
use crate::error::{listed, quoted};
use crate::number::read_numbers;
use crate::read::{ReadOptions, read_table};
use crate::{AS_OF, Error, Place, Result, Table, Workers};

const VALUES: [&str; 3] = ["observation", "oracle_value", "value"];

#[derive(Clone, Copy, Debug)]
pub(super) struct Version {
    pub as_of: Day,
    pub value: f64,
    /// Its file's position among those read, and its row there.
    origin: (u32, u32),
}

#[derive(Debug, Default)]
pub(super) struct Truth {
    /// The file or folder that it came from, if there is one.
    pub source: Option<PathBuf>,
    pub files: Vec<PathBuf>,
    pub has_vintages: bool,
    /// The task ids of [`Config::unit`] that it has.
    pub ids: Vec<usize>,
    /// By the values of `ids` and the date: the versions that changed the value, oldest first.
    versions: HashMap<Vec<Code>, HashMap<Day, Vec<Version>>>,
}

impl Truth {
    /// Reads what was published up to `until`, from the first source that has vintages, or else
    /// from the first that there is.
    pub fn find(
        hub: &Path,
        config: &Config,
        options: &HubOptions,
        until: Option<Day>,
        workers: &Workers,
    ) -> Result<Self> {
        let usual = ["time-series", "oracle-output"].into_iter().flat_map(|name| {
            [".parquet", ".csv", ""].map(|ending| hub.join(format!("target-data/{name}{ending}")))
        });
        let sources: Vec<_> = match &options.actuals {
            Some(path) => vec![path.clone()],
            None => usual.filter(|path| path.exists()).collect(),
        };
        let lag = options.lag_days()?;
        let mut best = None;
        for source in sources {
            let truth = Self::read(source, config, lag, until, workers)?;
            if truth.has_vintages && options.lag.is_some() {
                let problem = "the actuals say when they were published; leave out --lag";
                return Err(Error::Usage(problem.to_owned()));
            }
            if truth.has_vintages {
                return Ok(truth);
            }
            best.get_or_insert(truth);
        }
        Ok(best.unwrap_or_default())
    }

    /// The versions of the actual of a task's unit on a date.
    pub fn versions(&self, cells: &[Code], date: Day) -> &[Version] {
        let unit: Vec<Code> = self.ids.iter().map(|&id| cells[id]).collect();
        self.versions.get(&unit).and_then(|dates| dates.get(&date)).map_or(&[], Vec::as_slice)
    }

    fn read(
        source: PathBuf,
        config: &Config,
        lag: i32,
        until: Option<Day>,
        workers: &Workers,
    ) -> Result<Self> {
        let (mut truth, files) = (Self::default(), files_under(&source)?);
        let landmarks = VALUES.iter().chain(&TARGET_DATES).map(|it| it.to_string()).collect();
        let reading = ReadOptions { landmarks, ..ReadOptions::default() };
        for (number, path) in files.iter().enumerate() {
            let mut table = read_table(path, &reading, workers)?;
            add_partitions(&mut table, path.strip_prefix(&source).unwrap_or(path));
            let has = |&id: &usize| table.find(&config.ids[id].name).is_some();
            let layout =
                (config.unit.iter().copied().filter(has).collect(), table.find(AS_OF).is_some());
            if number > 0 && layout != (truth.ids.clone(), truth.has_vintages) {
                let problem =
                    format!("has other columns than {}; make them agree", files[0].display());
                return Err(table.place().error(problem));
            }
            (truth.ids, truth.has_vintages) = layout;
            truth.add(table, number as u32, config, lag, until, workers)?;
        }

        let mut clashes = Vec::new();
        for versions in truth.versions.values_mut().flat_map(|dates| dates.values_mut()) {
            versions.sort_by_key(|version| version.as_of);
            let pairs = versions.windows(2).map(|pair| [pair[0], pair[1]]);
            clashes.extend(pairs.filter(|[a, b]| a.as_of == b.as_of && a.value != b.value).take(1));
            versions.dedup_by_key(|version| version.value);
        }
        if let Some([first, second]) = clashes.into_iter().min_by_key(|[_, it]| it.origin) {
            let place = |(file, row): (u32, u32)| {
                Place::file(files[file as usize].display()).row(row.into())
            };
            return Err(place(second.origin).error(format!(
                "{} is a different actual from the {} at {}, for the same task and date; correct \
                 one, or date each revision in a column \"as_of\"",
                second.value,
                first.value,
                place(first.origin)
            )));
        }
        (truth.source, truth.files) = (Some(source), files);
        Ok(truth)
    }

    fn add(
        &mut self,
        mut table: Table,
        file: u32,
        config: &Config,
        lag: i32,
        until: Option<Day>,
        workers: &Workers,
    ) -> Result<()> {
        let date_names: Vec<_> =
            config.date_column.as_deref().into_iter().chain(TARGET_DATES).collect();
        let (date_at, value_at) = (first_of(&table, &date_names)?, first_of(&table, &VALUES)?);
        let content = read_numbers(&mut table, &[value_at], None, workers)?.remove(0);
        let values = content.require(&table, value_at, "correct or empty the cell")?;
        let days = dates(&mut table, date_at, workers)?;
        let as_of =
            table.find(AS_OF).map(|at| Ok::<_, Error>((at, dates(&mut table, at, workers)?)));
        let as_of = as_of.transpose()?;
        let text = |name: &str| table.find(name).map(|at| table.text(at)).transpose();
        let types = text("output_type")?;
        let columns = self.ids.iter().filter_map(|&id| text(&config.ids[id].name).transpose());
        let columns = columns.collect::<Result<Vec<_>>>()?;

        let mut unit = vec![NONE; self.ids.len()];
        for (row, date) in days.into_iter().enumerate() {
            // Under these types the oracle's value is a probability, and not the observation.
            let is_probability =
                types.as_ref().is_some_and(|it| matches!(cell(it, row), "pmf" | "cdf"));
            let (value, Some(date)) = (values.get(row), date) else { continue };
            for ((code, &id), cells) in unit.iter_mut().zip(&self.ids).zip(&columns) {
                *code = config.ids[id].code(cell(cells, row)).unwrap_or(Code::MAX);
            }
            if value.is_nan() || is_probability || unit.contains(&Code::MAX) {
                continue;
            }
            if !belated::ensemble::is_present(value) {
                let problem =
                    format!("{value:e} is too large for an actual; correct it, or empty the cell");
                return Err(table.cell_place(row, value_at).error(problem));
            }
            let as_of = match &as_of {
                None => Day(date.0 + lag),
                Some((at, days)) => days[row].ok_or_else(|| {
                    table.cell_place(row, *at).error("is empty; say when the value was published")
                })?,
            };
            // A value published before its period ended counts only part of it.
            if as_of < date || until.is_some_and(|until| as_of > until) {
                continue;
            }
            let version = Version { as_of, value, origin: (file, table.row_number(row) as u32) };
            match self.versions.get_mut(&unit) {
                Some(dates) => dates.entry(date).or_default().push(version),
                None => drop(
                    self.versions
                        .insert(unit.clone(), [(date, vec![version])].into_iter().collect()),
                ),
            }
        }
        Ok(())
    }
}

fn first_of(table: &Table, names: &[&str]) -> Result<usize> {
    names.iter().find_map(|name| table.find(name)).ok_or_else(|| {
        let (name, all) = (quoted(names[0]), listed(&table.names));
        table.place().error(format!("has no column {name}; its columns are {all}"))
    })
}

/// Adds a column for each folder of the form `as_of=2025-01-31` on the way to a file.
fn add_partitions(table: &mut Table, path: &Path) {
    for folder in path.parent().into_iter().flatten().map(|folder| folder.to_string_lossy()) {
        if let Some((name, value)) =
            folder.split_once('=').filter(|(name, _)| table.find(name).is_none())
        {
            let value = percent_encoding::percent_decode_str(value).decode_utf8_lossy();
            let cells = std::iter::repeat_n(&*value, table.rows());
            table.push(name, Arc::new(StringViewArray::from_iter_values(cells)));
        }
    }
}
