//! A job's result in figures. This is what `--json` prints.

use belated::StandardLoss;
use belated::ensemble::{Method, Tally};
use serde::{Deserialize, Serialize};

use super::SeriesMix;
use crate::driver::{Counts, SeriesResult};
use crate::error::quoted;
use crate::input::{Actuals, Forecasts};
use crate::{JobLoss, Options, Plan};

/// Differences in loss below this share are rounding.
pub(crate) const TIE: f64 = 1e-9;
/// A correction below this share of the usual error is not worth a sentence.
const NOTABLE: f64 = 1e-3;
const TOO_FEW: &str = "Too few windows to learn from";

/// How a job went.
#[derive(Clone, Debug, Serialize)]
pub struct Summary {
    /// The name of the combined forecast.
    pub name: String,
    /// The method.
    pub method: Method,
    /// The loss.
    pub loss: JobLoss,
    /// The rows of the input.
    pub rows: usize,
    /// How many series have forecasts.
    pub series: usize,
    /// The columns that were taken as models.
    pub models: Vec<String>,
    /// The columns that were carried through.
    pub carried: Vec<String>,
    /// When actuals were taken to be known, in words.
    pub time_rule: String,
    /// The ensemble, the mean, the median and every model, best first.
    pub scores: Vec<Score>,
    /// The best fixed mix and the best single model, each chosen for every series with all its
    /// actuals in view. Empty unless they were asked for.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub hindsight: Vec<Score>,
    /// The rivals with less loss than the ensemble, best first.
    pub lost_to: Vec<String>,
    /// The mean size of the correction in each series' latest round.
    pub correction: f64,
    /// How intervals did, narrowest first.
    pub intervals: Vec<IntervalScore>,
    /// The certificates of all series, added up.
    pub certificate: Option<CertificateTotals>,
    /// What became of rounds and actuals.
    #[serde(flatten)]
    pub counts: Counts,
    /// Rounds that still wait for their actual.
    pub outstanding: usize,
    /// Cells of models that were empty, NaN, infinite or above 1e60.
    pub absent_forecasts: usize,
    /// Rows where no model had a forecast.
    pub empty_rows: usize,
    /// Rows of a text file that had fewer cells than its header.
    pub short_rows: usize,
    /// What a live job did to its state. Its scores and counts then cover the whole life of the
    /// series that it names.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub state: Option<crate::state::Changes>,
    /// What the user should probably change.
    pub warnings: Vec<String>,
    /// What it was made from, besides the series' results.
    #[serde(skip)]
    pub(crate) facts: Facts,
}

/// What a line of the ranking stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    /// The combined forecast.
    Ensemble,
    /// The mean or the median of the models.
    Average,
    /// One of the models.
    Model,
    /// A choice that only hindsight could make.
    Hindsight,
}

impl Kind {
    /// Its name in tables and JSON.
    pub fn name(self) -> &'static str {
        ["ensemble", "average", "model", "hindsight"][self as usize]
    }
}

/// A forecaster against the ensemble, on the scored rows where both have a forecast.
#[derive(Clone, Debug, Serialize)]
pub struct Score {
    /// Its name.
    pub name: String,
    /// What it is.
    pub kind: Kind,
    /// The number of such rows, or the sum of their weights. Each end of an interval is a row.
    pub rows: f64,
    /// Its mean loss.
    pub loss: Option<f64>,
    /// The ensemble's mean loss on those rows.
    pub ensemble_loss: Option<f64>,
    /// Its loss divided by the ensemble's: above 1, the ensemble did better.
    pub ratio: Option<f64>,
    /// In how many series the ensemble did better.
    pub series_won: Option<u64>,
    /// A model's weight in each series' latest round, averaged over the series.
    pub weight: Option<f64>,
    /// A model's weight in each series' best fixed mix, likewise.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mix_weight: Option<f64>,
}

/// How the intervals of one level did, as they were issued.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct IntervalScore {
    /// The nominal coverage, in percent.
    pub level: f64,
    /// The percentage of actuals inside.
    pub coverage: f64,
    /// The mean width.
    pub width: f64,
    /// How many intervals have an actual.
    pub rows: f64,
}

