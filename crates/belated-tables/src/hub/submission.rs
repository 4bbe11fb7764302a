//! What makes a round's forecasts a submission that the hub accepts.

use std::collections::BTreeSet;

use super::HubOptions;
use super::config::{Code, Config, NONE, OutputType};
use super::entry::Task;
use super::omission::{Omission, Reason};
use super::part::Answer;
use super::rows::Issued;
use crate::{Place, Result};

/// A task's group, its output type, and its cells without the derived ones.
type Key = (usize, OutputType, Vec<Code>);

/// Drops the tasks that the hub would refuse for what is missing beside them, and says which. Fails
/// if the hub requires a task that is then missing.
///
/// Whatever is submitted must have every required level, every required output type, and a sibling
/// for each required value of each task id.
pub(super) fn keep_complete(
    config: &Config,
    round: usize,
    options: &HubOptions,
    issued: &mut Vec<Issued>,
) -> Result<Vec<Omission>> {
    let round = &config.rounds[round];
    let mut dropped = Vec::new();
    loop {
        let present: BTreeSet<Key> =
            issued.iter().map(|(_, it)| key(config, &it.question.task)).collect();
        let before = issued.len();
        issued.retain(|(_, answer)| {
            let Some(lack) = lack(config, answer, &present) else { return true };
            let task = &answer.question.task;
            let detail =
                format!("{} of {}: {lack}", task.output.name(), config.describe(&task.cells));
            dropped.push(Omission::new(
                Reason::Incomplete,
                options.ensemble_name(),
                Some(&round.id),
                detail,
            ));
            false
        });
        if issued.len() == before {
            break;
        }
    }

    // A group with required values for all of its task ids must be answered.
    for at in round.groups.clone().filter(|_| !issued.is_empty() && options.target.is_empty()) {
        let group = &config.groups[at];
        let is_fixed = |id: usize| {
            config.ids[id].is_derived
                || round
                    .key
                    .is_some_and(|(own, code)| own == id && group.allowed[id].contains(&code))
                || group.allowed[id].contains(&NONE)
                || !group.required[id].is_empty()
        };
        let cells: Vec<_> =
            group.required.iter().map(|it| it.first().copied().unwrap_or(NONE)).collect();
        let is_answered = |it: &Issued| {
            let task = &it.1.question.task;
            let is_required = |id: usize| {
                cells[id] == NONE
                    || config.ids[id].is_derived
                    || group.required[id].contains(&task.cells[id])
            };
            task.group == at && (0..cells.len()).all(is_required)
        };
        if (0..cells.len()).all(is_fixed)
            && cells.iter().any(|&code| code != NONE)
            && group.outputs.values().any(|output| output.is_required)
            && !issued.iter().any(is_answered)
        {
            return Err(Place::file(config.outputs_folder.display()).error(format!(
                "the hub requires {} for {}, but the models give no complete forecast of it",
                config.describe(&cells),
                round.id
            )));
        }
    }
    Ok(dropped)
}

fn key(config: &Config, task: &Task) -> Key {
    let cells = config.ids.iter().zip(&task.cells);
    (
        task.group,
        task.output,
        cells.map(|(id, &code)| if id.is_derived { NONE } else { code }).collect(),
    )
}

/// The first thing that the hub requires beside an answer and that is not `present`.
fn lack(config: &Config, answer: &Answer, present: &BTreeSet<Key>) -> Option<String> {
    let task = &answer.question.task;
    let (group, own) = (&config.groups[task.group], key(config, task));
    let mut levels = task.rules(config).levels.iter().zip(&answer.values);
    if let Some(((level, _), _)) =
        levels.find(|((_, is_required), value)| *is_required && value.is_nan())
    {
        return Some(format!("no model gives the required level {level}"));
    }
    let mut outputs = group.outputs.iter().filter(|(_, output)| output.is_required);
    if let Some((output, _)) =
        outputs.find(|(output, _)| !present.contains(&(own.0, **output, own.2.clone())))
    {
        return Some(format!("the required {} is missing", output.name()));
    }
    let round_id = config.rounds[task.round].key.map(|(id, _)| id);
    let free =
        (0..config.ids.len()).filter(|&id| !config.ids[id].is_derived && Some(id) != round_id);
    let mut required = free.flat_map(|id| group.required[id].iter().map(move |&code| (id, code)));
    let (id, code) = required.find(|&(id, code)| {
        let mut sibling = own.clone();
        sibling.2[id] = code;
        !present.contains(&sibling)
    })?;
    Some(format!("the required {} {} is missing", config.ids[id].name, config.ids[id].value(code)))
}
