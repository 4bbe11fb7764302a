//! The file: its format, and what is refused as one.

use std::fs;
use std::path::Path;

use belated_tables::{Combiner, Options};
use rusqlite::Connection;

use crate::world::{Layout, World, run};

fn start(path: &Path, world: &World) {
    let mut live = Combiner::open(path, Options::default()).unwrap();
    run(&mut live, &world.forecasts(0..9), &world.actuals(0..9)).unwrap();
}

#[test]
fn a_truncated_foreign_newer_or_damaged_file_is_refused_and_left_alone() {
    let (world, folder) = (World::new(1, 2, 10, Layout::Points), tempfile::tempdir().unwrap());
    let path = folder.path().join("state.db");
    start(&path, &world);
    let good = fs::read(&path).unwrap();
    let altered = |sql: &str| {
        fs::write(&path, &good).unwrap();
        Connection::open(&path).unwrap().execute_batch(sql).unwrap();
        fs::read(&path).unwrap()
    };
    let cases = [
        (Vec::new(), "is empty"),
        (good[..1].to_vec(), "state.db is"),
        (good[..60].to_vec(), "state.db is"),
        (good[..good.len() / 2].to_vec(), "is damaged"),
        (good[..good.len() - 1].to_vec(), "is damaged"),
        (world.forecasts(0..9).into_bytes(), "is not the state of belated combine"),
        (altered("PRAGMA application_id = 0"), "is not the state of belated combine"),
        (altered("PRAGMA user_version = 300"), "later version"),
        (altered("UPDATE series SET value = substr(value, 1, length(value) - 1)"), "is damaged"),
        (altered("DROP TABLE issued"), "is damaged"),
    ];
    for (bytes, words) in cases {
        fs::write(&path, &bytes).unwrap();
        let job = |mut live| run(&mut live, &world.forecasts(9..10), "").map(drop);
        let error = Combiner::open(&path, Options::default()).and_then(job).unwrap_err();
        assert!(error.is_users() && error.to_string().contains(words), "{error}");
        assert!(fs::read(&path).unwrap() == bytes, "{words}");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }
}

#[test]
fn a_first_job_that_fails_leaves_no_file() {
    let folder = tempfile::tempdir().unwrap();
    let mut live = Combiner::open(&folder.path().join("state.db"), Options::default()).unwrap();
    run(&mut live, "cutoff,ds,y,a\n0,1,1,1\n2,2,1,1\n", "").unwrap_err();
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
}

#[test]
fn files_bytes_and_entries_hold_the_same_state() {
    let (world, folder) = (World::new(1, 2, 10, Layout::Points), tempfile::tempdir().unwrap());
    let [path, copy] = ["state.db", "copy.db"].map(|name| folder.path().join(name));
    start(&path, &world);
    let mut bytes = Combiner::open(&path, Options::default()).unwrap().to_bytes().unwrap();
    let memory = Combiner::from_bytes(&bytes).unwrap();
    memory.save(&copy).unwrap();
    assert!(Combiner::open(&copy, Options::default()).unwrap().to_bytes().unwrap() == bytes);
    assert!(memory.save(&copy).unwrap_err().to_string().contains("exists already"));
    bytes[400] ^= 1;
    assert!(Combiner::from_bytes(&bytes).unwrap_err().to_string().contains("is damaged"));
}
