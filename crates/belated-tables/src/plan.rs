//! The options, resolved against a table.

use std::num::NonZero;

use belated::StandardLoss;
use belated::ensemble::{Method, Settings};

use crate::driver::Tracing;
use crate::error::{listed, quoted};
use crate::input::{Band, Forecasts};
use crate::time::Lag;
use crate::{Error, JobLoss, Options, Result, same_name};

pub(crate) const DEFAULT_WINDOW: u32 = 30;
pub(crate) const DEFAULT_WAIT: u32 = 1000;

/// What a job will do.
#[derive(Clone, Debug)]
pub struct Plan {
    /// The loss.
    pub loss: JobLoss,
    /// The settings of each series' ensemble.
    pub settings: Settings,
    /// The columns of each model that are combined as the levels of a round.
    pub bands: Vec<Band>,
    /// The level of a point forecast.
    pub point_level: f64,
    /// The coverages in percent of the intervals that are taken from the models.
    pub borrowed: Vec<f64>,
    /// The columns that the result gains, in order of level.
    pub outputs: Vec<Band>,
    /// How long after its time an undated actual is known.
    pub lag: Lag,
    /// Whether a time that labels a period's start may mean that its actual comes at the end.
    pub infers_periods: bool,
    /// Whether each round is an issue of its own, as under `--delay`.
    pub is_one_step: bool,
    /// Whether an actual can come again with another value: it is dated, or the job is live.
    pub is_revisable: bool,
    /// For how many issues an actual may be revised; 0 if none can be.
    pub window: u32,
    /// For how many issues a round waits for its actual.
    pub wait: u32,
    /// Whether series learn from each other.
    pub is_pooled: bool,
    /// The model that certificates must speak of.
    pub against: Option<usize>,
    /// How many threads the caller allows.
    pub threads: Option<NonZero<usize>>,
    pub(crate) tracing: Tracing,
}

impl Plan {
    pub(crate) fn new(
        options: &Options,
        forecasts: &Forecasts,
        is_revisable: bool,
    ) -> Result<Self> {
        let usage = |problem: &str| Err(Error::Usage(problem.to_owned()));
        let (table, models) = (&forecasts.table, &forecasts.models);
        let has_levels = forecasts.layout.level.is_some();
        let mut tracked = options.level.clone();
        tracked.sort_by(f64::total_cmp);
        tracked.dedup();
        if tracked.len() > 100 || !tracked.iter().all(|percent| (1.0..100.0).contains(percent)) {
            return usage(
                "--level takes up to 100 coverages in percent, from 1 to below 100, such as 80,95",
            );
        }
        if !options.quantile.is_none_or(|level| level > 0.0 && level < 1.0) {
            return usage("--quantile takes a level between 0 and 1, such as 0.9");
        }
        if let Some(at) = forecasts.layout.level {
            if !models.percents.is_empty() {
                let problem =
                    "gives levels, and so do the -lo- and -hi- columns; keep one of the two";
                return Err(table.column_place(at).error(problem));
            }
            if !tracked.is_empty() || options.quantile.is_some() {
                return usage(
                    "--level and --quantile are for point forecasts, and this table has quantiles",
                );
            }
        }

        // The models' own intervals are used unless the user asks for something else of the points.
        let given = if tracked.is_empty() && options.quantile.is_none() {
            &models.percents[..]
        } else {
            &[]
        };
        let wants_pinball = has_levels || options.quantile.is_some();
        let usual = if wants_pinball || !given.is_empty() {
            StandardLoss::Pinball
        } else {
            StandardLoss::Squared
        };
        let loss = match (options.custom_loss.clone(), options.loss) {
            (Some(_), Some(_)) => return usage("give --loss or a custom loss, not both"),
            (Some(custom), None) => JobLoss::Custom(custom),
            (None, named) => JobLoss::Standard(named.unwrap_or(usual)),
        };
        if wants_pinball && loss != StandardLoss::Pinball {
            return usage(
                "quantiles are scored by pinball loss; leave out --loss, or make it pinball",
            );
        }
        let (bands, borrowed) = match loss.standard() {
            Some(StandardLoss::Pinball) => (Band::around(given), Vec::new()),
            _ => (vec![Band::Point], given.to_vec()),
        };
        let outputs = Band::around(if tracked.is_empty() { given } else { &tracked });
        for name in outputs.iter().map(|band| band.column_name(options.ensemble_name())) {
            if let Some(at) = table.find(&name) {
                let problem =
                    "has the result's name; remove it, or choose another name with --name";
                return Err(table.column_place(at).error(problem));
            }
        }

        let settings = Settings {
            method: options.method.unwrap_or_default(),
            hint: options.hint.unwrap_or_default(),
            max_weight: options.max_weight,
            share: options.share,
            penalty: options.penalty,
            coverages: tracked.iter().map(|percent| percent / 100.0).collect(),
        };
        settings.validate()?;
        // Without target times there is no telling which series' actuals came first.
        let can_pool =
            settings.method == Method::Auto && !options.no_pool && forecasts.layout.time.is_some();
        if options.pool_by.is_some() && !can_pool {
            return usage(
                "--pool-by needs --method auto and a column of target times, and excludes --no-pool",
            );
        }
        let against = options.against.as_deref().map(|name| {
            let names = &models.names;
            let found = names.iter().position(|own| own == name);
            found.or_else(|| names.iter().position(|own| same_name(own, name))).ok_or_else(|| {
                Error::Usage(format!(
                    "--against names {}, but the models are {}",
                    quoted(name),
                    listed(names)
                ))
            })
        });
        Ok(Self {
            loss,
            settings,
            bands,
            point_level: options.quantile.unwrap_or(0.5),
            borrowed,
            outputs,
            lag: Lag::parse(options.lag.as_deref().unwrap_or("0"), forecasts.targets.clock())?,
            infers_periods: options.lag.is_none()
                && options.delay.is_none()
                && forecasts.targets.clock() != crate::time::Clock::Count,
            is_one_step: options.delay.is_some(),
            is_revisable,
            window: if is_revisable { options.window.unwrap_or(DEFAULT_WINDOW) } else { 0 },
            wait: options.wait.unwrap_or(DEFAULT_WAIT),
            is_pooled: can_pool,
            against: against.transpose()?,
            threads: options.threads,
            tracing: Tracing::new(options.keep_trace, forecasts),
        })
    }

    /// Every band that is read of each model: those combined, and then the borrowed ends.
    pub fn inputs(&self) -> impl Iterator<Item = Band> + Clone {
        let ends =
            self.borrowed.iter().flat_map(|&percent| [Band::Low(percent), Band::High(percent)]);
        self.bands.iter().copied().chain(ends)
    }

    /// The level at which a band is scored in a table without a column of levels.
    pub fn level_of(&self, band: Band) -> f64 {
        if band == Band::Point { self.point_level } else { band.level() }
    }
}
