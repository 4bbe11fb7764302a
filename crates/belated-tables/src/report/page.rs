//! What a page is made of, and the page itself.

use std::io::Write;
use std::path::Path;

use serde::{Serialize, Serializer};

use super::answers::Answers;
use crate::outcome::printable;
use crate::time::{Clock, SECOND};
use crate::write::Staged;
use crate::{Error, Result};

/// A longer name is cut.
const MAX_LABEL: usize = 80;
/// A step this many times the usual one is a pause.
const PAUSE: f64 = 5.0;
/// How many models or learners have a colour of their own.
pub(super) const COLOURS: usize = 8;

/// Words, charts and tables, ready to be drawn.
#[derive(Clone, Debug, Serialize)]
pub struct Report {
    /// What it is about, such as the input's name.
    pub subject: String,
    pub(super) headline: String,
    pub(super) facts: Vec<String>,
    pub(super) lead: Vec<String>,
    pub(super) answers: Option<Answers>,
    pub(super) sections: Vec<Section>,
    /// What was left out to keep it small, a sentence each.
    pub(super) sampling: Vec<String>,
    /// Further reports on the same page, such as those of a hub's other targets.
    pub(super) others: Vec<Report>,
}

impl Report {
    /// Rewrites the sentences that may name one of the command's flags.
    pub fn reword(&mut self, reword: fn(&str) -> String) {
        let answers = self.answers.iter_mut().flat_map(Answers::advice);
        answers.chain(&mut self.sampling).for_each(|text| *text = reword(text));
        self.others.iter_mut().for_each(|other| other.reword(reword));
    }

    /// The data that the page draws.
    pub fn to_json(&self) -> String {
        // Only a map with keys other than text could fail.
        serde_json::to_string(self).unwrap_or_default()
    }

    /// A page that needs no other file and no network.
    pub fn to_html(&self) -> String {
        [
            include_str!("assets/head.html"),
            "<style>\n",
            include_str!("assets/uplot/uPlot.min.css"),
            include_str!("assets/report.css"),
            "</style>\n<script type=\"application/json\" id=\"report\">",
            // With no `<` in it, no name can end the element.
            &self.to_json().replace('<', "\\u003c"),
            "</script>\n<body>\n<noscript>This report needs JavaScript.</noscript>\n<script>\n/* uPlot\n",
            include_str!("assets/uplot/LICENSE"),
            "*/\n",
            include_str!("assets/uplot/uPlot.iife.min.js"),
            include_str!("assets/format.js"),
            include_str!("assets/chart.js"),
            include_str!("assets/report.js"),
            "</script>\n",
        ]
        .concat()
    }

    /// Writes that page.
    pub fn write(&self, file: &mut Staged) -> Result<()> {
        file.write_all(self.to_html().as_bytes()).map_err(Error::io(file.path().display()))
    }
}

/// Opens the file for a report. Any other extension is refused: it is probably a table's name.
pub fn stage(path: &Path) -> Result<Staged> {
    match path.extension().map(|it| it.to_ascii_lowercase()) {
        Some(other) if other != "html" && other != "htm" => Err(Error::Usage(format!(
            "{}: a report is a web page; end its name with .html",
            path.display()
        ))),
        _ => Staged::create(path),
    }
}

/// A user's name for something, at a length that a page can show.
pub(super) fn label(name: &str) -> String {
    match name.char_indices().nth(MAX_LABEL) {
        Some((end, _)) => printable(&name[..end]) + "…",
        None if name.is_empty() => "(nameless)".to_owned(),
        None => printable(name),
    }
}

/// The colour of the model or learner in this place.
pub(super) fn colour(place: usize) -> &'static str {
    ["c0", "c1", "c2", "c3", "c4", "c5", "c6", "c7", "other"][place.min(COLOURS)]
}

/// Views of which one is shown at a time.
#[derive(Clone, Debug, Serialize)]
pub(super) struct Section {
    title: &'static str,
    /// What the reader chooses among.
    picker: Option<&'static str>,
    views: Vec<View>,
}

