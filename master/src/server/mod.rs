//! A thin gRPC shell around the [`Scheduler`](crate::Scheduler).
//!
//! The services decode calls and pass them to the hub, which owns the scheduler on a thread of
//! its own, so that a long scheduling step never holds up the network.

mod hub;
mod hub_thread;
mod jobs_service;
mod state_folder;
mod summaries;
mod work_service;

use std::io;
use std::path::{Path, PathBuf};

use aogrid_proto::access::AccessError;
use aogrid_proto::transport;
use aogrid_proto::v1::jobs_server::JobsServer;
use aogrid_proto::v1::work_server::WorkServer;
use tokio::net::TcpListener;
use tracing::{info, warn};

use hub_thread::HubHandle;
use jobs_service::JobsService;
use state_folder::StateFolder;
use work_service::WorkService;

#[derive(Debug, thiserror::Error)]
pub enum ServerError {
    #[error(transparent)]
    Access(#[from] AccessError),
    #[error("cannot use {} as the state folder: {cause}", path.display())]
    State { path: PathBuf, cause: io::Error },
    #[error("cannot listen on {address}: {cause}")]
    Listen { address: String, cause: io::Error },
    #[error("the server failed: {0}")]
    Transport(#[from] tonic::transport::Error),
    #[error("the scheduler stopped on an internal error")]
    Scheduler,
}

/// Runs a master on `listen` (`host:port`), with its access files in `state`, until it fails.
/// Needs a multi-threaded runtime.
pub async fn serve(state: &Path, listen: &str) -> Result<(), ServerError> {
    let cannot_listen = |cause| ServerError::Listen { address: listen.into(), cause };
    let folder = StateFolder::open(state)?;
    let listener = bind(listen, folder.last_port()).await.map_err(cannot_listen)?;
    let bound = listener.local_addr().map_err(cannot_listen)?;
    if !bound.ip().is_loopback() {
        warn!("traffic to {bound} is not encrypted, tokens included: use a network that you trust");
    }
    // Calls wait in the listener's queue from here on, so the files may appear.
    let gates = folder.publish(bound)?;
    info!("listening on {bound}, with access files in {}", state.display());

    let (hub, hub_stopped) = HubHandle::spawn();
    let server = transport::server()
        .add_service(JobsServer::with_interceptor(JobsService(hub.clone()), gates.client))
        .add_service(WorkServer::with_interceptor(WorkService(hub), gates.worker))
        .serve_with_incoming(transport::incoming(listener));
    tokio::select! {
        served = server => Ok(served?),
        () = hub_stopped => Err(ServerError::Scheduler),
    }
}

/// Port 0 prefers the port of the last run, so that copies of the access files stay valid.
async fn bind(listen: &str, last_port: Option<u16>) -> io::Result<TcpListener> {
    if let (Some(host), Some(port)) = (listen.strip_suffix(":0"), last_port)
        && let Ok(listener) = TcpListener::bind(format!("{host}:{port}")).await
    {
        return Ok(listener);
    }
    TcpListener::bind(listen).await
}
