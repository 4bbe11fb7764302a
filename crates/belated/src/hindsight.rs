//! The best fixed mix of models in hindsight: a yardstick, since it knows every actual.

use crate::ensemble::{MAX_ROW_WEIGHT, is_present};
use crate::error::{check_length, require};
use crate::kernel::{self, dot};
use crate::{Error, Loss, Result, StandardLoss};

/// A Newton step's time grows with the square of the models in the mix, and then with the cube.
pub const MAX_MIX_MODELS: usize = 2000;
/// The mix's loss is within about this share of the least possible.
const TOLERANCE: f64 = 1e-9;
/// The search starts from this many of the best models, and adds others only where they help.
const FIRST_MODELS: usize = 24;
const MAX_NEWTON_STEPS: usize = 60;
/// The barrier shrinks by this factor at a time.
const SHRINK: f64 = 0.05;

/// Past forecasts with their actuals, in which to find the best fixed mix.
///
/// A mix has weights that are not negative and sum to 1. Where a model is absent, the mean of the
/// others stands in for it. So every mix forecasts every row, and equal weights are the mean.
///
/// ```
/// use belated::{StandardLoss, hindsight::Hindsight};
///
/// let mut past = Hindsight::new(StandardLoss::Absolute, 2)?;
/// past.push(&[9.0, 13.0], 10.0, 0.5, 1.0)?;
/// past.push(&[21.0, 17.0], 20.0, 0.5, 1.0)?;
/// let best = past.best_mix(|| false)?;
/// assert!((best.weights[0] - 0.75).abs() < 1e-6);
/// assert_eq!((best.model, best.model_loss), (0, 2.0));
/// # Ok::<(), belated::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Hindsight {
    loss: StandardLoss,
    rows: Vec<Row>,
    /// Each model's forecasts less the actuals.
    errors: Vec<Vec<f64>>,
}

/// The best mix and the best single model, with their total losses.
#[derive(Clone, Debug, PartialEq)]
pub struct BestMix {
    /// Each model's weight.
    pub weights: Vec<f64>,
    /// The mix's loss.
    pub loss: f64,
    /// The position of the best single model.
    pub model: usize,
    /// That model's loss, which is never below the mix's.
    pub model_loss: f64,
}

#[derive(Clone, Copy, Debug)]
struct Row {
    actual: f64,
    level: f64,
    weight: f64,
}

impl Hindsight {
    /// No rows yet, of this many models.
    pub fn new(loss: StandardLoss, models: usize) -> Result<Self> {
        let (is_valid, allowed) =
            ((1..=MAX_MIX_MODELS).contains(&models), "from 1 to 2,000 for the best mix");
        require(is_valid, "the number of models", models as f64, allowed)?;
        Ok(Self { loss, rows: Vec::new(), errors: vec![Vec::new(); models] })
    }

    /// Adds the models' forecasts at a quantile `level`, whose loss is multiplied by `weight`.
    /// Returns whether the row counts: it needs a forecast, and an actual that the loss scores.
    pub fn push(
        &mut self,
        forecasts: &[f64],
        actual: f64,
        level: f64,
        weight: f64,
    ) -> Result<bool> {
        check_length("list of forecasts", forecasts.len(), self.errors.len())?;
        let ((least, greatest), allowed) = (self.loss.domain(), "in the loss's domain");
        let is_valid = |value| is_present(value) && (least..=greatest).contains(&value);
        require(is_valid(actual), "the actual", actual, allowed)?;
        require(level > 0.0 && level < 1.0, "the level", level, "between 0 and 1")?;
        require((0.0..=MAX_ROW_WEIGHT).contains(&weight), "the weight", weight, "from 0 to 1e15")?;
        let (mut count, mut sum) = (0.0, 0.0);
        for &forecast in forecasts.iter().filter(|&&forecast| is_present(forecast)) {
            sum += require(is_valid(forecast), "a forecast", forecast, allowed)? - actual;
            count += 1.0;
        }
        let counts = count > 0.0 && weight > 0.0 && self.loss.scores(actual);
        if counts {
            self.rows.push(Row { actual, level, weight });
            for (errors, &forecast) in self.errors.iter_mut().zip(forecasts) {
                errors.push(if is_present(forecast) { forecast - actual } else { sum / count });
            }
        }
        Ok(counts)
    }