impl Section {
    /// A section, unless it would be empty.
    pub fn new(
        title: &'static str,
        picker: Option<&'static str>,
        views: Vec<View>,
    ) -> Option<Self> {
        views.iter().any(|view| !view.panels.is_empty()).then_some(Self { title, picker, views })
    }
}

#[derive(Clone, Debug, Serialize)]
pub(super) struct View {
    label: String,
    panels: Vec<Panel>,
}

impl View {
    pub fn new(label: String, panels: Vec<Option<Panel>>) -> Self {
        Self { label, panels: panels.into_iter().flatten().collect() }
    }
}

/// A chart or a table under its heading.
#[derive(Clone, Debug, Serialize)]
pub(super) struct Panel {
    /// Its name in the page's markup and in Python.
    key: &'static str,
    title: String,
    note: String,
    #[serde(flatten)]
    body: Body,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "lowercase")]
enum Body {
    /// Alternatives, of which the first is shown at first.
    Charts(Vec<Chart>),
    Table(Listing),
}

impl Panel {
    /// Charts under a heading, unless none has anything to draw.
    pub fn charts(
        key: &'static str,
        title: impl Into<String>,
        note: impl Into<String>,
        charts: impl IntoIterator<Item = Chart>,
    ) -> Option<Self> {
        let mut charts: Vec<_> = charts.into_iter().collect();
        charts.retain_mut(|chart| {
            chart.lines.retain(|line| line.values.iter().any(|value| value.is_finite()));
            !chart.lines.is_empty()
        });
        let (title, note) = (title.into(), note.into());
        (!charts.is_empty()).then_some(Self { key, title, note, body: Body::Charts(charts) })
    }

    /// A table under a heading, unless it has no rows.
    pub fn table(key: &'static str, title: &str, note: &str, table: Listing) -> Option<Self> {
        let (title, note) = (title.to_owned(), note.to_owned());
        (!table.rows.is_empty()).then_some(Self { key, title, note, body: Body::Table(table) })
    }
}

/// Lines over one axis.
#[derive(Clone, Debug, Serialize)]
pub(super) struct Chart {
    /// What tells it from its alternatives.
    pub name: &'static str,
    pub axis: Axis,
    pub axis_label: String,
    pub x: Vec<f64>,
    pub unit: Unit,
    pub lines: Vec<Line>,
}

impl Chart {
    pub fn new(axis: Axis, axis_label: &str, x: Vec<f64>, lines: Vec<Line>) -> Self {
        Self { name: "", axis, axis_label: axis_label.to_owned(), x, unit: Unit::Plain, lines }
    }

    pub fn over_time(clock: Clock, what: &str, times: &[i64], lines: Vec<Line>) -> Self {
        let (axis, unit) =
            if clock == Clock::Count { (Axis::Count, 1) } else { (Axis::Time, SECOND) };
        let label = if clock == Clock::Zoned { format!("{what} (UTC)") } else { what.to_owned() };
        Self::new(axis, &label, times.iter().map(|&it| it as f64 / unit as f64).collect(), lines)
    }

    pub fn over_names(axis_label: &str, names: Vec<String>, lines: Vec<Line>) -> Self {
        let x = (0..names.len()).map(|at| at as f64).collect();
        Self::new(Axis::Names(names), axis_label, x, lines)
    }

    /// Breaks the lines across each long pause, such as the months between two seasons.
    pub fn broken_at_pauses(mut self) -> Self {
        let mut steps: Vec<f64> = self.x.windows(2).map(|pair| pair[1] - pair[0]).collect();
        steps.sort_unstable_by(f64::total_cmp);
        // At most a tenth of the steps are longer, so the chart grows by a fifth at most.
        let Some(&usual) = steps.get(steps.len() * 9 / 10) else { return self };
        let x = std::mem::take(&mut self.x);
        let stretches: Vec<_> = x.chunk_by(|a, b| b - a <= PAUSE * usual).collect();
        for pair in stretches.windows(2) {
            self.x.extend(
                pair[0].iter().chain(&[pair[0][pair[0].len() - 1] + usual, pair[1][0] - usual]),
            );
        }
        self.x.extend(stretches[stretches.len() - 1]);
        let columns = self.lines.iter_mut().flat_map(|line| [&mut line.values, &mut line.lows]);
        for column in columns.filter(|column| !column.is_empty()) {
            let mut rest = &column[..];
            let parts: Vec<_> =
                stretches.iter().filter_map(|it| rest.split_off(..it.len())).collect();
            *column = parts.join(&[f64::NAN; 2][..]);
        }
        self
    }

