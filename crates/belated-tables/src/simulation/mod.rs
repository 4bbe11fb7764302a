//! Simulations as the command and Python offer them: one set of options, and one summary.

mod text;

use std::num::NonZero;

use belated::simulate::{Environment, Experiment, Pattern, Results, Simulation};
use serde::Deserialize;

pub use text::Summary;
pub(crate) use text::verdict;

#[cfg(feature = "clap")]
use crate::options::choices;
use crate::{Error, Result, Workers};

/// What to simulate. Every option has a default.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::Args), command(about = None, long_about = None))]
#[cfg_attr(
    feature = "clap",
    command(next_help_heading = "What to run (lists are parted by commas)")
)]
#[serde(default, deny_unknown_fields)]
pub struct SimulationOptions {
    /// A named experiment, which needs no options
    #[cfg_attr(feature = "clap", arg(help_heading = None, value_parser = experiments()))]
    pub experiment: Option<Experiment>,
    /// dorm, dorm+, adahedged, dub, mlpoly, boa, fixed-share, ftrl or omd, with options after
    /// colons: geometry, radius, lower, upper, p, rule, step, lambda, tuned, alpha, share, hint,
    /// centred, window, pool, discount (default: dorm+,adahedged,mlpoly,omd)
    #[cfg_attr(
        feature = "clap",
        arg(long, value_name = "NAME[:KEY=VALUE]", value_delimiter = ',')
    )]
    pub learner: Option<Vec<String>>,
    /// Where gradients come from (default: all)
    #[cfg_attr(feature = "clap", arg(long, value_name = "NAME", value_delimiter = ','))]
    #[cfg_attr(feature = "clap", arg(value_parser = clap::builder::PossibleValuesParser::new(Environment::NAMES)))]
    pub environment: Option<Vec<String>>,
    /// How delays vary around their mean (default: constant)
    #[cfg_attr(feature = "clap", arg(long, value_name = "NAME", value_delimiter = ',', value_parser = choices!(Pattern)))]
    pub pattern: Option<Vec<Pattern>>,
    /// Mean delays in rounds; three or more are fitted with an exponent (default: 24)
    #[cfg_attr(
        feature = "clap",
        arg(long, value_name = "N", value_delimiter = ',', allow_negative_numbers = true)
    )]
    pub delay: Option<Vec<usize>>,
    /// The share of gradients that the lossy pattern loses (default: 0.1)
    #[cfg_attr(feature = "clap", arg(long, value_name = "SHARE", allow_negative_numbers = true))]
    pub lost: Option<f64>,
    /// Coordinates of a gradient (default: 8)
    #[cfg_attr(feature = "clap", arg(long, value_name = "N"))]
    pub dim: Option<usize>,
    /// The point to measure regret against (default: each run's best)
    #[cfg_attr(
        feature = "clap",
        arg(long, value_name = "X", value_delimiter = ',', allow_hyphen_values = true)
    )]
    pub comparator: Option<Vec<f64>>,
    /// Rounds in a run (default: 4096)
    #[cfg_attr(feature = "clap", arg(long, value_name = "N"))]
    pub rounds: Option<usize>,
    /// Runs to average, where chance plays a part (default: 16)
    #[cfg_attr(feature = "clap", arg(long, value_name = "N"))]
    pub repeats: Option<usize>,
    /// The source of all chance (default: 0)
    #[cfg_attr(feature = "clap", arg(long, value_name = "N"))]
    pub seed: Option<u64>,
    /// How many threads to use (default: one per core); the result is the same for any number
    #[cfg_attr(feature = "clap", arg(long, value_name = "N"))]
    pub threads: Option<NonZero<usize>>,
}

#[cfg(feature = "clap")]
fn experiments() -> impl clap::builder::TypedValueParser<Value = Experiment> {
    use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
    let choices = Experiment::ALL.iter().map(|it| PossibleValue::new(it.name()).help(it.title()));
    PossibleValuesParser::new(choices).try_map(|name| name.parse::<Experiment>())
}

impl SimulationOptions {
    /// The simulation, on the `given` gradients if there are any.
    pub fn simulation(self, given: Option<Environment>) -> Result<Simulation> {
        if let Some(problem) = self.contradiction(given.is_some()) {
            return Err(Error::Usage(problem.to_owned()));
        }
        let base = self.experiment.map_or_else(Simulation::default, Experiment::simulation);
        let environments = match (given, self.environment) {
            (Some(given), _) => vec![given],
            (_, Some(names)) => {
                names.iter().map(|name| name.parse()).collect::<belated::Result<_>>()?
            }
            _ => base.environments,
        };
        Ok(Simulation {
            learners: self.learner.unwrap_or(base.learners),
            environments,
            patterns: self.pattern.unwrap_or(base.patterns),
            delays: self.delay.unwrap_or(base.delays),
            lost: self.lost.unwrap_or(base.lost),
            rounds: self.rounds.unwrap_or(base.rounds),
            dim: self.dim.unwrap_or(base.dim),
            repeats: self.repeats.unwrap_or(base.repeats),
            seed: self.seed.unwrap_or(base.seed),
            comparator: self.comparator,
            threads: self.threads,
            experiment: self.experiment,
        })
    }

    /// What would be ignored.
    fn contradiction(&self, has_gradients: bool) -> Option<&'static str> {
        let makes_up = self.environment.is_some() || self.dim.is_some();
        let has_lists = self.learner.is_some() || self.pattern.is_some() || self.delay.is_some();
        let is_lossy = self.pattern.iter().flatten().any(|&it| it == Pattern::Lossy);
        if self.experiment.is_some()
            && (makes_up || has_lists || has_gradients || self.comparator.is_some())
        {
            Some("a named experiment takes only --rounds, --repeats, --seed and --threads")
        } else if has_gradients && (makes_up || self.rounds.is_some()) {
            Some("--gradients stands in place of --environment, --dim and --rounds")
        } else if self.lost.is_some() && !is_lossy {
            Some("--lost needs --pattern lossy")
        } else {
            None
        }
    }
}

/// Runs a simulation, whose progress `workers` show and can cancel.
pub fn simulate(simulation: &Simulation, workers: &Workers) -> belated::Result<Results> {
    workers.begin("simulating", simulation.steps());
    simulation.run_watched(|steps| workers.advance(steps).is_ok())
}
