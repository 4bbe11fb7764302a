//! What must not change a forecast: the future, the order of the file, threads and units.

use crate::tools::*;

fn check_look_ahead(mut sheet: Sheet, is_revised: bool, options: &str, now: f64) {
    let actuals = is_revised.then(|| take_revised_actuals(&mut sheet));
    let is_past = |row: &Row| number(row, "cutoff") <= now;
    let past = |sheet: &Sheet, actuals: &Option<Sheet>| {
        combine(sheet, actuals.as_ref(), options).result.issued(is_past)
    };
    let wanted = past(&sheet, &actuals);
    assert!(wanted.len() > 20);

    let mut wild = sheet.changed(|row| !is_past(row), |value| 1e6 - 99.0 * value);
    for row in wild.rows.iter_mut().filter(|row| number(row, "ds") > now) {
        row.insert("y".into(), "-4000".into());
    }
    let wild_actuals =
        actuals.as_ref().map(|it| it.changed(|row| number(row, "as_of") > now, |y| -y));
    assert!(past(&wild, &wild_actuals) == wanted, "{options}: a changed future");

    sheet.rows.retain(is_past);
    for row in sheet.rows.iter_mut().filter(|row| number(row, "ds") > now) {
        row.insert("y".into(), String::new());
    }
    sheet.names.retain(|name| now >= 14.0 || !name.starts_with("a_late"));
    let mut actuals = actuals;
    actuals.iter_mut().for_each(|it| it.rows.retain(|row| number(row, "as_of") <= now));
    assert!(past(&sheet, &actuals) == wanted, "{options}: a deleted future");
}

#[test]
fn the_future_changes_no_bit() {
    for (shape, is_revised, options) in settings() {
        check_look_ahead(forecasts(shape, 3, 16), is_revised, &options, 12.0);
    }
}

#[test]
fn nor_does_it_where_series_outnumber_a_pools_seats() {
    for now in [12.0, 15.0] {
        check_look_ahead(forecasts(Shape::Points, 110, 18), false, "", now);
    }
    check_look_ahead(forecasts(Shape::Points, 80, 18), true, "--loss absolute", 12.0);
}

#[test]
fn the_order_of_rows_and_columns_changes_no_bit() {
    let mut rng = fastrand::Rng::with_seed(1);
    for (shape, is_revised, options) in settings() {
        let mut sheet = forecasts(shape, 3, 16);
        let mut actuals = is_revised.then(|| take_revised_actuals(&mut sheet));
        let plain = combine(&sheet, actuals.as_ref(), &options);
        for it in actuals.iter_mut().chain([&mut sheet]) {
            rng.shuffle(&mut it.rows);
            rng.shuffle(&mut it.names);
        }
        let shuffled = combine(&sheet, actuals.as_ref(), &options);
        assert!(shuffled.result.issued(|_| true) == plain.result.issued(|_| true), "{options}");
        assert_eq!(shuffled.result.column("w"), sheet.column("w"));
        assert_eq!((shuffled.certificates, shuffled.summary), (plain.certificates, plain.summary));
    }
}

#[test]
fn threads_change_no_bit() {
    // Large enough that the work is shared.
    let desk = Desk::new(forecasts(Shape::Points, 130, 30).text());
    for method in Method::NAMES {
        let [one, many] = [1, 5].map(|threads| {
            let options = format!("--weight-col w --method {method} --threads {threads}");
            (desk.print(&format!("f.csv -o o.csv --json {options}")), desk.read("o.csv"))
        });
        assert!(one == many, "{method}");
    }
}

#[test]
fn units_only_scale_the_result() {
    for (shape, is_revised, options) in settings() {
        let in_units = |unit: f64| {
            let mut sheet = forecasts(shape, 2, 16).changed(|_| true, |value| value * unit);
            let actuals = is_revised.then(|| take_revised_actuals(&mut sheet));
            let issued = combine(&sheet, actuals.as_ref(), &options).result.issued(|_| true);
            let cells = issued.into_values().flatten().map(|it| it.parse::<f64>().unwrap() / unit);
            cells.collect::<Vec<_>>()
        };
        let plain = in_units(1.0);
        for unit in [1e-12, 1e12] {
            let scaled = in_units(unit);
            let differs =
                plain.iter().zip(&scaled).find(|(a, b)| (*a - *b).abs() > 1e-5 || b.is_nan());
            assert_eq!(differs, None, "{options} on {shape:?} at {unit}");
        }
    }
}
