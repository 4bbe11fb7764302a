//! The rounds that a job's series have issued, from its table or from its state.

use std::collections::BTreeMap;

use arrow_array::Float64Array;

use crate::driver::{Rounds, SeriesResult};
use crate::input::Actual;
use crate::number::Numbers;
use crate::{Outcome, Result};

/// One round as it was issued.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Played<N> {
    pub cutoff: i64,
    pub target: i64,
    /// Its position in its issue.
    pub step: usize,
    pub levels: N,
    /// Empty if every level counts the same.
    pub row_weights: N,
    /// By level and by the model's number.
    pub inputs: N,
    /// By row and output column.
    pub outputs: N,
}

impl<N> Played<N> {
    /// Where it stands on a chart's axis. Under `--delay`, issues are known by their targets.
    pub(super) fn time(&self, outcome: &Outcome) -> i64 {
        if outcome.plan.is_one_step { self.target } else { self.cutoff }
    }
}

impl<'a> Played<&'a [f64]> {
    /// The combined forecast at each level.
    pub(super) fn ours(&self) -> &'a [f64] {
        let middle = self.outputs.len() / 2;
        let is_each = self.outputs.len() == self.levels.len();
        if is_each { self.outputs } else { &self.outputs[middle..=middle] }
    }

    pub(super) fn weight(&self, level: usize) -> f64 {
        self.row_weights.get(level).copied().unwrap_or(1.0)
    }
}

/// What a state has kept of one series.
#[derive(Debug, Default)]
pub(crate) struct Kept {
    pub rounds: Vec<Played<Vec<f64>>>,
    pub actuals: Vec<Actual>,
    /// The weights and the outstanding rounds at each issue.
    pub snapshots: Vec<SeriesResult>,
    /// Whether earlier issues were left unread.
    pub is_cut: bool,
}

/// The past of a job's series.
pub(super) struct Past<'a> {
    outcome: &'a Outcome,
    /// The columns of the result, in order of level.
    outputs: Vec<Numbers>,
    models: Vec<u32>,
    /// The series that were read from a state.
    pub kept: BTreeMap<usize, Kept>,
}

impl<'a> Past<'a> {
    pub fn new(outcome: &'a Outcome, kept: BTreeMap<usize, Kept>) -> Self {
        let Outcome { added, plan, summary, forecasts, .. } = outcome;
        let outputs = plan.outputs.iter().filter_map(|band| {
            let column = &added.columns[added.find(&band.column_name(&summary.name))?];
            column.as_any().downcast_ref::<Float64Array>().cloned().map(Numbers::Double)
        });
        let models = (0..forecasts.models.names.len() as u32).collect();
        Self { outcome, outputs: outputs.collect(), models, kept }
    }

    /// Every version of a series' actuals, ordered by target and then by `as_of`.
    pub fn actuals(&self, series: usize) -> Result<Vec<Actual>> {
        let Outcome { actuals, forecasts, plan, .. } = self.outcome;
        match self.kept.get(&series) {
            Some(kept) => Ok(kept.actuals.clone()),
            None => actuals.of(forecasts, series, plan.lag),
        }
    }

    /// How many rounds a series has, or about that many.
    pub fn rounds(&self, series: usize) -> usize {
        let Outcome { forecasts, series: results, .. } = self.outcome;
        let in_table = forecasts.rows(series).len().min(results[series].counts.rounds as usize);
        self.kept.get(&series).map_or(in_table, |kept| kept.rounds.len())
    }

    /// The times of up to `count` of a series' issues, evenly spread and ending with the last.
    pub fn times(&self, series: usize, count: usize) -> Vec<i64> {
        let Outcome { forecasts, plan, .. } = self.outcome;
        let column = if plan.is_one_step { &forecasts.targets.values } else { &forecasts.cutoffs };
        let mut times: Vec<_> = match self.kept.get(&series) {
            Some(kept) => spread(&kept.rounds, count).map(|it| it.time(self.outcome)).collect(),
            None => {
                spread(forecasts.rows(series), count).map(|&row| column[row as usize]).collect()
            }
        };
        times.dedup();
        times
    }

    /// Visits a series' rounds in order: all of them, or a scattered `share` below 1.
    pub fn each(&self, series: usize, share: f64, mut visit: impl FnMut(Played<&[f64]>)) {
        let is_chosen = |cutoff: i64, target: i64| {
            let key = [cutoff.to_le_bytes(), target.to_le_bytes()];
            xxhash_rust::xxh3::xxh3_64(key.as_flattened()) <= (share * u64::MAX as f64) as u64
        };
        if let Some(kept) = self.kept.get(&series) {
            for round in kept.rounds.iter().filter(|it| is_chosen(it.cutoff, it.target)) {
                let &Played { cutoff, target, step, .. } = round;
                let Played { levels, row_weights, inputs, outputs, .. } = round;
                visit(Played { cutoff, target, step, levels, row_weights, inputs, outputs });
            }
            return;
        }
        let Outcome { forecasts, plan, .. } = self.outcome;
        let key =
            |row: u32| (forecasts.cutoffs[row as usize], forecasts.targets.values[row as usize]);
        let (mut rows, chosen) = (forecasts.rows(series), Vec::from_iter);
        let chosen = (share < 1.0)
            .then(|| chosen(rows.iter().copied().filter(|&it| is_chosen(key(it).0, key(it).1))));
        rows = chosen.as_deref().unwrap_or(rows);
        let mut rounds = Rounds::new(forecasts, plan, rows, &self.models);
        let (mut outputs, mut issue, mut step) = (Vec::new(), None, 0);
        while let Some(cutoff) = rounds.next_cutoff() {
            step = if issue.replace(cutoff) == Some(cutoff) && !plan.is_one_step {
                step + 1
            } else {
                0
            };
            let (rows, Some(question)) = rounds.next(&self.models) else { continue };
            outputs.clear();
            for &row in rows {
                outputs.extend(self.outputs.iter().map(|column| column.get(row as usize)));
            }
            visit(Played {
                cutoff,
                target: key(rows[0]).1,
                step,
                levels: question.levels,
                row_weights: question.weights,
                inputs: question.forecasts,
                outputs: &outputs,
            });
        }
    }
}

/// Up to `count` items, evenly spread and ending with the last.
pub(super) fn spread<T>(items: &[T], count: usize) -> impl Iterator<Item = &T> {
    let count = count.min(items.len());
    (1..=count).map(move |at| &items[at * items.len() / count - 1])
}

/// Finds the versions of one target after another, quickly if they come in order.
pub(super) struct Versions<'a> {
    all: &'a [Actual],
    next: usize,
}

impl<'a> Versions<'a> {
    pub fn new(all: &'a [Actual]) -> Self {
        Self { all, next: 0 }
    }

    #[inline]
    pub fn of(&mut self, target: i64) -> &'a [Actual] {
        let is_next = self.all.get(self.next).is_some_and(|it| it.target == target);
        let start =
            if is_next { self.next } else { self.all.partition_point(|it| it.target < target) };
        self.next = start + self.all[start..].iter().take_while(|it| it.target == target).count();
        &self.all[start..self.next]
    }
}
