//! Delimited text, parsed in parallel.

use std::borrow::Cow;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::sync::Mutex;

use encoding_rs::{Encoding, UTF_8};

use super::ReadOptions;
use super::cursor::{Cursor, line_breaks};
use super::header::{HEAD_ROWS, column_names, find_header};
use super::part::{Guess, Part, PartBuilder, assemble};
use crate::number::Decimal;
use crate::{Error, Place, Result, Table, Workers};

const DETECTED_LINES: usize = 2000;
const SNIFFED_BYTES: usize = 16 << 10;
/// A text is cut at the first line end after each multiple of this.
pub(super) const BLOCK_BYTES: usize = 1 << 20;
/// How far into the next block of a file that line end is sought.
const OVERHANG_BYTES: usize = 1 << 16;
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();
const MAX_COLUMNS: usize = 100_000;

/// Turns a file's bytes into text, in the encoding that they appear to have.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    // The detector takes 100 ns a byte, so it gets only the first lines that can tell it anything.
    let is_end = |byte: &u8| matches!(byte, b'\n' | b'\r');
    let valid = Encoding::utf8_valid_up_to(bytes);
    let start = bytes[..valid].iter().rposition(is_end).unwrap_or(0);
    let lines = bytes[start..].split_inclusive(is_end).filter(|line| !line.is_ascii());
    let sample = lines.take(DETECTED_LINES).collect::<Vec<_>>().concat();
    let label = csv_nose::detect_encoding(&sample).name;
    Encoding::for_label(label.as_bytes()).unwrap_or(UTF_8).decode(bytes).0
}

/// The delimiter that the start of a text appears to use: a semicolon, tab, bar or comma.
pub fn sniff_delimiter(text: &str) -> u8 {
    let sample = &text.as_bytes()[..text.floor_char_boundary(SNIFFED_BYTES)];
    let is_other = |byte: &u8| b";\t|".contains(byte);
    // Starting the sniffer takes longer than a small job, and it cannot choose what is not there.
    let found = sample.iter().any(is_other).then(|| csv_nose::Sniffer::new().sniff_bytes(sample));
    found.and_then(|found| Some(found.ok()?.dialect.delimiter)).filter(is_other).unwrap_or(b',')
}

/// Reads delimited text. Errors call it `name`.
pub fn read(bytes: &[u8], name: &str, options: &ReadOptions, workers: &Workers) -> Result<Table> {
    let text = &*decode(bytes);
    if text.len() > BLOCK_BYTES {
        let cuts = (BLOCK_BYTES..text.len()).step_by(BLOCK_BYTES);
        let cuts = cuts.scan(0, |last, from| {
            *last = if *last > from { *last } else { next_line(text.as_bytes(), from)? };
            Some(*last)
        });
        let cuts: Vec<_> = [0].into_iter().chain(cuts).chain([text.len()]).collect();
        let block = |at: usize| Ok(text[cuts[at]..cuts[at + 1]].into());
        // A cut may fall inside quotes. One piece mends that, and gives a true error its line.
        match read_blocks(cuts.len() - 1, block, name, options, workers) {
            Err(Error::Input { .. }) => {}
            table => return table,
        }
    }
    read_blocks(1, |_| Ok(text.into()), name, options, workers)
}

/// Reads a large file without ever holding all its text. `None` if that takes the whole: for its
/// encoding, a cut inside quotes, a long line or the place of an error.
pub(super) fn read_piecemeal(
    file: &File,
    size: usize,
    name: &str,
    options: &ReadOptions,
    workers: &Workers,
) -> Result<Option<Table>> {
    let file = Mutex::new(file);
    let block = |at: usize| {
        let (from, wanted) = (at * BLOCK_BYTES, BLOCK_BYTES + OVERHANG_BYTES);
        let mut bytes = Vec::with_capacity(wanted);
        let mut file = file.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
        file.seek(SeekFrom::Start(from as u64)).map_err(Error::io(name))?;
        file.take(wanted as u64).read_to_end(&mut bytes).map_err(Error::io(name))?;
        drop(file);
        let unfit = || Place::file(name).error("must be read whole");
        let file_end = (from + bytes.len() >= size).then_some(bytes.len());
        let cut = |from| next_line(&bytes, from).or(file_end).ok_or_else(unfit);
        let mark = if bytes.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 };
        let (start, end) = (if at == 0 { mark } else { cut(0)? }, cut(BLOCK_BYTES)?);
        bytes.truncate(end);
        bytes.drain(..start);
        Ok(String::from_utf8(bytes).map_err(|_| unfit())?.into())
    };
    match read_blocks(size.div_ceil(BLOCK_BYTES), block, name, options, workers) {
        Err(Error::Input { .. }) => Ok(None),
        table => table.map(Some),
    }
}

