//! The charts over time: forecasts, weights, cumulative loss and regret.

use super::ledger::Ledger;
use super::page::{COLOURS, Chart, Line, Panel, Style, Unit, label};
use super::past::spread;
use super::sample::{MEAN, MIX, MODELS};
use super::study::{Detail, Recent, Study, is_live};
use crate::driver::{SeriesCertificate, SeriesResult};
use crate::input::BEFORE_ALL;

/// The intervals that are drawn are those nearest to these coverages.
const COVERAGES: [f64; 2] = [0.95, 0.8];
/// The best model's cumulative loss is drawn, and that of this many close rivals. The others' is
/// drawn on request, since the worst would set the scale.
const DRAWN_MODELS: usize = 2;
/// Weights move at every issue, and are averaged down to this many points to be legible.
const WEIGHT_POINTS: usize = 64;

/// The snapshots that the shown series had reached at each of some times.
pub(super) struct Moments<'a> {
    pub times: Vec<i64>,
    /// For each time, those of the series that had started.
    pub snapshots: Vec<Vec<Reached<'a>>>,
}

pub(super) struct Reached<'a> {
    pub result: &'a SeriesResult,
    /// Whether it is its series' last, and whether it was so at the time before.
    pub is_final: bool,
    is_over: bool,
}

impl<'a> Moments<'a> {
    pub fn new(details: &'a [Detail], points: usize) -> Self {
        let all = details.iter().flat_map(|detail| &detail.snapshots);
        let mut times: Vec<_> =
            all.filter_map(|it| it.cutoff).filter(|&it| it != BEFORE_ALL).collect();
        times.sort_unstable();
        times.dedup();
        let times: Vec<_> = spread(&times, points).copied().collect();
        let at = |index: usize| {
            let (time, before) = (Some(times[index]), index.checked_sub(1).map(|it| times[it]));
            let reached = details.iter().filter_map(|Detail { snapshots, .. }| {
                let result =
                    snapshots[..snapshots.partition_point(|it| it.cutoff <= time)].last()?;
                let end = snapshots.last()?.cutoff;
                Some(Reached { result, is_final: end <= time, is_over: end <= before })
            });
            reached.collect()
        };
        Self { snapshots: (0..times.len()).map(at).collect(), times }
    }
}

