//! Certificates, weights, intervals and scores, worked out again from the files.

use serde_json::Value;

use crate::tools::*;

fn loss(name: &Value, forecast: f64, actual: f64, level: f64) -> f64 {
    let error = forecast - actual;
    match name.as_str().unwrap() {
        "squared" => error * error,
        "absolute" => error.abs(),
        "percentage" => (error / actual).abs(),
        _ => (-level * error).max((1.0 - level) * error),
    }
}

/// The suffix and the level of each of a row's columns that are combined.
fn levels(run: &Run, row: &Row) -> Vec<(&'static str, f64)> {
    match (run.summary["loss"] == "pinball", row.contains_key("good-lo-80")) {
        (true, true) => vec![("-lo-80", 0.1), ("", 0.5), ("-hi-80", 0.9)],
        _ => vec![("", number(row, "quantile"))],
    }
}

#[test]
fn certificates_hold_against_best_late_and_sleeping_models() {
    // Each method has three settings in a row, and so meets each of these.
    let comparators = ["--against a_late", "--against sleepy", ""].into_iter().cycle();
    for ((shape, is_revised, options), against) in settings().into_iter().zip(comparators) {
        let whole = forecasts(shape, 2, 24);
        let mut sheet = whole.clone();
        let actuals = is_revised.then(|| take_revised_actuals(&mut sheet));
        let run = combine(&sheet, actuals.as_ref(), &format!("{options} {against}"));
        assert_eq!(run.certificates.rows.len(), 2);
        for certificate in &run.certificates.rows {
            let (model, mut ours, mut theirs) = (&certificate["model"], 0.0, 0.0);
            assert!(against.is_empty() || against.ends_with(model));
            let rows = run.result.rows.iter().zip(whole.column("y"));
            for (row, y) in rows.filter(|(it, _)| it["unique_id"] == certificate["unique_id"]) {
                for (end, level) in levels(&run, row) {
                    let forecast = |name: &str| number(row, &format!("{name}{end}"));
                    let cost = |name| {
                        number(row, "w") * loss(&run.summary["loss"], forecast(name), y, level)
                    };
                    if !forecast(model).is_nan() {
                        (ours, theirs) = (ours + cost("Ensemble"), theirs + cost(model));
                    }
                }
            }
            let [total, excess, regret, bound] =
                ["loss", "excess_loss", "regret", "bound"].map(|it| number(certificate, it));
            let case = format!("{options} on {shape:?}: {certificate:?}");
            assert!(is_close(total, ours) && is_close(excess, ours - theirs), "{case}");
            let unproved = ["boa", "fixed-share", "ridge", "mean", "median", "max-weight"];
            assert_eq!(bound.is_nan(), unproved.iter().any(|it| options.contains(it)), "{case}");
            assert!(excess <= regret && (bound.is_nan() || regret <= bound), "{case}");
        }
    }
}

#[test]
fn weights_account_for_the_forecast_and_levels_never_cross() {
    for (shape, _, options) in settings() {
        let run = combine(&forecasts(shape, 2, 24), None, &options);
        let (mut accounts, mut below) = (run.weights.rows.iter(), f64::NEG_INFINITY);
        for row in &run.result.rows {
            for ((end, _), account) in levels(&run, row).into_iter().zip(&mut accounts) {
                assert_eq!((&account["cutoff"], &account["ds"]), (&row["cutoff"], &row["ds"]));
                let weights = MODELS.map(|model| number(account, model));
                let used = MODELS.iter().zip(weights).filter(|(_, weight)| *weight != 0.0);
                let sum: f64 = used.map(|(it, w)| w * number(row, &format!("{it}{end}"))).sum();
                let issued = number(row, &format!("Ensemble{end}"));
                assert!(
                    is_close(sum + number(account, "correction"), issued),
                    "{options}: {row:?}"
                );
                let cap = if options.contains("max-weight") { 1.0 / 3.0 } else { 1.0 };
                let is_mix = is_close(weights.iter().sum(), 1.0)
                    && weights.iter().all(|weight| (0.0..=cap + 1e-12).contains(weight));
                assert!(is_mix || options.contains("ridge"), "{options}: {account:?}");
            }
            let ends =
                ["-lo-95", "-lo-80", "", "-hi-80", "-hi-95"].map(|it| format!("Ensemble{it}"));
            let given = ends.iter().filter(|it| row.contains_key(*it)).map(|it| number(row, it));
            assert!(given.clone().all(f64::is_finite) && given.is_sorted(), "{options}: {row:?}");
            let forecast = number(row, "Ensemble");
            assert!(forecast >= below || row.get("quantile").is_none_or(|it| it == "0.1"));
            below = forecast;
        }
        assert!(accounts.next().is_none());
        let has_levels = run.summary["loss"] == "pinball";
        assert_eq!(run.summary["partial_forecasts"].as_u64() > Some(0), has_levels);
    }
}

