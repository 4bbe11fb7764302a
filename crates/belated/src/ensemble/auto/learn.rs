//! What `auto` learns from an actual.
//!
//! Every lesson is a sum over rounds, so a revision adds the new actual's lesson and takes back the
//! old one's. Only the scales and the clock are left as the first actual made them.

use serde::{Deserialize, Serialize};

use super::{Auto, Notes, QUICK, Stages, own_weight, widened};
use crate::ensemble::blend::Scratch;
use crate::ensemble::round::{Issued, Level, News, Size};
use crate::kernel::{self, Cpu, inlined, larger, sweep, within};
use crate::loss::Scorer;
use crate::{ErrorShape, Loss};

/// An actual further from the median than this many typical errors or spreads, and twice as far as
/// any before it, is learned from as if it were only that far.
const WILD: f64 = 10.0;
/// No entry of a round's signal for the pool is larger than this.
const SIGNAL_LIMIT: f64 = 10.0;
/// Under pinball loss, smaller errors than this many typical ones weigh no more than that.
const ERROR_FLOOR: f64 = 0.05;

/// The terms on which a round is learned from.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct Terms {
    /// Whether the round has been counted as an arrival.
    has_arrived: bool,
    /// How far from the median its actual is believed.
    reach: f64,
    /// The usual loss of the median and of a model, and a model's typical error, this round included.
    median_loss: f64,
    model_loss: f64,
    model_error: f64,
    /// The clock at its arrival.
    faded: f64,
    deliveries: f64,
}

/// The size of an error whose squared or pinball loss is `loss`.
#[inline(always)]
pub(super) fn error_size(loss: f64, is_squared: bool) -> f64 {
    if is_squared { loss.sqrt() } else { 2.0 * loss }
}

/// One version of a round's actual.
#[derive(Clone, Copy)]
struct Version {
    actual: f64,
    /// The actual, moved within reach of the median.
    believed: f64,
    /// 1 to learn it, or -1 to take it back.
    sign: f64,
    /// How many of the round's levels have a forecast, and their total weight.
    levels: f64,
    weight: f64,
}

/// The guard's members at one level, with its weights.
struct Mixture<'a> {
    clipped: &'a [f64],
    guard: &'a [f64],
    own_weight: f64,
    stages: &'a Stages,
}

impl Mixture<'_> {
    /// Writes each model's loss, and returns the offered forecast's, the guard's weighted mean of all
    /// those, and the models' plain mean.
    #[inline(always)]
    fn losses(&self, cpu: Cpu, scorer: &Scorer<impl Loss>, losses: &mut [f64]) -> [f64; 3] {
        let &Self { clipped, guard, own_weight, stages } = self;
        scorer.values(cpu, clipped, losses);
        let [mixed, all] = sweep!(on(cpu) read(clipped, guard) write(losses) {
            losses = where_present(clipped, losses);
            let mixed = guard * losses;
        } sum(mixed, losses));
        let own = scorer.value(stages.offered);
        [own, (own_weight * own + mixed) / (own_weight + stages.guard_weight), all / stages.present]
    }
}

impl Auto {
    /// Learns from the news, and writes the guard's signal to `scratch.signal`.
    #[inline(always)]
    pub(super) fn take_in(
        &mut self,
        loss: &impl Loss,
        size: Size,
        issued: &Issued,
        notes: &mut Notes,
        news: News,
        scratch: &mut Scratch,
    ) {
        kernel::zeros(&mut scratch.signal, size.joined + 1);
        notes.terms.has_arrived &= news.previous().is_some();
        let (mut levels, mut weight) = (0.0, 0.0);
        for index in 0..size.levels {
            let Some(level) = issued.answer(index) else { continue };
            (levels, weight) = (levels + 1.0, weight + level.weight);
        }
        if weight == 0.0 {
            return;
        }
        let median = notes.stages[notes.centre(size)].median;
        news.each(
            loss,
            inlined!(|actual: f64, sign| {
                let is_new = !std::mem::replace(&mut notes.terms.has_arrived, true);
                if is_new {
                    notes.terms.reach = self.reach(loss, size, issued, notes);
                }
                let believed =
                    within(actual, median - notes.terms.reach, median + notes.terms.reach);
                let version = Version { actual, believed, sign, levels, weight };
                let model_loss =
                    self.score_models(loss, size, issued, notes, version, scratch) / levels;
                if is_new {
                    self.count_arrival(loss, size, issued, notes, version, model_loss);
                    self.rivals.row_weight.add(weight / levels, 1.0);
                } else {
                    self.clock.unfitted = f64::MAX;
                }
                if sign > 0.0 {
                    self.seen = widened(self.seen, actual);
                    self.largest_actual = larger(self.largest_actual, believed.abs());
                }
                self.teach_series(loss, size, issued, notes, version, is_new);
                if self.teaches && notes.terms.median_loss > 0.0 {
                    self.teach_pool(loss, size, issued, notes, version, &mut scratch.values);
                }
            }),
        );
    }

