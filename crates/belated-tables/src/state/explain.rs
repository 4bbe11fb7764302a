//! The account of an issued forecast, and the overview of a state.

use belated::ensemble::is_present;
use serde::Serialize;
use serde_json::{Map, Value};

use super::envelope::damaged;
use super::journal::{Issue, Round};
use super::recorder::Head;
use super::settings::Settings;
use super::store::{Kind, Store};
use super::{Batch, FORMAT_VERSION, job, unused};
use crate::driver::Series;
use crate::error::{listed, quoted};
use crate::input::{Actual, BEFORE_ALL, Band, Forecasts, SEPARATOR};
use crate::time::{Clock, parse_time};
use crate::{Error, Options, Plan, Result, Summary, Workers};

/// Which forecast to explain.
#[derive(Clone, Debug, Default)]
pub struct Query {
    /// The series: a value for each id column, or all of them joined by `/`.
    pub id: Vec<String>,
    /// The issue time; the latest, unless given.
    pub cutoff: Option<String>,
    /// The one target time to explain; all of the issue's, unless given.
    pub time: Option<String>,
}

/// One issue of one series. Times are ISO 8601 text, or integers as text.
#[derive(Clone, Debug, Serialize)]
pub struct Explanation {
    /// The series.
    pub id: String,
    /// The issue time; `None` for the first forecasts under `--delay`, which knew nothing.
    pub cutoff: Option<String>,
    /// How many of the series' rounds had been learned from by then.
    pub answered_then: u64,
    /// How many were waiting for their actual.
    pub outstanding_then: u64,
    /// The actual of the latest target that was known, as it stood then.
    pub latest_known: Option<ActualValue>,
    /// The forecasts, by target.
    pub rounds: Vec<RoundAccount>,
    /// The series' rounds that have no actual now.
    pub outstanding: Vec<Waiting>,
    /// How many actuals the series holds for a later cutoff.
    pub queued: usize,
}

/// One version of an actual.
#[derive(Clone, Debug, Serialize)]
pub struct ActualValue {
    /// The target time.
    pub time: String,
    /// The value.
    pub value: f64,
    /// When it was published, if that was stated.
    pub as_of: Option<String>,
}

/// The forecast of one target.
#[derive(Clone, Debug, Serialize)]
pub struct RoundAccount {
    /// The target time.
    pub time: String,
    /// What has become of it.
    pub status: Status,
    /// How many times it was replaced.
    pub reissued: u32,
    /// Every value that its actual has had, oldest first.
    pub actuals: Vec<ActualValue>,
    /// Each of the result's columns for a table without levels, such as `Ensemble-lo-80`.
    pub columns: Map<String, Value>,
    /// The point forecast, or each quantile.
    pub levels: Vec<LevelAccount>,
}

/// What has become of a round.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    /// No model had a forecast.
    Empty,
    /// It waits for its actual.
    Outstanding,
    /// Its actual is here, and will be learned from at a later cutoff.
    Queued,
    /// It no longer waits, and the state has its actual.
    Answered,
    /// It stopped waiting, and has no actual.
    Expired,
}

/// One combined number: `forecast = Σ weight × input + correction`.
#[derive(Clone, Debug, Serialize)]
pub struct LevelAccount {
    /// The quantile level; `None` for a point forecast.
    pub level: Option<f64>,
    /// The combined forecast.
    pub forecast: f64,
    /// What was added to the weighted sum.
    pub correction: f64,
    /// The models that had joined the series.
    pub inputs: Vec<Input>,
}

/// One model's part in a forecast.
#[derive(Clone, Debug, Serialize)]
pub struct Input {
    /// Its name.
    pub model: String,
    /// Its forecast, if it gave one.
    pub forecast: Option<f64>,
    /// Its weight.
    pub weight: f64,
}

/// A round without an actual.
#[derive(Clone, Debug, Serialize)]
pub struct Waiting {
    /// Its issue time.
    pub cutoff: Option<String>,
    /// Its target time.
    pub time: String,
}

/// A whole state.
#[derive(Clone, Debug, Serialize)]
pub struct Overview {
    /// The version of its format.
    pub format: u8,
    /// The options that it keeps.
    pub settings: Map<String, Value>,
    /// Its series, by id.
    pub series: Vec<SeriesStatus>,
    /// How they have done together, against all actuals at hand.
    pub summary: Summary,
}

/// Where one series stands.
#[derive(Clone, Debug, Serialize)]
pub struct SeriesStatus {
    /// Its id.
    pub id: String,
    /// Its latest issue time.
    pub cutoff: Option<String>,
    /// How many rounds it has played.
    pub rounds: u64,
    /// How many of them have an actual.
    pub answered: u64,
    /// How many wait for one.
    pub outstanding: usize,
}

