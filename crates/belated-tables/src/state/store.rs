//! The SQLite file. It knows keys and bytes, and nothing of what they mean.

use std::fmt::Display;
use std::io::ErrorKind;
use std::path::Path;
use std::sync::{Mutex, MutexGuard};
use std::time::Duration;

use rusqlite::{Connection, ErrorCode, OpenFlags, OptionalExtension, params};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::envelope::{Envelope, damaged};
use super::{FORMAT_VERSION, WHOLE};
use crate::{Error, Result};

/// "BLTD", which marks the file as ours in SQLite's header.
const APPLICATION_ID: i64 = 0x424c_5444;
/// How long a job waits for another to finish with the file.
const PATIENCE: Duration = Duration::from_secs(600);
/// Large pages take a job of many series half the system's time that SQLite's usual ones do.
const PAGE_BYTES: usize = 1 << 16;
/// Each time that the cache fills, the journal must be synced.
const CACHE_KILOBYTES: i64 = 16_000;
const ENTRY: Envelope = Envelope { title: b"", ..WHOLE };

/// What an [`Entry`] holds. In the file, each kind has a table of this name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Kind {
    /// The settings and the names of the models.
    Settings,
    /// All that one series needs to go on.
    Series,
    /// What one pool of series has learned.
    Pools,
    /// One issue of one series, as it was issued.
    Issued,
    /// Some of a series' older actuals.
    Actuals,
}

impl Kind {
    /// Every kind.
    pub const ALL: [Self; 5] =
        [Self::Settings, Self::Series, Self::Pools, Self::Issued, Self::Actuals];

    /// The name of its table.
    pub fn name(self) -> &'static str {
        ["settings", "series", "pools", "issued", "actuals"][self as usize]
    }
}

/// One row of a state. A state is a set of these, wherever it is kept.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    /// What it holds.
    pub kind: Kind,
    /// The series' id or the pool's name.
    pub key: String,
    /// An issue's cutoff, or the latest target among some actuals; otherwise 0.
    pub time: i64,
    /// The format's version, a checksum and the content.
    #[serde(with = "serde_bytes")]
    pub value: Vec<u8>,
}

/// A database that a job's threads take turns at.
#[derive(Debug)]
pub(super) struct Store {
    database: Mutex<Connection>,
    /// What errors call it.
    pub name: String,
}

impl Store {
    /// A new store in memory, or in an empty file that nobody else knows of yet.
    pub fn create(draft: Option<&Path>, name: &str) -> Result<Self> {
        let store = Self::new(draft.map_or_else(Connection::open_in_memory, connect), name)?;
        let page_bytes = if draft.is_some() { PAGE_BYTES } else { 4096 };
        let mut sql = format!(
            "PRAGMA page_size = {page_bytes}; PRAGMA journal_mode = MEMORY; BEGIN;
             PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {FORMAT_VERSION};"
        );
        for kind in Kind::ALL {
            // Issues are ordered by time first, so that a day's lie together at the end.
            let order = if kind == Kind::Issued { "time, key" } else { "key, time" };
            sql += &format!(
                "CREATE TABLE {} (key TEXT NOT NULL, time INTEGER NOT NULL, value BLOB NOT NULL, \
                 PRIMARY KEY ({order}));",
                kind.name()
            );
        }
        store.with(|database| database.execute_batch(&(sql + "COMMIT;")))?;
        Ok(store)
    }

    /// The store in a file, if there is such a file.
    pub fn open(path: &Path, name: &str) -> Result<Option<Self>> {
        let about = match path.metadata() {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            about => about.map_err(Error::io(name))?,
        };
        if !about.is_file() {
            return Err(WHOLE.foreign(name));
        }
        // A new state appears whole, so an empty file has lost what it held.
        if about.len() == 0 {
            return Err(Error::State(format!(
                "{name} is empty; restore it from a copy, or delete it to start anew"
            )));
        }
        let store = Self::new(connect(path), name)?;
        store.transaction(false, |store| {
            let pragma = |name: &str| {
                store.with(|it| it.pragma_query_value(None, name, |row| row.get::<_, i64>(0)))
            };
            if pragma("application_id")? != APPLICATION_ID {
                return Err(WHOLE.foreign(name));
            }
            WHOLE.check_version(pragma("user_version")?, name)?;
            // SQLite misses a cut within the last page.
            let size = path.metadata().map_err(Error::io(name))?.len();
            let is_whole = size as i64 >= pragma("page_count")? * pragma("page_size")?;
            if is_whole { Ok(()) } else { Err(damaged(name)) }
        })?;
        Ok(Some(store))
    }

