//! `belated hub`.

use std::path::{Path, PathBuf};

use belated_tables::format::is_standard_stream;
use belated_tables::hub::{HubOptions, HubSummary, hub};
use belated_tables::report::{self, Report, Size};
use belated_tables::write::{Staged, check_writable, write_table};
use belated_tables::{Result, Workers};

use crate::progress::with_progress;

/// Replay a forecast hub's season, or make one round's ensemble submission.
///
/// DIR is a hubverse folder with hub-config, model-output and target-data. Each round learns only
/// from the actuals that were published by its deadline.
#[derive(clap::Args)]
pub struct Hub {
    /// The hub's folder
    dir: PathBuf,
    /// Write the ensemble's forecasts, as CSV or Parquet; - for standard output. With --round it may
    /// be a folder, and by default is the current one
    #[arg(short, long, value_name = "FILE", help_heading = "Output")]
    output: Option<PathBuf>,
    /// Write everyone's score and coverage: overall, by horizon and by location
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    scores: Option<PathBuf>,
    /// Write who was left out of which round, and why
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    left_out: Option<PathBuf>,
    /// Write each row's weights and correction
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    weights: Option<PathBuf>,
    /// Write a page of answers and charts that opens offline
    #[arg(long, value_name = "FILE.html", help_heading = "Output")]
    report: Option<PathBuf>,
    /// Print the summary as JSON
    #[arg(long, help_heading = "Output")]
    json: bool,
    #[command(flatten)]
    options: HubOptions,
}

impl Hub {
    pub fn run(mut self) -> Result<()> {
        self.options.keep_weights = self.weights.is_some();
        self.options.keep_trace = self.report.is_some();
        self.outputs().try_for_each(check_writable)?;
        let workers = Workers::new(self.options.threads);
        let summary = with_progress(&workers, || self.work(&workers))?;
        crate::show(&summary, self.json, self.outputs().any(is_standard_stream))?;
        let file = self.output.as_ref().filter(|path| !is_standard_stream(path));
        if let Some((path, _)) = file.zip(summary.submission) {
            crate::note(format_args!("\nWrote {}.", path.display()));
        }
        Ok(())
    }

    fn outputs(&self) -> impl Iterator<Item = &Path> {
        let all = [&self.output, &self.scores, &self.left_out, &self.weights, &self.report];
        all.into_iter().flatten().map(PathBuf::as_path)
    }

    fn work(&mut self, workers: &Workers) -> Result<HubSummary> {
        let mut page = self.report.as_deref().map(report::stage).transpose()?;
        let found = hub(&self.dir, &self.options, workers)?;
        if let Some(page) = &mut page {
            Report::of_hub(&found, Size::FULL, workers)?.write(page)?;
        }
        let summary = found.summary;
        if let Some(submission) = &summary.submission {
            self.output = Some(submission.destination(&self.output.take().unwrap_or_default())?);
        }
        belated_tables::paths::refuse_overlap(
            found.inputs.iter().map(PathBuf::as_path),
            self.outputs(),
        )?;

        // Every file is written before any is put in place, so that a failure leaves none.
        let tables = [
            (&self.output, Some(found.forecasts)),
            (&self.scores, Some(summary.scores())),
            (&self.left_out, Some(summary.left_out_table())),
            (&self.weights, found.weights),
        ];
        let mut files = Vec::new();
        for (path, table) in tables.into_iter().filter_map(|(path, table)| path.as_ref().zip(table))
        {
            let mut file = Staged::create(path)?;
            write_table(&table, &mut file, workers)?;
            files.push(file);
        }
        files.into_iter().chain(page).try_for_each(Staged::commit)?;
        Ok(summary)
    }
}
