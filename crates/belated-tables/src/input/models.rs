//! The columns that hold forecasts, and the models that they belong to.

use std::collections::BTreeMap;

use belated::ensemble::{MAX_MODELS, is_present};

use super::layout::Layout;
use crate::error::{listed, quoted};
use crate::number::{Content, Numbers};
use crate::{Options, Result, Table, Workers, is_index_leftover, same_name};

/// What a model's column forecasts.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Band {
    /// The point forecast, or the quantile of the row's level.
    Point,
    /// The lower end of an interval of this coverage in percent.
    Low(f64),
    /// The upper end.
    High(f64),
}

impl Band {
    /// Splits `Model-lo-80` into the model and the band.
    fn split(name: &str) -> (&str, Self) {
        let interval = || {
            let (rest, percent) = name.rsplit_once('-')?;
            let (model, side) = rest.rsplit_once('-')?;
            let percent =
                percent.parse().ok().filter(|percent| *percent > 0.0 && *percent < 100.0)?;
            match side.to_ascii_lowercase().as_str() {
                "lo" => Some((model, Self::Low(percent))),
                "hi" => Some((model, Self::High(percent))),
                _ => None,
            }
        };
        interval().unwrap_or((name, Self::Point))
    }

    /// The quantile level that the band stands for.
    pub fn level(self) -> f64 {
        round_level(match self {
            Self::Point => 0.5,
            Self::Low(percent) => 0.5 - percent / 200.0,
            Self::High(percent) => 0.5 + percent / 200.0,
        })
    }

    /// The name of this band's column for a model.
    pub fn column_name(self, model: &str) -> String {
        match self {
            Self::Point => model.to_owned(),
            Self::Low(percent) => format!("{model}-lo-{percent}"),
            Self::High(percent) => format!("{model}-hi-{percent}"),
        }
    }

    /// The point and both ends of these increasing coverages, in order of level.
    pub fn around(percents: &[f64]) -> Vec<Self> {
        let lows = percents.iter().rev().map(|&percent| Self::Low(percent));
        lows.chain([Self::Point])
            .chain(percents.iter().map(|&percent| Self::High(percent)))
            .collect()
    }
}

/// Removes a level's rounding noise, such as that of 0.15000000000000002 or of single precision.
#[inline]
pub(super) fn round_level(level: f64) -> f64 {
    (level * 1e6 + 0.5) as i64 as f64 / 1e6
}

/// The models of a table.
#[derive(Clone, Debug, Default)]
pub struct Models {
    /// Their names, sorted, so that the order of the columns never matters.
    pub names: Vec<String>,
    /// The coverages in percent of the intervals that any of them gives, increasing.
    pub percents: Vec<f64>,
    /// Each model's columns: the band, the column's position, and its numbers.
    columns: Vec<Vec<(Band, usize, Numbers)>>,
    /// The names of the columns that have no role and are no model.
    pub carried: Vec<String>,
}

impl Models {
    /// The columns that may be models: those that `--models` names, or all that have no role.
    pub(super) fn candidates(
        table: &Table,
        layout: &Layout,
        options: &Options,
    ) -> Result<Vec<usize>> {
        let free: Vec<usize> = (0..table.names.len()).filter(|&at| !layout.has_role(at)).collect();
        if options.models.is_empty() {
            return Ok(free
                .into_iter()
                .filter(|&at| !is_index_leftover(&table.names[at]))
                .collect());
        }
        let mut by_name = BTreeMap::<String, Vec<usize>>::new();
        for &at in &free {
            by_name.entry(model_name(table, at).trim().to_lowercase()).or_default().push(at);
        }
        let mut chosen = Vec::new();
        for name in &options.models {
            let Some(similar) = by_name.get(&name.trim().to_lowercase()) else {
                let others: Vec<_> = free.iter().map(|&at| &table.names[at]).collect();
                let (name, others) = (quoted(name), listed(&others));
                return Err(table
                    .place()
                    .error(format!("has no model {name} for --models; choose from {others}")));
            };
            let is_exact = |at: &&usize| model_name(table, **at) == name;
            let any_exact = similar.iter().any(|at| is_exact(&at));
            chosen.extend(similar.iter().filter(|at| !any_exact || is_exact(at)));
        }
        chosen.sort_unstable();
        chosen.dedup();
        Ok(chosen)
    }

