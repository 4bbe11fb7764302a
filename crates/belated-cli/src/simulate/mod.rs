//! `belated simulate`: learners against delays and environments.

mod files;
mod summary;

use std::num::NonZero;
use std::path::PathBuf;

use belated::simulate::{Environment, Experiment, Pattern, Simulation};
use belated_tables::format::is_standard_stream;
use belated_tables::{Error, Result, Workers};
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};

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
pub struct Arguments {
    /// A named experiment, which needs no options
    #[arg(value_parser = experiments(), conflicts_with_all = ["Grid", "gradients"])]
    experiment: Option<Experiment>,
    #[command(flatten, next_help_heading = "What to run (lists are parted by commas)")]
    grid: Grid,
    /// Rounds in a run [default: 4096]
    #[arg(long, value_name = "N", conflicts_with = "gradients")]
    rounds: Option<usize>,
    /// Runs to average, where chance plays a part [default: 16]
    #[arg(long, value_name = "N")]
    repeats: Option<usize>,
    /// The source of all chance
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Threads to use; results never depend on it [default: one per core]
    #[arg(long, value_name = "N")]
    threads: Option<NonZero<usize>>,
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

#[derive(clap::Args)]
struct Grid {
    /// dorm, dorm+, adahedged, dub, mlpoly, boa, fixed-share, ftrl or omd, with options after
    /// colons: geometry, radius, lower, upper, p, rule, step, lambda, tuned, alpha, share, hint,
    /// centred, window, pool, discount [default: dorm+,adahedged,mlpoly,omd]
    #[arg(long, value_name = "NAME[:KEY=VALUE]", value_delimiter = ',')]
    learner: Option<Vec<String>>,
    /// Where gradients come from [default: all]
    #[arg(long, value_name = "NAME", value_delimiter = ',', conflicts_with = "gradients")]
    #[arg(value_parser = PossibleValuesParser::new(Environment::NAMES).try_map(|it| it.parse::<Environment>()))]
    environment: Option<Vec<Environment>>,
    /// How delays vary around their mean [default: constant]
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    #[arg(value_parser = PossibleValuesParser::new(Pattern::NAMES).try_map(|it| it.parse::<Pattern>()))]
    pattern: Option<Vec<Pattern>>,
    /// Mean delays in rounds; three or more are fitted with an exponent [default: 24]
    #[arg(long, value_name = "N", value_delimiter = ',', allow_negative_numbers = true)]
    delay: Option<Vec<usize>>,
    /// The share of gradients that the lossy pattern loses [default: 0.1]
    #[arg(long, value_name = "SHARE", allow_negative_numbers = true)]
    lost: Option<f64>,
    /// Coordinates of a gradient [default: 8]
    #[arg(long, value_name = "N", conflicts_with = "gradients")]
    dim: Option<usize>,
    /// The point to measure regret against [default: each run's best]
    #[arg(long, value_name = "X", value_delimiter = ',', allow_hyphen_values = true)]
    comparator: Option<Vec<f64>>,
}

fn experiments() -> impl TypedValueParser<Value = Experiment> {
    let choices = Experiment::ALL.iter().map(|it| PossibleValue::new(it.name()).help(it.title()));
    PossibleValuesParser::new(choices).try_map(|name| name.parse::<Experiment>())
}

pub fn run(arguments: Arguments) -> Result<()> {
    let Arguments {
        experiment,
        grid,
        rounds,
        repeats,
        seed,
        threads,
        source,
        output,
        curves,
        report,
        json,
    } = arguments;
    let printed =
        [&output, &curves, &report].into_iter().flatten().filter(|path| is_standard_stream(path));
    let printed = printed.count() + usize::from(json);
    if printed > 1 || (output.is_some() && output == curves) {
        return Err(Error::Usage(
            "two results cannot go to one place; give each its own file".into(),
        ));
    }
    if grid.lost.is_some() && !grid.pattern.iter().flatten().any(|&it| it == Pattern::Lossy) {
        return Err(Error::Usage("--lost needs --pattern lossy".into()));
    }
    let (output, workers) =
        (Output::create(output, curves, report, &source)?, Workers::new(threads));
    let base = experiment.map_or_else(Simulation::default, Experiment::simulation);
    let given = source.read(&workers)?.map(|given| vec![given]);
    let simulation = Simulation {
        learners: grid.learner.unwrap_or(base.learners),
        environments: given.or(grid.environment).unwrap_or(base.environments),
        patterns: grid.pattern.unwrap_or(base.patterns),
        delays: grid.delay.unwrap_or(base.delays),
        lost: grid.lost.unwrap_or(base.lost),
        rounds: rounds.unwrap_or(base.rounds),
        dim: grid.dim.unwrap_or(base.dim),
        repeats: repeats.unwrap_or(base.repeats),
        seed,
        comparator: grid.comparator,
        threads,
        experiment,
    };

    let results = with_progress(&workers, || {
        workers.begin("simulating", simulation.steps());
        simulation.run_watched(|steps| workers.advance(steps).is_ok())
    })?;
    output.write(&results, &workers)?;
    match printed {
        0 => crate::print(summary::Summary(&results)),
        _ if json => crate::print(format_args!("{:#}", serde_json::json!(results))),
        _ => Ok(()),
    }
}
