//! Long work: a progress bar, and a stop that leaves no drafts of files behind.

use std::io::IsTerminal;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::{Duration, Instant};

use belated_tables::Workers;
use indicatif::{ProgressBar, ProgressStyle};
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::{flag, low_level};

const QUIET_START: Duration = Duration::from_millis(500);
const REFRESH: Duration = Duration::from_millis(100);
/// How long work has to notice that it was cancelled. It may be waiting on a pipe.
const GRACE: Duration = Duration::from_secs(2);

/// Does `work`, showing the progress of `workers` on a terminal once it has taken a while.
///
/// A signal cancels the work, which then drops its drafts, and only then ends the process.
pub fn with_progress<T>(workers: &Workers, work: impl FnOnce() -> T) -> T {
    let is_watched = std::io::stderr().is_terminal();
    let signals = &Signals::hold(is_watched);
    std::thread::scope(|scope| {
        let (_working, finished) = channel::<()>();
        scope.spawn(move || {
            let still_working =
                |wait| finished.recv_timeout(wait) == Err(RecvTimeoutError::Timeout);
            let (started, mut bar) = (Instant::now(), None);
            while still_working(REFRESH) && signals.caught().is_none() {
                if is_watched && started.elapsed() >= QUIET_START {
                    let (bar, progress) = (bar.get_or_insert_with(new_bar), workers.progress());
                    bar.set_length(progress.total.max(1));
                    bar.set_position(progress.done.min(progress.total));
                    bar.set_message(progress.stage);
                }
            }
            bar.inspect(ProgressBar::finish_and_clear);
            if signals.caught().is_some() {
                workers.cancel();
                still_working(GRACE);
            }
            signals.release();
        });
        work()
    })
}

fn new_bar() -> ProgressBar {
    let style = ProgressStyle::with_template("{spinner} {msg:10} {bar:40} {percent:>3}% {elapsed}");
    ProgressBar::new(1).with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
}

/// The signals that would end the process, held back.
#[derive(Default)]
struct Signals {
    caught: Arc<AtomicUsize>,
    is_released: Arc<AtomicBool>,
}

impl Signals {
    /// Ctrl-C is held only at a terminal: a job in the background may have been told to ignore it.
    fn hold(is_watched: bool) -> Self {
        let held = Self::default();
        for signal in [SIGTERM].into_iter().chain(is_watched.then_some(SIGINT)) {
            // A signal that cannot be held just ends the process at once.
            let _ = flag::register_conditional_default(signal, held.is_released.clone())
                .and_then(|_| flag::register_usize(signal, held.caught.clone(), signal as usize));
        }
        held
    }

    fn caught(&self) -> Option<i32> {
        Some(self.caught.load(Relaxed) as i32).filter(|&signal| signal != 0)
    }

    /// Ends the process if a signal was caught, and lets any later one do so.
    fn release(&self) {
        self.is_released.store(true, Relaxed);
        let _ = self.caught().map(low_level::emulate_default_handler);
    }
}
