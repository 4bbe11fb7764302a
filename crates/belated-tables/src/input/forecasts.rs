//! A table of forecasts, checked and in playing order.

use arrow_buffer::ScalarBuffer;
use belated::ensemble::MAX_ROW_WEIGHT;

use super::band::round_level;
use super::layout::{Layout, clear_missing, missing, require_clock, require_filled};
use super::models::Models;
use super::series::{Groups, SeriesIds, spans};
use crate::error::quoted;
use crate::number::{Content, Numbers, read_numbers};
use crate::time::{Clock, HOUR, Times, parse_time, read_times};
use crate::{Error, Options, Result, Table, Workers};

/// The cutoff of a forecast that may use no actual at all.
pub const BEFORE_ALL: i64 = i64::MIN;

/// A table of forecasts, with every key parsed and every series' rows in playing order.
#[derive(Clone, Debug)]
pub struct Forecasts {
    /// The input. Text that was read from a file has become numbers and times.
    pub table: Table,
    /// The series.
    pub series: SeriesIds,
    /// The models.
    pub models: Models,
    /// Each row's target time; without a time column, its position in its series.
    pub targets: Times,
    /// Each row's issue time, on the clock of the targets.
    pub cutoffs: ScalarBuffer<i64>,
    /// The column of cutoffs, if there is one.
    issue_times: Option<Times>,
    pub(crate) layout: Layout,
    pub(super) groups: Groups,
    pub(super) levels: Option<Numbers>,
    pub(crate) row_weights: Option<Numbers>,
    /// The table's own actuals, and when they became known.
    pub(super) actuals: Option<Numbers>,
    pub(super) as_of: Option<Times>,
    /// Each series' pool, and the pools' names.
    pub(crate) pools: Option<(Vec<u32>, SeriesIds)>,
}

impl Forecasts {
    /// Checks a table and puts it in order.
    pub fn new(mut table: Table, options: &Options, workers: &Workers) -> Result<Self> {
        workers.begin("checking", 0);
        let layout = Layout::of_forecasts(&table, options)?;
        check_time_options(&table, &layout, options)?;

        let roles = [layout.target, layout.level, layout.weight];
        let candidates = Models::candidates(&table, &layout, options)?;
        let numeric: Vec<usize> =
            roles.into_iter().flatten().chain(candidates.iter().copied()).collect();
        let mut contents =
            read_numbers(&mut table, &numeric, options.decimal_mark()?, workers)?.into_iter();
        let mut take = |role: Option<usize>| {
            let found = role.and_then(|at| Some((at, contents.next()?)));
            let read = |(at, content): (usize, Content)| {
                content.or_truths(&table, at)?.require(&table, at, "correct the cell")
            };
            found.map(read).transpose()
        };
        let (actuals, levels, row_weights) = (take(roles[0])?, take(roles[1])?, take(roles[2])?);
        let models = Models::new(&table, &layout, options, candidates.into_iter().zip(contents))?;
        let is_level = |level: f64| level < 1.0 && (1e-6..1.0).contains(&round_level(level));
        require_all(&table, layout.level, &levels, is_level, "a quantile level between 0 and 1")?;
        let is_weight = |weight| (0.0..=MAX_ROW_WEIGHT).contains(&weight);
        require_all(&table, layout.weight, &row_weights, is_weight, "a weight from 0 to 1e15")?;

        let mut series = SeriesIds::default();
        series.columns = layout.ids.iter().map(|&at| table.names[at].clone()).collect();
        let groups = Groups::new(&series.read(&table, &layout.ids, workers)?, series.len());

        [layout.time, layout.cutoff]
            .into_iter()
            .flatten()
            .try_for_each(|at| require_filled(&table, at, |_| true))?;
        let as_of_column = layout.as_of.filter(|_| layout.target.is_some());
        as_of_column.map(|at| clear_missing(&mut table, at)).transpose()?;
        let timed: Vec<usize> =
            [layout.time, layout.cutoff, as_of_column].into_iter().flatten().collect();
        let format = options.date_format.as_deref();
        let mut times = read_times(&mut table, &timed, format, workers)?.into_iter();
        let [targets, cutoffs, as_of] =
            [layout.time, layout.cutoff, as_of_column].map(|at| at.and_then(|_| times.next()));
        let targets = targets.unwrap_or_else(|| positions(&groups, series.len(), table.rows()));
        for (at, times) in [layout.cutoff.zip(cutoffs.as_ref()), as_of_column.zip(as_of.as_ref())]
            .into_iter()
            .flatten()
        {
            require_clock(&table, at, times, targets.clock())?;
        }
        let issue_times = cutoffs.clone();
        let cutoffs = match (cutoffs, &options.cutoff) {
            (Some(cutoffs), _) => cutoffs.values,
            (None, Some(text)) => vec![single_cutoff(text, format, &targets)?; table.rows()].into(),
            (None, None) => vec![BEFORE_ALL; table.rows()].into(),
        };

        let pools = layout
            .pool
            .map(|at| read_pools(&table, at, &groups, series.len(), workers))
            .transpose()?;
        let mut forecasts = Self {
            table,
            series,
            models,
            targets,
            cutoffs,
            issue_times,
            layout,
            groups,
            levels,
            row_weights,
            actuals,
            as_of,
            pools,
        };
        forecasts.put_in_order(workers)?;
        if forecasts.layout.time.is_none() {
            let Self { table, models, .. } = &forecasts;
            let carried = |&at: &usize| models.carried.contains(&table.names[at]);
            forecasts.require_row_order(table, (0..table.names.len()).filter(carried), options)?;
        }
        if let Some(delay) = options.delay {
            forecasts.issue_with_delay(delay as usize);
        }
        Ok(forecasts)
    }

