//! What can be refused. A refused call changes nothing.

use crate::kernel::sweep;

/// The largest magnitude of a gradient or a hint. Their squares are summed, and must stay finite.
pub const MAX_GRADIENT: f64 = 1e140;

/// The largest dimension of a dense learner.
pub const MAX_DIM: usize = 10_000_000;

/// A result whose error is this crate's.
pub type Result<T> = std::result::Result<T, Error>;

/// Why a call was refused.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A parameter is outside its range.
    #[error("{name} is {value}, but must be {allowed}")]
    Parameter {
        /// The parameter.
        name: &'static str,
        /// What was given.
        value: f64,
        /// The range, in words.
        allowed: &'static str,
    },
    /// Parts that do not work together.
    #[error("{0}")]
    Incompatible(&'static str),
    /// A name that is none of the choices.
    #[error("there is no {kind} called \"{name}\"; choose from {}", choices.join(", "))]
    UnknownName {
        /// What was being named.
        kind: &'static str,
        /// What was given.
        name: String,
        /// The names that exist.
        choices: &'static [&'static str],
    },
    /// A vector of the wrong length.
    #[error("the {name} has {found} entries, but must have {expected}")]
    Length {
        /// The vector.
        name: &'static str,
        /// The length needed.
        expected: usize,
        /// The length given.
        found: usize,
    },
    /// An entry of a vector is outside its range.
    #[error("entry {index} of the {name} is {value:?}, but must be {allowed}")]
    Entry {
        /// The vector.
        name: &'static str,
        /// The entry's position, from 0.
        index: usize,
        /// What was given.
        value: f64,
        /// The range, in words.
        allowed: &'static str,
    },
    /// A ticket that is not open: never issued here, or answered, or dropped.
    #[error("round {0} is not open: it was answered or closed already, or never played here")]
    UnknownRound(u64),
    /// An ensemble has [`MAX_OPEN_ROUNDS`](crate::ensemble::MAX_OPEN_ROUNDS) open already.
    #[error("2,000,000 rounds are open already, which is the limit; answer or close some")]
    TooManyOpen,
    /// A second first answer for a round that is open for revisions.
    #[error("round {0} has its feedback already; revise it instead")]
    AlreadyAnswered(u64),
    /// A revision of a round that has no answer yet.
    #[error("round {0} has no feedback to revise")]
    NotAnswered(u64),
    /// A problem in one row of an array, counted from 0.
    #[error("in row {0}, counting from 0: {1}")]
    Row(usize, Box<Error>),
    /// A problem in the description of a learner.
    #[error("in the learner \"{0}\": {1}")]
    Learner(String, Box<Error>),
    /// The caller stopped the work.
    #[error("cancelled")]
    Cancelled,
    /// An option's text that cannot be read.
    #[error("{name} is \"{value}\", but must be {allowed}")]
    Text {
        /// The option.
        name: &'static str,
        /// What was given.
        value: String,
        /// What it takes, in words.
        allowed: &'static str,
    },
}

impl Error {
    pub(crate) fn in_row(self, row: usize) -> Self {
        Self::Row(row, Box::new(self))
    }

    pub(crate) fn in_learner(self, text: &str) -> Self {
        Self::Learner(text.to_owned(), Box::new(self))
    }
}

/// Passes `value` through if `valid`.
#[inline(always)]
pub(crate) fn require(
    valid: bool,
    name: &'static str,
    value: f64,
    allowed: &'static str,
) -> Result<f64> {
    if valid { Ok(value) } else { Err(Error::Parameter { name, value, allowed }) }
}

/// A parameter in a range where neither it nor its reciprocal overflows a product.
pub(crate) fn positive(name: &'static str, value: f64) -> Result<f64> {
    require((1e-100..=1e100).contains(&value), name, value, "positive, from 1e-100 to 1e100")
}

pub(crate) fn dimension(dim: usize) -> Result<usize> {
    require((1..=MAX_DIM).contains(&dim), "dim", dim as f64, "from 1 to 10,000,000").map(|_| dim)
}

#[inline(always)]
pub(crate) fn check_length(name: &'static str, found: usize, expected: usize) -> Result<()> {
    if found == expected { Ok(()) } else { Err(Error::Length { name, expected, found }) }
}

/// Names the first entry of `vector` that is not `valid`.
#[inline]
pub(crate) fn check_entries(
    name: &'static str,
    vector: &[f64],
    allowed: &'static str,
    valid: impl Fn(f64) -> bool,
) -> Result<()> {
    match vector.iter().position(|&value| !valid(value)) {
        Some(index) => Err(Error::Entry { name, index, value: vector[index], allowed }),
        None => Ok(()),
    }
}

/// Checks a gradient, a hint or a comparator.
#[inline]
pub(crate) fn check_vector(name: &'static str, vector: &[f64], dim: usize) -> Result<()> {
    check_length(name, vector.len(), dim)?;
    let [size] = sweep!(read(vector) { let size = vector.abs(); } sum(size));
    if size <= MAX_GRADIENT {
        return Ok(());
    }
    check_entries(name, vector, "finite and at most 1e140 in size", |x| x.abs() <= MAX_GRADIENT)
}
