//! What a hub's maintainer should look at before trusting the ensemble.

use std::collections::{BTreeMap, BTreeSet};

use super::config::Config;
use super::entry::Forecast;
use super::part::{Answer, Part};
use super::roster::Roster;
use super::season::Season;
use super::truth::Truth;
use crate::error::quoted;
use crate::outcome::{counted, names};

/// Actuals are stale once this many target dates have passed since the latest.
const STALE_DATES: usize = 4;
/// A forecast this many times larger or smaller than the others is likelier in other units than bold.
const OTHER_UNITS: f64 = 20.0;

pub(super) fn warnings(
    config: &Config,
    season: &Season,
    roster: &Roster,
    truth: &Truth,
    parts: &[Part],
    round: Option<usize>,
) -> Vec<String> {
    let mut warnings = Vec::new();
    let faults: Vec<_> = season.omissions.iter().filter(|it| it.reason.is_fault()).collect();
    if !faults.is_empty() {
        let id = round.map(|at| &config.rounds[at].id);
        let own = faults.iter().filter(|it| it.round.as_ref() == id).count();
        let own = id.map(|id| format!(", {own} of them in {id}")).unwrap_or_default();
        let all = counted(faults.len() as u64, "fault");
        warnings.push(format!("Forecasts were left out for {all}{own}; see who was left out."));
    }
    match &truth.source {
        None => warnings.push(
            "Nothing was learned: target-data has neither time-series nor oracle-output. Name the \
             actuals with --actuals."
                .to_owned(),
        ),
        Some(_) if !truth.has_vintages && round.is_none() => warnings.push(
            "The actuals have no vintages (as_of), so this replay learned from final values that \
             nobody had at the time."
                .to_owned(),
        ),
        Some(_) => {}
    }
    for part in parts {
        warnings.extend(truth.source.as_ref().and_then(|_| unlearned(config, part)));
        if let Some(round) = round {
            warnings.extend(thin(config, part, round));
            warnings.extend(out_of_scale(config, roster, part, round));
        }
    }
    warnings.dedup();
    let entrants = season.entrants.iter().map(|&at| &roster.models[at]);
    let unknown: Vec<_> = entrants.filter(|it| !it.has_metadata && it.barred.is_none()).collect();
    if !unknown.is_empty() {
        let unknown = names(unknown.iter().map(|model| &model.id), 8);
        warnings.push(format!(
            "These have no metadata, and were taken not to be ensembles: {unknown}. If one is this \
             ensemble, say so with --name; leave out any other with --exclude."
        ));
    }
    warnings
}

/// Why the actuals taught less than they should have.
fn unlearned(config: &Config, part: &Part) -> Option<String> {
    // Only a date that has passed can be missing its actual.
    let last = config.rounds[part.answers.last()?.question.task.round].deadline;
    let passed = || part.answers.iter().filter(|it| it.question.date < last);
    let mut places = BTreeMap::<String, bool>::new();
    for answer in passed() {
        let place = config.label(config.places(), &answer.question.task.cells);
        *places.entry(place).or_default() |= answer.actual.is_some();
    }
    places.retain(|_, has_actual| !*has_actual);
    let target = quoted(&part.target);
    if !places.is_empty() {
        return Some(format!(
            "No actual matches the forecasts of {target} for {}. Check that the actuals spell them \
             as tasks.json does, and were published by the deadline.",
            names(places.keys(), 8)
        ));
    }
    let latest = passed().filter(|it| it.actual.is_some()).map(|it| it.question.date).max()?;
    let dates: BTreeSet<_> = passed().map(|it| it.question.date).collect();
    if dates.range(latest.plus(1)..).count() >= STALE_DATES {
        return Some(format!(
            "The actuals of {target} end on {latest}. Update them, or name newer ones with --actuals."
        ));
    }
    (part.outcome.summary.counts.informed == 0 && dates.len() >= STALE_DATES).then(|| {
        format!(
            "Nothing was learned for {target}: every actual was published (as_of) after the last \
             deadline. Give the earlier versions too."
        )
    })
}

fn answers_to<'a>(part: &'a Part, round: usize) -> impl Iterator<Item = &'a Answer<'a>> {
    part.answers.iter().filter(move |it| it.question.task.round == round)
}

/// Whether a submission has lost most of its inputs, as it has before the teams are in.
fn thin(config: &Config, part: &Part, round: usize) -> Option<String> {
    let inputs = |round| {
        let forecasts = answers_to(part, round).flat_map(|it| it.question.inputs());
        forecasts.map(|it| it.model).collect::<BTreeSet<_>>().len()
    };
    let previous = part.answers.iter().map(|it| it.question.task.round).rfind(|&at| at < round)?;
    let (now, before) = (inputs(round), inputs(previous));
    (2 * now <= before).then(|| {
        format!(
            "Only {} gave {} for {}, against {before} in the round before. Check that all the \
             teams' files are in.",
            counted(now as u64, "model"),
            quoted(&part.target),
            config.rounds[round].id
        )
    })
}

/// The inputs to a submission that are far from the others in most of their tasks.
fn out_of_scale(config: &Config, roster: &Roster, part: &Part, round: usize) -> Option<String> {
    let centre = |forecast: &Forecast| forecast.values[forecast.values.len() / 2].abs();
    let mut balances = BTreeMap::<usize, i64>::new();
    for Answer { question, .. } in answers_to(part, round) {
        let given = || question.inputs().filter(|it| centre(it) > 0.0);
        let mut all: Vec<f64> = given().map(centre).collect();
        all.sort_by(f64::total_cmp);
        for forecast in given() {
            // Of two models, either may be the wrong one.
            let middle = &all[(all.len() - 1) / 2..=all.len() / 2];
            let mut ratios = middle.iter().map(|usual| centre(forecast) / usual);
            let is_far = ratios.any(|it| it.max(1.0 / it) > OTHER_UNITS);
            *balances.entry(forecast.model).or_default() += if is_far { 1 } else { -1 };
        }
    }
    balances.retain(|_, balance| *balance > 0);
    let far = || balances.keys().map(|&model| &roster.models[model].id);
    let id = &config.rounds[round].id;
    Some(format!(
        "Most forecasts of {} are over 20 times larger or smaller than the others. If the units are \
         wrong, add --exclude {}:{id}.",
        names(far(), 8),
        far().next()?
    ))
}
