//! The one suite that every learner passes, on every geometry, with every hint.

mod common;

use belated::optimistic::Optimistic;
use belated::{Algorithm, Context, Delay, Error, Hint, Learner, Recipe, ReplayOptions, replay};
use common::{Event, Run, assert_close, build, catalogue, delays, recipes, script, uniform};
use fastrand::Rng;

/// Every recipe with its own random script, in each of these dimensions.
fn cases(dims: &[usize], events: usize) -> impl Iterator<Item = (String, Recipe, Vec<Event>)> {
    dims.iter().flat_map(|&dim| recipes(dim)).zip(0..).map(move |((name, recipe), seed)| {
        let events = script(seed, recipe.dim, events);
        (format!("{name}, dim {}, seed {seed}", recipe.dim), recipe, events)
    })
}

fn state(learner: &Learner) -> Vec<u8> {
    postcard::to_stdvec(learner).unwrap()
}

#[test]
fn the_catalogue_has_every_algorithm_and_geometry() {
    let all: Vec<Recipe> = recipes(2).map(|(_, recipe)| recipe).collect();
    assert!(Algorithm::ALL.iter().all(|&one| all.iter().any(|recipe| recipe.algorithm == one)));
    assert!(belated::Shape::ALL.iter().all(|&one| all.iter().any(|it| it.geometry == Some(one))));
}

#[test]
fn plays_are_feasible_and_sleepers_get_no_weight() {
    for (name, recipe, events) in cases(&[1, 2, 5, 9], 120) {
        let run = Run::of(&recipe).after(&events);
        for round in &run.rounds {
            assert!(round.play.iter().all(|x| x.is_finite()), "{name}: {round:?}");
            assert!(run.learner.inner().contains(&round.play), "{name}: {round:?}");
            let mut weights = round.play.iter().zip(&round.confidence);
            assert!(weights.all(|(&x, &awake)| awake > 0.0 || x == 0.0), "{name}: {round:?}");
        }
        let waiting = run.rounds.iter().filter(|round| round.open && round.gradient.is_none());
        assert_eq!(run.learner.outstanding(), waiting.count(), "{name}");
    }
}

/// The scripts hold hints, sleeping experts, revisions and dropped rounds, in any order.
#[test]
fn the_regret_of_the_plays_is_under_the_certificate_after_every_event() {
    for (name, recipe, events) in cases(&[1, 2, 3, 6], 80) {
        let proved = !matches!(recipe.algorithm, Algorithm::Boa | Algorithm::FixedShare);
        let mut run = Run::of(&recipe);
        for event in &events {
            run.apply(event);
            let best = run.learner.certificate();
            for u in run.comparators() {
                let found = run.learner.certificate_at(&u).unwrap();
                let (regret, bound) = (run.regret(&u), found.bound.unwrap_or(0.0));
                let slack = 1e-9 * run.scale(bound);
                assert!((found.regret - regret).abs() <= slack, "{name}: {found:?}, not {regret}");
                assert!(
                    regret <= best.regret + slack || !run.learner.inner().is_bounded(),
                    "{name}"
                );
                assert_eq!(found.bound.is_some_and(f64::is_finite), proved, "{name}: {found:?}");
                let measured = found.measured.unwrap_or(bound);
                let ordered = regret <= measured + slack && measured <= bound + slack;
                assert!(ordered || !proved, "{name}: {found:?}");
            }
        }
    }
}

#[test]
fn every_learner_learns_which_expert_is_best() {
    let mut gradients = uniform(&mut Rng::with_seed(1), 3 * 3000);
    gradients.iter_mut().step_by(3).for_each(|g| *g -= 1.0);
    // A discount or a constant share forgets on purpose.
    for (name, recipe) in recipes(3).filter(|(_, it)| it.discount.or(it.share).is_none()) {
        // The catalogue's steps suit short scripts, and are far too long for this run.
        let lambda = recipe.lambda.map(|lambda| 20.0 * lambda);
        let mut learner = Recipe { lambda, ..recipe }.build().unwrap();
        if learner.inner().plays_weights() {
            let run = replay(&mut learner, &gradients, Delay::Constant(4), &Default::default());
            let regret = run.unwrap().certificate.regret;
            // Even weights have a regret of 2,000.
            assert!(regret < 1000.0, "{name}: {regret}");
        }
    }
}

