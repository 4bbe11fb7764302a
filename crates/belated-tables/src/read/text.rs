//! Delimited text, parsed in parallel.

use std::borrow::Cow;

use super::ReadOptions;
use super::grid::{self, HEAD_ROWS, Part};
use crate::number::Decimal;
use crate::table::is_index_leftover;
use crate::{Place, Result, Table, Workers, same_name};

const SNIFFED_BYTES: usize = 16 << 10;
const PART_BYTES: usize = 1 << 20;

/// Turns a file's bytes into text, in the encoding that they appear to have.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    let label = csv_nose::detect_encoding(bytes).name;
    encoding_rs::Encoding::for_label(label.as_bytes()).unwrap_or(encoding_rs::UTF_8).decode(bytes).0
}

/// The delimiter that the start of a text appears to use: a semicolon, tab, bar or comma.
pub fn sniff_delimiter(text: &str) -> u8 {
    let sample = &text.as_bytes()[..text.floor_char_boundary(SNIFFED_BYTES)];
    let found = csv_nose::Sniffer::new().sniff_bytes(sample).map(|found| found.dialect.delimiter);
    found.ok().filter(|delimiter| b";\t|".contains(delimiter)).unwrap_or(b',')
}

/// The records of a text from some byte on.
struct Records<'a> {
    text: &'a [u8],
    start: usize,
    reader: csv::Reader<&'a [u8]>,
    record: csv::StringRecord,
}

impl<'a> Records<'a> {
    fn new(text: &'a str, start: usize, delimiter: u8) -> Self {
        let text = text.as_bytes();
        let mut builder = csv::ReaderBuilder::new();
        builder.delimiter(delimiter).has_headers(false).flexible(true).buffer_capacity(1 << 16);
        Self {
            text,
            start,
            reader: builder.from_reader(&text[start..]),
            record: Default::default(),
        }
    }

    /// Reads a record. Valid text in memory, with any number of fields, cannot fail.
    fn advance(&mut self) -> bool {
        self.reader.read_record(&mut self.record).unwrap_or(false)
    }

    /// The start of the next record, past any empty lines.
    fn next_start(&self) -> usize {
        let end = self.start + self.reader.position().byte() as usize;
        end + self.text[end..].iter().take_while(|byte| matches!(byte, b'\r' | b'\n')).count()
    }
}

/// Reads delimited text. Errors call it `name`.
pub fn read(bytes: &[u8], name: &str, options: &ReadOptions, workers: &Workers) -> Result<Table> {
    let text = &*decode(bytes);
    let delimiter = options.delimiter.unwrap_or_else(|| sniff_delimiter(text));

    let mut records = Records::new(text, 0, delimiter);
    let (mut head, mut ends) = (Vec::new(), Vec::new());
    while head.len() < HEAD_ROWS && records.next_start() < PART_BYTES && records.advance() {
        head.push(records.record.iter().map(str::to_owned).collect::<Vec<_>>());
        ends.push(records.next_start());
    }
    let header = grid::find_header(name, &head, &options.landmarks)?;
    let names = grid::column_names(&head[header]);

    // A line break inside quotes may be taken for a part's start. The part before it then runs
    // past its end, and the file is read again in one piece.
    let mut starts = vec![ends[header]];
    while let Some(start) = next_line(text, starts[starts.len() - 1] + PART_BYTES) {
        starts.push(start);
    }
    let read_parts = |starts: &[usize], numeric: &[bool]| {
        let mut line = 1 + line_breaks(&text[..starts[0]]);
        let spans = starts.iter().zip(starts[1..].iter().copied().chain([text.len()]));
        let spans = spans.map(|(&start, end)| {
            let first_line = line;
            line += line_breaks(&text[start..end]);
            (start..end, first_line..line)
        });
        workers.begin("reading", text.len());
        workers.try_map(text.len() / 8, spans, |(span, lines)| {
            workers.advance(span.len())?;
            Ok(read_part(text, name, delimiter, names.len(), span, lines)?.finish(numeric))
        })
    };
    // Between commas and without quotes, a point can only be a decimal point.
    let is_plain = delimiter == b',' && !text[starts[0]..].contains('"');
    let wanted = |name: &String| {
        let texts = options.text_columns.as_ref().filter(|_| is_plain && !is_index_leftover(name));
        texts.is_some_and(|texts| !texts.iter().any(|text| same_name(text, name)))
    };
    let mut numeric: Vec<bool> = names.iter().map(wanted).collect();
    let mut parts = match read_parts(&starts, &numeric) {
        Err(_) if starts.len() > 1 => read_parts(&starts[..1], &numeric)?,
        parts => parts?,
    };
    let mixed = grid::mixed_columns(&parts);
    if !mixed.is_empty() {
        mixed.into_iter().for_each(|column| numeric[column] = false);
        parts = read_parts(&starts, &numeric)?;
    }
    let usual_decimal = (delimiter == b';').then_some(Decimal::Comma);
    let after_last = 1 + line_breaks(text) + u32::from(!text.ends_with('\n'));
    let body = 1 + line_breaks(&text[..starts[0]])..after_last;
    grid::assemble(name, names, parts, body, usual_decimal, workers)
}

