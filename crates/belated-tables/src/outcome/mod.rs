//! What a job gives back.

mod hindsight;
mod summary;
mod text;

use std::sync::Arc;

use arrow_array::{Array, ArrayRef, Float64Array, StringArray, UInt32Array, UInt64Array};

pub use hindsight::SeriesMix;
pub use summary::{CertificateTotals, IntervalScore, Kind, Score, Summary};
pub(crate) use summary::{Facts, TIE};
pub(crate) use text::{and, names, paragraph};
pub use text::{counted, grouped, printable, significant, wrapped};

use crate::driver::{Job, SeriesResult, Sink};
use crate::input::{Actuals, Forecasts};
use crate::{Options, Plan, Result, Table, Workers};

/// The combined forecasts, with their account.
#[derive(Debug)]
pub struct Outcome {
    /// The input, checked.
    pub forecasts: Forecasts,
    /// The actuals, checked.
    pub actuals: Actuals,
    /// What was done.
    pub plan: Plan,
    /// The columns that the input gains, in its row order: the point forecast first.
    pub added: Table,
    /// How each series did, by its number.
    pub series: Vec<SeriesResult>,
    /// Each series' best fixed mix, by its number, if it has a scored row. Empty unless
    /// [`Options::best_mix`] was set.
    pub best_mixes: Vec<Option<SeriesMix>>,
    /// How the whole table did.
    pub summary: Summary,
    /// Each model's weights and then the corrections, if they were kept.
    weights: Vec<ArrayRef>,
    /// A live job's table of forecasts, if it had no rows.
    pub(crate) header: Option<Table>,
}

impl Outcome {
    pub(crate) fn new(
        options: &Options,
        forecasts: Forecasts,
        actuals: Actuals,
        plan: Plan,
        series: Vec<SeriesResult>,
        sink: Sink,
        absent: usize,
    ) -> Self {
        let names = plan.outputs.iter().map(|band| band.column_name(options.ensemble_name()));
        let names = Sink::point_first(names);
        let (added, weights) = sink.finish();
        let empty_rows =
            (0..forecasts.table.rows()).filter(|&row| added.iter().all(|it| it.is_null(row)));
        let empty_rows = if added[0].null_count() > 0 { empty_rows.count() } else { 0 };
        let summary =
            Summary::new(options, &forecasts, &actuals, &plan, &series, absent, empty_rows);
        Self {
            forecasts,
            actuals,
            plan,
            added: Table::new("result", names.into_iter().zip(added)),
            series,
            best_mixes: Vec::new(),
            summary,
            weights,
            header: None,
        }
    }

    /// The input with the combined forecast added.
    pub fn table(&self) -> Table {
        let mut table = self.header.as_ref().unwrap_or(&self.forecasts.table).clone();
        self.added
            .names
            .iter()
            .zip(&self.added.columns)
            .for_each(|(name, it)| table.push(name, it.clone()));
        table
    }

    /// For each row, and each level where the models give intervals: its keys, every model's weight
    /// and the correction. The forecast is the weighted sum of the models plus the correction.
    /// `None` unless [`Options::keep_weights`] was set.
    pub fn weights(&self) -> Result<Option<Table>> {
        (!self.weights.is_empty()).then(|| self.weight_table(&self.weights)).transpose()
    }

    /// The table of [`weights`](Self::weights) for a backtest that kept none, by playing it again.
    pub fn replay_weights(&self, workers: &Workers) -> Result<Table> {
        let Self { forecasts, actuals, plan, .. } = self;
        let sink = Sink::new(plan, forecasts.table.rows(), Some(forecasts.models.names.len()));
        Job { forecasts, actuals, plan, sink: &sink, workers, live: None }.run()?;
        let (added, weights) = sink.finish();
        // The columns may be the caller's own memory.
        if added != self.added.columns {
            return Err(forecasts.table.place().error(
                "has been changed since it was combined; combine it again, or set keep_weights",
            ));
        }
        self.weight_table(&weights)
    }

