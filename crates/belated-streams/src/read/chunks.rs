//! A table file as a series of small tables.

use std::fs::File;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use arrow_schema::{DataType, Field, Schema};
use belated_tables::format::Format as Stored;
use belated_tables::read::{ReadOptions, damaged, decode, read_table, read_text, sniff_delimiter};
use belated_tables::{Error, Place, Result, Table, Workers};
use csv_core::ReadRecordResult;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReader,
    ParquetRecordBatchReaderBuilder,
};

use super::source::{Format, Source};
use super::{Columns, Spelling};

const PARQUET_CELLS: usize = 1 << 16;
const TEXT_BYTES: usize = 256 << 10;
/// The most text that may come before the first row.
const MAX_HEAD: usize = 16 << 20;

pub(super) struct Chunks {
    pub name: String,
    store: Store,
    /// What turns a row's number in the next table into its number in the file.
    shift: u64,
}

enum Store {
    Text(Box<Text>),
    Parquet(ParquetRecordBatchReader),
    Whole(Option<Table>),
}

struct Text {
    source: Source,
    delimiter: Option<u8>,
    landmarks: Vec<String>,
    /// The lines before the first row, which are put before every block.
    head: Vec<u8>,
    has_rows: bool,
}

impl Chunks {
    /// Opens a file that must be a table.
    pub fn open(path: &Path, columns: &Columns, spelling: &Spelling) -> Result<Self> {
        let mut source = Source::open(path, None)?;
        let format = source.detect(path)?;
        Self::new(source, format, path, columns, spelling)
    }

    pub fn new(
        mut source: Source,
        format: Format,
        path: &Path,
        columns: &Columns,
        spelling: &Spelling,
    ) -> Result<Self> {
        let (name, landmarks) = (source.name.clone(), columns.landmarks());
        let store = match format {
            Format::Parquet => {
                let reader = open_parquet(source.into_file()?);
                Store::Parquet(reader.map_err(|error| damaged(&name, "Parquet", error))?)
            }
            Format::Workbook => {
                let options = ReadOptions { landmarks, ..ReadOptions::default() };
                Store::Whole(Some(read_table(path, &options, &Workers::default())?))
            }
            _ => {
                let tabs = matches!(Stored::of(path), Stored::Text { tabs: true, .. });
                let delimiter = spelling.delimiter.or(tabs.then_some(b'\t'));
                let head = Vec::new();
                source.widen(TEXT_BYTES);
                Store::Text(Box::new(Text { source, delimiter, landmarks, head, has_rows: false }))
            }
        };
        Ok(Self { name, store, shift: 0 })
    }

    /// Gives the next table to `read`, with the shift of its row numbers. Errors are shifted here.
    pub fn next<T>(
        &mut self,
        read: impl FnOnce(&mut Table, u64) -> Result<T>,
    ) -> Result<Option<T>> {
        let shift = self.shift;
        let table = self.table();
        if let Ok(None) = table {
            self.store = Store::Whole(None);
        }
        let result = table.and_then(|table| table.map(|mut it| read(&mut it, shift)).transpose());
        result.map_err(|error| match error {
            Error::Input { place: place @ Place { row: Some(row), .. }, problem } => {
                place.row(row + shift).error(problem)
            }
            other => other,
        })
    }

    pub fn is_spent(&self) -> bool {
        matches!(self.store, Store::Whole(None))
    }

    fn table(&mut self) -> Result<Option<Table>> {
        match &mut self.store {
            Store::Whole(table) => Ok(table.take()),
            Store::Text(text) => text.table(&self.name, &mut self.shift),
            Store::Parquet(reader) => {
                // The decoders panic on some damaged pages.
                let batch = catch_unwind(AssertUnwindSafe(|| reader.next().transpose()))
                    .map_err(|_| damaged(&self.name, "Parquet", "a damaged page"))?
                    .map_err(|error| damaged(&self.name, "Parquet", error))?;
                let Some(batch) = batch else { return Ok(None) };
                self.shift += batch.num_rows() as u64;
                Table::from_batches(&self.name, &batch.schema(), &[batch]).map(Some)
            }
        }
    }
}

