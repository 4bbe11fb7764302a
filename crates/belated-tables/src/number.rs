//! Columns of numbers, however they are stored or spelled.

use std::cmp::Ordering;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Float64Type;
use arrow_array::{Array, Float32Array, Float64Array, StringViewArray};
use arrow_buffer::BooleanBuffer;
use arrow_buffer::NullBuffer;
use arrow_schema::DataType;

use crate::error::quoted;
use crate::{Error, Result, Table, Workers};

/// What people and programs write for a missing value, in any letter case.
const MISSING: [&str; 11] =
    ["", "na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "none", "-", "."];

/// Whether a trimmed cell marks a missing value.
#[inline]
pub fn is_missing(cell: &str) -> bool {
    matches!(cell.as_bytes(), [] | [b'n' | b'N' | b'#' | b'<' | b'-' | b'.', ..])
        && MISSING.iter().any(|marker| marker.eq_ignore_ascii_case(cell))
}

/// The character before a number's fraction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decimal {
    /// `1,234.5`
    Point,
    /// `1.234,5`
    Comma,
}

impl std::str::FromStr for Decimal {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text {
            "." => Ok(Self::Point),
            "," => Ok(Self::Comma),
            _ => Err(Error::Usage(format!(
                "the decimal mark is \".\" or \",\", not {}",
                quoted(text)
            ))),
        }
    }
}

impl Decimal {
    /// Reads a number as a spreadsheet may show it: with groups of thousands, a typographic or
    /// trailing minus, or brackets for a negative.
    pub fn parse(self, cell: &str) -> Option<f64> {
        self.parse_ungrouped(cell).or_else(|| self.parse_spelled(cell))
    }

    /// The usual number, which is plain but for its mark. It is read without allocating.
    #[inline]
    fn parse_ungrouped(self, cell: &str) -> Option<f64> {
        let mut buffer = [0; 32];
        let swapped = buffer.get_mut(..cell.len())?;
        for (to, byte) in swapped.iter_mut().zip(cell.bytes()) {
            *to = match (self, byte) {
                (Self::Comma, b',') => b'.',
                (Self::Comma, b'.') => b',',
                _ => byte,
            };
        }
        fast_float2::parse(swapped).ok()
    }

    fn parse_spelled(self, cell: &str) -> Option<f64> {
        let (mark, separator) = if self == Self::Point { ('.', ',') } else { (',', '.') };
        // A number with the other mark usually fails here, before anything is allocated.
        let last_group = cell.bytes().rposition(|byte| char::from(byte) == separator);
        let digits = |at: usize| cell.bytes().skip(at + 1).take_while(u8::is_ascii_digit).count();
        if last_group.is_some_and(|at| digits(at) != 3) {
            return None;
        }
        let negated = (cell.strip_prefix(['-', '\u{2212}']))
            .or_else(|| cell.strip_suffix('-'))
            .or_else(|| cell.strip_prefix('(')?.strip_suffix(')'));
        let size = negated.unwrap_or_else(|| cell.strip_prefix('+').unwrap_or(cell));
        if !size.starts_with(|first: char| first.is_ascii_digit() || first == mark) {
            return fast_float2::parse(cell).ok().filter(|value: &f64| !value.is_finite());
        }
        let (whole, fraction) = size.split_once(mark).unwrap_or((size, ""));
        let mut groups = whole.split([separator, ' ', '\u{a0}', '\u{202f}', '\'', '\u{2019}']);
        let mut plain = groups.next()?.to_owned();
        let may_group = plain.len() <= 3 && !plain.starts_with('0');
        for group in groups {
            if !may_group || group.len() != 3 || !group.bytes().all(|byte| byte.is_ascii_digit()) {
                return None;
            }
            plain.push_str(group);
        }
        if !fraction.is_empty() {
            plain.extend([".", fraction]);
        }
        let value: f64 = fast_float2::parse(plain).ok()?;
        Some(if negated.is_some() { -value } else { value })
    }
}

/// A column of numbers, read in place.
#[derive(Clone, Debug)]
pub enum Numbers {
    /// Double precision.
    Double(Float64Array),
    /// Single precision.
    Single(Float32Array),
}

impl Numbers {
    /// The number in a row, or NaN.
    #[inline]
    pub fn get(&self, row: usize) -> f64 {
        match self {
            Self::Double(column) if column.is_valid(row) => column.values()[row],
            Self::Single(column) if column.is_valid(row) => f64::from(column.values()[row]),
            _ => f64::NAN,
        }
    }

    fn array(&self) -> &dyn Array {
        match self {
            Self::Double(column) => column,
            Self::Single(column) => column,
        }
    }

