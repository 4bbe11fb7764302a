//! The default method. So far it is DORM+, and shares nothing between series.

use serde::{Deserialize, Serialize};

use super::Guarantee;
use super::blend::{Blend, Scratch};
use super::round::{Issued, News};
use super::weighted::Weighted;
use crate::{Algorithm, Hint, Loss, Recipe, Result};

/// What a [`Pool`] tells one series.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Advice {}

/// What several series learn together.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Pool {}

impl Pool {
    /// Learns from the lessons handed in since the last call, and says whether there were any.
    pub fn settle(&mut self) -> bool {
        false
    }

    /// Writes the advice for a series whose positions hold these models.
    pub fn advise(&self, _models: &[u32], _advice: &mut Advice) {}
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Auto(Weighted);

impl Auto {
    pub fn new(models: usize, hint: Hint) -> Result<Self> {
        Weighted::new(&Recipe::new(Algorithm::DormPlus, models), hint).map(Self)
    }
    pub fn clipped(issued: &Issued, level: usize) -> &[f64] {
        issued.inputs(level)
    }
    pub fn set_teaching(&mut self, _: bool) {}
    pub fn teach(&mut self, _: &mut Pool, _: &[u32]) {}
    pub fn consult(&mut self, _: Option<&Advice>) {}
}

impl Blend for Auto {
    fn grow(&mut self, models: usize) -> Result<()> {
        self.0.grow(models)
    }
    fn predict(
        &mut self,
        loss: &impl Loss,
        given: &[f64],
        issued: &mut Issued,
        scratch: &mut Scratch,
    ) {
        self.0.predict(loss, given, issued, scratch);
    }
    fn weights(&self, issued: &Issued, level: usize, weights: &mut [f64], scratch: &mut Scratch) {
        self.0.weights(issued, level, weights, scratch);
    }
    fn learn(&mut self, loss: &impl Loss, issued: &mut Issued, news: News, scratch: &mut Scratch) {
        self.0.learn(loss, issued, news, scratch);
    }
    fn close(&mut self, issued: &mut Issued) {
        self.0.close(issued);
    }
    fn guarantee(&self, model: usize) -> Guarantee {
        self.0.guarantee(model)
    }
}
