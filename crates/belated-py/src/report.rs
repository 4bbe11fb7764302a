//! A job's report, which `to_html` writes and `plot` draws.

use std::path::PathBuf;

use belated_tables::error::quoted;
use belated_tables::report::{self, Size};
use belated_tables::{Combiner, Error, Outcome, Workers};
use pyo3::prelude::*;

use crate::errors::Result;
use crate::keywords::in_keywords;

#[pyclass(frozen, module = "belated._native")]
pub struct Report(report::Report);

impl Report {
    /// The report of all series or of one. A `brief` one is for a notebook.
    pub fn new(
        outcome: &Outcome,
        state: Option<&Combiner>,
        (brief, series): (bool, Option<String>),
        workers: &Workers,
    ) -> belated_tables::Result<Self> {
        let ids = &outcome.forecasts.series;
        let has_rounds = |at: usize| outcome.series[at].counts.rounds > 0;
        let size = match series {
            Some(id) => (0..ids.len())
                .find(|&at| ids.label(at) == id && has_rounds(at))
                .map(Size::of_series)
                .ok_or_else(|| Error::Usage(format!("no series {} has forecasts", quoted(&id))))?,
            None if brief => Size::BRIEF,
            None => Size::FULL,
        };
        report::Report::new(outcome, state, size, workers).map(Self::from)
    }
}

impl From<report::Report> for Report {
    fn from(mut report: report::Report) -> Self {
        report.reword(in_keywords);
        Self(report)
    }
}

#[pymethods]
impl Report {
    /// The data that the page draws.
    fn json(&self, py: Python) -> String {
        py.detach(|| self.0.to_json())
    }

    fn html(&self, py: Python) -> String {
        py.detach(|| self.0.to_html())
    }

    fn write(&self, py: Python, path: PathBuf) -> Result<()> {
        Ok(py.detach(|| {
            let mut file = report::stage(&path)?;
            self.0.write(&mut file).and_then(|()| file.commit())
        })?)
    }
}
