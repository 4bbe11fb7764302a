//! The usual rows of delimited text, hashed straight from the bytes.
//!
//! The general reader settles the header and each column's kind, but a table in between costs more
//! than learning does. This stops at any row that might need a second thought, and reports no
//! errors: the general reader goes on from there.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::builder::StringViewBuilder;
use arrow_array::{ArrayRef, Float64Array, NullArray};
use belated::linear::{Feature, Name};
use belated_tables::number::{Decimal, is_missing, truth};
use belated_tables::{Result, Table};
use fearless_simd::{Level, Simd, dispatch, prelude::*, u8x16};

use super::rows::Hashed;
use super::text::short_decimal;
use super::{Columns, Kind};

/// Stands for a decimal mark that no cell has shown yet. No text has this byte.
const UNSETTLED: u8 = 0xff;

#[derive(Clone, Copy)]
enum Role {
    /// A feature, with its place among a row's.
    Number(usize, Name),
    Category(usize, Name),
    /// A feature that has had no value yet, and so has no kind.
    Unseen,
    Label,
    Weight,
    /// An id or a time, with its place among those.
    Text(usize),
    Unused,
}

/// What each cell of a row is.
pub(super) struct Layout {
    delimiter: u8,
    /// The decimal mark.
    mark: u8,
    roles: Vec<Role>,
    /// The names of all columns, and of the features.
    names: Vec<String>,
    titles: Vec<String>,
}

/// The cells of some rows. The last may be unfinished.
struct Cells {
    features: Vec<Feature>,
    labels: Vec<f64>,
    weights: Vec<f64>,
    texts: [StringViewBuilder; 3],
}

impl Layout {
    /// For the rows that follow those of `table`.
    pub fn new(
        table: &Table,
        columns: &Columns,
        delimiter: u8,
        decimal: Option<Decimal>,
    ) -> Result<Self> {
        let (mut roles, mut titles) = (vec![Role::Unused; table.names.len()], Vec::new());
        for column in columns.features(table)? {
            let title = &table.names[column];
            let (name, kind) = (Name::new(title.as_bytes()), columns.kinds.get(title));
            roles[column] = match kind {
                Some(Kind::Number) => Role::Number(titles.len(), name),
                Some(Kind::Category) => Role::Category(titles.len(), name),
                None => Role::Unseen,
            };
            titles.extend(kind.map(|_| title.clone()));
        }
        let others = [
            (columns.target(table).ok(), Role::Label),
            (columns.weight.as_ref().and_then(|name| table.find(name)), Role::Weight),
            (columns.id(table).ok(), Role::Text(0)),
            (columns.cutoff(table).ok(), Role::Text(1)),
            (columns.time(table), Role::Text(2)),
        ];
        for (column, role) in others {
            column.into_iter().for_each(|column| roles[column] = role);
        }
        let mark = decimal.map_or(UNSETTLED, |it| if it == Decimal::Comma { b',' } else { b'.' });
        Ok(Self { delimiter, mark, roles, names: table.names.clone(), titles })
    }

    /// Reads the regular rows that `block` starts with, if there are any. Gives a table of what is
    /// no feature, the features, and the number of bytes read.
    pub fn read(&self, file: &str, block: &[u8]) -> Option<(Table, Hashed, usize)> {
        let text = str::from_utf8(block).ok()?;
        let (features, labels, weights, texts) = Default::default();
        let mut cells = Cells { features, labels, weights, texts };
        let (mut rows, mut end) = (0, 0);
        dispatch!(Level::new(), simd => while let Some(next) = self.row(simd, text, end, &mut cells) {
            (rows, end) = (rows + 1, next);
        });
        let columns = self.roles.iter().zip(&self.names).filter_map(|(role, name)| {
            let column: ArrayRef = match role {
                Role::Label => Arc::new(Float64Array::from(cells.labels.split_off(0))),
                Role::Weight => Arc::new(Float64Array::from(cells.weights.split_off(0))),
                Role::Text(at) => Arc::new(cells.texts[*at].finish()),
                _ => return None,
            };
            Some((name.clone(), column.slice(0, rows)))
        });
        // A nameless column is no feature, and keeps the number of rows if there is no other.
        let blank: ArrayRef = Arc::new(NullArray::new(rows));
        let table = Table::new(file, columns.chain([(String::new(), blank)]));
        let hashed =
            Hashed { titles: self.titles.clone(), features: cells.features, rows: 0..rows };
        (rows > 0).then_some((table, hashed, end))
    }