    #[inline(always)]
    fn reach(&self, loss: &impl Loss, size: Size, issued: &Issued, notes: &Notes) -> f64 {
        let level = issued.levels[notes.centre(size)].level;
        let typical = match self.scales.model_error {
            // Before any error is known, the forecasts' own size has to do.
            0.0 if loss.shape(level).is_some() => {
                10.0 * notes.stages[notes.centre(size)].median.abs()
            }
            error => error,
        };
        if typical > 0.0 {
            larger(WILD * larger(notes.spread, typical), 2.0 * self.scales.worst_error)
        } else {
            f64::MAX
        }
    }

    /// Adds each member's loss less the mixture's to the guard's signal, and each model's less the
    /// models' mean to its record. Returns that mean, summed over the levels.
    #[inline(always)]
    fn score_models(
        &mut self,
        loss: &impl Loss,
        size: Size,
        issued: &Issued,
        notes: &Notes,
        version: Version,
        scratch: &mut Scratch,
    ) -> f64 {
        let play = &issued.record.round.play;
        let (own_weight, guard) = (own_weight(play), &play[1..size.models + 1]);
        let Scratch { values: raw_losses, more: losses, signal, .. } = scratch;
        let losses = kernel::resize(losses, size.models);
        let mut total_mean = 0.0;
        for index in 0..size.levels {
            let Some(&Level { level, weight, .. }) = issued.answer(index) else { continue };
            let (stages, clipped, weight) =
                (&notes.stages[index], &issued.notes[size.span(index)], version.sign * weight);
            let mixture = Mixture { clipped, guard, own_weight, stages };
            let [own, mixed, mean] =
                mixture.losses(size.cpu, &Scorer::new(loss, version.believed, level), losses);
            total_mean += mean;
            signal[0] += weight * (own - mixed);
            let (signal, excess) = (&mut signal[1..], &mut self.rivals.excess);
            sweep!(on(size.cpu) read(clipped, losses) write(signal, excess) with(weight, mixed, mean) {
                let weight = where_present(clipped, weight);
                signal += weight * (losses - mixed);
                excess += weight * (losses - mean);
            });

            if stages.is_clipped || version.believed != version.actual {
                // The certificate speaks of the forecasts and the actual as they were given.
                let raw_losses = kernel::resize(raw_losses, size.models);
                let given = Scorer::new(loss, version.actual, level);
                let is_believed = version.believed == version.actual;
                let more = if is_believed {
                    0.0
                } else {
                    mixture.losses(Cpu::ANY, &given, raw_losses)[1] - mixed
                };
                given.values(size.cpu, &issued.forecasts[size.span(index)], raw_losses);
                let costs = &mut self.clipping_costs;
                sweep!(on(size.cpu) read(clipped, losses, raw_losses) write(costs) with(weight, more) {
                    costs += where_present(clipped, weight * (more + (losses - raw_losses)));
                });
            }
        }
        total_mean
    }

    /// Moves the scales and the clock, and fixes the round's terms.
    #[inline(always)]
    fn count_arrival(
        &mut self,
        loss: &impl Loss,
        size: Size,
        issued: &Issued,
        notes: &mut Notes,
        Version { believed: actual, levels, .. }: Version,
        model_loss: f64,
    ) {
        let (mut median_loss, mut median_error) = (0.0, 0.0);
        for index in 0..size.levels {
            let Some(&Level { level, .. }) = issued.answer(index) else { continue };
            let median = notes.stages[index].median;
            median_loss += Scorer::new(loss, actual, level).value(median);
            median_error +=
                loss.shape(level).unwrap_or(ErrorShape::Pinball(0.5)).value(actual - median);
        }
        let Self { scales, clock, .. } = self;
        scales.median_loss.add_size(median_loss / levels);
        scales.median_error.add_size(median_error / levels);
        scales.model_loss.add_size(model_loss);
        scales.worst_error =
            larger(scales.worst_error, (actual - notes.stages[notes.centre(size)].median).abs());
        clock.arrived += 1.0;
        clock.ages += clock.issues - notes.issue + 1.0;
        clock.rounds += 1.0;
        clock.unfitted += 1.0;
        let (model_loss, level) =
            (scales.model_loss.value(), issued.levels[notes.centre(size)].level);
        scales.model_error = match loss.shape(level) {
            Some(shape) => {
                let factor = shape.value(-1.0) / Scorer::new(loss, 0.0, level).value(1.0);
                error_size(model_loss * factor, shape == ErrorShape::Squared)
            }
            None => 0.0,
        };
        notes.terms = Terms {
            median_loss: scales.median_loss.value(),
            model_loss,
            model_error: scales.model_error,
            faded: clock.faded,
            deliveries: clock.deliveries,
            ..notes.terms
        };
    }

