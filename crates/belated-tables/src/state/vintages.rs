//! How a job's actuals join those that a series already has.

use std::collections::VecDeque;

use crate::driver::Inbox;
use crate::input::Actual;

/// The latest targets and values that were corrected before any cutoff had seen them. They are no
/// versions, but a repeated job must not bring them back.
pub(super) type Replaced = VecDeque<(i64, f64)>;
const MAX_REPLACED: usize = 1000;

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
    replaced: &mut Replaced,
    given: Vec<Actual>,
    cutoff: Option<i64>,
    is_repeated: bool,
) -> Result<Receipt, [Actual; 2]> {
    let soonest = after(cutoff);
    let (mut receipt, mut is_replaced) = (Receipt::default(), false);
    let mut saved = std::mem::take(&mut inbox.versions).into_iter().peekable();
    let Inbox { versions, queue, .. } = inbox;
    for mut actual in given {
        versions.extend(std::iter::from_fn(|| saved.next_if(|it| it.target <= actual.target)));
        let start = versions.partition_point(|it| it.target < actual.target);
        let own = &mut versions[start..];
        if !actual.is_dated() {
            let is_same = |other: &Actual| other.value == actual.value;
            let mut undated = own.iter().filter(|it| !it.is_dated());
            if own.last().is_some_and(is_same)
                || undated.next_back().is_some_and(is_same)
                || is_repeated
                    && (undated.any(is_same) || replaced.contains(&(actual.target, actual.value)))
            {
                continue;
            }
            actual.as_of = actual.as_of.max(soonest);
            match own.last_mut().filter(|last| last.as_of >= actual.as_of) {
                Some(last) if last.is_dated() => actual.as_of = last.as_of + 1,
                // No forecast has seen that one, and none ever would.
                Some(last) => {
                    replaced.push_back((last.target, last.value));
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
    replaced.drain(..replaced.len().saturating_sub(MAX_REPLACED));
    let key = |actual: &Actual| (actual.target, actual.as_of);
    if is_replaced {
        for queued in queue.iter_mut() {
            *queued =
                versions.binary_search_by_key(&key(queued), key).map_or(*queued, |at| versions[at]);
        }
    }
    if receipt.is_news {
        sort_queue(inbox, cutoff);
    }
    Ok(receipt)
}

/// The soonest that a new actual is known: forecasts already issued did not know of it.
fn after(cutoff: Option<i64>) -> i64 {
    cutoff.map_or(i64::MIN, |cutoff| cutoff + 1)
}

pub(super) fn sort_queue(inbox: &mut Inbox, cutoff: Option<i64>) {
    let order = |it: &Actual| (it.as_of.max(after(cutoff)), it.target, it.as_of);
    inbox.queue.make_contiguous().sort_by_key(order);
}
