//! The native base of `belated.LinearModel`. Calls for one example come straight here.

mod examples;
mod items;

use std::path::PathBuf;

use belated::linear::{Encoder, Loss, Name};
use belated_streams::{Batch, Choices, Example, Stream, Timing, Window};
use belated_tables::error::quoted;
use belated_tables::write::Staged;
use belated_tables::{Error, Workers};
use numpy::PyArray1;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict};
use serde::Deserialize;

use crate::arrays::{Vector, optional, vector};
use crate::errors::{OptionError, Result, StateError, TicketError};
use crate::keywords;
use crate::watch::watch;
use examples::{Many, features, refuse};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Options {
    loss: Option<String>,
    quantile: Option<f64>,
    method: Option<String>,
    bits: Option<u32>,
    interactions: Vec<String>,
    l1: Option<f64>,
    l2: Option<f64>,
    alpha: Option<f64>,
    radius: Option<f64>,
    expire_after: Option<u32>,
    negative_after: Option<u32>,
    categorical: Vec<String>,
    ignore: Vec<String>,
}

impl Options {
    fn start(self) -> Result<Stream> {
        if self.expire_after.and(self.negative_after).is_some() {
            return Err(
                OptionError::new_err("give expire_after or negative_after, not both").into()
            );
        }
        let (length, negative) =
            (self.negative_after.or(self.expire_after), self.negative_after.is_some());
        let window = length.map(|length| Window { length: length.to_string(), negative });
        let choices = Choices {
            loss: self.loss.map(|name| name.parse()).transpose()?,
            quantile: self.quantile,
            method: self.method.map(|name| name.parse()).transpose()?,
            bits: self.bits.map(|bits| bits.min(255) as u8),
            interactions: self
                .interactions
                .iter()
                .map(|it| it.parse())
                .collect::<belated::Result<_>>()?,
            l1: self.l1,
            l2: self.l2,
            alpha: self.alpha,
            radius: self.radius,
            timing: Timing { delay: None, window },
        };
        let mut stream = choices.start()?;
        (stream.columns.categorical, stream.columns.ignore) = (self.categorical, self.ignore);
        Ok(stream)
    }
}

/// The base of `belated.LinearModel`.
#[pyclass(subclass, module = "belated._native")]
pub struct Linear {
    stream: Stream,
    encoder: Encoder,
}

impl Linear {
    fn of(stream: Stream) -> Result<Self> {
        Ok(Self { encoder: Encoder::new(&stream.model().settings().interactions)?, stream })
    }

    fn is_logistic(&self) -> bool {
        self.stream.model().settings().loss == Loss::Logistic
    }

    fn check(&self, label: f64, weight: f64) -> PyResult<f64> {
        self.stream.model().settings().label(label, weight).map_err(refuse)
    }

    fn predict_unnamed(&mut self, x: &Bound<PyAny>) -> Result<f64> {
        let Self { stream, encoder } = self;
        let features = features(x, &stream.columns, encoder)?;
        stream.model().expect(&[], features);
        Ok(stream.predict_unnamed(features)?)
    }

    fn answer(&mut self, id: &Bound<PyAny>, label: Option<f64>, weight: f64) -> Result<()> {
        let digits = &mut itoa::Buffer::new();
        let id = examples::id(id, digits)?;
        if self.stream.label(id.as_bytes(), label, weight)? {
            return Ok(());
        }
        let problem =
            "awaits no label: it was labelled already, has expired, or was never predicted";
        Err(TicketError::new_err(format!("the id {} {problem}", quoted(&id))).into())
    }

    /// Checks a label and a weight for each of `rows`. NaN is no label.
    fn labels(
        &self,
        rows: usize,
        y: &Bound<PyAny>,
        weights: Option<&Bound<PyAny>>,
    ) -> Result<Vec<Example>> {
        let (labels, weights) = (vector(y, "labels")?, optional(weights, "weights")?);
        check_count("labels", labels.len(), rows)?;
        check_count("weights", weights.as_ref().map_or(rows, |it| it.len()), rows)?;
        let example = |(at, &label): (usize, &f64)| {
            let label = Some(label).filter(|label| !label.is_nan());
            let weight = weights.as_ref().map_or(1.0, |weights| weights[at]);
            let checked = self.stream.model().settings().label(label.unwrap_or(0.0), weight);
            checked.map_err(|error| refuse(format!("at position {at}: {error}")))?;
            Ok(Example { label, weight, ..Example::default() })
        };
        labels.iter().enumerate().map(example).collect()
    }

    /// Gives each example's position to `predict`, with the interpreter free.
    fn each<'py>(
        &mut self,
        batch: &Batch,
        progress: &Bound<'py, PyAny>,
        mut predict: impl FnMut(&mut Stream, usize) -> belated_tables::Result<f64> + Send,
    ) -> Result<Vector<'py>> {
        const STRIDE: usize = 256;
        let (rows, workers, stream) = (batch.examples.len(), Workers::default(), &mut self.stream);
        workers.begin("learning", rows);
        let predictions = watch(progress, &workers, 10 * rows, || {
            let step = |at| {
                if at % STRIDE == 0 {
                    workers.advance(STRIDE)?;
                }
                batch.expect_after(at, stream.model());
                predict(stream, at)
            };
            (0..rows).map(step).collect::<belated_tables::Result<Vec<f64>>>()
        })?;
        Ok(PyArray1::from_vec(progress.py(), predictions))
    }
}

