//! Pools, discounts, sleeping experts and hints do what their definitions say.

mod common;

use belated::geometry::{DualNorm, Euclidean};
use belated::optimistic::{Arrival, Optimistic, Round};
use belated::theory::exact_hints;
use belated::{
    Context, Delay, Guess, Hint, Hinted, Learner, Recipe, Replay, ReplayOptions, replay,
};
use common::{Event, Run, assert_close, build, delays, dot, script, uniform};
use fastrand::Rng;

fn run(name: &str, gradients: &[f64], delay: Delay, hints: Option<&[f64]>) -> Replay {
    let options = ReplayOptions { hints, ..Default::default() };
    replay(&mut build(name, 3), gradients, delay, &options).unwrap()
}

#[test]
fn a_pool_under_constant_delay_is_a_round_robin() {
    let gradients = uniform(&mut Rng::with_seed(1), 3 * 40);
    let share =
        |rows: &[f64], copy| rows.chunks(3).skip(copy).step_by(4).collect::<Vec<_>>().concat();
    for name in ["dorm+:hint=recent", "adahedged", "omd:step=0.3:geometry=ball"] {
        let pooled = run(&format!("{name}:pool"), &gradients, Delay::Constant(3), None);
        let options = ReplayOptions {
            comparator: Some(&pooled.certificate.comparator),
            ..Default::default()
        };
        let bounds = (0..4).map(|copy| {
            let alone =
                replay(&mut build(name, 3), &share(&gradients, copy), Delay::Constant(0), &options)
                    .unwrap();
            assert_eq!(alone.plays, share(&pooled.plays, copy), "{name}");
            alone.certificate.bound.unwrap()
        });
        assert_eq!(Some(bounds.sum()), pooled.certificate.bound, "{name}");
    }
}

#[test]
fn closing_a_lost_round_frees_its_copy() {
    let mut pool =
        Learner::new(belated::optimistic::Pool::new(build("dorm", 2).inner().clone(), Hint::None));
    for _ in 0..10 {
        let (ticket, _) = pool.play();
        pool.close(ticket).unwrap();
    }
    assert_eq!(pool.inner().copies(), 1);
}

/// At 0.5 the units change every 58 rounds, with rounds outstanding.
#[test]
fn discounting_is_learning_from_growing_gradients() {
    let (mut rng, rounds) = (Rng::with_seed(2), 200);
    let [gradients, hints] = [(); 2].map(|()| uniform(&mut rng, 3 * rounds));
    let grown = |rows: &[f64]| -> Vec<f64> {
        rows.iter().enumerate().map(|(at, x)| x * 2f64.powi(1 + at as i32 / 3)).collect()
    };
    let delays = delays(&mut rng, rounds, 6);
    for name in [
        "dorm",
        "dorm+:window=3",
        "dub:geometry=ball",
        "adahedged",
        "ftrl:rule=adagrad",
        "dorm+:pool",
    ] {
        for hint in ["user", "previous", "mean", "learned"]
            .into_iter()
            .skip(usize::from(name.ends_with("pool")))
        {
            let name = if hint == "user" { name.to_owned() } else { format!("{name}:hint={hint}") };
            let (delay, hints) = (Delay::PerRound(&delays), (hint == "user").then_some(&hints[..]));
            let discounted = run(&format!("{name}:discount=0.5"), &gradients, delay, hints);
            let plain = run(&name, &grown(&gradients), delay, hints.map(grown).as_deref());
            assert_close(&discounted.plays, &plain.plays, &name);
            let bound = plain.certificate.bound.unwrap() / 2f64.powi(rounds as i32);
            assert_close(discounted.certificate.bound.as_slice(), &[bound], &name);
        }
    }
}

#[test]
fn a_discounted_learner_follows_a_switch_after_any_length_of_time() {
    let gradients =
        [[0.0, 1.0, 1.0].repeat(20_000), vec![0.0; 3 * 9000], [1.0, 0.0, 1.0].repeat(60)].concat();
    for name in ["dorm", "dorm+", "adahedged", "dub:geometry=simplex"] {
        let run = run(&format!("{name}:discount=0.9"), &gradients, Delay::Constant(1), None);
        assert!(run.plays.chunks(3).all(|x| (x.iter().sum::<f64>() - 1.0).abs() < 1e-9), "{name}");
        assert!(run.plays[run.plays.len() - 2] > 0.6, "{name}");
        assert!(Some(run.certificate.regret) <= run.certificate.bound, "{name}");
    }
}

#[test]
fn a_discounted_regret_stays_under_its_bound_while_both_fade_away() {
    for name in ["dorm:discount=0.5", "dorm+:discount=0.5", "ftrl:rule=adagrad:discount=0.5"] {
        let mut learner = build(name, 3);
        replay(&mut learner, &[0.0, 1.0, 2.0], Delay::Constant(0), &Default::default()).unwrap();
        for _ in 0..1200 {
            learner.play();
            let found = learner.certificate();
            assert!(Some(found.regret) <= found.bound, "{name}: {found:?}");
        }
    }
}

#[test]
fn an_expert_gathers_no_regret_asleep() {
    for name in ["dorm+", "adahedged", "boa"] {
        let mut learner = build(name, 3);
        for g in uniform(&mut Rng::with_seed(3), 3 * 20).chunks(3) {
            let context = Context { hint: None, confidence: Some(&[1.0, 0.5, 0.0]) };
            let (ticket, _) = learner.play_with(context).unwrap();
            learner.feedback(ticket, &[g[0], g[1], -100.0]).unwrap();
        }
        assert_close(&[learner.certificate_at(&[0.0, 0.0, 1.0]).unwrap().regret], &[0.0], name);
    }
}

