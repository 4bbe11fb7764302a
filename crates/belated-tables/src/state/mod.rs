//! Live use: a state that one job leaves and the next continues.
//!
//! A job runs the same driver as a backtest, in one transaction. Each series is read when its turn
//! comes and written when it is done, so a job holds and touches only what it needs.

mod archive;
mod entries;
mod envelope;
mod explain;
mod job;
mod journal;
mod past;
mod recorder;
mod settings;
mod store;
mod text;
mod triage;
mod vintages;

use std::fs::File;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

pub(crate) use entries::run_on_entries;
pub use envelope::Envelope;
pub use explain::{
    ActualValue, Explanation, Input, LevelAccount, Overview, Query, RoundAccount, SeriesStatus,
    Status, Waiting,
};
pub use job::Changes;
pub(crate) use job::Live;
pub(crate) use journal::Round;
pub(crate) use recorder::Recorder;
pub use store::{Entry, Kind};

use crate::format::is_standard_stream;
use crate::{Error, Options, Outcome, Result, Table, Workers};
use settings::Settings;
use store::Store;

/// The version of the state's format. It rises with every change to what is saved.
pub const FORMAT_VERSION: u8 = 1;

const WHOLE: Envelope =
    Envelope { title: b"belated combiner\n", version: FORMAT_VERSION, owner: "belated combine" };
/// What errors call a state that has no file.
const UNNAMED: &str = "the state";
const SYNC_INTERVAL: Duration = Duration::from_millis(200);

/// What one job brings. Either table may be absent.
#[derive(Clone, Debug, Default)]
pub struct Batch {
    /// The forecasts to combine, with any actuals that they carry.
    pub forecasts: Option<Table>,
    /// Actuals, or revisions of them.
    pub actuals: Option<Table>,
    /// The time at which all the forecasts are issued, if they have no column of cutoffs.
    pub cutoff: Option<String>,
    /// Whether forecasts may replace ones that were issued with other inputs.
    pub reissue: bool,
}

impl Batch {
    fn is_empty(&self) -> bool {
        self.forecasts.is_none() && self.actuals.is_none()
    }
}

/// Combines forecasts job after job, with the same result as one backtest that knew the same.
///
/// Every call is one transaction: it changes the state completely or not at all, and may be
/// repeated. A file is open only during a call, so other processes can share it.
///
/// ```
/// use std::sync::Arc;
///
/// use arrow_array::{ArrayRef, Float64Array};
/// use belated::ensemble::Method;
/// use belated_tables::{Combiner, Options, Table, Workers};
///
/// let row = |cells: &[(&str, f64)]| {
///     let column = |value| Arc::new(Float64Array::from(vec![value])) as ArrayRef;
///     Table::new("day", cells.iter().map(|&(name, value)| (name.to_owned(), column(value))))
/// };
/// let (options, workers) = (Options { method: Some(Method::DormPlus), ..Options::default() }, Workers::default());
/// let mut live = Combiner::in_memory(options)?;
/// live.predict(row(&[("cutoff", 0.0), ("ds", 1.0), ("a", 10.0), ("b", 14.0)]), &workers)?;
/// live.observe(row(&[("ds", 1.0), ("y", 10.5)]), &workers)?;
///
/// let mut live = Combiner::from_bytes(&live.to_bytes()?)?;
/// let outcome = live.predict(row(&[("cutoff", 1.0), ("ds", 2.0), ("a", 9.0), ("b", 15.0)]), &workers)?;
/// assert_eq!(outcome.added.text(0)?.value(0), "9.0");
/// # Ok::<(), belated_tables::Error>(())
/// ```
#[derive(Debug)]
pub struct Combiner {
    home: Home,
    given: Options,
}

#[derive(Debug)]
enum Home {
    /// The absolute path, and the path as it was given.
    File(PathBuf, String),
    Memory(Store),
}

