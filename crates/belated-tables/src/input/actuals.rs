//! The actuals, and when each becomes known.

use belated::ensemble::is_present;
use serde::{Deserialize, Serialize};

use super::forecasts::Forecasts;
use super::layout::{Layout, clear_missing, missing_id, require_clock, require_filled};
use super::models::require_domain;
use super::series::Groups;
use crate::error::quoted;
use crate::number::{Numbers, read_numbers};
use crate::time::{Lag, Times, read_times};
use crate::{Options, Place, Result, Table, Workers};

/// One version of the truth about one target.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Actual {
    /// The target's time.
    pub target: i64,
    /// When this version was published: its `as_of`, or the target's time plus the lag.
    pub as_of: i64,
    /// The value.
    pub value: f64,
    dating: Dating,
}

/// A whole word, as the padding after a `bool` is copied in pieces that stall the processor.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[repr(u64)]
enum Dating {
    Inferred,
    Stated,
}

impl Actual {
    /// Whether `as_of` was stated.
    #[inline]
    pub fn is_dated(&self) -> bool {
        self.dating == Dating::Stated
    }
}

/// The actuals of a job: those in the table of forecasts, and those in a table of their own.
#[derive(Debug)]
pub struct Actuals {
    sources: Vec<Source>,
    /// Whether the forecasts' own actuals were passed over for dated ones.
    pub ignores_inline: bool,
}

#[derive(Debug)]
struct Source {
    table: Table,
    column: usize,
    values: Numbers,
    targets: Times,
    as_of: Option<Times>,
    /// `None` if the rows are those of the forecasts.
    groups: Option<Groups>,
}

impl Actuals {
    /// Checks the actuals, and adds any series that only they have to `forecasts`. A state that
    /// `has_vintages` counts as a table of dated ones.
    pub fn new(
        forecasts: &mut Forecasts,
        table: Option<Table>,
        has_vintages: bool,
        options: &Options,
        workers: &Workers,
    ) -> Result<Self> {
        let separate =
            table.map(|table| Source::separate(table, forecasts, options, workers)).transpose()?;
        let inline =
            forecasts.layout.target.zip(forecasts.actuals.clone()).map(|(column, values)| Source {
                table: forecasts.table.clone(),
                column,
                values,
                targets: forecasts.targets.clone(),
                as_of: forecasts.as_of.clone(),
                groups: None,
            });
        // Undated actuals are final values, which nobody had while the dated ones were current.
        let is_dated =
            |source: &Option<Source>| source.as_ref().map(|source| source.as_of.is_some());
        let ignores_inline =
            is_dated(&inline) == Some(false) && (has_vintages || is_dated(&separate) == Some(true));
        if let (Some(source), Some(column)) = (&inline, forecasts.layout.as_of) {
            require_filled(&source.table, column, |row| !source.values.get(row).is_nan())?;
        }
        let sources =
            [inline.filter(|_| !ignores_inline), separate].into_iter().flatten().collect();
        Ok(Self { sources, ignores_inline })
    }

    /// Whether there is no column of actuals at all.
    pub fn is_empty(&self) -> bool {
        self.sources.is_empty()
    }

    /// Whether any say when they were published, and so may be revised.
    pub fn is_dated(&self) -> bool {
        self.sources.iter().any(|source| source.as_of.is_some())
    }

    /// Refuses actuals that cannot be scored.
    pub(crate) fn check(&self, domain: (f64, f64)) -> Result<()> {
        self.sources.iter().try_for_each(|Source { table, column, values, .. }| {
            if let Some(row) = values.position(|value| !value.is_nan() && !is_present(value)) {
                let problem = format!(
                    "{:e} is too large for an actual; correct it, or empty the cell",
                    values.get(row)
                );
                return Err(table.cell_place(row, *column).error(problem));
            }
            require_domain(table, *column, values, domain)
        })
    }

    /// A series' actuals, ordered by target and then by `as_of`, each once.
    pub fn of(&self, forecasts: &Forecasts, series: usize, lag: Lag) -> Result<Vec<Actual>> {
        let mut actuals = Vec::<Actual>::new();
        for source in &self.sources {
            actuals.extend(
                source.rows(forecasts, series).iter().map(|&row| source.actual(row as usize, lag)),
            );
        }
        let key = |actual: &Actual| (actual.target, actual.as_of);
        let is_known = |actual: &Actual| !actual.value.is_nan();
        if actuals.is_sorted_by(|a, b| key(a) < key(b) && is_known(a))
            && actuals.last().is_none_or(is_known)
        {
            return Ok(actuals);
        }
        actuals.retain(is_known);
        actuals.dedup();
        actuals.sort_by_key(key);
        actuals.dedup_by(|a, b| key(a) == key(b) && a.value == b.value);
        actuals.shrink_to_fit();
        let Some(pair) = actuals.windows(2).find(|pair| key(&pair[0]) == key(&pair[1])) else {
            return Ok(actuals);
        };
        let [first, second] =
            [pair[0], pair[1]].map(|actual| self.place_of(forecasts, series, lag, actual));
        Err(second.error(format!(
            "{} is a different actual from the {} at {first}, for the same target ({}); correct one, \
             or date each revision in a column \"as_of\"",
            pair[1].value,
            pair[0].value,
            forecasts.targets.clock().show(pair[0].target),
        )))
    }

