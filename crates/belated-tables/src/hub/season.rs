//! Every team's forecasts, gathered by task.

use std::collections::{BTreeMap, BTreeSet};

use super::config::{Config, NONE};
use super::day::Day;
use super::entry::{Entry, Forecast, Task};
use super::folder::Folder;
use super::omission::{Omission, Reason};
use super::roster::Roster;
use crate::outcome::counted;
use crate::{Error, Result, Workers};

/// A task, the date that it is about, and the answers to it.
#[derive(Debug)]
pub(super) struct Question {
    pub task: Task,
    pub date: Day,
    /// In the order of the models.
    pub forecasts: Vec<Forecast>,
}

impl Question {
    pub fn inputs(&self) -> impl Iterator<Item = &Forecast> {
        self.forecasts.iter().filter(|forecast| forecast.is_input)
    }
}

#[derive(Debug, Default)]
pub(super) struct Season {
    /// Those that an input answers, round by round.
    pub questions: Vec<Question>,
    pub omissions: Vec<Omission>,
    /// The rows of each output type or target that cannot be combined.
    pub skipped: BTreeMap<String, usize>,
    pub files: usize,
    /// The models that have a file.
    pub entrants: BTreeSet<usize>,
}

impl Season {
    pub fn read(
        config: &Config,
        folder: &Folder,
        roster: &Roster,
        workers: &Workers,
    ) -> Result<Self> {
        // A file costs at least as much as this many cells.
        const FILE_COST: usize = 2000;
        let files = &folder.files;
        workers.begin("reading", files.len());
        let entries = workers.try_map(files.len() * FILE_COST, files, |file| {
            workers.advance(1).map(|()| Entry::read(config, file))
        })?;

        let mut season =
            Self { files: files.len(), omissions: folder.strays.clone(), ..Self::default() };
        let mut answers = BTreeMap::<Task, Vec<Forecast>>::new();
        for (file, entry) in files.iter().zip(entries) {
            season.entrants.insert(file.model);
            let (model, round) = (&roster.models[file.model], &config.rounds[file.round].id);
            let mut omit = |reason, detail: String| {
                season.omissions.push(Omission::new(reason, &model.id, Some(round), detail));
            };
            let entry = match entry {
                Ok(entry) => entry,
                Err(error) => {
                    omit(Reason::Broken, without_folder(&error, &file.path));
                    continue;
                }
            };
            if let Some((first, count)) = entry.refused {
                let all = counted((count + entry.forecasts.len()) as u64, "forecast");
                omit(Reason::Invalid, format!("{first} ({count} of {all} left out)"));
            }
            let mut excluded = BTreeMap::<&str, u64>::new();
            for (task, mut forecast) in entry.forecasts {
                let reason = roster.excluded(config, file.model, &task);
                reason.into_iter().for_each(|reason| *excluded.entry(reason).or_default() += 1);
                forecast.is_input = model.barred.is_none() && reason.is_none();
                answers.entry(task).or_default().push(forecast);
            }
            for (reason, count) in excluded {
                omit(Reason::Excluded, format!("{reason} ({})", counted(count, "forecast")));
            }
            for (name, rows) in entry.skipped {
                *season.skipped.entry(name).or_default() += rows;
            }
        }
        for &model in &season.entrants {
            match &roster.models[model].barred {
                Some(omission) => season.omissions.push(omission.clone()),
                None => season.omissions.extend(folder.absences(config, model)),
            }
        }
        season.date_tasks(config, answers);
        season.drop_misdated(config, roster);
        Ok(season)
    }

    /// Gives each task its date. One without any, such as a season's peak, has no time at which its
    /// actual is known, and is skipped.
    fn date_tasks(&mut self, config: &Config, answers: BTreeMap<Task, Vec<Forecast>>) {
        for (task, forecasts) in answers {
            let date = match config.target_date.filter(|&at| task.cells[at] != NONE) {
                Some(at) => config.ids[at].days[task.cells[at] as usize],
                None => config.nominal_date(&config.rounds[task.round], task.group, &task.cells),
            };
            let Some(date) = date else {
                let name = format!("{} (no target date)", config.target(task.group, &task.cells));
                let values = forecasts.iter().flat_map(|forecast| &forecast.values);
                *self.skipped.entry(name).or_default() += values.filter(|it| !it.is_nan()).count();
                continue;
            };
            if forecasts.iter().any(|forecast| forecast.is_input) {
                self.questions.push(Question { task, date, forecasts });
            }
        }
    }

    /// Where teams disagree on a horizon's date, keeps the date that most inputs give. Hubs count
    /// horizons in different ways, so the schema's formula only settles a tie.
    fn drop_misdated(&mut self, config: &Config, roster: &Roster) {
        let Some(horizon) = config.horizon else { return };
        let key = |it: &Question| {
            let target = config.target(it.task.group, &it.task.cells);
            (it.task.round, target, it.task.cells[horizon])
        };
        let mut votes = BTreeMap::<_, BTreeMap<Day, (usize, bool)>>::new();
        for question in self.questions.iter().filter(|it| it.task.cells[horizon] != NONE) {
            let Task { round, group, cells, .. } = &question.task;
            let vote = votes.entry(key(question)).or_default().entry(question.date).or_default();
            vote.0 += question.inputs().count();
            vote.1 =
                config.nominal_date(&config.rounds[*round], *group, cells) == Some(question.date);
        }
        let mut misdated = BTreeMap::<(usize, usize), (String, u64)>::new();
        self.questions.retain(|question| {
            let dates = votes.get(&key(question)).into_iter().flatten();
            let usual =
                dates.max_by_key(|(_, vote)| **vote).map_or(question.date, |(date, _)| *date);
            for forecast in question.forecasts.iter().filter(|_| usual != question.date) {
                let describe = || {
                    let (task, date) = (config.describe(&question.task.cells), question.date);
                    (format!("{task} is dated {date}, where the others have {usual}"), 0)
                };
                misdated.entry((forecast.model, question.task.round)).or_insert_with(describe).1 +=
                    1;
            }
            usual == question.date
        });
        self.omissions.extend(misdated.into_iter().map(|((model, round), (first, count))| {
            let detail = format!("{first} ({} left out)", counted(count, "forecast"));
            Omission::new(
                Reason::Invalid,
                &roster.models[model].id,
                Some(&config.rounds[round].id),
                detail,
            )
        }));
    }
}

/// An error about a file, which it calls by its bare name.
fn without_folder(error: &Error, path: &std::path::Path) -> String {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    error.to_string().replacen(&path.display().to_string(), &name, 1)
}
