//! What can go wrong, said so that the user can mend it.

use std::fmt;

/// A result whose error is this crate's.
pub type Result<T> = std::result::Result<T, Error>;

/// Why a job was refused or failed. No output or state is changed by a job that fails.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Something is wrong with the data.
    #[error("{place}: {problem}")]
    Input {
        /// Where.
        place: Place,
        /// What is wrong, and the remedy.
        problem: String,
    },
    /// The options are impossible, or contradict each other.
    #[error("{0}")]
    Usage(String),
    /// The saved state cannot be used for this job.
    #[error("{0}")]
    State(String),
    /// The system failed to read or write.
    #[error("{file}: {source}")]
    Io {
        /// The file's name.
        file: String,
        /// The system's error.
        source: std::io::Error,
    },
    /// The caller cancelled the job.
    #[error("interrupted")]
    Interrupted,
}

impl Error {
    /// Whether the user's input or options are at fault, rather than the system.
    pub fn is_users(&self) -> bool {
        use std::io::ErrorKind::{IsADirectory, NotADirectory, NotFound};
        match self {
            Self::Input { .. } | Self::Usage(_) | Self::State(_) => true,
            Self::Io { source, .. } => {
                matches!(source.kind(), NotFound | IsADirectory | NotADirectory)
            }
            Self::Interrupted => false,
        }
    }

    /// Names the file in a system error.
    pub fn io(file: impl fmt::Display) -> impl FnOnce(std::io::Error) -> Self {
        move |source| Self::Io { file: file.to_string(), source }
    }
}

impl From<belated::Error> for Error {
    fn from(error: belated::Error) -> Self {
        Self::Usage(error.to_string())
    }
}

/// A file or frame, and as much of a cell's address as is known.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Place {
    /// The name of the file or frame.
    pub file: String,
    /// The row, from 1. In a text file or a sheet it is the number that an editor shows.
    pub row: Option<u64>,
    /// The column's name.
    pub column: Option<String>,
}

impl Place {
    /// A whole file.
    pub fn file(name: impl fmt::Display) -> Self {
        Self { file: name.to_string(), ..Self::default() }
    }

    /// This row of the file.
    #[must_use]
    pub fn row(self, row: u64) -> Self {
        Self { row: Some(row), ..self }
    }

    /// An error at this place.
    pub fn error(self, problem: impl Into<String>) -> Error {
        Error::Input { place: self, problem: problem.into() }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.file)?;
        if let Some(row) = self.row {
            write!(f, ", row {row}")?;
        }
        match &self.column {
            Some(column) => write!(f, ", column {}", quoted(column)),
            None => Ok(()),
        }
    }
}

/// A user's text, quoted, cut short, and with nothing that a terminal would obey.
pub fn quoted(text: &str) -> String {
    match text.char_indices().nth(60) {
        Some((end, _)) => format!("{:?}...", &text[..end]),
        None => format!("{text:?}"),
    }
}

/// The first few names, quoted.
pub fn listed<S: AsRef<str>>(names: &[S]) -> String {
    const SHOWN: usize = 12;
    let shown: Vec<_> = names.iter().take(SHOWN).map(|name| quoted(name.as_ref())).collect();
    match names.len().saturating_sub(SHOWN) {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}
