//! Nanoseconds a round for every learner and geometry, by dimension and delay, certificates on.
//!
//! `cargo bench -p belated --bench learners [-- PART_OF_A_NAME]`

use std::collections::VecDeque;
use std::hint::black_box;
use std::time::{Duration, Instant};

use belated::Recipe;

const DIMS: [usize; 3] = [8, 64, 1000];
const DELAYS: [usize; 3] = [0, 24, 10_000];
/// The gradients repeat, so that reading them stays out of the measurement.
const DISTINCT: usize = 61;

fn learners() -> Vec<String> {
    let plain = "dorm dorm+ mlpoly boa fixed-share dub ftrl:step=0.01 ftrl:rule=adagrad dorm+:hint=recent \
        dorm+:hint=previous dorm+:hint=mean dorm+:hint=learned dorm+:pool dorm+:discount=0.99";
    let mut all: Vec<_> = plain.split_whitespace().map(String::from).collect();
    for shape in
        ["entropy", "simplex", "ball", "box", "box:lower=0:upper=1", "pnorm", "unconstrained"]
    {
        let ftrl = if shape == "unconstrained" { "ftrl:rule=adagrad:alpha=1" } else { "adahedged" };
        all.extend(
            [ftrl, "omd:step=0.01"].map(|algorithm| format!("{algorithm}:geometry={shape}")),
        );
    }
    all
}

/// The time of a round in the quickest of several batches, which others' work disturbs least.
fn time(dim: usize, warm_up: usize, mut round: impl FnMut(&[f64])) -> f64 {
    let mut rng = fastrand::Rng::with_seed(1);
    let gradients: Vec<f64> = (0..DISTINCT * dim).map(|_| rng.f64()).collect();
    let mut gradients = gradients.chunks(dim).cycle();
    gradients.by_ref().take(warm_up).for_each(&mut round);
    let (batch, start, mut least) = (200 + 40_000 / dim, Instant::now(), Duration::MAX);
    while start.elapsed() < Duration::from_millis(40) {
        let began = Instant::now();
        gradients.by_ref().take(batch).for_each(&mut round);
        least = least.min(began.elapsed());
    }
    least.as_nanos() as f64 / batch as f64
}

fn learner(name: &str, dim: usize, delay: usize) -> f64 {
    let mut learner = Recipe::parse(name, dim).and_then(|recipe| recipe.build()).unwrap();
    let mut open = VecDeque::new();
    // A pool's copies make their buffers over their first few rounds.
    let warm_up = delay * if name.ends_with("pool") { 3 } else { 1 } + 2000;
    time(dim, warm_up, |gradient| {
        open.push_back(black_box(learner.play()).0);
        if open.len() > delay {
            learner.feedback(open.pop_front().unwrap(), gradient).unwrap();
        }
    })
}

/// Regret matching with no checks and no certificate, in loops that the compiler vectorises.
fn bare(dim: usize, delay: usize) -> f64 {
    let (mut regrets, mut plays) = (vec![0.0_f64; dim], vec![0.0; dim * (delay + 1)]);
    let mut slots = (0..=delay).cycle().peekable();
    time(dim, delay + 2000, |gradient| {
        let play = &mut plays[slots.next().unwrap() * dim..][..dim];
        let share = 1.0 / dot(&regrets, &regrets, |regret, _| regret).max(1e-300);
        play.iter_mut().zip(&regrets).for_each(|(x, regret)| *x = regret * share);
        let loss = dot(&plays[slots.peek().unwrap() * dim..][..dim], gradient, |x, g| x * g);
        for (regret, g) in regrets.iter_mut().zip(gradient) {
            let moved = *regret + loss - g;
            *regret = if moved > 1e-9 { moved } else { 1e-9 };
        }
        black_box(&regrets);
    })
}

/// `Σ term(a, b)`, for lengths that 8 divides.
fn dot(a: &[f64], b: &[f64], term: impl Fn(f64, f64) -> f64) -> f64 {
    let mut lanes = [0.0; 8];
    for (a, b) in a.as_chunks::<8>().0.iter().zip(b.as_chunks::<8>().0) {
        (0..8).for_each(|lane| lanes[lane] += term(a[lane], b[lane]));
    }
    lanes.iter().sum()
}

fn main() {
    let filter = std::env::args().skip(1).find(|it| !it.starts_with('-')).unwrap_or_default();
    let row = |name: &str, cell: &dyn Fn(usize, usize) -> String| {
        let cells = DIMS.map(|dim| DELAYS.map(|delay| cell(dim, delay)).join(" / "));
        println!("| {name} | {} |", cells.join(" | "));
    };
    let heads = DIMS.map(|dim| format!("dim {dim}")).join(" | ");
    println!("| ns a round at delays {DELAYS:?} | {heads} |\n|---|---|---|---|");
    row("bare regret matching", &|dim, delay| format!("{:.0}", bare(dim, delay)));
    for name in learners().iter().filter(|name| name.contains(&filter)) {
        row(&format!("`{name}`"), &|dim, delay| format!("{:.0}", learner(name, dim, delay)));
    }
}
