//! Random scripts of events, and an account of a run that is kept apart from the learner's own.
#![allow(dead_code, reason = "each test program uses a part")]

use belated::geometry::{AnyGeometry, Geometry};
use belated::optimistic::{AnyOptimistic, Optimistic};
use belated::{Context, Hint, Learner, Recipe, Ticket};
use fastrand::Rng;

/// Every bounded geometry, as options of a recipe.
pub const BOUNDED: [&str; 8] = [
    "geometry=entropy",
    "geometry=entropy:centred=false",
    "geometry=simplex",
    "geometry=simplex:centred=false",
    "geometry=ball:radius=2",
    "geometry=box:radius=0.5",
    "geometry=box:lower=-1:upper=3",
    "geometry=pnorm:p=1.25",
];
pub const UNBOUNDED: [&str; 2] = ["geometry=unconstrained", "geometry=pnorm:radius=inf"];

/// Every learner on every geometry, with pools and discounts of each family.
pub fn catalogue() -> Vec<String> {
    let fixed = "dorm dorm+ dorm+:window=2 mlpoly mlpoly:lambda=0.5 boa fixed-share \
        fixed-share:share=0.1 omd:lambda=2:window=1 dorm+:pool mlpoly:pool boa:pool adahedged:pool \
        omd:geometry=ball:lambda=2:pool dorm:discount=0.9 dorm+:discount=0.1:window=3 \
        adahedged:discount=0.05 dub:geometry=ball:discount=0.2 ftrl:rule=adagrad:discount=0.01 \
        dorm+:pool:discount=0.05 dub:pool:discount=0.05";
    let stepped =
        ["ftrl:lambda=2", "ftrl:rule=sqrt:lambda=0.5", "omd:lambda=2", "omd:rule=sqrt:lambda=0.5"];
    let mut all: Vec<String> = fixed.split_whitespace().map(String::from).collect();
    for algorithm in stepped.into_iter().chain(["ftrl:rule=adagrad:alpha=0.5"]) {
        all.extend(BOUNDED.iter().chain(&UNBOUNDED).map(|shape| format!("{algorithm}:{shape}")));
    }
    for algorithm in ["adahedged", "dub"] {
        all.extend(BOUNDED.map(|shape| format!("{algorithm}:{shape}")));
    }
    all
}

/// The catalogue, with every hint.
pub fn recipes(dim: usize) -> impl Iterator<Item = (String, Recipe)> {
    let hinted = |name: String| Hint::NAMES.iter().map(move |hint| format!("{name}:hint={hint}"));
    catalogue().into_iter().flat_map(hinted).map(move |name| {
        let recipe = Recipe::parse(&name, dim).unwrap();
        (name, recipe)
    })
}

pub fn build(name: &str, dim: usize) -> Learner {
    Recipe::parse(name, dim).unwrap().build().unwrap()
}

pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

#[track_caller]
pub fn assert_close(found: &[f64], expected: &[f64], what: &str) {
    assert_eq!(found.len(), expected.len(), "{what}");
    for (index, (a, b)) in found.iter().zip(expected).enumerate() {
        assert!(
            (a - b).abs() <= 1e-9_f64.max(1e-12 * b.abs()),
            "{what}: entry {index} is {a}, not {b}"
        );
    }
}

/// Numbers from -1 to 1.
pub fn uniform(rng: &mut Rng, count: usize) -> Vec<f64> {
    (0..count).map(|_| 2.0 * rng.f64() - 1.0).collect()
}

/// Delays below `limit`, one in ten of them for ever.
pub fn delays(rng: &mut Rng, rounds: usize, limit: usize) -> Vec<Option<usize>> {
    (0..rounds).map(|_| (rng.u8(..10) > 0).then(|| rng.usize(..limit))).collect()
}

/// A vector of the kinds that strain a bound: zero, tied, tiny, huge or ordinary.
pub fn awkward(rng: &mut Rng, dim: usize) -> Vec<f64> {
    let size = [0.0, 1e-3, 1.0, 1.0, 1.0, 1.0, 1.0, 30.0][rng.usize(..8)];
    let tied = rng.u8(..3) == 0;
    uniform(rng, dim).into_iter().map(|x| size * if tied { x.round() } else { x }).collect()
}

