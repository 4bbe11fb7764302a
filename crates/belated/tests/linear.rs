//! One suite for every linear method and loss.

use belated::Ticket;
use belated::linear::{
    Encoder, Feature, Loss, MAX_FEATURES, Method, Model, Name, Settings, Weights,
};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

#[derive(Clone, Debug)]
struct Example {
    features: Vec<Feature>,
    offset: f64,
    label: f64,
    weight: f64,
    delay: usize,
}

fn feature(key: u32, value: f64) -> Feature {
    Feature { key, value: value as f32 }
}

fn settings(method: Method, loss: Loss) -> Settings {
    let quantile = (loss == Loss::Pinball).then_some(0.8);
    Settings { method, loss, quantile, bits: 6, ..Settings::default() }
}

fn any_settings() -> impl Strategy<Value = Settings> {
    let choice = (0..Method::ALL.len(), 0..Loss::ALL.len(), any::<[bool; 4]>());
    choice.prop_map(|(method, loss, [l1, l2, alpha, radius])| {
        let (method, loss) = (Method::ALL[method], Loss::ALL[loss]);
        Settings {
            l1: if l1 && method != Method::Omd { 0.5 } else { 0.0 },
            l2: if l2 && method != Method::Omd { 2.0 } else { 0.0 },
            alpha: (alpha && method != Method::Auto).then_some(0.3),
            radius: (radius && method != Method::Auto).then_some(2.0),
            ..settings(method, loss)
        }
    })
}

/// Few keys, so that examples repeat them.
fn any_stream() -> impl Strategy<Value = Vec<Example>> {
    let value = prop_oneof![Just(1.0), Just(0.0), -3.0..3.0, -300.0..300.0];
    let features = prop::collection::vec((0..6u32, value).prop_map(|(k, v)| feature(k, v)), 0..6);
    let weight = prop_oneof![4 => Just(1.0), 1 => Just(0.0), 1 => 0.1..20.0];
    let offset = prop_oneof![4 => Just(0.0), 1 => -1.0..1.0];
    let delay = prop_oneof![Just(0usize), 0..12usize, Just(1000)];
    let example = (features, offset, -2.0..4.0, weight, delay).prop_map(
        |(features, offset, label, weight, delay)| Example {
            features,
            offset,
            label,
            weight,
            delay,
        },
    );
    prop::collection::vec(example, 1..60)
}

struct Run {
    model: Model,
    issued: Vec<(Ticket, f64)>,
    arrived: Vec<usize>,
}

impl Run {
    fn new(settings: &Settings) -> Self {
        Self { model: Model::new(settings.clone()).unwrap(), issued: vec![], arrived: vec![] }
    }

    fn whole(settings: &Settings, stream: &[Example]) -> Self {
        let mut run = Self::new(settings);
        stream.iter().for_each(|_| run.step(stream));
        run
    }

    fn label(&self, example: &Example) -> f64 {
        let logistic = self.model.settings().loss == Loss::Logistic;
        if logistic { f64::from(example.label > 0.0) } else { example.label }
    }

    fn step(&mut self, stream: &[Example]) {
        let now = self.issued.len();
        self.issued.push(self.model.predict(&stream[now].features, stream[now].offset).unwrap());
        for at in (0..=now).filter(|&at| at + stream[at].delay == now) {
            self.model
                .learn(self.issued[at].0, self.label(&stream[at]), stream[at].weight)
                .unwrap();
            self.arrived.push(at);
        }
    }

    fn predictions(&self) -> Vec<f64> {
        self.issued.iter().map(|(_, prediction)| *prediction).collect()
    }

    /// The weighted loss of `predict` on the labels that have come.
    fn loss(&self, stream: &[Example], predict: impl Fn(usize) -> f64) -> f64 {
        let loss = |&at: &usize| {
            let (p, y) = (predict(at), self.label(&stream[at]));
            let loss = match self.model.settings().loss {
                Loss::Squared => (p - y).powi(2),
                Loss::Absolute => (p - y).abs(),
                Loss::Pinball => (0.8 * (y - p)).max(0.2 * (p - y)),
                Loss::Logistic => -(if y == 1.0 { p } else { 1.0 - p }).ln(),
            };
            if stream[at].weight > 0.0 { stream[at].weight * loss } else { 0.0 }
        };
        self.arrived.iter().map(loss).sum()
    }
}

