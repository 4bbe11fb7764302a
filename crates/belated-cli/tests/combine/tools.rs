//! Seeded tables, and a way to run the command on them.

use std::collections::BTreeMap;
use std::fs;

use assert_cmd::cargo::cargo_bin_cmd;
use fastrand::Rng;
use serde_json::Value;

pub use belated::ensemble::Method;

pub const MODELS: [&str; 5] = ["a_late", "biased", "good", "noisy", "sleepy"];

pub type Row = BTreeMap<String, String>;

/// A CSV file without quoted cells.
#[derive(Clone, Debug, PartialEq)]
pub struct Sheet {
    pub names: Vec<String>,
    pub rows: Vec<Row>,
}

/// A cell's number; NaN if it is empty or not there.
pub fn number(row: &Row, name: &str) -> f64 {
    row.get(name).filter(|cell| !cell.is_empty()).map_or(f64::NAN, |cell| cell.parse().unwrap())
}

impl Sheet {
    pub fn parse(text: &str) -> Self {
        let mut lines = text.lines().map(|line| line.split(',').map(str::to_owned));
        let names: Vec<String> = lines.next().unwrap().collect();
        let rows = lines.map(|cells| names.iter().cloned().zip(cells).collect()).collect();
        Self { names, rows }
    }

    pub fn text(&self) -> String {
        let line =
            |row: &Row| self.names.iter().map(|it| &row[it][..]).collect::<Vec<_>>().join(",");
        let lines = [self.names.join(",")].into_iter().chain(self.rows.iter().map(line));
        lines.map(|line| line + "\n").collect()
    }

    pub fn column(&self, name: &str) -> Vec<f64> {
        self.rows.iter().map(|row| number(row, name)).collect()
    }

    /// The cells of the combined forecast, by their rows' keys.
    pub fn issued(&self, keep: impl Fn(&Row) -> bool) -> BTreeMap<Vec<String>, Vec<String>> {
        let cells = |row: &Row, starts: &[&str]| {
            let wanted =
                row.iter().filter(|(name, _)| starts.iter().any(|it| name.starts_with(it)));
            wanted.map(|(_, cell)| cell.clone()).collect()
        };
        let keys = ["unique_id", "cutoff", "ds", "quantile"];
        let rows = self.rows.iter().filter(|row| keep(row));
        rows.map(|row| (cells(row, &keys), cells(row, &["Ensemble"]))).collect()
    }

