//! Simulations are reproducible, and the named experiments show what the theory predicts.

use std::num::NonZero;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use belated::Error;
use belated::simulate::{Environment, Experiment, Pattern, Results, Simulation};

fn run(experiment: Experiment) -> (Results, Vec<f64>) {
    let results = experiment.simulation().run().unwrap();
    assert!(results.outcomes.iter().all(|outcome| outcome.violations == 0));
    let findings = results.findings.iter().map(|finding| finding.value).collect();
    (results, findings)
}

fn small(learners: &str) -> Simulation {
    let learners = learners.split_whitespace().map(String::from).collect();
    Simulation {
        learners,
        rounds: 200,
        dim: 3,
        repeats: 3,
        delays: vec![5],
        ..Simulation::default()
    }
}

#[test]
fn a_delay_is_a_bad_hint() {
    assert!(run(Experiment::Equivalence).1[0] < 1e-10);
}

#[test]
fn regret_grows_as_the_root_of_the_delay() {
    let (results, findings) = run(Experiment::Growth);
    assert!((findings[0] - 0.5).abs() <= 0.05 && (findings[1] - 0.8).abs() <= 0.05, "{findings:?}");
    for outcome in results.outcomes {
        let root = ((outcome.delay + 1) as f64 * outcome.rounds as f64).sqrt();
        // A run whose signs cancel exactly has the centre as its comparator, and a lower bound.
        assert!((0.99..=1.25).contains(&(outcome.bound.unwrap() / root)), "{}", outcome.delay);
    }
}

#[test]
fn the_old_tuning_has_five_times_the_regret() {
    let (results, findings) = run(Experiment::Tuning);
    assert_eq!([0, 1].map(|at| results.outcomes[at].regret.round()), [2111.0, 424.0]);
    assert_eq!(findings[0].round(), 5.0);
}

#[test]
fn good_hints_help_and_hostile_hints_hurt_most() {
    let (results, added) = run(Experiment::Hints);
    assert!(added[0] < 0.0 && 0.0 < added[1] && added[1] < added[2], "{added:?}");
    assert!(results.outcomes[1].bound < Some(1e-6));
}

#[test]
fn the_pool_matches_the_reduction_only_in_the_worst_case() {
    let ratios = run(Experiment::Pool).1;
    assert!((0.8..1.25).contains(&ratios[0]) && ratios[1] > 1.5, "{ratios:?}");
}

#[test]
fn the_counter_examples_break_only_the_uncorrected_bounds() {
    assert_eq!(run(Experiment::CounterExample).1, [2.5, 3.0, 3.25, 0.0, 0.5, 0.5_f64.sqrt()]);
}

#[test]
fn results_follow_the_seed_and_ignore_threads_and_other_learners() {
    let learners = "dorm+:hint=useless omd:rule=sqrt omd:pool ftrl:tuned=old dub:hint=good boa";
    let all = Simulation { patterns: Pattern::ALL.into(), ..small(learners) };
    let [one, three] =
        [1, 3].map(|n| Simulation { threads: NonZero::new(n), ..all.clone() }.run().unwrap());
    assert_eq!(one, three);
    assert_eq!(one.outcomes.len(), 5 * 5 * 6);
    assert!(one.outcomes.iter().all(|it| it.violations == 0 && it.curve.len() == 64));
    assert_ne!(Simulation { seed: 1, ..all }.run().unwrap().outcomes, one.outcomes);

    let alone = Simulation { environments: vec![Environment::Drifting], ..small("boa") };
    assert!(one.outcomes.contains(&alone.run().unwrap().outcomes[0]));
}

#[test]
fn every_pattern_has_the_mean_that_was_asked_for() {
    for &pattern in Pattern::ALL {
        let arrived: Vec<_> = pattern.delays(210_000, 10, 0.25, 1).into_iter().flatten().collect();
        let mean = arrived.iter().sum::<usize>() as f64 / arrived.len() as f64;
        let lost = 1.0 - arrived.len() as f64 / 210_000.0;
        assert!((mean - 10.0).abs() < 1.0, "{pattern}: {mean}");
        assert!((lost - if pattern == Pattern::Lossy { 0.25 } else { 0.0 }).abs() < 0.01);
    }
}

#[test]
fn progress_adds_up_and_can_cancel() {
    let (simulation, done) = (small("dorm dub"), AtomicUsize::new(0));
    simulation.run_watched(|steps| done.fetch_add(steps, Relaxed) < usize::MAX).unwrap();
    assert_eq!(done.into_inner(), simulation.steps());
    assert_eq!(simulation.run_watched(|_| false), Err(Error::Cancelled));
}

#[test]
fn impossible_simulations_are_refused_with_the_cause() {
    let given = |dim, gradients| vec![Environment::Given { dim, gradients }];
    for (simulation, cause) in [
        (small(""), "needs a learner"),
        (small("dorm:hint=kind"), "learned, good, useless, hostile"),
        (small("dorm:hint=good:pool"), "learner \"dorm:hint=good:pool\": a pool takes no hints"),
        (small("omd:tuned=old:step=1"), "in place of a step"),
        (small("omd:geometry=unconstrained"), "name a comparator"),
        (Simulation { comparator: Some(vec![1.0; 3]), ..small("dorm") }, "outside"),
        (Simulation { rounds: 0, ..small("dorm") }, "rounds is 0"),
        (Simulation { rounds: usize::MAX, ..small("dorm") }, "at most 20,000,000"),
        (Simulation { delays: vec![usize::MAX], ..small("dorm") }, "delay is"),
        (Simulation { repeats: 0, ..small("dorm") }, "repeats is 0"),
        (Simulation { lost: f64::NAN, ..small("dorm") }, "lost is NaN"),
        (Simulation { environments: given(0, vec![]), ..small("dorm") }, "dim is 0"),
        (Simulation { environments: given(1, vec![0.0, f64::NAN]), ..small("dorm") }, "row 1"),
    ] {
        let error = simulation.run().unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
    }
}
