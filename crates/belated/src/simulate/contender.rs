//! A learner in a simulation, where hints and steps may draw on the whole run.

use super::{CHECKPOINTS, Trial};
use crate::choice::named;
use crate::geometry::{DualNorm, Geometry};
use crate::optimistic::Optimistic;
use crate::theory::exact_hints;
use crate::{
    Algorithm, Checkpoint, Delay, Error, Hint, Recipe, ReplayOptions, Result, Schedule, kernel,
    replay,
};

named! {
    /// A hint made from the gradients that are yet to arrive.
    pub enum Oracle as "hint" {
        Good = "good",
        Useless = "useless",
        Hostile = "hostile",
    }
}

named! {
    /// The bound that the step minimises.
    pub enum Tuned as "tuning" {
        New = "new",
        Old = "old",
    }
}

const HINTS: &[&str] =
    &["none", "recent", "previous", "mean", "learned", "good", "useless", "hostile"];
const _: () = assert!(HINTS.len() == Hint::NAMES.len() + Oracle::NAMES.len());

pub(super) struct Contender<'a> {
    pub name: &'a str,
    pub recipe: Recipe,
    oracle: Option<Oracle>,
    tuned: Option<Tuned>,
    comparator: Option<&'a [f64]>,
}

/// One run of one learner.
pub(super) struct Trace {
    pub curve: Vec<Checkpoint>,
    /// Whether the regret passed the bound at some checkpoint, by more than rounding.
    pub violated: bool,
}

impl<'a> Contender<'a> {
    /// Reads a learner, and finds now whatever would stop it from running.
    pub fn new(name: &'a str, dim: usize, comparator: Option<&'a [f64]>) -> Result<Self> {
        let (mut oracle, mut tuned) = (None, None);
        let recipe = Recipe::parse_with(name, dim, |key, value| {
            match key.to_ascii_lowercase().as_str() {
                "tuned" => tuned = Some(value.parse()?),
                "hint" if value.parse::<Hint>().is_err() => {
                    let unknown =
                        |_| Error::UnknownName { kind: "hint", name: value.into(), choices: HINTS };
                    oracle = Some(value.parse().map_err(unknown)?);
                }
                _ => return Ok(false),
            }
            Ok(true)
        })?;
        let has_step = recipe.lambda.or(recipe.step).is_some();
        if tuned.is_some()
            && (has_step || !matches!(recipe.algorithm, Algorithm::Omd | Algorithm::Ftrl))
        {
            return Err(Error::Incompatible("tuned is for omd and ftrl, in place of a step"));
        }
        if recipe.algorithm == Algorithm::Omd && !has_step {
            tuned.get_or_insert(Tuned::New);
        }
        let mut probe =
            Recipe { lambda: tuned.map(|_| 1.0).or(recipe.lambda), ..recipe.clone() }.build()?;
        let zeros = vec![0.0; dim];
        let options =
            ReplayOptions { hints: oracle.map(|_| &zeros[..]), comparator, ..Default::default() };
        match replay(&mut probe, &zeros, Delay::Constant(0), &options) {
            Ok(_) => Ok(Self { name, recipe, oracle, tuned, comparator }),
            Err(Error::Row(_, cause)) => Err(*cause),
            Err(error) => Err(error),
        }
    }

    pub fn is_random(&self) -> bool {
        self.oracle == Some(Oracle::Useless)
    }

    pub fn face(&self, trial: &Trial) -> Result<Trace> {
        let lambda = self.tuned.map(|tuned| self.lambda(tuned, trial)).transpose()?;
        let mut learner =
            Recipe { lambda: lambda.or(self.recipe.lambda), ..self.recipe.clone() }.build()?;
        let hints = self.oracle.map(|oracle| oracle.hints(trial)).transpose()?;
        let options = ReplayOptions {
            hints: hints.as_deref(),
            confidences: None,
            comparator: self.comparator,
            checkpoints: CHECKPOINTS,
            discard_plays: true,
        };
        let run = replay(&mut learner, &trial.gradients, Delay::PerRound(&trial.delays), &options)?;
        let extent = if learner.inner().plays_weights() {
            1.0
        } else {
            kernel::length(&run.certificate.comparator)
        };
        let rounding =
            1e-9 * extent * kernel::length(&trial.gradients) * (trial.setting.rounds as f64).sqrt();
        let exceeds = |at: &Checkpoint| {
            at.bound.is_some_and(|bound| at.regret > bound * (1.0 + 1e-9) + rounding)
        };
        Ok(Trace { violated: run.curve.iter().any(exceeds), curve: run.curve })
    }

    /// Minimises `λ ψ + T G² c / 2σλ`, where `c` is `2τ + 1` in equation (2) and `(τ + 1)²` in the
    /// quadratic bound. A pool's copies have no delay, and share the rounds.
    fn lambda(&self, tuned: Tuned, Trial { setting, gradients, .. }: &Trial) -> Result<f64> {
        let (geometry, delay) = (self.recipe.domain()?, setting.delay as f64);
        let cost = match tuned {
            _ if self.recipe.pool => 1.0 / (delay + 1.0),
            Tuned::New => 2.0 * delay + 1.0,
            Tuned::Old => (delay + 1.0) * (delay + 1.0),
        };
        // The square-root rule supplies the rounds itself.
        let rounds = if self.recipe.rule == Some(Schedule::Sqrt) { 1 } else { setting.rounds };
        let largest =
            gradients.chunks(setting.dim).map(|g| geometry.dual_norm(g)).fold(0.0, f64::max);
        let target =
            self.comparator.map_or(geometry.max_regulariser(), |u| geometry.regulariser(u));
        let lambda =
            largest * (rounds as f64 * cost / (2.0 * target * geometry.strong_convexity())).sqrt();
        Ok(if lambda.is_nan() { 1.0 } else { lambda.clamp(1e-100, 1e100) })
    }
}

impl Oracle {
    fn hints(self, trial: &Trial) -> Result<Vec<f64>> {
        let (mut told, mut rng) = (trial.gradients.to_vec(), trial.rng.clone());
        for (gradient, delay) in told.chunks_mut(trial.setting.dim).zip(&trial.delays) {
            match self {
                // What never arrives is in no regret, so the best guess leaves it out.
                _ if delay.is_none() => gradient.fill(0.0),
                Self::Good => {}
                Self::Useless => gradient.iter_mut().filter(|_| rng.bool()).for_each(|g| *g = -*g),
                Self::Hostile => kernel::scale(gradient, -1.0),
            }
        }
        exact_hints(trial.setting.dim, &told, Delay::PerRound(&trial.delays))
    }
}
