//! Where the gradients come from.

use std::borrow::Cow;
use std::f64::consts::TAU;

use fastrand::Rng;

use crate::{Error, Result};

/// A source of gradients. Those that are made up have entries from -1 to 1.
#[derive(Clone, Debug, PartialEq)]
pub enum Environment {
    /// The lower bound's: random signs, each held for `τ + 1` rounds, so that it is over before the
    /// learner sees it.
    Adversary,
    /// The same gradient every round, falling evenly from 1 in the first coordinate to -1 in the last.
    Constant,
    /// A tenth of the constant gradient, under uniform noise.
    Stochastic,
    /// Two periods of a sine wave, in another phase for each coordinate, under noise.
    Drifting,
    /// One coordinate is best, under noise; eight take their turns.
    Switching,
    /// The caller's own.
    Given {
        /// The number of coordinates.
        dim: usize,
        /// One row for each round.
        gradients: Vec<f64>,
    },
}

impl Environment {
    /// The environments that need no data.
    pub const MADE_UP: [Self; 5] =
        [Self::Adversary, Self::Constant, Self::Stochastic, Self::Drifting, Self::Switching];
    /// Their names.
    pub const NAMES: &[&str] = &["adversary", "constant", "stochastic", "drifting", "switching"];

    /// What results call it.
    pub fn name(&self) -> &'static str {
        Self::MADE_UP.iter().position(|it| it == self).map_or("given", |index| Self::NAMES[index])
    }

    pub(super) fn is_random(&self) -> bool {
        !matches!(self, Self::Constant | Self::Given { .. })
    }

    pub(super) fn gradients(
        &self,
        dim: usize,
        rounds: usize,
        delay: usize,
        mut rng: Rng,
    ) -> Cow<'_, [f64]> {
        if let Self::Given { gradients, .. } = self {
            return gradients.into();
        }
        let slope = |i: usize| 1.0 - 2.0 * i as f64 / (dim - 1).max(1) as f64;
        let wave: Vec<_> = match self {
            Self::Drifting => (0..dim).map(|i| libm::sincos(TAU * i as f64 / dim as f64)).collect(),
            _ => Vec::new(),
        };
        let mut gradients = Vec::with_capacity(rounds * dim);
        for t in 0..rounds {
            let mut noise = || 2.0 * rng.f64() - 1.0;
            match self {
                Self::Adversary if t % (delay + 1) > 0 => {
                    gradients.extend_from_within((t - 1) * dim..)
                }
                Self::Adversary => gradients.extend((0..dim).map(|_| noise().signum())),
                Self::Stochastic => {
                    gradients.extend((0..dim).map(|i| 0.1 * slope(i) + 0.9 * noise()))
                }
                Self::Drifting => {
                    let (sin, cos) = libm::sincos(2.0 * TAU * t as f64 / rounds as f64);
                    gradients.extend(wave.iter().map(|(s, c)| 0.5 * (sin * c + cos * s + noise())));
                }
                Self::Switching => {
                    // A single coordinate is good and bad by turns.
                    let best = 8 * t / rounds % dim.max(2);
                    let mean = |i| if i == best { -0.25 } else { 0.25 };
                    gradients.extend((0..dim).map(|i| mean(i) + 0.75 * noise()));
                }
                Self::Constant | Self::Given { .. } => gradients.extend((0..dim).map(slope)),
            }
        }
        gradients.into()
    }
}

impl std::str::FromStr for Environment {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let found = Self::MADE_UP.into_iter().find(|it| it.name().eq_ignore_ascii_case(name));
        found.ok_or_else(|| Error::UnknownName {
            kind: "environment",
            name: name.into(),
            choices: Self::NAMES,
        })
    }
}
