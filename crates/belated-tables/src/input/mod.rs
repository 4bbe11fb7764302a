//! Tables checked and put in order: which column is what, which rows form a series, and when each
//! actual is known.

mod actuals;
mod band;
mod forecasts;
mod layout;
mod models;
mod order;
mod series;

pub use actuals::{Actual, Actuals};
pub use band::Band;
pub use forecasts::{BEFORE_ALL, Forecasts};
pub(crate) use layout::{Layout, clear_missing, missing};
pub use models::Models;
pub(crate) use series::SEPARATOR;
pub use series::SeriesIds;
