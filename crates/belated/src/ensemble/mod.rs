//! Combining the forecasts of one series, as its actuals come in late.

mod auto;
mod blend;
mod intervals;
mod ridge;
mod round;
mod scoreboard;
mod settings;
mod weighted;

use serde::{Deserialize, Serialize};

pub use auto::{Advice, Pool};
pub use ridge::MAX_RIDGE_MODELS;
pub use round::{
    Interval, Issued, Level, MAX_LEVELS, MAX_MODELS, MAX_OPEN_ROUNDS, MAX_ROW_WEIGHT, MAX_VALUE,
    Question, is_present,
};
pub use scoreboard::{Coverage, Scoreboard, Tally, averages};
pub use settings::{Method, Settings};

use crate::error::require;
use crate::kernel::{self, inlined, sweep};
use crate::outstanding::{Outstanding, Ticket};
use crate::{Error, Loss, Result, StandardLoss};
use blend::{AnyBlend, Blend, Scratch};
use intervals::Tracker;
use round::{News, Size};

/// Combines several models' forecasts of one series, and learns from actuals that come late, out of
/// order, revised, or never.
///
/// ```
/// use belated::StandardLoss;
/// use belated::ensemble::{Ensemble, Method, Question, Settings};
///
/// let mut ensemble = Ensemble::new(StandardLoss::Squared, Settings::new(Method::DormPlus))?;
/// let (monday, issued) = ensemble.predict(&Question::point(&[10.0, 14.0]))?;
/// assert_eq!(issued.forecast(), 12.0);
/// let (_tuesday, _) = ensemble.predict(&Question::point(&[11.0, f64::NAN]))?;
///
/// ensemble.feedback(monday, 10.5)?;
/// let (_, issued) = ensemble.predict(&Question::point(&[9.0, 15.0]))?;
/// assert_eq!(issued.forecast(), 9.0);
/// # Ok::<(), belated::Error>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Ensemble<L = StandardLoss> {
    loss: L,
    settings: Settings,
    blend: AnyBlend,
    tracker: Option<Tracker>,
    scoreboard: Option<Scoreboard>,
    open: Outstanding<Issued>,
    rounds: u64,
    /// For each model, what moving the plays has added to the loss of its rounds.
    moves: Vec<f64>,
    #[serde(skip)]
    scratch: Scratch,
}

/// What is known of an ensemble against one model, over the answered rounds in which that model
/// took part: its loss less the model's is at most `regret`, and `regret` is at most `bound`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Guarantee {
    /// The regret of the linear losses that the learner was fed.
    pub regret: f64,
    /// The proved limit, if a proof covers the settings.
    pub bound: Option<f64>,
}

impl Guarantee {
    /// Adds a cost that arose outside the learner. A gain does not tighten the bound.
    fn charged(self, cost: f64) -> Self {
        Self { regret: self.regret + cost, bound: self.bound.map(|bound| bound + cost.max(0.0)) }
    }
}

impl<L: Loss> Ensemble<L> {
    /// An ensemble that has seen nothing yet.
    pub fn new(loss: L, settings: Settings) -> Result<Self> {
        settings.validate()?;
        Ok(Self {
            loss,
            blend: AnyBlend::Average(Box::default()),
            tracker: Tracker::new(&settings.coverages),
            settings,
            scoreboard: None,
            open: Outstanding::default(),
            rounds: 0,
            moves: Vec::new(),
            scratch: Scratch::default(),
        })
    }

    /// Also keeps a [`Scoreboard`] of every model's loss.
    #[must_use]
    pub fn with_scoreboard(mut self) -> Self {
        self.scoreboard.get_or_insert_default().grow(self.moves.len());
        self
    }

    /// The losses so far, if they are kept.
    pub fn scoreboard(&self) -> Option<&Scoreboard> {
        self.scoreboard.as_ref()
    }

    /// How many models have joined.
    #[inline(always)]
    pub fn models(&self) -> usize {
        self.moves.len()
    }

    /// Combines the forecasts of one target.
    #[inline(always)]
    pub fn predict(&mut self, question: &Question) -> Result<(Ticket, &Issued)> {
        let size = question.size(self.models());
        let ticket = size.specialise(inlined!(|size| self.issue(question, size)))?;
        Ok((ticket, self.open.leftover(ticket)))
    }