#[test]
fn tracked_intervals_cover_as_the_summary_says() {
    let run = combine(&forecasts(Shape::Points, 1, 600), None, "--level 95,80");
    for (at, level) in [80.0, 95.0].into_iter().enumerate() {
        let end = |row: &Row, side| number(row, &format!("Ensemble-{side}-{level}"));
        let holds = |row: &&Row| (end(row, "lo")..=end(row, "hi")).contains(&number(row, "y"));
        let coverage = run.result.rows.iter().filter(holds).count() as f64 / 12.0;
        assert!((coverage - level).abs() < 3.0, "{coverage}");
        assert!(is_close(run.summary["intervals"][at]["coverage"].as_f64().unwrap(), coverage));
    }
}

#[test]
fn degenerate_tables_work() {
    let table = |header: &str, cells: &dyn Fn(usize) -> String| {
        Desk::new((0..12).fold(format!("{header}\n"), |text, at| text + &cells(at) + "\n"))
    };
    let one = table("y,a", &|at| format!("{at},7"));
    let same = table("y,a,b,c", &|_| "7,7,7,7".into());
    let zero = table("y,a,b", &|_| "0,0,0".into());
    let holes = table("y,a,b", &|at| ["7,NaN,7", "7,7,inf", "7,,NA"][at % 3].into());
    for method in Method::NAMES {
        let options = format!("--delay 1 --delimiter , --method {method}");
        let run = |desk: &Desk| desk.run(&options).result.column("Ensemble");
        let corrects = ["auto", "ridge"].contains(method);
        assert!(run(&one).iter().all(|&it| it == 7.0 || corrects && it.is_finite()), "{method}");
        assert_eq!((run(&same), run(&zero)), (vec![7.0; 12], vec![0.0; 12]), "{method}");
        let Run { result, summary, .. } = holes.run(&options);
        let issued: Vec<_> = result.rows.iter().map(|row| &row["Ensemble"][..]).collect();
        assert_eq!(issued, ["7.0", "7.0", ""].repeat(4), "{method}");
        assert!(summary["absent_forecasts"] == 16 && summary["empty_rows"] == 4);
    }
    assert_eq!(zero.run("--delay 0 --loss percentage").summary["unscored"], 12);
}

#[test]
fn the_best_mix_is_found_for_each_series() {
    // `p` needs three quarters of `a`, `q` one quarter, and in the last row `a` stands in for `b`.
    let desk = Desk::new("unique_id,y,a,b\np,4,3,7\np,8,10,2\nq,4,1,5\nq,8,14,6\nq,5,6,\n");
    for loss in ["squared", "absolute"] {
        let run = desk.run(&format!("--delay 0 --best-mix --method mean --loss {loss}"));
        let [mix, single] = [0, 1].map(|at| &run.summary["hindsight"][at]);
        let figure = |score: &Value, name: &str| score[name].as_f64().unwrap();
        assert!((figure(mix, "loss") - 0.2).abs() < 1e-6, "{mix}");
        assert!(is_close(figure(single, "loss"), if loss == "squared" { 2.2 } else { 1.4 }));
        let scores = run.summary["scores"].as_array().unwrap();
        let score = |name| scores.iter().find(|score| score["name"] == name).unwrap();
        assert!(is_close(figure(mix, "ensemble_loss"), figure(score("Ensemble"), "loss")));
        assert!((figure(score("a"), "mix_weight") - 0.5).abs() < 1e-4);
    }
    assert!(desk.print("f.csv --delay 0 --best-mix").contains("best fixed mix"));
    for shape in [Shape::Levels, Shape::Ends] {
        let summary = combine(&forecasts(shape, 2, 20), None, "--best-mix --method mean").summary;
        assert!(summary["hindsight"][0]["ratio"].as_f64() < Some(0.95), "{summary}");
    }
}

#[test]
fn the_readmes_example_runs() {
    let run = Desk::new(include_str!("../../../../examples/seattle.csv")).run("");
    assert!(
        run.result
            .names
            .ends_with(&["Ensemble", "Ensemble-lo-80", "Ensemble-hi-80"].map(String::from))
    );
    assert_eq!(run.summary["models"].as_array().unwrap().len(), 5);
    assert!(run.certificates.rows.iter().all(|it| number(it, "regret") <= number(it, "bound")));
}
