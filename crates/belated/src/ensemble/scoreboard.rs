//! The losses of an ensemble and its rivals, on the same rows.

use serde::{Deserialize, Serialize};

use super::blend::Scratch;
use super::round::{Interval, Issued, Level, News, Size};
use crate::Loss;
use crate::kernel::order::{count_and_sum, median};
use crate::kernel::{self, Cpu, inlined, sweep};
use crate::loss::Scorer;

/// A rival's total loss and the ensemble's, over the rows where both have a forecast.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tally {
    /// The number of rows, or the sum of their weights.
    pub rows: f64,
    /// The rival's loss.
    pub theirs: f64,
    /// The ensemble's loss.
    pub ours: f64,
}

impl std::ops::AddAssign for Tally {
    #[inline(always)]
    fn add_assign(&mut self, other: Self) {
        self.rows += other.rows;
        self.theirs += other.theirs;
        self.ours += other.ours;
    }
}

/// How intervals of one nominal coverage have done, as they were issued.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Coverage {
    /// The share of actuals that they should hold.
    pub nominal: f64,
    /// How many have an actual.
    pub intervals: f64,
    /// How many hold their actual.
    pub hits: f64,
    /// The sum of their widths.
    pub width: f64,
}

impl Coverage {
    /// Adds this to the entry of its nominal coverage in a sorted list.
    pub fn add_to(self, list: &mut Vec<Self>) {
        let at = list.partition_point(|entry| entry.nominal < self.nominal - SAME_LEVEL);
        match list.get_mut(at).filter(|entry| entry.nominal <= self.nominal + SAME_LEVEL) {
            Some(entry) => {
                entry.intervals += self.intervals;
                entry.hits += self.hits;
                entry.width += self.width;
            }
            None => list.insert(at, self),
        }
    }
}

const SAME_LEVEL: f64 = 1e-10;

/// Running totals against the latest actuals.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Scoreboard {
    /// Against the mean of the models.
    pub mean: Tally,
    /// Against the median of the models.
    pub median: Tally,
    /// Of tracked or borrowed intervals, and of those between levels that mirror each other.
    pub coverages: Vec<Coverage>,
    rows: Vec<f64>,
    theirs: Vec<f64>,
    ours: Vec<f64>,
}

impl Scoreboard {
    pub(super) fn grow(&mut self, models: usize) {
        for totals in [&mut self.rows, &mut self.theirs, &mut self.ours] {
            totals.resize(models, 0.0);
        }
    }

    /// Against the model in this position.
    pub fn model(&self, model: usize) -> Tally {
        let tally = |&rows| Tally { rows, theirs: self.theirs[model], ours: self.ours[model] };
        self.rows.get(model).map(tally).unwrap_or_default()
    }

    #[inline(always)]
    pub(super) fn record(
        &mut self,
        loss: &impl Loss,
        size: Size,
        issued: &Issued,
        news: News,
        scratch: &mut Scratch,
    ) {
        news.each(
            loss,
            inlined!(|actual, sign| {
                for index in 0..size.levels {
                    let Some(level) = issued.answer(index) else { continue };
                    let inputs = &issued.forecasts[size.span(index)];
                    let scorer = Scorer::new(loss, actual, level.level);
                    self.record_level(size.cpu, &scorer, level, inputs, sign, scratch);
                }
                if size.levels > 1 || !issued.intervals.is_empty() {
                    self.record_intervals(issued, actual, sign);
                }
            }),
        );
    }

    #[inline(never)]
    fn record_intervals(&mut self, issued: &Issued, actual: f64, sign: f64) {
        for Interval { coverage, low, high } in
            issued.intervals.iter().copied().chain(mirrored(issued))
        {
            let (hits, width) =
                (sign * f64::from(low <= actual && actual <= high), sign * (high - low));
            Coverage { nominal: coverage, intervals: sign, hits, width }
                .add_to(&mut self.coverages);
        }
    }

    #[inline(always)]
    fn record_level(
        &mut self,
        cpu: Cpu,
        scorer: &Scorer<impl Loss>,
        level: &Level,
        inputs: &[f64],
        sign: f64,
        scratch: &mut Scratch,
    ) {
        let weight = sign * level.weight;
        let score = inlined!(|forecast| weight * scorer.value(forecast));
        let own = score(level.forecast);
        let losses = kernel::resize(&mut scratch.more, inputs.len());
        scorer.values(cpu, inputs, losses);
        let Self { rows, theirs, ours, .. } = &mut *self;
        let one = 1.0;
        let [count, sum] = sweep!(on(cpu) read(inputs, losses) write(rows, theirs, ours) with(weight, own, one) {
            rows += where_present(inputs, weight);
            theirs += where_present(inputs, weight * losses);
            ours += where_present(inputs, own);
            let (count, sum) = (where_present(inputs, one), where_present(inputs, inputs));
        } sum(count, sum));
        let middle = if level.median.is_nan() {
            median(cpu, inputs, count, &mut scratch.values)
        } else {
            level.median
        };
        self.mean += Tally { rows: weight, theirs: score(sum / count), ours: own };
        self.median += Tally { rows: weight, theirs: score(middle), ours: own };
    }
}

/// The mean and the median of the forecasts that are not NaN, as a [`Scoreboard`] takes them.
pub fn averages(forecasts: &[f64], scratch: &mut Vec<f64>) -> Option<[f64; 2]> {
    let (count, sum) = count_and_sum(Cpu::ANY, forecasts);
    (count > 0.0).then(|| [sum / count, median(Cpu::ANY, forecasts, count, scratch)])
}

/// The intervals between the levels `q` and `1 - q` of a round.
#[inline]
fn mirrored(issued: &Issued) -> impl Iterator<Item = Interval> {
    let levels = &issued.levels[..];
    levels.iter().take_while(|low| low.level < 0.5).filter_map(|low| {
        let high =
            levels.get(levels.partition_point(|it| it.level < 1.0 - low.level - SAME_LEVEL))?;
        let is_pair =
            high.level + low.level <= 1.0 + SAME_LEVEL && !(high.forecast - low.forecast).is_nan();
        is_pair.then_some(Interval {
            coverage: 1.0 - 2.0 * low.level,
            low: low.forecast,
            high: high.forecast,
        })
    })
}
