//! The master's state as Prometheus metrics. Only running jobs and present workers have series.

use std::fmt;

use aogrid_model::Progress;
use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, text};
use prometheus_client::metrics::MetricType::{self, Counter, Gauge};
use prometheus_client::registry::Registry;

use crate::{JobState, JobSummary, WorkerSummary};

type Metric<T> = (&'static str, MetricType, &'static str, fn(&T) -> Option<f64>);

const STATUSES: [&str; 5] = ["running", "solved", "stopped", "infeasible", "failed"];
const OF_JOBS: [Metric<Progress>; 7] = [
    ("job_seconds", Gauge, "The time that a job has had", |it| Some(it.seconds)),
    ("job_nodes", Counter, "The nodes that a job has expanded", |it| Some(it.nodes as f64)),
    ("job_lower_log10", Gauge, "A job's lower bound", |it| it.lower_log10),
    ("job_upper_log10", Gauge, "A job's upper bound", |it| it.upper_log10),
    ("job_cost", Gauge, "The cost of a job's best assignment", |it| Some(it.cost? as f64)),
    ("job_lower_cost", Gauge, "A job's bound on the least cost", |it| Some(it.lower_cost? as f64)),
    ("job_done_ratio", Gauge, "The estimated share of a job's work that is done", |it| it.done),
];
const OF_WORKERS: [Metric<WorkerSummary>; 4] = [
    ("worker_threads", Gauge, "A worker's threads", |it| Some(it.info.threads as f64)),
    ("worker_busy_threads", Gauge, "Those that have work", |it| Some(it.busy as f64)),
    ("worker_memory_limit_bytes", Gauge, "A worker's limit", |it| Some(it.info.memory as f64)),
    ("worker_subproblems", Counter, "Those that a worker has finished", |it| {
        Some(it.subproblems as f64)
    }),
];

#[derive(Debug)]
struct Scrape {
    jobs: Vec<JobSummary>,
    workers: Vec<WorkerSummary>,
}

/// The labels are ids, since the encoder would not escape a name.
fn encode<T>(
    encoder: &mut DescriptorEncoder,
    metrics: &[Metric<T>],
    label: &str,
    all: &[(u64, &T)],
) -> fmt::Result {
    for &(name, kind, help, value) in metrics {
        let mut metric = encoder.encode_descriptor(name, help, None, kind)?;
        for (id, value) in all.iter().filter_map(|&(id, it)| Some((id, value(it)?))) {
            let labels = [(label, id)];
            let mut series = metric.encode_family(&labels)?;
            match kind {
                Counter => series
                    .encode_counter::<prometheus_client::encoding::NoLabelSet, _, f64>(
                        &value, None,
                    )?,
                _ => series.encode_gauge(&value)?,
            }
        }
    }
    Ok(())
}

impl Collector for Scrape {
    fn encode(&self, mut encoder: DescriptorEncoder) -> fmt::Result {
        let mut jobs =
            encoder.encode_descriptor("jobs", "The jobs that the master has", None, Gauge)?;
        for status in STATUSES {
            let count = self.jobs.iter().filter(|job| job.label() == status).count();
            jobs.encode_family(&[("status", status)])?.encode_gauge(&(count as i64))?;
        }
        let mut workers =
            encoder.encode_descriptor("workers", "The connected workers", None, Gauge)?;
        workers.encode_gauge(&(self.workers.len() as i64))?;
        let running = self.jobs.iter().filter(|job| job.state == JobState::Running);
        encode(
            &mut encoder,
            &OF_JOBS,
            "job_id",
            &running.map(|job| (job.id, &job.progress)).collect::<Vec<_>>(),
        )?;
        encode(
            &mut encoder,
            &OF_WORKERS,
            "worker_id",
            &self.workers.iter().map(|it| (it.id, it)).collect::<Vec<_>>(),
        )
    }
}

pub fn render(jobs: Vec<JobSummary>, workers: Vec<WorkerSummary>) -> String {
    let (mut registry, mut text) = (Registry::with_prefix("aogrid"), String::new());
    registry.register_collector(Box::new(Scrape { jobs, workers }));
    text::encode(&mut text, &registry).expect("a string takes any write");
    text
}
