//! Which columns of a table are features, labels, ids and times.

use std::collections::BTreeMap;

use arrow_array::Array;
use arrow_schema::DataType;
use belated_tables::error::{listed, quoted};
use belated_tables::number::{Decimal, is_missing};
use belated_tables::{Result, Table, is_index_leftover, same_name};
use serde::{Deserialize, Serialize};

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
    /// Takes what is not given here from an earlier run. Lists grow: a column that was left out
    /// may be known only in hindsight.
    #[must_use]
    pub fn or(self, earlier: Self) -> Self {
        let both = |ours: Vec<String>, mut theirs: Vec<String>| {
            let new: Vec<_> = ours.into_iter().filter(|name| !theirs.contains(name)).collect();
            theirs.extend(new);
            theirs
        };
        Self {
            target: self.target.or(earlier.target),
            id: self.id.or(earlier.id),
            cutoff: self.cutoff.or(earlier.cutoff),
            time: self.time.or(earlier.time),
            weight: self.weight.or(earlier.weight),
            ignore: both(self.ignore, earlier.ignore),
            categorical: both(self.categorical, earlier.categorical),
            kinds: earlier.kinds,
        }
    }

    /// Each column that is named, with the option that does so.
    pub(crate) fn named(&self) -> impl Iterator<Item = (&'static str, &String)> {
        let roles = [
            ("--target-col", self.target.as_slice()),
            ("--id-col", self.id.as_slice()),
            ("--cutoff-col", self.cutoff.as_slice()),
            ("--time-col", self.time.as_slice()),
            ("--ignore", &self.ignore),
            ("--categorical", &self.categorical),
        ];
        roles.into_iter().flat_map(|(option, names)| names.iter().map(move |name| (option, name)))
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
    pub(super) fn features(&self, table: &Table) -> Result<Vec<usize>> {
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
    pub(super) fn kind(&self, table: &Table, column: usize) -> Result<Option<Kind>> {
        let (name, value_type) = (&table.names[column], table.value_type(column));
        let forced = self.categorical.iter().any(|given| same_name(given, name));
        if let Some(&kind) = self.kinds.get(name).filter(|_| !forced) {
            return Ok(Some(kind));
        }
        if value_type.is_nested() {
            let problem = format!(
                "holds {}; convert it, or leave it out with --ignore",
                table.type_name(column)
            );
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
