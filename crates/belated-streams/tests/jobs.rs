//! Whole runs: every way to give examples and late labels, against a model driven by hand.

use std::fmt::Write;
use std::fs;
use std::ops::Range;
use std::path::PathBuf;

use belated::linear::{Encoder, Feature, Loss, Model, Name, Settings};
use belated_streams::read::Columns;
use belated_streams::{Choices, Job, MAX_ID, Stream, Summary, Timing, Window};
use belated_tables::Workers;
use belated_tables::read::read_table;
use belated_tables::write::{Staged, gzip, write_table};

const ROWS: usize = 300;

struct Row {
    city: &'static str,
    size: f64,
    label: u8,
    /// Three examples share each cutoff, and a label may be known at its own cutoff.
    cutoff: i64,
    known: i64,
}

fn row(at: usize) -> Row {
    let random = Name::new(b"row").category(&at.to_le_bytes()).key() as usize;
    let (city, cutoff) = (["Oslo", "Lima", "Pune"][random % 3], at as i64 / 3);
    let label = u8::from(random % 3 + random / 3 % 3 > 2);
    Row {
        city,
        size: (random / 9 % 50 + 1) as f64,
        label,
        cutoff,
        known: cutoff + (random / 450 % 12) as i64,
    }
}

/// `due` gives the first example that may see a label, a tie-break, and the label, if it ever comes.
fn by_hand(due: impl Fn(usize) -> Option<(usize, i64, u8)>) -> Vec<f64> {
    let mut model = Model::new(Settings { loss: Loss::Logistic, ..Settings::default() }).unwrap();
    let (mut encoder, mut issued) = (Encoder::default(), Vec::new());
    let mut arrivals: Vec<_> = (0..ROWS).filter_map(|at| Some((due(at)?, at))).collect();
    arrivals.sort_by_key(|&((seen, time, _), at)| (seen, time, at));
    for now in 0..ROWS {
        for &((_, _, label), at) in arrivals.iter().filter(|it| it.0.0 == now) {
            let (ticket, _) = issued[at];
            model.learn(ticket, label.into(), 1.0).unwrap();
        }
        encoder.clear();
        encoder.category(Name::new(b"city"), row(now).city.as_bytes());
        encoder.number(Name::new(b"size"), row(now).size).unwrap();
        issued.push(model.predict(encoder.finish().unwrap(), 0.0).unwrap());
    }
    issued.into_iter().map(|(_, prediction)| prediction).collect()
}

fn at_time(at: usize, time: i64, label: u8) -> Option<(usize, i64, u8)> {
    Some(((3 * time as usize).max(at + 1), time, label))
}

struct Folder(tempfile::TempDir);

impl Folder {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        fs::write(self.0.path().join(name), content).unwrap();
        self.0.path().join(name)
    }

    /// A file with a line of `pattern` for each row, after `header`.
    fn rows(
        &self,
        name: &str,
        header: &str,
        pattern: &str,
        rows: impl Iterator<Item = usize>,
    ) -> PathBuf {
        let mut text = header.to_owned();
        for at in rows {
            let Row { city, size, label, cutoff, known } = row(at);
            let cells: [(_, &dyn ToString); 7] = [
                ("ID", &at),
                ("CITY", &city),
                ("SIZE", &size),
                ("SIGN", &(2 * i32::from(label) - 1)),
                ("LABEL", &label),
                ("CUTOFF", &cutoff),
                ("KNOWN", &known),
            ];
            let fill = |line: String, (key, cell): &(_, &dyn ToString)| {
                line.replace(key, &cell.to_string())
            };
            write!(text, "\n{}", cells.iter().fold(pattern.to_owned(), fill)).unwrap();
        }
        self.write(name, text)
    }

    fn job(&self, examples: PathBuf, delay: Option<u32>) -> Job {
        let timing = Timing { delay, window: None };
        let choices = Choices { loss: Some(Loss::Logistic), timing, ..Choices::default() };
        Job { examples, choices, output: Some(self.0.path().join("out.txt")), ..Job::default() }
    }

    /// Checks a job in one run, then in three with saved state.
    fn check(&self, job: impl Fn(Range<usize>) -> Job, expected: &[f64]) -> Summary {
        let (whole, summary) = run(&job(0..ROWS)).unwrap();
        assert_eq!(whole, expected);
        let state = Some(self.write("state", ""));
        let parts = [0..100, 100..101, 101..ROWS]
            .map(|rows| run(&Job { state: state.clone(), ..job(rows) }).unwrap());
        assert_eq!(parts.iter().flat_map(|part| part.0.clone()).collect::<Vec<_>>(), expected);
        let last = &parts[2].1;
        assert_eq!(
            (last.counts, last.progressive_loss),
            (summary.counts, summary.progressive_loss)
        );
        assert_eq!(last.certificate, summary.certificate);
        summary
    }
}

