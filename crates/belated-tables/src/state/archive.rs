//! A series' older actuals, in pages that are each filed under their last target.
//!
//! A page is read only when a job speaks of its targets. So a history that is sent again is
//! recognised, and a daily job never pays for it.

use serde::{Deserialize, Serialize};

use super::store::{Kind, Store};
use super::vintages::sort_queue;
use crate::Result;
use crate::driver::Series;
use crate::input::Actual;

/// How many of its latest actuals a series keeps at hand, and how many older ones make a page.
const AT_HAND: usize = 16;
const PAGE: usize = 32;

/// What a series knows of its pages.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Archive {
    /// No target in them is later.
    bound: Option<i64>,
    /// A series that gets actuals but no forecasts would queue them without end. Those from this
    /// target on concern no round, and leave the queue until the series plays again.
    parked_from: Option<i64>,
    /// How many have left it so.
    pub parked: u64,
    /// The pages that are now in the inbox.
    #[serde(skip)]
    opened: Vec<i64>,
}

impl Archive {
    /// Puts all versions of the targets from `first` on into the inbox.
    pub fn open(
        &mut self,
        store: &Store,
        key: &str,
        series: &mut Series,
        first: i64,
    ) -> Result<()> {
        if self.bound >= Some(first) {
            let mut pages: Vec<(i64, Vec<Actual>)> = store.since(Kind::Actuals, key, first)?;
            pages.retain(|&(last, _)| Some(last) <= self.bound);
            self.bound = first.checked_sub(1);
            self.opened.extend(pages.iter().map(|(last, _)| last));
            series.inbox.versions.splice(..0, pages.into_iter().flat_map(|(_, page)| page));
        }
        Ok(())
    }

    /// Restores the whole queue of a series that is about to play.
    pub fn unpark(&mut self, store: &Store, key: &str, series: &mut Series) -> Result<()> {
        let Some(from) = self.parked_from.take() else { return Ok(()) };
        let first = series.inbox.queue.iter().map(|actual| actual.target).fold(from, i64::min);
        self.open(store, key, series, first)?;
        let (cutoff, inbox) = (series.cutoff(), &mut series.inbox);
        inbox.queue.extend(inbox.versions.iter().filter(|actual| actual.target >= from));
        sort_queue(inbox, cutoff);
        self.parked = 0;
        Ok(())
    }

    /// Shortens the queue of a series that has not played in this job.
    pub fn park(&mut self, series: &mut Series) {
        let inbox = &mut series.inbox;
        if self.parked_from.is_none() && inbox.queue.len() > PAGE {
            let last = series.open.last_target().max(inbox.latest.map(|actual| actual.target));
            self.parked_from = Some(last.map_or(i64::MIN, |last| last + 1));
        }
        let Some(from) = self.parked_from else { return };
        let leaving = inbox.queue.iter().filter(|it| it.target >= from && !inbox.repeats(it));
        self.parked += leaving.count() as u64;
        inbox.queue.retain(|actual| actual.target < from);
    }

    /// Moves older versions from the inbox to pages, sparing those that the next cutoff may need.
    pub fn close(&mut self, store: &Store, key: &str, series: &mut Series) -> Result<()> {
        let (versions, queue) = (&mut series.inbox.versions, &series.inbox.queue);
        let needed = queue.iter().map(|it| it.target).min().filter(|_| self.parked_from.is_none());
        let (mut start, mut filed) = (0, Vec::new());
        while versions.len() >= start + PAGE + AT_HAND {
            let last = versions[start + PAGE - 1].target;
            if needed.is_some_and(|needed| needed <= last) {
                break;
            }
            let end = versions.partition_point(|actual| actual.target <= last);
            store.put(Kind::Actuals, key, last, &&versions[start..end])?;
            filed.push(last);
            (start, self.bound) = (end, self.bound.max(Some(last)));
        }
        versions.drain(..start);
        let mut stale = self.opened.drain(..).filter(|last| filed.binary_search(last).is_err());
        stale.try_for_each(|last| store.remove(Kind::Actuals, key, last))
    }
}
