//! `belated.simulate`.

use belated::simulate::{Environment, Results};
use belated_tables::simulation::{SimulationOptions, Summary};
use belated_tables::{Workers, report};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::arrays::rows_of_any;
use crate::errors::Result;
use crate::keywords;
use crate::report::Report;
use crate::watch::watch;

/// Runs a simulation.
#[pyfunction]
pub fn simulate(
    keywords: &Bound<PyDict>,
    gradients: Option<&Bound<PyAny>>,
    progress: &Bound<PyAny>,
) -> Result<Simulated> {
    let options: SimulationOptions = keywords::read(keywords)?;
    let given = gradients.map(|it| rows_of_any(it, "gradients")).transpose()?;
    let given = given.map(|(rows, dim)| Environment::Given { dim, gradients: rows.to_vec() });
    let (simulation, workers) = (options.simulation(given)?, Workers::default());
    watch(progress, &workers, usize::MAX, || {
        belated_tables::simulation::simulate(&simulation, &workers)
    })
    .map(Simulated)
}

/// What a simulation gives back, which `belated.Simulation` presents.
#[pyclass(frozen, module = "belated._native")]
pub struct Simulated(Results);

#[pymethods]
impl Simulated {
    /// What the command prints with `--json`.
    fn fields<'py>(&self, py: Python<'py>) -> Result<Bound<'py, PyAny>> {
        Ok(pythonize::pythonize(py, &self.0)?)
    }

    fn report(&self) -> Report {
        report::Report::of_simulation(&self.0).into()
    }

    /// What the command prints.
    fn __str__(&self) -> String {
        Summary(&self.0).to_string()
    }
}
