//! `belated.Learner`, with its tickets and certificates.

use std::hash::{BuildHasher, RandomState};

use belated::{Context, Recipe};
use belated_tables::outcome::significant;
use belated_tables::state::Envelope;
use numpy::PyArray1;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple, PyType};
use pyo3::{PyTraverseError, PyVisit, intern};
use serde::{Deserialize, Serialize};

use crate::arrays::{Vector, optional, vector};
use crate::errors::{Result, TicketError};
use crate::keywords;

/// The formats of pickles. Any change to what they hold needs a new version.
const LEARNER: Envelope = Envelope { title: b"belated.Learner", version: 1, owner: "a Learner" };
const TICKET: Envelope = Envelope { title: b"belated.Ticket", version: 1, owner: "a Ticket" };
const PICKLE: &str = "the pickle";

/// The recipe that `text` names, with `keywords` on top.
pub fn recipe(text: &str, dim: &Bound<PyAny>, keywords: Option<&Bound<PyDict>>) -> Result<Recipe> {
    let all = pythonize::pythonize(dim.py(), &Recipe::parse(text, 1)?)?;
    all.set_item("dim", dim)?;
    for (name, value) in keywords.into_iter().flatten().filter(|(_, value)| !value.is_none()) {
        all.set_item(name, value)?;
    }
    keywords::read(all.cast().map_err(PyErr::from)?)
}

/// What `__reduce__` returns: the class's `_restore`, and its arguments.
type Reduced<'py> = (Bound<'py, PyAny>, Bound<'py, PyTuple>);

/// An online learner on gradients that arrive late, in any order, or never.
///
/// Args:
///     algorithm: dorm, dorm+, adahedged, dub, mlpoly, boa, fixed-share, ftrl or omd.
///     dim: The number of coordinates.
///     hint: A guess at the outstanding gradients: none, recent, previous, mean or learned. Or a
///         callable that takes their number, the coming one included, and returns a guess at their
///         sum; if it has a method `arrived(round, gradient)`, that is shown each arrival.
///     geometry: For ftrl, omd, adahedged and dub: entropy (the default), simplex, ball, box, pnorm
///         or unconstrained, with `radius`, `lower` and `upper`, or `p`.
///     rule: For ftrl and omd: constant or sqrt, with `step` or its reciprocal `lambda_`. For ftrl
///         also adagrad, dub or adahedged, with `alpha`.
///     centred: Whether norms on the simplex ignore a constant added to every entry (the default).
///     discount: The factor by which each round lessens the weight of all before it.
///     pool: Meet the delay with a pool of copies, in place of hints.
///     share: The weight that fixed-share hands out at each arrival.
///     window: How many rounds omd and dorm+ keep open for their certificate.
///
/// Examples:
///     >>> learner = belated.Learner("dorm+", dim=2)
///     >>> monday, weights = learner.play()
///     >>> tuesday, weights = learner.play()
///     >>> learner.feedback(tuesday, [0.0, 1.0])
///     >>> learner.feedback(monday, [0.5, 1.0])
///     >>> learner.play()[1]
///     array([1., 0.])
///     >>> learner.certificate().regret
///     0.75
#[pyclass(module = "belated")]
pub struct Learner {
    pub state: State,
    hint: Option<Py<PyAny>>,
}

#[derive(Serialize, Deserialize)]
pub struct State {
    /// Tells this learner's tickets, and its copies', from those of others.
    id: u64,
    recipe: Recipe,
    pub learner: belated::Learner,
}

impl State {
    pub fn ticket(&self, round: belated::Ticket) -> Ticket {
        Ticket { owner: self.id, round }
    }

    fn own(&self, ticket: &Ticket) -> Result<belated::Ticket> {
        if ticket.owner != self.id {
            return Err(TicketError::new_err("this ticket is from another learner").into());
        }
        Ok(ticket.round)
    }
}

#[pymethods]
impl Learner {
    #[new]
    #[pyo3(signature = (algorithm, dim, **options))]
    fn new(algorithm: &str, dim: &Bound<PyAny>, options: Option<&Bound<PyDict>>) -> Result<Self> {
        let options = options.map(|options| options.copy()).transpose()?;
        let mut hint = None;
        if let Some(options) = &options
            && let Some(given) = options.get_item("hint")?.filter(|hint| hint.is_callable())
        {
            options.del_item("hint")?;
            hint = Some(given.unbind());
        }
        let recipe = recipe(algorithm, dim, options.as_ref())?;
        // The process's id parts the learners of forks, which share the rest of the seed.
        let id = RandomState::new().hash_one(std::process::id());
        Ok(Self { state: State { id, learner: recipe.build()?, recipe }, hint })
    }

