//! The report of a simulation: regret against time and against the delay, with the bounds.

use belated::simulate::{Outcome, Results};

use super::page::{
    Axis, COLOURS, Cell, Chart, Line, Listing, Panel, Report, Row, Section, Style, Unit, View,
    colour, label,
};
use crate::outcome::{counted, grouped, significant};

/// How many outcomes are shown.
const MAX_OUTCOMES: usize = 2000;

impl Report {
    /// The report of a simulation.
    pub fn of_simulation(results: &Results) -> Self {
        let all = &results.outcomes[..results.outcomes.len().min(MAX_OUTCOMES)];
        let setting = |it: &Outcome| (it.environment, it.pattern);
        let mut settings: Vec<_> =
            all.chunk_by(|a, b| (setting(a), a.delay) == (setting(b), b.delay)).collect();
        // The longest delay has the most to show, so it comes first.
        let worlds = settings.chunk_by_mut(|a, b| setting(&a[0]) == setting(&b[0]));
        worlds.for_each(|it| it.sort_by_key(|outcomes| std::cmp::Reverse(outcomes[0].delay)));
        let world = |it: &Outcome| format!("{} gradients, {} delays", it.environment, it.pattern);
        let over_time = settings.iter().map(|outcomes| {
            let name = format!("{} of {}", world(&outcomes[0]), outcomes[0].delay);
            View::new(name, over_time(outcomes))
        });
        let worlds = all.chunk_by(|a, b| setting(a) == setting(b));
        let over_delays = worlds.map(|it| View::new(world(&it[0]), over_delays(results, it)));
        let table = View::new(String::new(), vec![table(&settings)]);
        let sections = [
            Section::new("Regret against time", Some("Setting"), over_time.collect()),
            Section::new("Regret against the delay", Some("Setting"), over_delays.collect()),
            Section::new("All figures", None, vec![table]),
        ];

        let verdict = crate::simulation::verdict(&results.outcomes);
        let (headline, rest) = verdict.split_once(". ").unwrap_or((&verdict, ""));
        let findings = results
            .findings
            .iter()
            .map(|it| format!("Found: {} = {}", it.name, significant(it.value)));
        let lead = results.description.into_iter().chain([rest]).filter(|text| !text.is_empty());
        let facts = settings.first().map(|outcomes| {
            [
                counted(outcomes.len() as u64, "learner"),
                counted(outcomes[0].rounds as u64, "round"),
                counted(outcomes[0].dim as u64, "coordinate"),
                format!("seed {}", results.seed),
            ]
        });
        let cut = (all.len() < results.outcomes.len()).then(|| {
            let (shown, all) = (grouped(all.len() as u64), grouped(results.outcomes.len() as u64));
            format!("The first {shown} of {all} outcomes are shown.")
        });
        Self {
            subject: results.experiment.map_or("Simulation", |it| it.title()).to_owned(),
            headline: headline.trim_end_matches('.').to_owned(),
            facts: facts.into_iter().flatten().collect(),
            lead: lead.map(String::from).chain(findings).collect(),
            answers: None,
            sections: sections.into_iter().flatten().collect(),
            sampling: cut.into_iter().collect(),
            others: Vec::new(),
        }
    }
}

/// A learner's colour. The first few stand furthest apart as thin lines.
fn colour_of(place: usize) -> &'static str {
    colour([4, 2, 0, 1, 3, 5, 6, 7][place % COLOURS])
}

/// The names of one learner's regret and of its bound, and both at each point.
type Curve = ([String; 2], Vec<(f64, Option<f64>)>);

fn names(outcome: &Outcome, powers: [Option<f64>; 2]) -> [String; 2] {
    let [regret, bound] =
        powers.map(|it| it.map(|it| format!(" (power {it:.2})")).unwrap_or_default());
    let name = label(&outcome.learner);
    [format!("{name}{regret}"), format!("bound of {name}{bound}")]
}