fn fixed_prediction(loss: Loss, weights: &Weights, example: &Example) -> f64 {
    let term = |f: &Feature| weights.features.get(&f.key).unwrap_or(&0.0) * f64::from(f.value);
    let margin =
        example.offset + weights.intercept + example.features.iter().map(term).sum::<f64>();
    if loss == Loss::Logistic { 1.0 / (1.0 + (-margin).exp()) } else { margin }
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(8), failure_persistence: None, ..Config::default() })]

    #[test]
    fn excess_loss_stays_under_regret_and_regret_under_the_bound(
        settings in any_settings(),
        stream in any_stream(),
        other in prop::array::uniform7(-0.1..0.1),
    ) {
        let other = Weights { intercept: other[6], features: (0..6).zip(other).collect() };
        let mut run = Run::new(&settings);
        for _ in &stream {
            run.step(&stream);
            let ours = run.loss(&stream, |at| run.issued[at].1);
            let score = run.model.score();
            prop_assert!((score.loss.unwrap_or(0.0) * score.weight - ours).abs() <= 1e-9 * ours);
            for u in [&run.model.weights(), &other, &Weights::default()] {
                let found = run.model.certificate_at(u).unwrap();
                let theirs = run.loss(&stream, |at| fixed_prediction(settings.loss, u, &stream[at]));
                let chain = [Some(ours - theirs), Some(found.regret), found.measured, found.bound];
                let chain: Vec<f64> = chain.into_iter().flatten().collect();
                let slack = 1e-9 * (1.0 + ours + found.regret.abs());
                prop_assert!(chain[1..].iter().all(|x| x.is_finite()), "{chain:?}");
                prop_assert!(chain.windows(2).all(|w| w[0] <= w[1] + slack), "{chain:?}");
            }
        }
    }

    #[test]
    fn no_label_affects_a_prediction_made_before_it_arrived(
        settings in any_settings(), stream in any_stream(), now in 0..60usize,
    ) {
        let mut changed = stream.clone();
        for (_, example) in changed.iter_mut().enumerate().filter(|(at, e)| at + e.delay >= now) {
            (example.label, example.weight) = (-1e3 * example.label, 7.0);
        }
        let [a, b] = [&stream, &changed].map(|stream| Run::whole(&settings, stream).predictions());
        let seen = stream.len().min(now + 1);
        prop_assert_eq!(&a[..seen], &b[..seen]);
    }

    #[test]
    fn saving_and_peeking_change_nothing(settings in any_settings(), stream in any_stream()) {
        let mut run = Run::new(&settings);
        for _ in &stream {
            run.step(&stream);
            run.model.peek(&[feature(0, 1e9), feature(40, 1.0)], 0.0).unwrap();
            run.model.shrink();
            run.model = postcard::from_bytes(&postcard::to_stdvec(&run.model).unwrap()).unwrap();
        }
        let whole = Run::whole(&settings, &stream);
        prop_assert_eq!(run.predictions(), whole.predictions());
        prop_assert_eq!(run.model.score(), whole.model.score());
        let [ours, theirs] = [run, whole].map(|run| run.model.certificate().regret);
        prop_assert!((ours - theirs).abs() <= 1e-9 * (1.0 + ours.abs()));
    }

    #[test]
    fn units_of_features_labels_and_weights_do_not_matter(
        method in 0..3usize, loss in 0..4usize, stream in any_stream(),
    ) {
        let settings = settings(Method::ALL[method], Loss::ALL[loss]);
        let unit = if settings.loss == Loss::Logistic { 1.0 } else { 2f64.powi(30) };
        let mut scaled = stream.clone();
        for example in &mut scaled {
            example.features.iter_mut().for_each(|f| f.value *= 2f32.powi(20 * f.key as i32 - 50));
            (example.label, example.offset) = (example.label * unit, example.offset * unit);
            example.weight /= 1024.0;
        }
        let plain = Run::whole(&settings, &stream).predictions();
        let expected: Vec<f64> = plain.iter().map(|p| p * unit).collect();
        prop_assert_eq!(Run::whole(&settings, &scaled).predictions(), expected);
    }

    #[test]
    fn extreme_inputs_give_finite_predictions(
        method in 0..3usize, loss in 0..4usize, mut stream in any_stream(),
        powers in prop::collection::vec((-44..35, -320..29, -28..28), 60),
    ) {
        for (example, (value, label, weight)) in stream.iter_mut().zip(powers) {
            example.features.iter_mut().for_each(|f| f.value *= 10f64.powi(value) as f32);
            example.label *= 10f64.powi(label);
            example.weight *= 10f64.powi(weight);
        }
        let run = Run::whole(&settings(Method::ALL[method], Loss::ALL[loss]), &stream);
        prop_assert!(run.predictions().iter().all(|p| p.is_finite()));
        prop_assert!(run.model.certificate().regret.is_finite());
    }
}

/// `y = 2a - b + noise` on features of very different sizes, with a third that says nothing.
fn learnable(length: usize, delay: usize) -> Vec<Example> {
    let random = |t: usize, salt: &[u8]| {
        f64::from(Name::new(salt).category(&t.to_le_bytes()).key()) / 2f64.powi(31) - 1.0
    };
    let example = |t| {
        let [a, b, c, noise] = [b"a", b"b", b"c", b"n"].map(|salt| random(t, salt));
        let features = vec![feature(0, a * 1e6), feature(1, b * 1e-6), feature(2, c)];
        Example { features, offset: 0.0, label: 2.0 * a - b + 0.3 * noise, weight: 1.0, delay }
    };
    (0..length).map(example).collect()
}

