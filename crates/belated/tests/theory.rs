//! The lemmas, theorems and counter-examples, on every geometry.

mod common;

use belated::geometry::{AnyGeometry, Cube, DualNorm, Entropy, Geometry, Mirror};
use belated::optimistic::{AnyOptimistic, Arrival, Bounds, Dorm, Ftrl, Omd, Optimistic, Round};
use belated::theory::{self, ConstantDelay, FtrlRun, OmdRun, hints_for_delay};
use belated::{Delay, Error, History, Learner, Recipe, ReplayOptions, Rule, huber, replay};
use common::{BOUNDED, Event, Run, UNBOUNDED, assert_close, build, dot, script};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const DIM: usize = 3;
const ROUNDS: usize = 16;
const SLACK: f64 = 1e-8;

/// A geometry, with the exponent of its primal norm.
fn geometry() -> impl Strategy<Value = (AnyGeometry, f64)> {
    prop::sample::select([&BOUNDED[..], &UNBOUNDED].concat()).prop_map(|shape| {
        let recipe = Recipe::parse(&format!("ftrl:{shape}"), DIM).unwrap();
        let geometry = recipe.domain().unwrap();
        let p = match geometry {
            AnyGeometry::Entropy(_) => 1.0,
            _ => 1.0 + geometry.strong_convexity(),
        };
        (geometry, p)
    })
}

fn rows(count: usize) -> impl Strategy<Value = Vec<f64>> {
    vec(prop_oneof![4 => -2.0..2.0, 1 => Just(0.0), 1 => Just(1.0)], count * DIM)
}

/// A constant or a rising `λ` for each round.
fn lambdas() -> impl Strategy<Value = Vec<f64>> {
    (0.2..20.0, any::<bool>()).prop_map(|(first, rising): (f64, _)| {
        (1..=ROUNDS).map(|t| if rising { first * (t as f64).sqrt() } else { first }).collect()
    })
}

fn point(geometry: &AnyGeometry, theta: &[f64], lambda: f64) -> Vec<f64> {
    let mut x = vec![0.0; DIM];
    geometry.minimise(theta, lambda, &mut x);
    x
}

fn minus(a: &[f64], b: &[f64]) -> Vec<f64> {
    a.iter().zip(b).map(|(a, b)| a - b).collect()
}

