//! The order in which a series' rows are played.

use arrow_array::Array;
use belated::ensemble::MAX_LEVELS;

use super::forecasts::Forecasts;
use crate::error::quoted;
use crate::time::{Clock, HOUR, Times, possible_times};
use crate::{Options, Result, Table, Workers};

impl Forecasts {
    /// Sorts each series' rows by cutoff, target and level, and refuses two with the same keys.
    pub(super) fn put_in_order(&mut self, workers: &Workers) -> Result<()> {
        let mut groups = std::mem::take(&mut self.groups);
        let (cutoffs, targets) = (&self.cutoffs[..], &self.targets.values[..]);
        let key = |row: u32| {
            let row = row as usize;
            (cutoffs[row], targets[row], self.level(row).map_or(0, f64::to_bits))
        };
        workers.try_map(self.table.rows(), groups.iter_mut().enumerate(), |(series, rows)| {
            if !rows.iter().map(|&row| key(row)).is_sorted_by(|a, b| a < b) {
                let mut keyed: Vec<_> = rows.iter().map(|&row| (key(row), row)).collect();
                keyed.sort_unstable();
                if let Some(twins) = keyed.windows(2).find(|pair| pair[0].0 == pair[1].0) {
                    return Err(self.duplicate(series, twins[0].1 as usize, twins[1].1 as usize));
                }
                rows.iter_mut().zip(keyed).for_each(|(slot, (_, row))| *slot = row);
            }
            let Some(column) = self.layout.level else { return Ok(()) };
            let round = |row| (key(row).0, key(row).1);
            match rows.windows(MAX_LEVELS + 1).find(|run| round(run[0]) == round(run[MAX_LEVELS])) {
                Some(run) => Err((self.table.cell_place(run[MAX_LEVELS] as usize, column))
                    .error("is one of over 1,000 levels for one target; keep fewer")),
                None => Ok(()),
            }
        })?;
        self.groups = groups;
        Ok(())
    }

    fn duplicate(&self, series: usize, first: usize, second: usize) -> crate::Error {
        let mut keys = Vec::new();
        if !self.layout.ids.is_empty() {
            keys.push(format!("series {}", quoted(&self.series.label(series))));
        }
        if self.layout.cutoff.is_some() {
            keys.push(format!("cutoff {}", self.targets.clock().show(self.cutoffs[second])));
        }
        keys.push(format!("target time {}", self.targets.show(second)));
        keys.extend(self.level(second).map(|level| format!("quantile {level}")));
        let clock_change = match self.targets.clock() {
            Clock::Naive => ", or add UTC offsets if a clock change repeats the hour",
            _ => "",
        };
        self.table.place().row(self.table.row_number(second)).error(format!(
            "is a duplicate of row {} ({}); remove one, or name what tells them apart with --id-col{clock_change}",
            self.table.row_number(first),
            keys.join(", ")
        ))
    }

    /// Row order stands in for time only if no column of dates says otherwise: learning from a file
    /// that is sorted newest first would look ahead.
    ///
    /// `table` has the rows of the forecasts, and the `columns` are those that may hold dates.
    pub(super) fn require_row_order(
        &self,
        table: &Table,
        columns: impl Iterator<Item = usize>,
        options: &Options,
    ) -> Result<()> {
        for at in columns.filter(|&at| !table.value_type(at).is_numeric()) {
            let nulls = table.columns[at].logical_nulls();
            let is_set = |row: &usize| nulls.as_ref().is_none_or(|nulls| nulls.is_valid(*row));
            let step_back = |times: &Times| {
                (0..self.series.len()).find_map(|series| {
                    let mut latest = i64::MIN;
                    self.rows(series).iter().map(|&row| row as usize).filter(is_set).find(|&row| {
                        latest = latest.max(times.values[row]);
                        // A clock that is put back repeats an hour.
                        times.values[row] < latest - HOUR
                    })
                })
            };
            // Where day and month could swap, one reading that runs forwards is enough.
            let readings = possible_times(table, at, options.date_format.as_deref());
            let dates = readings.iter().filter(|times| times.clock() != Clock::Count);
            if let Some(&[row, ..]) = dates.map(step_back).collect::<Option<Vec<_>>>().as_deref() {
                return Err(table.cell_place(row, at).error(
                    "goes back in time, so row order would look ahead; name the column of target \
                     times with --time-col, and the series with --id-col",
                ));
            }
        }
        Ok(())
    }

    /// Issues each series' `t`-th target at the time of its `(t - 1 - delay)`-th.
    pub(super) fn issue_with_delay(&mut self, delay: usize) {
        let mut cutoffs = Vec::from(std::mem::take(&mut self.cutoffs));
        let targets = &self.targets.values[..];
        let target = |row: &u32| targets[*row as usize];
        for rows in (0..self.series.len()).map(|series| self.groups.rows(series)) {
            if self.levels.is_none() {
                // A round is one row, which makes this several times as fast.
                for (known, &row) in rows.iter().zip(rows.iter().skip(delay + 1)) {
                    cutoffs[row as usize] = target(known);
                }
                continue;
            }
            let rounds = || rows.chunk_by(|a, b| target(a) == target(b));
            for (known, round) in rounds().zip(rounds().skip(delay + 1)) {
                round.iter().for_each(|&row| cutoffs[row as usize] = target(&known[0]));
            }
        }
        self.cutoffs = cutoffs.into();
    }
}
