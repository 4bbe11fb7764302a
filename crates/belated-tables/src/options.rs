//! The options of a job: the command's flags and Python's keywords, declared once.

use belated::StandardLoss;
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::read::{NumberColumns, ReadOptions};

/// Lets a flag list its choices in the help and in errors.
#[cfg(feature = "clap")]
macro_rules! choices {
    ($type:ty) => {
        clap::builder::TypedValueParser::try_map(
            clap::builder::PossibleValuesParser::new(<$type>::NAMES),
            |name| name.parse::<$type>(),
        )
    };
}
#[cfg(feature = "clap")]
pub(crate) use choices;

/// Adds the options that tables and hubs have in common to a struct. They cannot be a struct of
/// their own, since serde's `flatten` would hide their types from Python's keywords.
macro_rules! with_common_options {
    ($(#[$attribute:meta])* pub struct $name:ident { $($own:tt)* }) => {
        $(#[$attribute])*
        pub struct $name {
            $($own)*
            /// How to combine (default: auto)
            #[cfg_attr(feature = "clap", arg(long, help_heading = "Learning", display_order = 0, ignore_case = true, value_parser = $crate::options::choices!(belated::ensemble::Method)))]
            pub method: Option<belated::ensemble::Method>,
            /// The learner's guess at the feedback that is still outstanding (default: none)
            #[cfg_attr(feature = "clap", arg(long, help_heading = "Learning", ignore_case = true, value_parser = $crate::options::choices!(belated::Hint)))]
            pub hint: Option<belated::Hint>,
            /// Give no model more than this weight, such as 0.3
            #[cfg_attr(feature = "clap", arg(long, help_heading = "Learning", value_name = "CAP"))]
            pub max_weight: Option<f64>,
            /// Whether to keep every row's weights.
            #[cfg_attr(feature = "clap", arg(skip))]
            pub keep_weights: bool,
            /// Whether to note on the way what a report needs, which spares the report a replay.
            #[cfg_attr(feature = "clap", arg(skip))]
            #[serde(skip)]
            pub keep_trace: bool,
            /// How many threads to use (default: one per core); the result is the same for any number
            #[cfg_attr(feature = "clap", arg(long, help_heading = "Output", value_name = "N"))]
            pub threads: Option<std::num::NonZero<usize>>,
        }
    };
}
pub(crate) use with_common_options;

with_common_options!(
    /// How to combine a table of forecasts. Every option has a default.
    #[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
    #[cfg_attr(feature = "clap", derive(clap::Args), command(about = None, long_about = None))]
    #[serde(default, deny_unknown_fields)]
    pub struct Options {
        /// What to minimise (default: squared, or pinball for quantiles)
        #[cfg_attr(feature = "clap", arg(long, help_heading = "Learning", ignore_case = true, value_parser = choices!(StandardLoss)))]
        pub loss: Option<StandardLoss>,
        /// The caller's own loss, in place of `loss`.
        #[cfg_attr(feature = "clap", arg(skip))]
        #[serde(skip)]
        pub custom_loss: Option<crate::CustomLoss>,
        /// Score point forecasts by pinball loss at this level, such as 0.9
        #[cfg_attr(feature = "clap", arg(long, help_heading = "Learning", value_name = "Q"))]
        pub quantile: Option<f64>,
        /// Add intervals of these coverages in percent to point forecasts, such as 80,95
        #[cfg_attr(
            feature = "clap",
            arg(long, help_heading = "Learning", value_delimiter = ',', value_name = "PERCENT")
        )]
        pub level: Vec<f64>,
        /// Let auto share what it learns only among series with the same value in this column
        #[cfg_attr(feature = "clap", arg(long, help_heading = "Learning", value_name = "COL"))]
        pub pool_by: Option<String>,
        /// Let auto learn each series on its own
        #[cfg_attr(feature = "clap", arg(long, help_heading = "Learning"))]
        pub no_pool: bool,
        /// The weight that fixed-share hands out at each arrival (default: 1/arrivals)
        #[cfg_attr(feature = "clap", arg(long, help_heading = "Learning"))]
        pub share: Option<f64>,
        /// Ridge's pull towards the mean, in rounds (default: 10)
        #[cfg_attr(feature = "clap", arg(long, help_heading = "Learning", value_name = "ROUNDS"))]
        pub penalty: Option<f64>,

        /// How long after its time an actual is known: 6h, 2d, 1mo, or a number where times are integers
        #[cfg_attr(feature = "clap", arg(long, help_heading = "Time", allow_hyphen_values = true))]
        pub lag: Option<String>,
        /// For a table without issue times: how many of a series' latest actuals are still unknown
        #[cfg_attr(
            feature = "clap",
            arg(long, help_heading = "Time", value_name = "N", allow_negative_numbers = true)
        )]
        pub delay: Option<u32>,
        /// For a table without issue times: the one time at which all of it is issued
        #[cfg_attr(feature = "clap", arg(long, help_heading = "Time", value_name = "TIME"))]
        pub cutoff: Option<String>,
        /// For how many of a series' issues an actual may still be revised (default: 30)
        #[cfg_attr(feature = "clap", arg(long, help_heading = "Time", value_name = "ISSUES"))]
        pub window: Option<u32>,
        /// For how many of a series' issues a forecast waits for an overdue actual (default: 1000)
        #[cfg_attr(feature = "clap", arg(long, help_heading = "Time", value_name = "ISSUES"))]
        pub wait: Option<u32>,

        /// The columns that name a series (default: unique_id)
        #[cfg_attr(
            feature = "clap",
            arg(long, help_heading = "Columns", value_delimiter = ',', value_name = "COL")
        )]
        pub id_col: Vec<String>,
        /// The column of target times (default: ds)
        #[cfg_attr(feature = "clap", arg(long, help_heading = "Columns", value_name = "COL"))]
        pub time_col: Option<String>,
        /// The column of issue times (default: cutoff)
        #[cfg_attr(feature = "clap", arg(long, help_heading = "Columns", value_name = "COL"))]
        pub cutoff_col: Option<String>,
        /// The column of actuals (default: y)
        #[cfg_attr(feature = "clap", arg(long, help_heading = "Columns", value_name = "COL"))]
        pub target_col: Option<String>,
        /// The column of quantile levels (default: quantile)
        #[cfg_attr(feature = "clap", arg(long, help_heading = "Columns", value_name = "COL"))]
        pub quantile_col: Option<String>,
        /// A column that multiplies each row's loss
        #[cfg_attr(feature = "clap", arg(long, help_heading = "Columns", value_name = "COL"))]
        pub weight_col: Option<String>,
        /// The models to combine (default: every other column of numbers)
        #[cfg_attr(
            feature = "clap",
            arg(long, help_heading = "Columns", value_delimiter = ',', value_name = "NAMES")
        )]
        pub models: Vec<String>,
        /// The name of the combined forecast (default: Ensemble)
        #[cfg_attr(feature = "clap", arg(long, help_heading = "Columns"))]
        pub name: Option<String>,

        /// How dates are spelled, such as %d/%m/%Y
        #[cfg_attr(feature = "clap", arg(long, help_heading = "Reading", value_name = "FORMAT"))]
        pub date_format: Option<String>,
        /// The decimal mark: . or ,
        #[cfg_attr(feature = "clap", arg(long, help_heading = "Reading", value_name = "MARK"))]
        pub decimal: Option<String>,
        /// The character between cells, or "tab"
        #[cfg_attr(feature = "clap", arg(long, help_heading = "Reading", value_name = "CHAR"))]
        pub delimiter: Option<String>,
        /// The sheet of a workbook that holds the forecasts
        #[cfg_attr(feature = "clap", arg(long, help_heading = "Reading", value_name = "NAME"))]
        pub sheet: Option<String>,

        /// State the certificates against this model (default: each series' best)
        #[cfg_attr(feature = "clap", arg(long, help_heading = "Output", value_name = "MODEL"))]
        pub against: Option<String>,
        /// Also find each series' best fixed mix and best single model in hindsight; this takes time
        #[cfg_attr(feature = "clap", arg(long, help_heading = "Output"))]
        pub best_mix: bool,
    }
);

