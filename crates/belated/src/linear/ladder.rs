//! The method `auto`: per-coordinate FTRL at four step sizes, one to a vector lane, and their mix.
//!
//! **The hint.** A gradient that was taken at an old prediction asks again for a correction that
//! the labels in between have made already, so the weights overshoot and swing. Each rung therefore
//! takes its gradient `g` at its *present* weights when a label arrives. That is delayed FTRL with
//! the hint `Σ (g - the gradient as issued)`: the guess that the examples still outstanding will
//! take back what was counted twice.
//!
//! **The weights.** With `Z = Σ g x` for a feature, `s` its largest size and `c` the rung's step,
//!
//! ```text
//! w = -shrink(Z, l1) / (λ + l2),   λ = s √(Σ ḡ² x² + PRIOR s² mean(ḡ²)) √width / (c spread)
//! ```
//!
//! where `ḡ²` is the rungs' mean, `spread` the labels' and `width` the mean of `Σ (x/s)²`. No unit
//! of a feature, a label or an importance weight survives. The margin is `<w, x>` plus the base
//! rate's, and a delayed [`Mixer`] mixes the rungs by their margins as issued.
//!
//! **The certificate.** Let `z` be the issued margin, `d` the slope there, and `y`, `y'` a rung's
//! margins when asked and when answered. By convexity the loss exceeds a fixed model's by at most
//! `d (z - y) + d (y - y') + g (y' - <u, x>)`. The mixer's certificate covers the first term. The
//! second is the price of delay. In order of arrival the third is FTRL without delay, for which
//! `Σ Z²/2λ` telescopes:
//!
//! ```text
//! regret(u) <= mixing + Σ max(0, d (y - y')) + Σ_i (regulariser(u_i) + Σ (g x)²/2λ + loosening)
//!              + max(0, Σ g (base margin then - base margin now))
//! ```
//!
//! `loosening` is `Z²/2` times each rise of `1/λ`. It holds for each rung; the least is reported.

use fearless_simd::{Level, Simd, dispatch, f64x4, prelude::*};
use serde::{Deserialize, Serialize};

use super::labels::{Label, Labels};
use super::mixer::{Mix, Mixer};
use super::prefetch::prefetch;
use super::slots::Entry;
use super::{Certificate, Settings};

/// From a step for noisy labels under long delay to one for nearly separable data.
const STEPS: [f64; 4] = [0.25, 0.7, 2.0, 5.6];

/// A new feature steps as if it had seen this many examples, so that one label cannot swing it.
const PRIOR: f64 = 64.0;

/// A prediction reads a feature as at most this multiple of the largest that was learned from.
const HEADROOM: f64 = 2.0;

/// One feature's learners, in one cache line.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[repr(align(64))]
struct Cell {
    /// `Z`.
    sums: [f64; 4],
    squares: f64,
    /// `1/s`.
    shrink: f64,
    /// `s / (c λ)`.
    gain: f64,
    /// Adds up a key that an example repeats. Zero between calls.
    #[serde(skip)]
    value: f64,
}

impl Cell {
    const NEW: Self = Self { sums: [0.0; 4], squares: 0.0, shrink: 1e60, gain: 0.0, value: 0.0 };

    /// Each rung's `-w s / c`.
    #[inline(always)]
    fn pull<S: Simd>(&self, simd: S, penalty: Option<[f64; 2]>) -> f64x4<S> {
        let sums = f64x4::load_array_ref(simd, &self.sums);
        let Some([l1, l2]) = penalty else {
            return sums * self.gain;
        };
        let damping = f64x4::load_array(simd, STEPS) * (l2 * self.gain * self.shrink) + 1.0;
        (sums - sums.min(l1).max(-l1)) * self.gain / damping
    }
}

/// What the ladder keeps of a prediction.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Issued {
    mix: Mix,
    /// Each rung's margin, and the mixed one, without the base.
    rungs: [f64; 4],
    mixed: f64,
    centre: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Ladder {
    cells: Vec<Cell>,
    mixer: Mixer,
    width: f64,
    mean_square: f64,
    /// `Σ d (z - y') + g (y' - base margin)`.
    played: [f64; 4],
    /// The price of delay, FTRL's stability and the loosening.
    terms: [f64; 4],
    /// `Σ g (base margin)`.
    centres: [f64; 4],
    #[serde(skip)]
    scratch: Vec<f64>,
}

fn penalty(settings: &Settings) -> Option<[f64; 2]> {
    (settings.l1 + settings.l2 > 0.0).then_some([settings.l1, settings.l2])
}