fn show_cutoff(clock: Clock, cutoff: i64) -> Option<String> {
    (cutoff != BEFORE_ALL).then(|| clock.show(cutoff))
}

pub(super) fn overview(store: &Store, given: &Options, workers: &Workers) -> Result<Overview> {
    let settings = Settings::load(store)?.ok_or_else(|| unused(&store.name))?;
    let outcome = job::run(store, given, Batch::default(), workers)?;
    let series = outcome.series.iter().enumerate().map(|(number, result)| SeriesStatus {
        id: outcome.forecasts.series.label(number),
        cutoff: result.cutoff.and_then(|cutoff| show_cutoff(settings.clock, cutoff)),
        rounds: result.counts.rounds,
        answered: result.counts.answered,
        outstanding: result.outstanding,
    });
    let series = series.collect();
    Ok(Overview {
        format: FORMAT_VERSION,
        settings: settings.stated(),
        series,
        summary: outcome.summary,
    })
}

pub(super) fn explain(store: &Store, query: &Query) -> Result<Explanation> {
    let mut settings = Settings::load(store)?.ok_or_else(|| unused(&store.name))?;
    let options = settings.inherit(&Options::default(), &store.name)?;
    let mut forecasts =
        Forecasts::none(settings.ids.clone(), options.time().name(), settings.clock)?;
    settings.admit(&mut forecasts, &options, &store.name)?;
    let plan = Plan::new(&options, &forecasts, true)?;

    let (key, mut head, mut series) = find_series(store, &settings, &query.id)?;
    let reader = Reader { store, settings: &settings, options: &options, plan: &plan, key: &key };
    let issue = reader.find_issue(&head, query)?;
    let targets = issue.rounds.iter().map(|round| round.target);
    let first =
        targets.chain(series.open.unanswered().map(|round| round.target)).min().unwrap_or(i64::MAX);
    head.archive.open(store, &key, &mut series, first)?;

    let clock = settings.clock;
    let outstanding =
        series.open.unanswered().filter(|round| series.inbox.versions_of(round.target).is_empty());
    let mut outstanding: Vec<_> = outstanding.map(|round| (round.target, round.cutoff)).collect();
    outstanding.sort_unstable();
    let rounds = issue.rounds.iter().map(|round| reader.account(&issue, round, &series));
    Ok(Explanation {
        id: key.replace(SEPARATOR, "/"),
        cutoff: show_cutoff(clock, issue.cutoff),
        answered_then: issue.answered,
        outstanding_then: issue.outstanding,
        latest_known: issue.latest.as_ref().map(|actual| reader.actual(actual)),
        rounds: rounds.collect::<Result<_>>()?,
        outstanding: (outstanding.into_iter())
            .map(|(time, cutoff)| Waiting {
                cutoff: show_cutoff(clock, cutoff),
                time: clock.show(time),
            })
            .collect(),
        queued: series.inbox.queue.len() + head.archive.parked as usize,
    })
}

fn find_series(
    store: &Store,
    settings: &Settings,
    id: &[String],
) -> Result<(String, Head, Series)> {
    let separator = SEPARATOR.to_string();
    let key = match id {
        [label] => label.replacen('/', &separator, settings.ids.len().saturating_sub(1)),
        parts => parts.join(&separator),
    };
    if let Some((head, series)) = store.get(Kind::Series, &key, 0)? {
        return Ok((key, head, series));
    }
    let all = store.series()?;
    if let ([], [only]) = (id, &all[..]) {
        let (head, series) =
            store.get(Kind::Series, only, 0)?.ok_or_else(|| damaged(&store.name))?;
        return Ok((only.clone(), head, series));
    }
    let labels: Vec<_> = all.iter().map(|key| key.replace(SEPARATOR, "/")).collect();
    Err(Error::Usage(match id {
        [] => format!("name a series with --id; {} has {}", store.name, listed(&labels)),
        _ if settings.ids.is_empty() => {
            format!("{} holds one series without an id; leave out --id", store.name)
        }
        _ => format!(
            "{} has no series {}; it has {}",
            store.name,
            quoted(&id.join("/")),
            listed(&labels)
        ),
    }))
}

/// Reads the journal of one series.
struct Reader<'a> {
    store: &'a Store,
    settings: &'a Settings,
    options: &'a Options,
    plan: &'a Plan,
    key: &'a str,
}

