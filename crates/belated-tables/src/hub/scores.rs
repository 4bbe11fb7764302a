//! The ensemble against the median, the mean and every team, on the latest actuals.

use std::collections::BTreeMap;

use belated::Loss;
use serde::Serialize;

use super::config::{Config, OutputType};
use super::part::{Answer, Part};
use super::roster::Roster;

/// The ensemble, the median and the mean come before the teams.
const OWN_LINES: usize = 3;
/// The levels that bound the 50% and the 95% interval.
const INTERVALS: [(f64, f64); 2] = [(0.25, 0.75), (0.025, 0.975)];

/// What a line of the ranking stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// The combined forecast.
    Ensemble,
    /// The median or the mean of the same inputs.
    Average,
    /// An ensemble in the hub.
    HubEnsemble,
    /// Any other model.
    Team,
}

impl Role {
    /// Its name in tables and JSON.
    pub fn name(self) -> &'static str {
        ["ensemble", "average", "hub_ensemble", "team"][self as usize]
    }
}

/// How one forecaster did on some of a target's tasks. Each ratio is taken on the rows that it
/// forecast, so a team that skipped the hard weeks gains nothing.
#[derive(Clone, Debug, Serialize)]
pub struct Standing {
    /// `overall`, which leaves out negative horizons, or the task id that picks the tasks.
    pub by: String,
    /// That task id's value.
    pub group: Option<String>,
    /// The forecaster.
    pub model_id: String,
    /// What it is.
    pub role: Role,
    /// How many of its forecasts have an actual.
    pub forecasts: u64,
    /// Its mean weighted interval score, which is twice the pinball loss; for a median its absolute
    /// error, and for a mean its squared error.
    pub score: f64,
    /// Its score divided by the median's.
    pub vs_median: f64,
    /// Its score divided by the ensemble's.
    pub vs_ensemble: f64,
    /// The percentage of actuals inside its 50% intervals.
    pub coverage_50: Option<f64>,
    /// The same for its 95% intervals.
    pub coverage_95: Option<f64>,
}

#[derive(Clone, Copy, Default)]
struct Tally {
    forecasts: u64,
    rows: u64,
    /// Its own, the ensemble's and the median's.
    losses: [f64; 3],
    /// The hits and the count of each of the intervals.
    covered: [(u64, u64); 2],
}

impl Tally {
    fn add(&mut self, other: &Self) {
        self.forecasts += other.forecasts;
        self.rows += other.rows;
        self.losses.iter_mut().zip(other.losses).for_each(|(sum, loss)| *sum += loss);
        for (sum, (hits, count)) in self.covered.iter_mut().zip(other.covered) {
            *sum = (sum.0 + hits, sum.1 + count);
        }
    }
}