    #[inline(always)]
    fn issue(&mut self, question: &Question, size: Size) -> Result<Ticket> {
        question.validate(size, self.loss.domain())?;
        if self.tracker.is_some() && size.levels > 1 {
            return Err(Error::Incompatible(
                "intervals are tracked for point forecasts, not quantiles",
            ));
        }
        if self.open.len() >= MAX_OPEN_ROUNDS {
            return Err(Error::TooManyOpen);
        }
        if size.models > self.models() {
            self.admit(size.models)?;
        }
        self.rounds += 1;
        let Self { loss, blend, scratch, .. } = self;
        let (ticket, issued) = self.open.open(self.rounds);
        (issued.models, issued.step, issued.actual, issued.moved) =
            (size.models, question.step, None, false);
        issued.intervals.clear();
        kernel::resize(&mut issued.forecasts, size.levels * size.models);
        for (index, level) in kernel::resize(&mut issued.levels, size.levels).iter_mut().enumerate()
        {
            let weight = question.weights.get(index).copied().unwrap_or(1.0);
            *level = Level::new(question.levels[index], weight);
        }

        blend.predict(loss, question, size, issued, scratch);
        if let Some(cap) = self.settings.max_weight {
            blend.cap(cap, issued, scratch);
        }
        if size.levels > 1 {
            uncross(issued, &mut scratch.values);
        }
        if let Some(tracker) = &mut self.tracker {
            tracker.predict(issued, &mut scratch.values);
        } else if !question.coverages.is_empty() {
            let mut weights = vec![0.0; size.models];
            blend.capped_weights(self.settings.max_weight, issued, 0, &mut weights, scratch);
            intervals::borrow(question, &weights, issued, scratch);
        }
        Ok(ticket)
    }

    /// Takes in new models. The method is made anew at the first round, so that nothing in it
    /// depends on later ones.
    #[cold]
    fn admit(&mut self, models: usize) -> Result<()> {
        match self.models() {
            0 => self.blend = AnyBlend::new(&self.settings, models)?,
            _ => self.blend.grow(models)?,
        }
        self.moves.resize(models, 0.0);
        self.scoreboard.iter_mut().for_each(|scoreboard| scoreboard.grow(models));
        Ok(())
    }

    /// An open round.
    #[inline]
    pub fn issued(&self, ticket: Ticket) -> Result<&Issued> {
        self.open.get(ticket)
    }

    /// Accounts for the round just issued, before anything else is learned: writes each model's
    /// weight at the level of this index, and returns the correction. The forecast is the weighted
    /// sum of the models' forecasts plus the correction.
    pub fn explain(&mut self, ticket: Ticket, level: usize, weights: &mut Vec<f64>) -> Result<f64> {
        let issued = self.open.get(ticket)?;
        let Some(Level { forecast, .. }) = issued.levels.get(level) else {
            return Err(Error::Incompatible("the round has no such level"));
        };
        if ticket.round() != self.rounds {
            return Err(Error::Incompatible("only the latest round can be explained"));
        }
        weights.clear();
        weights.resize(issued.models, 0.0);
        if forecast.is_nan() {
            return Ok(f64::NAN);
        }
        self.blend.capped_weights(
            self.settings.max_weight,
            issued,
            level,
            weights,
            &mut self.scratch,
        );
        if !issued.moved && self.settings.method != Method::Auto {
            return Ok(0.0);
        }
        let correction = forecast - weighted::weighted_sum(weights, issued.inputs(level));
        // What rounding leaves is no correction.
        Ok(if correction.abs() > 1e-14 * forecast.abs() { correction } else { 0.0 })
    }

    /// Takes a round's actual, and closes the round.
    #[inline(always)]
    pub fn feedback(&mut self, ticket: Ticket, actual: f64) -> Result<()> {
        self.learn(ticket, actual, false, true)
    }

    /// Takes a round's actual, and keeps the round open for [`revise`](Self::revise).
    pub fn provisional_feedback(&mut self, ticket: Ticket, actual: f64) -> Result<()> {
        self.learn(ticket, actual, false, false)
    }

    /// Replaces a round's actual. What was learned, the scores and the guarantees are corrected by
    /// the difference.
    pub fn revise(&mut self, ticket: Ticket, actual: f64) -> Result<()> {
        self.learn(ticket, actual, true, false)
    }

    /// Forgets a round, whether or not its actual came.
    pub fn close(&mut self, ticket: Ticket) -> Result<()> {
        let issued = self.open.get_mut(ticket)?;
        self.blend.close(issued);
        if let Some(tracker) = &mut self.tracker {
            tracker.close(issued);
        }
        self.open.release(ticket);
        Ok(())
    }