#[test]
fn plays_never_depend_on_gradients_that_have_not_arrived() {
    let (dim, rounds, now) = (3, 40, 25);
    let mut rng = Rng::with_seed(2);
    for (name, recipe) in recipes(dim) {
        let (gradients, delays) = (uniform(&mut rng, dim * rounds), delays(&mut rng, rounds, 9));
        let mut changed = gradients.clone();
        for (round, gradient) in changed.chunks_mut(dim).enumerate() {
            if delays[round].is_none_or(|delay| round + delay >= now) {
                gradient.copy_from_slice(&uniform(&mut rng, dim));
            }
        }
        let options = ReplayOptions {
            comparator: Some(&recipe.build().unwrap().certificate().comparator),
            ..Default::default()
        };
        let [first, second] = [&gradients, &changed].map(|gradients| {
            replay(&mut recipe.build().unwrap(), gradients, Delay::PerRound(&delays), &options)
                .unwrap()
        });
        assert_eq!(first.plays[..dim * (now + 1)], second.plays[..dim * (now + 1)], "{name}");
    }
}

#[test]
fn replay_equals_playing_by_hand() {
    let (dim, rounds) = (3, 30);
    let mut rng = Rng::with_seed(3);
    for (name, recipe) in recipes(dim) {
        let (mut batch, mut stepwise) = (recipe.build().unwrap(), recipe.build().unwrap());
        let [gradients, hints, mut awake] = [(); 3].map(|()| uniform(&mut rng, dim * rounds));
        awake.iter_mut().for_each(|confidence| *confidence = confidence.abs());
        let (delays, centre) = (delays(&mut rng, rounds, 12), batch.certificate().comparator);
        let options = ReplayOptions {
            hints: (rng.bool() && batch.inner().takes_hints()).then_some(&hints),
            confidences: (rng.bool() && batch.inner().plays_weights()).then_some(&awake),
            comparator: Some(&centre),
            checkpoints: 4,
            discard_plays: false,
        };
        let run = replay(&mut batch, &gradients, Delay::PerRound(&delays), &options).unwrap();

        let (mut tickets, mut plays) = (Vec::new(), Vec::new());
        for now in 0..rounds + 12 {
            if now < rounds {
                let [hint, confidence] = [options.hints, options.confidences]
                    .map(|rows| rows.map(|rows| &rows[now * dim..][..dim]));
                let (ticket, play) = stepwise.play_with(Context { hint, confidence }).unwrap();
                plays.extend_from_slice(play);
                tickets.push(ticket);
            }
            for round in (0..rounds).filter(|&at| delays[at].is_some_and(|by| at + by == now)) {
                stepwise.feedback(tickets[round], &gradients[round * dim..][..dim]).unwrap();
            }
        }
        assert_eq!((run.plays, state(&batch)), (plays, state(&stepwise)), "{name}");
        assert_eq!(run.lost.len(), delays.iter().filter(|delay| delay.is_none()).count());
        assert_eq!(run.curve.iter().map(|at| at.round).collect::<Vec<_>>(), [8, 15, 23, 30]);
        assert_eq!(run.curve[3].regret, run.certificate.regret);
    }
}

#[test]
fn saving_and_resuming_after_every_event_changes_no_bit() {
    for (name, recipe, events) in cases(&[3], 80) {
        let (unbroken, mut resumed) = (Run::of(&recipe).after(&events), Run::of(&recipe));
        for event in &events {
            resumed.apply(event);
            resumed.learner = postcard::from_bytes(&state(&resumed.learner)).unwrap();
        }
        assert_eq!(resumed.rounds, unbroken.rounds, "{name}");
        assert_eq!(resumed.learner.certificate(), unbroken.learner.certificate(), "{name}");
    }
}

#[test]
fn a_provisional_answer_teaches_what_a_final_one_does() {
    for (name, recipe, mut events) in cases(&[3], 80) {
        events.retain(|event| matches!(event, Event::Play { .. } | Event::Answer { .. }));
        let [open, closed] = [true, false].map(|stays_open| {
            for event in &mut events {
                if let Event::Answer { provisional, .. } = event {
                    *provisional = stays_open;
                }
            }
            Run::of(&recipe).after(&events)
        });
        assert_eq!(open.plays(), closed.plays(), "{name}");
    }
}

