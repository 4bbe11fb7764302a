//! Joining labels to predictions, in the order of time.

mod arrivals;
mod matcher;
mod runs;
mod state;
mod unnamed;
mod waiting;

use belated::linear::{Feature, Model, Settings};
use belated_tables::time::Clock;
use belated_tables::{Error, Result};
use serde::{Deserialize, Serialize};

pub(crate) use matcher::{Matcher, Tally};
pub(crate) use runs::{Opening, Runs};

use crate::read::Columns;
use crate::{Example, Moments};
use arrivals::{Arrival, Arrivals};
use unnamed::Unnamed;
use waiting::{Waiter, Waiting};

/// Without a window, the oldest example expires once more than this many await a label by id.
const MAX_WAITING: usize = 1_000_000;

/// The most bytes in the id of an example that is kept under it.
pub const MAX_ID: usize = 10_000;
pub(crate) const LONG_ID: &str = "the id is over 10,000 bytes long; give a shorter one";

/// When labels arrive, where their times are not given, and how long they are awaited.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Timing {
    /// A label arrives after this many further examples.
    pub delay: Option<u32>,
    /// How long a label is awaited.
    pub window: Option<Window>,
}

/// How long a label is awaited, and what follows.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Window {
    /// A number of further examples; or where examples have times, a length such as `7d`.
    pub length: String,
    /// Whether the example then counts as labelled 0, rather than expires. Labels that come sooner
    /// then wait for the window too: else the model would see only the positives of anything new.
    pub negative: bool,
}

/// What has become of a stream's examples.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counts {
    /// All that were predicted.
    pub examples: u64,
    /// Those that were learned from, the next included.
    pub labelled: u64,
    /// Those that counted as negative when their window closed.
    pub assumed_negative: u64,
    /// Those whose label was given up on.
    pub expired: u64,
    /// Those for which no label could come, for want of an id or a time.
    pub unlabelled: u64,
}

/// What became of a label or an id that was not taken. Nothing has changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Refusal {
    Unknown,
    Repeated,
    TooLate,
    TooEarly,
}

/// A linear model, and the examples that await their labels.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Stream {
    model: Model,
    timing: Timing,
    /// How tables are read for this model.
    pub columns: Columns,
    /// What the times mean; `None` where the n-th example, from 0, has the time n.
    clock: Option<Clock>,
    /// The time of the latest example.
    now: i64,
    /// The latest time at which any label given so far is known.
    labels_until: i64,
    counts: Counts,
    /// The examples whose labels are at hand, but not yet due.
    arrivals: Arrivals,
    /// The ids among them.
    #[serde(skip)]
    booked: foldhash::HashSet<Box<[u8]>>,
    #[serde(with = "waiting")]
    waiting: Waiting,
    unnamed: Unnamed,
    pub(crate) runs: Runs,
}

impl Stream {
    /// A stream that has seen nothing.
    pub fn new(settings: Settings, timing: Timing) -> Result<Self> {
        Ok(Self {
            model: Model::new(settings)?,
            timing,
            columns: Columns::default(),
            clock: None,
            now: i64::MIN,
            labels_until: i64::MIN,
            counts: Counts::default(),
            arrivals: Arrivals::default(),
            booked: Default::default(),
            waiting: Waiting::default(),
            unnamed: Unnamed::default(),
            runs: Runs::default(),
        })
    }

    /// The model.
    pub fn model(&self) -> &Model {
        &self.model
    }

    /// The rules of time.
    pub fn timing(&self) -> &Timing {
        &self.timing
    }

    /// What has become of the examples.
    pub fn counts(&self) -> Counts {
        self.counts
    }

    /// How many examples have not yet been learned from or given up on.
    pub fn pending(&self) -> usize {
        self.waiting.len() + self.arrivals.len()
    }

    /// Whether an example with this id is pending.
    #[inline]
    pub fn is_pending(&self, id: &[u8]) -> bool {
        self.waiting.contains_key(id) || self.booked.contains(id)
    }

