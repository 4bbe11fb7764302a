//! The module `belated._native`. It only converts: defaults, checks and arithmetic are the other
//! crates'. `python/belated/_native.pyi` declares what is exported here.

mod arrays;
mod combine;
mod errors;
mod hub;
mod interchange;
mod keywords;
mod learner;
mod linear;
mod live;
mod loss;
mod replay;
mod report;
mod simulate;
mod spread;
mod table;
mod theory;
mod watch;

use std::ffi::OsString;
use std::io::Write;

use pyo3::prelude::*;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Runs the command line `args`, whose first is the program's name, and returns the exit status.
#[pyfunction]
fn run_command(py: Python, args: Vec<OsString>) -> u8 {
    py.detach(|| {
        let status = belated_cli::run(args);
        // Only a Rust program's own exit flushes this stream.
        if std::io::stdout().flush().is_err() { status.max(1) } else { status }
    })
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::combine::{Options, Outcome, combine};
    #[pymodule_export]
    use super::hub::{Hub, hub};
    #[pymodule_export]
    use super::learner::{Certificate, Learner, Ticket};
    #[pymodule_export]
    use super::linear::Linear;
    #[pymodule_export]
    use super::live::Combiner;
    #[pymodule_export]
    use super::replay::{delays, replay};
    #[pymodule_export]
    use super::report::Report;
    #[pymodule_export]
    use super::run_command;
    #[pymodule_export]
    use super::simulate::{Simulated, simulate};
    #[pymodule_export]
    use super::spread::Spread;
    #[pymodule_export]
    use super::table::{Column, Table};
    #[pymodule_export]
    use super::theory::{Geometry, exact_hints, hints_for_delay, huber, regret};

    #[pymodule_export]
    #[allow(non_upper_case_globals)]
    const __version__: &str = env!("CARGO_PKG_VERSION");
}