fn run(job: &Job) -> Result<(Vec<f64>, Summary), String> {
    let summary = job.run(&Default::default()).map_err(|error| error.to_string())?;
    let text = fs::read_to_string(job.output.as_ref().unwrap()).unwrap();
    Ok((text.lines().map(|line| line.parse().unwrap()).collect(), summary))
}

fn with_window(mut job: Job, length: &str, negative: bool) -> Job {
    job.choices.timing.window = Some(Window { length: length.to_owned(), negative });
    job
}

#[test]
fn every_format_gives_the_same_predictions_under_a_delay() {
    let folder = Folder::new();
    let expected = by_hand(|at| Some((at + 8, 0, row(at).label)));
    for (name, header, pattern) in [
        ("a.vw", "\u{feff}", "SIGN 'same| city:CITY size:SIZE"),
        ("vw", "", "LABEL | city:CITY size:SIZE\r"),
        ("a.csv", "Report\n\n,size,y,city", "ID,SIZE,LABEL,\"CITY\""),
        ("csv", "city;size;Label;cutoff;ds", "CITY;SIZE,0;SIGN;CUTOFF;KNOWN"),
    ] {
        folder
            .check(|rows| folder.job(folder.rows(name, header, pattern, rows), Some(7)), &expected);
    }

    let csv = folder.rows("a.csv", "city,size,y", "CITY,SIZE,LABEL", 0..ROWS);
    let (workers, parquet) = (Workers::default(), folder.write("a.parquet", ""));
    let mut table = read_table(&csv, &Default::default(), &workers).unwrap();
    belated_tables::number::read_numbers(&mut table, &[1, 2], None, &workers).unwrap();
    let mut file = Staged::create(&parquet).unwrap();
    write_table(&table, &mut file, &workers).unwrap();
    file.commit().unwrap();
    for path in [csv, parquet] {
        let zipped = folder.write("zipped", gzip(&fs::read(&path).unwrap()).unwrap());
        for path in [path, zipped] {
            assert_eq!(run(&folder.job(path, Some(7))).unwrap().0, expected);
        }
    }
}

#[test]
fn labels_arrive_at_their_times_however_those_are_given() {
    let folder = Folder::new();
    let expected = by_hand(|at| at_time(at, row(at).known, row(at).label));
    let table =
        |header, pattern, rows| folder.job(folder.rows("a.csv", header, pattern, rows), None);
    folder.check(
        |rows| table("city,size,y,cutoff,ds", "CITY,SIZE,LABEL,CUTOFF,KNOWN", rows),
        &expected,
    );
    let beside = |rows: Range<usize>| Job {
        times: Some(folder.rows("times.csv", "cutoff,ds", "CUTOFF,KNOWN", rows.clone())),
        ..folder.job(folder.rows("a.vw", "", "LABEL | city:CITY size:SIZE", rows), None)
    };
    folder.check(beside, &expected);

    let mut by_time: Vec<usize> = (0..ROWS).collect();
    by_time.sort_by_key(|&at| row(at).known);
    for order in [by_time, (0..ROWS).rev().collect()] {
        let labels =
            Some(folder.rows("labels.csv", "id,y,ds", "ID,LABEL,KNOWN", order.into_iter()));
        let job = |rows| Job {
            labels: labels.clone(),
            ..table("id,city,size,cutoff", "ID,CITY,SIZE,CUTOFF", rows)
        };
        assert_eq!(folder.check(job, &expected).warnings, [""; 0]);
    }
}

