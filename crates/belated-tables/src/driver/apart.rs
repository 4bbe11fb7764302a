//! The driver's work in three steps, for series that are not all in one table.
//!
//! Only the series that ever hold a seat need to meet. A survey of each table finds them, they lead
//! by running together, and all others follow the history that they leave.

use std::collections::BTreeMap;

use foldhash::HashSet;
use serde::{Deserialize, Serialize};

use super::seats::{SEATS, Seats, Turn, fixed_hash};
use super::{History, Job, SeriesResult, Shared};
use crate::Result;

/// The issues of the series that may come to sit in one pool.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Candidates {
    /// The hash of the pool's name.
    pub pool: u64,
    /// The seats before the job.
    seats: Seats,
    turns: Vec<Turn>,
}

impl Candidates {
    /// Takes in the same pool's candidates from other tables.
    #[must_use]
    pub fn merge(mut self, other: Self) -> Self {
        self.turns.extend(other.turns);
        // This sort finds the two sorted runs.
        self.turns.sort_by_key(|turn| (turn.cutoff, turn.hash));
        self.shortlist()
    }

    /// A series can sit only if it does already, or if at some cutoff there are fewer ahead of it
    /// than seats.
    fn shortlist(mut self) -> Self {
        let firsts = self.turns.chunk_by(|a, b| a.cutoff == b.cutoff);
        let firsts = firsts.flat_map(|turns| turns.iter().take(SEATS).map(|turn| turn.hash));
        let listed: HashSet<u64> = firsts.chain(self.seats.holders()).collect();
        self.turns.retain(|turn| listed.contains(&turn.hash));
        self
    }

    /// The hashes of the series that lead, once all tables' candidates are merged. They are those
    /// that ever sit, and the first in any case, so that every pool leaves a history.
    pub fn leaders(mut self) -> Vec<u64> {
        self.turns.chunk_by_mut(|a, b| a.cutoff == b.cutoff).for_each(|it| self.seats.seat(it));
        let seated = self.turns.iter().filter(|turn| turn.is_seated);
        let mut hashes: Vec<u64> = seated.chain(self.turns.first()).map(|turn| turn.hash).collect();
        hashes.sort_unstable();
        hashes.dedup();
        hashes
    }
}

/// What pools had learned at each cutoff, by their names.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Histories(BTreeMap<String, History>);

impl Histories {
    /// Takes in other pools.
    pub fn extend(&mut self, other: Self) {
        self.0.extend(other.0);
    }
}

impl<'a> Job<'a> {
    /// The name of the pool of these members, if there are any.
    fn pool_name(self, members: &[usize]) -> Option<&'a str> {
        Some(self.forecasts.pool_of(*members.first()?).1)
    }

    /// The candidates of each pool that has a series to play. Plays nothing.
    pub fn survey(self) -> Result<Vec<Candidates>> {
        let mut all = Vec::new();
        for members in self.members() {
            let Some(name) = self.pool_name(&members) else { continue };
            let Shared { seats, .. } =
                self.live.map(|live| live.pool(name)).transpose()?.unwrap_or_default();
            let turns = Turn::all(self, &members);
            all.push(Candidates { pool: fixed_hash(name), seats, turns }.shortlist());
        }
        Ok(all)
    }

    /// Plays a table that holds all the leaders of its pools.
    pub fn lead(self) -> Result<(Vec<SeriesResult>, Histories)> {
        let (results, histories) = self.run_pools(true)?;
        let named = self.members().into_iter().zip(histories);
        let named = named.filter_map(|(members, it)| Some((self.pool_name(&members)?.into(), it)));
        Ok((results, Histories(named.collect())))
    }

    /// Plays a table that holds no leader.
    pub fn follow(self, histories: &Histories) -> Result<Vec<SeriesResult>> {
        let (forecasts, none) = (self.forecasts, History::new());
        let cells = self.cells(forecasts.table.rows());
        self.workers.try_map(cells, 0..forecasts.series.len(), |series| {
            self.run_alone(series, histories.0.get(forecasts.pool_of(series).1).unwrap_or(&none))
        })
    }
}
