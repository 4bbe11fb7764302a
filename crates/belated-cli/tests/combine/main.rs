//! `belated combine`, run as its users run it.

mod accounts;
mod causality;
mod errors;
mod files;
mod time;
mod tools;
