//! One series' way through a table: take the queue, play an issue, and again.

use belated::Ticket;
use belated::ensemble::{Advice, Pool};

use super::inbox::{Horizon, Inbox};
use super::open::Open;
use super::rounds::{Rounds, partial_forecasts};
use super::series::{Series, SeriesResult};
use super::trace::Trace;
use super::{Accounts, Job};
use crate::input::{Actual, Forecasts};
use crate::state::{Recorder, Round};
use crate::{Error, Result};

/// Progress is reported after this many rows.
const PROGRESS_ROWS: usize = 1024;

pub(super) struct Run<'a> {
    job: Job<'a>,
    series: Series,
    rounds: Rounds<'a>,
    /// In a live job, what writes the series and its forecasts to the state.
    recorder: Option<Box<Recorder<'a>>>,
    /// The rows of the issue at hand.
    issue: &'a [u32],
    advice: Advice,
    /// A buffer for one level's weights.
    weights: Vec<f64>,
    accounts: Accounts<'a>,
    unreported: usize,
    trace: Trace,
}

impl<'a> Run<'a> {
    pub fn new(job: Job<'a>, number: usize) -> Result<Self> {
        let Job { forecasts, actuals, plan, .. } = job;
        let given = actuals.of(forecasts, number, plan.lag)?;
        let (series, recorder) = match job.live {
            Some(live) => {
                let (series, recorder) = Recorder::resume(job, live, number, given)?;
                (series, Some(Box::new(recorder)))
            }
            None => (Series::new(plan, Inbox::new(given))?, None),
        };
        Ok(Self {
            rounds: Rounds::new(forecasts, plan, job.rows(number), &series.models),
            job,
            series,
            recorder,
            issue: &[],
            advice: Advice::default(),
            weights: Vec::new(),
            accounts: Accounts::new(job.sink, plan),
            unreported: 0,
            trace: Trace::new(job, number),
        })
    }

    #[inline]
    pub fn next_cutoff(&self) -> Option<i64> {
        self.rounds.next_cutoff()
    }

    /// Takes the queue and plays the next issue.
    #[inline(always)]
    pub fn step(&mut self, teaches: bool, pool: Option<&Pool>) -> Result<()> {
        self.take_queue(teaches)?;
        self.play_issue(pool)
    }

    /// Learns from the actuals that are known at the next cutoff. If the series `teaches`, what
    /// they say about the models is kept for its pool.
    #[inline(always)]
    pub fn take_queue(&mut self, teaches: bool) -> Result<()> {
        let (Job { forecasts, plan, .. }, series) = (self.job, &mut self.series);
        let (issue, targets) = (self.rounds.issue(), &forecasts.targets);
        let (first, target) = (issue[0] as usize, |row: u32| targets.values[row as usize]);
        let (cutoff, first_target) = (forecasts.cutoffs[first], target(issue[0]));
        self.issue = issue;
        // A live job may add to an issue, which then knows no more than it did.
        if Some(cutoff) <= series.cutoff() {
            return Ok(());
        }
        let horizon = if plan.infers_periods {
            let local =
                issue.iter().map(|&row| target(row) + targets.offset(row as usize, target(row)));
            series.calendar.horizon(cutoff, forecasts.offset_at_cutoff(first), local)
        } else {
            Horizon { cutoff, ..Horizon::END }
        };
        series.horizon = horizon;
        series.issues += 1;
        series.ensemble.set_teaching(teaches);
        // No round may see any version of its own target: such an actual waits until it has played.
        let is_own = |time| {
            time >= first_target && issue.binary_search_by_key(&time, |&row| target(row)).is_ok()
        };
        series.take_queue(plan, horizon, is_own)?;
        if series.open.is_due(series.issues) {
            series.expire(plan, cutoff)?;
        }
        Ok(())
    }

    #[inline]
    pub fn teach(&mut self, pool: &mut Pool) {
        self.series.ensemble.teach(pool, &self.series.models);
    }