fn norm(v: &[f64], p: f64) -> f64 {
    v.iter().map(|x| x.abs().powf(p)).sum::<f64>().powf(1.0 / p)
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 600,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn lemma_2_a_step_moves_no_farther_than_its_direction(
        (geometry, p) in geometry(), moves in rows(2), lambda in 0.1..10.0_f64,
    ) {
        let (mut position, mut x, mut y) = ([0.0; DIM], [0.0; DIM], [0.0; DIM]);
        geometry.start(&mut position);
        geometry.step(&mut position, &mut moves[..DIM].to_vec(), 0.5, &mut x);
        let (from, v) = (position, &moves[DIM..]);
        let divergence = geometry.step(&mut position, &mut v.to_vec(), lambda, &mut y);
        let (distance, convexity) = (norm(&minus(&x, &y), p), geometry.strong_convexity());
        prop_assert!(distance <= geometry.dual_norm(v) / (convexity * lambda) + SLACK);
        prop_assert!(divergence >= 0.5 * convexity * distance * distance - SLACK);
        assert_close(&[geometry.divergence(&y, &from)], &[divergence], "divergence");
    }

    #[test]
    fn lemma_3_a_short_step_gains_at_most_huber(
        (geometry, p) in geometry(), vectors in rows(2), q in 0.0..3.0_f64, lambda in 0.1..10.0_f64,
        length in 0.0..1.0,
    ) {
        let (g, other) = vectors.split_at(DIM);
        let (size, reach) = (geometry.dual_norm(g), q / lambda);
        let gain = |direction: &[f64], length: f64| {
            length * dot(g, direction) - 0.5 * lambda * (length * norm(direction, p)).powi(2)
        };
        // Subgradients of the dual norm are the unit vectors that plays can differ by.
        let [best, other] = [g, other].map(|v| {
            let mut unit = v.to_vec();
            geometry.subgradient(&mut unit);
            unit
        });
        let most = huber(size, q) / lambda;
        prop_assert!(gain(&other, length * reach) <= most + SLACK);
        assert_close(&[gain(&best, reach.min(size / lambda))], &[most], "the maximum");
        prop_assert!(most <= size * size.min(2.0 * q) / (2.0 * lambda) + SLACK);
    }

    #[test]
    fn lemma_5_the_leader_is_lipschitz_in_the_guess(
        (geometry, p) in geometry(), guesses in rows(2), lambda in 0.1..10.0_f64,
    ) {
        let (a, b) = guesses.split_at(DIM);
        let distance = norm(&minus(&point(&geometry, a, lambda), &point(&geometry, b, lambda)), p);
        let limit = geometry.dual_norm(&minus(a, b)) / (geometry.strong_convexity() * lambda);
        prop_assert!(distance <= limit + SLACK);
        prop_assert!(distance <= geometry.diameter() + SLACK);
    }

    #[test]
    fn exercise_1_the_best_auxiliary_hint_costs_huber((geometry, _) in geometry(), vectors in rows(3)) {
        let [g, k, other] = [0, 1, 2].map(|at| &vectors[at * DIM..][..DIM]);
        let run = FtrlRun::new(&geometry, g, k, &[1.0]).unwrap();
        let centre = point(&geometry, &[0.0; DIM], 1.0);
        let cost = |auxiliary: &[f64]| {
            run.theorem_4(&centre, auxiliary).unwrap() * geometry.strong_convexity()
        };
        let least = huber(geometry.dual_norm(&minus(g, k)), geometry.dual_norm(g));
        assert_close(&[cost(&run.best_auxiliary())], &[least], "the minimum");
        prop_assert!(cost(other) >= least - SLACK);
    }

    #[test]
    fn theorem_1_holds_in_its_three_forms(
        (geometry, _) in geometry(), gradients in rows(ROUNDS), mut hints in rows(ROUNDS),
        lambdas in lambdas(), aim in rows(1),
    ) {
        hints[..DIM].fill(0.0);
        let run = OmdRun::new(&geometry, &gradients, &hints, &lambdas).unwrap();
        let u = point(&geometry, &aim, 0.2);
        let forms = run.theorem_1(&u).unwrap();
        let chain = [run.regret(&u).unwrap(), forms.bregman, forms.huber, forms.product];
        prop_assert!(chain.is_sorted_by(|a, b| *a <= b + SLACK), "{chain:?}");
    }

    #[test]
    fn theorem_4_holds_for_any_auxiliary_hints(
        (geometry, _) in geometry(), gradients in rows(ROUNDS), hints in rows(ROUNDS),
        auxiliary in rows(ROUNDS), lambdas in lambdas(), aim in rows(1),
    ) {
        let run = FtrlRun::new(&geometry, &gradients, &hints, &lambdas).unwrap();
        let u = point(&geometry, &aim, 0.2);
        let best = run.theorem_4(&u, &run.best_auxiliary()).unwrap();
        prop_assert!(run.regret(&u).unwrap() <= best + SLACK);
        prop_assert!(best <= run.theorem_4(&u, &auxiliary).unwrap() + SLACK);
    }

    #[test]
    fn delayed_plays_are_undelayed_plays_on_converted_hints(
        (geometry, _) in geometry(), gradients in rows(ROUNDS), hints in rows(ROUNDS),
        delays in vec(prop::option::weighted(0.9, 0..8_usize), ROUNDS), lambdas in lambdas(),
    ) {
        let (delay, centre) = (Delay::PerRound(&delays), point(&geometry, &[0.0; DIM], 1.0));
        let converted = hints_for_delay(DIM, &gradients, delay, Some(&hints)).unwrap();
        let rule = |history: &History| lambdas[history.round as usize - 1];
        let options =
            ReplayOptions { hints: Some(&hints), comparator: Some(&centre), ..Default::default() };

        let mut ftrl = Learner::new(Ftrl::new(geometry.clone(), rule));
        let delayed = replay(&mut ftrl, &gradients, delay, &options).unwrap();
        let undelayed = FtrlRun::new(&geometry, &gradients, &converted, &lambdas).unwrap();
        assert_close(&delayed.plays, undelayed.plays(), "ftrl");

        // A round of zeros in front lets the first hint be anything.
        let mut omd = Learner::new(Omd::new(geometry.clone(), rule).unwrap());
        let delayed = replay(&mut omd, &gradients, delay, &options).unwrap();
        let [padded, converted] = [&gradients, &converted].map(|rows| [&[0.0; DIM], &rows[..]].concat());
        let lambdas = [&lambdas, &lambdas[ROUNDS - 1..]].concat();
        let undelayed = OmdRun::new(&geometry, &padded, &converted, &lambdas).unwrap();
        assert_close(&delayed.plays, &undelayed.plays()[DIM..], "omd");
        if delays.iter().all(Option::is_some) && lambdas[0] == lambdas[ROUNDS] {
            let (forms, found) = (undelayed.theorem_1(&centre).unwrap(), delayed.certificate);
            let found = [found.measured.unwrap(), found.bound.unwrap()];
            assert_close(&found, &[forms.bregman, forms.huber], "the certificate is theorem 1");
        }
    }

    #[test]
    fn equations_2_and_3_and_the_quadratic_bound_cover_the_certificates(
        (geometry, _) in geometry(), gradients in rows(ROUNDS), delay in 0..20_usize,
        lambdas in lambdas(), aim in rows(1),
    ) {
        let u = point(&geometry, &aim, 0.2);
        let options = ReplayOptions { comparator: Some(&u), ..Default::default() };
        let bounds = ConstantDelay::new(&geometry, &gradients, delay, &lambdas).unwrap();
        let rule = |history: &History| lambdas[history.round as usize - 1];
        let mut ftrl = Learner::new(Ftrl::new(geometry.clone(), rule));
        let run = replay(&mut ftrl, &gradients, Delay::Constant(delay), &options).unwrap();
        let least = bounds.equation_3(&u).unwrap().min(bounds.quadratic(&u).unwrap());
        prop_assert!(run.certificate.bound.unwrap() <= least + SLACK);
        let any = theory::any_plays_bound(&geometry, &gradients, &run.plays, lambdas[0], &u);
        prop_assert!(run.certificate.regret <= any.unwrap() + SLACK);

        let mut omd = Learner::new(Omd::new(geometry.clone(), rule).unwrap());
        let run = replay(&mut omd, &gradients, Delay::Constant(delay), &options).unwrap();
        match bounds.equation_2(&u) {
            Ok(bound) => prop_assert!(run.certificate.bound.unwrap() <= bound + SLACK),
            Err(_) => prop_assert!(lambdas[0] < lambdas[1]),
        }
    }

    #[test]
    fn lost_rounds_add_at_most_the_diameter_times_their_size(
        shape in prop::sample::select(&BOUNDED[..]), gradients in rows(ROUNDS),
        delays in vec(prop::option::of(0..4_usize), ROUNDS),
    ) {
        let recipe = Recipe::parse(&format!("adahedged:{shape}"), DIM).unwrap();
        let (geometry, mut learner) = (recipe.domain().unwrap(), recipe.build().unwrap());
        let run = replay(&mut learner, &gradients, Delay::PerRound(&delays), &Default::default()).unwrap();
        let largest = gradients.chunks(DIM).map(|g| geometry.dual_norm(g)).fold(0.0, f64::max);
        let all = theory::regret(&gradients, &run.plays, &run.certificate.comparator).unwrap();
        let missing = theory::missing_rounds(&geometry, run.lost.len(), largest);
        prop_assert!(all <= run.certificate.regret + missing + SLACK);
    }
}