    fn new(database: rusqlite::Result<Connection>, name: &str) -> Result<Self> {
        let database = database.map_err(|error| explain(error, name))?;
        let store = Self { database: Mutex::new(database), name: name.to_owned() };
        store.with(|database| database.busy_timeout(PATIENCE))?;
        Ok(store)
    }

    fn lock(&self) -> MutexGuard<'_, Connection> {
        self.database.lock().unwrap_or_else(|poisoned| poisoned.into_inner())
    }

    fn with<T>(&self, work: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<T> {
        work(&self.lock()).map_err(|error| explain(error, &self.name))
    }

    /// Does all of `work` or none of it. One that `writes` has the file to itself.
    pub fn transaction<T>(&self, writes: bool, work: impl FnOnce(&Self) -> Result<T>) -> Result<T> {
        struct Rollback<'a>(&'a Store);
        impl Drop for Rollback<'_> {
            fn drop(&mut self) {
                // This fails if there is nothing to undo. Otherwise the next reader undoes it.
                let _ = self.0.lock().execute_batch("ROLLBACK");
            }
        }
        let writing = format!("PRAGMA cache_size = -{CACHE_KILOBYTES}; BEGIN IMMEDIATE");
        self.with(|it| it.execute_batch(if writes { &writing } else { "BEGIN" }))?;
        let _rollback = Rollback(self);
        let done = work(self)?;
        self.with(|database| database.execute_batch("COMMIT"))?;
        Ok(done)
    }

    /// Reads an entry, or the first members of one that is a tuple.
    pub fn get<T: DeserializeOwned>(&self, kind: Kind, key: &str, time: i64) -> Result<Option<T>> {
        let sql = format!("SELECT value FROM {} WHERE key = ?1 AND time = ?2", kind.name());
        let bytes: Option<Vec<u8>> = self.with(|database| {
            database
                .prepare_cached(&sql)?
                .query_row(params![key, time], |row| row.get(0))
                .optional()
        })?;
        bytes.map(|bytes| decode(&bytes, &self.name)).transpose()
    }

    /// Writes an entry, unless it is there already.
    pub fn put(&self, kind: Kind, key: &str, time: i64, value: &impl Serialize) -> Result<()> {
        self.put_bytes(kind, key, time, &encode(value)?)
    }

    fn put_bytes(&self, kind: Kind, key: &str, time: i64, bytes: &[u8]) -> Result<()> {
        let sql = format!(
            "INSERT INTO {} VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET value = ?3 WHERE value != ?3",
            kind.name()
        );
        self.write(&sql, params![key, time, bytes])
    }

    pub fn remove(&self, kind: Kind, key: &str, time: i64) -> Result<()> {
        self.write(
            &format!("DELETE FROM {} WHERE key = ?1 AND time = ?2", kind.name()),
            (key, time),
        )
    }

    fn write(&self, sql: &str, values: impl rusqlite::Params) -> Result<()> {
        let database = self.lock();
        // A full disk ends the transaction, and the other threads must not write on outside it.
        if database.is_autocommit() {
            return Err(Error::io(&self.name)(std::io::Error::other(
                "cannot be written; check that the disk is not full",
            )));
        }
        let written = database.prepare_cached(sql).and_then(|mut it| it.execute(values));
        written.map(drop).map_err(|error| explain(error, &self.name))
    }

    /// The entries of one key from a time on, in order.
    pub fn since<T: DeserializeOwned>(
        &self,
        kind: Kind,
        key: &str,
        time: i64,
    ) -> Result<Vec<(i64, T)>> {
        let table = kind.name();
        let sql =
            format!("SELECT time, value FROM {table} WHERE key = ?1 AND time >= ?2 ORDER BY time");
        let rows: Vec<(i64, Vec<u8>)> = self.with(|database| {
            let mut query = database.prepare_cached(&sql)?;
            query.query_map((key, time), |row| row.try_into())?.collect()
        })?;
        rows.into_iter().map(|(time, bytes)| Ok((time, decode(&bytes, &self.name)?))).collect()
    }

    /// The ids of all series, in order.
    pub fn series(&self) -> Result<Vec<String>> {
        self.with(|database| {
            let mut query = database.prepare("SELECT key FROM series ORDER BY key")?;
            query.query_map([], |row| row.get(0))?.collect()
        })
    }

    /// Every entry of some kinds, in an order that depends on nothing else.
    pub fn entries(&self, kinds: &[Kind]) -> Result<Vec<Entry>> {
        let of_kind = |&kind: &Kind| {
            let sql = format!("SELECT key, time, value FROM {} ORDER BY key, time", kind.name());
            self.with(|database| {
                let mut query = database.prepare(&sql)?;
                let entry = |(key, time, value)| Entry { kind, key, time, value };
                query.query_map([], |row| row.try_into().map(entry))?.collect()
            })
        };
        let all: Vec<Vec<Entry>> = kinds.iter().map(of_kind).collect::<Result<_>>()?;
        Ok(all.into_iter().flatten().collect())
    }

    /// Adds entries, each of which must be whole.
    pub fn insert(&self, entries: &[Entry]) -> Result<()> {
        entries.iter().try_for_each(|Entry { kind, key, time, value }| {
            packed(value, &self.name)?;
            self.put_bytes(*kind, key, *time, value)
        })
    }
}

