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
pub(crate) use band::models_and_bands;
pub use forecasts::{BEFORE_ALL, Forecasts};
pub use layout::clear_missing;
pub(crate) use layout::{Layout, missing, missing_id};
pub use models::Models;
pub(crate) use series::SEPARATOR;
pub use series::SeriesIds;
