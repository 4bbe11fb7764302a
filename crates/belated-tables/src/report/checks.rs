//! The charts of the data itself: delays, gaps and revisions.

use super::curves::Moments;
use super::ledger::Entry;
use super::page::{Chart, Line, Panel, Style, Unit};
use super::sample::{MEAN, MODELS};
use super::study::{Detail, Recent, Study};
use crate::input::BEFORE_ALL;
use crate::time::{Clock, DAY, Period, SECOND};

/// The most bars in the histogram of delays.
const BARS: i64 = 24;

impl Study<'_> {
    pub fn checks(&self) -> Vec<Option<Panel>> {
        vec![self.delays(), self.waiting(), self.revisions(), self.gaps()]
    }

    /// How long a round waited for the first version of its actual.
    fn wait(&self, detail: &Detail, round: &Recent) -> Option<i64> {
        let [first, _] = round.actuals.filter(|_| round.cutoff != BEFORE_ALL)?;
        let longest = |period| [0, 1, 31, 92, 366][period as usize] * DAY;
        let end =
            |period: Period| period.start(period.start(first.target + DAY / 2) + longest(period));
        let period = self.outcome.series[detail.series].period.filter(|_| !first.is_dated());
        Some(first.as_of.max(period.map_or(i64::MIN, end)).saturating_sub(round.cutoff).max(0))
    }

    fn delays(&self) -> Option<Panel> {
        let waits = self.details.iter().flat_map(|detail| {
            detail.recent.iter().filter_map(move |round| self.wait(detail, round))
        });
        let mut waits: Vec<i64> = waits.collect();
        waits.sort_unstable();
        let (middle, longest) = (*waits.get(waits.len() / 2)?, *waits.last()?);
        let units = [(DAY, "days"), (3600 * SECOND, "hours"), (60 * SECOND, "minutes")];
        let suits = |&(unit, _): &(i64, &str)| {
            middle >= 3 * unit || longest > 0 && waits.iter().all(|wait| wait % unit == 0)
        };
        let (unit, units) = match self.outcome.forecasts.targets.clock() {
            Clock::Count => (1, "steps"),
            _ => units.into_iter().find(suits).unwrap_or((SECOND, "seconds")),
        };
        waits.iter_mut().for_each(|wait| *wait = wait.saturating_add(unit / 2) / unit);
        let (first, middle, longest) = (waits[0], waits[waits.len() / 2], waits[waits.len() - 1]);
        // Weekly waits get a bar a week, and a few very late actuals share the last bar.
        let step = waits.iter().fold(0, |step, wait| common_divisor(step, wait - first)).max(1);
        let width = step * ((waits[waits.len() * 99 / 100] - first) / step / BARS + 1);
        let bars = ((longest - first) / width).min(BARS) + 1;
        let mut shares = vec![0.0; bars as usize];
        for wait in &waits {
            shares[((wait - first) / width).min(bars - 1) as usize] += 100.0 / waits.len() as f64;
        }
        let names = (0..bars).map(|bar| match first + bar * width {
            from if bar == bars - 1 && longest > from => format!("{from}+"),
            from if width > step => format!("{from} to {}", from + width - step),
            from => from.to_string(),
        });
        let line = Line::new("of the rounds", "ensemble", Style::Bars, shares);
        let chart = Chart::over_names(&format!("Delay in {units}"), names.collect(), vec![line]);
        let found = match first == longest {
            true => format!("always {longest}"),
            false => format!("the median is {middle}, the longest {longest}"),
        };
        let note = format!("From an issue until its actual was known, in {units}: {found}.");
        Panel::charts("delays", "Delays", note, [chart.in_unit(Unit::Percent)])
    }

    fn waiting(&self) -> Option<Panel> {
        let moments = Moments::new(&self.details, self.pooled.times.len());
        // The final result has seen the actuals that came after the last issue.
        let means = moments.snapshots.iter().map(|all| {
            let going = || all.iter().filter(|it| !it.is_final);
            going().map(|it| it.result.outstanding as f64).sum::<f64>() / going().count() as f64
        });
        let line = Line::new("rounds waiting", "ensemble", Style::Solid, means);
        let note = "Rounds in a series that had no actual yet, just after an issue.";
        Panel::charts(
            "waiting",
            "Waiting rounds",
            note,
            self.over_issues(&moments.times, vec![line]).map(Chart::broken_at_pauses),
        )
    }

    fn revisions(&self) -> Option<Panel> {
        let total = self.pooled.total(self.sample.rivals());
        let shares = self.pooled.entries.iter().map(|it| 100.0 * it.revised / it.answered);
        let line = Line::new("revised", "bound", Style::Solid, shares);
        let [change, size] = total.revisions;
        let mut note = format!(
            "The actual changed in {:.1}% of the rounds that have one",
            100.0 * total.revised / total.answered
        );
        if size > 0.0 {
            note += &format!(", by {:.1}% from first to latest", 100.0 * change / size);
        }
        let chart =
            self.over_issues(&self.pooled.times, vec![line]).filter(|_| total.revised > 0.0);
        Panel::charts(
            "revisions",
            "Revisions",
            note + ".",
            chart.map(|it| it.in_unit(Unit::Percent)),
        )
    }

    fn gaps(&self) -> Option<Panel> {
        let strip = |name: &str, colour, share: &dyn Fn(&Entry) -> f64| {
            let percents = self.pooled.entries.iter().map(|it| (1000.0 * share(it)).round() / 10.0);
            Line::new(name, colour, Style::Strip, percents)
        };
        let mut lines = vec![strip("actuals", "actual", &|it| it.answered / it.rounds)];
        lines.extend(self.sample.models.iter().enumerate().map(|(place, model)| {
            strip(&model.name, model.colour, &|it| it.given[MODELS + place] / it.given[MEAN])
        }));
        lines.retain(|line| line.values.iter().any(|&it| it < 100.0));
        let note =
            "The actuals and the models that have gaps. Where a strip is pale, it is missing.";
        let chart =
            self.over_issues(&self.pooled.times, lines)?.in_unit(Unit::Percent).broken_at_pauses();
        Panel::charts("gaps", "Gaps", note, [chart])
    }
}

fn common_divisor(a: i64, b: i64) -> i64 {
    if b == 0 { a } else { common_divisor(b, a % b) }
}
