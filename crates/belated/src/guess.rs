//! Hints of the user's own making.

use serde::{Deserialize, Serialize};

use crate::optimistic::{AnyOptimistic, Optimistic};
use crate::{Context, Learner, Result, Ticket};

/// A rule that guesses the outstanding gradients. Certificates hold whatever it guesses.
pub trait Guess {
    /// Writes a guess at the sum of the `outstanding` gradients, the coming one included, to `hint`,
    /// which holds zeros.
    fn guess(&mut self, outstanding: usize, hint: &mut [f64]);

    /// Sees the gradient of a round, numbered from 1. Revisions are not shown.
    fn arrived(&mut self, round: u64, gradient: &[f64]);
}

/// A [`Learner`] that takes its hints from a [`Guess`]. It dereferences to the learner for reports.
///
/// ```
/// use belated::{Algorithm, Guess, Hinted, Recipe};
///
/// /// Expects every outstanding gradient to be a moving average of those seen.
/// struct Smoothed(Vec<f64>);
///
/// impl Guess for Smoothed {
///     fn guess(&mut self, outstanding: usize, hint: &mut [f64]) {
///         hint.iter_mut().zip(&self.0).for_each(|(h, mean)| *h = outstanding as f64 * mean);
///     }
///
///     fn arrived(&mut self, _round: u64, gradient: &[f64]) {
///         self.0.iter_mut().zip(gradient).for_each(|(mean, g)| *mean += 0.1 * (g - *mean));
///     }
/// }
///
/// let learner = Recipe::new(Algorithm::AdaHedgeD, 2).build()?;
/// let mut learner = Hinted::new(learner, Smoothed(vec![1.0, 0.0]));
/// let (ticket, weights) = learner.play(None)?;
/// assert_eq!(weights, [0.0, 1.0]);
/// learner.feedback(ticket, &[1.0, 0.0])?;
/// assert_eq!(learner.certificate().bound, Some(0.0));
/// # Ok::<(), belated::Error>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Hinted<H, L = AnyOptimistic> {
    learner: Learner<L>,
    rule: H,
    #[serde(skip)]
    hint: Vec<f64>,
}

impl<H: Guess, L: Optimistic> Hinted<H, L> {
    /// Replaces the learner's built-in hint by `rule`.
    pub fn new(learner: Learner<L>, rule: H) -> Self {
        Self { learner, rule, hint: Vec::new() }
    }

    /// Plays a round, with an optional [`Context::confidence`]. A guess that is not finite is
    /// refused.
    pub fn play(&mut self, confidence: Option<&[f64]>) -> Result<(Ticket, &[f64])> {
        self.hint.clear();
        self.hint.resize(self.learner.dim(), 0.0);
        self.rule.guess(self.learner.outstanding() + 1, &mut self.hint);
        self.learner.play_with(Context { hint: Some(&self.hint), confidence })
    }

    /// As [`Learner::feedback`].
    pub fn feedback(&mut self, ticket: Ticket, gradient: &[f64]) -> Result<()> {
        self.provisional_feedback(ticket, gradient)?;
        self.close(ticket)
    }

    /// As [`Learner::provisional_feedback`].
    pub fn provisional_feedback(&mut self, ticket: Ticket, gradient: &[f64]) -> Result<()> {
        self.learner.provisional_feedback(ticket, gradient)?;
        self.rule.arrived(ticket.round(), gradient);
        Ok(())
    }

    /// As [`Learner::revise`].
    pub fn revise(&mut self, ticket: Ticket, gradient: &[f64]) -> Result<()> {
        self.learner.revise(ticket, gradient)
    }

    /// As [`Learner::close`].
    pub fn close(&mut self, ticket: Ticket) -> Result<()> {
        self.learner.close(ticket)
    }
}

impl<H, L> std::ops::Deref for Hinted<H, L> {
    type Target = Learner<L>;

    fn deref(&self) -> &Learner<L> {
        &self.learner
    }
}
