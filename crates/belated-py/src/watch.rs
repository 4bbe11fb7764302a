//! Long work, with the interpreter free: it shows its progress, and Ctrl-C stops it.

use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::{Duration, Instant};

use belated_tables::{Progress, Workers};
use pyo3::prelude::*;

use crate::errors::{Raised, Result};

const QUIET_START: Duration = Duration::from_millis(500);
/// How often signals are looked at, and progress is shown.
pub const REFRESH: Duration = Duration::from_millis(100);
/// Work on fewer cells is over before anyone could interrupt it, and is spared a thread's start.
pub const WORTH_WATCHING: usize = 200_000;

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
    let display = py.import("belated._progress")?.call_method1("Display", (progress,))?.unbind();
    let started = Instant::now();
    let look = |py: Python| {
        py.check_signals()?;
        if started.elapsed() >= QUIET_START {
            let Progress { stage, done, total } = workers.progress();
            display.call_method1(py, "show", (stage, done.min(total), total))?;
        }
        Ok(())
    };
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
                looked = Python::try_attach(look).unwrap_or(Ok(()));
            }
            if looked.is_err() {
                workers.cancel();
            }
            let done = worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
            looked.map(|()| done)
        })
    });
    display.call_method0(py, "close")?;
    done?.map_err(Into::into)
}
