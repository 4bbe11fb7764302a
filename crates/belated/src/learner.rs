//! A learner on gradients, with tickets for its rounds and checks on its inputs.

use serde::{Deserialize, Serialize};

use crate::delay::{Certificate, Delayed, Record};
use crate::discount::Discount;
use crate::error::{check_entries, check_length, check_vector};
use crate::kernel::{self, inlined, sweep};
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
    discount: Option<Discount>,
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
    /// Under discounting, the end of the epoch in whose units the record stands.
    epoch_end: u64,
}

impl<L: Optimistic> Learner<L> {
    /// Puts `learner` under delay, with no hint.
    pub fn new(learner: L) -> Self {
        Self::with_hint(learner, Hint::None)
    }

    /// Puts `learner` under delay, with a built-in hint.
    pub fn with_hint(learner: L, hint: Hint) -> Self {
        let delayed = Delayed::new(learner, hint);
        let open = Outstanding::default();
        Self { delayed, open, latest: None, discount: None, scratch: Vec::new() }
    }

    /// Makes a new, scale-free learner forget: after `T` plays, round `s` counts `gamma^(T - s)`.
    ///
    /// Certificates then speak of the **discounted** regret `Σ gamma^(T - s) <g_s, x_s - u>`, and say
    /// nothing of the plain one.
    ///
    /// ```
    /// use belated::{Learner, optimistic::Dorm};
    ///
    /// let mut learner = Learner::new(Dorm::new(2)?).discounted(0.5)?;
    /// let (ticket, _) = learner.play();
    /// learner.feedback(ticket, &[0.0, 2.0])?;
    /// learner.play();
    /// assert!((learner.certificate().regret - 0.5).abs() < 1e-12);
    /// # Ok::<(), belated::Error>(())
    /// ```
    pub fn discounted(self, gamma: f64) -> Result<Self> {
        let discount = Discount::new(gamma)?;
        if discount.is_some() && !self.inner().is_scale_free() {
            return Err(Error::Incompatible(
                "only dorm, dorm+, adahedged, dub and ftrl without a step can be discounted",
            ));
        }
        if self.rounds() > 0 {
            return Err(Error::Incompatible("a discount must be set before the first play"));
        }
        Ok(Self { discount, ..self })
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

    /// Whether a round can still take feedback, a revision or a [`close`](Self::close).
    pub fn is_open(&self, ticket: Ticket) -> bool {
        self.open.get(ticket).is_ok()
    }

    /// Plays a round.
    #[inline]
    pub fn play(&mut self) -> (Ticket, &[f64]) {
        self.play_checked(Context::default())
    }

    /// Plays a round with the caller's hint, or with experts asleep.
    pub fn play_with(&mut self, context: Context) -> Result<(Ticket, &[f64])> {
        self.check(context)?;
        Ok(self.play_checked(context))
    }

    #[inline]
    pub(crate) fn check(&self, context: Context) -> Result<()> {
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
        match context.hint {
            Some(_) if !self.inner().takes_hints() => {
                Err(Error::Incompatible("a pool takes no hints; its copies can make their own"))
            }
            Some(hint) => check_vector("hint", hint, self.dim()),
            None => Ok(()),
        }
    }

    #[inline]
    pub(crate) fn play_checked(&mut self, context: Context) -> (Ticket, &[f64]) {
        let mut hint = context.hint;
        if hint.is_some() {
            let waiting = self.open.iter().filter(|open| !open.record.answered);
            let latest =
                self.latest.map(|ticket| &self.open.leftover(ticket).record.round.play[..]);
            let waiting = waiting.map(|open| &open.record.round.play[..]);
            self.delayed.expect_hints(waiting, latest.unwrap_or_default());
        }
        let (ticket, open) = self.open.open(self.delayed.rounds() + 1);
        self.latest = Some(ticket);
        if let Some(discount) = &mut self.discount {
            if let Some(factor) = discount.advance(ticket.round()) {
                self.delayed.rescale(factor);
            }
            open.epoch_end = discount.epoch_end;
            if let Some(given) = hint {
                kernel::copy_into(&mut self.scratch, given);
                kernel::scale(&mut self.scratch, discount.weight(ticket.round()));
                hint = Some(&self.scratch);
            }
        }
        let delayed = &mut self.delayed;
        kernel::unrolled(
            delayed.dim(),
            inlined!(|cpu, fixed: Option<usize>| {
                delayed.play_on(cpu, fixed.unwrap_or(delayed.dim()), hint, &mut open.record);
            }),
        );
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
        self.feedback_checked(ticket, gradient)
    }

    #[inline]
    pub(crate) fn feedback_checked(&mut self, ticket: Ticket, gradient: &[f64]) -> Result<()> {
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
        let Open { record, confidence, awake_play, epoch_end, .. } = self.open.get_mut(ticket)?;
        let mut gradient = gradient;
        if !confidence.is_empty() || self.discount.is_some() {
            let seen = &mut self.scratch;
            kernel::copy_into(seen, gradient);
            if let Some(discount) = &self.discount {
                kernel::scale(seen, discount.weight(ticket.round()));
                // Records change units only when they are used, so that an epoch's cost ignores the delay.
                if *epoch_end != discount.epoch_end {
                    record
                        .rescale(discount.weight(std::mem::replace(epoch_end, discount.epoch_end)));
                }
            }
            if !confidence.is_empty() {
                // A sleeping expert is given the learner's own loss, so no regret accrues to it.
                let loss = kernel::dot(seen, awake_play);
                sweep!(read(confidence) write(seen) with(loss) {
                    seen = loss + confidence * (seen - loss);
                });
            }
            gradient = &self.scratch;
        }
        let delayed = &mut self.delayed;
        kernel::unrolled(
            gradient.len(),
            inlined!(|cpu, fixed: Option<usize>| {
                delayed.arrive(cpu, record, &gradient[..fixed.unwrap_or(gradient.len())], is_final);
            }),
        );
        Ok(())
    }

    /// The regret to the best fixed point in hindsight, with its bound. An unbounded domain has no
    /// such point, and its centre stands in.
    pub fn certificate(&self) -> Certificate {
        self.report(self.delayed.best())
    }

    /// The regret to any point of the domain, with its bound.
    pub fn certificate_at(&self, comparator: &[f64]) -> Result<Certificate> {
        self.certify(Some(comparator))
    }

    /// The certificate at `comparator` if there is one, and otherwise at the best fixed point. An
    /// unbounded domain needs a comparator.
    pub fn certify(&self, comparator: Option<&[f64]>) -> Result<Certificate> {
        self.check_comparator(comparator)?;
        Ok(self.report(comparator.map_or_else(|| self.delayed.best(), <[f64]>::to_vec)))
    }

    /// Under [`Hint::Learned`], the regret of the mix to the best of the hints `none`, `recent`,
    /// `previous` and `mean`, in the loss `Σ |z| |e|` by which hints enter the learner's bound.
    pub fn hint_certificate(&self) -> Option<Certificate> {
        let mixer = self.delayed.hint_mixer()?;
        Some(self.in_latest_units(mixer.certificate(mixer.best()), 2))
    }

    pub(crate) fn check_comparator(&self, comparator: Option<&[f64]>) -> Result<()> {
        let problem = match comparator {
            None if self.inner().is_bounded() => return Ok(()),
            None => "an unbounded domain has no best point; name a comparator",
            Some(comparator) => {
                check_vector("comparator", comparator, self.dim())?;
                if self.inner().contains(comparator) {
                    return Ok(());
                }
                "the comparator is outside the learner's domain"
            }
        };
        Err(Error::Incompatible(problem))
    }

    fn report(&self, comparator: Vec<f64>) -> Certificate {
        self.in_latest_units(self.delayed.certificate(comparator), 1)
    }

    fn in_latest_units(&self, certificate: Certificate, power: usize) -> Certificate {
        match self.discount {
            Some(discount) => discount.report(certificate, self.rounds(), power),
            None => certificate,
        }
    }
}
