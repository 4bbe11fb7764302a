//! The parts' results, added up as one machine adds up its series.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Spread;
use crate::input::SEPARATOR;
use crate::outcome::{Facts, SeriesMix};
use crate::state::{Changes, Entry, Kind};
use crate::{Error, Outcome, Result, SeriesResult, Summary};

/// What the whole job's summary and shared state need of one part.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Account {
    facts: Facts,
    /// The models that the summary lists. A state may know of more.
    listed: Vec<String>,
    series: Vec<(String, SeriesResult, Option<SeriesMix>)>,
    changes: Option<Changes>,
    /// The settings and pools that the part has changed.
    shared: Vec<Entry>,
}

impl Account {
    pub(super) fn new(outcome: &Outcome, mut shared: Vec<Entry>, before: &[Entry]) -> Self {
        let Outcome { forecasts, series, best_mixes, summary, .. } = outcome;
        let before: BTreeMap<_, _> = before.iter().map(|it| ((it.kind, &it.key), it)).collect();
        shared.retain(|entry| before.get(&(entry.kind, &entry.key)) != Some(&entry));
        let series = series.iter().enumerate().map(|(at, result)| {
            let mix = best_mixes.get(at).cloned().flatten();
            (forecasts.series.key(at).to_owned(), result.clone(), mix)
        });
        Self {
            facts: Facts { time_rule: summary.time_rule.clone(), ..summary.facts.clone() },
            listed: summary.models.clone(),
            series: series.collect(),
            changes: summary.state.clone(),
            shared,
        }
    }

    fn has_issued(&self) -> bool {
        self.changes.as_ref().is_some_and(|it| it.issued + it.reissued > 0)
    }
}

impl Spread {
    /// The summary of the whole job and the shared entries of its new state, from the accounts of all
    /// its parts in any order.
    pub fn add_up(&self, accounts: &[Account]) -> Result<(Summary, Vec<Entry>)> {
        let none = || Error::Usage("a job needs at least one row".to_owned());
        // Parts agree on all else, but one without rows or new issues has less to say.
        let fullest = accounts.iter().max_by_key(|it| (it.has_issued(), it.facts.rows));
        let fullest = fullest.ok_or_else(none)?;
        let period = |account: &&Account| account.series.iter().map(|it| it.1.period).max();
        let total = |count: fn(&Facts) -> usize| accounts.iter().map(|it| count(&it.facts)).sum();
        let facts = Facts {
            rows: total(|it| it.rows),
            series: total(|it| it.series),
            absent_forecasts: total(|it| it.absent_forecasts),
            empty_rows: total(|it| it.empty_rows),
            time_rule: accounts
                .iter()
                .max_by_key(period)
                .unwrap_or(fullest)
                .facts
                .time_rule
                .clone(),
            ..fullest.facts.clone()
        };

        let mut series: Vec<_> = accounts.iter().flat_map(|it| &it.series).collect();
        series.sort_unstable_by_key(|it| &it.0);
        let results: Vec<_> = series.iter().map(|it| &it.1).collect();
        let mut summary =
            Summary::add_up(facts, &results, |at| series[at].0.replace(SEPARATOR, "/"));
        summary.add_hindsight(&series.iter().filter_map(|it| it.2.as_ref()).collect::<Vec<_>>());
        summary.models.clone_from(&fullest.listed);
        if summary.rows == 0 {
            summary.series = series.len();
        }
        summary.state = fullest.changes.as_ref().map(|own| {
            let mut all = Changes { new_models: own.new_models.clone(), ..Changes::default() };
            accounts.iter().flat_map(|it| &it.changes).for_each(|changes| all.add(changes));
            all
        });
        Ok((summary, self.shared_after(accounts)?))
    }

    /// Each pool is changed by its leaders alone. The settings differ only in how far a part came.
    fn shared_after(&self, accounts: &[Account]) -> Result<Vec<Entry>> {
        let mut changed = Vec::new();
        for entry in accounts.iter().flat_map(|it| &it.shared) {
            let latest =
                (entry.kind == Kind::Settings).then(|| entry.latest_issue()).transpose()?;
            changed.push((latest, entry));
        }
        changed.sort_by_key(|(latest, _)| *latest);
        let mut newest = BTreeMap::new();
        for entry in self.shared.iter().flatten().chain(changed.into_iter().map(|it| it.1)) {
            newest.insert((entry.kind, &entry.key), entry);
        }
        Ok(newest.into_values().cloned().collect())
    }
}
