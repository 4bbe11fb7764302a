//! Which models the ensemble may use: their metadata, the options, and dated exclusions.

use std::path::Path;

use serde::Deserialize;

use super::HubOptions;
use super::config::{Code, Config};
use super::day::{Day, dates};
use super::entry::{Task, cell, require};
use super::omission::{Omission, Reason};
use crate::error::{listed, quoted};
use crate::read::{ReadOptions, damaged, decode, read_table};
use crate::{Error, Result, Workers, same_name};

#[derive(Deserialize)]
struct Metadata {
    designated_model: Option<Flag>,
    ensemble_of_hub_models: Option<Flag>,
}

/// R and Python, with which hubs check metadata, also read `yes` and `no` as booleans.
#[derive(Deserialize)]
#[serde(untagged)]
enum Flag {
    Plain(bool),
    Word(String),
}

impl Flag {
    fn is_set(&self) -> bool {
        match self {
            Self::Plain(flag) => *flag,
            Self::Word(word) => ["yes", "y", "on", "true"].iter().any(|it| same_name(it, word)),
        }
    }
}

#[derive(Debug)]
pub(super) struct Model {
    pub id: String,
    pub is_ensemble: bool,
    pub has_metadata: bool,
    /// Why none of its forecasts is used.
    pub barred: Option<Omission>,
}

/// Forecasts that the user keeps out of the ensemble.
#[derive(Debug)]
struct Exclusion {
    model: usize,
    /// The first and the last round's date.
    from: Option<Day>,
    to: Option<Day>,
    /// Task ids with the value that each must have.
    cells: Vec<(usize, Code)>,
    reason: String,
}

#[derive(Debug)]
pub(super) struct Roster {
    pub models: Vec<Model>,
    exclusions: Vec<Exclusion>,
}

impl Roster {
    pub fn new(hub: &Path, config: &Config, ids: &[String], options: &HubOptions) -> Result<Self> {
        if options.designated && !options.models.is_empty() {
            return Err(Error::Usage("give --models or --designated, not both".to_owned()));
        }
        let chosen = options.models.iter().map(|name| {
            find(ids, name).map_err(|problem| Error::Usage(format!("--models: {problem}")))
        });
        let chosen = chosen.collect::<Result<Vec<_>>>()?;
        let can_be_column = super::part::can_be_columns(ids);
        let model = |(at, id): (usize, &String)| {
            let found = metadata(hub, id);
            let known = found.as_ref().ok().and_then(Option::as_ref);
            let is_own = id == options.ensemble_name();
            let is_ensemble = is_own
                || known
                    .and_then(|it| it.ensemble_of_hub_models.as_ref())
                    .is_some_and(Flag::is_set);
            let is_designated =
                known.and_then(|it| it.designated_model.as_ref()).is_some_and(Flag::is_set);
            let barred = match &found {
                _ if is_own => Some((Reason::Ensemble, "this ensemble's own submissions".into())),
                _ if !can_be_column[at] => {
                    let problem = "its id would be taken for a key or an interval; rename it";
                    Some((Reason::Misnamed, problem.into()))
                }
                _ if chosen.contains(&at) => None,
                _ if !chosen.is_empty() => {
                    Some((Reason::NotChosen, "not among the models named".into()))
                }
                // It may be an ensemble, so it is only scored.
                Err(error) => Some((Reason::Broken, error.to_string())),
                _ if is_ensemble => {
                    Some((Reason::Ensemble, "an ensemble of the hub's models".into()))
                }
                _ if options.designated && !is_designated => {
                    Some((Reason::NotChosen, "not a designated model".into()))
                }
                _ => None,
            };
            let barred =
                barred.map(|(reason, detail): (_, String)| Omission::new(reason, id, None, detail));
            Model { id: id.clone(), is_ensemble, has_metadata: !matches!(found, Ok(None)), barred }
        };
        let typed = options.exclude.iter().map(|text| {
            Exclusion::parse(text, config, ids)
                .map_err(|it| Error::Usage(format!("--exclude: {it}")))
        });
        let mut exclusions = typed.collect::<Result<Vec<_>>>()?;
        if let Some(path) = &options.exclusions {
            exclusions.extend(Exclusion::read(path, config, ids)?);
        }
        Ok(Self { models: ids.iter().enumerate().map(model).collect(), exclusions })
    }

    /// The reason of the first exclusion that covers a model's forecast.
    pub fn excluded(&self, config: &Config, model: usize, task: &Task) -> Option<&str> {
        let date = config.rounds[task.round].date;
        let covers = |it: &&Exclusion| {
            it.model == model
                && it.from.is_none_or(|from| from <= date)
                && it.to.is_none_or(|to| date <= to)
                && it.cells.iter().all(|&(id, code)| task.cells[id] == code)
        };
        self.exclusions.iter().find(covers).map(|it| &*it.reason)
    }
}

