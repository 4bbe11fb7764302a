//! Searches for a run that breaks a certificate.
//!
//! Simulated annealing edits a script of plays, hints, sleepers, answers, revisions and losses, to
//! raise the ratio of the two sides of an inequality. A ratio above 1 is a counter-example. Two
//! bounds that are known to be false go first, to show that the search finds such things.
//!
//! `cargo run --release -p belated --example search [STEPS [SEED]]`

#[path = "../tests/common/mod.rs"]
mod common;

use belated::geometry::Ball;
use belated::linear::coordinate::{self, Coordinate, Limits};
use belated::optimistic::{Arrival, Bounds, Ftrl, Omd, Optimistic, Round};
use belated::{History, Learner, Recipe, Rule, huber};
use common::{BOUNDED, Event, Run, catalogue};
use fastrand::Rng;
use rayon::prelude::*;

/// The dimension and the number of events of each restart.
const SIZES: [(usize, usize); 5] = [(1, 10), (2, 8), (2, 16), (3, 24), (2, 48)];

/// `left / right`, with rounding allowed for. It stays far from 1 on runs where nothing happens.
fn ratio(left: f64, right: f64, scale: f64) -> f64 {
    let ratio = left / (right.max(0.0) + 1e-9 * scale);
    if ratio.is_nan() { f64::INFINITY } else { ratio }
}

/// How close the run comes to breaking `regret <= bound`, `regret <= measured` or
/// `measured <= bound`. Each is searched alone, since a tight one would hide the others.
fn strain<L: Optimistic>(run: &Run<L>, inequality: usize) -> f64 {
    let at = |u: &Vec<f64>| {
        let found = run.learner.certificate_at(u).unwrap();
        let (regret, bound) = (run.regret(u), found.bound.unwrap());
        let measured = found.measured.unwrap_or(bound);
        let (left, right) = [(regret, bound), (regret, measured), (measured, bound)][inequality];
        // A negative right side can be exceeded too.
        ratio(left - right.min(0.0), right, run.scale(bound))
    };
    run.comparators().iter().map(at).fold(0.0, f64::max)
}

fn mutate(events: &mut [Event], dim: usize, rng: &mut Rng) {
    let (at, other) = (rng.usize(..events.len()), rng.usize(..events.len()));
    let size = 10f64.powf(-3.0 * rng.f64());
    match rng.u8(..8) {
        0 => events[at] = Event::random(rng, dim),
        1 => events[at] = events[other].clone(),
        2 => events[at.min(other)..=at.max(other)].rotate_left(1),
        3 => {
            let factor = [-1.0, 0.0, 0.5, 2.0][rng.usize(..4)];
            events[at].vector().iter_mut().for_each(|x| *x = (*x * factor).clamp(-1e3, 1e3));
        }
        _ => events[at]
            .vector()
            .iter_mut()
            .for_each(|x| *x += size * (x.abs() + 0.1) * (rng.f64() - 0.5)),
    }
}

/// The highest `score` found, with its script.
fn anneal(steps: usize, seed: u64, score: impl Fn(usize, &[Event]) -> f64) -> (f64, Vec<Event>) {
    let (mut rng, mut best) = (Rng::with_seed(seed), (0.0, Vec::new()));
    for (dim, length) in SIZES {
        let (mut current, mut events) = (0.0, common::script(rng.u64(..), dim, length));
        for step in 0..steps {
            let mut changed = events.clone();
            (0..rng.u8(1..4)).for_each(|_| mutate(&mut changed, dim, &mut rng));
            let (found, heat) = (score(dim, &changed), 0.03 * (1.0 - step as f64 / steps as f64));
            if found > best.0 {
                best = (found, changed.clone());
            }
            if found >= current + heat * rng.f64().ln() {
                (current, events) = (found, changed);
            }
        }
    }
    best
}

/// A learner on the unit ball whose bound lacks a term: FTRL's `late`, or the last round's.
struct Faulty<L> {
    learner: L,
    lacks_late: bool,
    theta: Vec<f64>,
    mu: f64,
    terms: f64,
}

impl<L: Optimistic> Optimistic for Faulty<L> {
    fn dim(&self) -> usize {
        self.learner.dim()
    }

    fn play(&mut self, theta: &[f64], round: &mut Round) {
        self.learner.play(theta, round);
        self.theta = theta.to_vec();
    }

    fn arrive(&mut self, arrival: &Arrival) {
        self.learner.arrive(arrival);
        let (error, size) =
            (distance(arrival.sum, &arrival.round.theta), self.norm().dual_norm(arrival.signal));
        self.mu = self.mu.max(arrival.round.lambda);
        self.terms += (2.0 * error.min(size)).min(huber(error, size) / self.mu);
    }

    fn bounds(&self, sum: &[f64], played: f64, u: &[f64]) -> Bounds {
        let whole = self.learner.bounds(sum, played, u).theorem;
        let theorem = match self.lacks_late {
            true => Some(0.5 * self.mu * common::dot(u, u) + self.terms),
            false => whole.map(|whole| whole - 0.5 * distance(sum, &self.theta).powi(2)),
        };
        Bounds { theorem, measured: None }
    }

