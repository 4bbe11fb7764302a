//! Rust's errors as the exceptions of `belated.errors`.

use belated_tables::Error;
use pyo3::exceptions::{PyKeyboardInterrupt, PyOSError};
use pyo3::prelude::*;

use crate::keywords::in_keywords;

pyo3::import_exception!(belated.errors, DataError);
pyo3::import_exception!(belated.errors, OptionError);
pyo3::import_exception!(belated.errors, StateError);
pyo3::import_exception!(belated.errors, TicketError);

/// A result whose error becomes an exception. `?` makes one from any of the project's errors.
pub type Result<T> = std::result::Result<T, Raised>;

/// An exception on its way to Python.
pub struct Raised(pub PyErr);

impl From<Raised> for PyErr {
    fn from(raised: Raised) -> Self {
        raised.0
    }
}

impl From<PyErr> for Raised {
    fn from(error: PyErr) -> Self {
        Self(error)
    }
}

impl From<pythonize::PythonizeError> for Raised {
    fn from(error: pythonize::PythonizeError) -> Self {
        Self(error.into())
    }
}

impl From<Error> for Raised {
    fn from(error: Error) -> Self {
        Self(match error {
            Error::Input { place, problem } => {
                // Messages count rows as a file does, which a user of `iloc` must be told.
                let note = if place.row.is_some() { " (rows are counted from 1)" } else { "" };
                let message = format!("{place}: {}{note}", in_keywords(&problem));
                let position = place.row.map(|row| row.saturating_sub(1));
                DataError::new_err((message, place.file, position, place.column))
            }
            Error::Usage(problem) => OptionError::new_err(in_keywords(&problem)),
            Error::State(problem) => StateError::new_err(in_keywords(&problem)),
            Error::Io { file, source } => match source.raw_os_error() {
                Some(code) => PyOSError::new_err((code, source.kind().to_string(), file)),
                None => std::io::Error::new(source.kind(), format!("{file}: {source}")).into(),
            },
            Error::Interrupted => PyKeyboardInterrupt::new_err(()),
        })
    }
}

impl From<belated::Error> for Raised {
    fn from(error: belated::Error) -> Self {
        use belated::Error::*;
        let message = error.to_string();
        Self(match error {
            Row(position, _) => DataError::new_err((message, None::<&str>, position)),
            Length { .. } | Entry { .. } => DataError::new_err(message),
            UnknownRound(_) | AlreadyAnswered(_) | NotAnswered(_) => TicketError::new_err(message),
            Cancelled => PyKeyboardInterrupt::new_err(()),
            _ => OptionError::new_err(message),
        })
    }
}
