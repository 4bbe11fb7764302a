//! Calendar dates, which are all the times that a hub has.

use std::fmt;

use jiff::civil::{Date, date};

use crate::input::clear_missing;
use crate::time::{Clock, DAY, read_times};
use crate::{Error, Result, Table, Workers};

/// Days since 1970.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Day(pub i32);

impl Day {
    /// Reads `2025-01-31`; a time of day after it is dropped.
    pub fn parse(text: &str) -> Option<Self> {
        text.contains('-').then(|| text.trim().parse().ok()).flatten().map(Self::of)
    }

    /// The day of one of the crate's times.
    fn of_time(time: i64) -> Self {
        Self(time.div_euclid(DAY) as i32)
    }

    fn of(day: Date) -> Self {
        Self((day.duration_since(date(1970, 1, 1)).as_hours() / 24) as i32)
    }

    pub fn plus(self, days: i16) -> Self {
        Self(self.0 + i32::from(days))
    }

    /// The day that is `steps` of a target's `time_unit` later.
    pub fn stepped(self, steps: i32, unit: &str) -> Option<Self> {
        let span = match unit {
            "day" => jiff::Span::new().try_days(steps),
            "week" => jiff::Span::new().try_weeks(steps),
            "month" => jiff::Span::new().try_months(steps),
            _ => return None,
        };
        let start = date(1970, 1, 1).checked_add(jiff::Span::new().try_days(self.0).ok()?).ok()?;
        start.checked_add(span.ok()?).ok().map(Self::of)
    }
}

impl fmt::Display for Day {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&Clock::Naive.show(i64::from(self.0) * DAY))
    }
}

/// Reads a column as dates, with `None` for an empty cell.
pub(super) fn dates(table: &mut Table, at: usize, workers: &Workers) -> Result<Vec<Option<Day>>> {
    clear_missing(table, at)?;
    // A hub's dates have one spelling, so there is no option to offer as the remedy.
    let respelled = |error| match error {
        Error::Input { place, problem } => {
            let cause = problem.rsplit_once("; ").map_or(&*problem, |(cause, _)| cause);
            place.error(format!("{cause}; write dates like 2025-01-31"))
        }
        other => other,
    };
    let times = read_times(table, &[at], None, workers).map_err(respelled)?.remove(0);
    let nulls = table.columns[at].logical_nulls();
    let is_set = |row: usize| nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row));
    if times.clock() == Clock::Count && (0..table.rows()).any(is_set) {
        return Err(table.column_place(at).error("holds numbers; write dates like 2025-01-31"));
    }
    let day = |(row, &time): (usize, &i64)| {
        is_set(row).then(|| Day::of_time(time + times.offset(row, time)))
    };
    Ok(times.values.iter().enumerate().map(day).collect())
}
