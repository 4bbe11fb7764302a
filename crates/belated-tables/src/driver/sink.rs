//! The result's columns, which all series write to at once.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use arrow_array::ArrayRef;
use belated::ensemble::Issued;

use crate::Plan;
use crate::input::Band;
use crate::number::with_nulls;

/// A column of numbers that threads fill in any order, each row from one thread.
#[derive(Debug)]
pub(crate) struct Column(Vec<AtomicU64>);

impl Column {
    fn new(rows: usize, value: f64) -> Self {
        Self((0..rows).map(|_| AtomicU64::new(value.to_bits())).collect())
    }

    #[inline]
    pub fn set(&self, row: usize, value: f64) {
        self.0[row].store(value.to_bits(), Relaxed);
    }

    pub fn get(&self, row: usize) -> f64 {
        f64::from_bits(self.0[row].load(Relaxed))
    }

    /// The finished column, with NaN as null.
    fn finish(self) -> ArrayRef {
        let values = self.0.into_iter().map(|bits| f64::from_bits(bits.into_inner()));
        Arc::new(with_nulls(values.collect()))
    }
}

/// Where issued forecasts go, by the input's row.
#[derive(Debug)]
pub(crate) struct Sink {
    /// One column for each of the plan's outputs.
    pub outputs: Vec<Column>,
    /// If weights are kept: a column for each model and then the correction, with a row for each
    /// row and band.
    pub weights: Vec<Column>,
}

impl Sink {
    pub fn new(plan: &Plan, rows: usize, weighted_models: Option<usize>) -> Self {
        let weight = |value| Column::new(rows * plan.bands.len(), value);
        let weights = |models| (0..models).map(|_| weight(0.0)).chain([weight(f64::NAN)]).collect();
        Self {
            outputs: plan.outputs.iter().map(|_| Column::new(rows, f64::NAN)).collect(),
            weights: weighted_models.map(weights).unwrap_or_default(),
        }
    }

    /// The finished outputs, with the point forecast first, and the weights.
    pub fn finish(self) -> (Vec<ArrayRef>, Vec<ArrayRef>) {
        let [outputs, weights] =
            [self.outputs, self.weights].map(|columns| columns.into_iter().map(Column::finish));
        (Self::point_first(outputs), weights.collect())
    }

    /// Puts an item for each of the plan's outputs in the order of the finished columns.
    pub fn point_first<T>(outputs: impl Iterator<Item = T>) -> Vec<T> {
        let mut outputs = Vec::from_iter(outputs);
        let point = outputs.len() / 2;
        outputs[..=point].rotate_right(1);
        outputs
    }

    #[inline(always)]
    pub fn put(&self, plan: &Plan, rows: &[u32], issued: &Issued) {
        match (&self.outputs[..], rows) {
            ([column], &[row]) => column.set(row as usize, issued.forecast()),
            _ => self.put_many(plan, rows, issued),
        }
    }

    fn put_many(&self, plan: &Plan, rows: &[u32], issued: &Issued) {
        if plan.bands.len() > 1 {
            let columns = self.outputs.iter().zip(&issued.levels);
            return columns
                .for_each(|(column, level)| column.set(rows[0] as usize, level.forecast));
        }
        let point = self.outputs.len() / 2;
        for (&row, level) in rows.iter().zip(&issued.levels) {
            self.outputs[point].set(row as usize, level.forecast);
        }
        for interval in &issued.intervals {
            let is_own = |band: &Band| matches!(band, Band::High(percent) if percent / 100.0 == interval.coverage);
            if let Some(out) = plan.outputs[point..].iter().position(is_own) {
                self.outputs[point - out].set(rows[0] as usize, interval.low);
                self.outputs[point + out].set(rows[0] as usize, interval.high);
            }
        }
    }
}

/// One series' weights on their way to the sink. They go a block at a time, since a write to each of
/// many columns in turn would wait for the memory every time.
pub(crate) struct Accounts<'a> {
    columns: &'a [Column],
    bands: usize,
    /// The column of each of a line's numbers.
    order: Vec<usize>,
    rows: Vec<usize>,
    lines: Vec<f64>,
}

impl<'a> Accounts<'a> {
    const BLOCK_ROWS: usize = 64;

    pub fn new(sink: &'a Sink, plan: &Plan) -> Self {
        let (order, rows, lines) = Default::default();
        Self { columns: &sink.weights, bands: plan.bands.len(), order, rows, lines }
    }

    /// Keeps the account of one level of a round, if weights are kept. Later `models` may be more.
    pub fn put(
        &mut self,
        rows: &[u32],
        level: usize,
        models: &[u32],
        weights: &[f64],
        correction: f64,
    ) {
        let Some(last) = self.columns.len().checked_sub(1) else { return };
        if self.rows.len() == Self::BLOCK_ROWS || self.order.len() != weights.len() + 1 {
            self.flush();
            self.order.clear();
            self.order.extend(models[..weights.len()].iter().map(|&it| it as usize).chain([last]));
        }
        self.rows.push(rows[level / self.bands] as usize * self.bands + level % self.bands);
        self.lines.extend_from_slice(weights);
        self.lines.push(correction);
    }

    fn flush(&mut self) {
        for (at, &column) in self.order.iter().enumerate() {
            let (column, lines) =
                (&self.columns[column], self.lines.chunks_exact(self.order.len()));
            self.rows.iter().zip(lines).for_each(|(&row, line)| column.set(row, line[at]));
        }
        self.rows.clear();
        self.lines.clear();
    }
}

impl Drop for Accounts<'_> {
    fn drop(&mut self) {
        self.flush();
    }
}