/// A column with a role: its usual name, and the name and flag by which the user may choose another.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Role<'a> {
    pub usual: &'static str,
    pub given: Option<&'a str>,
    pub flag: &'static str,
}

impl<'a> Role<'a> {
    pub fn name(self) -> &'a str {
        self.given.unwrap_or(self.usual)
    }
}

/// The column that says when an actual became known.
pub const AS_OF: &str = "as_of";

impl Options {
    pub(crate) fn ids(&self) -> Vec<Role<'_>> {
        let role = |given| Role { usual: "unique_id", given, flag: "--id-col" };
        match &self.id_col[..] {
            [] => vec![role(None)],
            names => names.iter().map(|name| role(Some(name))).collect(),
        }
    }

    pub(crate) fn time(&self) -> Role<'_> {
        Role { usual: "ds", given: self.time_col.as_deref(), flag: "--time-col" }
    }

    pub(crate) fn issue_time(&self) -> Role<'_> {
        Role { usual: "cutoff", given: self.cutoff_col.as_deref(), flag: "--cutoff-col" }
    }

    pub(crate) fn target(&self) -> Role<'_> {
        Role { usual: "y", given: self.target_col.as_deref(), flag: "--target-col" }
    }

    pub(crate) fn levels(&self) -> Role<'_> {
        Role { usual: "quantile", given: self.quantile_col.as_deref(), flag: "--quantile-col" }
    }

    /// The name of the combined forecast.
    pub fn ensemble_name(&self) -> &str {
        self.name.as_deref().unwrap_or("Ensemble")
    }

    pub(crate) fn decimal_mark(&self) -> Result<Option<crate::number::Decimal>> {
        self.decimal.as_deref().map(str::parse).transpose()
    }

    /// How to read this job's files.
    pub fn read_options(&self) -> Result<ReadOptions> {
        let delimiter = self.delimiter.as_deref().map(crate::read::parse_delimiter).transpose()?;
        let roles = self.ids().into_iter().chain([self.time(), self.issue_time(), self.target()]);
        let landmarks = roles.map(|role| role.name().to_owned()).collect();
        // With a list of models, any other column is carried through as it was written.
        let numbers = self.decimal.is_none().then(|| {
            let keys =
                self.ids().into_iter().chain([self.time(), self.issue_time()]).map(Role::name);
            let except = keys.chain([AS_OF]).chain(self.pool_by.as_deref()).map(str::to_owned);
            let target = self.models.first().map(|_| self.target().name().to_owned());
            let only = self.models.iter().cloned().chain(target).collect();
            NumberColumns { except: except.collect(), only }
        });
        let sheet = self.sheet.clone();
        Ok(ReadOptions { delimiter, sheet, landmarks, numbers, expects_tabs: false })
    }
}
