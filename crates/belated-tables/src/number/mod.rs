//! Columns of numbers, however they are stored or spelled.

mod cell;
mod read;

use arrow_array::{Array, Float32Array, Float64Array};
use arrow_buffer::{BooleanBuffer, NullBuffer};

pub use cell::{Decimal, is_missing, truth};
pub(crate) use cell::{is_spelled, plain};
pub use read::{Content, read_numbers};

/// A column of numbers, read in place.
#[derive(Clone, Debug)]
pub enum Numbers {
    /// Double precision.
    Double(Float64Array),
    /// Single precision.
    Single(Float32Array),
}

impl Numbers {
    /// The number in a row, or NaN.
    #[inline]
    pub fn get(&self, row: usize) -> f64 {
        match self {
            Self::Double(column) if column.is_valid(row) => column.values()[row],
            Self::Single(column) if column.is_valid(row) => f64::from(column.values()[row]),
            _ => f64::NAN,
        }
    }

    fn array(&self) -> &dyn Array {
        match self {
            Self::Double(column) => column,
            Self::Single(column) => column,
        }
    }

    /// How many rows pass a test.
    pub fn count(&self, test: impl Fn(f64) -> bool) -> usize {
        fn count<T: Copy + Into<f64>>(
            values: &[T],
            nulls: Option<&NullBuffer>,
            test: impl Fn(f64) -> bool,
        ) -> usize {
            let passes = |value: &T| test((*value).into());
            let all = values.iter().filter(|value| passes(value)).count();
            // What stands behind a null counts as NaN instead.
            let Some(nulls) = nulls.filter(|nulls| nulls.null_count() > 0) else { return all };
            let hidden = (!nulls.inner()).set_indices().filter(|&row| passes(&values[row])).count();
            all - hidden + nulls.null_count() * usize::from(test(f64::NAN))
        }
        match self {
            Self::Double(column) => count(column.values(), column.nulls(), test),
            Self::Single(column) => count(column.values(), column.nulls(), test),
        }
    }

    /// The first row that passes a test.
    pub fn position(&self, test: impl Fn(f64) -> bool) -> Option<usize> {
        // Counting is vectorised, and usually there is none.
        (self.count(&test) > 0).then(|| (0..self.array().len()).find(|&row| test(self.get(row))))?
    }

    /// The values, if they are doubles without a null.
    #[inline]
    pub fn plain(&self) -> Option<&[f64]> {
        match self {
            Self::Double(column) if column.null_count() == 0 => Some(column.values()),
            _ => None,
        }
    }

    /// Writes the numbers of `rows` to the entry `at` of each line of `out`, which are `width` long.
    #[inline]
    pub fn gather(&self, rows: Rows, out: &mut [f64], width: usize, at: usize) {
        fn copy<T: Copy + Into<f64>>(
            values: &[T],
            rows: Rows,
            out: &mut [f64],
            width: usize,
            at: usize,
        ) {
            let lines = out.chunks_exact_mut(width);
            match rows {
                Rows::From(first) => {
                    lines.zip(&values[first..]).for_each(|(line, &value)| line[at] = value.into())
                }
                Rows::Listed(rows) => {
                    lines.zip(rows).for_each(|(line, &row)| line[at] = values[row as usize].into())
                }
            }
        }
        match self {
            Self::Double(column) => copy(column.values(), rows, out, width, at),
            Self::Single(column) => copy(column.values(), rows, out, width, at),
        }
        let Some(nulls) = self.array().nulls().filter(|nulls| nulls.null_count() > 0) else {
            return;
        };
        for (index, line) in out.chunks_exact_mut(width).enumerate() {
            let row = match rows {
                Rows::From(first) => first + index,
                Rows::Listed(rows) => rows[index] as usize,
            };
            // All bits set are a NaN, and a branch here would be a coin toss.
            line[at] =
                f64::from_bits(line[at].to_bits() | u64::from(nulls.is_null(row)).wrapping_neg());
        }
    }
}

/// Some rows of a table.
#[derive(Clone, Copy, Debug)]
pub enum Rows<'a> {
    /// Consecutive ones, which are quicker to read.
    From(usize),
    /// Any others.
    Listed(&'a [u32]),
}

impl<'a> From<&'a [u32]> for Rows<'a> {
    fn from(rows: &'a [u32]) -> Self {
        let steps = rows.iter().zip(rows.iter().skip(1));
        match (rows.first(), steps.fold(true, |all, (row, next)| all & (row + 1 == *next))) {
            (Some(&first), true) => Self::From(first as usize),
            _ => Self::Listed(rows),
        }
    }
}

/// A column of these numbers, with NaN as null.
pub(crate) fn with_nulls(numbers: Vec<f64>) -> Float64Array {
    let any_missing = numbers.iter().fold(false, |any, number| any | number.is_nan());
    let given = || BooleanBuffer::collect_bool(numbers.len(), |row| !numbers[row].is_nan());
    let nulls = any_missing.then(|| given().into());
    Float64Array::new(numbers.into(), nulls)
}