    /// Plays a round, and returns its ticket and the point played.
    ///
    /// Args:
    ///     hint: A guess at the sum of the outstanding gradients, this round's included. It
    ///         replaces the learner's own. The bound holds whatever it is.
    ///     confidence: How far each expert takes part, from 0 (asleep) to 1.
    #[pyo3(signature = (hint=None, confidence=None))]
    fn play<'py>(
        this: &Bound<'py, Self>,
        hint: Option<Bound<'py, PyAny>>,
        confidence: Option<&Bound<PyAny>>,
    ) -> Result<(Ticket, Vector<'py>)> {
        // The callable may look at the learner, so nothing is borrowed while it runs.
        let hint = match (hint, Self::callable_hint(this)?) {
            (None, Some(guess)) => Some(guess.call1((Self::read(this)?.outstanding() + 1,))?),
            (given, _) => given,
        };
        let (hint, confidence) =
            (optional(hint.as_ref(), "hint")?, optional(confidence, "confidence")?);
        let state = &mut this.try_borrow_mut().map_err(PyErr::from)?.state;
        let context = Context { hint: hint.as_deref(), confidence: confidence.as_deref() };
        let (round, play) = state.learner.play_with(context)?;
        let play = PyArray1::from_slice(this.py(), play);
        Ok((state.ticket(round), play))
    }

    /// Takes the gradient of a round, at the point that was played. On the simplex, each expert's
    /// loss will do.
    ///
    /// With `provisional=True` the round stays open for `revise` until `close` is called.
    #[pyo3(signature = (ticket, gradient, *, provisional=false))]
    fn feedback(
        this: &Bound<Self>,
        ticket: &Ticket,
        gradient: &Bound<PyAny>,
        provisional: bool,
    ) -> Result<()> {
        let (py, gradient) = (this.py(), vector(gradient, "gradient")?);
        {
            let state = &mut this.try_borrow_mut().map_err(PyErr::from)?.state;
            let round = state.own(ticket)?;
            match provisional {
                true => state.learner.provisional_feedback(round, &gradient)?,
                false => state.learner.feedback(round, &gradient)?,
            }
        }
        if let Some(hint) = Self::callable_hint(this)?
            && let Some(arrived) = hint.getattr_opt(intern!(py, "arrived"))?
        {
            arrived.call1((ticket.round(), PyArray1::from_slice(py, &gradient)))?;
        }
        Ok(())
    }

    /// Replaces a round's provisional gradient. The certificate then speaks of the new one.
    fn revise(&mut self, ticket: &Ticket, gradient: &Bound<PyAny>) -> Result<()> {
        let round = self.state.own(ticket)?;
        Ok(self.state.learner.revise(round, &vector(gradient, "gradient")?)?)
    }

    /// Forgets a round. If its feedback never came, it leaves the hints and the certificate.
    fn close(&mut self, ticket: &Ticket) -> Result<()> {
        let round = self.state.own(ticket)?;
        Ok(self.state.learner.close(round)?)
    }

    /// Whether a round can still take feedback, a revision or `close`.
    fn is_open(&self, ticket: &Ticket) -> bool {
        self.state.own(ticket).is_ok_and(|round| self.state.learner.is_open(round))
    }

    /// The regret over the rounds that have arrived, with its proved bound. It is measured against
    /// `comparator`, or the best fixed point in hindsight; an unbounded domain has none.
    #[pyo3(signature = (comparator=None))]
    fn certificate(&self, comparator: Option<&Bound<PyAny>>) -> Result<Certificate> {
        Ok(Certificate(self.state.learner.certify(optional(comparator, "comparator")?.as_deref())?))
    }

    /// Under `hint="learned"`, the regret of the mix to the best of the hints none, recent,
    /// previous and mean; otherwise None.
    fn hint_certificate(&self) -> Option<Certificate> {
        self.state.learner.hint_certificate().map(Certificate)
    }

    /// The number of coordinates.
    #[getter]
    fn dim(&self) -> usize {
        self.state.learner.dim()
    }

    /// How many rounds have been played.
    #[getter]
    fn rounds(&self) -> u64 {
        self.state.learner.rounds()
    }

    /// How many rounds await their feedback.
    #[getter]
    fn outstanding(&self) -> usize {
        self.state.learner.outstanding()
    }

    /// The callable that makes its hints, or the name of the built-in hint.
    #[getter]
    fn hint<'py>(&self, py: Python<'py>) -> Bound<'py, PyAny> {
        let built_in = || pyo3::types::PyString::new(py, self.state.recipe.hint.name()).into_any();
        self.hint.as_ref().map_or_else(built_in, |hint| hint.bind(py).clone())
    }

    fn __repr__(&self, py: Python) -> Result<String> {
        let recipe = &self.state.recipe;
        let usual = pythonize::pythonize(py, &Recipe::new(recipe.algorithm, 0))?;
        let own = pythonize::pythonize(py, recipe)?;
        own.set_item("hint", self.hint(py))?;
        let mut text = format!("<Learner '{}'", recipe.algorithm);
        for (name, value) in own.cast::<PyDict>().map_err(PyErr::from)? {
            if value.ne(usual.get_item(&name)?)? {
                text += &format!(", {name}={}", value.repr()?);
            }
        }
        Ok(format!("{text}: {} played, {} outstanding>", self.rounds(), self.outstanding()))
    }

    /// The hint goes as pickle's state, so that it may refer back to the learner.
    fn __reduce__<'py>(&self, py: Python<'py>) -> Result<Bound<'py, PyTuple>> {
        let (restore, bytes) = reduce(py.get_type::<Self>(), LEARNER, &self.state)?;
        Ok((restore, bytes, self.hint.as_ref().map(|hint| (hint,))).into_pyobject(py)?)
    }

    fn __setstate__(&mut self, state: (Py<PyAny>,)) {
        self.hint = Some(state.0);
    }

    #[classmethod]
    fn _restore(_: &Bound<PyType>, bytes: &[u8]) -> Result<Self> {
        Ok(Self { state: LEARNER.open(bytes, PICKLE)?, hint: None })
    }

    fn __traverse__(&self, visit: PyVisit) -> std::result::Result<(), PyTraverseError> {
        visit.call(&self.hint)
    }

    fn __clear__(&mut self) {
        self.hint = None;
    }
}

