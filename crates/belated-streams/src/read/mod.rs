//! Files into batches of examples, a piece at a time.

mod chunks;
mod columns;
mod labels;
mod source;
mod text;
mod times;

use std::path::Path;
use std::sync::Arc;

use belated::linear::Encoder;
use belated_tables::{Result, Workers};

pub use columns::{Columns, Kind, Rows, Spelling, cell_texts, read_labels};
pub(crate) use labels::{Late, LateLabels};
pub use source::Format;
pub use text::{Dialect, parse_lines};

use crate::Batch;
use chunks::Chunks;
use source::Source;
use times::{TimeReader, TimesFile};

/// Reads the examples of a file, with their times.
pub(crate) struct Reader {
    pub name: String,
    pub format: Format,
    pub encoder: Encoder,
    pub columns: Columns,
    /// Whether a table's own times are left aside.
    pub counts_examples: bool,
    pub needs_target: bool,
    pub short_rows: usize,
    input: Input,
    spelling: Spelling,
    times: TimeReader,
    times_file: Option<TimesFile>,
}

enum Input {
    Lines { source: Source, dialect: Dialect, line: u64 },
    Table(Chunks),
}

/// Where examples and their times are, and how they are written.
pub(crate) struct Origin<'a> {
    pub path: &'a Path,
    pub format: Option<Format>,
    pub times: Option<&'a Path>,
    pub window: Option<String>,
    pub spelling: &'a Spelling,
}

impl Reader {
    pub fn open(
        origin: Origin,
        encoder: Encoder,
        columns: Columns,
        workers: &Arc<Workers>,
    ) -> Result<Self> {
        let Origin { path, spelling, .. } = origin;
        let mut source = Source::open(path, Some(workers))?;
        let name = source.name.clone();
        let format = origin.format.map_or_else(|| source.detect(path), Ok)?;
        let input = match format {
            Format::Vw => Input::Lines { source, dialect: Dialect::Vw, line: 0 },
            Format::Libsvm => Input::Lines { source, dialect: Dialect::Libsvm, line: 0 },
            _ => Input::Table(Chunks::new(source, format, path, &columns, spelling)?),
        };
        let times_file = origin.times.map(|path| Chunks::open(path, &columns, spelling));
        Ok(Self {
            times_file: times_file.transpose()?.map(TimesFile::new),
            times: TimeReader::new(&columns, spelling, origin.window),
            spelling: spelling.clone(),
            counts_examples: false,
            needs_target: false,
            short_rows: 0,
            name,
            format,
            encoder,
            columns,
            input,
        })
    }

    /// Refills `batch`; false at the end of the file.
    pub fn read(&mut self, batch: &mut Batch) -> Result<bool> {
        batch.clear();
        let Self { encoder, columns, spelling, times, .. } = self;
        let more = match &mut self.input {
            Input::Lines { source, dialect, line } => {
                let block = source.lines()?;
                parse_lines(*dialect, block, &self.name, line, encoder, batch)?;
                !block.is_empty()
            }
            Input::Table(chunks) => {
                let own_times = !self.counts_examples && self.times_file.is_none();
                let more = chunks.next(|table, shift| {
                    let rows = Rows::new(table, columns, spelling, self.needs_target)?;
                    self.short_rows += table.short_rows();
                    for row in 0..table.rows() {
                        let (mut example, id) = rows.example(table, row)?;
                        example.line += shift;
                        batch.push(example, id, rows.features(table, row, encoder)?);
                    }
                    if own_times && times.has_cutoffs(table)? {
                        batch.clock = times.read(table, &mut batch.moments)?;
                    }
                    Ok(())
                })?;
                more.is_some()
            }
        };
        if let Some(file) = &mut self.times_file {
            file.attach(times, batch, more, &self.name)?;
        }
        Ok(more)
    }
}
