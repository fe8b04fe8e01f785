//! One stream to a master, from the hello to the goodbye, and the pool that works for it.

use std::collections::HashSet;
use std::time::Duration;

use aogrid_proto::access::Access;
use aogrid_proto::payload::{self, Assembler};
use aogrid_proto::transport;
use aogrid_proto::v1::work_client::WorkClient;
use aogrid_proto::v1::worker_message::Kind;
use aogrid_proto::v1::{Chunk, Hello, Leaving, WorkerMessage};
use aogrid_solver::{Instruction, LeaseId, News, Report};
use futures_util::StreamExt;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::time::timeout;
use tokio_stream::wrappers::UnboundedReceiverStream;
use tonic::{Status, Streaming};

use crate::departure::Departure;
use crate::{Pool, Resources};

/// How long a leaving worker's leases get to split or finish.
const GRACE: Duration = Duration::from_secs(3);
/// How long its last reports then get to reach the master.
const FAREWELL: Duration = Duration::from_secs(3);

/// The pool ends with the stream: by then the master has given its work to others.
pub struct Membership {
    from_master: Streaming<Chunk>,
    to_master: UnboundedSender<Kind>,
    assembler: Assembler,
    pool: Pool,
    reports: UnboundedReceiver<Report>,
    /// The leases whose last report has not been passed on.
    held: HashSet<LeaseId>,
}

impl Membership {
    pub async fn join(access: &Access, name: &str, resources: Resources) -> Result<Self, Status> {
        let threads = resources.threads.try_into().unwrap_or(u32::MAX);
        let hello = Hello { name: name.into(), threads, memory_bytes: resources.memory };
        let (to_master, unsent) = unbounded_channel();
        to_master.send(Kind::Hello(hello)).ok();
        let messages =
            UnboundedReceiverStream::new(unsent).map(|kind| WorkerMessage { kind: Some(kind) });
        let mut master = WorkClient::new(transport::connect(access).await?);
        let from_master = master.join(messages).await?.into_inner();
        let (deliver, reports) = unbounded_channel();
        let pool = Pool::new(resources, move |report| drop(deliver.send(report)));
        let (assembler, held) = Default::default();
        Ok(Self { from_master, to_master, assembler, pool, reports, held })
    }

    /// Works until it is time to leave, or until the stream fails.
    pub async fn serve(mut self, departure: &mut Departure) -> Result<(), Status> {
        while let Some(relayed) = departure.unless_due(self.relay_one()).await {
            relayed?;
            departure.set_busy(!self.held.is_empty());
        }
        self.leave().await;
        Ok(())
    }

    /// Passes on one message, in either direction. Nothing is lost if it is dropped unfinished.
    async fn relay_one(&mut self) -> Result<(), Status> {
        tokio::select! {
            Some(report) = self.reports.recv() => self.send(&report),
            chunk = self.from_master.message() => {
                let chunk = chunk?.ok_or_else(|| Status::unavailable("the master closed the stream"))?;
                if let Some(instruction) = self.assembler.push(chunk)? {
                    if let Instruction::Run(lease) = &instruction {
                        self.held.insert(lease.id);
                    }
                    self.pool.instruct(instruction);
                }
            }
        }
        Ok(())
    }

    /// A failed send shows on the other half of the stream.
    fn send(&mut self, report: &Report) {
        if let News::Finished(_) = report.news {
            self.held.remove(&report.lease);
        }
        payload::chunks(report).try_for_each(|chunk| self.to_master.send(Kind::Report(chunk))).ok();
    }

    /// Hands back the open nodes. The end of the stream returns whatever is still held.
    async fn leave(mut self) {
        self.to_master.send(Kind::Leaving(Leaving {})).ok();
        self.held.iter().for_each(|&lease| self.pool.instruct(Instruction::Split(lease)));
        let hand_back = async {
            while !self.held.is_empty()
                && let Some(report) = self.reports.recv().await
            {
                self.send(&report);
            }
        };
        timeout(GRACE, hand_back).await.ok();
        // The master ends its half once it has read all of ours.
        drop(self.to_master);
        let closed = async { while let Ok(Some(_)) = self.from_master.message().await {} };
        timeout(FAREWELL, closed).await.ok();
    }
}
