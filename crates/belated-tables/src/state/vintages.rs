//! A series' actuals across jobs: how new versions join the old, and where the old are kept.

use super::store::{Kind, Store};
use crate::Result;
use crate::driver::Inbox;
use crate::input::Actual;

/// How many of its latest actuals a series keeps at hand, and how many older ones make a page.
const AT_HAND: usize = 16;
const PAGE: usize = 32;

/// What a job's actuals brought to one series.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Receipt {
    pub first: u64,
    pub revisions: u64,
    pub outdated: u64,
    /// Whether any was kept, if only to know it again.
    pub is_news: bool,
}

/// Adds the `given` actuals, which are ordered by target and `as_of`, to a series whose latest cutoff
/// is `cutoff`. In a job that `is_repeated`, an undated value that was once current is no revision.
///
/// Fails with a given actual and the saved one that it contradicts.
pub(super) fn receive(
    inbox: &mut Inbox,
    given: Vec<Actual>,
    cutoff: Option<i64>,
    is_repeated: bool,
) -> std::result::Result<Receipt, [Actual; 2]> {
    // Forecasts already issued did not know of them.
    let soonest = cutoff.map_or(i64::MIN, |cutoff| cutoff + 1);
    let (mut receipt, mut is_replaced) = (Receipt::default(), false);
    let mut saved = std::mem::take(&mut inbox.versions).into_iter().peekable();
    let Inbox { versions, queue, .. } = inbox;
    for mut actual in given {
        versions.extend(std::iter::from_fn(|| saved.next_if(|it| it.target <= actual.target)));
        let start = versions.partition_point(|it| it.target < actual.target);
        let own = &mut versions[start..];
        if !actual.is_dated {
            let is_same = |other: &Actual| other.value == actual.value;
            let mut undated = own.iter().filter(|it| !it.is_dated);
            if own.last().is_some_and(is_same)
                || undated.next_back().is_some_and(is_same)
                || is_repeated && undated.any(is_same)
            {
                continue;
            }
            actual.as_of = actual.as_of.max(soonest);
            match own.last_mut().filter(|last| last.as_of >= actual.as_of) {
                Some(last) if last.is_dated => actual.as_of = last.as_of + 1,
                // No forecast has seen that one, and none ever would.
                Some(last) => {
                    (last.value, is_replaced, receipt.is_news) = (actual.value, true, true);
                    receipt.revisions += 1;
                    continue;
                }
                None => {}
            }
        }
        let at = match own.binary_search_by_key(&actual.as_of, |it| it.as_of) {
            Ok(at) if own[at].value == actual.value => continue,
            Ok(at) => return Err([actual, own[at]]),
            Err(at) => at,
        };
        if own.get(at).is_some_and(|newer| newer.as_of < soonest) {
            receipt.outdated += 1;
        } else {
            receipt.first += u64::from(own.is_empty());
            receipt.revisions += u64::from(own.last().is_some_and(|it| it.value != actual.value));
            queue.push_back(actual);
        }
        receipt.is_news = true;
        versions.insert(start + at, actual);
    }
    versions.extend(saved);
    let key = |actual: &Actual| (actual.target, actual.as_of);
    if is_replaced {
        for queued in queue.iter_mut() {
            *queued =
                versions.binary_search_by_key(&key(queued), key).map_or(*queued, |at| versions[at]);
        }
    }
    if receipt.is_news {
        queue.make_contiguous().sort_by_key(|actual| (actual.as_of.max(soonest), key(actual)));
    }
    Ok(receipt)
}

/// The pages of a series' older actuals that a job has opened. Each is filed under its last target.
///
/// They are read only when a job speaks of their targets, so that a history that is sent again is
/// recognised, and a daily job never pays for it.
#[derive(Debug, Default)]
pub(super) struct Pages {
    opened: Vec<i64>,
}

impl Pages {
    /// Puts all versions of the targets from `first` on into the inbox. No target left in the pages
    /// is later than `bound`.
    pub fn open(
        store: &Store,
        key: &str,
        first: i64,
        bound: &mut Option<i64>,
        inbox: &mut Inbox,
    ) -> Result<Self> {
        if *bound < Some(first) {
            return Ok(Self::default());
        }
        *bound = first.checked_sub(1);
        let (opened, pages): (_, Vec<Vec<Actual>>) =
            store.since::<Vec<Actual>>(Kind::Actuals, key, first)?.into_iter().unzip();
        inbox.versions.splice(..0, pages.into_iter().flatten());
        Ok(Self { opened })
    }

    /// Moves older versions from the inbox to pages, as far as the first target that is still queued.
    pub fn close(
        mut self,
        store: &Store,
        key: &str,
        bound: &mut Option<i64>,
        inbox: &mut Inbox,
    ) -> Result<()> {
        let versions = &inbox.versions;
        let queued = inbox.queue.iter().map(|actual| actual.target).min().unwrap_or(i64::MAX);
        let (mut start, mut filed) = (0, Vec::new());
        while versions.len() >= start + PAGE + AT_HAND && versions[start + PAGE - 1].target < queued
        {
            let last = versions[start + PAGE - 1].target;
            let end = versions.partition_point(|actual| actual.target <= last);
            store.put(Kind::Actuals, key, last, &&versions[start..end])?;
            filed.push(last);
            (start, *bound) = (end, Some(last).max(*bound));
        }
        self.opened.retain(|last| filed.binary_search(last).is_err());
        self.opened.iter().try_for_each(|&last| store.remove(Kind::Actuals, key, last))?;
        inbox.versions.drain(..start);
        Ok(())
    }
}
