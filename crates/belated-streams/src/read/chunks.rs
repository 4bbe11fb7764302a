//! A table file as a series of small tables.

use std::fs::File;
use std::path::Path;
use std::sync::Arc;

use arrow_schema::{DataType, Field, Schema};
use belated_tables::format::Format as Stored;
use belated_tables::read::{
    ReadOptions, damaged, decode, next_batch, read_table, read_text, sniff_delimiter,
};
use belated_tables::{Error, Habits, Place, Result, Table, Workers};
use csv_core::ReadRecordResult;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReader,
    ParquetRecordBatchReaderBuilder,
};

use super::regular::Layout;
use super::rows::Hashed;
use super::source::{Format, Source};
use super::{Columns, Spelling};

const PARQUET_CELLS: usize = 1 << 16;
/// The most text that may come before the first row.
const MAX_HEAD: usize = 16 << 20;

pub(super) struct Chunks {
    pub name: String,
    store: Store,
    habits: Arc<Habits>,
    /// That of the next table.
    shift: u64,
}

/// What turns a row's number in one table into its number in the file.
#[derive(Clone, Copy)]
pub(super) struct Shift(pub u64);

impl Shift {
    pub fn error(self, error: Error) -> Error {
        match error {
            Error::Input { place: place @ Place { row: Some(row), .. }, problem } => {
                place.row(row + self.0).error(problem)
            }
            other => other,
        }
    }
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
        source: Source,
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
                Store::Text(Box::new(Text { source, delimiter, landmarks, head, has_rows: false }))
            }
        };
        Ok(Self { name, store, habits: Arc::default(), shift: 0 })
    }

    #[inline]
    pub fn next(&mut self) -> Result<Option<(Table, Shift)>> {
        let shift = Shift(self.shift);
        let table = self.table().map_err(|error| shift.error(error))?;
        if table.is_none() {
            self.store = Store::Whole(None);
        }
        Ok(table.map(|table| (self.part(table), shift)))
    }

    fn part(&self, mut table: Table) -> Table {
        table.habits = Some(self.habits.clone());
        table
    }

    /// The layout of a text whose latest table this is, unless that lacks a column of the header.
    pub fn layout(
        &self,
        table: &Table,
        columns: &Columns,
        spelling: &Spelling,
    ) -> Result<Option<Layout>> {
        let Store::Text(text) = &self.store else { return Ok(None) };
        let header = text.head.trim_ascii_end().rsplit(|&byte| byte == b'\n').next().unwrap_or(&[]);
        let fits =
            |&delimiter: &u8| header.split(|&byte| byte == delimiter).count() == table.names.len();
        let delimiter = text.delimiter.filter(fits).filter(|_| !columns.kinds.is_empty());
        let decimal = spelling.decimal.or(self.habits.decimal());
        delimiter.map(|delimiter| Layout::new(table, columns, delimiter, decimal)).transpose()
    }

    /// As [`next`](Self::next), with the features apart, if regular rows come next.
    pub fn next_regular(&mut self, layout: &Layout) -> Result<Option<(Table, Shift, Hashed)>> {
        let Store::Text(text) = &mut self.store else { return Ok(None) };
        let block = text.source.lines()?;
        let (read, length) = (layout.read(&self.name, block), block.len());
        text.source.put_back(length - read.as_ref().map_or(0, |(.., used)| *used));
        let shift = Shift(self.shift + line_breaks(&text.head).count() as u64);
        Ok(read.map(|(table, hashed, _)| {
            self.shift += table.rows() as u64;
            (self.part(table), shift, hashed)
        }))
    }

    fn table(&mut self) -> Result<Option<Table>> {
        match &mut self.store {
            Store::Whole(table) => Ok(table.take()),
            Store::Text(text) => text.table(&self.name, &mut self.shift),
            Store::Parquet(reader) => {
                let Some(batch) = next_batch(reader, &self.name)? else { return Ok(None) };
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
            if self.head.len() > MAX_HEAD {
                return Err(Place::file(name).error("has no row in its first 16 MB"));
            }
            if !self.has_rows && block.trim_ascii().is_empty() {
                self.head.extend_from_slice(block);
                continue;
            }
            let text = [&self.head, block].concat();
            let delimiter = known.unwrap_or_else(|| sniff_delimiter(&decode(&text)));
            let landmarks = self.landmarks.clone();
            let options =
                ReadOptions { delimiter: Some(delimiter), landmarks, ..ReadOptions::default() };
            let table = read_text(&text, name, &options, &one_thread())?;
            if !self.has_rows && table.rows() == 0 {
                self.head = text;
                continue;
            }
            if !std::mem::replace(&mut self.has_rows, true) {
                let last = line_breaks(&text).take(table.row_number(0) as usize - 1).last();
                self.head = text[..last.map_or(0, |at| at + 1)].to_vec();
                *known = Some(delimiter);
            }
            *shift += line_breaks(&text[self.head.len()..]).count() as u64;
            return Ok(Some(table));
        }
    }
}

fn line_breaks(text: &[u8]) -> impl Iterator<Item = usize> {
    memchr::memchr_iter(b'\n', text)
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
