//! A hub's summary as its maintainer reads it.

use std::fmt::{self, Display, Formatter};

use comfy_table::{CellAlignment, presets};

use super::{HubSummary, Omission, OutputType, Role, Standing, Submission, TargetSummary};
use crate::outcome::{TIE, and, counted, grouped, paragraph, printable, significant};

/// Longer lists are cut, since the tables and the JSON have them whole.
const SHOWN_GROUPS: usize = 12;
const SHOWN_FAULTS: usize = 20;

impl Display for HubSummary {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let (hub, rounds) = (printable(&self.hub), counted(self.deadlines.len() as u64, "round"));
        let ends = [self.deadlines.keys().next(), self.deadlines.keys().next_back()];
        let [first, last] = ends.map(|id| id.map(|id| printable(id)).unwrap_or_default());
        let (files, method) = (counted(self.files as u64, "file"), self.method);
        paragraph(
            f,
            &format!(
                "{hub}: replayed {rounds} from {files}, {first} to {last}, with method {method}."
            ),
        )?;
        paragraph(f, &self.time_rule)?;
        self.targets.iter().try_for_each(|target| write!(f, "\n{target}"))?;
        if let Some(submission) = &self.submission {
            write!(f, "\n{submission}")?;
        }
        self.write_left_out(f)?;
        if !self.skipped.is_empty() || !self.warnings.is_empty() {
            writeln!(f)?;
        }
        for (name, rows) in &self.skipped {
            let (name, rows) = (printable(name), counted(*rows as u64, "row"));
            paragraph(f, &format!("Skipped, since it cannot be combined: {name}, {rows}."))?;
        }
        self.warnings.iter().try_for_each(|warning| paragraph(f, &format!("Warning: {warning}")))
    }
}

impl HubSummary {
    /// For a submission, only what bears on its round.
    fn write_left_out(&self, f: &mut Formatter) -> fmt::Result {
        let round = self.submission.as_ref().map(|it| &it.round);
        let bears =
            |it: &&Omission| round.is_none() || it.round.is_none() || it.round.as_ref() == round;
        let (faults, rest): (Vec<_>, Vec<_>) =
            self.left_out.iter().filter(bears).partition(|it| it.reason.is_fault());
        if faults.is_empty() && rest.is_empty() {
            return Ok(());
        }
        writeln!(f, "\nLeft out")?;
        let mut rows = Vec::new();
        for it in faults.iter().take(SHOWN_FAULTS) {
            let why = format!("{}: {}", it.reason.words(), it.detail);
            rows.push([it.model_id.clone(), it.round.clone().unwrap_or_default(), why]);
        }
        if faults.len() > SHOWN_FAULTS {
            let more = counted((faults.len() - SHOWN_FAULTS) as u64, "more fault");
            rows.push(["...".to_owned(), String::new(), format!("and {more}")]);
        }
        for (it, rounds) in Omission::runs(rest) {
            rows.push([
                it.model_id.clone(),
                rounds,
                format!("{}: {}", it.reason.words(), it.detail),
            ]);
        }
        let mut table = comfy_table::Table::new();
        table.load_style(presets::NOTHING).add_rows(rows.into_iter().map(
            |[model, rounds, why]| {
                [printable(&model), printable(&rounds), textwrap::fill(&printable(&why), 50)]
            },
        ));
        writeln!(f, "{}", table.trim_fmt())
    }
}

impl Display for Submission {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let (round, rows) = (printable(&self.round), counted(self.rows as u64, "row"));
        writeln!(f, "The submission for {round} has {rows}, under these mean weights:")?;
        let mut weights: Vec<_> = self.weights.iter().collect();
        weights.sort_by(|a, b| b.1.total_cmp(a.1));
        let row = |(model, weight): (&String, &f64)| {
            vec![printable(model), format!("{:.1}%", 100.0 * weight)]
        };
        write_table(f, weights.into_iter().map(row))
    }
}

