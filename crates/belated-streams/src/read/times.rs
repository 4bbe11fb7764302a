//! When examples are asked and their labels known: from their own table, or from one beside it.

use std::collections::VecDeque;

use arrow_array::Array;
use belated_tables::input::clear_missing;
use belated_tables::time::{Clock, Lag, Times, read_times};
use belated_tables::{Error, Place, Result, Table};

use super::chunks::{Chunks, one_thread};
use super::{Columns, Spelling};
use crate::{Batch, Moments};

pub(super) struct TimeReader {
    columns: Columns,
    date_format: Option<String>,
    window: Option<String>,
}

/// Reads columns of times, with what says which of their cells have one.
pub(super) fn read_sparse_times(
    table: &mut Table,
    columns: &[usize],
    format: Option<&str>,
) -> Result<Vec<(Times, Vec<bool>)>> {
    let mut present = Vec::new();
    for &column in columns {
        clear_missing(table, column)?;
        let nulls = table.columns[column].logical_nulls();
        let has = |row| nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row));
        present.push((0..table.rows()).map(has).collect());
    }
    Ok(read_times(table, columns, format, &one_thread())?.into_iter().zip(present).collect())
}

impl TimeReader {
    pub fn new(columns: &Columns, spelling: &Spelling, window: Option<String>) -> Self {
        Self { columns: columns.clone(), date_format: spelling.date_format.clone(), window }
    }

    /// Whether a table of examples has times. It must if a column was named for them.
    pub fn has_cutoffs(&self, table: &Table) -> Result<bool> {
        let Columns { cutoff, time, .. } = &self.columns;
        let needed = cutoff.is_some() || time.is_some() && self.columns.time(table).is_some();
        self.columns
            .cutoff(table)
            .map(|_| true)
            .or_else(|e| if needed { Err(e) } else { Ok(false) })
    }

    /// Adds each row's moments, and says what they mean if there are any.
    pub fn read(&self, table: &mut Table, out: &mut impl Extend<Moments>) -> Result<Option<Clock>> {
        let (cutoff, time) = (self.columns.cutoff(table)?, self.columns.time(table));
        if table.rows() == 0 {
            return Ok(None);
        }
        let columns: Vec<usize> = [cutoff].into_iter().chain(time).collect();
        let read = read_sparse_times(table, &columns, self.date_format.as_deref())?;
        let ((cutoffs, has_cutoff), clock) = (&read[0], read[0].0.clock());
        if let Some(row) = has_cutoff.iter().position(|has| !has) {
            return Err(table
                .cell_place(row, cutoff)
                .error("is empty; every example needs its time"));
        }
        let window = self.window.as_ref().map(|text| Lag::parse(text, clock)).transpose();
        let window =
            window.map_err(|e| Error::Usage(e.to_string().replace("--lag", "the window")))?;
        for (row, &asked) in cutoffs.values.iter().enumerate() {
            let mut known = None;
            if let Some(((times, _), column)) = read.get(1).filter(|it| it.1[row]).zip(time) {
                let failed = |problem| Err(table.cell_place(row, column).error(problem));
                if times.clock() != clock {
                    let (ours, theirs) = (times.clock().describe(), clock.describe());
                    return failed(format!(
                        "has {ours}, but the cutoffs are {theirs}; use one kind"
                    ));
                }
                if times.values[row] < asked {
                    return failed(format!(
                        "the label is known at {}, before its example is asked at {}; check \
                         --time-col and --cutoff-col",
                        times.show(row),
                        cutoffs.show(row)
                    ));
                }
                known = Some(times.values[row]);
            }
            out.extend([Moments {
                asked,
                known,
                deadline: window.map(|it| it.after(cutoffs, row)),
            }]);
        }
        Ok(Some(clock))
    }
}

/// A table with the times of another file's examples, row for row.
pub(super) struct TimesFile {
    chunks: Chunks,
    ready: VecDeque<Moments>,
    clock: Option<Clock>,
    used: usize,
}

impl TimesFile {
    pub fn new(chunks: Chunks) -> Self {
        Self { chunks, ready: VecDeque::new(), clock: None, used: 0 }
    }

    /// Reads until `count` times are ready. False if the file ends first.
    fn fill(&mut self, reader: &TimeReader, count: usize) -> Result<bool> {
        while self.ready.len() < count {
            let Some((mut table, shift)) = self.chunks.next()? else { return Ok(false) };
            let clock = reader.read(&mut table, &mut self.ready).map_err(|it| shift.error(it))?;
            if clock.is_some_and(|clock| *self.clock.get_or_insert(clock) != clock) {
                return Err(table.place().error("changes its kind of time part-way; use one kind"));
            }
        }
        Ok(true)
    }

    /// Gives its times to a batch from the file `examples`.
    pub fn attach(&mut self, reader: &TimeReader, batch: &mut Batch, examples: &str) -> Result<()> {
        let count = batch.examples.len();
        if !self.fill(reader, count)? {
            let rows = self.used + self.ready.len();
            return Err(self.mismatch(format!("has {rows} rows, fewer than {examples}")));
        }
        self.used += count;
        batch.moments.extend(self.ready.drain(..count));
        batch.clock = self.clock;
        Ok(())
    }

    /// Checks that no time is left over.
    pub fn finish(&mut self, reader: &TimeReader, examples: &str) -> Result<()> {
        if self.fill(reader, 1)? {
            let used = self.used;
            return Err(self.mismatch(format!("has more rows than the {used} of {examples}")));
        }
        Ok(())
    }

    fn mismatch(&self, problem: String) -> Error {
        Place::file(&self.chunks.name).error(problem + "; it needs one row for each example")
    }
}