/// Text is read as views, which point into a page's dictionary rather than copy from it.
fn open_parquet(file: File) -> parquet::errors::Result<ParquetRecordBatchReader> {
    let stored = ArrowReaderMetadata::load(&file, ArrowReaderOptions::new())?;
    let fields = stored.schema().fields().iter().map(|field| match field.data_type() {
        text if text.is_string() => Field::clone(field).with_data_type(DataType::Utf8View),
        _ => Field::clone(field),
    });
    let schema = Schema::new(fields.collect::<Vec<_>>());
    let rows = PARQUET_CELLS.div_ceil(schema.fields().len().max(1)).max(64);
    let options = ArrowReaderOptions::new().with_schema(schema.into());
    let viewed = ArrowReaderMetadata::try_new(stored.metadata().clone(), options).unwrap_or(stored);
    ParquetRecordBatchReaderBuilder::new_with_metadata(file, viewed).with_batch_size(rows).build()
}

impl Text {
    fn table(&mut self, name: &str, shift: &mut u64) -> Result<Option<Table>> {
        loop {
            let (known, mut records) = (&mut self.delimiter, None);
            let mut delimiter = *known;
            let block = self.source.block(|piece| {
                if delimiter.is_none() && piece.contains(&b'\n') {
                    delimiter = Some(sniff_delimiter(&decode(piece)));
                }
                last_record_end(&mut records, delimiter.unwrap_or(b','), piece)
            })?;
            if block.is_empty() {
                return Ok(None);
            }
            let text = [&self.head, block].concat();
            if !self.has_rows && text.trim_ascii().is_empty() {
                self.head = text;
                continue;
            }
            let delimiter = known.unwrap_or_else(|| sniff_delimiter(&decode(&text)));
            let landmarks = self.landmarks.clone();
            let options =
                ReadOptions { delimiter: Some(delimiter), landmarks, ..ReadOptions::default() };
            let table = read_text(&text, name, &options, &one_thread())?;
            let lines = |text| memchr::memchr_iter(b'\n', text);
            if !self.has_rows && table.rows() == 0 {
                if text.len() > MAX_HEAD {
                    return Err(Place::file(name).error("has no row in its first 16 MB"));
                }
                self.head = text;
                continue;
            }
            if !std::mem::replace(&mut self.has_rows, true) {
                let last = lines(&text).take(table.row_number(0) as usize - 1).last();
                self.head = text[..last.map_or(0, |at| at + 1)].to_vec();
                *known = Some(delimiter);
            }
            *shift += lines(&text[self.head.len()..]).count() as u64;
            return Ok(Some(table));
        }
    }
}

/// A chunk is too small to share out, and the learner has the other core.
pub(super) fn one_thread() -> Workers {
    Workers::new(Some(std::num::NonZero::<usize>::MIN))
}

/// Where the last whole record of `piece` ends. `records` carries a record that is cut.
fn last_record_end(
    records: &mut Option<csv_core::Reader>,
    delimiter: u8,
    piece: &[u8],
) -> Option<usize> {
    if records.is_none()
        && memchr::memchr(b'"', piece).is_none()
        && let Some(at) = memchr::memrchr(b'\n', piece)
    {
        return Some(at + 1);
    }
    let records = records.get_or_insert_with(|| {
        let mut builder = csv_core::ReaderBuilder::new();
        builder.delimiter(delimiter).terminator(csv_core::Terminator::Any(b'\n')).build()
    });
    let (mut cells, mut ends) = ([0; 1024], [0; 64]);
    let (mut at, mut end) = (0, None);
    while at < piece.len() {
        let (result, used, ..) = records.read_record(&piece[at..], &mut cells, &mut ends);
        at += used;
        if result == ReadRecordResult::Record {
            end = Some(at);
        }
    }
    end
}
