//! `aogrid master` and `aogrid worker`, which run until they are stopped.

use std::path::PathBuf;
use std::time::Duration;

use aogrid_master::server::{self, Advertised, Limits, ServerError, Settings};
use aogrid_worker::connection::{self, ConnectionError};
use clap::Args;
use tonic::codegen::http::uri::Authority;

use super::signals::stop_request;
use crate::failure::Failure;
use crate::resource_args::ResourceArgs;
use crate::values::{self, host_and_port, positive_duration};

#[derive(Args)]
pub struct MasterArgs {
    /// The folder for the jobs, the master's key, and the access files client.json and worker.json
    #[arg(long, value_name = "DIR")]
    state: PathBuf,
    /// HOST:PORT to listen on; port 0 picks a free one
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:0", value_parser = host_and_port)]
    listen: String,
    /// The address to write into the access files [default: the one listened on]
    #[arg(long, value_name = "HOST[:PORT]", value_parser = advertised)]
    advertise: Option<Advertised>,
    /// HOST:PORT for the dashboard and the metrics, which are plain HTTP and need a token
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:0", value_parser = host_and_port)]
    dashboard: String,
    /// Serve no dashboard and no metrics
    #[arg(long, conflicts_with = "dashboard")]
    no_dashboard: bool,
    /// Refuse larger models, counting 8 bytes for each entry of a table; at most 4GB
    #[arg(long, value_name = "SIZE", default_value = "2GiB", value_parser = model_size)]
    max_model_size: u64,
    /// Refuse new jobs while this many are unfinished
    #[arg(long, value_name = "N", default_value = "1000", value_parser = values::positive)]
    max_jobs: usize,
    /// Give a worker's subproblems to others once it has been silent for this long
    #[arg(long, value_name = "TIME", default_value = "25s", value_parser = positive_duration)]
    worker_timeout: Duration,
    /// Fail a job once one piece of its work has crashed this many workers; 0 never does
    #[arg(long, value_name = "N", default_value_t = aogrid_master::DEFAULT_CRASH_LIMIT)]
    max_crashes: usize,
}

#[derive(Args)]
pub struct WorkerArgs {
    /// The worker.json that the master wrote into its --state folder
    #[arg(long, env = "AOGRID_ACCESS", value_name = "FILE")]
    access: PathBuf,
    /// The worker's name in lists and statistics [default: HOST:PID]
    #[arg(long)]
    name: Option<String>,
    /// Hand back the work and exit after this long, as on SIGTERM
    #[arg(long, value_name = "TIME", value_parser = positive_duration)]
    lifetime: Option<Duration>,
    /// Exit after this long without work, or without a master
    #[arg(long, value_name = "TIME", value_parser = positive_duration)]
    idle_timeout: Option<Duration>,
    /// Wait for the access file to appear, if the master has yet to start
    #[arg(long)]
    await_access: bool,
    #[command(flatten)]
    resources: ResourceArgs,
}

pub async fn master(args: MasterArgs) -> Result<(), Failure> {
    let settings = Settings {
        state: args.state,
        listen: args.listen,
        advertise: args.advertise,
        dashboard: (!args.no_dashboard).then_some(args.dashboard),
        limits: Limits { model_bytes: args.max_model_size, unfinished_jobs: args.max_jobs },
        worker_timeout: args.worker_timeout,
        crash_limit: args.max_crashes,
    };
    // As a container's first process, a master that did not handle SIGTERM would ignore it.
    let stop = stop_request(None)?;
    server::serve(settings, stop).await.map_err(|error| match error {
        ServerError::Store(error) => error.into(),
        ServerError::Access(_) | ServerError::State { .. } | ServerError::InUse(_) => {
            Failure::Input(error.to_string())
        }
        _ => Failure::Other(error.to_string()),
    })
}

pub async fn worker(args: WorkerArgs) -> Result<(), Failure> {
    let stop = stop_request(args.lifetime)?;
    let settings = connection::Settings {
        access_file: args.access,
        awaits_access: args.await_access,
        name: args.name.unwrap_or_else(connection::default_name),
        resources: args.resources.resolve()?,
        idle_timeout: args.idle_timeout,
    };
    connection::work(&settings, stop).await.map_err(|error| match error {
        ConnectionError::Access(error) => error.into(),
        ConnectionError::Refused(status) => status.into(),
    })
}

fn advertised(text: &str) -> Result<Advertised, &'static str> {
    let address = text.parse::<Authority>().ok().and_then(|authority| {
        let (host, port) = (authority.host(), authority.port_u16());
        let is_whole = text == port.map_or(host.into(), |port| format!("{host}:{port}"));
        (is_whole && !host.is_empty() && port != Some(0))
            .then(|| Advertised { host: host.into(), port })
    });
    address.ok_or("expected HOST or HOST:PORT, such as head.example.org or [::1]:7070")
}

/// A little below the protocol's 4 GiB, since a job is sent on inside an instruction.
fn model_size(text: &str) -> Result<u64, &'static str> {
    let bytes = values::size(text)?;
    (bytes <= 4_000_000_000).then_some(bytes).ok_or("the protocol carries at most 4GB")
}
