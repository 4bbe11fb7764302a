//! The hash table's index: from a feature's key to its place among the features seen so far.

use serde::{Deserialize, Serialize};

use super::Feature;
use super::prefetch::prefetch;

/// A feature whose key has been looked up.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Entry {
    pub slot: u32,
    pub value: f32,
}

/// Numbers keys as they first appear, so that memory follows the features in use and the common
/// ones lie close together. Slot 0 is the intercept's.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Slots {
    mask: u32,
    /// The key of each slot after the first.
    keys: Vec<u32>,
    /// The slot of each key, or 0. Built on first use.
    #[serde(skip)]
    index: Vec<u32>,
}

impl Slots {
    pub fn new(bits: u8) -> Self {
        Self { mask: (1 << bits) - 1, keys: Vec::new(), index: Vec::new() }
    }

    pub fn keys(&self) -> &[u32] {
        &self.keys
    }

    pub fn len(&self) -> usize {
        self.keys.len() + 1
    }

    /// Prepares for a [`look_up`](Self::look_up) that is soon to come.
    #[inline]
    pub fn expect(&self, features: &[Feature]) {
        let (index, mask) = (&self.index[..], self.mask);
        features.iter().for_each(|feature| prefetch(index.get((feature.key & mask) as usize)));
    }

    /// The slot of each feature; 0 for a new one.
    #[inline(always)]
    pub fn known<'a>(&'a self, features: &'a [Feature]) -> impl Iterator<Item = u32> + 'a {
        let (index, mask) = (&self.index[..], self.mask);
        features.iter().map(move |it| index.get((it.key & mask) as usize).copied().unwrap_or(0))
    }

    /// The slot of a key, if it has been seen.
    pub fn find(&self, key: u32) -> Option<usize> {
        match self.index.get((key & self.mask) as usize) {
            Some(&slot) => (slot > 0).then_some(slot as usize),
            None => self.keys.iter().position(|&own| own == key & self.mask).map(|at| at + 1),
        }
    }

    /// The most slots there can be.
    pub fn limit(&self) -> usize {
        self.mask as usize + 2
    }

    /// Writes an example's entries, the intercept first, and shows each slot to `found`.
    #[inline]
    pub fn look_up(&mut self, features: &[Feature], entries: &mut Vec<Entry>, found: impl Fn(u32)) {
        let Self { mask, keys, index } = self;
        if index.is_empty() {
            *index = vec![0; *mask as usize + 1];
            (1..).zip(&*keys).for_each(|(slot, key)| index[(key & *mask) as usize] = slot);
        }
        entries.clear();
        entries.reserve_exact(features.len() + 1);
        entries.push(Entry { slot: 0, value: 1.0 });
        let (index, mask) = (&mut index[..], *mask);
        entries.extend(features.iter().map(move |&Feature { key, value }| {
            let slot = &mut index[(key & mask) as usize];
            if *slot == 0 {
                keys.push(key & mask);
                *slot = keys.len() as u32;
            }
            found(*slot);
            Entry { slot: *slot, value }
        }));
    }
}
