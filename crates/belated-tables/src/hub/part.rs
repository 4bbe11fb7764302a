//! One target and output type as the driver's two tables, and what the driver made of them.
//!
//! A series is one place at one horizon, since errors differ in size and in cause from one horizon
//! to the next. All series share a pool, except those whose date has passed by the deadline. Their
//! actuals may be out already, and a pool of their own for each horizon is what keeps such an actual
//! from reaching its own forecast through an earlier round's longer horizon.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Float64Type;
use arrow_array::{ArrayRef, Date32Array, Float64Array, StringViewArray};
use belated::StandardLoss;
use belated::ensemble::Method;

use super::HubOptions;
use super::config::{Config, OutputType};
use super::roster::Roster;
use super::season::Question;
use super::truth::Truth;
use crate::error::{listed, quoted};
use crate::input::models_and_bands;
use crate::{AS_OF, Error, Options, Outcome, Place, Result, Table, Workers, combine, same_name};

const POOL: &str = "pool";

#[derive(Debug)]
pub(super) struct Part<'a> {
    pub target: String,
    pub output: OutputType,
    pub answers: Vec<Answer<'a>>,
    pub outcome: Outcome,
}

/// The ensemble's forecast of one task.
#[derive(Debug)]
pub(super) struct Answer<'a> {
    pub question: &'a Question,
    /// One for each of the task's levels, as the hub accepts it; NaN where no input gave the level.
    pub values: Vec<f64>,
    /// The outcome's row for its first value. The others follow.
    pub first_row: usize,
    /// The latest version of its actual.
    pub actual: Option<f64>,
}

impl OutputType {
    pub(super) fn loss(self) -> StandardLoss {
        [StandardLoss::Pinball, StandardLoss::Absolute, StandardLoss::Squared][self as usize]
    }
}

impl<'a> Part<'a> {
    /// Combines each target and output type that the options ask for, and that `round` has if one
    /// is given.
    pub fn all(
        config: &Config,
        questions: &'a [Question],
        roster: &Roster,
        truth: &Truth,
        round: Option<usize>,
        options: &HubOptions,
        workers: &Workers,
    ) -> Result<Vec<Self>> {
        let mut parts = BTreeMap::<_, Vec<&Question>>::new();
        for question in questions {
            let target = config.target(question.task.group, &question.task.cells);
            parts.entry((target, question.task.output)).or_default().push(question);
        }
        let mut targets: Vec<&String> = parts.keys().map(|(target, _)| target).collect();
        targets.dedup();
        if let Some(unknown) = options.target.iter().find(|it| !targets.contains(it)) {
            let (unknown, all) = (quoted(unknown), listed(&targets));
            return Err(Error::Usage(format!(
                "--target is {unknown}, but the forecasts are of {all}"
            )));
        }
        parts.retain(|(target, _), _| options.target.is_empty() || options.target.contains(target));
        parts.retain(|_, own| round.is_none() || own.last().map(|it| it.task.round) == round);
        require_ids(config, truth, parts.values().flatten().copied())?;

        let combined = parts.into_iter().map(|((target, output), questions)| {
            let (forecasts, actuals, models) = tables(config, &questions, roster, truth);
            let is_auto = options.method.unwrap_or_default() == Method::Auto;
            let settings = Options {
                loss: Some(output.loss()),
                method: options.method,
                hint: options.hint,
                max_weight: options.max_weight,
                window: options.window,
                pool_by: is_auto.then(|| POOL.to_owned()),
                name: Some(options.ensemble_name().to_owned()),
                keep_weights: options.keep_weights || options.round.is_some(),
                keep_trace: options.keep_trace,
                models,
                ..Options::default()
            };
            let outcome = combine(forecasts, Some(actuals), &settings, workers)?;
            Ok(Self {
                target,
                output,
                answers: answers(config, &questions, truth, &outcome),
                outcome,
            })
        });
        combined.collect()
    }
}

/// Refuses actuals that lack a column which tells the forecasts' series apart. Scenarios alone
/// share their actuals.
fn require_ids<'a>(
    config: &Config,
    truth: &Truth,
    questions: impl Iterator<Item = &'a Question> + Clone,
) -> Result<()> {
    let Some(source) = &truth.source else { return Ok(()) };
    for &id in config.unit.iter().filter(|id| !truth.ids.contains(id)) {
        let values: BTreeSet<_> = questions.clone().map(|it| it.task.cells[id]).collect();
        if values.len() > 1 && config.ids[id].name != "scenario_id" {
            let or =
                if config.target_keys.contains(&id) { ", or choose one with --target" } else { "" };
            return Err(Place::file(source.display()).error(format!(
                "has no column {}, of which the forecasts have several values; add it{or}",
                quoted(&config.ids[id].name)
            )));
        }
    }
    Ok(())
}

/// For each model id, whether the driver would take a column of that name for that model.
pub(super) fn can_be_columns(ids: &[String]) -> Vec<bool> {
    let is_key = |id| {
        ["unique_id", POOL, "cutoff", "ds", "quantile", "y", AS_OF]
            .iter()
            .any(|key| same_name(key, id))
    };
    ids.iter()
        .zip(models_and_bands(ids))
        .map(|(id, (model, _))| id == model && !is_key(id))
        .collect()
}