    /// Changes every forecast and actual in the rows that are `chosen`.
    pub fn changed(&self, chosen: impl Fn(&Row) -> bool, change: impl Fn(f64) -> f64) -> Self {
        let mut sheet = self.clone();
        for (name, cell) in sheet.rows.iter_mut().filter(|row| chosen(row)).flatten() {
            if !cell.is_empty() && (name == "y" || MODELS.iter().any(|it| name.starts_with(it))) {
                *cell = format!("{:e}", change(cell.parse().unwrap()));
            }
        }
        sheet
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shape {
    Points,
    /// A column of levels.
    Levels,
    /// `-lo-80` and `-hi-80` columns.
    Ends,
}

/// Overlapping windows of two steps, with row weights `w`. One model joins at cutoff 14, one skips
/// rounds and levels, one crosses its levels, and every third series starts at cutoff 13.
pub fn forecasts(shape: Shape, series: usize, cutoffs: usize) -> Sheet {
    let mut rng = Rng::with_seed(7);
    let (levels, ends): (&[f64], &[(&str, f64)]) = match shape {
        Shape::Points => (&[0.5], &[("", 0.0)]),
        Shape::Levels => (&[0.1, 0.5, 0.9], &[("", 0.0)]),
        Shape::Ends => (&[0.5], &[("", 0.0), ("-lo-80", -0.4), ("-hi-80", 0.4)]),
    };
    let columns =
        MODELS.iter().flat_map(|it| ends.iter().map(move |(end, _)| format!("{it}{end}")));
    let mut text =
        format!("unique_id,cutoff,ds,quantile,w,y,{}\n", Vec::from_iter(columns).join(","));
    for id in 0..series {
        let actuals: Vec<f64> =
            (0..cutoffs + 2).map(|_| 20.0 + id as f64 + 6.0 * rng.f64()).collect();
        let first = if id % 3 == 1 { 13 } else { 0 };
        for (cutoff, ds) in (first..cutoffs).flat_map(|it| [(it, it + 1), (it, it + 2)]) {
            for level in levels {
                let (actual, weight) = (actuals[ds], 0.5 + rng.f64());
                text += &format!("s{id},{cutoff},{ds},{level},{weight},{actual}");
                for (model, noise) in [1.0, 2.0, 2.0, 9.0, 3.0].into_iter().enumerate() {
                    for (_, offset) in ends {
                        let is_absent = model == 0 && cutoff < 14 || model == 4 && rng.f64() < 0.4;
                        let shift = 2.0 * (level - 0.5 + offset) + f64::from(model == 1) * 2.0;
                        let forecast = actual + shift + noise * (rng.f64() - 0.5);
                        text += &if is_absent { ",".to_owned() } else { format!(",{forecast}") };
                    }
                }
                text += "\n";
            }
        }
    }
    let mut sheet = Sheet::parse(&text);
    if shape != Shape::Levels {
        sheet.names.remove(3);
    }
    sheet
}

/// Takes the actuals out of a table, and gives each a provisional and a final version.
pub fn take_revised_actuals(sheet: &mut Sheet) -> Sheet {
    sheet.names.retain(|name| name != "y");
    let target =
        |row: &Row| ((row["unique_id"].clone(), number(row, "ds") as i32), number(row, "y"));
    let mut text = "unique_id,ds,as_of,y\n".to_owned();
    for ((id, ds), actual) in sheet.rows.iter().map(target).collect::<BTreeMap<_, _>>() {
        text += &format!("{id},{ds},{},{}\n", ds + ds % 3, 0.9 * actual);
        text += &format!("{id},{ds},{},{actual}\n", ds + 4);
    }
    Sheet::parse(&text)
}

/// A folder in which the command runs.
pub struct Desk(tempfile::TempDir);

/// All that a run gave.
pub struct Run {
    pub result: Sheet,
    pub weights: Sheet,
    pub certificates: Sheet,
    pub summary: Value,
}

impl Desk {
    /// Holds `f.csv`.
    pub fn new(forecasts: impl AsRef<[u8]>) -> Self {
        Self(tempfile::tempdir().unwrap()).with("f.csv", forecasts)
    }

    pub fn with(self, name: &str, content: impl AsRef<[u8]>) -> Self {
        fs::write(self.0.path().join(name), content).unwrap();
        self
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    pub fn command(&self, arguments: &str) -> assert_cmd::Command {
        let mut command = cargo_bin_cmd!("belated");
        command.current_dir(self.0.path()).arg("combine").args(arguments.split_whitespace());
        command
    }

    pub fn print(&self, arguments: &str) -> String {
        String::from_utf8_lossy(&self.command(arguments).assert().success().get_output().stdout)
            .into()
    }

    pub fn run(&self, options: &str) -> Run {
        let json = self.print(&format!(
            "f.csv -o o.csv --weights w.csv --certificates c.csv --json {options}"
        ));
        let [result, weights, certificates] =
            ["o.csv", "w.csv", "c.csv"].map(|name| Sheet::parse(&self.read(name)));
        Run { result, weights, certificates, summary: serde_json::from_str(&json).unwrap() }
    }

    /// Checks that the command refuses `f.csv` with all these words, and leaves no file.
    #[track_caller]
    pub fn refuses(&self, options: &str, words: &[&str]) {
        let files = || fs::read_dir(self.0.path()).unwrap().count();
        let before = files();
        let done = self.command(&format!("f.csv --weights new.csv {options}")).assert().code(2);
        let message = String::from_utf8_lossy(&done.get_output().stderr);
        assert!(words.iter().all(|word| message.contains(word)), "{words:?} in {message}");
        assert_eq!(files(), before);
    }
}

/// Runs a table from [`forecasts`], with the actuals if they are apart.
/// Naming the delimiter saves detecting it, which is most of a small run in a debug build.
pub fn combine(sheet: &Sheet, actuals: Option<&Sheet>, options: &str) -> Run {
    let (desk, options) =
        (Desk::new(sheet.text()), format!("--weight-col w --delimiter , {options}"));
    match actuals {
        Some(it) => desk.with("a.csv", it.text()).run(&format!("--actuals a.csv {options}")),
        None => desk.run(&options),
    }
}

/// Every method on every shape, and the options that add a mechanism, each with whether the actuals
/// are revised.
pub fn settings() -> Vec<(Shape, bool, String)> {
    let mut all = Vec::new();
    for method in Method::NAMES {
        all.push((Shape::Points, false, format!("--method {method} --level 80,95")));
        all.push((Shape::Levels, true, format!("--method {method}")));
        all.push((Shape::Ends, false, format!("--method {method}")));
    }
    for method in ["auto", "dorm+"] {
        all.push((
            Shape::Points,
            true,
            format!("--method {method} --hint learned --loss absolute"),
        ));
        all.push((Shape::Points, false, format!("--method {method} --max-weight 0.3 --lag 2")));
        all.push((Shape::Ends, true, format!("--method {method} --loss percentage")));
    }
    all.push((Shape::Points, true, "--no-pool".to_owned()));
    all
}

pub fn is_close(a: f64, b: f64) -> bool {
    (a - b).abs() <= 1e-8 * a.abs().max(b.abs())
}