#[test]
fn a_label_outside_its_window_expires_or_counts_as_negative() {
    let folder = Folder::new();
    let positive = |at: &usize| row(*at).label == 1;
    let in_time = |at: &usize| positive(at) && row(*at).known <= row(*at).cutoff + 6;
    let labels =
        Some(folder.rows("sales.csv", "id,y,ds", "ID,1,KNOWN", (0..ROWS).filter(positive)));
    for negative in [false, true] {
        let expected = by_hand(|at| match negative {
            true => at_time(at, row(at).cutoff + 6, in_time(&at).into()),
            false => at_time(at, row(at).known, 1).filter(|_| in_time(&at)),
        });
        let job = |rows| {
            let examples = folder.rows("a.csv", "id,city,size,cutoff", "ID,CITY,SIZE,CUTOFF", rows);
            with_window(Job { labels: labels.clone(), ..folder.job(examples, None) }, "6", negative)
        };
        let summary = folder.check(job, &expected);
        let closed = ROWS - if negative { summary.pending } else { 0 };
        let (sales, counts) = ((0..closed).filter(in_time).count() as u64, summary.counts);
        assert_eq!(counts.labelled - counts.assumed_negative, sales);
        assert_eq!(counts.labelled + counts.expired + summary.pending as u64, ROWS as u64);
        assert_eq!(counts.expired == 0, negative);
        let is_warned = summary.warnings.iter().any(|it| it.contains("give --negative-after"));
        assert_eq!(is_warned, !negative);
    }
}

#[test]
fn a_repeated_or_unknown_id_is_reported_and_changes_nothing() {
    let folder = Folder::new();
    let expected = by_hand(|at| Some((at + 5, 0, row(at).label)));
    let labels = folder.rows("labels.csv", "id,y", "ID,LABEL", (0..ROWS).rev());
    let labels =
        folder.write("labels.csv", fs::read_to_string(labels).unwrap() + "\n7,1\n7,0\nnobody,1");
    let examples = folder.rows("a.vw", "", "'ID| city:CITY size:SIZE", (0..10).chain(9..ROWS));
    let (mut found, summary) =
        run(&Job { labels: Some(labels), ..folder.job(examples, Some(4)) }).unwrap();
    found.remove(10);
    assert_eq!(found, expected);
    assert_eq!(
        (summary.repeated_examples, summary.repeated_labels, summary.unknown_labels),
        (1, 2, 1)
    );
    assert!(summary.warnings[1].ends_with("the first is \"nobody\", in row 304"));
}

#[test]
fn a_daily_job_learns_yesterdays_labels_first_and_todays_last() {
    let folder = Folder::new();
    let state = Some(folder.write("state", ""));
    let days = [(0..100, 0..50), (100..200, 50..100), (200..200, 100..200), (200..ROWS, 0..0)];
    let found = days.into_iter().flat_map(|(asked, answered)| {
        let labels = Some(folder.rows("labels.csv", "id,y", "ID,LABEL", answered));
        let examples = folder.rows("a.csv", "id,city,size", "ID,CITY,SIZE", asked);
        run(&Job { labels, state: state.clone(), ..folder.job(examples, None) }).unwrap().0
    });
    let expected = by_hand(|at| (at < 200).then(|| (at / 100 * 100 + 100, 0, row(at).label)));
    assert_eq!(found.collect::<Vec<_>>(), expected);
}

#[test]
fn a_long_table_keeps_its_quoted_breaks_and_row_numbers() {
    let folder = Folder::new();
    let rows = format!("1,\"{}\r\nand, \"\"more\"\"\",2\r\n", "word".repeat(50)).repeat(3000);
    let job = |end| folder.job(folder.write("a.csv", format!("y,note,size\r\n{rows}{end}")), None);
    assert_eq!(run(&job("")).unwrap().1.counts.labelled, 3000);
    for end in ["1,a,big", "5,a,1", "1,a,1,extra"] {
        assert!(run(&job(end)).unwrap_err().contains("a.csv, row 6002"), "{end}");
    }
}