    pub fn in_unit(self, unit: Unit) -> Self {
        Self { unit, ..self }
    }
}

#[derive(Clone, Debug, Serialize)]
#[serde(tag = "kind", content = "names", rename_all = "lowercase")]
pub(super) enum Axis {
    /// Seconds since 1970, read as UTC.
    Time,
    Count,
    /// Counts on a logarithmic scale.
    Log,
    /// A name for each point.
    Names(Vec<String>),
}

#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Unit {
    Plain,
    /// Plain numbers whose distance from zero matters.
    Amount,
    Percent,
    /// Positive numbers on a logarithmic scale.
    Log,
}

/// One value for each point of a chart; NaN where there is none.
#[derive(Clone, Debug, Serialize)]
pub(super) struct Line {
    name: String,
    colour: &'static str,
    style: Style,
    #[serde(serialize_with = "rounded")]
    pub values: Vec<f64>,
    /// The lower edge of a band.
    #[serde(serialize_with = "rounded", skip_serializing_if = "Vec::is_empty")]
    pub lows: Vec<f64>,
    /// Whether it is drawn only on request.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    hidden: bool,
}

#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Style {
    Solid,
    Dashed,
    Dotted,
    Dots,
    Bars,
    Band,
    /// An area on top of the lines before it.
    Stacked,
    /// A row of its own, shaded by percentages.
    Strip,
}

impl Line {
    pub fn new(
        name: impl Into<String>,
        colour: &'static str,
        style: Style,
        values: impl IntoIterator<Item = f64>,
    ) -> Self {
        let values = values.into_iter().collect();
        Self { name: name.into(), colour, style, values, lows: Vec::new(), hidden: false }
    }

    pub fn band(name: String, colour: &'static str, ends: impl Iterator<Item = [f64; 2]>) -> Self {
        let (lows, highs): (Vec<_>, Vec<_>) = ends.map(|[low, high]| (low, high)).unzip();
        Self { lows, ..Self::new(name, colour, Style::Band, highs) }
    }

    pub fn hidden_if(self, hidden: bool) -> Self {
        Self { hidden, ..self }
    }
}

/// Writes five digits of each value, or more where the values are close together.
fn rounded<S: Serializer>(values: &[f64], serializer: S) -> std::result::Result<S::Ok, S::Error> {
    let extreme = |pick: fn(f64, f64) -> f64| values.iter().copied().fold(f64::NAN, pick);
    let range = Some(extreme(f64::max) - extreme(f64::min)).filter(|&range| range > 0.0);
    serializer.collect_seq(values.iter().map(|&value| {
        let size = value.abs().min(range.unwrap_or(f64::INFINITY));
        let places = 4.0 - libm::log10(size).floor();
        let unit = libm::exp10(places.abs());
        match places {
            _ if !(value * unit).is_finite() => value,
            0.0.. => (value * unit).round() / unit,
            _ => (value / unit).round() * unit,
        }
    }))
}

/// A table. Its first column names the rows.
#[derive(Clone, Debug, Serialize)]
pub(super) struct Listing {
    pub columns: Vec<&'static str>,
    pub rows: Vec<Row>,
}

#[derive(Clone, Debug, Default, Serialize)]
pub(super) struct Row {
    pub cells: Vec<Cell>,
    pub colour: Option<&'static str>,
    /// The view of the first section that shows more of it.
    pub view: Option<usize>,
}

/// A cell keeps its number whole, and the page shortens it.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Cell {
    Text(String),
    Number(Option<f64>),
    Count(f64),
    /// A part of 1.
    Share(Option<f64>),
    /// The part of a rival's loss that the ensemble saved.
    Gain(Option<f64>),
}
