//! `belated.theory`.

use arrow_buffer::ScalarBuffer;
use belated::geometry::{AnyGeometry, DualNorm, Geometry as _};
use belated::optimistic::AnyOptimistic;
use belated::theory::{self, ConstantDelay, FtrlRun, OmdRun};
use belated::{Error, Recipe};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::arrays::{Matrix, matrix, rows, rows_of_any, vector};
use crate::errors::{OptionError, Result};
use crate::learner::{Learner, recipe};
use crate::replay::Delays;

/// The Huber function: `m * (p - m / 2)` with `m = min(p, q)`.
///
/// Examples:
///     >>> belated.theory.huber(3.0, 1.0)
///     2.5
#[pyfunction]
pub fn huber(p: f64, q: f64) -> f64 {
    belated::huber(p, q)
}

/// The sum of `<gradient, play - comparator>` over the rows.
///
/// Examples:
///     >>> belated.theory.regret([[0.0, 1.0]], [[0.5, 0.5]], [1.0, 0.0])
///     0.5
#[pyfunction]
pub fn regret(
    gradients: &Bound<PyAny>,
    plays: &Bound<PyAny>,
    comparator: &Bound<PyAny>,
) -> Result<f64> {
    let u = vector(comparator, "comparator")?;
    let (gradients, plays) =
        (rows(gradients, "gradients", u.len())?, rows(plays, "plays", u.len())?);
    Ok(comparator.py().detach(|| theory::regret(&gradients, &plays, &u))?)
}

/// Turns a delay into bad hints: each of `hints` (or zero), less the earlier gradients that are
/// still outstanding. On them, an undelayed optimistic learner plays what the delayed one plays.
///
/// Examples:
///     >>> belated.theory.hints_for_delay([1.0, 2.0, 4.0], delay=2).ravel().tolist()
///     [-0.0, -1.0, -3.0]
#[pyfunction]
#[pyo3(signature = (gradients, delay, hints=None))]
pub fn hints_for_delay<'py>(
    gradients: &Bound<'py, PyAny>,
    delay: &Bound<PyAny>,
    hints: Option<&Bound<PyAny>>,
) -> Result<Matrix<'py>> {
    let (py, (gradients, dim), delays) =
        (gradients.py(), rows_of_any(gradients, "gradients")?, Delays::read(delay)?);
    let hints = hints.map(|hints| rows(hints, "hints", dim)).transpose()?;
    matrix(
        py,
        py.detach(|| theory::hints_for_delay(dim, &gradients, delays.view(), hints.as_deref()))?,
        dim,
    )
}

/// A clairvoyant's hints: the sum of the outstanding gradients, each round's own included.
///
/// Examples:
///     >>> belated.theory.exact_hints([1.0, 2.0, 4.0], delay=1).ravel().tolist()
///     [1.0, 3.0, 6.0]
#[pyfunction]
pub fn exact_hints<'py>(
    gradients: &Bound<'py, PyAny>,
    delay: &Bound<PyAny>,
) -> Result<Matrix<'py>> {
    let (py, (gradients, dim), delays) =
        (gradients.py(), rows_of_any(gradients, "gradients")?, Delays::read(delay)?);
    matrix(py, py.detach(|| theory::exact_hints(dim, &gradients, delays.view()))?, dim)
}

/// A domain with its regulariser, on which the algorithms and bounds are stated.
///
/// Arrays have a row for each round. `lambdas` are inverse step sizes that never fall: one for each
/// round, or a single number. Names and numbering are those of Orabona, *Better Optimistic Bounds
/// and Delays as Bad Hints*.
///
/// Args:
///     name: entropy, simplex, ball, box, pnorm or unconstrained.
///     dim: The number of coordinates.
///     **options: `radius`, `lower`, `upper`, `p` and `centred`, as for a `Learner`.
///
/// Examples:
///     Three plays of 0 against gradients of 1 have a regret of 3, so equation (2) needs its last
///     term:
///
///     >>> interval = belated.theory.Geometry("box", dim=1)
///     >>> bounds = interval.delay_bounds([1, 1, 1], delay=2, lambdas=2, comparator=[-1])
///     >>> bounds["equation_2"], bounds["equation_2_uncorrected"]
///     (3.25, 2.5)
#[pyclass(frozen, module = "belated.theory")]
pub struct Geometry {
    recipe: Recipe,
    domain: AnyGeometry,
}

const OPTIONS: [&str; 5] = ["radius", "lower", "upper", "p", "centred"];