/// Rows after the first block take a shorter way, which an empty, nameless column rules out.
#[test]
fn regular_rows_are_read_as_any_others() {
    let folder = Folder::new();
    let cities = "Oslo|\"Lima, Peru\"| Pune |NA||São Paulo|é|5\" disc|a name of over sixteen bytes";
    let cities: Vec<_> = cities.split('|').collect();
    let sizes = ["3", "-2.25", "\"7\"", "", "0", "1e-3", " 4.5", "n/a", "0.12345678901234567"];
    for (delimiter, mark, end) in [(",", ".", "\n"), (";", ",", "\r\n"), ("\t", ".", "\n")] {
        let line = |at: usize| {
            let Row { size, label, cutoff, known, .. } = row(at);
            let (city, size) = (cities[at % 9], sizes[size as usize % 9].replace('.', mark));
            let label = [["0", "1"], ["no", "True"], ["", "1"]][at % 3][usize::from(label)];
            let (weight, note) = (at % 4, "x".repeat(300));
            let (late, city) = match at {
                700 => ("", "\"two\nlines\""),
                1100 => ("", "\"a \"\"b\"\"\""),
                1500.. => ("2", city),
                _ => ("", city),
            };
            let blank = if at == 1900 { end } else { "" };
            format!(
                "{at}~{size}~{city}~{label}~{weight}~{cutoff}~{known}~{note}~{late}{end}{blank}"
            )
        };
        let rows = (0..2200).map(line).collect::<String>();
        let outcome = |gap: &str, last: &str| {
            let text = format!("id~size~city~y~w~cutoff~ds~note~late{end}{rows}{last}");
            let text =
                text.replace("~x", &format!("{gap}~x")).replace("~note", &format!("{gap}~note"));
            let mut job = folder.job(folder.write("a.csv", text.replace('~', delimiter)), None);
            (job.columns.weight, job.columns.ignore) = (Some("w".into()), vec!["note".into()]);
            job.choices.interactions = vec!["city:size".parse().unwrap()];
            run(&job).map(|(predictions, summary)| (predictions, summary.to_string()))
        };
        assert_eq!(outcome("", "").unwrap(), outcome("~", "").unwrap());
        let refusal = outcome("", "a~1~Oslo~1~1~999~998~x~1\n").unwrap_err();
        assert!(refusal.contains("row 2204, column \"ds\""), "{refusal}");
    }
}

#[test]
fn what_could_leak_or_invent_a_label_is_refused() {
    let folder = Folder::new();
    let refusal = |job: Job| run(&job).unwrap_err();
    let table = |text| folder.job(folder.write("a.csv", text), None);
    let vw = |text| folder.job(folder.write("a.vw", text), None);
    let times = |text| Job { times: Some(folder.write("t.csv", text)), ..vw("1 | a\n0 | b") };
    let labels = |text| Job { labels: Some(folder.write("l.csv", "id,y\nx,1")), ..vw(text) };
    for (found, expected) in [
        (refusal(table("y,a,cutoff,ds\n1,1,5,6\n1,1,4,6")), "row 3: the cutoff 4 is before"),
        (refusal(table("y,a,cutoff,ds\n1,1,5,4")), "before its example is asked"),
        (refusal(table("y,a,cutoff\n1,1,5")), "no time at which a label is known"),
        (refusal(table("y,a\n1,1\nmaybe,1")), "row 3, column \"y\""),
        (refusal(table("y,a\n1,oops\n1,2\n0,3\n")), "row 2, column \"a\""),
        (refusal(table("y,a\n1,$2\n0,3 kg")), "looks numeric"),
        (refusal(table("click,a\n1,1")), "--target-col"),
        (refusal(vw("1 | a\n2 | a")), "line 2: the label is 2"),
        (refusal(vw("1 -1 | a")), "line 1: the importance weight is -1"),
        (refusal(times("cutoff,ds\n1,2")), "fewer than"),
        (refusal(times("cutoff,ds\n1,2\n2,3\n3,4")), "more rows than"),
        (refusal(labels("'x| a")), "nothing says when"),
        (refusal(labels("| a")), "has no id"),
        (refusal(with_window(vw("1 | a"), "7d", true)), "number of examples"),
    ] {
        assert!(found.contains(expected), "{found}");
    }
}

