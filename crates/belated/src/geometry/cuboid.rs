//! A box with its own bounds in every coordinate.

use serde::{Deserialize, Serialize};

use super::euclidean::{finite_reciprocal, half_squared_distance, half_squared_move};
use super::{DualNorm, Geometry, Mirror, ROUNDING};
use crate::error::{check_entries, check_length, dimension};
use crate::kernel::{self, sweep};
use crate::{Error, Result};

/// The box `lower <= x <= upper`, with `ψ(x) = ‖x - c‖²/2` around its midpoint `c`.
///
/// ```
/// use belated::{Learner, Rule, geometry::Cuboid, optimistic::Omd};
///
/// let prices = Cuboid::new(vec![0.0, 10.0], vec![1.0, 30.0])?;
/// let mut learner = Learner::new(Omd::new(prices, Rule::Constant(1.0))?);
/// let (ticket, first) = learner.play();
/// assert_eq!(first, [0.5, 20.0]);
/// learner.feedback(ticket, &[3.0, 3.0])?;
/// assert_eq!(learner.play().1, [0.0, 17.0]);
/// # Ok::<(), belated::Error>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Cuboid {
    lower: Vec<f64>,
    upper: Vec<f64>,
    centre: Vec<f64>,
    diameter: f64,
}

impl Cuboid {
    /// The box between two corners. Equal bounds fix a coordinate.
    pub fn new(lower: Vec<f64>, upper: Vec<f64>) -> Result<Self> {
        check_length("upper corner", upper.len(), dimension(lower.len())?)?;
        for (name, corner) in [("lower corner", &lower), ("upper corner", &upper)] {
            check_entries(name, corner, "finite and at most 1e100 in size", |x| x.abs() <= 1e100)?;
        }
        if let Some(index) = lower.iter().zip(&upper).position(|(low, high)| low > high) {
            let (name, allowed) = ("upper corner", "at least that of the lower corner");
            return Err(Error::Entry { name, index, value: upper[index], allowed });
        }
        let centre = lower.iter().zip(&upper).map(|(low, high)| 0.5 * (low + high)).collect();
        let diameter = (2.0 * half_squared_distance(&lower, &upper)).sqrt();
        Ok(Self { lower, upper, centre, diameter })
    }

    /// Writes the point of the box nearest to `from - v/λ`.
    fn project(&self, from: &[f64], v: &[f64], lambda: f64, x: &mut [f64]) {
        let (Self { lower, upper, .. }, rate) = (self, finite_reciprocal(lambda));
        sweep!(read(from, v, lower, upper) write(x) with(rate) {
            x = (from - v * rate).max(lower).min(upper);
        });
    }
}

impl DualNorm for Cuboid {
    fn dual_norm(&self, v: &[f64]) -> f64 {
        kernel::length(v)
    }
}

impl Geometry for Cuboid {
    fn dim(&self) -> usize {
        self.centre.len()
    }

    fn regulariser(&self, x: &[f64]) -> f64 {
        half_squared_distance(x, &self.centre)
    }

    fn max_regulariser(&self) -> f64 {
        self.regulariser(&self.upper)
    }

    fn diameter(&self) -> f64 {
        self.diameter
    }

    fn contains(&self, x: &[f64]) -> bool {
        x.iter().zip(self.lower.iter().zip(&self.upper)).all(|(x, (low, high))| {
            let slack = ROUNDING * low.abs().max(high.abs());
            (low - slack..=high + slack).contains(x)
        })
    }

    fn minimise(&self, theta: &[f64], lambda: f64, x: &mut [f64]) -> f64 {
        self.project(&self.centre, theta, lambda, x);
        self.regulariser(x)
    }
}

impl Mirror for Cuboid {
    fn step(&self, position: &mut [f64], v: &mut [f64], lambda: f64, x: &mut [f64]) -> f64 {
        self.project(position, v, lambda, x);
        half_squared_move(position, x)
    }

    fn divergence(&self, u: &[f64], position: &[f64]) -> f64 {
        half_squared_distance(u, position)
    }

    fn max_divergence(&self, _: &[f64], _: &[f64]) -> f64 {
        0.5 * self.diameter * self.diameter
    }
}
