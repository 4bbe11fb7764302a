//! Seeded worlds in which the right answer is known.

use fastrand::Rng;

pub const SERIES: usize = 20;
pub const ROUNDS: usize = 500;
pub const DELAY: usize = 10;
pub const MODELS: usize = 10;

#[derive(Clone, Copy, Debug)]
pub enum World {
    /// Each series has its own model whose error is `ratio` times smaller than the others'.
    Excellent { ratio: f64 },
    /// The same, but the nine others are copies of one poor model.
    Copies { ratio: f64 },
    /// Equally good, unbiased models whose own noise is `noise` times the actual's.
    NothingToLearn { noise: f64 },
    /// Mostly zero counts, with models that estimate their rate.
    SparseRates,
    /// Mostly zero counts, with models that repeat or average recent counts, or say zero.
    SparseCounts,
}

#[derive(Clone)]
pub struct Series {
    pub actuals: Vec<f64>,
    pub forecasts: Vec<[f64; MODELS]>,
    /// The position of the excellent model, where there is one.
    pub excellent: usize,
}

fn normal(rng: &mut Rng) -> f64 {
    (-2.0 * (1.0 - rng.f64()).ln()).sqrt() * (std::f64::consts::TAU * rng.f64()).cos()
}

fn poisson(rng: &mut Rng, rate: f64) -> f64 {
    let mut clock = 0.0;
    let arrives = |_: &u32| {
        clock -= (1.0 - rng.f64()).ln();
        clock < rate
    };
    (0..).take_while(arrives).count() as f64
}

impl World {
    pub fn generate(self, seed: u64) -> Vec<Series> {
        let mut rng = Rng::with_seed(seed);
        (0..SERIES).map(|_| self.series(&mut rng)).collect()
    }

    fn series(self, rng: &mut Rng) -> Series {
        let (unit, rate) = (10f64.powf(3.0 * rng.f64()), 0.1 + 0.5 * rng.f64());
        let biases: [f64; MODELS] = std::array::from_fn(|_| 0.5 * normal(rng));
        let mut series =
            Series { actuals: Vec::new(), forecasts: Vec::new(), excellent: rng.usize(..MODELS) };
        let mut counts: Vec<f64> = (0..100).map(|_| poisson(rng, rate)).collect();
        let mut drift = 0.0;
        for round in 0..ROUNDS {
            drift = 0.95 * drift + normal(rng);
            let signal = 50.0 + 5.0 * (round as f64 / 8.0).sin() + drift;
            let (shared, count) = (normal(rng), poisson(rng, rate));
            let known = &counts[..counts.len() - DELAY];
            let recent =
                |length: usize| known[known.len() - length..].iter().sum::<f64>() / length as f64;
            let forecasts = std::array::from_fn(|model| match self {
                Self::Excellent { ratio } | Self::Copies { ratio } if model == series.excellent => {
                    unit * (signal + normal(rng) / ratio)
                }
                Self::Excellent { .. } => unit * (signal + biases[model] + normal(rng)),
                Self::Copies { .. } => unit * (signal + biases[0] + shared),
                Self::NothingToLearn { noise } => unit * (signal + noise * normal(rng)),
                Self::SparseRates => rate * (0.3 * normal(rng)).exp(),
                Self::SparseCounts => match model {
                    0 | 1 => 0.0,
                    2..=6 => known[known.len() + 1 - model],
                    _ => recent([7, 28, 84][model - 7]),
                },
            });
            series.forecasts.push(forecasts);
            series.actuals.push(match self {
                Self::Excellent { .. } | Self::Copies { .. } => unit * signal,
                Self::NothingToLearn { .. } => unit * (signal + shared),
                Self::SparseRates | Self::SparseCounts => count,
            });
            counts.push(count);
        }
        series
    }
}
