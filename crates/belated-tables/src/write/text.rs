//! Delimited text, formatted in parallel. Numbers are written with every digit that they need to
//! be read back exactly.

use std::io::Write;
use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::{Array, Float32Array, Float64Array, StringViewArray};
use arrow_cast::display::{ArrayFormatter, FormatOptions};
use arrow_schema::DataType;

use crate::time::Times;
use crate::{Error, Result, Table, Workers};

const PART_CELLS: usize = 1 << 15;
/// How many parts are held in memory at once.
const PARTS_AT_ONCE: usize = 16;

enum Cells {
    Double(Float64Array),
    Single(Float32Array),
    Text(StringViewArray),
    Times(Times),
}

impl Cells {
    fn new(table: &Table, column: usize) -> Result<Self> {
        let array = &table.columns[column];
        Ok(match array.data_type() {
            DataType::Float64 => Self::Double(array.as_primitive().clone()),
            DataType::Float32 => Self::Single(array.as_primitive().clone()),
            DataType::Date32 | DataType::Timestamp(..) => match Times::from_typed(table, column) {
                Ok(times) => Self::Times(times),
                Err(_) => Self::Text(table.text(column)?),
            },
            nested if nested.is_nested() => {
                let formatter = ArrayFormatter::try_new(array, &FormatOptions::new());
                let formatter =
                    formatter.map_err(|e| table.column_place(column).error(e.to_string()))?;
                Self::Text(
                    (0..array.len()).map(|row| formatter.value(row).try_to_string().ok()).collect(),
                )
            }
            _ => Self::Text(table.text(column)?),
        })
    }

    #[inline]
    fn write(&self, row: usize, delimiter: u8, out: &mut Vec<u8>) {
        match self {
            Self::Double(cells) => {
                out.extend(zmij::Buffer::new().format(cells.value(row)).as_bytes())
            }
            Self::Single(cells) => {
                out.extend(zmij::Buffer::new().format(cells.value(row)).as_bytes())
            }
            Self::Text(cells) => write_text(cells.value(row), delimiter, out),
            Self::Times(times) => times.write(row, out),
        }
    }
}

fn write_text(cell: &str, delimiter: u8, out: &mut Vec<u8>) {
    if cell.bytes().any(|byte| byte == delimiter || matches!(byte, b'"' | b'\n' | b'\r')) {
        out.extend(format!("\"{}\"", cell.replace('"', "\"\"")).as_bytes());
    } else {
        out.extend(cell.as_bytes());
    }
}

pub(super) fn write(
    table: &Table,
    delimiter: u8,
    gzipped: bool,
    mut out: impl Write + Send,
    name: &str,
    workers: &Workers,
) -> Result<()> {
    let (rows, width) = (table.rows(), table.columns.len());
    let columns = workers.try_map(rows * width, 0..width, |column| {
        Ok((Cells::new(table, column)?, table.columns[column].logical_nulls()))
    })?;
    let end_of = |column: usize| if column + 1 == width { b'\n' } else { delimiter };
    let format = |part: Range<usize>| {
        let mut text = Vec::with_capacity(part.len() * width * 20);
        for (column, name) in table.names.iter().enumerate().filter(|_| part.start == 0) {
            write_text(name, delimiter, &mut text);
            text.push(end_of(column));
        }
        for row in part.clone() {
            for (column, (cells, nulls)) in columns.iter().enumerate() {
                if nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row)) {
                    cells.write(row, delimiter, &mut text);
                }
                text.push(end_of(column));
            }
        }
        workers.advance(part.len())?;
        if gzipped { gzip(&text).map_err(Error::io(name)) } else { Ok(text) }
    };
    let step = PART_CELLS.div_ceil(width.max(1));
    let starts: Vec<usize> = (0..rows.max(1)).step_by(step).collect();
    let format_all = |starts: &[usize]| {
        let parts = starts.iter().map(|&start| start..rows.min(start + step));
        workers.try_map(rows * width, parts, format)
    };
    workers.pipeline(rows * width, starts.chunks(PARTS_AT_ONCE), format_all, |parts| {
        parts.iter().try_for_each(|part| out.write_all(part)).map_err(Error::io(name))
    })
}

/// One member of a gzip file, which may have any number of them.
pub fn gzip(text: &[u8]) -> std::io::Result<Vec<u8>> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::new(3));
    encoder.write_all(text)?;
    encoder.finish()
}
