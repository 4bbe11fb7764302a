//! A table of labels that come by id.

use std::collections::VecDeque;
use std::path::Path;

use arrow_array::Array;
use belated::linear::Settings;
use belated_tables::time::Clock;
use belated_tables::{Error, Result, Table};

use super::chunks::Chunks;
use super::columns::lacks;
use super::rows::read_labels;
use super::times::read_sparse_times;
use super::{Columns, Spelling};
use crate::join::{LONG_ID, MAX_ID};

/// The most labels of a file that has to be held in memory.
const MAX_HELD: usize = 100_000_000;

/// One row of the table.
#[derive(Debug)]
pub(crate) struct Late {
    pub id: Box<[u8]>,
    pub label: f64,
    pub time: Option<i64>,
    pub line: u64,
}

/// The labels in order of time. A file that is in that order is read as time passes; any other is
/// held in memory.
pub(crate) struct LateLabels {
    pub name: String,
    chunks: Chunks,
    reader: RowReader,
    ready: VecDeque<Late>,
    /// How many more labels may be read.
    room: usize,
}

#[derive(Clone)]
struct RowReader {
    columns: Columns,
    spelling: Spelling,
    settings: Settings,
    /// The examples' clock; `None` if they or the labels have no times.
    clock: Option<Clock>,
    /// The rows that had a label, but no time where the others do.
    timeless: u64,
    /// The latest part of a file that has no column of times.
    without_times: Option<Table>,
}

impl LateLabels {
    pub fn open(
        path: &Path,
        (columns, spelling): (&Columns, &Spelling),
        settings: &Settings,
        clock: Option<Clock>,
    ) -> Result<Self> {
        let (columns, spelling, settings) = (columns.clone(), spelling.clone(), settings.clone());
        let reader =
            RowReader { columns, spelling, settings, clock, timeless: 0, without_times: None };
        let open = || {
            let chunks = Chunks::open(path, &reader.columns, &reader.spelling)?;
            let (name, reader, ready) = (chunks.name.clone(), reader.clone(), VecDeque::new());
            Result::Ok(Self { name, chunks, reader, ready, room: MAX_HELD })
        };
        let mut labels = open()?;
        if clock.is_some() && path.is_file() && open()?.is_sorted()? {
            labels.room = usize::MAX;
        } else if clock.is_some() {
            while labels.read()? {}
            labels.ready.make_contiguous().sort_by_key(|late| late.time);
        }
        Ok(labels)
    }

    /// Whether the labels have times, and are in their order.
    fn is_sorted(&mut self) -> Result<bool> {
        let mut latest = i64::MIN;
        self.room = usize::MAX;
        while let Some(Late { time, .. }) = self.next(i64::MAX)? {
            if time.is_none_or(|time| time < std::mem::replace(&mut latest, time)) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn read(&mut self) -> Result<bool> {
        let Some((mut table, shift)) = self.chunks.next()? else { return Ok(false) };
        let before = self.ready.len();
        self.reader.read(&mut table, shift.0, &mut self.ready).map_err(|it| shift.error(it))?;
        self.room = self.room.checked_sub(self.ready.len() - before).ok_or_else(|| {
            table.place().error(
                "has over 100,000,000 labels to hold in memory; give them as a file in order of \
                 time, or over several runs",
            )
        })?;
        Ok(true)
    }

    /// The next label, unless its time is after `now`.
    #[inline]
    pub fn next(&mut self, now: i64) -> Result<Option<Late>> {
        while self.ready.is_empty() && self.read()? {}
        Ok(self.ready.pop_front_if(|late| late.time.is_none_or(|time| time <= now)))
    }

    /// Whether labels have times of their own, as far as the file has been read.
    pub fn are_timed(&self) -> bool {
        self.reader.clock.is_some()
    }

    /// The error for a file without the column of times that was named.
    pub fn lack_of_times(&self) -> Option<Error> {
        let RowReader { without_times, columns, .. } = &self.reader;
        Some(lacks(without_times.as_ref()?, columns.time.as_ref()?, "--time-col"))
    }

    pub fn timeless(&self) -> u64 {
        self.reader.timeless
    }
}

impl RowReader {
    fn read(&mut self, table: &mut Table, shift: u64, out: &mut VecDeque<Late>) -> Result<()> {
        let (id, target) = (self.columns.id(table)?, self.columns.target(table)?);
        let ids = table.names_in(id)?;
        let labels = read_labels(table, target, self.spelling.decimal)?;
        let mut times = None;
        if self.columns.time(table).is_none() {
            (self.clock, self.without_times) = (None, Some(table.clone()));
        }
        if let Some((column, clock)) = self.columns.time(table).zip(self.clock) {
            let format = self.spelling.date_format.as_deref();
            let (read, present) = read_sparse_times(table, &[column], format)?.swap_remove(0);
            if read.clock() != clock && present.contains(&true) {
                let (ours, theirs) = (read.clock().describe(), clock.describe());
                let problem = format!("has {ours}, but the cutoffs are {theirs}; use one kind");
                return Err(table.column_place(column).error(problem));
            }
            times = Some((read.values, present));
        }
        for row in (0..table.rows()).filter(|&row| !labels.get(row).is_nan()) {
            let label = self.settings.label(labels.get(row), 1.0);
            let label = label.map_err(|e| table.cell_place(row, target).error(e.to_string()))?;
            if ids.is_null(row) {
                return Err(table.cell_place(row, id).error("is empty; every label needs its id"));
            }
            if ids.value(row).len() > MAX_ID {
                return Err(table.cell_place(row, id).error(LONG_ID));
            }
            if times.as_ref().is_some_and(|(_, present)| !present[row]) {
                self.timeless += 1;
                continue;
            }
            let time = times.as_ref().map(|(times, _)| times[row]);
            let (id, line) = (ids.value(row).as_bytes().into(), table.row_number(row) + shift);
            out.push_back(Late { id, label, time, line });
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_labels_that_are_held_in_memory_have_a_limit() {
        let file = tempfile::NamedTempFile::with_suffix(".csv").unwrap();
        let open = |text: &str, clock| {
            std::fs::write(&file, text).unwrap();
            let table = (&Columns::default(), &Spelling::default());
            LateLabels::open(file.path(), table, &Settings::default(), clock).unwrap()
        };
        assert_eq!(open("id,y,ds\na,1,1\nb,1,2\n", Some(Clock::Count)).room, usize::MAX);
        assert_eq!(open("id,y,ds\na,1,2\nb,1,1\n", Some(Clock::Count)).room, MAX_HELD - 2);
        let mut nearly_full = LateLabels { room: 1, ..open("id,y\na,1\nb,1\n", None) };
        let refusal = nearly_full.next(0).unwrap_err().to_string();
        assert!(refusal.contains("over 100,000,000 labels"), "{refusal}");
    }
}