    /// Teaches the correction and the rivals.
    #[inline(always)]
    fn teach_series(
        &mut self,
        loss: &impl Loss,
        size: Size,
        issued: &Issued,
        notes: &Notes,
        version: Version,
        is_new: bool,
    ) {
        let (Version { believed: actual, sign, levels, .. }, terms) = (version, notes.terms);
        // What fading has left of the round since it arrived.
        let (left, quickly_left) = match is_new {
            true => (sign, sign),
            false => (
                sign * libm::exp(terms.faded - self.clock.faded),
                sign * libm::pow(QUICK, self.clock.deliveries - terms.deliveries),
            ),
        };
        let error = actual - notes.stages[notes.centre(size)].blend;
        self.correction.remember(
            issued.record.round.number,
            is_new,
            actual,
            error,
            (left, quickly_left),
        );
        if terms.model_loss < 1e-250 {
            return;
        }
        // Errors are larger than usual when the models disagree more than usual.
        let expected = terms.model_error * (0.5 + 0.5 * notes.relative_spread);
        let (per_loss, mut sums) = (1.0 / terms.model_loss, [0.0; 3]);
        for index in 0..size.levels {
            let Some(&Level { level, weight, .. }) = issued.answer(index) else { continue };
            let (Stages { median, blend, corrected, leaders, .. }, shape) =
                (notes.stages[index], loss.shape(level));
            let scorer = Scorer::new(loss, actual, level);
            let score = inlined!(|forecast| scorer.value(forecast) * per_loss);
            let losses = [score(corrected), score(leaders), score(median)];
            let is_hit = median == actual && matches!(shape, Some(ErrorShape::Pinball(_)));
            self.rivals.observe(losses, is_hit, left * weight);
            if let Some(shape) = shape.filter(|_| expected > 1e-120) {
                let (target, share) = shape.least_squares(actual - blend, ERROR_FLOOR * expected);
                let weight = weight * share;
                sums = [
                    sums[0] + weight,
                    sums[1] + weight * target,
                    sums[2] + weight * target * target,
                ];
            }
        }
        if sums[0] > 0.0 {
            let factor = left / (expected * expected * levels);
            self.correction.observe(
                size.cpu,
                &notes.features,
                [sums[0] * factor, sums[1] * factor, sums[2] * factor],
            );
        }
    }

    /// Adds the pooled mean's linearised regrets to the lesson, in units of the median's loss.
    #[inline(always)]
    fn teach_pool(
        &mut self,
        loss: &impl Loss,
        size: Size,
        issued: &Issued,
        notes: &Notes,
        version: Version,
        signal: &mut Vec<f64>,
    ) {
        let Version { levels, weight: total_weight, .. } = version;
        let signal = kernel::zeros(signal, size.models);
        let mut largest = 0.0;
        for index in 0..size.levels {
            let Some(&Level { level, weight, .. }) = issued.answer(index) else { continue };
            let (pooled, clipped, signal) =
                (notes.stages[index].pooled, &issued.notes[size.span(index)], &mut *signal);
            let slope =
                Scorer::new(loss, version.believed, level).slope(pooled) * (weight / total_weight);
            [largest] = sweep!(on(size.cpu) read(clipped) write(signal) with(slope, pooled) {
                signal += where_present(clipped, slope * (clipped - pooled));
                let size = signal.abs();
            } max(size));
        }
        let unit = larger(larger(notes.terms.median_loss, 1e-280), largest * (1.0 / SIGNAL_LIMIT));
        let (lesson, factor) = (&mut self.lesson, version.sign * total_weight / (levels * unit));
        sweep!(on(size.cpu) read(signal) write(lesson) with(factor) { lesson += factor * signal; });
        self.has_lesson = true;
    }
}
