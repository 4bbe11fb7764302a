//! What a run reports.

use std::fmt;

use belated::linear::{Certificate, Loss, Method};
use belated_tables::error::{listed, quoted};
use belated_tables::outcome::{counted, grouped, significant};
use serde::Serialize;

use crate::join::Tally;
use crate::read::Kind;
use crate::{Counts, Stream};

/// Fewer labels than this may well be all alike.
const FEW: u64 = 20;

/// What a run saw besides predictions and labels.
#[derive(Debug, Default)]
pub(crate) struct Notes {
    pub name: String,
    pub labels_name: String,
    /// The examples of earlier runs, and of this one.
    pub resumed: Counts,
    pub read: u64,
    /// How many examples the saved state holds.
    pub saved: Option<usize>,
    pub repeated_examples: Tally,
    /// Unknown, repeated, too late and too early.
    pub refused: [Tally; 4],
    pub too_late: u64,
    pub timeless: u64,
    pub untimed_labels: bool,
    pub set_aside: u64,
    pub short_rows: usize,
    pub unmatched: Vec<String>,
}

/// The result of a run. With saved state, counts and losses cover the earlier runs too.
#[derive(Clone, Debug, Serialize)]
pub struct Summary {
    /// The loss that was minimised.
    pub loss: Loss,
    /// The learner.
    pub method: Method,
    /// What has become of the examples.
    #[serde(flatten)]
    pub counts: Counts,
    /// How many examples have not been learned from or given up on.
    pub pending: usize,
    /// The weighted mean loss of the predictions as issued; `None` without any label.
    pub progressive_loss: Option<f64>,
    /// The same for the best constant, as known at each prediction.
    pub base_rate_loss: Option<f64>,
    /// The sum of the labels' importance weights.
    pub total_weight: f64,
    /// Against the final weights, summed over the labels.
    pub certificate: Certificate,
    /// When labels arrived, in words.
    pub timing: String,
    /// The columns of a table that are numbers.
    pub numeric_columns: Vec<String>,
    /// Those that are categories.
    pub categorical_columns: Vec<String>,
    /// In this run: examples whose id was pending already. They were predicted, and no more.
    pub repeated_examples: u64,
    /// In this run: labels whose id was not pending.
    pub unknown_labels: u64,
    /// In this run: second labels for a pending id.
    pub repeated_labels: u64,
    /// In this run: labels known only after their window.
    pub late_labels: u64,
    /// Sentences on everything that was left out.
    pub warnings: Vec<String>,
    #[serde(skip)]
    resumed: u64,
    #[serde(skip)]
    holds_labels: bool,
    #[serde(skip)]
    saved: Option<usize>,
}

impl Notes {
    fn warnings(&self, stream: &Stream) -> Vec<String> {
        let [unknown, repeated, late, early] = &self.refused;
        let (name, labels) = (&self.name, &self.labels_name);
        let tallies = [
            (
                &self.repeated_examples,
                name,
                "example",
                "with the id of a pending one, predicted only",
            ),
            (unknown, labels, "label", "ignored for an id that is unknown, labelled or expired"),
            (repeated, labels, "label", "ignored for a repeated id"),
            (late, labels, "label", "ignored for coming after the window"),
            (early, labels, "label", "ignored for a time before the example's cutoff"),
        ];
        let tallies =
            tallies.into_iter().filter(|it| it.0.count > 0).map(|(it, file, noun, what)| {
                let (count, id, row) =
                    (counted(it.count, noun), quoted(&it.first_id), it.first_row);
                format!("{file}: {count} {what}; the first is {id}, in row {row}")
            });
        let counts = [
            (self.too_late, "label", "ignored for coming after the window"),
            (self.timeless, "label", "ignored for want of a time"),
            (self.set_aside, "label", "beside the examples ignored in favour of --labels"),
            (self.short_rows as u64, "short row", "padded with missing values"),
        ];
        let counts = counts.into_iter().filter(|it| it.0 > 0);
        let counts = counts.map(|(count, noun, what)| format!("{} {what}", counted(count, noun)));
        let unmatched = self.unmatched.iter().map(|pair| {
            format!("the interaction {} names no namespace or column of {name}", quoted(pair))
        });
        let crowded = stream.timing().window.is_none() && stream.counts().expired > 0;
        let crowded = crowded.then(|| {
            "over 1,000,000 examples awaited a label, so the oldest expired; see --expire-after"
                .to_owned()
        });
        let alike = stream.model().only_label().filter(|_| stream.counts().labelled >= FEW);
        let alike = alike.map(|label| {
            let remedy = match stream.holds_labels() || labels.is_empty() {
                false => "; if an example without a label is a 0, give --negative-after",
                true => "",
            };
            format!("every label so far is {label}, so the model has learned nothing else{remedy}")
        });
        tallies.chain(counts).chain(unmatched).chain(crowded).chain(alike).collect()
    }

