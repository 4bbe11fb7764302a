//! The files of `hub-config`, as versions 2 to 6 of the hubverse schemas lay them out.

use std::path::Path;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::read::{damaged, decode};
use crate::{Error, Result};

/// Reads a file of `hub-config`, if the hub has it.
pub(super) fn read<T: DeserializeOwned>(hub: &Path, name: &str) -> Result<Option<T>> {
    let path = hub.join("hub-config").join(name);
    if !path.exists() {
        return Ok(None);
    }
    let name = path.display().to_string();
    let bytes = std::fs::read(&path).map_err(Error::io(&name))?;
    serde_json::from_str(&decode(&bytes)).map_err(|error| damaged(&name, "hubverse JSON", error))
}

#[derive(Default, Deserialize)]
pub(super) struct Admin {
    pub name: Option<String>,
    pub file_format: Option<Vec<String>>,
    pub model_output_dir: Option<String>,
}

#[derive(Default, Deserialize)]
pub(super) struct TargetData {
    pub date_col: Option<String>,
}

#[derive(Deserialize)]
pub(super) struct Tasks {
    pub rounds: Vec<Rounds>,
    pub output_type_id_datatype: Option<String>,
    pub derived_task_ids: Option<Vec<String>>,
}

#[derive(Deserialize)]
pub(super) struct Rounds {
    pub round_id_from_variable: bool,
    pub round_id: String,
    pub model_tasks: Vec<ModelTask>,
    pub submissions_due: Option<Due>,
    pub file_format: Option<Vec<String>>,
    pub derived_task_ids: Option<Vec<String>>,
}

#[derive(Deserialize)]
pub(super) struct Due {
    pub relative_to: Option<String>,
    /// A number of days, or a date.
    pub end: Value,
}

#[derive(Deserialize)]
pub(super) struct ModelTask {
    /// Each has `required` and `optional` values. A `Map` keeps the file's order.
    pub task_ids: Map<String, Value>,
    pub output_type: std::collections::BTreeMap<String, OutputType>,
    #[serde(default)]
    pub target_metadata: Vec<TargetMetadata>,
}

#[derive(Deserialize)]
pub(super) struct OutputType {
    #[serde(default)]
    pub output_type_id: Value,
    #[serde(default)]
    pub output_type_id_params: Value,
    pub is_required: Option<bool>,
    pub value: Range,
}

#[derive(Clone, Debug, Deserialize)]
pub(super) struct Range {
    #[serde(rename = "type")]
    pub kind: String,
    pub minimum: Option<f64>,
    pub maximum: Option<f64>,
}

#[derive(Clone, Debug, Deserialize)]
pub(super) struct TargetMetadata {
    pub target_id: String,
    pub target_keys: Option<Map<String, Value>>,
    pub time_unit: Option<String>,
}

/// The `required` or the `optional` values of a task id or an output type's id.
pub(super) fn values<'a>(of: &'a Value, which: &str) -> &'a [Value] {
    of[which].as_array().map_or(&[], Vec::as_slice)
}

/// Both kinds of value, the required ones first.
pub(super) fn all_values(of: &Value) -> impl Iterator<Item = &Value> {
    values(of, "required").iter().chain(values(of, "optional"))
}

/// A value as a CSV file spells it.
pub(super) fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

impl OutputType {
    /// Before version 4, an output type was required by having a required id.
    pub fn is_required(&self) -> bool {
        self.is_required.unwrap_or(!values(&self.output_type_id, "required").is_empty())
    }
}

impl Range {
    pub fn is_whole(&self) -> bool {
        self.kind == "integer"
    }

    pub fn ends(&self) -> (f64, f64) {
        (self.minimum.unwrap_or(f64::MIN), self.maximum.unwrap_or(f64::MAX))
    }

    /// The allowed value that is nearest to this one. NaN stays.
    pub fn nearest(&self, value: f64) -> f64 {
        let (least, most) = self.ends();
        let (value, least, most) = match self.is_whole() {
            true => (value.round(), least.ceil(), most.floor()),
            false => (value, least, most),
        };
        if value.is_nan() { value } else { value.max(least).min(most) + 0.0 }
    }
}