#[test]
fn entropic_mirror_descent_with_a_constant_step_is_ftrl() {
    for seed in 0..20 {
        let events = script(seed, 4, 100);
        let [omd, ftrl] = ["omd:lambda=20", "ftrl:lambda=20"]
            .map(|name| Run::new(build(name, 4)).after(&events).plays());
        assert_close(&omd, &ftrl, "plays");
    }
}

#[test]
fn the_gap_grows_no_faster_than_its_bounds() {
    for (shape, seed) in
        BOUNDED[..7].iter().flat_map(|shape| (0..40).map(move |seed| (shape, seed)))
    {
        let mut events: Vec<_> = script(seed, DIM, 150).iter().filter_map(Event::plain).collect();
        for event in &mut events {
            if let (Event::Answer { pick, .. }, 0) = (event, seed % 2) {
                *pick = 0;
            }
        }
        for algorithm in ["adahedged", "dub"] {
            let recipe = Recipe::parse(&format!("{algorithm}:{shape}"), DIM).unwrap();
            let (geometry, run) = (recipe.domain().unwrap(), Run::of(&recipe).after(&events));
            let AnyOptimistic::Ftrl(ftrl) = run.learner.inner() else { unreachable!() };
            let in_order = theory::gap_in_order(ftrl.history()) + SLACK;
            if algorithm == "adahedged" {
                let [gap, any_order] = run.growth(&geometry);
                assert!(gap <= any_order + SLACK, "{shape}, seed {seed}");
                assert!(seed % 2 == 1 || gap <= in_order, "{shape}, seed {seed}");
            } else if seed % 2 == 0 {
                let terms = run.learner.certificate_at(&point(&geometry, &[0.0; DIM], 1.0));
                assert!(terms.unwrap().bound <= Some(in_order), "{shape}, seed {seed}");
            }
        }
    }
}

