//! Snapshots of a series' result as the job goes, from which a report draws its curves.

use super::{Job, SeriesResult, Sink};
use crate::input::Forecasts;
use crate::{Outcome, Plan, Result, Workers};

/// A job with more series traces none: replaying the few that are shown is then cheaper.
const MAX_SERIES: usize = 400;
/// The snapshots of one series, of a job, and of all the models in a job.
const MAX_POINTS: usize = 300;
const JOB_POINTS: usize = 10_000;
const JOB_CELLS: usize = 2_000_000;
/// One snapshot in this many rows costs too little to measure, so it is taken unasked.
const FREE_STRIDE: usize = 1000;

/// Which series a job traces, and how finely.
#[derive(Clone, Debug, Default)]
pub(crate) struct Tracing {
    /// The most snapshots of a series; 0 for no trace.
    points: usize,
    /// In a replay, the only series that matter, in order.
    only: Option<Vec<usize>>,
}

impl Tracing {
    pub fn new(is_wanted: bool, forecasts: &Forecasts) -> Self {
        let series = forecasts.series.len();
        let points = points(series, forecasts);
        let is_free = forecasts.table.rows() >= FREE_STRIDE * points * series;
        let traces = series <= MAX_SERIES && (is_wanted || is_free);
        Self { points: if traces { points } else { 0 }, only: None }
    }

    /// Whether a replay can do without this series, unless it teaches a pool.
    #[inline]
    pub(super) fn skips(&self, series: usize) -> bool {
        self.only.as_ref().is_some_and(|only| only.binary_search(&series).is_err())
    }
}

fn points(series: usize, forecasts: &Forecasts) -> usize {
    let in_job = JOB_POINTS.min(JOB_CELLS / forecasts.models.names.len().max(1));
    (in_job / series.max(1)).clamp(1, MAX_POINTS)
}

/// The snapshots of one series.
pub(super) struct Trace {
    stride: usize,
    /// The rows to play before the next snapshot.
    left: usize,
    pub snapshots: Vec<SeriesResult>,
}

impl Trace {
    pub fn new(job: Job, series: usize) -> Self {
        let tracing = &job.plan.tracing;
        // The past of a live series is in its state.
        let is_on = tracing.points > 0 && job.live.is_none() && !tracing.skips(series);
        let stride = job.rows(series).len().div_ceil(tracing.points.max(1));
        Self { stride, left: if is_on { 0 } else { usize::MAX }, snapshots: Vec::new() }
    }

    /// Counts an issue's rows, and says whether a snapshot is to follow it.
    #[inline]
    pub fn is_due(&mut self, rows: usize) -> bool {
        let is_due = self.left <= rows;
        self.left = if is_due { self.stride } else { self.left - rows };
        is_due
    }
}

/// The snapshots of some series of a finished backtest, which are given in order. If the job took
/// none, it plays those series again, with the ones that their pools learned from.
pub(crate) fn traces(
    outcome: &Outcome,
    series: &[usize],
    workers: &Workers,
) -> Result<Vec<Vec<SeriesResult>>> {
    let Outcome { forecasts, actuals, plan, .. } = outcome;
    if plan.tracing.points > 0 {
        return Ok(series.iter().map(|&at| outcome.series[at].trace.clone()).collect());
    }
    let tracing = Tracing { points: points(series.len(), forecasts), only: Some(series.into()) };
    let plan = &Plan { tracing, ..plan.clone() };
    let sink = &Sink::new(plan, forecasts.table.rows(), None);
    let mut results = Job { forecasts, actuals, plan, sink, workers, live: None }.run()?;
    Ok(series.iter().map(|&at| std::mem::take(&mut results[at].trace)).collect())
}
