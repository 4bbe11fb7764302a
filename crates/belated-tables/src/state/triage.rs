//! Before anything is played: which of a job's rows are new, which are repeated, and which refused.

use super::journal::{Issue, filed_under};
use super::recorder::Head;
use super::settings::Settings;
use super::store::{Kind, Store};
use crate::driver::{Job, Series, Sink};
use crate::error::quoted;
use crate::input::{BEFORE_ALL, Forecasts};
use crate::outcome::grouped;
use crate::time::{Clock, DAY, Period};
use crate::{Error, Options, Plan, Result, Workers};

/// An error names this many rows.
const SHOWN_ROWS: usize = 10;
/// A cutoff is taken for a mistake if its targets are past by this many times its series' reach.
const LEAP: i64 = 10;

/// Why a row is refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Fault {
    /// It was issued with other inputs.
    Differs,
    /// It is new, and its series has issued at this later time.
    BeforeIssue(i64),
    /// Its series, or else its pool, has learned what was known at this later time.
    BeforeLearning(i64),
    BeforePool(i64),
}

/// What becomes of one series' rows.
#[derive(Debug, Default)]
struct Sorted {
    /// `None` if all are to be played.
    unplayed: Option<Vec<u32>>,
    /// Under `--delay`, their cutoffs.
    cutoffs: Vec<(u32, i64)>,
    faults: Vec<(u32, Fault)>,
}

/// A job against the state as it finds it.
pub(super) struct Triage<'a> {
    pub store: &'a Store,
    pub settings: &'a Settings,
    pub options: &'a Options,
    pub plan: &'a Plan,
    pub sink: &'a Sink,
    pub reissue: bool,
}