/// The rungs' margins without the base.
#[inline(always)]
fn margins<S: Simd>(
    simd: S,
    cells: &[Cell],
    penalty: Option<[f64; 2]>,
    entries: &[Entry],
    headroom: f64,
) -> f64x4<S> {
    let mut total = f64x4::splat(simd, 0.0);
    for entry in entries {
        let cell = &cells[entry.slot as usize];
        let value = f64x4::splat(simd, f64::from(entry.value) * cell.shrink);
        total -= cell.pull(simd, penalty) * value.min(headroom).max(-headroom);
    }
    total * f64x4::load_array(simd, STEPS)
}

impl Ladder {
    pub fn new() -> Self {
        Self {
            cells: Vec::new(),
            mixer: Mixer::NEW,
            width: 0.0,
            mean_square: 0.0,
            played: [0.0; 4],
            terms: [0.0; 4],
            centres: [0.0; 4],
            scratch: Vec::new(),
        }
    }

    /// What asks for a cell that will soon be needed.
    #[inline(always)]
    pub fn expecter(&self) -> impl Fn(u32) {
        let cells = &self.cells[..];
        move |slot| prefetch(cells.get(slot as usize))
    }

    pub fn grow(&mut self, slots: usize, limit: usize) {
        // Reserved memory costs nothing until it is used, while each move pays for every page anew.
        if slots > self.cells.capacity() {
            self.cells
                .reserve_exact((16 * slots).min(limit).min(slots + (4 << 20)) - self.cells.len());
        }
        self.cells.resize(slots, Cell::NEW);
    }

    #[inline]
    pub fn predict(&self, settings: &Settings, centre: f64, entries: &[Entry]) -> (f64, Issued) {
        let mix = self.mixer.mix;
        let (cells, penalty) = (&self.cells[..], penalty(settings));
        let rungs = dispatch!(Level::new(), simd => {
            margins(simd, cells, penalty, entries, HEADROOM).to_array()
        });
        let mixed = mix.shares.iter().zip(rungs).map(|(share, margin)| share * margin).sum::<f64>();
        (centre + mixed, Issued { mix, rungs, mixed, centre })
    }

    /// Learns from a label that `labels` counts already. `slope` is the weighted slope as issued,
    /// and `centre` the base margin to predict afresh with.
    #[inline]
    pub fn learn(
        &mut self,
        settings: &Settings,
        (labels, centre): (&Labels, f64),
        (entries, issued): (&[Entry], &Issued),
        (label, slope): (Label, f64),
    ) {
        let (penalty, objective) = (penalty(settings), settings.objective());
        let share = 1.0 / labels.count as f64;
        dispatch!(Level::new(), simd => {
            let load = |lanes| f64x4::load_array(simd, lanes);
            let fresh = gather(simd, &mut self.cells, penalty, entries);
            let slopes = objective.slopes(fresh + (centre + label.offset), label.value);
            let slopes = slopes * label.weight;
            // Here its long chain of operations runs beside that of the slopes.
            self.mixer.arrive(&issued.mix, (load(issued.rungs) - issued.mixed) * slope);
            let square = 0.25 * (slopes * slopes).reduce_sum();
            self.mean_square += share * (square - self.mean_square);

            let (cells, scratch) = (&mut self.cells[..], &mut self.scratch);
            scratch.resize(entries.len().next_multiple_of(4), 0.0);
            let (width, reach) = step(cells, entries, slopes, square, scratch);
            self.width += share * (width - self.width);
            let (unit, prior) = (labels.spread / self.width.sqrt(), PRIOR * self.mean_square);
            let loosening = tune(simd, cells, entries, scratch, unit, prior);
            let stability = (slopes * slopes * reach + loosening) * 0.5;

            let moved = -fresh + (issued.centre - centre);
            let late = ((load(issued.rungs) + moved) * slope).max(0.0);
            let played = (moved + issued.mixed) * slope + slopes * fresh;
            self.played = (load(self.played) + played).to_array();
            self.terms = (load(self.terms) + late + stability * load(STEPS)).to_array();
            self.centres = (load(self.centres) + slopes * centre).to_array();
        });
    }

    /// A slot's weight in the next prediction; the intercept's is without the base.
    pub fn weight(&self, settings: &Settings, slot: usize) -> f64 {
        let (cell, penalty) = (&self.cells[slot], penalty(settings));
        dispatch!(Level::new(), simd => {
            let load = |lanes| f64x4::load_array(simd, lanes);
            let pull = cell.pull(simd, penalty) * load(STEPS) * load(self.mixer.mix.shares);
            -pull.reduce_sum() * cell.shrink
        })
    }

