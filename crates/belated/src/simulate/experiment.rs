//! Simulations with a name and a point to make.

use super::{Environment, Finding, Outcome, Pattern, Results, Simulation};
use crate::choice::named;
use crate::geometry::Ball;
use crate::theory::{ConstantDelay, FtrlRun, OmdRun, hints_for_delay};
use crate::{Algorithm, Delay, Error, Recipe, ReplayOptions, Result, kernel, replay};

named! {
    /// The named experiments.
    ///
    /// ```
    /// use belated::simulate::Experiment;
    ///
    /// let results = Experiment::Tuning.simulation().run()?;
    /// assert_eq!(results.outcomes[0].regret.round(), 2111.0);
    /// assert_eq!(results.outcomes[1].regret.round(), 424.0);
    /// # Ok::<(), belated::Error>(())
    /// ```
    pub enum Experiment as "experiment" {
        /// A delay is a bad hint.
        Equivalence = "equivalence",
        /// Regret grows as the root of the delay.
        Growth = "growth",
        /// The step tuned by the old bound, against the new.
        Tuning = "tuning",
        /// Good, useless and hostile hints.
        Hints = "hints",
        /// The pool of copies, against the reduction.
        Pool = "pool",
        /// The bound without its last term is false.
        CounterExample = "counter-example",
    }
}

impl Experiment {
    /// The question, in a few words.
    pub fn title(self) -> &'static str {
        match self {
            Self::Equivalence => "A delay is a bad hint",
            Self::Growth => "Regret against the delay",
            Self::Tuning => "The step tuned by the old bound against the new",
            Self::Hints => "Good, useless and hostile hints",
            Self::Pool => "The pool of copies against the reduction",
            Self::CounterExample => "The bound without its last term is false",
        }
    }

    /// What the experiment does, and what to look for.
    pub fn description(self) -> &'static str {
        match self {
            Self::Equivalence => {
                "Each learner runs under random delays. The undelayed optimistic algorithm then runs \
                 on the same gradients, with minus the outstanding ones as its hint. Their plays \
                 should differ by rounding alone."
            }
            Self::Growth => {
                "Gradient descent on [-1, 1] meets random signs that are held for delay + 1 rounds. \
                 No learner can expect less regret than about 0.8 √((delay + 1) T), and the bound \
                 grows no faster: both exponents should be near 1/2."
            }
            Self::Tuning => {
                "Gradient descent on [-1, 1] meets a constant gradient. The older bound is quadratic \
                 in the delay τ and asks for a step of 1/((τ+1)√T). The newer is linear in it and \
                 allows 1/√((2τ+1)T)."
            }
            Self::Hints => {
                "AdaHedgeD is told the true sum of its outstanding gradients (good), that sum with \
                 random signs (useless), or its opposite (hostile). A good hint cancels the delay. A \
                 bad one costs only the root of its error, and the bound holds for all."
            }
            Self::Pool => {
                "A pool keeps delay + 1 copies that never wait, but each learns from its own rounds \
                 alone. The reduction gives one learner every gradient. The adversary holds both to \
                 the same growth; on stochastic gradients the pool must learn once for each copy."
            }
            Self::CounterExample => {
                "Three gradients of 1 on [-1, 1] arrive too late to move any play. If the last round \
                 is charged like the others, the bound for mirror descent falls below the regret. \
                 DORM+ shows the same on the gradients (0, 0) and (0, 1) at a delay of 1."
            }
        }
    }

    /// The simulation that carries out the experiment. Its seed, rounds and repeats may be changed.
    pub fn simulation(self) -> Simulation {
        let base =
            |learners: &str, environments: &[Environment], delays: &[usize], dim| Simulation {
                learners: learners.split_whitespace().map(String::from).collect(),
                environments: environments.into(),
                delays: delays.into(),
                dim,
                experiment: Some(self),
                ..Simulation::default()
            };
        match self {
            Self::Equivalence => {
                let both = |shape| {
                    format!("omd:geometry={shape}:lambda=64 ftrl:geometry={shape}:lambda=64 ")
                };
                let learners = ["entropy", "simplex", "ball", "box", "pnorm"].map(both).concat();
                let simulation = base(&learners, &[Environment::Drifting], &[24], 8);
                Simulation { patterns: vec![Pattern::Random], repeats: 1, ..simulation }
            }
            Self::Growth => {
                let delays = [0, 1, 3, 7, 15, 31, 63, 127, 255];
                Simulation {
                    repeats: 256,
                    ..base("omd:geometry=box", &[Environment::Adversary], &delays, 1)
                }
            }
            Self::Tuning => {
                let learners = "omd:geometry=box:tuned=old omd:geometry=box:tuned=new";
                base(learners, &[Environment::Constant], &[63], 1)
            }
            Self::Hints => {
                let hints = ["none", "good", "useless", "hostile", "learned"];
                let learners = hints.map(|hint| format!("adahedged:hint={hint} ")).concat();
                base(&learners, &[Environment::Stochastic], &[24], 8)
            }
            Self::Pool => {
                let environments = [Environment::Adversary, Environment::Stochastic];
                Simulation {
                    repeats: 64,
                    ..base("dorm+ dorm+:pool", &environments, &[0, 3, 15, 63], 8)
                }
            }
            Self::CounterExample => {
                let ones = Environment::Given { dim: 1, gradients: vec![1.0; 3] };
                base("omd:geometry=box:lambda=2", &[ones], &[2], 1)
            }
        }
    }

    pub(super) fn findings(
        self,
        simulation: &Simulation,
        results: &Results,
    ) -> Result<Vec<Finding>> {
        let Results { outcomes, growth, .. } = results;
        let ratio = |pair: &[Outcome]| pair[1].regret / pair[0].regret;
        let figures: Vec<(String, f64)> = match self {
            Self::Equivalence => {
                vec![(
                    "largest difference between delayed and undelayed plays".into(),
                    largest_difference(simulation)?,
                )]
            }
            Self::Growth => {
                let root = |it: &Outcome| ((it.delay + 1) as f64 * it.rounds as f64).sqrt();
                let mean = |figure: fn(&Outcome) -> f64| {
                    outcomes.iter().map(|it| figure(it) / root(it)).sum::<f64>()
                        / outcomes.len() as f64
                };
                let exponent = growth.first().and_then(|growth| growth.exponent);
                let means = [
                    ("regret / √((delay + 1) T)".into(), mean(|it| it.regret)),
                    ("bound / √((delay + 1) T)".into(), mean(|it| it.bound.unwrap_or(f64::NAN))),
                ];
                exponent
                    .map(|value| ("exponent of the delay".into(), value))
                    .into_iter()
                    .chain(means)
                    .collect()
            }
            Self::Tuning => {
                let gain = |pair| ("regret of the old tuning / the new".into(), 1.0 / ratio(pair));
                outcomes.chunks_exact(2).map(gain).collect()
            }
            Self::Hints => {
                let change = |it: &Outcome| {
                    (format!("regret added by {}", it.learner), it.regret - outcomes[0].regret)
                };
                outcomes[1..].iter().map(change).collect()
            }
            Self::Pool => {
                let longest = outcomes
                    .chunks_exact(2)
                    .filter(|pair| Some(&pair[0].delay) == simulation.delays.last());
                let price = |pair: &[Outcome]| {
                    let Outcome { environment, delay, .. } = &pair[0];
                    (
                        format!("regret of the pool / the reduction, {environment}, delay {delay}"),
                        ratio(pair),
                    )
                };
                longest.map(price).collect()
            }
            Self::CounterExample => counter_examples()?,
        };
        Ok(figures.into_iter().map(|(name, value)| Finding { name, value }).collect())
    }
}

