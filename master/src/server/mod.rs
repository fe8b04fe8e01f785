//! A thin gRPC shell around the [`Scheduler`](crate::Scheduler).
//!
//! The services decode calls and pass them to the hub, which owns the scheduler on a thread of
//! its own, so that a long scheduling step never holds up the network.

mod dashboard;
mod encoder;
mod hub;
mod hub_thread;
mod jobs_service;
mod limits;
mod metrics;
mod state_folder;
mod summaries;
mod work_service;

use std::io;
use std::path::PathBuf;
use std::time::Duration;

use aogrid_proto::access::{AccessError, Token};
use aogrid_proto::v1::jobs_server::{self, JobsServer};
use aogrid_proto::v1::work_server::{self, WorkServer};
use aogrid_proto::{transport, v1};
use tokio::net::TcpListener;
use tonic_health::ServingStatus;
use tracing::{info, warn};

use crate::store::{Store, StoreError};
use encoder::Encoder;
use hub::Hub;
use hub_thread::HubHandle;
use jobs_service::JobsService;
pub use limits::Limits;
use state_folder::StateFolder;
use work_service::WorkService;

const STORE_FILE: &str = "jobs.sqlite";

#[derive(Debug, thiserror::Error)]
pub enum ServerError {
    #[error(transparent)]
    Access(#[from] AccessError),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error("cannot use {} as the state folder: {cause}", path.display())]
    State { path: PathBuf, cause: io::Error },
    #[error("another master is running on {}; stop it, or give another --state", .0.display())]
    InUse(PathBuf),
    #[error("cannot listen on {address}: {cause}")]
    Listen { address: String, cause: io::Error },
    #[error("the server failed: {0}")]
    Transport(#[from] tonic::transport::Error),
    #[error("the scheduler stopped on an internal error")]
    Scheduler,
}

pub struct Settings {
    /// The folder for the store, the access files and the key.
    pub state: PathBuf,
    /// `host:port`.
    pub listen: String,
    /// What the access files name, if not the address that is listened on.
    pub advertise: Option<Advertised>,
    /// `host:port`, unless there is to be no dashboard.
    pub dashboard: Option<String>,
    pub limits: Limits,
    /// How long a worker may be silent before its work goes to others.
    pub worker_timeout: Duration,
    /// See [`Scheduler::set_crash_limit`](crate::Scheduler::set_crash_limit).
    pub crash_limit: usize,
}

#[derive(Clone)]
pub struct Advertised {
    pub host: String,
    /// By default, the one that is listened on.
    pub port: Option<u16>,
}

/// Runs a master until it fails or `stop` resolves. Needs a multi-threaded runtime.
pub async fn serve(settings: Settings, stop: impl Future) -> Result<(), ServerError> {
    let Settings { state, listen, advertise, dashboard, limits, worker_timeout, crash_limit } =
        settings;
    let cannot_listen = |cause| ServerError::Listen { address: listen.clone(), cause };
    let folder = StateFolder::open(&state)?;
    let store = Store::open(&state.join(STORE_FILE))?;
    let bulk = store.bulk.clone();
    let hub = Hub::new(crash_limit, store)?;
    let mut server = transport::server(&folder.identity, worker_timeout)?;
    let listener = bind(&listen, folder.last_port()).await.map_err(cannot_listen)?;
    let bound = listener.local_addr().map_err(cannot_listen)?;
    let dashboard = match dashboard {
        Some(address) => Some(open_dashboard(address, &folder).await?),
        None => None,
    };
    // Calls wait in the listener's queue from here on, so the files may appear.
    let gates = folder.publish(bound, advertise)?;
    info!("listening on {bound}, with access files in {}", state.display());

    // Health and reflection need no token: they tell only what the `.proto` files do.
    let (health, health_service) = tonic_health::server::health_reporter();
    for service in [jobs_server::SERVICE_NAME, work_server::SERVICE_NAME] {
        health.set_service_status(service, ServingStatus::Serving).await;
    }
    let reflection = || {
        tonic_reflection::server::Builder::configure()
            .register_encoded_file_descriptor_set(v1::DESCRIPTORS)
            .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
    };

    let (hub, hub_stopped) = HubHandle::spawn(hub);
    if let Some((listener, token)) = dashboard {
        tokio::spawn(axum::serve(listener, dashboard::router(hub.clone(), token)).into_future());
    }
    let jobs = JobsService { hub: hub.clone(), limits, bulk, turn: Default::default() };
    let work = WorkService { hub: hub.clone(), encoder: Encoder::default() };
    let server = server
        .add_service(health_service)
        .add_service(reflection().build_v1().expect("the descriptors were compiled"))
        .add_service(reflection().build_v1alpha().expect("the descriptors were compiled"))
        .add_service(JobsServer::with_interceptor(jobs, gates.client))
        .add_service(WorkServer::with_interceptor(work, gates.worker))
        .serve_with_incoming(transport::incoming(listener));
    tokio::select! {
        served = server => Ok(served?),
        _ = stop => hub.ask(|hub| hub.save_all(true)).await.map_err(|_| ServerError::Scheduler),
        () = hub_stopped => Err(ServerError::Scheduler),
    }
}

async fn open_dashboard(
    address: String,
    folder: &StateFolder<'_>,
) -> Result<(TcpListener, Token), ServerError> {
    let cannot_listen =
        |cause| ServerError::Listen { address: format!("{address} (--dashboard)"), cause };
    let listener = bind(&address, folder.last_dashboard_port()).await.map_err(cannot_listen)?;
    let bound = listener.local_addr().map_err(cannot_listen)?;
    if !bound.ip().is_loopback() {
        warn!(
            "the dashboard is plain HTTP: beyond this machine, put a TLS proxy or an SSH tunnel before it"
        );
    }
    Ok((listener, folder.publish_dashboard(bound)?))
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
