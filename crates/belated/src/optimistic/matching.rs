//! Regret matching: FTRL and mirror descent on the non-negative orthant, normalised.
//!
//! The unnormalised play is orthogonal to the signal, so the two regrets coincide; and the
//! normalised play ignores `λ`, so the bound holds at the best `λ` without any tuning.

use serde::{Deserialize, Serialize};

use super::ledger::Ledger;
use super::{Arrival, Bounds, Growing, Optimistic, Round, on_any_cpu};
use crate::Result;
use crate::error::dimension;
use crate::geometry::Euclidean;
use crate::kernel::{self, Cpu, huber, inlined, sweep};

/// DORM: weights in proportion to the guessed positive regrets.
///
/// ```text
/// x_t = normalise(max(-θ_t, 0)),   regret(u) <= ‖u‖ √(2 Σ huber(|e|, |z|))
/// ```
///
/// Delayed optimistic regret matching, from Flaspohler et al. (2021).
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Dorm {
    dim: usize,
    cost: f64,
}

impl Dorm {
    /// A learner over `dim` experts.
    pub fn new(dim: usize) -> Result<Self> {
        Ok(Self { dim: dimension(dim)?, cost: 0.0 })
    }
}

impl Optimistic for Dorm {
    fn dim(&self) -> usize {
        self.dim
    }

    on_any_cpu!();

    #[inline(always)]
    fn play_on(&mut self, cpu: Cpu, theta: &[f64], round: &mut Round) {
        let (x, kept) =
            (&mut round.play[..theta.len()], kernel::resize(&mut round.theta, theta.len()));
        let [total] = sweep!(on(cpu) read(theta) write(x, kept) {
            kept = theta;
            x = (-theta).max(0.0);
        } sum(x));
        if !round.is_relative {
            cpu.normalise(x, total);
        }
    }

    #[inline(always)]
    fn arrive_on(&mut self, cpu: Cpu, Arrival { signal, sum, round, .. }: Arrival) {
        let theta = &round.theta;
        let [error, size] = sweep!(on(cpu) read(signal, sum, theta) {
            let (error, size) = ((sum - theta) * (sum - theta), signal * signal);
        } sum(error, size));
        self.cost += huber(error.sqrt(), size.sqrt());
    }

    fn bounds(&self, _: &[f64], _: f64, u: &[f64]) -> Bounds {
        Bounds::proved(kernel::length(u) * (2.0 * self.cost).sqrt())
    }

    fn is_scale_free(&self) -> bool {
        true
    }

    fn rescale(&mut self, factor: f64) {
        self.cost *= factor * factor;
    }
}

impl Growing for Dorm {
    fn grow(&mut self, sum: &[f64]) {
        self.dim = sum.len();
    }
}

/// DORM+: regret matching whose regrets are floored at zero after every step, so that an expert
/// recovers as soon as it does well.
///
/// ```text
/// p_t = max(p_{t-1} - v_t, 0),   x_t = normalise(p_t),   v_t = θ_t - θ_{t-1}
/// regret(u) <= ‖u‖ √(2 Σ_{t<T} huber(|E_t|, |v_{t+1}|) + |E_T|²)
/// ```
///
/// ```
/// use belated::{Learner, optimistic::DormPlus};
///
/// let mut learner = Learner::new(DormPlus::new(3)?);
/// let (first, _) = learner.play();
/// let (second, _) = learner.play();
/// learner.feedback(second, &[0.9, 0.1, 0.8])?;
/// learner.feedback(first, &[0.7, 0.2, 0.9])?;
/// assert_eq!(learner.play().1, [0.0, 1.0, 0.0]);
/// # Ok::<(), belated::Error>(())
/// ```
///
/// From Flaspohler et al. (2021), with the last round's term of [`Omd`](super::Omd).
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DormPlus {
    regrets: Vec<f64>,
    theta: Vec<f64>,
    ledger: Ledger,
}

impl DormPlus {
    /// A learner over `dim` experts.
    pub fn new(dim: usize) -> Result<Self> {
        let zeros = vec![0.0; dimension(dim)?];
        Ok(Self { regrets: zeros.clone(), theta: zeros, ledger: Ledger::new(dim) })
    }

    /// As [`Omd::with_window`](super::Omd::with_window).
    #[must_use]
    pub fn with_window(mut self, window: usize) -> Self {
        self.ledger.window = window;
        self
    }
}

impl Optimistic for DormPlus {
    fn dim(&self) -> usize {
        self.regrets.len()
    }

    on_any_cpu!();

    #[inline(always)]
    fn play_on(&mut self, cpu: Cpu, theta: &[f64], round: &mut Round) {
        let Self { regrets, theta: previous, ledger } = self;
        let x = &mut round.play[..theta.len()];
        let mut total = 0.0;
        ledger.open(
            cpu,
            theta.len(),
            &Euclidean,
            1.0,
            inlined!(|drift: &mut [f64]| {
                let square;
                [total, square] = sweep!(on(cpu) read(theta) write(previous, regrets, drift, x) {
                drift = previous - theta;
                previous = theta;
                regrets = (regrets + drift).max(0.0);
                x = regrets;
                let square = drift * drift;
            } sum(regrets, square));
                square.sqrt()
            }),
        );
        if !round.is_relative {
            cpu.normalise(x, total);
        }
    }

    #[inline(always)]
    fn arrive_on(&mut self, cpu: Cpu, arrival: Arrival) {
        self.ledger.arrive(cpu, &Euclidean, arrival);
    }

    fn close(&mut self, round: &Round) {
        self.ledger.close(round.number);
    }

    fn bounds(&self, _: &[f64], _: f64, u: &[f64]) -> Bounds {
        Bounds::proved(kernel::length(u) * (2.0 * self.ledger.total(&Euclidean, 1.0)).sqrt())
    }

    fn is_scale_free(&self) -> bool {
        true
    }

    fn rescale(&mut self, factor: f64) {
        kernel::scale(&mut self.regrets, factor);
        kernel::scale(&mut self.theta, factor);
        self.ledger.rescale(factor);
    }
}

impl Growing for DormPlus {
    fn grow(&mut self, sum: &[f64]) {
        self.regrets.resize(sum.len(), 0.0);
        self.theta.resize(sum.len(), 0.0);
        self.ledger.grow(sum.len());
    }
}
