//! The `belated` command, as a function that the binary and the Python package both call.

mod combine;
mod explain;
mod hub;
mod learn;
mod progress;
mod simulate;

use std::ffi::OsString;
use std::io::{ErrorKind, Write};

use belated_tables::{Error, Result};
use clap::{Parser, Subcommand};

/// Combine forecasts and train online models when the truth arrives late, with a proved regret
/// bound beside every result.
#[derive(Parser)]
#[command(name = "belated", bin_name = "belated", version, max_term_width = 100)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Combine(Box<combine::Combine>),
    Explain(explain::Explain),
    Hub(Box<hub::Hub>),
    Learn(Box<learn::Arguments>),
    Simulate(Box<simulate::Simulate>),
}

impl Command {
    fn run(self) -> Result<()> {
        match self {
            Self::Combine(arguments) => arguments.run(),
            Self::Explain(arguments) => arguments.run(),
            Self::Hub(arguments) => arguments.run(),
            Self::Learn(arguments) => arguments.run(),
            Self::Simulate(arguments) => arguments.run(),
        }
    }
}

/// Runs the command line `args`, whose first is the program's name, and returns the exit status:
/// 0 when done, 2 for bad input or usage, and 1 for anything else.
pub fn run(args: impl IntoIterator<Item = impl Into<OsString> + Clone>) -> u8 {
    let arguments = match Arguments::try_parse_from(args) {
        Ok(arguments) => arguments,
        Err(message) => {
            // There is nowhere left to report a failure to print.
            let _ = message.print();
            return if message.use_stderr() { 2 } else { 0 };
        }
    };
    match arguments.command.run() {
        Ok(()) => 0,
        // The reader, such as `head`, has all that it wants.
        Err(Error::Io { source, .. }) if source.kind() == ErrorKind::BrokenPipe => 1,
        Err(error) => {
            note(format_args!("error: {error}"));
            if error.is_users() { 2 } else { 1 }
        }
    }
}

/// A result as people read it, or as JSON.
fn render(result: &(impl std::fmt::Display + serde::Serialize), json: bool) -> Result<String> {
    match json {
        true => {
            serde_json::to_string_pretty(result).map_err(|error| Error::io("JSON")(error.into()))
        }
        false => Ok(result.to_string()),
    }
}

/// Prints a job's summary: as a note, if a table has taken standard output.
fn show(
    summary: &(impl std::fmt::Display + serde::Serialize),
    json: bool,
    is_taken: bool,
) -> Result<()> {
    let text = render(summary, json)?;
    if is_taken {
        note(text.trim_end());
        return Ok(());
    }
    print(text.trim_end())
}

/// Prints a result on standard output.
fn print(result: impl std::fmt::Display) -> Result<()> {
    writeln!(std::io::stdout(), "{result}").map_err(Error::io("standard output"))
}

/// Prints a note on standard error. A closed stream is no reason to fail the job.
fn note(text: impl std::fmt::Display) {
    let _ = writeln!(std::io::stderr(), "{text}");
}
