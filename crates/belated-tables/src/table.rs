//! Named Arrow columns that remember where they came from.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, RecordBatch, RecordBatchOptions, StringViewArray, UInt32Array};
use arrow_schema::{DataType, Field, Schema};

use crate::number::Decimal;
use crate::{Habits, Place, Result};

/// The most rows in one table.
pub const MAX_ROWS: usize = 4_000_000_000;

/// A table, from a file or a dataframe.
#[derive(Clone, Debug)]
pub struct Table {
    /// What errors call it.
    pub name: String,
    /// The columns' names.
    pub names: Vec<String>,
    /// The columns, all of one length.
    pub columns: Vec<ArrayRef>,
    /// Set if it was read from text or a sheet, where every cell starts as text.
    pub(crate) typed: Option<Typed>,
    /// Set if it is one part of a file that is read as a stream.
    pub habits: Option<Arc<Habits>>,
}

/// What is known of a table that a person could have typed.
#[derive(Clone, Debug, Default)]
pub(crate) struct Typed {
    /// Each row's number in the file.
    pub lines: Arc<Vec<u32>>,
    /// The lines below the header, empty ones included.
    pub body: std::ops::Range<u32>,
    pub short_rows: usize,
    /// How to read `1,234` when no other cell settles it.
    pub usual_decimal: Option<Decimal>,
}

impl Table {
    /// A table of these columns, which must have one length.
    pub fn new(name: &str, columns: impl IntoIterator<Item = (String, ArrayRef)>) -> Self {
        let (names, columns) = columns.into_iter().unzip();
        Self { name: name.to_owned(), names, columns, typed: None, habits: None }
    }

    /// Joins batches of one schema. A single batch is not copied.
    pub fn from_batches(name: &str, schema: &Schema, batches: &[RecordBatch]) -> Result<Self> {
        let columns = schema.fields().iter().enumerate().map(|(index, field)| {
            let parts: Vec<_> = batches.iter().map(|batch| batch.column(index).clone()).collect();
            Ok((field.name().clone(), join(name, field.data_type(), &parts)?))
        });
        Ok(Self::new(name, columns.collect::<Result<Vec<_>>>()?))
    }

    /// The table as one batch, without copying.
    pub fn to_batch(&self) -> Result<RecordBatch> {
        let field = |(name, column): (&String, &ArrayRef)| {
            Field::new(name, column.data_type().clone(), true)
        };
        let schema =
            Schema::new(self.names.iter().zip(&self.columns).map(field).collect::<Vec<_>>());
        let options = RecordBatchOptions::new().with_row_count(Some(self.rows()));
        RecordBatch::try_new_with_options(Arc::new(schema), self.columns.clone(), &options)
            .map_err(|error| self.place().error(error.to_string()))
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.columns.first().map_or(0, |column| column.len())
    }

    /// Whether it was read from text or a sheet, where every cell starts as text.
    pub fn is_typed(&self) -> bool {
        self.typed.is_some()
    }

    /// How many rows of its file had too few cells, and were padded.
    pub fn short_rows(&self) -> usize {
        self.typed.as_ref().map_or(0, |typed| typed.short_rows)
    }

    /// Gives this table the rows of `other`, where their files are equally long but differ in which
    /// rows are empty. Reading skips those, which would shift all rows below.
    pub(crate) fn line_up_with(&mut self, other: &Self) -> Result<()> {
        let (Some(own), Some(theirs)) = (&mut self.typed, &other.typed) else { return Ok(()) };
        let is_whole = |it: &Typed| it.lines.last().is_some_and(|last| it.body.contains(last));
        if own.body.len() != theirs.body.len() || !is_whole(own) || !is_whole(theirs) {
            return Ok(());
        }
        let lines: Vec<u32> =
            theirs.lines.iter().map(|line| line - theirs.body.start + own.body.start).collect();
        let rows: UInt32Array = lines
            .iter()
            .map(|line| own.lines.binary_search(line).ok().map(|at| at as u32))
            .collect();
        let (failed, differs) =
            (Place::file(&self.name), lines.iter().zip(&*own.lines).find(|(a, b)| a != b));
        if let Some((&a, &b)) = differs.filter(|_| lines.len() == own.lines.len()) {
            return Err(failed.row(a.min(b).into()).error(format!(
                "is empty here or in {} but not in both, and the tables are matched by row; write NA \
                 in rows that count, and remove the others",
                other.name
            )));
        }
        own.lines = Arc::new(lines);
        for column in &mut self.columns {
            *column = arrow_select::take::take(column, &rows, None)
                .map_err(|error| failed.clone().error(error.to_string()))?;
        }
        Ok(())
    }

    /// Adds a column at the end.
    pub fn push(&mut self, name: impl Into<String>, column: ArrayRef) {
        self.names.push(name.into());
        self.columns.push(column);
    }

