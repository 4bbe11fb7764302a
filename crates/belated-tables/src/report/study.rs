//! One pass over what was issued, which gathers all that the charts need.

use std::collections::BTreeMap;

use belated::ensemble::is_present;
use belated::hindsight::Hindsight;

use super::Size;
use super::ledger::{Entry, Ledger, Scorer, Steps};
use super::past::{Past, Played, Versions, spread};
use super::sample::Sample;
use crate::driver::{SeriesResult, traces};
use crate::input::Actual;
use crate::outcome::{counted, grouped};
use crate::{Combiner, Outcome, Result, Summary, Workers};

/// The series are dealt into this many parts, whatever the number of threads.
const PARTS: usize = 32;
/// The stretches of time for all series together, and the series that set them.
const POOLED_POINTS: usize = 300;
const TIMED_SERIES: usize = 100;
/// How many series are read from a state, besides those shown.
const KEPT_SERIES: usize = 200;
/// Finding the best mix costs several runs, so it sees only this many rows of a series, and of all.
const MIX_ROWS: usize = 4000;
const MIX_JOB_ROWS: usize = 40_000;
const MIX_MODELS: usize = 100;
/// A series' latest rounds are kept up to this many times the points on its chart of forecasts.
const ROUNDS_PER_POINT: usize = 12;

/// One of a series' latest rounds.
pub(super) struct Recent {
    pub cutoff: i64,
    pub target: i64,
    /// The combined forecasts, each with its level.
    pub outputs: Vec<(f64, f64)>,
    /// The least and the greatest of the models' central forecasts.
    pub range: [f64; 2],
    /// The first and the latest version of its actual.
    pub actuals: Option<[Actual; 2]>,
}

/// What is known of a series that has its own charts.
pub(super) struct Detail {
    pub series: usize,
    pub ledger: Ledger,
    pub recent: Vec<Recent>,
    /// Its result just after some of its issues, and last of all its final one.
    pub snapshots: Vec<SeriesResult>,
    /// Whether the best mix was fitted to only some of its rows.
    pub is_mix_rough: bool,
}

pub(super) struct Study<'a> {
    pub outcome: &'a Outcome,
    /// The outcome's own, or a hub's account of it.
    pub summary: &'a Summary,
    pub sample: Sample<'a>,
    pub details: Vec<Detail>,
    /// Of all series, or of an even spread of those in a large state.
    pub pooled: Ledger,
    pub pooled_series: usize,
    pub steps: Steps,
    /// Whether only the later issues were read from the state.
    is_cut: bool,
    /// Whether a live job came without its state.
    is_stateless: bool,
}

