//! A learner on gradients, with tickets for its rounds and checks on its inputs.

use serde::{Deserialize, Serialize};

use crate::delay::{Certificate, Delayed, Record};
use crate::error::{check_entries, check_length, check_vector};
use crate::kernel::{self, sweep};
use crate::optimistic::{AnyOptimistic, Optimistic};
use crate::outstanding::{Outstanding, Ticket};
use crate::{Error, Hint, Result};

/// Any optimistic learner under any delay: variable, out of order, several at once, or for ever.
///
/// The learner is given `θ = Z + h`: the sum of the signals that have arrived, plus a [`Hint`] at
/// those that have not. A late signal is thereby only a wrong guess, and the learner's own bound for
/// wrong guesses is its bound under delay.
///
/// ```
/// use belated::{Algorithm, Recipe};
///
/// let mut learner = Recipe::new(Algorithm::DormPlus, 2).build()?;
/// let (monday, _) = learner.play();
/// let (tuesday, _) = learner.play();
/// learner.feedback(tuesday, &[0.0, 1.0])?;
/// learner.feedback(monday, &[0.5, 1.0])?;
///
/// let certificate = learner.certificate();
/// assert_eq!(certificate.regret, 0.75);
/// assert!(Some(certificate.regret) <= certificate.bound);
/// # Ok::<(), belated::Error>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Learner<L = AnyOptimistic> {
    delayed: Delayed<L>,
    open: Outstanding<Open>,
    latest: Option<Ticket>,
    #[serde(skip)]
    scratch: Vec<f64>,
}

/// What a round may be played with, besides the past.
#[derive(Clone, Copy, Debug, Default)]
pub struct Context<'a> {
    /// A guess at the sum of the outstanding gradients, this round's included. It replaces the
    /// built-in hint.
    pub hint: Option<&'a [f64]>,
    /// How far each expert takes part, from 0 (asleep) to 1. The regret to an expert then counts
    /// each round in that proportion.
    pub confidence: Option<&'a [f64]>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Open {
    record: Record,
    /// The confidences and the play they gave; both empty if every expert was awake.
    confidence: Vec<f64>,
    awake_play: Vec<f64>,
    /// The gradient so far, in a round that may be revised.
    gradient: Vec<f64>,
}

impl<L: Optimistic> Learner<L> {
    /// Puts `learner` under delay, with no hint.
    pub fn new(learner: L) -> Self {
        Self::with_hint(learner, Hint::None)
    }

    /// Puts `learner` under delay, with a built-in hint.
    pub fn with_hint(learner: L, hint: Hint) -> Self {
        let delayed = Delayed::new(learner, hint);
        Self { delayed, open: Outstanding::default(), latest: None, scratch: Vec::new() }
    }

    /// The optimistic learner inside.
    pub fn inner(&self) -> &L {
        self.delayed.learner()
    }

    /// The number of coordinates.
    pub fn dim(&self) -> usize {
        self.delayed.dim()
    }

    /// How many rounds have been played.
    pub fn rounds(&self) -> u64 {
        self.delayed.rounds()
    }

    /// How many rounds await their feedback.
    pub fn outstanding(&self) -> usize {
        self.delayed.unanswered()
    }

    /// Plays a round.
    #[inline]
    pub fn play(&mut self) -> (Ticket, &[f64]) {
        self.play_checked(Context::default())
    }

    /// Plays a round with the caller's hint, or with experts asleep.
    pub fn play_with(&mut self, context: Context) -> Result<(Ticket, &[f64])> {
        if let Some(confidence) = context.confidence {
            if !self.inner().plays_weights() {
                return Err(Error::Incompatible(
                    "only a learner on the simplex has experts to sleep",
                ));
            }
            check_length("confidence", confidence.len(), self.dim())?;
            check_entries("confidence", confidence, "from 0 to 1", |m| (0.0..=1.0).contains(&m))?;
            if kernel::sum(confidence) < f64::MIN_POSITIVE {
                return Err(Error::Incompatible(
                    "every confidence is zero; one expert must be awake",
                ));
            }
        }
        if let Some(hint) = context.hint {
            check_vector("hint", hint, self.dim())?;
            let waiting = self.open.iter().filter(|open| !open.record.answered);
            let latest =
                self.latest.map(|ticket| &self.open.leftover(ticket).record.round.play[..]);
            let waiting = waiting.map(|open| &open.record.round.play[..]);
            self.delayed.expect_hints(waiting, latest.unwrap_or_default());
        }
        Ok(self.play_checked(context))
    }