    /// How many rows pass a test.
    pub fn count(&self, test: impl Fn(f64) -> bool) -> usize {
        fn count<T: Copy + Into<f64>>(
            values: &[T],
            nulls: Option<&NullBuffer>,
            test: impl Fn(f64) -> bool,
        ) -> usize {
            let passes = |value: &T| test((*value).into());
            let all = values.iter().filter(|value| passes(value)).count();
            // What stands behind a null counts as NaN instead.
            let Some(nulls) = nulls.filter(|nulls| nulls.null_count() > 0) else { return all };
            let hidden = (!nulls.inner()).set_indices().filter(|&row| passes(&values[row])).count();
            all - hidden + nulls.null_count() * usize::from(test(f64::NAN))
        }
        match self {
            Self::Double(column) => count(column.values(), column.nulls(), test),
            Self::Single(column) => count(column.values(), column.nulls(), test),
        }
    }

    /// The first row that passes a test.
    pub fn position(&self, test: impl Fn(f64) -> bool) -> Option<usize> {
        // Counting is vectorised, and usually there is none.
        (self.count(&test) > 0).then(|| (0..self.array().len()).find(|&row| test(self.get(row))))?
    }

    /// The values, if they are doubles without a null.
    #[inline]
    pub fn plain(&self) -> Option<&[f64]> {
        match self {
            Self::Double(column) if column.null_count() == 0 => Some(column.values()),
            _ => None,
        }
    }

    /// Writes the numbers of `rows` to the entry `at` of each line of `out`, which are `width` long.
    #[inline]
    pub fn gather(&self, rows: Rows, out: &mut [f64], width: usize, at: usize) {
        fn copy<T: Copy + Into<f64>>(
            values: &[T],
            rows: Rows,
            out: &mut [f64],
            width: usize,
            at: usize,
        ) {
            let lines = out.chunks_exact_mut(width);
            match rows {
                Rows::From(first) => {
                    lines.zip(&values[first..]).for_each(|(line, &value)| line[at] = value.into())
                }
                Rows::Listed(rows) => {
                    lines.zip(rows).for_each(|(line, &row)| line[at] = values[row as usize].into())
                }
            }
        }
        match self {
            Self::Double(column) => copy(column.values(), rows, out, width, at),
            Self::Single(column) => copy(column.values(), rows, out, width, at),
        }
        let Some(nulls) = self.array().nulls().filter(|nulls| nulls.null_count() > 0) else {
            return;
        };
        for (index, line) in out.chunks_exact_mut(width).enumerate() {
            let row = match rows {
                Rows::From(first) => first + index,
                Rows::Listed(rows) => rows[index] as usize,
            };
            // All bits set are a NaN, and a branch here would be a coin toss.
            line[at] =
                f64::from_bits(line[at].to_bits() | u64::from(nulls.is_null(row)).wrapping_neg());
        }
    }
}

/// Some rows of a table.
#[derive(Clone, Copy, Debug)]
pub enum Rows<'a> {
    /// Consecutive ones, which are quicker to read.
    From(usize),
    /// Any others.
    Listed(&'a [u32]),
}

impl<'a> From<&'a [u32]> for Rows<'a> {
    fn from(rows: &'a [u32]) -> Self {
        let steps = rows.iter().zip(rows.iter().skip(1));
        match (rows.first(), steps.fold(true, |all, (row, next)| all & (row + 1 == *next))) {
            (Some(&first), true) => Self::From(first as usize),
            _ => Self::Listed(rows),
        }
    }
}

/// What a column turned out to hold.
#[derive(Clone, Debug)]
pub enum Content {
    /// Numbers and missing values.
    Numbers(Numbers),
    /// No number; this row, if any, has text.
    Other(Option<usize>),
    /// Numbers, and text that is none in this row.
    Mixed(usize),
}

/// True and false, or yes and no.
pub fn truth(cell: &str) -> Option<bool> {
    let is = |words: [&str; 2]| words.iter().any(|word| word.eq_ignore_ascii_case(cell));
    if is(["true", "yes"]) { Some(true) } else { is(["false", "no"]).then_some(false) }
}

impl Content {
    /// Takes a column of [`truth`]s as 1 and 0.
    pub(crate) fn or_truths(self, table: &Table, column: usize) -> Result<Self> {
        if !matches!(self, Self::Other(_)) || table.value_type(column).is_nested() {
            return Ok(self);
        }
        let digit = |cell: Option<&str>| match cell.unwrap_or_default() {
            cell if is_missing(cell) => Some(f64::NAN),
            cell => truth(cell).map(f64::from),
        };
        let digits: Option<Vec<f64>> = table.text(column)?.iter().map(digit).collect();
        Ok(digits.map_or(self, |digits| Self::Numbers(Numbers::Double(with_nulls(digits)))))
    }