impl Combiner {
    /// Continues the state in a file, or starts one there with the first job. Options that are not
    /// given are the state's, and ones that conflict with it are refused.
    pub fn open(path: &Path, options: Options) -> Result<Self> {
        let (path, name) = locate(path)?;
        let combiner = Self { home: Home::File(path, name), given: options };
        combiner.options()?;
        Ok(combiner)
    }

    /// Starts a state in memory.
    pub fn in_memory(options: Options) -> Result<Self> {
        Self::from_entries(&[], options)
    }

    /// Continues in memory from [`entries`](Self::entries).
    pub fn from_entries(entries: &[Entry], options: Options) -> Result<Self> {
        let store = Store::create(None, UNNAMED)?;
        store.transaction(true, |store| store.insert(entries))?;
        let combiner = Self { home: Home::Memory(store), given: options };
        combiner.options()?;
        Ok(combiner)
    }

    /// Continues in memory from [`to_bytes`](Self::to_bytes).
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let (options, entries): (String, Vec<Entry>) = WHOLE.open(bytes, UNNAMED)?;
        let options = serde_json::from_str(&options).map_err(|_| envelope::damaged(UNNAMED))?;
        Self::from_entries(&entries, options)
    }

    /// The rows of the state that are of these kinds.
    pub fn entries(&self, kinds: &[Kind]) -> Result<Vec<Entry>> {
        Ok(self.read(|store| store.entries(kinds))?.unwrap_or_default())
    }

    /// A copy of the whole state, with the options that were given.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let options =
            serde_json::to_string(&self.given).map_err(|it| Error::State(it.to_string()))?;
        WHOLE.seal(&(options, self.entries(&Kind::ALL)?))
    }

    /// Copies the state to a new file.
    pub fn save(&self, path: &Path) -> Result<()> {
        let ((path, name), entries) = (locate(path)?, self.entries(&Kind::ALL)?);
        create(&path, &name, |store| store.insert(&entries))?
            .ok_or_else(|| Error::State(format!("{name} exists already; choose another name")))
    }

    /// The state's file, if it has one.
    pub fn path(&self) -> Option<&Path> {
        match &self.home {
            Home::File(path, _) => Some(path),
            Home::Memory(_) => None,
        }
    }

    /// The options in force: those given, completed by the state's.
    pub fn options(&self) -> Result<Options> {
        match self.read(Settings::load)?.flatten() {
            Some(settings) => settings.inherit(&self.given, self.name()),
            None => Ok(self.given.clone()),
        }
    }

    /// Takes a batch's actuals and combines its forecasts. The outcome's scores and certificates
    /// cover the whole life of the series in the batch; of all series, if it has no table.
    pub fn run(&mut self, batch: Batch, workers: &Workers) -> Result<Outcome> {
        if batch.is_empty() {
            return self.report(workers);
        }
        let job = |store: &Store| job::run(store, &self.given, batch.clone(), workers);
        let (path, name) = match &self.home {
            Home::Memory(store) => return store.transaction(true, job),
            Home::File(path, name) => (path, name),
        };
        workers.begin("waiting", 0);
        if let Some(store) = Store::open(path, name)? {
            return store.transaction(true, job);
        }
        match create(path, name, job)? {
            Some(outcome) => Ok(outcome),
            // Another job has started the state meanwhile.
            None => {
                Store::open(path, name)?.ok_or_else(|| WHOLE.foreign(name))?.transaction(true, job)
            }
        }
    }

    /// Takes actuals. Each series learns from them just before its next cutoff.
    pub fn observe(&mut self, actuals: Table, workers: &Workers) -> Result<Outcome> {
        self.run(Batch { actuals: Some(actuals), ..Batch::default() }, workers)
    }

    /// Combines forecasts. Those that were issued before come back as they were.
    pub fn predict(&mut self, forecasts: Table, workers: &Workers) -> Result<Outcome> {
        self.run(Batch { forecasts: Some(forecasts), ..Batch::default() }, workers)
    }

    /// The scores and certificates of every series.
    pub fn report(&self, workers: &Workers) -> Result<Outcome> {
        self.require(|store| job::run(store, &self.given, Batch::default(), workers))
    }

    /// Accounts for one issue of one series.
    pub fn explain(&self, query: &Query) -> Result<Explanation> {
        self.require(|store| explain::explain(store, query))
    }

    /// The settings, the series and how they have done.
    pub fn overview(&self, workers: &Workers) -> Result<Overview> {
        self.require(|store| explain::overview(store, &self.given, workers))
    }

    pub(crate) fn name(&self) -> &str {
        match &self.home {
            Home::File(_, name) => name,
            Home::Memory(store) => &store.name,
        }
    }

    /// Reads the state as it stands at one moment, unless its file does not exist yet.
    fn read<T>(&self, work: impl FnOnce(&Store) -> Result<T>) -> Result<Option<T>> {
        match &self.home {
            Home::Memory(store) => store.transaction(false, work).map(Some),
            Home::File(path, name) => {
                Store::open(path, name)?.map(|store| store.transaction(false, work)).transpose()
            }
        }
    }

    fn require<T>(&self, work: impl FnOnce(&Store) -> Result<T>) -> Result<T> {
        self.read(work)?.ok_or_else(|| {
            Error::State(format!(
                "{} does not exist; check the name, or start it with forecasts",
                self.name()
            ))
        })
    }
}

