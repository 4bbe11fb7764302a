//! Losses and counts, added up over stretches of time and by step ahead.

use belated::Loss;
use belated::ensemble::{Tally, averages, is_present};

use super::past::Played;
use super::sample::{MEAN, MEDIAN, MIX, MODELS, Sample};
use crate::JobLoss;
use crate::input::Actual;

/// Later steps ahead are counted with the last of these.
pub(super) const MAX_STEPS: usize = 400;

/// The totals of some rounds.
#[derive(Clone, Debug)]
pub(super) struct Entry {
    /// Against each rival.
    pub tallies: Vec<Tally>,
    /// How many levels each rival forecast, whether or not they have an actual.
    pub given: Vec<f64>,
    pub rounds: f64,
    pub answered: f64,
    pub revised: f64,
    /// The size of the revisions, from first to latest, and of the latest values that they led to.
    pub revisions: [f64; 2],
}

impl Entry {
    pub fn new(rivals: usize) -> Self {
        Self {
            tallies: vec![Tally::default(); rivals],
            given: vec![0.0; rivals],
            rounds: 0.0,
            answered: 0.0,
            revised: 0.0,
            revisions: [0.0; 2],
        }
    }

    pub fn add(&mut self, other: &Self) {
        self.tallies.iter_mut().zip(&other.tallies).for_each(|(own, &more)| *own += more);
        self.given.iter_mut().zip(&other.given).for_each(|(own, more)| *own += more);
        self.revisions.iter_mut().zip(other.revisions).for_each(|(own, more)| *own += more);
        self.rounds += other.rounds;
        self.answered += other.answered;
        self.revised += other.revised;
    }

    pub fn clear(&mut self) {
        self.tallies.fill(Tally::default());
        self.given.fill(0.0);
        (self.rounds, self.answered, self.revised, self.revisions) = Default::default();
    }
}

/// An entry for each stretch of issue times.
#[derive(Clone, Debug)]
pub(super) struct Ledger {
    /// Where each stretch ends. The last takes whatever is later.
    pub times: Vec<i64>,
    pub entries: Vec<Entry>,
}

impl Ledger {
    pub fn new(times: Vec<i64>, rivals: usize) -> Self {
        Self { entries: vec![Entry::new(rivals); times.len()], times }
    }

    /// The end of the stretch that holds `time`.
    pub fn end(&self, time: i64) -> i64 {
        self.times.get(self.times.partition_point(|&end| end < time)).copied().unwrap_or(i64::MAX)
    }

    pub fn add(&mut self, time: i64, entry: &Entry) {
        let at = self.times.partition_point(|&end| end < time).min(self.times.len().max(1) - 1);
        self.entries.get_mut(at).into_iter().for_each(|own| own.add(entry));
    }

    pub fn total(&self, rivals: usize) -> Entry {
        let mut total = Entry::new(rivals);
        self.entries.iter().for_each(|entry| total.add(entry));
        total
    }

    /// The loss saved against a rival up to the end of each stretch; NaN before its first score.
    pub fn saved(&self, rival: usize) -> impl Iterator<Item = f64> {
        self.entries.iter().scan(Tally::default(), move |sum, entry| {
            *sum += entry.tallies[rival];
            Some(if sum.rows > 0.0 { sum.theirs - sum.ours } else { f64::NAN })
        })
    }
}

/// Against the mean, the median and the best model, for each step ahead.
pub(super) type Steps = Vec<[Tally; 3]>;
pub(super) const STEP_RIVALS: [usize; 3] = [MEAN, MEDIAN, MODELS];

/// Scores rounds as the ensemble's own scoreboard did.
pub(super) struct Scorer<'a> {
    loss: &'a JobLoss,
    sample: &'a Sample<'a>,
    pub steps: Steps,
    /// One level's forecasts by model and by rival, and the rivals' losses.
    inputs: Vec<f64>,
    forecasts: Vec<f64>,
    losses: Vec<f64>,
    scratch: Vec<f64>,
}

impl<'a> Scorer<'a> {
    pub fn new(loss: &'a JobLoss, sample: &'a Sample<'a>) -> Self {
        let (forecasts, losses) = (vec![0.0; sample.rivals()], vec![0.0; sample.rivals()]);
        Self { loss, sample, steps: vec![], inputs: vec![], forecasts, losses, scratch: vec![] }
    }

    /// Adds a round to `entry`, given the `versions` of its actual and the weights of the best mix.
    #[inline]
    pub fn score(
        &mut self,
        round: &Played<&[f64]>,
        versions: &[Actual],
        mix: &[(u32, f64)],
        entry: &mut Entry,
    ) {
        entry.rounds += 1.0;
        if let (Some(first), Some(last)) = (versions.first(), versions.last()) {
            entry.answered += 1.0;
            if versions.iter().any(|version| version.value != last.value) {
                entry.revised += 1.0;
                entry.revisions[0] += (last.value - first.value).abs();
                entry.revisions[1] += last.value.abs();
            }
        }
        let actual = versions.last().map(|it| it.value).filter(|&it| self.loss.scores(it));
        let step = round.step.min(MAX_STEPS - 1);
        self.steps.resize(self.steps.len().max(step + 1), Default::default());
        let inputs = round.inputs.chunks(round.inputs.len() / round.levels.len());
        for (index, (inputs, &ours)) in inputs.zip(round.ours()).enumerate() {
            if !self.gather(inputs, mix) {
                continue;
            }
            let given = entry.given.iter_mut().zip(&self.forecasts);
            given.for_each(|(count, forecast)| *count += f64::from(!forecast.is_nan()));
            let Some(actual) = actual else { continue };
            let (level, rows) = (round.levels[index], round.weight(index));
            let ours = rows * self.loss.value(ours, actual, level);
            self.loss.values(&self.forecasts, actual, level, &mut self.losses);
            let tally = |forecast: f64, loss: f64| match forecast.is_nan() {
                true => Tally::default(),
                false => Tally { rows, theirs: rows * loss, ours },
            };
            let rivals = entry.tallies.iter_mut().zip(&self.forecasts).zip(&self.losses);
            rivals.for_each(|((total, &forecast), &loss)| *total += tally(forecast, loss));
            for (total, rival) in self.steps[step].iter_mut().zip(STEP_RIVALS) {
                *total += tally(self.forecasts[rival], self.losses[rival]);
            }
        }
    }

    /// Works out every rival's forecast at one level, unless no model has one.
    #[inline]
    fn gather(&mut self, given: &[f64], mix: &[(u32, f64)]) -> bool {
        let Self { inputs, forecasts, .. } = self;
        inputs.clear();
        inputs.extend(given.iter().map(|&it| if is_present(it) { it } else { f64::NAN }));
        let Some([mean, median]) = averages(inputs, &mut self.scratch) else { return false };
        let part = |&(model, weight): &(u32, f64)| {
            weight * Some(inputs[model as usize]).filter(|it| !it.is_nan()).unwrap_or(mean)
        };
        (forecasts[MEAN], forecasts[MEDIAN]) = (mean, median);
        forecasts[MIX] = if mix.is_empty() { f64::NAN } else { mix.iter().map(part).sum() };
        let models = forecasts[MODELS..].iter_mut().zip(&self.sample.models);
        models.for_each(|(forecast, model)| *forecast = inputs[model.number]);
        true
    }
}
