//! One cell as a number, however it is spelled.

use crate::error::quoted;
use crate::{Error, Result};

/// What people and programs write for a missing value, in any letter case.
const MISSING: [&str; 11] =
    ["", "na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "none", "-", "."];

/// Whether a trimmed cell marks a missing value.
#[inline]
pub fn is_missing(cell: &str) -> bool {
    matches!(cell.as_bytes(), [] | [b'n' | b'N' | b'#' | b'<' | b'-' | b'.', ..])
        && MISSING.iter().any(|marker| marker.eq_ignore_ascii_case(cell))
}

/// The character before a number's fraction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decimal {
    /// `1,234.5`
    Point,
    /// `1.234,5`
    Comma,
}

impl std::str::FromStr for Decimal {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text {
            "." => Ok(Self::Point),
            "," => Ok(Self::Comma),
            _ => Err(Error::Usage(format!(
                "the decimal mark is \".\" or \",\", not {}",
                quoted(text)
            ))),
        }
    }
}

impl Decimal {
    /// Reads a number as a spreadsheet may show it: with groups of thousands, a typographic or
    /// trailing minus, or brackets for a negative.
    pub fn parse(self, cell: &str) -> Option<f64> {
        self.parse_ungrouped(cell).or_else(|| self.parse_spelled(cell))
    }

    /// The usual number, which is plain but for its mark. It is read without allocating.
    #[inline]
    fn parse_ungrouped(self, cell: &str) -> Option<f64> {
        let mut buffer = [0; 32];
        let swapped = buffer.get_mut(..cell.len())?;
        for (to, byte) in swapped.iter_mut().zip(cell.bytes()) {
            *to = match (self, byte) {
                (Self::Comma, b',') => b'.',
                (Self::Comma, b'.') => b',',
                _ => byte,
            };
        }
        fast_float2::parse(swapped).ok()
    }

    fn parse_spelled(self, cell: &str) -> Option<f64> {
        let (mark, separator) = if self == Self::Point { ('.', ',') } else { (',', '.') };
        // A number with the other mark usually fails here, before anything is allocated.
        let last_group = cell.bytes().rposition(|byte| char::from(byte) == separator);
        let digits = |at: usize| cell.bytes().skip(at + 1).take_while(u8::is_ascii_digit).count();
        if last_group.is_some_and(|at| digits(at) != 3) {
            return None;
        }
        let negated = (cell.strip_prefix(['-', '\u{2212}']))
            .or_else(|| cell.strip_suffix('-'))
            .or_else(|| cell.strip_prefix('(')?.strip_suffix(')'));
        let size = negated.unwrap_or_else(|| cell.strip_prefix('+').unwrap_or(cell));
        if !size.starts_with(|first: char| first.is_ascii_digit() || first == mark) {
            return fast_float2::parse(cell).ok().filter(|value: &f64| !value.is_finite());
        }
        let (whole, fraction) = size.split_once(mark).unwrap_or((size, ""));
        let mut groups = whole.split([separator, ' ', '\u{a0}', '\u{202f}', '\'', '\u{2019}']);
        let mut plain = groups.next()?.to_owned();
        let may_group = plain.len() <= 3 && !plain.starts_with('0');
        for group in groups {
            if !may_group || group.len() != 3 || !group.bytes().all(|byte| byte.is_ascii_digit()) {
                return None;
            }
            plain.push_str(group);
        }
        if !fraction.is_empty() {
            plain.extend([".", fraction]);
        }
        let value: f64 = fast_float2::parse(plain).ok()?;
        Some(if negated.is_some() { -value } else { value })
    }
}

/// True and false, or yes and no.
pub fn truth(cell: &str) -> Option<bool> {
    let is = |words: [&str; 2]| words.iter().any(|word| word.eq_ignore_ascii_case(cell));
    if is(["true", "yes"]) { Some(true) } else { is(["false", "no"]).then_some(false) }
}

/// A cell as a plain number, which is NaN if the cell marks a missing one.
#[inline]
pub(crate) fn plain(cell: &str) -> Option<f64> {
    fast_float2::parse(cell).ok().or_else(|| is_missing(cell.trim()).then_some(f64::NAN))
}

/// Whether a trimmed cell is a number, but only once the decimal mark is known.
pub(crate) fn is_spelled(cell: &str) -> bool {
    plain(cell).is_none() && Decimal::Point.parse(cell).or(Decimal::Comma.parse(cell)).is_some()
}

#[cfg(test)]
mod tests {
    use super::Decimal::{Comma, Point};

    #[test]
    fn reads_numbers_as_spreadsheets_show_them() {
        for (decimal, cell, value) in [
            (Point, "1,234.5", 1234.5),
            (Point, "(12.5)", -12.5),
            (Point, "\u{2212}3", -3.0),
            (Point, "1'000", 1000.0),
            (Comma, "1.234,5", 1234.5),
            (Comma, "1\u{202f}234,5-", -1234.5),
            (Comma, "1,5e-3", 0.0015),
            (Comma, "-inf", f64::NEG_INFINITY),
        ] {
            assert_eq!(decimal.parse(cell), Some(value), "{cell}");
        }
    }

    #[test]
    fn refuses_what_only_looks_like_a_number() {
        for (decimal, cell) in
            [(Point, "1,23"), (Point, "0,123"), (Point, "5%"), (Comma, "14.08.2004"), (Comma, ".5")]
        {
            assert_eq!(decimal.parse(cell), None, "{cell}");
        }
    }
}