    /// The column of this name; failing that, the one with the [`same_name`].
    pub fn find(&self, name: &str) -> Option<usize> {
        let exact = self.names.iter().position(|own| own == name);
        exact.or_else(|| self.names.iter().position(|own| same_name(own, name)))
    }

    /// The whole table, as the place of an error.
    pub fn place(&self) -> Place {
        Place::file(&self.name)
    }

    /// A column, as the place of an error.
    pub fn column_place(&self, column: usize) -> Place {
        Place { column: Some(self.names[column].clone()), ..self.place() }
    }

    /// A cell, as the place of an error.
    pub fn cell_place(&self, row: usize, column: usize) -> Place {
        self.column_place(column).row(self.row_number(row))
    }

    /// The number by which the user knows a row.
    pub fn row_number(&self, row: usize) -> u64 {
        self.typed.as_ref().map_or(row as u64 + 1, |typed| u64::from(typed.lines[row]))
    }

    /// A column converted to another type.
    pub fn cast(&self, column: usize, to: &DataType) -> Result<ArrayRef> {
        let strict = arrow_cast::CastOptions { safe: false, ..Default::default() };
        arrow_cast::cast_with_options(&self.columns[column], to, &strict).map_err(|error| {
            self.column_place(column).error(format!("cannot be read as {to}: {error}"))
        })
    }

    /// A column as text.
    pub fn text(&self, column: usize) -> Result<StringViewArray> {
        // Arrow knows no zones by name, so their times are written in UTC.
        if let DataType::Timestamp(unit, Some(zone)) = self.value_type(column)
            && !zone.starts_with(['+', '-'])
        {
            let mut in_utc = self.clone();
            in_utc.columns[column] =
                self.cast(column, &DataType::Timestamp(*unit, Some("+00:00".into())))?;
            return in_utc.text(column);
        }
        Ok(self.cast(column, &DataType::Utf8View)?.as_string_view().clone())
    }

    /// A column of ids or categories as text. A whole number is spelled alike in every type, since
    /// pandas makes floats of integers beside a null.
    pub fn names_in(&self, column: usize) -> Result<StringViewArray> {
        let (cells, value_type) = (self.text(column)?, self.value_type(column));
        if !value_type.is_numeric() || value_type.is_integer() {
            return Ok(cells);
        }
        fn whole(cell: &str) -> &str {
            cell.trim_end_matches('0').strip_suffix('.').unwrap_or(cell)
        }
        Ok(cells.iter().map(|cell| cell.filter(|cell| *cell != "NaN").map(whole)).collect())
    }

    /// What a message calls a column's values.
    pub fn type_name(&self, column: usize) -> String {
        match self.value_type(column) {
            // This stands in for a frame's column that Arrow was never given.
            DataType::Struct(fields) if fields.is_empty() => "values of another kind".to_owned(),
            other => other.to_string(),
        }
    }

    /// The type of a column's values, seen through a dictionary.
    pub fn value_type(&self, column: usize) -> &DataType {
        match self.columns[column].data_type() {
            DataType::Dictionary(_, values) => values,
            plain => plain,
        }
    }
}

/// Whether two column names agree but for letter case, surrounding spaces, and spaces for
/// underscores.
pub fn same_name(a: &str, b: &str) -> bool {
    if a.is_ascii() && b.is_ascii() {
        let (a, b) = (a.trim_ascii(), b.trim_ascii());
        let folded = |byte: u8| if byte == b' ' { b'_' } else { byte.to_ascii_lowercase() };
        return a.len() == b.len() && a.bytes().map(folded).eq(b.bytes().map(folded));
    }
    let joined = |letter| if letter == ' ' { '_' } else { letter };
    let folded = |name| str::chars(name).map(joined).flat_map(char::to_lowercase);
    folded(a.trim()).eq(folded(b.trim()))
}

/// Whether a column's name is what saving a dataframe's index leaves behind.
pub fn is_index_leftover(name: &str) -> bool {
    let name = name.trim().to_lowercase();
    let is_numbered = |prefix: &str| {
        let rest = name.strip_prefix(prefix).map(|rest| rest.trim_end_matches('_'));
        rest.is_some_and(|rest| rest.parse::<f64>().is_ok())
    };
    matches!(&name[..], "" | "index")
        || ["level_", "unnamed: ", "__index_level_", "..."].into_iter().any(is_numbered)
}

/// Joins the parts of a column.
pub(crate) fn join(table: &str, data_type: &DataType, parts: &[ArrayRef]) -> Result<ArrayRef> {
    match parts {
        [] => Ok(arrow_array::new_empty_array(data_type)),
        [whole] => Ok(whole.clone()),
        _ => arrow_select::concat::concat(&parts.iter().map(|part| &**part).collect::<Vec<_>>())
            .map_err(|error| Place::file(table).error(error.to_string())),
    }
}
