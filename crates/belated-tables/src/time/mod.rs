//! Times as integers: microseconds since 1970 for dates and timestamps, and counts as they are.

mod lag;
mod parse;
mod period;

use std::io::Write;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, Int64Type};
use arrow_array::{Array, ArrayRef, Date32Array, Int64Array, TimestampMicrosecondArray};
use arrow_buffer::ScalarBuffer;
use arrow_schema::{DataType, TimeUnit};
use jiff::tz::{Offset, TimeZone};
use jiff::{Timestamp, civil};
use serde::{Deserialize, Serialize};

pub use lag::Lag;
pub(crate) use parse::possible_times;
pub use parse::{parse_time, read_times};
pub use period::Period;

use crate::error::quoted;
use crate::{Result, Table};

/// A second, in the unit of times.
pub const SECOND: i64 = 1_000_000;
/// An hour, in the unit of times.
pub const HOUR: i64 = 3600 * SECOND;
/// A day, in the unit of times.
pub const DAY: i64 = 86_400 * SECOND;

/// What a time's integer means. Only times on one clock can be compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Clock {
    /// Plain integers.
    Count,
    /// Dates and times with no zone.
    Naive,
    /// Instants.
    Zoned,
}

impl Clock {
    /// What such times are called in a message.
    pub fn describe(self) -> &'static str {
        match self {
            Self::Count => "integers",
            Self::Naive => "dates or times without a zone",
            Self::Zoned => "times with a zone",
        }
    }

    /// A time as people read it; an instant is shown in UTC.
    pub fn show(self, time: i64) -> String {
        match self {
            Self::Count => time.to_string(),
            Self::Naive if time % DAY == 0 => civil_time(time).date().to_string(),
            Self::Naive => format!("{} {}", civil_time(time).date(), civil_time(time).time()),
            Self::Zoned => format!("{}Z", civil_time(time)),
        }
    }

    /// A column of such times.
    pub fn column(self, times: impl IntoIterator<Item = Option<i64>>) -> ArrayRef {
        match self {
            Self::Count => Arc::new(Int64Array::from_iter(times)),
            Self::Naive => Arc::new(TimestampMicrosecondArray::from_iter(times)),
            Self::Zoned => {
                Arc::new(TimestampMicrosecondArray::from_iter(times).with_timezone("UTC"))
            }
        }
    }
}

#[derive(Clone, Debug)]
enum Kind {
    Count,
    Date,
    Naive,
    InZone(TimeZone),
    WithOffsets(Arc<Vec<Offset>>),
}

/// A column of times. An empty cell's value means nothing.
#[derive(Clone, Debug)]
pub struct Times {
    /// One time per row.
    pub values: ScalarBuffer<i64>,
    kind: Kind,
}

impl Times {
    /// Plain integers.
    pub fn counts(values: Vec<i64>) -> Self {
        Self { values: values.into(), kind: Kind::Count }
    }

    /// A column that is not text.
    pub(crate) fn from_typed(table: &Table, column: usize) -> Result<Self> {
        let at = |row, problem: &str| table.cell_place(row, column).error(problem);
        let is_set = |row: usize| table.columns[column].is_valid(row);
        // Microseconds are a fraction of the column's unit, or a multiple.
        let (kind, times, per) = match table.value_type(column) {
            DataType::Date32 => (Kind::Date, DAY, 1),
            DataType::Date64 => (Kind::Date, 1000, 1),
            DataType::Timestamp(unit, zone) => {
                let kind = match zone {
                    None => Kind::Naive,
                    Some(name) => Kind::InZone(time_zone(name).ok_or_else(|| {
                        let problem =
                            format!("the zone {} is unknown; convert to UTC", quoted(name));
                        table.column_place(column).error(problem)
                    })?),
                };
                match unit {
                    TimeUnit::Second => (kind, SECOND, 1),
                    TimeUnit::Millisecond => (kind, 1000, 1),
                    TimeUnit::Microsecond => (kind, 1, 1),
                    TimeUnit::Nanosecond => (kind, 1, 1000),
                }
            }
            numeric if numeric.is_numeric() || numeric.is_null() => (Kind::Count, 1, 1),
            _ => {
                let other = table.type_name(column);
                let problem = format!("holds {other}; times must be dates, timestamps or integers");
                return Err(table.column_place(column).error(problem));
            }
        };
        if table.value_type(column).is_floating() {
            let floats = table.cast(column, &DataType::Float64)?;
            let mut floats = floats.as_primitive::<Float64Type>().iter();
            if let Some(row) = floats.position(|x| x.is_some_and(|x| x.fract() != 0.0)) {
                return Err(at(
                    row,
                    "is not a whole number; times must be dates, timestamps or integers",
                ));
            }
        }
        let raw =
            table.cast(column, &DataType::Int64)?.as_primitive::<Int64Type>().values().clone();
        let limit = if matches!(kind, Kind::Count) { MAX_COUNT } else { MAX_MOMENT / times };
        let fits = |x: i64| if per == 1 { (-limit..=limit).contains(&x) } else { x % 1000 == 0 };
        if let Some(row) = (0..raw.len()).find(|&row| !fits(raw[row]) && is_set(row)) {
            return Err(at(row, "is out of range, or finer than a microsecond; round it"));
        }
        let values = match (times, per) {
            (1, 1) => raw,
            (1, _) => raw.iter().map(|x| x / 1000).collect(),
            _ => raw.iter().map(|x| x.wrapping_mul(times)).collect(),
        };
        Ok(Self { values, kind })
    }

