//! A table's columns as features, labels, ids and weights.

use std::collections::BTreeMap;

use arrow_array::{Array, StringViewArray};
use arrow_schema::DataType;
use belated::linear::{Encoder, Feature, Name};
use belated_tables::error::{listed, quoted};
use belated_tables::number::{Decimal, Numbers, is_missing, read_numbers};
use belated_tables::{Result, Table, is_index_leftover, same_name};
use serde::{Deserialize, Serialize};

use super::chunks::one_thread;
use crate::Example;

const TARGET: &[&str] = &["y", "label"];
const ID: &[&str] = &["id", "unique_id"];
const CUTOFF: &[&str] = &["cutoff"];
const TIME: &[&str] = &["as_of", "ds"];

/// What a text file cannot always tell about itself.
#[derive(Clone, Debug, Default)]
pub struct Spelling {
    /// The character between cells.
    pub delimiter: Option<u8>,
    /// The decimal mark.
    pub decimal: Option<Decimal>,
    /// A `strftime` pattern for dates.
    pub date_format: Option<String>,
}

/// What a column's cells are to the model.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    /// The values of one feature.
    Number,
    /// Each value is a feature.
    Category,
}

/// The columns that are not features, and the kinds of those that are.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Columns {
    /// The label; `y` or `label` by default.
    pub target: Option<String>,
    /// What joins a late label to its example; `id` or `unique_id` by default.
    pub id: Option<String>,
    /// When an example is predicted; `cutoff` by default.
    pub cutoff: Option<String>,
    /// When its label is known; `as_of` or `ds` by default.
    pub time: Option<String>,
    /// The importance weight.
    pub weight: Option<String>,
    /// Columns to leave out.
    pub ignore: Vec<String>,
    /// Columns whose numbers are categories.
    pub categorical: Vec<String>,
    /// Each feature column's kind, fixed by its first value so that no later row changes it.
    pub kinds: BTreeMap<String, Kind>,
}

/// The column with the given name, or else the first with a usual one.
fn find(table: &Table, given: Option<&str>, usual: &[&str]) -> Option<usize> {
    given.map_or_else(|| usual.iter().find_map(|name| table.find(name)), |name| table.find(name))
}

/// The error for a column that `option` names, or could.
pub(super) fn lacks(table: &Table, name: &str, option: &str) -> belated_tables::Error {
    let (name, names) = (quoted(name), listed(&table.names));
    table.place().error(format!("has no column {name}, only {names}; choose with {option}"))
}

impl Columns {
    /// Takes what is not given here from an earlier run.
    #[must_use]
    pub fn or(self, earlier: Self) -> Self {
        let either = |ours: Vec<String>, theirs| if ours.is_empty() { theirs } else { ours };
        Self {
            target: self.target.or(earlier.target),
            id: self.id.or(earlier.id),
            cutoff: self.cutoff.or(earlier.cutoff),
            time: self.time.or(earlier.time),
            weight: self.weight.or(earlier.weight),
            ignore: either(self.ignore, earlier.ignore),
            categorical: either(self.categorical, earlier.categorical),
            kinds: earlier.kinds,
        }
    }

    pub(super) fn landmarks(&self) -> Vec<String> {
        let given = [&self.target, &self.id, &self.cutoff, &self.time].into_iter().flatten();
        let usual = [TARGET, ID, CUTOFF, TIME].concat().into_iter().map(str::to_owned);
        given.cloned().chain(usual).collect()
    }

    pub(super) fn target(&self, table: &Table) -> Result<usize> {
        let given = self.target.as_deref();
        find(table, given, TARGET).ok_or_else(|| lacks(table, given.unwrap_or("y"), "--target-col"))
    }

    pub(super) fn id(&self, table: &Table) -> Result<usize> {
        let given = self.id.as_deref();
        find(table, given, ID).ok_or_else(|| lacks(table, given.unwrap_or("id"), "--id-col"))
    }

    pub(super) fn cutoff(&self, table: &Table) -> Result<usize> {
        let given = self.cutoff.as_deref();
        let lacking = || lacks(table, given.unwrap_or("cutoff"), "--cutoff-col");
        find(table, given, CUTOFF).ok_or_else(lacking)
    }

    pub(super) fn time(&self, table: &Table) -> Option<usize> {
        find(table, self.time.as_deref(), TIME)
    }

