//! `auto`'s forecast, and its account in weights.

use super::{Auto, Notes, SLOW, Stages, own_weight, widened};
use crate::ensemble::blend::Scratch;
use crate::ensemble::round::{Issued, MAX_VALUE, Size};
use crate::ensemble::weighted::awake_weights;
use crate::kernel::order::{Between, count_and_sum, median, middle, weighted_median};
use crate::kernel::{self, Cpu, larger, normal_quantile, smaller, sweep, within};
use crate::{ErrorShape, Loss};

/// A forecast is clipped to this many median absolute deviations from the median, or this many
/// typical errors, whichever is more. A model with all of the series' own weight gets further.
const CLIP_DEVIATIONS: f64 = 5.0;
const CLIP_ERRORS: f64 = 2.0;
const CLIP_LEADER: f64 = 10.0;
/// A forecast this many times further out than that is a fault, and is replaced by the median.
const FAULT: f64 = 20.0;
/// A forecast this many times larger than any actual is kept out of the median, which matters where
/// there are only two models.
const ABSURD: f64 = 1e9;
/// How much of the models' variance is added to the spread of the quantiles.
const WIDENING: f64 = 0.5;

impl Auto {
    #[inline(always)]
    pub(super) fn forecast(
        &mut self,
        loss: &impl Loss,
        given: &[f64],
        size: Size,
        issued: &mut Issued,
        notes: &mut Notes,
        scratch: &mut Scratch,
    ) {
        let shape = loss.shape(issued.levels[0].level);
        self.settle(shape == Some(ErrorShape::Squared));
        if issued.step == 0 {
            self.clock.issues += 1.0;
            self.scales.spread.fade(SLOW);
        }
        self.guard.play_on(size.cpu, size.models + 1, None, &mut issued.record);
        kernel::resize(&mut issued.notes, size.levels * size.models);
        kernel::resize(&mut notes.stages, size.levels);
        notes.issue = self.clock.issues;

        let Issued { levels, forecasts, notes: clipped, record, .. } = issued;
        let (own_weight, guard) =
            (own_weight(&record.round.play), &record.round.play[1..size.models + 1]);
        let (mut nearest, mut variance) = (f64::INFINITY, 0.0);
        for (index, (level, stages)) in
            levels[..size.levels].iter_mut().zip(&mut notes.stages[..size.levels]).enumerate()
        {
            let span = size.span(index);
            let (kept, clipped) = (&mut forecasts[span.clone()], &mut clipped[span.clone()]);
            let Some(blended) = self.blend(size.cpu, &given[span], kept, clipped, guard, scratch)
            else {
                continue;
            };
            // Until the guard has mixed, the play holds the models' part in it.
            (*stages, level.play) = (blended.stages, blended.guard_pull);
            level.median = if blended.is_median_of_all { stages.median } else { f64::NAN };
            self.seen = widened(self.seen, stages.median);
            if (level.level - 0.5).abs() < nearest {
                (nearest, variance, notes.centre) =
                    ((level.level - 0.5).abs(), blended.variance, index);
            }
        }
        if nearest.is_infinite() {
            return;
        }

        notes.spread = variance.sqrt();
        self.scales.spread.add(notes.spread, 1.0);
        let usual_spread = self.scales.spread.value();
        notes.relative_spread = if usual_spread > 0.0 { notes.spread / usual_spread } else { 1.0 };
        let centre = notes.stages[notes.centre(size)];
        notes.features = self.correction.features(issued.step, centre.blend, centre.leaders);
        let shift =
            if shape.is_some() { self.correction.predict(size.cpu, &notes.features) } else { 0.0 };
        notes.stages[..size.levels]
            .iter_mut()
            .for_each(|stages| stages.corrected = stages.blend + shift);
        if size.levels > 1 {
            self.widen(issued, notes, variance, &mut scratch.values);
        }

        let (least, greatest) = self.limits(size.levels == 1, loss.domain());
        let [_, to_leaders, to_median] = self.rivals.shares;
        for (level, stages) in
            issued.levels[..size.levels].iter_mut().zip(&mut notes.stages[..size.levels])
        {
            if level.play.is_nan() {
                continue;
            }
            let Stages { median, leaders, guard_weight, .. } = *stages;
            let corrected = within(stages.corrected, least, greatest);
            let offered =
                corrected + to_leaders * (leaders - corrected) + to_median * (median - corrected);
            (stages.corrected, stages.offered) = (corrected, offered);
            level.play = median
                + (own_weight * (offered - median) + level.play) / (own_weight + guard_weight);
            level.forecast = within(level.play, least, greatest);
            issued.moved |= level.forecast != level.play;
        }
    }

