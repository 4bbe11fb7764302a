//! The `belated` command.
