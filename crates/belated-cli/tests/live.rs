//! The daily job as a process: restarted, killed, out of disk space, and run twice at once.

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Output, Stdio};
use std::time::Instant;

use belated_tables::state::{Entry, Kind};
use belated_tables::{Combiner, Options};

const BELATED: &str = env!("CARGO_BIN_EXE_belated");

struct Folder(tempfile::TempDir);

impl Folder {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// Writes the forecasts of some series on some days, with their actuals.
    fn write(&self, name: &str, series: std::ops::Range<u32>, days: std::ops::Range<u32>) {
        let mut text = "unique_id,cutoff,ds,y,a,b\n".to_owned();
        for (day, id) in days.flat_map(|day| series.clone().map(move |id| (day, id))) {
            for target in day + 1..day + 3 {
                let y = (7 * target + id) % 13;
                text +=
                    &format!("s{id},{day},{target},{y},{},{}\n", y + day % 3, y + (id + day) % 5);
            }
        }
        fs::write(self.path(name), text).unwrap();
    }

    fn command(&self, line: &str) -> Command {
        let mut command = Command::new(BELATED);
        command.args(line.split(' ')).current_dir(self.0.path());
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    #[track_caller]
    fn run(&self, line: &str) -> String {
        succeeded(self.command(line).output().unwrap())
    }

    #[track_caller]
    fn refusal(&self, line: &str) -> String {
        let output = self.command(line).output().unwrap();
        assert_eq!(output.status.code(), Some(2), "{output:?}");
        String::from_utf8(output.stderr).unwrap()
    }

    /// A state's content; none if there is no file.
    fn entries(&self, name: &str) -> Vec<Entry> {
        Combiner::open(&self.path(name), Options::default()).unwrap().entries(&Kind::ALL).unwrap()
    }
}

#[track_caller]
fn succeeded(output: Output) -> String {
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn a_daily_job_continues_a_backtest_and_can_be_explained() {
    let folder = Folder::new();
    folder.write("all.csv", 0..2, 0..12);
    folder.write("past.csv", 0..2, 0..11);
    folder.write("today.csv", 0..2, 11..12);
    let whole = folder.run("combine all.csv --method dorm+ -o -");
    let past = folder.run("combine past.csv --method dorm+ --state s.db -o -");
    let today = folder.run("combine today.csv --state s.db -o -");
    assert_eq!(past + today.split_once('\n').unwrap().1, whole);
    assert!(
        folder.run("combine today.csv --state s.db").contains("4 rows returned as first issued")
    );

    fs::write(folder.path("y.csv"), "unique_id,ds,y\ns0,11,99\n").unwrap();
    assert!(folder.run("combine --actuals y.csv --state s.db").contains("1 revised actual"));
    folder.run("combine --state s.db --certificates c.csv");
    assert_eq!(folder.read("c.csv").lines().count(), 3);

    assert!(folder.run("explain --state s.db").contains("--method dorm+"));
    assert!(folder.run("explain --state s.db --id s0 --cutoff 10").contains("revised to 99"));
    let json: serde_json::Value =
        folder.run("explain --state s.db --id s1 --time 13 --json").parse().unwrap();
    let issued: f64 = today.trim_end().rsplit(',').next().unwrap().parse().unwrap();
    assert_eq!(json["rounds"][0]["levels"][0]["forecast"], issued);
}

#[test]
fn mistakes_are_refused_before_anything_is_written() {
    let folder = Folder::new();
    folder.write("f.csv", 0..1, 0..3);
    for (line, words) in [
        ("explain --state s.db", "does not exist"),
        ("combine --state s.db", "does not exist"),
        ("combine --actuals f.csv", "FORECASTS"),
        ("combine f.csv --reissue", "--state"),
        ("combine f.csv --state s.db -o s.db", "named twice"),
        ("combine f.csv --state -", "must be a file"),
        ("combine f.csv --state s.db -o nowhere/out.csv", "nowhere"),
        ("combine f.csv --state nowhere/s.db -o out.csv", "nowhere"),
    ] {
        assert!(folder.refusal(line).contains(words), "{line}");
        assert_eq!(fs::read_dir(folder.0.path()).unwrap().count(), 1, "{line}");
    }
}

/// Kills jobs at random moments until `kills` have died, a fifth of the days being a state's first.
fn kill_jobs(kills: u32, series: u32) {
    let (folder, mut random) = (Folder::new(), fastrand::Rng::with_seed(1));
    let (mut killed, mut within) = (0, 0);
    for day in (0..5).cycle() {
        if day == 0 {
            ["calm.db", "s.db"].iter().for_each(|name| drop(fs::remove_file(folder.path(name))));
        }
        folder.write("f.csv", 0..series, day..day + 1);
        let (before, start) = (folder.entries("calm.db"), Instant::now());
        folder.run("combine f.csv --state calm.db -o calm.csv");
        let (took, after) = (start.elapsed(), folder.entries("calm.db"));
        for _ in 0..3 {
            let mut job = folder.command("combine f.csv --state s.db -o out.csv").spawn().unwrap();
            std::thread::sleep(took.mul_f64(1.2 * random.f64()));
            job.kill().unwrap();
            killed += u32::from(!job.wait().unwrap().success());
            within += u32::from(folder.path("s.db-journal").exists());
            let found = folder.entries("s.db");
            assert!(found == before || found == after, "a job on day {day} was left half done");
        }
        folder.run("combine f.csv --state s.db -o out.csv");
        assert!(folder.entries("s.db") == after);
        assert_eq!(folder.read("out.csv"), folder.read("calm.csv"));
        if killed >= kills {
            return println!(
                "{killed} jobs were killed; {within} left a journal of unfinished writes"
            );
        }
    }
}

#[test]
fn killed_jobs_lose_nothing_and_count_nothing_twice() {
    kill_jobs(10, 20);
}

#[test]
#[ignore = "takes a minute"]
fn two_hundred_killed_jobs_lose_nothing_and_count_nothing_twice() {
    kill_jobs(200, 300);
}

#[test]
fn two_jobs_at_once_take_turns() {
    let folder = Folder::new();
    for day in 0..4 {
        folder.write("a.csv", 0..9, day..day + 1);
        folder.write("b.csv", 9..18, day..day + 1);
        let line =
            |name: &str, state: &str| format!("combine {name}.csv --no-pool --state {state} -o -");
        let names = ["a", "b", "a"];
        let jobs = names.map(|name| folder.command(&line(name, "s.db")).spawn().unwrap());
        let results = jobs.map(|job| succeeded(job.wait_with_output().unwrap()));
        assert_eq!(results, names.map(|name| folder.run(&line(name, "calm.db"))));
        assert!(folder.entries("s.db") == folder.entries("calm.db"));
    }
}

/// A limit on the size of files fails writes as a full disk does.
#[cfg(unix)]
#[test]
fn a_job_that_runs_out_of_space_changes_nothing() {
    let folder = Folder::new();
    for days in [0..6, 6..12] {
        folder.write("f.csv", 0..30, days);
        let before = folder.entries("s.db");
        folder.run("combine f.csv --state calm.db -o calm.csv");
        let blocks = fs::metadata(folder.path("calm.db")).unwrap().len() / 512;
        for limit in [0, blocks / 8, blocks / 2, blocks * 7 / 8] {
            let script = format!(
                "trap '' XFSZ; ulimit -f {limit}; exec \"$0\" combine f.csv --state s.db -o late.csv"
            );
            let job = Command::new("sh")
                .args(["-c", &script, BELATED])
                .current_dir(folder.0.path())
                .output()
                .unwrap();
            assert_eq!(job.status.code(), Some(1), "{job:?}");
            assert!(String::from_utf8_lossy(&job.stderr).contains("disk"), "{job:?}");
            assert!(folder.entries("s.db") == before && !folder.path("late.csv").exists());
        }
        folder.run("combine f.csv --state s.db -o out.csv");
        assert!(folder.entries("s.db") == folder.entries("calm.db"));
    }
}