impl<'a> Study<'a> {
    pub fn new(
        outcome: &'a Outcome,
        summary: &'a Summary,
        state: Option<&Combiner>,
        size: Size,
        workers: &Workers,
    ) -> Result<Self> {
        let mut sample = Sample::new(outcome, summary, size);
        let pooled_count = if state.is_some() { KEPT_SERIES } else { usize::MAX };
        let mut pooled: Vec<usize> = spread(&sample.all, pooled_count).copied().collect();
        pooled.sort_unstable();
        let mut shown = sample.shown.clone();
        shown.sort_unstable();
        let mut all = [&pooled[..], &shown].concat();
        all.sort_unstable();
        all.dedup();
        let kept = state.map(|state| state.past(outcome, &all)).transpose()?;
        let mut past = Past::new(outcome, kept.unwrap_or_default());
        let mut snapshots = snapshots(outcome, &mut past, &shown, workers)?;
        sample.choose_models(
            outcome,
            summary,
            sample.shown.clone().iter().map(|it| &snapshots[it]),
        );

        let empty = Ledger::new(pooled_times(&past, &pooled), sample.rivals());
        let pass = Pass { outcome, sample: &sample, past: &past, pooled: &pooled, shown: &shown };
        workers.begin("reporting", all.len());
        let rounds: usize = all.iter().map(|&series| past.rounds(series)).sum();
        let parts = all.chunks(all.len().div_ceil(PARTS).max(1));
        let parts = workers.try_map(rounds * sample.rivals(), parts, |series| {
            pass.run(series, empty.clone(), workers)
        })?;

        let (mut total, mut steps, mut details) = (empty, Steps::new(), BTreeMap::new());
        for (ledger, own_steps, own_details) in parts {
            total.entries.iter_mut().zip(&ledger.entries).for_each(|(sum, more)| sum.add(more));
            steps.resize(steps.len().max(own_steps.len()), Default::default());
            let pairs = steps.as_flattened_mut().iter_mut().zip(own_steps.as_flattened());
            pairs.for_each(|(sum, &more)| *sum += more);
            details.extend(own_details.into_iter().map(|detail| (detail.series, detail)));
        }
        let details = sample.shown.iter().filter_map(|series| {
            Some(Detail { snapshots: snapshots.remove(series)?, ..details.remove(series)? })
        });
        let mut details: Vec<_> = details.collect();
        // The page opens on the first, which should have something to show.
        details.sort_by_key(|detail| outcome.series[detail.series].counts.answered == 0);
        Ok(Self {
            outcome,
            summary,
            details,
            pooled: total,
            pooled_series: pooled.len(),
            steps,
            is_cut: past.kept.values().any(|kept| kept.is_cut),
            is_stateless: is_live(outcome) && state.is_none(),
            sample,
        })
    }

    /// Whether every series has its own charts.
    pub fn is_whole(&self) -> bool {
        self.details.len() == self.sample.all.len()
    }

    /// What was left out, a sentence each.
    pub fn sampling(&self) -> Vec<String> {
        let Self { sample, details, outcome, .. } = self;
        let (all, models) =
            (grouped(sample.all.len() as u64), outcome.forecasts.models.names.len());
        let any = |test: &dyn Fn(&Detail) -> bool| details.iter().any(test);
        let rounds = |it: &Detail| outcome.series[it.series].counts.rounds as usize;
        let issues =
            |it: &Detail| outcome.forecasts.issues(it.series).take(POOLED_POINTS + 1).count();
        let sentences = [
            (!self.is_whole()).then(|| {
                format!(
                    "{} of the {all} series have their own charts: the worst, those with the most \
                     loss, and an even spread of the others. The overall weights, the delays and \
                     the waiting rounds come from these.",
                    details.len()
                )
            }),
            (self.pooled_series < sample.all.len()).then(|| {
                format!(
                    "The uncertainty, and the charts of all series by time and by step, come from an \
                     even spread of {} of the {all} series in the state.",
                    self.pooled_series
                )
            }),
            self.is_stateless.then(|| {
                "The scores cover all that these series have issued, but the charts only this job's \
                 rows. The combiner's own report covers all."
                    .to_owned()
            }),
            self.is_cut.then(|| "Only the later issues were read from the state.".to_owned()),
            (sample.models.len() < models).then(|| {
                let (shown, all) = (sample.models.len(), grouped(models as u64));
                format!("{shown} of the {all} models are shown: the best, and the most weighted.")
            }),
            any(&|it| issues(it).max(it.snapshots.len()) > it.ledger.times.len()).then(|| {
                format!(
                    "A series' cumulative loss counts every round, but is drawn at up to {}. Its \
                     weights and its regret are those of evenly spread issues.",
                    counted(sample.curve_points as u64, "issue time")
                )
            }),
            any(&|it| it.recent.len() < rounds(it) && !self.is_stateless || it.targets().len() > sample.forecast_points)
                .then(|| {
                    let targets = counted(sample.forecast_points as u64, "target");
                    format!("The forecasts of a long series are drawn for its latest {targets} at most.")
                }),
            any(&|it| it.is_mix_rough).then(|| {
                let remedy = if is_live(outcome) { "" } else { "; --best-mix uses them all" };
                format!(
                    "The best fixed mix of a long series is fitted to a sample of its rounds, so it \
                     may fall short of the true one{remedy}."
                )
            }),
        ];
        sentences.into_iter().flatten().collect()
    }
}

