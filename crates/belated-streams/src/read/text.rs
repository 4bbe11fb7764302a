//! Vowpal Wabbit's text format, and libsvm's.
//!
//! ```text
//! [label [importance [base]]] [tag]|namespace[:scale] name[:value] ... |namespace ...
//! label [qid:n] index:value ... [# comment]
//! ```

use belated::linear::{Encoder, Name};
use belated_tables::Result;
use belated_tables::error::quoted;
use belated_tables::number::is_missing;
use fearless_simd::{Level, Simd, dispatch, prelude::*, u8x16};

use super::Format;
use crate::{Batch, Example};

/// A format with one example to a line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// Vowpal Wabbit's. An example's id is its tag.
    Vw,
    /// libsvm's.
    Libsvm,
}

/// What is wrong with a line, and the remedy.
type Parsed<T> = std::result::Result<T, String>;

/// Adds the examples of `text` to `batch` until that is full, and gives the text that is left.
/// `line` counts the lines of `file` that have been read.
pub fn parse_lines<'a>(
    dialect: Dialect,
    text: &'a [u8],
    file: &str,
    line: &mut u64,
    encoder: &mut Encoder,
    batch: &mut Batch,
) -> Result<&'a [u8]> {
    let parsed = dispatch!(Level::new(), simd => {
        Cursor { simd, text, at: 0 }.lines(dialect, line, encoder, batch)
    });
    parsed.map_err(|problem| Format::Vw.error(file, *line, problem))
}

/// Reads the decimal that `window` starts with, and gives its length, if it has up to 15 digits, as
/// most values do. Both they and the power of ten are exact, so one division rounds it correctly.
#[inline(always)]
pub(super) fn short_decimal(window: &[u8; 16], mark: u8) -> Option<(f64, usize)> {
    const TENS: [f64; 16] =
        [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15];
    let start = usize::from(window[0] == b'-');
    let (mut at, mut digits) = (start, 0);
    let mut read_digits = |at: &mut usize| {
        while let digit @ 0..10 = window.get(*at)?.wrapping_sub(b'0') {
            (digits, *at) = (10 * digits + i64::from(digit), *at + 1);
        }
        Some(*at)
    };
    let (point, mut places) = (read_digits(&mut at)?, 0);
    if window[point] == mark {
        at += 1;
        places = read_digits(&mut at)? - point - 1;
    }
    let value = digits as f64 / TENS[places] * [1.0, -1.0][start];
    (point > start).then_some((value, at))
}

/// The number that the first `length` bytes of `text` spell, if they are up to eight digits with no
/// leading zero. It has no branch on the length, which nothing could predict.
#[inline(always)]
fn short_index(text: &[u8], length: usize) -> Option<u64> {
    const EACH: u64 = 0x0101_0101_0101_0101;
    let window = text.first_chunk().filter(|it| (1..=8).contains(&length) && it[0] != b'0')?;
    let digits = (u64::from_le_bytes(*window) ^ (EACH * u64::from(b'0'))) << (8 * (8 - length));
    if (digits | digits.wrapping_add(6 * EACH)) & (0xf0 * EACH) != 0 {
        return None;
    }
    let pairs = (10 * digits + (digits >> 8)) & 0x00ff_00ff_00ff_00ff;
    let fours = (100 * pairs + (pairs >> 16)) & 0x0000_ffff_0000_ffff;
    Some(10_000 * (fours & 0xffff) + (fours >> 32))
}

fn is_end(byte: u8) -> bool {
    matches!(byte, b'\n' | b'\r')
}

fn ends_word(byte: u8) -> bool {
    byte <= b' ' || byte == b'|'
}

fn show(word: &[u8]) -> String {
    quoted(&String::from_utf8_lossy(word))
}

#[cold]
fn stray<T>(byte: u8) -> Parsed<T> {
    let byte = char::from(byte);
    Err(format!("{byte:?} does not belong here; check the file's --format"))
}

#[cold]
fn bad_value<T>(name: &[u8], value: &[u8]) -> Parsed<T> {
    Err(format!(
        "the value of {} is {}, not a finite number; mend it or leave the feature out",
        show(name),
        show(value)
    ))
}

