//! The weights of the ladder's rungs: delayed entropic FTRL, held in one vector.
//!
//! This is [`Ftrl`](crate::optimistic::Ftrl) with the centred norm and AdaGrad's rule, and a test
//! holds it to that. The general learner would take a quarter of an example's time.

use fearless_simd::{Simd, f64x4, prelude::*};
use serde::{Deserialize, Serialize};

use crate::huber;
use crate::kernel::exp;

const LN_4: f64 = 2.0 * std::f64::consts::LN_2;

/// Bolder than the worst case's `ln 4`, since the best rung seldom changes.
const ALPHA: f64 = 4.0;

/// A play, with what it was made from.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Mix {
    pub shares: [f64; 4],
    theta: [f64; 4],
    lambda: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Mixer {
    /// The next play.
    pub mix: Mix,
    cost: f64,
    peak_lambda: f64,
    terms: f64,
}

#[inline(always)]
fn softmax<S: Simd>(theta: f64x4<S>, lambda: f64) -> f64x4<S> {
    let weights = exp((-theta + theta.reduce_min()) / lambda.max(f64::MIN_POSITIVE));
    weights / weights.reduce_sum()
}

#[inline(always)]
fn centred_norm<S: Simd>(v: f64x4<S>) -> f64 {
    0.5 * (v.reduce_max() - v.reduce_min())
}

impl Mixer {
    pub const NEW: Self = Self {
        mix: Mix { shares: [0.25; 4], theta: [0.0; 4], lambda: 0.0 },
        cost: 0.0,
        peak_lambda: 0.0,
        terms: 0.0,
    };

    /// Takes the gradient of an earlier play.
    #[inline(always)]
    pub fn arrive<S: Simd>(&mut self, played: &Mix, gradient: f64x4<S>) {
        let simd = gradient.simd;
        let theta = f64x4::load_array(simd, played.theta);
        let sum = f64x4::load_array(simd, self.mix.theta) + gradient;
        let (error, size) = (centred_norm(sum - theta), centred_norm(gradient));
        let (reach, cost) = (2.0 * error.min(size), huber(error, size));
        let mu = self.peak_lambda.max(played.lambda);
        self.terms += if mu > 0.0 { reach.min(cost / mu) } else { reach };
        if mu > played.lambda {
            let moved = f64x4::load_array(simd, played.shares) - softmax(theta, mu);
            self.terms += (gradient * moved).reduce_sum().max(0.0);
        }
        (self.peak_lambda, self.cost) = (mu, self.cost + cost);
        let lambda = (2.0 * self.cost / ALPHA).sqrt();
        self.mix = Mix { shares: softmax(sum, lambda).to_array(), theta: sum.to_array(), lambda };
    }

    /// The proved limit on the regret to any one rung.
    pub fn bound(&self) -> f64 {
        self.peak_lambda * LN_4 + self.terms
    }
}

#[cfg(test)]
mod tests {
    use fearless_simd::{Level, dispatch};

    use super::*;
    use crate::geometry::Entropy;
    use crate::optimistic::Ftrl;
    use crate::{Learner, Rule};

    #[test]
    fn plays_and_bounds_as_the_general_learner_does() {
        let general = Ftrl::new(Entropy::new(4).unwrap().centred(true), Rule::AdaGrad);
        let mut general = Learner::new(general.with_alpha(ALPHA).unwrap());
        let (mut mixer, mut open) = (Mixer::NEW, Vec::new());
        for round in 0..300 {
            let (ticket, shares) = general.play();
            assert!(shares.iter().zip(mixer.mix.shares).all(|(a, b)| (a - b).abs() < 1e-12));
            open.push((ticket, mixer.mix));
            if round % 5 > 0 {
                let (ticket, played) = open.swap_remove(round * 7 % open.len());
                let gradient = [1.0, 2.1, 3.3, 4.7].map(|speed| (speed * round as f64).sin());
                general.feedback(ticket, &gradient).unwrap();
                dispatch!(Level::new(), simd => mixer.arrive(&played, f64x4::load_array(simd, gradient)));
            }
            assert!(
                (general.certificate_at(&[1.0, 0.0, 0.0, 0.0]).unwrap().bound.unwrap()
                    - mixer.bound())
                .abs()
                    < 1e-9
            );
        }
    }
}
