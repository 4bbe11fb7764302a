//! A table's rows as examples.

use std::ops::Range;

use arrow_array::{Array, StringViewArray};
use arrow_schema::DataType;
use belated::linear::{Encoder, Feature, Name};
use belated_tables::number::{Decimal, Numbers, is_missing, read_numbers, truth};
use belated_tables::{Result, Table};

use super::chunks::one_thread;
use super::columns::lacks;
use super::{Columns, Kind, Spelling};
use crate::Example;

/// How many cells are hashed at a time, column by column. They fit the nearest cache.
const TILE: usize = 2048;

/// Spells a column of [`truth`]s as 1 and 0.
fn booleans_to_numbers(table: &mut Table, column: usize) -> Result<()> {
    let digit = |cell: &str| truth(cell).map(|truth| if truth { "1" } else { "0" });
    let value_type = table.value_type(column);
    if value_type.is_string() || *value_type == DataType::Boolean {
        let cells = table.text(column)?;
        if cells.iter().flatten().any(|cell| digit(cell).is_some()) {
            let spelled = cells.iter().map(|cell| cell.map(|cell| digit(cell).unwrap_or(cell)));
            table.columns[column] = std::sync::Arc::new(spelled.collect::<StringViewArray>());
        }
    }
    Ok(())
}

const LABEL_REMEDY: &str = "a label is a number, true, false or empty";

/// A column of labels; NaN where there is none.
pub(super) fn read_labels(
    table: &mut Table,
    column: usize,
    decimal: Option<Decimal>,
) -> Result<Numbers> {
    booleans_to_numbers(table, column)?;
    let content = read_numbers(table, &[column], decimal, &one_thread())?.swap_remove(0);
    content.require(table, column, LABEL_REMEDY)
}

enum Cells {
    Numbers(Numbers),
    Categories(StringViewArray),
}

/// The features of some rows, one row after another. A missing value is zero.
pub(super) struct Hashed {
    /// The column of each of a row's features.
    pub titles: Vec<String>,
    pub features: Vec<Feature>,
    pub rows: Range<usize>,
}

/// A table, ready to give its rows as examples.
pub struct Rows {
    features: Vec<(usize, Name, Cells)>,
    labels: Option<Numbers>,
    weights: Option<(usize, Numbers)>,
    ids: Option<StringViewArray>,
    pub(super) hashed: Hashed,
}

impl Rows {
    /// Reads the columns, and notes the kinds of new ones.
    pub(super) fn new(
        table: &mut Table,
        columns: &mut Columns,
        spelling: &Spelling,
        needs_target: bool,
    ) -> Result<Self> {
        let (target, id) = (columns.target(table), columns.id(table).ok());
        let target = if needs_target { Some(target?) } else { target.ok() };
        let weight = (columns.weight.as_ref())
            .map(|name| table.find(name).ok_or_else(|| lacks(table, name, "--weight-col")))
            .transpose()?;
        let mut kinds = Vec::new();
        for column in columns.features(table)? {
            kinds.extend(columns.kind(table, column)?.map(|kind| (column, kind)));
        }
        target.map(|column| booleans_to_numbers(table, column)).transpose()?;

        // One call, so that all columns vote on the decimal mark.
        let numeric = kinds.iter().filter(|(_, kind)| *kind == Kind::Number).map(|it| it.0);
        let numeric: Vec<usize> = target.into_iter().chain(weight).chain(numeric).collect();
        let contents = read_numbers(table, &numeric, spelling.decimal, &one_thread())?;
        let mut contents = contents.into_iter().zip(&numeric);
        let mut numbers = |remedy: &str| {
            contents.next().map(|(it, &column)| it.require(table, column, remedy)).transpose()
        };
        let labels = if target.is_some() { numbers(LABEL_REMEDY)? } else { None };
        let weights = if weight.is_some() { numbers("a weight is a number")? } else { None };
        let mut features = Vec::new();
        for &(column, kind) in &kinds {
            let cells = match kind {
                Kind::Number => {
                    numbers("mend it, give --decimal, or name the column in --categorical")?
                }
                Kind::Category => None,
            };
            let cells = match cells {
                Some(numbers) => Cells::Numbers(numbers),
                None => Cells::Categories(table.names_in(column)?),
            };
            features.push((column, Name::new(table.names[column].as_bytes()), cells));
        }
        let ids = id.map(|column| table.names_in(column)).transpose()?;
        columns.kinds.extend(kinds.iter().map(|&(at, kind)| (table.names[at].clone(), kind)));
        let titles = kinds.iter().map(|&(column, _)| table.names[column].clone()).collect();
        let hashed = Hashed { titles, features: Vec::new(), rows: 0..0 };
        Ok(Self { features, labels, weights: weight.zip(weights), ids, hashed })
    }