#[test]
fn every_method_learns_under_delay_and_its_bound_is_not_vacuous() {
    let stream = learnable(4000, 20);
    for (&method, &loss) in Method::ALL.iter().flat_map(|m| Loss::ALL.iter().map(move |l| (m, l))) {
        let run = Run::whole(&settings(method, loss), &stream);
        let score = run.model.score();
        let (ours, base) = (score.loss.unwrap(), score.base_loss.unwrap());
        assert!(ours < 0.5 * base, "{method} {loss}: {ours} against {base}");
        if method == Method::Auto {
            // A model that had stayed at the base rate would break this bound.
            let bound = run.model.certificate().bound.unwrap() / score.weight;
            assert!(bound < base - ours, "{loss}: {bound}");
        }
    }
}

#[test]
fn pinball_covers_its_level() {
    let stream = learnable(4000, 5);
    let predictions = Run::whole(&settings(Method::Auto, Loss::Pinball), &stream).predictions();
    let covered = stream.iter().zip(predictions).filter(|(e, p)| e.label <= *p).count();
    assert!((3080..3320).contains(&covered), "{covered}");
}

#[test]
fn l1_drops_the_idle_feature_and_l2_shrinks_the_rest() {
    let mut stream = learnable(2000, 3);
    stream.iter_mut().for_each(|example| example.features[1].value *= 1e6);
    for method in [Method::Auto, Method::Ftrl] {
        let weights = |l1, l2| {
            let settings = Settings { l1, l2, ..settings(method, Loss::Squared) };
            Run::whole(&settings, &stream).model.weights().features
        };
        assert!((weights(0.0, 0.0)[&1] + 1.0).abs() < 0.1);
        assert_eq!(weights(100.0, 0.0).into_keys().collect::<Vec<_>>(), [0, 1]);
        assert!((-0.5..-0.01).contains(&weights(0.0, 1e4)[&1]));
    }
}

#[test]
fn a_refused_call_changes_nothing() {
    let mut model = Model::new(settings(Method::Auto, Loss::Logistic)).unwrap();
    let (done, _) = model.predict(&[feature(1, 1.0)], 0.0).unwrap();
    model.learn(done, -1.0, 1.0).unwrap();
    let (ticket, _) = model.predict(&[feature(1, 1.0)], 0.0).unwrap();
    let before = postcard::to_stdvec(&model).unwrap();
    assert!(model.learn(done, 1.0, 1.0).is_err() && model.forget(done).is_err());
    for (label, weight) in [(2.0, 1.0), (0.5, 1.0), (f64::NAN, 1.0), (1.0, -1.0), (1.0, f64::NAN)] {
        assert!(model.learn(ticket, label, weight).is_err());
    }
    assert!(model.predict(&[feature(2, f64::NAN)], 0.0).is_err());
    assert!(model.predict(&[], f64::INFINITY).is_err());
    assert_eq!(postcard::to_stdvec(&model).unwrap(), before);
}

#[test]
fn interactions_cross_the_named_groups_once_in_either_order() {
    let encode = |pairs: &[&str], groups: &[(&str, &[f64])]| {
        let pairs: Vec<_> = pairs.iter().map(|pair| pair.parse().unwrap()).collect();
        let mut encoder = Encoder::new(&pairs).unwrap();
        for (name, values) in groups {
            encoder.group(name.as_bytes());
            for (index, value) in (0..).zip(*values) {
                encoder.number(Name::space(name.as_bytes()).index(index), *value).unwrap();
            }
        }
        let mut features = encoder.finish().unwrap().to_vec();
        features.sort_by(|a, b| a.value.total_cmp(&b.value));
        (features, encoder.unmatched().count())
    };
    let groups: [(&str, &[f64]); 3] = [("user", &[2.0, 3.0]), ("ad", &[5.0]), ("site", &[7.0])];
    let values = |pairs| encode(pairs, &groups).0.iter().map(|f| f.value).collect::<Vec<_>>();
    assert_eq!(values(&["user:ad", "a*:u*"]), [2.0, 3.0, 5.0, 7.0, 10.0, 15.0]);
    assert_eq!(values(&["user:user"]), [2.0, 3.0, 5.0, 6.0, 7.0]);
    assert_eq!(values(&["all"]).len(), 4 + 6);
    assert_eq!(encode(&["all"], &groups), encode(&["all"], &[groups[2], groups[1], groups[0]]));
    assert_eq!(encode(&["user:ad", "usr:ad"], &groups).1, 1);
}

#[test]
fn an_example_past_the_limit_is_refused() {
    let mut encoder = Encoder::default();
    encoder.extend(&vec![feature(1, 1.0); MAX_FEATURES]);
    assert!(encoder.finish().is_ok());
    encoder.category(Name::default(), b"one more");
    assert!(encoder.finish().unwrap_err().to_string().contains("over 10,000,000 features"));
}
