//! A table's columns as numbers, with one decimal mark for them all.

use std::cmp::Ordering;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Float64Type;
use arrow_array::{Array, StringViewArray};
use arrow_schema::DataType;

use super::{Decimal, Numbers, is_missing, plain, truth, with_nulls};
use crate::error::quoted;
use crate::{Result, Table, Workers};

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
                .error(format!("holds {}, not numbers; {remedy}", table.type_name(column)))),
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
