//! Memory shared with other libraries: numpy's arrays, and Arrow's C streams. All of the crate's
//! unsafe code is here, but for the reading of dicts.
#![allow(unsafe_code)]

use std::ffi::CStr;
use std::panic::AssertUnwindSafe;
use std::ptr::NonNull;
use std::sync::Arc;

use arrow_array::ffi_stream::{FFI_ArrowArrayStream, RecordBatchStreamReader};
use arrow_array::{Array, RecordBatch, RecordBatchIterator, RecordBatchReader};
use arrow_buffer::{ArrowNativeType, Buffer, ScalarBuffer};
use arrow_schema::{ArrowError, DataType};
use belated_tables::{Place, Table};
use numpy::ndarray::Dimension;
use numpy::{Element, PyArray, PyArrayMethods, PyUntypedArrayMethods};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use crate::errors::Result;

const STREAM: &CStr = c"arrow_array_stream";

/// An array's numbers without a copy, which keep the array alive; `None` unless they are aligned
/// and in row order.
pub fn share<T: Element + ArrowNativeType, D: Dimension + 'static>(
    array: &Bound<PyArray<T, D>>,
) -> Option<ScalarBuffer<T>> {
    if array.is_empty() {
        return Some(Vec::new().into());
    }
    let start =
        NonNull::new(array.data()).filter(|it| it.is_aligned() && array.is_c_contiguous())?;
    let owner = Arc::new(AssertUnwindSafe(array.clone().into_any().unbind()));
    // SAFETY: a contiguous array has this many bytes at `start`. numpy neither frees nor moves them
    // while `owner` refers to it, and every bit pattern is a valid `T`.
    let bytes = unsafe {
        Buffer::from_custom_allocation(start.cast(), array.len() * size_of::<T>(), owner)
    };
    Some(bytes.into())
}

/// Reads any object with `__arrow_c_stream__`.
pub fn import(name: &str, source: &Bound<PyAny>) -> Result<Table> {
    let capsule = source.call_method0("__arrow_c_stream__")?;
    let capsule = capsule.cast::<PyCapsule>().map_err(|it| PyTypeError::new_err(it.to_string()))?;
    let stream = capsule.pointer_checked(Some(STREAM))?;
    // SAFETY: by Arrow's protocol a capsule of this name holds a stream. It is left as released.
    let stream = unsafe { FFI_ArrowArrayStream::from_raw(stream.cast().as_ptr()) };
    let refuse = |error: ArrowError| Place::file(name).error(format!("cannot be read: {error}"));
    // The producer may need the interpreter on threads of its own.
    Ok(source.py().detach(|| {
        let reader = RecordBatchStreamReader::try_new(stream).map_err(refuse)?;
        let schema = reader.schema();
        let batches = reader.collect::<std::result::Result<Vec<_>, _>>().map_err(refuse)?;
        let mut columns = batches.iter().flat_map(RecordBatch::columns);
        columns.try_for_each(|column| check(column)).map_err(refuse)?;
        Table::from_batches(name, &schema, &batches)
    })?)
}

/// Arrow trusts a stream's positions and text, but pyarrow lets `safe=False` make wrong ones.
fn check(column: &dyn Array) -> std::result::Result<(), ArrowError> {
    match column.data_type() {
        DataType::Dictionary(..) | DataType::Utf8 | DataType::LargeUtf8 => {
            column.to_data().validate_full()
        }
        _ => Ok(()),
    }
}

/// What `__arrow_c_stream__` returns.
pub fn export(py: Python<'_>, batch: RecordBatch) -> PyResult<Bound<'_, PyCapsule>> {
    let schema = batch.schema();
    let stream = FFI_ArrowArrayStream::new(Box::new(RecordBatchIterator::new([Ok(batch)], schema)));
    PyCapsule::new_with_value(py, stream, STREAM)
}