    /// What the values mean.
    pub fn clock(&self) -> Clock {
        match self.kind {
            Kind::Count => Clock::Count,
            Kind::Date | Kind::Naive => Clock::Naive,
            Kind::InZone(_) | Kind::WithOffsets(_) => Clock::Zoned,
        }
    }

    /// The zone of a row's time; UTC if it has none.
    fn zone(&self, row: usize) -> TimeZone {
        match &self.kind {
            Kind::InZone(zone) => zone.clone(),
            Kind::WithOffsets(offsets) => offsets[row].to_time_zone(),
            _ => TimeZone::UTC,
        }
    }

    /// How far the wall clock of a row's zone is ahead of UTC at `time`.
    #[inline]
    pub fn offset(&self, row: usize, time: i64) -> i64 {
        match &self.kind {
            Kind::InZone(zone) => i64::from(zone.to_offset(instant(time)).seconds()) * SECOND,
            Kind::WithOffsets(offsets) => i64::from(offsets[row].seconds()) * SECOND,
            _ => 0,
        }
    }

    /// The offset in a row's text, if it has one.
    #[inline]
    pub(crate) fn written_offset(&self, row: usize) -> Option<i64> {
        matches!(self.kind, Kind::WithOffsets(_)).then(|| self.offset(row, 0))
    }

    /// The typed column that stands for parsed text. Offsets would be lost, so their text stays.
    fn to_column(&self, text: &dyn Array) -> Option<ArrayRef> {
        let (values, nulls) = (self.values.clone(), text.logical_nulls());
        Some(match self.kind {
            Kind::Count => Arc::new(Int64Array::new(values, nulls)),
            Kind::Date => Arc::new(Date32Array::new(
                values.iter().map(|time| (time / DAY) as i32).collect(),
                nulls,
            )),
            Kind::Naive => Arc::new(TimestampMicrosecondArray::new(values, nulls)),
            Kind::InZone(_) | Kind::WithOffsets(_) => return None,
        })
    }

    /// Appends a row's time as ISO 8601 text, with a space before the time of day.
    pub(crate) fn write(&self, row: usize, out: &mut Vec<u8>) {
        const PRINTER: jiff::fmt::temporal::DateTimePrinter =
            jiff::fmt::temporal::DateTimePrinter::new().separator(b' ');
        let time = self.values[row];
        // Writing to a vector cannot fail.
        match self.kind {
            Kind::Count => drop(write!(out, "{time}")),
            Kind::Date => drop(PRINTER.print_date(&civil_time(time).date(), out)),
            Kind::Naive => drop(PRINTER.print_datetime(&civil_time(time), out)),
            _ => {
                let offset = self.zone(row).to_offset(instant(time));
                drop(PRINTER.print_timestamp_with_offset(&instant(time), offset, out));
            }
        }
    }

    /// A row's time as people read it.
    pub fn show(&self, row: usize) -> String {
        let mut text = Vec::new();
        self.write(row, &mut text);
        String::from_utf8_lossy(&text).into_owned()
    }
}

/// Counts stay clear of the ends of `i64`, which mean "before all" and "after all".
const MAX_COUNT: i64 = 4_000_000_000_000_000_000;
/// The end of the year 9990.
const MAX_MOMENT: i64 = 253_118_000_000 * SECOND;

/// An Arrow time zone: a name or a fixed offset.
fn time_zone(name: &str) -> Option<TimeZone> {
    jiff::fmt::temporal::DateTimeParser::new().parse_time_zone(name).ok()
}

fn instant(time: i64) -> Timestamp {
    Timestamp::from_microsecond(time.clamp(-MAX_MOMENT, MAX_MOMENT)).unwrap_or_default()
}

fn civil_time(time: i64) -> civil::DateTime {
    Offset::UTC.to_datetime(instant(time))
}

fn micros(time: civil::DateTime) -> i64 {
    time.duration_since(civil::date(1970, 1, 1).into()).as_micros() as i64
}
