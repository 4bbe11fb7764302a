//! One job spread over many machines, with the numbers of one. The caller moves the data.
//!
//! 1. Rows are dealt into [`Part`]s by [`Spread::hashes`], so that each series is whole in one.
//! 2. If series share what they learn, each part is [surveyed](Spread::survey). A pool's merged
//!    [`Candidates`] name its leaders.
//! 3. The leaders leave their parts for ones that hold whole pools of them, and [lead](Spread::lead).
//! 4. What is left of each part [follows](Spread::follow) the leaders' [`Histories`].
//! 5. The [`Account`]s of all parts are [added up](Spread::add_up).

mod account;

use std::sync::Arc;

use arrow_array::StructArray;
use serde::Serialize;
use serde::de::DeserializeOwned;

pub use crate::driver::{Candidates, Histories};
pub use account::Account;

use crate::combine::backtest;
use crate::driver::{Job, SeriesResult, fixed_hash};
use crate::input::{Layout, SeriesIds, missing, missing_id};
use crate::number::{Content, Decimal, read_numbers};
use crate::state::{Entry, Envelope, FORMAT_VERSION, run_on_entries};
use crate::{Batch, Combiner, Error, Options, Outcome, Result, Table, Workers};

const MESSAGE: Envelope = Envelope { title: b"", version: FORMAT_VERSION, owner: "a spread job" };

/// Candidates, histories or an account, as bytes for another machine.
pub fn encode(message: &impl Serialize) -> Result<Vec<u8>> {
    MESSAGE.seal(message)
}

/// Reads what [`encode`] wrote.
pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    MESSAGE.open(bytes, "a message from another machine")
}

/// All that a job has of some series. A table that the job has is in every part, if without rows.
#[derive(Clone, Debug, Default)]
pub struct Part {
    /// Their forecasts. Only a job with a state can do without.
    pub forecasts: Option<Table>,
    /// Their actuals.
    pub actuals: Option<Table>,
    /// Their entries in the state.
    pub entries: Vec<Entry>,
}

/// What became of a part.
#[derive(Debug)]
pub struct Played {
    /// Its forecasts, weights and certificates. The summary is of the part alone.
    pub outcome: Outcome,
    /// Its series' entries in the new state.
    pub entries: Vec<Entry>,
    /// Its share of the whole job's summary.
    pub account: Account,
}

/// What every machine knows of a job.
#[derive(Debug)]
pub struct Spread {
    given: Options,
    /// Those given, completed by the state's.
    options: Options,
    shared: Option<Vec<Entry>>,
    reissue: bool,
    workers: Workers,
}

impl Spread {
    /// A backtest; or a live job, given the [`shared`](Entry::is_shared) entries of its state.
    pub fn new(given: Options, shared: Option<Vec<Entry>>, reissue: bool) -> Result<Self> {
        let options = match &shared {
            Some(entries) => Combiner::from_entries(entries, given.clone())?.options()?,
            None => given.clone(),
        };
        Ok(Self { workers: Workers::new(given.threads), given, options, shared, reissue })
    }

    /// The options in force.
    pub fn options(&self) -> &Options {
        &self.options
    }

    /// The hash of each row's series, in a table of forecasts or of actuals.
    pub fn hashes(&self, table: &Table, is_actuals: bool) -> Result<Vec<u64>> {
        SeriesIds::of_rows(table, &self.layout(table, is_actuals)?.ids, &self.workers, fixed_hash)
    }

    /// The same hash, of an entry's series.
    pub fn hash(entry: &Entry) -> u64 {
        fixed_hash(&entry.key)
    }

    /// Which of a part's series may lead, pool by pool.
    pub fn survey(&self, part: Part) -> Result<Vec<Candidates>> {
        let mut candidates = Vec::new();
        self.run(part, |job| {
            candidates = job.survey()?;
            Ok(vec![SeriesResult::default(); job.forecasts.series.len()])
        })?;
        Ok(candidates)
    }

