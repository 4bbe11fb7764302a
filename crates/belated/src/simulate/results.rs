//! What a simulation found.

use serde::Serialize;

use super::contender::{Contender, Trace};
use super::{Experiment, Pattern, Setting};
use crate::Checkpoint;
use crate::kernel::ln;

/// Everything that a [`Simulation`](super::Simulation) measured.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Results {
    /// The experiment, if it was one.
    pub experiment: Option<Experiment>,
    /// What the experiment does, and what to look for.
    pub description: Option<&'static str>,
    /// The seed that reproduces these results.
    pub seed: u64,
    /// The experiment's own figures.
    pub findings: Vec<Finding>,
    /// Regret against the delay, wherever there were three delays or more.
    pub growth: Vec<Growth>,
    /// One for each environment, pattern, delay and learner, in that order.
    pub outcomes: Vec<Outcome>,
}

/// A named figure.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Finding {
    /// What was measured.
    pub name: String,
    /// Its value.
    pub value: f64,
}

/// How one learner did in one setting. Figures are means over the runs, and count the gradients that
/// arrived.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Outcome {
    /// The environment's name.
    pub environment: &'static str,
    /// How the delays varied.
    pub pattern: Pattern,
    /// The mean delay.
    pub delay: usize,
    /// The learner, as it was written.
    pub learner: String,
    /// The rounds of a run.
    pub rounds: usize,
    /// The number of coordinates.
    pub dim: usize,
    /// The number of runs: one where nothing was left to chance.
    pub runs: usize,
    /// Whether the learner has a discount, so that regret and bounds are the discounted ones.
    pub discounted: bool,
    /// The final regret.
    pub regret: f64,
    /// The standard error of that mean, given two runs or more.
    pub standard_error: Option<f64>,
    /// The final [`bound`](crate::Certificate::bound).
    pub bound: Option<f64>,
    /// The final [`measured`](crate::Certificate::measured) diagnostic.
    pub measured: Option<f64>,
    /// The runs whose regret passed their own bound at some checkpoint. The proofs say none.
    pub violations: usize,
    /// The regret and its bounds over time.
    pub curve: Vec<Checkpoint>,
}

/// One learner's regret against the delay, with a least-squares fit of `c (delay + 1)^exponent` on
/// logarithmic axes.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Growth {
    /// The environment's name.
    pub environment: &'static str,
    /// How the delays varied.
    pub pattern: Pattern,
    /// The learner, as it was written.
    pub learner: String,
    /// The mean delays.
    pub delays: Vec<usize>,
    /// The regret at each.
    pub regrets: Vec<f64>,
    /// The bound at each, for a learner that has one.
    pub bounds: Option<Vec<f64>>,
    /// The regret's exponent, if every regret is positive.
    pub exponent: Option<f64>,
    /// The bound's exponent, likewise.
    pub bound_exponent: Option<f64>,
}

impl Results {
    pub(super) fn new(seed: u64, outcomes: Vec<Outcome>) -> Self {
        let key = |it: &Outcome| (it.environment, it.pattern as usize, it.learner.clone());
        let (mut groups, mut places) =
            (Vec::<Vec<&Outcome>>::new(), std::collections::HashMap::new());
        for outcome in &outcomes {
            let place = *places.entry(key(outcome)).or_insert(groups.len());
            groups.resize_with(groups.len().max(place + 1), Vec::new);
            groups[place].push(outcome);
        }
        let growth = groups
            .iter()
            .filter(|group| group.len() >= 3)
            .map(|group| Growth::new(group))
            .collect();
        Self { experiment: None, description: None, seed, findings: Vec::new(), growth, outcomes }
    }
}

impl Outcome {
    pub(super) fn new(learner: &Contender, setting: Setting, traces: &[&Trace]) -> Self {
        let Setting { environment, pattern, delay, dim, rounds } = setting;
        let runs = traces.len() as f64;
        let mean = |at: usize| {
            let points = || traces.iter().map(|trace| trace.curve[at]);
            let average = |total: Option<f64>| total.map(|total| total / runs);
            Checkpoint {
                round: traces[0].curve[at].round,
                regret: points().map(|point| point.regret).sum::<f64>() / runs,
                bound: average(points().map(|point| point.bound).sum()),
                measured: average(points().map(|point| point.measured).sum()),
            }
        };
        let curve: Vec<_> = (0..traces[0].curve.len()).map(mean).collect();
        let last = curve.len() - 1;
        let Checkpoint { regret, bound, measured, .. } = curve[last];
        let deviations = traces.iter().map(|trace| trace.curve[last].regret - regret);
        let squares: f64 = deviations.map(|deviation| deviation * deviation).sum();
        Self {
            environment: environment.name(),
            pattern,
            delay,
            learner: learner.name.to_owned(),
            rounds,
            dim,
            runs: traces.len(),
            discounted: learner.recipe.discount.is_some_and(|gamma| gamma < 1.0),
            regret,
            standard_error: (runs > 1.0).then(|| (squares / (runs * (runs - 1.0))).sqrt()),
            bound,
            measured,
            violations: traces.iter().filter(|trace| trace.violated).count(),
            curve,
        }
    }
}

impl Growth {
    fn new(outcomes: &[&Outcome]) -> Self {
        let delays: Vec<_> = outcomes.iter().map(|it| it.delay).collect();
        let regrets: Vec<_> = outcomes.iter().map(|it| it.regret).collect();
        let bounds: Option<Vec<_>> = outcomes.iter().map(|it| it.bound).collect();
        Self {
            environment: outcomes[0].environment,
            pattern: outcomes[0].pattern,
            learner: outcomes[0].learner.clone(),
            exponent: exponent(&delays, &regrets),
            bound_exponent: bounds.as_ref().and_then(|bounds| exponent(&delays, bounds)),
            delays,
            regrets,
            bounds,
        }
    }
}

fn exponent(delays: &[usize], values: &[f64]) -> Option<f64> {
    let logs: Vec<_> = delays.iter().map(|&delay| ln(delay as f64 + 1.0)).collect();
    let centre = logs.iter().sum::<f64>() / logs.len() as f64;
    let spread: f64 = logs.iter().map(|x| (x - centre) * (x - centre)).sum();
    let slope = logs.iter().zip(values).map(|(x, &y)| (x - centre) * ln(y)).sum::<f64>() / spread;
    (slope.is_finite() && delays.iter().any(|&delay| delay != delays[0])).then_some(slope)
}
