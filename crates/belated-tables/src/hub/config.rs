//! What a hub asks for: its rounds, its tasks and their output types.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use foldhash::HashMap;
use serde::Serialize;
use serde_json::Value;

use super::day::Day;
use super::schema::{self, Range, TargetMetadata, all_values, text, values};
use crate::error::quoted;
use crate::{Place, Result};

/// Task ids that say when a forecast was made.
const ISSUE_DATES: [&str; 3] = ["reference_date", "origin_date", "forecast_date"];
/// The usual names of the date that a forecast or an actual is about.
pub(super) const TARGET_DATES: [&str; 4] = ["target_end_date", "target_date", "date", "truth_date"];

/// A task id's value, as its position among all that the hub lists.
pub(super) type Code = u32;
/// The code of an empty cell.
pub(super) const NONE: Code = 0;

/// An output type that can be combined.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum OutputType {
    /// Quantiles, learned under pinball loss.
    Quantile,
    /// A median, learned under absolute loss.
    Median,
    /// A mean, learned under squared loss.
    Mean,
}

impl OutputType {
    /// Its name in the hub's files.
    pub fn name(self) -> &'static str {
        ["quantile", "median", "mean"][self as usize]
    }

    pub(super) fn named(name: &str) -> Option<Self> {
        [Self::Quantile, Self::Median, Self::Mean].into_iter().find(|it| it.name() == name)
    }
}

#[derive(Debug)]
pub(super) struct TaskId {
    pub name: String,
    /// By code.
    pub values: Vec<String>,
    /// By code: the value as a date, if it is one.
    pub days: Vec<Option<Day>>,
    pub is_numeric: bool,
    /// Whether other task ids fix its value.
    pub is_derived: bool,
    codes: HashMap<String, Code>,
}

impl TaskId {
    fn new(name: &str) -> Self {
        Self {
            name: name.to_owned(),
            values: vec![String::new()],
            days: vec![None],
            is_numeric: true,
            is_derived: false,
            codes: HashMap::default(),
        }
    }

    fn add(&mut self, value: &Value) -> Code {
        if value.is_null() {
            return NONE;
        }
        self.is_numeric &= value.is_number();
        *self.codes.entry(text(value)).or_insert_with_key(|text| {
            self.values.push(text.clone());
            self.days.push(Day::parse(text));
            self.values.len() as Code - 1
        })
    }

    /// The code of a cell, if the hub lists its value. `1.0` is 1, and a midnight is its date.
    #[inline]
    pub fn code(&self, cell: &str) -> Option<Code> {
        let respelled = || match self.is_numeric {
            true => cell.parse::<f64>().ok().map(|number| (number + 0.0).to_string()),
            false => Day::parse(cell).map(|day| day.to_string()),
        };
        let known = self.codes.get(cell).or_else(|| self.codes.get(&respelled()?));
        known.copied().or_else(|| matches!(cell, "" | "NA").then_some(NONE))
    }

    pub fn value(&self, code: Code) -> &str {
        &self.values[code as usize]
    }
}

/// What an output type must hold.
#[derive(Debug)]
pub(super) struct Output {
    /// Increasing, each with whether it is required. A mean or a median has the one level 0.5.
    pub levels: Vec<(f64, bool)>,
    pub range: Range,
    pub is_required: bool,
}

/// One entry of `model_tasks`: every combination of some values of each task id.
#[derive(Debug)]
pub(super) struct Group {
    /// By task id.
    pub allowed: Vec<BTreeSet<Code>>,
    pub required: Vec<Vec<Code>>,
    pub outputs: BTreeMap<OutputType, Output>,
    /// The output types that it requires and that cannot be combined.
    pub unsupported: Vec<String>,
    targets: Vec<TargetMetadata>,
}

impl Group {
    pub fn allows(&self, cells: &[Code]) -> bool {
        self.allowed.iter().zip(cells).all(|(allowed, code)| allowed.contains(code))
    }
}

#[derive(Clone, Debug)]
pub(super) struct Round {
    pub id: String,
    pub date: Day,
    pub deadline: Day,
    /// Its positions in [`Config::groups`].
    pub groups: std::ops::Range<usize>,
    /// The task ids that its files have.
    pub columns: Vec<usize>,
    /// The task id that holds its id, and that id's code.
    pub key: Option<(usize, Code)>,
    pub formats: Vec<String>,
}

#[derive(Debug)]
pub(super) struct Config {
    pub name: String,
    pub outputs_folder: PathBuf,
    pub ids: Vec<TaskId>,
    pub groups: Vec<Group>,
    /// In the order of their deadlines.
    pub rounds: Vec<Round>,
    pub horizon: Option<usize>,
    pub target_date: Option<usize>,
    /// The task ids that say what is observed, such as the target and the location.
    pub unit: Vec<usize>,
    /// Those of them that name the target.
    pub target_keys: Vec<usize>,
    /// What `target-data.json` calls the actuals' date.
    pub date_column: Option<String>,
    /// Whether `output_type_id` is stored as text.
    pub has_text_levels: bool,
}

