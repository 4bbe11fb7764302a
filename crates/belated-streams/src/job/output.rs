//! Predictions into a file, one a line.

use std::io::Write;
use std::path::Path;

use belated_tables::format::Format;
use belated_tables::write::{Staged, gzip};
use belated_tables::{Error, Result};

pub(super) struct Output {
    file: Staged,
    gzipped: bool,
    text: Vec<u8>,
}

impl Output {
    pub fn create(path: &Path) -> Result<Self> {
        let Format::Text { gzipped, .. } = Format::of(path) else {
            let path = path.display();
            return Err(Error::Usage(format!("{path}: predictions are lines of text; use .txt")));
        };
        Ok(Self { file: Staged::create(path)?, gzipped, text: Vec::new() })
    }

    #[inline]
    pub fn push(&mut self, prediction: f64) {
        self.text.extend_from_slice(zmij::Buffer::new().format(prediction).as_bytes());
        self.text.push(b'\n');
    }

    /// Passes on what has been pushed, so that a pipe's reader gets it now.
    pub fn flush(&mut self) -> Result<()> {
        let mut write = || {
            if self.gzipped {
                self.text = gzip(&self.text)?;
            }
            self.file.write_all(&self.text)?;
            self.text.clear();
            self.file.flush()
        };
        write().map_err(Error::io(self.file.path().display()))
    }

    pub fn commit(mut self) -> Result<()> {
        self.flush()?;
        self.file.commit()
    }
}
