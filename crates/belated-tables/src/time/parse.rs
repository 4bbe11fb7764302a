//! Times from text: ISO 8601, integers, and the spellings that spreadsheets save.

use std::num::NonZero;
use std::sync::Arc;

use arrow_array::{Array, ArrayRef, StringArray, StringViewArray};
use jiff::civil::{Date, Time};
use jiff::fmt::strtime::BrokenDownTime;
use jiff::fmt::temporal::Pieces;
use jiff::tz::Offset;

use super::{Clock, DAY, Kind, MAX_COUNT, SECOND, Times, micros};
use crate::error::quoted;
use crate::{Error, Result, Table, Workers};

const DATES: &[&str] = &[
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%Y.%m.%d",
    "%d.%m.%Y",
    "%d.%m.%y",
    "%d/%m/%Y",
    "%m/%d/%Y",
    "%d/%m/%y",
    "%m/%d/%y",
    "%d-%m-%Y",
    "%m-%d-%Y",
    "%d %B %Y",
    "%d %b %Y",
    "%d-%b-%Y",
    "%d-%b-%y",
    "%B %d, %Y",
    "%b %d, %Y",
    "%B %d %Y",
    "%b %d %Y",
    "%Y-%m",
    "%B %Y",
    "%b %Y",
    "%Y %b",
];
const TIMES_OF_DAY: &[&str] = &["%I:%M:%S %p", "%I:%M %p", "%H:%M:%S%.f", "%H:%M"];
const PART_ROWS: usize = 1 << 14;

/// How a column spells its times.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Spelling<'a> {
    Integer,
    Iso,
    /// A `strftime` format for the date, which a time of day and an offset may follow.
    Format(&'a str),
}

#[derive(Clone, Copy, PartialEq)]
struct Parsed {
    /// On the wall clock.
    local: i64,
    offset: Option<Offset>,
}

impl Spelling<'_> {
    fn parse(self, cell: &str) -> Option<Parsed> {
        let (date, time, offset) = match self {
            Self::Integer => {
                let count = cell.strip_suffix(".0").unwrap_or(cell).parse().ok();
                let local = count.filter(|count| (-MAX_COUNT..=MAX_COUNT).contains(count))?;
                return Some(Parsed { local, offset: None });
            }
            Self::Iso => {
                let pieces = Pieces::parse(cell).ok()?;
                (pieces.date(), pieces.time(), pieces.to_numeric_offset())
            }
            Self::Format(format) => parse_formatted(format, cell)?,
        };
        Some(Parsed { local: micros(date.to_datetime(time.unwrap_or_default())), offset })
    }
}

fn parse_formatted(format: &str, cell: &str) -> Option<(Date, Option<Time>, Option<Offset>)> {
    let (found, used) = BrokenDownTime::parse_prefix(format, cell).ok()?;
    let month = || Date::new(found.year()?, found.month()?, found.day().unwrap_or(1)).ok();
    // `%Y` would also read the `04` of a two-digit year.
    let date = found.to_date().ok().or_else(month).filter(|date| date.year() >= 1000)?;
    let rest = &cell[used..];
    if rest.is_empty() {
        return Some((date, found.to_time().ok(), found.offset()));
    }
    let rest = rest.strip_prefix([' ', 'T', ','])?.trim_start();
    let (time, used) =
        TIMES_OF_DAY.iter().find_map(|it| BrokenDownTime::parse_prefix(it, rest).ok())?;
    let offset = match rest[used..].trim_start() {
        "" => None,
        "Z" | "UTC" | "GMT" => Some(Offset::UTC),
        zone => ["%:z", "%z"].iter().find_map(|it| BrokenDownTime::parse(it, zone).ok())?.offset(),
    };
    Some((date, Some(time.to_time().ok()?), offset))
}