/// Its methods are all inlined, to stay within the vector instructions that `dispatch!` chose.
struct Cursor<'a, S> {
    simd: S,
    text: &'a [u8],
    at: usize,
}

impl<'a, S: Simd> Cursor<'a, S> {
    #[inline(always)]
    fn lines(
        mut self,
        dialect: Dialect,
        line: &mut u64,
        encoder: &mut Encoder,
        batch: &mut Batch,
    ) -> Parsed<&'a [u8]> {
        while self.at < self.text.len() && !batch.is_full() {
            *line += 1;
            let first = self.skip_blanks();
            if !(is_end(first) || first == b'#' && dialect == Dialect::Libsvm) {
                encoder.clear();
                let mut example = Example { line: *line, ..Example::default() };
                let id = match dialect {
                    Dialect::Vw => self.vw(&mut example, encoder)?,
                    Dialect::Libsvm => self.libsvm(&mut example, encoder).map(|()| &[][..])?,
                };
                batch.push(example, id, encoder.finish().map_err(|error| error.to_string())?);
            }
            self.next_line();
        }
        Ok(self.text.get(self.at..).unwrap_or_default())
    }

    /// The next byte; the text's end is a line's.
    #[inline(always)]
    fn peek(&self) -> u8 {
        self.text.get(self.at).copied().unwrap_or(b'\n')
    }

    #[inline(always)]
    fn skip_blanks(&mut self) -> u8 {
        while matches!(self.peek(), b' ' | b'\t') {
            self.at += 1;
        }
        self.peek()
    }

    #[inline(always)]
    fn next_line(&mut self) {
        while !is_end(self.peek()) {
            self.at += 1;
        }
        self.at += if self.text[self.at..].starts_with(b"\r\n") { 2 } else { 1 };
    }

    /// Reads up to a blank, a control character, a bar or a colon, sixteen bytes at a time.
    #[inline(always)]
    fn name(&mut self) -> &'a [u8] {
        let start = self.at;
        while let Some(bytes) = self.text[self.at..].first_chunk() {
            let bytes = u8x16::load_array_ref(self.simd, bytes);
            let stops =
                (bytes.simd_le(b' ') | bytes.simd_eq(b':') | bytes.simd_eq(b'|')).to_bitmask();
            if stops != 0 {
                self.at += stops.trailing_zeros() as usize;
                return &self.text[start..self.at];
            }
            self.at += 16;
        }
        while !ends_word(self.peek()) && self.peek() != b':' {
            self.at += 1;
        }
        &self.text[start..self.at]
    }

    /// Reads up to a blank, a control character or a bar.
    #[inline(always)]
    fn word(&mut self) -> &'a [u8] {
        let start = self.at;
        while !ends_word(self.peek()) {
            self.at += 1;
        }
        &self.text[start..self.at]
    }

    /// Reads a word if it is a finite number.
    #[inline(always)]
    fn number(&mut self) -> Option<f64> {
        let rest = &self.text[self.at..];
        // Sparse data is mostly ones.
        if rest.starts_with(b"1 ") {
            self.at += 1;
            return Some(1.0);
        }
        let (value, length) = match rest.first_chunk().and_then(|it| short_decimal(it, b'.')) {
            Some((value, length)) if ends_word(rest[length]) => (value, length),
            _ => fast_float2::parse_partial::<f64, _>(rest).ok()?,
        };
        let whole = rest.get(length).is_none_or(|&byte| ends_word(byte));
        (whole && value.is_finite()).then(|| {
            self.at += length;
            value
        })
    }

    /// Reads an example, and gives its tag.
    #[inline(always)]
    fn vw(&mut self, example: &mut Example, encoder: &mut Encoder) -> Parsed<&'a [u8]> {
        let tag = self.vw_head(example)?;
        while self.peek() == b'|' {
            self.at += 1;
            self.vw_namespace(encoder)?;
        }
        Ok(tag)
    }

    #[inline(always)]
    fn vw_head(&mut self, example: &mut Example) -> Parsed<&'a [u8]> {
        let rest = &self.text[self.at..];
        if memchr::memchr3(b'|', b'\n', b'\r', rest).is_none_or(|at| rest[at] != b'|') {
            return Err("there is no | before the features, as in \"1 | a b:2\"; add one, or \
                        check the file's --format"
                .to_owned());
        }
        let mut fields = 0;
        while self.skip_blanks() != b'|' {
            let word = self.word();
            if word.is_empty() {
                return stray(self.peek());
            }
            if self.peek() == b'|' || word[0] == b'\'' && self.skip_blanks() == b'|' {
                return Ok(word.strip_prefix(b"'").unwrap_or(word));
            }
            let Some(field) = ["label", "importance weight", "base"].get(fields) else {
                return Err(format!("{} follows the label, importance and base", show(word)));
            };
            let Some(number) = fast_float2::parse(word).ok().filter(|x: &f64| x.is_finite()) else {
                return Err(format!(
                    "the {field} is {}, not a finite number; a tag starts with ' or touches the |",
                    show(word)
                ));
            };
            match fields {
                0 => example.label = Some(number),
                1 => example.weight = number,
                _ => example.offset = number,
            }
            fields += 1;
        }
        Ok(&[])
    }

    #[inline(always)]
    fn vw_namespace(&mut self, encoder: &mut Encoder) -> Parsed<()> {
        let title = self.name();
        let (space, mut scale, mut nameless) = (Name::space(title), 1.0, 0);
        encoder.group(title);
        if self.peek() == b':' {
            if title.is_empty() {
                return stray(self.peek());
            }
            self.at += 1;
            scale = self.number().map_or_else(|| bad_value(title, self.word()), Ok)?;
        }
        while !matches!(self.peek(), b'|' | b'\n' | b'\r') {
            if !matches!(self.peek(), b' ' | b'\t') {
                return stray(self.peek());
            }
            self.at += 1;
            let (rest, text) = (&self.text[self.at..], self.name());
            let (mut name, mut value) = (space.child_at_start(rest, text.len()), 1.0);
            if self.peek() == b':' {
                self.at += 1;
                match self.number() {
                    Some(number) if text.is_empty() => {
                        (name, value) = (space.index(nameless), number);
                        nameless += 1;
                    }
                    Some(number) => value = number,
                    None => name = name.category(self.category(text)?),
                }
            } else if text.is_empty() {
                continue;
            }
            encoder
                .number(name, scale * value)
                .map_err(|error| format!("{}: {error}", show(text)))?;
        }
        Ok(())
    }

    /// Reads the text of `name:text`, unless it looks like a number gone wrong.
    #[inline(always)]
    fn category(&mut self, name: &[u8]) -> Parsed<&'a [u8]> {
        let word = self.word();
        let numeric = matches!(word, [b'0'..=b'9' | b'-' | b'+' | b'.' | b':', ..])
            || fast_float2::parse::<f64, _>(word).is_ok();
        if numeric || word.len() <= 4 && str::from_utf8(word).is_ok_and(is_missing) {
            return bad_value(name, word);
        }
        Ok(word)
    }

    #[inline(always)]
    fn libsvm(&mut self, example: &mut Example, encoder: &mut Encoder) -> Parsed<()> {
        let start = self.at;
        let unlabelled = !self.name().is_empty() && self.peek() == b':';
        self.at = start;
        if !unlabelled {
            let wrong = |word| format!("the label is {}, not a finite number", show(word));
            example.label = Some(self.number().ok_or_else(|| wrong(self.word()))?);
        }
        encoder.group(b"");
        while !matches!(self.skip_blanks(), b'#' | b'\n' | b'\r') {
            let (rest, index) = (&self.text[self.at..], self.name());
            let short = short_index(rest, index.len());
            if index.is_empty() {
                return stray(self.peek());
            }
            let is_index = short.is_some() || index.iter().all(u8::is_ascii_digit);
            if self.peek() != b':' || !is_index && index != b"qid" {
                return Err(format!("{} is not index:value, as in 7:0.5", show(index)));
            }
            self.at += 1;
            let value = self.number().map_or_else(|| bad_value(index, self.word()), Ok)?;
            if is_index {
                let name = short.map_or_else(|| Name::new(index), |it| Name::default().index(it));
                let added = encoder.number(name, value);
                added.map_err(|error| format!("{}: {error}", show(index)))?;
            }
        }
        Ok(())
    }
}