#[test]
fn a_misspelt_column_is_refused_in_any_run_and_an_ignored_one_stays_so() {
    let folder = Folder::new();
    let state = Some(folder.write("state", ""));
    let job = |text: &str, name: fn(&mut Columns)| {
        let mut job = Job { state: state.clone(), ..folder.job(folder.write("a.csv", text), None) };
        name(&mut job.columns);
        job
    };
    run(&job("id,cutoff,x,later\na,1,1,5\n", |it| it.ignore = vec!["later".into()])).unwrap();
    let misspellings: [fn(&mut Columns); 4] = [
        |it| it.target = Some("nope".into()),
        |it| it.id = Some("nope".into()),
        |it| it.time = Some("nope".into()),
        |it| it.ignore = vec!["nope".into()],
    ];
    for name in misspellings {
        let refusal = run(&job("id,cutoff,x,y\nb,2,1,1\n", name)).unwrap_err();
        assert!(refusal.contains("has no column \"nope\""), "{refusal}");
    }
    let labels = Some(folder.write("labels.csv", "id,y,sold\na,1,50\n"));
    let early = Job { labels, ..job("id,cutoff,x\nb,2,1\n", misspellings[2]) };
    assert!(run(&early).unwrap_err().contains("labels.csv: has no column \"nope\""));

    let more = job("id,cutoff,x,later,z\nb,2,1,5,6\n", |it| it.ignore = vec!["z".into()]);
    assert_eq!(run(&more).unwrap().1.numeric_columns, ["x"]);
}

#[test]
fn the_first_rows_settle_how_a_long_file_is_spelled() {
    let folder = Folder::new();
    let file = |name, line: fn(usize, usize, usize) -> String| {
        let days = (20..32).map(|day| (day, 1)).chain((1..13).map(|day| (day, 2)));
        let lines = days.flat_map(|(day, month)| (0..2000).map(move |at| line(day, month, at)));
        let text = lines.fold("cutoff\tds\ty\tx".to_owned(), |text, line| text + "\n" + &line);
        run(&folder.job(folder.write(name, text), None)).unwrap().0
    };
    let plain = file("a.tsv", |day, month, at| {
        let (date, x) = (format!("2024-{month:02}-{day:02}"), ["0.5", "1250"][month - 1]);
        format!("{date}\t{date}\t{}\t{x}", at % 2)
    });
    let spelled = file("b.tsv", |day, month, at| {
        let (date, x) = (format!("{day:02}/{month:02}/2024"), ["0,5", "1.250"][month - 1]);
        format!("{date}\t{date}\t{}\t{x}", at % 2)
    });
    assert!(plain == spelled);
    let (whole, unclear) = ("1\t7\n".repeat(40_000), "1\t1.200\n".repeat(40_000));
    let two_ways = folder.write("d.tsv", format!("y\tx\n{whole}{unclear}1\t1.234,5\n"));
    assert!(run(&folder.job(two_ways, None)).unwrap_err().contains("--decimal"));
    let short = |text| run(&folder.job(folder.write("c.tsv", text), None)).unwrap().0;
    assert_eq!(short("y\tx\n1\t1.250\n0\t2\n1\t0,5"), short("y\tx\n1\t1250\n0\t2\n1\t0.5\n"));
}

#[test]
fn a_retry_is_refused_and_changes_nothing() {
    let folder = Folder::new();
    let labels = folder.rows("labels.csv", "id,y", "ID,LABEL", 0..ROWS);
    for (header, pattern, delay, labels) in [
        ("city,size,y", "CITY,SIZE,LABEL", Some(3), None),
        ("city,size,y,cutoff,ds", "CITY,SIZE,LABEL,0,0", None, None),
        ("city,size,id", "CITY,SIZE,ID", Some(3), Some(labels)),
    ] {
        let state = folder.write("state", "");
        let job = |rows: Range<usize>| Job {
            state: Some(state.clone()),
            labels: labels.clone(),
            ..folder.job(folder.rows("a.csv", header, pattern, rows), delay)
        };
        for rows in [0..100, 100..102, 102..200] {
            run(&job(rows)).unwrap();
        }
        let files = || [&state, &folder.0.path().join("out.txt")].map(|it| fs::read(it).unwrap());
        let before = files();
        // The last run, earlier ones, and a file that has grown since.
        for rows in [102..200, 100..102, 0..100, 102..ROWS] {
            assert!(run(&job(rows)).unwrap_err().contains("add --again"), "{header}");
        }
        assert_eq!(files(), before);
        assert_eq!(run(&Job { again: true, ..job(0..100) }).unwrap().1.counts.examples, 300);
    }
}

#[test]
fn what_only_resembles_a_retry_runs() {
    let folder = Folder::new();
    let state = Some(folder.write("state", ""));
    for text in ["1 | a", "0 | a", "1 | a\n1 | b", "| a", "| a", "", ""] {
        run(&Job { state: state.clone(), ..folder.job(folder.write("a.vw", text), None) }).unwrap();
    }
}

