//! The one driver: it orders events in time and steps every series through them.
//!
//! A series takes the actuals that are known just before each of its own cutoffs, and then plays
//! that cutoff's rounds. Series meet only in a pool: the few that hold its seats run first, in
//! step, and record what is shared at each cutoff. All others just read that, and run in parallel.
//!
//! A live job is the same, except that series and pools start from a saved state and return to it.

mod apart;
mod inbox;
mod open;
mod rounds;
mod run;
mod seats;
mod series;
mod sink;
mod trace;

use belated::ensemble::Pool;
use serde::{Deserialize, Serialize};

pub use apart::{Candidates, Histories};
pub(crate) use inbox::Inbox;
pub(crate) use rounds::{Rounds, partial_forecasts};
pub(crate) use seats::fixed_hash;
pub(crate) use series::Series;
pub use series::{Counts, SeriesCertificate, SeriesResult};
pub(crate) use sink::{Accounts, Sink};
pub(crate) use trace::{Tracing, traces};

use crate::input::{Actuals, Forecasts};
use crate::state::Live;
use crate::{Plan, Result, Workers};
use run::Run;
use seats::{Seats, Turn};

/// Everything that the series of one job share.
#[derive(Clone, Copy)]
pub(crate) struct Job<'a> {
    pub forecasts: &'a Forecasts,
    pub actuals: &'a Actuals,
    pub plan: &'a Plan,
    pub sink: &'a Sink,
    pub workers: &'a Workers,
    pub live: Option<&'a Live<'a>>,
}

/// What the series of one pool have in common.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Shared {
    /// The latest cutoff at which the pool learned.
    pub learned: Option<i64>,
    seats: Seats,
    pool: Pool,
}

/// A pool as it stood at each cutoff of its seated series.
type History = Vec<(i64, Pool)>;

impl<'a> Job<'a> {
    /// Plays every round, and returns each series' result.
    pub fn run(self) -> Result<Vec<SeriesResult>> {
        Ok(self.run_pools(false)?.0)
    }

    /// Also returns each pool's history, which is whole if it `has_readers` outside the job.
    fn run_pools(self, has_readers: bool) -> Result<(Vec<SeriesResult>, Vec<History>)> {
        let Self { forecasts, workers, .. } = self;
        workers.begin("combining", forecasts.table.rows());
        let (series, cells) = (forecasts.series.len(), self.cells(forecasts.table.rows()));
        let pool_of = |series: usize| forecasts.pool_of(series).0;
        let skips = |series| self.plan.tracing.skips(series);
        let mut results: Vec<Option<SeriesResult>> = vec![None; series];
        let mut histories = Vec::new();
        for (history, finished) in workers
            .try_map(cells, self.members(), |members| self.run_seated(&members, has_readers))?
        {
            histories.push(history);
            finished.into_iter().for_each(|(series, result)| results[series] = Some(result));
        }
        let results =
            workers.try_map(cells, results.into_iter().enumerate(), |(series, result)| {
                let result = result.or_else(|| skips(series).then(SeriesResult::default));
                result.map_or_else(|| self.run_alone(series, &histories[pool_of(series)]), Ok)
            })?;
        Ok((results, histories))
    }

    /// The series that play in each pool; none if they do not learn from each other.
    fn members(self) -> Vec<Vec<usize>> {
        let forecasts = self.forecasts;
        let mut members =
            vec![Vec::new(); forecasts.pools.as_ref().map_or(1, |(_, names)| names.len().max(1))];
        if self.plan.is_pooled {
            let playing =
                (0..forecasts.series.len()).filter(|&series| !self.rows(series).is_empty());
            playing.for_each(|series| members[forecasts.pool_of(series).0].push(series));
        }
        let skips = |&series: &usize| self.plan.tracing.skips(series);
        members.iter_mut().filter(|members| members.iter().all(skips)).for_each(Vec::clear);
        members
    }