    /// Minimises the loss over all mixes by a barrier method, whose steps do not depend on the
    /// data's units. It fails only if `is_cancelled`, which it asks at every step.
    pub fn best_mix(&self, is_cancelled: impl Fn() -> bool) -> Result<BestMix> {
        let losses: Vec<f64> = self.errors.iter().map(|errors| self.total(errors)).collect();
        let mut waiting: Vec<usize> = (0..losses.len()).collect();
        waiting.sort_by(|&a, &b| losses[a].total_cmp(&losses[b]));
        let (model, model_loss) = (waiting[0], losses[waiting[0]]);
        let mut best =
            BestMix { weights: vec![0.0; losses.len()], loss: model_loss, model, model_loss };
        best.weights[model] = 1.0;

        let (mut chosen, mut wanted) = (Vec::new(), FIRST_MODELS.min(waiting.len()));
        while wanted > 0 && best.loss > 0.0 && losses.len() > 1 {
            chosen.extend(waiting.drain(..wanted));
            let mut search = Search::new(self, &chosen);
            search.run(model_loss, &is_cancelled)?;
            // The barrier keeps every weight above zero; most of them belong there.
            for floor in [0.0, 1e-7] {
                let mut kept: Vec<f64> =
                    search.weights.iter().map(|&it| if it < floor { 0.0 } else { it }).collect();
                let total = kernel::sum(&kept);
                kernel::normalise(&mut kept, total);
                let loss = self.total(&search.mix(&kept));
                if loss < (best.loss * (1.0 + TOLERANCE)).min(model_loss) {
                    best.loss = loss;
                    best.weights.fill(0.0);
                    chosen.iter().zip(kept).for_each(|(&model, it)| best.weights[model] = it);
                }
            }
            // By convexity, a model can gain no more than the slope towards it promises.
            let here = dot(&search.slopes, &search.errors);
            let promise = |errors: &Vec<f64>| (here - dot(&search.slopes, errors)) * search.barrier;
            let gains: Vec<f64> = self.errors.iter().map(promise).collect();
            waiting.sort_by(|&a, &b| gains[b].total_cmp(&gains[a]));
            let helps = |model: &&usize| gains[**model] > TOLERANCE * best.loss;
            wanted = waiting.iter().take(chosen.len()).take_while(helps).count();
        }
        Ok(best)
    }

    fn total(&self, errors: &[f64]) -> f64 {
        let loss = |(row, error): (&Row, &f64)| {
            row.weight * self.loss.value(row.actual + error, row.actual, row.level)
        };
        self.rows.iter().zip(errors).map(loss).sum()
    }

    /// The slope, and the root of the curvature, of a row's loss divided by `barrier`. A kink is
    /// rounded by the barrier of its two sides: `min over t of t - ln(t² - z²)` stands in for `|z|`.
    #[inline]
    fn derivatives(&self, row: &Row, error: f64, barrier: f64) -> (f64, f64) {
        let scale = row.weight / barrier;
        if let Some((below, above)) = self.loss.sides(row.actual, row.level) {
            let (tilt, steep) = (scale * (above + below) / 2.0, scale * (above - below) / 2.0);
            let z = (steep * error).clamp(-1e150, 1e150);
            let root = (1.0 + z * z).sqrt();
            (tilt + steep * z / (1.0 + root), steep / (root * (1.0 + root)).sqrt())
        } else if self.loss == StandardLoss::Log {
            let (forecast, actual) = (row.actual + error, row.actual);
            let p = forecast.clamp(crate::loss::LOG_MARGIN, 1.0 - crate::loss::LOG_MARGIN);
            let curvature = actual / (p * p) + (1.0 - actual) / ((1.0 - p) * (1.0 - p));
            let curvature = if p == forecast { curvature } else { 0.0 };
            (scale * self.loss.slope(p, actual, row.level), (scale * curvature).sqrt())
        } else {
            (scale * 2.0 * error, (scale * 2.0).sqrt())
        }
    }
}

/// Minimises `loss / barrier - Σ ln weight` over some of the models, for ever smaller barriers.
struct Search<'a> {
    past: &'a Hindsight,
    columns: Vec<&'a [f64]>,
    weights: Vec<f64>,
    barrier: f64,
    /// The mix's error in each row, and the objective's slope in it.
    errors: Vec<f64>,
    slopes: Vec<f64>,
}

impl<'a> Search<'a> {
    fn new(past: &'a Hindsight, models: &[usize]) -> Self {
        Self {
            past,
            columns: models.iter().map(|&model| &past.errors[model][..]).collect(),
            weights: vec![1.0 / models.len() as f64; models.len()],
            barrier: 1.0,
            errors: Vec::new(),
            slopes: vec![0.0; past.rows.len()],
        }
    }

    fn mix(&self, weights: &[f64]) -> Vec<f64> {
        let mut sum = vec![0.0; self.past.rows.len()];
        self.columns.iter().zip(weights).for_each(|(it, &w)| kernel::add_scaled(&mut sum, w, it));
        sum
    }

    fn run(&mut self, model_loss: f64, is_cancelled: &impl Fn() -> bool) -> Result<()> {
        let has_kinks = self.past.loss.sides(1.0, 0.5).is_some();
        // The minimiser's loss exceeds the least by at most the barrier for each constraint.
        let constraints = self.weights.len() + if has_kinks { self.past.rows.len() } else { 0 };
        self.errors = self.mix(&self.weights);
        let mut gap = self.past.total(&self.errors) * SHRINK;
        loop {
            let enough = TOLERANCE * self.past.total(&self.errors).max(1e-4 * model_loss);
            let is_last = gap <= enough || enough.is_nan();
            self.barrier = gap / constraints as f64;
            for _ in 0..MAX_NEWTON_STEPS {
                if is_cancelled() {
                    return Err(Error::Cancelled);
                }
                let decrement = self.step();
                if decrement < if is_last { 1e-6 } else { 0.3 } || decrement.is_nan() {
                    break;
                }
            }
            if is_last {
                return Ok(());
            }
            gap *= SHRINK;
        }
    }