#[test]
fn exact_hints_cancel_any_delay() {
    let (gradients, delay) = (uniform(&mut Rng::with_seed(4), 3 * 200), Delay::Constant(20));
    let hints = exact_hints(3, &gradients, delay).unwrap();
    let run = run("ftrl:lambda=1e-6:geometry=ball", &gradients, delay, Some(&hints));
    assert!(run.certificate.regret < 0.0 && run.certificate.bound < Some(1e-6));
}

/// Exact hints keep `λ` at zero, so the learner stays at the centre and has a real regret.
#[test]
fn the_bound_covers_a_learner_that_never_starts_on_an_unbounded_domain() {
    let (gradients, u) = ([1.0; 8], [-5.0]);
    let options =
        ReplayOptions { hints: Some(&gradients), comparator: Some(&u), ..Default::default() };
    let mut learner = build("ftrl:geometry=unconstrained:rule=adagrad:alpha=1", 1);
    let found = replay(&mut learner, &gradients, Delay::Constant(0), &options).unwrap().certificate;
    assert_eq!((found.regret, found.bound), (40.0, Some(48.5)));
}

/// A built-in hint, written the plain way.
struct Plain(Hint, Vec<Vec<f64>>);

impl Guess for Plain {
    fn guess(&mut self, n: usize, hint: &mut [f64]) {
        let (count, weight) = match self.0 {
            Hint::Recent => (1, n as f64),
            Hint::Previous => (n.min(64), 1.0),
            _ => (usize::MAX, n as f64 / self.1.len() as f64),
        };
        for gradient in self.1.iter().rev().take(count) {
            hint.iter_mut().zip(gradient).for_each(|(hint, g)| *hint += weight * g);
        }
    }

    fn arrived(&mut self, _: u64, gradient: &[f64]) {
        self.1.push(gradient.to_vec());
    }
}

#[test]
fn built_in_hints_equal_the_same_rules_written_outside() {
    let mut rng = Rng::with_seed(5);
    for hint in [Hint::Recent, Hint::Previous, Hint::Mean] {
        for name in ["dorm+", "ftrl:lambda=50"] {
            let mut inside = build(&format!("{name}:hint={hint}"), 3);
            let mut outside = Hinted::new(build(name, 3), Plain(hint, Vec::new()));
            let mut open = Vec::new();
            for round in 0..600 {
                let (ticket, play) = inside.play();
                assert_close(outside.play(None).unwrap().1, play, name);
                open.push(ticket);
                // The backlog climbs past 64 and drains, again and again.
                while open.len() > round % 150 * 2 / 3 + rng.usize(..4) {
                    let (ticket, g) =
                        (open.swap_remove(rng.usize(..open.len())), uniform(&mut rng, 3));
                    inside.feedback(ticket, &g).unwrap();
                    outside.feedback(ticket, &g).unwrap();
                }
            }
        }
    }
}

/// A learner from outside the crate, which only totals `|z| |e|`.
struct HintLoss(f64);

impl Optimistic for HintLoss {
    fn dim(&self) -> usize {
        3
    }

    fn play(&mut self, theta: &[f64], round: &mut Round) {
        round.play.fill(1.0 / 3.0);
        round.theta = theta.to_vec();
    }

    fn arrive(&mut self, &Arrival { signal, sum, round, .. }: &Arrival) {
        let error: Vec<f64> = sum.iter().zip(&round.theta).map(|(z, theta)| z - theta).collect();
        self.0 += Euclidean.dual_norm(signal) * dot(&error, &error).sqrt();
    }
}

#[test]
fn the_learned_hint_is_within_its_certificate_of_the_best_hint() {
    for seed in 0..30 {
        let mut events = script(seed, 3, 400);
        for event in &mut events {
            if let Event::Play { hint, .. } = event {
                *hint = None;
            }
            event.vector().iter_mut().take(1).for_each(|g| *g += seed as f64);
        }
        events.retain(|event| !matches!(event, Event::Revise { .. }));
        let learner =
            |hint| Run::new(Learner::with_hint(HintLoss(0.0), hint)).after(&events).learner;
        let (learned, corner) = (learner(Hint::Learned), |hint| learner(hint).inner().0);
        let best = Hint::ALL[..4].iter().map(|&hint| corner(hint)).fold(f64::INFINITY, f64::min);
        let certificate = learned.hint_certificate().unwrap();
        assert!(learned.inner().0 - best <= certificate.regret + 1e-6, "seed {seed}");
        assert!(Some(certificate.regret) <= certificate.bound, "seed {seed}");
    }
}

#[test]
fn rounding_in_the_first_signal_does_not_ruin_ml_polys_bound() {
    let gradients = uniform(&mut Rng::with_seed(6), 3 * 100);
    let noisy = [&[1.0, 1.0, 1.0 + f64::EPSILON], &gradients[..]].concat();
    let [clean, noisy] = [&gradients, &noisy].map(|gradients| {
        run("mlpoly", gradients, Delay::Constant(2), None).certificate.bound.unwrap()
    });
    assert!(noisy < 2.0 * clean, "{noisy} against {clean}");
}

#[test]
fn the_window_loosens_the_bound_and_leaves_the_plays() {
    let events = script(7, 3, 300);
    for name in ["dorm+", "omd:step=0.1"] {
        let [wide, narrow] = [1000, 2].map(|window| {
            Run::of(&Recipe { window, ..Recipe::parse(name, 3).unwrap() }).after(&events)
        });
        assert_eq!(wide.plays(), narrow.plays());
        assert!(wide.learner.certificate().bound < narrow.learner.certificate().bound);
    }
}