    /// The feature columns, by name, so that their order in the table changes no bit.
    fn features(&self, table: &Table) -> Result<Vec<usize>> {
        for (names, option) in [(&self.ignore, "--ignore"), (&self.categorical, "--categorical")] {
            // Later files may well come without a column that is only there in hindsight.
            let absent = names.iter().find(|name| table.find(name).is_none());
            if let Some(name) = absent.filter(|_| self.kinds.is_empty()) {
                return Err(lacks(table, name, option));
            }
        }
        let roles = [self.target(table).ok(), self.id(table).ok(), self.cutoff(table).ok()];
        let named = [&self.time, &self.weight].into_iter().flatten().chain(&self.ignore);
        let unused: Vec<&str> = named.map(String::as_str).chain(TIME.iter().copied()).collect();
        let name = |column: usize| &table.names[column];
        let mut columns: Vec<usize> = (0..table.names.len()).collect();
        columns.sort_by_key(|&column| name(column));
        let twice = |pair: &&[usize]| name(pair[0]) == name(pair[1]) && !name(pair[0]).is_empty();
        if let Some(pair) = columns.windows(2).find(twice) {
            return Err(table.column_place(pair[0]).error("appears twice; rename or remove one"));
        }
        columns.retain(|&column| {
            !roles.contains(&Some(column))
                && !is_index_leftover(name(column))
                && !unused.iter().any(|it| same_name(it, name(column)))
        });
        Ok(columns)
    }

    /// A column's kind; `None` while it has had no value.
    fn kind(&self, table: &Table, column: usize) -> Result<Option<Kind>> {
        let (name, value_type) = (&table.names[column], table.value_type(column));
        let forced = self.categorical.iter().any(|given| same_name(given, name));
        if let Some(&kind) = self.kinds.get(name).filter(|_| !forced) {
            return Ok(Some(kind));
        }
        if value_type.is_nested() {
            let problem = format!("holds {value_type}; flatten it or leave it out with --ignore");
            return Err(table.column_place(column).error(problem));
        }
        if table.columns[column].logical_null_count() == table.rows() {
            return Ok(None);
        }
        if forced || !table.is_typed() {
            let is_coded = matches!(table.columns[column].data_type(), DataType::Dictionary(..));
            let numeric = value_type.is_numeric() && !forced && !is_coded;
            return Ok(Some(if numeric { Kind::Number } else { Kind::Category }));
        }
        let cells = table.text(column)?;
        let values = || cells.iter().enumerate().filter_map(|(row, cell)| Some((row, cell?)));
        let values = || values().filter(|(_, cell)| !is_missing(cell));
        let Some((row, first)) = values().next() else { return Ok(None) };
        if is_number(first) {
            return Ok(Some(Kind::Number));
        }
        // Later rows may refuse a kind, but never change it.
        let is_amount = |cell: &&str| is_number(without_unit(cell));
        let amounts = values().map(|(_, cell)| cell).filter(is_amount).count();
        if !is_code(first) && 2 * amounts > values().count() {
            return Err(table.cell_place(row, column).error(format!(
                "{} is not a plain number, in a column that looks numeric; mend it, or name the \
                 column in --categorical",
                quoted(first)
            )));
        }
        Ok(Some(Kind::Category))
    }
}

/// Whether a cell starts with a zero that no number would have, as a postcode may.
fn is_code(cell: &str) -> bool {
    matches!(cell.as_bytes(), [b'0', b'0'..=b'9', ..])
}

fn is_number(cell: &str) -> bool {
    !is_code(cell) && Decimal::Point.parse(cell).or_else(|| Decimal::Comma.parse(cell)).is_some()
}

/// `$5`, `5%` or `5 kg` as `5`.
fn without_unit(cell: &str) -> &str {
    let is_unit =
        |(_, unit): &(&str, &str)| unit.len() <= 3 && unit.chars().all(char::is_alphabetic);
    let amount = cell.rsplit_once(' ').filter(is_unit).map_or(cell, |(amount, _)| amount);
    amount.trim_matches(['$', '€', '£', '¥', '%', ' '])
}