    /// Reads the row at byte `at`, and says where the next one starts.
    #[inline(always)]
    fn row<S: Simd>(&self, simd: S, text: &str, mut at: usize, cells: &mut Cells) -> Option<usize> {
        let (bytes, start) = (text.as_bytes(), cells.features.len());
        cells.features.resize(start + self.titles.len(), Feature::default());
        let (features, mut is_empty) = (&mut cells.features[start..], true);
        for (column, &role) in self.roles.iter().enumerate() {
            if column > 0 {
                at += (*bytes.get(at)? == self.delimiter).then_some(1)?;
            }
            let (span, end) = self.cell(simd, text, at)?;
            let (rest, cell) = (&bytes[span.start..], text.get(span)?);
            (at, is_empty) = (end, is_empty & cell.is_empty());
            match role {
                Role::Number(place, name) => match self.number(cell, rest)? {
                    missing if missing.is_nan() => {}
                    number => features[place] = Feature::new(name, number).ok()?,
                },
                Role::Category(..) | Role::Unseen if is_missing(cell) => {}
                Role::Category(place, name) => {
                    let name = match (rest.first_chunk(), cell.len()) {
                        (Some(window), length @ ..=16) => {
                            name.category_in_word(u128::from_le_bytes(*window), length)
                        }
                        _ => name.category(cell.as_bytes()),
                    };
                    features[place] = Feature { key: name.key(), value: 1.0 };
                }
                Role::Unseen => return None,
                Role::Label => cells
                    .labels
                    .push(self.number(cell, rest).or_else(|| truth(cell).map(f64::from))?),
                Role::Weight => cells.weights.push(self.number(cell, rest)?),
                Role::Text(place) => {
                    cells.texts[place].append_option(Some(cell).filter(|cell| !cell.is_empty()));
                }
                Role::Unused => {}
            }
        }
        match bytes[at..] {
            [b'\n', ..] if !is_empty => Some(at + 1),
            [b'\r', b'\n', ..] if !is_empty => Some(at + 2),
            _ => None,
        }
    }

    /// The trimmed content of the cell at byte `start`, and where the cell ends.
    #[inline(always)]
    fn cell<S: Simd>(&self, simd: S, text: &str, start: usize) -> Option<(Range<usize>, usize)> {
        let bytes = text.as_bytes();
        let (span, end) = if *bytes.get(start)? == b'"' {
            let closing = find(simd, bytes, start + 1, b'"').filter(|&at| bytes[at] == b'"')?;
            (start + 1..closing, closing + 1)
        } else {
            let end = find(simd, bytes, start, self.delimiter)?;
            (start..end, end)
        };
        let content = &bytes[span.clone()];
        if [content.first(), content.last()].iter().flatten().all(|it| it.is_ascii_graphic()) {
            return Some((span, end));
        }
        let content = text.get(span.clone())?.trim_start();
        let start = span.end - content.len();
        Some((start..start + content.trim_end().len(), end))
    }

    /// A plain number, or NaN for a missing one. `rest` is the text from the cell on.
    #[inline(always)]
    fn number(&self, cell: &str, rest: &[u8]) -> Option<f64> {
        match rest.first_chunk().and_then(|window| short_decimal(window, self.mark)) {
            Some((number, length)) if length == cell.len() => Some(number),
            _ if is_missing(cell) => Some(f64::NAN),
            _ if self.mark == b'.' => fast_float2::parse(cell).ok(),
            _ if cell.contains('.') || self.mark == UNSETTLED && cell.contains(',') => None,
            _ => fast_float2::parse(cell.replace(',', ".")).ok(),
        }
    }
}

/// The first `stop` or line end from byte `at` on.
#[inline(always)]
fn find<S: Simd>(simd: S, bytes: &[u8], mut at: usize, stop: u8) -> Option<usize> {
    while let Some(window) = bytes[at..].first_chunk() {
        let window = u8x16::load_array_ref(simd, window);
        let found = window.simd_eq(stop) | window.simd_eq(b'\n') | window.simd_eq(b'\r');
        match found.to_bitmask() {
            0 => at += 16,
            found => return Some(at + found.trailing_zeros() as usize),
        }
    }
    Some(at + memchr::memchr3(stop, b'\n', b'\r', &bytes[at..])?)
}
