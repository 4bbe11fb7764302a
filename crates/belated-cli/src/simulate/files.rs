//! Gradients from a table, and results into tables.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_array::{ArrayRef, Float64Array, StringArray, UInt64Array};
use belated::simulate::{Environment, Outcome, Results};
use belated::{Checkpoint, MAX_GRADIENT};
use belated_tables::error::{listed, quoted};
use belated_tables::number::{Content, Decimal, Numbers, read_numbers};
use belated_tables::read::{ReadOptions, read_table};
use belated_tables::report::{self, Report};
use belated_tables::write::{Staged, check_writable, write_table};
use belated_tables::{Error, Result, Table, Workers, is_index_leftover};

#[derive(clap::Args)]
pub struct Source {
    /// A table with a header, a row for each round and a column for each coordinate
    #[arg(long, value_name = "FILE")]
    gradients: Option<PathBuf>,
    /// The columns that are coordinates (default: all with numbers)
    #[arg(long, value_name = "NAME", value_delimiter = ',', requires = "gradients")]
    columns: Option<Vec<String>>,
    /// The character between cells (default: detected)
    #[arg(long, value_name = "CHAR", requires = "gradients")]
    #[arg(value_parser = |text: &str| <[u8; 1]>::try_from(text.as_bytes()).map(|[one]| one).or(Err("give one character")))]
    delimiter: Option<u8>,
    /// The decimal mark, "." or "," (default: detected)
    #[arg(long, value_name = "CHAR", requires = "gradients")]
    decimal: Option<Decimal>,
}

impl Source {
    pub fn read(&self, workers: &Workers) -> Result<Option<Environment>> {
        let Some(path) = &self.gradients else { return Ok(None) };
        let landmarks = self.columns.clone().unwrap_or_default();
        let options =
            ReadOptions { delimiter: self.delimiter, landmarks, ..ReadOptions::default() };
        let mut table = read_table(path, &options, workers)?;
        let chosen = self.choose(&table)?;
        let contents = read_numbers(&mut table, &chosen, self.decimal, workers)?;
        let mut columns = Vec::new();
        for (&column, content) in chosen.iter().zip(contents) {
            if self.columns.is_some() || !matches!(content, Content::Other(_)) {
                let remedy = "mend it, or name the gradient's columns with --columns";
                columns.push((column, content.require(&table, column, remedy)?));
            }
        }
        if columns.is_empty() || table.rows() == 0 {
            return Err(table
                .place()
                .error("has no numbers; it needs a header, then a row a round"));
        }

        let counts_rounds = |numbers: &Numbers| {
            let is_next = |row| numbers.get(row) == numbers.get(row - 1) + 1.0;
            self.columns.is_none() && table.rows() > 3 && (1..table.rows()).all(is_next)
        };
        if let Some((column, _)) = columns.iter().find(|(_, numbers)| counts_rounds(numbers)) {
            let problem = "seems to count the rounds; name the gradient's columns with --columns";
            return Err(table.column_place(*column).error(problem));
        }

        let mut gradients = Vec::with_capacity(table.rows() * columns.len());
        for row in 0..table.rows() {
            for (column, numbers) in &columns {
                let value = numbers.get(row);
                if value.is_nan() || value.abs() > MAX_GRADIENT {
                    let found =
                        if value.is_nan() { "no value".into() } else { format!("{value:e}") };
                    let problem =
                        format!("has {found}; a gradient needs a number up to 1e140 in size");
                    return Err(table.cell_place(row, *column).error(problem));
                }
                gradients.push(value);
            }
        }
        let names: Vec<_> = columns.iter().map(|(column, _)| &table.names[*column]).collect();
        crate::note(format_args!("Coordinates: {}", listed(&names)));
        Ok(Some(Environment::Given { dim: columns.len(), gradients }))
    }

    fn choose(&self, table: &Table) -> Result<Vec<usize>> {
        if let Some(names) = &self.columns {
            let missing = |name| {
                let (name, choices) = (quoted(name), listed(&table.names));
                table.place().error(format!("has no column {name}; its columns are {choices}"))
            };
            return names
                .iter()
                .map(|name| table.find(name).ok_or_else(|| missing(name)))
                .collect();
        }
        let chosen: Vec<_> =
            (0..table.names.len()).filter(|&at| !is_index_leftover(&table.names[at])).collect();
        let is_number = |&at: &usize| {
            [Decimal::Point, Decimal::Comma]
                .iter()
                .any(|mark| mark.parse(&table.names[at]).is_some())
        };
        if !chosen.is_empty() && chosen.iter().all(is_number) {
            return Err(table.place().error(
                "starts with numbers, which may be a header or the first round; put a row of names \
                 above them, or name them as columns with --columns",
            ));
        }
        Ok(chosen)
    }
}