#[test]
fn scale_free_learners_ignore_the_unit() {
    for (name, recipe, events) in cases(&[3], 80) {
        let unbounded = !recipe.build().unwrap().inner().is_bounded();
        if recipe.lambda.is_some() || unbounded {
            continue;
        }
        let plain = Run::of(&recipe).after(&events);
        for factor in [2f64.powi(60), 2f64.powi(-60)] {
            let mut scaled = events.clone();
            scaled.iter_mut().flat_map(Event::vector).for_each(|x| *x *= factor);
            let scaled = Run::of(&recipe).after(&scaled);
            assert_eq!(scaled.plays(), plain.plays(), "{name}");
            let bound = |run: &Run| run.learner.certificate().bound.unwrap_or(0.0);
            assert_close(&[bound(&scaled) / factor], &[bound(&plain)], &name);
        }
    }
}

#[test]
fn learners_over_experts_ignore_a_constant_added_to_a_round() {
    let mut rng = Rng::with_seed(4);
    let gradients = uniform(&mut rng, 4 * 60);
    let mut shifted = gradients.clone();
    for row in shifted.chunks_mut(4) {
        let offset = 10.0 * rng.f64();
        row.iter_mut().for_each(|g| *g += offset);
    }
    for name in
        "dorm dorm+ mlpoly boa fixed-share adahedged dub adahedged:geometry=simplex".split(' ')
    {
        let [plain, moved] = [&gradients, &shifted].map(|gradients| {
            replay(&mut build(name, 4), gradients, Delay::Constant(3), &Default::default()).unwrap()
        });
        assert_close(&moved.plays, &plain.plays, name);
        assert_close(moved.certificate.bound.as_slice(), plain.certificate.bound.as_slice(), name);
    }
}

#[test]
fn the_largest_and_smallest_gradients_leave_plays_feasible() {
    for (name, recipe, events) in cases(&[3], 60) {
        for factor in [1e138, 1e-158, 1e-300] {
            let mut scaled = events.clone();
            scaled.iter_mut().flat_map(Event::vector).for_each(|x| *x *= factor);
            let run = Run::of(&recipe).after(&scaled);
            let feasible = |x: &[f64]| run.learner.inner().contains(x);
            assert!(run.rounds.iter().all(|round| feasible(&round.play)), "{name} at {factor:e}");
            let found = run.learner.certificate();
            assert!(found.bound.unwrap_or(0.0) >= 0.0, "{name} at {factor:e}: {found:?}");
        }
    }
}

#[test]
fn a_refused_call_is_a_typed_error_and_changes_nothing() {
    for name in catalogue() {
        let mut learner = build(&name, 2);
        let [done, provisional, waiting] = [(); 3].map(|()| learner.play().0);
        let mut other = learner.clone();
        let foreign = other.play().0;
        learner.feedback(done, &[1.0, 0.0]).unwrap();
        learner.provisional_feedback(provisional, &[0.0, 1.0]).unwrap();
        let (before, fine) = (state(&learner), [0.5, 0.5]);

        assert_eq!(learner.feedback(done, &fine), Err(Error::UnknownRound(1)));
        assert_eq!(learner.revise(done, &fine), Err(Error::UnknownRound(1)));
        assert_eq!(learner.close(done), Err(Error::UnknownRound(1)));
        assert_eq!(learner.feedback(foreign, &fine), Err(Error::UnknownRound(4)));
        assert_eq!(learner.feedback(provisional, &fine), Err(Error::AlreadyAnswered(2)));
        assert_eq!(learner.revise(waiting, &fine), Err(Error::NotAnswered(3)));
        for bad in [&[1.0][..], &[1.0; 3], &[0.0, f64::NAN], &[f64::INFINITY, 0.0], &[0.0, -1e141]]
        {
            let expected = |error: Error| match bad.len() {
                2 => matches!(error, Error::Entry { .. }),
                _ => matches!(error, Error::Length { expected: 2, .. }),
            };
            assert!(expected(learner.feedback(waiting, bad).unwrap_err()), "{name}");
            assert!(expected(learner.provisional_feedback(waiting, bad).unwrap_err()), "{name}");
            assert!(expected(learner.revise(provisional, bad).unwrap_err()), "{name}");
            assert!(expected(learner.certificate_at(bad).unwrap_err()), "{name}");
            assert!(learner.play_with(Context { hint: Some(bad), confidence: None }).is_err());
            let asleep = Context {
                hint: Some(&fine),
                confidence: Some(if bad.len() == 2 { bad } else { &[0.0; 2] }),
            };
            assert!(learner.play_with(asleep).is_err(), "{name}");
            let rows = [&fine, bad].concat();
            let refused = replay(&mut learner, &rows, Delay::Constant(0), &Default::default());
            assert!(matches!(refused, Err(Error::Row(1 | 2, _))), "{name}");
        }
        assert!(replay(&mut learner, &fine, Delay::PerRound(&[]), &Default::default()).is_err());
        assert_eq!(state(&learner), before, "{name}");
    }
}

