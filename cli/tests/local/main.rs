//! The commands that need no cluster, run as a user runs them.

mod bad_input;
mod checkpoint;
mod commands;
mod files;
#[cfg(unix)]
mod limits;
mod marginal_map;
mod named;
mod sandbox;
mod solving;
mod sums;
