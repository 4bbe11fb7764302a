//! The first screen: did the ensemble win, which models carried it, and is the data sound?

use belated::ensemble::Tally;
use serde::Serialize;

use super::ledger::STEP_RIVALS;
use super::page::label;
use super::sample::{MODELS, gain_of};
use super::study::Study;
use super::uncertainty::{Margin, margin};
use crate::outcome::{Kind, Score, TIE, and, counted, significant};

/// With fewer series, their spread says too little to stand in for time.
const MIN_SERIES: usize = 10;
/// A model with this many times the median's loss is probably not forecasting the same thing.
const SUSPECT_RATIO: f64 = 25.0;
const MAX_FINDINGS: usize = 40;

#[derive(Clone, Debug, Serialize)]
pub(super) struct Answers {
    duels: Vec<Duel>,
    /// Whether it won, and how the intervals were made.
    won: String,
    sureness: String,
    carriers: Vec<Carrier>,
    carried: String,
    correction: Option<String>,
    findings: Vec<Finding>,
    health: String,
    time_rule: String,
}

/// The ensemble against one rival.
#[derive(Clone, Debug, Serialize)]
struct Duel {
    /// The mean, the median or the best model.
    role: &'static str,
    name: String,
    /// The part of the rival's loss that was saved, and half the width of its 95% interval.
    gain: f64,
    margin: Option<f64>,
    verdict: Verdict,
    /// The part of the scored rows that the rival forecast.
    share: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Verdict {
    Better,
    Worse,
    Tied,
    /// The interval holds zero.
    Close,
    /// There is no interval.
    Unsure,
}

#[derive(Clone, Debug, Serialize)]
struct Carrier {
    name: String,
    colour: &'static str,
    /// Its latest weight, and its mean over the snapshots.
    weight: f64,
    mean: f64,
}

#[derive(Clone, Debug, Serialize)]
struct Finding {
    kind: Severity,
    text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Severity {
    Warning,
    Note,
    /// A check that found nothing.
    Passed,
}

impl Answers {
    /// The sentences that may name a flag.
    pub fn advice(&mut self) -> impl Iterator<Item = &mut String> {
        self.findings.iter_mut().map(|finding| &mut finding.text).chain([&mut self.time_rule])
    }

    pub fn headline(&self, name: &str) -> String {
        let verb = |duel: &Duel| match duel.verdict {
            Verdict::Better => "beat",
            Verdict::Tied => "tied with",
            _ if duel.gain > 0.0 => "was ahead of",
            _ => "lost to",
        };
        let clauses = ["beat", "was ahead of", "tied with", "lost to"].map(|own| {
            let rivals = self.duels.iter().filter(|duel| verb(duel) == own);
            let rivals: Vec<_> = rivals.map(|duel| format!("the {}", duel.role)).collect();
            (!rivals.is_empty()).then(|| format!("{own} {}", and(&rivals, 3)))
        });
        let joint = if clauses[2..].iter().any(Option::is_some) { "but" } else { "and" };
        match &clauses.into_iter().flatten().collect::<Vec<_>>()[..] {
            [] => "Nothing is scored yet".to_owned(),
            [only] => format!("{} {only}", label(name)),
            [first @ .., last] => format!("{} {}, {joint} {last}", label(name), first.join(", ")),
        }
    }
}

impl Study<'_> {
    pub fn answers(&self) -> Answers {
        let summary = self.summary;
        let (duels, sureness, adverb) = self.duels();
        let (carriers, findings) = (self.carriers(), self.findings());
        let count = |kind| findings.iter().filter(|finding| finding.kind == kind).count();
        let warnings = count(Severity::Warning);
        Answers {
            won: won(&duels).replace("clearly", adverb),
            duels,
            sureness,
            carried: carried(&carriers, self.outcome.forecasts.models.names.len()),
            carriers,
            correction: summary.notable_correction().map(significant).map(|size| {
                format!("A learned correction moves the latest forecasts by {size} on average.")
            }),
            health: match (warnings, count(Severity::Note)) {
                (0, 0) => "Nothing was found.".to_owned(),
                (0, notes) => format!("Nothing serious; {}.", counted(notes as u64, "note")),
                _ => format!("{} to check.", counted(warnings as u64, "thing")),
            },
            findings,
            time_rule: summary.time_rule.clone(),
        }
    }

