//! The summary as a forecaster reads it.

use std::fmt::{self, Display, Formatter};

use comfy_table::{CellAlignment, presets};

use super::{CertificateTotals, Kind, Score, Summary, TIE};
use crate::driver::Counts;

/// A longer ranking shows this many of its best, and the ensemble, the mean and the median.
const SHOWN_SCORES: usize = 30;
const WIDTH: usize = 80;

/// A count with commas between its thousands.
pub fn grouped(count: u64) -> String {
    match count / 1000 {
        0 => count.to_string(),
        thousands => format!("{},{:03}", grouped(thousands), count % 1000),
    }
}

/// A number to four significant digits.
pub fn significant(value: f64) -> String {
    let size = value.abs();
    if size == 0.0 || !size.is_finite() {
        size.copysign(value + 0.0).to_string()
    } else if !(1e-3..1e9).contains(&size) {
        format!("{value:.3e}")
    } else if size >= 1000.0 {
        format!("{}{}", if value < 0.0 { "-" } else { "" }, grouped(size.round() as u64))
    } else {
        format!("{value:.*}", (3.0 - size.log10().floor()) as usize)
    }
}

/// A user's text with nothing in it that a terminal would obey.
pub fn printable(text: &str) -> String {
    text.chars()
        .map(|it| if it.is_control() { it.escape_default().to_string() } else { it.to_string() })
        .collect()
}

/// A count with its noun, in the plural where that is due.
pub fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", grouped(count), if count == 1 || noun.ends_with('s') { "" } else { "s" })
}

/// Names in a list, the first `limit` of them.
pub(crate) fn names<'a>(all: impl ExactSizeIterator<Item = &'a String>, limit: usize) -> String {
    let hidden = all.len().saturating_sub(limit);
    let name =
        |name: &String| if name.is_empty() { "(nameless)".to_owned() } else { printable(name) };
    let shown = all.take(limit).map(name).collect::<Vec<_>>().join(", ");
    if hidden > 0 { format!("{shown} and {} more", grouped(hidden as u64)) } else { shown }
}

/// The same inside a sentence, with "and" before the last.
pub(crate) fn and(all: &[String], limit: usize) -> String {
    match all {
        [first @ .., last] if (2..=limit).contains(&all.len()) => {
            format!("{} and {}", names(first.iter(), limit), printable(last))
        }
        _ => names(all.iter(), limit),
    }
}

/// A paragraph, broken between words to fit a terminal.
pub fn wrapped(text: &str) -> String {
    let options = textwrap::Options::new(WIDTH);
    textwrap::fill(text, options.word_splitter(textwrap::WordSplitter::NoHyphenation))
}

pub(crate) fn paragraph(f: &mut Formatter, text: &str) -> fmt::Result {
    writeln!(f, "{}", wrapped(text))
}

impl Display for Summary {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let (models, series) =
            (counted(self.models.len() as u64, "model"), counted(self.series as u64, "series"));
        let rows = counted(self.rows as u64, "row");
        let did = match self.rows {
            0 => format!("Scored {models} in {series}"),
            _ => format!("Combined {models} over {rows} in {series}"),
        };
        paragraph(f, &format!("{did}: method {}, {} loss.", self.method, self.loss))?;
        if !self.models.is_empty() {
            paragraph(f, &format!("Models: {}", names(self.models.iter(), 100)))?;
        }
        if !self.carried.is_empty() {
            paragraph(f, &format!("Carried through: {}", names(self.carried.iter(), 20)))?;
        }
        paragraph(f, &self.time_rule)?;
        if let Some(changes) = &self.state {
            paragraph(f, &changes.to_string())?;
        }
        writeln!(f)?;
        if self.scores.iter().any(|score| score.loss.is_some()) {
            writeln!(f, "{}\n", self.ranking().trim_fmt())?;
        }
        paragraph(f, &self.verdict())?;
        if !self.hindsight.is_empty() {
            paragraph(
                f,
                "The best fixed mix and single model are chosen for each series in hindsight.",
            )?;
        }
        if let Some(size) = self.notable_correction().map(significant) {
            paragraph(
                f,
                &format!(
                    "The latest forecasts are these weights plus a correction of {size} on average."
                ),
            )?;
        }
        for interval in &self.intervals {
            let (level, width) = (interval.level, significant(interval.width));
            writeln!(
                f,
                "The {level}% interval held {:.1}% of the actuals, with a mean width of {width}.",
                interval.coverage
            )?;
        }
        if let Some(certificate) = &self.certificate {
            paragraph(f, &self.guarantee(certificate))?;
        }
        let notes = self.notes();
        if !notes.is_empty() || !self.warnings.is_empty() {
            writeln!(f)?;
        }
        notes.iter().try_for_each(|note| paragraph(f, &format!("Note: {note}")))?;
        self.warnings.iter().try_for_each(|warning| paragraph(f, &format!("Warning: {warning}")))
    }
}