/// The sums of the columns of the certificates.
#[derive(Clone, Debug, Serialize)]
pub struct CertificateTotals {
    /// The comparator, if all series have the same one.
    pub model: Option<String>,
    /// The rows that the comparators forecast.
    pub rows: f64,
    /// The ensemble's loss there.
    pub loss: f64,
    /// That loss less the comparators'.
    pub excess_loss: f64,
    /// The linearised regret.
    pub regret: f64,
    /// The proved limit, if a proof covers the method.
    pub bound: Option<f64>,
}

/// One rival's tallies, added over the series.
#[derive(Clone, Copy, Default)]
struct Record {
    tally: Tally,
    won: u64,
    weight: f64,
}

impl Record {
    fn add(&mut self, tally: Tally) {
        self.tally += tally;
        self.won += u64::from(tally.ours < tally.theirs * (1.0 - TIE));
    }

    fn score(self, name: &str, kind: Kind, weighed_series: usize) -> Score {
        let Tally { rows, theirs, ours } = self.tally;
        let scored = |value| Some(value).filter(|_| rows > 0.0);
        Score {
            name: name.to_owned(),
            kind,
            rows,
            loss: scored(theirs / rows),
            ensemble_loss: scored(ours / rows),
            ratio: scored(if theirs == ours { 1.0 } else { theirs / ours }),
            series_won: (kind != Kind::Ensemble).then_some(self.won),
            weight: (kind == Kind::Model && weighed_series > 0)
                .then(|| self.weight / weighed_series as f64),
            mix_weight: None,
        }
    }
}

/// What a summary says that is no sum over the series' results.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Facts {
    pub name: String,
    pub method: Method,
    pub loss: JobLoss,
    pub rows: usize,
    pub series: usize,
    /// The models, by their numbers.
    pub models: Vec<String>,
    pub carried: Vec<String>,
    pub time_rule: String,
    pub absent_forecasts: usize,
    pub empty_rows: usize,
    pub short_rows: usize,
    pub ignores_inline: bool,
    pub is_live: bool,
}

impl Summary {
    pub(super) fn new(
        options: &Options,
        forecasts: &Forecasts,
        actuals: &Actuals,
        plan: &Plan,
        results: &[SeriesResult],
        absent_forecasts: usize,
        empty_rows: usize,
    ) -> Self {
        // Sums run in the order of the ids, so that the order of the rows changes no bit.
        let order = forecasts.series.sorted();
        let results: Vec<&SeriesResult> = order.iter().map(|&series| &results[series]).collect();
        let facts = Facts {
            name: options.ensemble_name().to_owned(),
            method: plan.settings.method,
            loss: plan.loss.clone(),
            rows: forecasts.table.rows(),
            series: (0..results.len()).filter(|&series| !forecasts.rows(series).is_empty()).count(),
            models: forecasts.models.names.clone(),
            carried: forecasts.models.carried.clone(),
            time_rule: time_rule(options, forecasts, actuals, &results),
            absent_forecasts,
            empty_rows,
            short_rows: forecasts.table.short_rows(),
            ignores_inline: actuals.ignores_inline,
            is_live: false,
        };
        Self::add_up(facts, &results, |at| forecasts.series.label(order[at]))
    }

