//! A series' rows, turned from the table's columns into the core's questions.

use belated::ensemble::{Question, is_present};

use crate::Plan;
use crate::input::{Band, Forecasts};
use crate::number::{Numbers, Rows};

/// How many numbers are gathered at once. Reading a run of rows from one column before turning to
/// the next keeps both the columns and the block in the cache.
const BLOCK_CELLS: usize = 1 << 10;
const MIN_BLOCK_ROWS: usize = 32;

/// Walks the rows of one series, round by round.
pub(crate) struct Rounds<'a> {
    forecasts: &'a Forecasts,
    plan: &'a Plan,
    rows: &'a [u32],
    /// The table's cutoffs and targets.
    cutoffs: &'a [i64],
    targets: &'a [i64],
    /// How many rows have been played.
    at: usize,
    /// The models still to join, last first, each with the position of its first round.
    joins: Vec<(usize, u32)>,
    /// The bands of the plan, and then the ends of the borrowed intervals.
    bands: Vec<Band>,
    /// The table's column for each band and model.
    columns: Vec<Option<&'a Numbers>>,
    /// The forecasts of the rows in `span`, by row, band and model.
    block: Vec<f64>,
    span: std::ops::Range<usize>,
    levels: Vec<f64>,
    weights: Vec<f64>,
    coverages: Vec<f64>,
}

impl<'a> Rounds<'a> {
    /// Starts on the `rows` of a series whose ensemble already has the `known` models.
    pub fn new(forecasts: &'a Forecasts, plan: &'a Plan, rows: &'a [u32], known: &[u32]) -> Self {
        let mut rounds = Self {
            forecasts,
            plan,
            rows,
            cutoffs: &forecasts.cutoffs,
            targets: &forecasts.targets.values,
            at: 0,
            joins: Vec::new(),
            bands: plan.inputs().collect(),
            columns: Vec::new(),
            block: Vec::new(),
            span: 0..0,
            levels: plan.bands.iter().map(|&band| plan.level_of(band)).collect(),
            weights: Vec::new(),
            coverages: plan.borrowed.iter().map(|percent| percent / 100.0).collect(),
        };
        let mut is_new = vec![true; forecasts.models.names.len()];
        known.iter().for_each(|&model| is_new[model as usize] = false);
        let newcomers = (0..is_new.len()).filter(|&model| is_new[model]);
        rounds.joins = newcomers
            .filter_map(|model| Some((rounds.first_round(model)?, model as u32)))
            .collect();
        let name = |model: u32| &forecasts.models.names[model as usize];
        rounds.joins.reverse();
        rounds.joins.sort_by(|a, b| b.0.cmp(&a.0).then_with(|| name(b.1).cmp(name(a.1))));
        rounds
    }

    #[inline]
    fn key(&self, at: usize) -> (i64, i64) {
        let row = self.rows[at] as usize;
        (self.cutoffs[row], self.targets[row])
    }

    /// The position after the round that holds the row at `at`.
    #[inline(always)]
    fn round_end(&self, at: usize) -> usize {
        match self.forecasts.layout.level {
            None => at + 1,
            Some(_) => (at + 1..self.rows.len())
                .find(|&next| self.key(next) != self.key(at))
                .unwrap_or(self.rows.len()),
        }
    }

    /// The position of the first round in which a model has a forecast.
    fn first_round(&self, model: usize) -> Option<usize> {
        let columns =
            self.plan.bands.iter().filter_map(|&band| self.forecasts.models.column(model, band));
        let firsts = columns.filter_map(|column| {
            self.rows.iter().position(|&row| is_present(column.get(row as usize)))
        });
        let first = firsts.min()?;
        (0..=first).rev().take_while(|&at| self.key(at) == self.key(first)).last()
    }