/// One call on a learner. `pick` chooses among the rounds that can take it, oldest first.
#[derive(Clone, Debug)]
pub enum Event {
    Play { hint: Option<Vec<f64>>, confidence: Option<Vec<f64>> },
    Answer { pick: usize, gradient: Vec<f64>, provisional: bool },
    Revise { pick: usize, gradient: Vec<f64> },
    Close { pick: usize },
}

impl Event {
    pub fn random(rng: &mut Rng, dim: usize) -> Self {
        let pick = if rng.bool() { 0 } else { rng.usize(..100) };
        match rng.u8(..20) {
            0..9 => {
                let mut confidence: Vec<_> =
                    (0..dim).map(|_| [0.0, 0.3, 1.0][rng.usize(..3)]).collect();
                confidence[rng.usize(..dim)] = 1.0;
                let hint = (rng.u8(..4) == 0).then(|| awkward(rng, dim));
                Self::Play { hint, confidence: (rng.u8(..4) == 0).then_some(confidence) }
            }
            9..16 => {
                Self::Answer { pick, gradient: awkward(rng, dim), provisional: rng.u8(..3) == 0 }
            }
            16..19 => Self::Revise { pick, gradient: awkward(rng, dim) },
            _ => Self::Close { pick },
        }
    }

    /// The event without sleepers; `None` for a revision.
    pub fn plain(&self) -> Option<Self> {
        match self {
            Self::Play { hint, .. } => Some(Self::Play { hint: hint.clone(), confidence: None }),
            Self::Revise { .. } => None,
            other => Some(other.clone()),
        }
    }

    /// The event's gradient or hint.
    pub fn vector(&mut self) -> &mut [f64] {
        match self {
            Self::Play { hint, .. } => hint.as_deref_mut().unwrap_or_default(),
            Self::Answer { gradient, .. } | Self::Revise { gradient, .. } => gradient,
            Self::Close { .. } => &mut [],
        }
    }
}

pub fn script(seed: u64, dim: usize, events: usize) -> Vec<Event> {
    let mut rng = Rng::with_seed(seed);
    (0..events).map(|_| Event::random(&mut rng, dim)).collect()
}

#[derive(Clone, Debug, PartialEq)]
pub struct Played {
    pub ticket: Ticket,
    pub play: Vec<f64>,
    pub confidence: Vec<f64>,
    /// The latest gradient.
    pub gradient: Option<Vec<f64>>,
    /// The total size of all its gradients and hints, which sets the rounding error.
    pub size: f64,
    pub open: bool,
}

/// A learner, with everything that it played and was told.
#[derive(Clone)]
pub struct Run<L = AnyOptimistic> {
    pub learner: Learner<L>,
    pub rounds: Vec<Played>,
    pub discount: f64,
    /// The most rounds that were ever outstanding.
    pub peak: usize,
}

impl Run {
    pub fn of(recipe: &Recipe) -> Self {
        Self { discount: recipe.discount.unwrap_or(1.0), ..Self::new(recipe.build().unwrap()) }
    }

    /// AdaHedgeD's gap, and its bound for any order of arrival.
    pub fn growth(&self, geometry: &AnyGeometry) -> [f64; 2] {
        let AnyOptimistic::Ftrl(ftrl) = self.learner.inner() else { panic!("not FTRL") };
        let kappa = match geometry {
            AnyGeometry::Entropy(_) => 2.0 + 2.0 * (geometry.dim() as f64).ln(),
            _ => geometry.diameter(),
        };
        let arrived: Vec<f64> =
            self.rounds.iter().flat_map(|round| round.gradient.clone()).flatten().collect();
        let bound =
            belated::theory::gap_in_any_order(geometry, ftrl.history(), &arrived, self.peak, kappa);
        [ftrl.history().gap, bound.unwrap()]
    }
}

impl<L: Optimistic> Run<L> {
    pub fn new(learner: Learner<L>) -> Self {
        Self { learner, rounds: Vec::new(), discount: 1.0, peak: 0 }
    }

