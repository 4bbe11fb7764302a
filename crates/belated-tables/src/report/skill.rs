//! Where the ensemble wins and loses: against whom, how far ahead, and in which series.

use super::ledger::{MAX_STEPS, STEP_RIVALS};
use super::page::{Axis, Cell, Chart, Line, Listing, Panel, Row, Style, Unit, label};
use super::sample::{MEAN, MEDIAN, gain, gain_of};
use super::study::Study;
use crate::outcome::{IntervalScore, Kind, Score, counted, grouped};

/// A longer ranking shows this many of its best, and every line that is not a model's.
const MAX_RANKED: usize = 200;
/// The widths, in percent, that the bars of a histogram of gains may have.
const WIDTHS: [f64; 8] = [0.1, 0.2, 0.5, 1.0, 2.0, 5.0, 10.0, 20.0];
/// That histogram has this many bars on each side of zero.
const BARS: i64 = 10;

impl Study<'_> {
    pub fn skill(&self) -> Vec<Option<Panel>> {
        let is_many = self.sample.all.len() > 1;
        vec![
            self.ranking(),
            is_many.then(|| self.worst_series()).flatten(),
            self.by_step(),
            self.coverage(),
            (self.sample.all.len() > 2 * BARS as usize).then(|| self.spread_of_gains()).flatten(),
        ]
    }

    fn ranking(&self) -> Option<Panel> {
        let summary = self.summary;
        summary.scores.iter().find_map(|score| score.loss)?;
        let colour = |score: &Score| match score.kind {
            Kind::Ensemble => "ensemble",
            Kind::Average if score.name == "mean" => "mean",
            Kind::Average => "median",
            Kind::Hindsight => "mix",
            Kind::Model => {
                let model = self.sample.models.iter().find(|it| it.score.name == score.name);
                model.map_or("other", |model| model.colour)
            }
        };
        let row = |score: &Score| Row {
            cells: vec![
                Cell::Text(label(&score.name)),
                Cell::Number(score.loss),
                Cell::Gain(gain_of(score).filter(|_| score.kind != Kind::Ensemble)),
                Cell::Count(score.rows),
                Cell::Share(score.weight),
            ],
            colour: Some(colour(score)),
            view: None,
        };
        let scores = summary.scores.iter().chain(&summary.hindsight).enumerate();
        let shown =
            scores.filter(|(place, score)| *place < MAX_RANKED || score.kind != Kind::Model);
        let table = Listing {
            columns: vec!["Forecaster", "Mean loss", "Loss saved", "Rows", "Latest weight"],
            rows: shown.map(|(_, score)| row(score)).collect(),
        };
        let note = "Best first. Each is compared with the ensemble on the rows that both forecast.";
        Panel::table("ranking", "Ranking", note, table)
    }

    fn by_step(&self) -> Option<Panel> {
        let line = |(index, &rival): (usize, &usize)| {
            let gains = self.steps.iter().map(|it| 100.0 * gain(it[index]).unwrap_or(f64::NAN));
            self.sample.line(rival, None, gains)
        };
        let x: Vec<_> = (1..=self.steps.len()).map(|step| step as f64).collect();
        let mut note = "The part of each rival's loss that the ensemble saved.".to_owned();
        if x.len() == MAX_STEPS {
            note += " The last step stands for all later ones.";
        }
        let lines = || STEP_RIVALS.iter().enumerate().map(line).collect();
        let chart = (x.len() > 1).then(|| Chart::new(Axis::Count, "Step ahead", x, lines()));
        Panel::charts(
            "steps",
            "Skill by step ahead",
            note,
            chart.map(|it| it.in_unit(Unit::Percent)),
        )
    }

    fn coverage(&self) -> Option<Panel> {
        let all = &self.summary.intervals;
        let lines = vec![
            Line::new("held", "ensemble", Style::Bars, all.iter().map(|it| it.coverage)),
            Line::new("promised", "actual", Style::Dots, all.iter().map(|it| it.level)),
        ];
        let names = all.iter().map(|it| format!("{}%", it.level)).collect();
        let chart = Chart::over_names("Interval", names, lines).in_unit(Unit::Percent);
        let miss = |it: &&IntervalScore| (it.coverage - it.level).abs();
        let worst = all.iter().max_by(|a, b| miss(a).total_cmp(&miss(b)))?;
        let lead = if all.len() > 1 { "Furthest from its promise, the" } else { "The" };
        let note =
            format!("{lead} {}% interval held {:.1}% of the actuals.", worst.level, worst.coverage);
        Panel::charts("coverage", "Interval coverage", note, [chart])
    }

    fn series_gain(&self, series: usize) -> Option<f64> {
        gain(self.outcome.series[series].averages[self.sample.average])
    }

    fn worst_series(&self) -> Option<Panel> {
        let forecasts = &self.outcome.forecasts;
        let scored = self.details.iter().enumerate().filter_map(|(view, detail)| {
            Some((self.series_gain(detail.series)?, view, detail.series))
        });
        let mut scored: Vec<_> = scored.collect();
        scored.sort_by(|a, b| a.0.total_cmp(&b.0));
        let row = |(_, view, series): (f64, usize, usize)| {
            let result = &self.outcome.series[series];
            let own = result.averages[MEAN];
            let cells = vec![
                Cell::Text(label(&forecasts.series.label(series))),
                Cell::Number(Some(own.ours / own.rows)),
                Cell::Gain(gain(own)),
                Cell::Gain(gain(result.averages[MEDIAN])),
                Cell::Gain(result.certificate.and_then(|it| gain(it.tally))),
            ];
            Row { cells, colour: None, view: Some(view) }
        };
        let table = Listing {
            columns: vec![
                "Series",
                "Mean loss",
                "On the mean",
                "On the median",
                "On its best model",
            ],
            rows: scored.into_iter().map(row).collect(),
        };
        let rival = self.sample.rival(self.sample.average).0;
        let note =
            format!("Loss saved, worst against the {rival} first. Choose a series to see it.");
        Panel::table("series", "Skill by series", &note, table)
    }

    fn spread_of_gains(&self) -> Option<Panel> {
        let gains = self.sample.all.iter().filter_map(|&series| self.series_gain(series));
        let gains: Vec<f64> = gains.map(|gain| 100.0 * gain).collect();
        let holds_most = |width: &&f64| {
            20 * gains.iter().filter(|it| it.abs() > **width * BARS as f64).count() <= gains.len()
        };
        let width = *WIDTHS.iter().find(holds_most).unwrap_or(&WIDTHS[WIDTHS.len() - 1]);
        let mut counts = vec![0.0; 2 * BARS as usize];
        for gain in &gains {
            counts[(((gain / width).floor() as i64).clamp(-BARS, BARS - 1) + BARS) as usize] += 1.0;
        }
        let edge = |bar: i64| (bar as f64 * width * 10.0).round() / 10.0;
        let names = (-BARS..BARS).map(|bar| match bar {
            _ if bar == -BARS => format!("under {}%", edge(bar + 1)),
            _ if bar == BARS - 1 => format!("over {}%", edge(bar)),
            _ => format!("{} to {}%", edge(bar), edge(bar + 1)),
        });
        let side = |name, colour, is_won: bool| {
            let bars = (-BARS..).zip(&counts);
            let bars = bars.map(|(bar, &it)| if (bar >= 0) == is_won { it } else { f64::NAN });
            Line::new(name, colour, Style::Bars, bars)
        };
        let lines =
            vec![side("series lost", "bound", false), side("series won or tied", "ensemble", true)];
        let chart = Chart::over_names("Loss saved", names.collect(), lines).in_unit(Unit::Amount);
        let note = format!(
            "It beat the {} in {} of {}.",
            self.sample.rival(self.sample.average).0,
            grouped(gains.iter().filter(|&&gain| gain > 1e-7).count() as u64),
            counted(gains.len() as u64, "scored series"),
        );
        Panel::charts(
            "spread",
            "Skill across all series",
            note,
            (!gains.is_empty()).then_some(chart),
        )
    }
}
