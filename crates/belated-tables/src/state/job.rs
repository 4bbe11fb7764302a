//! One live job, from its tables to its outcome, inside a transaction.

use std::fmt::{self, Display, Formatter};
use std::sync::Mutex;

use serde::{Deserialize, Serialize};

use super::Batch;
use super::journal::filed_under;
use super::settings::Settings;
use super::store::{Kind, Store};
use super::triage::Triage;
use crate::combine::prepare;
use crate::driver::{Job, SeriesResult, Shared};
use crate::input::{Actuals, Forecasts, Layout, Models, missing};
use crate::outcome::{counted, grouped, names};
use crate::time::read_times;
use crate::{AS_OF, Options, Outcome, Plan, Result, Table, Workers};

/// What a job did to a state.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Changes {
    /// Rows of forecasts that were new.
    pub issued: u64,
    /// Rows that had been issued before, and were answered as then.
    pub repeated: u64,
    /// Rows that replaced ones issued before.
    pub reissued: u64,
    /// Targets that got their first actual.
    pub actuals: u64,
    /// Actuals that changed.
    pub revisions: u64,
    /// Vintages that were passed over, as the state had a newer one.
    pub outdated: u64,
    /// Series that issued their first forecast.
    pub new_series: u64,
    /// Models that the state had not seen.
    pub new_models: Vec<String>,
}

impl Changes {
    /// Adds the counts of other series.
    pub(crate) fn add(&mut self, more: &Self) {
        self.issued += more.issued;
        self.repeated += more.repeated;
        self.reissued += more.reissued;
        self.actuals += more.actuals;
        self.revisions += more.revisions;
        self.outdated += more.outdated;
        self.new_series += more.new_series;
    }
}

impl Display for Changes {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let counts = [
            (self.issued, "row", " issued"),
            (self.reissued, "row", " reissued"),
            (self.repeated, "row", " returned as first issued"),
            (self.actuals, "new actual", ""),
            (self.revisions, "revised actual", ""),
            (self.outdated, "older vintage", " passed over"),
        ];
        let found = counts.into_iter().filter(|(count, ..)| *count > 0);
        let mut parts: Vec<_> =
            found.map(|(count, noun, rest)| counted(count, noun) + rest).collect();
        if self.new_series > 0 {
            parts.push(format!("{} new series", grouped(self.new_series)));
        }
        if !self.new_models.is_empty() {
            let count = counted(self.new_models.len() as u64, "new model");
            parts.push(format!("{count} ({})", names(self.new_models.iter(), 5)));
        }
        let changes = if parts.is_empty() { "nothing new".to_owned() } else { parts.join(", ") };
        write!(f, "State: {changes}. The scores cover all that these series have issued.")
    }
}

/// The state, as the driver sees it.
pub(crate) struct Live<'a> {
    pub(super) store: &'a Store,
    pub(super) delay: Option<u32>,
    /// Whether the job has forecasts, and all were issued before.
    pub(super) is_repeat: bool,
    unplayed: Vec<Option<Vec<u32>>>,
    changes: Mutex<Changes>,
}

impl Live<'_> {
    /// The rows of a series that are still to be played, unless they are all of its rows.
    pub fn unplayed(&self, series: usize) -> Option<&[u32]> {
        self.unplayed.get(series)?.as_deref()
    }

    pub fn pool(&self, name: &str) -> Result<Shared> {
        Ok(self.store.get(Kind::Pools, name, 0)?.unwrap_or_default())
    }

    pub fn save_pool(&self, name: &str, shared: &Shared) -> Result<()> {
        self.store.put(Kind::Pools, name, 0, shared)
    }

    pub(super) fn count(&self, more: &Changes) {
        self.changes.lock().unwrap_or_else(|poisoned| poisoned.into_inner()).add(more);
    }
}

/// Runs a batch. One without tables reports on every series, and writes nothing.
pub(super) fn run(
    store: &Store,
    given: &Options,
    mut batch: Batch,
    workers: &Workers,
) -> Result<Outcome> {
    let is_report = batch.is_empty();
    // A day on which a file has only its header is a day without that file, except that the header
    // still tells of the output's columns, and of vintages to come.
    let header = batch.forecasts.take_if(|it| it.rows() == 0);
    let has_forecasts = batch.forecasts.is_some();
    batch.actuals.take_if(|it| it.rows() == 0 && !(has_forecasts && it.find(AS_OF).is_some()));
    let mut outcome = run_with(store, given, batch, is_report, workers, |job| job.run())?;
    outcome.header = header;
    Ok(outcome)
}