impl Summary {
    fn ranking(&self) -> comfy_table::Table {
        let mut table = comfy_table::Table::new();
        let header = ["", "", "mean loss", "vs ensemble", "rows", "weight", "best mix"];
        let width = header.len() - usize::from(self.hindsight.is_empty());
        table.load_style(presets::NOTHING).set_header(&header[..width]);
        let percent = |weight: f64| format!("{:.1}%", 100.0 * weight);
        let shown =
            |(place, score): &(usize, &Score)| *place < SHOWN_SCORES || score.kind != Kind::Model;
        for (place, score) in self.scores.iter().chain(&self.hindsight).enumerate().filter(shown) {
            let is_ranked = score.ratio.is_some() && score.kind != Kind::Hindsight;
            let is_rival = score.kind != Kind::Ensemble;
            let cells = [
                if is_ranked { (place + 1).to_string() } else { String::new() },
                printable(&score.name),
                score.loss.map(significant).unwrap_or_default(),
                score.ratio.filter(|_| is_rival).map(percent_more).unwrap_or_default(),
                grouped(score.rows.round() as u64),
                score.weight.map(percent).unwrap_or_default(),
                score.mix_weight.map(percent).unwrap_or_default(),
            ];
            table.add_row(&cells[..width]);
        }
        for (index, column) in table.column_iter_mut().enumerate() {
            column.set_cell_alignment(if index == 1 {
                CellAlignment::Left
            } else {
                CellAlignment::Right
            });
        }
        table
    }

    /// Whether the ensemble won, in a sentence.
    pub fn verdict(&self) -> String {
        let name = printable(&self.name);
        let rivals = || self.scores.iter().filter(|score| score.kind != Kind::Ensemble);
        let title = |score: &Score| match score.kind {
            Kind::Average => format!("the {}", score.name),
            _ => printable(&score.name),
        };
        let Some((best, ratio)) = rivals().find_map(|score| Some((score, score.ratio?))) else {
            return "Nothing is scored yet: no forecast has an actual.".to_owned();
        };
        if !self.lost_to.is_empty() {
            let winners: Vec<String> = rivals().take(self.lost_to.len()).map(title).collect();
            let margin = margin(1.0 - ratio);
            let best = if winners.len() > 1 { "The best of them" } else { "It" };
            format!(
                "{name} lost to {}. {best} had {margin} less loss on the same rows.",
                and(&winners, 5)
            )
        } else if ratio <= 1.0 + TIE {
            format!("{name} tied with {}, and nothing did better.", title(best))
        } else {
            let margin = margin(1.0 - 1.0 / ratio);
            format!(
                "{name} beat the mean, the median and every model, with {margin} less loss than {}.",
                title(best)
            )
        }
    }

    /// What the certificates guarantee, in a sentence.
    pub fn guarantee(&self, totals: &CertificateTotals) -> String {
        let rival = totals.model.as_deref().map_or("each series' best model".to_owned(), printable);
        let (excess, loss) = (totals.excess_loss / totals.rows, &self.loss);
        let side = if excess > 0.0 { "above" } else { "below" };
        let found = format!("{} {side}", significant(excess.abs()));
        match totals.bound {
            Some(bound) => format!(
                "Certificate: the mean {loss} loss is proved to be at most {} above that of {rival}; it was {found}.",
                significant(bound / totals.rows)
            ),
            None => format!(
                "No proof covers these settings. The mean {loss} loss was {found} that of {rival}."
            ),
        }
    }

    /// What was unusual in the data, a sentence each.
    pub fn notes(&self) -> Vec<String> {
        let Counts { unscored, revised, expired, too_late, unmatched, partial_forecasts, .. } =
            self.counts;
        let all = [
            (self.absent_forecasts as u64, "forecast", "absent (empty, NaN or infinite)"),
            (self.empty_rows as u64, "row", "without any forecast, and so left empty"),
            (partial_forecasts, "forecast", "with levels missing, used at the levels given"),
            (self.short_rows as u64, "short row", "padded with empty cells"),
            (self.outstanding as u64, "round", "still without an actual"),
            (unscored, "round", "skipped, since percentage loss cannot score an actual of zero"),
            (revised, "revision", "applied to rounds"),
            (expired, "round", "expired without an actual (see --wait)"),
            (
                too_late,
                "actual",
                "ignored for coming after the round had closed (see --window and --wait)",
            ),
            (unmatched, "actual", "without a forecast"),
        ];
        let found = all.into_iter().filter(|(count, ..)| *count > 0);
        found.map(|(count, noun, rest)| format!("{} {rest}.", counted(count, noun))).collect()
    }
}

/// A share of a loss that is not nothing.
fn margin(share: f64) -> String {
    if share < 1e-3 { "under 0.1%".to_owned() } else { format!("{:.1}%", 100.0 * share) }
}

/// How much more loss a ratio means.
fn percent_more(ratio: f64) -> String {
    if ratio.is_infinite() {
        "worse".to_owned()
    } else if ratio >= 11.0 {
        format!("{}x", significant(ratio))
    } else {
        format!("{:+.1}%", 100.0 * (ratio - 1.0))
    }
}