    /// The rows of a series that are to be played, in order.
    #[inline]
    pub fn rows(self, series: usize) -> &'a [u32] {
        self.live.and_then(|live| live.unplayed(series)).unwrap_or(self.forecasts.rows(series))
    }

    fn cells(self, rows: usize) -> usize {
        rows * self.forecasts.models.names.len() * self.plan.bands.len()
    }

    /// Runs the members of a pool that ever hold a seat, cutoff by cutoff.
    fn run_seated(
        self,
        members: &[usize],
        has_readers: bool,
    ) -> Result<(History, Vec<(usize, SeriesResult)>)> {
        let saved = self.live.zip(members.first().map(|&first| self.forecasts.pool_of(first).1));
        let Shared { mut learned, mut seats, mut pool } =
            saved.map(|(live, name)| live.pool(name)).transpose()?.unwrap_or_default();
        let (seated, turns) = seats.schedule(self, members);
        let mut runs =
            seated.iter().map(|&series| Run::new(self, series)).collect::<Result<Vec<_>>>()?;
        let mut history = History::from_iter(learned.map(|cutoff| (cutoff, pool.clone())));
        for turns in turns.chunk_by(|a, b| a.cutoff == b.cutoff) {
            let cutoff = turns[0].cutoff;
            // Under `--delay`, a series that has paused can be behind its saved pool.
            if Some(cutoff) < learned {
                self.each_turn(&mut runs, turns, |run, _| run.step(false, Some(&Pool::default())))?;
                continue;
            }
            self.each_turn(&mut runs, turns, |run, turn| run.take_queue(turn.is_seated))?;
            turns
                .iter()
                .filter(|turn| turn.is_seated)
                .for_each(|turn| runs[turn.run].teach(&mut pool));
            if pool.settle() {
                learned = Some(cutoff);
                if has_readers || seated.len() < members.len() {
                    history.push((cutoff, pool.clone()));
                }
            }
            self.each_turn(&mut runs, turns, |run, _| run.play_issue(Some(&pool)))?;
        }
        if let Some((live, name)) = saved {
            live.save_pool(name, &Shared { learned, seats, pool })?;
        }
        let results = self.workers.try_map(self.cells(turns.len()), runs, Run::finish)?;
        Ok((history, seated.into_iter().zip(results).collect()))
    }

    /// Does one step of the series whose turn it is, in parallel if they have enough to do.
    #[inline]
    fn each_turn(
        self,
        runs: &mut [Run<'a>],
        turns: &[Turn],
        step: impl Fn(&mut Run<'a>, &Turn) -> Result<()> + Sync,
    ) -> Result<()> {
        // A round of `auto` costs about as much as reading this many cells.
        const ROUND_COST: usize = 100;
        let rows: usize = turns.iter().map(|turn| turn.rows).sum();
        let work = self.cells(rows) + rows * ROUND_COST;
        if turns.len() == 1 || !self.workers.is_worth_threads(work) {
            return turns.iter().try_for_each(|turn| step(&mut runs[turn.run], turn));
        }
        let mut free: Vec<_> = runs.iter_mut().map(Some).collect();
        let chosen = turns.iter().filter_map(|turn| Some((free[turn.run].take()?, turn)));
        self.workers.try_map(work, chosen, |(run, turn)| step(run, turn)).map(drop)
    }

    /// Runs a series that no other depends on.
    fn run_alone(self, series: usize, history: &History) -> Result<SeriesResult> {
        let (mut run, unlearned) = (Run::new(self, series)?, Pool::default());
        while let Some(cutoff) = run.next_cutoff() {
            let pool = self.plan.is_pooled.then(|| {
                let known = &history[..history.partition_point(|(time, _)| *time <= cutoff)];
                known.last().map_or(&unlearned, |(_, pool)| pool)
            });
            run.step(!self.plan.is_pooled, pool)?;
        }
        run.finish()
    }
}
