//! A stream as bytes: a title, a version, a checksum and the postcard encoding.

use std::fs::{File, TryLockError};
use std::io::{ErrorKind, Read, Write};
use std::path::Path;

use belated_tables::state::Envelope;
use belated_tables::write::Staged;
use belated_tables::{Error, Result};

use super::Stream;

const TITLE: &[u8] = b"belated linear model\n";
const ENVELOPE: Envelope = Envelope { title: TITLE, version: 1, owner: "a linear model" };

impl Stream {
    /// Everything that a later run needs to go on exactly.
    pub fn to_bytes(&mut self) -> Result<Vec<u8>> {
        self.model.shrink();
        ENVELOPE.seal(self)
    }

    /// Reads what [`to_bytes`](Self::to_bytes) wrote. Errors call it `name`.
    pub fn from_bytes(bytes: &[u8], name: &str) -> Result<Self> {
        let mut stream: Self = ENVELOPE.open(bytes, name)?;
        let ids = stream.arrivals.iter().map(|arrival| &arrival.id);
        stream.booked = ids.filter(|id| !id.is_empty()).cloned().collect();
        stream.unnamed.index();
        Ok(stream)
    }

    /// Writes the state to a file that takes its place only when committed.
    pub fn stage(&mut self, file: &mut Staged) -> Result<()> {
        file.write_all(&self.to_bytes()?)
            .and_then(|()| file.sync())
            .map_err(Error::io(file.path().display()))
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