impl Display for TargetSummary {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let (target, models) =
            (printable(&self.target), counted(self.models.len() as u64, "model"));
        let title = format!("{target}, {} output, from {models}", self.output_type.name());
        let mut splits = self.scores.chunk_by(|a, b| a.by == b.by);
        let Some(overall) = splits.next().filter(|it| it[0].group.is_none()) else {
            return paragraph(f, &format!("{title}: no forecast has an actual."));
        };
        let is_past = |it: &Standing| {
            it.by == "horizon" && it.group.as_ref().is_some_and(|it| it.starts_with('-'))
        };
        let aside = if self.scores.iter().any(is_past) {
            " (negative horizons are scored apart)"
        } else {
            ""
        };
        paragraph(f, &format!("{title}{aside}"))?;
        let line = |it: &Standing| {
            let mark = if it.role == Role::HubEnsemble { " *" } else { "" };
            self.row(format!("{}{mark}", printable(&it.model_id)), it)
        };
        write_table(f, [self.header("")].into_iter().chain(overall.iter().map(line)))?;
        if overall.iter().any(|it| it.role == Role::HubEnsemble) {
            writeln!(f, " * an ensemble of the hub's models")?;
        }
        for split in splits {
            let mut own: Vec<_> = split.iter().filter(|it| it.role == Role::Ensemble).collect();
            let mut title = format!("The ensemble by {}", printable(&split[0].by));
            if own.len() > SHOWN_GROUPS {
                title += &format!(" (best and worst of {})", own.len());
                own.sort_by(|a, b| a.vs_median.total_cmp(&b.vs_median));
                own.drain(SHOWN_GROUPS / 2..own.len() - SHOWN_GROUPS / 2);
            }
            writeln!(f)?;
            let line = |it: &Standing| self.row(printable(it.group.as_deref().unwrap_or("")), it);
            write_table(f, [self.header(&title)].into_iter().chain(own.into_iter().map(line)))?;
        }
        writeln!(f)?;
        paragraph(f, &verdict(overall))?;
        self.guarantee.iter().try_for_each(|guarantee| paragraph(f, guarantee))?;
        let notes = [
            (
                self.counts.partial_forecasts,
                "forecast",
                "with levels missing, used at the levels given",
            ),
            (self.counts.too_late, "revision", "too late to be learned from (see --window)"),
        ];
        let mut notes = notes.into_iter().filter(|(count, ..)| *count > 0);
        notes.try_for_each(|(count, noun, rest)| {
            paragraph(f, &format!("Note: {} {rest}.", counted(count, noun)))
        })
    }
}

impl TargetSummary {
    fn width(&self) -> usize {
        if self.output_type == OutputType::Quantile { 7 } else { 5 }
    }

    fn header(&self, title: &str) -> Vec<String> {
        let score = ["WIS", "MAE", "MSE"][self.output_type as usize];
        let rival = if title.is_empty() { "vs ours" } else { "" };
        let all = [title, "forecasts", score, "vs median", rival, "in 50%", "in 95%"];
        all[..self.width()]
            .iter()
            .filter(|it| **it == title || !it.is_empty())
            .map(|it| it.to_string())
            .collect()
    }

    fn row(&self, name: String, it: &Standing) -> Vec<String> {
        let ratio =
            |ratio: f64| if ratio < 100.0 { format!("{ratio:.3}") } else { significant(ratio) };
        let percent = |it: Option<f64>| it.map(|it| format!("{it:.0}%")).unwrap_or_default();
        let mut row = vec![name, grouped(it.forecasts), significant(it.score), ratio(it.vs_median)];
        row.extend([ratio(it.vs_ensemble), percent(it.coverage_50), percent(it.coverage_95)]);
        row.truncate(self.width());
        if it.group.is_some() {
            row.remove(4);
        }
        row
    }
}

/// Whether the ensemble won, in a sentence or two.
fn verdict(overall: &[Standing]) -> String {
    let Some(own) = overall.iter().find(|it| it.role == Role::Ensemble) else {
        return String::new();
    };
    let (name, margin) = (printable(&own.model_id), 100.0 * (own.vs_median - 1.0));
    let found = match margin {
        ..-0.05 => format!("{name} scored {:.1}% better than the median.", -margin),
        0.05.. => format!("{name} scored {margin:.1}% worse than the median."),
        _ => format!("{name} tied with the median."),
    };
    let winners = overall.iter().filter(|it| it.vs_ensemble < 1.0 - TIE);
    let winners: Vec<_> = winners.map(|it| it.model_id.clone()).collect();
    match winners.len() {
        0 => format!("{found} Nothing did better."),
        _ => format!("{found} On the forecasts that they share, it lost to {}.", and(&winners, 5)),
    }
}

/// Writes rows whose first cell is a name and whose others are figures.
fn write_table(f: &mut Formatter, rows: impl Iterator<Item = Vec<String>>) -> fmt::Result {
    let mut table = comfy_table::Table::new();
    table.load_style(presets::NOTHING).add_rows(rows);
    table.column_iter_mut().skip(1).for_each(|it| it.set_cell_alignment(CellAlignment::Right));
    writeln!(f, "{}", table.trim_fmt())
}
