//! Learners against delay patterns and environments, with their regret beside their bounds.
//!
//! A [`Simulation`] runs every combination of its lists. An [`Experiment`] is one with a name and a
//! point to make. [`Results`] depend on the seed alone, whatever the number of threads.
//!
//! ```
//! use belated::simulate::{Environment, Simulation};
//!
//! let simulation = Simulation {
//!     learners: vec!["dorm+".into(), "dorm+:pool".into()],
//!     environments: vec![Environment::Constant],
//!     rounds: 500,
//!     ..Simulation::default()
//! };
//! for outcome in simulation.run()?.outcomes {
//!     assert!(Some(outcome.regret) <= outcome.bound);
//! }
//! # Ok::<(), belated::Error>(())
//! ```

mod contender;
mod environment;
mod experiment;
mod pattern;
mod results;

use std::borrow::Cow;
use std::num::NonZero;

use fastrand::Rng;
use rayon::prelude::*;

pub use environment::Environment;
pub use experiment::Experiment;
pub use pattern::Pattern;
pub use results::{Finding, Growth, Outcome, Results};

use self::contender::Contender;
use crate::error::{dimension, require};
use crate::replay::check_rows;
use crate::{Error, Result};

/// The most numbers in the gradients of one made-up run.
const MAX_ENTRIES: usize = 20_000_000;
const MAX_DELAY: usize = 1_000_000_000;
const MAX_REPEATS: usize = 10_000;
const MAX_THREADS: usize = 1024;
/// The points on a curve over time.
const CHECKPOINTS: usize = 64;

/// Every learner, in every environment, under every pattern at every delay.
#[derive(Clone, Debug, PartialEq)]
pub struct Simulation {
    /// Learners as [`Recipe::parse`](crate::Recipe::parse) reads them, with two more options that
    /// only a simulation can serve:
    ///
    /// - `hint=good` is the true sum of the outstanding gradients, `hint=hostile` its opposite, and
    ///   `hint=useless` the same sum with a random sign on every number.
    /// - `tuned=new` or `tuned=old` sets the step that minimises equation (2) or the quadratic bound,
    ///   given the rounds, the delay and the largest gradient. `omd` without a step is `tuned=new`.
    pub learners: Vec<String>,
    /// Where the gradients come from.
    pub environments: Vec<Environment>,
    /// How the delays vary.
    pub patterns: Vec<Pattern>,
    /// The mean delays, in rounds.
    pub delays: Vec<usize>,
    /// The share of gradients that [`Pattern::Lossy`] loses.
    pub lost: f64,
    /// The rounds of a run, unless the gradients are given.
    pub rounds: usize,
    /// The number of coordinates, unless the gradients are given.
    pub dim: usize,
    /// How many runs are averaged, wherever chance plays a part.
    pub repeats: usize,
    /// The source of all chance.
    pub seed: u64,
    /// The comparator; each run's best in hindsight unless given.
    pub comparator: Option<Vec<f64>>,
    /// How many threads to use; one per core unless given.
    pub threads: Option<NonZero<usize>>,
    /// The experiment whose findings are drawn from the outcomes.
    pub experiment: Option<Experiment>,
}

impl Default for Simulation {
    fn default() -> Self {
        Self {
            learners: ["dorm+", "adahedged", "mlpoly", "omd"].map(String::from).into(),
            environments: Environment::MADE_UP.into(),
            patterns: vec![Pattern::Constant],
            delays: vec![24],
            lost: 0.1,
            rounds: 4096,
            dim: 8,
            repeats: 16,
            seed: 0,
            comparator: None,
            threads: None,
            experiment: None,
        }
    }
}

/// One combination of the lists, for all learners.
#[derive(Clone, Copy)]
struct Setting<'a> {
    environment: &'a Environment,
    pattern: Pattern,
    delay: usize,
    dim: usize,
    rounds: usize,
}

/// One draw of a setting, which every learner faces.
struct Trial<'a> {
    setting: Setting<'a>,
    gradients: Cow<'a, [f64]>,
    delays: Vec<Option<usize>>,
    /// Chance for the learners' hints.
    rng: Rng,
}

impl Simulation {
    /// Runs the simulation.
    pub fn run(&self) -> Result<Results> {
        self.run_watched(|_| true)
    }

    /// The total of the steps that [`run_watched`](Self::run_watched) reports.
    pub fn steps(&self) -> usize {
        self.settings().count().saturating_mul(self.repeats).saturating_mul(self.learners.len())
    }