    /// The cell that an actual came from.
    pub(crate) fn place_of(
        &self,
        forecasts: &Forecasts,
        series: usize,
        lag: Lag,
        wanted: Actual,
    ) -> Place {
        let place = self.sources.iter().find_map(|source| {
            let mut rows = source.rows(forecasts, series).iter().map(|&row| row as usize);
            let row = rows.find(|&row| source.actual(row, lag) == wanted)?;
            Some(source.table.cell_place(row, source.column))
        });
        place.unwrap_or_else(|| forecasts.table.place())
    }
}

impl Source {
    fn rows<'a>(&'a self, forecasts: &'a Forecasts, series: usize) -> &'a [u32] {
        self.groups.as_ref().map_or(forecasts.rows(series), |groups| groups.rows(series))
    }

    /// A row's actual, whose value is NaN if the cell is empty.
    #[inline(always)]
    fn actual(&self, row: usize, lag: Lag) -> Actual {
        let (value, target) = (self.values.get(row) + 0.0, self.targets.values[row]);
        let (as_of, dating) = match &self.as_of {
            Some(as_of) => (as_of.values[row], Dating::Stated),
            // The time of an empty row may be anything.
            None if value.is_nan() => (target, Dating::Inferred),
            None => (lag.after(&self.targets, row), Dating::Inferred),
        };
        Actual { target, as_of, value, dating }
    }

    fn separate(
        mut table: Table,
        forecasts: &mut Forecasts,
        options: &Options,
        workers: &Workers,
    ) -> Result<Self> {
        let layout = Layout::of_actuals(&table, options)?;
        let column = layout.target.unwrap_or_default();
        if layout.time.is_none() || forecasts.layout.time.is_none() {
            table.line_up_with(&forecasts.table)?;
        }
        layout.as_of.map(|at| clear_missing(&mut table, at)).transpose()?;
        let content =
            read_numbers(&mut table, &[column], options.decimal_mark()?, workers)?.remove(0);
        let values = content.or_truths(&table, column)?.require(
            &table,
            column,
            "correct or empty the cell",
        )?;

        let Some(time) = layout.time.filter(|_| forecasts.layout.time.is_some()) else {
            check_matching_rows(&table, &layout, forecasts, options)?;
            return Ok(Self {
                table,
                column,
                values,
                targets: forecasts.targets.clone(),
                as_of: None,
                groups: None,
            });
        };
        let timed: Vec<usize> = [Some(time), layout.as_of].into_iter().flatten().collect();
        timed
            .iter()
            .try_for_each(|&at| require_filled(&table, at, |row| !values.get(row).is_nan()))?;
        let mut times = read_times(&mut table, &timed, options.date_format.as_deref(), workers)?;
        for (&at, times) in timed.iter().zip(&times) {
            require_clock(&table, at, times, forecasts.targets.clock())?;
        }

        let series = &mut forecasts.series;
        let stretches = if layout.ids.len() == series.columns.len() {
            series.read(&table, &layout.ids, workers)?
        } else {
            // Ids on one side only are harmless if there is just one series.
            let mut own = super::SeriesIds::default();
            own.read(&table, &layout.ids, workers)?;
            if own.len() > 1 || series.len() > 1 {
                let lacking =
                    if layout.ids.len() < series.columns.len() { &table } else { &forecasts.table };
                return Err(missing_id(
                    lacking,
                    options,
                    ", as the other table has several series",
                ));
            }
            vec![(0, table.rows() as u32)]
        };
        let groups = Some(Groups::new(&stretches, series.len().max(1)));
        Ok(Self { table, column, values, targets: times.remove(0), as_of: times.pop(), groups })
    }
}

/// Without target times on both sides, the actuals must match the forecasts row for row.
fn check_matching_rows(
    table: &Table,
    layout: &Layout,
    forecasts: &Forecasts,
    options: &Options,
) -> Result<()> {
    let time = quoted(options.time().name());
    let (own, other) = (table.rows(), forecasts.table.rows());
    if own != other {
        return Err(table.place().error(format!(
            "has {own} rows and {} has {other}, but they are matched by row; make the lengths agree \
             (empty rows are skipped, so write NA in them), or give both a column {time}",
            forecasts.table.name
        )));
    }
    if let Some(as_of) = layout.as_of {
        return Err(table
            .column_place(as_of)
            .error(format!("needs a column {time} in both tables")));
    }
    // Other columns that both tables have must agree, or the rows are not in the same order.
    for (at, name) in table
        .names
        .iter()
        .enumerate()
        .filter(|(at, name)| Some(*at) != layout.target && !name.is_empty())
    {
        let Some(twin) = forecasts
            .table
            .find(name)
            .filter(|&twin| forecasts.table.value_type(twin) == table.value_type(at))
        else {
            continue;
        };
        let (own, other) = (table.text(at)?, forecasts.table.text(twin)?);
        if let Some(row) = own.iter().zip(&other).position(|(a, b)| a != b) {
            return Err(table.cell_place(row, at).error(format!(
                "differs from the same row of {}, but the tables are matched by row; name the \
                 column of target times with --time-col",
                forecasts.table.name
            )));
        }
    }
    if forecasts.layout.time.is_none() {
        let others = (0..table.names.len()).filter(|&at| Some(at) != layout.target);
        forecasts.require_row_order(table, others, options)?;
    }
    Ok(())
}