#[test]
fn impossible_recipes_are_refused_with_the_cause() {
    for (text, cause) in [
        ("hedge", "choose from dorm, dorm+"),
        ("dorm:speed=2", "no option called \"speed\""),
        ("omd", "give it a step"),
        ("omd:step=fast", "step is \"fast\", but must be a number"),
        ("omd:step=0", "step is 0"),
        ("omd:step=1:lambda=1", "not both"),
        ("ftrl:lambda=NaN", "lambda is NaN"),
        ("ftrl:rule=sqrt", "need a step"),
        ("dub:alpha=-1", "alpha is -1"),
        ("dub:geometry=ball:radius=-1", "radius is -1"),
        ("dub:geometry=box:radius=inf", "radius is inf"),
        ("dub:geometry=box:lower=0", "both corners"),
        ("dub:geometry=box:lower=0/2:upper=1", "entry 1 of the upper corner"),
        ("dub:geometry=box:lower=0/0/0:upper=1", "has 3 entries"),
        ("dub:geometry=pnorm:p=1", "p is 1"),
        ("dub:p=2", "pnorm takes a p"),
        ("dub:geometry=unconstrained", "bounded domain"),
        ("adahedged:geometry=pnorm:radius=inf:alpha=1", "bounded domain"),
        ("ftrl:geometry=unconstrained:rule=adagrad", "needs an alpha"),
        ("dorm:geometry=ball", "take a geometry"),
        ("dorm:discount=1.5", "discount is 1.5"),
        ("omd:step=1:discount=0.9", "can be discounted"),
        ("fixed-share:share=2", "share is 2"),
    ] {
        let error = Recipe::parse(text, 2).and_then(|recipe| recipe.build()).unwrap_err();
        assert!(error.to_string().contains(cause), "{text}: {error}");
    }
    for name in catalogue() {
        for dim in [0, usize::MAX] {
            let refused = Recipe::parse(&name, dim).unwrap().build();
            assert!(matches!(refused, Err(Error::Parameter { name: "dim", .. })), "{name}");
        }
    }
}

#[test]
fn comparators_must_lie_in_the_domain_and_unbounded_domains_need_one() {
    assert!(build("dorm", 2).certificate_at(&[1.0, 1.0]).is_err());
    let free = build("omd:geometry=unconstrained:step=0.5", 2);
    assert!(free.certify(None).is_err());
    assert_eq!(free.certify(Some(&[30.0, 40.0])).unwrap().bound, Some(2500.0));
}

#[test]
fn the_runtime_learner_can_be_cloned_sent_and_saved() {
    fn portable<T: Clone + Send + Sync + serde::Serialize + serde::de::DeserializeOwned>(
        it: &T,
    ) -> T {
        postcard::from_bytes(&postcard::to_stdvec(it).unwrap()).unwrap()
    }
    let recipe = Recipe { hint: Hint::Learned, pool: true, ..Recipe::new(Algorithm::Dub, 2) };
    assert_eq!(portable(&recipe), recipe);
    assert_eq!(portable(&recipe.build().unwrap()).play().1, [0.5, 0.5]);
}
