//! The `belated` command.

fn main() {}