    /// Takes a damped Newton step, and returns the square of the Newton decrement.
    fn step(&mut self) -> f64 {
        let Self { past, barrier, .. } = *self;
        let mut roots = vec![0.0; past.rows.len()];
        for (at, row) in past.rows.iter().enumerate() {
            (self.slopes[at], roots[at]) = past.derivatives(row, self.errors[at], barrier);
        }
        let (change, decrement) = self.direction(&roots);
        if !decrement.is_finite() {
            return f64::NAN;
        }
        let shift = self.mix(&change);
        let moves = || self.weights.iter().zip(&change);
        let slope_at = |length: f64| {
            let rows = past.rows.iter().zip(&self.errors).zip(&shift);
            let loss =
                rows.map(|((row, e), d)| past.derivatives(row, e + length * d, barrier).0 * d);
            loss.sum::<f64>() - moves().map(|(w, d)| d / (w + length * d)).sum::<f64>()
        };
        let inside = moves().filter(|(_, d)| **d < 0.0).map(|(w, d)| -0.97 * w / d);
        let mut length = inside.fold(1.0, f64::min);
        // Near the minimum the whole step is safe. Elsewhere it stops before the slope turns.
        while decrement > 0.1 && length > 1e-12 {
            let slope = slope_at(length);
            if slope <= 0.0 {
                break;
            }
            length *= (decrement / (decrement + slope)).clamp(0.2, 0.9);
        }
        kernel::add_scaled(&mut self.weights, length, &change);
        self.errors = self.mix(&self.weights);
        // The slopes that Newton's model predicts are far nearer the minimum's than those seen here.
        for ((slope, root), shift) in self.slopes.iter_mut().zip(roots).zip(shift) {
            *slope += root * (root * shift);
        }
        decrement
    }

    /// Newton's change of the weights, and its squared decrement. Each unknown is the share of one
    /// model's weight that it takes from the heaviest model, so the sum stays 1.
    fn direction(&self, roots: &[f64]) -> (Vec<f64>, f64) {
        const BLOCK: usize = 256;
        let (weights, models) = (&self.weights, 0..self.weights.len());
        let pivot = models.clone().max_by(|&a, &b| weights[a].total_cmp(&weights[b])).unwrap_or(0);
        let others: Vec<usize> = models.filter(|&model| model != pivot).collect();
        let ratios: Vec<f64> = others.iter().map(|&it| weights[it] / weights[pivot]).collect();
        let mut descent: Vec<f64> = ratios.iter().map(|ratio| 1.0 - ratio).collect();
        let of_barrier = |a: usize| {
            (0..=a).map(|b| ratios[a] * ratios[b] + f64::from(a == b)).collect::<Vec<_>>()
        };
        let mut hessian: Vec<_> = (0..others.len()).map(of_barrier).collect();

        let mut block = vec![0.0; others.len() * BLOCK.min(roots.len())];
        for (start, roots) in (0..).step_by(BLOCK).zip(roots.chunks(BLOCK)) {
            let (len, base) = (roots.len(), &self.columns[pivot][start..][..roots.len()]);
            for (at, &model) in others.iter().enumerate() {
                let (done, own) = block[..(at + 1) * len].split_at_mut(at * len);
                kernel::set_sum(own, &self.columns[model][start..][..len], -1.0, base);
                descent[at] -= weights[model] * dot(own, &self.slopes[start..][..len]);
                own.iter_mut().zip(roots).for_each(|(it, root)| *it *= weights[model] * root);
                let parts = done.chunks(len).chain([&*own]);
                hessian[at].iter_mut().zip(parts).for_each(|(it, other)| *it += dot(own, other));
            }
        }
        let shares = solve(hessian, &descent);
        let mut change = vec![0.0; weights.len()];
        others.iter().zip(&shares).for_each(|(&it, share)| change[it] = weights[it] * share);
        change[pivot] = -kernel::sum(&change);
        (change, dot(&shares, &descent))
    }
}

/// Solves a positive definite system, given by the rows of its lower triangle, by Cholesky's method.
fn solve(mut lower: Vec<Vec<f64>>, right: &[f64]) -> Vec<f64> {
    let mut solution = right.to_vec();
    for at in 0..lower.len() {
        let (above, rest) = lower.split_at_mut(at);
        let row = &mut rest[0];
        for (column, other) in above.iter().enumerate() {
            row[column] = (row[column] - dot(&row[..column], &other[..column])) / other[column];
        }
        // Copies of a model leave a pivot that is all rounding.
        row[at] = (row[at] - dot(&row[..at], &row[..at])).max(1e-14 * row[at]).sqrt();
        solution[at] = (solution[at] - dot(&row[..at], &solution[..at])) / row[at];
    }
    for (at, row) in lower.iter().enumerate().rev() {
        solution[at] /= row[at];
        let value = solution[at];
        kernel::add_scaled(&mut solution[..at], -value, &row[..at]);
    }
    solution
}
