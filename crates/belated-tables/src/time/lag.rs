//! How long after its time an actual becomes known.

use jiff::Span;

use super::{Clock, Kind, Times, instant};
use crate::error::quoted;
use crate::{Error, Result};

/// A lag, read for one [`Clock`].
#[derive(Clone, Copy, Debug)]
pub struct Lag {
    /// Its length, if that is the same from any naive time.
    fixed: Option<i64>,
    span: Span,
}

impl Lag {
    /// Reads `2d`, `6h`, `1mo` and the like; or a whole number, where times are integers.
    pub fn parse(text: &str, clock: Clock) -> Result<Self> {
        // Reading a month as a minute would look ahead.
        if let Some(count) =
            text.trim().strip_suffix(['m', 'M']).filter(|it| it.parse::<u32>().is_ok())
        {
            return Err(Error::Usage(format!(
                "--lag is {}, which may be minutes or months; write {count}min or {count}mo",
                quoted(text)
            )));
        }
        let lag = match (text.trim().parse::<u32>(), clock) {
            (Ok(count @ 0), _) | (Ok(count), Clock::Count) => {
                Some(Self { fixed: Some(count.into()), span: Span::new() })
            }
            (_, Clock::Count) => None,
            _ => text.trim().parse::<Span>().ok().filter(|span| !span.is_negative()).map(|span| {
                let length = span.to_duration(jiff::SpanRelativeTo::days_are_24_hours());
                Self { fixed: length.ok().map(|length| length.as_micros() as i64), span }
            }),
        };
        lag.ok_or_else(|| {
            let wanted = match clock {
                Clock::Count => "a whole number, such as 2",
                _ => "a length with a unit, and not negative, such as 6h, 2d, 1w or 1mo",
            };
            let (text, times) = (quoted(text), clock.describe());
            Error::Usage(format!(
                "--lag is {text}, but the times are {times}, so it must be {wanted}"
            ))
        })
    }

    /// A row's time plus the lag. In a named zone a day is a calendar day, of 23 to 25 hours.
    #[inline(always)]
    pub fn after(&self, times: &Times, row: usize) -> i64 {
        let time = times.values[row];
        match self.fixed {
            Some(length) if length == 0 || !matches!(times.kind, Kind::InZone(_)) => time + length,
            _ => self.after_in_calendar(times, row),
        }
    }

    fn after_in_calendar(&self, times: &Times, row: usize) -> i64 {
        let start = instant(times.values[row]).to_zoned_datetime(times.zone(row));
        start.saturating_add(self.span).timestamp().as_microsecond()
    }
}
