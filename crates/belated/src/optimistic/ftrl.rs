//! Optimistic follow-the-regularised-leader.

use serde::{Deserialize, Serialize};

use super::{Arrival, Bounds, Optimistic, Round, on_any_cpu, on_geometry};
use crate::error::positive;
use crate::geometry::Geometry;
use crate::kernel::{self, Cpu, huber, inlined, larger, smaller, sweep};
use crate::tuning::{History, Rule, Tuning};
use crate::{Error, Result};

/// Optimistic FTRL: play the minimiser of `<θ, x> + λ ψ(x)`.
///
/// For any `λ >= 0`, hints and order of arrival, with `μ` the largest `λ` among arrived rounds, `e`
/// the error of a round's guess and `D` the diameter,
///
/// ```text
/// regret(u) <= μ ψ(u) + Σ min(D min(|e|, |g|), huber(|e|, |g|) / μ) + late
/// ```
///
/// where `late` pays for rounds that were played with an older `λ` than `μ`, and is zero when
/// arrivals keep their order. On an unbounded domain, a `μ` of zero is raised to `|g| / √α` by the
/// first gradient, which keeps the bound both true and finite.
///
/// ```
/// use belated::{Learner, Rule, geometry::Entropy, optimistic::Ftrl};
///
/// let mut adahedged = Learner::new(Ftrl::new(Entropy::new(2)?, Rule::AdaHedgeD));
/// let (ticket, _) = adahedged.play();
/// adahedged.feedback(ticket, &[1.0, 0.0])?;
/// let (_, weights) = adahedged.play();
/// assert!(weights[1] > weights[0]);
/// # Ok::<(), belated::Error>(())
/// ```
///
/// This is Algorithm 2 and Theorem 4 of Orabona, and ODAFTRL of Flaspohler et al. (2021), with the
/// rounds listed by arrival so that any order is covered.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Ftrl<G, T = Rule> {
    geometry: G,
    tuning: T,
    history: History,
    measures_gap: bool,
    /// `μ`.
    peak_lambda: f64,
    /// The theorem's sum over arrivals, `late` included.
    terms: f64,
    /// How far joining experts have lowered the regularised minimum.
    admissions: f64,
    #[serde(skip)]
    scratch: Vec<f64>,
}

impl<G: Geometry, T: Tuning> Ftrl<G, T> {
    /// Tunes for the farthest comparator: `α` is the largest `ψ`, or 1 where that is zero or
    /// infinite. It takes any rule; [`checked`](Self::checked) refuses those that cannot learn.
    pub fn new(geometry: G, tuning: T) -> Self {
        let largest = geometry.max_regulariser();
        let alpha = if largest > 0.0 && largest.is_finite() { largest } else { 1.0 };
        Self {
            geometry,
            tuning,
            history: History { alpha, ..History::default() },
            measures_gap: true,
            peak_lambda: 0.0,
            terms: 0.0,
            admissions: 0.0,
            scratch: Vec::new(),
        }
    }

    /// Tunes for comparators with `ψ(u)` near `alpha`. A larger one learns faster.
    pub fn with_alpha(mut self, alpha: f64) -> Result<Self> {
        self.history.alpha = positive("alpha", alpha)?;
        Ok(self)
    }

    /// Skips the measured gap, two minimisations an arrival, for a rule that does not read it.
    #[must_use]
    pub fn unmeasured(self) -> Self {
        Self { measures_gap: false, ..self }
    }

    /// The sums that tune the learner.
    pub fn history(&self) -> &History {
        &self.history
    }

    /// The regularised minimum against the first entries of `sum`.
    fn minimum(&self, sum: &[f64]) -> f64 {
        let (sum, mut x) = (&sum[..self.dim()], vec![0.0; self.dim()]);
        let regulariser = self.geometry.minimise(sum, self.peak_lambda, &mut x);
        kernel::dot(sum, &x) + self.peak_lambda * regulariser
    }

    /// Moves to a geometry with more experts. The proof telescopes the regularised minimum, so the
    /// bounds are charged whatever the move takes from it.
    pub(crate) fn grow_into(&mut self, geometry: G, sum: &[f64]) {
        let before = self.minimum(sum);
        self.geometry = geometry;
        self.admissions += (before - self.minimum(sum)).max(0.0);
    }
}

impl<G: Geometry> Ftrl<G> {
    /// As [`new`](Self::new) and [`with_alpha`](Self::with_alpha), refusing a `λ` out of range and a
    /// rule that needs a size which the domain does not have.
    pub fn checked(geometry: G, rule: Rule, alpha: Option<f64>) -> Result<Self> {
        match rule {
            Rule::Constant(lambda) | Rule::Sqrt(lambda) => drop(positive("lambda", lambda)?),
            Rule::Dub | Rule::AdaHedgeD if geometry.diameter().is_infinite() => {
                return Err(Error::Incompatible(
                    "dub and adahedged need a bounded domain; use ftrl with a step, or with the \
                     adagrad rule and an alpha",
                ));
            }
            _ if alpha.is_none() && geometry.max_regulariser().is_infinite() => {
                return Err(Error::Incompatible(
                    "an unbounded regulariser needs an alpha: its value at the comparator to tune for",
                ));
            }
            _ => {}
        }
        let ftrl = Self::new(geometry, rule);
        match alpha {
            Some(alpha) => ftrl.with_alpha(alpha),
            None => Ok(ftrl),
        }
    }
}