    /// Against the weights `u` on top of the base margin `centre`.
    pub fn certificate(&self, settings: &Settings, centre: f64, u: &[f64]) -> Certificate {
        let by_rung = (0..STEPS.len()).map(|rung| {
            let drift = self.centres[rung] - self.cells[0].sums[rung] * centre;
            let mut regret = self.played[rung] + drift;
            let mut bound = self.mixer.bound() + self.terms[rung] + drift.max(0.0);
            for (cell, &u) in self.cells.iter().zip(u) {
                let (gain, rate) = (-cell.sums[rung] * u, STEPS[rung] * cell.gain * cell.shrink);
                regret += gain;
                // A weight that is still held at zero has no finite `λ`.
                let held = rate < f64::MIN_POSITIVE;
                bound +=
                    if held { gain.abs() } else { settings.limits().regulariser(1.0 / rate, u) };
            }
            (regret, bound)
        });
        let (regret, bound) = by_rung.min_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or_default();
        Certificate { regret, bound: Some(bound), measured: None }
    }
}

/// Moves an example into its cells' `value`s, stretches their scales to fit, and gives the rungs'
/// margins.
#[inline(always)]
fn gather<S: Simd>(
    simd: S,
    cells: &mut [Cell],
    penalty: Option<[f64; 2]>,
    entries: &[Entry],
) -> f64x4<S> {
    let (mut total, mut stale) = (f64x4::splat(simd, 0.0), false);
    for entry in entries {
        let (cell, value) = (&mut cells[entry.slot as usize], f64::from(entry.value));
        cell.value += value;
        if cell.value.abs() * cell.shrink > 1.0 {
            cell.shrink = 1.0 / cell.value.abs();
            // An earlier part of this key was counted under the old scale.
            stale |= cell.value != value;
        }
        total -= cell.pull(simd, penalty) * (value * cell.shrink);
    }
    if stale {
        return margins(simd, cells, penalty, entries, f64::MAX);
    }
    total * f64x4::load_array(simd, STEPS)
}

/// Gives each gathered cell its gradient, and writes its `Σ ḡ² (x/s)²`. Returns the example's width
/// and `Σ x² / (c λ)`.
#[inline(always)]
fn step<S: Simd>(
    cells: &mut [Cell],
    entries: &[Entry],
    slopes: f64x4<S>,
    square: f64,
    squares: &mut [f64],
) -> (f64, f64) {
    let (mut width, mut reach) = (0.0, 0.0);
    for (entry, scaled_squares) in entries.iter().zip(squares) {
        let cell = &mut cells[entry.slot as usize];
        let value = std::mem::take(&mut cell.value);
        cell.sums = (f64x4::load_array_ref(slopes.simd, &cell.sums) + slopes * value).to_array();
        cell.squares += square * (value * value);
        *scaled_squares = cell.squares * (cell.shrink * cell.shrink);
        let scaled = value * cell.shrink;
        width += scaled * scaled;
        reach += scaled * value * cell.gain;
    }
    (width, reach)
}

/// Sets the cells' `λ` from their `squares`, four roots at a time. Returns `Σ Z²` times each rise of
/// `1 / (c λ)`.
#[inline(always)]
fn tune<S: Simd>(
    simd: S,
    cells: &mut [Cell],
    entries: &[Entry],
    squares: &mut [f64],
    unit: f64,
    prior: f64,
) -> f64x4<S> {
    // Until a slope is other than zero, there is nothing to scale.
    let (unit, prior) = if prior > 1e-280 { (unit, prior) } else { (0.0, 1.0) };
    for four in squares.as_chunks_mut().0 {
        let root = (f64x4::load_array_ref(simd, four) + prior).sqrt();
        *four = (f64x4::splat(simd, unit) / root).to_array();
    }
    let mut loosening = f64x4::splat(simd, 0.0);
    for (entry, rate) in entries.iter().zip(squares) {
        let cell = &mut cells[entry.slot as usize];
        let (sums, gain) = (f64x4::load_array_ref(simd, &cell.sums), *rate * cell.shrink);
        loosening += sums * (sums * f64x4::splat(simd, (gain - cell.gain) * cell.shrink).max(0.0));
        cell.gain = gain;
    }
    loosening
}
