//! Saved values as bytes: a title, a version, a checksum and the postcard encoding.

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::{Error, Result};

/// One kind of saved value, in one version of its format.
#[derive(Clone, Copy, Debug)]
pub struct Envelope {
    /// The bytes that it starts with.
    pub title: &'static [u8],
    /// The version that is written, and the only one that is read.
    pub version: u8,
    /// What such a value is the state of, such as "a linear model".
    pub owner: &'static str,
}

impl Envelope {
    /// Encodes a value.
    pub fn seal(self, value: &impl Serialize) -> Result<Vec<u8>> {
        let head = [self.title, &[self.version], &[0; 8]].concat();
        let body = head.len();
        let mut bytes =
            postcard::to_extend(value, head).map_err(|error| Error::State(error.to_string()))?;
        let checksum = xxh3_64(&bytes[body..]);
        bytes[body - 8..body].copy_from_slice(&checksum.to_le_bytes());
        Ok(bytes)
    }

    /// Decodes what [`seal`](Self::seal) wrote. Errors call it `name`.
    pub fn open<'a, T: Deserialize<'a>>(self, bytes: &'a [u8], name: &str) -> Result<T> {
        let Some([version, rest @ ..]) = bytes.strip_prefix(self.title) else {
            return Err(self.foreign(name));
        };
        self.check_version((*version).into(), name)?;
        let whole =
            rest.split_first_chunk().filter(|it| u64::from_le_bytes(*it.0) == xxh3_64(it.1));
        whole.and_then(|(_, body)| postcard::from_bytes(body).ok()).ok_or_else(|| damaged(name))
    }

    pub(super) fn foreign(self, name: &str) -> Error {
        Error::State(format!("{name} is not the state of {}; name another file", self.owner))
    }

    pub(super) fn check_version(self, version: i64, name: &str) -> Result<()> {
        match version.cmp(&self.version.into()) {
            std::cmp::Ordering::Equal => Ok(()),
            std::cmp::Ordering::Less => Err(damaged(name)),
            std::cmp::Ordering::Greater => Err(Error::State(format!(
                "{name} was saved by a later version of belated; upgrade"
            ))),
        }
    }
}

pub(super) fn damaged(name: &str) -> Error {
    Error::State(format!("{name} is damaged; restore it from a copy, or start anew without it"))
}
