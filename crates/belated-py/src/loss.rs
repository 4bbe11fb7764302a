//! A loss made of Python callables.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use belated::Loss;
use belated_tables::{CustomLoss, Workers};
use pyo3::prelude::*;

use crate::errors::{DataError, Result};
use crate::watch::Watcher;

/// Times the largest error of a forecast, a slope must still be a gradient that learners accept.
const MAX_SLOPE: f64 = 1e70;
const MAX_VALUE: f64 = 1e140;
const CALLS_BETWEEN_LOOKS: u32 = 256;

/// The fields of `belated.Loss`.
#[derive(FromPyObject)]
pub struct Callables {
    value: Py<PyAny>,
    slope: Py<PyAny>,
}

pub struct PythonLoss {
    callables: Callables,
    workers: Workers,
    watcher: Watcher,
    calls: AtomicU32,
    /// A `Loss` cannot fail, so the first exception waits here while the job winds down.
    failure: OnceLock<PyErr>,
}

/// Does `work` under the loss, and returns the loss with its result. It stays on the calling thread with the interpreter held, since
/// handing that over for each call would cost far more than the call.
pub fn under<T>(
    callables: Callables,
    progress: &Bound<PyAny>,
    work: impl FnOnce(CustomLoss, &Workers) -> belated_tables::Result<T>,
) -> Result<(T, Arc<PythonLoss>)> {
    let loss = Arc::new(PythonLoss {
        callables,
        workers: Workers::new(Some(std::num::NonZero::<usize>::MIN)),
        watcher: Watcher::new(progress)?,
        calls: AtomicU32::new(0),
        failure: OnceLock::new(),
    });
    let done = loss.run(progress.py(), |workers| work(CustomLoss(loss.clone()), workers))?;
    Ok((done, loss))
}

impl PythonLoss {
    /// Does `work` that calls this loss, and raises what the loss raised.
    pub fn run<T>(
        &self,
        py: Python,
        work: impl FnOnce(&Workers) -> belated_tables::Result<T>,
    ) -> Result<T> {
        let done = work(&self.workers);
        self.watcher.close(py)?;
        match self.failure.get() {
            Some(failure) => Err(failure.clone_ref(py).into()),
            None => Ok(done?),
        }
    }

    fn call(&self, name: &str, callable: &Py<PyAny>, limit: f64, at: (f64, f64)) -> f64 {
        let call = |py: Python| {
            if self.calls.fetch_add(1, Relaxed).is_multiple_of(CALLS_BETWEEN_LOOKS) {
                self.watcher.look(py, &self.workers)?;
            }
            let given = callable.bind(py).call1(at)?;
            given.extract().ok().filter(|number: &f64| number.abs() <= limit).ok_or_else(|| {
                DataError::new_err(format!(
                    "the loss's {name} at the forecast {} and the actual {} is {given:?}, but must \
                     be a number, and at most {limit:e} in size",
                    at.0, at.1
                ))
            })
        };
        if self.failure.get().is_some() {
            return 0.0;
        }
        Python::attach(call).unwrap_or_else(|failure| {
            self.failure.get_or_init(|| failure);
            self.workers.cancel();
            0.0
        })
    }
}

impl Loss for PythonLoss {
    fn value(&self, forecast: f64, actual: f64, _level: f64) -> f64 {
        self.call("value", &self.callables.value, MAX_VALUE, (forecast, actual))
    }

    fn slope(&self, forecast: f64, actual: f64, _level: f64) -> f64 {
        self.call("slope", &self.callables.slope, MAX_SLOPE, (forecast, actual))
    }
}