    fn matches_regret(&self) -> bool {
        false
    }

    fn plays_weights(&self) -> bool {
        false
    }

    fn contains(&self, u: &[f64]) -> bool {
        self.learner.contains(u)
    }

    fn best(&self, sum: &[f64], u: &mut [f64]) {
        self.learner.best(sum, u);
    }
}

fn distance(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| (a - b).powi(2)).sum::<f64>().sqrt()
}

fn faulty(learner: impl Optimistic, lacks_late: bool, events: &[Event]) -> f64 {
    let faulty = Faulty { learner, lacks_late, theta: Vec::new(), mu: 0.0, terms: 0.0 };
    strain(&Run::new(Learner::new(faulty)).after(events), 0)
}

/// As [`strain`], for the learner of one weight of a sparse model.
fn sparse<C: Coordinate>(events: &[Event]) -> f64 {
    let (limits, alpha) = (Limits { radius: 1.0, l1: 0.0, l2: 0.0 }, 0.5);
    let (mut learner, mut open, mut arrived) = (C::default(), Vec::new(), Vec::new());
    for event in events {
        match event {
            Event::Answer { pick, gradient, .. } if !open.is_empty() => {
                let play: coordinate::Play = open.remove(pick % open.len());
                learner.arrive(limits, alpha, play, gradient[0]);
                arrived.push((gradient[0], play.weight));
            }
            Event::Play { .. } => open.push(learner.play(limits, alpha)),
            _ => {}
        }
    }
    let scale = arrived.iter().map(|(g, _)| g.abs()).sum::<f64>() + 1e-3;
    let at = |u: f64| {
        let Bounds { theorem, measured } = learner.bounds(limits, u);
        let regret = arrived.iter().map(|(g, weight)| g * (weight - u)).sum();
        ratio(regret, theorem.or(measured).unwrap(), scale)
    };
    at(-1.0).max(at(0.0)).max(at(1.0))
}

fn main() {
    let argument = |at| std::env::args().nth(at).map(|text| text.parse().expect("a whole number"));
    let (steps, seed) = (argument(1).unwrap_or(5000) as usize, argument(2).unwrap_or(0));
    let ball = |dim| Ball::new(dim, 1.0).unwrap();
    let (no_last, _) = anneal(steps, seed, |dim, events| {
        faulty(Omd::new(ball(dim), Rule::Constant(1.0)).unwrap(), false, events)
    });
    let (no_late, _) = anneal(steps, seed, |dim, events| {
        faulty(Ftrl::new(ball(dim), |history: &History| history.gap / 0.5), true, events)
    });
    println!("{no_last:.4}  control: mirror descent without its last term");
    println!("{no_late:.4}  control: FTRL without `late`");

    let mut searches = Vec::new();
    for name in catalogue() {
        let found = common::build(&name, 2).certificate();
        let inequalities =
            usize::from(found.bound.is_some()) + 2 * usize::from(found.measured.is_some());
        searches.extend((0..inequalities).map(|inequality| (name.clone(), inequality)));
    }
    searches.extend(BOUNDED[..7].iter().map(|shape| (format!("adahedged:{shape}"), 3)));
    let search = |(name, inequality): &(String, usize)| {
        let recipes = [1, 2, 3].map(|dim| Recipe::parse(name, dim).unwrap());
        anneal(steps, seed, |dim, events| match (&recipes[dim - 1], inequality) {
            (recipe, 3) => {
                let events: Vec<_> = events.iter().filter_map(Event::plain).collect();
                let run = Run::of(recipe).after(&events);
                let [gap, bound] = run.growth(&recipe.domain().unwrap());
                ratio(gap, bound, run.scale(bound))
            }
            (recipe, _) => strain(&Run::of(recipe).after(events), *inequality),
        })
    };
    let sides =
        ["regret / bound", "regret / measured", "measured / bound", "gap / its growth bound"];
    let labelled = |it: &(String, usize)| (format!("{}: {}", it.0, sides[it.1]), search(it));
    let mut found: Vec<_> = searches.par_iter().map(labelled).collect();
    let [ftrl, omd] = [sparse::<coordinate::Ftrl>, sparse::<coordinate::Omd>]
        .map(|score| anneal(steps, seed, |_, events| score(events)));
    found.push((format!("sparse ftrl: {}", sides[0]), ftrl));
    found.push((format!("sparse omd: {}", sides[1]), omd));
    for (label, (ratio, events)) in &found {
        println!("{ratio:.4}  {label}");
        if *ratio > 1.0 {
            println!("BROKEN by {events:?}");
        }
    }
    let broken = found.iter().filter(|(_, (ratio, _))| *ratio > 1.0).count();
    println!("{broken} of {} inequalities broken, {} runs each", found.len(), steps * SIZES.len());
    std::process::exit(i32::from(broken > 0 || no_last <= 1.0 || no_late <= 1.0));
}
