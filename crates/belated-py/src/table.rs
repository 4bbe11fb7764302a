//! Tables on their way between dataframes and Rust.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Float32Type, Float64Type, Int64Type, UInt64Type};
use arrow_array::{
    Array, ArrayRef, ArrowPrimitiveType, DictionaryArray, Float64Array, Int64Array, PrimitiveArray,
    StringViewArray, StructArray, make_array,
};
use arrow_buffer::NullBuffer;
use arrow_schema::{ArrowError, DataType, TimeUnit};
use numpy::{Element, PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;
use pyo3::types::{PyCapsule, PyList};

use crate::arrays::rows_of_any;
use crate::errors::{DataError, Result};
use crate::interchange;

fn refuse(error: impl ToString) -> PyErr {
    DataError::new_err(error.to_string())
}

/// One column of a table, for a frame that does not hold Arrow arrays.
#[pyclass(frozen, from_py_object, module = "belated._native")]
#[derive(Clone)]
pub struct Column(ArrayRef);

fn primitive<T: ArrowPrimitiveType<Native: Element>>(
    values: &Bound<PyAny>,
    nulls: &Option<NullBuffer>,
) -> Option<std::result::Result<ArrayRef, ArrowError>> {
    let values = interchange::share(values.cast::<PyArray1<T::Native>>().ok()?)?;
    Some(PrimitiveArray::<T>::try_new(values, nulls.clone()).map(|it| Arc::new(it) as ArrayRef))
}

#[pymethods]
impl Column {
    /// Shares a contiguous vector of float64, float32, int64 or uint64.
    #[staticmethod]
    #[pyo3(signature = (values, missing=None))]
    fn numbers(values: &Bound<PyAny>, missing: Option<PyReadonlyArray1<bool>>) -> PyResult<Self> {
        let nulls = missing.map(|it| it.as_array().iter().map(|missing| !missing).collect());
        let array = primitive::<Float64Type>(values, &nulls)
            .or_else(|| primitive::<Float32Type>(values, &nulls))
            .or_else(|| primitive::<Int64Type>(values, &nulls))
            .or_else(|| primitive::<UInt64Type>(values, &nulls));
        array.ok_or_else(|| refuse("not a contiguous vector of numbers"))?.map(Self).map_err(refuse)
    }

    /// Copies a list of strings.
    #[staticmethod]
    fn texts(values: Vec<PyBackedStr>) -> Self {
        Self(Arc::new(StringViewArray::from_iter_values(values)))
    }

    /// Stands in for values that can only be carried through, and is refused in any role.
    #[staticmethod]
    fn opaque(rows: usize) -> Self {
        Self(Arc::new(StructArray::new_empty_fields(rows, None)))
    }

    /// These int64 as times since 1970 in `unit`: s, ms, us or ns.
    #[pyo3(signature = (unit, zone=None))]
    fn as_times(&self, unit: &str, zone: Option<&str>) -> PyResult<Self> {
        let unit = match unit {
            "s" => TimeUnit::Second,
            "ms" => TimeUnit::Millisecond,
            "us" => TimeUnit::Microsecond,
            "ns" => TimeUnit::Nanosecond,
            _ => return Err(refuse(format!("times cannot be in {unit}"))),
        };
        let times = self
            .0
            .to_data()
            .into_builder()
            .data_type(DataType::Timestamp(unit, zone.map(Into::into)));
        Ok(Self(make_array(times.build().map_err(refuse)?)))
    }

    /// These int64 as positions in `values`.
    fn as_codes(&self, values: &Self) -> PyResult<Self> {
        let codes: &Int64Array = self.0.as_primitive_opt().ok_or_else(|| refuse("not int64"))?;
        Ok(Self(Arc::new(
            DictionaryArray::try_new(codes.clone(), values.0.clone()).map_err(refuse)?,
        )))
    }
}

/// Named columns. polars and pyarrow read one as an Arrow stream.
#[pyclass(frozen, module = "belated._native")]
pub struct Table(pub belated_tables::Table);

#[pymethods]
impl Table {
    /// `name` is what errors call the table.
    #[new]
    fn new(name: &str, columns: Vec<(String, Column)>) -> Result<Self> {
        let table =
            belated_tables::Table::new(name, columns.into_iter().map(|(name, it)| (name, it.0)));
        let rows = table.rows();
        if let Some(at) = table.columns.iter().position(|column| column.len() != rows) {
            let problem =
                format!("has {} rows, but the first column has {rows}", table.columns[at].len());
            return Err(table.column_place(at).error(problem).into());
        }
        Ok(Self(table))
    }

    /// Reads any object with `__arrow_c_stream__`.
    #[staticmethod]
    fn from_arrow(name: &str, source: &Bound<PyAny>) -> Result<Self> {
        interchange::import(name, source).map(Self)
    }

    /// Copies a matrix, whose columns are named by their positions.
    #[staticmethod]
    fn from_matrix(name: &str, matrix: &Bound<PyAny>) -> Result<Self> {
        let (cells, width) = rows_of_any(matrix, name)?;
        let columns = matrix.py().detach(|| {
            let mut columns: Vec<_> =
                (0..width).map(|_| Vec::with_capacity(cells.len() / width)).collect();
            // A block stays in the cache while each column takes its part.
            for block in cells.chunks(64 * width) {
                for (at, column) in columns.iter_mut().enumerate() {
                    column.extend(block.chunks_exact(width).map(|row| row[at]));
                }
            }
            columns
        });
        let named = |(at, values): (usize, Vec<f64>)| {
            (at.to_string(), Arc::new(Float64Array::from(values)) as ArrayRef)
        };
        Ok(Self(belated_tables::Table::new(name, columns.into_iter().enumerate().map(named))))
    }

    #[pyo3(signature = (requested_schema=None))]
    fn __arrow_c_stream__<'py>(
        &self,
        py: Python<'py>,
        requested_schema: Option<&Bound<PyAny>>,
    ) -> Result<Bound<'py, PyCapsule>> {
        // The protocol lets a producer keep to its own schema.
        let _ = requested_schema;
        Ok(interchange::export(py, self.0.to_batch()?)?)
    }

    fn __len__(&self) -> usize {
        self.0.rows()
    }

    #[getter]
    fn names(&self) -> &[String] {
        &self.0.names
    }

    /// Each column with its name.
    fn columns(&self) -> Vec<(&String, Column)> {
        self.0.names.iter().zip(self.0.columns.iter().cloned().map(Column)).collect()
    }

    /// A copy of one column, and its zone if it holds instants. Numbers and times come as an array
    /// with NaN or NaT for what is missing, and all else as a list of strings.
    fn values<'py>(
        &self,
        py: Python<'py>,
        column: usize,
    ) -> Result<(Bound<'py, PyAny>, Option<&str>)> {
        let table = &self.0;
        let array = table.columns.get(column).ok_or_else(|| refuse("no such column"))?;
        let integers = || -> Result<_> {
            let values = table.cast(column, &DataType::Int64)?;
            let values = values.as_primitive::<Int64Type>().iter();
            Ok(PyArray1::from_iter(py, values.map(|it| it.unwrap_or(i64::MIN))).into_any())
        };
        let times = |unit| -> Result<_> {
            Ok(integers()?.call_method1("view", (format!("datetime64[{unit}]"),))?)
        };
        Ok(match table.value_type(column) {
            DataType::Date32 => (times("D")?, None),
            DataType::Timestamp(unit, zone) => {
                (times(["s", "ms", "us", "ns"][*unit as usize])?, zone.as_deref())
            }
            whole if whole.is_integer() && array.logical_null_count() == 0 => (integers()?, None),
            numeric if numeric.is_numeric() => {
                let doubles = table.cast(column, &DataType::Float64)?;
                let doubles = doubles.as_primitive::<Float64Type>();
                let values = match doubles.null_count() {
                    0 => PyArray1::from_slice(py, doubles.values()),
                    _ => PyArray1::from_iter(py, doubles.iter().map(|it| it.unwrap_or(f64::NAN))),
                };
                (values.into_any(), None)
            }
            _ => (PyList::new(py, &table.text(column)?)?.into_any(), None),
        })
    }
}
