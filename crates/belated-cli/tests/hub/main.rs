//! `belated hub` on small generated hubs.

mod faults;
mod layouts;
mod replaying;
mod submitting;
mod world;
