//! File formats, known by their extensions.

use std::path::Path;

use crate::{Error, Result};

/// How a table is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// Delimited text; also any unknown extension, and `-` for a standard stream.
    Text {
        /// Whether the name says that tabs separate the cells.
        tabs: bool,
        /// Whether the name ends in `.gz`.
        gzipped: bool,
    },
    /// Apache Parquet.
    Parquet,
    /// An Excel or OpenDocument workbook.
    Workbook,
}

impl Format {
    /// The format that a file's name promises.
    pub fn of(path: &Path) -> Self {
        let name = path.to_string_lossy().to_ascii_lowercase();
        let unzipped = name.strip_suffix(".gz");
        match unzipped.unwrap_or(&name).rsplit_once('.').map_or("", |(_, extension)| extension) {
            "parquet" | "pq" => Self::Parquet,
            "xlsx" | "xlsm" | "xlsb" | "xls" | "ods" => Self::Workbook,
            other => {
                Self::Text { tabs: matches!(other, "tsv" | "tab"), gzipped: unzipped.is_some() }
            }
        }
    }
}

/// Refuses a name that promises any compression but gzip, as it would pass for plain text.
pub(crate) fn check_compression(path: &Path) -> Result<()> {
    match path.extension().map(|it| it.to_string_lossy().to_ascii_lowercase()).as_deref() {
        Some(other @ ("zst" | "bz2" | "xz" | "lz4" | "zip" | "7z")) => Err(Error::Usage(format!(
            "{}: .{other} files are neither read nor written; use .csv, .csv.gz or .parquet",
            path.display()
        ))),
        _ => Ok(()),
    }
}

/// Whether a path is `-`, which stands for standard input or output.
pub fn is_standard_stream(path: &Path) -> bool {
    path.as_os_str() == "-"
}