    /// The line of the ranking for the mean, the median or a shown model.
    fn score(&self, rival: usize) -> Option<&Score> {
        let is_own =
            |it: &&Score| it.kind == Kind::Average && it.name == self.sample.rival(rival).0;
        match rival.checked_sub(MODELS) {
            Some(model) => self.sample.models.get(model).map(|model| model.score),
            None => self.summary.scores.iter().find(is_own),
        }
    }

    /// The duels, how their intervals were made, and the word for a lead that they confirm.
    fn duels(&self) -> (Vec<Duel>, String, &'static str) {
        let (overlap, all_rows) = (self.overlap(), self.score(0).map_or(0.0, |it| it.rows));
        let by_time =
            |rival| margin(self.pooled.entries.iter().map(|it| it.tallies[rival]), overlap);
        let over_time = by_time(0);
        let duel = |(rival, role): (usize, &'static str)| {
            let score = self.score(rival)?;
            let gain = gain_of(score)?;
            let found = if over_time.is_some() { by_time(rival) } else { self.by_series(rival) };
            let verdict = match found {
                _ if gain.abs() <= TIE => Verdict::Tied,
                None => Verdict::Unsure,
                Some(margin) if gain.abs() <= margin.size => Verdict::Close,
                Some(_) if gain > 0.0 => Verdict::Better,
                Some(_) => Verdict::Worse,
            };
            let (name, margin) = (label(&score.name), found.map(|margin| margin.size));
            Some(Duel { role, name, gain, margin, verdict, share: score.rows / all_rows })
        };
        let rivals = STEP_RIVALS.into_iter().zip(["mean", "median", "best model"]);
        let duels: Vec<_> = rivals.filter_map(duel).collect();
        let sureness = match (over_time, self.by_series(0)) {
            _ if duels.is_empty() => "Scores appear once a forecast has its actual.".to_owned(),
            _ if duels.iter().all(|it| it.verdict == Verdict::Tied) => String::new(),
            (Some(Margin { batches, .. }), _) => format!(
                "Bars are 95% intervals over {batches} stretches of time, each long enough to hold \
                 forecasts that overlap."
            ),
            (None, Some(_)) => "The history is too short to compare stretches of time, so the 95% \
                                intervals compare series. They miss luck that all series share."
                .to_owned(),
            (None, None) => "The history is too short to tell skill from luck.".to_owned(),
        };
        // Series that agree show consistency, which is less than clarity.
        (duels, sureness, if over_time.is_some() { "clearly" } else { "consistently" })
    }

    fn by_series(&self, rival: usize) -> Option<Margin> {
        let tally = |&series: &usize| {
            let result = &self.outcome.series[series];
            let Some(model) = rival.checked_sub(MODELS) else { return result.averages[rival] };
            let is_own = |it: &&(u32, Tally)| it.0 as usize == self.sample.models[model].number;
            result.models.iter().find(is_own).map(|it| it.1).unwrap_or_default()
        };
        margin(self.sample.all.iter().map(tally), 1).filter(|it| it.batches >= MIN_SERIES)
    }

    /// How many of the pooled stretches nearly every forecast's horizon fits into.
    fn overlap(&self) -> usize {
        // Under `--delay` the stretches end at targets, which a horizon includes at its far end.
        let shift = i64::from(self.outcome.plan.is_one_step);
        let before = |time: i64| self.pooled.times.partition_point(|&end| end < time + shift);
        let rounds = self.details.iter().flat_map(|detail| &detail.recent);
        let mut spans: Vec<_> =
            rounds.map(|it| before(it.target).saturating_sub(before(it.cutoff))).collect();
        let at = spans.len() * 19 / 20;
        if spans.is_empty() { 1 } else { *spans.select_nth_unstable(at).1 }
    }

    /// The shown models, the heaviest first.
    fn carriers(&self) -> Vec<Carrier> {
        let carriers = self.sample.models.iter().filter_map(|model| {
            let (name, colour) = (model.name.clone(), model.colour);
            Some(Carrier { name, colour, weight: model.score.weight?, mean: model.weight })
        });
        let mut carriers: Vec<_> = carriers.collect();
        carriers.sort_by(|a, b| b.mean.total_cmp(&a.mean));
        carriers
    }

