//! `belated explain`.

use std::path::PathBuf;

use belated_tables::state::Query;
use belated_tables::{Combiner, Options, Result, Workers};

use crate::progress::with_progress;

/// Account for an issued forecast, or give an overview of a saved state.
///
/// For a series it shows each model's input and weight, the correction, what was known at the cutoff,
/// and what is still outstanding. It never changes the state.
#[derive(clap::Args)]
pub struct Explain {
    /// The state that `belated combine --state` keeps
    #[arg(long, value_name = "FILE")]
    state: PathBuf,
    /// The series; with several id columns, their values joined by /, or one --id for each
    #[arg(long, value_name = "SERIES", allow_negative_numbers = true)]
    id: Vec<String>,
    /// The issue time (default: the latest)
    #[arg(long, value_name = "TIME", allow_negative_numbers = true)]
    cutoff: Option<String>,
    /// Only the forecast for this target time
    #[arg(long, value_name = "TIME", allow_negative_numbers = true)]
    time: Option<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Explain {
    pub fn run(self) -> Result<()> {
        let Self { state, id, cutoff, time, json } = self;
        let combiner = Combiner::open(&state, Options::default())?;
        let text = if id.is_empty() && cutoff.is_none() && time.is_none() {
            let workers = Workers::default();
            crate::render(&with_progress(&workers, || combiner.overview(&workers))?, json)?
        } else {
            crate::render(&combiner.explain(&Query { id, cutoff, time })?, json)?
        };
        crate::print(text.trim_end())
    }
}
