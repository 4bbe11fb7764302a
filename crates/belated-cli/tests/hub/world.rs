//! A generated hub: twelve weekly rounds, two locations, horizons -1 to 1, and revised counts.

use std::fmt::Write;
use std::path::PathBuf;
use std::process::{Command, Output};

use belated_tables::time::{Clock, DAY};
use serde_json::{Value, json};
use tempfile::TempDir;

pub const ROUNDS: i64 = 12;
pub const LOCATIONS: [&str; 2] = ["01", "US"];
pub const LEVELS: [f64; 5] = [0.025, 0.25, 0.5, 0.75, 0.975];
/// Each model, with the factor by which it is off.
const MODELS: [(&str, f64); 4] =
    [("a-good", 1.0), ("b-high", 1.3), ("c-wild", 1.6), ("hub-mix", 1.2)];
pub const TRUTH: &str = "target-data/time-series.csv";

/// The date so many days after the Saturday of a week; week 0 ends on 2025-01-04.
pub fn day(week: i64, days: i64) -> String {
    Clock::Naive.show((20_092 + 7 * week + days) * DAY)
}

pub fn actual(location: &str, week: i64) -> f64 {
    (100 + 7 * week + (week * week) % 5) as f64 * if location == "US" { 50.0 } else { 1.0 }
}

pub fn file(model: &str, round: i64) -> String {
    format!("model-output/{model}/{}-{model}.csv", day(round, 0))
}

pub struct World(TempDir);

