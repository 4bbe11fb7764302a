//! Online learning and forecast combination when the truth arrives late, with a proved regret
//! bound beside every result.
//!
//! **A delay is a bad hint.** A learner that has not yet seen some gradients plays exactly like an
//! optimistic learner that was given a poor guess of them. So there is one learner per family in
//! [`optimistic`], built from a [`geometry`] and a [`Tuning`] rule, and one reduction that puts any
//! of them under delay.
//!
//! - [`ensemble::Ensemble`] combines forecasts under a [`Loss`].
//! - [`Learner`] learns from gradients. A [`Recipe`] builds one by name, and [`replay()`] runs it on
//!   a whole array.
//! - [`theory`] has the theorems as functions of a run, and [`simulate`] the experiments.
//!
//! ```
//! use belated::Recipe;
//!
//! let mut learner = Recipe::parse("adahedged:hint=learned", 3)?.build()?;
//! let (monday, weights) = learner.play();
//! assert_eq!(weights, [1.0 / 3.0; 3]);
//! let (tuesday, _) = learner.play();
//!
//! // Each expert's loss comes later, in any order, or never.
//! learner.feedback(tuesday, &[0.9, 0.1, 0.5])?;
//! learner.feedback(monday, &[0.8, 0.3, 0.4])?;
//!
//! let certificate = learner.certificate();
//! assert_eq!(certificate.comparator, [0.0, 1.0, 0.0]);
//! assert!(Some(certificate.regret) <= certificate.bound);
//! # Ok::<(), belated::Error>(())
//! ```

mod choice;
mod delay;
mod discount;
pub mod ensemble;
mod error;
pub mod geometry;
mod guess;
pub mod hindsight;
mod hint;
mod kernel;
mod learner;
pub mod linear;
mod loss;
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
pub use loss::{Curve, ErrorShape, Loss, StandardLoss};
pub use outstanding::Ticket;
pub use recipe::{Algorithm, Recipe, Schedule, Shape};
pub use replay::{Checkpoint, Delay, Replay, ReplayOptions, replay, replay_watched};
pub use tuning::{History, Rule, Tuning};
