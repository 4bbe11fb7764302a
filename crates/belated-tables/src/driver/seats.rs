//! Which series a pool learns from.

use serde::{Deserialize, Serialize};

use super::Job;
use crate::input::BEFORE_ALL;

/// How many series a pool learns from at once.
pub const SEATS: usize = 64;
/// A seat is freed by a silence of this many times its series' longest pause.
const PATIENCE: i64 = 8;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Seat {
    hash: u64,
    last_cutoff: i64,
    /// The longest gap between its cutoffs; at first, the reach of its forecasts.
    pause: i64,
}

/// The seats of one pool. At each cutoff the free ones go to series that issue then, in the order
/// of a fixed hash of their ids, so who sits depends on nothing that comes later.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Seats(Vec<Seat>);

/// One issue of a series that at some time holds a seat.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Turn {
    pub cutoff: i64,
    pub hash: u64,
    /// The series' position among those that ever hold a seat.
    pub run: usize,
    pub rows: usize,
    last_target: i64,
    pub is_seated: bool,
}

impl Turn {
    /// All issues of the `members`, by cutoff and then by hash.
    pub fn all(job: Job, members: &[usize]) -> Vec<Self> {
        let (forecasts, mut turns) = (job.forecasts, Vec::new());
        let same_issue =
            |&a: &u32, &b: &u32| forecasts.cutoffs[a as usize] == forecasts.cutoffs[b as usize];
        for (run, &series) in members.iter().enumerate() {
            let hash = fixed_hash(forecasts.series.key(series));
            turns.extend(job.rows(series).chunk_by(same_issue).map(|rows| {
                let last = rows[rows.len() - 1] as usize;
                let (cutoff, last_target) =
                    (forecasts.cutoffs[last], forecasts.targets.values[last]);
                Turn { cutoff, hash, run, rows: rows.len(), last_target, is_seated: false }
            }));
        }
        turns.sort_unstable_by_key(|turn| (turn.cutoff, turn.hash));
        turns
    }
}

impl Seats {
    /// The hashes of the series that sit now.
    pub fn holders(&self) -> impl Iterator<Item = u64> {
        self.0.iter().map(|seat| seat.hash)
    }

    /// Seats the `members` through all their issues. Returns the series that ever sit, and all the
    /// issues of those, in order.
    pub fn schedule(&mut self, job: Job, members: &[usize]) -> (Vec<usize>, Vec<Turn>) {
        let mut turns = Turn::all(job, members);
        let (mut seated, mut run_of) = (Vec::new(), vec![None; members.len()]);
        for turns in turns.chunk_by_mut(|a, b| a.cutoff == b.cutoff) {
            self.seat(turns);
            for turn in turns.iter().filter(|turn| turn.is_seated) {
                run_of[turn.run].get_or_insert_with(|| {
                    seated.push(members[turn.run]);
                    seated.len() - 1
                });
            }
        }
        turns.retain_mut(|turn| run_of[turn.run].map(|run| turn.run = run).is_some());
        (seated, turns)
    }

    /// Marks who sits among the turns of one cutoff, which are in the order of their hashes.
    pub fn seat(&mut self, turns: &mut [Turn]) {
        let cutoff = turns[0].cutoff;
        if cutoff == BEFORE_ALL {
            return;
        }
        self.0.retain_mut(|seat| {
            let silence = cutoff.saturating_sub(seat.last_cutoff);
            let Ok(own) = turns.binary_search_by_key(&seat.hash, |turn| turn.hash) else {
                return silence <= seat.pause.saturating_mul(PATIENCE);
            };
            (seat.last_cutoff, seat.pause, turns[own].is_seated) =
                (cutoff.max(seat.last_cutoff), seat.pause.max(silence), true);
            true
        });
        for turn in turns.iter_mut().filter(|turn| !turn.is_seated).take(SEATS - self.0.len()) {
            turn.is_seated = true;
            let pause = turn.last_target.saturating_sub(cutoff).saturating_abs();
            self.0.push(Seat { hash: turn.hash, last_cutoff: cutoff, pause });
        }
    }
}

/// FNV-1a, then a mix of its bits. Results depend on it, so it must never change.
pub(crate) fn fixed_hash(key: &str) -> u64 {
    let step = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3);
    let hash = key.bytes().fold(0xcbf2_9ce4_8422_2325, step);
    (hash ^ (hash >> 32)).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}
