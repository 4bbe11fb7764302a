//! Tables of forecasts in, combined forecasts out.
//!
//! Data flows one way: [`read`] a [`Table`], validate it, order its events in time, learn, and
//! [`write`](mod@write) the result.

pub mod error;
pub mod format;
pub mod number;
pub mod read;
mod table;
pub mod time;
mod workers;
pub mod write;

pub use error::{Error, Place, Result};
pub use table::{MAX_ROWS, Table, same_name};
pub use workers::{Progress, Workers};
