//! Bad input gets a message with the place and the remedy, and changes no file.

use crate::tools::*;

#[test]
fn bad_tables_are_refused() {
    let cases: &[(&str, &str, &[&str])] = &[
        ("", "", &["f.csv", "is empty"]),
        ("cutoff,ds,y,a\n", "", &["has no rows"]),
        ("ds,y,a\n1,1,1\n", "", &["no column \"cutoff\"", "--delay"]),
        ("cutoff,ds,x,a\n0,1,1,1\n", "", &["no column \"y\"", "--target-col", "--actuals"]),
        ("y,note\n1,hi\n", "--delay 0", &["has 0 models"]),
        ("y,a,b\n1,1,1\n2,2,oops\n", "--delay 0", &["row 3, column \"b\"", "\"oops\"", "--models"]),
        ("y,a,b\n1,1,oops\n2,2,2\n", "--delay 0", &["row 2, column \"b\""]),
        ("y,a\n1,1\ninf,2\n", "--delay 0", &["row 3, column \"y\"", "too large"]),
        ("y,a\n1,1\n1,2,3\n", "--delay 0", &["row 3", "beyond the header"]),
        ("y,a,a\n1,1,1\n", "--delay 0", &["\"a\"", "appears twice"]),
        ("y,a,n\n1,1,\"x\n2,2,z\n", "--delay 0 --delimiter ,", &["row 2", "never closes"]),
        ("y,a,ensemble\n1,1,1\n", "--delay 0", &["\"ensemble\"", "--name"]),
        ("cutoff,ds,y,a\n0,1,1,1\n0,1,1,2\n", "", &["row 3", "duplicate of row 2", "--id-col"]),
        ("cutoff,ds,y,a\n0,2,1,1\n1,2,5,2\n", "", &["row 3", "different actual", "as_of"]),
        ("cutoff,ds,y,a\n0,,1,1\n", "", &["row 2, column \"ds\"", "is empty"]),
        ("cutoff,ds,y,a\n2024-01-01 00:00Z,2024-01-02,1,1\n", "", &["\"cutoff\"", "with a zone"]),
        ("ds,y,a\n01/02/2024,1,1\n", "--delay 0", &["ambiguous", "--date-format"]),
        ("ds,y,a\n2024-02-30,1,1\n", "--delay 0", &["row 2", "is not a time"]),
        ("y,a\n\"1,234\",1\n", "--delay 0", &["\"1,234\"", "--decimal"]),
        ("y;a\n1.234;987\n", "--delay 0 --delimiter ;", &["\"1.234\"", "--decimal"]),
        ("ds,quantile,y,a\n1,50,1,1\n", "--delay 0", &["row 2", "between 0 and 1"]),
        ("y,a\n1,1.5\n", "--delay 0 --loss log", &["row 2, column \"a\"", "probabilities"]),
        ("y,a,w\n1,1,-1\n", "--delay 0 --weight-col w", &["row 2, column \"w\""]),
    ];
    for (table, options, words) in cases {
        Desk::new(table).refuses(options, words);
    }
}

#[test]
fn bad_options_are_refused() {
    let desk = Desk::new("cutoff,ds,y,a\n2024-01-01,2024-02-01,1,1\n").with("a.csv", "y\n1\n2\n");
    for (options, word) in [
        ("--delay 1", "already gives the issue times"),
        ("--lag 2", "a length with a unit"),
        ("--lag -2d", "a length with a unit"),
        ("--lag 1m", "1min or 1mo"),
        ("--level 0.8", "in percent"),
        ("--quantile 0.9 --loss squared", "pinball"),
        ("--max-weight 0", "above 0"),
        ("--models z", "no model \"z\""),
        ("--against z", "the models are \"a\""),
        ("--id-col shop", "no column \"shop\""),
        ("--best-mix --state s.db", "without --state"),
        ("--method best", "dorm+"),
        ("--actuals a.csv", "matched by row"),
        ("--actuals absent.csv", "absent.csv"),
        ("-o ./f.csv", "would be overwritten"),
        ("-o new.csv", "would be overwritten"),
        ("-o o.xlsx", "use .csv or .parquet"),
        ("-o o.csv.zst", "use .csv, .csv.gz or .parquet"),
        ("--actuals a.zip", "neither read nor written"),
        ("-o absent/o.csv", "absent/o.csv"),
    ] {
        desk.refuses(options, &[word]);
    }
}

#[test]
fn damaged_files_are_refused() {
    for name in ["a.parquet", "a.xlsx", "a.csv.gz"] {
        let desk = Desk::new("a\n1\n").with(name, "y\n1\n");
        desk.refuses(&format!("--delay 0 --actuals {name}"), &[name, "cannot be read as"]);
    }
}

#[test]
fn a_failed_run_keeps_the_previous_output() {
    let desk = Desk::new("y,a\n1,1\n").with("o.csv", "yesterday");
    desk.refuses("--delay 0 -o o.csv --certificates absent/c.csv", &["absent/c.csv"]);
    assert_eq!(desk.read("o.csv"), "yesterday");
}

#[test]
fn tables_past_a_limit_are_refused() {
    let wide = |columns: usize| {
        let names: String = (1..columns).map(|at| format!(",m{at}")).collect();
        Desk::new(format!("y{names}\n1{}\n", ",1".repeat(columns - 1)))
    };
    wide(20_002).refuses("--delay 0", &["20,000", "--models"]);
    wide(100_001).refuses("--delay 0", &["row 1", "over 100,000 columns", "delimiter"]);
    let levels: String = (1..=1001).map(|at| format!("1,{at}e-4,1,1\n")).collect();
    let desk = Desk::new(format!("ds,quantile,y,a\n{levels}"));
    desk.refuses("--delay 0", &["row 1002", "over 1,000 levels", "keep fewer"]);

    let huge = tempfile::NamedTempFile::new().unwrap();
    huge.as_file().set_len(4_000_000_001).unwrap();
    let options = format!("--delay 0 --actuals {}", huge.path().display());
    desk.refuses(&options, &["over 4 GB", "Parquet"]);
}
