//! The steps of `belated.spark.combine`. What passes between them is tables and bytes.

use std::collections::HashMap;

use belated_tables::spread::{self, Account, Candidates, Histories, Played, decode, encode};
use belated_tables::state::Entry;
use numpy::PyArray1;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use crate::combine::{Options, fields};
use crate::errors::{OptionError, Result};
use crate::keywords::in_keywords;
use crate::table::Table;

/// Some series' tables by name: any of `forecasts`, `actuals` and `state`.
type Tables<'py> = HashMap<String, PyRef<'py, Table>>;

/// What a part gives back: tables by name, its account, and whether its series share a pool.
#[derive(IntoPyObject)]
struct Products(HashMap<&'static str, Table>, Vec<u8>, bool);

/// What every machine knows of a job.
#[pyclass(frozen, module = "belated._native")]
pub struct Spread(spread::Spread);

fn part(tables: &Tables) -> Result<spread::Part> {
    let table = |name: &str| tables.get(name).map(|it| it.0.clone());
    let entries = table("state").as_ref().map(Entry::from_table).transpose()?.unwrap_or_default();
    Ok(spread::Part { forecasts: table("forecasts"), actuals: table("actuals"), entries })
}

fn products(Played { outcome, entries, account }: Played) -> Result<Products> {
    let mut tables = HashMap::from([
        ("added", Table(outcome.added.clone())),
        ("certificates", Table(outcome.certificates())),
        ("state", Table(Entry::to_table(&entries))),
    ]);
    tables.extend(outcome.weights()?.map(|table| ("weights", Table(table))));
    Ok(Products(tables, encode(&account)?, outcome.plan.is_pooled))
}

fn merged(messages: &[PyBackedBytes]) -> Result<Candidates> {
    let mut all = messages.iter().map(|bytes| decode::<Candidates>(bytes));
    let first = all.next().ok_or_else(|| OptionError::new_err("there are no candidates"))??;
    Ok(all.try_fold(first, |all, more| more.map(|more| all.merge(more)))?)
}

#[pymethods]
impl Spread {
    /// `shared` holds the settings and the pools of the state, if there is one.
    #[new]
    fn new(options: &Options, shared: Option<&Table>, reissue: bool) -> Result<Self> {
        let shared = shared.map(|table| Entry::from_table(&table.0)).transpose()?;
        Ok(Self(spread::Spread::new(options.0.clone(), shared, reissue)?))
    }

    /// The options in force.
    fn options(&self) -> Options {
        Options(self.0.options().clone())
    }

    /// The hash of each row's series, in the table of that `name`.
    fn hashes<'py>(
        &self,
        py: Python<'py>,
        name: &str,
        table: &Table,
    ) -> Result<Bound<'py, PyArray1<u64>>> {
        let hashes = match name {
            "state" => Entry::from_table(&table.0)?.iter().map(spread::Spread::hash).collect(),
            _ => self.0.hashes(&table.0, name == "actuals")?,
        };
        Ok(PyArray1::from_vec(py, hashes))
    }

    /// Each pool's hash, and its candidates among these series.
    fn survey(&self, tables: Tables) -> Result<Vec<(u64, Vec<u8>)>> {
        self.0.survey(part(&tables)?)?.iter().map(|it| Ok((it.pool, encode(it)?))).collect()
    }

    /// One pool's hash, and these candidates of it as one.
    #[staticmethod]
    fn merge(candidates: Vec<PyBackedBytes>) -> Result<(u64, Vec<u8>)> {
        let all = merged(&candidates)?;
        Ok((all.pool, encode(&all)?))
    }

    /// The hashes of a pool's leaders, from all its candidates.
    #[staticmethod]
    fn leaders(candidates: Vec<PyBackedBytes>) -> Result<Vec<u64>> {
        Ok(merged(&candidates)?.leaders())
    }

    /// Plays the leaders of some pools, and also returns the history of those.
    fn lead(&self, tables: Tables) -> Result<(Products, Vec<u8>)> {
        let (played, histories) = self.0.lead(part(&tables)?)?;
        Ok((products(played)?, encode(&histories)?))
    }

    /// Plays other series.
    fn follow(&self, tables: Tables, histories: Vec<PyBackedBytes>) -> Result<Products> {
        let mut all = Histories::default();
        histories.iter().try_for_each(|bytes| decode(bytes).map(|more| all.extend(more)))?;
        products(self.0.follow(part(&tables)?, &all)?)
    }

    /// The summary as a dict and as text, the scores, and the shared entries of the new state.
    fn add_up<'py>(
        &self,
        py: Python<'py>,
        accounts: Vec<PyBackedBytes>,
    ) -> Result<(Bound<'py, PyAny>, String, Table, Table)> {
        let accounts = accounts.into_iter().map(|bytes| decode::<Account>(&bytes));
        let (summary, shared) =
            self.0.add_up(&accounts.collect::<belated_tables::Result<Vec<_>>>()?)?;
        let text = in_keywords(summary.to_string().trim_end());
        Ok((
            fields(py, &summary)?,
            text,
            Table(summary.score_table()),
            Table(Entry::to_table(&shared)),
        ))
    }
}