    fn timing(&self, stream: &Stream) -> String {
        let arrive = match (stream.clock(), stream.timing().delay) {
            _ if self.untimed_labels => "between runs".to_owned(),
            (Some(_), _) => "each from the time it is known".to_owned(),
            (_, None) if !self.labels_name.is_empty() => "between runs".to_owned(),
            (_, None | Some(0)) => "each right after its prediction (no --delay)".to_owned(),
            (_, Some(delay)) => format!("{} late", counted(delay.into(), "example")),
        };
        match &stream.timing().window {
            Some(window) if window.negative => {
                format!("each when its window of {} closes; 0 if none has come", window.length)
            }
            Some(window) => format!("{arrive}; awaited for {}", window.length),
            None => arrive,
        }
    }
}

impl Summary {
    pub(crate) fn new(stream: &Stream, notes: Notes) -> Self {
        let (model, score) = (stream.model(), stream.model().score());
        let columns = |kind| {
            let kinds = stream.columns.kinds.iter();
            kinds.filter(|(_, own)| **own == kind).map(|(name, _)| name.clone()).collect()
        };
        Self {
            loss: model.settings().loss,
            method: model.settings().method,
            counts: stream.counts(),
            pending: stream.pending(),
            progressive_loss: score.loss,
            base_rate_loss: score.base_loss,
            total_weight: score.weight,
            certificate: model.certificate(),
            timing: notes.timing(stream),
            numeric_columns: columns(Kind::Number),
            categorical_columns: columns(Kind::Category),
            repeated_examples: notes.repeated_examples.count,
            unknown_labels: notes.refused[0].count,
            repeated_labels: notes.refused[1].count,
            late_labels: notes.refused[2].count + notes.too_late,
            warnings: notes.warnings(stream),
            resumed: notes.resumed.examples,
            holds_labels: stream.holds_labels(),
            saved: notes.saved,
        }
    }

    fn examples(&self) -> String {
        let Counts { examples, labelled, assumed_negative, expired, unlabelled } = self.counts;
        let pending = if self.holds_labels { "in open windows" } else { "awaiting a label" };
        let parts = [
            (labelled - assumed_negative, "labelled"),
            (assumed_negative, "counted as negative"),
            (expired, "expired"),
            (unlabelled, "without a label"),
            (self.pending as u64, pending),
        ];
        let parts = parts.iter().filter(|part| part.0 > 0);
        let parts: Vec<_> =
            parts.map(|(count, what)| format!("{} {what}", grouped(*count))).collect();
        let earlier = format!(" ({} in earlier runs)", grouped(self.resumed));
        let earlier = if self.resumed > 0 { &earlier } else { "" };
        let colon = if parts.is_empty() { "" } else { ": " };
        format!("{}{earlier}{colon}{}", grouped(examples), parts.join(", "))
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut lines = vec![("Examples", self.examples()), ("Labels", self.timing.clone())];
        for (title, names) in
            [("Numbers", &self.numeric_columns), ("Categories", &self.categorical_columns)]
        {
            lines.extend((!names.is_empty()).then(|| (title, listed(names))));
        }
        let title = match self.loss {
            Loss::Squared => "Squared error",
            Loss::Absolute => "Absolute error",
            Loss::Pinball => "Pinball loss",
            Loss::Logistic => "Log loss",
        };
        if let Some((ours, base)) = self.progressive_loss.zip(self.base_rate_loss) {
            let verdict = match 100.0 * (1.0 - ours / base) {
                gain if gain >= 0.05 => format!("the model's loss is {gain:.1}% lower"),
                gain if gain <= -0.05 => format!("the model lost to it, by {:.1}%", -gain),
                _ => "the model did no better".to_owned(),
            };
            lines.push((
                title,
                format!("{}, the mean over the predictions as issued", significant(ours)),
            ));
            lines.push(("Base rate", format!("{}; {verdict}", significant(base))));
            let Certificate { regret, bound, measured } = self.certificate;
            let each = |sum: f64| significant(sum / self.total_weight);
            let limit = match bound {
                Some(bound) => format!("proved at most {}", each(bound)),
                None => {
                    format!("no bound is proved; measured {}", each(measured.unwrap_or(regret)))
                }
            };
            lines.push((
                "Regret",
                format!("{} a label against the final weights; {limit}", each(regret)),
            ));
        } else {
            let why = if self.holds_labels { "window has closed" } else { "label has arrived" };
            lines.push((title, format!("none yet: no {why}")));
        }
        if let Some(saved) = self.saved {
            lines.push((
                "State",
                format!("saved, with {} pending", counted(saved as u64, "example")),
            ));
        }
        let lines: Vec<_> =
            lines.iter().map(|(title, text)| format!("{title:<16}{text}")).collect();
        f.write_str(&lines.join("\n"))
    }
}
