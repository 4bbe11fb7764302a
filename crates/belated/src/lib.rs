//! Online learning and forecast combination when the truth arrives late, with a proved regret
//! bound beside every result.
//!
//! **A delay is a bad hint.** A learner that has not yet seen some gradients plays exactly like an
//! optimistic learner that was given a poor guess of them. So there is one learner per family in
//! [`optimistic`], built from a [`geometry`] and a [`Tuning`] rule, and one reduction that puts any
//! of them under delay.
//!
//! - [`Learner`] learns from gradients. A [`Recipe`] builds one by name.

mod choice;
mod delay;
mod discount;
mod error;
pub mod geometry;
mod guess;
mod hint;
mod kernel;
mod learner;
pub mod linear;
pub mod optimistic;
mod outstanding;
mod recipe;
mod replay;
pub mod simulate;
pub mod theory;
mod tuning;

pub use delay::Certificate;
pub use error::{Error, MAX_DIM, MAX_GRADIENT, Result};
pub use guess::{Guess, Hinted};
pub use hint::Hint;
pub use kernel::huber;
pub use learner::{Context, Learner};
pub use outstanding::Ticket;
pub use recipe::{Algorithm, Recipe, Schedule, Shape};
pub use replay::{Checkpoint, Delay, Replay, ReplayOptions, replay};
pub use tuning::{History, Rule, Tuning};
