//! The threads of one job, with its progress and a way to cancel it.

use std::num::NonZero;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock};

use rayon::prelude::*;

use crate::{Error, Result};

/// Work of fewer cells than this is done before threads could start.
const WORTH_THREADS: usize = 30_000;
const MAX_THREADS: usize = 1024;

/// Runs a job's parallel parts. Another thread may watch it and cancel it.
///
/// Each job has its own threads, started on first need: rayon's global pool would hang in a process
/// that has forked.
#[derive(Debug, Default)]
pub struct Workers {
    threads: Option<NonZero<usize>>,
    pool: OnceLock<Option<rayon::ThreadPool>>,
    stage: Mutex<(&'static str, u64)>,
    done: AtomicU64,
    cancelled: AtomicBool,
}

/// How far a job has come.
#[derive(Clone, Copy, Debug)]
pub struct Progress {
    /// What it is doing, such as "combining".
    pub stage: &'static str,
    /// The finished part of that stage.
    pub done: u64,
    /// The whole of that stage, or 0 if that is not known.
    pub total: u64,
}

impl Workers {
    /// Uses this many threads, or one per core. Results never depend on the number.
    pub fn new(threads: Option<NonZero<usize>>) -> Self {
        Self { threads, ..Self::default() }
    }

    /// Whether work on this many cells would be shared among threads.
    #[inline]
    pub fn is_worth_threads(&self, cells: usize) -> bool {
        cells >= WORTH_THREADS
    }

    /// Maps `items` in order, in parallel if the `cells` that they cover are worth it.
    pub fn map<T: Send, R: Send>(
        &self,
        cells: usize,
        items: impl IntoIterator<Item = T>,
        work: impl Fn(T) -> R + Sync + Send,
    ) -> Vec<R> {
        let items = items.into_iter();
        let is_shared = self.is_worth_threads(cells) && items.size_hint().1 != Some(1);
        match is_shared.then(|| self.pool()).flatten() {
            Some(pool) => {
                let items: Vec<T> = items.collect();
                let grain = (items.len() / 256).max(1);
                pool.install(|| items.into_par_iter().with_max_len(grain).map(work).collect())
            }
            None => items.map(work).collect(),
        }
    }

    /// As [`map`](Self::map), giving the first error in the items' order.
    pub fn try_map<T: Send, R: Send>(
        &self,
        cells: usize,
        items: impl IntoIterator<Item = T>,
        work: impl Fn(T) -> Result<R> + Sync + Send,
    ) -> Result<Vec<R>> {
        self.map(cells, items, |item| self.check().and_then(|()| work(item))).into_iter().collect()
    }

    /// Makes each item while the one before is being put away, as when a file is encoded
    /// and written.
    pub fn pipeline<T: Send, R: Send>(
        &self,
        cells: usize,
        items: impl IntoIterator<Item = T>,
        make: impl Fn(T) -> Result<R> + Sync,
        mut put: impl FnMut(R) -> Result<()> + Send,
    ) -> Result<()> {
        let mut made = None;
        for item in items {
            let (making, putting) = (|| make(item), || made.take().map_or(Ok(()), &mut put));
            let (next, done) = match self.is_worth_threads(cells).then(|| self.pool()).flatten() {
                Some(pool) => pool.join(making, putting),
                None => (making(), { putting }()),
            };
            made = Some(done.and(next)?);
        }
        made.map_or(Ok(()), put)
    }

    fn pool(&self) -> Option<&rayon::ThreadPool> {
        let start = || {
            let threads = self.threads.or_else(|| std::thread::available_parallelism().ok())?.get();
            let builder = rayon::ThreadPoolBuilder::new().num_threads(threads.min(MAX_THREADS));
            (threads > 1).then(|| builder.build().ok())?
        };
        self.pool.get_or_init(start).as_ref()
    }

    /// Starts a stage of `total` steps.
    pub fn begin(&self, stage: &'static str, total: usize) {
        *self.stage.lock().unwrap_or_else(|poisoned| poisoned.into_inner()) = (stage, total as u64);
        self.done.store(0, Relaxed);
    }

    /// Counts finished steps, and fails if the job was cancelled.
    pub fn advance(&self, steps: usize) -> Result<()> {
        self.done.fetch_add(steps as u64, Relaxed);
        self.check()
    }

    fn check(&self) -> Result<()> {
        if self.cancelled.load(Relaxed) { Err(Error::Interrupted) } else { Ok(()) }
    }

    /// Makes the job fail soon with [`Error::Interrupted`].
    pub fn cancel(&self) {
        self.cancelled.store(true, Relaxed);
    }

    /// Where the job stands.
    pub fn progress(&self) -> Progress {
        let (stage, total) = *self.stage.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
        Progress { stage, done: self.done.load(Relaxed), total }
    }
}
