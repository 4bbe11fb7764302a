//! One series' way out of the state and back into it, writing down what it issues as it goes.

use std::collections::VecDeque;

use belated::ensemble::Question;
use serde::{Deserialize, Serialize};

use super::archive::Archive;
use super::envelope::damaged;
use super::job::{Changes, Live};
use super::journal::{Issue, Round, filed_under};
use super::store::Kind;
use super::triage::{describe, refuse_leap};
use super::vintages::{Replaced, receive};
use crate::Result;
use crate::driver::{Inbox, Job, Series, partial_forecasts};
use crate::input::Actual;

/// What a series' entry starts with: the little that is needed to judge a job's rows.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Head {
    /// The time under which its latest issue is filed.
    pub latest: Option<i64>,
    /// The latest cutoff at which it learned from an actual.
    pub learned: Option<i64>,
    /// Under `--delay`, its last targets.
    recent: VecDeque<i64>,
    pub archive: Archive,
    replaced: Replaced,
}

impl Head {
    /// Under `--delay`, moves on to a new target. Returns its cutoff, unless it may know nothing.
    pub fn pass(&mut self, target: i64, delay: u32) -> Option<i64> {
        self.recent.push_back(target);
        (self.recent.len() > delay as usize + 1).then(|| self.recent.pop_front())?
    }
}

/// Keeps the state in step with one series of a live job.
pub(crate) struct Recorder<'a> {
    job: Job<'a>,
    live: &'a Live<'a>,
    number: usize,
    head: Head,
    /// The issue at hand with the time that it is filed under, and the position of its latest round.
    issue: Option<(i64, Issue)>,
    position: usize,
    /// How many actuals and revisions the series had learned from when last asked.
    lessons: u64,
    changes: Changes,
    is_changed: bool,
}

fn lessons(series: &Series) -> u64 {
    series.counts.answered + series.counts.revised
}

impl<'a> Recorder<'a> {
    /// Loads or starts a series, and queues what is new among its `given` actuals.
    pub fn resume(
        job: Job<'a>,
        live: &'a Live<'a>,
        number: usize,
        given: Vec<Actual>,
    ) -> Result<(Series, Self)> {
        let (Job { forecasts, actuals, plan, .. }, store) = (job, live.store);
        let (key, rows) = (forecasts.series.key(number), job.rows(number));
        let (mut head, mut series) = match store.get::<(Head, Series)>(Kind::Series, key, 0)? {
            Some((head, series)) if series.issues > 0 => (head, series),
            // Actuals may come before the forecasts that settle the method and the loss.
            Some((head, series)) => (head, Series::new(plan, series.inbox)?),
            None => (Head::default(), Series::new(plan, Inbox::default())?),
        };
        if series.models.iter().any(|&model| model as usize >= forecasts.models.names.len()) {
            return Err(damaged(&store.name));
        }
        refuse_leap(job, number, &series, &store.name)?;

        let targets = rows.iter().map(|&row| forecasts.targets.values[row as usize]);
        let first = targets.chain(given.first().map(|actual| actual.target)).min();
        if !rows.is_empty() {
            head.archive.unpark(store, key, &mut series)?;
        }
        head.archive.open(store, key, &mut series, first.unwrap_or(i64::MAX))?;
        let (cutoff, repeated) = (series.cutoff(), forecasts.rows(number).len() - rows.len());
        let is_repeated = live.is_repeat || repeated > 0 && rows.is_empty();
        let receipt = receive(&mut series.inbox, &mut head.replaced, given, cutoff, is_repeated).map_err(|[given, saved]| {
            let show = |time| forecasts.targets.clock().show(time);
            actuals.place_of(forecasts, number, plan.lag, given).error(format!(
                "{} is a different actual from the {} in {} for {} as of {}; give a revision a later as_of",
                given.value,
                saved.value,
                store.name,
                show(saved.target),
                show(saved.as_of),
            ))
        })?;
        let changes = Changes {
            repeated: repeated as u64,
            actuals: receipt.first,
            revisions: receipt.revisions,
            outdated: receipt.outdated,
            new_series: u64::from(cutoff.is_none() && !rows.is_empty()),
            ..Changes::default()
        };
        let (lessons, is_changed) = (lessons(&series), receipt.is_news || !rows.is_empty());
        let recorder = Self {
            job,
            live,
            number,
            head,
            issue: None,
            position: 0,
            lessons,
            changes,
            is_changed,
        };
        Ok((series, recorder))
    }