    /// Sums `results`, which are in the order of the ids that `label` gives.
    pub(crate) fn add_up(
        facts: Facts,
        results: &[&SeriesResult],
        label: impl Fn(usize) -> String,
    ) -> Self {
        let Facts { name, models, .. } = &facts;
        let scores = rank(name, models, results);
        let beat_us =
            scores.iter().filter(|score| score.ratio.is_some_and(|ratio| ratio < 1.0 - TIE));
        let weighed = results.iter().filter(|result| !result.latest_weights.is_empty());
        let mut counts = Counts::default();
        results.iter().for_each(|result| counts += result.counts);
        let mut summary = Self {
            name: name.to_owned(),
            method: facts.method,
            loss: facts.loss.clone(),
            rows: facts.rows,
            series: facts.series,
            models: models.clone(),
            carried: facts.carried.clone(),
            time_rule: facts.time_rule.clone(),
            lost_to: beat_us.map(|score| score.name.clone()).collect(),
            scores,
            hindsight: Vec::new(),
            correction: weighed.clone().map(|it| it.latest_correction).sum::<f64>()
                / weighed.count().max(1) as f64
                + 0.0,
            intervals: interval_scores(results),
            certificate: certificate_totals(models, results),
            counts,
            outstanding: results.iter().map(|result| result.outstanding).sum(),
            absent_forecasts: facts.absent_forecasts,
            empty_rows: facts.empty_rows,
            short_rows: facts.short_rows,
            state: None,
            warnings: Vec::new(),
            facts,
        };
        summary.warnings = summary.find_warnings();
        // Series that only one table has, on both sides at once, are probably one spelled two ways.
        let first = |test: fn(&Counts) -> bool| results.iter().position(|it| test(&it.counts));
        let unanswered = first(|it| it.rounds > 0 && it.answered == 0 && it.unmatched == 0);
        if let Some((a, b)) = unanswered.zip(first(|it| it.rounds == 0 && it.unmatched > 0)) {
            let [a, b] = [a, b].map(|at| quoted(&label(at)));
            summary.warnings.push(format!(
                "The series {a} has forecasts but no actuals, and {b} has actuals but no forecasts. \
                 Check that ids are spelled alike in both tables."
            ));
        }
        summary
    }

    /// Makes it the summary of a state, and of the job that made these `changes`.
    pub(crate) fn make_live(&mut self, changes: Option<crate::state::Changes>) {
        (self.state, self.facts.is_live) = (changes, true);
        self.warnings.retain(|warning| !warning.starts_with(TOO_FEW));
    }

    /// The mean correction, unless it is nothing beside the ensemble's errors, as rounding is.
    pub fn notable_correction(&self) -> Option<f64> {
        let loss = self.scores.iter().find(|score| score.kind == Kind::Ensemble)?.loss?;
        let error = if self.loss == StandardLoss::Squared { loss.sqrt() } else { loss };
        Some(self.correction).filter(|&size| error > 0.0 && size > NOTABLE * error)
    }

    /// Takes in the series' best mixes.
    pub(crate) fn add_hindsight(&mut self, mixes: &[&SeriesMix]) {
        if mixes.is_empty() {
            return;
        }
        let (mut mix, mut single) = (Record::default(), Record::default());
        let mut weights = vec![0.0; self.models.len()];
        for series in mixes {
            mix.add(series.mix);
            single.add(series.single);
            series.weights.iter().for_each(|&(model, weight)| weights[model as usize] += weight);
        }
        self.hindsight = vec![
            mix.score("best fixed mix", Kind::Hindsight, 0),
            single.score("best single model", Kind::Hindsight, 0),
        ];
        for score in self.scores.iter_mut().filter(|score| score.kind == Kind::Model) {
            let model = self.models.iter().position(|name| *name == score.name);
            score.mix_weight = model.map(|model| weights[model] / mixes.len() as f64);
        }
    }

    fn find_warnings(&self) -> Vec<String> {
        let Counts { rounds, informed, answered, unmatched, .. } = self.counts;
        let learns = !matches!(self.method, Method::Mean | Method::Median);
        // Every state starts without history, and gains it by itself.
        let wants_history = learns && !self.facts.is_live;
        let mut warnings = Vec::new();
        if answered == 0 && unmatched > 0 {
            warnings.push("No actual matches a forecast. Check that ids and times are spelled alike in both tables.".into());
        } else if wants_history && answered > 0 && 3 * informed < 2 * rounds {
            warnings.push(format!(
                "{TOO_FEW}: {} of {} rounds were issued before their series had any \
                 actual. Give more history, such as a larger n_windows in cross_validation.",
                super::grouped(rounds - informed),
                super::grouped(rounds)
            ));
        }
        if self.facts.ignores_inline {
            warnings.push("The actuals in the table of forecasts were not used, as the dated ones replace them.".into());
        }
        // Such a column is the actual under another name, and would leak it.
        let flawless = self
            .scores
            .iter()
            .filter(|it| it.kind == Kind::Model && it.rows >= 20.0 && it.loss == Some(0.0));
        if self.scores.iter().any(|score| score.loss > Some(0.0)) {
            warnings.extend(flawless.map(|score| {
                let name = quoted(&score.name);
                format!("{name} equals the actual in every row. If it is no forecast, leave it out with --models.")
            }));
        }
        warnings
    }
}