    /// Runs the simulation, telling `watch` of each number of steps done. It stops with
    /// [`Error::Cancelled`] once `watch` returns false.
    pub fn run_watched(&self, watch: impl Fn(usize) -> bool + Sync) -> Result<Results> {
        self.check()?;
        let plan = self.settings().map(|setting| Ok((setting, self.contenders(setting.dim)?)));
        let plan = plan.collect::<Result<Vec<_>>>()?;
        // A pool for each call: rayon's global one hangs in a process that has forked.
        let threads = self.threads.map_or(0, |threads| threads.get().min(MAX_THREADS));
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
        let pool =
            pool.map_err(|_| Error::Incompatible("threads could not start; ask for fewer"))?;
        let outcomes: Vec<Vec<Outcome>> = pool.install(|| {
            let run =
                |(setting, learners): &(_, Vec<_>)| self.run_setting(*setting, learners, &watch);
            plan.par_iter().map(run).collect::<Result<_>>()
        })?;
        let mut results = Results::new(self.seed, outcomes.concat());
        if let Some(experiment) = self.experiment {
            results.findings = experiment.findings(self, &results)?;
            (results.experiment, results.description) =
                (Some(experiment), Some(experiment.description()));
        }
        Ok(results)
    }

    fn check(&self) -> Result<()> {
        let lists =
            [self.learners.len(), self.environments.len(), self.patterns.len(), self.delays.len()];
        if lists.contains(&0) {
            return Err(Error::Incompatible(
                "a simulation needs a learner, an environment, a pattern and a delay",
            ));
        }
        let count = |name, value: usize, range: std::ops::RangeInclusive<usize>, allowed| {
            require(range.contains(&value), name, value as f64, allowed)
        };
        count("repeats", self.repeats, 1..=MAX_REPEATS, "from 1 to 10,000")?;
        require((0.0..=1.0).contains(&self.lost), "lost", self.lost, "from 0 to 1")?;
        for Setting { environment, delay, dim, rounds, .. } in self.settings() {
            dimension(dim)?;
            count("delay", delay, 0..=MAX_DELAY, "at most 1,000,000,000")?;
            count("the number of rounds", rounds, 1..=usize::MAX, "at least 1")?;
            if let Environment::Given { gradients, .. } = environment {
                check_rows("gradient", gradients, dim)?;
            } else {
                let entries = rounds.saturating_mul(dim);
                count("rounds times dim", entries, 1..=MAX_ENTRIES, "at most 20,000,000")?;
            }
        }
        Ok(())
    }

    fn settings(&self) -> impl Iterator<Item = Setting<'_>> {
        self.environments.iter().flat_map(move |environment| {
            let (dim, rounds) = match environment {
                Environment::Given { dim, gradients } => (*dim, gradients.len() / dim.max(&1)),
                _ => (self.dim, self.rounds),
            };
            self.patterns.iter().flat_map(move |&pattern| {
                self.delays.iter().map(move |&delay| Setting {
                    environment,
                    pattern,
                    delay,
                    dim,
                    rounds,
                })
            })
        })
    }

    fn contenders(&self, dim: usize) -> Result<Vec<Contender<'_>>> {
        let read = |text| Contender::new(text, dim, self.comparator.as_deref());
        self.learners
            .iter()
            .map(|text| read(text).map_err(|error| error.in_learner(text)))
            .collect()
    }

    /// Each use of chance has its own stream, so a run is the same whatever else is listed.
    fn trial<'a>(&self, setting: Setting<'a>, repeat: usize) -> Trial<'a> {
        let scramble = |seed| Rng::with_seed(seed).u64(..);
        let mut rng = Rng::with_seed(scramble(scramble(self.seed) ^ repeat as u64));
        let Setting { environment, pattern, delay, dim, rounds } = setting;
        let gradients = environment.gradients(dim, rounds, delay, rng.fork());
        let delays = pattern.delays(rounds, delay, self.lost, rng.u64(..));
        Trial { setting, gradients, delays, rng }
    }

    fn run_setting(
        &self,
        setting: Setting,
        learners: &[Contender],
        watch: &(impl Fn(usize) -> bool + Sync),
    ) -> Result<Vec<Outcome>> {
        let by_chance = setting.environment.is_random()
            || setting.pattern.is_random()
            || learners.iter().any(Contender::is_random);
        let runs = if by_chance { self.repeats } else { 1 };
        let face = |repeat| {
            let trial = self.trial(setting, repeat);
            let traces = learners.par_iter().map(|learner| {
                let trace = learner.face(&trial).map_err(|error| error.in_learner(learner.name))?;
                watch(self.repeats / runs).then_some(trace).ok_or(Error::Cancelled)
            });
            traces.collect::<Result<Vec<_>>>()
        };
        let traces = (0..runs).into_par_iter().map(face).collect::<Result<Vec<_>>>()?;
        let outcome = |(index, learner): (usize, &Contender)| {
            let traces: Vec<_> = traces.iter().map(|run| &run[index]).collect();
            Outcome::new(learner, setting, &traces)
        };
        Ok(learners.iter().enumerate().map(outcome).collect())
    }
}
