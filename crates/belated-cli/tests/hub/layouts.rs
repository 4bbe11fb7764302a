//! The same hub, laid out in other ways.

use belated_tables::Workers;
use belated_tables::read::{ReadOptions, read_table};
use belated_tables::write::{Staged, write_table};
use serde_json::json;

use crate::world::{ROUNDS, TRUTH, World, cells, day, file};

#[test]
fn the_order_of_columns_and_rows_and_the_noise_in_levels_change_nothing() {
    let world = World::new();
    let usual = world.forecasts(&[]);
    world.edit(&file("a-good", 2), |row| row.reverse());
    world.edit(&file("a-good", 3), |row| {
        row.iter_mut().for_each(|cell| *cell = format!("\"{cell}\""))
    });
    world.edit(&file("a-good", 4), |row| {
        if row[6] == "0.25" {
            (row[2], row[6]) = (format!("{}.0", row[2]), "0.25000000000000006".into());
        }
    });
    let text = world.read(&file("b-high", 2));
    let mut lines: Vec<_> = text.lines().collect();
    lines[1..].reverse();
    world.write(&file("b-high", 2), &format!("\u{feff}{}\r\n", lines.join("\r\n")));

    let (csv, workers) = (file("c-wild", 5), Workers::default());
    let table = read_table(&world.path(&csv), &ReadOptions::default(), &workers).unwrap();
    let mut parquet = Staged::create(&world.path(&csv.replace(".csv", ".gz.parquet"))).unwrap();
    write_table(&table, &mut parquet, &workers).unwrap();
    parquet.commit().unwrap();
    world.remove(&csv);
    assert_eq!(world.forecasts(&[]), usual);
}

#[test]
fn typed_parquet_is_read_like_text() {
    let (text, typed) = (World::new(), World::new());
    for (world, ending) in [(&text, ".csv"), (&typed, ".parquet")] {
        world.run(&["--round", &day(4, 0), "-o", &format!("made{ending}")]);
        world.remove(&file("c-wild", 4));
        let place = world.path(&file("c-wild", 4).replace(".csv", ending));
        std::fs::rename(world.path(&format!("made{ending}")), place).unwrap();
    }
    assert_eq!(typed.left_out(&[]), [""; 0]);
    assert_eq!(typed.forecasts(&[]), text.forecasts(&[]));
}

#[test]
fn vintages_may_be_partitions_and_are_preferred_to_the_oracle() {
    let world = World::new();
    let (usual, rows) = (world.forecasts(&[]), cells(&world.read(TRUTH)));
    world.remove(TRUTH);
    for vintage in rows[1..].chunk_by(|a, b| a[0] == b[0]) {
        let lines = vintage.iter().map(|row| format!("{},{},{}\n", row[1], row[2], row[4]));
        let name =
            format!("target-data/time-series/target=wk%20cases/as_of={}/part-0.csv", vintage[0][0]);
        world.write(&name, &format!("week,location,value\n{}", lines.collect::<String>()));
    }
    world.write("hub-config/target-data.json", r#"{"date_col": "week"}"#);
    world.write(
        "target-data/oracle-output.csv",
        &format!("week,location,oracle_value\n{},01,5\n", day(1, 0)),
    );
    assert_eq!(world.forecasts(&[]), usual);
}

#[test]
fn without_a_target_date_the_horizon_gives_it() {
    let world = World::new();
    let mut usual = world.forecasts(&[]);
    usual.iter_mut().for_each(|row| drop(row.remove(4)));
    world.configure(|rounds| {
        rounds["model_tasks"][0]["task_ids"]
            .as_object_mut()
            .unwrap()
            .shift_remove("target_end_date");
    });
    world.edit_rounds(0..ROUNDS, |row| drop(row.remove(4)));
    assert_eq!(world.forecasts(&[]), usual);
}

#[test]
fn a_round_may_have_a_name_and_a_fixed_deadline() {
    let world = World::new();
    world.configure(|rounds| {
        rounds["round_id_from_variable"] = json!(false);
        rounds["round_id"] = json!("first");
        rounds["submissions_due"] = json!({"start": day(0, -6), "end": day(0, -2)});
    });
    world.write("model-output/a-good/first-a-good.csv", &world.read(&file("a-good", 0)));
    let summary = world.summary(&["--round", "first"]);
    assert_eq!(summary["deadlines"], json!({"first": day(0, -2)}));
    assert_eq!(cells(&world.read("first-belated-ensemble.csv")).len(), 31);
}
