//! Consecutive rows of a file, turned from cells into columns.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use arrow_array::builder::StringViewBuilder;
use arrow_array::{Array, ArrayRef};
use foldhash::HashSet;

use super::NumberColumns;
use crate::error::quoted;
use crate::number::{Decimal, is_spelled, plain, with_nulls};
use crate::table::{Typed, is_index_leftover, join, same_name};
use crate::{Result, Table, Workers};

/// Padding costs memory that the file's size does not warn of.
const MAX_PADDING_PER_PART: usize = 20_000_000;

/// Which columns hold only plain numbers, as far as any part of the file has seen.
pub(super) struct Guess {
    /// The columns that may be read as numbers, now or later.
    is_watched: Vec<bool>,
    is_numeric: Vec<AtomicBool>,
    /// A number such as `1,5` puts the meaning of every point in doubt, until all cells are seen.
    any_spelled: AtomicBool,
}

impl Guess {
    /// Before any row is seen, the columns that the options want as numbers are taken to be.
    pub fn new(names: &[String], wanted: Option<&NumberColumns>) -> Self {
        let is_watched = |name: &String| {
            wanted.is_some_and(|it| !it.except.iter().any(|key| same_name(key, name)))
                && !is_index_leftover(name)
        };
        let only: HashSet<_> = wanted.iter().flat_map(|it| &it.only).collect();
        Self {
            is_watched: names.iter().map(is_watched).collect(),
            is_numeric: names
                .iter()
                .map(|it| (only.is_empty() || only.contains(it)).into())
                .collect(),
            any_spelled: false.into(),
        }
    }

    pub fn width(&self) -> usize {
        self.is_watched.len()
    }

    fn is_open(&self, column: usize) -> bool {
        self.is_watched[column] && !self.any_spelled.load(Relaxed)
    }

    /// Takes in a cell of a column that cannot be read as numbers at once.
    fn refute(&self, column: usize, cell: &str) {
        if self.is_numeric(column) {
            self.is_numeric[column].store(false, Relaxed);
        }
        if is_spelled(cell) {
            self.any_spelled.store(true, Relaxed);
        }
    }

    fn is_numeric(&self, column: usize) -> bool {
        self.is_open(column) && self.is_numeric[column].load(Relaxed)
    }
}

enum Column {
    /// NaN stands for a missing one.
    Numbers(Vec<f64>),
    Text(StringViewBuilder),
}

impl Column {
    fn push_missing(&mut self) {
        match self {
            Self::Numbers(numbers) => numbers.push(f64::NAN),
            Self::Text(cells) => cells.append_null(),
        }
    }
}

/// Takes a part's cells in the order of the file. Empty rows are skipped and short ones padded.
pub(super) struct PartBuilder<'a> {
    guess: &'a Guess,
    columns: Vec<Column>,
    /// How many cells the row at hand has had, and how many are stored. Empty ones wait for a value.
    seen: usize,
    stored: usize,
    lines: Vec<u32>,
    short_rows: usize,
    padding: usize,
}

impl<'a> PartBuilder<'a> {
    pub fn new(guess: &'a Guess, rows: usize) -> Self {
        let column = |at| match guess.is_numeric(at) {
            true => Column::Numbers(Vec::with_capacity(rows)),
            false => Column::Text(StringViewBuilder::with_capacity(rows)),
        };
        let (columns, lines) = ((0..guess.width()).map(column).collect(), Vec::new());
        Self { guess, columns, seen: 0, stored: 0, lines, short_rows: 0, padding: 0 }
    }

    /// If the next cell should be a number and `read` finds one, takes that and says so.
    #[inline]
    pub fn try_number(&mut self, read: impl FnOnce() -> Option<f64>) -> bool {
        let Some(Column::Numbers(numbers)) = self.columns.get_mut(self.seen) else { return false };
        let Some(number) = read() else { return false };
        numbers.push(number);
        self.count_stored();
        true
    }

