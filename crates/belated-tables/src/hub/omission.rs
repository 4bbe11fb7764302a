//! Who was left out of the ensemble, and why.

use serde::Serialize;

/// Why forecasts are not in the ensemble. The faults come first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    /// A file's name or place is not that of a submission.
    Misnamed,
    /// A file cannot be read as a submission, or a model's metadata as YAML.
    Broken,
    /// Some of a file's forecasts break the hub's rules.
    Invalid,
    /// The submission lacks a task, because the models gave only part of what the hub requires.
    Incomplete,
    /// An exclusion covers them.
    Excluded,
    /// The model is an ensemble of the hub's models.
    Ensemble,
    /// The options choose other models.
    NotChosen,
    /// The model has no file for a round after its first.
    Absent,
}

impl Reason {
    /// Its name in a sentence.
    pub(crate) fn words(self) -> String {
        self.name().replace('_', " ")
    }

    /// Its name in tables and JSON.
    pub fn name(self) -> &'static str {
        [
            "misnamed",
            "broken",
            "invalid",
            "incomplete",
            "excluded",
            "ensemble",
            "not_chosen",
            "absent",
        ][self as usize]
    }

    /// Whether something is wrong that someone should mend.
    pub fn is_fault(self) -> bool {
        self <= Self::Incomplete
    }
}

/// One line of the table of who was left out.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Omission {
    /// Why.
    pub reason: Reason,
    /// The model.
    pub model_id: String,
    /// The round; `None` for all rounds, or if a file's name does not say.
    pub round: Option<String>,
    /// The particulars: for a fault, the file, the row and the value.
    pub detail: String,
}

impl Omission {
    pub(super) fn new(
        reason: Reason,
        model: &str,
        round: Option<&str>,
        detail: impl Into<String>,
    ) -> Self {
        let (model_id, round) = (model.to_owned(), round.map(str::to_owned));
        Self { reason, model_id, round, detail: detail.into() }
    }
}

impl Omission {
    /// The first of each run that differs only in its rounds, with those rounds in words.
    pub(crate) fn runs<'a>(all: impl IntoIterator<Item = &'a Self>) -> Vec<(&'a Self, String)> {
        let all: Vec<_> = all.into_iter().collect();
        let runs = all.chunk_by(|a, b| {
            (a.reason, &a.model_id, &a.detail) == (b.reason, &b.model_id, &b.detail)
        });
        let rounds = |run: &[&Self]| match run {
            [one] => one.round.clone().unwrap_or_else(|| "all rounds".to_owned()),
            _ => crate::outcome::counted(run.len() as u64, "round"),
        };
        runs.map(|run| (run[0], rounds(run))).collect()
    }
}