    fn weight_table(&self, columns: &[ArrayRef]) -> Result<Table> {
        let (weights, corrections) = (&columns[..columns.len() - 1], &columns[columns.len() - 1]);
        let Forecasts { table: input, layout, models, .. } = &self.forecasts;
        let keys = layout
            .ids
            .iter()
            .copied()
            .chain([layout.cutoff, layout.time, layout.level].into_iter().flatten());
        let mut table = Table::new(
            "weights",
            keys.map(|at| (input.names[at].clone(), input.columns[at].clone())),
        );
        if let bands @ [_, _, ..] = &self.plan.bands[..] {
            let rows =
                (0..input.rows() as u32).flat_map(|row| std::iter::repeat_n(row, bands.len()));
            let rows = UInt32Array::from_iter_values(rows);
            for column in &mut table.columns {
                *column = arrow_select::take::take(column, &rows, None)
                    .map_err(|error| input.place().error(error.to_string()))?;
            }
            let levels = bands.iter().map(|band| band.level()).cycle().take(rows.len());
            table.push("quantile", Arc::new(Float64Array::from_iter_values(levels)));
        }
        models
            .names
            .iter()
            .zip(weights)
            .for_each(|(name, column)| table.push(name, column.clone()));
        let taken = table.find("correction").is_some();
        table.push(
            if taken { format!("{}-correction", self.summary.name) } else { "correction".into() },
            corrections.clone(),
        );
        Ok(table)
    }

    /// A row for each series that has a scored round, in the order of their ids: the `model` that
    /// it is compared with, the `rows` and the ensemble's `loss` where that model took part, and
    /// `excess_loss <= regret <= bound`.
    pub fn certificates(&self) -> Table {
        let ids = &self.forecasts.series;
        let mut series = ids.sorted();
        series.retain(|&at| self.series[at].certificate.is_some());
        let all: Vec<_> = series.iter().filter_map(|&at| self.series[at].certificate).collect();
        let mut table = Table::new("certificates", ids.to_columns(&series));
        table.push(
            "model",
            texts(all.iter().map(|it| &self.forecasts.models.names[it.model as usize][..])),
        );
        table.push("rows", numbers(all.iter().map(|it| Some(it.tally.rows))));
        table.push("loss", numbers(all.iter().map(|it| Some(it.tally.ours))));
        table.push("excess_loss", numbers(all.iter().map(|it| Some(it.excess_loss))));
        table.push("regret", numbers(all.iter().map(|it| Some(it.regret))));
        table.push("bound", numbers(all.iter().map(|it| it.bound)));
        table
    }

    /// The summary's ranking as a table, and then the rivals in hindsight if they were found.
    pub fn scores(&self) -> Table {
        self.summary.score_table()
    }
}

impl Summary {
    /// The table of [`Outcome::scores`].
    pub fn score_table(&self) -> Table {
        let Self { scores, hindsight, .. } = self;
        let scores: Vec<_> = scores.iter().chain(hindsight).collect();
        let mut table = Table::new("scores", []);
        table.push("name", texts(scores.iter().map(|it| &it.name[..])));
        table.push("kind", texts(scores.iter().map(|it| it.kind.name())));
        table.push("rows", numbers(scores.iter().map(|it| Some(it.rows))));
        table.push("loss", numbers(scores.iter().map(|it| it.loss)));
        table.push("ensemble_loss", numbers(scores.iter().map(|it| it.ensemble_loss)));
        table.push("ratio", numbers(scores.iter().map(|it| it.ratio)));
        table.push(
            "series_won",
            Arc::new(scores.iter().map(|it| it.series_won).collect::<UInt64Array>()),
        );
        table.push("weight", numbers(scores.iter().map(|it| it.weight)));
        if !hindsight.is_empty() {
            table.push("mix_weight", numbers(scores.iter().map(|it| it.mix_weight)));
        }
        table
    }
}

fn numbers(values: impl Iterator<Item = Option<f64>>) -> ArrayRef {
    Arc::new(values.collect::<Float64Array>())
}

fn texts<'a>(values: impl Iterator<Item = &'a str>) -> ArrayRef {
    Arc::new(values.map(Some).collect::<StringArray>())
}