impl Config {
    pub fn read(hub: &Path) -> Result<Self> {
        let tasks: schema::Tasks = schema::read(hub, "tasks.json")?.ok_or_else(|| {
            Place::file(hub.display()).error(
                "has no hub-config/tasks.json; name the folder that holds hub-config and model-output",
            )
        })?;
        let admin: schema::Admin = schema::read(hub, "admin.json")?.unwrap_or_default();
        let data: schema::TargetData = schema::read(hub, "target-data.json")?.unwrap_or_default();
        let model_tasks = || tasks.rounds.iter().flat_map(|rounds| &rounds.model_tasks);

        let mut ids = Vec::<TaskId>::new();
        for name in model_tasks().flat_map(|task| task.task_ids.keys()) {
            if ids.iter().all(|id| id.name != *name) {
                ids.push(TaskId::new(name));
            }
        }
        let groups: Vec<_> = model_tasks().map(|task| group(task, &mut ids)).collect();
        let find = |ids: &[TaskId], name: &str| ids.iter().position(|id| id.name == name);
        let dates = data.date_col.as_deref().into_iter().chain(TARGET_DATES);
        let target_date = dates.filter_map(|name| find(&ids, name)).next();
        let horizon = find(&ids, "horizon");
        let derived = tasks.rounds.iter().map(|rounds| &rounds.derived_task_ids);
        for name in derived.chain([&tasks.derived_task_ids]).flatten().flatten() {
            find(&ids, name).into_iter().for_each(|at| ids[at].is_derived = true);
        }
        if let Some(at) = target_date.filter(|_| horizon.is_some()) {
            ids[at].is_derived = true;
        }

        let (mut rounds, mut first) = (Vec::new(), 0);
        for entry in &tasks.rounds {
            let span = first..first + entry.model_tasks.len();
            first = span.end;
            let formats = entry.file_format.as_ref().or(admin.file_format.as_ref());
            let found = rounds_of(entry, &ids, &groups, span, formats.map_or(&[], Vec::as_slice));
            rounds.extend(found.map_err(|problem| {
                Place::file(hub.join("hub-config/tasks.json").display()).error(problem)
            })?);
        }
        rounds.sort_by_key(|round| (round.deadline, round.date));

        let is_unit = |&at: &usize| {
            let is_time = ISSUE_DATES.contains(&&*ids[at].name)
                || [horizon, target_date].contains(&Some(at))
                || rounds.iter().any(|round| round.key.is_some_and(|(own, _)| own == at));
            !is_time && !ids[at].is_derived
        };
        let unit: Vec<usize> = (0..ids.len()).filter(is_unit).collect();
        let keys = || groups.iter().flat_map(|it| &it.targets).flat_map(|it| &it.target_keys);
        let is_key = |&at: &usize| keys().any(|keys| keys.contains_key(&ids[at].name));
        let has_text_ids = model_tasks()
            .flat_map(|task| task.output_type.values())
            .flat_map(|output| {
                all_values(&output.output_type_id).chain([&output.output_type_id_params["type"]])
            })
            .any(|id| id.as_str().is_some_and(|id| !matches!(id, "NA" | "integer")));
        Ok(Self {
            name: admin.name.unwrap_or_else(|| hub.display().to_string()),
            outputs_folder: hub.join(admin.model_output_dir.as_deref().unwrap_or("model-output")),
            target_keys: unit.iter().copied().filter(is_key).collect(),
            has_text_levels: match tasks.output_type_id_datatype.as_deref() {
                None | Some("auto") => has_text_ids,
                Some(stated) => stated == "character",
            },
            date_column: data.date_col,
            ids,
            groups,
            rounds,
            horizon,
            target_date,
            unit,
        })
    }

    /// What the hub says of a task's target.
    pub fn metadata(&self, group: usize, cells: &[Code]) -> Option<&TargetMetadata> {
        self.groups[group].targets.iter().find(|target| {
            target.target_keys.iter().flatten().all(|(name, value)| {
                let mut own = self.ids.iter().zip(cells);
                own.any(|(id, &code)| id.name == *name && value.as_str() == Some(id.value(code)))
            })
        })
    }

    /// The name of a task's target.
    pub fn target(&self, group: usize, cells: &[Code]) -> String {
        match self.metadata(group, cells) {
            Some(target) if self.target_keys.is_empty() => target.target_id.clone(),
            _ => self.label(self.target_keys.iter().copied(), cells),
        }
    }

    pub fn horizon_of(&self, cells: &[Code]) -> Option<i32> {
        self.horizon.and_then(|at| self.ids[at].value(cells[at]).parse().ok())
    }

