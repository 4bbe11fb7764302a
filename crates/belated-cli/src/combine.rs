//! `belated combine`.

use std::path::{Path, PathBuf};

use belated_tables::format::is_standard_stream;
use belated_tables::read::{ReadOptions, read_table};
use belated_tables::write::{Staged, check_writable, write_table};
use belated_tables::{Error, Options, Result, Summary, Workers, combine};

use crate::progress::with_progress;

/// Combine several models' forecasts, learning only from the actuals known at each cutoff.
///
/// FORECASTS has a row per series (unique_id), issue time (cutoff) and target time (ds), the actual
/// (y), and a column per model. It may be CSV or TSV (also gzipped), Parquet or xlsx.
#[derive(clap::Args)]
pub struct Combine {
    /// The table of forecasts, or - for standard input
    forecasts: PathBuf,
    /// A table of actuals; with a column as_of, it may hold revisions
    #[arg(long, value_name = "FILE")]
    actuals: Option<PathBuf>,
    /// Write the input with the combined forecast added, as CSV or Parquet; - for standard output
    #[arg(short, long, value_name = "FILE", help_heading = "Output")]
    output: Option<PathBuf>,
    /// Write each row's weights and correction
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    weights: Option<PathBuf>,
    /// Write each series' certificate: excess_loss <= regret <= bound
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    certificates: Option<PathBuf>,
    /// Print the summary as JSON
    #[arg(long, help_heading = "Output")]
    json: bool,
    #[command(flatten)]
    options: Options,
}

impl Combine {
    pub fn run(mut self) -> Result<()> {
        self.options.keep_weights = self.weights.is_some();
        self.check_paths()?;
        let workers = Workers::new(self.options.threads);
        let summary = with_progress(&workers, || self.work(&workers))?;
        let text = match self.json {
            true => serde_json::to_string_pretty(&summary)
                .map_err(|error| Error::io("JSON")(error.into()))?,
            false => summary.to_string(),
        };
        if self.outputs().any(is_standard_stream) {
            crate::note(text.trim_end());
            return Ok(());
        }
        crate::print(text.trim_end())?;
        if self.outputs().next().is_none() && !self.json {
            crate::note("\nNothing was written. Add -o FILE to keep the combined forecasts.");
        }
        Ok(())
    }

    fn outputs(&self) -> impl Iterator<Item = &Path> {
        [&self.output, &self.weights, &self.certificates]
            .into_iter()
            .flatten()
            .map(PathBuf::as_path)
    }

    /// Refuses, before any work, outputs that would destroy an input or each other.
    fn check_paths(&self) -> Result<()> {
        self.outputs().try_for_each(check_writable)?;
        let inputs = [Some(&self.forecasts), self.actuals.as_ref()]
            .into_iter()
            .flatten()
            .map(PathBuf::as_path);
        crate::paths::refuse_overlap(inputs, self.outputs())
    }

    fn work(&self, workers: &Workers) -> Result<Summary> {
        let reading = self.options.read_options()?;
        let forecasts = read_table(&self.forecasts, &reading, workers)?;
        let reading = ReadOptions { sheet: None, ..reading };
        let actuals =
            self.actuals.as_deref().map(|path| read_table(path, &reading, workers)).transpose()?;
        let outcome = combine(forecasts, actuals, &self.options, workers)?;

        let tables = [
            self.weights.as_ref().zip(outcome.weights()?),
            self.certificates.as_ref().map(|path| (path, outcome.certificates())),
            self.output.as_ref().map(|path| (path, outcome.table())),
        ];
        // Every file is opened, then written, then put in place, so that a failure leaves none.
        let stage = |(path, table): (&PathBuf, _)| Ok((Staged::create(path)?, table));
        let mut files = tables.into_iter().flatten().map(stage).collect::<Result<Vec<_>>>()?;
        files.iter_mut().try_for_each(|(file, table)| write_table(table, file, workers))?;
        files.into_iter().try_for_each(|(file, _)| file.commit())?;
        Ok(outcome.summary)
    }
}