impl Triage<'_> {
    /// Answers the repeated rows from the journal, and returns each series' other rows, or `None` if
    /// those are all of them. Under `--delay`, sets their cutoffs.
    pub fn run(
        &self,
        forecasts: &mut Forecasts,
        workers: &Workers,
    ) -> Result<Vec<Option<Vec<u32>>>> {
        let Some(latest) = self.settings.latest else { return Ok(Vec::new()) };
        self.refuse_future(forecasts, latest)?;
        let mut learned = Vec::new();
        if self.plan.is_pooled && !self.plan.is_one_step {
            for pool in 0..forecasts.pools.as_ref().map_or(1, |(_, names)| names.len()) {
                let name = forecasts.pools.as_ref().map_or("", |(_, names)| names.key(pool));
                learned.push(self.store.get::<Option<i64>>(Kind::Pools, name, 0)?.flatten());
            }
        }
        let cells = forecasts.table.rows() * forecasts.models.names.len();
        let all = workers.try_map(cells, 0..forecasts.series.len(), |series| {
            // The usual job is later than all that went before, and needs no look at the state.
            let first = forecasts.rows(series).first();
            if first.is_none_or(|&row| {
                !self.plan.is_one_step && forecasts.cutoffs[row as usize] > latest
            }) {
                return Ok(Sorted::default());
            }
            self.sort(
                forecasts,
                series,
                learned.get(forecasts.pool_of(series).0).copied().flatten(),
            )
        })?;

        let faults = all.iter().enumerate().flat_map(|(series, sorted)| {
            sorted.faults.iter().map(move |&(row, fault)| (row, series, fault))
        });
        if let Some(error) = self.refusal(forecasts, faults.collect()) {
            return Err(error);
        }
        if self.plan.is_one_step {
            let mut cutoffs = forecasts.cutoffs.to_vec();
            all.iter()
                .flat_map(|it| &it.cutoffs)
                .for_each(|&(row, time)| cutoffs[row as usize] = time);
            forecasts.cutoffs = cutoffs.into();
        }
        Ok(all.into_iter().map(|sorted| sorted.unplayed).collect())
    }

    /// Refuses a leap from the past into the future, which is a mistyped year even where the targets
    /// have it too. A pause, however long, ends by today.
    fn refuse_future(&self, forecasts: &Forecasts, latest: i64) -> Result<()> {
        let (clock, now) = (forecasts.targets.clock(), jiff::Timestamp::now().as_microsecond());
        if clock == Clock::Count || self.plan.is_one_step || latest > now {
            return Ok(());
        }
        for series in 0..forecasts.series.len() {
            let Some(&row) = forecasts.rows(series).last() else { continue };
            let (cutoff, target) =
                (forecasts.cutoffs[row as usize], forecasts.targets.values[row as usize]);
            if cutoff > now + 31 * DAY && (cutoff - latest) / LEAP > target - cutoff {
                let place = forecasts.table.place().row(forecasts.table.row_number(row as usize));
                return Err(place.error(format!(
                    "{} is dated in the future, and {} would then refuse every earlier cutoff; \
                     correct the date. The latest cutoff is {}",
                    describe(forecasts, self.plan, series, row),
                    self.store.name,
                    clock.show(latest),
                )));
            }
        }
        Ok(())
    }

    fn sort(
        &self,
        forecasts: &Forecasts,
        series: usize,
        pool_learned: Option<i64>,
    ) -> Result<Sorted> {
        let Self { store, plan, sink, .. } = *self;
        let key = forecasts.series.key(series);
        let mut head: Head = store.get(Kind::Series, key, 0)?.unwrap_or_default();
        let (mut sorted, mut unplayed) = (Sorted::default(), Vec::new());
        let time = |row: u32| filed_under(forecasts, plan, row);
        let target = |row: u32| forecasts.targets.values[row as usize];
        for rows in forecasts.rows(series).chunk_by(|&a, &b| time(a) == time(b)) {
            let time = time(rows[0]);
            let issue: Option<Issue> =
                if Some(time) <= head.latest { store.get(Kind::Issued, key, time)? } else { None };
            let cutoff = match (&issue, self.options.delay) {
                (Some(issue), _) => issue.cutoff,
                (None, Some(delay)) => head.pass(time, delay).unwrap_or(BEFORE_ALL),
                (None, None) => time,
            };
            if plan.is_one_step {
                sorted.cutoffs.extend(rows.iter().map(|&row| (row, cutoff)));
            }
            let later = |time: Option<i64>| time.filter(|&time| time > cutoff);
            let looks_ahead = (later(head.learned).map(Fault::BeforeLearning))
                .or(later(pool_learned).map(Fault::BeforePool));
            for rows in rows.chunk_by(|&a, &b| target(a) == target(b)) {
                let saved = issue.as_ref().and_then(|issue| {
                    Some((&issue.rounds[issue.find(target(rows[0])).ok()?], &issue.models))
                });
                let fault = match saved {
                    Some((round, models)) => {
                        match round.first_difference(forecasts, plan, rows, models) {
                            None => {
                                round.repeat(plan, rows, models, sink);
                                continue;
                            }
                            Some(row) if !self.reissue => Some((row, Fault::Differs)),
                            Some(row) => looks_ahead.map(|fault| (row, fault)),
                        }
                    }
                    None => {
                        let passed = head.latest.filter(|&latest| latest > time);
                        passed.map(Fault::BeforeIssue).or(looks_ahead).map(|fault| (rows[0], fault))
                    }
                };
                sorted.faults.extend(fault);
                unplayed.extend(rows);
            }
        }
        Ok(Sorted { unplayed: Some(unplayed), ..sorted })
    }

    /// The error for the first faulty row, which also names the others like it.
    fn refusal(
        &self,
        forecasts: &Forecasts,
        mut faults: Vec<(u32, usize, Fault)>,
    ) -> Option<Error> {
        faults.sort_unstable_by_key(|&(row, ..)| row);
        let &(row, series, fault) = faults.first()?;
        let (table, state) = (&forecasts.table, &self.store.name);
        let show = |time| forecasts.targets.clock().show(time);
        let remedy = match self.plan.is_one_step {
            true => "leave it out, or rebuild the state from the whole history",
            false => {
                "leave it out, give it a later cutoff, or rebuild the state from the whole history"
            }
        };
        let problem = match fault {
            Fault::Differs => {
                "was already issued with other inputs; send the same inputs, or replace \
                               it with --reissue before its actual is known"
                    .to_owned()
            }
            Fault::BeforeIssue(time) => {
                format!(
                    "is new, but its series has already reached {} in {state}; {remedy}",
                    show(time)
                )
            }
            Fault::BeforeLearning(time) => {
                format!(
                    "is dated before {}, whose actuals {state} has learned from; {remedy}",
                    show(time)
                )
            }
            Fault::BeforePool(time) => format!(
                "is dated before {}, whose actuals the shared weights in {state} have learned from; {remedy}. \
                 Series on separate timetables need a state with --no-pool or --pool-by",
                show(time)
            ),
        };
        let is_alike = |other: Fault| (other == Fault::Differs) == (fault == Fault::Differs);
        let others: Vec<_> = faults[1..].iter().filter(|(.., other)| is_alike(*other)).collect();
        let number = |row: u32| table.row_number(row as usize);
        let shown: Vec<_> =
            others.iter().take(SHOWN_ROWS).map(|it| number(it.0).to_string()).collect();
        let likewise = match (others.len(), shown.join(", ")) {
            (0, _) => String::new(),
            (1, row) => format!(". Likewise row {row}"),
            (2..=SHOWN_ROWS, rows) => format!(". Likewise rows {rows}"),
            (all, rows) => {
                format!(". Likewise rows {rows} and {} more", grouped((all - SHOWN_ROWS) as u64))
            }
        };
        let forecast = describe(forecasts, self.plan, series, row);
        Some(table.place().row(number(row)).error(format!("{forecast} {problem}{likewise}")))
    }
}

