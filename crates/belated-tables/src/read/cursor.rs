//! Delimited text, cell by cell.
//!
//! It splits text as the `csv` crate does, and is tested against it. That crate would copy every
//! byte through a state machine first, where this lets a number's parser find the cell's end.

use std::borrow::Cow;

use memchr::{memchr, memchr_iter, memchr3};

const MAX_ROW_BYTES: usize = 128_000_000;
const OPEN_QUOTE: &str = "a quote opens here and never closes; close it or remove it";
const LONG_ROW: &str = "is over 128 MB long; check its line ends and quotes, or save it as Parquet";

/// A position in a text.
pub(super) struct Cursor<'a> {
    text: &'a str,
    delimiter: u8,
    pub at: usize,
    row_start: usize,
    is_in_row: bool,
    /// The line breaks so far in this row's quoted cells.
    breaks: u32,
}

impl<'a> Cursor<'a> {
    /// Starts at the first row. The delimiter must be ASCII.
    pub fn new(text: &'a str, delimiter: u8) -> Self {
        let mut cursor = Self { text, delimiter, at: 0, row_start: 0, is_in_row: false, breaks: 0 };
        cursor.next_row();
        cursor
    }

    /// Whether the row has another cell.
    #[inline]
    pub fn is_in_row(&self) -> bool {
        self.is_in_row
    }

    /// Moves from the end of a row past any empty lines. Returns how many lines down that is from
    /// the row's start.
    #[inline]
    pub fn next_row(&mut self) -> u32 {
        let mut breaks = std::mem::take(&mut self.breaks);
        while let Some(end @ (b'\r' | b'\n')) = self.text.as_bytes().get(self.at) {
            breaks += u32::from(*end == b'\n');
            self.at += 1;
        }
        (self.row_start, self.is_in_row) = (self.at, self.at < self.text.len());
        breaks.max(1)
    }

    /// Reads the next cell if it is a plain number, which the delimiter cannot be a part of.
    #[inline]
    pub fn number(&mut self) -> Option<f64> {
        let (number, length) = fast_float2::parse_partial(&self.text.as_bytes()[self.at..]).ok()?;
        let end = self.at + length;
        (end - self.row_start <= MAX_ROW_BYTES && self.leave(end)).then_some(number)
    }

    /// Reads the next cell, or says what is wrong with the row.
    #[inline]
    pub fn cell(&mut self) -> Result<Cow<'a, str>, &'static str> {
        let text = self.text;
        let is_quoted = text.as_bytes().get(self.at) == Some(&b'"');
        let quoted = if is_quoted { Some(self.quoted()?) } else { None };
        let (start, rest) = (self.at, &text.as_bytes()[self.at..]);
        let end = start + memchr3(self.delimiter, b'\n', b'\r', rest).unwrap_or(rest.len());
        if end - self.row_start > MAX_ROW_BYTES {
            return Err(LONG_ROW);
        }
        self.leave(end);
        Ok(quoted.unwrap_or_default() + &text[start..end])
    }

    /// Reads from an opening quote to past the closing one.
    fn quoted(&mut self) -> Result<Cow<'a, str>, &'static str> {
        let (bytes, start) = (self.text.as_bytes(), self.at + 1);
        let (mut from, mut has_quotes) = (start, false);
        let closing = loop {
            let at = from + memchr(b'"', &bytes[from..]).ok_or(OPEN_QUOTE)?;
            if bytes.get(at + 1) != Some(&b'"') {
                break at;
            }
            (from, has_quotes) = (at + 2, true);
        };
        let cell = &self.text[start..closing];
        self.breaks += line_breaks(cell);
        self.at = closing + 1;
        Ok(if has_quotes { cell.replace("\"\"", "\"").into() } else { cell.into() })
    }

    /// Leaves the cell if it ends at `end`, and says whether it does.
    #[inline]
    fn leave(&mut self, end: usize) -> bool {
        match self.text.as_bytes().get(end) {
            Some(&byte) if byte == self.delimiter => self.at = end + 1,
            None | Some(b'\r' | b'\n') => (self.at, self.is_in_row) = (end, false),
            Some(_) => return false,
        }
        true
    }
}

pub(super) fn line_breaks(text: &str) -> u32 {
    memchr_iter(b'\n', text.as_bytes()).count() as u32
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rows(text: &str) -> Result<Vec<Vec<String>>, &'static str> {
        let (mut cursor, mut rows) = (Cursor::new(text, b','), Vec::new());
        while cursor.is_in_row() {
            let mut row = Vec::new();
            while cursor.is_in_row() {
                row.push(match cursor.number() {
                    Some(number) => number.to_string(),
                    None => cursor.cell()?.into_owned(),
                });
            }
            rows.push(row);
            cursor.next_row();
        }
        Ok(rows)
    }

    #[test]
    fn splits_random_text_as_the_csv_crate_does() {
        let (mut random, mut compared) = (fastrand::Rng::with_seed(1), 0);
        let pieces = [",", ",", "\"", "\"\"", "\n", "\r", "\r\n", "7", "é", " "];
        let mut builder = csv::ReaderBuilder::new();
        builder.has_headers(false).flexible(true);
        for _ in 0..1000 {
            let text: String =
                (0..random.usize(..30)).filter_map(|_| random.choice(pieces)).collect();
            let Ok(found) = rows(&text) else { continue };
            let records = builder.from_reader(text.as_bytes()).into_records();
            let wanted: Vec<Vec<_>> =
                records.map(|it| it.unwrap().iter().map(str::to_owned).collect()).collect();
            assert_eq!(found, wanted, "{text:?}");
            compared += 1;
        }
        assert!(compared > 600);
    }

    #[test]
    fn a_row_past_the_limit_is_refused() {
        assert_eq!(rows(&format!("1,{}", "x".repeat(MAX_ROW_BYTES))), Err(LONG_ROW));
    }
}