    /// Whether an example with this id waits, and does not say when its label is known.
    pub(crate) fn waits_without_time(&self, id: &[u8]) -> bool {
        self.waiting.get(id).is_some_and(|waiter| waiter.moments.known.is_none())
    }

    pub(crate) fn clock(&self) -> Option<Clock> {
        self.clock
    }

    /// Fixes what times mean, with the first example.
    pub(crate) fn set_clock(&mut self, clock: Option<Clock>) -> std::result::Result<(), String> {
        if self.counts.examples > 0 && clock != self.clock {
            let [now, before] =
                [clock, self.clock].map(|it| it.map_or("no times", Clock::describe));
            return Err(format!("has {now}, but the examples before had {before}; use one kind"));
        }
        self.clock = clock;
        Ok(())
    }

    /// The moments of the next example, where time is counted in examples.
    #[inline]
    pub fn next_moments(&self) -> Result<Moments> {
        if self.clock.is_some() {
            return Err(Error::State("this model's examples have times, so new ones need them too; give them to belated learn".to_owned()));
        }
        let asked = self.counts.examples as i64;
        let after = |examples: u32| asked + i64::from(examples) + 1;
        let window = self.timing.window.as_ref().map(|Window { length, .. }| {
            length.trim().parse().map(after).map_err(|_| {
                Error::Usage(format!(
                    "the window is {length:?}, but the examples have no times, so it must be a \
                     number of examples"
                ))
            })
        });
        Ok(Moments { asked, known: self.timing.delay.map(after), deadline: window.transpose()? })
    }

    /// Learns from the labels that are due by `now`, and closes the windows that end by then.
    #[inline]
    pub fn advance(&mut self, now: i64) -> Result<()> {
        loop {
            let closing = self.waiting.front().and_then(|(_, it)| it.moments.deadline);
            let closing = closing.filter(|&deadline| deadline <= now);
            if let Some(arrival) = self.arrivals.pop(closing.unwrap_or(now)) {
                self.model.learn(arrival.ticket, arrival.label, arrival.weight)?;
                self.counts.labelled += 1;
                if !arrival.id.is_empty() {
                    self.booked.remove(&arrival.id);
                }
                if let Some(next) = self.arrivals.likely_next() {
                    self.model.expect_label(next.ticket);
                }
            } else if closing.is_some() {
                self.close_oldest()?;
            } else {
                return Ok(());
            }
        }
    }

    /// Whether every example is learned from when its window closes, and no sooner.
    #[inline]
    pub(crate) fn holds_labels(&self) -> bool {
        self.timing.window.as_ref().is_some_and(|window| window.negative)
    }

    fn close_oldest(&mut self) -> Result<()> {
        let Some((_, oldest)) = self.waiting.pop_front() else { return Ok(()) };
        if self.holds_labels() {
            self.counts.labelled += 1;
            self.counts.assumed_negative += u64::from(oldest.label.is_none());
            let label = oldest.label.unwrap_or(0.0);
            return Ok(self.model.learn(oldest.ticket, label, oldest.weight)?);
        }
        self.counts.expired += 1;
        Ok(self.model.forget(oldest.ticket)?)
    }