/// The files of a job, opened before its work so that a bad path fails at once.
pub struct Output {
    outcomes: Option<Staged>,
    curves: Option<Staged>,
    page: Option<Staged>,
}

impl Output {
    pub fn create(
        outcomes: Option<PathBuf>,
        curves: Option<PathBuf>,
        page: Option<PathBuf>,
        source: &Source,
    ) -> Result<Self> {
        let outputs = [&outcomes, &curves, &page].into_iter().filter_map(Option::as_deref);
        belated_tables::paths::refuse_overlap(source.gradients.as_deref(), outputs)?;
        let stage = |path: PathBuf| check_writable(&path).and_then(|()| Staged::create(&path));
        Ok(Self {
            outcomes: outcomes.map(stage).transpose()?,
            curves: curves.map(stage).transpose()?,
            page: page.as_deref().map(report::stage).transpose()?,
        })
    }

    pub fn write(mut self, results: &Results, workers: &Workers) -> Result<()> {
        let tables: [fn(&[Outcome]) -> Table; 2] = [outcome_table, curve_table];
        let mut files = [self.outcomes, self.curves];
        for (file, table) in files.iter_mut().zip(tables) {
            match file {
                Some(file) if is_json(file.path()) => {
                    let text = format!("{:#}\n", serde_json::json!(results));
                    file.write_all(text.as_bytes()).map_err(Error::io(file.path().display()))?;
                }
                Some(file) => write_table(&table(&results.outcomes), file, workers)?,
                None => {}
            }
        }
        if let Some(page) = &mut self.page {
            Report::of_simulation(results).write(page)?;
        }
        files.into_iter().chain([self.page]).flatten().try_for_each(Staged::commit)
    }
}

fn is_json(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json"))
}

fn outcome_table(outcomes: &[Outcome]) -> Table {
    let last = outcomes.iter().filter_map(|outcome| Some((outcome, outcome.curve.last()?)));
    let mut table = checkpoint_table("rounds", &last.collect::<Vec<_>>());
    table.push("standard_error", numbers(outcomes, |it| it.standard_error));
    table.push("violations", counts(outcomes, |it| it.violations));
    table
}

fn curve_table(outcomes: &[Outcome]) -> Table {
    let all = outcomes.iter().flat_map(|outcome| outcome.curve.iter().map(move |at| (outcome, at)));
    checkpoint_table("round", &all.collect::<Vec<_>>())
}

fn checkpoint_table(round: &str, rows: &[(&Outcome, &Checkpoint)]) -> Table {
    let text = |cell: fn(&Outcome) -> &str| -> ArrayRef {
        Arc::new(StringArray::from_iter_values(rows.iter().map(|(outcome, _)| cell(outcome))))
    };
    let columns = [
        ("environment", text(|it| it.environment)),
        ("pattern", text(|it| it.pattern.name())),
        ("delay", counts(rows, |(it, _)| it.delay)),
        ("learner", text(|it| &it.learner)),
        ("dim", counts(rows, |(it, _)| it.dim)),
        ("runs", counts(rows, |(it, _)| it.runs)),
        (round, counts(rows, |(_, at)| at.round)),
        ("regret", numbers(rows, |(_, at)| Some(at.regret))),
        ("bound", numbers(rows, |(_, at)| at.bound)),
        ("measured", numbers(rows, |(_, at)| at.measured)),
    ];
    Table::new("results", columns.map(|(name, column)| (name.to_owned(), column)))
}

fn counts<T>(rows: &[T], cell: impl Fn(&T) -> usize) -> ArrayRef {
    Arc::new(UInt64Array::from_iter_values(rows.iter().map(|row| cell(row) as u64)))
}

fn numbers<T>(rows: &[T], cell: impl Fn(&T) -> Option<f64>) -> ArrayRef {
    Arc::new(rows.iter().map(cell).collect::<Float64Array>())
}
