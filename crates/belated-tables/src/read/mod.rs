//! Files into tables.

mod grid;
mod parquet;
mod text;
mod workbook;

use std::io::Read;
use std::path::Path;

pub use text::{decode, read as read_text, sniff_delimiter};

use crate::format::{Format, is_standard_stream};
use crate::{Error, Place, Result, Table, Workers};

/// The most text in one file, after decompression. Larger tables belong in Parquet.
pub const MAX_TEXT_BYTES: u64 = 4_000_000_000;

/// What a file cannot always tell about itself.
#[derive(Clone, Debug, Default)]
pub struct ReadOptions {
    /// The character between cells; detected unless given.
    pub delimiter: Option<u8>,
    /// The sheet of a workbook; unless given, the first that has one of the `landmarks`.
    pub sheet: Option<String>,
    /// Column names that tell the header from title rows above it.
    pub landmarks: Vec<String>,
    /// If set, every column of plain numbers but these and an index is wanted as numbers, and may be
    /// converted while it is read. That saves holding the text of a large file twice.
    pub text_columns: Option<Vec<String>>,
}

/// Reads a file in the [`Format`] that its name promises.
pub fn read_table(path: &Path, options: &ReadOptions, workers: &Workers) -> Result<Table> {
    let piped = is_standard_stream(path);
    let name = if piped { "standard input".to_owned() } else { path.display().to_string() };
    workers.begin("reading", 0);
    match Format::of(path) {
        Format::Parquet => parquet::read(path, &name, workers),
        Format::Workbook => workbook::read(path, &name, options),
        Format::Text { tabs, gzipped } => {
            let bytes = if piped {
                read_all(std::io::stdin().lock(), 0, &name)?
            } else {
                let file = std::fs::File::open(path).map_err(Error::io(&name))?;
                let size = file.metadata().map_err(Error::io(&name))?.len();
                read_all(file, size, &name)?
            };
            let bytes = if gzipped { gunzip(&bytes, &name)? } else { bytes };
            let has_tabs = tabs && memchr::memchr(b'\t', &bytes).is_some();
            let delimiter = options.delimiter.or(has_tabs.then_some(b'\t'));
            text::read(&bytes, &name, &ReadOptions { delimiter, ..options.clone() }, workers)
        }
    }
}

fn read_all(source: impl Read, expected: u64, name: &str) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if expected <= MAX_TEXT_BYTES {
        bytes.reserve(expected as usize + 1);
        source.take(MAX_TEXT_BYTES + 1).read_to_end(&mut bytes).map_err(Error::io(name))?;
    }
    if expected.max(bytes.len() as u64) > MAX_TEXT_BYTES {
        return Err(Place::file(name).error("holds over 4 GB of text; save it as Parquet"));
    }
    Ok(bytes)
}

fn gunzip(bytes: &[u8], name: &str) -> Result<Vec<u8>> {
    read_all(flate2::bufread::MultiGzDecoder::new(bytes), 0, name).map_err(|error| match error {
        Error::Io { source, .. } => damaged(name, "gzip", source),
        other => other,
    })
}

/// The error for a file that is not what its name says.
pub fn damaged(name: &str, format: &str, cause: impl std::fmt::Display) -> Error {
    Place::file(name).error(format!(
        "cannot be read as {format} ({cause}); check that it is whole and that its extension is right"
    ))
}
