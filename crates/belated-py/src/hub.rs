//! `belated.hub`.

use std::path::PathBuf;

use belated_tables::Workers;
use belated_tables::hub::HubOptions;
use belated_tables::paths::refuse_overlap;
use belated_tables::report::{self, Size};
use belated_tables::write::{Staged, write_table};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::errors::Result;
use crate::keywords::{self, in_keywords};
use crate::report::Report;
use crate::table::Table;
use crate::watch::{WORTH_WATCHING, watch};

/// Replays a hub, or makes a round's submission.
#[pyfunction]
pub fn hub(folder: PathBuf, keywords: &Bound<PyDict>, progress: &Bound<PyAny>) -> Result<Hub> {
    let options: HubOptions = keywords::read(keywords)?;
    let workers = Workers::new(options.threads);
    let work = || belated_tables::hub::hub(&folder, &options, &workers);
    let mut found = watch(progress, &workers, WORTH_WATCHING, work)?;
    found.summary.warnings.iter_mut().for_each(|warning| *warning = in_keywords(warning));
    Ok(Hub(found))
}

/// What a hub's job gives back, which `belated.HubResult` turns into frames.
#[pyclass(frozen, module = "belated._native")]
pub struct Hub(belated_tables::hub::Hub);

#[pymethods]
impl Hub {
    /// The forecasts, the scores, who was left out, and the weights if they were kept.
    fn tables(&self) -> (Table, Table, Table, Option<Table>) {
        let belated_tables::hub::Hub { forecasts, weights, summary, .. } = &self.0;
        let (scores, left_out) = (Table(summary.scores()), Table(summary.left_out_table()));
        (Table(forecasts.clone()), scores, left_out, weights.clone().map(Table))
    }

    /// What the command prints with `--json`.
    fn summary<'py>(&self, py: Python<'py>) -> Result<Bound<'py, PyAny>> {
        Ok(pythonize::pythonize(py, &self.0.summary)?)
    }

    /// The report of every target, or of one series of the largest target.
    fn report(
        &self,
        brief: bool,
        series: Option<String>,
        progress: &Bound<PyAny>,
    ) -> Result<Report> {
        let (workers, size) = (Workers::default(), if brief { Size::BRIEF } else { Size::FULL });
        watch(progress, &workers, WORTH_WATCHING, || match self.0.by_size().first() {
            Some((_, first)) if series.is_some() => {
                Report::new(first, None, (brief, series), &workers)
            }
            _ => report::Report::of_hub(&self.0, size, &workers).map(Report::from),
        })
    }

    /// Writes the forecasts as the command's `-o` does, and returns the file's path.
    fn write(&self, py: Python, path: PathBuf) -> Result<PathBuf> {
        let write = || -> belated_tables::Result<_> {
            let submission = self.0.summary.submission.as_ref();
            let path = submission.map(|it| it.destination(&path)).transpose()?.unwrap_or(path);
            refuse_overlap(self.0.inputs.iter().map(PathBuf::as_path), [&*path])?;
            let mut file = Staged::create(&path)?;
            write_table(&self.0.forecasts, &mut file, &Workers::default())?;
            file.commit().map(|()| path)
        };
        Ok(py.detach(write)?)
    }

    /// What the command prints.
    fn __str__(&self) -> String {
        in_keywords(self.0.summary.to_string().trim_end())
    }
}