    /// Applies the parts of `event` that the learner supports, if some round can take it.
    pub fn apply(&mut self, event: &Event) {
        let Self { learner, rounds, .. } = self;
        let size = |v: &[f64]| v.iter().map(|x| x.abs()).sum::<f64>();
        let (pick, answered) = match event {
            Event::Play { hint, confidence } => {
                let hint = hint.as_deref().filter(|_| learner.inner().takes_hints());
                let confidence = confidence.as_deref().filter(|_| learner.inner().plays_weights());
                let (ticket, play) = learner.play_with(Context { hint, confidence }).unwrap();
                let confidence = confidence.map_or(vec![1.0; play.len()], <[f64]>::to_vec);
                let (play, size) = (play.to_vec(), hint.map_or(0.0, size));
                self.peak = self.peak.max(learner.outstanding());
                return rounds.push(Played {
                    ticket,
                    play,
                    confidence,
                    gradient: None,
                    size,
                    open: true,
                });
            }
            Event::Answer { pick, .. } => (pick, Some(false)),
            Event::Revise { pick, .. } => (pick, Some(true)),
            Event::Close { pick } => (pick, None),
        };
        let fits = |round: &Played| round.open && answered != Some(round.gradient.is_none());
        let count = rounds.iter().filter(|round| fits(round)).count();
        let Some(round) = rounds.iter_mut().filter(|round| fits(round)).nth(pick % count.max(1))
        else {
            return;
        };
        let ticket = round.ticket;
        let (result, gradient, open) = match event {
            Event::Answer { gradient, provisional: true, .. } => {
                (learner.provisional_feedback(ticket, gradient), Some(gradient), true)
            }
            Event::Answer { gradient, .. } => {
                (learner.feedback(ticket, gradient), Some(gradient), false)
            }
            Event::Revise { gradient, .. } => {
                (learner.revise(ticket, gradient), Some(gradient), true)
            }
            _ => (learner.close(ticket), None, false),
        };
        result.unwrap();
        round.open = open;
        if let Some(gradient) = gradient {
            round.size += size(gradient);
            round.gradient = Some(gradient.clone());
        }
    }

    pub fn after(mut self, events: &[Event]) -> Self {
        events.iter().for_each(|event| self.apply(event));
        self
    }

    pub fn plays(&self) -> Vec<f64> {
        self.rounds.iter().flat_map(|round| round.play.clone()).collect()
    }

    /// The discounted regret to `u` under the latest gradients, each expert counted while awake.
    pub fn regret(&self, u: &[f64]) -> f64 {
        self.rounds.iter().fold(0.0, |total, Played { play, confidence, gradient, .. }| {
            let regret = gradient.as_ref().map_or(0.0, |g| {
                let loss = dot(g, play);
                let seen = |i: usize| confidence[i] * g[i] + (1.0 - confidence[i]) * loss;
                loss - (0..u.len()).map(|i| u[i] * seen(i)).sum::<f64>()
            });
            self.discount * total + regret
        })
    }

    /// The size against which rounding is judged, for a certificate with this bound.
    pub fn scale(&self, bound: f64) -> f64 {
        let largest = |round: &Played| round.play.iter().fold(1.0, |top, x| x.abs().max(top));
        let sizes = self.rounds.iter().map(|round| round.size * largest(round));
        sizes.fold(0.0, |total, size| self.discount * total + size) + bound + 1e-3
    }

    /// The best point, and some others of the domain: the corners and the first and latest plays.
    pub fn comparators(&self) -> Vec<Vec<f64>> {
        let dim = self.learner.dim();
        let corner =
            |at: usize, size: f64| (0..dim).map(|i| if i == at { size } else { 0.0 }).collect();
        let corners = (0..dim).flat_map(|at| [1.0, -0.5, 3.0].map(|size| corner(at, size)));
        let plays = self.rounds.first().into_iter().chain(self.rounds.last());
        let mut all: Vec<Vec<f64>> = corners.chain(plays.map(|round| round.play.clone())).collect();
        all.retain(|u| self.learner.inner().contains(u));
        all.push(self.learner.certificate().comparator);
        all
    }
}
