//! The columns that hold forecasts, and the models that they belong to.

use std::collections::BTreeMap;

use belated::ensemble::{MAX_MODELS, is_present};

use super::band::{Band, models_and_bands};
use super::layout::Layout;
use crate::error::{listed, quoted};
use crate::number::{Content, Numbers};
use crate::{Options, Result, Table, Workers, is_index_leftover, same_name};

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
        let split = models_and_bands(&table.names);
        let mut by_name = BTreeMap::<String, Vec<usize>>::new();
        for &at in &free {
            by_name.entry(split[at].0.trim().to_lowercase()).or_default().push(at);
        }
        let mut chosen = Vec::new();
        for name in &options.models {
            let Some(similar) = by_name.get(&name.trim().to_lowercase()) else {
                let others: Vec<_> = by_name.values().map(|own| split[own[0]].0).collect();
                let (name, others) = (quoted(name), listed(&others));
                return Err(table
                    .place()
                    .error(format!("has no model {name} for --models; choose from {others}")));
            };
            let is_exact = |at: &&usize| split[**at].0 == name;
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
        let split = models_and_bands(&table.names);
        let mut models = BTreeMap::<&str, Vec<(Band, usize, Numbers)>>::new();
        let mut is_carried: Vec<bool> =
            (0..table.names.len()).map(|at| !layout.has_role(at)).collect();
        for (at, content) in candidates {
            if matches!(content, Content::Other(_)) && options.models.is_empty() {
                continue;
            }
            let remedy = "correct or empty the cell, or leave the column out with --models";
            let ((model, band), numbers) = (split[at], content.require(table, at, remedy)?);
            let columns = models.entry(model).or_default();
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
        let exact: Vec<_> = known.iter().map(|name| own.remove(name)).collect();
        for (name, exact) in known.iter().zip(exact) {
            let respelled =
                || Some(own.extract_if(.., |other, _| same_name(name, other)).next()?.1);
            self.columns.push(exact.or_else(respelled).unwrap_or_default());
        }
        for (name, columns) in own {
            self.names.push(name);
            self.columns.push(columns);
        }
    }

    /// Those of these models that a table has a column for.
    pub(crate) fn among(table: &Table, names: &[String]) -> Vec<String> {
        let split = models_and_bands(&table.names);
        let is_in = |name: &&String| split.iter().any(|(model, _)| same_name(model, name));
        names.iter().filter(is_in).cloned().collect()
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
        // A cell takes far less to count than to read.
        let work = table.rows() * self.names.len() / 64;
        let counts = workers.try_map(work, columns, |(_, at, numbers)| {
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
