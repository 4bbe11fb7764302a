//! Rows of text into columns, for files that people type: titles above the header, empty rows,
//! ragged ends.

use std::sync::Arc;

use arrow_array::ArrayRef;
use arrow_array::builder::StringViewBuilder;

use crate::error::quoted;
use crate::number::{Content, Decimal, Numbers, parse_column};
use crate::table::{Typed, join, same_name};
use crate::{Place, Result, Table, Workers};

/// How many rows may hold the header.
pub(super) const HEAD_ROWS: usize = 100;
const MAX_COLUMNS: usize = 100_000;
/// Padding costs memory that the file's size does not warn of.
const MAX_PADDING_PER_PART: usize = 20_000_000;

pub(super) fn has_landmark(row: &[String], landmarks: &[String]) -> bool {
    row.iter().any(|cell| landmarks.iter().any(|landmark| same_name(cell, landmark)))
}

/// The header among a file's first rows: the first with the most `landmarks`, or else the first
/// that is more than half as full as the fullest.
pub(super) fn find_header(name: &str, head: &[Vec<String>], landmarks: &[String]) -> Result<usize> {
    let filled = |row: &[String]| row.iter().filter(|cell| !cell.trim().is_empty()).count();
    let fullest = head.iter().map(|row| filled(row)).max().unwrap_or(0);
    let found = |row: &[String]| landmarks.chunks(1).filter(|one| has_landmark(row, one)).count();
    let most = head.iter().map(|row| found(row)).max().unwrap_or(0);
    let is_header = |row: &Vec<String>| match most {
        0 => 2 * filled(row) > fullest,
        _ => found(row) == most,
    };
    let header = head.iter().position(is_header);
    let header =
        header.ok_or_else(|| Place::file(name).error("is empty; it needs a header and rows"))?;
    if head[header].len() > MAX_COLUMNS {
        return Err(Place::file(name).error("has over 100,000 columns; check its delimiter"));
    }
    Ok(header)
}

/// The column names of a header row, without the empty cells at its end.
pub(super) fn column_names(header: &[String]) -> Vec<String> {
    let width = header.iter().rposition(|cell| !cell.trim().is_empty()).map_or(0, |last| last + 1);
    header[..width].iter().map(|cell| cell.trim().to_owned()).collect()
}

/// Consecutive rows of a file.
pub(super) struct Part {
    columns: Vec<StringViewBuilder>,
    pub lines: Vec<u32>,
    short_rows: usize,
    padding: usize,
}

impl Part {
    pub fn new(width: usize, rows: usize) -> Self {
        let columns = (0..width).map(|_| StringViewBuilder::with_capacity(rows)).collect();
        Self { columns, lines: Vec::with_capacity(rows), short_rows: 0, padding: 0 }
    }

    /// Adds a row unless it is empty, or says what is wrong with it.
    #[inline]
    pub fn push<'a>(
        &mut self,
        line: u32,
        cells: impl Iterator<Item = &'a str> + Clone,
    ) -> std::result::Result<(), String> {
        let mut cells = cells.map(trim);
        if cells.clone().all(str::is_empty) {
            return Ok(());
        }
        let mut padding = 0;
        for column in &mut self.columns {
            match cells.next() {
                Some("") => column.append_null(),
                Some(cell) => column.append_value(cell),
                None => {
                    column.append_null();
                    padding += 1;
                }
            }
        }
        if let Some(extra) = cells.find(|cell| !cell.is_empty()) {
            return Err(format!(
                "{} lies beyond the header's {} columns; name its column, quote cells that hold \
                 the delimiter, or give the right one with --delimiter",
                quoted(extra),
                self.columns.len()
            ));
        }
        self.lines.push(line);
        self.short_rows += usize::from(padding > 0);
        self.padding += padding;
        if self.padding > MAX_PADDING_PER_PART {
            return Err("the rows are far shorter than the header; check the delimiter".to_owned());
        }
        Ok(())
    }

    /// Finishes the columns. Those marked `numeric` become numbers if they hold nothing else.
    pub fn finish(self, numeric: &[bool]) -> Finished {
        let finish = |(column, mut cells): (usize, StringViewBuilder)| -> ArrayRef {
            let cells = cells.finish();
            match (numeric.get(column) == Some(&true)).then(|| parse_column(&cells, None)) {
                Some(Content::Numbers(Numbers::Double(numbers))) => Arc::new(numbers),
                _ => Arc::new(cells),
            }
        };
        let columns = self.columns.into_iter().enumerate().map(finish).collect();
        Finished { columns, lines: self.lines, short_rows: self.short_rows }
    }
}

/// A part with its columns built.
pub(super) struct Finished {
    columns: Vec<ArrayRef>,
    lines: Vec<u32>,
    short_rows: usize,
}

/// The columns that became numbers in some parts and not in others.
pub(super) fn mixed_columns(parts: &[Finished]) -> Vec<usize> {
    let first = &parts[0].columns;
    let differs = |&at: &usize| {
        parts.iter().any(|part| part.columns[at].data_type() != first[at].data_type())
    };
    (0..first.len()).filter(differs).collect()
}

/// `str::trim`, skipped for the usual cell that has visible ASCII at both ends.
#[inline]
fn trim(cell: &str) -> &str {
    match cell.as_bytes() {
        [first, .., last] if first.is_ascii_graphic() && last.is_ascii_graphic() => cell,
        _ => cell.trim(),
    }
}

/// Joins the parts. A column with neither a name nor a value is dropped.
pub(super) fn assemble(
    name: &str,
    names: Vec<String>,
    parts: Vec<Finished>,
    body: std::ops::Range<u32>,
    usual_decimal: Option<Decimal>,
    workers: &Workers,
) -> Result<Table> {
    let lines: Vec<u32> = parts.iter().flat_map(|part| &part.lines).copied().collect();
    let short_rows = parts.iter().map(|part| part.short_rows).sum();
    let mut pieces = vec![Vec::new(); names.len()];
    for part in parts {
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
