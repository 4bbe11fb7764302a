//! Python's dicts, frames and sparse matrices as features, and its values as ids.

use std::borrow::Cow;

use belated::linear::{Encoder, Feature, Name};
use belated_streams::read::{Columns, Rows};
use belated_streams::{Batch, Example};
use belated_tables::error::quoted;
use belated_tables::number::is_missing;
use belated_tables::{Place, same_name};
use numpy::PyReadonlyArray1;
use pyo3::exceptions::PyTypeError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyFloat, PyInt, PyString};

use super::items::{self, Plain};
use crate::errors::{DataError, Result};
use crate::table::Table;

/// A bad value, which is the data's fault and not an option's.
pub fn refuse(error: impl ToString) -> PyErr {
    DataError::new_err(error.to_string())
}

/// An id, a key or a category as text. Whole numbers of any type agree: 7, 7.0 and "7".
pub fn text<'a>(value: &'a Bound<PyAny>) -> PyResult<Cow<'a, str>> {
    if let Ok(text) = value.cast::<PyString>() {
        return text.to_cow();
    }
    let whole = match value.cast::<PyFloat>().map(|it| it.value()) {
        Ok(number) => (number.fract() == 0.0 && number.abs() < 1e18).then_some(number as i64),
        Err(_) => value.extract::<i64>().ok(),
    };
    Ok(Cow::Owned(match whole {
        Some(whole) => whole.to_string(),
        None => value.str()?.to_cow()?.into_owned(),
    }))
}

/// A category as a frame would spell it.
pub fn category<'a>(value: &'a Bound<PyAny>) -> PyResult<Cow<'a, str>> {
    match (!value.is_instance_of::<PyString>()).then(|| value.extract::<bool>()) {
        Some(Ok(flag)) => Ok(if flag { "true" } else { "false" }.into()),
        _ => text(value),
    }
}

/// An id, which is neither empty nor missing. `digits` may hold its text.
#[inline]
pub fn id<'a>(value: &'a Bound<PyAny>, digits: &'a mut itoa::Buffer) -> PyResult<Cow<'a, str>> {
    if value.is_exact_instance_of::<PyInt>()
        && let Ok(whole) = value.extract::<i64>()
    {
        return Ok(digits.format(whole).into());
    }
    let id = text(value)?;
    if id.is_empty() || !value.is_instance_of::<PyString>() && is_missing(&id) {
        return Err(refuse(format!("{} cannot be an id", value.repr()?)));
    }
    Ok(id)
}

/// The features of one example: a dict, or what Python can make one of.
#[inline(never)]
pub fn features<'a>(
    x: &Bound<PyAny>,
    columns: &Columns,
    encoder: &'a mut Encoder,
) -> Result<&'a [Feature]> {
    let converted;
    let dict = match x.cast::<PyDict>() {
        Ok(dict) => dict,
        Err(_) => {
            converted = x.py().import("belated._examples")?.call_method1("as_dict", (x,))?;
            converted.cast().map_err(PyErr::from)?
        }
    };
    encoder.clear();
    // Each of these options must look at the keys.
    let is_plain =
        columns.ignore.is_empty() && columns.categorical.is_empty() && !encoder.has_interactions();
    items::for_each(
        dict,
        encoder,
        #[inline(always)]
        |key| if is_plain { plain_name(key) } else { None },
        add_plain,
        |encoder, key, value| add(&key, &value, columns, encoder),
    )?;
    Ok(encoder.finish().map_err(refuse)?)
}

#[inline(always)]
fn plain_name(key: Plain) -> Option<Name> {
    match key {
        Plain::Text(text) => Some(Name::new(text.as_bytes())),
        Plain::Int(index @ 0..1_000_000_000) => Some(Name::default().index(index as u64)),
        _ => None,
    }
}

/// Adds a usual value as [`add`] would, or leaves it to that.
#[inline(always)]
fn add_plain(encoder: &mut Encoder, name: Name, value: Plain) -> bool {
    let (name, number) = match value {
        Plain::Float(number) => (name, number),
        Plain::Int(number) => (name, number as f64),
        Plain::Text(text) if is_missing(text) => return true,
        Plain::Text(text) => (name.category(text.as_bytes()), 1.0),
    };
    encoder.number(name, number).is_ok()
}

