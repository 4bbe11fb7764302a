//! The options of a hub's job: the command's flags and Python's keywords, declared once.

use std::path::PathBuf;

use jiff::{Span, SpanRelativeTo, Unit};
use serde::Deserialize;

use crate::error::quoted;
use crate::options::with_common_options;
use crate::{Error, Result};

with_common_options!(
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
        pub lag: Option<String>,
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
        #[cfg_attr(feature = "clap", arg(long, help_heading = "Models"))]
        pub designated: bool,
        /// Leave a model out: MODEL, MODEL:DATE, or MODEL:FROM..TO with either end open; may be repeated
        #[cfg_attr(
            feature = "clap",
            arg(long, help_heading = "Models", value_name = "MODEL[:DATES]")
        )]
        pub exclude: Vec<String>,
        /// A table of exclusions: model_id, and any of from, to, reason and the hub's task ids
        #[cfg_attr(feature = "clap", arg(long, help_heading = "Models", value_name = "FILE"))]
        pub exclusions: Option<PathBuf>,
    }
);

impl HubOptions {
    /// The ensemble's model id.
    pub fn ensemble_name(&self) -> &str {
        self.name.as_deref().unwrap_or("belated-ensemble")
    }

    /// The lag in days. It is a number of them, or a length as `combine` takes it.
    pub(super) fn lag_days(&self) -> Result<i32> {
        let text = self.lag.as_deref().unwrap_or("1").trim();
        let length = || {
            text.parse::<Span>().ok()?.total((Unit::Day, SpanRelativeTo::days_are_24_hours())).ok()
        };
        match text.parse().ok().or_else(length) {
            Some(days) if (1.0..=f64::from(u16::MAX)).contains(&days) && days.fract() == 0.0 => {
                Ok(days as i32)
            }
            _ => Err(Error::Usage(format!(
                "--lag is {}, but must be whole days, and at least 1, such as 4 or 1w",
                quoted(text)
            ))),
        }
    }
}