/// The start of the first line with content after byte `from`.
fn next_line(text: &str, from: usize) -> Option<usize> {
    let rest = text.as_bytes().get(from..)?;
    let end = memchr::memchr2(b'\n', b'\r', rest)?;
    Some(from + end + rest[end..].iter().position(|byte| !matches!(byte, b'\r' | b'\n'))?)
}

fn line_breaks(text: &str) -> u32 {
    memchr::memchr_iter(b'\n', text.as_bytes()).count() as u32
}

fn read_part(
    text: &str,
    name: &str,
    delimiter: u8,
    width: usize,
    span: std::ops::Range<usize>,
    lines: std::ops::Range<u32>,
) -> Result<Part> {
    let mut part = Part::new(width, (lines.len() + 1).min(span.len() / width.max(1) + 1));
    let mut records = Records::new(text, span.start, delimiter);
    let (mut at, mut line) = (span.start, lines.start);
    while at < span.end && records.advance() {
        let error = |problem| Place::file(name).row(u64::from(line)).error(problem);
        let next = records.next_start();
        let (row, breaks) = (&text[at..next], line_breaks(&text[at..next]).max(1));
        if next > span.end
            || (breaks > 1 && row.matches('"').count() % 2 == 1 && is_cut(&records.record))
        {
            return Err(error(
                "a quote opens here and never closes; close it or remove it".to_owned(),
            ));
        }
        part.push(line, records.record.iter()).map_err(error)?;
        (at, line) = (next, line + breaks);
    }
    Ok(part)
}

/// Whether a record's last cell has swallowed a line break.
fn is_cut(record: &csv::StringRecord) -> bool {
    record.iter().next_back().is_some_and(|cell| cell.contains('\n'))
}

#[cfg(test)]
mod tests {
    use arrow_schema::DataType::{Float64, Utf8View};

    use super::*;

    #[test]
    fn a_column_with_text_in_a_later_part_keeps_all_its_text() {
        let row = format!("01,1.50,2.50,{}\n", "x".repeat(1000));
        let rows = PART_BYTES / row.len() + 2;
        let text = format!("id,a,b,note\n{}02,NA,oops,x\n", row.repeat(rows));
        let text_columns = Some(vec!["ID".to_owned()]);
        let options = ReadOptions { delimiter: Some(b','), text_columns, ..ReadOptions::default() };
        let table = read(text.as_bytes(), "table", &options, &Workers::default()).unwrap();
        let types: Vec<_> = (0..4).map(|column| table.value_type(column).clone()).collect();
        assert_eq!(types, [Utf8View, Float64, Utf8View, Utf8View]);
        let mixed = table.text(2).unwrap();
        assert_eq!([mixed.value(0), mixed.value(rows)], ["2.50", "oops"]);
        assert_eq!(table.row_number(rows), rows as u64 + 2);
    }
}
