//! A worker that serves a master across the network. It dials out and opens no port.

use std::path::PathBuf;
use std::time::Duration;

use aogrid_proto::access::{Access, AccessError};
use aogrid_proto::transport::root_cause;
use tokio::time::sleep;
use tonic::{Code, Status};
use tracing::{info, warn};

use crate::Resources;
use crate::departure::Departure;
use crate::membership::Membership;

const FIRST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);
const FILE_POLL_INTERVAL: Duration = Duration::from_millis(250);

pub struct Settings {
    pub access_file: PathBuf,
    /// Whether a missing access file is waited for, as the master may not have started yet.
    pub awaits_access: bool,
    pub name: String,
    pub resources: Resources,
    /// How long to go without work before leaving.
    pub idle_timeout: Option<Duration>,
}

/// A failure that dialling again would not cure.
#[derive(Debug, thiserror::Error)]
pub enum ConnectionError {
    #[error(transparent)]
    Access(#[from] AccessError),
    #[error(transparent)]
    Refused(Status),
}

/// `host:pid`, which tells the workers of a cluster apart.
pub fn default_name() -> String {
    format!("{}:{}", gethostname::gethostname().display(), std::process::id())
}

/// Works for a master, and waits for it whenever it is away, until `stop` gives a reason to leave
/// or the idle timeout passes.
pub async fn work(
    settings: &Settings,
    stop: impl Future<Output = &'static str> + 'static,
) -> Result<(), ConnectionError> {
    let Settings { access_file, name, resources, .. } = settings;
    let mut departure = Departure::new(stop, settings.idle_timeout);
    let Some(access) = departure.unless_due(first_access(settings)).await else { return Ok(()) };
    let mut access = access?;
    let mut pause = FIRST_PAUSE;
    loop {
        let ended = match departure.unless_due(Membership::join(&access, name, *resources)).await {
            None => return Ok(()),
            Some(Ok(membership)) => {
                let threads = resources.threads;
                info!(?name, threads, "joined the master at {}", access.address);
                pause = FIRST_PAUSE;
                let Err(ended) = membership.serve(&mut departure).await else { return Ok(()) };
                departure.set_busy(false);
                ended
            }
            Some(Err(status)) => status,
        };
        if is_final(&ended) {
            return Err(ConnectionError::Refused(ended));
        }
        // Once for each absence of the master, not for each attempt.
        if pause == FIRST_PAUSE {
            warn!(cause = root_cause(&ended), "waiting for the master");
        }
        let Some(()) = departure.unless_due(sleep(pause)).await else { return Ok(()) };
        pause = LONGEST_PAUSE.min(2 * pause);
        // A restarted master may have moved. Its folder may also be gone for the moment.
        access = Access::read(access_file).unwrap_or(access);
    }
}

async fn first_access(settings: &Settings) -> Result<Access, AccessError> {
    let file = &settings.access_file;
    if settings.awaits_access && !file.exists() {
        info!("waiting for {}", file.display());
        while !file.exists() {
            sleep(FILE_POLL_INTERVAL).await;
        }
    }
    Access::read(file)
}

fn is_final(status: &Status) -> bool {
    use Code::{DataLoss, FailedPrecondition, InvalidArgument, Unauthenticated};
    matches!(status.code(), Unauthenticated | FailedPrecondition | InvalidArgument | DataLoss)
}
