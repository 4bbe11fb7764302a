//! The statements of the theory, as functions of a run.
//!
//! The learners of this crate keep their certificates as they go. This module is for checking the
//! mathematics: it follows the source line by line, on whole arrays with one row a round. Numbers of
//! algorithms, theorems and equations are those of Orabona, *Better Optimistic Bounds and Delays as
//! Bad Hints*. Steps are given as `λ = 1/η`, and `|·|` is the geometry's dual norm.
//!
//! A delayed learner plays what an undelayed one plays on [`hints_for_delay`]:
//!
//! ```
//! use belated::theory::{FtrlRun, hints_for_delay};
//! use belated::{Delay, Learner, ReplayOptions, Rule, geometry::Ball, optimistic::Ftrl, replay};
//!
//! let (ball, delay) = (Ball::new(1, 1.0)?, Delay::Constant(2));
//! let gradients = [1.0, -0.5, 1.0, 1.0, -1.0, 0.5];
//! let mut learner = Learner::new(Ftrl::new(ball.clone(), Rule::Constant(4.0)));
//! let delayed = replay(&mut learner, &gradients, delay, &ReplayOptions::default())?;
//!
//! let hints = hints_for_delay(1, &gradients, delay, None)?;
//! let undelayed = FtrlRun::new(&ball, &gradients, &hints, &[4.0; 6])?;
//! assert_eq!(undelayed.plays(), delayed.plays);
//! assert!(undelayed.regret(&[-1.0])? <= undelayed.theorem_4(&[-1.0], &hints)?);
//! # Ok::<(), belated::Error>(())
//! ```

mod bounds;
mod undelayed;

pub use bounds::{ConstantDelay, any_plays_bound, gap_in_any_order, gap_in_order, missing_rounds};
pub use undelayed::{FtrlRun, OmdRun, Theorem1};

use crate::error::{check_entries, check_length, check_vector, dimension};
use crate::geometry::Geometry;
use crate::replay::{check_rows, row};
use crate::{Delay, Error, Result, kernel};

/// For each round, the sum of the earlier gradients that are still outstanding when it is played.
fn outstanding_sums(dim: usize, gradients: &[f64], delay: Delay) -> Result<Vec<f64>> {
    let rounds = check_rows("gradient", gradients, dimension(dim)?)?;
    let mut arrivals = delay.arrivals(rounds)?.into_iter().peekable();
    let (mut sums, mut sum, mut count) = (Vec::with_capacity(gradients.len()), vec![0.0; dim], 0);
    for (round, gradient) in gradients.chunks(dim).enumerate() {
        sums.extend_from_slice(&sum);
        kernel::add(&mut sum, gradient);
        count += 1;
        while let Some((_, played)) = arrivals.next_if(|&(due, _)| due <= round) {
            kernel::add_scaled(&mut sum, -1.0, row(gradients, dim, played));
            count -= 1;
        }
        if count == 0 {
            sum.fill(0.0);
        }
    }
    Ok(sums)
}

/// Turns a delay into bad hints: `k_t = h_t - (the earlier gradients still outstanding)`.
///
/// `hints` are the delayed learner's own `h_t`, or zero. On the result, [`FtrlRun`] and [`OmdRun`]
/// play what [`Ftrl`](crate::optimistic::Ftrl) and [`Omd`](crate::optimistic::Omd) play under the
/// delay.
pub fn hints_for_delay(
    dim: usize,
    gradients: &[f64],
    delay: Delay,
    hints: Option<&[f64]>,
) -> Result<Vec<f64>> {
    let mut converted = outstanding_sums(dim, gradients, delay)?;
    kernel::scale(&mut converted, -1.0);
    if let Some(hints) = hints {
        check_alike("hint", hints, gradients, dim)?;
        kernel::add(&mut converted, hints);
    }
    Ok(converted)
}

/// The hints `h_t` of a clairvoyant: the sum of the outstanding gradients, round `t`'s included.
pub fn exact_hints(dim: usize, gradients: &[f64], delay: Delay) -> Result<Vec<f64>> {
    let mut hints = outstanding_sums(dim, gradients, delay)?;
    kernel::add(&mut hints, gradients);
    Ok(hints)
}

/// `Σ <g_t, x_t - u>`, straight from the plays.
pub fn regret(gradients: &[f64], plays: &[f64], u: &[f64]) -> Result<f64> {
    let dim = dimension(u.len())?;
    check_vector("comparator", u, dim)?;
    check_rows("gradient", gradients, dim)?;
    check_alike("play", plays, gradients, dim)?;
    let rounds = gradients.chunks(dim).zip(plays.chunks(dim));
    Ok(rounds.map(|(g, x)| kernel::dot(g, x) - kernel::dot(g, u)).sum())
}

/// Checks an array that has a row for each gradient.
fn check_alike(name: &'static str, rows: &[f64], gradients: &[f64], dim: usize) -> Result<()> {
    check_length("array beside the gradients", rows.len(), gradients.len())?;
    check_rows(name, rows, dim).map(drop)
}

/// Checks the gradients, and one `λ` for each. Returns the last `λ`.
fn check_run(geometry: &impl Geometry, gradients: &[f64], lambdas: &[f64]) -> Result<f64> {
    let rounds = check_rows("gradient", gradients, dimension(geometry.dim())?)?;
    check_length("list of lambdas", lambdas.len(), rounds)?;
    let in_range = |lambda| (1e-100..=1e100).contains(&lambda);
    check_entries("list of lambdas", lambdas, "positive, from 1e-100 to 1e100", in_range)?;
    if !lambdas.is_sorted() {
        return Err(Error::Incompatible("the theorems need lambdas that never fall"));
    }
    lambdas.last().copied().ok_or(Error::Incompatible("a run needs at least one round"))
}

/// `ψ(u)`, for a `u` in the domain.
fn regulariser_at(geometry: &impl Geometry, u: &[f64]) -> Result<f64> {
    check_vector("comparator", u, geometry.dim())?;
    let outside = Error::Incompatible("the comparator is outside the domain");
    geometry.contains(u).then(|| geometry.regulariser(u)).ok_or(outside)
}

/// `a - b`.
fn difference(a: &[f64], b: &[f64]) -> Vec<f64> {
    a.iter().zip(b).map(|(a, b)| a - b).collect()
}
