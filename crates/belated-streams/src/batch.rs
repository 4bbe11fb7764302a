//! Examples on their way from a reader to the model.

use std::ops::Range;

use belated::linear::{Feature, Model};
use belated_tables::time::Clock;

/// What a stream says of one example, besides its features and id.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Example {
    /// Its line or row in the file.
    pub line: u64,
    /// The label, if it comes with the example.
    pub label: Option<f64>,
    /// The importance weight.
    pub weight: f64,
    /// What is added to the margin.
    pub offset: f64,
}

impl Default for Example {
    fn default() -> Self {
        Self { line: 0, label: None, weight: 1.0, offset: 0.0 }
    }
}

/// The times of one example. Whatever is due at a time happens before the predictions of that time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Moments {
    /// When it is predicted.
    pub asked: i64,
    /// When its label is due, unless the label has a time of its own.
    pub known: Option<i64>,
    /// When its window closes.
    pub deadline: Option<i64>,
}

/// Consecutive examples, in a few flat buffers.
#[derive(Clone, Debug, Default)]
pub struct Batch {
    /// The examples.
    pub examples: Vec<Example>,
    /// Each example's times, and what they mean; neither where time is counted in examples.
    pub moments: Vec<Moments>,
    /// See `moments`.
    pub clock: Option<Clock>,
    spans: Vec<[Range<usize>; 2]>,
    features: Vec<Feature>,
    ids: Vec<u8>,
}

impl Batch {
    /// An empty batch with room for this many features.
    pub fn with_room(features: usize) -> Self {
        Self { features: Vec::with_capacity(features), ..Self::default() }
    }

    /// Adds an example. An empty id is none.
    #[inline]
    pub fn push(&mut self, example: Example, id: &[u8], features: &[Feature]) {
        let span = |start: usize, length: usize| start..start + length;
        self.spans
            .push([span(self.features.len(), features.len()), span(self.ids.len(), id.len())]);
        self.examples.push(example);
        self.features.extend_from_slice(features);
        self.ids.extend_from_slice(id);
    }

    /// Whether it is time to pass the batch on. Interactions can make a small block's examples huge.
    #[inline]
    pub fn is_full(&self) -> bool {
        self.features.len() >= 1 << 16
    }

    /// The features of an example.
    #[inline]
    pub fn features(&self, at: usize) -> &[Feature] {
        &self.features[self.spans[at][0].clone()]
    }

    /// The id of an example.
    #[inline]
    pub fn id(&self, at: usize) -> &[u8] {
        &self.ids[self.spans[at][1].clone()]
    }

    /// Has `model` fetch what the examples after this one need.
    #[inline]
    pub fn expect_after(&self, at: usize, model: &Model) {
        if at + 2 < self.examples.len() {
            model.expect(self.features(at + 1), self.features(at + 2));
        }
    }

    /// Empties the batch and keeps its buffers.
    pub fn clear(&mut self) {
        self.examples.clear();
        self.moments.clear();
        self.spans.clear();
        self.features.clear();
        self.ids.clear();
    }
}