/// An entry's value. Open rounds repeat many numbers, and packing them is cheaper than writing them.
fn encode(content: &impl Serialize) -> Result<Vec<u8>> {
    let failed = |error: &dyn Display| Error::State(format!("the state cannot be saved: {error}"));
    let plain = postcard::to_stdvec(content).map_err(|error| failed(&error))?;
    let packed = snap::raw::Encoder::new().compress_vec(&plain).map_err(|error| failed(&error))?;
    ENTRY.seal(&serde_bytes::Bytes::new(&packed))
}

/// The content of an entry's value, or its first members if it is a tuple.
pub(super) fn decode<T: DeserializeOwned>(value: &[u8], name: &str) -> Result<T> {
    let plain = snap::raw::Decoder::new().decompress_vec(packed(value, name)?);
    plain.ok().and_then(|plain| postcard::from_bytes(&plain).ok()).ok_or_else(|| damaged(name))
}

/// The content of a value that is whole, still packed.
fn packed<'a>(value: &'a [u8], name: &str) -> Result<&'a [u8]> {
    if value.is_empty() { Err(damaged(name)) } else { ENTRY.open(value, name) }
}

fn connect(path: &Path) -> rusqlite::Result<Connection> {
    Connection::open_with_flags(
        path,
        OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX,
    )
}

fn explain(error: rusqlite::Error, name: &str) -> Error {
    let failed = |problem: String| Error::io(name)(std::io::Error::other(problem));
    match error.sqlite_error_code() {
        Some(ErrorCode::NotADatabase) => WHOLE.foreign(name),
        // Our statements are fixed, so one that makes no sense has met a table that was altered.
        Some(ErrorCode::DatabaseCorrupt | ErrorCode::Unknown) | None => damaged(name),
        Some(ErrorCode::DatabaseBusy) => {
            failed("another job has held it for ten minutes; run again when that has ended".into())
        }
        Some(ErrorCode::DiskFull | ErrorCode::SystemIoFailure) => failed(format!(
            "{error}; the state is as it was, so make room on the disk and run again"
        )),
        Some(_) => failed(error.to_string()),
    }
}
