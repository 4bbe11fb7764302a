//! Calendar periods that a time may be the label of.

use serde::{Deserialize, Serialize};

use super::{DAY, civil_time, micros};

/// The length of a calendar period, shortest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum Period {
    /// No period: a time of day.
    Instant,
    Day,
    Month,
    Quarter,
    Year,
}

impl Period {
    /// The longest period, up to this one, that starts at a wall-clock `time`.
    #[inline]
    #[must_use]
    pub fn narrowed_to(self, time: i64) -> Self {
        if self == Self::Instant || time % DAY != 0 {
            return Self::Instant;
        }
        let longest_first = [Self::Year, Self::Quarter, Self::Month].into_iter();
        longest_first
            .filter(|&it| it <= self)
            .find(|it| it.start(time) == time)
            .unwrap_or(Self::Day)
    }

    /// The start of the period that holds a wall-clock `time`.
    pub fn start(self, time: i64) -> i64 {
        let months = match self {
            Self::Instant => return time,
            Self::Day => return time - time.rem_euclid(DAY),
            Self::Month => 1,
            Self::Quarter => 3,
            Self::Year => 12,
        };
        let date = civil_time(time).date();
        micros(jiff::civil::date(date.year(), (date.month() - 1) / months * months + 1, 1).into())
    }

    /// What the period is called.
    pub fn name(self) -> &'static str {
        ["instant", "day", "month", "quarter", "year"][self as usize]
    }
}
