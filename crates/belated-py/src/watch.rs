//! Long work, with the interpreter free: it shows its progress, and Ctrl-C stops it.

use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use belated_tables::{Progress, Workers};
use pyo3::prelude::*;

use crate::errors::{Raised, Result};

/// How often signals are looked at.
const REFRESH: Duration = Duration::from_millis(100);
/// Work on fewer cells is over before anyone could interrupt it, and is spared a thread's start.
pub const WORTH_WATCHING: usize = 30_000;

/// Does `work`, which covers about `cells` numbers and reports to `workers`. `progress` is the
/// caller's keyword of that name.
///
/// Python runs signal handlers on its own thread alone, so that one waits while another works.
pub fn watch<T: Send, E: Send + Into<Raised>>(
    progress: &Bound<PyAny>,
    workers: &Workers,
    cells: usize,
    work: impl FnOnce() -> std::result::Result<T, E> + Send,
) -> Result<T> {
    let py = progress.py();
    if cells < WORTH_WATCHING {
        return py.detach(work).map_err(Into::into);
    }
    let watcher = Watcher::new(progress)?;
    let done = py.detach(|| {
        std::thread::scope(|scope| {
            let (working, finished) = channel::<()>();
            let worker = std::thread::Builder::new().spawn_scoped(scope, move || {
                let _working = working;
                work()
            })?;
            let mut looked: PyResult<()> = Ok(());
            while looked.is_ok() && finished.recv_timeout(REFRESH) == Err(RecvTimeoutError::Timeout)
            {
                looked = Python::try_attach(|py| watcher.look(py, workers)).unwrap_or(Ok(()));
            }
            if looked.is_err() {
                workers.cancel();
            }
            let done = worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
            looked.map(|()| done)
        })
    });
    watcher.close(py)?;
    done?.map_err(Into::into)
}

/// The caller's view of a job: `belated._progress.Display`.
pub struct Watcher(Py<PyAny>);

impl Watcher {
    pub fn new(progress: &Bound<PyAny>) -> PyResult<Self> {
        let module = progress.py().import("belated._progress")?;
        Ok(Self(module.call_method1("Display", (progress,))?.unbind()))
    }

    /// Runs signal handlers and shows the progress. An error should end the job.
    pub fn look(&self, py: Python, workers: &Workers) -> PyResult<()> {
        py.check_signals()?;
        let Progress { stage, done, total } = workers.progress();
        self.0.call_method1(py, "show", (stage, done.min(total), total)).map(drop)
    }

    pub fn close(&self, py: Python) -> PyResult<()> {
        self.0.call_method0(py, "close").map(drop)
    }
}
