//! A pool that works for a master across the network. It dials out and opens no port.

use std::convert::Infallible;
use std::path::Path;
use std::time::Duration;

use aogrid_proto::access::{Access, AccessError};
use aogrid_proto::payload::{self, Assembler};
use aogrid_proto::transport::{self, root_cause};
use aogrid_proto::v1::work_client::WorkClient;
use aogrid_proto::v1::worker_message::Kind;
use aogrid_proto::v1::{Chunk, Hello, WorkerMessage};
use aogrid_solver::Report;
use futures_util::{StreamExt, stream};
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};
use tokio_stream::wrappers::UnboundedReceiverStream;
use tonic::{Code, Status, Streaming};
use tracing::{info, warn};

use crate::{Pool, Resources};

const FIRST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);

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

/// Works for the master that `access_file` names, and waits for it whenever it is away.
pub async fn work(
    access_file: &Path,
    name: &str,
    resources: Resources,
) -> Result<Infallible, ConnectionError> {
    let mut access = Access::read(access_file)?;
    let mut pause = FIRST_PAUSE;
    loop {
        let ended = match Membership::join(&access, name, resources).await {
            Ok(membership) => {
                info!(
                    ?name,
                    threads = resources.threads,
                    "joined the master at {}",
                    access.address
                );
                pause = FIRST_PAUSE;
                let Err(ended) = membership.serve(resources).await;
                ended
            }
            Err(status) => status,
        };
        if is_final(&ended) {
            return Err(ConnectionError::Refused(ended));
        }
        // Once for each absence of the master, not for each attempt.
        if pause == FIRST_PAUSE {
            warn!(cause = root_cause(&ended), "waiting for the master");
        }
        tokio::time::sleep(pause).await;
        pause = LONGEST_PAUSE.min(2 * pause);
        // A restarted master may have moved. Its folder may also be gone for the moment.
        access = Access::read(access_file).unwrap_or(access);
    }
}

fn is_final(status: &Status) -> bool {
    use Code::{DataLoss, FailedPrecondition, InvalidArgument, Unauthenticated};
    matches!(status.code(), Unauthenticated | FailedPrecondition | InvalidArgument | DataLoss)
}

/// The two directions of the stream to a master that has accepted this worker.
struct Membership {
    instructions: Streaming<Chunk>,
    reports: UnboundedSender<Report>,
}

impl Membership {
    async fn join(access: &Access, name: &str, resources: Resources) -> Result<Self, Status> {
        let threads = resources.threads.try_into().unwrap_or(u32::MAX);
        let hello = Hello { name: name.into(), threads, memory_bytes: resources.memory };
        let (reports, unsent) = unbounded_channel();
        let chunks = UnboundedReceiverStream::new(unsent)
            .flat_map(|report| stream::iter(payload::chunks(&report)));
        let messages = stream::iter([Kind::Hello(hello)])
            .chain(chunks.map(Kind::Report))
            .map(|kind| WorkerMessage { kind: Some(kind) });
        let mut master = WorkClient::new(transport::connect(access).await?);
        Ok(Self { instructions: master.join(messages).await?.into_inner(), reports })
    }

    /// The pool ends with the stream: by then the master has given its work to others.
    async fn serve(mut self, resources: Resources) -> Result<Infallible, Status> {
        let pool = Pool::new(resources, move |report| drop(self.reports.send(report)));
        let mut assembler = Assembler::default();
        while let Some(chunk) = self.instructions.message().await? {
            if let Some(instruction) = assembler.push(chunk)? {
                pool.instruct(instruction);
            }
        }
        Err(Status::unavailable("the master closed the stream"))
    }
}