impl World {
    pub fn new() -> Self {
        let world = Self(TempDir::new().unwrap());
        let optional = |values: Value| json!({"required": null, "optional": values});
        let weeks = |weeks: std::ops::Range<i64>| weeks.map(|week| day(week, 0)).collect();
        let value = json!({"type": "double", "minimum": 0});
        let task = json!({
            "task_ids": {
                "reference_date": optional(weeks(0..ROUNDS + 1)),
                "target": optional(json!(["wk cases"])),
                "horizon": optional(json!([-1, 0, 1])),
                "location": optional(json!(LOCATIONS)),
                "target_end_date": optional(weeks(-1..ROUNDS + 2)),
            },
            "output_type": {
                "quantile": {"output_type_id": {"required": LEVELS}, "is_required": true, "value": value},
                "mean": {"output_type_id": {"required": null}, "is_required": false, "value": value},
                "median": {"output_type_id": {"required": null}, "is_required": false, "value": value},
            },
            "target_metadata": [
                {"target_id": "wk cases", "target_keys": {"target": "wk cases"}, "time_unit": "week"},
            ],
        });
        let rounds = json!({
            "round_id_from_variable": true,
            "round_id": "reference_date",
            "model_tasks": [task],
            "submissions_due": {"relative_to": "reference_date", "start": -6, "end": -3},
        });
        world.write("hub-config/tasks.json", &json!({"rounds": [rounds]}).to_string());

        let mut noise = fastrand::Rng::with_seed(1);
        for (model, bias) in MODELS {
            // The quoted text is not indented, as in real hubs.
            let metadata = format!(
                "methods: \"two\nlines\"\ndesignated_model: {}\nensemble_of_hub_models: {}\n",
                model != "c-wild",
                model == "hub-mix"
            );
            world.write(&format!("model-metadata/{model}.yml"), &metadata);
            for round in 0..ROUNDS {
                let mut text = "reference_date,target,horizon,location,target_end_date,output_type,output_type_id,value\n".to_owned();
                for (location, horizon) in
                    LOCATIONS.into_iter().flat_map(|it| [(it, -1), (it, 0), (it, 1)])
                {
                    let centre =
                        actual(location, round + horizon) * (bias + 0.1 * noise.f64() - 0.05);
                    let task = format!(
                        "{},wk cases,{horizon},{location},{}",
                        day(round, 0),
                        day(round + horizon, 0)
                    );
                    for level in LEVELS {
                        writeln!(text, "{task},quantile,{level},{}", centre * (0.9 + 0.2 * level))
                            .unwrap();
                    }
                }
                world.write(&file(model, round), &text);
            }
        }

        // Each Wednesday publishes all weeks so far, the latest of them too low.
        let mut text = "as_of,date,location,target,observation\n".to_owned();
        for (release, location) in (-1..=ROUNDS + 1).flat_map(|it| LOCATIONS.map(|at| (it, at))) {
            for week in -1..=release {
                let value = actual(location, week) - if week == release { 9.0 } else { 0.0 };
                writeln!(text, "{},{},{location},wk cases,{value}", day(release, 4), day(week, 0))
                    .unwrap();
            }
        }
        world.write(TRUTH, &text);
        world
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn write(&self, name: &str, text: &str) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), text).unwrap();
    }

    pub fn remove(&self, name: &str) {
        std::fs::remove_file(self.path(name)).unwrap();
    }

    /// Changes the cells of each line of a table, the header too. An emptied line is dropped.
    pub fn edit(&self, name: &str, mut change: impl FnMut(&mut Vec<String>)) {
        let mut lines = cells(&self.read(name));
        lines.iter_mut().for_each(&mut change);
        lines.retain(|line| !line.is_empty());
        self.write(name, &lines.iter().map(|line| line.join(",") + "\n").collect::<String>());
    }

    /// Edits every model's file for these rounds.
    pub fn edit_rounds(&self, rounds: std::ops::Range<i64>, change: impl Fn(&mut Vec<String>)) {
        rounds.for_each(|round| {
            MODELS.iter().for_each(|(model, _)| self.edit(&file(model, round), &change))
        });
    }

    /// Changes the one entry of `rounds` in `tasks.json`.
    pub fn configure(&self, change: impl FnOnce(&mut Value)) {
        let mut tasks: Value = serde_json::from_str(&self.read("hub-config/tasks.json")).unwrap();
        change(&mut tasks["rounds"][0]);
        self.write("hub-config/tasks.json", &tasks.to_string());
    }

    fn output(&self, args: &[&str]) -> Output {
        let mut command = Command::new(env!("CARGO_BIN_EXE_belated"));
        command.current_dir(self.0.path()).args(["hub", "."]).args(args).output().unwrap()
    }

    pub fn run(&self, args: &[&str]) -> String {
        let output = self.output(args);
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    /// The ensemble's rows, without the header.
    pub fn forecasts(&self, args: &[&str]) -> Vec<Vec<String>> {
        cells(&self.run(&[args, &["-o", "-"]].concat())).split_off(1)
    }

    pub fn summary(&self, args: &[&str]) -> Value {
        serde_json::from_str(&self.run(&[args, &["--json"]].concat())).unwrap()
    }

    /// Who was left out, apart from the hub's own ensemble, as `model round reason: detail`.
    pub fn left_out(&self, args: &[&str]) -> Vec<String> {
        let summary = self.summary(args);
        let all =
            summary["left_out"].as_array().unwrap().iter().filter(|it| it["model_id"] != "hub-mix");
        let line = |it: &Value| {
            let [model, round, reason, detail] = ["model_id", "round", "reason", "detail"]
                .map(|key| it[key].as_str().unwrap_or("-"));
            format!("{model} {round} {reason}: {detail}")
        };
        all.map(line).collect()
    }

    #[track_caller]
    pub fn refuses(&self, args: &[&str], message: &str) {
        let output = self.output(args);
        let error = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.code() == Some(2) && error.contains(message), "{error}");
    }
}

pub fn cells(text: &str) -> Vec<Vec<String>> {
    text.lines().map(|line| line.split(',').map(str::to_owned).collect()).collect()
}

/// The rows of the rounds up to this one.
pub fn through(round: i64, rows: &[Vec<String>]) -> Vec<Vec<String>> {
    rows.iter().filter(|row| row[0] <= day(round, 0)).cloned().collect()
}
