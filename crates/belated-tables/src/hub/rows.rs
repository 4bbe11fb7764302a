//! The ensemble's forecasts and weights as tables in the hub's own columns and types.

use std::collections::BTreeSet;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Float64Type;
use arrow_array::{ArrayRef, Date32Array, Float64Array, Int32Array, StringArray};

use super::config::{Code, Config, NONE, OutputType, TaskId};
use super::part::{Answer, Part};
use crate::{Result, Table};

/// An answer, with the position of its part.
pub(super) type Issued<'a> = (usize, &'a Answer<'a>);

/// The answers of one round or of all, in the order of their tasks.
pub(super) fn issued<'a>(parts: &'a [Part], round: Option<usize>) -> Vec<Issued<'a>> {
    let all =
        parts.iter().enumerate().flat_map(|(at, part)| part.answers.iter().map(move |it| (at, it)));
    let wanted = |(_, it): &Issued| round.is_none_or(|round| it.question.task.round == round);
    let mut issued: Vec<_> = all.filter(wanted).collect();
    issued.sort_by_key(|(_, answer)| &answer.question.task);
    issued
}

/// Each row's answer and the position of its level.
fn each<'a>(issued: &'a [Issued]) -> impl Iterator<Item = (&'a Answer<'a>, usize)> + Clone {
    issued.iter().flat_map(|&(_, answer)| {
        let given = (0..answer.values.len()).filter(|&slot| !answer.values[slot].is_nan());
        given.map(move |slot| (answer, slot))
    })
}

fn keys(config: &Config, name: &str, issued: &[Issued]) -> Table {
    let tasks = each(issued).map(|(answer, _)| &answer.question.task);
    let rounds: BTreeSet<usize> = issued.iter().map(|(_, it)| it.question.task.round).collect();
    let ids: BTreeSet<usize> =
        rounds.iter().flat_map(|&at| &config.rounds[at].columns).copied().collect();
    let mut table = Table::new(name, []);
    for at in ids {
        let id = &config.ids[at];
        table.push(&id.name, id_column(id, tasks.clone().map(|task| task.cells[at])));
    }
    let types = tasks.map(|task| task.output.name());
    table.push("output_type", Arc::new(StringArray::from_iter_values(types)));
    let levels = each(issued).map(|(answer, slot)| {
        let task = &answer.question.task;
        (task.output == OutputType::Quantile).then(|| task.rules(config).levels[slot].0)
    });
    let levels: ArrayRef = match config.has_text_levels {
        true => {
            Arc::new(levels.map(|it| it.map(|level| level.to_string())).collect::<StringArray>())
        }
        false => Arc::new(levels.collect::<Float64Array>()),
    };
    table.push("output_type_id", levels);
    table
}

/// A task id in the type that hubs give it: the simplest that holds all of its values.
fn id_column(id: &TaskId, codes: impl Iterator<Item = Code>) -> ArrayRef {
    let listed = &id.values[1..];
    if !id.is_numeric && id.days[1..].iter().all(Option::is_some) {
        return Arc::new(
            codes.map(|it| id.days[it as usize].map(|day| day.0)).collect::<Date32Array>(),
        );
    }
    let cells = codes.map(|code| (code != NONE).then(|| id.value(code)));
    if !id.is_numeric {
        Arc::new(cells.collect::<StringArray>())
    } else if listed.iter().all(|value| value.parse::<i32>().is_ok()) {
        Arc::new(cells.map(|cell| cell?.parse().ok()).collect::<Int32Array>())
    } else {
        Arc::new(cells.map(|cell| cell?.parse().ok()).collect::<Float64Array>())
    }
}

pub(super) fn forecasts(config: &Config, issued: &[Issued], round: Option<usize>) -> Table {
    let mut table = keys(config, "forecasts", issued);
    // Only a file's name tells such rounds apart in a hub.
    let rounds = each(issued).map(|(answer, _)| &config.rounds[answer.question.task.round]);
    if round.is_none() && config.rounds.iter().any(|round| round.key.is_none()) {
        table.push("round_id", Arc::new(StringArray::from_iter_values(rounds.map(|it| &it.id))));
    }
    let values = each(issued).map(|(answer, slot)| answer.values[slot]);
    let mut outputs = config.groups.iter().flat_map(|group| group.outputs.values());
    let is_whole = outputs.all(|output| output.range.is_whole())
        && values.clone().all(|value| value.abs() <= f64::from(i32::MAX));
    let values: ArrayRef = match is_whole {
        true => Arc::new(Int32Array::from_iter_values(values.map(|value| value as i32))),
        false => Arc::new(Float64Array::from_iter_values(values)),
    };
    table.push("value", values);
    table
}

/// The weights and the correction behind each row of [`forecasts`], if they were kept.
pub(super) fn weights(config: &Config, parts: &[Part], issued: &[Issued]) -> Result<Option<Table>> {
    let kept =
        parts.iter().map(|part| part.outcome.weights()).collect::<Result<Option<Vec<_>>>>()?;
    let Some(kept) = kept else { return Ok(None) };
    let models: BTreeSet<&str> =
        parts.iter().flat_map(|part| &part.outcome.summary.models).map(String::as_str).collect();
    let mut table = keys(config, "weights", issued);
    for name in models.into_iter().chain(["correction"]) {
        let column = |own: &Table| own.names.iter().position(|it| it == name);
        let columns: Vec<_> = kept
            .iter()
            .map(|own| Some(own.columns[column(own)?].as_primitive::<Float64Type>()))
            .collect();
        let cells = issued.iter().flat_map(|&(part, answer)| {
            let (count, column) =
                (answer.values.iter().filter(|it| !it.is_nan()).count(), columns[part]);
            (answer.first_row..answer.first_row + count)
                .map(move |row| column.map_or(0.0, |it| it.value(row)))
        });
        table.push(name, Arc::new(Float64Array::from_iter_values(cells)));
    }
    Ok(Some(table))
}
