//! A whole array of gradients, under a known delay, in one call.

use serde::Serialize;

use crate::error::{check_length, check_vector};
use crate::optimistic::Optimistic;
use crate::{Certificate, Context, Error, Learner, Result, Ticket};

/// When gradients arrive. A delay of `n` delivers a round's gradient after `n` further plays; those
/// that are due together arrive oldest first.
#[derive(Clone, Copy, Debug)]
pub enum Delay<'a> {
    /// The same for every round.
    Constant(usize),
    /// One for each round; `None` for a gradient that never arrives.
    PerRound(&'a [Option<usize>]),
}

impl Delay<'_> {
    /// The pairs of the round after whose play a gradient arrives and that gradient's round, both
    /// from 0, in the order of delivery.
    pub(crate) fn arrivals(self, rounds: usize) -> Result<Vec<(usize, usize)>> {
        let due = |round: usize, delay: usize| (round.saturating_add(delay), round);
        Ok(match self {
            Self::Constant(delay) => (0..rounds).map(|round| due(round, delay)).collect(),
            Self::PerRound(delays) => {
                check_length("list of delays", delays.len(), rounds)?;
                let known = delays.iter().enumerate();
                let mut arrivals: Vec<_> =
                    known.filter_map(|(round, delay)| Some(due(round, (*delay)?))).collect();
                arrivals.sort_by_key(|&(due, _)| due);
                arrivals
            }
        })
    }
}

/// What a [`replay`] may be given besides gradients and delays. Arrays hold one row a round.
#[derive(Clone, Copy, Debug, Default)]
pub struct ReplayOptions<'a> {
    /// Each round's [`Context::hint`].
    pub hints: Option<&'a [f64]>,
    /// Each round's [`Context::confidence`].
    pub confidences: Option<&'a [f64]>,
    /// The comparator of the certificates; the best one at each moment unless given.
    pub comparator: Option<&'a [f64]>,
    /// At how many evenly spaced rounds, at most, to record the regret and its bounds.
    pub checkpoints: usize,
    /// Leaves [`Replay::plays`] empty.
    pub discard_plays: bool,
}

/// The result of a [`replay`].
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Replay {
    /// One row for each round.
    pub plays: Vec<f64>,
    /// The certificate once everything that ever arrives has arrived.
    pub certificate: Certificate,
    /// The checkpoints. The last agrees with `certificate`.
    pub curve: Vec<Checkpoint>,
    /// The rounds whose gradient never arrived. They are still open.
    pub lost: Vec<Ticket>,
}

/// The regret and its bounds at one moment, over the gradients that had arrived.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Checkpoint {
    /// How many rounds of the replay had been played.
    pub round: usize,
    /// [`Certificate::regret`].
    pub regret: f64,
    /// [`Certificate::bound`].
    pub bound: Option<f64>,
    /// [`Certificate::measured`].
    pub measured: Option<f64>,
}

/// Plays one round for each row of `gradients`, delivering each gradient after its delay. Those still
/// on their way after the last play are then delivered in order.
///
/// The result is that of calling [`Learner::play_with`] and [`Learner::feedback`] by hand. All input
/// is checked first, so a refused call leaves the learner as it was.
///
/// ```
/// use belated::{Algorithm, Delay, Recipe, ReplayOptions, replay};
///
/// let mut learner = Recipe::new(Algorithm::DormPlus, 2).build()?;
/// let gradients = [0.0, 1.0].repeat(100);
/// let run = replay(&mut learner, &gradients, Delay::Constant(3), &ReplayOptions::default())?;
/// // Four even plays before the first gradient is in, and the better expert from then on.
/// assert_eq!(run.certificate.regret, 2.0);
/// assert_eq!(run.plays[8..10], [1.0, 0.0]);
/// # Ok::<(), belated::Error>(())
/// ```
pub fn replay<L: Optimistic>(
    learner: &mut Learner<L>,
    gradients: &[f64],
    delay: Delay,
    options: &ReplayOptions,
) -> Result<Replay> {
    replay_watched(learner, gradients, delay, options, |_| true)
}

/// As [`replay`], telling `watch` now and then how many more rounds are done. Once it returns false,
/// the learner stays where it has got to and the call fails with [`Error::Cancelled`].
pub fn replay_watched<L: Optimistic>(
    learner: &mut Learner<L>,
    gradients: &[f64],
    delay: Delay,
    options: &ReplayOptions,
    watch: impl Fn(usize) -> bool,
) -> Result<Replay> {
    const WATCHED_ROUNDS: usize = 64;
    let dim = learner.dim();
    let rounds = check_rows("gradient", gradients, dim)?;
    let context = |round: usize| Context {
        hint: options.hints.map(|hints| row(hints, dim, round)),
        confidence: options.confidences.map(|confidences| row(confidences, dim, round)),
    };
    for (name, rows) in
        [("array of hints", options.hints), ("array of confidences", options.confidences)]
    {
        rows.map_or(Ok(()), |rows| check_length(name, rows.len(), gradients.len()))?;
    }
    for round in 0..rounds {
        learner.check(context(round)).map_err(|error| error.in_row(round))?;
    }
    learner.check_comparator(options.comparator)?;
    let mut arrivals = delay.arrivals(rounds)?.into_iter().peekable();

    let mut plays = Vec::with_capacity(if options.discard_plays { 0 } else { gradients.len() });
    let (mut tickets, mut curve) = (Vec::with_capacity(rounds), Vec::new());
    let checkpoints = options.checkpoints.min(rounds) as u128;
    for round in 0..rounds {
        if (round + 1) % WATCHED_ROUNDS == 0 && !watch(WATCHED_ROUNDS) {
            return Err(Error::Cancelled);
        }
        let (ticket, play) = learner.play_checked(context(round));
        tickets.push(ticket);
        if !options.discard_plays {
            plays.extend_from_slice(play);
        }
        let now = if round + 1 == rounds { usize::MAX } else { round };
        while let Some((_, played)) = arrivals.next_if(|&(due, _)| due <= now) {
            learner.feedback_checked(tickets[played], row(gradients, dim, played))?;
        }
        if (round as u128 + 1) * checkpoints >= (curve.len() as u128 + 1) * rounds as u128 {
            let Certificate { regret, bound, measured, .. } =
                learner.certify(options.comparator)?;
            curve.push(Checkpoint { round: round + 1, regret, bound, measured });
        }
    }
    let lost = tickets.into_iter().filter(|&ticket| learner.is_open(ticket)).collect();
    Ok(Replay { plays, certificate: learner.certify(options.comparator)?, curve, lost })
}

#[inline]
pub(crate) fn row(rows: &[f64], dim: usize, index: usize) -> &[f64] {
    &rows[index * dim..][..dim]
}

/// Checks an array of vectors, and counts them.
pub(crate) fn check_rows(name: &'static str, rows: &[f64], dim: usize) -> Result<usize> {
    // One pass over all of it is far quicker than one for each short row.
    if !rows.len().is_multiple_of(dim) || check_vector(name, rows, rows.len()).is_err() {
        for (index, row) in rows.chunks(dim).enumerate() {
            check_vector(name, row, dim).map_err(|error: Error| error.in_row(index))?;
        }
    }
    Ok(rows.len() / dim)
}
