//! Guards against a command line that would overwrite its own files.

use std::path::{Path, PathBuf};

use crate::format::is_standard_stream;
use crate::{Error, Result};

/// Refuses an output that is also an input or another output, and two inputs from one pipe.
pub fn refuse_overlap<'a>(
    inputs: impl IntoIterator<Item = &'a Path>,
    outputs: impl IntoIterator<Item = &'a Path>,
) -> Result<()> {
    let (piped, files): (Vec<_>, Vec<_>) =
        inputs.into_iter().partition(|path| is_standard_stream(path));
    if piped.len() > 1 {
        return Err(Error::Usage("only one input can come from standard input".to_owned()));
    }
    let mut taken: Vec<PathBuf> = files.into_iter().map(identity).collect();
    // A device such as /dev/null loses nothing.
    for path in outputs.into_iter().filter(|path| path.is_file() || !path.exists()) {
        if taken.contains(&identity(path)) {
            let path = path.display();
            return Err(Error::Usage(format!(
                "{path} is named twice, and would be overwritten; choose another name"
            )));
        }
        taken.push(identity(path));
    }
    Ok(())
}

fn identity(path: &Path) -> PathBuf {
    path.canonicalize().or_else(|_| std::path::absolute(path)).unwrap_or_else(|_| path.to_owned())
}
