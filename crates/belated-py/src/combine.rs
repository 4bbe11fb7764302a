//! `belated.combine`.

use std::sync::Arc;

use belated_tables::{AS_OF, Summary, Workers};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::errors::{OptionError, Result};
use crate::keywords::{self, in_keywords};
use crate::loss::{self, Callables, PythonLoss};
use crate::report::Report;
use crate::table::Table;
use crate::watch::watch;

/// The command's options, read from keywords.
#[pyclass(frozen, module = "belated._native")]
pub struct Options(pub belated_tables::Options);

#[pymethods]
impl Options {
    #[new]
    fn new(keywords: &Bound<PyDict>) -> Result<Self> {
        let options: belated_tables::Options = keywords::read(keywords)?;
        if options.sheet.is_some() || options.delimiter.is_some() {
            let problem =
                "sheet= and delimiter= are for the command's files; a frame is read already";
            return Err(OptionError::new_err(problem).into());
        }
        Ok(Self(options))
    }

    /// The names of the columns with a role.
    #[getter]
    fn roles(&self) -> Result<Roles> {
        let options = &self.0;
        let mut keys = options.read_options()?.landmarks;
        let [time, _, target] = keys.last_chunk().cloned().unwrap_or_default();
        keys.pop();
        keys.extend(
            [options.quantile_col.as_deref().unwrap_or("quantile"), AS_OF].map(String::from),
        );
        keys.extend([&options.pool_by, &options.weight_col].into_iter().flatten().cloned());
        Ok(Roles(keys, time, target))
    }
}

/// The columns that say what a row is about; among them, the target time; and the actual.
#[derive(IntoPyObject)]
struct Roles(Vec<String>, String, String);

/// Combines a table of forecasts.
#[pyfunction]
pub fn combine(
    forecasts: &Table,
    actuals: Option<&Table>,
    options: &Options,
    loss: Option<Callables>,
    progress: &Bound<PyAny>,
) -> Result<Outcome> {
    let (forecasts, actuals, options) = (&forecasts.0, actuals.map(|it| &it.0), &options.0);
    if let Some(loss) = loss {
        let work = |loss, workers: &_| {
            let options = belated_tables::Options { custom_loss: Some(loss), ..options.clone() };
            belated_tables::combine(forecasts.clone(), actuals.cloned(), &options, workers)
        };
        return loss::under(loss, progress, work).map(|(it, loss)| Outcome(it, Some(loss)));
    }
    let cells =
        [Some(forecasts), actuals].into_iter().flatten().map(|it| it.rows() * it.names.len());
    let workers = Workers::new(options.threads);
    let work = || belated_tables::combine(forecasts.clone(), actuals.cloned(), options, &workers);
    watch(progress, &workers, cells.sum(), work).map(Outcome::from)
}

/// What a job gives back, which `belated.Result` turns into frames.
#[pyclass(frozen, module = "belated._native")]
pub struct Outcome(pub belated_tables::Outcome, Option<Arc<PythonLoss>>);

impl From<belated_tables::Outcome> for Outcome {
    fn from(outcome: belated_tables::Outcome) -> Self {
        Self(outcome, None)
    }
}

#[pymethods]
impl Outcome {
    /// The columns that the input gains.
    fn added(&self) -> Table {
        Table(self.0.added.clone())
    }

    /// The input's key columns, how many rows each input row has, and the other columns. A backtest
    /// that kept no weights is played again.
    fn weights(&self, progress: &Bound<PyAny>) -> Result<Option<(Vec<usize>, usize, Table)>> {
        let belated_tables::Outcome { forecasts, plan, summary, .. } = &self.0;
        let weights = match self.0.weights()? {
            Some(kept) => kept,
            None if summary.state.is_some() => return Ok(None),
            None => self.again(progress, |workers| self.0.replay_weights(workers))?,
        };
        let own = forecasts.models.names.len() + 1 + usize::from(plan.bands.len() > 1);
        let (keys, rest) = self.split_keys(weights.names.len() - own, weights);
        Ok(Some((keys, plan.bands.len(), rest)))
    }

    /// The input's id columns, an input row for each certificate, and the other columns.
    fn certificates(&self) -> (Vec<usize>, Vec<u32>, Table) {
        let belated_tables::Outcome { forecasts, series, .. } = &self.0;
        let mut certified: Vec<_> =
            (0..series.len()).filter(|&at| series[at].certificate.is_some()).collect();
        certified.sort_by_key(|&at| forecasts.series.key(at));
        let rows = certified.into_iter().map(|at| forecasts.rows(at)[0]).collect();
        let (keys, rest) = self.split_keys(forecasts.series.columns.len(), self.0.certificates());
        (keys, rows, rest)
    }

    /// The ranking.
    fn scores(&self) -> Table {
        Table(self.0.scores())
    }

    /// What the command prints with `--json`.
    fn summary<'py>(&self, py: Python<'py>) -> Result<Bound<'py, PyAny>> {
        fields(py, &self.0.summary)
    }

    /// The report.
    fn report(
        &self,
        brief: bool,
        series: Option<String>,
        progress: &Bound<PyAny>,
    ) -> Result<Report> {
        self.again(progress, |workers| Report::new(&self.0, None, (brief, series), workers))
    }

    /// What the user should probably change.
    fn warnings(&self) -> Vec<String> {
        self.0.summary.warnings.iter().map(|warning| in_keywords(warning)).collect()
    }

    /// What the command prints.
    fn __str__(&self) -> String {
        in_keywords(self.0.summary.to_string().trim_end())
    }
}

/// A summary as a dict, which speaks of keywords where the command's speaks of flags.
pub fn fields<'py>(py: Python<'py>, summary: &Summary) -> Result<Bound<'py, PyAny>> {
    let mut summary = summary.clone();
    for text in summary.warnings.iter_mut().chain([&mut summary.time_rule]) {
        *text = in_keywords(text);
    }
    Ok(pythonize::pythonize(py, &summary)?)
}

impl Outcome {
    /// Does `work` that goes over the job again.
    fn again<T: Send>(
        &self,
        progress: &Bound<PyAny>,
        work: impl FnOnce(&Workers) -> belated_tables::Result<T> + Send,
    ) -> Result<T> {
        let (table, workers) = (&self.0.forecasts.table, Workers::new(self.0.plan.threads));
        match &self.1 {
            Some(loss) => loss.run(progress.py(), work),
            None => watch(progress, &workers, table.rows() * table.names.len(), || work(&workers)),
        }
    }

    /// Trades a table's first columns for their places in the input, where they have the caller's
    /// own types.
    fn split_keys(&self, count: usize, mut table: belated_tables::Table) -> (Vec<usize>, Table) {
        table.columns.drain(..count);
        let keys = table.names.drain(..count).filter_map(|name| self.0.forecasts.table.find(&name));
        (keys.collect(), Table(table))
    }
}