fn check_count(what: &str, found: usize, rows: usize) -> PyResult<()> {
    if found == rows {
        Ok(())
    } else {
        Err(refuse(format!("there are {found} {what} for {rows} examples")))
    }
}

fn all_ids(ids: &[Bound<PyAny>]) -> PyResult<Vec<String>> {
    ids.iter().map(|id| Ok(examples::id(id, &mut itoa::Buffer::new())?.into_owned())).collect()
}

#[pymethods]
impl Linear {
    #[new]
    fn new(options: &Bound<PyDict>) -> Result<Self> {
        Self::of(keywords::read::<Options>(options)?.start()?)
    }

    /// Predicts for one example: a probability under the logistic loss.
    ///
    /// Args:
    ///     x: A dict of numbers and strings, or one row of a frame, an array or a sparse matrix.
    ///     id: What `learn` will call the example. Without it the example is not kept.
    ///     offset: Added to the margin, such as another model's.
    ///
    /// Raises:
    ///     TicketError: An example with this id is still pending.
    #[pyo3(signature = (x, id=None, *, offset=0.0))]
    fn predict(&mut self, x: &Bound<PyAny>, id: Option<&Bound<PyAny>>, offset: f64) -> Result<f64> {
        let Self { stream, encoder } = self;
        let features = features(x, &stream.columns, encoder)?;
        stream.model().expect(&[], features);
        let digits = &mut itoa::Buffer::new();
        let Some(id) = id.map(|id| examples::id(id, digits)).transpose()? else {
            return Ok(stream.peek(features, offset)?);
        };
        let (example, moments) = (Example { offset, ..Example::default() }, stream.next_moments()?);
        let repeated =
            || TicketError::new_err(format!("the id {} is pending already", quoted(&id)));
        Ok(stream.predict(features, &example, id.as_bytes(), moments)?.ok_or_else(repeated)?)
    }

    /// Gives the label of the example that was predicted under `id`.
    ///
    /// Args:
    ///     y: The label. Under the logistic loss it is 1 or True, and 0, -1 or False.
    ///     weight: How many times the example counts.
    ///
    /// Raises:
    ///     TicketError: The id is unknown, or was labelled already, or has expired.
    #[pyo3(signature = (id, y, weight=1.0))]
    fn learn(&mut self, id: &Bound<PyAny>, y: f64, weight: f64) -> Result<()> {
        self.check(y, weight)?;
        self.answer(id, Some(y), weight)
    }

    /// Gives up on the label of the example that was predicted under `id`.
    fn forget(&mut self, id: &Bound<PyAny>) -> Result<()> {
        self.answer(id, None, 1.0)
    }