fn metadata(hub: &Path, model: &str) -> Result<Option<Metadata>> {
    let names = ["yml", "yaml"].map(|ending| format!("model-metadata/{model}.{ending}"));
    let Some(name) = names.iter().find(|name| hub.join(name).exists()) else { return Ok(None) };
    let bytes = std::fs::read(hub.join(name)).map_err(Error::io(name))?;
    // An empty file reads as `None`.
    serde_yaml_ng::from_str(&decode(&bytes)).map_err(|error| damaged(name, "YAML", error))
}

fn find(ids: &[String], name: &str) -> std::result::Result<usize, String> {
    let exact = ids.iter().position(|id| id == name);
    exact.or_else(|| ids.iter().position(|id| same_name(id, name))).ok_or_else(|| {
        format!("the hub has no model {}; choose from {}", quoted(name), listed(ids))
    })
}

impl Exclusion {
    fn parse(text: &str, config: &Config, ids: &[String]) -> std::result::Result<Self, String> {
        let (model, dates) = text.split_once(':').unwrap_or((text, ""));
        let (from, to) = dates.split_once("..").unwrap_or((dates, dates));
        let end = |text: &str| match Day::parse(text) {
            None if !text.is_empty() => {
                Err(format!("{} is not a date; write it like 2025-01-31", quoted(text)))
            }
            day => Ok(day),
        };
        let (model, from, to) = (find(ids, model)?, end(from)?, end(to)?);
        Self { model, from, to, cells: Vec::new(), reason: "by request".to_owned() }.checked(config)
    }

    fn checked(self, config: &Config) -> std::result::Result<Self, String> {
        let Some((from, to)) = self.from.zip(self.to) else { return Ok(self) };
        if to < from {
            return Err(format!("{from} is after {to}; swap them"));
        }
        let distance = |date: &Day| (from.0 - date.0).max(date.0 - to.0);
        match config.rounds.iter().map(|round| round.date).min_by_key(distance) {
            Some(nearest) if distance(&nearest) > 0 => {
                let dates = if from == to { from.to_string() } else { format!("{from} to {to}") };
                Err(format!("no round is dated {dates}; the nearest is {nearest}"))
            }
            _ => Ok(self),
        }
    }

    fn read(path: &Path, config: &Config, ids: &[String]) -> Result<Vec<Self>> {
        let workers = &Workers::default();
        let reading = ReadOptions { landmarks: vec!["model_id".into()], ..ReadOptions::default() };
        let mut table = read_table(path, &reading, workers)?;
        let model_at = require(&table, "model_id")?;
        let mut ends = [None, None];
        for (end, name) in ends.iter_mut().zip(["from", "to"]) {
            *end = table.find(name).map(|at| dates(&mut table, at, workers)).transpose()?;
        }
        let mut filters = Vec::new();
        for (at, name) in table.names.iter().enumerate() {
            match config.ids.iter().position(|id| same_name(&id.name, name)) {
                Some(id) => filters.push((id, at, table.text(at)?)),
                None if ["model_id", "from", "to", "reason"]
                    .iter()
                    .any(|it| same_name(it, name)) => {}
                // Passing over a misspelled column would exclude more than was meant.
                None => {
                    let problem =
                        "is not model_id, from, to, reason or a task id; rename or remove it";
                    return Err(table.column_place(at).error(problem));
                }
            }
        }
        let models = table.text(model_at)?;
        let reasons = table.find("reason").map(|at| table.text(at)).transpose()?;
        let exclusion = |row: usize| {
            let model = find(ids, cell(&models, row));
            let model = model.map_err(|problem| table.cell_place(row, model_at).error(problem))?;
            let [from, to] = ends.each_ref().map(|end| end.as_ref().and_then(|days| days[row]));
            let given = filters.iter().filter(|(.., cells)| !matches!(cell(cells, row), "" | "NA"));
            let cells = given.map(|(id, at, cells)| {
                let code = config.ids[*id].code(cell(cells, row)).ok_or_else(|| {
                    let value = quoted(cell(cells, row));
                    table
                        .cell_place(row, *at)
                        .error(format!("{value} is not in tasks.json; spell it as there"))
                })?;
                Ok((*id, code))
            });
            let reason = reasons.as_ref().map(|it| cell(it, row)).filter(|it| !it.is_empty());
            let reason = reason.unwrap_or("by request").to_owned();
            Self { model, from, to, cells: cells.collect::<Result<_>>()?, reason }
                .checked(config)
                .map_err(|problem| table.place().row(table.row_number(row)).error(problem))
        };
        (0..table.rows()).map(exclusion).collect()
    }
}
