//! Forecast hubs in the hubverse layout.
//!
//! A hub's folder becomes, for each target and output type, a table of forecasts whose cutoffs are
//! the deadlines and a table of dated actuals. [`combine`](crate::combine()) does the rest. A
//! round's submission is the last round of a replay that stops there.

mod config;
mod day;
mod entry;
mod folder;
mod omission;
mod options;
mod part;
mod roster;
mod rows;
mod schema;
mod scores;
mod season;
mod submission;
mod summary;
mod text;
mod truth;
mod warnings;

use std::path::{Path, PathBuf};

pub use config::OutputType;
pub use omission::{Omission, Reason};
pub use options::HubOptions;
pub use scores::{Role, Standing};
pub use summary::{HubSummary, Submission, TargetSummary};

use crate::error::quoted;
use crate::{Error, Outcome, Place, Result, Table, Workers};
use config::Config;
use day::Day;
use folder::Folder;
use part::Part;
use roster::Roster;
use season::Season;
use truth::Truth;

/// A hub's ensemble, with its account.
#[derive(Debug)]
pub struct Hub {
    /// The ensemble's forecasts in the hub's own columns: those of every round, or the one round's
    /// submission.
    pub forecasts: Table,
    /// The same rows with each model's weight and the correction, if they were kept.
    pub weights: Option<Table>,
    /// The replay of each target and output type, in the order of [`HubSummary::targets`].
    pub outcomes: Vec<Outcome>,
    /// The hub's data files, which no output may replace. The ensemble's own submissions are not
    /// among them.
    pub inputs: Vec<PathBuf>,
    /// How it went.
    pub summary: HubSummary,
}

impl Hub {
    /// Each target with its replay, those with the most scored forecasts first.
    pub fn by_size(&self) -> Vec<(&TargetSummary, &Outcome)> {
        let mut all: Vec<_> = self.summary.targets.iter().zip(&self.outcomes).collect();
        all.sort_by_key(|(target, _)| std::cmp::Reverse(target.counts.answered));
        all
    }
}

/// Replays the hub in `folder`, each round knowing only what was published by its deadline. With
/// [`HubOptions::round`], it stops at that round and makes its submission.
pub fn hub(folder: &Path, options: &HubOptions, workers: &Workers) -> Result<Hub> {
    let name = options.ensemble_name();
    if !name.contains('-')
        || !name.chars().all(|it| it.is_ascii_alphanumeric() || "-_+".contains(it))
    {
        let problem = "but a model id is like team-model, in letters, digits and underscores";
        return Err(Error::Usage(format!("--name is {}, {problem}", quoted(name))));
    }
    let mut config = Config::read(folder)?;
    let mut files = Folder::list(&config)?;
    let round = options.round.as_deref().map(|id| find_round(&config, &files, id)).transpose()?;
    if let Some(deadline) = &options.deadline {
        move_deadlines(&mut config, deadline, round)?;
    }
    let others = files.files.iter().filter(|it| files.models[it.model] != name);
    let mut inputs: Vec<_> = others.map(|file| file.path.clone()).collect();
    if let Some(round) = round {
        files.stop_at(&config, round);
    }
    let config = &config;
    let roster = Roster::new(folder, config, &files.models, options)?;
    let mut season = Season::read(config, &files, &roster, workers)?;
    let until = round.map(|round| config.rounds[round].deadline);
    let truth = Truth::find(folder, config, options, until, workers)?;
    inputs.extend(truth.files.iter().chain(&options.exclusions).cloned());
    inputs.extend(folder::files_under(&folder.join("target-data")).unwrap_or_default());

    let parts = Part::all(config, &season.questions, &roster, &truth, round, options, workers)?;
    let mut rows = rows::issued(&parts, round);
    if let Some(round) = round {
        let dropped = submission::keep_complete(config, round, options, &mut rows)?;
        season.omissions.extend(dropped);
    }
    if rows.is_empty() {
        let to = round.map(|at| format!(" for {}", config.rounds[at].id)).unwrap_or_default();
        let id = round.map(|at| &config.rounds[at].id);
        let relevant =
            |it: &&Omission| id.is_none() || it.round.is_none() || it.round.as_ref() == id;
        let why = match season.omissions.iter().filter(relevant).min() {
            _ if round.is_some_and(|at| files.files.iter().all(|file| file.round != at)) => {
                "; no model has a file for that round".to_owned()
            }
            Some(it) if it.reason != Reason::Absent => format!(" ({}: {})", it.model_id, it.detail),
            _ => String::new(),
        };
        return Err(Place::file(config.outputs_folder.display())
            .error(format!("has no quantile, mean or median forecast to combine{to}{why}")));
    }
    let weights = rows::weights(config, &parts, &rows)?;
    let forecasts = rows::forecasts(config, &rows, round);
    let summary = HubSummary::new(config, &season, &roster, &truth, &parts, round, options)
        .with_submission(config, round, &rows, weights.as_ref());
    // A report is made from an outcome alone, and must still tell of the hub's faults.
    let mut outcomes: Vec<_> = parts.into_iter().map(|part| part.outcome).collect();
    for outcome in &mut outcomes {
        outcome.summary.warnings.clone_from(&summary.warnings);
        outcome.summary.time_rule.clone_from(&summary.time_rule);
    }
    Ok(Hub { forecasts, weights, outcomes, inputs, summary })
}

fn find_round(config: &Config, files: &Folder, id: &str) -> Result<usize> {
    let (id, date) = (id.trim(), Day::parse(id));
    let found = match id {
        "latest" => files.files.last().map(|file| file.round),
        _ => config
            .rounds
            .iter()
            .position(|it| it.id == id || date.is_some() && Day::parse(&it.id) == date),
    };
    found.ok_or_else(|| {
        let distance = |round: &&config::Round| date.map(|date| (round.date.0 - date.0).abs());
        let latest = files.files.last().map(|file| &config.rounds[file.round]);
        let nearest = latest.into_iter().chain(&config.rounds).min_by_key(distance);
        let nearest = nearest.map_or("", |round| &round.id);
        Error::Usage(format!(
            "--round is {}, but the hub has no such round; try {nearest}",
            quoted(id)
        ))
    })
}

/// Applies `--deadline`: days for every round, or a date for the one that is submitted to.
fn move_deadlines(config: &mut Config, text: &str, round: Option<usize>) -> Result<()> {
    let refuse =
        |problem: &str| Err(Error::Usage(format!("--deadline is {}, {problem}", quoted(text))));
    let too_late = "which is after the round's date and would let a forecast see the future";
    match (text.trim().trim_end_matches('d').parse::<i16>(), Day::parse(text), round) {
        (Ok(1..), ..) => return refuse(&format!("{too_late}; days before it are negative")),
        (Ok(days), ..) => config.rounds.iter_mut().for_each(|it| it.deadline = it.date.plus(days)),
        (_, Some(day), Some(at)) if day > config.rounds[at].date => return refuse(too_late),
        (_, Some(day), Some(at)) if at > 0 && day <= config.rounds[at - 1].deadline => {
            return refuse("which is not after the deadline of the round before");
        }
        (_, Some(day), Some(at)) => config.rounds[at].deadline = day,
        _ => {
            return refuse(
                "but must be days from the round's date, such as -3, or with --round a date",
            );
        }
    }
    Ok(())
}
