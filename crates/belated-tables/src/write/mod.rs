//! Tables into files, which appear whole or not at all.

mod parquet;
mod staged;
mod text;

use std::path::Path;

pub use staged::Staged;
pub use text::gzip;

use crate::format::{Format, check_compression};
use crate::{Error, Result, Table, Workers};

/// Refuses a name whose format cannot be written, so that a job can fail before its work.
pub fn check_writable(path: &Path) -> Result<()> {
    if Format::of(path) == Format::Workbook {
        let path = path.display();
        return Err(Error::Usage(format!(
            "{path}: workbooks are not written; use .csv or .parquet"
        )));
    }
    check_compression(path)
}

/// Writes a table in the [`Format`] that the file's name promises.
pub fn write_table(table: &Table, file: &mut Staged, workers: &Workers) -> Result<()> {
    check_writable(file.path())?;
    workers.begin("writing", table.rows());
    let name = file.path().display().to_string();
    let Format::Text { tabs, gzipped } = Format::of(file.path()) else {
        return parquet::write(table, file, &name, workers);
    };
    text::write(table, if tabs { b'\t' } else { b',' }, gzipped, file, &name, workers)
}
