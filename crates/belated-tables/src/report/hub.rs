//! The report of a hub: that of each target's replay, under the hub's own scores.

use super::Size;
use super::page::{
    Cell, Chart, Line, Listing, Panel, Report, Row, Section, Style, Unit, View, label,
};
use super::study::Study;
use crate::hub::{Hub, HubSummary, Omission, OutputType, Role, Standing, TargetSummary};
use crate::outcome::{IntervalScore, Kind, Score, printable};
use crate::{Error, Result, Summary, Workers};

/// How many targets are shown, and how many lines of who was left out.
const MAX_TARGETS: usize = 12;
const MAX_LEFT_OUT: usize = 200;

impl Report {
    /// The report of a hub, in which the reader chooses the target.
    pub fn of_hub(hub: &Hub, size: Size, workers: &Workers) -> Result<Self> {
        let all = hub.summary.targets.len();
        let size = Size { numbers: size.numbers / all.clamp(1, MAX_TARGETS), ..size };
        let report = |(target, outcome): (&TargetSummary, &crate::Outcome)| {
            let summary = as_summary(target, &outcome.summary);
            let study = Study::new(outcome, &summary, None, size, workers)?;
            let kind = ["quantiles", "medians", "means"][target.output_type as usize];
            let mut report = Self::of_study(&study, format!("{}, {kind}", label(&target.target)));
            // The driver's rounds are the hub's tasks.
            report.facts.iter_mut().for_each(|fact| *fact = fact.replace(" round", " task"));
            report.facts.insert(0, label(&hub.summary.hub));
            let horizons = View::new(String::new(), vec![by_horizon(target)]);
            report.sections.extend(Section::new("By horizon", None, vec![horizons]));
            report.sections.extend(left_out(&hub.summary));
            if target.output_type == OutputType::Quantile {
                report.lead.push(
                    "The ranking's loss is the weighted interval score, which is twice the pinball \
                     loss, without negative horizons. All else shows the pinball loss, with them."
                        .to_owned(),
                );
            }
            if all > MAX_TARGETS {
                report.sampling.push(format!(
                    "The largest {MAX_TARGETS} of {all} targets are shown; choose others with --target."
                ));
            }
            Ok(report)
        };
        let targets = hub.by_size().into_iter().take(MAX_TARGETS);
        let mut reports = targets.map(report).collect::<Result<Vec<_>>>()?.into_iter();
        let first = reports.next().ok_or_else(|| Error::Usage("the hub has no target".into()))?;
        Ok(Self { others: reports.collect(), ..first })
    }
}

/// A replay's summary with the hub's figures, which score what the hub would have accepted.
fn as_summary(target: &TargetSummary, replay: &Summary) -> Summary {
    let overall = || target.scores.iter().filter(|it| it.group.is_none());
    let input =
        |name: &str| replay.scores.iter().find(|it| it.kind == Kind::Model && it.name == name);
    let score = |it: &Standing| Score {
        name: it.model_id.clone(),
        kind: match it.role {
            Role::Ensemble => Kind::Ensemble,
            Role::Average => Kind::Average,
            _ if input(&it.model_id).is_some() => Kind::Model,
            // It is ranked, but was no input.
            _ => Kind::Hindsight,
        },
        rows: it.forecasts as f64,
        loss: Some(it.score),
        ensemble_loss: match it.score / it.vs_ensemble {
            loss if loss.is_nan() => {
                overall().find(|it| it.role == Role::Ensemble).map(|it| it.score)
            }
            loss => Some(loss),
        },
        ratio: Some(it.vs_ensemble),
        series_won: None,
        weight: input(&it.model_id).and_then(|input| input.weight),
        mix_weight: None,
    };
    let unranked = replay.scores.iter().filter(|own| overall().all(|it| it.model_id != own.name));
    let unranked = unranked.map(|own| Score { loss: None, ratio: None, rows: 0.0, ..own.clone() });
    let ours = overall().find(|it| it.role == Role::Ensemble);
    let interval = |own: &IntervalScore| {
        let coverages = [(50.0, ours?.coverage_50), (95.0, ours?.coverage_95)];
        let coverage = coverages.into_iter().find(|it| it.0 == own.level);
        Some(IntervalScore { coverage: coverage.map_or(Some(own.coverage), |it| it.1)?, ..*own })
    };
    Summary {
        scores: overall().map(score).chain(unranked).collect(),
        intervals: replay.intervals.iter().filter_map(interval).collect(),
        // Teams skip rounds and places, and the table of who was left out tells of that.
        absent_forecasts: 0,
        ..replay.clone()
    }
}

/// A hub's series each have one horizon, so its steps ahead come from its own scores.
fn by_horizon(target: &TargetSummary) -> Option<Panel> {
    let of = |name: &'static str| {
        let is_own = move |it: &&Standing| it.role == Role::Average && it.model_id == name;
        target.scores.iter().filter(|it| it.by == "horizon").filter(is_own)
    };
    let lines = [("mean", Style::Dotted), ("median", Style::Dashed)].map(|(name, style)| {
        Line::new(name, name, style, of(name).map(|it| 100.0 - 100.0 / it.vs_ensemble))
    });
    let names = of("mean").filter_map(|it| it.group.as_deref().map(label)).collect();
    let chart = Chart::over_names("Horizon", names, lines.into()).in_unit(Unit::Percent);
    let note = "The part of each rival's loss that the ensemble saved.";
    Panel::charts("steps", "Skill by step ahead", note, [chart])
}

fn left_out(hub: &HubSummary) -> Option<Section> {
    let runs = Omission::runs(&hub.left_out);
    let rows = runs.iter().take(MAX_LEFT_OUT).map(|(it, rounds)| {
        let cells = [label(&it.model_id), label(rounds), it.reason.words(), printable(&it.detail)];
        Row { cells: cells.map(Cell::Text).into(), ..Row::default() }
    });
    let table =
        Listing { columns: vec!["Model", "Rounds", "Reason", "Detail"], rows: rows.collect() };
    let note = match runs.len() {
        0..=MAX_LEFT_OUT => "Faults first.".to_owned(),
        all => format!("Faults first: {MAX_LEFT_OUT} of {all} lines."),
    };
    let panel = Panel::table("left-out", "Who and why", &note, table);
    Section::new("Left out", None, vec![View::new(String::new(), vec![panel])])
}
