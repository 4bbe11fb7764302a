//! Seeded histories, and short ways to run them.

use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::types::Float64Type;
use belated::ensemble::Method;
use belated_tables::read::{ReadOptions, read_text};
use belated_tables::{Batch, Combiner, Options, Outcome, Result, Table, Workers, combine};

pub fn csv(text: &str) -> Table {
    let options = ReadOptions { delimiter: Some(b','), ..ReadOptions::default() };
    read_text(text.as_bytes(), "table", &options, &Workers::default()).unwrap()
}

pub fn method(method: Method) -> Options {
    Options { method: Some(method), keep_weights: true, ..Options::default() }
}

/// A batch of two tables in CSV, either of which may be empty.
pub fn batch(forecasts: &str, actuals: &str) -> Batch {
    let [forecasts, actuals] = [forecasts, actuals].map(|it| (!it.is_empty()).then(|| csv(it)));
    Batch { forecasts, actuals, ..Batch::default() }
}

pub fn run(live: &mut Combiner, forecasts: &str, actuals: &str) -> Result<Outcome> {
    live.run(batch(forecasts, actuals), &Workers::default())
}

pub fn backtest(forecasts: &str, actuals: &str, options: &Options) -> Outcome {
    let Batch { forecasts, actuals, .. } = batch(forecasts, actuals);
    combine(forecasts.unwrap(), actuals, options, &Workers::default()).unwrap()
}

pub fn column(table: &Table, name: &str) -> Vec<f64> {
    let column = table.columns[table.find(name).unwrap()].as_primitive::<Float64Type>();
    column.iter().map(|value| value.unwrap_or(f64::NAN)).collect()
}

/// The bits of each row's results.
pub fn bits(outcome: &Outcome) -> Vec<Vec<u64>> {
    let added = &outcome.added;
    let columns: Vec<_> = added.names.iter().map(|name| column(added, name)).collect();
    (0..added.rows()).map(|row| columns.iter().map(|it| it[row].to_bits()).collect()).collect()
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Layout {
    Points,
    Quantiles,
    Intervals,
}

/// Forecasts and actuals on days 0, 1, 2 and so on. Series start late and skip days, cells are empty,
/// the model `a` joins on day 7 although it sorts first, and actuals are late, lost and revised.
pub struct World {
    header: Vec<String>,
    /// Each row's cutoff and cells.
    forecasts: Vec<(i64, Vec<String>)>,
    /// Each version's series, target, publication and value.
    pub actuals: Vec<(usize, i64, i64, f64)>,
}

impl World {
    pub fn new(seed: u64, series: usize, days: i64, layout: Layout) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        let (levels, bands): (&[f64], &[(&str, f64)]) = match layout {
            Layout::Points => (&[0.5], &[("", 0.0)]),
            Layout::Quantiles => (&[0.1, 0.5, 0.9], &[("", 0.0)]),
            Layout::Intervals => (&[0.5], &[("", 0.0), ("-lo-80", -2.0), ("-hi-80", 2.0)]),
        };
        let mut header = ["unique_id", "region", "cutoff", "ds"].map(String::from).to_vec();
        header.extend((layout == Layout::Quantiles).then(|| "quantile".to_owned()));
        let models = [("b", 0.0), ("c", 2.0), ("d", -1.0), ("a", 0.3)];
        header.extend(
            models
                .iter()
                .flat_map(|(name, _)| bands.iter().map(move |it| format!("{name}{}", it.0))),
        );

        let truth = |id: usize, day: i64| 20.0 + ((id as i64 * 5 + day * 7) % 11) as f64;
        let (mut forecasts, mut actuals) = (Vec::new(), Vec::new());
        for (day, id) in (0..days).flat_map(|day| (0..series).map(move |id| (day, id))) {
            let mut as_of = day + random.i64(0..3);
            for _ in 0..[0, 1, 1, 1, 1, 2, 2, 3][random.usize(..8)] {
                actuals.push((id, day, as_of, truth(id, day) + random.f64()));
                as_of += random.i64(1..6);
            }
            if (id % 3 == 2 && day < 5) || (id > 0 && random.u8(..8) == 0) {
                continue;
            }
            for (target, &level) in
                (day + 1..day + 3).flat_map(|it| levels.iter().map(move |l| (it, l)))
            {
                let mut cells = vec![
                    format!("s{id}"),
                    format!("r{}", id % 2),
                    day.to_string(),
                    target.to_string(),
                ];
                cells.extend((layout == Layout::Quantiles).then(|| level.to_string()));
                for (name, bias) in models {
                    let value = truth(id, target) + bias + 3.0 * random.f64() + 4.0 * (level - 0.5);
                    let is_given = random.u8(..6) > 0 && (name != "a" || day >= 7);
                    let cell = |band: &(&str, f64)| {
                        if is_given { (value + band.1).to_string() } else { String::new() }
                    };
                    cells.extend(bands.iter().map(cell));
                }
                forecasts.push((day, cells));
            }
        }
        Self { header, forecasts, actuals }
    }

    /// The forecasts of some days, without the columns that are empty then.
    pub fn forecasts(&self, days: Range<i64>) -> String {
        let rows: Vec<_> =
            self.forecasts.iter().filter(|it| days.contains(&it.0)).map(|it| &it.1).collect();
        let is_used = |&at: &usize| rows.iter().any(|row| !row[at].is_empty());
        let used: Vec<usize> = (0..self.header.len()).filter(is_used).collect();
        let line = |row: &Vec<String>| {
            used.iter().map(|&at| &row[at][..]).collect::<Vec<_>>().join(",") + "\n"
        };
        [&self.header].into_iter().chain(rows.iter().copied()).map(line).collect()
    }

    /// The versions that were published on some days.
    pub fn actuals(&self, days: Range<i64>) -> String {
        let rows = self.actuals.iter().filter(|it| days.contains(&it.2));
        let lines =
            rows.map(|(id, target, as_of, value)| format!("s{id},{target},{as_of},{value}\n"));
        "unique_id,ds,as_of,y\n".to_owned() + &lines.collect::<String>()
    }

    /// The latest version of each of some targets, undated.
    pub fn final_actuals(&self, targets: Range<i64>) -> String {
        let latest = self.actuals.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1)).filter_map(<[_]>::last);
        let rows = latest.filter(|it| targets.contains(&it.1));
        let lines = rows.map(|(id, target, _, value)| format!("s{id},{target},{value}\n"));
        "unique_id,ds,y\n".to_owned() + &lines.collect::<String>()
    }
}

/// The days up to `days`, cut at random.
pub fn cuts(seed: u64, days: i64) -> Vec<Range<i64>> {
    let (mut random, mut start) = (fastrand::Rng::with_seed(seed), 0);
    std::iter::from_fn(|| {
        let span = start..days.min(start + random.i64(1..5));
        start = span.end;
        (!span.is_empty()).then_some(span)
    })
    .collect()
}
