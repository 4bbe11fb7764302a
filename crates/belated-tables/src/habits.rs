//! What the parts of one file have shown of how it is spelled.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, OnceLock};

use crate::number::Decimal;

/// Shared by the tables that a file is read as, so that what one settles holds for the later ones.
#[derive(Debug, Default)]
pub struct Habits {
    pub(crate) decimal: OnceLock<Decimal>,
    date_formats: Mutex<HashMap<String, &'static str>>,
}

impl Habits {
    /// The decimal mark, once a cell has shown it.
    pub fn decimal(&self) -> Option<Decimal> {
        self.decimal.get().copied()
    }

    /// The format of each column's dates, where only one has fitted.
    pub(crate) fn date_formats(&self) -> MutexGuard<'_, HashMap<String, &'static str>> {
        self.date_formats.lock().unwrap_or_else(|poisoned| poisoned.into_inner())
    }
}
