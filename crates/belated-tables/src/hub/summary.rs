//! A hub's result in figures. This is what `--json` prints.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Float64Type;
use arrow_array::{ArrayRef, Float64Array, StringArray, UInt64Array};
use belated::ensemble::Method;
use serde::Serialize;

use super::HubOptions;
use super::config::{Config, OutputType};
use super::omission::Omission;
use super::part::Part;
use super::roster::Roster;
use super::rows::Issued;
use super::scores::{Standing, standings};
use super::season::Season;
use super::truth::Truth;
use super::warnings::warnings;
use crate::outcome::{CertificateTotals, counted, names};
use crate::{Counts, Error, Result, Table};

/// How a hub's job went.
#[derive(Clone, Debug, Serialize)]
pub struct HubSummary {
    /// The hub's name.
    pub hub: String,
    /// The ensemble's model id.
    pub name: String,
    /// The method.
    pub method: Method,
    /// How many files were read.
    pub files: usize,
    /// Each round that was played, with its deadline.
    pub deadlines: BTreeMap<String, String>,
    /// Where the actuals came from.
    pub actuals: Option<String>,
    /// Whether they say when they were published. If not, the replay learned from final values.
    pub has_vintages: bool,
    /// What each round knew, in words.
    pub time_rule: String,
    /// The round that was submitted to, if any.
    pub submission: Option<Submission>,
    /// Each target and output type.
    pub targets: Vec<TargetSummary>,
    /// Who was left out and why, the faults first.
    pub left_out: Vec<Omission>,
    /// The rows of each output type or target that cannot be combined.
    pub skipped: BTreeMap<String, usize>,
    /// What the user should look at.
    pub warnings: Vec<String>,
}

/// One round's submission.
#[derive(Clone, Debug, Serialize)]
pub struct Submission {
    /// The round's id.
    pub round: String,
    /// The name that the hub expects of its file.
    pub file_name: String,
    /// Its rows.
    pub rows: usize,
    /// Each model's mean weight over those rows, if it has any.
    pub weights: BTreeMap<String, f64>,
}

impl Submission {
    /// Where to write it: `path`, or if that is a folder or ends like one, the file in it that the
    /// hub expects. The folder is made if need be.
    pub fn destination(&self, path: &Path) -> Result<PathBuf> {
        let spelled = path.to_string_lossy();
        if !(spelled.is_empty() || spelled.ends_with(std::path::is_separator) || path.is_dir()) {
            return Ok(path.to_owned());
        }
        std::fs::create_dir_all(path).map_err(Error::io(path.display()))?;
        Ok(path.join(&self.file_name))
    }
}

/// How one output type of one target went.
#[derive(Clone, Debug, Serialize)]
pub struct TargetSummary {
    /// The target.
    pub target: String,
    /// The output type.
    pub output_type: OutputType,
    /// The models that were combined.
    pub models: Vec<String>,
    /// Overall, by horizon and by place, the best first in each.
    pub scores: Vec<Standing>,
    /// The certificates of all its series, added up.
    pub certificate: Option<CertificateTotals>,
    /// What the certificates guarantee, in words.
    pub guarantee: Option<String>,
    /// What became of forecasts and actuals. A round here is one task.
    pub counts: Counts,
}

impl HubSummary {
    pub(super) fn new(
        config: &Config,
        season: &Season,
        roster: &Roster,
        truth: &Truth,
        parts: &[Part],
        round: Option<usize>,
        options: &HubOptions,
    ) -> Self {
        let played: BTreeSet<usize> =
            parts.iter().flat_map(|part| &part.answers).map(|it| it.question.task.round).collect();
        let played = || played.iter().map(|&at| &config.rounds[at]);
        let target = |part: &Part| {
            let summary = &part.outcome.summary;
            TargetSummary {
                target: part.target.clone(),
                output_type: part.output,
                models: summary.models.clone(),
                scores: standings(config, part, roster),
                guarantee: summary.certificate.as_ref().map(|it| summary.guarantee(it)),
                certificate: summary.certificate.clone(),
                counts: summary.counts,
            }
        };
        let mut left_out = season.omissions.clone();
        left_out.sort();
        let leads = played().map(|round| round.date.0 - round.deadline.0).collect();
        Self {
            hub: config.name.clone(),
            name: options.ensemble_name().to_owned(),
            method: options.method.unwrap_or_default(),
            files: season.files,
            deadlines: played().map(|it| (it.id.clone(), it.deadline.to_string())).collect(),
            actuals: truth.source.as_ref().map(|path| path.display().to_string()),
            has_vintages: truth.has_vintages,
            time_rule: time_rule(&leads, truth, options),
            submission: None,
            targets: parts.iter().map(target).collect(),
            left_out,
            skipped: season.skipped.clone(),
            warnings: warnings(config, season, roster, truth, parts, round),
        }
    }

