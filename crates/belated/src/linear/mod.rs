//! Sparse linear and logistic regression with late labels.
//!
//! An [`Encoder`] hashes names into [`Feature`]s. A [`Model`] predicts from them now, and learns
//! when the label comes. Each feature has a one-dimensional learner that sees only the examples
//! containing it, so work follows the non-zeros and the certificates add.
//!
//! ```
//! use belated::linear::{Encoder, Loss, Model, Name, Settings};
//!
//! let mut model = Model::new(Settings { loss: Loss::Logistic, ..Settings::default() })?;
//! let mut encoder = Encoder::new(&[])?;
//! let mut visit = |page: &str| {
//!     encoder.clear();
//!     encoder.category(Name::new(b"page"), page.as_bytes());
//!     encoder.finish().map(<[_]>::to_vec)
//! };
//! let (basket, blog) = (visit("basket")?, visit("blog")?);
//!
//! let (first, _) = model.predict(&basket, 0.0)?;
//! let (second, _) = model.predict(&blog, 0.0)?;
//! model.learn(second, 0.0, 1.0)?;
//! model.learn(first, 1.0, 1.0)?;
//! assert!(model.peek(&basket, 0.0)? > model.peek(&blog, 0.0)?);
//!
//! let certificate = model.certificate();
//! assert!(Some(certificate.regret) <= certificate.bound);
//! # Ok::<(), belated::Error>(())
//! ```

pub mod coordinate;
mod features;
mod labels;
mod ladder;
mod loss;
mod mixer;
mod model;
mod plain;
mod prefetch;
mod settings;
mod slots;

pub use features::{Encoder, Feature, Interaction, MAX_FEATURES, Name};
pub use loss::Loss;
pub use model::{Certificate, MAX_PENDING, MAX_PENDING_FEATURES, Model, Score, Weights};
pub use settings::{MAX_LABEL, Method, Settings};