impl Detail {
    /// The targets of its recent rounds, in order.
    pub fn targets(&self) -> Vec<i64> {
        let mut targets: Vec<_> = self.recent.iter().map(|round| round.target).collect();
        targets.sort_unstable();
        targets.dedup();
        targets
    }
}

/// Whether an outcome is that of a job with a state.
pub(super) fn is_live(outcome: &Outcome) -> bool {
    outcome.summary.state.is_some() || outcome.summary.rows == 0
}

fn snapshots(
    outcome: &Outcome,
    past: &mut Past,
    shown: &[usize],
    workers: &Workers,
) -> Result<BTreeMap<usize, Vec<SeriesResult>>> {
    // A live job cannot be played again from its own rows.
    let mut kept = |series| past.kept.get_mut(series).map(|it| std::mem::take(&mut it.snapshots));
    let all = match is_live(outcome) {
        true => shown.iter().map(|series| kept(series).unwrap_or_default()).collect(),
        false => traces(outcome, shown, workers)?,
    };
    let ended = shown.iter().zip(all).map(|(&series, mut snapshots)| {
        let last = SeriesResult { trace: Vec::new(), ..outcome.series[series].clone() };
        snapshots.retain(|it| it.cutoff < last.cutoff);
        snapshots.push(last);
        (series, snapshots)
    });
    Ok(ended.collect())
}

fn pooled_times(past: &Past, series: &[usize]) -> Vec<i64> {
    let some = spread(series, TIMED_SERIES).flat_map(|&series| past.times(series, POOLED_POINTS));
    let last = series.iter().filter_map(|&series| past.times(series, 1).pop()).max();
    let mut times: Vec<i64> = some.chain(last).collect();
    times.sort_unstable();
    times.dedup();
    spread(&times, POOLED_POINTS).copied().collect()
}

/// What the parts of the pass share.
struct Pass<'a> {
    outcome: &'a Outcome,
    sample: &'a Sample<'a>,
    past: &'a Past<'a>,
    /// The series that count towards the totals, and those that are shown, both in order.
    pooled: &'a [usize],
    shown: &'a [usize],
}

