//! Tables of forecasts in, combined forecasts out.
//!
//! Data flows one way: [`read`] a [`Table`], validate it, order its events in time, learn, and
//! [`write`](mod@write) the result.

mod combine;
mod driver;
pub mod error;
pub mod format;
mod habits;
pub mod hub;
pub mod input;
mod loss;
pub mod number;
mod options;
pub mod outcome;
pub mod paths;
mod plan;
pub mod read;
pub mod report;
pub mod simulation;
pub mod spread;
pub mod state;
mod table;
pub mod time;
mod workers;
pub mod write;

pub use combine::combine;
pub use driver::{Counts, SeriesCertificate, SeriesResult};
pub use error::{Error, Place, Result};
pub use habits::Habits;
pub use loss::{CustomLoss, JobLoss};
pub use options::{AS_OF, Options};
pub use outcome::{Outcome, Summary};
pub use plan::Plan;
pub use state::{Batch, Combiner};
pub use table::{MAX_ROWS, Table, is_index_leftover, same_name};
pub use workers::{Progress, Workers};
