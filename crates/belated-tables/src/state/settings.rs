//! What a state remembers of its options and its tables, and what a later job may change.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::envelope::damaged;
use super::store::{Kind, Store};
use crate::error::quoted;
use crate::input::{Forecasts, missing};
use crate::plan::{DEFAULT_WAIT, DEFAULT_WINDOW};
use crate::time::Clock;
use crate::{Error, Options, Result, same_name};

/// Options that are never saved. One day's decimal comma would multiply another's 1.125 by 1,000.
const PER_JOB: [&str; 7] =
    ["cutoff", "against", "best_mix", "keep_weights", "threads", "decimal", "delimiter"];
/// Options that are saved, but which a later job may replace. All others are fixed.
const LOOSE: [&str; 4] = ["models", "name", "date_format", "sheet"];
/// The options that actuals alone fix, before the first forecast.
const OF_ACTUALS: [&str; 3] = ["lag", "id_col", "target_col"];

/// The one entry that describes a whole state.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Settings {
    /// The options that were given, as a JSON object.
    options: String,
    pub clock: Clock,
    /// The names of the id columns.
    pub ids: Vec<String>,
    /// Set by the first forecast.
    pub shape: Option<Shape>,
    /// The models in the order in which they came. Series and pools know them by position.
    pub models: Vec<String>,
    /// No issue is filed under a later time.
    pub latest: Option<i64>,
    /// Whether the first table of actuals was one of its own with `as_of`.
    pub has_vintages: Option<bool>,
}

/// What the forecasts of a state consist of.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Shape {
    pub has_levels: bool,
    /// The coverages of the models' own intervals.
    pub percents: Vec<f64>,
}

impl Settings {
    pub fn new(clock: Clock, ids: Vec<String>) -> Self {
        Self {
            options: "{}".into(),
            clock,
            ids,
            shape: None,
            models: Vec::new(),
            latest: None,
            has_vintages: None,
        }
    }

    pub fn load(store: &Store) -> Result<Option<Self>> {
        store.get(Kind::Settings, "", 0)
    }

    pub fn save(&self, store: &Store) -> Result<()> {
        store.put(Kind::Settings, "", 0, self)
    }

    /// The saved options, by their names in Python.
    pub fn stated(&self) -> Map<String, Value> {
        serde_json::from_str(&self.options).unwrap_or_default()
    }

    /// Saves the options of a job for the next.
    pub fn remember(&mut self, options: &Options) {
        let mut stated = stated(options);
        stated.retain(|name, _| !PER_JOB.contains(&&name[..]));
        self.options = Value::Object(stated).to_string();
    }

    /// Completes the `given` options with the saved ones, unless they conflict.
    pub fn inherit(&self, given: &Options, state: &str) -> Result<Options> {
        let parse = |all| serde_json::from_value(Value::Object(all)).map_err(|_| damaged(state));
        let mut all = self.stated();
        let (kept, wanted) = (spelled_out(&parse(all.clone())?), spelled_out(given));
        for (name, value) in stated(given) {
            let is_fixed = match self.shape {
                Some(_) => !PER_JOB.contains(&&name[..]) && !LOOSE.contains(&&name[..]),
                None => OF_ACTUALS.contains(&&name[..]),
            };
            if !is_fixed {
                all.insert(name, value);
            } else if kept[&name] != wanted[&name] {
                let had = flag(&name, &kept[&name]).map_or_else(
                    || format!("without --{}", name.replace('_', "-")),
                    |flag| format!("with {flag}"),
                );
                let rename = if name.ends_with("_col") { " and rename the column" } else { "" };
                return Err(Error::State(format!(
                    "{state} was made {had}, which conflicts with {}; leave that option \
                     out{rename}, or start a new state",
                    flag(&name, &value).unwrap_or_default()
                )));
            }
        }
        parse(all)
    }