    #[inline]
    fn play_checked(&mut self, context: Context) -> (Ticket, &[f64]) {
        let (ticket, open) = self.open.open(self.delayed.rounds() + 1);
        self.latest = Some(ticket);
        self.delayed.play(context.hint, &mut open.record);
        let x = &open.record.round.play;
        let Some(confidence) = context.confidence else {
            open.confidence.clear();
            return (ticket, x);
        };
        kernel::copy_into(&mut open.confidence, confidence);
        let p = &mut open.awake_play;
        p.resize(x.len(), 0.0);
        let [mut total] = sweep!(read(x, confidence) write(p) { p = x * confidence; } sum(p));
        if total < f64::MIN_POSITIVE {
            p.copy_from_slice(confidence);
            total = kernel::sum(p);
        }
        kernel::normalise(p, total);
        (ticket, p)
    }

    /// Takes the gradient of a round, at the point that was played, and closes the round.
    #[inline]
    pub fn feedback(&mut self, ticket: Ticket, gradient: &[f64]) -> Result<()> {
        self.expect(ticket, gradient, false)?;
        self.learn(ticket, gradient, true)?;
        self.open.release(ticket);
        Ok(())
    }

    /// As [`feedback`](Self::feedback), but the round stays open for [`revise`](Self::revise) until
    /// it is [`close`](Self::close)d.
    pub fn provisional_feedback(&mut self, ticket: Ticket, gradient: &[f64]) -> Result<()> {
        kernel::copy_into(&mut self.expect(ticket, gradient, false)?.gradient, gradient);
        self.learn(ticket, gradient, false)
    }

    /// Replaces a round's gradient. The difference is learned as late feedback on the same play,
    /// so the certificate speaks of the latest gradients.
    pub fn revise(&mut self, ticket: Ticket, gradient: &[f64]) -> Result<()> {
        let mut change = std::mem::take(&mut self.expect(ticket, gradient, true)?.gradient);
        sweep!(read(gradient) write(change) { change = gradient - change; });
        self.learn(ticket, &change, false)?;
        change.copy_from_slice(gradient);
        self.open.get_mut(ticket)?.gradient = change;
        Ok(())
    }

    /// Forgets a round. If its feedback never came, it leaves the hints and the certificate.
    pub fn close(&mut self, ticket: Ticket) -> Result<()> {
        self.delayed.close(&mut self.open.get_mut(ticket)?.record);
        self.open.release(ticket);
        Ok(())
    }

    #[inline]
    fn expect(&mut self, ticket: Ticket, gradient: &[f64], answered: bool) -> Result<&mut Open> {
        let open = self.open.get_mut(ticket)?;
        check_vector("gradient", gradient, self.delayed.dim())?;
        match (open.record.answered, answered) {
            (true, false) => Err(Error::AlreadyAnswered(ticket.round())),
            (false, true) => Err(Error::NotAnswered(ticket.round())),
            _ => Ok(open),
        }
    }

    #[inline]
    fn learn(&mut self, ticket: Ticket, gradient: &[f64], is_final: bool) -> Result<()> {
        let Open { record, confidence, awake_play, .. } = self.open.get_mut(ticket)?;
        if confidence.is_empty() {
            self.delayed.arrive(record, gradient, is_final);
            return Ok(());
        }
        // A sleeping expert is given the learner's own loss, so no regret accrues to it.
        let (loss, blended) = (kernel::dot(gradient, awake_play), &mut self.scratch);
        blended.resize(gradient.len(), 0.0);
        sweep!(read(gradient, confidence) write(blended) with(loss) {
            blended = loss + confidence * (gradient - loss);
        });
        self.delayed.arrive(record, blended, is_final);
        Ok(())
    }

    /// The regret to the best fixed point in hindsight, with its bound.
    pub fn certificate(&self) -> Certificate {
        let mut best = vec![0.0; self.dim()];
        self.inner().best(self.delayed.sum(), &mut best);
        self.delayed.certificate(best)
    }

    /// The regret to any point of the domain, with its bound.
    pub fn certificate_at(&self, comparator: &[f64]) -> Result<Certificate> {
        check_vector("comparator", comparator, self.dim())?;
        if !self.inner().contains(comparator) {
            return Err(Error::Incompatible("the comparator is outside the learner's domain"));
        }
        Ok(self.delayed.certificate(comparator.to_vec()))
    }
}