#[inline(never)]
fn add(
    key: &Bound<PyAny>,
    value: &Bound<PyAny>,
    columns: &Columns,
    encoder: &mut Encoder,
) -> PyResult<()> {
    let key = text(key)?;
    let is_in = |names: &[String]| names.iter().any(|name| same_name(name, &key));
    if value.is_none() || is_in(&columns.ignore) {
        return Ok(());
    }
    encoder.group(key.as_bytes());
    let name = Name::new(key.as_bytes());
    match cell(value, is_in(&columns.categorical))? {
        Cell::Number(number) if number.is_nan() => {}
        Cell::Number(number) => encoder
            .number(name, number)
            .map_err(|error| refuse(format!("feature {}: {error}", quoted(&key))))?,
        Cell::Text(text) if is_missing(&text) => {}
        Cell::Text(text) => encoder.category(name, text.as_bytes()),
        Cell::Other => {
            let (key, kind) = (quoted(&key), value.get_type().name()?);
            let problem = format!("feature {key} is a {kind}; give a number or a string");
            return Err(PyTypeError::new_err(problem));
        }
    }
    Ok(())
}

enum Cell<'a> {
    Number(f64),
    Text(Cow<'a, str>),
    Other,
}

#[inline]
fn cell<'a>(value: &'a Bound<PyAny>, is_category: bool) -> PyResult<Cell<'a>> {
    if !is_category && let Ok(number) = value.cast_exact::<PyFloat>() {
        return Ok(Cell::Number(number.value()));
    }
    if is_category || value.is_instance_of::<PyString>() || value.is_instance_of::<PyBool>() {
        return category(value).map(Cell::Text);
    }
    // numpy's boolean, which would pass for a number.
    if !value.is_instance_of::<PyInt>() && value.extract::<bool>().is_ok() {
        return category(value).map(Cell::Text);
    }
    if let Ok(number) = value.extract() {
        return Ok(Cell::Number(number));
    }
    // A date is a category, as it is in a frame.
    let is_date = value.hasattr(intern!(value.py(), "isoformat"))?;
    let text = text(value)?;
    Ok(if is_date || is_missing(&text) { Cell::Text(text) } else { Cell::Other })
}

/// Many examples.
#[derive(FromPyObject)]
pub enum Many<'py> {
    Frame(Bound<'py, Table>),
    /// A matrix in compressed rows: where each row starts, the columns, and the values.
    Sparse(PyReadonlyArray1<'py, i64>, PyReadonlyArray1<'py, i64>, PyReadonlyArray1<'py, f64>),
    Dicts(Vec<Bound<'py, PyAny>>),
}

impl Many<'_> {
    /// All the examples. A frame's types say what its columns are, so no kind is remembered.
    pub fn read(self, columns: &Columns, encoder: &mut Encoder) -> Result<Batch> {
        let mut batch = Batch::with_room(match &self {
            Self::Frame(table) => table.get().0.rows() * table.get().0.names.len(),
            Self::Sparse(.., values) => slice(values)?.len(),
            Self::Dicts(_) => 0,
        });
        let mut push = |features: &[Feature]| batch.push(Example::default(), &[], features);
        match self {
            Self::Frame(table) => {
                let (mut table, mut seen) = (table.get().0.clone(), columns.clone());
                let mut rows = Rows::of_features(&mut table, &mut seen)?;
                for row in 0..table.rows() {
                    push(rows.features(&table, row, encoder)?);
                }
            }
            Self::Sparse(starts, indices, values) => {
                let (indices, values) = (slice(&indices)?, slice(&values)?);
                for (row, ends) in (1..).zip(slice(&starts)?.windows(2)) {
                    let failed = |problem: String| Place::file("X").row(row).error(problem);
                    let span = ends[0] as usize..ends[1] as usize;
                    let cells = indices.get(span.clone()).zip(values.get(span));
                    let (indices, values) = cells.ok_or_else(|| failed("is malformed".into()))?;
                    encoder.clear();
                    for (&index, &value) in indices.iter().zip(values).filter(|it| !it.1.is_nan()) {
                        if encoder.has_interactions() {
                            encoder.group(index.to_string().as_bytes());
                        }
                        let added = encoder.number(Name::default().index(index as u64), value);
                        added.map_err(|error| failed(format!("column {index}: {error}")))?;
                    }
                    push(encoder.finish().map_err(|error| failed(error.to_string()))?);
                }
            }
            Self::Dicts(dicts) => {
                for x in &dicts {
                    push(features(x, columns, encoder)?);
                }
            }
        }
        Ok(batch)
    }
}

fn slice<'a, T: numpy::Element>(array: &'a PyReadonlyArray1<T>) -> PyResult<&'a [T]> {
    array.as_slice().map_err(refuse)
}
