//! `belated.replay`.

use belated::{Delay, ReplayOptions};
use belated_tables::Workers;
use numpy::PyArray1;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::arrays::{Matrix, matrix, optional, rows, vector};
use crate::errors::{DataError, Result};
use crate::learner::{Certificate, Learner, Ticket};
use crate::watch::watch;

/// One delay for all rounds, or one for each.
#[derive(IntoPyObject)]
pub enum Delays {
    Constant(usize),
    PerRound(Vec<Option<usize>>),
}

impl Delays {
    /// None, NaN and infinity stand for a gradient that never arrives.
    pub fn read(delay: &Bound<PyAny>) -> Result<Self> {
        let is_list = delay.len().is_ok();
        let whole = |&value: &f64| match value {
            _ if is_list && (value.is_nan() || value == f64::INFINITY) => Ok(None),
            _ if value >= 0.0 && value.fract() == 0.0 => Ok(Some(value as usize)),
            _ => Err(DataError::new_err(format!(
                "a delay is {value}, but must be a whole number of rounds, and not negative"
            ))),
        };
        let delays: Vec<_> = vector(delay, "delay")?.iter().map(whole).collect::<PyResult<_>>()?;
        Ok(match delays[..] {
            [Some(all)] if !is_list => Self::Constant(all),
            _ => Self::PerRound(delays),
        })
    }

    pub fn view(&self) -> Delay<'_> {
        match self {
            Self::Constant(delay) => Delay::Constant(*delay),
            Self::PerRound(delays) => Delay::PerRound(delays),
        }
    }
}

/// The delays of a run, checked: a number, or a list with None for never.
#[pyfunction]
pub fn delays(delay: &Bound<PyAny>, rounds: usize) -> Result<Delays> {
    match Delays::read(delay)? {
        Delays::PerRound(delays) if delays.len() != rounds => {
            let (name, found) = ("list of delays", delays.len());
            Err(belated::Error::Length { name, expected: rounds, found }.into())
        }
        fitting => Ok(fitting),
    }
}

/// The fields of `belated.Replay`.
#[derive(IntoPyObject)]
pub struct Replay<'py> {
    plays: Matrix<'py>,
    certificate: Certificate,
    curve: Bound<'py, PyDict>,
    lost: Vec<Ticket>,
}

/// Replays arrays. A callable hint is not consulted.
#[pyfunction]
#[allow(clippy::too_many_arguments)]
pub fn replay<'py>(
    learner: &mut Learner,
    gradients: &Bound<'py, PyAny>,
    delay: &Bound<PyAny>,
    hints: Option<&Bound<PyAny>>,
    confidences: Option<&Bound<PyAny>>,
    comparator: Option<&Bound<PyAny>>,
    checkpoints: usize,
    progress: &Bound<PyAny>,
) -> Result<Replay<'py>> {
    let (py, state) = (gradients.py(), &mut learner.state);
    let dim = state.learner.dim();
    let (gradients, delays) = (rows(gradients, "gradients", dim)?, Delays::read(delay)?);
    let hints = hints.map(|hints| rows(hints, "hints", dim)).transpose()?;
    let confidences = confidences.map(|it| rows(it, "confidences", dim)).transpose()?;
    let comparator = optional(comparator, "comparator")?;

    // A copy plays, so that an interrupted call leaves the learner as it was.
    let (mut copy, cells) = (state.learner.clone(), gradients.len());
    let options = ReplayOptions {
        hints: hints.as_deref(),
        confidences: confidences.as_deref(),
        comparator: comparator.as_deref(),
        checkpoints,
        discard_plays: false,
    };
    let workers = Workers::default();
    workers.begin("replaying", cells / dim);
    let proceed = |rounds| workers.advance(rounds).is_ok();
    let work = || belated::replay_watched(&mut copy, &gradients, delays.view(), &options, proceed);
    let run = watch(progress, &workers, cells, work)?;
    state.learner = copy;

    let curve = PyDict::new(py);
    let column = |of: fn(&belated::Checkpoint) -> Option<f64>| {
        PyArray1::from_iter(py, run.curve.iter().map(|at| of(at).unwrap_or(f64::NAN)))
    };
    curve.set_item("round", PyArray1::from_iter(py, run.curve.iter().map(|at| at.round as i64)))?;
    curve.set_item("regret", column(|at| Some(at.regret)))?;
    curve.set_item("bound", column(|at| at.bound))?;
    curve.set_item("measured", column(|at| at.measured))?;
    Ok(Replay {
        plays: matrix(py, run.plays, dim)?,
        certificate: Certificate(run.certificate),
        curve,
        lost: run.lost.into_iter().map(|round| state.ticket(round)).collect(),
    })
}
