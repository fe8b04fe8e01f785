//! The dashboard and the metrics, over HTTP. They change nothing, and all but the empty page need
//! the dashboard's token.

use std::sync::LazyLock;
use std::time::Instant;

use aogrid_model::Answer;
use aogrid_model::cases::write_table;
use aogrid_proto::access::Token;
use aogrid_proto::v1;
use aogrid_solver::JobId;
use axum::extract::{Path, Request, State};
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{Html, IntoResponse, Response};
use axum::routing::get;
use axum::{Json, Router};
use serde_json::{Value, json};
use tonic::{Code, Status};

use super::hub_thread::HubHandle;
use super::metrics;
use crate::pages::{self, AnswerPage, JobPage};
use crate::{JobState, JobSummary};

/// The list has every running job, and this many of the latest.
const LATEST_JOBS: usize = 200;
const METRICS_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

static PAGE: LazyLock<Vec<u8>> = LazyLock::new(pages::dashboard);

struct Refusal(Status);

impl From<Status> for Refusal {
    fn from(status: Status) -> Self {
        Self(status)
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let is_missing = self.0.code() == Code::NotFound;
        let code = if is_missing { StatusCode::NOT_FOUND } else { StatusCode::SERVICE_UNAVAILABLE };
        (code, self.0.message().to_owned()).into_response()
    }
}

pub fn router(hub: HubHandle, token: Token) -> Router {
    Router::new()
        .route("/api/cluster", get(cluster))
        .route("/api/jobs/{id}", get(job))
        .route("/api/jobs/{id}/answer", get(answer))
        .route("/api/jobs/{id}/answer.csv", get(table))
        .route("/metrics", get(scrape))
        .layer(middleware::from_fn_with_state(token, check_token))
        .route("/", get(async || ([(header::X_FRAME_OPTIONS, "DENY")], Html(PAGE.as_slice()))))
        .with_state(hub)
}

async fn check_token(State(token): State<Token>, request: Request, next: Next) -> Response {
    let given = request.headers().get(header::AUTHORIZATION);
    if !given.is_some_and(|given| token.matches(given.as_bytes())) {
        return (StatusCode::UNAUTHORIZED, [(header::WWW_AUTHENTICATE, "Bearer")]).into_response();
    }
    let began = Instant::now();
    let mut response = next.run(request).await;
    // The page rests in proportion to this.
    let timing = format!("master;dur={:.2}", 1e3 * began.elapsed().as_secs_f64());
    response.headers_mut().insert("server-timing", timing.try_into().expect("it is ASCII"));
    response.headers_mut().insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
    response
}

async fn cluster(State(hub): State<HubHandle>) -> Result<Json<Value>, Refusal> {
    let (jobs, workers) = hub.ask(|hub| (hub.latest_jobs(LATEST_JOBS), hub.workers())).await?;
    let row = |job: &JobSummary| json!({ "id": job.id, "name": job.name, "status": job.label(), "progress": job.progress });
    let jobs: Vec<_> = jobs?.iter().rev().map(row).collect();
    let workers: Vec<v1::WorkerSummary> = workers.into_iter().map(Into::into).collect();
    Ok(Json(json!({ "jobs": jobs, "workers": workers })))
}

async fn job(
    State(hub): State<HubHandle>,
    Path(id): Path<JobId>,
) -> Result<Json<JobPage>, Refusal> {
    let ask = hub.ask(move |hub| {
        Ok::<_, Status>((
            hub.job(id)?,
            hub.sampled_history(id)?,
            hub.charts(id)?,
            hub.worker_count(),
        ))
    });
    let (job, history, charts, workers) = ask.await??;
    let lacks_workers = workers == 0 && job.state == JobState::Running;
    let (status, history) = (job.label(), pages::thinned(&history));
    let failure = job.state.failure().map(String::from);
    Ok(Json(JobPage {
        name: job.name,
        status,
        failure,
        progress: job.progress,
        lacks_workers,
        history,
        charts,
    }))
}

/// A large answer takes too long to hold up other connections.
async fn with_answer<T>(
    hub: HubHandle,
    id: JobId,
    make: impl FnOnce(&Answer) -> T,
) -> Result<T, Refusal> {
    let answer = hub.ask(move |hub| hub.answer(id)).await??;
    Ok(tokio::task::block_in_place(|| make(&answer)))
}

async fn answer(
    State(hub): State<HubHandle>,
    Path(id): Path<JobId>,
) -> Result<Json<AnswerPage>, Refusal> {
    with_answer(hub, id, AnswerPage::new).await.map(Json)
}

async fn table(
    State(hub): State<HubHandle>,
    Path(id): Path<JobId>,
) -> Result<impl IntoResponse, Refusal> {
    let mut table = Vec::new();
    with_answer(hub, id, |answer| write_table(&mut table, answer)).await?.map_err(Status::from)?;
    Ok(([(header::CONTENT_TYPE, "text/csv; charset=utf-8")], table))
}

async fn scrape(State(hub): State<HubHandle>) -> Result<impl IntoResponse, Refusal> {
    let (jobs, workers) = hub.ask(|hub| (hub.jobs(), hub.workers())).await?;
    Ok(([(header::CONTENT_TYPE, METRICS_TYPE)], metrics::render(jobs?, workers)))
}
