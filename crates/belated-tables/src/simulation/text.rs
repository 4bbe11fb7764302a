//! Results as a person reads them.

use std::fmt::{self, Display, Formatter};

use belated::simulate::{Growth, Outcome, Results};
use comfy_table::{CellAlignment, Table, presets};

use crate::outcome::{significant, wrapped};

/// A heading, and what stands under it for an outcome.
type Column<T> = (&'static str, fn(&Outcome) -> T);

/// A simulation's results, to be printed.
pub struct Summary<'a>(pub &'a Results);

impl Display for Summary<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Results { experiment, seed, findings, growth, outcomes, .. } = self.0;
        if let Some(experiment) = experiment {
            writeln!(f, "{}\n\n{}\n", experiment.title(), wrapped(experiment.description()))?;
        }
        let mut facts = vec![];
        let mut columns = vec![];
        let setting: [Column<String>; 6] = [
            ("environment", |it| it.environment.into()),
            ("pattern", |it| it.pattern.to_string()),
            ("delay", |it| it.delay.to_string()),
            ("learner", |it| it.learner.clone()),
            ("rounds", |it| it.rounds.to_string()),
            ("dim", |it| it.dim.to_string()),
        ];
        // What all rows share is said once, above them.
        for (name, cell) in setting {
            let cells: Vec<_> = outcomes.iter().map(cell).collect();
            match &cells[..] {
                [first, rest @ ..] if name != "learner" && rest.iter().all(|it| it == first) => {
                    facts.push(format!("{name} {first}"));
                }
                _ => columns.push((name, cells)),
            }
        }
        let figures: [Column<Option<f64>>; 3] = [
            ("regret", |it| Some(it.regret)),
            ("±", |it| it.standard_error),
            ("bound", |it| it.bound),
        ];
        for (name, value) in figures {
            if outcomes.iter().any(|it| value(it).is_some()) {
                columns.push((name, outcomes.iter().map(|it| figure(value(it))).collect()));
            }
        }
        writeln!(f, "{}, seed {seed}\n\n{}\n", facts.join(", "), table(&columns))?;
        if !growth.is_empty() {
            writeln!(f, "Fitted powers of delay + 1:\n\n{}\n", exponents(growth))?;
        }
        if !findings.is_empty() {
            let names = findings.iter().map(|it| it.name.clone()).collect();
            let values = findings.iter().map(|it| figure(Some(it.value))).collect();
            writeln!(f, "{}\n", table(&[("finding", names), ("value", values)]))?;
        }
        write!(f, "{}", wrapped(&verdict(outcomes)))
    }
}

fn exponents(growth: &[Growth]) -> String {
    let power = |exponent: Option<f64>| exponent.map_or("-".into(), |it| format!("{it:.2}"));
    let column = |cell: &dyn Fn(&Growth) -> String| growth.iter().map(cell).collect();
    table(&[
        ("environment", column(&|it| it.environment.into())),
        ("pattern", column(&|it| it.pattern.to_string())),
        ("learner", column(&|it| it.learner.clone())),
        ("regret", column(&|it| power(it.exponent))),
        ("bound", column(&|it| power(it.bound_exponent))),
    ])
}

/// Whether the bounds held, and then how to read the figures.
pub(crate) fn verdict(outcomes: &[Outcome]) -> String {
    let proved = || outcomes.iter().filter(|it| it.bound.is_some());
    let runs: usize = proved().map(|it| it.runs).sum();
    let mut text = match (proved().map(|it| it.violations).sum::<usize>(), runs) {
        (_, 0) => "No bound is proved for these learners.".to_owned(),
        (0, 1) => "The regret stayed under its bound.".to_owned(),
        (0, _) => format!("The regret stayed under its bound in each of {runs} runs."),
        (broken, _) => format!("The regret EXCEEDED its bound in {broken} of {runs} runs."),
    };
    if runs > 0 && proved().count() < outcomes.len() {
        text += " No bound is proved where none is shown.";
    }
    if let Some(repeats) = outcomes.iter().map(|it| it.runs).max().filter(|&most| most > 1) {
        text += &format!(" Figures with a ±, their standard error, are means of {repeats} runs.");
    }
    if outcomes.iter().any(|it| it.discounted) {
        text +=
            " A learner with a discount shows its discounted regret, which compares with no other.";
    }
    text
}

fn figure(value: Option<f64>) -> String {
    value.map_or("-".into(), significant)
}

fn table(columns: &[(&str, Vec<String>)]) -> String {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_header(columns.iter().map(|(name, _)| name));
    for row in 0..columns[0].1.len() {
        table.add_row(columns.iter().map(|(_, cells)| &cells[row]));
    }
    for (column, (_, cells)) in table.column_iter_mut().zip(columns) {
        if cells.iter().all(|cell| cell == "-" || cell.replace(',', "").parse::<f64>().is_ok()) {
            column.set_cell_alignment(CellAlignment::Right);
        }
    }
    table.trim_fmt()
}