impl Study<'_> {
    pub fn curves_of(&self, detail: &Detail) -> Vec<Option<Panel>> {
        let moments = Moments::new(std::slice::from_ref(detail), self.sample.curve_points);
        let mix = if detail.is_mix_rough { "best fixed mix (estimated)" } else { "best fixed mix" };
        vec![
            self.forecasts(detail),
            self.weights("weights", &moments),
            self.saved("loss", &detail.ledger, Some(mix)),
            self.regret("regret", &moments).or_else(|| self.live_regret(detail)),
        ]
    }

    pub fn pooled_curves(&self) -> Vec<Option<Panel>> {
        if self.sample.all.len() < 2 {
            return Vec::new();
        }
        let moments = Moments::new(&self.details, self.pooled.times.len());
        let total = self.pooled.total(self.sample.rivals());
        let is_rough = self.details.iter().any(|detail| detail.is_mix_rough);
        let mix = if is_rough { "best fixed mixes (estimated)" } else { "best fixed mixes" };
        let mix = Some(mix).filter(|_| total.tallies[MIX].rows == total.tallies[MEAN].rows);
        vec![
            self.weights("all-weights", &moments),
            self.saved("all-loss", &self.pooled, mix),
            self.regret("all-regret", &moments).filter(|_| self.is_whole()),
        ]
    }

    /// A chart over issue times, if there are enough of them for a line.
    pub fn over_issues(&self, times: &[i64], lines: Vec<Line>) -> Option<Chart> {
        let clock = self.outcome.forecasts.targets.clock();
        let what = if self.outcome.forecasts.layout.time.is_some() { "Issued" } else { "Row" };
        (times.len() > 1).then(|| Chart::over_time(clock, what, times, lines).in_unit(Unit::Amount))
    }

    fn forecasts(&self, detail: &Detail) -> Option<Panel> {
        let targets = detail.targets();
        let targets = &targets[targets.len().saturating_sub(self.sample.forecast_points)..];
        let mut rounds: Vec<&Recent> = detail.recent.iter().collect();
        rounds.retain(|round| Some(&round.target) >= targets.first());
        rounds.sort_by_key(|round| round.target);
        let by_target = || rounds.chunk_by(|a, b| a.target == b.target);
        let latest: Vec<_> = by_target().map(|same| same[same.len() - 1]).collect();
        let mut charts = vec![Chart { name: "Latest", ..self.fan(targets, &latest) }];
        let mut note = "Each forecast as it was issued, against the latest actual.";
        if rounds.len() > targets.len() {
            let earliest: Vec<_> = by_target().map(|same| same[0]).collect();
            charts.push(Chart { name: "Earliest", ..self.fan(targets, &earliest) });
            note =
                "A target is forecast several times: choose its latest forecast or its earliest.";
        }
        Panel::charts("forecasts", "Forecasts and actuals", note, charts)
    }

    /// One round for each target, with its intervals and its actual.
    fn fan(&self, targets: &[i64], rounds: &[&Recent]) -> Chart {
        let mut levels: Vec<f64> =
            rounds.iter().flat_map(|it| &it.outputs).map(|it| it.0).collect();
        levels.sort_unstable_by(f64::total_cmp);
        levels.dedup();
        let is_at = |a: f64, b: f64| (a - b).abs() < 1e-7;
        let nearest = |levels: &[f64], wanted: f64| {
            levels.iter().copied().min_by(|a, b| (a - wanted).abs().total_cmp(&(b - wanted).abs()))
        };
        let at = |round: &Recent, level: f64| {
            round.outputs.iter().find(|it| is_at(it.0, level)).map_or(f64::NAN, |it| it.1)
        };
        let mut lows = levels.clone();
        lows.retain(|&low| low < 0.5 && levels.iter().any(|&high| is_at(low + high, 1.0)));
        let take = |coverage: &f64| {
            let low = nearest(&lows, 0.5 - coverage / 2.0)?;
            lows.retain(|&other| other != low);
            Some(low)
        };
        let mut lows: Vec<_> = COVERAGES.iter().filter_map(take).collect();
        lows.sort_unstable_by(f64::total_cmp);

        let range =
            Line::band("range of the models".into(), "other", rounds.iter().map(|it| it.range));
        let mut lines = vec![range.hidden_if(!lows.is_empty())];
        lines.extend(lows.iter().map(|&low| {
            let name = format!("{}% interval", ((1.0 - 2.0 * low) * 1e6).round() / 1e4);
            Line::band(name, "ensemble", rounds.iter().map(|it| [at(it, low), at(it, 1.0 - low)]))
        }));
        let (centre, name) =
            (nearest(&levels, 0.5).unwrap_or(0.5), label(&self.outcome.summary.name));
        let name = if centre == 0.5 { name } else { format!("{name} at {centre}") };
        lines.push(Line::new(
            name,
            "ensemble",
            Style::Solid,
            rounds.iter().map(|it| at(it, centre)),
        ));
        let actuals = |pick: fn(f64, f64) -> f64| {
            rounds
                .iter()
                .map(move |it| it.actuals.map_or(f64::NAN, |[a, b]| pick(a.value, b.value)))
        };
        let first = actuals(|first, last| if first == last { f64::NAN } else { first });
        lines.push(Line::new("first reported", "bound", Style::Dots, first));
        lines.push(Line::new("actual", "actual", Style::Dots, actuals(|_, last| last)));
        let forecasts = &self.outcome.forecasts;
        let what = if forecasts.layout.time.is_some() { "Target" } else { "Row" };
        Chart::over_time(forecasts.targets.clock(), what, targets, lines).broken_at_pauses()
    }

    /// The mean weight of each shown model over some snapshots; NaN if none has weights.
    fn mean_of<'a>(&self, snapshots: impl Iterator<Item = &'a SeriesResult>) -> Vec<f64> {
        let (models, mut count) = (&self.sample.models, 0.0);
        let mut sums = vec![0.0; models.len()];
        for snapshot in snapshots.filter(|it| !it.latest_weights.is_empty()) {
            count += 1.0;
            for (&(number, _), weight) in snapshot.models.iter().zip(&snapshot.latest_weights) {
                let place = models.iter().position(|model| model.number == number as usize);
                place.into_iter().for_each(|place| sums[place] += weight);
            }
        }
        sums.into_iter().map(|sum| sum / count).collect()
    }

    fn weights(&self, key: &'static str, moments: &Moments) -> Option<Panel> {
        let points = WEIGHT_POINTS.min(self.sample.curve_points);
        let span = moments.times.len().div_ceil(points).max(1);
        let going = |all: &[Vec<Reached>]| {
            self.mean_of(all.iter().flatten().filter(|it| !it.is_over).map(|it| it.result))
        };
        let means: Vec<_> = moments.snapshots.chunks(span).map(going).collect();
        let times: Vec<_> = moments.times.chunks(span).map(|it| it[it.len() / 2]).collect();
        // Ridge's weights may be negative, and cannot be stacked.
        let is_signed = means.iter().flatten().any(|&weight| weight < -1e-9);
        let style = if is_signed { Style::Solid } else { Style::Stacked };
        let lines = self.sample.models.iter().enumerate().filter_map(|(place, model)| {
            let percents: Vec<_> =
                means.iter().map(|it| (it[place] * 1e4).round() / 100.0).collect();
            let is_drawn = place < COLOURS || percents.iter().any(|it| it.abs() > 0.0);
            is_drawn.then(|| Line::new(&model.name, model.colour, style, percents))
        });
        let chart = self.over_issues(&times, lines.collect())?.in_unit(Unit::Percent);
        let note = match (moments.snapshots.iter().any(|series| series.len() > 1), span > 1) {
            (true, _) => {
                "Each model's part in the forecast, averaged over series and nearby issues."
            }
            (false, true) => "Each model's part in the forecast, averaged over nearby issues.",
            (false, false) => "Each model's part in the last forecast of an issue.",
        };
        Panel::charts(key, "Weights", note, [chart])
    }

    fn saved(&self, key: &'static str, ledger: &Ledger, mix: Option<&str>) -> Option<Panel> {
        let total = ledger.total(self.sample.rivals());
        let saved = |rival: usize| total.tallies[rival].theirs - total.tallies[rival].ours;
        // A model that forecast little stays near zero without being good.
        let mut nearest: Vec<_> = (MODELS..self.sample.rivals()).collect();
        nearest.retain(|&rival| 2.0 * total.tallies[rival].rows >= total.tallies[MEAN].rows);
        nearest.sort_by(|&a, &b| saved(a).total_cmp(&saved(b)));
        nearest.truncate(DRAWN_MODELS);
        let lines = (0..self.sample.rivals()).filter_map(|rival| {
            let name = if rival == MIX { Some(mix?) } else { None };
            let line = self.sample.line(rival, name, ledger.saved(rival));
            Some(line.hidden_if(rival > MODELS && !nearest.contains(&rival)))
        });
        let note =
            "Each rival's cumulative loss less the ensemble's. Above zero, the ensemble leads.";
        Panel::charts(key, "Loss saved", note, self.over_issues(&ledger.times, lines.collect()))
    }

    fn regret(&self, key: &'static str, moments: &Moments) -> Option<Panel> {
        let certified = |at: &Vec<Reached>| -> Vec<SeriesCertificate> {
            at.iter().filter_map(|it| it.result.certificate).collect()
        };
        let all: Vec<_> = moments.snapshots.iter().map(certified).collect();
        let line = |name, colour, style, value: fn(&SeriesCertificate) -> f64| {
            let sum = |it: &Vec<_>| it.iter().map(value).reduce(|a, b| a + b).unwrap_or(f64::NAN);
            Line::new(name, colour, style, all.iter().map(sum))
        };
        let lines = vec![
            line("proved bound", "bound", Style::Dashed, |it| it.bound.unwrap_or(f64::NAN)),
            line("regret", "ensemble", Style::Solid, |it| it.regret),
            line("excess loss", "actual", Style::Solid, |it| it.excess_loss),
        ];
        let note = match lines[0].values.iter().any(|bound| bound.is_finite()) {
            true => "Against the best model so far: excess loss ≤ regret ≤ bound.",
            false => "Against the best model so far. No proof covers these settings.",
        };
        let chart = self.over_issues(&moments.times, lines).filter(|_| !is_live(self.outcome));
        Panel::charts(key, "Regret and its certificate", note, chart)
    }

    /// A state keeps only today's certificate, so the past is the excess loss against its model.
    fn live_regret(&self, detail: &Detail) -> Option<Panel> {
        let certificate = self.outcome.series[detail.series].certificate?;
        let models = &self.sample.models;
        let place = models.iter().position(|model| model.number == certificate.model as usize)?;
        let excess: Vec<_> = detail.ledger.saved(MODELS + place).map(|saved| -saved).collect();
        // Issues that were left unread count from the start.
        let unread = certificate.excess_loss - excess.last()?;
        let today = |name, colour, value: f64| {
            Line::new(name, colour, Style::Dashed, std::iter::repeat_n(value, excess.len()))
        };
        let lines = vec![
            today("proved bound today", "bound", certificate.bound.unwrap_or(f64::NAN)),
            today("regret today", "ensemble", certificate.regret),
            Line::new("excess loss", "actual", Style::Solid, excess.iter().map(|it| it + unread)),
        ];
        let note = format!("Against {}: excess loss ≤ regret ≤ bound.", models[place].name);
        let chart = self.over_issues(&detail.ledger.times, lines);
        Panel::charts("regret", "Regret and its certificate", note, chart)
    }
}
