//! `belated learn`.

use std::path::PathBuf;
use std::sync::Arc;

use belated::linear::{Interaction, Loss, Method};
use belated_streams::read::{Columns, Format, Spelling};
use belated_streams::{Choices, Job, Timing, Window};
use belated_tables::format::is_standard_stream;
use belated_tables::number::Decimal;
use belated_tables::{Result, Workers};

use crate::progress::with_progress;
use crate::{note, show};

const LABELS: &str = "When labels arrive";
const MODEL: &str = "Model";
const TABLES: &str = "Tables";

/// Train a linear or logistic model on a stream of examples whose labels come late
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  belated learn clicks.vw.gz --loss logistic --delay 1000 -o predictions.txt
  belated learn visits.csv --loss logistic --labels sales.csv --negative-after 7d
  belated learn today.parquet --labels labels.csv --state model.bin -o -")]
pub struct Arguments {
    /// Examples in Vowpal Wabbit text, libsvm, CSV or Parquet, gzipped or not; - is standard input
    file: PathBuf,
    /// Write one prediction a line: a probability under the logistic loss; - is standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Resume from this file if it exists, and save the model and its pending examples to it
    #[arg(long, value_name = "FILE")]
    state: Option<PathBuf>,
    /// Take examples that an earlier run has given to the state, as in a second pass
    #[arg(long, requires = "state")]
    again: bool,
    /// vw, libsvm, csv or parquet [default: by the extension, else by the first line]
    #[arg(long)]
    format: Option<Format>,
    /// Print the summary as JSON
    #[arg(long)]
    json: bool,

    /// A label arrives after N further examples [default: at the given times, else 0]
    #[arg(long, value_name = "N", conflicts_with = "times", help_heading = LABELS)]
    delay: Option<u32>,
    /// A table with a row for each example: when it is asked (cutoff) and answered (ds)
    #[arg(long, value_name = "FILE", help_heading = LABELS)]
    times: Option<PathBuf>,
    /// A table of labels by id (id, y), with when each is known (ds) if examples have cutoffs
    #[arg(long, value_name = "FILE", help_heading = LABELS)]
    labels: Option<PathBuf>,
    /// Give up on a label after this long: a number of examples, or with times a length like 7d
    #[arg(long, value_name = "WINDOW", help_heading = LABELS)]
    expire_after: Option<String>,
    /// Count an example as labelled 0 if no label has come after this long
    #[arg(long, value_name = "WINDOW", conflicts_with = "expire_after", help_heading = LABELS)]
    negative_after: Option<String>,

    /// squared, absolute, pinball or logistic [default: squared]
    #[arg(long, help_heading = MODEL)]
    loss: Option<Loss>,
    /// The level of the pinball loss, between 0 and 1
    #[arg(long, value_name = "Q", help_heading = MODEL)]
    quantile: Option<f64>,
    /// Add the products of two namespaces or columns: user:ad, user:*, or all
    #[arg(long, value_name = "A:B", value_delimiter = ',', help_heading = MODEL)]
    interactions: Vec<Interaction>,
    /// The same by first letters, as in Vowpal Wabbit: -q ua, or -q :: for all
    #[arg(short, long, value_name = "AB", value_parser = by_initials, help_heading = MODEL)]
    quadratic: Vec<Interaction>,
    /// Add this times the sum of |weight| to the total loss
    #[arg(long, help_heading = MODEL)]
    l1: Option<f64>,
    /// Add this times half the sum of weight² to the total loss
    #[arg(long, help_heading = MODEL)]
    l2: Option<f64>,
    /// Hash features to 2^BITS weights; only those in use take memory [default: 20]
    #[arg(short, long, help_heading = MODEL)]
    bits: Option<u8>,
    /// auto, or the plain ftrl or omd [default: auto]
    #[arg(long, help_heading = MODEL)]
    method: Option<Method>,
    /// For ftrl and omd: a fixed α, the square of a first step [default: by the data's scales]
    #[arg(long, help_heading = MODEL)]
    alpha: Option<f64>,
    /// For ftrl and omd: the largest size of a weight
    #[arg(long, help_heading = MODEL)]
    radius: Option<f64>,

    /// The label [default: y, else label]
    #[arg(long, value_name = "NAME", help_heading = TABLES)]
    target_col: Option<String>,
    /// What joins a late label to its example [default: id, else unique_id]
    #[arg(long, value_name = "NAME", help_heading = TABLES)]
    id_col: Option<String>,
    /// When an example is predicted [default: cutoff]
    #[arg(long, value_name = "NAME", help_heading = TABLES)]
    cutoff_col: Option<String>,
    /// When its label is known [default: as_of, else ds]
    #[arg(long, value_name = "NAME", help_heading = TABLES)]
    time_col: Option<String>,
    /// The importance weight
    #[arg(long, value_name = "NAME", help_heading = TABLES)]
    weight_col: Option<String>,
    /// Columns that are not features
    #[arg(long, value_name = "NAMES", value_delimiter = ',', help_heading = TABLES)]
    ignore: Vec<String>,
    /// Columns whose numbers are categories, as text is
    #[arg(long, value_name = "NAMES", value_delimiter = ',', help_heading = TABLES)]
    categorical: Vec<String>,
    /// The character between cells, or tab [default: detected]
    #[arg(long, value_name = "CHAR", value_parser = belated_tables::read::parse_delimiter, help_heading = TABLES)]
    delimiter: Option<u8>,
    /// The decimal mark, . or , [default: detected]
    #[arg(long, value_name = "CHAR", help_heading = TABLES)]
    decimal: Option<Decimal>,
    /// How dates are spelled, such as %d/%m/%Y [default: detected]
    #[arg(long, value_name = "FORMAT", help_heading = TABLES)]
    date_format: Option<String>,
}

fn by_initials(text: &str) -> std::result::Result<Interaction, &'static str> {
    let pattern = |initial| if initial == ':' { "*".to_owned() } else { format!("{initial}*") };
    let patterns: Vec<String> = text.chars().map(pattern).collect();
    patterns.try_into().map(Interaction).map_err(|_| "give two letters, or use --interactions")
}

impl Arguments {
    pub fn run(self) -> Result<()> {
        let (json, job) = (self.json, self.into_job());
        let workers = Arc::new(Workers::default());
        let summary = with_progress(&workers, || job.run(&workers))?;
        summary.warnings.iter().for_each(|warning| note(format_args!("warning: {warning}")));
        show(&summary, json, job.output.as_deref().is_some_and(is_standard_stream))
    }

    fn into_job(self) -> Job {
        let negative = self.negative_after.is_some();
        let window =
            self.negative_after.or(self.expire_after).map(|length| Window { length, negative });
        Job {
            examples: self.file,
            format: self.format,
            times: self.times,
            labels: self.labels,
            output: self.output,
            state: self.state,
            again: self.again,
            choices: Choices {
                loss: self.loss,
                quantile: self.quantile,
                method: self.method,
                bits: self.bits,
                interactions: [self.interactions, self.quadratic].concat(),
                l1: self.l1,
                l2: self.l2,
                alpha: self.alpha,
                radius: self.radius,
                timing: Timing { delay: self.delay, window },
            },
            columns: Columns {
                target: self.target_col,
                id: self.id_col,
                cutoff: self.cutoff_col,
                time: self.time_col,
                weight: self.weight_col,
                ignore: self.ignore,
                categorical: self.categorical,
                ..Columns::default()
            },
            spelling: Spelling {
                delimiter: self.delimiter,
                decimal: self.decimal,
                date_format: self.date_format,
            },
        }
    }
}