    /// The numbers, or an error at the first cell that is not one, ending in `remedy`.
    pub fn require(self, table: &Table, column: usize, remedy: &str) -> Result<Numbers> {
        match self {
            Self::Numbers(numbers) => Ok(numbers),
            Self::Other(None) => Err(table
                .column_place(column)
                .error(format!("holds {}, not numbers; {remedy}", table.value_type(column)))),
            Self::Other(Some(row)) | Self::Mixed(row) => {
                let cell = quoted(table.text(column)?.value(row));
                Err(table
                    .cell_place(row, column)
                    .error(format!("{cell} is not a number; {remedy}")))
            }
        }
    }
}

/// Reads these columns as numbers. Text is read with one decimal mark for the whole table: the
/// given one, or the one that its cells allow. In a table from a text file, the numbers then
/// replace the text.
pub fn read_numbers(
    table: &mut Table,
    columns: &[usize],
    decimal: Option<Decimal>,
    workers: &Workers,
) -> Result<Vec<Content>> {
    let decimal = decimal.or_else(|| table.habits.as_ref()?.decimal());
    let needs_work = |at: &&usize| !table.columns[**at].data_type().is_floating();
    let cells = table.rows() * columns.iter().filter(needs_work).count();
    let read = |decimal| workers.try_map(cells, columns, |&column| content(table, column, decimal));
    let mut contents = read(decimal)?;
    let all_plain =
        contents.iter().all(|it| matches!(it, Content::Numbers(_) | Content::Other(None)));
    // Among semicolons, even a plain `1.234` may be a thousand.
    if decimal.is_none()
        && (!all_plain || usual_decimal(table) == Some(Decimal::Comma) || table.habits.is_some())
        && let Some(decimal) = find_decimal(table, columns, workers)?
    {
        contents = read(Some(decimal))?;
    }
    for (&column, content) in columns.iter().zip(&contents) {
        if let (Some(_), Content::Numbers(Numbers::Double(numbers))) = (&table.typed, content) {
            table.columns[column] = Arc::new(numbers.clone());
        }
    }
    Ok(contents)
}

fn content(table: &Table, column: usize, decimal: Option<Decimal>) -> Result<Content> {
    let array = &table.columns[column];
    let value_type = table.value_type(column);
    Ok(if *array.data_type() == DataType::Float32 {
        Content::Numbers(Numbers::Single(array.as_primitive().clone()))
    } else if value_type.is_numeric() || value_type.is_null() {
        let doubles = table.cast(column, &DataType::Float64)?;
        Content::Numbers(Numbers::Double(doubles.as_primitive::<Float64Type>().clone()))
    } else if value_type.is_string() {
        parse_column(&table.text(column)?, decimal)
    } else {
        Content::Other(None)
    })
}

/// A cell as a plain number, which is NaN if the cell marks a missing one.
#[inline]
pub(crate) fn plain(cell: &str) -> Option<f64> {
    fast_float2::parse(cell).ok().or_else(|| is_missing(cell.trim()).then_some(f64::NAN))
}

/// Whether a trimmed cell is a number, but only once the decimal mark is known.
pub(crate) fn is_spelled(cell: &str) -> bool {
    plain(cell).is_none() && Decimal::Point.parse(cell).or(Decimal::Comma.parse(cell)).is_some()
}

/// A column of these numbers, with NaN as null.
pub(crate) fn with_nulls(numbers: Vec<f64>) -> Float64Array {
    let any_missing = numbers.iter().fold(false, |any, number| any | number.is_nan());
    let given = || BooleanBuffer::collect_bool(numbers.len(), |row| !numbers[row].is_nan());
    let nulls = any_missing.then(|| given().into());
    Float64Array::new(numbers.into(), nulls)
}

/// Without a `decimal`, only plain numbers count.
fn parse_column(cells: &StringViewArray, decimal: Option<Decimal>) -> Content {
    let mut numbers = Vec::with_capacity(cells.len());
    let (mut any_number, mut first_text) = (false, None);
    for (row, cell) in cells.iter().enumerate() {
        let cell = cell.unwrap_or_default();
        let number = match decimal {
            Some(Decimal::Comma) => is_missing(cell.trim()).then_some(f64::NAN),
            _ => plain(cell),
        };
        match number.or_else(|| decimal?.parse(cell.trim())) {
            Some(number) => {
                any_number |= !number.is_nan();
                numbers.push(number);
            }
            None => first_text = first_text.or(Some(row)),
        }
        if let Some(row) = first_text.filter(|_| any_number) {
            return Content::Mixed(row);
        }
    }
    match first_text {
        None => Content::Numbers(Numbers::Double(with_nulls(numbers))),
        some => Content::Other(some),
    }
}