impl Pass<'_> {
    fn run(
        &self,
        series: &[usize],
        mut total: Ledger,
        workers: &Workers,
    ) -> Result<(Ledger, Steps, Vec<Detail>)> {
        let Self { outcome, sample, past, .. } = *self;
        let [mut counted, mut uncounted] =
            [(); 2].map(|()| Scorer::new(&outcome.plan.loss, sample));
        let (mut entry, mut details) = (Entry::new(sample.rivals()), Vec::new());
        for &series in series {
            let is_pooled = self.pooled.binary_search(&series).is_ok();
            let is_shown = self.shown.binary_search(&series).is_ok();
            let scorer = if is_pooled { &mut counted } else { &mut uncounted };
            let actuals = past.actuals(series)?;
            let (mix, is_mix_rough) = match outcome.best_mixes.get(series) {
                Some(mix) => (mix.as_ref().map(|it| it.weights.clone()).unwrap_or_default(), false),
                None if is_shown => self.fit_mix(series, &actuals)?,
                None => Default::default(),
            };
            let times = if is_shown { past.times(series, sample.curve_points) } else { Vec::new() };
            let (mut ledger, mut recent) = (Ledger::new(times, sample.rivals()), Vec::new());
            let wanted = if is_shown { ROUNDS_PER_POINT * sample.forecast_points } else { 0 };
            let mut early = past.rounds(series).saturating_sub(wanted);

            // Rounds collect in one entry until a stretch of either ledger ends.
            let (mut versions, mut end) = (Versions::new(&actuals), i64::MIN);
            let mut file = |entry: &mut Entry, end: i64, next: i64| {
                if entry.rounds > 0.0 {
                    ledger.add(end, entry);
                    is_pooled.then(|| total.add(end, entry));
                    entry.clear();
                }
                ledger.end(next).min(total.end(next))
            };
            past.each(series, 1.0, |round| {
                if round.time(outcome) > end {
                    end = file(&mut entry, end, round.time(outcome));
                }
                let versions = versions.of(round.target);
                scorer.score(&round, versions, &mix, &mut entry);
                match early.checked_sub(1) {
                    Some(fewer) => early = fewer,
                    None if is_shown => recent.push(self.recent(&round, versions)),
                    None => {}
                }
            });
            file(&mut entry, end, end);
            if is_shown {
                details.push(Detail {
                    series,
                    ledger,
                    recent,
                    snapshots: Vec::new(),
                    is_mix_rough,
                });
            }
            workers.advance(1)?;
        }
        Ok((total, counted.steps, details))
    }

    fn recent(&self, round: &Played<&[f64]>, versions: &[Actual]) -> Recent {
        let distance = |at: &usize| (round.levels[*at] - 0.5).abs();
        let central = (0..round.levels.len()).min_by(|a, b| distance(a).total_cmp(&distance(b)));
        let models = round.inputs.len() / round.levels.len();
        let inputs = round.inputs[central.unwrap_or(0) * models..][..models].iter();
        let widen = |[low, high]: [f64; 2], &it: &f64| [low.min(it), high.max(it)];
        let level = |at: usize| match &self.outcome.plan.outputs[..] {
            [_] => round.levels[at],
            bands => bands[at].level(),
        };
        Recent {
            cutoff: round.cutoff,
            target: round.target,
            outputs: round.outputs.iter().enumerate().map(|(at, &it)| (level(at), it)).collect(),
            range: inputs.filter(|&&it| is_present(it)).fold([f64::NAN; 2], widen),
            actuals: versions.first().zip(versions.last()).map(|(&first, &last)| [first, last]),
        }
    }

    /// The weights of a series' best fixed mix, and whether they come from only some of its rows.
    fn fit_mix(&self, series: usize, actuals: &[Actual]) -> Result<(Vec<(u32, f64)>, bool)> {
        let result = &self.outcome.series[series];
        let scored = result.models.iter().filter(|(_, tally)| tally.rows > 0.0);
        let mut models: Vec<u32> = scored.map(|&(model, _)| model).collect();
        models.retain(|&model| (model as usize) < self.outcome.forecasts.models.names.len());
        let Outcome { forecasts, plan, .. } = self.outcome;
        let (Some(loss), 2..=MIX_MODELS) = (plan.loss.standard(), models.len()) else {
            return Ok(Default::default());
        };
        let rows = match self.past.kept.get(&series) {
            Some(kept) => kept.rounds.iter().map(|round| round.levels.len()).sum(),
            None => forecasts.rows(series).len() * plan.bands.len(),
        };
        let share = MIX_ROWS.min(MIX_JOB_ROWS / self.shown.len()) as f64 / rows as f64;
        let mut past = Hindsight::new(loss, models.len())?;
        let (mut versions, mut given, mut counts) = (Versions::new(actuals), Vec::new(), Ok(false));
        self.past.each(series, share, |round| {
            let Some(actual) = versions.of(round.target).last() else { return };
            let levels = round.inputs.chunks(round.inputs.len() / round.levels.len());
            for (at, inputs) in levels.enumerate() {
                given.clear();
                given.extend(models.iter().map(|&model| inputs[model as usize]));
                match past.push(&given, actual.value, round.levels[at], round.weight(at)) {
                    Ok(false) => {}
                    _ if counts.is_err() => {}
                    pushed => counts = pushed,
                }
            }
        });
        if !counts? {
            return Ok(Default::default());
        }
        let weights = models.into_iter().zip(past.best_mix(|| false)?.weights);
        Ok((weights.filter(|&(_, weight)| weight > 0.0).collect(), share < 1.0))
    }
}
