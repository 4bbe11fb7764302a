//! Without delay or hints, each learner is its textbook algorithm, written out here on its own.

mod common;

use belated::{Delay, replay};
use common::{assert_close, build, dot, uniform};
use fastrand::Rng;

const DIM: usize = 5;
type Vector = [f64; DIM];

fn each(entry: impl FnMut(usize) -> f64) -> Vector {
    std::array::from_fn(entry)
}

fn normalised(weights: Vector) -> Vector {
    let total: f64 = weights.iter().sum();
    weights.map(|weight| if total > 0.0 { weight / total } else { 1.0 / DIM as f64 })
}

fn regrets(x: &Vector, g: &[f64]) -> Vector {
    each(|i| dot(x, g) - g[i])
}

fn largest(v: &Vector) -> f64 {
    v.iter().fold(0.0, |top, x| x.abs().max(top))
}

fn into_ball(x: Vector) -> Vector {
    x.map(|entry| entry / dot(&x, &x).sqrt().max(1.0))
}

/// The projection onto the simplex, by bisection.
fn into_simplex(x: Vector) -> Vector {
    let (mut low, mut high) = (-1e3, 1e3);
    for _ in 0..100 {
        let middle = 0.5 * (low + high);
        let mass: f64 = x.iter().map(|x| f64::max(x - middle, 0.0)).sum();
        *(if mass > 1.0 { &mut low } else { &mut high }) = middle;
    }
    x.map(|x| (x - low).max(0.0))
}

/// Compares a learner with `next`, which maps a play and its gradient to the next play.
#[track_caller]
fn check(name: &str, first: f64, mut next: impl FnMut(&Vector, &[f64]) -> Vector) {
    let gradients = uniform(&mut Rng::with_seed(7), DIM * 60);
    let (mut x, mut expected) = ([first; DIM], Vec::new());
    for g in gradients.chunks(DIM) {
        expected.extend(x);
        x = next(&x, g);
    }
    let options = belated::ReplayOptions { comparator: Some(&[first; DIM]), ..Default::default() };
    let run = replay(&mut build(name, DIM), &gradients, Delay::Constant(0), &options).unwrap();
    assert_close(&run.plays, &expected, name);
}

const EVEN: f64 = 1.0 / DIM as f64;

#[test]
fn mirror_descent_is_projected_gradient_descent() {
    let descend = |x: &Vector, g: &[f64]| each(|i| x[i] - 0.5 * g[i]);
    check("omd:step=0.5:geometry=unconstrained", 0.0, descend);
    check("omd:step=0.5:geometry=ball", 0.0, |x, g| into_ball(descend(x, g)));
    check("omd:step=0.5:geometry=pnorm:p=2", 0.0, |x, g| into_ball(descend(x, g)));
    check("omd:step=0.5:geometry=simplex", EVEN, |x, g| into_simplex(descend(x, g)));
    check("omd:step=0.5:geometry=box", 0.0, |x, g| descend(x, g).map(|x| x.clamp(-1.0, 1.0)));
    let clamped = |x: &Vector, g: &[f64]| descend(x, g).map(|x| x.clamp(1.0, 2.0));
    check("omd:step=0.5:geometry=box:lower=1:upper=2", 1.5, clamped);
}

#[test]
fn entropic_learners_with_a_constant_step_are_hedge() {
    for name in ["omd:step=0.5", "ftrl:step=0.5", "omd:step=0.5:pool"] {
        check(name, EVEN, |x, g| normalised(each(|i| x[i] * (-0.5 * g[i]).exp())));
    }
}

#[test]
fn ftrl_is_dual_averaging() {
    let (mut sum, mut round) = ([0.0; DIM], 1.0_f64);
    check("ftrl:rule=sqrt:lambda=2:geometry=ball", 0.0, |_, g| {
        (sum, round) = (each(|i| sum[i] + g[i]), round + 1.0);
        into_ball(sum.map(|sum| -sum / (2.0 * round.sqrt())))
    });
    let (mut sum, mut squares) = ([0.0; DIM], 0.0);
    check("ftrl:rule=adagrad:alpha=1:geometry=ball", 0.0, |_, g| {
        (sum, squares) = (each(|i| sum[i] + g[i]), squares + dot(g, g));
        into_ball(sum.map(|sum| -sum / squares.sqrt()))
    });
}