    /// The date that the schema's formula gives a task: the round's, plus the horizon.
    pub fn nominal_date(&self, round: &Round, group: usize, cells: &[Code]) -> Option<Day> {
        let unit = self.metadata(group, cells)?.time_unit.as_deref()?;
        round.date.stepped(self.horizon_of(cells)?, unit)
    }

    /// The task ids that tell a target's series apart, such as the location.
    pub fn places(&self) -> impl Iterator<Item = usize> {
        self.unit.iter().copied().filter(|at| !self.target_keys.contains(at))
    }

    /// The values of some task ids, joined.
    pub fn label(&self, ids: impl Iterator<Item = usize>, cells: &[Code]) -> String {
        ids.map(|at| self.ids[at].value(cells[at])).collect::<Vec<_>>().join(" / ")
    }

    /// A task in words, such as `location 06, horizon 1`.
    pub fn describe(&self, cells: &[Code]) -> String {
        let ids = self.unit.iter().copied().chain(self.horizon.or(self.target_date));
        let named = |at: usize| format!("{} {}", self.ids[at].name, self.ids[at].value(cells[at]));
        ids.filter(|&at| cells[at] != NONE).map(named).collect::<Vec<_>>().join(", ")
    }
}

fn group(task: &schema::ModelTask, ids: &mut [TaskId]) -> Group {
    let (mut allowed, mut required) = (Vec::new(), Vec::new());
    for id in ids {
        let listed = task.task_ids.get(&id.name).unwrap_or(&Value::Null);
        let codes: BTreeSet<_> = all_values(listed).map(|value| id.add(value)).collect();
        allowed.push(if codes.is_empty() { [NONE].into() } else { codes });
        required.push(values(listed, "required").iter().map(|value| id.add(value)).collect());
    }
    let (mut outputs, mut unsupported) = (BTreeMap::new(), Vec::new());
    for (name, output) in &task.output_type {
        let Some(kind) = OutputType::named(name) else {
            unsupported.extend(output.is_required().then(|| name.clone()));
            continue;
        };
        let mut levels = vec![(0.5, true)];
        if kind == OutputType::Quantile {
            let required = values(&output.output_type_id, "required").len();
            let all = all_values(&output.output_type_id).enumerate();
            levels = all.filter_map(|(at, level)| Some((level.as_f64()?, at < required))).collect();
            levels.sort_by(|a, b| a.0.total_cmp(&b.0));
            levels.dedup_by_key(|level| level.0);
        }
        let (range, is_required) = (output.value.clone(), output.is_required());
        outputs.insert(kind, Output { levels, range, is_required });
    }
    Group { allowed, required, outputs, unsupported, targets: task.target_metadata.clone() }
}

/// The rounds that one entry of `rounds` stands for.
fn rounds_of(
    entry: &schema::Rounds,
    ids: &[TaskId],
    groups: &[Group],
    span: std::ops::Range<usize>,
    formats: &[String],
) -> std::result::Result<Vec<Round>, String> {
    let has =
        |&at: &usize| entry.model_tasks.iter().any(|it| it.task_ids.contains_key(&ids[at].name));
    let columns: Vec<usize> = (0..ids.len()).filter(has).collect();
    let column = |name: &str| columns.iter().copied().find(|&at| ids[at].name == name);
    let codes = |at: usize| -> BTreeSet<Code> {
        groups[span.clone()].iter().flat_map(|group| &group.allowed[at]).copied().collect()
    };
    let first_date = |name: &str| {
        column(name)
            .and_then(|at| codes(at).iter().filter_map(|&it| ids[at].days[it as usize]).min())
    };
    let due = entry.submissions_due.as_ref();
    let fixed_end = due.and_then(|due| Day::parse(due.end.as_str()?));
    let round = |id: &str, key: Option<(usize, Code)>| {
        let date = Day::parse(id).or_else(|| ISSUE_DATES.into_iter().find_map(first_date));
        let date = date.or(fixed_end).ok_or_else(|| {
            format!("the round {} has no date; give it an origin_date", quoted(id))
        })?;
        let relative_end = due.and_then(|due| {
            let origin = due.relative_to.as_deref().filter(|_| key.is_none()).and_then(first_date);
            Some(origin.unwrap_or(date).plus(i16::try_from(due.end.as_i64()?).ok()?))
        });
        // Some hubs keep a window open long after the round, to take late files.
        let deadline = relative_end.or(fixed_end).map_or(date, |end| end.min(date));
        let (groups, columns, formats) = (span.clone(), columns.clone(), formats.to_vec());
        Ok(Round { id: id.to_owned(), date, deadline, groups, columns, key, formats })
    };
    if !entry.round_id_from_variable {
        return Ok(vec![round(&entry.round_id, None)?]);
    }
    let at = column(&entry.round_id).ok_or_else(|| {
        format!("round_id is {}, which is no task id; correct it", quoted(&entry.round_id))
    })?;
    let listed = codes(at).into_iter().filter(|&code| code != NONE);
    listed.map(|code| round(ids[at].value(code), Some((at, code)))).collect()
}
