//! A built-in geometry chosen at run time.

use serde::{Deserialize, Serialize};

use super::{Ball, Cube, Cuboid, DualNorm, Entropy, Geometry, Mirror, PNorm, Simplex};
use crate::choice::delegate;
use crate::kernel::Cpu;

/// Any of the built-in geometries.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum AnyGeometry {
    Ball(Ball),
    Cube(Cube),
    Simplex(Simplex),
    Entropy(Entropy),
    Cuboid(Cuboid),
    PNorm(PNorm),
}

macro_rules! each {
    ($($methods:tt)+) => { delegate!([Ball, Cube, Simplex, Entropy, Cuboid, PNorm] $($methods)+); };
}

impl DualNorm for AnyGeometry {
    each! {
        fn dual_norm(&self, v: &[f64]) -> f64;
        fn dual_norm_on(&self, cpu: Cpu, v: &[f64]) -> f64;
        fn subgradient(&self, v: &mut [f64]);
    }
}

impl Geometry for AnyGeometry {
    each! {
        fn dim(&self) -> usize;
        fn regulariser(&self, x: &[f64]) -> f64;
        fn max_regulariser(&self) -> f64;
        fn diameter(&self) -> f64;
        fn strong_convexity(&self) -> f64;
        fn contains(&self, x: &[f64]) -> bool;
        fn is_simplex(&self) -> bool;
        fn minimise(&self, theta: &[f64], lambda: f64, x: &mut [f64]) -> f64;
        fn minimise_on(&self, cpu: Cpu, theta: &[f64], lambda: f64, x: &mut [f64], needs_regulariser: bool) -> f64;
    }
}

impl Mirror for AnyGeometry {
    each! {
        fn start(&self, position: &mut [f64]);
        fn step(&self, position: &mut [f64], v: &mut [f64], lambda: f64, x: &mut [f64]) -> f64;
        fn divergence(&self, u: &[f64], position: &[f64]) -> f64;
        fn track(&self, extent: &mut [f64], position: &[f64]);
        fn max_divergence(&self, u: &[f64], extent: &[f64]) -> f64;
    }
}
