//! A dict's items, read in place.
//!
//! pyo3's iterator counts two references up and down for each item, and the stable ABI makes each
//! count a call. That takes longer than the model does.
#![allow(unsafe_code)]

use std::ptr::null_mut;

use pyo3::ffi::{self, PyObject};
use pyo3::prelude::*;
use pyo3::types::PyDict;

/// An object of a built-in type, which is read without running any Python code.
#[derive(Clone, Copy)]
pub enum Plain<'a> {
    Text(&'a str),
    Float(f64),
    Int(i64),
}

/// Gives a plain key to `name`, and what that finds to `add` with a plain value. Any other item, or
/// one that either of them declines, goes to `general`.
///
/// `name` and `add` must not run Python code, which could free the text that they are lent. Being
/// `Send` keeps them and `state` from holding the interpreter.
#[inline(always)]
pub fn for_each<'py, S: Send, N>(
    dict: &Bound<'py, PyDict>,
    state: &mut S,
    name: impl Fn(Plain) -> Option<N> + Send,
    add: impl Fn(&mut S, N, Plain) -> bool + Send,
    general: impl Fn(&mut S, Bound<'py, PyAny>, Bound<'py, PyAny>) -> PyResult<()>,
) -> PyResult<()> {
    let (py, mut position, mut key, mut value) = (dict.py(), 0, null_mut(), null_mut());
    // Counting the items ends the loop even if `general` makes the dict grow.
    for _ in 0..dict.len() {
        // SAFETY: the thread holds the interpreter's lock, as the stable ABI has no build without
        // one. `PyDict_Next` checks `position` against the dict as it is now, and the dict keeps the
        // item alive until Python code runs, by when `general` has references of its own.
        let (key, value) = unsafe {
            if ffi::PyDict_Next(dict.as_ptr(), &mut position, &mut key, &mut value) == 0 {
                break;
            }
            if let Some(key) = plain(py, key)?
                && let Some(name) = name(key)
                && let Some(value) = plain(py, value)?
                && add(state, name, value)
            {
                continue;
            }
            (Bound::from_borrowed_ptr(py, key), Bound::from_borrowed_ptr(py, value))
        };
        general(state, key, value)?;
    }
    Ok(())
}

/// # Safety
///
/// `object` must live for `'a`.
#[inline(always)]
unsafe fn plain<'a>(py: Python, object: *mut PyObject) -> PyResult<Option<Plain<'a>>> {
    // SAFETY: each function gets the exact type that it reads, and a string keeps its UTF-8.
    unsafe {
        if ffi::PyFloat_CheckExact(object) != 0 {
            Ok(Some(Plain::Float(ffi::PyFloat_AsDouble(object))))
        } else if ffi::PyUnicode_CheckExact(object) != 0 {
            let mut length = 0;
            let start = ffi::PyUnicode_AsUTF8AndSize(object, &mut length);
            if start.is_null() {
                return Err(PyErr::fetch(py));
            }
            let bytes = std::slice::from_raw_parts(start.cast(), length as usize);
            Ok(Some(Plain::Text(str::from_utf8_unchecked(bytes))))
        } else if ffi::PyLong_CheckExact(object) != 0 {
            let mut overflow = 0;
            let whole = ffi::PyLong_AsLongLongAndOverflow(object, &mut overflow);
            Ok((overflow == 0).then_some(Plain::Int(whole)))
        } else {
            Ok(None)
        }
    }
}