/// The start of the first line with content after byte `from`.
fn next_line(text: &[u8], from: usize) -> Option<usize> {
    let rest = text.get(from..)?;
    let end = memchr::memchr2(b'\n', b'\r', rest)?;
    Some(from + end + rest[end..].iter().position(|byte| !matches!(byte, b'\r' | b'\n'))?)
}

/// Reads a text that comes in `count` blocks of whole rows. An error's line is right only in the first.
fn read_blocks<'a>(
    count: usize,
    block: impl Fn(usize) -> Result<Cow<'a, str>> + Sync,
    name: &str,
    options: &ReadOptions,
    workers: &Workers,
) -> Result<Table> {
    let first = &*block(0)?;
    let tab = (options.expects_tabs && first.contains('\t')).then_some(b'\t');
    let delimiter = options.delimiter.or(tab).unwrap_or_else(|| sniff_delimiter(first));
    if !delimiter.is_ascii() {
        return Err(Error::Usage("the delimiter must be an ASCII character".to_owned()));
    }
    let (head, ends) = head(first, name, delimiter)?;
    let header = find_header(name, &head, &options.landmarks)?;
    let (names, (above, below)) = (column_names(&head[header]), first.split_at(ends[header]));
    // Among semicolons, even a plain `1.234` may be a thousand.
    let wanted = options.numbers.as_ref().filter(|_| b",\t|".contains(&delimiter));
    let (guess, line) = (Guess::new(&names, wanted), 1 + line_breaks(above));
    let read = |at| {
        let text = if at == 0 { below.into() } else { block(at)? };
        read_part(&text, name, delimiter, line, &guess)
    };
    workers.begin("reading", count);
    let cells = (count - 1) * BLOCK_BYTES;
    let parts =
        workers.try_map(cells, 0..count, |at| workers.advance(1).and_then(|()| read(at)))?;
    let mend = |(at, part): (usize, Part)| if part.fits(&guess) { Ok(part) } else { read(at) };
    let parts = workers.try_map(cells, parts.into_iter().enumerate(), mend)?;
    assemble(name, names, parts, (delimiter == b';').then_some(Decimal::Comma), workers)
}

/// The rows that may be the header, and where the row after each starts.
fn head(text: &str, name: &str, delimiter: u8) -> Result<(Vec<Vec<String>>, Vec<usize>)> {
    let (mut cursor, mut rows, mut ends) = (Cursor::new(text, delimiter), Vec::new(), Vec::new());
    while cursor.is_in_row() && rows.len() < HEAD_ROWS && ends.last() < Some(&BLOCK_BYTES) {
        let (start, mut row) = (cursor.at, Vec::new());
        let error = |problem| {
            Place::file(name).row(1 + u64::from(line_breaks(&text[..start]))).error(problem)
        };
        while cursor.is_in_row() {
            if row.len() == MAX_COLUMNS {
                return Err(error("has over 100,000 columns; check its delimiter and line ends"));
            }
            row.push(cursor.cell().map_err(error)?.into_owned());
        }
        cursor.next_row();
        rows.push(row);
        ends.push(cursor.at);
    }
    Ok((rows, ends))
}

fn read_part(
    text: &str,
    name: &str,
    delimiter: u8,
    first_line: u32,
    guess: &Guess,
) -> Result<Part> {
    let rows = (line_breaks(text) as usize).min(text.len() / guess.width());
    let (mut part, mut cursor) = (PartBuilder::new(guess, rows + 1), Cursor::new(text, delimiter));
    let mut line = first_line;
    while cursor.is_in_row() {
        let mut read_row = || {
            while cursor.is_in_row() {
                if !part.try_number(|| cursor.number()) {
                    part.push(&cursor.cell()?)?;
                }
            }
            part.end_row(line)
        };
        read_row().map_err(|problem| Place::file(name).row(line.into()).error(problem))?;
        line += cursor.next_row();
    }
    Ok(part.finish(first_line..line))
}