/// The standings overall, by horizon and by place, the best first in each.
pub(super) fn standings(config: &Config, part: &Part, roster: &Roster) -> Vec<Standing> {
    let is_ahead =
        |it: &Answer| config.horizon_of(&it.question.task.cells).is_none_or(|it| it >= 0);
    let any_ahead = part.answers.iter().any(is_ahead);
    let splits: Vec<usize> = config.horizon.into_iter().chain(config.places()).collect();
    // By the position of the split, the horizon and the value.
    let mut groups = BTreeMap::<Option<(usize, Option<i32>, &str)>, Vec<Tally>>::new();
    for answer in &part.answers {
        let Some(actual) = answer.actual else { continue };
        let (tallies, cells) = (tallies(config, answer, actual), &answer.question.task.cells);
        let split = splits.iter().enumerate().map(|(at, &id)| {
            let horizon = config.horizon_of(cells).filter(|_| Some(id) == config.horizon);
            Some((at, horizon, config.ids[id].value(cells[id])))
        });
        let counts = |key: &Option<(usize, Option<i32>, &str)>| {
            is_ahead(answer) || !any_ahead || key.is_some_and(|(_, horizon, _)| horizon.is_some())
        };
        for key in split.chain([None]).filter(counts) {
            let sums = groups.entry(key).or_default();
            sums.resize(OWN_LINES + roster.models.len(), Tally::default());
            tallies.iter().for_each(|(line, tally)| sums[*line].add(tally));
        }
    }

    let own = &part.outcome.summary.name;
    let title = |line: usize| match line.checked_sub(OWN_LINES).map(|at| &roster.models[at]) {
        None if line == 0 => (own.clone(), Role::Ensemble),
        None => (["median", "mean"][line - 1].to_owned(), Role::Average),
        Some(model) if model.id == *own => (format!("{own} (as submitted)"), Role::HubEnsemble),
        Some(model) if model.is_ensemble => (model.id.clone(), Role::HubEnsemble),
        Some(model) => (model.id.clone(), Role::Team),
    };
    let factor = if part.output == OutputType::Quantile { 2.0 } else { 1.0 };
    let mut all = Vec::new();
    for (key, sums) in groups {
        let first = all.len();
        for (line, tally) in sums.iter().enumerate().filter(|(_, tally)| tally.rows > 0) {
            let ([own, ensemble, median], (model_id, role)) = (tally.losses, title(line));
            let ratio = |other: f64| if own == other { 1.0 } else { own / other };
            let [coverage_50, coverage_95] = tally
                .covered
                .map(|(hits, count)| (count > 0).then(|| 100.0 * hits as f64 / count as f64));
            all.push(Standing {
                by: key.map_or("overall", |(at, ..)| &config.ids[splits[at]].name).to_owned(),
                group: key.map(|(.., value)| value.to_owned()),
                model_id,
                role,
                forecasts: tally.forecasts,
                score: factor * own / tally.rows as f64,
                vs_median: ratio(median),
                vs_ensemble: ratio(ensemble),
                coverage_50,
                coverage_95,
            });
        }
        all[first..].sort_by(|a, b| a.vs_ensemble.total_cmp(&b.vs_ensemble));
    }
    all
}

/// Each line's tally of one task, on the levels that both it and the ensemble give.
fn tallies(config: &Config, answer: &Answer, actual: f64) -> Vec<(usize, Tally)> {
    let question = answer.question;
    let (levels, loss) = (&question.task.rules(config).levels, question.task.output.loss());
    let (mut medians, mut means, mut inputs) = (Vec::new(), Vec::new(), Vec::new());
    for slot in 0..levels.len() {
        inputs.clear();
        inputs.extend(question.inputs().map(|it| it.values[slot]).filter(|it| !it.is_nan()));
        inputs.sort_unstable_by(f64::total_cmp);
        let middle = |at: usize| inputs.get(at / 2).copied().unwrap_or(f64::NAN);
        medians.push(0.5 * (middle(inputs.len().saturating_sub(1)) + middle(inputs.len())));
        means.push(inputs.iter().sum::<f64>() / inputs.len() as f64);
    }
    let slot_of = |level: f64| levels.iter().position(|(own, _)| *own == level);
    let ends = INTERVALS.map(|(low, high)| slot_of(low).zip(slot_of(high)));
    let tally = |values: &[f64]| {
        let mut tally = Tally::default();
        for (slot, &(level, _)) in levels.iter().enumerate() {
            let three = [values[slot], answer.values[slot], medians[slot]];
            if three.iter().all(|value| !value.is_nan()) {
                (tally.forecasts, tally.rows) = (1, tally.rows + 1);
                tally
                    .losses
                    .iter_mut()
                    .zip(three)
                    .for_each(|(sum, it)| *sum += loss.value(it, actual, level));
            }
        }
        tally.covered =
            ends.map(|ends| match ends.map(|(low, high)| (values[low], values[high])) {
                Some((low, high)) if low <= high => (u64::from((low..=high).contains(&actual)), 1),
                _ => (0, 0),
            });
        tally
    };
    let teams = question.forecasts.iter().map(|it| (OWN_LINES + it.model, &it.values));
    let lines = [&answer.values, &medians, &means].into_iter().enumerate().chain(teams);
    lines.map(|(line, values)| (line, tally(values))).collect()
}
