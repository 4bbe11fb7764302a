//! What a state's series have issued, read back for a report.

use std::collections::BTreeMap;

use super::Combiner;
use super::envelope::damaged;
use super::journal::{Issue, Round};
use super::recorder::Head;
use super::store::{Kind, Store};
use crate::driver::{Series, SeriesResult};
use crate::report::{Kept, Played};
use crate::{Outcome, Result};

/// Each series is read back from its latest issue, until it has had its share of this many
/// forecasts.
const MAX_CELLS: usize = 8_000_000;
/// Reading a round costs as much as this many more.
const ROUND_CELLS: usize = 30;

impl Combiner {
    /// The past of some of the series in a job's outcome.
    pub(crate) fn past(
        &self,
        outcome: &Outcome,
        series: &[usize],
    ) -> Result<BTreeMap<usize, Kept>> {
        let cells = MAX_CELLS / series.len().max(1);
        self.require(|store| {
            series.iter().map(|&at| Ok((at, read(store, outcome, at, cells)?))).collect()
        })
    }
}

fn read(store: &Store, outcome: &Outcome, number: usize, mut cells: usize) -> Result<Kept> {
    let (key, mut kept) = (outcome.forecasts.series.key(number), Kept::default());
    let Some((mut head, mut series)) = store.get::<(Head, Series)>(Kind::Series, key, 0)? else {
        return Ok(kept);
    };
    let mut next = head.latest;
    while let Some(time) = next.filter(|_| cells > 0) {
        let issue: Issue =
            store.get(Kind::Issued, key, time)?.ok_or_else(|| damaged(&store.name))?;
        let played = || issue.rounds.iter().enumerate().filter(|(_, it)| !it.inputs.is_empty());
        for (step, round) in played().rev() {
            let round = played_as(outcome, &issue, step, round);
            cells = cells.saturating_sub(round.inputs.len() + ROUND_CELLS);
            kept.rounds.push(round);
        }
        kept.snapshots.extend(played().next_back().map(|(_, round)| snapshot(&issue, round)));
        next = issue.previous;
    }
    kept.rounds.reverse();
    kept.snapshots.reverse();
    let first = kept.rounds.iter().map(|round| round.target).min().unwrap_or(i64::MAX);
    head.archive.open(store, key, &mut series, first)?;
    Ok(Kept { actuals: series.inbox.versions, is_cut: next.is_some(), ..kept })
}

fn played_as(outcome: &Outcome, issue: &Issue, step: usize, round: &Round) -> Played<Vec<f64>> {
    let (plan, models) = (&outcome.plan, outcome.forecasts.models.names.len());
    let levels = match &round.levels[..] {
        [] => plan.bands.iter().map(|&band| plan.level_of(band)).collect(),
        levels => levels.to_vec(),
    };
    let mut inputs = vec![f64::NAN; levels.len() * models];
    for (by_number, by_slot) in inputs.chunks_mut(models).zip(round.inputs.chunks(round.models)) {
        // Another job may have added a model since.
        let known = issue.models.iter().zip(by_slot).filter(|(it, _)| (**it as usize) < models);
        known.for_each(|(&model, &input)| by_number[model as usize] = input);
    }
    let each_band = |&weight| std::iter::repeat_n(weight, plan.bands.len());
    Played {
        cutoff: issue.cutoff,
        target: round.target,
        step,
        levels,
        row_weights: round.row_weights.iter().flat_map(each_band).collect(),
        inputs,
        outputs: round.outputs.clone(),
    }
}

/// What a trace would have noted at an issue whose last round this is, but for the scores.
fn snapshot(issue: &Issue, round: &Round) -> SeriesResult {
    let levels = round.corrections.iter().filter(|it| !it.is_nan()).count() as f64;
    let weight = |slot| round.weights.iter().skip(slot).step_by(round.models).sum::<f64>() / levels;
    SeriesResult {
        cutoff: Some(issue.cutoff),
        models: issue.models.iter().map(|&model| (model, Default::default())).collect(),
        latest_weights: (0..round.models).map(weight).collect(),
        outstanding: issue.outstanding as usize + issue.rounds.len(),
        ..SeriesResult::default()
    }
}