    /// Predicts at `moments.asked`, once all that is due by then has been learned. The example is
    /// then held for its own label, or for one under `id` unless that is empty.
    ///
    /// Gives `None`, and takes no note of the example, if one with this id is still pending.
    #[inline]
    pub fn predict(
        &mut self,
        features: &[Feature],
        example: &Example,
        id: &[u8],
        moments: Moments,
    ) -> Result<Option<f64>> {
        let Example { label, weight, offset, .. } = *example;
        self.model.settings().label(label.unwrap_or(0.0), weight)?;
        if id.len() > MAX_ID {
            return Err(Error::Usage(LONG_ID.to_owned()));
        }
        if let (Some(clock), true) = (self.clock, moments.asked < self.now) {
            return Err(Error::Usage(format!(
                "the cutoff {} is before the previous example's, {}, whose model may know too much; \
                 sort the examples by cutoff, and give each only once",
                clock.show(moments.asked),
                clock.show(self.now)
            )));
        }
        self.advance(moments.asked)?;
        if !id.is_empty() && self.is_pending(id) {
            return Ok(None);
        }
        let (ticket, prediction) = self.model.predict(features, offset)?;
        self.now = moments.asked;
        self.counts.examples += 1;
        let in_time = |due: &i64| moments.deadline.is_none_or(|deadline| *due <= deadline);
        let own = label.zip(moments.known.filter(in_time));
        self.labels_until = own.map_or(self.labels_until, |(_, due)| due.max(self.labels_until));
        if let Some((label, due)) = own.filter(|_| !self.holds_labels()) {
            self.schedule(Arrival { due, ticket, label, weight, id: id.into() });
        } else if !id.is_empty() || moments.deadline.is_some() {
            let waiter = Waiter { ticket, weight, moments, label: own.map(|(label, _)| label) };
            self.waiting.insert(waiting::key(id, ticket), waiter);
            if moments.deadline.is_none() && self.waiting.len() > MAX_WAITING {
                self.close_oldest()?;
            }
        } else {
            self.counts.unlabelled += 1;
            self.model.forget(ticket)?;
        }
        Ok(Some(prediction))
    }

    #[inline]
    fn schedule(&mut self, arrival: Arrival) {
        if !arrival.id.is_empty() {
            self.booked.insert(arrival.id.clone());
        }
        self.arrivals.push(arrival);
    }

    /// Predicts for an example that the stream takes no note of.
    pub fn peek(&mut self, features: &[Feature], offset: f64) -> Result<f64> {
        Ok(self.model.peek(features, offset)?)
    }

    /// Takes the label of a waiting example as known now, or with `None` gives up on it. `weight`
    /// multiplies the example's own. False if no example waits for a label under this id.
    pub fn label(&mut self, id: &[u8], label: Option<f64>, weight: f64) -> Result<bool> {
        let holds = self.holds_labels();
        let Some(waiter) = self.waiting.get_mut(id).filter(|it| it.label.is_none()) else {
            return Ok(false);
        };
        let weight = weight * waiter.weight;
        match label {
            Some(label) if holds => {
                self.model.settings().label(label, weight)?;
                (waiter.label, waiter.weight) = (Some(label), weight);
                return Ok(true);
            }
            Some(label) => self.model.learn(waiter.ticket, label, weight)?,
            None => self.model.forget(waiter.ticket)?,
        }
        *if label.is_some() { &mut self.counts.labelled } else { &mut self.counts.expired } += 1;
        self.waiting.remove(id);
        if let Some((_, oldest)) = self.waiting.front() {
            self.model.expect_label(oldest.ticket);
        }
        Ok(true)
    }

    /// Books a checked label for its `time`; without one, for when its example expects it, or else
    /// for just after the latest example.
    pub(crate) fn book(&mut self, id: &[u8], label: f64, time: Option<i64>) -> Option<Refusal> {
        let holds = self.holds_labels();
        let Some(Waiter { moments, label: held @ None, .. }) = self.waiting.get_mut(id) else {
            return Some(if self.is_pending(id) { Refusal::Repeated } else { Refusal::Unknown });
        };
        let just_after = self.now + i64::from(self.clock.is_none());
        let due = time.or(moments.known).unwrap_or(just_after);
        if due < moments.asked {
            return Some(Refusal::TooEarly);
        }
        if moments.deadline.is_some_and(|deadline| due > deadline) {
            return Some(Refusal::TooLate);
        }
        self.labels_until = due.max(self.labels_until);
        if holds {
            *held = Some(label);
        } else if let Some((id, Waiter { ticket, weight, .. })) = self.waiting.remove_entry(id) {
            self.schedule(Arrival { due, ticket, label, weight, id });
        }
        None
    }

    /// Lets time pass until every label at hand has arrived.
    pub fn drain(&mut self) -> Result<()> {
        self.advance(self.labels_until.max(self.now))
    }
}