/// How far any play under delay lies from that of the undelayed algorithm on the converted hints.
fn largest_difference(simulation: &Simulation) -> Result<f64> {
    let mut largest: f64 = 0.0;
    for setting in simulation.settings() {
        let (trial, dim) = (simulation.trial(setting, 0), setting.dim);
        let delay = Delay::PerRound(&trial.delays);
        let hints = hints_for_delay(dim, &trial.gradients, delay, None)?;
        for recipe in simulation.contenders(dim)?.into_iter().map(|learner| learner.recipe) {
            let lambda =
                recipe.lambda.ok_or(Error::Incompatible("this experiment needs a lambda"))?;
            let (geometry, lambdas) = (recipe.domain()?, vec![lambda; setting.rounds]);
            let undelayed = match recipe.algorithm {
                Algorithm::Omd => {
                    OmdRun::new(&geometry, &trial.gradients, &hints, &lambdas)?.plays().to_vec()
                }
                _ => FtrlRun::new(&geometry, &trial.gradients, &hints, &lambdas)?.plays().to_vec(),
            };
            let delayed =
                replay(&mut recipe.build()?, &trial.gradients, delay, &ReplayOptions::default())?;
            largest = delayed
                .plays
                .iter()
                .zip(undelayed)
                .map(|(a, b)| (a - b).abs())
                .fold(largest, f64::max);
        }
    }
    Ok(largest)
}

fn counter_examples() -> Result<Vec<(String, f64)>> {
    let run = |learner: &str, dim, gradients: &[f64], delay| {
        let mut learner = Recipe::parse(learner, dim)?.build()?;
        replay(&mut learner, gradients, Delay::Constant(delay), &ReplayOptions::default())
    };
    let (interval, ones) = (Ball::new(1, 1.0)?, [1.0; 3]);
    let descent = run("omd:geometry=ball:lambda=2", 1, &ones, 2)?.certificate;
    let descent_without = ConstantDelay::new(&interval, &ones, 2, &[2.0; 3])?
        .equation_2_uncorrected(&descent.comparator)?;

    // DORM+'s bound is the root of twice equation (2)'s sum, taken over its signals with λ = 1.
    let mut signals = [0.0, 0.0, 0.0, 1.0];
    let matching = run("dorm+", 2, &signals, 1)?;
    for (signal, play) in signals.chunks_mut(2).zip(matching.plays.chunks(2)) {
        kernel::shift(signal, -kernel::dot(signal, play));
    }
    let sum = ConstantDelay::new(&Ball::unconstrained(2)?, &signals, 1, &[1.0; 2])?
        .equation_2_uncorrected(&[0.0; 2])?;

    let cases =
        [("omd", descent, descent_without), ("dorm+", matching.certificate, (2.0 * sum).sqrt())];
    let figures = cases.into_iter().flat_map(|(learner, certificate, without)| {
        [
            (format!("{learner}: bound without the last term"), without),
            (format!("{learner}: regret"), certificate.regret),
            (format!("{learner}: bound"), certificate.bound.unwrap_or(f64::NAN)),
        ]
    });
    Ok(figures.collect())
}