/// Refuses a cutoff long after all its targets, in a series that has been looking ahead. A mistyped
/// year would otherwise bar every later job from the state.
pub(super) fn refuse_leap(job: Job, number: usize, series: &Series, state: &str) -> Result<()> {
    let Job { forecasts, plan, .. } = job;
    let previous = series.cutoff().filter(|_| !plan.is_one_step);
    let Some((previous, &row)) = previous.zip(job.rows(number).last()) else { return Ok(()) };
    let (times, at) = (&forecasts.targets, row as usize);
    let (cutoff, due) = (forecasts.cutoffs[at], plan.lag.after(times, at));
    let ahead = series.open.last_target().map_or(0, |target| target.saturating_sub(previous));
    let is_calendar = times.clock() != Clock::Count;
    let reach = ahead.max(due.saturating_sub(previous)).max(if is_calendar { DAY } else { 1 });
    if ahead <= 0 || cutoff.saturating_sub(due) <= reach.saturating_mul(LEAP) {
        return Ok(());
    }
    // The target may label a month or a year that is still running.
    let local = |time| time + times.offset(at, time);
    let label = local(times.values[at]);
    if is_calendar && Period::Year.narrowed_to(label).start(local(cutoff)) <= label {
        return Ok(());
    }
    Err(forecasts.table.place().row(forecasts.table.row_number(row as usize)).error(format!(
        "{} is dated long after its target, and {state} would then refuse every earlier cutoff; \
         give the time at which it was made. The series' latest cutoff is {}",
        describe(forecasts, plan, number, row),
        forecasts.targets.clock().show(previous),
    )))
}

/// A row's forecast, as an error names it.
pub(super) fn describe(forecasts: &Forecasts, plan: &Plan, series: usize, row: u32) -> String {
    let mut text = "the forecast".to_owned();
    if !forecasts.series.columns.is_empty() {
        text += &format!(" of {}", quoted(&forecasts.series.label(series)));
    }
    text += &format!(" for {}", forecasts.targets.show(row as usize));
    if !plan.is_one_step {
        text += &format!(
            " at cutoff {}",
            forecasts.targets.clock().show(forecasts.cutoffs[row as usize])
        );
    }
    text
}