/// As [`run`], leaving the rounds to `play`.
pub(super) fn run_with(
    store: &Store,
    given: &Options,
    batch: Batch,
    is_report: bool,
    workers: &Workers,
    play: impl FnOnce(Job) -> Result<Vec<SeriesResult>>,
) -> Result<Outcome> {
    if given.best_mix {
        let problem = "--best-mix needs all past forecasts in one table; run it without --state";
        return Err(crate::Error::Usage(problem.to_owned()));
    }
    if given.custom_loss.is_some() {
        return Err(crate::Error::Usage("saved state cannot hold a custom loss".into()));
    }
    let (saved, state) = (Settings::load(store)?, &store.name[..]);
    let inherited = saved.as_ref().map(|saved| saved.inherit(given, state)).transpose()?;
    let mut kept = inherited.unwrap_or_else(|| given.clone());
    let Batch { forecasts, actuals, cutoff, reissue } = batch;
    let mut options = Options { cutoff: cutoff.or(kept.cutoff.clone()), ..kept.clone() };
    if options.cutoff.is_some() {
        options.cutoff_col.clone_from(&given.cutoff_col);
    }

    let mut forecasts = match (forecasts, &actuals, &saved) {
        (Some(table), ..) => read_forecasts(table, given, &mut options, workers)?,
        (None, Some(actuals), _) => without_forecasts(actuals, &options, workers)?,
        (None, None, Some(saved)) => {
            Forecasts::none(saved.ids.clone(), options.time().name(), saved.clock)?
        }
        (None, None, None) => return Err(super::unused(state)),
    };
    let (ids, clock) = (forecasts.series.columns.clone(), forecasts.targets.clock());
    let mut settings = saved.clone().unwrap_or_else(|| Settings::new(clock, ids.clone()));
    let rows = forecasts.table.rows();
    let keyed = actuals.as_ref().filter(|_| rows == 0).unwrap_or(&forecasts.table);
    settings.check_keys(keyed, &ids, clock, state)?;
    // Actuals without ids are those of the job's one series only if the state has no other.
    if let Some(table) = actuals.as_ref().filter(|_| rows > 0 && forecasts.series.len() == 1)
        && Layout::of_actuals(table, &options)?.ids.len() < ids.len()
        && store.series()?.iter().any(|key| key != forecasts.series.key(0))
    {
        settings.check_keys(table, &[], clock, state)?;
    }
    let (columns, known) = (forecasts.models.names.clone(), settings.models.len());
    settings.admit(&mut forecasts, &options, state)?;
    if is_report {
        for key in store.series()? {
            forecasts.series.number(&key);
        }
    }

    let had_vintages = settings.has_vintages;
    let own = actuals.as_ref().map(|table| table.find(AS_OF).is_some());
    settings.has_vintages = had_vintages.or(own).or(forecasts.layout.target.map(|_| false));
    let has_vintages = settings.has_vintages == Some(true);
    let actuals = Actuals::new(&mut forecasts, actuals, has_vintages, &options, workers)?;
    let plan = Plan::new(&options, &forecasts, true)?;
    let (sink, absent) = prepare(&options, &forecasts, &actuals, &plan, workers)?;
    let triage =
        Triage { store, settings: &settings, options: &options, plan: &plan, sink: &sink, reissue };
    let unplayed = triage.run(&mut forecasts, workers)?;
    let is_done = |(series, left): (usize, &Option<Vec<u32>>)| {
        left.as_deref().unwrap_or(forecasts.rows(series)).is_empty()
    };
    let is_repeat = rows > 0 && !unplayed.is_empty() && unplayed.iter().enumerate().all(is_done);
    let live = Live { store, delay: options.delay, is_repeat, unplayed, changes: Mutex::default() };
    let job = Job {
        forecasts: &forecasts,
        actuals: &actuals,
        plan: &plan,
        sink: &sink,
        workers,
        live: Some(&live),
    };
    let series = play(job)?;

    let lasts = (0..series.len()).filter_map(|series| forecasts.rows(series).last());
    settings.latest =
        settings.latest.max(lasts.map(|&row| filed_under(&forecasts, &plan, row)).max());
    let mut changes = live.changes.into_inner().unwrap_or_else(|poisoned| poisoned.into_inner());
    if changes.issued + changes.reissued > 0 {
        kept.loss = plan.loss.standard();
        changes.new_models =
            settings.models[known..].iter().filter(|_| known > 0).cloned().collect();
    }
    if changes.issued + changes.reissued > 0 || saved.is_none() {
        settings.remember(&kept);
        settings.save(store)?;
    } else if let Some(mut saved) = saved.filter(|_| settings.has_vintages != had_vintages) {
        saved.has_vintages = settings.has_vintages;
        saved.save(store)?;
    }

    let mut outcome = Outcome::new(&options, forecasts, actuals, plan, series, sink, absent);
    let summary = &mut outcome.summary;
    summary.make_live((!is_report).then_some(changes));
    match rows {
        0 => summary.series = outcome.series.len(),
        _ => summary.models = columns,
    }
    if !outcome.actuals.is_dated() && options.delay.is_none() {
        summary.time_rule += " Any sent late count from the next cutoff.";
    }
    Ok(outcome)
}

fn read_forecasts(
    table: Table,
    given: &Options,
    options: &mut Options,
    workers: &Workers,
) -> Result<Forecasts> {
    // One of the models that an earlier job chose may be missing today.
    let present = Models::among(&table, &options.models);
    if given.models.is_empty() && !present.is_empty() {
        options.models = present;
    }
    require_times(&table, options)?;
    Forecasts::new(table, options, workers)
}

/// Stands in for the forecasts of a job that has only actuals.
fn without_forecasts(actuals: &Table, options: &Options, workers: &Workers) -> Result<Forecasts> {
    let (layout, time) = (Layout::of_actuals(actuals, options)?, require_times(actuals, options)?);
    let timed: Vec<usize> = [time].into_iter().chain(layout.as_of).collect();
    let times = read_times(&mut actuals.clone(), &timed, options.date_format.as_deref(), workers)?;
    let ids = layout.ids.iter().map(|&at| actuals.names[at].clone()).collect();
    Forecasts::none(ids, options.time().name(), times[0].clock())
}

/// Row numbers mean nothing from one job to the next.
fn require_times(table: &Table, options: &Options) -> Result<usize> {
    let why = ", as a state matches forecasts and actuals by their target times";
    table.find(options.time().name()).ok_or_else(|| missing(table, options.time(), why))
}
