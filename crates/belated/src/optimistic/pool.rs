//! The other way to survive delay: copies that never see any.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use serde::{Deserialize, Serialize};

use super::{Arrival, Bounds, Optimistic, Round};
use crate::Hint;
use crate::delay::{Delayed, Record};
use crate::geometry::DualNorm;
use crate::kernel::Cpu;
use crate::outstanding::Outstanding;

/// A pool of copies of one learner. The lowest-numbered copy with nothing outstanding plays, and a
/// new one is made when all are waiting.
///
/// ```text
/// regret(u) <= Σ over the copies of their bounds at u
/// ```
///
/// Each copy learns from its own rounds alone, and a round that is never answered or closed blocks
/// its copy for good. The pool takes no hints from outside.
///
/// ```
/// use belated::optimistic::{DormPlus, Pool};
/// use belated::{Delay, Hint, Learner, ReplayOptions, replay};
///
/// let mut learner = Learner::new(Pool::new(DormPlus::new(2)?, Hint::None));
/// replay(&mut learner, &[0.0, 1.0].repeat(20), Delay::Constant(3), &ReplayOptions::default())?;
/// assert_eq!(learner.inner().copies(), 4);
/// # Ok::<(), belated::Error>(())
/// ```
///
/// After Joulani, György and Szepesvári (2013). Under a constant delay `τ` it is the round robin of
/// `τ + 1` copies of Weinberger and Ordentlich (2002).
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Pool<L> {
    fresh: Delayed<L>,
    copies: Vec<Delayed<L>>,
    idle: BinaryHeap<Reverse<usize>>,
    /// The copy that played each open round, with its own record of it.
    open: Outstanding<(usize, Record)>,
}

impl<L: Optimistic + Clone> Pool<L> {
    /// A pool of copies of `learner`, each of which makes this `hint` from its own rounds.
    pub fn new(learner: L, hint: Hint) -> Self {
        Self {
            fresh: Delayed::new(learner, hint),
            copies: Vec::new(),
            idle: BinaryHeap::new(),
            open: Outstanding::default(),
        }
    }

    /// How many copies have been needed.
    pub fn copies(&self) -> usize {
        self.copies.len()
    }

    /// Lets the copy that played `round` hear of it, which leaves that copy free to play again.
    #[inline(never)]
    fn settle(
        &mut self,
        round: &Round,
        is_final: bool,
        tell: impl FnOnce(&mut Delayed<L>, &mut Record),
    ) {
        let Some(ticket) = round.ticket else { return };
        let Ok((copy, record)) = self.open.get_mut(ticket) else { return };
        if !record.answered {
            self.idle.push(Reverse(*copy));
        }
        tell(&mut self.copies[*copy], record);
        if is_final {
            self.open.release(ticket);
        }
    }
}

impl<L: Optimistic + Clone> Optimistic for Pool<L> {
    fn dim(&self) -> usize {
        self.fresh.dim()
    }

    #[inline(never)]
    fn play(&mut self, _: &[f64], round: &mut Round) {
        let (ticket, (copy, record)) = self.open.open(round.number);
        Reverse(*copy) = self.idle.pop().unwrap_or_else(|| {
            self.copies.push(self.fresh.clone());
            Reverse(self.copies.len() - 1)
        });
        self.copies[*copy].play(None, record);
        round.play.copy_from_slice(&record.round.play);
        round.ticket = Some(ticket);
    }

    fn arrive(&mut self, &Arrival { signal, round, is_final, .. }: &Arrival) {
        self.settle(round, is_final, |copy, record| {
            copy.arrive(Cpu::ANY, record, signal, is_final)
        });
    }

    fn close(&mut self, round: &Round) {
        self.settle(round, true, Delayed::close);
    }

    fn bounds(&self, _: &[f64], _: f64, u: &[f64]) -> Bounds {
        let add = |a: Option<f64>, b: Option<f64>| Some(a? + b?);
        let total = self.copies.iter().map(|copy| copy.bounds(u)).reduce(|a, b| Bounds {
            theorem: add(a.theorem, b.theorem),
            measured: add(a.measured, b.measured),
        });
        total.unwrap_or_else(|| self.fresh.bounds(u))
    }

    fn matches_regret(&self) -> bool {
        false
    }

    fn takes_hints(&self) -> bool {
        false
    }

    fn plays_weights(&self) -> bool {
        self.fresh.learner().plays_weights()
    }

    fn is_bounded(&self) -> bool {
        self.fresh.learner().is_bounded()
    }

    fn contains(&self, u: &[f64]) -> bool {
        self.fresh.learner().contains(u)
    }

    fn best(&self, sum: &[f64], u: &mut [f64]) {
        self.fresh.learner().best(sum, u);
    }

    fn norm(&self) -> &dyn DualNorm {
        self.fresh.learner().norm()
    }

    fn is_scale_free(&self) -> bool {
        self.fresh.learner().is_scale_free()
    }

    fn rescale(&mut self, factor: f64) {
        self.copies.iter_mut().for_each(|copy| copy.rescale(factor));
        self.open.iter_mut().for_each(|(_, record)| record.rescale(factor));
    }
}
