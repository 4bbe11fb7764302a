//! Files into batches of examples, a piece at a time.

mod chunks;
mod columns;
mod labels;
mod regular;
mod rows;
mod source;
mod text;
mod times;

use std::path::Path;
use std::sync::Arc;

use belated::linear::Encoder;
use belated_tables::{Result, Workers};

pub use columns::{Columns, Kind, Spelling};
pub(crate) use labels::{Late, LateLabels};
pub use rows::Rows;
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
    /// The columns that a table must have, each with the option that names it.
    pub needs: Vec<(&'static str, String)>,
    pub short_rows: usize,
    input: Input,
    spelling: Spelling,
    times: TimeReader,
    times_file: Option<TimesFile>,
}

enum Input {
    Lines(Source, Dialect),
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
            Format::Vw => Input::Lines(source, Dialect::Vw),
            Format::Libsvm => Input::Lines(source, Dialect::Libsvm),
            _ => Input::Table(Chunks::new(source, format, path, &columns, spelling)?),
        };
        let times_file = origin.times.map(|path| Chunks::open(path, &columns, spelling));
        Ok(Self {
            times_file: times_file.transpose()?.map(TimesFile::new),
            times: TimeReader::new(&columns, spelling, origin.window),
            spelling: spelling.clone(),
            counts_examples: false,
            needs_target: false,
            needs: Vec::new(),
            short_rows: 0,
            name,
            format,
            encoder,
            columns,
            input,
        })
    }

    /// Reads to the end. `send` takes each batch, and leaves an empty one in its place.
    pub fn read(&mut self, mut send: impl FnMut(&mut Batch) -> Result<()>) -> Result<()> {
        let Self { name, encoder, columns, spelling, times, times_file, .. } = self;
        let own_times = !self.counts_examples && times_file.is_none();
        let mut pass_on = |batch: &mut Batch| {
            if let Some(file) = times_file {
                file.attach(times, batch, name)?;
            }
            if batch.examples.is_empty() { Ok(()) } else { send(batch) }
        };
        let batch = &mut Batch::default();
        match &mut self.input {
            Input::Lines(source, dialect) => {
                let mut line = 0;
                while let mut block @ [_, ..] = source.lines()? {
                    while !block.is_empty() {
                        block = parse_lines(*dialect, block, name, &mut line, encoder, batch)?;
                        pass_on(batch)?;
                    }
                }
            }
            Input::Table(chunks) => {
                let mut layout = None;
                loop {
                    let regular = layout.as_ref().map(|layout| chunks.next_regular(layout));
                    let (mut table, shift, hashed) = match regular.transpose()?.flatten() {
                        Some((table, shift, hashed)) => (table, shift, Some(hashed)),
                        None => match chunks.next()? {
                            Some((table, shift)) => (table, shift, None),
                            None => break,
                        },
                    };
                    for (option, name) in self.needs.drain(..) {
                        // Examples without labels may leave their times to a later file of labels.
                        let may_lack = option == "--time-col" && columns.target(&table).is_err();
                        if table.find(&name).is_none() && !may_lack {
                            return Err(columns::lacks(&table, &name, option));
                        }
                    }
                    let shifted = |error| shift.error(error);
                    let rows = Rows::new(&mut table, columns, spelling, self.needs_target);
                    let mut rows = rows.map_err(shifted)?;
                    match hashed {
                        Some(hashed) => rows.hashed = hashed,
                        None => layout = chunks.layout(&table, columns, spelling)?,
                    }
                    let (mut moments, mut clock) = (Vec::new(), None);
                    if own_times && times.has_cutoffs(&table)? {
                        clock = times.read(&mut table, &mut moments).map_err(shifted)?;
                    }
                    self.short_rows += table.short_rows();
                    for row in 0..table.rows() {
                        let features = rows.features(&table, row, encoder).map_err(shifted)?;
                        let (mut example, id) = rows.example(&table, row).map_err(shifted)?;
                        example.line += shift.0;
                        batch.push(example, id, features);
                        batch.moments.extend(moments.get(row));
                        if batch.is_full() || row + 1 == table.rows() {
                            batch.clock = clock;
                            pass_on(batch)?;
                        }
                    }
                }
            }
        }
        times_file.as_mut().map_or(Ok(()), |file| file.finish(times, name))
    }
}