    /// Plays the rounds of the cutoff whose queue was just taken.
    #[inline(always)]
    pub fn play_issue(&mut self, pool: Option<&Pool>) -> Result<()> {
        let Job { forecasts, plan, sink, workers, .. } = self.job;
        let (mut played, mut step) = (0, 0);
        let is_traced = self.trace.is_due(self.issue.len());
        while played < self.issue.len() {
            let series = &mut self.series;
            if let (true, Some(pool)) = (self.rounds.admit(&mut series.models) || played == 0, pool)
            {
                pool.advise(&series.models, &mut self.advice);
            }
            let (rows, mut question) = self.rounds.next(&series.models);
            let row = rows[0] as usize;
            let (cutoff, target) = (forecasts.cutoffs[row], forecasts.targets.values[row]);
            if let Some(recorder) = &mut self.recorder {
                step = recorder.begin_round(series, rows, question.as_ref())?;
            }
            let is_forecast = question.is_some();
            if let Some(question) = &mut question {
                series.counts.rounds += 1;
                series.counts.informed += u64::from(series.counts.answered > 0);
                if question.levels.len() > 1 {
                    series.counts.partial_forecasts += partial_forecasts(question);
                }
                (question.step, question.advice) = (step, pool.map(|_| &self.advice));
                let (ticket, issued) = series
                    .ensemble
                    .predict(question)
                    .map_err(|error| refusal(forecasts, row, error))?;
                sink.put(plan, rows, issued);
                let (due, deadline) =
                    (plan.lag.after(&forecasts.targets, row), series.wait_deadline(plan));
                series.open.push(Open {
                    target,
                    cutoff,
                    ticket: Some(ticket),
                    is_answered: false,
                    due,
                    deadline,
                });
                let is_reported = self.recorder.is_some()
                    || self.next_cutoff().is_none()
                    || is_traced && played + rows.len() == self.issue.len();
                if is_reported || !sink.weights.is_empty() {
                    self.account(ticket, rows, is_reported)?;
                }
            }
            if let Some(actual) = self.series.inbox.known(target, self.series.horizon) {
                self.deliver_known(actual, is_forecast.then_some(row))?;
            }
            played += rows.len();
            step += usize::from(!plan.is_one_step);
            self.unreported += rows.len();
            if self.unreported >= PROGRESS_ROWS {
                workers.advance(std::mem::take(&mut self.unreported))?;
            }
        }
        // The last issue's snapshot is the result itself.
        if is_traced && self.next_cutoff().is_some() {
            self.snapshot();
        }
        Ok(())
    }

    #[cold]
    fn snapshot(&mut self) {
        self.trace.snapshots.push(self.series.result(self.job.plan));
        self.series.latest.0.clear();
    }

    /// Delivers an actual that was known before its round, whose row is given if it had a forecast.
    #[cold]
    fn deliver_known(&mut self, actual: Actual, row: Option<usize>) -> Result<()> {
        match row {
            Some(row) if !actual.is_dated() => Err(self.nowcast(row)),
            _ => self.series.deliver(self.job.plan, actual),
        }
    }

    /// Works out the weights and the correction of the round just issued. If it `is_reported`, their
    /// mean over the levels becomes the series' latest.
    #[inline(never)]
    fn account(&mut self, ticket: Ticket, rows: &[u32], is_reported: bool) -> Result<()> {
        let plan = self.job.plan;
        let Series { ensemble, models, latest: (totals, total_correction), .. } = &mut self.series;
        let mut record = self.recorder.as_mut().and_then(|recorder| recorder.played(rows));
        totals.clear();
        totals.resize(if is_reported { models.len() } else { 0 }, 0.0);
        let (mut answered, mut corrections) = (0.0, 0.0);
        for level in 0..rows.len() * plan.bands.len() {
            let correction = ensemble.explain(ticket, level, &mut self.weights)?;
            self.accounts.put(rows, level, models, &self.weights, correction);
            if let Some(Round { weights, corrections, .. }) = &mut record {
                weights.extend(&self.weights);
                corrections.push(correction);
            }
            if !correction.is_nan() {
                totals.iter_mut().zip(&self.weights).for_each(|(total, weight)| *total += weight);
                (answered, corrections) = (answered + 1.0, corrections + correction.abs());
            }
        }
        totals.iter_mut().for_each(|total| *total /= answered);
        *total_correction = corrections / answered;
        Ok(())
    }

    fn nowcast(&self, row: usize) -> Error {
        let forecasts = self.job.forecasts;
        forecasts.table.place().row(forecasts.table.row_number(row)).error(format!(
            "the forecast for {} is issued at {}, when its own actual would count as known; say \
             when actuals really arrive with --lag, or with a column \"as_of\" in --actuals",
            forecasts.targets.show(row),
            forecasts.targets.clock().show(forecasts.cutoffs[row]),
        ))
    }

    /// Scores the rounds whose actuals come after the last cutoff, and sums up.
    pub fn finish(mut self) -> Result<SeriesResult> {
        self.job.workers.advance(self.unreported)?;
        // The state is saved first: what follows is known only after the latest cutoff.
        if let Some(recorder) = self.recorder {
            recorder.save(&mut self.series)?;
        }
        self.series.ensemble.set_teaching(false);
        self.series.take_queue(self.job.plan, Horizon::END, |_| false)?;
        Ok(SeriesResult { trace: self.trace.snapshots, ..self.series.result(self.job.plan) })
    }
}

/// Places the core's refusal of a round.
#[cold]
fn refusal(forecasts: &Forecasts, row: usize, error: belated::Error) -> Error {
    forecasts.table.place().row(forecasts.table.row_number(row)).error(match error {
        belated::Error::TooManyOpen => {
            "comes when 2,000,000 rounds of its series are open, which is the \
            limit; lower --wait or --window, or split the series with --id-col"
                .to_owned()
        }
        other => other.to_string(),
    })
}
