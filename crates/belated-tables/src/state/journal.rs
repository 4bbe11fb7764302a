//! Forecasts as they were issued, from which a repeated job is answered and a forecast explained.

use belated::ensemble::is_present;
use serde::{Deserialize, Serialize};

use crate::Plan;
use crate::driver::{Accounts, Sink};
use crate::input::{Actual, Forecasts};

/// One issue of one series.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Issue {
    pub cutoff: i64,
    /// The time under which the series' issue before it is filed.
    pub previous: Option<i64>,
    /// The number of the model in each position. A round may have only the first few.
    pub models: Vec<u32>,
    /// How many of the series' rounds had an actual by then, and how many were waiting.
    pub answered: u64,
    pub outstanding: u64,
    /// The actual of the latest target that was known.
    pub latest: Option<Actual>,
    /// Ordered by target.
    pub rounds: Vec<Round>,
}

/// One target of an issue. Where no model had a forecast, it has no inputs and no result.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Round {
    pub target: i64,
    /// How many times it has been replaced.
    pub reissued: u32,
    /// How many models had joined its series.
    pub models: usize,
    /// Each row's level and weight, where the table has such columns.
    pub levels: Vec<f64>,
    pub row_weights: Vec<f64>,
    /// By row, band and model.
    pub inputs: Vec<f64>,
    /// By row and output column.
    pub outputs: Vec<f64>,
    /// By level and model.
    pub weights: Vec<f64>,
    /// By level.
    pub corrections: Vec<f64>,
}

/// The time under which a row's issue is filed. Under `--delay` a cutoff depends on the rows before,
/// so there it is the target.
pub(super) fn filed_under(forecasts: &Forecasts, plan: &Plan, row: u32) -> i64 {
    let times = if plan.is_one_step { &forecasts.targets.values } else { &forecasts.cutoffs };
    times[row as usize]
}

impl Issue {
    /// The position of a target's round, or else where it belongs.
    pub fn find(&self, target: i64) -> Result<usize, usize> {
        self.rounds.binary_search_by_key(&target, |round| round.target)
    }
}

impl Round {
    /// A round of these rows that has neither inputs nor a result yet.
    pub(super) fn new(forecasts: &Forecasts, rows: &[u32]) -> Self {
        let each = || rows.iter().map(|&row| row as usize);
        let weight = |row| Some(forecasts.row_weights.as_ref()?.get(row));
        Self {
            target: forecasts.targets.values[rows[0] as usize],
            levels: each().filter_map(|row| forecasts.level(row)).collect(),
            row_weights: each().filter_map(weight).collect(),
            ..Self::default()
        }
    }

    /// The first of these rows that is not what the round was made from. `models` is its issue's.
    pub(super) fn first_difference(
        &self,
        forecasts: &Forecasts,
        plan: &Plan,
        rows: &[u32],
        models: &[u32],
    ) -> Option<u32> {
        let own = Self::new(forecasts, rows);
        if own.levels != self.levels || own.row_weights != self.row_weights {
            return Some(rows[0]);
        }
        let present = |value: f64| is_present(value).then_some(value);
        let mut saved = self.inputs.chunks(self.models.max(1));
        rows.iter().copied().find(|&row| {
            plan.inputs().any(|band| {
                let given =
                    |model: usize| present(forecasts.models.column(model, band)?.get(row as usize));
                let saved = saved.next().unwrap_or_default().iter().map(|&value| present(value));
                let count = (0..forecasts.models.names.len()).filter_map(given).count();
                count != saved.clone().flatten().count()
                    || saved.zip(models).any(|(value, &model)| value != given(model as usize))
            })
        })
    }

    /// Gives these rows the result that the round had.
    pub(super) fn repeat(&self, plan: &Plan, rows: &[u32], models: &[u32], sink: &Sink) {
        for (&row, outputs) in rows.iter().zip(self.outputs.chunks(sink.outputs.len())) {
            sink.outputs.iter().zip(outputs).for_each(|(column, &it)| column.set(row as usize, it));
        }
        let levels = self.weights.chunks(self.models.max(1)).zip(&self.corrections);
        let mut accounts = Accounts::new(sink, plan);
        for (level, (weights, &correction)) in levels.enumerate() {
            accounts.put(rows, level, models, weights, correction);
        }
    }
}