    #[inline(always)]
    fn learn(&mut self, ticket: Ticket, actual: f64, revises: bool, is_final: bool) -> Result<()> {
        let issued = self.open.get(ticket)?;
        let (least, greatest) = self.loss.domain();
        let valid = is_present(actual) && (least..=greatest).contains(&actual);
        require(valid, "the actual", actual, "in the loss's domain, and at most 1e60 in size")?;
        match (issued.actual, revises) {
            (Some(_), false) => return Err(Error::AlreadyAnswered(ticket.round())),
            (None, true) => return Err(Error::NotAnswered(ticket.round())),
            (previous, _) if previous == Some(actual) => return Ok(()),
            _ => {}
        }
        let size = Size { joined: self.models(), is_revised: revises, is_final, ..issued.size() };
        size.specialise(inlined!(move |size| self.take_in(ticket, actual, size)));
        Ok(())
    }

    #[inline(always)]
    fn take_in(&mut self, ticket: Ticket, actual: f64, size: Size) {
        let Self { loss, scratch, .. } = self;
        let issued = self.open.leftover_mut(ticket);
        let previous = issued.actual.replace(actual).filter(|_| size.is_revised);
        let news = News::new(actual, previous);
        self.blend.learn(loss, size, issued, news, scratch);
        if let Some(scoreboard) = &mut self.scoreboard {
            scoreboard.record(loss, size, issued, news, scratch);
        }
        if issued.moved {
            charge_moves(loss, issued, news, &mut self.moves);
        }
        if let Some(tracker) = &mut self.tracker {
            tracker.learn(issued, news, size.is_final, &mut scratch.values);
        }
        if size.is_final {
            self.open.release(ticket);
        }
    }

    /// The guarantee against the model in this position, if there is one.
    pub fn guarantee(&self, model: usize) -> Option<Guarantee> {
        let moves = *self.moves.get(model)?;
        let guarantee = self.blend.guarantee(model).charged(moves);
        let bound = guarantee.bound.filter(|_| self.settings.max_weight.is_none());
        Some(Guarantee { bound, ..guarantee })
    }

    /// Whether actuals are turned into lessons for a pool, as they are at first. A series that only
    /// reads its pool saves that work.
    #[inline]
    pub fn set_teaching(&mut self, teaches: bool) {
        if let AnyBlend::Auto(auto) = &mut self.blend {
            auto.set_teaching(teaches);
        }
    }

    /// Hands `pool` the lessons since the last call. `models` gives the pool's number for the model
    /// in each position.
    #[inline]
    pub fn teach(&mut self, pool: &mut Pool, models: &[u32]) {
        if let AnyBlend::Auto(auto) = &mut self.blend {
            auto.teach(pool, models);
        }
    }

    /// Drops the buffers that are kept only for reuse, as before saving.
    pub fn shrink(&mut self) {
        self.open.shrink();
    }
}

/// Sorts the forecasts of a round's levels, which cannot raise their total pinball loss.
#[inline(never)]
fn uncross(issued: &mut Issued, sorted: &mut Vec<f64>) {
    sorted.clear();
    sorted.extend(issued.answered().map(|(_, level)| level.forecast));
    if !sorted.is_sorted() {
        sorted.sort_unstable_by(f64::total_cmp);
        let answered = issued.levels.iter_mut().filter(|level| !level.play.is_nan());
        answered.zip(sorted).for_each(|(level, forecast)| level.forecast = *forecast);
        issued.moved = true;
    }
}

/// Charges each model's rounds with what issuing the forecasts, and not the plays, has cost. Over a
/// whole round that is a gain, but a model that omits levels sees only a part of it.
#[inline(never)]
fn charge_moves(loss: &impl Loss, issued: &Issued, news: News, moves: &mut [f64]) {
    for (index, &Level { level, weight, forecast, play, .. }) in issued.answered() {
        let cost = |actual| loss.value(forecast, actual, level) - loss.value(play, actual, level);
        let cost = weight * news.change(loss, cost);
        let inputs = issued.inputs(index);
        sweep!(read(inputs) write(moves) with(cost) { moves = inputs.is_nan().select(moves, moves + cost); });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn refuses_a_round_beyond_the_limit_until_another_closes() {
        let mut ensemble =
            Ensemble::new(StandardLoss::Squared, Settings::new(Method::Mean)).unwrap();
        let mut predict = || ensemble.predict(&Question::point(&[1.0])).map(|(ticket, _)| ticket);
        let last = (0..MAX_OPEN_ROUNDS).map(|_| predict().unwrap()).last().unwrap();
        assert_eq!(predict(), Err(Error::TooManyOpen));
        ensemble.close(last).unwrap();
        assert!(ensemble.predict(&Question::point(&[1.0])).is_ok());
    }
}
