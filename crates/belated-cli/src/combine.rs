//! `belated combine`.

use std::path::{Path, PathBuf};

use belated_tables::format::is_standard_stream;
use belated_tables::read::{ReadOptions, read_table};
use belated_tables::report::{self, Report, Size};
use belated_tables::write::{Staged, check_writable, write_table};
use belated_tables::{Batch, Combiner, Error, Options, Result, Summary, Workers, combine};

use crate::progress::with_progress;

/// Combine several models' forecasts, learning only from the actuals known at each cutoff.
///
/// FORECASTS has a row per series (unique_id), issue time (cutoff) and target time (ds), the actual
/// (y), and a column per model. It may be CSV or TSV (also gzipped), Parquet or xlsx.
#[derive(clap::Args)]
pub struct Combine {
    /// The table of forecasts, or - for standard input
    #[arg(required_unless_present = "state")]
    forecasts: Option<PathBuf>,
    /// A table of actuals; with a column as_of, it may hold revisions
    #[arg(long, value_name = "FILE")]
    actuals: Option<PathBuf>,
    /// Continue from this file and save to it; then the forecasts or the actuals may be absent
    #[arg(long, value_name = "FILE")]
    state: Option<PathBuf>,
    /// Replace forecasts that were issued with other inputs, if their actuals are not yet known
    #[arg(long, requires = "state")]
    reissue: bool,
    /// Write the input with the combined forecast added, as CSV or Parquet; - for standard output
    #[arg(short, long, requires = "forecasts", value_name = "FILE", help_heading = "Output")]
    output: Option<PathBuf>,
    /// Write each row's weights and correction
    #[arg(long, requires = "forecasts", value_name = "FILE", help_heading = "Output")]
    weights: Option<PathBuf>,
    /// Write each series' certificate: excess_loss <= regret <= bound
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    certificates: Option<PathBuf>,
    /// Write a page of answers and charts that opens offline
    #[arg(long, value_name = "FILE.html", help_heading = "Output")]
    report: Option<PathBuf>,
    /// Print the summary as JSON
    #[arg(long, help_heading = "Output")]
    json: bool,
    #[command(flatten)]
    options: Options,
}

impl Combine {
    pub fn run(mut self) -> Result<()> {
        self.options.keep_weights = self.weights.is_some();
        self.options.keep_trace = self.report.is_some();
        self.check_paths()?;
        let workers = Workers::new(self.options.threads);
        let summary = with_progress(&workers, || self.work(&workers))?;
        crate::show(&summary, self.json, self.outputs().any(is_standard_stream))?;
        if self.outputs().next().is_none() && self.state.is_none() && !self.json {
            crate::note("\nNothing was written. Add -o FILE to keep the combined forecasts.");
        }
        Ok(())
    }

    fn outputs(&self) -> impl Iterator<Item = &Path> {
        [&self.output, &self.weights, &self.certificates, &self.report]
            .into_iter()
            .flatten()
            .map(PathBuf::as_path)
    }

    /// Refuses, before any work, outputs that would destroy an input or each other.
    fn check_paths(&self) -> Result<()> {
        self.outputs().try_for_each(check_writable)?;
        let inputs = [&self.forecasts, &self.actuals].into_iter().flatten().map(PathBuf::as_path);
        belated_tables::paths::refuse_overlap(inputs, self.outputs().chain(self.state.as_deref()))
    }

    fn work(&self, workers: &Workers) -> Result<Summary> {
        let live = self.state.as_deref().map(|path| Combiner::open(path, self.options.clone()));
        let mut live = live.transpose()?;
        let reading = match &live {
            Some(live) => live.options()?.read_options()?,
            None => self.options.read_options()?,
        };
        let read = |path: &Option<PathBuf>, reading: &ReadOptions| {
            path.as_deref().map(|path| read_table(path, reading, workers)).transpose()
        };
        let forecasts = read(&self.forecasts, &reading)?;
        let actuals = read(&self.actuals, &ReadOptions { sheet: None, ..reading })?;

        // Every file is opened, then written, then put in place, so that a failure leaves none. The
        // state is saved before any is written, so that no forecast gets out without being recorded.
        let stage = |path: &Option<PathBuf>| path.as_deref().map(Staged::create).transpose();
        let files = [stage(&self.weights)?, stage(&self.certificates)?, stage(&self.output)?];
        let mut page = self.report.as_deref().map(report::stage).transpose()?;
        let outcome = match (&mut live, forecasts) {
            (Some(live), forecasts) => live
                .run(Batch { forecasts, actuals, cutoff: None, reissue: self.reissue }, workers)?,
            (None, Some(forecasts)) => combine(forecasts, actuals, &self.options, workers)?,
            (None, None) => return Err(Error::Usage("name a table of forecasts".to_owned())),
        };
        let certificates = self.certificates.as_ref().map(|_| outcome.certificates());
        let tables = [outcome.weights()?, certificates, Some(outcome.table())];
        let mut files: Vec<_> =
            files.into_iter().zip(tables).filter_map(|(file, table)| file.zip(table)).collect();
        files.iter_mut().try_for_each(|(file, table)| write_table(table, file, workers))?;
        if let Some(page) = &mut page {
            Report::new(&outcome, live.as_ref(), Size::FULL, workers)?.write(page)?;
        }
        files.into_iter().map(|(file, _)| file).chain(page).try_for_each(Staged::commit)?;
        Ok(outcome.summary)
    }
}