    /// Groups the candidates that hold numbers by model.
    pub(super) fn new(
        table: &Table,
        layout: &Layout,
        options: &Options,
        candidates: impl Iterator<Item = (usize, Content)>,
    ) -> Result<Self> {
        let mut models = BTreeMap::<&str, Vec<(Band, usize, Numbers)>>::new();
        let mut is_carried: Vec<bool> =
            (0..table.names.len()).map(|at| !layout.has_role(at)).collect();
        for (at, content) in candidates {
            if matches!(content, Content::Other(_)) && options.models.is_empty() {
                continue;
            }
            let remedy = "correct or empty the cell, or leave the column out with --models";
            let (band, numbers) =
                (Band::split(&table.names[at]).1, content.require(table, at, remedy)?);
            let columns = models.entry(model_name(table, at)).or_default();
            if columns.iter().any(|(other, ..)| other.level() == band.level()) {
                return Err(table.column_place(at).error("appears twice; rename or remove one"));
            }
            columns.push((band, at, numbers));
            is_carried[at] = false;
        }
        if models.is_empty() || models.len() > MAX_MODELS {
            return Err(table.place().error(format!(
                "has {} models, but needs 1 to 20,000, each a column of numbers; choose them with \
                 --models. Its columns are {}",
                models.len(),
                listed(&table.names)
            )));
        }
        let mut percents: Vec<f64> = (models.values().flatten())
            .filter_map(|(band, ..)| match band {
                Band::Point => None,
                Band::Low(percent) | Band::High(percent) => Some(*percent),
            })
            .collect();
        percents.sort_by(f64::total_cmp);
        percents.dedup();
        let carried =
            table.names.iter().zip(is_carried).filter(|(_, is)| *is).map(|(name, _)| name.clone());
        Ok(Self {
            names: models.keys().map(|&name| name.to_owned()).collect(),
            percents,
            columns: models.into_values().collect(),
            carried: carried.collect(),
        })
    }

    /// Numbers the models as a saved state does. Those that it lacks join at the end, by name, and
    /// those that the table lacks have no columns.
    pub(crate) fn follow(&mut self, known: &[String]) {
        let names = std::mem::replace(&mut self.names, known.to_vec());
        let mut own: BTreeMap<_, _> = names.into_iter().zip(self.columns.drain(..)).collect();
        self.columns.extend(known.iter().map(|name| own.remove(name).unwrap_or_default()));
        for (name, columns) in own {
            self.names.push(name);
            self.columns.push(columns);
        }
    }

    /// Whether a table has a column for a model of this name.
    pub(crate) fn is_in(table: &Table, name: &str) -> bool {
        (0..table.names.len()).any(|at| same_name(model_name(table, at), name))
    }

    /// A model's column for a band, if it has one.
    #[inline]
    pub fn column(&self, model: usize, band: Band) -> Option<&Numbers> {
        let columns = self.columns.get(model)?;
        columns.iter().find(|(own, ..)| *own == band).map(|(.., numbers)| numbers)
    }

    /// Counts the absent forecasts, and refuses any outside `domain`.
    pub(crate) fn check(
        &self,
        table: &Table,
        domain: (f64, f64),
        workers: &Workers,
    ) -> Result<usize> {
        let columns = self.columns.iter().flatten();
        let counts =
            workers.try_map(table.rows() * self.names.len(), columns, |(_, at, numbers)| {
                require_domain(table, *at, numbers, domain)?;
                Ok(numbers.count(|forecast| !is_present(forecast)))
            })?;
        Ok(counts.into_iter().sum())
    }
}

/// Refuses a number that the loss cannot score. Only log loss has such a domain.
pub(super) fn require_domain(
    table: &Table,
    column: usize,
    numbers: &Numbers,
    domain: (f64, f64),
) -> Result<()> {
    let is_outside = |value| is_present(value) && !(domain.0..=domain.1).contains(&value);
    match domain.0.is_finite().then(|| numbers.position(is_outside)).flatten() {
        Some(row) => Err(table.cell_place(row, column).error(format!(
            "{} is not between {} and {}, as log loss needs; give probabilities, or choose another --loss",
            numbers.get(row),
            domain.0,
            domain.1
        ))),
        None => Ok(()),
    }
}

/// The model of a column. Beside `Model-lo-80`, `Model-median` is that model's point forecast.
fn model_name(table: &Table, column: usize) -> &str {
    let name = Band::split(&table.names[column]).0;
    let has_intervals = |model: &&str| {
        let own =
            table.names.iter().map(|name| Band::split(name)).filter(|(other, _)| other == model);
        own.map(|(_, band)| band != Band::Point).reduce(|a, b| a && b).unwrap_or(false)
    };
    name.strip_suffix("-median").filter(has_intervals).unwrap_or(name)
}
