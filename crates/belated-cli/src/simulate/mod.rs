//! `belated simulate`: learners against delays and environments.

mod files;

use std::path::PathBuf;

use belated_tables::format::is_standard_stream;
use belated_tables::simulation::{SimulationOptions, Summary, simulate};
use belated_tables::{Error, Result, Workers};

use self::files::{Output, Source};
use crate::progress::with_progress;

const EXAMPLES: &str = "\
Examples:
  belated simulate growth
  belated simulate --learner dorm+,dorm+:pool --pattern constant,lossy --delay 0,10,100
  belated simulate --learner omd:geometry=ball:step=0.1 --environment drifting -o regret.csv
  belated simulate --gradients gradients.csv --delay 24 --json";

/// Run learners against delays and environments, and show their regret beside their bounds
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Simulate {
    #[command(flatten)]
    options: SimulationOptions,
    #[command(flatten, next_help_heading = "Your own gradients")]
    source: Source,
    /// Write the table as .csv, .tsv or .parquet, or everything as .json; - prints CSV
    #[arg(short, long, value_name = "FILE", help_heading = "Output")]
    output: Option<PathBuf>,
    /// Write the regret and bounds over time as a table
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    curves: Option<PathBuf>,
    /// Write a page of charts that opens offline
    #[arg(long, value_name = "FILE.html", help_heading = "Output")]
    report: Option<PathBuf>,
    /// Print everything as JSON, in place of the summary
    #[arg(long, help_heading = "Output")]
    json: bool,
}

impl Simulate {
    pub fn run(self) -> Result<()> {
        let Self { options, source, output, curves, report, json } = self;
        let printed = [&output, &curves, &report]
            .into_iter()
            .flatten()
            .filter(|path| is_standard_stream(path));
        let printed = printed.count() + usize::from(json);
        if printed > 1 || (output.is_some() && output == curves) {
            return Err(Error::Usage(
                "two results cannot go to one place; give each its own file".into(),
            ));
        }
        let workers = Workers::new(options.threads);
        let results = with_progress(&workers, || {
            let output = Output::create(output, curves, report, &source)?;
            let simulation = options.simulation(source.read(&workers)?)?;
            let results = simulate(&simulation, &workers)?;
            output.write(&results, &workers).map(|()| results)
        })?;
        match printed {
            0 => crate::print(Summary(&results)),
            _ if json => crate::print(format_args!("{:#}", serde_json::json!(results))),
            _ => Ok(()),
        }
    }
}