    /// river's prediction: under the logistic loss the likelier class, else the value.
    fn predict_one<'py>(&mut self, x: &Bound<'py, PyAny>) -> Result<Bound<'py, PyAny>> {
        use pyo3::IntoPyObjectExt;
        let value = self.predict_unnamed(x)?;
        Ok(match self.is_logistic() {
            true => (value > 0.5).into_bound_py_any(x.py())?,
            false => value.into_bound_py_any(x.py())?,
        })
    }

    /// river's probabilities of False and True.
    fn predict_proba_one<'py>(&mut self, x: &Bound<'py, PyAny>) -> Result<Bound<'py, PyDict>> {
        if !self.is_logistic() {
            return Err(OptionError::new_err("probabilities need loss=\"logistic\"").into());
        }
        let (positive, both) = (self.predict_unnamed(x)?, PyDict::new(x.py()));
        both.set_item(false, 1.0 - positive)?;
        both.set_item(true, positive)?;
        Ok(both)
    }

    /// river's update. The label is joined to the oldest of the last 50,000 predictions by
    /// `predict_one` or `predict_proba_one` that had equal features, if there is one.
    #[pyo3(signature = (x, y, w=1.0))]
    fn learn_one(&mut self, x: &Bound<PyAny>, y: f64, w: f64) -> Result<()> {
        self.check(y, w)?;
        self.stream.expect_unnamed();
        let features = features(x, &self.stream.columns, &mut self.encoder)?;
        Ok(self.stream.learn_unnamed(features, y, w)?)
    }

    /// The present weight of a numeric feature, or of one `category` of it.
    #[pyo3(signature = (name, category=None))]
    fn weight(&self, name: &Bound<PyAny>, category: Option<&Bound<PyAny>>) -> Result<f64> {
        let mut name = Name::new(examples::text(name)?.as_bytes());
        if let Some(category) = category {
            name = name.category(examples::category(category)?.as_bytes());
        }
        Ok(self.stream.model().weight(name.key()))
    }

    /// The constant term of the margin.
    #[getter]
    fn intercept(&self) -> f64 {
        self.stream.model().intercept()
    }

    /// The name of the loss.
    #[getter]
    fn loss(&self) -> &'static str {
        self.stream.model().settings().loss.name()
    }

    /// How many examples await their labels, or under `negative_after` their window's end.
    #[getter]
    fn pending(&self) -> usize {
        self.stream.pending()
    }

    /// Whether an example with this id is among the `pending` ones.
    fn is_pending(&self, id: &Bound<PyAny>) -> Result<bool> {
        Ok(self.stream.is_pending(examples::id(id, &mut itoa::Buffer::new())?.as_bytes()))
    }

    /// Saves the model with its pending examples, in the format of `belated learn --state`.
    fn save(&mut self, path: PathBuf) -> Result<()> {
        let mut file = Staged::create(&path)?;
        self.stream.stage(&mut file)?;
        Ok(file.commit()?)
    }

    fn _load(&mut self, path: PathBuf) -> Result<()> {
        path.metadata().map_err(Error::io(path.display()))?;
        let empty = || StateError::new_err(format!("{} is empty", path.display()));
        *self = Self::of(Stream::load(&path)?.ok_or_else(empty)?.0)?;
        Ok(())
    }

    fn __getstate__<'py>(&mut self, py: Python<'py>) -> Result<Bound<'py, PyBytes>> {
        Ok(PyBytes::new(py, &self.stream.to_bytes()?))
    }

    fn __setstate__(&mut self, state: &[u8]) -> Result<()> {
        *self = Self::of(Stream::from_bytes(state, "this pickle")?)?;
        Ok(())
    }

    /// Those of `ignore` and `categorical`.
    fn _named_columns(&self) -> Vec<String> {
        [&self.stream.columns.ignore[..], &self.stream.columns.categorical].concat()
    }

    fn _score(&self) -> (u64, f64, Option<f64>, Option<f64>) {
        let score = self.stream.model().score();
        (score.labels, score.weight, score.loss, score.base_loss)
    }

    fn _certificate(&self) -> (f64, Option<f64>, Option<f64>) {
        let certificate = self.stream.model().certificate();
        (certificate.regret, certificate.bound, certificate.measured)
    }

    /// The predictions, and the positions whose ids were pending already.
    fn _predict_many<'py>(
        &mut self,
        many: Many,
        ids: Option<Vec<Bound<PyAny>>>,
        progress: &Bound<'py, PyAny>,
    ) -> Result<(Vector<'py>, Vec<usize>)> {
        let ids = ids.as_deref().map(all_ids).transpose()?;
        let batch = many.read(&self.stream.columns, &mut self.encoder)?;
        let (rows, mut repeated) = (batch.examples.len(), Vec::new());
        check_count("ids", ids.as_ref().map_or(rows, Vec::len), rows)?;
        let predictions = self.each(&batch, progress, |stream, at| {
            if let Some(ids) = &ids {
                let (example, id) = (Example::default(), ids[at].as_bytes());
                match stream.predict(batch.features(at), &example, id, stream.next_moments()?)? {
                    Some(prediction) => return Ok(prediction),
                    None => repeated.push(at),
                }
            }
            stream.peek(batch.features(at), 0.0)
        })?;
        Ok((predictions, repeated))
    }

    /// The positions whose ids awaited no label.
    fn _learn_many(
        &mut self,
        ids: Vec<Bound<PyAny>>,
        y: &Bound<PyAny>,
        weights: Option<&Bound<PyAny>>,
    ) -> Result<Vec<usize>> {
        let (labels, ids) = (self.labels(ids.len(), y, weights)?, all_ids(&ids)?);
        let (stream, mut unknown) = (&mut self.stream, Vec::new());
        y.py().detach(|| {
            for (at, (id, Example { label, weight, .. })) in ids.iter().zip(labels).enumerate() {
                if label.is_some() && !stream.label(id.as_bytes(), label, weight)? {
                    unknown.push(at);
                }
            }
            belated_tables::Result::Ok(())
        })?;
        Ok(unknown)
    }

    fn _replay<'py>(
        &mut self,
        many: Many,
        y: &Bound<PyAny>,
        weights: Option<&Bound<PyAny>>,
        delays: Vec<u32>,
        progress: &Bound<'py, PyAny>,
    ) -> Result<Vector<'py>> {
        let batch = many.read(&self.stream.columns, &mut self.encoder)?;
        let labels = self.labels(batch.examples.len(), y, weights)?;
        if delays.len() != 1 {
            check_count("delays", delays.len(), labels.len())?;
        }
        let predictions = self.each(&batch, progress, |stream, at| {
            let mut moments = stream.next_moments()?;
            moments.known = Some(moments.asked + i64::from(delays[at.min(delays.len() - 1)]) + 1);
            // Only an id can be refused, and there is none.
            Ok(stream.predict(batch.features(at), &labels[at], &[], moments)?.unwrap_or(f64::NAN))
        })?;
        self.stream.drain()?;
        Ok(predictions)
    }
}
