//! A stream as bytes: a title, a version, a checksum and the postcard encoding.

use std::fs::{File, TryLockError};
use std::io::{ErrorKind, Read, Write};
use std::path::Path;

use belated_tables::write::Staged;
use belated_tables::{Error, Result};
use xxhash_rust::xxh3::xxh3_64;

use super::Stream;

const TITLE: &[u8] = b"belated linear model\n";
const VERSION: u8 = 1;

impl Stream {
    /// Everything that a later run needs to go on exactly.
    pub fn to_bytes(&mut self) -> Result<Vec<u8>> {
        self.model.shrink();
        let body = postcard::to_stdvec(self).map_err(|error| Error::State(error.to_string()))?;
        Ok([TITLE, &[VERSION], &xxh3_64(&body).to_le_bytes(), &body].concat())
    }

    /// Reads what [`to_bytes`](Self::to_bytes) wrote. Errors call it `name`.
    pub fn from_bytes(bytes: &[u8], name: &str) -> Result<Self> {
        let refuse = |problem: &str| Error::State(format!("{name} {problem}"));
        let damaged = || refuse("is damaged; restore it from a copy, or start anew without it");
        let Some([version, rest @ ..]) = bytes.strip_prefix(TITLE) else {
            return Err(refuse("is not the state of a linear model; name another file"));
        };
        if *version != VERSION {
            return Err(refuse("was saved by a later version of belated; upgrade"));
        }
        let checked =
            rest.split_first_chunk().filter(|it| u64::from_le_bytes(*it.0) == xxh3_64(it.1));
        let mut stream: Self =
            postcard::from_bytes(checked.ok_or_else(damaged)?.1).map_err(|_| damaged())?;
        let waiting = stream.waiting.values().map(|it| (&it.id, it.ticket));
        let pending = waiting.chain(stream.arrivals.iter().map(|it| (&it.id, it.ticket)));
        let named = pending.filter(|(id, _)| !id.is_empty());
        stream.rounds = named.map(|(id, ticket)| (id.clone(), ticket.round())).collect();
        Ok(stream)
    }

    /// Writes the state to a file that takes its place only when committed.
    pub fn stage(&mut self, file: &mut Staged) -> Result<()> {
        file.write_all(&self.to_bytes()?).map_err(Error::io(file.path().display()))
    }

    /// Reads a state file, if there is one. Other runs are kept from it until the handle is dropped.
    pub fn load(path: &Path) -> Result<Option<(Self, File)>> {
        let name = path.display().to_string();
        let mut file = match File::open(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            opened => opened.map_err(Error::io(&name))?,
        };
        if let Err(TryLockError::WouldBlock) = file.try_lock() {
            return Err(Error::State(format!(
                "{name} is in use by another run; wait for it to end"
            )));
        }
        let mut bytes = Vec::new();
        (&mut file).take(TITLE.len() as u64).read_to_end(&mut bytes).map_err(Error::io(&name))?;
        if bytes.is_empty() {
            return Ok(None);
        }
        if bytes == TITLE {
            file.read_to_end(&mut bytes).map_err(Error::io(&name))?;
        }
        Ok(Some((Self::from_bytes(&bytes, &name)?, file)))
    }
}