/// The regret alone, and then under its bounds, which may be many times larger.
fn pair(
    keys: [&'static str; 2],
    note: &str,
    blank: &Chart,
    curves: &[Curve],
) -> Vec<Option<Panel>> {
    let (mut regrets, mut both) = (Vec::new(), Vec::new());
    for (place, ([name, bound], points)) in curves.iter().enumerate() {
        let colour = colour_of(place);
        let regret = Line::new(name, colour, Style::Solid, points.iter().map(|it| it.0));
        let bounds = points.iter().map(|it| it.1.unwrap_or(f64::NAN));
        both.extend([regret.clone(), Line::new(bound, colour, Style::Dashed, bounds)]);
        regrets.push(regret);
    }
    let chart = |lines| Chart { lines, ..blank.clone() };
    let is_proved = curves.iter().flat_map(|it| &it.1).any(|it| it.1.is_some());
    let dashes = "Each dashed line is the proved bound on the solid one of its colour.";
    vec![
        Panel::charts(keys[0], "Regret", note, [chart(regrets)]),
        Panel::charts(keys[1], "Regret under its bound", dashes, is_proved.then(|| chart(both))),
    ]
}

fn over_time(outcomes: &[Outcome]) -> Vec<Option<Panel>> {
    let rounds = outcomes[0].curve.iter().map(|point| point.round as f64).collect();
    let blank = Chart::new(Axis::Count, "Round", rounds, Vec::new()).in_unit(Unit::Amount);
    let curve = |it: &Outcome| {
        (names(it, [None; 2]), it.curve.iter().map(|point| (point.regret, point.bound)).collect())
    };
    let curves: Vec<Curve> = outcomes.iter().map(curve).collect();
    pair(["regret", "bound"], "Over the gradients that had arrived.", &blank, &curves)
}

fn over_delays(results: &Results, outcomes: &[Outcome]) -> Vec<Option<Panel>> {
    let mut settings: Vec<_> = outcomes.chunk_by(|a, b| a.delay == b.delay).collect();
    settings.sort_by_key(|outcomes| outcomes[0].delay);
    settings.dedup_by_key(|outcomes| outcomes[0].delay);
    if settings.len() < 2 {
        return Vec::new();
    }
    let learners = settings.iter().map(|outcomes| outcomes.len()).min().unwrap_or(0);
    let curve = |place: usize| {
        let own = &settings[0][place];
        let fit = results.growth.iter().find(|it| {
            (it.environment, it.pattern, &it.learner)
                == (own.environment, own.pattern, &own.learner)
        });
        let powers = fit.map_or([None; 2], |fit| [fit.exponent, fit.bound_exponent]);
        let points = settings.iter().map(|it| (it[place].regret, it[place].bound));
        (names(own, powers), points.collect())
    };
    let curves: Vec<Curve> = (0..learners).map(curve).collect();
    let delays = settings.iter().map(|outcomes| outcomes[0].delay as f64 + 1.0).collect();
    let (unit, note) = match outcomes.iter().all(|outcome| outcome.regret > 0.0) {
        true => (Unit::Log, "At the end of a run. On these scales a power is a slope."),
        false => (Unit::Amount, "At the end of a run."),
    };
    let blank = Chart::new(Axis::Log, "Delay + 1", delays, Vec::new()).in_unit(unit);
    pair(["delay-regret", "delay-bound"], note, &blank, &curves)
}

fn table(settings: &[&[Outcome]]) -> Option<Panel> {
    let rows = settings.iter().enumerate().flat_map(|(view, outcomes)| {
        outcomes.iter().enumerate().map(move |(place, it)| Row {
            cells: vec![
                Cell::Text(label(&it.learner)),
                Cell::Text(it.environment.to_owned()),
                Cell::Text(it.pattern.to_string()),
                Cell::Count(it.delay as f64),
                Cell::Number(Some(it.regret)),
                Cell::Number(it.standard_error),
                Cell::Number(it.bound),
            ],
            colour: Some(colour_of(place)),
            view: Some(view),
        })
    });
    let columns = vec!["Learner", "Environment", "Pattern", "Delay", "Regret", "±", "Bound"];
    let note = "Choose a row to see it over time.";
    Panel::table("outcomes", "Final regret", note, Listing { columns, rows: rows.collect() })
}
