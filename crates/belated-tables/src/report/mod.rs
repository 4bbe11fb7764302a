//! One page that shows how a job went, and opens offline.
//!
//! Everything shown is worked out here, as a [`Report`] of plain charts and tables. The page's
//! script and Python's `plot` only draw it.

mod answers;
mod checks;
mod curves;
mod hub;
mod ledger;
mod page;
mod past;
mod sample;
mod simulation;
mod skill;
mod study;
mod uncertainty;

pub use page::{Report, stage};
pub(crate) use past::{Kept, Played};

use crate::outcome::counted;
use crate::{Combiner, Outcome, Result, Workers};
use page::{Panel, Section, View};
use study::Study;

/// How much a report may hold.
#[derive(Clone, Copy, Debug)]
pub struct Size {
    /// The series that get their own charts.
    series: usize,
    /// The numbers in all those charts.
    numbers: usize,
    only: Option<usize>,
}

impl Size {
    /// For a file of its own, which stays under 10 MB.
    pub const FULL: Self = Self { series: 100, numbers: 480_000, only: None };
    /// For a notebook, which keeps a copy of all that it shows.
    pub const BRIEF: Self = Self { series: 20, numbers: 60_000, only: None };

    /// For the charts of just the series with this number.
    pub fn of_series(series: usize) -> Self {
        Self { only: Some(series), ..Self::FULL }
    }
}

impl Report {
    /// The report of a job. Given the `state` that a live job has left, it covers all that the
    /// job's series have issued, and not just the job's own rows.
    ///
    /// ```
    /// use std::sync::Arc;
    ///
    /// use arrow_array::{ArrayRef, Float64Array};
    /// use belated_tables::report::{Report, Size};
    /// use belated_tables::{Options, Table, Workers, combine};
    ///
    /// let column = |name: &str, values: [f64; 3]| {
    ///     (name.to_owned(), Arc::new(Float64Array::from(values.to_vec())) as ArrayRef)
    /// };
    /// let columns = [column("y", [1.0, 2.0, 3.0]), column("a", [1.1, 2.1, 2.9]), column("b", [3.0; 3])];
    /// let (options, workers) = (Options { delay: Some(0), ..Options::default() }, Workers::default());
    /// let outcome = combine(Table::new("forecasts", columns), None, &options, &workers)?;
    /// let page = Report::new(&outcome, None, Size::FULL, &workers)?.to_html();
    /// assert!(page.starts_with("<!doctype html>"));
    /// # Ok::<(), belated_tables::Error>(())
    /// ```
    pub fn new(
        outcome: &Outcome,
        state: Option<&Combiner>,
        size: Size,
        workers: &Workers,
    ) -> Result<Self> {
        let name = state.map_or(&outcome.forecasts.table.name[..], Combiner::name);
        let subject = page::label(name.rsplit(['/', '\\']).next().unwrap_or(name));
        Ok(Self::of_study(&Study::new(outcome, &outcome.summary, state, size, workers)?, subject))
    }

    fn of_study(study: &Study, subject: String) -> Self {
        let Study { outcome, summary, .. } = study;
        let label = |series| page::label(&outcome.forecasts.series.label(series));
        let views = study.details.iter().map(|it| View::new(label(it.series), study.curves_of(it)));
        let alone = |title, panels: Vec<Option<Panel>>| {
            Section::new(title, None, vec![View::new(String::new(), panels)])
        };
        let sections = [
            match study.sample.all.len() {
                1 => Section::new("Over time", None, views.collect()),
                _ => Section::new("One series at a time", Some("Series"), views.collect()),
            },
            alone("All series together", study.pooled_curves()),
            alone("Where it wins and loses", study.skill()),
            alone("Delays, gaps and revisions", study.checks()),
        ];
        let answers = study.answers();
        let facts = [
            counted(outcome.forecasts.models.names.len() as u64, "model"),
            counted(summary.series as u64, "series"),
            counted(summary.counts.rounds, "round"),
            format!("method {}", summary.method),
            format!("{} loss", summary.loss),
        ];
        Self {
            subject,
            headline: answers.headline(&summary.name),
            facts: facts.into(),
            lead: summary.certificate.iter().map(|it| summary.guarantee(it)).collect(),
            answers: Some(answers),
            sections: sections.into_iter().flatten().collect(),
            sampling: study.sampling(),
            others: Vec::new(),
        }
    }
}
