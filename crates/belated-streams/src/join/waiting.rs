//! The examples that wait for a label, or for their window to close.

use belated::Ticket;
use hashlink::LinkedHashMap;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::Moments;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Waiter {
    pub ticket: Ticket,
    pub weight: f64,
    pub moments: Moments,
    /// A label that has come, and is held until the window closes.
    pub label: Option<f64>,
}

/// By id, and in the order asked, which is also that of the deadlines.
pub(super) type Waiting = LinkedHashMap<Box<[u8]>, Waiter, foldhash::fast::RandomState>;

/// An example's id, or if it has none, a key that is neither a tag nor text.
#[inline]
pub(super) fn key(id: &[u8], ticket: Ticket) -> Box<[u8]> {
    match id {
        [] => [b"\n\xff", &ticket.round().to_le_bytes()[..]].concat().into(),
        _ => id.into(),
    }
}

pub(super) fn serialize<S: Serializer>(waiting: &Waiting, to: S) -> Result<S::Ok, S::Error> {
    to.collect_seq(waiting)
}

pub(super) fn deserialize<'a, D: Deserializer<'a>>(from: D) -> Result<Waiting, D::Error> {
    Vec::deserialize(from).map(Waiting::from_iter)
}
