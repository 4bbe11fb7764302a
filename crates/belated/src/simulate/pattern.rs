//! How late the gradients are.

use fastrand::Rng;

use crate::choice::named;

named! {
    /// How delays vary around their mean `τ`.
    pub enum Pattern as "pattern" {
        /// `τ` for every round.
        Constant = "constant",
        /// Uniform from 0 to `2τ`, so that gradients overtake each other.
        Random = "random",
        /// Pareto of index 1.5 from zero: most are short, and the variance is infinite.
        HeavyTailed = "heavy-tailed",
        /// Everything outstanding arrives at once, every `2τ + 1` rounds.
        Batched = "batched",
        /// `τ`, but some gradients never arrive.
        Lossy = "lossy",
    }
}

impl Pattern {
    /// A delay for each round, for [`Delay::PerRound`](crate::Delay::PerRound). Only
    /// [`Lossy`](Self::Lossy) loses the share `lost`.
    pub fn delays(self, rounds: usize, mean: usize, lost: f64, seed: u64) -> Vec<Option<usize>> {
        let (mut rng, longest) = (Rng::with_seed(seed), (mean as u64).min(u64::MAX / 4) * 2);
        let delay = |round| match self {
            Self::Constant => Some(mean),
            Self::Random => Some(rng.u64(..=longest) as usize),
            Self::HeavyTailed => {
                let pareto = libm::pow(1.0 - rng.f64(), -1.0 / 1.5) - 1.0;
                // Rounding at random keeps the mean.
                Some((0.5 * mean as f64 * pareto + rng.f64()) as usize)
            }
            Self::Batched => Some((longest - round as u64 % (longest + 1)) as usize),
            Self::Lossy => (rng.f64() >= lost).then_some(mean),
        };
        (0..rounds).map(delay).collect()
    }

    pub(super) fn is_random(self) -> bool {
        !matches!(self, Self::Constant | Self::Batched)
    }
}