#[pymethods]
impl Geometry {
    #[new]
    #[pyo3(signature = (name, dim, **options))]
    fn new(name: &str, dim: &Bound<PyAny>, options: Option<&Bound<PyDict>>) -> Result<Self> {
        let mut given = options.into_iter().flatten().map(|(name, _)| name.to_string());
        if let Some(name) = given.find(|name| !OPTIONS.contains(&&name[..])) {
            return Err(Error::UnknownName { kind: "option", name, choices: &OPTIONS }.into());
        }
        let recipe = Recipe { geometry: Some(name.parse()?), ..recipe("ftrl", dim, options)? };
        // A learner on it refuses the options that the geometry would ignore.
        Recipe { lambda: Some(1.0), alpha: Some(1.0), ..recipe.clone() }.optimistic()?;
        Ok(Self { domain: recipe.domain()?, recipe })
    }

    /// The number of coordinates.
    #[getter]
    fn dim(&self) -> usize {
        self.domain.dim()
    }

    /// The greatest distance between two points of the domain.
    #[getter]
    fn diameter(&self) -> f64 {
        self.domain.diameter()
    }

    /// The regulariser's largest value.
    #[getter]
    fn max_regulariser(&self) -> f64 {
        self.domain.max_regulariser()
    }

    /// The norm in which gradients are measured.
    fn dual_norm(&self, gradient: &Bound<PyAny>) -> Result<f64> {
        let gradient = vector(gradient, "gradient")?;
        let (expected, found) = (self.dim(), gradient.len());
        if expected != found {
            return Err(Error::Length { name: "gradient", expected, found }.into());
        }
        Ok(self.domain.dual_norm(&gradient))
    }

    /// The plays of Algorithm 1, optimistic mirror descent. Each hint guesses its own round's
    /// gradient, and the first must be zero.
    fn omd<'py>(
        &self,
        gradients: &Bound<'py, PyAny>,
        hints: &Bound<PyAny>,
        lambdas: &Bound<PyAny>,
    ) -> Result<Matrix<'py>> {
        let plays = self.on_run([gradients, hints, lambdas], |g, hints, lambdas| {
            Ok(OmdRun::new(&self.domain, g, hints, lambdas)?.plays().to_vec())
        })?;
        matrix(gradients.py(), plays, self.dim())
    }

    /// The plays of Algorithm 2, optimistic FTRL.
    fn ftrl<'py>(
        &self,
        gradients: &Bound<'py, PyAny>,
        hints: &Bound<PyAny>,
        lambdas: &Bound<PyAny>,
    ) -> Result<Matrix<'py>> {
        let plays = self.on_run([gradients, hints, lambdas], |g, hints, lambdas| {
            Ok(FtrlRun::new(&self.domain, g, hints, lambdas)?.plays().to_vec())
        })?;
        matrix(gradients.py(), plays, self.dim())
    }

    /// Theorem 1's limits on the regret of `omd`, tightest first: bregman, huber and product.
    fn theorem_1<'py>(
        &self,
        gradients: &Bound<'py, PyAny>,
        hints: &Bound<PyAny>,
        lambdas: &Bound<PyAny>,
        comparator: &Bound<PyAny>,
    ) -> Result<Bound<'py, PyAny>> {
        let u = vector(comparator, "comparator")?;
        let bounds = self.on_run([gradients, hints, lambdas], |g, hints, lambdas| {
            OmdRun::new(&self.domain, g, hints, lambdas)?.theorem_1(&u)
        })?;
        Ok(pythonize::pythonize(gradients.py(), &bounds)?)
    }

    /// Theorem 4's limit on the regret of `ftrl`, for any `auxiliary` hints. Those that minimise
    /// it are the default.
    #[pyo3(signature = (gradients, hints, lambdas, comparator, auxiliary=None))]
    fn theorem_4(
        &self,
        gradients: &Bound<PyAny>,
        hints: &Bound<PyAny>,
        lambdas: &Bound<PyAny>,
        comparator: &Bound<PyAny>,
        auxiliary: Option<&Bound<PyAny>>,
    ) -> Result<f64> {
        let u = vector(comparator, "comparator")?;
        let auxiliary = auxiliary.map(|it| self.rows(it, "auxiliary hints")).transpose()?;
        self.on_run([gradients, hints, lambdas], |g, hints, lambdas| {
            let run = FtrlRun::new(&self.domain, g, hints, lambdas)?;
            run.theorem_4(&u, &auxiliary.unwrap_or_else(|| run.best_auxiliary().into()))
        })
    }

    /// The bounds for a constant delay and no hints, by name.
    ///
    /// `equation_3` is FTRL's, and `quadratic` the older one that it improves. For a constant step
    /// there are also mirror descent's `equation_2`, and `equation_2_uncorrected`, which lacks the
    /// last term and is not a bound.
    fn delay_bounds<'py>(
        &self,
        gradients: &Bound<'py, PyAny>,
        delay: usize,
        lambdas: &Bound<PyAny>,
        comparator: &Bound<PyAny>,
    ) -> Result<Bound<'py, PyDict>> {
        let (py, (g, lambdas), u) =
            (gradients.py(), self.run(gradients, lambdas)?, vector(comparator, "comparator")?);
        let (bounds, named) =
            (py.detach(|| ConstantDelay::new(&self.domain, &g, delay, &lambdas))?, PyDict::new(py));
        if lambdas.first() == lambdas.last() {
            named.set_item("equation_2", bounds.equation_2(&u)?)?;
            named.set_item("equation_2_uncorrected", bounds.equation_2_uncorrected(&u)?)?;
        }
        named.set_item("equation_3", bounds.equation_3(&u)?)?;
        named.set_item("quadratic", bounds.quadratic(&u)?)?;
        Ok(named)
    }

    /// A bound on the regret of any plays at all. Its slack does not depend on them, so it is no
    /// evidence about a learner.
    fn any_plays_bound(
        &self,
        gradients: &Bound<PyAny>,
        plays: &Bound<PyAny>,
        lambda_: f64,
        comparator: &Bound<PyAny>,
    ) -> Result<f64> {
        let (g, plays, u) = (
            self.rows(gradients, "gradients")?,
            self.rows(plays, "plays")?,
            vector(comparator, "comparator")?,
        );
        Ok(gradients
            .py()
            .detach(|| theory::any_plays_bound(&self.domain, &g, &plays, lambda_, &u))?)
    }

    /// The most that `rounds` missing gradients, none with a norm above `largest`, add to the regret.
    fn missing_rounds(&self, rounds: usize, largest: f64) -> f64 {
        theory::missing_rounds(&self.domain, rounds, largest)
    }

    /// An FTRL learner's `gap`, with the limits on it under AdaHedgeD: `in_order` for gradients
    /// that arrived in order, and `any_order`.
    ///
    /// Args:
    ///     learner: One that plays on this geometry.
    ///     gradients: Those that have arrived.
    ///     peak: The most rounds that were outstanding at once.
    ///     kappa: The diameter in the Euclidean geometries, and `2 + 2 ln(dim)` under entropy.
    fn gap_bounds<'py>(
        &self,
        learner: &Learner,
        gradients: &Bound<'py, PyAny>,
        peak: usize,
        kappa: f64,
    ) -> Result<Bound<'py, PyDict>> {
        let AnyOptimistic::Ftrl(ftrl) = learner.state.learner.inner() else {
            return Err(OptionError::new_err("only ftrl, adahedged and dub have a gap").into());
        };
        let (history, g, named) =
            (ftrl.history(), self.rows(gradients, "gradients")?, PyDict::new(gradients.py()));
        named.set_item("gap", history.gap)?;
        named.set_item("in_order", theory::gap_in_order(history))?;
        named.set_item(
            "any_order",
            theory::gap_in_any_order(&self.domain, history, &g, peak, kappa)?,
        )?;
        Ok(named)
    }

    fn __getnewargs_ex__<'py>(
        &self,
        py: Python<'py>,
    ) -> Result<((&str, usize), Bound<'py, PyDict>)> {
        let (all, options) = (pythonize::pythonize(py, &self.recipe)?, PyDict::new(py));
        OPTIONS.iter().try_for_each(|name| options.set_item(name, all.get_item(name)?))?;
        Ok(((self.name(), self.dim()), options))
    }

    fn __repr__(&self) -> String {
        format!("<Geometry '{}', dim={}, diameter={}>", self.name(), self.dim(), self.diameter())
    }
}