    /// A series that has never been negative is not forecast to be; likewise probabilities above 1.
    #[inline(always)]
    fn limits(&self, is_point: bool, (least, greatest): (f64, f64)) -> (f64, f64) {
        match self.seen {
            (0.0.., ..=1.0) if is_point => (larger(least, 0.0), smaller(greatest, 1.0)),
            (0.0.., _) => (larger(least, 0.0), greatest),
            _ => (least, greatest),
        }
    }

    /// Copies the forecasts without the absurd ones, and says whether the median is to be taken of
    /// those: it is unless all are absurd.
    #[cold]
    fn keep_sane(&self, inputs: &[f64], sane: &mut Vec<f64>) -> bool {
        let is_absurd = |forecast: f64| forecast.abs() > ABSURD * self.largest_actual;
        sane.clear();
        sane.extend(inputs.iter().map(|&it| if is_absurd(it) { f64::NAN } else { it }));
        self.largest_actual > 0.0 && sane.iter().any(|it| !it.is_nan())
    }

    /// The first stage at one level, if any model is present. Keeps the `given` forecasts, and
    /// writes the `clipped` ones.
    #[inline(always)]
    fn blend(
        &self,
        cpu: Cpu,
        given: &[f64],
        kept: &mut [f64],
        clipped: &mut [f64],
        guard: &[f64],
        scratch: &mut Scratch,
    ) -> Option<Blended> {
        let (one, absent, none) = (1.0, f64::NAN, f64::NEG_INFINITY);
        let [present, negated_low, high] = sweep!(on(cpu) read(given) write(kept) with(one, absent, none) {
            let is_present = given.abs().simd_le(MAX_VALUE);
            kept = is_present.select(given, absent);
            let count = only(is_present, one);
            let (negated, high) = (is_present.select(-given, none), is_present.select(given, none));
        } sum(count) max(negated, high));
        if present == 0.0 {
            return None;
        }
        let has_absurd =
            larger(high, negated_low) > ABSURD * self.largest_actual && self.largest_actual > 0.0;
        let sane = has_absurd && self.keep_sane(kept, &mut scratch.signal);
        let (voters, count) = match sane {
            true => (&scratch.signal[..kept.len()], count_and_sum(Cpu::ANY, &scratch.signal).0),
            false => (&*kept, present),
        };
        let centre = median(cpu, voters, count, &mut scratch.values);

        let error = self.scales.typical_error;
        let mut radius = CLIP_ERRORS * error;
        // Most rounds have nothing to clip by either measure, and need no second median.
        let farthest = larger(high - centre, centre + negated_low);
        if farthest > radius {
            let near = farthest * (1.0 / CLIP_DEVIATIONS);
            let [nearer] = sweep!(on(cpu) read(voters) write(clipped) with(centre, near, one) {
                clipped = (voters - centre).abs();
                let count = only(clipped.simd_lt(near), one);
            } sum(count));
            radius = match 2.0 * nearer < count {
                true => farthest,
                false => {
                    radius.max(CLIP_DEVIATIONS * median(cpu, clipped, count, &mut scratch.values))
                }
            };
        }

        let head_start = self.head_start;
        let (shared, own, awake) =
            (&self.shared, &self.rivals.weights, kernel::resize(&mut scratch.more, kept.len()));
        let [
            shared_weight,
            shared_pull,
            own_weight,
            own_pull,
            guard_weight,
            guard_pull,
            sum,
            squares,
            cut,
        ] = sweep!(on(cpu) read(kept, shared, own, guard) write(clipped, awake) with(centre, radius, error, head_start) {
                let distance = where_present(kept, kept - centre);
                let reach = radius.max(error * (own * CLIP_LEADER + CLIP_ERRORS));
                let is_fault = distance.abs().simd_gt(reach * FAULT);
                let pull = only(!is_fault, distance.max(-reach).min(reach));
                clipped = pull.simd_eq(distance).select(kept, centre + pull);
                awake = where_present(kept, shared + head_start);
                let (own, guard) = (where_present(kept, own), where_present(kept, guard));
                let (shared_pull, own_pull, guard_pull) = (awake * pull, own * pull, guard * pull);
                let (square, cut) = (pull * pull, (distance - pull).abs());
            } sum(awake, shared_pull, own, own_pull, guard, guard_pull, pull, square, cut));

        let pooled = centre + shared_pull / shared_weight;
        let robust = weighted_median(cpu, clipped, awake, shared_weight, &mut scratch.order);
        let blend = 0.5 * (pooled + robust.value());
        let (leaders, mean) = (centre + own_pull / own_weight, sum / present);
        let stages = Stages {
            median: centre,
            pooled,
            blend,
            leaders,
            guard_weight,
            present,
            is_clipped: cut > 0.0,
            ..Stages::default()
        };
        let variance = larger(squares / present - mean * mean, 0.0);
        Some(Blended { stages, guard_pull, variance, is_median_of_all: !sane })
    }

