//! Explanations and overviews as a forecaster reads them.

use std::fmt::{self, Display, Formatter};

use comfy_table::{CellAlignment, presets};

use super::explain::{ActualValue, Explanation, LevelAccount, Overview, RoundAccount, Status};
use super::settings::flag;
use crate::outcome::{counted, grouped, names, paragraph, printable, significant};

const SHOWN_SERIES: usize = 20;
/// A longer issue is shown as one line for each target.
const DETAILED_ROUNDS: usize = 3;

/// Writes a table whose first column is text and whose others are numbers.
fn table(
    f: &mut Formatter,
    header: &[&str],
    rows: impl IntoIterator<Item = Vec<String>>,
) -> fmt::Result {
    let mut table = comfy_table::Table::new();
    table.load_style(presets::NOTHING).set_header(header).add_rows(rows);
    table.column_iter_mut().skip(1).for_each(|it| it.set_cell_alignment(CellAlignment::Right));
    writeln!(f, "{}", table.trim_fmt())
}

/// A number with enough digits to check a sum by hand.
fn number(value: f64) -> String {
    match format!("{value:.6e}").parse::<f64>() {
        Ok(short) if short == 0.0 || (1e-4..1e12).contains(&short.abs()) => {
            (short + 0.0).to_string()
        }
        _ if value.is_nan() => String::new(),
        _ => significant(value),
    }
}

impl LevelAccount {
    /// The correction, unless it is mere rounding.
    fn shown_correction(&self) -> f64 {
        if self.correction.abs() < 1e-12 * self.forecast.abs() { 0.0 } else { self.correction }
    }
}

fn percent(weight: f64) -> String {
    format!("{:.1}%", 100.0 * weight)
}

impl Display for ActualValue {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "{}", number(self.value))?;
        self.as_of.iter().try_for_each(|as_of| write!(f, " (as of {as_of})"))
    }
}

impl Display for Explanation {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let series =
            if self.id.is_empty() { String::new() } else { format!(" of {}", printable(&self.id)) };
        let when = self.cutoff.as_ref().map_or("before any actual".into(), |it| format!("at {it}"));
        paragraph(
            f,
            &format!("{}{series}, issued {when}.", counted(self.rounds.len() as u64, "forecast")),
        )?;
        let latest = self
            .latest_known
            .as_ref()
            .map(|it| format!(" The latest actual was {it}, for {}.", it.time));
        paragraph(
            f,
            &format!(
                "Known then: the actuals of {}, with {} outstanding.{}",
                counted(self.answered_then, "round"),
                grouped(self.outstanding_then),
                latest.unwrap_or_default()
            ),
        )?;
        match self.rounds.len() {
            ..=DETAILED_ROUNDS => {
                self.rounds.iter().try_for_each(|round| write!(f, "\n{round}"))?
            }
            _ => self.write_briefly(f)?,
        }

        let mut targets: Vec<&String> = self.outstanding.iter().map(|round| &round.time).collect();
        targets.dedup();
        let mut now = match self.outstanding.len() {
            0 => "Outstanding now: nothing.".to_owned(),
            rounds => format!(
                "Outstanding now: {}, for {}.",
                counted(rounds as u64, "round"),
                names(targets.into_iter(), 8)
            ),
        };
        if self.queued > 0 {
            now +=
                &format!(" Queued for a later cutoff: {}.", counted(self.queued as u64, "actual"));
        }
        writeln!(f)?;
        paragraph(f, &now)
    }
}

