//! Files into tables.

mod cursor;
mod header;
mod parquet;
mod part;
mod text;
mod workbook;

use std::fs::File;
use std::io::{Read, Seek};
use std::path::Path;

pub use self::parquet::next_batch;
pub use text::{decode, read as read_text, sniff_delimiter};

use crate::format::{Format, check_compression, is_standard_stream};
use crate::{Error, Place, Result, Table, Workers};

/// The most text in one file, after decompression. Larger tables belong in Parquet.
const MAX_TEXT_BYTES: u64 = 4_000_000_000;

/// What a file cannot always tell about itself.
#[derive(Clone, Debug, Default)]
pub struct ReadOptions {
    /// The character between cells; detected unless given.
    pub delimiter: Option<u8>,
    /// The sheet of a workbook; unless given, the first that has one of the `landmarks`.
    pub sheet: Option<String>,
    /// Column names that tell the header from title rows above it.
    pub landmarks: Vec<String>,
    /// Whether any tab is taken for the delimiter, as in a file named `.tsv`.
    pub expects_tabs: bool,
    /// The columns that may become numbers while they are read, which saves holding their text.
    pub numbers: Option<NumberColumns>,
}

/// The columns that are wanted as numbers if they hold nothing else. An index never is.
#[derive(Clone, Debug)]
pub struct NumberColumns {
    /// Not these.
    pub except: Vec<String>,
    /// Only these, unless there are none.
    pub only: Vec<String>,
}

/// Reads a file in the [`Format`] that its name promises.
pub fn read_table(path: &Path, options: &ReadOptions, workers: &Workers) -> Result<Table> {
    check_compression(path)?;
    let piped = is_standard_stream(path);
    let name = if piped { "standard input".to_owned() } else { path.display().to_string() };
    workers.begin("reading", 0);
    match Format::of(path) {
        Format::Parquet => parquet::read(path, &name, workers),
        Format::Workbook => workbook::read(path, &name, options),
        Format::Text { tabs, gzipped } => {
            let options = &ReadOptions { expects_tabs: tabs, ..options.clone() };
            if piped {
                let bytes = read_all(std::io::stdin().lock(), 0, MAX_TEXT_BYTES, &name)?;
                return text::read(&bytes, &name, options, workers);
            }
            let mut file = File::open(path).map_err(Error::io(&name))?;
            let size = file.metadata().map_err(Error::io(&name))?.len();
            check_text_size(size, MAX_TEXT_BYTES, &name)?;
            if !gzipped && size > text::BLOCK_BYTES as u64 {
                match text::read_piecemeal(&file, size as usize, &name, options, workers)? {
                    Some(table) => return Ok(table),
                    None => file.rewind().map_err(Error::io(&name))?,
                }
            }
            let bytes = read_all(file, size as usize, MAX_TEXT_BYTES, &name)?;
            let bytes = if gzipped { gunzip(&bytes, MAX_TEXT_BYTES, &name)? } else { bytes };
            text::read(&bytes, &name, options, workers)
        }
    }
}

fn read_all(source: impl Read, expected: usize, limit: u64, name: &str) -> Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(expected + 1);
    source.take(limit + 1).read_to_end(&mut bytes).map_err(Error::io(name))?;
    check_text_size(bytes.len() as u64, limit, name)?;
    Ok(bytes)
}

fn gunzip(bytes: &[u8], limit: u64, name: &str) -> Result<Vec<u8>> {
    let text = flate2::bufread::MultiGzDecoder::new(bytes);
    read_all(text, 0, limit, name).map_err(|error| match error {
        Error::Io { source, .. } => damaged(name, "gzip", source),
        other => other,
    })
}

fn check_text_size(bytes: u64, limit: u64, name: &str) -> Result<()> {
    if bytes > limit {
        let limit = limit as f64 / 1e9;
        let problem = format!("holds over {limit} GB of text; save it as Parquet");
        return Err(Place::file(name).error(problem));
    }
    Ok(())
}

/// The character that `--delimiter` names.
pub fn parse_delimiter(text: &str) -> Result<u8> {
    match text.as_bytes() {
        b"tab" | b"\\t" => Ok(b'\t'),
        &[byte] if !matches!(byte, b'"' | b'\r' | b'\n') => Ok(byte),
        _ => Err(Error::Usage("--delimiter is one ASCII character, or \"tab\"".into())),
    }
}

/// The error for a file that is not what its name says.
pub fn damaged(name: &str, format: &str, cause: impl std::fmt::Display) -> Error {
    Place::file(name).error(format!(
        "cannot be read as {format} ({cause}); check that it is whole and that its extension is right"
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gzip_is_unpacked_up_to_the_limit_and_no_further() {
        let packed = crate::write::gzip(&[b'1'; 1_000_000]).unwrap();
        assert_eq!(gunzip(&packed, 1_000_000, "f.gz").unwrap().len(), 1_000_000);
        let longer = [&packed[..], &packed, b"never reached"].concat();
        let error = gunzip(&longer, 1_000_000, "f.gz").unwrap_err().to_string();
        assert_eq!(error, "f.gz: holds over 0.001 GB of text; save it as Parquet");
    }
}