    /// Takes the next cell, or says what is wrong with it.
    #[inline]
    pub fn push(&mut self, cell: &str) -> std::result::Result<(), String> {
        let (cell, at, guess) = (trim(cell), self.seen, self.guess);
        if cell.is_empty() {
            self.seen += 1;
            return Ok(());
        }
        let is_text = match self.columns.get_mut(at) {
            Some(Column::Text(cells)) => {
                cells.append_value(cell);
                guess.is_open(at)
            }
            Some(Column::Numbers(numbers)) => {
                let number = plain(cell);
                numbers.push(number.unwrap_or(f64::NAN));
                number.is_none()
            }
            None => {
                return Err(format!(
                    "{} lies beyond the header's {} columns; name its column, quote cells that \
                     hold the delimiter, or give the right one with --delimiter",
                    quoted(cell),
                    self.columns.len()
                ));
            }
        };
        if is_text {
            guess.refute(at, cell);
        }
        self.count_stored();
        Ok(())
    }

    #[inline]
    fn count_stored(&mut self) {
        if self.stored < self.seen {
            self.columns[self.stored..self.seen].iter_mut().for_each(Column::push_missing);
        }
        self.seen += 1;
        self.stored = self.seen;
    }

    /// Ends the row of this line, or says what is wrong with it.
    #[inline]
    pub fn end_row(&mut self, line: u32) -> std::result::Result<(), String> {
        let padding = self.columns.len().saturating_sub(std::mem::take(&mut self.seen));
        let stored @ 1.. = std::mem::take(&mut self.stored) else { return Ok(()) };
        self.columns[stored..].iter_mut().for_each(Column::push_missing);
        self.lines.push(line);
        self.short_rows += usize::from(padding > 0);
        self.padding += padding;
        if self.padding > MAX_PADDING_PER_PART {
            return Err("the rows are far shorter than the header; check the delimiter".to_owned());
        }
        Ok(())
    }

    /// Finishes a part that spans these lines.
    pub fn finish(self, span: Range<u32>) -> Part {
        let finish = |column| -> ArrayRef {
            match column {
                Column::Numbers(numbers) => Arc::new(with_nulls(numbers)),
                Column::Text(mut cells) => Arc::new(cells.finish()),
            }
        };
        let columns = self.columns.into_iter().map(finish).collect();
        Part { columns, lines: self.lines, span, short_rows: self.short_rows }
    }
}

/// `str::trim`, skipped for the usual cell that has visible ASCII at both ends.
#[inline]
fn trim(cell: &str) -> &str {
    match cell.as_bytes() {
        [first, .., last] if first.is_ascii_graphic() && last.is_ascii_graphic() => cell,
        _ => cell.trim(),
    }
}

/// Some rows, numbered as if they were the first below the header.
pub(super) struct Part {
    columns: Vec<ArrayRef>,
    lines: Vec<u32>,
    span: Range<u32>,
    short_rows: usize,
}

impl Part {
    /// Whether it took no column for numbers that has since turned out to be text.
    pub fn fits(&self, guess: &Guess) -> bool {
        let mut columns = self.columns.iter().enumerate();
        columns.all(|(at, column)| column.data_type().is_floating() == guess.is_numeric(at))
    }
}

/// Joins one or more parts. A column with neither a name nor a value is dropped.
pub(super) fn assemble(
    name: &str,
    names: Vec<String>,
    parts: Vec<Part>,
    usual_decimal: Option<Decimal>,
    workers: &Workers,
) -> Result<Table> {
    let (mut lines, mut body) = (Vec::new(), parts[0].span.start..parts[0].span.start);
    let (mut pieces, mut short_rows) = (vec![Vec::new(); names.len()], 0);
    for part in parts {
        lines.extend(part.lines.iter().map(|line| line - body.start + body.end));
        body.end += part.span.len() as u32;
        short_rows += part.short_rows;
        pieces.iter_mut().zip(part.columns).for_each(|(pieces, piece)| pieces.push(piece));
    }
    let cells = lines.len() * names.len();
    let columns =
        workers.try_map(cells, pieces, |pieces| join(name, pieces[0].data_type(), &pieces))?;
    let used = |(name, column): &(String, ArrayRef)| {
        !name.is_empty() || column.null_count() < column.len()
    };
    let mut table = Table::new(name, names.into_iter().zip(columns).filter(used));
    table.typed = Some(Typed { lines: Arc::new(lines), body, short_rows, usual_decimal });
    Ok(table)
}
