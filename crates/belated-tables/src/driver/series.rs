//! All that is known of one series, and how it takes in actuals.

use belated::Loss;
use belated::ensemble::{Coverage, Ensemble, Tally};
use serde::{Deserialize, Serialize};

use super::inbox::{Calendar, Horizon, Inbox};
use super::open::{Open, OpenRounds};
use crate::input::Actual;
use crate::time::Period;
use crate::{JobLoss, Plan, Result};

/// What became of rounds and actuals.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counts {
    /// Rounds played: one for each series, cutoff and target with a forecast.
    pub rounds: u64,
    /// Rounds that were issued after the series had learned from at least one actual.
    pub informed: u64,
    /// Rounds whose actual came.
    pub answered: u64,
    /// Rounds whose actual the loss does not score: zeros under percentage loss.
    pub unscored: u64,
    /// Times that a round's actual changed.
    pub revised: u64,
    /// Rounds that stopped waiting for their actual.
    pub expired: u64,
    /// Actuals and revisions that came after their rounds had closed.
    pub too_late: u64,
    /// Actuals of targets that no round forecast.
    pub unmatched: u64,
    /// Times that a model gave some of a round's levels but not all.
    pub partial_forecasts: u64,
}

impl std::ops::AddAssign for Counts {
    fn add_assign(&mut self, other: Self) {
        macro_rules! add {
            ($($field:ident),+) => {{
                let Self { $($field),+ } = other;
                $(self.$field += $field;)+
            }};
        }
        add!(
            rounds,
            informed,
            answered,
            unscored,
            revised,
            expired,
            too_late,
            unmatched,
            partial_forecasts
        );
    }
}

/// How one series has done.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct SeriesResult {
    /// What became of its rounds and actuals.
    pub counts: Counts,
    /// Against the mean and the median of the models.
    pub averages: [Tally; 2],
    /// Against each model that joined, by the model's number.
    pub models: Vec<(u32, Tally)>,
    /// How its intervals did.
    pub coverages: Vec<Coverage>,
    /// Its certificate, if any round was scored.
    pub certificate: Option<SeriesCertificate>,
    /// Each model's weight in its latest round, in the order of `models`, averaged over the levels.
    pub latest_weights: Vec<f64>,
    /// The size of the correction in that round, likewise.
    pub latest_correction: f64,
    /// The period at whose end its actuals were taken to be known.
    pub period: Option<Period>,
    /// How many of its rounds still wait for an actual.
    pub outstanding: usize,
    /// Its latest cutoff.
    pub cutoff: Option<i64>,
    /// What its result was just after some of its issues, if it was traced.
    #[serde(skip)]
    pub(crate) trace: Vec<SeriesResult>,
}

/// A series' certificate against one model: `excess_loss <= regret <= bound`.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct SeriesCertificate {
    /// The model's number.
    pub model: u32,
    /// The losses of both, on the rows that the model forecast.
    pub tally: Tally,
    /// The ensemble's loss less the model's.
    pub excess_loss: f64,
    /// The linearised regret.
    pub regret: f64,
    /// The proved limit, if a proof covers the method.
    pub bound: Option<f64>,
}

/// The state of one series.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Series {
    pub ensemble: Ensemble<JobLoss>,
    /// The number of the model in each of the ensemble's positions.
    pub models: Vec<u32>,
    pub inbox: Inbox,
    pub open: OpenRounds,
    pub calendar: Calendar,
    /// How many cutoffs it has issued at.
    pub issues: u64,
    /// What its latest issue could know.
    pub horizon: Horizon,
    /// The weights and the correction of its latest round, averaged over the levels.
    pub latest: (Vec<f64>, f64),
    /// The first and the last target among the rounds that were closed by a deadline.
    closed_span: Option<(i64, i64)>,
    pub counts: Counts,
}

impl Series {
    pub fn new(plan: &Plan, inbox: Inbox) -> Result<Self> {
        Ok(Self {
            ensemble: Ensemble::new(plan.loss.clone(), plan.settings.clone())?.with_scoreboard(),
            models: Vec::new(),
            inbox,
            open: OpenRounds::default(),
            calendar: Calendar::default(),
            issues: 0,
            horizon: Horizon::END,
            latest: Default::default(),
            closed_span: None,
            counts: Counts::default(),
        })
    }

    /// Its latest cutoff.
    #[inline]
    pub fn cutoff(&self) -> Option<i64> {
        (self.issues > 0).then_some(self.horizon.cutoff)
    }

    /// Takes back a round that has no actual, so that it can be played anew. Says whether it was
    /// still open.
    pub fn withdraw(&mut self, cutoff: i64, target: i64) -> Result<bool> {
        let (ensemble, mut found) = (&mut self.ensemble, false);
        self.open.visit(target, |round, ticket| {
            if round.cutoff != cutoff {
                return Ok(());
            }
            (round.ticket, found) = (None, true);
            ensemble.close(ticket)
        })?;
        Ok(found)
    }

    /// Learns from the actuals that are known at `horizon`, except those of targets that are `held`.
    #[inline(always)]
    pub fn take_queue(
        &mut self,
        plan: &Plan,
        horizon: Horizon,
        held: impl Fn(i64) -> bool,
    ) -> Result<()> {
        while let Some(actual) = self.inbox.take(horizon) {
            if !held(actual.target) {
                self.deliver(plan, actual)?;
            }
        }
        Ok(())
    }