    /// No forecasts at all, for a live job that brings only actuals.
    pub(crate) fn none(id_columns: Vec<String>, time_column: &str, clock: Clock) -> Result<Self> {
        let table = Table::new("forecasts", [(time_column.to_owned(), clock.column([]))]);
        let mut series = SeriesIds::default();
        series.columns = id_columns;
        Ok(Self {
            issue_times: None,
            targets: Times::from_typed(&table, 0)?,
            table,
            series,
            models: Models::default(),
            cutoffs: Vec::new().into(),
            layout: Layout { time: Some(0), ..Layout::default() },
            groups: Groups::default(),
            levels: None,
            row_weights: None,
            actuals: None,
            as_of: None,
            pools: None,
        })
    }

    /// The number and the name of a series' pool.
    pub(crate) fn pool_of(&self, series: usize) -> (usize, &str) {
        let own = self.pools.as_ref().and_then(|(pools, names)| Some((*pools.get(series)?, names)));
        own.map_or((0, ""), |(pool, names)| (pool as usize, names.key(pool as usize)))
    }

    /// The rows of a series, ordered by cutoff, target and level.
    #[inline]
    pub fn rows(&self, series: usize) -> &[u32] {
        self.groups.rows(series)
    }

    /// The rows of a series, one issue at a time.
    pub fn issues(&self, series: usize) -> impl Iterator<Item = &[u32]> {
        self.rows(series).chunk_by(|&a, &b| self.cutoffs[a as usize] == self.cutoffs[b as usize])
    }

    /// How far the targets' wall clock is ahead of UTC at a row's cutoff: most likely, and at least.
    #[inline]
    pub(crate) fn offset_at_cutoff(&self, row: usize) -> (i64, i64) {
        let target = self.targets.offset(row, self.cutoffs[row]);
        // Text names no zone, and the clocks may change between the cutoff and the target. The
        // cutoff's own offset then tells more, unless it is written in UTC or another zone.
        let own = self.issue_times.as_ref().and_then(|times| times.written_offset(row));
        let own = own.filter(|_| self.targets.written_offset(row).is_some());
        match own.filter(|&own| (own - target).abs() <= HOUR) {
            // Zero may be UTC, or the targets' own winter time.
            Some(0) => (target, target.min(0)),
            Some(own) => (own, own),
            None => (target, target),
        }
    }

