//! The options of a hub's job: the command's flags and Python's keywords, declared once.

use std::num::NonZero;
use std::path::PathBuf;

use belated::Hint;
use belated::ensemble::Method;
use serde::Deserialize;

#[cfg(feature = "clap")]
use crate::options::choices;

/// How to combine a hub. Every option has a default.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::Args), command(about = None, long_about = None))]
#[serde(default, deny_unknown_fields)]
pub struct HubOptions {
    /// Make this round's submission; "latest" is the last round that has a file
    #[cfg_attr(feature = "clap", arg(long, value_name = "DATE"))]
    pub round: Option<String>,
    /// The ensemble's model id (default: belated-ensemble)
    #[cfg_attr(feature = "clap", arg(long, value_name = "TEAM-MODEL"))]
    pub name: Option<String>,
    /// Combine only this target; may be repeated
    #[cfg_attr(feature = "clap", arg(long))]
    pub target: Vec<String>,

    /// When forecasts are due: days from each round's date, such as -3, or with --round a date
    /// (default: as in tasks.json, but never after the round's date)
    #[cfg_attr(
        feature = "clap",
        arg(long, help_heading = "Time", value_name = "WHEN", allow_hyphen_values = true)
    )]
    pub deadline: Option<String>,
    /// A file or folder of actuals, in place of those in target-data
    #[cfg_attr(feature = "clap", arg(long, help_heading = "Time", value_name = "FILE"))]
    pub actuals: Option<PathBuf>,
    /// For actuals without as_of: how many days after its date each is known (default: 1)
    #[cfg_attr(feature = "clap", arg(long, help_heading = "Time", value_name = "DAYS"))]
    pub lag: Option<NonZero<u16>>,
    /// For how many rounds a revised actual is still learned from (default: 30)
    #[cfg_attr(feature = "clap", arg(long, help_heading = "Time", value_name = "ROUNDS"))]
    pub window: Option<u32>,

    /// The models to combine (default: all but the ensembles of the hub's models)
    #[cfg_attr(
        feature = "clap",
        arg(long, help_heading = "Models", value_delimiter = ',', value_name = "NAMES")
    )]
    pub models: Vec<String>,
    /// Combine only models whose metadata has designated_model: true
    #[cfg_attr(feature = "clap", arg(long, help_heading = "Models", conflicts_with = "models"))]
    pub designated: bool,
    /// Leave a model out: MODEL, MODEL:DATE, or MODEL:FROM..TO with either end open; may be repeated
    #[cfg_attr(feature = "clap", arg(long, help_heading = "Models", value_name = "MODEL[:DATES]"))]
    pub exclude: Vec<String>,
    /// A table of exclusions: model_id, and any of from, to, reason and the hub's task ids
    #[cfg_attr(feature = "clap", arg(long, help_heading = "Models", value_name = "FILE"))]
    pub exclusions: Option<PathBuf>,

    /// How to combine (default: auto)
    #[cfg_attr(feature = "clap", arg(long, help_heading = "Learning", ignore_case = true, value_parser = choices!(Method)))]
    pub method: Option<Method>,
    /// The learner's guess at the feedback that is still outstanding (default: none)
    #[cfg_attr(feature = "clap", arg(long, help_heading = "Learning", ignore_case = true, value_parser = choices!(Hint)))]
    pub hint: Option<Hint>,
    /// Give no model more than this weight, such as 0.3
    #[cfg_attr(feature = "clap", arg(long, help_heading = "Learning", value_name = "CAP"))]
    pub max_weight: Option<f64>,

    /// Whether to keep every row's weights. They are always kept for a round's submission.
    #[cfg_attr(feature = "clap", arg(skip))]
    pub keep_weights: bool,
    /// As [`Options::keep_trace`](crate::Options::keep_trace).
    #[cfg_attr(feature = "clap", arg(skip))]
    #[serde(skip)]
    pub keep_trace: bool,
    /// How many threads to use (default: one per core); the result is the same for any number
    #[cfg_attr(feature = "clap", arg(long, help_heading = "Output", value_name = "N"))]
    pub threads: Option<NonZero<usize>>,
}

impl HubOptions {
    /// The ensemble's model id.
    pub fn ensemble_name(&self) -> &str {
        self.name.as_deref().unwrap_or("belated-ensemble")
    }
}