    pub(super) fn with_submission(
        mut self,
        config: &Config,
        round: Option<usize>,
        issued: &[Issued],
        weights: Option<&Table>,
    ) -> Self {
        let Some((round, table)) = round.map(|at| &config.rounds[at]).zip(weights) else {
            return self;
        };
        let inputs = self.targets.iter().flat_map(|target| &target.models);
        let weights = inputs.filter_map(|model| {
            let column = table.columns[table.find(model)?].as_primitive::<Float64Type>().values();
            let mean = column.iter().sum::<f64>() / column.len() as f64;
            (mean != 0.0).then(|| (model.clone(), mean))
        });
        let accepts = |format: &str| round.formats.iter().any(|it| it == format);
        let format = if accepts("parquet") && !accepts("csv") { "parquet" } else { "csv" };
        self.submission = Some(Submission {
            round: round.id.clone(),
            file_name: format!("{}-{}.{format}", round.id, self.name),
            rows: table.rows(),
            weights: weights.collect(),
        });
        let groups = issued.iter().map(|(_, answer)| &config.groups[answer.question.task.group]);
        let lacking: BTreeSet<&String> = groups.flat_map(|group| &group.unsupported).collect();
        if !lacking.is_empty() {
            let lacking = names(lacking.into_iter(), 3);
            self.warnings.push(format!(
                "The hub also requires {lacking} output, which must be added to the submission."
            ));
        }
        self
    }

    /// Every target's standings, as a table.
    pub fn scores(&self) -> Table {
        let all = || {
            self.targets.iter().flat_map(|target| target.scores.iter().map(move |it| (target, it)))
        };
        let numbers = |pick: fn(&Standing) -> Option<f64>| -> ArrayRef {
            Arc::new(all().map(|(_, it)| pick(it)).collect::<Float64Array>())
        };
        let mut table = Table::new("scores", []);
        table.push("target", texts(all().map(|(it, _)| Some(&*it.target))));
        table.push("output_type", texts(all().map(|(it, _)| Some(it.output_type.name()))));
        table.push("by", texts(all().map(|(_, it)| Some(&*it.by))));
        table.push("group", texts(all().map(|(_, it)| it.group.as_deref())));
        table.push("model_id", texts(all().map(|(_, it)| Some(&*it.model_id))));
        table.push("role", texts(all().map(|(_, it)| Some(it.role.name()))));
        table.push(
            "forecasts",
            Arc::new(UInt64Array::from_iter_values(all().map(|(_, it)| it.forecasts))),
        );
        table.push("score", numbers(|it| Some(it.score)));
        table.push("vs_median", numbers(|it| Some(it.vs_median)));
        table.push("vs_ensemble", numbers(|it| Some(it.vs_ensemble)));
        table.push("coverage_50", numbers(|it| it.coverage_50));
        table.push("coverage_95", numbers(|it| it.coverage_95));
        table
    }

    /// Who was left out and why, as a table.
    pub fn left_out_table(&self) -> Table {
        let all = || self.left_out.iter();
        let mut table = Table::new("left out", []);
        table.push("model_id", texts(all().map(|it| Some(&*it.model_id))));
        table.push("round", texts(all().map(|it| it.round.as_deref())));
        table.push("reason", texts(all().map(|it| Some(it.reason.name()))));
        table.push("detail", texts(all().map(|it| Some(&*it.detail))));
        table
    }
}

fn texts<'a>(cells: impl Iterator<Item = Option<&'a str>>) -> ArrayRef {
    Arc::new(cells.collect::<StringArray>())
}

/// `leads` are the days by which deadlines precede their rounds.
fn time_rule(leads: &BTreeSet<i32>, truth: &Truth, options: &HubOptions) -> String {
    let days = |days: i32| counted(days as u64, "day");
    let deadline = match leads.first().copied().zip(leads.last().copied()).unwrap_or_default() {
        (_, 0) => "on its own date".to_owned(),
        (least, most) if least == most => format!("{} before its date", days(most)),
        (least, most) => format!("{least} to {} before its date", days(most)),
    };
    let known = match (&truth.source, truth.has_vintages) {
        (None, _) => "no actuals".to_owned(),
        (_, true) => "the actuals as they were published by then".to_owned(),
        _ => {
            let lag = days(options.lag_days().unwrap_or_default());
            format!("the actuals dated at least {lag} before that")
        }
    };
    format!("Each round was issued {deadline}, knowing {known}.")
}