/// A column read in one spelling, or the first row that does not fit.
fn parse_column(
    cells: &StringViewArray,
    spelling: Spelling,
    workers: &Workers,
) -> std::result::Result<Times, Misfit> {
    let parse = |row: usize| {
        spelling.parse(cells.value(row).trim()).ok_or(Misfit { row, mixes_zones: false })
    };
    let first = (0..cells.len()).find(|&row| cells.is_valid(row)).map(parse).transpose()?;
    let is_zoned = first.is_some_and(|first| first.offset.is_some());
    let (mut values, mut offsets) = (vec![0; cells.len()], Vec::new());
    let parts =
        workers.map(cells.len(), values.chunks_mut(PART_ROWS).enumerate(), |(part, values)| {
            let (mut previous, mut offsets) = (None, Vec::new());
            let mut parsed = first.unwrap_or(Parsed { local: 0, offset: None });
            for (row, value) in (part * PART_ROWS..).zip(values) {
                if cells.is_valid(row) && previous.replace(cells.value(row)) != previous {
                    parsed = parse(row)?;
                    if parsed.offset.is_some() != is_zoned {
                        return Err(Misfit { row, mixes_zones: true });
                    }
                }
                *value =
                    parsed.local - parsed.offset.map_or(0, |it| i64::from(it.seconds()) * SECOND);
                offsets.extend(parsed.offset);
            }
            Ok(offsets)
        });
    parts.into_iter().try_for_each(|part| part.map(|more| offsets.extend(more)))?;
    let last = cells.iter().rev().flatten().next().unwrap_or_default();
    let kind = match spelling {
        Spelling::Integer => Kind::Count,
        _ if is_zoned => Kind::WithOffsets(Arc::new(offsets)),
        _ if !last.contains(':') && values.iter().all(|time| time % DAY == 0) => Kind::Date,
        _ => Kind::Naive,
    };
    Ok(Times { values: values.into(), kind })
}

struct Misfit {
    row: usize,
    mixes_zones: bool,
}

/// Every way to read a column: just one, unless day and month could swap.
fn readings<'a>(
    table: &Table,
    column: usize,
    format: Option<&'a str>,
    workers: &Workers,
) -> Result<Vec<(Spelling<'a>, Times)>> {
    if !table.value_type(column).is_string() {
        return Ok(vec![(Spelling::Iso, Times::from_typed(table, column)?)]);
    }
    let cells = table.text(column)?;
    let spellings =
        format.map(Spelling::Format).into_iter().chain([Spelling::Integer, Spelling::Iso]);
    let guesses = DATES.iter().filter(|_| format.is_none()).map(|format| Spelling::Format(format));
    let (mut found, mut farthest) = (Vec::new(), Misfit { row: 0, mixes_zones: false });
    for spelling in spellings.chain(guesses) {
        match parse_column(&cells, spelling, workers) {
            Ok(times) if format.is_some() || !matches!(spelling, Spelling::Format(_)) => {
                return Ok(vec![(spelling, times)]);
            }
            Ok(times) => found.push((spelling, times)),
            Err(misfit) if misfit.row > farthest.row => farthest = misfit,
            Err(_) => {}
        }
    }
    if !found.is_empty() {
        return Ok(found);
    }
    let cell = quoted(cells.value(farthest.row));
    Err(table.cell_place(farthest.row, column).error(if farthest.mixes_zones {
        format!(
            "{cell} mixes times with and without a UTC offset; give every time an offset, or none"
        )
    } else {
        format!(
            "{cell} is not a time{}; write it like 2024-03-31 14:00, or give the spelling with \
             --date-format, such as %d/%m/%Y",
            if farthest.row > 0 { " in the spelling of the rows above" } else { "" }
        )
    }))
}

/// The times that a column may hold; none if it holds something else.
pub(crate) fn possible_times(table: &Table, column: usize, format: Option<&str>) -> Vec<Times> {
    let one_thread = Workers::new(NonZero::new(1));
    readings(table, column, format, &one_thread)
        .into_iter()
        .flatten()
        .map(|(_, times)| times)
        .collect()
}

