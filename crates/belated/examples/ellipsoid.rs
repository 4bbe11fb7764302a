//! A geometry and a tuning rule from outside the crate, which get delay, hints and a certificate
//! without any further code.
//!
//! Run it with `cargo run -p belated --example ellipsoid`.

use belated::geometry::{DualNorm, Geometry};
use belated::optimistic::Ftrl;
use belated::simulate::Pattern;
use belated::{Delay, Hint, History, Learner, ReplayOptions, replay};

/// The points with `Σ (x / axis)² <= 1`, under `ψ(x) = Σ (x / axis)² / 2`.
struct Ellipsoid {
    axes: Vec<f64>,
}

impl DualNorm for Ellipsoid {
    fn dual_norm(&self, v: &[f64]) -> f64 {
        v.iter().zip(&self.axes).map(|(v, axis)| (v * axis).powi(2)).sum::<f64>().sqrt()
    }
}

impl Geometry for Ellipsoid {
    fn dim(&self) -> usize {
        self.axes.len()
    }

    fn regulariser(&self, x: &[f64]) -> f64 {
        x.iter().zip(&self.axes).map(|(x, axis)| 0.5 * (x / axis).powi(2)).sum()
    }

    fn max_regulariser(&self) -> f64 {
        0.5
    }

    fn diameter(&self) -> f64 {
        2.0
    }

    fn contains(&self, x: &[f64]) -> bool {
        self.regulariser(x) <= 0.5 + 1e-9
    }

    fn minimise(&self, theta: &[f64], lambda: f64, x: &mut [f64]) -> f64 {
        // Dividing by the norm, where it exceeds λ, stops the point on the surface.
        let divisor = lambda.max(self.dual_norm(theta)).max(f64::MIN_POSITIVE);
        for ((x, theta), axis) in x.iter_mut().zip(theta).zip(&self.axes) {
            *x = -theta * axis * axis / divisor;
        }
        self.regulariser(x)
    }
}

fn main() -> belated::Result<()> {
    let rounds = 10_000;
    let wave = |t: usize| [0.02 + 0.1 * (t as f64 / 200.0).sin(), (t as f64 / 300.0).cos()];
    let gradients: Vec<f64> = (0..rounds).flat_map(wave).collect();
    let delays = Pattern::HeavyTailed.delays(rounds, 24, 0.0, 1);

    for hint in [Hint::None, Hint::Learned] {
        let rule = |history: &History| 1.0 + history.cost.sqrt();
        let ftrl = Ftrl::new(Ellipsoid { axes: vec![10.0, 1.0] }, rule);
        let mut learner = Learner::with_hint(ftrl, hint);
        let run =
            replay(&mut learner, &gradients, Delay::PerRound(&delays), &ReplayOptions::default())?;
        let (regret, bound) = (run.certificate.regret, run.certificate.bound.unwrap_or(f64::NAN));
        println!("hint {hint:7}  regret {regret:7.1}  bound {bound:7.1}");
        assert!(regret <= bound);
    }
    Ok(())
}

#[test]
fn the_certificate_holds() {
    main().unwrap();
}
