//! Optimistic mirror descent.

use serde::{Deserialize, Serialize};

use super::ledger::Ledger;
use super::{Arrival, Bounds, Optimistic, Round, on_geometry};
use crate::geometry::Mirror;
use crate::kernel::{self, Cpu, sweep};
use crate::tuning::{History, Rule, Tuning};
use crate::{Error, Result};

/// Optimistic mirror descent: one step a round, along the change `v` in the guess.
///
/// ```text
/// x_t = argmin <v_t, x> + λ_t B(x; x_{t-1}),   v_t = θ_t - θ_{t-1}
/// regret(u) <= lead + Σ_{t<T} huber(|E_t|, |v_{t+1}|) / λ_{t+1} + |E_T|² / 2λ_T
/// ```
///
/// `E_t` is the error of `θ_t`. `lead` is `λ ψ(u)` while `λ` is constant, and otherwise `λ_T` times
/// the largest `B(u; x_t)`. A rule sees only the round's number, and `λ` is never let fall.
///
/// ```
/// use belated::{Learner, Rule, geometry::Ball, optimistic::Omd};
///
/// let mut descent = Learner::new(Omd::new(Ball::new(2, 1.0)?, Rule::Constant(10.0))?);
/// let (ticket, _) = descent.play();
/// descent.feedback(ticket, &[5.0, 0.0])?;
/// assert_eq!(descent.play().1, [-0.5, 0.0]);
/// # Ok::<(), belated::Error>(())
/// ```
///
/// This is Algorithm 1 and Theorem 1 of Orabona. The last round's term is missing from the bound
/// for DOOMD in Flaspohler et al. (2021), which is false without it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Omd<G, T = Rule> {
    geometry: G,
    tuning: T,
    first_lambda: f64,
    lambda: f64,
    position: Vec<f64>,
    /// How far the positions have ranged, as [`Mirror::track`] records it.
    extent: Vec<f64>,
    theta: Vec<f64>,
    /// The sum of the steps' objectives at their minimisers.
    objectives: f64,
    ledger: Ledger,
    #[serde(skip)]
    scratch: Vec<f64>,
}

impl<G: Mirror, T: Tuning> Omd<G, T> {
    /// Starts at the centre. The rule must give a positive `λ` from the first round.
    pub fn new(geometry: G, tuning: T) -> Result<Self> {
        let lambda = tuning.lambda(&History { round: 1, alpha: 1.0, ..History::default() });
        if lambda == 0.0 {
            return Err(Error::Incompatible(
                "mirror descent has no tuning-free rule; give it a step, or use ftrl",
            ));
        }
        let dim = geometry.dim();
        let mut position = vec![0.0; dim];
        geometry.start(&mut position);
        Ok(Self {
            geometry,
            tuning,
            first_lambda: crate::error::positive("lambda", lambda)?,
            lambda,
            extent: position.clone(),
            position,
            theta: vec![0.0; dim],
            objectives: 0.0,
            ledger: Ledger::new(dim),
            scratch: Vec::new(),
        })
    }

    /// Keeps at most this many rounds open for the certificate. Beyond it the bound loosens, and
    /// the plays stay the same.
    #[must_use]
    pub fn with_window(mut self, window: usize) -> Self {
        self.ledger.window = window;
        self
    }
}

impl<G: Mirror, T: Tuning> Optimistic for Omd<G, T> {
    on_geometry!();

    #[inline(never)]
    fn play(&mut self, theta: &[f64], round: &mut Round) {
        let history = History { round: round.number, alpha: 1.0, ..History::default() };
        self.lambda = self.tuning.lambda(&history).max(self.lambda).min(f64::MAX.sqrt());
        round.lambda = self.lambda;
        let Self { geometry, position, extent, theta: previous, scratch: v, lambda, .. } = self;
        v.resize(theta.len(), 0.0);
        let rate = 1.0 / (*lambda * geometry.strong_convexity());
        self.ledger.open(Cpu::ANY, theta.len(), geometry, rate, |drift| {
            sweep!(read(theta) write(previous, v, drift) {
                v = theta - previous;
                drift = -v;
                previous = theta;
            });
            let size = geometry.dual_norm(v);
            let divergence = geometry.step(position, v, *lambda, &mut round.play);
            self.objectives += *lambda * divergence - kernel::dot(drift, &round.play);
            size
        });
        geometry.track(extent, position);
    }

    #[inline(never)]
    fn arrive(&mut self, arrival: &Arrival) {
        self.ledger.arrive(Cpu::ANY, &self.geometry, *arrival);
    }

    fn close(&mut self, round: &Round) {
        self.ledger.close(round.number);
    }

    fn bounds(&self, sum: &[f64], played: f64, u: &[f64]) -> Bounds {
        let Self { geometry, lambda, .. } = self;
        let lead = lambda
            * if *lambda == self.first_lambda {
                geometry.regulariser(u)
            } else {
                geometry.max_divergence(u, &self.extent)
            };
        // One more step, along whatever has arrived since the last play.
        let (mut v, mut y) = (vec![0.0; u.len()], vec![0.0; u.len()]);
        kernel::set_sum(&mut v, sum, -1.0, &self.theta);
        let divergence = geometry.step(&mut self.position.clone(), &mut v.clone(), *lambda, &mut y);
        let objectives = self.objectives + kernel::dot(&v, &y) + lambda * divergence;
        let rate = 1.0 / (lambda * geometry.strong_convexity());
        Bounds {
            theorem: Some(lead + self.ledger.total(geometry, rate)),
            measured: Some(lead + played - objectives),
        }
    }
}