    /// Tells every open round of a target its actual.
    #[inline(always)]
    pub fn deliver(&mut self, plan: &Plan, actual: Actual) -> Result<()> {
        let Self { ensemble, counts, closed_span, .. } = self;
        let deadline = self.issues + u64::from(plan.window);
        let rounds = self.open.visit(
            actual.target,
            #[inline(always)]
            |round, ticket| {
                if std::mem::replace(&mut round.is_answered, true) {
                    counts.revised +=
                        u64::from(ensemble.issued(ticket)?.actual != Some(actual.value));
                    return ensemble.revise(ticket, actual.value);
                }
                counts.answered += 1;
                counts.unscored += u64::from(!plan.loss.scores(actual.value));
                if plan.window > 0 {
                    round.deadline = deadline;
                    return ensemble.provisional_feedback(ticket, actual.value);
                }
                round.ticket = None;
                if plan.is_revisable {
                    widen(closed_span, round.target);
                }
                ensemble.feedback(ticket, actual.value)
            },
        )?;
        if rounds > 0 && plan.window > 0 {
            self.open.expect(deadline);
        } else if rounds == 0 && !self.inbox.repeats(&actual) {
            let was_open =
                closed_span.is_some_and(|(first, last)| (first..=last).contains(&actual.target));
            *(if was_open { &mut counts.too_late } else { &mut counts.unmatched }) += 1;
        }
        Ok(())
    }

    /// Closes the rounds whose time is up. One that has no actual yet is kept until it is overdue by
    /// as long as it looked ahead, so that a long horizon or lag never expires.
    #[inline(never)]
    pub fn expire(&mut self, plan: &Plan, cutoff: i64) -> Result<()> {
        let next_sweep = (self.issues + 1).next_multiple_of(sweep_interval(plan));
        let Self { ensemble, counts, closed_span, .. } = self;
        Ok(self.open.expire(self.issues, |round: &mut Open, ticket| {
            let is_overdue =
                cutoff.saturating_sub(round.due) >= round.due.saturating_sub(round.cutoff).max(0);
            if !round.is_answered && !is_overdue {
                round.deadline = next_sweep;
                return Ok(());
            }
            counts.expired += u64::from(!round.is_answered);
            widen(closed_span, round.target);
            round.ticket = None;
            ensemble.close(ticket)
        })?)
    }

    /// The deadline of a round that starts waiting now. It is rounded up, so that lost rounds are
    /// swept up a few at a time.
    #[inline(always)]
    pub fn wait_deadline(&self, plan: &Plan) -> u64 {
        (self.issues + u64::from(plan.wait)).next_multiple_of(sweep_interval(plan))
    }

    /// Drops what is kept only for speed, as before saving.
    pub fn shrink(&mut self) {
        self.ensemble.shrink();
        self.open.shrink();
    }

    /// The scores and the certificate as they stand.
    pub fn result(&self, plan: &Plan) -> SeriesResult {
        let empty = Default::default();
        let board = self.ensemble.scoreboard().unwrap_or(&empty);
        let models: Vec<_> =
            self.models.iter().enumerate().map(|(slot, &id)| (id, board.model(slot))).collect();
        let excess = |tally: Tally| tally.ours - tally.theirs;
        let rivals = models.iter().enumerate().filter(|(_, (id, tally))| {
            tally.rows > 0.0 && plan.against.is_none_or(|wanted| wanted == *id as usize)
        });
        // A model that skipped most rows would show the least excess, and prove the least.
        let most_rows = rivals.clone().map(|(_, (_, tally))| tally.rows).fold(0.0, f64::max);
        let is_serious = |tally: Tally| 2.0 * tally.rows >= most_rows || excess(tally) > 0.0;
        let best = rivals.filter(|(_, (_, tally))| is_serious(*tally)).rev();
        let best = best.max_by(|(_, a), (_, b)| excess(a.1).total_cmp(&excess(b.1)));
        let certificate = best.and_then(|(slot, &(model, tally))| {
            let guarantee = self.ensemble.guarantee(slot)?;
            // The three can be equal in exact arithmetic, and rounding must not reverse them.
            let rounding = 1e-9 * (tally.ours.abs() + tally.theirs.abs());
            let at_least = |value: f64, floor: f64| {
                if value >= floor - rounding { value.max(floor) } else { value }
            };
            let regret = at_least(guarantee.regret, excess(tally)) + 0.0;
            let bound = guarantee.bound.map(|bound| at_least(bound, regret));
            Some(SeriesCertificate { model, tally, excess_loss: excess(tally), regret, bound })
        });
        SeriesResult {
            counts: self.counts,
            averages: [board.mean, board.median],
            models,
            coverages: board.coverages.clone(),
            certificate,
            period: self.calendar.labelled(),
            outstanding: self.open.unanswered().count(),
            cutoff: self.cutoff(),
            latest_weights: self.latest.0.clone(),
            latest_correction: self.latest.1,
            trace: Vec::new(),
        }
    }
}

fn sweep_interval(plan: &Plan) -> u64 {
    u64::from(plan.wait / 32) + 1
}

fn widen(span: &mut Option<(i64, i64)>, target: i64) {
    let (first, last) = span.unwrap_or((target, target));
    *span = Some((first.min(target), last.max(target)));
}
