//! The one call that a worker makes, and holds for as long as it works.

use aogrid_proto::payload::Assembler;
use aogrid_proto::transport::{has_peer_died, root_cause};
use aogrid_proto::v1::work_server::Work;
use aogrid_proto::v1::worker_message::Kind;
use aogrid_proto::v1::{Chunk, Hello, WorkerMessage};
use futures_util::{StreamExt, stream};
use tokio::sync::mpsc::unbounded_channel;
use tokio_stream::wrappers::UnboundedReceiverStream;
use tonic::codegen::BoxStream;
use tonic::{Request, Response, Status, Streaming};
use tracing::info;

use super::encoder::Encoder;
use super::hub_thread::HubHandle;
use crate::{WorkerId, WorkerInfo};

type Messages = Streaming<WorkerMessage>;

pub struct WorkService {
    pub hub: HubHandle,
    pub encoder: Encoder,
}

#[tonic::async_trait]
impl Work for WorkService {
    type JoinStream = BoxStream<Chunk>;

    async fn join(&self, request: Request<Messages>) -> Result<Response<Self::JoinStream>, Status> {
        let mut messages = request.into_inner();
        let info = receive_hello(&mut messages).await?;
        let (sender, instructions) = unbounded_channel();
        let hub = self.hub.clone();
        // Joining and leaving share a task that nothing cancels, so no worker is left behind.
        tokio::spawn(async move {
            let Ok(worker) = hub.ask(|hub| hub.join(info, sender)).await else { return };
            let lost = relay_reports(&hub, worker, messages).await.err();
            let has_died = lost.as_ref().is_some_and(has_peer_died);
            match lost.as_ref().map(root_cause) {
                None => info!(worker, "worker left"),
                Some(cause) if has_died => info!(worker, cause, "worker died"),
                Some(cause) => info!(worker, cause, "worker lost"),
            }
            hub.tell(move |hub| hub.leave(worker, has_died));
        });
        let encoder = self.encoder.clone();
        let chunks = UnboundedReceiverStream::new(instructions)
            .flat_map(move |instruction| stream::iter(encoder.chunks(&instruction)));
        Ok(Response::new(Box::pin(chunks.map(Ok))))
    }
}

async fn receive_hello(messages: &mut Messages) -> Result<WorkerInfo, Status> {
    match messages.message().await?.and_then(|message| message.kind) {
        Some(Kind::Hello(Hello { name, threads: threads @ 1.., memory_bytes })) => {
            Ok(WorkerInfo { name, threads: threads as usize, memory: memory_bytes })
        }
        _ => Err(Status::invalid_argument("a worker must begin with a hello, and have a thread")),
    }
}

async fn relay_reports(
    hub: &HubHandle,
    worker: WorkerId,
    mut messages: Messages,
) -> Result<(), Status> {
    let mut assembler = Assembler::default();
    while let Some(message) = messages.message().await? {
        match message.kind {
            Some(Kind::Report(chunk)) => {
                if let Some(report) = assembler.push(chunk)? {
                    hub.tell(move |hub| hub.report(worker, report));
                }
            }
            Some(Kind::Leaving(_)) => hub.tell(move |hub| hub.drain(worker)),
            _ => return Err(Status::invalid_argument("a worker says hello only once")),
        }
    }
    Ok(())
}
