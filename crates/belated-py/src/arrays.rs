//! Vectors and matrices of doubles, from anything that numpy can read.

use arrow_buffer::ScalarBuffer;
use numpy::{
    PyArray1, PyArray2, PyArrayDyn, PyArrayMethods, PyUntypedArray, PyUntypedArrayMethods,
};
use pyo3::prelude::*;

use crate::errors::{DataError, Result};
use crate::interchange::share;

pub type Vector<'py> = Bound<'py, PyArray1<f64>>;
pub type Matrix<'py> = Bound<'py, PyArray2<f64>>;

/// The numbers in row order, with the length of each axis. A plain array of doubles is not copied.
fn read<T>(
    value: &Bound<PyAny>,
    name: &str,
    shaped: impl Fn(&[usize]) -> std::result::Result<T, String>,
) -> Result<(ScalarBuffer<f64>, T)> {
    let plain = |value: &Bound<PyAny>| {
        // A subclass may hold more than its buffer, such as a mask.
        let is_plain = value.is_exact_instance_of::<PyUntypedArray>();
        let array = value.cast::<PyArrayDyn<f64>>().ok().filter(|_| is_plain)?;
        Some((
            share(array)?,
            shaped(array.shape()).map_err(|wanted| (wanted, array.shape().to_vec())),
        ))
    };
    let found = match plain(value) {
        None => {
            plain(&value.py().import("belated._arrays")?.call_method1("doubles", (value, name))?)
        }
        found => found,
    };
    let problem = match found {
        Some((numbers, Ok(shape))) => return Ok((numbers, shape)),
        Some((_, Err((wanted, shape)))) => format!("must be {wanted}, not of shape {shape:?}"),
        None => "must be numbers".to_owned(),
    };
    Err(DataError::new_err(format!("the {name} {problem}")).into())
}

/// A vector. A lone number is a vector of one.
pub fn vector(value: &Bound<PyAny>, name: &str) -> Result<ScalarBuffer<f64>> {
    let flat = |shape: &[usize]| if shape.len() <= 1 { Ok(()) } else { Err("a vector".into()) };
    Ok(read(value, name, flat)?.0)
}

/// As [`vector`], for an argument that may be left out.
pub fn optional(value: Option<&Bound<PyAny>>, name: &str) -> Result<Option<ScalarBuffer<f64>>> {
    value.map(|value| vector(value, name)).transpose()
}

/// A row for each round, and their width. A vector is a single column.
pub fn rows_of_any(value: &Bound<PyAny>, name: &str) -> Result<(ScalarBuffer<f64>, usize)> {
    read(value, name, |shape| match *shape {
        [_] => Ok(1),
        [_, dim] if (1..=belated::MAX_DIM).contains(&dim) => Ok(dim),
        _ => Err("a matrix with a row for each round, and 1 to 10,000,000 columns".into()),
    })
}

/// A row of `dim` numbers for each round.
pub fn rows(value: &Bound<PyAny>, name: &str, dim: usize) -> Result<ScalarBuffer<f64>> {
    let fits = |shape: &[usize]| match *shape {
        [0] => Ok(()),
        [_] if dim == 1 => Ok(()),
        [_, width] if width == dim => Ok(()),
        _ => Err(format!("a matrix with a row of {dim} for each round")),
    };
    Ok(read(value, name, fits)?.0)
}

/// Hands rows of `dim` numbers to numpy, without a copy.
pub fn matrix(py: Python<'_>, rows: Vec<f64>, dim: usize) -> Result<Matrix<'_>> {
    let shape = [rows.len() / dim, dim];
    Ok(PyArray1::from_vec(py, rows).reshape(shape)?)
}
