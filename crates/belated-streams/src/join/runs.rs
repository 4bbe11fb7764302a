//! Telling a repeated run from a new one, by the examples that it starts with.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::unnamed::fingerprint;
use crate::Batch;

/// A run is known by this many examples, so a retry is caught early, even if its file has grown.
const OPENING: usize = 1000;

/// A shorter run could start another by chance, so only its whole counts.
const TELLING: usize = 20;

const REMEMBERED: usize = 100_000;

/// The digests of the latest runs' openings.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Runs(VecDeque<u64>);

/// The first examples of the run at hand.
#[derive(Default)]
pub(crate) struct Opening {
    earlier: foldhash::HashSet<u64>,
    examples: usize,
    digest: u64,
}

impl Runs {
    /// An opening that must differ from all of these.
    pub fn watch(&self) -> Opening {
        Opening { earlier: self.0.iter().copied().collect(), ..Opening::default() }
    }

    pub fn remember(&mut self, opening: &Opening) {
        self.0.push_back(opening.digest);
        if self.0.len() > REMEMBERED {
            self.0.pop_front();
        }
    }
}

impl Opening {
    /// Takes the next examples. True if the run has turned out to start with an earlier one's.
    pub fn repeats_with(&mut self, batch: &Batch) -> bool {
        batch.examples.iter().take(OPENING - self.examples).enumerate().any(|(at, example)| {
            let numbers = [example.label.unwrap_or(f64::MAX), example.weight, example.offset];
            let asked = batch.moments.get(at).map_or(0, |moments| moments.asked);
            let others = [fingerprint(batch.features(at)), asked as u64];
            let words = [numbers.map(f64::to_bits).as_slice(), &others].concat();
            let words = words.into_iter().flat_map(u64::to_le_bytes);
            let bytes: Vec<u8> = words.chain(batch.id(at).iter().copied()).collect();
            self.digest = xxh3_64_with_seed(&bytes, self.digest);
            self.examples += 1;
            self.examples >= TELLING && self.repeats()
        })
    }

    /// Whether an earlier run opened with just the examples so far.
    pub fn repeats(&self) -> bool {
        self.earlier.contains(&self.digest)
    }
}
