//! An output file that replaces its target only when the whole job has succeeded.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::format::is_standard_stream;
use crate::{Error, Result};

/// Output on its way to a path. Dropped without [`commit`](Self::commit), it leaves nothing behind.
#[derive(Debug)]
pub struct Staged {
    path: PathBuf,
    sink: Sink,
}

#[derive(Debug)]
enum Sink {
    Stdout(io::Stdout),
    /// A device or a pipe, which cannot be replaced.
    Direct(File),
    /// A file beside the target, and the target with its links followed.
    Beside(NamedTempFile, PathBuf),
}

impl Staged {
    /// Opens the output; `-` is standard output.
    pub fn create(path: &Path) -> Result<Self> {
        let sink = Sink::open(path).map_err(Error::io(path.display()))?;
        Ok(Self { path: path.to_owned(), sink })
    }

    /// Where the output is going.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Waits until what was written is on the disk, so that a power cut cannot leave an empty file.
    pub fn sync(&self) -> io::Result<()> {
        if let Sink::Beside(file, _) = &self.sink { file.as_file().sync_all() } else { Ok(()) }
    }

    /// Puts the finished file in its place.
    pub fn commit(mut self) -> Result<()> {
        let failed = Error::io(self.path.display().to_string());
        match self.sink {
            Sink::Beside(file, target) => {
                file.persist(target).map(drop).map_err(|e| failed(e.error))
            }
            _ => self.flush().map_err(failed),
        }
    }

    fn writer(&mut self) -> &mut dyn Write {
        match &mut self.sink {
            Sink::Stdout(stdout) => stdout,
            Sink::Direct(file) => file,
            Sink::Beside(file, _) => file.as_file_mut(),
        }
    }
}

impl Sink {
    fn open(path: &Path) -> io::Result<Self> {
        if is_standard_stream(path) {
            return Ok(Self::Stdout(io::stdout()));
        }
        let existing = path.metadata().ok();
        if existing.as_ref().is_some_and(|it| !it.is_file()) {
            return File::create(path).map(Self::Direct);
        }
        let target = path.canonicalize().or_else(|_| std::path::absolute(path))?;
        // `File::create_new` gives the usual permissions, where `tempfile` would give private ones.
        let folder = target.parent().unwrap_or(&target);
        let file = tempfile::Builder::new()
            .prefix(".belated-")
            .make_in(folder, |at| File::create_new(at))?;
        if let Some(existing) = existing {
            file.as_file().set_permissions(existing.permissions())?;
        }
        Ok(Self::Beside(file, target))
    }
}

impl Write for Staged {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.writer().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer().flush()
    }
}