impl Learner {
    fn read<'py>(this: &Bound<'py, Self>) -> PyResult<PyRef<'py, Self>> {
        Ok(this.try_borrow()?)
    }

    fn callable_hint<'py>(this: &Bound<'py, Self>) -> PyResult<Option<Bound<'py, PyAny>>> {
        Ok(Self::read(this)?.hint.as_ref().map(|hint| hint.bind(this.py()).clone()))
    }
}

fn reduce<'py>(
    class: Bound<'py, PyType>,
    format: Envelope,
    state: &impl Serialize,
) -> Result<Reduced<'py>> {
    let py = class.py();
    Ok((
        class.getattr("_restore")?,
        PyTuple::new(py, [pyo3::types::PyBytes::new(py, &format.seal(state)?)])?,
    ))
}

/// Names one round, so that its feedback can come later. It can be hashed, sorted and pickled.
#[pyclass(frozen, eq, ord, hash, module = "belated")]
#[derive(PartialEq, Eq, PartialOrd, Hash, Serialize, Deserialize)]
pub struct Ticket {
    round: belated::Ticket,
    owner: u64,
}

#[pymethods]
impl Ticket {
    /// The round's number, from 1.
    #[getter]
    fn round(&self) -> u64 {
        self.round.round()
    }

    fn __repr__(&self) -> String {
        format!("<Ticket for round {}>", self.round())
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> Result<Reduced<'py>> {
        reduce(py.get_type::<Self>(), TICKET, self)
    }

    #[classmethod]
    fn _restore(_: &Bound<PyType>, bytes: &[u8]) -> Result<Self> {
        Ok(TICKET.open(bytes, PICKLE)?)
    }
}

/// How a learner has done against one fixed point: `regret <= measured <= bound`.
#[pyclass(frozen, eq, module = "belated")]
#[derive(PartialEq)]
pub struct Certificate(pub belated::Certificate);

type Fields = (Vec<f64>, f64, Option<f64>, Option<f64>);

#[pymethods]
impl Certificate {
    #[new]
    fn new(comparator: Vec<f64>, regret: f64, bound: Option<f64>, measured: Option<f64>) -> Self {
        Self(belated::Certificate { comparator, regret, bound, measured })
    }

    /// The fixed point.
    #[getter]
    fn comparator<'py>(&self, py: Python<'py>) -> Vector<'py> {
        PyArray1::from_slice(py, &self.0.comparator)
    }

    /// The sum of `<gradient, play - comparator>`, which bounds the regret of any convex losses.
    #[getter]
    fn regret(&self) -> f64 {
        self.0.regret
    }

    /// The proved limit on `regret`; None for a learner that no proof covers.
    #[getter]
    fn bound(&self) -> Option<f64> {
        self.0.bound
    }

    /// A diagnostic between the two, where the proof has one.
    #[getter]
    fn measured(&self) -> Option<f64> {
        self.0.measured
    }

    fn __repr__(&self) -> String {
        let bound = self
            .0
            .bound
            .map_or("no proved bound".into(), |it| format!("bound {}", significant(it)));
        format!("<Certificate: regret {}, {bound}>", significant(self.0.regret))
    }

    fn __getnewargs__(&self) -> Fields {
        (self.0.comparator.clone(), self.0.regret, self.0.bound, self.0.measured)
    }
}
