//! Which column plays which role.

use arrow_array::{Array, StringViewArray};

use crate::error::{listed, quoted};
use crate::number::is_missing;
use crate::options::{AS_OF, Role};
use crate::time::{Clock, Times};
use crate::{Options, Result, Table, same_name};

/// The positions of the columns that are not models.
#[derive(Clone, Debug, Default)]
pub struct Layout {
    pub ids: Vec<usize>,
    pub time: Option<usize>,
    pub cutoff: Option<usize>,
    pub target: Option<usize>,
    pub as_of: Option<usize>,
    pub level: Option<usize>,
    pub weight: Option<usize>,
    pub pool: Option<usize>,
}

impl Layout {
    /// The roles in a table of forecasts. A column that an option names must be there, except the
    /// actuals.
    pub fn of_forecasts(table: &Table, options: &Options) -> Result<Self> {
        let named = |role: Role| {
            role.given.map_or_else(|| find(table, role.usual), |_| require(table, role).map(Some))
        };
        let extra = |given: &Option<String>, flag| {
            given
                .as_deref()
                .map(|name| require(table, Role { usual: "", given: Some(name), flag }))
                .transpose()
        };
        let ids = options.ids().into_iter().map(named).collect::<Result<Vec<_>>>()?;
        let layout = Self {
            ids: ids.into_iter().flatten().collect(),
            time: named(options.time())?,
            cutoff: named(options.issue_time())?,
            target: find(table, options.target().name())?,
            as_of: find(table, AS_OF)?,
            level: named(options.levels())?,
            weight: extra(&options.weight_col, "--weight-col")?,
            pool: extra(&options.pool_by, "--pool-by")?,
        };
        layout.refuse_shared(table)
    }

    /// The roles in a table of actuals.
    pub fn of_actuals(table: &Table, options: &Options) -> Result<Self> {
        let ids = options
            .ids()
            .into_iter()
            .map(|role| find(table, role.name()))
            .collect::<Result<Vec<_>>>()?;
        let layout = Self {
            ids: ids.into_iter().flatten().collect(),
            time: find(table, options.time().name())?,
            target: Some(require(table, options.target())?),
            as_of: find(table, AS_OF)?,
            ..Self::default()
        };
        layout.refuse_shared(table)
    }

    /// The columns with a role, of which the pool's alone may have another as well.
    fn exclusive(&self) -> impl Iterator<Item = usize> {
        let single = [self.time, self.cutoff, self.target, self.as_of, self.level, self.weight];
        self.ids.iter().copied().chain(single.into_iter().flatten())
    }

    fn refuse_shared(self, table: &Table) -> Result<Self> {
        let shared = self.exclusive().find(|&a| self.exclusive().filter(|&b| a == b).count() > 1);
        match shared {
            Some(column) => {
                Err(table.column_place(column).error("is given two roles; name a column for each"))
            }
            None => Ok(self),
        }
    }

    pub fn has_role(&self, column: usize) -> bool {
        self.pool == Some(column) || self.exclusive().any(|own| own == column)
    }
}

/// The one column of this name, whatever its letter case, or with spaces for its underscores.
fn find(table: &Table, name: &str) -> Result<Option<usize>> {
    let Some(found) = table.find(name) else { return Ok(None) };
    let is_twin = |other: &String| {
        if table.names[found] == name { other == name } else { same_name(other, name) }
    };
    if table.names.iter().filter(|other| is_twin(other)).count() > 1 {
        return Err(table.column_place(found).error("appears twice; rename or remove one"));
    }
    Ok(Some(found))
}

pub fn require(table: &Table, role: Role) -> Result<usize> {
    find(table, role.name())?.ok_or_else(|| missing(table, role, ""))
}

/// The error for a column that is not there. `or` is a further remedy.
pub fn missing(table: &Table, role: Role, or: &str) -> crate::Error {
    let (name, all, flag) = (quoted(role.name()), listed(&table.names), role.flag);
    table.place().error(format!(
        "has no column {name}; name the right one with {flag}{or}. Its columns are {all}"
    ))
}

/// As [`missing`], for the first id column that a table lacks.
pub fn missing_id(table: &Table, options: &Options, why: &str) -> crate::Error {
    let roles = options.ids();
    let role = roles.iter().find(|role| table.find(role.name()).is_none());
    missing(table, *role.unwrap_or(&roles[0]), why)
}

/// Empties the cells of a text column that mark a missing value, as R writes `NA` for no time.
pub fn clear_missing(table: &mut Table, column: usize) -> Result<()> {
    if table.value_type(column).is_string() {
        let cells = table.text(column)?;
        let is_given = |cell: &&str| !is_missing(cell.trim());
        if !cells.iter().flatten().all(|cell| is_given(&cell)) {
            let kept: StringViewArray = cells.iter().map(|cell| cell.filter(is_given)).collect();
            table.columns[column] = std::sync::Arc::new(kept);
        }
    }
    Ok(())
}

/// Refuses an empty cell in a column of keys, in the rows that `matter`.
pub fn require_filled(table: &Table, column: usize, matter: impl Fn(usize) -> bool) -> Result<()> {
    let Some(nulls) = table.columns[column].logical_nulls().filter(|it| it.null_count() > 0) else {
        return Ok(());
    };
    match (0..nulls.len()).find(|&row| nulls.is_null(row) && matter(row)) {
        Some(row) => Err(table
            .cell_place(row, column)
            .error("is empty; fill it in, or remove the row if it holds totals, units or a note")),
        None => Ok(()),
    }
}

/// Refuses a column of times that cannot be compared with the target times.
pub fn require_clock(table: &Table, column: usize, times: &Times, clock: Clock) -> Result<()> {
    if times.clock() == clock || table.columns[column].logical_null_count() == table.rows() {
        return Ok(());
    }
    Err(table.column_place(column).error(format!(
        "holds {}, but the forecasts' target times are {}; write all times in the same way",
        times.clock().describe(),
        clock.describe()
    )))
}
