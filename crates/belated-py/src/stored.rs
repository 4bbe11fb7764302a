//! The bytes of a pickle: a kind, a version, a checksum and the state.

use pyo3::prelude::*;
use pyo3::types::PyBytes;
use serde::Serialize;
use serde::de::DeserializeOwned;
use xxhash_rust::xxh3::xxh3_64;

use crate::errors::{Result, StateError};

/// What one class stores. Any change to the layout of its state needs a new version.
pub struct Format {
    /// The class, such as "belated.Learner".
    pub kind: &'static str,
    pub version: u32,
}

impl Format {
    pub fn write<'py>(
        &self,
        py: Python<'py>,
        state: &impl Serialize,
    ) -> Result<Bound<'py, PyBytes>> {
        let body = postcard::to_stdvec(state).map_err(|it| StateError::new_err(it.to_string()))?;
        let (version, checksum) = (self.version.to_le_bytes(), xxh3_64(&body).to_le_bytes());
        Ok(PyBytes::new(py, &[self.kind.as_bytes(), &version, &checksum, &body].concat()))
    }

    pub fn read<T: DeserializeOwned>(&self, bytes: &[u8]) -> Result<T> {
        let Self { kind, version } = *self;
        let header = bytes.strip_prefix(kind.as_bytes()).and_then(<[u8]>::split_first_chunk);
        let Some((&found, rest)) = header else {
            return Err(StateError::new_err(format!("these bytes are not a saved {kind}")).into());
        };
        let found = u32::from_le_bytes(found);
        if found != version {
            return Err(StateError::new_err(format!(
                "this {kind} was saved in format {found}, and this release reads format {version}; \
                 load it with the release that saved it"
            ))
            .into());
        }
        let intact =
            rest.split_first_chunk().filter(|(sum, body)| xxh3_64(body).to_le_bytes() == **sum);
        let damaged =
            || StateError::new_err(format!("this saved {kind} is damaged; restore a copy"));
        Ok(intact.and_then(|(_, body)| postcard::from_bytes(body).ok()).ok_or_else(damaged)?)
    }
}