/// A column as text. Whole floats lose their `.0`: pandas gives it to integers beside a null.
pub fn cell_texts(table: &Table, column: usize) -> Result<StringViewArray> {
    let cells = table.text(column)?;
    if !table.value_type(column).is_floating() {
        return Ok(cells);
    }
    let cells = cells.iter().map(|cell| cell.filter(|cell| *cell != "NaN"));
    Ok(cells.map(|cell| cell.map(|cell| cell.strip_suffix(".0").unwrap_or(cell))).collect())
}

/// Spells a column of true and false, or yes and no, as 1 and 0.
fn booleans_to_numbers(table: &mut Table, column: usize) -> Result<()> {
    let digit = |cell: &str| {
        let is = |words: [&str; 2]| words.iter().any(|word| word.eq_ignore_ascii_case(cell));
        if is(["true", "yes"]) { Some("1") } else { is(["false", "no"]).then_some("0") }
    };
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
pub fn read_labels(table: &mut Table, column: usize, decimal: Option<Decimal>) -> Result<Numbers> {
    booleans_to_numbers(table, column)?;
    let content = read_numbers(table, &[column], decimal, &one_thread())?.swap_remove(0);
    content.require(table, column, LABEL_REMEDY)
}

enum Cells {
    Numbers(Numbers),
    Categories(StringViewArray),
}

/// A table, ready to give its rows as examples.
pub struct Rows {
    features: Vec<(usize, Name, Cells)>,
    labels: Option<Numbers>,
    weights: Option<(usize, Numbers)>,
    ids: Option<StringViewArray>,
}

impl Rows {
    /// Reads the columns, and notes the kinds of new ones.
    pub fn new(
        table: &mut Table,
        columns: &mut Columns,
        spelling: &Spelling,
        needs_target: bool,
    ) -> Result<Self> {
        let optional =
            |found: Result<usize>, needed| if needed { found.map(Some) } else { Ok(found.ok()) };
        let is_first = columns.kinds.is_empty();
        let target = optional(columns.target(table), needs_target)?;
        let id = optional(columns.id(table), columns.id.is_some() && is_first)?;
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
                Kind::Number => numbers("mend it, or name the column in --categorical")?,
                Kind::Category => None,
            };
            let cells = match cells {
                Some(numbers) => Cells::Numbers(numbers),
                None => Cells::Categories(cell_texts(table, column)?),
            };
            features.push((column, Name::new(table.names[column].as_bytes()), cells));
        }
        let ids = id.map(|column| cell_texts(table, column)).transpose()?;
        columns.kinds.extend(kinds.iter().map(|&(at, kind)| (table.names[at].clone(), kind)));
        Ok(Self { features, labels, weights: weight.zip(weights), ids })
    }

    /// Reads a frame's features alone: its labels, ids and weights come apart from it.
    pub fn of_features(table: &mut Table, columns: &mut Columns) -> Result<Self> {
        let roles = [columns.target(table).ok(), columns.id(table).ok()].into_iter().flatten();
        for column in roles {
            table.columns[column] = arrow_array::new_null_array(&DataType::Null, table.rows());
        }
        columns.id = columns.id.take().filter(|name| table.find(name).is_some());
        columns.ignore.extend(columns.weight.take());
        // They may name the keys of dicts, or columns that only some frames have.
        columns.ignore.retain(|name| table.find(name).is_some());
        columns.categorical.retain(|name| table.find(name).is_some());
        Self::new(table, columns, &Spelling::default(), false)
    }

    /// A row's label and weight, and its id.
    #[inline]
    pub fn example(&self, table: &Table, row: usize) -> Result<(Example, &[u8])> {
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
        &self,
        table: &Table,
        row: usize,
        encoder: &'a mut Encoder,
    ) -> Result<&'a [Feature]> {
        encoder.clear();
        for (column, name, cells) in &self.features {
            encoder.group(table.names[*column].as_bytes());
            match cells {
                Cells::Numbers(numbers) => match numbers.get(row) {
                    missing if missing.is_nan() => {}
                    value => encoder
                        .number(*name, value)
                        .map_err(|error| table.cell_place(row, *column).error(error.to_string()))?,
                },
                Cells::Categories(cells) => {
                    if cells.is_valid(row) && !is_missing(cells.value(row)) {
                        encoder.category(*name, cells.value(row).as_bytes());
                    }
                }
            }
        }
        let place = || table.place().row(table.row_number(row));
        encoder.finish().map_err(|error| place().error(error.to_string()))
    }
}