#[test]
fn the_bound_without_its_last_term_is_false() {
    let interval = Cube::new(1, 1.0).unwrap();
    let mut omd = Learner::new(Omd::new(interval.clone(), Rule::Constant(2.0)).unwrap());
    let run = replay(&mut omd, &[1.0; 3], Delay::Constant(2), &Default::default()).unwrap();
    let bounds = ConstantDelay::new(&interval, &[1.0; 3], 2, &[2.0; 3]).unwrap();
    assert_eq!((run.plays, run.certificate.regret), (vec![0.0; 3], 3.0));
    assert_eq!((bounds.equation_2(&[-1.0]), run.certificate.bound), (Ok(3.25), Some(3.25)));
    assert_eq!(bounds.equation_2_uncorrected(&[-1.0]), Ok(2.5));

    let gradients = [0.0, 0.0, 0.0, 1.0];
    let run = replay(&mut build("dorm+", 2), &gradients, Delay::Constant(1), &Default::default());
    let found = run.unwrap().certificate;
    assert_eq!((found.regret, found.bound), (0.5, Some(0.5_f64.sqrt())));
}

/// Plays against the opposite of each guess, and keeps the honest learner's books.
struct Flipped<L>(L);

impl<L: Optimistic> Optimistic for Flipped<L> {
    fn dim(&self) -> usize {
        self.0.dim()
    }

    fn play(&mut self, theta: &[f64], round: &mut Round) {
        self.0.play(&theta.iter().map(|x| -x).collect::<Vec<_>>(), round);
        round.theta = theta.to_vec();
    }

    fn arrive(&mut self, arrival: &Arrival) {
        self.0.arrive(arrival);
    }

    fn bounds(&self, sum: &[f64], played: f64, u: &[f64]) -> Bounds {
        self.0.bounds(sum, played, u)
    }

    fn matches_regret(&self) -> bool {
        self.0.matches_regret()
    }
}

#[test]
fn the_certificate_exposes_a_learner_with_a_flipped_sign() {
    fn violates(learner: impl Optimistic) -> bool {
        let (mut broken, gradients) = (Learner::new(Flipped(learner)), [0.0, 1.0].repeat(1000));
        let run = replay(&mut broken, &gradients, Delay::Constant(2), &Default::default()).unwrap();
        run.certificate.regret > run.certificate.bound.unwrap()
    }
    assert!(violates(Dorm::new(2).unwrap()));
    assert!(violates(Ftrl::new(Entropy::new(2).unwrap(), Rule::Constant(30.0))));
    assert!(violates(Ftrl::new(Entropy::new(2).unwrap(), Rule::AdaGrad)));
}

#[test]
fn runs_outside_the_theorems_are_refused() {
    let interval = Cube::new(1, 1.0).unwrap();
    let omd = |hints: &[f64], lambdas: &[f64]| {
        OmdRun::new(&interval, &[1.0; 2], hints, lambdas).map(drop)
    };
    assert!(matches!(omd(&[1.0, 0.0], &[1.0; 2]), Err(Error::Incompatible(_))));
    assert!(matches!(omd(&[0.0; 2], &[2.0, 1.0]), Err(Error::Incompatible(_))));
    assert!(matches!(omd(&[0.0; 2], &[0.0, 1.0]), Err(Error::Entry { .. })));
    assert!(matches!(omd(&[0.0], &[1.0; 2]), Err(Error::Length { .. })));
    assert!(matches!(omd(&[0.0, f64::NAN], &[1.0; 2]), Err(Error::Row(1, _))));
    assert!(FtrlRun::new(&interval, &[], &[], &[]).is_err());
    assert!(FtrlRun::new(&interval, &[1.0], &[0.0], &[1.0]).unwrap().regret(&[2.0]).is_err());
    assert!(hints_for_delay(0, &[], Delay::Constant(1), None).is_err());
}