    /// The rows that share the next row's cutoff.
    #[inline(always)]
    pub fn issue(&self) -> &'a [u32] {
        let (rest, cutoff) = (&self.rows[self.at..], |&row: &u32| self.cutoffs[row as usize]);
        let first = rest.first().map(cutoff);
        &rest[..rest.iter().take_while(|row| Some(cutoff(row)) == first).count()]
    }

    /// The next row's cutoff.
    #[inline]
    pub fn next_cutoff(&self) -> Option<i64> {
        self.rows.get(self.at).map(|&row| self.cutoffs[row as usize])
    }

    /// Adds the models whose first forecast is in the next round, and says whether there were any.
    #[inline(always)]
    pub fn admit(&mut self, models: &mut Vec<u32>) -> bool {
        let before = models.len();
        while let Some((_, model)) = self.joins.pop_if(|(first, _)| *first == self.at) {
            models.push(model);
        }
        models.len() > before
    }

    /// The next round's rows, and its question unless no model has a forecast.
    #[inline(always)]
    pub fn next(&mut self, models: &[u32]) -> (&'a [u32], Option<Question<'_>>) {
        let (start, end) = (self.at, self.round_end(self.at));
        let (rows, width) = (&self.rows[start..end], self.bands.len() * models.len());
        if end > self.span.end {
            self.gather(models);
        }
        self.at = end;
        let cells = &self.block[(start - self.span.start) * width..][..rows.len() * width];
        let (forecasts, ends) = cells.split_at(rows.len() * self.plan.bands.len() * models.len());
        if !forecasts.iter().any(|&forecast| is_present(forecast)) {
            return (rows, None);
        }
        if self.forecasts.layout.level.is_some() || self.forecasts.row_weights.is_some() {
            Self::read_levels(self.forecasts, self.plan, rows, &mut self.levels, &mut self.weights);
        }
        let plain = Question::quantiles(forecasts, &self.levels);
        (rows, Some(Question { weights: &self.weights, coverages: &self.coverages, ends, ..plain }))
    }

    /// Reads a round's levels and their weights, as far as the table has them.
    #[inline(never)]
    fn read_levels(
        forecasts: &Forecasts,
        plan: &Plan,
        rows: &[u32],
        levels: &mut Vec<f64>,
        weights: &mut Vec<f64>,
    ) {
        if forecasts.layout.level.is_some() {
            levels.clear();
            levels.extend(rows.iter().filter_map(|&row| forecasts.level(row as usize)));
        }
        if let Some(column) = &forecasts.row_weights {
            let each_band = |&row| std::iter::repeat_n(column.get(row as usize), plan.bands.len());
            weights.clear();
            weights.extend(rows.iter().flat_map(each_band));
        }
    }

    /// Fills the block with whole rounds from the next one on, up to the next that a model joins.
    #[inline(never)]
    fn gather(&mut self, models: &[u32]) {
        let width = self.bands.len() * models.len();
        let limit = self.joins.last().map_or(self.rows.len(), |&(first, _)| first);
        let wanted = (BLOCK_CELLS / width.max(1)).max(MIN_BLOCK_ROWS);
        self.span = self.at..self.round_end(limit.min(self.at + wanted) - 1);
        let rows = &self.rows[self.span.clone()];
        self.block.resize(rows.len() * width, 0.0);
        if self.columns.len() != width {
            let all = &self.forecasts.models;
            let of_band = |&band| models.iter().map(move |&model| all.column(model as usize, band));
            self.columns.clear();
            self.columns.extend(self.bands.iter().flat_map(of_band));
        }
        transpose(&self.columns, Rows::from(rows), &mut self.block);
    }
}

/// Writes a line to `block` for each of the rows. A column that the table lacks is NaN.
fn transpose(columns: &[Option<&Numbers>], rows: Rows, block: &mut [f64]) {
    let width = columns.len();
    for (start, group) in (0..).step_by(4).zip(columns.chunks(4)) {
        let plain = |at: usize| group.get(at).copied().flatten()?.plain();
        if let (Rows::From(first), Some(a), Some(b), Some(c), Some(d)) =
            (rows, plain(0), plain(1), plain(2), plain(3))
        {
            let len = block.len() / width;
            let [a, b, c, d] = [a, b, c, d].map(|column| &column[first..][..len]);
            for row in 0..len {
                block[row * width + start..][..4]
                    .copy_from_slice(&[a[row], b[row], c[row], d[row]]);
            }
            continue;
        }
        for (at, column) in (start..).zip(group) {
            match column {
                Some(column) => column.gather(rows, block, width, at),
                None => block.chunks_exact_mut(width).for_each(|line| line[at] = f64::NAN),
            }
        }
    }
}

/// How many models give some of a question's levels but not all.
pub(crate) fn partial_forecasts(question: &Question) -> u64 {
    let (levels, all) = (question.levels.len(), question.forecasts);
    let models = all.len() / levels;
    let given =
        |model: usize| all[model..].iter().step_by(models).filter(|&&it| is_present(it)).count();
    (0..models).filter(|&model| (1..levels).contains(&given(model))).count() as u64
}