    fn findings(&self) -> Vec<Finding> {
        let summary = self.summary;
        let mut warnings = summary.warnings.clone();
        let median = self.score(1).and_then(|score| score.ratio).unwrap_or(f64::NAN);
        let latest = self.pooled.entries.iter().rfind(|entry| entry.rounds > 0.0);
        let mut silent = Vec::new();
        for (place, model) in self.sample.models.iter().enumerate() {
            let (name, score) = (&model.name, model.score);
            let times = score.ratio.map(|ratio| ratio / median);
            if let Some(times) = times.filter(|it| it.is_finite() && *it >= SUSPECT_RATIO) {
                let times = significant(times);
                warnings
                    .push(format!("{name} has {times} times the median's loss. Check its units."));
            }
            let is_twin = |other: &Score| (other.rows, other.loss) == (score.rows, score.loss);
            let twin = self.sample.models[..place].iter().find(|other| is_twin(other.score));
            if let Some(twin) = twin.filter(|_| score.rows >= 20.0) {
                warnings
                    .push(format!("{name} has the very loss of {}. It may be a copy.", twin.name));
            }
            if latest.is_some_and(|entry| entry.given[MODELS + place] == 0.0) {
                silent.push(name.clone());
            }
        }
        let silent = match &silent[..] {
            [] => None,
            [_, _, _, _, ..] => Some(counted(silent.len() as u64, "model")),
            few => Some(and(few, 3)),
        };
        let silent = silent.map(|who| format!("{who} gave no forecast in the latest issue."));
        let total = self.pooled.total(self.sample.rivals());
        let is_full = total.given[MODELS..].iter().all(|&given| given == total.given[0]);
        let counts = summary.counts;
        let passed = [
            (is_full && summary.absent_forecasts == 0, "No forecast is missing."),
            (counts.answered == counts.rounds, "Every round has its actual."),
            (counts.answered > 0 && counts.revised == 0, "No actual was revised."),
        ];
        let passed = passed.into_iter().filter(|it| it.0 && counts.rounds > 0);
        let finding = |kind| move |text| Finding { kind, text };
        let warnings = warnings.into_iter().take(MAX_FINDINGS).map(finding(Severity::Warning));
        let notes = silent.into_iter().chain(summary.notes()).map(finding(Severity::Note));
        warnings
            .chain(notes)
            .chain(passed.map(|it| it.1.into()).map(finding(Severity::Passed)))
            .collect()
    }
}

fn won(duels: &[Duel]) -> &'static str {
    let count = |verdict| duels.iter().filter(|duel| duel.verdict == verdict).count();
    let is_ahead = duels.iter().all(|duel| duel.gain > TIE);
    match (count(Verdict::Better), count(Verdict::Worse)) {
        _ if duels.is_empty() => "No forecast has an actual yet.",
        _ if count(Verdict::Tied) == duels.len() => "It tied with all three.",
        (3, _) => "Yes, and clearly.",
        (1.., 0) if is_ahead => "Yes, though not every lead is sure.",
        (0, 0) if is_ahead => "Yes, but it could be luck.",
        (1.., 0) => "In part, and it never clearly lost.",
        (1.., _) => "In part: it clearly lost to at least one.",
        (0, 0) => "It is too close to call.",
        (0, _) => "No: it clearly lost to at least one.",
    }
}

/// Who held most of the weight.
fn carried(carriers: &[Carrier], models: usize) -> String {
    let mut total = 0.0;
    let leaders: Vec<_> = carriers
        .iter()
        .take_while(|carrier| {
            let is_short = total < 0.5;
            total += if is_short { carrier.mean } else { 0.0 };
            is_short
        })
        .map(|carrier| carrier.name.clone())
        .collect();
    let is_even = carriers.iter().all(|it| (it.mean * models as f64 - 1.0).abs() < 0.05);
    match leaders.len() {
        0 => "No model has a weight yet.".to_owned(),
        _ if models == 1 => format!("{} is the only model.", leaders[0]),
        _ if is_even => "All models had about the same weight.".to_owned(),
        1..=2 => format!("{}, with {:.0}% of the weight.", and(&leaders, 2), 100.0 * total),
        count => format!("{count} models shared {:.0}% of the weight.", 100.0 * total),
    }
}