    /// Refuses forecasts of another kind than the state's, and numbers their models as it does.
    pub fn admit(
        &mut self,
        forecasts: &mut Forecasts,
        options: &Options,
        state: &str,
    ) -> Result<()> {
        let Forecasts { table, models, layout, .. } = forecasts;
        let has_levels = layout.level.is_some();
        if !models.names.is_empty() {
            let own = || Shape { has_levels, percents: models.percents.clone() };
            let shape = self.shape.get_or_insert_with(own);
            let remedy = "or start a new state";
            match layout.level {
                None if shape.has_levels => {
                    let why = format!(", as {state} holds quantiles");
                    return Err(missing(table, options.levels(), &why));
                }
                Some(at) if !shape.has_levels => {
                    let problem =
                        format!("gives levels, but {state} has none; remove it, {remedy}");
                    return Err(table.column_place(at).error(problem));
                }
                _ => {}
            }
            let uses_intervals = options.level.is_empty() && options.quantile.is_none();
            let new = models.percents.iter().find(|percent| !shape.percents.contains(percent));
            if let Some(percent) = new.filter(|_| uses_intervals) {
                return Err(table.place().error(format!(
                    "has {percent}% intervals, which {state} has not; remove those columns, {remedy}"
                )));
            }
        }
        // A model that was chosen by name has been checked already.
        let is_known = |name: &&String| self.models.iter().any(|model| same_name(model, name));
        let as_text = models.carried.iter().find(is_known).filter(|_| options.models.is_empty());
        if let Some(at) = as_text.and_then(|name| table.find(name)) {
            let problem =
                format!("has no numbers, but is a model in {state}; correct or empty its cells");
            return Err(table.column_place(at).error(problem));
        }
        models.percents = self.shape.as_ref().map(|it| it.percents.clone()).unwrap_or_default();
        models.follow(&self.models);
        self.models.clone_from(&models.names);
        Ok(())
    }

    /// Refuses a table whose series or times are not spelled as the state's.
    pub fn check_keys(
        &self,
        table: &crate::Table,
        ids: &[String],
        clock: Clock,
        state: &str,
    ) -> Result<()> {
        let problem = if clock != self.clock {
            let (own, saved) = (clock.describe(), self.clock.describe());
            format!(
                "has {own} as target times, but {state} has {saved}; write them in the same way"
            )
        } else if ids.len() < self.ids.len() {
            let lacking = self.ids.iter().find(|id| table.find(id).is_none());
            let lacking = quoted(lacking.unwrap_or(&self.ids[0]));
            format!("has no column {lacking}, by which {state} knows its series")
        } else if ids.len() > self.ids.len() {
            format!("has ids in {}, but {state} holds one series without an id", quoted(&ids[0]))
        } else {
            return Ok(());
        };
        Err(table.place().error(problem))
    }
}

fn fields(options: &Options) -> Map<String, Value> {
    match serde_json::to_value(options) {
        Ok(Value::Object(fields)) => fields,
        _ => Map::new(),
    }
}

/// The options that are not left at their defaults.
fn stated(options: &Options) -> Map<String, Value> {
    let (mut all, defaults) = (fields(options), fields(&Options::default()));
    all.retain(|name, value| defaults[name] != *value);
    all
}

/// All options in one spelling, so that to state a default is no conflict.
fn spelled_out(options: &Options) -> Map<String, Value> {
    let plain = |name: &str| name.trim().to_lowercase();
    let mut level = options.level.clone();
    level.sort_by(f64::total_cmp);
    level.dedup();
    fields(&Options {
        method: Some(options.method.unwrap_or_default()),
        hint: Some(options.hint.unwrap_or_default()),
        window: Some(options.window.unwrap_or(DEFAULT_WINDOW)),
        wait: Some(options.wait.unwrap_or(DEFAULT_WAIT)),
        level,
        lag: options.lag.as_deref().map(plain),
        id_col: options.ids().iter().map(|role| plain(role.name())).collect(),
        time_col: Some(plain(options.time().name())),
        cutoff_col: Some(plain(options.issue_time().name())),
        target_col: Some(plain(options.target().name())),
        quantile_col: Some(plain(options.levels().name())),
        weight_col: options.weight_col.as_deref().map(plain),
        pool_by: options.pool_by.as_deref().map(plain),
        ..options.clone()
    })
}

/// An option as it is typed; `None` if it is not set.
pub(super) fn flag(name: &str, value: &Value) -> Option<String> {
    let (name, text) = (name.replace('_', "-"), |value: &Value| match value {
        Value::String(text) => crate::outcome::printable(text),
        other => other.to_string().trim_end_matches(".0").to_owned(),
    });
    match value {
        Value::Null | Value::Bool(false) => None,
        Value::Bool(true) => Some(format!("--{name}")),
        Value::Array(items) if items.is_empty() => None,
        Value::Array(items) => {
            Some(format!("--{name} {}", items.iter().map(text).collect::<Vec<_>>().join(",")))
        }
        single => Some(format!("--{name} {}", text(single))),
    }
}