#[test]
fn the_p_norm_learners_are_the_p_norm_algorithm() {
    for algorithm in ["ftrl", "omd"] {
        let mut dual = [0.0; DIM];
        check(&format!("{algorithm}:step=0.5:geometry=pnorm:p=1.25:radius=inf"), 0.0, |_, g| {
            dual = each(|i| dual[i] - 0.5 * g[i]);
            let norm = dual.iter().map(|v| v.abs().powi(5)).sum::<f64>().powf(0.2);
            dual.map(|v| v.signum() * v.powi(4) / norm.powi(3))
        });
    }
}

#[test]
fn adahedged_is_adahedge() {
    let (mut sum, mut gap) = ([0.0; DIM], 0.0);
    check("adahedged", EVEN, |x, g| {
        let rate = (DIM as f64).ln() / gap;
        let mix_loss = match gap {
            0.0 => g.iter().copied().fold(f64::INFINITY, f64::min),
            _ => -dot(x, &each(|i| (-rate * g[i]).exp())).ln() / rate,
        };
        (sum, gap) = (each(|i| sum[i] + g[i]), gap + dot(x, g) - mix_loss);
        normalised(sum.map(|sum| (-sum * (DIM as f64).ln() / gap).exp()))
    });
}

#[test]
fn dub_tunes_by_the_sizes_of_the_gradients() {
    let (mut sum, mut squares) = ([0.0; DIM], 0.0);
    check("dub:geometry=ball", 0.0, |_, g| {
        (sum, squares) = (each(|i| sum[i] + g[i]), squares + dot(g, g));
        // With D = 2 and α = 1/2, Σa² + 2α Σb is 4.5 times the squares.
        into_ball(sum.map(|sum| -sum * 0.5 / (4.5 * squares).sqrt()))
    });
}

#[test]
fn dorm_and_dorm_plus_are_regret_matching() {
    for (name, floor) in [("dorm", f64::NEG_INFINITY), ("dorm+", 0.0)] {
        let mut total = [0.0; DIM];
        check(name, EVEN, |x, g| {
            total = each(|i| (total[i] + regrets(x, g)[i]).max(floor));
            normalised(total.map(|regret| regret.max(0.0)))
        });
    }
}

#[test]
fn mlpoly_is_ml_poly() {
    let (mut total, mut squares) = ([0.0; DIM], [0.0; DIM]);
    check("mlpoly:lambda=1", EVEN, |x, g| {
        let r = regrets(x, g);
        (total, squares) = (each(|i| total[i] + r[i]), each(|i| squares[i] + r[i] * r[i]));
        normalised(each(|i| total[i].max(0.0) / (1.0 + squares[i])))
    });
}

#[test]
fn boa_is_bernstein_online_aggregation() {
    let (mut score, mut squares, mut range) = ([0.0; DIM], [0.0; DIM], 0.0);
    check("boa", EVEN, |x, g| {
        let r = regrets(x, g);
        (squares, range) = (each(|i| squares[i] + r[i] * r[i]), largest(&r).max(range));
        let rates = squares.map(|squares| ((DIM as f64).ln() / squares).sqrt().min(0.5 / range));
        score = each(|i| score[i] + r[i] - rates[i] * r[i] * r[i]);
        normalised(each(|i| rates[i] * (rates[i] * score[i]).exp()))
    });
}

#[test]
fn fixed_share_is_hedge_with_a_share_for_all() {
    let mut variance = 0.0;
    check("fixed-share:share=0.1", EVEN, |x, g| {
        variance += 0.5 * largest(&regrets(x, g)).powi(2);
        let rate = ((DIM as f64).ln() / variance).sqrt();
        normalised(each(|i| x[i] * (-rate * g[i]).exp())).map(|x| 0.9 * x + 0.1 * EVEN)
    });
}
