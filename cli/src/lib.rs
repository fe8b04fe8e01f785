//! The `aogrid` command, and the parts of it that the Python package calls.

mod allocator;
mod cluster;
mod convert;
mod examples;
mod failure;
mod generate;
mod info;
mod job_args;
mod logging;
mod model_args;
mod output;
mod query_args;
mod reading_watch;
mod resource_args;
mod score;
mod simulate;
mod solve;
pub mod values;

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Instant;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use clap_complete::Shell;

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
    /// Write everything on stderr as text, or as lines of JSON
    #[arg(
        long,
        global = true,
        env = "AOGRID_LOG_FORMAT",
        value_name = "FORMAT",
        default_value = "text"
    )]
    #[arg(display_order = 900)]
    log_format: logging::LogFormat,
}

// Only the command that is given gets its options built, which matters to an easy run.
#[derive(Subcommand)]
#[command(defer = true)]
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
    /// Print a script that completes aogrid's commands and options in a shell
    Completions { shell: Shell },
}

/// Runs a command line, and ends the process. `program` is what a batch job runs to do the same.
pub fn run(arguments: impl IntoIterator<Item = OsString>, program: Option<PathBuf>) -> ! {
    let started = Instant::now();
    let parsed = Cli::from_arg_matches(&command().get_matches_from(arguments));
    let Cli { command, log_format } = parsed.unwrap_or_else(|error| error.exit());
    failure::exit(logging::start(log_format).and_then(|()| match command {
        Command::Solve(args) => args.run(started),
        Command::Cluster(command) => command.run(started, program),
        Command::Simulate(args) => args.run(),
        Command::Info(args) => args.run(),
        Command::Score(args) => args.run(),
        Command::Convert(args) => args.run(),
        Command::Generate(args) => args.run(),
        Command::Completions { shell } => print_completions(shell),
    }))
}

fn command() -> clap::Command {
    examples::added_to(Cli::command())
}

fn print_completions(shell: Shell) -> Result<(), Failure> {
    // The generator panics if a write fails.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command(), "aogrid", &mut script);
    output::print_with(|out| out.write_all(&script))
}
