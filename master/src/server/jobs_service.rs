//! The calls that clients make.

use std::time::{Duration, Instant};

use aogrid_proto::payload::{self, Assembler};
use aogrid_proto::text::printable;
use aogrid_proto::v1::jobs_server::Jobs;
use aogrid_proto::v1::update::Kind;
use aogrid_proto::v1::{
    CancelRequest, ChartsRequest, Chunk, DeleteRequest, Heartbeat, JobSummary, ListJobsRequest,
    ListJobsResponse, ListWorkersRequest, ListWorkersResponse, ResumeRequest, SubmitRequest,
    SubmitResponse, Update, WatchRequest,
};
use aogrid_solver::Job;
use futures_util::{StreamExt, stream};
use tokio::sync::Mutex;
use tokio::task::block_in_place;
use tokio_stream::wrappers::UnboundedReceiverStream;
use tonic::codegen::BoxStream;
use tonic::{Request, Response, Status, Streaming};

use super::Limits;
use super::hub::News;
use super::hub_thread::HubHandle;
use crate::store::Bulk;

const SAVE_POLL: Duration = Duration::from_millis(10);

type Reply<T> = Result<Response<T>, Status>;

pub struct JobsService {
    pub hub: HubHandle,
    pub limits: Limits,
    /// For what would keep the hub from its other jobs.
    pub bulk: Bulk,
    /// Held while a job is resumed or deleted, so that what is loaded is still what is stored.
    pub turn: Mutex<()>,
}

#[tonic::async_trait]
impl Jobs for JobsService {
    type WatchStream = BoxStream<Update>;
    type ChartsStream = BoxStream<Chunk>;

    async fn submit(&self, request: Request<Streaming<SubmitRequest>>) -> Reply<SubmitResponse> {
        let arrived = Instant::now();
        let limits = self.limits;
        // Before the upload, to spare it, and again after, since others may have come meanwhile.
        self.hub.ask(move |hub| limits.check_room(hub.unfinished_jobs())).await??;
        let (mut job, spent_by_client) = receive_job(request.into_inner(), limits).await?;
        job.name = printable(&job.name);
        let id = block_in_place(|| self.bulk.stage(&job))?;
        let submitted = self.hub.ask(move |hub| {
            let room = limits.check_room(hub.unfinished_jobs());
            room.and_then(|()| hub.submit(id, job, spent_by_client + arrived.elapsed()))
                .map(|()| SubmitResponse { job: id, workers: hub.worker_count() as u64 })
                .inspect_err(|_| hub.reclaim(id))
        });
        Ok(Response::new(submitted.await??))
    }

    async fn list_jobs(&self, _: Request<ListJobsRequest>) -> Reply<ListJobsResponse> {
        let jobs = self.hub.ask(|hub| hub.jobs()).await??.into_iter().map(Into::into).collect();
        Ok(Response::new(ListJobsResponse { jobs }))
    }

    async fn list_workers(&self, _: Request<ListWorkersRequest>) -> Reply<ListWorkersResponse> {
        let workers =
            self.hub.ask(|hub| hub.workers()).await?.into_iter().map(Into::into).collect();
        Ok(Response::new(ListWorkersResponse { workers }))
    }

    async fn watch(&self, request: Request<WatchRequest>) -> Reply<Self::WatchStream> {
        let WatchRequest { job, wait } = request.into_inner();
        let news = self.hub.ask(move |hub| hub.watch(job, wait)).await??;
        let stream = UnboundedReceiverStream::new(news).map(updates).flat_map(stream::iter);
        Ok(Response::new(Box::pin(stream)))
    }

    async fn charts(&self, request: Request<ChartsRequest>) -> Reply<Self::ChartsStream> {
        let ChartsRequest { job } = request.into_inner();
        let ask = self.hub.ask(move |hub| Ok::<_, Status>((hub.job(job)?.name, hub.charts(job)?)));
        Ok(Response::new(Box::pin(stream::iter(payload::chunks(&ask.await??).map(Ok)))))
    }

    async fn resume(&self, request: Request<ResumeRequest>) -> Reply<SubmitResponse> {
        let (ResumeRequest { job, more_micros }, limits) = (request.into_inner(), self.limits);
        let _turn = self.turn.lock().await;
        while !self.hub.ask(move |hub| hub.put_away(job)).await?? {
            tokio::time::sleep(SAVE_POLL).await;
        }
        let stored = block_in_place(|| self.bulk.load(job))?;
        let resumed = self.hub.ask(move |hub| {
            limits.check_room(hub.unfinished_jobs())?;
            hub.resume(job, stored, more_micros.map(Duration::from_micros))?;
            Ok::<_, Status>(SubmitResponse { job, workers: hub.worker_count() as u64 })
        });
        Ok(Response::new(resumed.await??))
    }

    async fn delete(&self, request: Request<DeleteRequest>) -> Reply<JobSummary> {
        let DeleteRequest { job } = request.into_inner();
        let _turn = self.turn.lock().await;
        Ok(Response::new(self.hub.ask(move |hub| hub.delete(job)).await??.into()))
    }

    async fn cancel(&self, request: Request<CancelRequest>) -> Reply<JobSummary> {
        let CancelRequest { job } = request.into_inner();
        let summary = self.hub.ask(move |hub| hub.cancel(job)).await??;
        Ok(Response::new(summary.into()))
    }
}

/// A valid job, and the time that its client had spent on it before the upload.
async fn receive_job(
    mut upload: Streaming<SubmitRequest>,
    limits: Limits,
) -> Result<(Job, Duration), Status> {
    let mut assembler = Assembler::default();
    let mut spent = None;
    let mut received = 0;
    while let Some(SubmitRequest { elapsed_micros, job, job_bytes }) = upload.message().await? {
        let spent = *spent.get_or_insert(Duration::from_micros(elapsed_micros));
        let chunk = job.unwrap_or_default();
        received += chunk.data.len() as u64;
        limits.check_size(received.max(job_bytes))?;
        // Decoding and checking a large model takes too long to hold up other connections.
        let job = block_in_place(|| {
            let job: Option<Job> = assembler.push(chunk)?;
            job.iter().try_for_each(Job::validate).map_err(Status::invalid_argument)?;
            Ok::<_, Status>(job)
        })?;
        if let Some(job) = job {
            return Ok((job, spent));
        }
    }
    Err(Status::invalid_argument("the upload ended before the job did"))
}

fn updates(news: News) -> Vec<Result<Update, Status>> {
    let update = |kind| Ok(Update { kind: Some(kind) });
    match news {
        News::Improved(progress) => vec![update(Kind::Improved(progress.into()))],
        News::Heartbeat { progress, workers } => {
            let heartbeat = Heartbeat { progress: Some(progress.into()), workers: workers as u64 };
            vec![update(Kind::Heartbeat(heartbeat))]
        }
        News::Answer(answer) => payload::chunks(&*answer).map(Kind::Answer).map(update).collect(),
        News::Failed(reason) => vec![Err(Status::internal(format!("the job failed: {reason}")))],
    }
}
