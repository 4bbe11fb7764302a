//! Which series and models a report shows, when it cannot show all.

use belated::ensemble::Tally;
use foldhash::HashMap;

use super::Size;
use super::page::{Line, Style, colour, label};
use super::past::spread;
use crate::driver::SeriesResult;
use crate::outcome::{Kind, Score};
use crate::{Outcome, Summary};

/// How many models have lines of their own.
const MAX_MODELS: usize = 30;
/// The points on a curve over issue times, and on a chart of forecasts.
const CURVE_POINTS: usize = 300;
const FORECAST_POINTS: usize = 10_000;

/// The positions among the rivals. The models follow.
pub(super) const MEAN: usize = 0;
pub(super) const MEDIAN: usize = 1;
pub(super) const MIX: usize = 2;
pub(super) const MODELS: usize = 3;

/// The part of a rival's loss that the ensemble saved: negative if it lost.
pub(super) fn gain(tally: Tally) -> Option<f64> {
    let gain = if tally.ours == tally.theirs { 0.0 } else { 1.0 - tally.ours / tally.theirs };
    // A rival without loss cannot be compared in parts of it.
    (tally.rows > 0.0).then_some(gain.max(-f64::MAX))
}

/// The same of a line of the ranking.
pub(super) fn gain_of(score: &Score) -> Option<f64> {
    gain(Tally { rows: score.rows, theirs: score.loss?, ours: score.ensemble_loss? })
}

/// A model that has lines of its own.
pub(super) struct Model<'a> {
    pub number: usize,
    pub name: String,
    pub colour: &'static str,
    pub score: &'a Score,
    /// Its weight, averaged over time and then over the shown series.
    pub weight: f64,
}

pub(super) struct Sample<'a> {
    /// Every series that has issued a forecast, in the order of their ids.
    pub all: Vec<usize>,
    /// Those that get their own charts, in the order of their ids.
    pub shown: Vec<usize>,
    /// The best model, and then the others by weight, once they are chosen.
    pub models: Vec<Model<'a>>,
    /// The better of the mean and the median, against which series are ranked.
    pub average: usize,
    pub curve_points: usize,
    pub forecast_points: usize,
}

impl<'a> Sample<'a> {
    pub fn new(outcome: &Outcome, summary: &Summary, size: Size) -> Self {
        let Outcome { forecasts, series: results, .. } = outcome;
        let mut all = forecasts.series.sorted();
        all.retain(|&series| results[series].counts.rounds > 0);
        let best_average = summary.scores.iter().find(|score| score.kind == Kind::Average);
        let average =
            if best_average.is_some_and(|it| it.name == "median") { MEDIAN } else { MEAN };
        let shown = match size.only {
            Some(only) => all.iter().copied().filter(|&series| series == only).collect(),
            None => choose_series(outcome, &all, average, size.series),
        };
        let models = forecasts.models.names.len().min(MAX_MODELS);
        // Half goes to the curves, which have two lines for a model, and half to the forecasts.
        let numbers = size.numbers / 2 / shown.len().max(1);
        Self {
            curve_points: (numbers / (2 * models + 10)).clamp(2, CURVE_POINTS),
            forecast_points: (numbers / 20).min(FORECAST_POINTS),
            all,
            shown,
            models: Vec::new(),
            average,
        }
    }

    /// Chooses the models, given the snapshots of each shown series.
    pub fn choose_models<'b>(
        &mut self,
        outcome: &Outcome,
        summary: &'a Summary,
        traces: impl Iterator<Item = &'b Vec<SeriesResult>>,
    ) {
        let names = &outcome.forecasts.models.names;
        let (mut weights, mut series) = (vec![0.0; names.len()], 0.0_f64);
        for snapshots in traces {
            let weighed = || snapshots.iter().filter(|it| !it.latest_weights.is_empty());
            let count = weighed().count() as f64;
            let each = weighed().flat_map(|it| it.models.iter().zip(&it.latest_weights));
            for (&(model, _), weight) in each {
                weights.get_mut(model as usize).into_iter().for_each(|sum| *sum += weight / count);
            }
            series += count.min(1.0);
        }
        let numbers: HashMap<&String, usize> = names.iter().zip(0..).collect();
        let scores = summary.scores.iter().filter(|score| score.kind == Kind::Model);
        let mut models: Vec<_> = scores.map(|score| (numbers[&score.name], score)).collect();
        if let [_, others @ ..] = &mut models[..] {
            others.sort_by(|a, b| weights[b.0].abs().total_cmp(&weights[a.0].abs()));
        }
        let model = |(place, (number, score)): (usize, (usize, &'a Score))| {
            let weight = weights[number] / series.max(1.0);
            Model { number, name: label(&score.name), colour: colour(place), score, weight }
        };
        self.models = models.into_iter().take(MAX_MODELS).enumerate().map(model).collect();
    }

    /// How many rivals are followed.
    pub fn rivals(&self) -> usize {
        MODELS + self.models.len()
    }

    /// A rival's line. The averages are grey, and so are told apart by their dashes.
    pub fn line(
        &self,
        rival: usize,
        name: Option<&str>,
        values: impl Iterator<Item = f64>,
    ) -> Line {
        let (usual, colour) = self.rival(rival);
        let style =
            [Style::Dotted, Style::Dashed, Style::Dashed].get(rival).unwrap_or(&Style::Solid);
        Line::new(name.unwrap_or(usual), colour, *style, values)
    }

    /// What a rival is called, and its colour.
    pub fn rival(&self, rival: usize) -> (&str, &'static str) {
        match rival {
            MEAN => ("mean", "mean"),
            MEDIAN => ("median", "median"),
            MIX => ("best fixed mix", "mix"),
            _ => (&self.models[rival - MODELS].name, self.models[rival - MODELS].colour),
        }
    }
}

/// The worst two fifths, the fifth with the most loss, and an even spread of the others.
fn choose_series(outcome: &Outcome, all: &[usize], average: usize, count: usize) -> Vec<usize> {
    if all.len() <= count {
        return all.into();
    }
    let tally = |place: usize| outcome.series[all[place]].averages[average];
    let mut is_chosen = vec![false; all.len()];
    let mut take_least = |count: usize, key: &dyn Fn(Tally) -> f64| {
        let free = (0..all.len()).filter(|&place| !is_chosen[place]);
        let mut free: Vec<_> = free.map(|place| (key(tally(place)), place)).collect();
        free.select_nth_unstable_by(count, |a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
        free[..count].iter().for_each(|&(_, place)| is_chosen[place] = true);
    };
    take_least(2 * count / 5, &|tally| gain(tally).unwrap_or(f64::INFINITY));
    take_least(count / 5, &|tally| -tally.ours);
    let (mut chosen, free): (Vec<_>, Vec<_>) = (0..all.len()).partition(|&place| is_chosen[place]);
    chosen.extend(spread(&free, count - chosen.len()));
    chosen.sort_unstable();
    chosen.into_iter().map(|place| all[place]).collect()
}