/// The positions of the levels that any input gives.
fn given_levels(question: &Question) -> impl Iterator<Item = usize> {
    (0..question.forecasts[0].values.len())
        .filter(|&slot| question.inputs().any(|forecast| !forecast.values[slot].is_nan()))
}

/// A question's series and its pool.
fn series_of(config: &Config, question: &Question) -> (String, String) {
    let (round, cells) = (&config.rounds[question.task.round], &question.task.cells);
    let step = match config.horizon_of(cells) {
        Some(horizon) => format!("horizon {horizon}"),
        None => format!("day {}", question.date.0 - round.date.0),
    };
    let (step, pool) = match question.date <= round.deadline {
        true => (format!("{step} (past)"), step),
        false => (step, "ahead".to_owned()),
    };
    let place = config.label(config.places(), cells);
    (if place.is_empty() { step } else { format!("{place}, {step}") }, pool)
}

/// The forecasts, the actuals, and the names of the models.
fn tables(
    config: &Config,
    questions: &[&Question],
    roster: &Roster,
    truth: &Truth,
) -> (Table, Table, Vec<String>) {
    let series: Vec<_> = questions.iter().map(|it| series_of(config, it)).collect();
    let rows: Vec<(usize, usize)> = (0..questions.len())
        .flat_map(|at| given_levels(questions[at]).map(move |slot| (at, slot)))
        .collect();
    let mut models = BTreeMap::<usize, Vec<f64>>::new();
    let mut first = 0;
    for own in rows.chunk_by(|a, b| a.0 == b.0) {
        for forecast in questions[own[0].0].inputs() {
            let column = models.entry(forecast.model).or_insert_with(|| vec![f64::NAN; rows.len()]);
            column[first..]
                .iter_mut()
                .zip(own)
                .for_each(|(cell, row)| *cell = forecast.values[row.1]);
        }
        first += own.len();
    }
    let each = || rows.iter().map(|&(at, _)| at);
    let mut forecasts =
        Table::new(&config.target(questions[0].task.group, &questions[0].task.cells), []);
    forecasts.push("unique_id", texts(each().map(|at| &*series[at].0)));
    forecasts.push(POOL, texts(each().map(|at| &*series[at].1)));
    forecasts
        .push("cutoff", days(each().map(|at| config.rounds[questions[at].task.round].deadline.0)));
    forecasts.push("ds", days(each().map(|at| questions[at].date.0)));
    if questions[0].task.output == OutputType::Quantile {
        let levels = rows.iter().map(|&(at, slot)| questions[at].task.rules(config).levels[slot].0);
        forecasts.push("quantile", Arc::new(Float64Array::from_iter_values(levels)));
    }
    let names: Vec<_> = models.keys().map(|&model| roster.models[model].id.clone()).collect();
    for (name, column) in names.iter().zip(models.into_values()) {
        forecasts.push(name, Arc::new(Float64Array::from(column)));
    }

    let versions = questions.iter().enumerate().flat_map(|(at, question)| {
        truth.versions(&question.task.cells, question.date).iter().map(move |version| (at, version))
    });
    let versions: Vec<_> = versions.collect();
    let mut actuals = Table::new("the hub's actuals", []);
    actuals.push("unique_id", texts(versions.iter().map(|&(at, _)| &*series[at].0)));
    actuals.push("ds", days(versions.iter().map(|&(at, _)| questions[at].date.0)));
    actuals.push(AS_OF, days(versions.iter().map(|(_, version)| version.as_of.0)));
    actuals.push(
        "y",
        Arc::new(Float64Array::from_iter_values(versions.iter().map(|(_, it)| it.value))),
    );
    (forecasts, actuals, names)
}

fn answers<'a>(
    config: &Config,
    questions: &[&'a Question],
    truth: &Truth,
    outcome: &Outcome,
) -> Vec<Answer<'a>> {
    let (issued, mut row) = (outcome.added.columns[0].as_primitive::<Float64Type>().values(), 0);
    let answer = |&question: &&'a Question| {
        let (rules, first_row) = (question.task.rules(config), row);
        let mut values = vec![f64::NAN; rules.levels.len()];
        // The driver's quantiles never decrease, and rounding and clamping keep their order.
        for slot in given_levels(question) {
            values[slot] = rules.range.nearest(issued[row]);
            row += 1;
        }
        let actual = truth.versions(&question.task.cells, question.date).last().map(|it| it.value);
        Answer { question, values, first_row, actual }
    };
    questions.iter().map(answer).collect()
}

fn texts<'a>(cells: impl Iterator<Item = &'a str>) -> ArrayRef {
    Arc::new(StringViewArray::from_iter_values(cells))
}

fn days(cells: impl Iterator<Item = i32>) -> ArrayRef {
    Arc::new(Date32Array::from_iter_values(cells))
}
