//! `belated.simulate`.

use std::num::NonZero;

use belated::simulate::{Environment, Experiment, Pattern, Simulation};
use belated_tables::Workers;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use serde::Deserialize;

use crate::arrays::rows_of_any;
use crate::errors::{OptionError, Result};
use crate::keywords;
use crate::watch::watch;

/// The keywords, under the names of the command's flags.
#[derive(Deserialize)]
struct Keywords {
    experiment: Option<Experiment>,
    learner: Option<Vec<String>>,
    environment: Option<Vec<String>>,
    pattern: Option<Vec<Pattern>>,
    delay: Option<Vec<usize>>,
    lost: Option<f64>,
    dim: Option<usize>,
    comparator: Option<Vec<f64>>,
    rounds: Option<usize>,
    repeats: Option<usize>,
    seed: Option<u64>,
    threads: Option<NonZero<usize>>,
}

impl Keywords {
    /// What would be ignored.
    fn contradiction(&self, has_gradients: bool) -> Option<&'static str> {
        let makes_up = self.environment.is_some() || self.dim.is_some();
        let has_lists = self.learner.is_some() || self.pattern.is_some() || self.delay.is_some();
        if self.experiment.is_some()
            && (makes_up || has_lists || has_gradients || self.comparator.is_some())
        {
            Some("a named experiment takes only rounds=, repeats=, seed= and threads=")
        } else if has_gradients && (makes_up || self.rounds.is_some()) {
            Some("gradients= stands in place of environment=, dim= and rounds=")
        } else if self.lost.is_some()
            && !self.pattern.iter().flatten().any(|&it| it == Pattern::Lossy)
        {
            Some("lost= needs pattern=\"lossy\"")
        } else {
            None
        }
    }
}

/// Runs a simulation, and returns what the command prints with `--json`.
#[pyfunction]
pub fn simulate<'py>(
    keywords: &Bound<'py, PyDict>,
    gradients: Option<&Bound<PyAny>>,
    progress: &Bound<PyAny>,
) -> Result<Bound<'py, PyAny>> {
    let given: Keywords = keywords::read(keywords)?;
    if let Some(problem) = given.contradiction(gradients.is_some()) {
        return Err(OptionError::new_err(problem).into());
    }
    let base = given.experiment.map_or_else(Simulation::default, Experiment::simulation);
    let environments = match (gradients, given.environment) {
        (Some(gradients), _) => {
            let (gradients, dim) = rows_of_any(gradients, "gradients")?;
            vec![Environment::Given { dim, gradients: gradients.to_vec() }]
        }
        (_, Some(names)) => {
            names.iter().map(|name| name.parse()).collect::<belated::Result<_>>()?
        }
        _ => base.environments,
    };
    let simulation = Simulation {
        learners: given.learner.unwrap_or(base.learners),
        environments,
        patterns: given.pattern.unwrap_or(base.patterns),
        delays: given.delay.unwrap_or(base.delays),
        lost: given.lost.unwrap_or(base.lost),
        rounds: given.rounds.unwrap_or(base.rounds),
        dim: given.dim.unwrap_or(base.dim),
        repeats: given.repeats.unwrap_or(base.repeats),
        seed: given.seed.unwrap_or(base.seed),
        comparator: given.comparator,
        threads: given.threads,
        experiment: given.experiment,
    };
    let workers = Workers::default();
    workers.begin("simulating", simulation.steps());
    let work = || simulation.run_watched(|steps| workers.advance(steps).is_ok());
    Ok(pythonize::pythonize(keywords.py(), &watch(progress, &workers, usize::MAX, work)?)?)
}
