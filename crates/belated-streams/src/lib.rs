//! Streams of examples and late labels in, predictions out.
//!
//! Data flows one way: [`read`] turns a file into [`Batch`]es of hashed examples, and a [`Stream`]
//! predicts each, then holds it until its label is due. A [`Job`] runs both from files, on a
//! thread each.

mod batch;
mod job;
mod join;
pub mod read;
mod summary;

pub use batch::{Batch, Example, Moments};
pub use job::{Choices, Job};
pub use join::{Counts, MAX_ID, Stream, Timing, Window};
pub use summary::Summary;
