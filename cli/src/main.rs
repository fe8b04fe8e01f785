//! The `aogrid` command.

mod allocator;
mod cluster;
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
mod values;

use std::time::Instant;

use clap::{Parser, Subcommand};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use crate::failure::Failure;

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
    /// Write a synthetic model in the UAI format
    Generate(generate::GenerateArgs),
}

fn main() {
    let started = Instant::now();
    let command = Cli::parse().command;
    failure::exit(start_logging().and_then(|()| match command {
        Command::Solve(args) => args.run(started),
        Command::Cluster(command) => command.run(started),
        Command::Simulate(args) => args.run(),
        Command::Info(args) => args.run(),
        Command::Score(args) => args.run(),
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
