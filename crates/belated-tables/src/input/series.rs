//! Which rows belong to which series.

use std::sync::Arc;

use arrow_array::{ArrayRef, StringArray, UInt32Array};
use arrow_ord::partition::partition;
use arrow_schema::ArrowError;
use arrow_select::take::take_arrays;
use foldhash::HashMap;
use unicode_normalization::UnicodeNormalization;

use super::layout::require_filled;
use crate::{Result, Table, Workers};

/// Joins the parts of an id that spans several columns.
pub(crate) const SEPARATOR: char = '\u{1f}';
/// Ids are turned into text this many rows at a time, which bounds the copy.
const PART_ROWS: usize = 1 << 18;

/// The series of a job, numbered in the order in which they were met. Ids are always text.
#[derive(Clone, Debug, Default)]
pub struct SeriesIds {
    /// The names of the id columns; none if there is a single series.
    pub columns: Vec<String>,
    keys: Vec<Arc<str>>,
    numbers: HashMap<Arc<str>, u32>,
}

/// Consecutive rows with one id: the series, and the row after the last.
pub(super) type Stretch = (u32, u32);

impl SeriesIds {
    /// How many series there are.
    pub fn len(&self) -> usize {
        self.keys.len()
    }

    /// Whether there is none.
    pub fn is_empty(&self) -> bool {
        self.keys.is_empty()
    }

    /// A series' id, its parts joined by a control character.
    pub fn key(&self, series: usize) -> &str {
        &self.keys[series]
    }

    /// The series' numbers in the order of their ids, which the order of the rows cannot change.
    pub fn sorted(&self) -> Vec<usize> {
        let mut order: Vec<usize> = (0..self.len()).collect();
        order.sort_unstable_by_key(|&series| self.key(series));
        order
    }

    /// A series' id as people read it.
    pub fn label(&self, series: usize) -> String {
        self.keys[series].replace(SEPARATOR, "/")
    }

    /// The number of the series with this key, which is added if it is new.
    pub fn number(&mut self, key: &str) -> u32 {
        self.numbers.get(key).copied().unwrap_or_else(|| {
            let (key, number) = (Arc::<str>::from(key), self.keys.len() as u32);
            self.keys.push(key.clone());
            self.numbers.insert(key, number);
            number
        })
    }

    /// The id columns of a table with one row for each of these series.
    pub fn to_columns(&self, series: &[usize]) -> impl Iterator<Item = (String, ArrayRef)> {
        self.columns.iter().enumerate().map(move |(index, name)| {
            let part = |&series: &usize| {
                self.keys[series].splitn(self.columns.len(), SEPARATOR).nth(index)
            };
            (name.clone(), Arc::new(series.iter().map(part).collect::<StringArray>()) as ArrayRef)
        })
    }

    /// For each row of a table, a `value` of the id in these columns.
    pub(crate) fn of_rows<T: Clone>(
        table: &Table,
        columns: &[usize],
        workers: &Workers,
        value: impl Fn(&str) -> T,
    ) -> Result<Vec<T>> {
        let (mut ids, mut values) = (Self::default(), Vec::with_capacity(table.rows()));
        for (series, rows) in spans(&ids.read(table, columns, workers)?) {
            values.resize(rows.end as usize, value(ids.key(series)));
        }
        Ok(values)
    }

    /// Numbers the series in these columns of a table.
    pub(super) fn read(
        &mut self,
        table: &Table,
        columns: &[usize],
        workers: &Workers,
    ) -> Result<Vec<Stretch>> {
        let rows = table.rows();
        if columns.is_empty() {
            return Ok(Vec::from_iter((rows > 0).then(|| (self.number(""), rows as u32))));
        }
        columns.iter().try_for_each(|&column| require_filled(table, column, |_| true))?;
        let parts = workers.try_map(rows, (0..rows).step_by(PART_ROWS), |start| {
            let len = PART_ROWS.min(rows - start);
            let slices =
                Vec::from_iter(columns.iter().map(|&at| table.columns[at].slice(start, len)));
            let failed =
                |error: ArrowError| table.column_place(columns[0]).error(error.to_string());
            // Only the first row of each run of equal ids is turned into text.
            let runs = partition(&slices).map_err(failed)?.ranges();
            let firsts = UInt32Array::from_iter_values(runs.iter().map(|run| run.start as u32));
            let names = columns.iter().map(|&at| table.names[at].clone());
            let part = Table::new(
                &table.name,
                names.zip(take_arrays(&slices, &firsts, None).map_err(failed)?),
            );
            let texts =
                (0..columns.len()).map(|at| part.names_in(at)).collect::<Result<Vec<_>>>()?;
            let (mut own, mut key) = (Self::default(), String::new());
            let stretches = Vec::from_iter(runs.iter().enumerate().map(|(index, run)| {
                key.clear();
                for text in &texts {
                    key.push_str(text.value(index));
                    key.push(SEPARATOR);
                }
                (own.number(&key[..key.len() - 1]), (start + run.end) as u32)
            }));
            // macOS writes an accent apart from its letter, and other systems as one character.
            let composed = |key: &Arc<str>| match unicode_normalization::is_nfc(key) {
                true => key.clone(),
                false => key.nfc().collect::<String>().into(),
            };
            Ok((own.keys.iter().map(composed).collect::<Vec<_>>(), stretches))
        })?;
        let mut all = Vec::with_capacity(parts.iter().map(|(_, stretches)| stretches.len()).sum());
        for (keys, stretches) in parts {
            let numbers: Vec<u32> = keys.iter().map(|key| self.number(key)).collect();
            all.extend(stretches.into_iter().map(|(own, end)| (numbers[own as usize], end)));
        }
        Ok(all)
    }
}

/// The rows of a table, series by series.
#[derive(Clone, Debug, Default)]
pub struct Groups {
    rows: Vec<u32>,
    /// Where each series' rows start, and where the last one's end.
    starts: Vec<usize>,
}

/// Each stretch's series and rows.
pub(super) fn spans(stretches: &[Stretch]) -> impl Iterator<Item = (usize, std::ops::Range<u32>)> {
    let mut start = 0;
    stretches
        .iter()
        .map(move |&(series, end)| (series as usize, std::mem::replace(&mut start, end)..end))
}

impl Groups {
    /// A counting sort, which keeps the order of each series' rows.
    pub(super) fn new(stretches: &[Stretch], series: usize) -> Self {
        let mut starts = vec![0; series + 1];
        spans(stretches).for_each(|(series, rows)| starts[series + 1] += rows.len());
        (0..series).for_each(|at| starts[at + 1] += starts[at]);
        let (mut rows, mut next) = (vec![0; starts[series]], starts.clone());
        for (series, span) in spans(stretches) {
            let len = span.len();
            rows[next[series]..].iter_mut().zip(span).for_each(|(slot, row)| *slot = row);
            next[series] += len;
        }
        Self { rows, starts }
    }

    /// The rows of a series; none if it is not in this table.
    pub fn rows(&self, series: usize) -> &[u32] {
        self.starts.get(series..series + 2).map_or(&[], |span| &self.rows[span[0]..span[1]])
    }

    /// Every series' rows, to be put in order.
    pub(super) fn iter_mut(&mut self) -> impl Iterator<Item = &mut [u32]> {
        let mut rest = &mut self.rows[..];
        self.starts.windows(2).filter_map(move |span| rest.split_off_mut(..span[1] - span[0]))
    }
}