    /// Plays all the leaders of some pools.
    pub fn lead(&self, part: Part) -> Result<(Played, Histories)> {
        let mut histories = Histories::default();
        let played = self.run(part, |job| {
            let (results, own) = job.lead()?;
            histories = own;
            Ok(results)
        })?;
        Ok((played, histories))
    }

    /// Plays a part without leaders.
    pub fn follow(&self, part: Part, histories: &Histories) -> Result<Played> {
        self.run(part, |job| job.follow(histories))
    }

    fn run(
        &self,
        part: Part,
        play: impl FnOnce(Job) -> Result<Vec<SeriesResult>>,
    ) -> Result<Played> {
        let Part { mut forecasts, actuals, entries } = part;
        if let (Some(forecasts), Some(actuals)) = (&forecasts, &actuals) {
            self.require_same_ids(forecasts, actuals)?;
        }
        forecasts.as_mut().map(|table| self.set_text_aside(table)).transpose()?;
        let (given, workers) = (&self.given, &self.workers);
        let (outcome, entries) = match (&self.shared, forecasts) {
            (Some(shared), forecasts) => {
                let batch = Batch { forecasts, actuals, cutoff: None, reissue: self.reissue };
                run_on_entries([shared, &entries], given, batch, workers, play)?
            }
            (None, Some(table)) => (backtest(table, actuals, given, workers, play)?, Vec::new()),
            (None, None) => {
                return Err(Error::Usage("a job without a state needs forecasts".to_owned()));
            }
        };
        let (shared, entries) = entries.into_iter().partition(Entry::is_shared);
        let account = Account::new(&outcome, shared, self.shared.as_deref().unwrap_or_default());
        Ok(Played { outcome, entries, account })
    }

    /// A table's roles. No part may read it otherwise than the whole would be read, so nothing may
    /// hang on the order of its rows, or on how other cells spell their dates.
    fn layout(&self, table: &Table, is_actuals: bool) -> Result<Layout> {
        let layout = match is_actuals {
            true => Layout::of_actuals(table, &self.options)?,
            false => Layout::of_forecasts(table, &self.options)?,
        };
        if layout.time.is_none() {
            return Err(missing(table, self.options.time(), ", as its rows have no order"));
        }
        let mut times = [layout.time, layout.cutoff, layout.as_of].into_iter().flatten();
        match times.find(|&at| table.value_type(at).is_string()) {
            Some(at) => Err(table
                .column_place(at)
                .error("holds text; cast it to a date, a timestamp or an integer")),
            None => Ok(layout),
        }
    }

    fn require_same_ids(&self, forecasts: &Table, actuals: &Table) -> Result<()> {
        let ids =
            [self.layout(forecasts, false)?, self.layout(actuals, true)?].map(|it| it.ids.len());
        if ids[0] == ids[1] {
            return Ok(());
        }
        let lacking = if ids[0] < ids[1] { forecasts } else { actuals };
        Err(missing_id(lacking, &self.options, ", as the other table has it"))
    }

    /// Keeps columns of text from being models in the parts where they are empty, and refuses those
    /// that one machine would take for models.
    fn set_text_aside(&self, table: &mut Table) -> Result<()> {
        let layout = self.layout(table, false)?;
        if !self.options.models.is_empty() {
            return Ok(());
        }
        let decimal = self.options.decimal_mark()?.or(Some(Decimal::Point));
        for at in (0..table.names.len()).filter(|&at| !layout.has_role(at)) {
            if !table.value_type(at).is_string() || crate::is_index_leftover(&table.names[at]) {
                continue;
            }
            let has_numbers = match read_numbers(table, &[at], decimal, &self.workers)?.remove(0) {
                Content::Numbers(numbers) => numbers.position(|it| !it.is_nan()).is_some(),
                Content::Mixed(_) => true,
                Content::Other(_) => false,
            };
            if has_numbers {
                return Err(table.column_place(at).error(
                    "holds numbers as text; cast it to double, or leave it out with --models",
                ));
            }
            table.columns[at] = Arc::new(StructArray::new_empty_fields(table.rows(), None));
        }
        Ok(())
    }
}
