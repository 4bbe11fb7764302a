//! Each series' best fixed mix of models, found once all actuals are known.

use belated::Loss;
use belated::ensemble::{Tally, is_present};
use belated::hindsight::Hindsight;
use serde::{Deserialize, Serialize};

use super::Outcome;
use crate::input::Band;
use crate::number::Numbers;
use crate::{Error, Result, Workers};

/// The best that one series could have done with weights that never change.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SeriesMix {
    /// The weight of each model that has a scored forecast in the series, by the model's number.
    pub weights: Vec<(u32, f64)>,
    /// The mix against the ensemble.
    pub mix: Tally,
    /// The number of the best single model.
    pub model: u32,
    /// That model against the ensemble, on the same rows: the mean stands in where it is absent.
    pub single: Tally,
}

impl Outcome {
    /// Fills [`Outcome::best_mixes`] from the table's rows and their latest actuals, and adds them
    /// to the summary.
    pub fn find_best_mixes(&mut self, workers: &Workers) -> Result<()> {
        let Self { forecasts, added, plan, summary, .. } = &*self;
        let issued = |band: &Band| {
            let at = added.find(&band.column_name(&summary.name))?;
            added.columns[at].as_any().downcast_ref().cloned().map(Numbers::Double)
        };
        let issued: Vec<_> = plan.bands.iter().filter_map(|it| Some((*it, issued(it)?))).collect();
        workers.begin("finding the best mix", forecasts.table.rows());
        // A series is read once for each of some fifty Newton steps.
        let cells = 50 * forecasts.table.rows() * forecasts.models.names.len();
        self.best_mixes = workers.try_map(cells, 0..forecasts.series.len(), |series| {
            let mix = self.best_mix(series, &issued, workers)?;
            workers.advance(forecasts.rows(series).len()).map(|()| mix)
        })?;
        let mixes = self.forecasts.series.sorted().into_iter();
        let mixes: Vec<_> = mixes.filter_map(|series| self.best_mixes[series].as_ref()).collect();
        self.summary.add_hindsight(&mixes);
        Ok(())
    }

    fn best_mix(
        &self,
        series: usize,
        issued: &[(Band, Numbers)],
        workers: &Workers,
    ) -> Result<Option<SeriesMix>> {
        let Self { forecasts, plan, .. } = self;
        let versions = self.actuals.of(forecasts, series, plan.lag)?;
        let with_actual = |&row: &u32| {
            let target = forecasts.targets.values[row as usize];
            let latest = versions[..versions.partition_point(|it| it.target <= target)].last()?;
            (latest.target == target).then_some((row as usize, latest.value))
        };
        let rows: Vec<_> = forecasts.rows(series).iter().filter_map(with_actual).collect();
        let cell = |model: usize, band, row| {
            forecasts.models.column(model, band).map_or(f64::NAN, |column| column.get(row))
        };
        let takes_part = |&model: &usize| {
            issued.iter().any(|it| rows.iter().any(|&(row, _)| is_present(cell(model, it.0, row))))
        };
        let models: Vec<usize> = (0..forecasts.models.names.len()).filter(takes_part).collect();
        if models.is_empty() {
            return Ok(None);
        }

        let unsolved = || crate::Error::Usage("--best-mix needs a built-in loss".to_owned());
        let loss = plan.loss.standard().ok_or_else(unsolved)?;
        let mut past = Hindsight::new(loss, models.len())?;
        let (mut tally, mut given) = (Tally::default(), Vec::new());
        for &(row, actual) in &rows {
            let weight = forecasts.row_weights.as_ref().map_or(1.0, |weights| weights.get(row));
            for (band, ours) in issued.iter().filter(|(_, ours)| !ours.get(row).is_nan()) {
                let level = forecasts.level(row).unwrap_or_else(|| plan.level_of(*band));
                given.clear();
                given.extend(models.iter().map(|&model| cell(model, *band, row)));
                if past.push(&given, actual, level, weight)? {
                    tally.rows += weight;
                    tally.ours += weight * loss.value(ours.get(row), actual, level);
                }
            }
        }
        let best = past.best_mix(|| workers.advance(0).is_err()).map_err(|_| Error::Interrupted)?;
        Ok((tally.rows > 0.0).then(|| SeriesMix {
            weights: models.iter().map(|&model| model as u32).zip(best.weights).collect(),
            mix: Tally { theirs: best.loss, ..tally },
            model: models[best.model] as u32,
            single: Tally { theirs: best.model_loss, ..tally },
        }))
    }
}
