//! Probability vectors under relative entropy: exponential weights.

use std::f64::consts::LN_2;

use serde::{Deserialize, Serialize};

use super::euclidean::finite_reciprocal;
use super::{DualNorm, Geometry, Mirror, on_simplex};
use crate::Result;
use crate::error::{check_entries, dimension};
use crate::kernel::{self, Cpu, UNDERFLOW, exp, exp2, larger, ln, sweep};

/// The simplex with `ψ(x) = Σ x ln(x / prior)`. Gradients are measured in the maximum norm.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Entropy {
    prior: Vec<f64>,
    centred: bool,
}

impl Entropy {
    /// A uniform prior over `dim` experts, with the centred norm.
    pub fn new(dim: usize) -> Result<Self> {
        dimension(dim).map(Self::uniform)
    }

    pub(crate) fn uniform(dim: usize) -> Self {
        Self { prior: vec![1.0 / dim as f64; dim], centred: true }
    }

    /// A prior in proportion to these positive weights, with the centred norm.
    pub fn with_prior(mut prior: Vec<f64>) -> Result<Self> {
        dimension(prior.len())?;
        check_entries("prior", &prior, "from 1e-20 to 1e20", |p| (1e-20..=1e20).contains(&p))?;
        let total = kernel::sum(&prior);
        kernel::normalise(&mut prior, total);
        Ok(Self { prior, centred: true })
    }

    /// Whether the norm is half a gradient's range, which ignores a constant added to every
    /// entry. Turn it off to reproduce Flaspohler et al. (2021).
    #[must_use]
    pub fn centred(self, centred: bool) -> Self {
        Self { centred, ..self }
    }
}

impl DualNorm for Entropy {
    fn dual_norm(&self, v: &[f64]) -> f64 {
        self.dual_norm_on(Cpu::ANY, v)
    }

    #[inline(always)]
    fn dual_norm_on(&self, cpu: Cpu, v: &[f64]) -> f64 {
        let (low, high) = cpu.range(v);
        if self.centred { 0.5 * (high - low) } else { larger(high, -low) }
    }

    fn subgradient(&self, v: &mut [f64]) {
        let (low, high) = kernel::range(v);
        let norm = self.dual_norm(v);
        let first = |wanted: &dyn Fn(f64) -> bool| v.iter().position(|&x| wanted(x)).unwrap_or(0);
        let entries = if self.centred {
            [(first(&|x| x == high), 0.5), (first(&|x| x == low), -0.5)]
        } else {
            let largest = first(&|x| x.abs() == norm);
            [(largest, v[largest].signum()); 2]
        };
        v.fill(0.0);
        if norm > 0.0 {
            entries.into_iter().for_each(|(index, slope)| v[index] = slope);
        }
    }
}

impl Geometry for Entropy {
    fn dim(&self) -> usize {
        self.prior.len()
    }

    fn regulariser(&self, x: &[f64]) -> f64 {
        let support = x.iter().zip(&self.prior).filter(|(x, _)| **x > 0.0);
        support.map(|(x, prior)| x * ln(x / prior)).sum::<f64>().max(0.0)
    }

    fn max_regulariser(&self) -> f64 {
        -ln(kernel::range(&self.prior).0)
    }

    #[inline(always)]
    fn diameter(&self) -> f64 {
        2.0
    }

    fn contains(&self, x: &[f64]) -> bool {
        on_simplex(x)
    }

    fn is_simplex(&self) -> bool {
        true
    }

    #[inline(never)]
    fn minimise(&self, theta: &[f64], lambda: f64, x: &mut [f64]) -> f64 {
        self.minimise_on(Cpu::ANY, theta, lambda, x, true)
    }

    #[inline(always)]
    fn minimise_on(
        &self,
        cpu: Cpu,
        theta: &[f64],
        lambda: f64,
        x: &mut [f64],
        needs_regulariser: bool,
    ) -> f64 {
        let (least, rate, prior) =
            (cpu.least(theta), finite_reciprocal(lambda * LN_2), &self.prior);
        let [total, tilt] = sweep!(on(cpu) wide(24) read(theta, prior) write(x) with(least, rate) {
            let exponent = ((least - theta) * rate).max(2.0 * UNDERFLOW);
            x = prior * exp2(exponent);
            let tilt = x * exponent;
        } sum(x, tilt));
        cpu.normalise(x, total);
        if needs_regulariser { LN_2 * tilt / total - ln(total) } else { 0.0 }
    }
}

impl Mirror for Entropy {
    fn start(&self, position: &mut [f64]) {
        position.iter_mut().zip(&self.prior).for_each(|(log, &prior)| *log = ln(prior));
    }

    fn step(&self, position: &mut [f64], v: &mut [f64], lambda: f64, x: &mut [f64]) -> f64 {
        let (least, rate) = (kernel::range(v).0, 1.0 / lambda);
        let [top] = sweep!(write(position, v) with(least, rate) {
            v = (least - v) * rate;
            position += v;
        } max(position));
        let [total, tilt] = sweep!(wide(24) read(position, v) write(x) with(top) {
            x = exp(position - top);
            let tilt = x * v;
        } sum(x, tilt));
        let log_total = top + ln(total);
        kernel::normalise(x, total);
        kernel::shift(position, -log_total);
        tilt / total - log_total
    }

    fn divergence(&self, u: &[f64], position: &[f64]) -> f64 {
        let support = u.iter().zip(position).filter(|(u, _)| **u > 0.0);
        support.map(|(&u, log)| u * (ln(u) - log)).sum()
    }

    fn max_divergence(&self, u: &[f64], lowest: &[f64]) -> f64 {
        -kernel::dot(u, lowest)
    }
}