impl Reader<'_> {
    fn time(&self, flag: &str, text: &Option<String>) -> Result<Option<i64>> {
        let Some(text) = text else { return Ok(None) };
        // The explanation prints ISO times, so those are understood whatever the state's tables use.
        let own = parse_time(flag, text, self.options.date_format.as_deref());
        match own.or_else(|error| parse_time(flag, text, None).map_err(|_| error))? {
            (clock, time) if clock == self.settings.clock => Ok(Some(time)),
            _ => Err(Error::Usage(format!(
                "{flag} is {}, but the times in {} are {}; write it like {}",
                quoted(text),
                self.store.name,
                self.settings.clock.describe(),
                self.settings.clock.show(self.settings.latest.unwrap_or(0))
            ))),
        }
    }

    /// The latest issue that fits the query, with only the rounds that do.
    fn find_issue(&self, head: &Head, query: &Query) -> Result<Issue> {
        let (cutoff, target) =
            (self.time("--cutoff", &query.cutoff)?, self.time("--time", &query.time)?);
        let filed_under = if self.plan.is_one_step { target } else { cutoff };
        let mut next = filed_under.or(head.latest);
        while let Some(time) = next {
            let Some(mut issue) = self.store.get::<Issue>(Kind::Issued, self.key, time)? else {
                break;
            };
            issue.rounds.retain(|round| target.is_none_or(|target| round.target == target));
            if !issue.rounds.is_empty() && cutoff.is_none_or(|cutoff| issue.cutoff == cutoff) {
                return Ok(issue);
            }
            next = issue.previous.filter(|_| filed_under.is_none());
        }
        let show = |words, time: Option<i64>| {
            time.map(|time| format!("{words} {}", self.settings.clock.show(time)))
                .unwrap_or_default()
        };
        let latest =
            if self.plan.is_one_step { "; its latest is for" } else { "; its latest cutoff is" };
        Err(Error::Usage(format!(
            "the series has issued no forecast{}{}{}",
            show(" for", target),
            show(" at cutoff", cutoff),
            show(latest, head.latest),
        )))
    }

    fn actual(&self, actual: &Actual) -> ActualValue {
        let clock = self.settings.clock;
        let as_of = actual.is_dated().then(|| clock.show(actual.as_of));
        ActualValue { time: clock.show(actual.target), value: actual.value, as_of }
    }

    fn account(&self, issue: &Issue, round: &Round, series: &Series) -> Result<RoundAccount> {
        let (plan, models) = (self.plan, round.models.max(1));
        let name = |&model: &u32| self.settings.models.get(model as usize);
        let names: Option<Vec<_>> = issue.models.iter().map(name).collect();
        let names = names.ok_or_else(|| damaged(&self.store.name))?;
        let point = plan.outputs.iter().position(|&band| band == Band::Point).unwrap_or(0);
        let levels =
            round.inputs.chunks(models).zip(round.weights.chunks(models)).zip(&round.corrections);
        let levels = levels.enumerate().map(|(index, ((inputs, weights), &correction))| {
            let (level, output) = match (round.levels.get(index), &plan.bands[..]) {
                (Some(&level), _) => (Some(level), index),
                (None, [_]) => (self.options.quantile, point),
                (None, bands) => (Some(bands[index].level()), index),
            };
            let inputs = names.iter().zip(inputs).zip(weights).map(|((&name, &input), &weight)| {
                Input { model: name.clone(), forecast: is_present(input).then_some(input), weight }
            });
            LevelAccount {
                level,
                forecast: round.outputs[output],
                correction,
                inputs: inputs.collect(),
            }
        });
        let columns = plan.outputs.iter().zip(&round.outputs).filter(|_| round.levels.is_empty());
        let column = |(band, &value): (&Band, &f64)| {
            (band.column_name(self.options.ensemble_name()), value.into())
        };

        let mut versions = series.inbox.versions_of(round.target).to_vec();
        versions.dedup_by_key(|actual| actual.value);
        let is_waiting = series
            .open
            .unanswered()
            .any(|it| (it.cutoff, it.target) == (issue.cutoff, round.target));
        let status = match (is_waiting, versions.is_empty()) {
            _ if round.inputs.is_empty() => Status::Empty,
            (true, true) => Status::Outstanding,
            (true, false) => Status::Queued,
            (false, true) => Status::Expired,
            (false, false) => Status::Answered,
        };
        Ok(RoundAccount {
            time: self.settings.clock.show(round.target),
            status,
            reissued: round.reissued,
            actuals: versions.iter().map(|actual| self.actual(actual)).collect(),
            columns: columns.map(column).collect(),
            levels: levels.collect(),
        })
    }
}
