//! `belated.Combiner`.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use belated_tables::state::Query;
use belated_tables::{Batch, Workers};
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::combine::{Options, Outcome};
use crate::errors::Result;
use crate::keywords::in_keywords;
use crate::report::Report;
use crate::table::Table;
use crate::watch::{WORTH_WATCHING, watch};

/// Reading and writing a series costs about as much as combining this many cells.
const CELLS_OF_A_SERIES: usize = 1000;

/// A state in a file or in memory. Threads take turns at it.
#[pyclass(frozen, module = "belated._native")]
pub struct Combiner(Mutex<belated_tables::Combiner>);

impl Combiner {
    /// Waits for the state, and so must be called with the interpreter free.
    fn with<T>(&self, work: impl FnOnce(&mut belated_tables::Combiner) -> T) -> T {
        work(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

/// An account as `--json` gives it, and as it is printed.
type Account<'py> = (Bound<'py, PyAny>, String);

fn account<'py>(py: Python<'py>, it: &(impl serde::Serialize + ToString)) -> Result<Account<'py>> {
    Ok((pythonize::pythonize(py, it)?, in_keywords(it.to_string().trim_end())))
}

#[pymethods]
impl Combiner {
    #[new]
    fn new(py: Python, path: Option<PathBuf>, options: &Options) -> Result<Self> {
        let combiner = py.detach(|| match path {
            Some(path) => belated_tables::Combiner::open(&path, options.0.clone()),
            None => belated_tables::Combiner::in_memory(options.0.clone()),
        });
        Ok(Self(combiner?.into()))
    }

    #[staticmethod]
    fn from_bytes(py: Python, bytes: &[u8]) -> Result<Self> {
        Ok(Self(py.detach(|| belated_tables::Combiner::from_bytes(bytes))?.into()))
    }

    fn to_bytes<'py>(&self, py: Python<'py>) -> Result<Bound<'py, PyBytes>> {
        Ok(PyBytes::new(py, &py.detach(|| self.with(|it| it.to_bytes()))?))
    }

    fn save(&self, py: Python, path: PathBuf) -> Result<()> {
        Ok(py.detach(|| self.with(|it| it.save(&path)))?)
    }

    fn path(&self, py: Python) -> Option<PathBuf> {
        py.detach(|| self.with(|it| it.path().map(Path::to_owned)))
    }

    /// The options in force: those given, completed by the state's.
    fn options(&self, py: Python) -> Result<Options> {
        Ok(Options(py.detach(|| self.with(|it| it.options()))?))
    }

    /// Runs one job. Of `call`, only the cutoff and the threads are used.
    fn run(
        &self,
        forecasts: Option<&Table>,
        actuals: Option<&Table>,
        call: &Options,
        reissue: bool,
        progress: &Bound<PyAny>,
    ) -> Result<Outcome> {
        let [forecasts, actuals] = [forecasts, actuals].map(|table| Some(table?.0.clone()));
        let rows = [&forecasts, &actuals].into_iter().flatten().map(|table| table.rows()).max();
        let cells = rows.map_or(WORTH_WATCHING, |rows| rows.saturating_mul(CELLS_OF_A_SERIES));
        let batch = Batch { forecasts, actuals, cutoff: call.0.cutoff.clone(), reissue };
        let workers = Workers::new(call.0.threads);
        watch(progress, &workers, cells, || self.with(|it| it.run(batch, &workers)))
            .map(Outcome::from)
    }

    /// Every series' certificate, with its id as text.
    fn certificates(&self, call: &Options, progress: &Bound<PyAny>) -> Result<Table> {
        Ok(Table(self.run(None, None, call, false, progress)?.0.certificates()))
    }

    /// The report of all that the state has issued.
    fn report(
        &self,
        brief: bool,
        series: Option<String>,
        progress: &Bound<PyAny>,
    ) -> Result<Report> {
        let workers = Workers::default();
        let of_state = |it: &mut belated_tables::Combiner| {
            Report::new(&it.report(&workers)?, Some(it), (brief, series), &workers)
        };
        watch(progress, &workers, WORTH_WATCHING, || self.with(of_state))
    }

    fn explain<'py>(
        &self,
        py: Python<'py>,
        id: Vec<String>,
        cutoff: Option<String>,
        time: Option<String>,
    ) -> Result<Account<'py>> {
        account(py, &py.detach(|| self.with(|it| it.explain(&Query { id, cutoff, time })))?)
    }

    fn overview<'py>(&self, call: &Options, progress: &Bound<'py, PyAny>) -> Result<Account<'py>> {
        let workers = Workers::new(call.0.threads);
        let work = || self.with(|it| it.overview(&workers));
        account(progress.py(), &watch(progress, &workers, WORTH_WATCHING, work)?)
    }
}
