//! Weights that several series learn together.

use serde::{Deserialize, Serialize};

use super::Auto;
use super::fading::Mean;
use crate::ensemble::round::Size;
use crate::kernel::{Cpu, sweep};

/// Every model's weight is its regret plus this many rounds' worth of the median's loss. Regrets
/// alone would give all the weight to whichever model the first few actuals happened to favour.
const HEAD_START: f64 = 3.0;

/// DORM+ over the models of many series, on signals that each has freed of its units.
///
/// At each cutoff, the series hand in their lessons with
/// [`Ensemble::teach`](crate::ensemble::Ensemble::teach), the pool [`settle`](Self::settle)s, and
/// each series asks its questions with the pool's [`Advice`]. Models have numbers that all the
/// series agree on.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Pool {
    regrets: Vec<f64>,
    /// The sum of the lessons since the last step; empty if there were none.
    lessons: Vec<f64>,
    /// The weight of a row, in the series that have taught it.
    row_weight: Mean,
}

/// What a [`Pool`] tells one series.
#[derive(Clone, Debug, Default)]
pub struct Advice {
    weights: Vec<f64>,
    row_weight: f64,
}

impl Pool {
    /// Learns from the lessons handed in since the last call, and says whether there were any.
    #[inline(always)]
    pub fn settle(&mut self) -> bool {
        let learned = self.lessons.len();
        if learned > 0 {
            self.regrets.resize(learned.max(self.regrets.len()), 0.0);
            step(Cpu::ANY, &mut self.regrets[..learned], &mut self.lessons);
            self.lessons.clear();
        }
        learned > 0
    }

    /// Writes the advice for a series whose positions hold these models.
    #[inline(always)]
    pub fn advise(&self, models: &[u32], advice: &mut Advice) {
        let weight = |&model: &u32| self.regrets.get(model as usize).copied().unwrap_or(0.0);
        advice.row_weight = self.row_weight.value();
        advice.weights.clear();
        advice.weights.extend(models.iter().map(weight));
    }
}

/// DORM+'s step, which uses up the signal. No sum runs across models, so one that joins later
/// changes no bit of the others.
#[inline(always)]
fn step(cpu: Cpu, regrets: &mut [f64], signal: &mut [f64]) {
    let zero = 0.0;
    sweep!(on(cpu) write(regrets, signal) with(zero) {
        regrets = (regrets - signal).max(zero);
        signal = zero;
    });
}

impl Auto {
    #[inline(always)]
    pub fn set_teaching(&mut self, teaches: bool) {
        self.teaches = teaches;
        if !teaches && std::mem::take(&mut self.has_lesson) {
            self.lesson.fill(0.0);
        }
    }

    #[inline(always)]
    pub fn teach(&mut self, pool: &mut Pool, models: &[u32]) {
        if !std::mem::take(&mut self.has_lesson) {
            return;
        }
        pool.row_weight.add(self.rivals.row_weight.value(), 1.0);
        let needed = models.iter().max().map_or(0, |&model| model as usize + 1);
        pool.lessons.resize(needed.max(pool.lessons.len()), 0.0);
        for (lesson, &model) in self.lesson.iter_mut().zip(models) {
            pool.lessons[model as usize] += std::mem::take(lesson);
        }
    }

    /// Takes a pool's weights, or without a pool learns them from the series' own lessons.
    #[inline(always)]
    pub fn consult(&mut self, advice: Option<&Advice>, Size { cpu, models, .. }: Size) {
        let shared = &mut self.shared[..models];
        match advice {
            Some(Advice { weights, .. }) if weights.len() == models => {
                shared.copy_from_slice(weights)
            }
            Some(Advice { weights, .. }) => {
                shared.fill(0.0);
                shared.iter_mut().zip(weights).for_each(|(own, weight)| *own = *weight);
            }
            None if std::mem::take(&mut self.has_lesson) => step(cpu, shared, &mut self.lesson),
            None => {}
        }
        let unit = match advice {
            Some(advice) => advice.row_weight,
            None => self.rivals.row_weight.value(),
        };
        self.head_start = HEAD_START * if unit > 1e-100 { unit } else { 1.0 };
    }
}