/// Reads columns of one table as times. Where day and month could swap in one, the others may
/// settle it; otherwise `format`, a `strftime` pattern, must. In a table from a text file, the
/// times then replace the text.
pub fn read_times(
    table: &mut Table,
    columns: &[usize],
    format: Option<&str>,
    workers: &Workers,
) -> Result<Vec<Times>> {
    let habits = table.habits.clone();
    let all = workers.try_map(table.rows() * columns.len(), columns, |&column| {
        let habit =
            habits.as_ref().and_then(|it| it.date_formats().get(&table.names[column]).copied());
        readings(table, column, format.or(habit), workers)
    })?;
    let settled: Vec<_> = all.iter().filter(|ways| ways.len() == 1).map(|ways| ways[0].0).collect();
    let mut chosen = Vec::new();
    for (&column, mut ways) in columns.iter().zip(all) {
        if ways.iter().any(|(spelling, _)| settled.contains(spelling)) {
            ways.retain(|(spelling, _)| settled.contains(spelling));
        }
        let (spelling, times) = ways.swap_remove(0);
        if let (Some(habits), true) = (&habits, ways.is_empty())
            && let Some(only) = DATES.iter().find(|&&it| spelling == Spelling::Format(it))
        {
            habits.date_formats().insert(table.names[column].clone(), only);
        }
        for (other, others) in &ways {
            let differs = (0..table.rows()).find(|&row| times.values[row] != others.values[row]);
            if let (Some(row), Spelling::Format(a), Spelling::Format(b)) =
                (differs, spelling, other)
            {
                return Err(table.cell_place(row, column).error(format!(
                    "day and month are ambiguous: {} may be {} or {}; say which with \
                     --date-format {a} or --date-format {b}",
                    quoted(table.text(column)?.value(row)),
                    times.show(row),
                    others.show(row),
                )));
            }
        }
        if let Some(typed) =
            table.typed.as_ref().and_then(|_| times.to_column(&table.columns[column]))
        {
            table.columns[column] = typed;
        }
        chosen.push(times);
    }
    Ok(chosen)
}

/// Reads one time that was given as the value of `option`.
pub fn parse_time(option: &str, text: &str, format: Option<&str>) -> Result<(Clock, i64)> {
    let cell: ArrayRef = Arc::new(StringArray::from(vec![text]));
    let mut table = Table::new(option, [(String::new(), cell)]);
    match read_times(&mut table, &[0], format, &Workers::default()) {
        Ok(times) => Ok((times[0].clock(), times[0].values[0])),
        Err(Error::Input { problem, .. }) => Err(Error::Usage(format!("{option}: {problem}"))),
        Err(other) => Err(other),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_agree_with_iso() {
        for (iso, spelled) in [
            ("2004-08-14", "14/08/04"),
            ("2004-08-14", "8/14/2004"),
            ("2004-08-04", "04.08.2004"),
            ("2004-08-14", "Aug 14, 2004"),
            ("2004-08-01", "2004-08"),
            ("2004-08-14T15:30", "14-Aug-2004 3:30 PM"),
            ("2004-08-14T13:30Z", "2004/08/14 15:30:00 +0200"),
        ] {
            let time = |text| parse_time("--cutoff", text, None).unwrap();
            assert_eq!(time(spelled), time(iso), "{spelled}");
        }
    }

    #[test]
    fn a_swappable_day_and_month_need_a_format() {
        let error = parse_time("--cutoff", "01/02/2024", None).unwrap_err().to_string();
        assert!(error.contains("--date-format %d/%m/%Y or --date-format %m/%d/%Y"), "{error}");
        let given = parse_time("--cutoff", "01/02/2024", Some("%d/%m/%Y")).unwrap();
        assert_eq!(given, parse_time("--cutoff", "2024-02-01", None).unwrap());
    }
}