impl<G: Geometry, T: Tuning> Optimistic for Ftrl<G, T> {
    on_geometry!();

    on_any_cpu!();

    #[inline(always)]
    fn play_on(&mut self, cpu: Cpu, theta: &[f64], round: &mut Round) {
        self.history.round = round.number;
        // This also turns a rule's NaN into zero.
        round.lambda = kernel::within(self.tuning.lambda(&self.history), 0.0, f64::MAX.sqrt());
        let x = &mut round.play[..theta.len()];
        round.regulariser =
            self.geometry.minimise_on(cpu, theta, round.lambda, x, self.measures_gap);
        round.reach = self.history.reach;
        cpu.copy_into(&mut round.theta, theta);
    }

    #[inline(always)]
    fn arrive_on(&mut self, cpu: Cpu, Arrival { signal: g, sum, round, .. }: Arrival) {
        let Self { geometry, history, scratch, .. } = self;
        let (error, rest) = kernel::resize(scratch, 3 * g.len()).split_at_mut(g.len());
        let (y, leader) = rest.split_at_mut(g.len());
        let (x, theta) = (&round.play[..g.len()], &round.theta[..g.len()]);

        sweep!(on(cpu) read(sum, theta) write(error) { error = sum - theta; });
        let (error_size, size) = (geometry.dual_norm_on(cpu, error), geometry.dual_norm_on(cpu, g));
        let mut mu = larger(self.peak_lambda, round.lambda);
        if mu == 0.0 && geometry.diameter().is_infinite() {
            // No leader exists at zero. The proof takes any rising `μ`, since `late` pays for it.
            mu = size / history.alpha.sqrt();
        }
        self.peak_lambda = mu;
        let least = smaller(error_size, size);
        let reach = if least > 0.0 { geometry.diameter() * least } else { 0.0 };
        let cost = huber(error_size, size) / geometry.strong_convexity();
        self.terms += if mu > 0.0 { smaller(cost / mu, reach) } else { reach };
        history.overtaking_reach = larger(history.reach - round.reach, history.overtaking_reach);
        history.reach += reach;
        history.squared_reach += reach * reach;
        history.cost += cost;

        // What the round would have played with today's `μ` and today's experts.
        let (replay, replay_regulariser) = if mu > round.lambda || round.outgrown {
            let regulariser = geometry.minimise(theta, mu, y);
            let [late] = sweep!(on(cpu) read(g, x, y) { let late = g * (x - y); } sum(late));
            self.terms += late.max(0.0);
            (&*y, regulariser)
        } else {
            (x, round.regulariser)
        };
        if !self.measures_gap {
            return;
        }

        let leader_regulariser = geometry.minimise_on(cpu, sum, mu, leader, true);
        let gap = inlined!(|y: &[f64], regulariser: f64| {
            let [linear, at_leader] = sweep!(on(cpu) read(sum, g, x, y, leader) {
                let (linear, at_leader) = (sum * (y - leader) + g * (x - y), g * (x - leader));
            } sum(linear, at_leader));
            (linear + mu * (regulariser - leader_regulariser), at_leader)
        });
        let (replayed, at_leader) = gap(replay, replay_regulariser);
        let mut least_gap = replayed.min(at_leader);
        if error_size > size && least_gap > 0.0 {
            // The best auxiliary hint of Exercise 1: the guess, moved to within `|g|` of the truth.
            let moved = 1.0 - size / error_size;
            sweep!(on(cpu) read(theta) write(error) with(moved) { error = theta + moved * error; });
            let regulariser = geometry.minimise_on(cpu, error, mu, y, true);
            least_gap = least_gap.min(gap(y, regulariser).0);
        }
        history.gap += least_gap.max(0.0);
    }

    fn bounds(&self, _: &[f64], _: f64, u: &[f64]) -> Bounds {
        let lead = self.peak_lambda * self.geometry.regulariser(u) + self.admissions;
        Bounds {
            theorem: Some(lead + self.terms),
            measured: self.measures_gap.then_some(lead + self.history.gap),
        }
    }

    fn is_scale_free(&self) -> bool {
        self.tuning.is_scale_free()
    }

    fn rescale(&mut self, factor: f64) {
        let History { reach, squared_reach, overtaking_reach, cost, gap, .. } = &mut self.history;
        let own = [&mut self.peak_lambda, &mut self.terms, &mut self.admissions];
        own.into_iter().chain([reach, overtaking_reach, gap]).for_each(|sum| *sum *= factor);
        [squared_reach, cost].into_iter().for_each(|sum| *sum *= factor * factor);
    }
}
