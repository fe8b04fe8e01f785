//! `aogrid master` and `aogrid worker`, which run until they are stopped.

use std::path::PathBuf;

use aogrid_master::server::{self, ServerError};
use aogrid_worker::connection::{self, ConnectionError};
use clap::Args;

use crate::failure::Failure;
use crate::resource_args::ResourceArgs;

#[derive(Args)]
pub struct MasterArgs {
    /// The folder for the access files, client.json and worker.json
    #[arg(long, value_name = "DIR")]
    state: PathBuf,
    /// HOST:PORT to listen on; port 0 picks a free one
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:0", value_parser = host_and_port)]
    listen: String,
}

#[derive(Args)]
pub struct WorkerArgs {
    /// The worker.json that the master wrote into its --state folder
    #[arg(long, env = "AOGRID_ACCESS", value_name = "FILE")]
    access: PathBuf,
    /// The worker's name in lists and statistics [default: HOST:PID]
    #[arg(long)]
    name: Option<String>,
    #[command(flatten)]
    resources: ResourceArgs,
}

pub async fn master(args: MasterArgs) -> Result<(), Failure> {
    server::serve(&args.state, &args.listen).await.map_err(|error| match error {
        ServerError::Access(_) | ServerError::State { .. } => Failure::Input(error.to_string()),
        _ => Failure::Other(error.to_string()),
    })
}

pub async fn worker(args: WorkerArgs) -> Result<(), Failure> {
    let name = args.name.unwrap_or_else(connection::default_name);
    let Err(error) = connection::work(&args.access, &name, args.resources.resolve()?).await;
    Err(match error {
        ConnectionError::Access(error) => error.into(),
        ConnectionError::Refused(status) => status.into(),
    })
}

fn host_and_port(text: &str) -> Result<String, &'static str> {
    match text.rsplit_once(':') {
        Some((host, port)) if !host.is_empty() && port.parse::<u16>().is_ok() => Ok(text.into()),
        _ => Err("expected HOST:PORT, such as 0.0.0.0:7070"),
    }
}
