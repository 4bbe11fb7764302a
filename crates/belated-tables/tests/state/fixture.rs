//! States that were saved in this version of the format. `UPDATE_FIXTURES=1` rewrites them, which
//! after a release may be done only for a new version.

use std::fs;
use std::path::PathBuf;

use belated::Hint;
use belated::ensemble::Method;
use belated_tables::state::{FORMAT_VERSION, Kind};
use belated_tables::{Combiner, Options};

use crate::world::{Layout, World, backtest, bits, method, run};

/// Checks that a fixture holds what today's code saves, and continues as a backtest does. One that is
/// no `.db` holds the result of `to_bytes`.
fn check(name: &str, world: &World, days: i64, options: Options) {
    let folder = format!("tests/state/fixtures/v{FORMAT_VERSION}");
    let path: PathBuf = [env!("CARGO_MANIFEST_DIR"), &folder, name].iter().collect();
    let is_file = name.ends_with(".db");
    let mut fresh = Combiner::in_memory(options.clone()).unwrap();
    let past = bits(&run(&mut fresh, &world.forecasts(0..days), &world.actuals(0..days)).unwrap());
    if std::env::var_os("UPDATE_FIXTURES").is_some() {
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        let _ = fs::remove_file(&path);
        match is_file {
            true => {
                fresh.save(&path).unwrap();
                // Small pages keep the fixture small.
                let file = rusqlite::Connection::open(&path).unwrap();
                file.execute_batch("PRAGMA page_size = 1024; VACUUM").unwrap();
            }
            false => fs::write(&path, fresh.to_bytes().unwrap()).unwrap(),
        }
    }

    let (copy, bytes) = (tempfile::NamedTempFile::new().unwrap(), fs::read(&path).unwrap());
    fs::write(&copy, &bytes).unwrap();
    let mut saved = match is_file {
        true => Combiner::open(copy.path(), Options::default()).unwrap(),
        false => Combiner::from_bytes(&bytes).unwrap(),
    };
    assert!(
        saved.entries(&Kind::ALL).unwrap() == fresh.entries(&Kind::ALL).unwrap(),
        "{name} is not what is saved now; see \"Format\" in docs/live.md"
    );
    let (forecasts, actuals) = (world.forecasts(0..days + 3), world.actuals(0..days + 3));
    let continued = run(&mut saved, &forecasts, &actuals).unwrap();
    assert_eq!(bits(&continued), bits(&backtest(&forecasts, &actuals, &options)));
    assert_eq!(continued.summary.state.unwrap().repeated, past.len() as u64);
}

#[test]
fn the_saved_file_continues() {
    let options = Options { level: vec![80.0], window: Some(3), ..Options::default() };
    check("auto.db", &World::new(1, 2, 45, Layout::Points), 42, options);
}

#[test]
fn the_saved_state_of_every_method_continues() {
    let world = World::new(2, 1, 7, Layout::Quantiles);
    for &name in Method::ALL {
        let hint = (name == Method::DormPlus).then_some(Hint::Learned);
        check(&format!("{name}.bin"), &world, 4, Options { hint, ..method(name) });
    }
}