impl Explanation {
    /// One line for each target, at the middle level, and the weights averaged over them.
    fn write_briefly(&self, f: &mut Formatter) -> fmt::Result {
        let middle = |round: &RoundAccount| round.levels.get(round.levels.len() / 2).cloned();
        let rows = self.rounds.iter().map(|round| {
            let cell = |value: fn(LevelAccount) -> f64| {
                middle(round).map(value).map(number).unwrap_or_default()
            };
            let actual = round.actuals.last().map(|it| number(it.value)).unwrap_or_default();
            let status = format!("{:?}", round.status).to_lowercase();
            vec![
                round.time.clone(),
                cell(|it| it.forecast),
                cell(|it| it.shown_correction()),
                actual,
                status,
            ]
        });
        writeln!(f)?;
        table(f, &["target", "forecast", "correction", "actual", "status"], rows)?;

        let levels: Vec<_> = self.rounds.iter().flat_map(|round| &round.levels).collect();
        let Some(last) = levels.iter().max_by_key(|level| level.inputs.len()) else {
            return Ok(());
        };
        let rows = last.inputs.iter().enumerate().map(|(slot, input)| {
            let total: f64 =
                levels.iter().filter_map(|it| it.inputs.get(slot)).map(|it| it.weight).sum();
            vec![printable(&input.model), percent(total / levels.len() as f64)]
        });
        writeln!(f)?;
        table(f, &["model", "mean weight"], rows)?;
        writeln!(f, "\nAdd --time TARGET for one forecast's inputs.")
    }
}

impl Display for RoundAccount {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let actuals: Vec<_> = self.actuals.iter().map(ToString::to_string).collect();
        let actuals = actuals.join(", revised to ");
        let status = match self.status {
            Status::Empty => "no model had a forecast".to_owned(),
            Status::Outstanding => "its actual is outstanding".to_owned(),
            Status::Expired => "it expired without an actual".to_owned(),
            Status::Queued => format!("its actual is {actuals}, and is not yet learned from"),
            Status::Answered => format!("its actual is {actuals}"),
        };
        let reissued = match self.reissued {
            0 => String::new(),
            times => format!(" It was reissued {}.", counted(times.into(), "time")),
        };
        paragraph(f, &format!("Target {}: {status}.{reissued}", self.time))?;
        for level in &self.levels {
            let mut rows: Vec<_> = (level.inputs.iter())
                .map(|input| {
                    let forecast = input.forecast.map_or("absent".to_owned(), number);
                    let part =
                        input.forecast.map(|it| number(it * input.weight)).unwrap_or_default();
                    vec![printable(&input.model), forecast, percent(input.weight), part]
                })
                .collect();
            let total = |name: &str, value| {
                vec![printable(name), String::new(), String::new(), number(value)]
            };
            rows.extend([
                total("correction", level.shown_correction()),
                total("combined", level.forecast),
            ]);
            if let ([_], 2..) = (&self.levels[..], self.columns.len()) {
                rows.extend(
                    self.columns.iter().filter_map(|(name, it)| Some(total(name, it.as_f64()?))),
                );
            }
            let title = level.level.map_or("model".to_owned(), |level| format!("quantile {level}"));
            table(f, &[&title, "forecast", "weight", "part"], rows)?;
        }
        Ok(())
    }
}

impl Display for Overview {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let flags: Vec<_> = self.settings.iter().filter_map(|(name, it)| flag(name, it)).collect();
        let flags = if flags.is_empty() { "the defaults".to_owned() } else { flags.join(" ") };
        paragraph(f, &format!("State format {}. Settings: {flags}", self.format))?;
        let rows = self.series.iter().take(SHOWN_SERIES).map(|series| {
            let counts = [series.rounds, series.answered, series.outstanding as u64].map(grouped);
            [printable(&series.id), series.cutoff.clone().unwrap_or_default()]
                .into_iter()
                .chain(counts)
                .collect()
        });
        writeln!(f)?;
        table(f, &["series", "latest cutoff", "rounds", "answered", "outstanding"], rows)?;
        if let Some(more @ 1..) = self.series.len().checked_sub(SHOWN_SERIES) {
            writeln!(f, " and {} more; --json lists them all", grouped(more as u64))?;
        }
        write!(f, "\n{}", self.summary)
    }
}