    /// Sorts the corrected quantiles and spreads them out: averaging quantiles loses the models'
    /// disagreement, which is uncertainty too.
    #[inline(never)]
    fn widen(&mut self, issued: &Issued, notes: &mut Notes, variance: f64, sorted: &mut Vec<f64>) {
        let levels = issued.levels.iter().map(|level| level.level);
        if !levels.clone().eq(self.normal.iter().map(|&(level, _)| level)) {
            self.normal = levels.map(|level| (level, normal_quantile(level))).collect();
        }
        sorted.clear();
        sorted.extend(issued.answered().map(|(index, _)| notes.stages[index].corrected));
        sorted.sort_unstable_by(f64::total_cmp);
        let centre =
            sorted[issued.answered().take_while(|(index, _)| *index < notes.centre).count()];
        for ((index, _), value) in issued.answered().zip(sorted) {
            let (distance, normal) =
                (*value - centre, self.normal[index].1 - self.normal[notes.centre].1);
            let wider = (distance * distance + WIDENING * normal * normal * variance).sqrt();
            notes.stages[index].corrected =
                centre + if index < notes.centre { -wider } else { wider };
        }
    }

    /// Adds each model's weight through all four stages. A clipped forecast is part its model's
    /// and part the median's.
    pub(super) fn account(
        &self,
        issued: &Issued,
        level: usize,
        stages: &Stages,
        weights: &mut [f64],
        scratch: &mut Scratch,
    ) {
        let (inputs, clipped, play) =
            (issued.inputs(level), Self::clipped(issued, level), &issued.record.round.play);
        let guard_total = own_weight(play) + stages.guard_weight;
        let [to_blend, to_leaders, mut to_median] =
            self.rivals.shares.map(|share| share * (1.0 - stages.guard_weight / guard_total));

        let part = &mut scratch.more;
        part.resize(inputs.len(), 0.0);
        awake_weights(&play[1..], inputs, part);
        kernel::add_scaled(weights, stages.guard_weight / guard_total, part);
        awake_weights(&self.rivals.weights, inputs, part);
        kernel::add_scaled(weights, to_leaders, part);
        let shared = &mut scratch.values;
        kernel::copy_into(shared, &self.shared);
        kernel::shift(shared, self.head_start);
        awake_weights(shared, inputs, part);
        kernel::add_scaled(weights, 0.5 * to_blend, part);
        let robust = weighted_median(Cpu::ANY, clipped, part, 1.0, &mut scratch.order);
        robust.credit(clipped, 0.5 * to_blend, weights);

        for ((weight, input), clipped) in weights.iter_mut().zip(inputs).zip(clipped) {
            if (input - clipped).abs() > 0.0 {
                let own = *weight * (clipped - stages.median) / (input - stages.median);
                to_median += std::mem::replace(weight, own) - own;
            }
        }
        let sane = issued.levels[level].median.is_nan() && self.keep_sane(inputs, part);
        let voters = if sane { part } else { inputs };
        let ends = middle(Cpu::ANY, voters, count_and_sum(Cpu::ANY, voters).0, &mut scratch.values);
        Between::halfway(ends).credit(voters, to_median, weights);
    }
}

/// One level after the first stage.
struct Blended {
    stages: Stages,
    /// The guard's weighted sum of the clipped forecasts' distances from the median.
    guard_pull: f64,
    variance: f64,
    is_median_of_all: bool,
}