fn usual_decimal(table: &Table) -> Option<Decimal> {
    table.typed.as_ref().and_then(|typed| typed.usual_decimal)
}

/// The decimal mark that more cells need, or `None` if plain reading missed no number.
fn find_decimal(table: &Table, columns: &[usize], workers: &Workers) -> Result<Option<Decimal>> {
    #[derive(Default)]
    struct Votes {
        point: usize,
        comma: usize,
        any_spelled: bool,
        undecided: Option<(usize, usize)>,
        maybe_grouped: Option<(usize, usize)>,
    }
    let texts = columns.iter().filter(|&&column| table.value_type(column).is_string());
    let votes = workers.try_map(table.rows() * columns.len(), texts, |&column| {
        let mut votes = Votes::default();
        for (row, cell) in table.text(column)?.iter().enumerate() {
            let cell = cell.unwrap_or_default();
            if fast_float2::parse::<f64, _>(cell).is_ok() {
                // A point can only be grouping thousands if three digits follow it.
                let grouping = cell.len() > 4 && cell.as_bytes()[cell.len() - 4] == b'.';
                let either =
                    !cell.contains('.') || grouping && Decimal::Comma.parse(cell).is_some();
                votes.point += usize::from(!either);
                if either && grouping {
                    votes.maybe_grouped.get_or_insert((row, column));
                }
                continue;
            }
            match (Decimal::Point.parse(cell.trim()), Decimal::Comma.parse(cell.trim())) {
                (None, None) => continue,
                (Some(_), None) => votes.point += 1,
                (None, Some(_)) => votes.comma += 1,
                (a, b) if a != b => drop(votes.undecided.get_or_insert((row, column))),
                _ => {}
            }
            votes.any_spelled = true;
        }
        Ok(votes)
    })?;
    let (point, comma) = votes.iter().fold((0, 0), |(p, c), it| (p + it.point, c + it.comma));
    let (any_spelled, usual) = (votes.iter().any(|it| it.any_spelled), usual_decimal(table));
    let doubt = votes.iter().find_map(|votes| match usual {
        None => votes.undecided,
        Some(Decimal::Comma) if !any_spelled => votes.maybe_grouped,
        Some(_) => None,
    });
    if let Some((row, column)) = doubt.filter(|_| point == comma) {
        let cell = quoted(table.text(column)?.value(row));
        return Err(table.cell_place(row, column).error(format!(
            "{cell} may have a decimal mark or a thousands separator; \
             say which with --decimal , or --decimal ."
        )));
    }
    let found = any_spelled.then(|| match comma.cmp(&point) {
        Ordering::Equal => usual.unwrap_or(Decimal::Point),
        Ordering::Greater => Decimal::Comma,
        Ordering::Less => Decimal::Point,
    });
    // Even a mark that was only assumed must hold for the rest of the file.
    let has_mattered =
        point != comma || votes.iter().any(|it| it.undecided.or(it.maybe_grouped).is_some());
    if let Some(habits) = table.habits.as_ref().filter(|_| has_mattered) {
        habits.decimal.get_or_init(|| found.unwrap_or(Decimal::Point));
    }
    Ok(found)
}

#[cfg(test)]
mod tests {
    use super::Decimal::{Comma, Point};

    #[test]
    fn reads_numbers_as_spreadsheets_show_them() {
        for (decimal, cell, value) in [
            (Point, "1,234.5", 1234.5),
            (Point, "(12.5)", -12.5),
            (Point, "\u{2212}3", -3.0),
            (Point, "1'000", 1000.0),
            (Comma, "1.234,5", 1234.5),
            (Comma, "1\u{202f}234,5-", -1234.5),
            (Comma, "1,5e-3", 0.0015),
            (Comma, "-inf", f64::NEG_INFINITY),
        ] {
            assert_eq!(decimal.parse(cell), Some(value), "{cell}");
        }
    }

    #[test]
    fn refuses_what_only_looks_like_a_number() {
        for (decimal, cell) in
            [(Point, "1,23"), (Point, "0,123"), (Point, "5%"), (Comma, "14.08.2004"), (Comma, ".5")]
        {
            assert_eq!(decimal.parse(cell), None, "{cell}");
        }
    }
}
