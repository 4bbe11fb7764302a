//! A whole job: tables in, outcome out.

use belated::Loss;

use crate::driver::{Job, SeriesResult, Sink};
use crate::input::{Actuals, Forecasts, missing};
use crate::{Options, Outcome, Plan, Result, Table, Workers};

/// Combines a table of forecasts as if each had been issued at its cutoff, knowing only the actuals
/// of that time. The actuals are the table's own, and those in `actuals`.
///
/// ```
/// use std::sync::Arc;
///
/// use arrow_array::{ArrayRef, Float64Array};
/// use belated_tables::{Options, Table, Workers, combine};
///
/// let column = |name: &str, values: [f64; 3]| {
///     (name.to_owned(), Arc::new(Float64Array::from(values.to_vec())) as ArrayRef)
/// };
/// let columns = [column("y", [1.0, 2.0, 3.0]), column("a", [1.1, 2.1, 2.9]), column("b", [3.0; 3])];
/// let options = Options { delay: Some(0), ..Options::default() };
/// let outcome = combine(Table::new("forecasts", columns), None, &options, &Workers::default())?;
/// assert_eq!(outcome.table().names, ["y", "a", "b", "Ensemble"]);
/// # Ok::<(), belated_tables::Error>(())
/// ```
pub fn combine(
    forecasts: Table,
    actuals: Option<Table>,
    options: &Options,
    workers: &Workers,
) -> Result<Outcome> {
    if forecasts.rows() == 0 {
        return Err(forecasts.place().error("has no rows; it needs at least one forecast"));
    }
    backtest(forecasts, actuals, options, workers, |job| job.run())
}

/// A job without a state, whose rounds are left to `play`.
pub(crate) fn backtest(
    forecasts: Table,
    actuals: Option<Table>,
    options: &Options,
    workers: &Workers,
    play: impl FnOnce(Job) -> Result<Vec<SeriesResult>>,
) -> Result<Outcome> {
    let mut forecasts = Forecasts::new(forecasts, options, workers)?;
    let actuals = Actuals::new(&mut forecasts, actuals, false, options, workers)?;
    let table = &forecasts.table;
    if actuals.is_empty() {
        return Err(missing(table, options.target(), ", or give the actuals with --actuals"));
    }
    let plan = Plan::new(options, &forecasts, actuals.is_dated())?;
    let (sink, absent) = prepare(options, &forecasts, &actuals, &plan, workers)?;
    let job = Job {
        forecasts: &forecasts,
        actuals: &actuals,
        plan: &plan,
        sink: &sink,
        workers,
        live: None,
    };
    let series = play(job)?;
    let mut outcome = Outcome::new(options, forecasts, actuals, plan, series, sink, absent);
    if options.best_mix {
        outcome.find_best_mixes(workers)?;
    }
    Ok(outcome)
}

/// Refuses numbers that the plan's loss cannot score. Returns the result's empty columns, and how
/// many forecasts are absent.
pub(crate) fn prepare(
    options: &Options,
    forecasts: &Forecasts,
    actuals: &Actuals,
    plan: &Plan,
    workers: &Workers,
) -> Result<(Sink, usize)> {
    let Forecasts { table, models, .. } = forecasts;
    actuals.check(plan.loss.domain())?;
    let absent = models.check(table, plan.loss.domain(), workers)?;
    Ok((Sink::new(plan, table.rows(), options.keep_weights.then_some(models.names.len())), absent))
}
