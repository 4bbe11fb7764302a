//! A state as a table with a row for each entry, and jobs on some of those rows.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{ArrayRef, BinaryArray, Int64Array, StringArray};
use arrow_schema::DataType;

use super::envelope::damaged;
use super::settings::Settings;
use super::store::{Entry, Kind, Store, decode};
use super::{Batch, UNNAMED, job};
use crate::driver::{Job, SeriesResult};
use crate::{Error, Options, Outcome, Result, Table, Workers};

const COLUMNS: [&str; 4] = ["kind", "key", "time", "value"];

impl Entry {
    /// A table with the columns `kind`, `key`, `time` and `value`.
    pub fn to_table(entries: &[Self]) -> Table {
        let columns: [ArrayRef; 4] = [
            Arc::new(StringArray::from_iter_values(entries.iter().map(|it| it.kind.name()))),
            Arc::new(StringArray::from_iter_values(entries.iter().map(|it| &it.key))),
            Arc::new(Int64Array::from_iter_values(entries.iter().map(|it| it.time))),
            Arc::new(BinaryArray::from_iter_values(entries.iter().map(|it| &it.value))),
        ];
        Table::new("state", COLUMNS.map(String::from).into_iter().zip(columns))
    }

    /// Reads what [`to_table`](Self::to_table) wrote.
    pub fn from_table(table: &Table) -> Result<Vec<Self>> {
        let column = |at: usize| table.find(COLUMNS[at]).ok_or_else(|| damaged(UNNAMED));
        let (kinds, keys) = (table.text(column(0)?)?, table.text(column(1)?)?);
        let times = table.cast(column(2)?, &DataType::Int64)?;
        let values = table.cast(column(3)?, &DataType::BinaryView)?;
        let rows = kinds.iter().zip(&keys).zip(times.as_primitive::<Int64Type>());
        let entry = |(((kind, key), time), value): (((_, Option<&str>), _), Option<&[u8]>)| {
            let kind = Kind::ALL.into_iter().find(|it| Some(it.name()) == kind)?;
            Some(Self { kind, key: key?.to_owned(), time: time?, value: value?.to_vec() })
        };
        let entries: Option<Vec<Self>> = rows.zip(values.as_binary_view()).map(entry).collect();
        let entries = entries.ok_or_else(|| damaged(UNNAMED))?;

        let mut keys: Vec<_> = entries.iter().map(|it| (it.kind, &it.key, it.time)).collect();
        keys.sort_unstable();
        if keys.windows(2).any(|pair| pair[0] == pair[1]) {
            return Err(Error::State(format!(
                "{UNNAMED} has an entry twice; give the table that one job returned, without the \
                 rows of any other"
            )));
        }
        Ok(entries)
    }

    /// Whether it belongs to the whole state rather than to one series.
    pub fn is_shared(&self) -> bool {
        matches!(self.kind, Kind::Settings | Kind::Pools)
    }

    /// Of the settings: the time under which the state's latest issue is filed.
    pub(crate) fn latest_issue(&self) -> Result<Option<i64>> {
        Ok(decode::<Settings>(&self.value, UNNAMED)?.latest)
    }
}

/// Runs a batch on the `shared` entries of a state and those of the batch's `own` series, leaving the
/// rounds to `play`. Returns the entries as they then are.
pub(crate) fn run_on_entries(
    [shared, own]: [&[Entry]; 2],
    given: &Options,
    batch: Batch,
    workers: &Workers,
    play: impl FnOnce(Job) -> Result<Vec<SeriesResult>>,
) -> Result<(Outcome, Vec<Entry>)> {
    // Without its own entry a series would start anew, and nobody would know.
    let series = own.iter().filter(|entry| entry.kind == Kind::Series);
    let series: foldhash::HashSet<_> = series.map(|entry| &entry.key).collect();
    let has_settings = shared.iter().any(|entry| entry.kind == Kind::Settings);
    if own.iter().any(|entry| !has_settings || !series.contains(&entry.key)) {
        return Err(damaged(UNNAMED));
    }
    Store::create(None, UNNAMED)?.transaction(true, |store| {
        store.insert(shared)?;
        store.insert(own)?;
        let outcome = job::run_with(store, given, batch, false, workers, play)?;
        Ok((outcome, store.entries(&Kind::ALL)?))
    })
}