fn rank(name: &str, models: &[String], results: &[&SeriesResult]) -> Vec<Score> {
    let (mut averages, mut records) =
        ([Record::default(); 2], vec![Record::default(); models.len()]);
    for result in results {
        averages.iter_mut().zip(result.averages).for_each(|(record, tally)| record.add(tally));
        for (slot, &(model, tally)) in result.models.iter().enumerate() {
            records[model as usize].add(tally);
            records[model as usize].weight += result.latest_weights.get(slot).unwrap_or(&0.0);
        }
    }
    let weighed = results.iter().filter(|result| !result.latest_weights.is_empty()).count();
    let all = averages[0].tally;
    let own = Record { tally: Tally { theirs: all.ours, ..all }, ..Record::default() };
    let mut scores = vec![own.score(name, Kind::Ensemble, 0)];
    scores.extend(
        averages.iter().zip(["mean", "median"]).map(|(it, name)| it.score(name, Kind::Average, 0)),
    );
    scores
        .extend(records.iter().zip(models).map(|(it, name)| it.score(name, Kind::Model, weighed)));
    let place = |score: &Score| {
        score.ratio.map_or(f64::INFINITY, |it| if (it - 1.0).abs() <= TIE { 1.0 } else { it })
    };
    scores.sort_by(|a, b| place(a).total_cmp(&place(b)));
    scores
}

fn interval_scores(results: &[&SeriesResult]) -> Vec<IntervalScore> {
    let mut totals = Vec::new();
    results
        .iter()
        .flat_map(|result| &result.coverages)
        .for_each(|coverage| coverage.add_to(&mut totals));
    let scored = totals.iter().filter(|total| total.intervals > 0.0);
    let score = |total: &belated::ensemble::Coverage| IntervalScore {
        level: (total.nominal * 1e8).round() / 1e6,
        coverage: 100.0 * total.hits / total.intervals,
        width: total.width / total.intervals,
        rows: total.intervals,
    };
    scored.map(score).collect()
}

fn certificate_totals(models: &[String], results: &[&SeriesResult]) -> Option<CertificateTotals> {
    let all = || results.iter().filter_map(|result| result.certificate);
    let first = all().next()?.model;
    Some(CertificateTotals {
        model: all().all(|it| it.model == first).then(|| models[first as usize].clone()),
        rows: all().map(|it| it.tally.rows).sum(),
        loss: all().map(|it| it.tally.ours).sum(),
        excess_loss: all().map(|it| it.excess_loss).sum(),
        regret: all().map(|it| it.regret).sum(),
        bound: all().map(|it| it.bound).sum(),
    })
}

fn time_rule(
    options: &Options,
    forecasts: &Forecasts,
    actuals: &Actuals,
    results: &[&SeriesResult],
) -> String {
    let period = results.iter().filter_map(|result| result.period).max();
    let order = if forecasts.layout.time.is_some() { "" } else { ", in row order" };
    match (options.delay, &options.lag, period) {
        (Some(0), ..) => format!("Each forecast knew all of its series' earlier actuals{order}."),
        (Some(delay), ..) => {
            format!("Each forecast knew its series' earlier actuals but the latest {delay}{order}.")
        }
        _ if actuals.is_dated() => "Each actual was known from its as_of.".to_owned(),
        (_, Some(lag), _) => format!("Each actual was known {} after its target time.", lag.trim()),
        (_, _, Some(period)) => format!(
            "Each actual was known at the end of its {0}, since cutoffs fall inside {0}s (--lag overrides this).",
            period.name()
        ),
        _ => "Each actual was known at its target time.".to_owned(),
    }
}