#[test]
fn input_past_a_limit_is_refused() {
    let folder = Folder::new();
    let job = |name, text: &[u8]| folder.job(folder.write(name, text), Some(1));
    let megabytes = |byte, count| gzip(&vec![byte; 1 << 20]).unwrap().repeat(count);
    let long_id = "x".repeat(MAX_ID + 1);
    let labelled = |examples: &str, id: &str| Job {
        labels: Some(folder.write("labels.csv", format!("id,y\n{id},1"))),
        ..job("a.vw", examples.as_bytes())
    };
    let endless = job("endless.vw", b"");
    fs::File::create(&endless.examples).unwrap().set_len(200 << 20).unwrap();
    let mut crossed = job("wide.vw", format!("1 |{}", " a".repeat(5000)).as_bytes());
    crossed.choices.interactions = vec!["all".parse().unwrap()];
    let refusal = |job: Job| run(&job).unwrap_err();
    for (found, expected) in [
        (refusal(endless), "a line of over 128 MB"),
        (refusal(job("a.csv.gz", &megabytes(b'\n', 18))), "no row in its first 16 MB"),
        (refusal(job("a.parquet.gz", &megabytes(0, 1))), "does not start with PAR1"),
        (refusal(crossed), "line 1: interactions give this example over 10,000,000"),
        (refusal(labelled(&format!("'{long_id}| a"), "x")), "line 1: the id is over"),
        (refusal(labelled("'x| a", &long_id)), "row 2, column \"id\": the id is over"),
    ] {
        assert!(found.contains(expected), "{found}");
    }
}

#[test]
fn a_label_without_an_id_joins_the_oldest_equal_example() {
    let mut stream = Stream::new(Settings::default(), Timing::default()).unwrap();
    let (mut model, mut open) = (stream.model().clone(), Vec::new());
    for at in 0..ROWS {
        let features = |key: usize| [Feature { key: key as u32, value: 1.0 }];
        let asked = at % 2 * 3 + row(at).size as usize % 3;
        let (ticket, expected) = model.predict(&features(asked), 0.0).unwrap();
        assert_eq!(stream.predict_unnamed(&features(asked)).unwrap(), expected);
        open.push((asked, ticket));
        let answered = row(at).known as usize % 8;
        if let Some(oldest) = open.iter().position(|(key, _)| *key == answered) {
            model.learn(open.remove(oldest).1, row(at).size, 1.0).unwrap();
            stream.learn_unnamed(&features(answered), row(at).size, 1.0).unwrap();
        }
        stream = Stream::from_bytes(&stream.to_bytes().unwrap(), "it").unwrap();
    }
    assert_eq!(stream.model().score(), model.score());
}

/// `UPDATE_FIXTURES=1` writes it anew.
const FIXTURE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/state-1.bin");

#[test]
fn a_state_of_version_1_resumes_and_a_damaged_one_is_refused() {
    let folder = Folder::new();
    let job = |text: &str| folder.job(folder.write("a.vw", text), Some(1));
    let first = "1 | a b:2\n0 | b\n'later| a\n";
    if std::env::var_os("UPDATE_FIXTURES").is_some() {
        fs::write(FIXTURE, "").unwrap();
        run(&Job { state: Some(FIXTURE.into()), ..job(first) }).unwrap();
    }
    let (saved, whole) =
        (fs::read(FIXTURE).unwrap(), run(&job(&format!("{first}| a b"))).unwrap().0);
    let state = Some(folder.write("state", &saved));
    assert_eq!(run(&Job { state: state.clone(), ..job("| a b") }).unwrap().0, whole[3..]);
    assert!(Stream::from_bytes(&saved, "it").unwrap().is_pending(b"later"));
    assert!(run(&Job { state: state.clone(), ..job(first) }).unwrap_err().contains("--again"));

    let other = Job { state, ..folder.job(folder.write("a.vw", "| a"), Some(2)) };
    assert!(run(&other).unwrap_err().contains("was made with the delay 1, not 2"));
    for at in 0..saved.len() {
        let mut flipped = saved.clone();
        flipped[at] ^= 4;
        assert!(Stream::from_bytes(&flipped, "it").is_err());
        assert!(Stream::from_bytes(&saved[..at], "it").is_err());
    }
}