    fn key(&self) -> &'a str {
        self.job.forecasts.series.key(self.number)
    }

    /// Writes down the inputs of a round that is about to be played, in place of any earlier ones.
    /// Returns its step.
    pub fn begin_round(
        &mut self,
        series: &mut Series,
        rows: &[u32],
        question: Option<&Question>,
    ) -> Result<usize> {
        let Job { forecasts, plan, .. } = self.job;
        let time = filed_under(forecasts, plan, rows[0]);
        let mut issue = match self.issue.take_if(|(at, _)| *at == time) {
            Some((_, issue)) => issue,
            None => self.next_issue(series, time, forecasts.cutoffs[rows[0] as usize])?,
        };
        if issue.models.len() < series.models.len() {
            issue.models.clone_from(&series.models);
        }
        let mut round = Round { models: series.models.len(), ..Round::new(forecasts, rows) };
        round.inputs = question.map(|it| [it.forecasts, it.ends].concat()).unwrap_or_default();
        self.position = match issue.find(round.target) {
            Ok(at) => {
                self.withdraw(series, issue.cutoff, &issue.rounds[at], rows[0])?;
                self.changes.reissued += rows.len() as u64;
                issue.rounds[at] = Round { reissued: issue.rounds[at].reissued + 1, ..round };
                at
            }
            Err(at) => {
                self.changes.issued += rows.len() as u64;
                issue.rounds.insert(at, round);
                at
            }
        };
        self.issue = Some((time, issue));
        Ok(self.position)
    }

    /// Writes down the result of that round, and returns it for its weights and corrections.
    pub fn played(&mut self, rows: &[u32]) -> Option<&mut Round> {
        let (round, columns) =
            (&mut self.issue.as_mut()?.1.rounds[self.position], &self.job.sink.outputs);
        let outputs = |&row: &u32| columns.iter().map(move |column| column.get(row as usize));
        round.outputs = rows.iter().flat_map(outputs).collect();
        Some(round)
    }

    /// Files the issue at hand, and finds or starts the next.
    fn next_issue(&mut self, series: &Series, time: i64, cutoff: i64) -> Result<Issue> {
        self.file_issue(series)?;
        let store = self.live.store;
        if Some(time) <= self.head.latest {
            return store.get(Kind::Issued, self.key(), time)?.ok_or_else(|| damaged(&store.name));
        }
        if let Some(delay) = self.live.delay {
            self.head.pass(time, delay);
        }
        let counts = series.counts;
        Ok(Issue {
            cutoff,
            previous: self.head.latest.replace(time),
            models: Vec::new(),
            answered: counts.answered,
            outstanding: counts.rounds - counts.answered - counts.expired,
            latest: series.inbox.latest,
            rounds: Vec::new(),
        })
    }

    fn file_issue(&mut self, series: &Series) -> Result<()> {
        if std::mem::replace(&mut self.lessons, lessons(series)) < self.lessons {
            self.head.learned = series.cutoff();
        }
        let Some((time, issue)) = self.issue.take() else { return Ok(()) };
        self.live.store.put(Kind::Issued, self.key(), time, &issue)
    }

    /// Takes back a round, as if it had never been played.
    fn withdraw(&self, series: &mut Series, cutoff: i64, round: &Round, row: u32) -> Result<()> {
        let Job { forecasts, plan, .. } = self.job;
        if !series.inbox.versions_of(round.target).is_empty() {
            return Err(forecasts.table.place().row(forecasts.table.row_number(row as usize)).error(format!(
                "{} cannot be reissued, since its actual is known; send the inputs that it was issued with",
                describe(forecasts, plan, self.number, row)
            )));
        }
        if series.withdraw(cutoff, round.target)? {
            // There is a correction for each level.
            let inputs = &round.inputs[..round.corrections.len() * round.models];
            let counts = &mut series.counts;
            counts.partial_forecasts -=
                partial_forecasts(&Question::quantiles(inputs, &round.corrections));
            counts.informed = counts.informed.saturating_sub(1);
            counts.rounds -= 1;
        }
        Ok(())
    }

    /// Saves the series, if the job has changed it.
    pub fn save(mut self, series: &mut Series) -> Result<()> {
        self.live.count(&self.changes);
        if self.is_changed {
            self.file_issue(series)?;
            let (store, key) = (self.live.store, self.key());
            if self.job.rows(self.number).is_empty() {
                self.head.archive.park(series);
            }
            self.head.archive.close(store, key, series)?;
            series.shrink();
            store.put(Kind::Series, key, 0, &(&self.head, &*series))?;
        }
        // The job's scores go on to count what is queued.
        series.counts.unmatched += self.head.archive.parked;
        Ok(())
    }
}
