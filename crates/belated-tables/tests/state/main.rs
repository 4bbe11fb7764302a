//! Saved state: against the backtest, under repeated and wrong jobs, and as a file.

mod continuing;
mod explaining;
mod files;
mod fixture;
mod refusing;
mod revising;
mod world;