#[cfg(test)]
mod tests {
    use arrow_schema::DataType::{Float64, Utf8View};
    use tempfile::NamedTempFile;

    use super::*;
    use crate::read::{NumberColumns, read_table};

    fn options() -> ReadOptions {
        let numbers = Some(NumberColumns { except: vec!["ID".to_owned()], only: Vec::new() });
        ReadOptions { delimiter: Some(b','), numbers, ..ReadOptions::default() }
    }

    /// Reads a header, enough copies of a row to fill a block, and a last row, both from a file and
    /// from memory.
    fn long(header: &str, row: &str, last: impl AsRef<[u8]>) -> Result<(Table, usize)> {
        let (row, file) = (row.replace('x', &"x".repeat(1000)), NamedTempFile::new().unwrap());
        let rows = BLOCK_BYTES / row.len() + 2;
        let text = [header.as_bytes(), b"\n", row.repeat(rows).as_bytes(), last.as_ref()].concat();
        std::fs::write(&file, &text).unwrap();
        let table = read_table(file.path(), &options(), &Workers::default())?;
        let held = read(&text, "table", &options(), &Workers::default()).unwrap();
        assert!(held.names == table.names && held.columns == table.columns);
        Ok((table, rows))
    }

    #[test]
    fn no_row_is_lost_or_repeated_wherever_a_block_ends() {
        let mut file = NamedTempFile::new().unwrap();
        for shift in 0..14 {
            let filler = format!("0,{}\r\n", "x".repeat(BLOCK_BYTES - 15 - shift));
            let text = format!("\u{feff}a,id\r\n{filler}1,é\r\n\r\n2,é");
            std::fs::write(&file, &text).unwrap();
            let (file, workers) = (file.as_file_mut(), Workers::default());
            let table = read_piecemeal(file, text.len(), "table", &options(), &workers);
            let table = table.unwrap().unwrap();
            let numbers = table.text(table.find("a").unwrap()).unwrap();
            assert_eq!(numbers.iter().flatten().collect::<Vec<_>>(), ["0.0", "1.0", "2.0"]);
            assert_eq!([1, 2].map(|row| table.row_number(row)), [3, 5]);
        }
    }

    #[test]
    fn an_accent_in_a_later_block_settles_the_encoding() {
        let (table, rows) = long("a,id", "1,x\n", b"2,Z\xfcrich").unwrap();
        assert_eq!(table.text(1).unwrap().value(rows), "Zürich");
    }

    #[test]
    fn a_column_with_text_in_a_later_block_keeps_all_its_text() {
        let (table, rows) = long("id,a,b,note", "01,\"1.50\",2.50,x\n", "02,NA,oops,x\n").unwrap();
        let types: Vec<_> = (0..4).map(|column| table.value_type(column).clone()).collect();
        assert_eq!(types, [Utf8View, Float64, Utf8View, Utf8View]);
        let mixed = table.text(2).unwrap();
        assert_eq!([mixed.value(0), mixed.value(rows)], ["2.50", "oops"]);
        assert_eq!(table.row_number(rows), rows as u64 + 2);
    }

    #[test]
    fn a_decimal_comma_in_a_later_block_leaves_every_point_open() {
        let (table, _) = long("a,b,note", "1.234,5,x\n", "1.234,\"1,5\",x").unwrap();
        assert_eq!(table.value_type(0), &Utf8View);
    }

    #[test]
    fn line_breaks_in_quotes_count_as_lines_but_not_as_rows() {
        let (table, rows) = long("a,note", "1,\"x\nb,c\"\n", "2,end").unwrap();
        assert_eq!((table.rows(), table.value_type(0)), (rows + 1, &Float64));
        assert_eq!(table.row_number(rows), 2 * rows as u64 + 2);
        let error = long("a,note", "1,\"x\nb,c\"\n", "2,3,4").unwrap_err().to_string();
        assert!(error.contains(&format!("row {}:", 2 * rows + 2)), "{error}");
    }
}