impl Geometry {
    fn name(&self) -> &'static str {
        self.recipe.geometry.map_or("", |shape| shape.name())
    }

    fn rows(&self, value: &Bound<PyAny>, name: &str) -> Result<ScalarBuffer<f64>> {
        rows(value, name, self.dim())
    }

    /// Does `work` on a run's gradients, hints and lambdas, with the interpreter free.
    fn on_run<T: Send>(
        &self,
        [gradients, hints, lambdas]: [&Bound<PyAny>; 3],
        work: impl FnOnce(&[f64], &[f64], &[f64]) -> belated::Result<T> + Send,
    ) -> Result<T> {
        let ((g, lambdas), hints) = (self.run(gradients, lambdas)?, self.rows(hints, "hints")?);
        Ok(gradients.py().detach(|| work(&g, &hints, &lambdas))?)
    }

    /// The gradients, and a lambda for each.
    fn run(
        &self,
        gradients: &Bound<PyAny>,
        lambdas: &Bound<PyAny>,
    ) -> Result<(ScalarBuffer<f64>, Vec<f64>)> {
        let gradients = self.rows(gradients, "gradients")?;
        let lambdas = match vector(lambdas, "lambdas")?[..] {
            [all] => vec![all; gradients.len() / self.dim()],
            ref each => each.to_vec(),
        };
        Ok((gradients, lambdas))
    }
}