    /// Reads a frame's features alone: its labels, ids and weights come apart from it.
    pub fn of_features(table: &mut Table, columns: &mut Columns) -> Result<Self> {
        let roles = [columns.target(table).ok(), columns.id(table).ok()].into_iter().flatten();
        for column in roles {
            table.columns[column] = arrow_array::new_null_array(&DataType::Null, table.rows());
        }
        columns.ignore.extend(columns.weight.take());
        Self::new(table, columns, &Spelling::default(), false)
    }

    /// A row's label and weight, and its id.
    #[inline]
    pub(super) fn example(&self, table: &Table, row: usize) -> Result<(Example, &[u8])> {
        let mut example = Example { line: table.row_number(row), ..Example::default() };
        example.label = self.labels.as_ref().map(|it| it.get(row)).filter(|label| !label.is_nan());
        if let Some((column, weights)) = &self.weights {
            example.weight = weights.get(row);
            if example.weight.is_nan() {
                return Err(table
                    .cell_place(row, *column)
                    .error("is empty; give every row a weight"));
            }
        }
        let id = self.ids.as_ref().filter(|ids| ids.is_valid(row)).map_or("", |ids| ids.value(row));
        Ok((example, id.as_bytes()))
    }

    /// A row's features. A missing value is none.
    #[inline]
    pub fn features<'a>(
        &mut self,
        table: &Table,
        row: usize,
        encoder: &'a mut Encoder,
    ) -> Result<&'a [Feature]> {
        if !self.hashed.rows.contains(&row) {
            self.hash_from(table, row)?;
        }
        let Hashed { titles, features, rows } = &self.hashed;
        let features = &features[(row - rows.start) * titles.len()..][..titles.len()];
        encoder.clear();
        if encoder.has_interactions() {
            for (title, feature) in titles.iter().zip(features.chunks(1)) {
                encoder.group(title.as_bytes());
                encoder.extend(feature);
            }
        } else {
            encoder.extend(features);
        }
        let place = || table.place().row(table.row_number(row));
        encoder.finish().map_err(|error| place().error(error.to_string()))
    }

    fn hash_from(&mut self, table: &Table, first: usize) -> Result<()> {
        let width = self.features.len().max(1);
        let rows = first..table.rows().min(first + TILE.div_ceil(width).max(8));
        self.hashed.features.resize(rows.len() * width, Feature::default());
        for (at, (column, name, cells)) in self.features.iter().enumerate() {
            let places = rows.clone().zip(self.hashed.features.chunks_exact_mut(width));
            match cells {
                Cells::Numbers(numbers) => {
                    for (row, features) in places {
                        let value = Some(numbers.get(row)).filter(|it| !it.is_nan()).unwrap_or(0.0);
                        features[at] = Feature::new(*name, value)
                            .map_err(|it| table.cell_place(row, *column).error(it.to_string()))?;
                    }
                }
                Cells::Categories(cells) => {
                    places.for_each(|(row, features)| features[at] = category(*name, cells, row));
                }
            }
        }
        self.hashed.rows = rows;
        Ok(())
    }
}

#[inline(always)]
fn category(name: Name, cells: &StringViewArray, row: usize) -> Feature {
    if cells.is_null(row) || is_missing(cells.value(row)) {
        return Feature::default();
    }
    // A view is the text's length, and then the text itself if that is short.
    let view = cells.views()[row];
    let name = match view as u32 as usize {
        length @ 1..=12 => name.category_in_word(view >> 32, length),
        _ => name.category(cells.value(row).as_bytes()),
    };
    Feature { key: name.key(), value: 1.0 }
}
