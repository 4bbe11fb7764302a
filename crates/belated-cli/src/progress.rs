//! A progress bar for long work.

use std::io::IsTerminal;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use belated_tables::Workers;
use indicatif::{ProgressBar, ProgressStyle};

const QUIET_START: Duration = Duration::from_millis(500);
const REFRESH: Duration = Duration::from_millis(100);

/// Does `work`, showing the progress of `workers` on a terminal once it has taken a while.
pub fn with_progress<T>(workers: &Workers, work: impl FnOnce() -> T) -> T {
    if !std::io::stderr().is_terminal() {
        return work();
    }
    std::thread::scope(|scope| {
        let (_working, finished) = channel::<()>();
        scope.spawn(move || {
            let still_working =
                |wait| finished.recv_timeout(wait) == Err(RecvTimeoutError::Timeout);
            if !still_working(QUIET_START) {
                return;
            }
            let style =
                ProgressStyle::with_template("{spinner} {msg:10} {bar:40} {percent:>3}% {elapsed}");
            let bar = ProgressBar::new(1)
                .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
            while still_working(REFRESH) {
                let progress = workers.progress();
                bar.set_length(progress.total.max(1));
                bar.set_position(progress.done.min(progress.total));
                bar.set_message(progress.stage);
            }
            bar.finish_and_clear();
        });
        work()
    })
}