fn unused(name: &str) -> Error {
    Error::State(format!(
        "{name} holds nothing yet; give it forecasts or actuals with at least one row"
    ))
}

/// A path that SQLite cannot take for one of its special names, and what errors call it.
fn locate(path: &Path) -> Result<(PathBuf, String)> {
    if is_standard_stream(path) {
        return Err(Error::Usage("the state must be a file".to_owned()));
    }
    let name = path.display().to_string();
    Ok((std::path::absolute(path).map_err(Error::io(&name))?, name))
}

/// Builds a state beside `path`, and puts it there once it is whole. `None` if the path is taken.
fn create<T>(path: &Path, name: &str, work: impl FnOnce(&Store) -> Result<T>) -> Result<Option<T>> {
    if path.exists() {
        return Ok(None);
    }
    // SQLite would apply to the new file the journal of a killed job whose state was then deleted.
    let mut journal = path.as_os_str().to_owned();
    journal.push("-journal");
    let _ = std::fs::remove_file(journal);
    let folder = path.parent().unwrap_or(path);
    let draft =
        tempfile::Builder::new().prefix(".belated-").make_in(folder, |at| File::create_new(at));
    let (file, draft) = draft.map_err(Error::io(name))?.into_parts();
    let done = syncing(file, name, || Store::create(Some(&draft), name)?.transaction(true, work))?;
    match draft.persist_noclobber(path) {
        Err(failure) if failure.error.kind() == ErrorKind::AlreadyExists => return Ok(None),
        placed => placed.map_err(|failure| Error::io(name)(failure.error))?,
    }
    // The new name must outlast a power cut too, where the system lets a folder be synced.
    let _ = File::open(folder).and_then(|folder| folder.sync_all());
    Ok(Some(done))
}

/// Sends a file to the disk while `work` writes it, so that little is left to wait for at the end.
fn syncing<T>(file: File, name: &str, work: impl FnOnce() -> Result<T>) -> Result<T> {
    let (working, finished) = channel::<()>();
    let sync = move || {
        while finished.recv_timeout(SYNC_INTERVAL) == Err(RecvTimeoutError::Timeout) {
            file.sync_data()?;
        }
        Ok(())
    };
    let thread = std::thread::Builder::new().spawn(sync).map_err(Error::io(name))?;
    let done = work();
    drop(working);
    // A system may report a lost write only to the first who asks.
    let synced = thread.join().unwrap_or(Ok(())).map_err(Error::io(name));
    done.and_then(|done| synced.map(|()| done))
}
