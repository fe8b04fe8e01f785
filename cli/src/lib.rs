//! The `aogrid` command, and the parts of it that the Python package calls.

mod allocator;
mod cluster;
mod convert;
mod failure;
mod generate;
mod info;
mod job_args;
mod model_args;
mod output;
mod query_args;
mod resource_args;
mod score;
mod simulate;
mod solve;
pub mod values;

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Instant;

use clap::{Parser, Subcommand};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

pub use crate::allocator::fit_to as fit_allocator_to;
pub use crate::cluster::solve_on_cluster;
pub use crate::failure::Failure;
pub use crate::resource_args::{model_room, settle_resources};

/// Solves discrete graphical models: most probable assignments, probabilities and marginals.
#[derive(Parser)]
#[command(name = "aogrid", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Solve a model on this machine
    Solve(Box<solve::SolveArgs>),
    #[command(flatten)]
    Cluster(cluster::ClusterCommand),
    /// Run a job on a simulated cluster, to see how it would scale
    Simulate(Box<simulate::SimulateArgs>),
    /// Show a model's size and structure, and what exact inference would cost
    Info(info::InfoArgs),
    /// Recompute the value of a result from the model
    Score(score::ScoreArgs),
    /// Write a model as UAI or BIF
    Convert(convert::ConvertArgs),
    /// Write a synthetic model in the UAI format
    Generate(generate::GenerateArgs),
}

/// Runs a command line, and ends the process. `program` is what a batch job runs to do the same.
pub fn run(arguments: impl IntoIterator<Item = OsString>, program: Option<PathBuf>) -> ! {
    let started = Instant::now();
    let command = Cli::parse_from(arguments).command;
    failure::exit(start_logging().and_then(|()| match command {
        Command::Solve(args) => args.run(started),
        Command::Cluster(command) => command.run(started, program),
        Command::Simulate(args) => args.run(),
        Command::Info(args) => args.run(),
        Command::Score(args) => args.run(),
        Command::Convert(args) => args.run(),
        Command::Generate(args) => args.run(),
    }))
}

fn start_logging() -> Result<(), Failure> {
    let filter = std::env::var("AOGRID_LOG").unwrap_or_else(|_| "info".into());
    let filter: Targets =
        filter.parse().map_err(|cause| Failure::Input(format!("AOGRID_LOG: {cause}")))?;
    let lines = tracing_subscriber::fmt::layer().with_writer(std::io::stderr);
    tracing_subscriber::registry().with(lines).with(filter).init();
    Ok(())
}