    /// A row's quantile level, if the table has a column of them.
    #[inline]
    pub fn level(&self, row: usize) -> Option<f64> {
        self.levels.as_ref().map(|levels| round_level(levels.get(row)))
    }
}

/// Refuses a table whose issue times are not stated, or are stated twice.
fn check_time_options(table: &Table, layout: &Layout, options: &Options) -> Result<()> {
    let usage = |problem: &str| Err(Error::Usage(problem.to_owned()));
    match (layout.cutoff, options.delay, &options.cutoff) {
        (None, None, None) => {
            let or = ", or say with --delay N how many of the latest actuals are unknown when a \
                      forecast is made, or give one --cutoff TIME for the whole table";
            return Err(missing(table, options.issue_time(), or));
        }
        (Some(at), Some(_), _) | (Some(at), _, Some(_)) => {
            let problem = "already gives the issue times; leave out --delay and --cutoff, and use \
                           --lag if the actuals come late";
            return Err(table.column_place(at).error(problem));
        }
        (None, Some(_), Some(_)) => return usage("give --delay or --cutoff, not both"),
        (None, Some(_), None) if options.lag.is_some() => {
            return usage("--delay already says when actuals are known; leave out --lag");
        }
        _ => {}
    }
    let needs_time = options.delay.is_none() || layout.level.is_some() || layout.as_of.is_some();
    if layout.time.is_none() && needs_time {
        return Err(missing(table, options.time(), ""));
    }
    Ok(())
}

fn require_all(
    table: &Table,
    column: Option<usize>,
    numbers: &Option<Numbers>,
    is_valid: impl Fn(f64) -> bool,
    wanted: &str,
) -> Result<()> {
    let Some((column, numbers)) = column.zip(numbers.as_ref()) else { return Ok(()) };
    let Some(row) = numbers.position(|value| !is_valid(value)) else { return Ok(()) };
    let value = Some(numbers.get(row)).filter(|value| !value.is_nan());
    let value = value.map_or("an empty cell".to_owned(), |value| value.to_string());
    Err(table
        .cell_place(row, column)
        .error(format!("{value} is not {wanted}; correct it, or remove the row")))
}

/// Each row's position in its series, from 1.
fn positions(groups: &Groups, series: usize, rows: usize) -> Times {
    let mut positions = vec![0; rows];
    for (position, &row) in (0..series).flat_map(|series| (1..).zip(groups.rows(series))) {
        positions[row as usize] = position;
    }
    Times::counts(positions)
}

fn single_cutoff(text: &str, format: Option<&str>, targets: &Times) -> Result<i64> {
    let clock = targets.clock();
    match parse_time("--cutoff", text, format)? {
        (own, time) if own == clock => Ok(time),
        (own, time) => Err(Error::Usage(format!(
            "--cutoff is {}, but the target times are {}; write it like {}",
            quoted(text),
            clock.describe(),
            clock.show(match targets.values.first() {
                Some(&first) if own == Clock::Count || clock == Clock::Count => first,
                _ => time,
            })
        ))),
    }
}

fn read_pools(
    table: &Table,
    column: usize,
    groups: &Groups,
    series: usize,
    workers: &Workers,
) -> Result<(Vec<u32>, SeriesIds)> {
    let (mut names, mut of_row) = (SeriesIds::default(), Vec::with_capacity(table.rows()));
    for (pool, rows) in spans(&names.read(table, &[column], workers)?) {
        of_row.resize(rows.end as usize, pool as u32);
    }
    let pool_of = |series| {
        let rows = groups.rows(series);
        let pool = of_row[rows[0] as usize];
        match rows.iter().find(|&&row| of_row[row as usize] != pool) {
            None => Ok(pool),
            Some(&row) => Err(table.cell_place(row as usize, column).error(format!(
                "differs from row {} of the same series; give --pool-by a column that is constant in each",
                table.row_number(rows[0] as usize)
            ))),
        }
    };
    Ok(((0..series).map(pool_of).collect::<Result<_>>()?, names))
}
