//! `aogrid simulate`: a job on a cluster of any size, under a virtual clock.

use std::sync::Arc;
use std::time::Duration;

use aogrid_master::simulator::{Cluster, Figures, simulate};
use aogrid_model::Answer;
use aogrid_solver::PROCESS_BYTES;
use aogrid_worker::Resources;
use bytesize::ByteSize;
use clap::Args;
use clap::builder::RangedU64ValueParser;
use serde::Serialize;

use crate::failure::Failure;
use crate::job_args::JobArgs;
use crate::output::{Addendum, OutputArgs, Reporter};
use crate::resource_args::LEAST_BYTES_PER_THREAD;
use crate::values;

/// Each is a thread of this process.
const MOST_CORES: usize = 4096;

#[derive(Args)]
pub struct SimulateArgs {
    #[command(flatten)]
    job: JobArgs,
    /// Simulated workers
    #[arg(long, value_name = "N", value_parser = cores())]
    workers: usize,
    /// Threads of each worker
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = cores())]
    threads: usize,
    /// Memory of each worker, which this machine must have for all of them [default: an equal share of half of the machine's]
    #[arg(long, value_name = "SIZE", value_parser = values::size)]
    memory: Option<u64>,
    /// How long a message takes, one way
    #[arg(long, value_name = "TIME", default_value = "200us", value_parser = values::duration)]
    latency: Duration,
    /// Inject crashes, duplicates, delays and restarts of the master, on this schedule
    #[arg(long, value_name = "SEED")]
    faults: Option<u64>,
    #[command(flatten)]
    output: OutputArgs,
}

fn cores() -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::from(1..=MOST_CORES as u64)
}

#[derive(Serialize)]
struct Simulated {
    simulated: Cost,
}

#[derive(Serialize)]
struct Cost {
    cores: usize,
    #[serde(flatten)]
    figures: Figures,
}

impl SimulateArgs {
    pub fn run(self) -> Result<(), Failure> {
        let Self { workers, threads, latency, faults, .. } = self;
        let cores = workers * threads;
        if cores > MOST_CORES {
            return Err(Failure::Input(format!(
                "{cores} cores are too many: --workers times --threads is at most {MOST_CORES}"
            )));
        }
        let memory = self.memory.unwrap_or(Resources::default_memory() / workers as u64);
        let least = PROCESS_BYTES + threads as u64 * LEAST_BYTES_PER_THREAD;
        if memory < least {
            return Err(Failure::Input(format!(
                "each worker has {} of memory, and needs {}: raise --memory",
                ByteSize(memory),
                ByteSize(least)
            )));
        }
        if self.output.report.is_some() {
            return Err(Failure::Input("simulate writes no --report".into()));
        }
        let mut reporter = Reporter::new(&self.output, &self.job.inputs())?;
        let job = Arc::new(self.job.load(None, &self.output)?);
        let algorithm = job.options.algorithm;
        let mut searches = (0..job.options.dovetail).map(|place| algorithm.for_contestant(place));
        if threads > 1
            && (algorithm.takes_whole_worker() || searches.any(|it| it.takes_whole_worker()))
        {
            return Err(Failure::Input(
                "sprbfaoo races real threads, so it can be simulated only with --threads 1".into(),
            ));
        }
        let cluster =
            Cluster { workers, resources: Resources { threads, memory }, latency, faults };
        let (answer, figures) = simulate(job, cluster, |progress| reporter.progress(progress))
            .map_err(Failure::Other)?;
        reporter.finish_with(&answer, &Simulated { simulated: Cost { cores, figures } })
    }
}

impl Addendum for Simulated {
    fn rows(&self, answer: &Answer) -> Vec<(&'static str, String)> {
        let Cost { cores, figures } = &self.simulated;
        let Figures { work_seconds, master_seconds, messages, bytes, .. } = *figures;
        let Figures { crashes, restarts, duplicates, delays, .. } = *figures;
        let percent = |seconds: f64| (100.0 * seconds / answer.seconds.max(1e-9)).min(100.0);
        let (busy, master) = (percent(work_seconds / *cores as f64), percent(master_seconds));
        let mut rows = vec![
            ("simulated", format!("{cores} cores; every time here is virtual")),
            ("work", format!("{work_seconds:.3} s; cores {busy:.0}% busy, master {master:.0}%")),
            ("messages", format!("{messages}, {}", ByteSize(bytes))),
        ];
        let ranked = |value| ("estimates", format!("rank correlation {value:.2} with the sizes"));
        rows.extend(figures.rank_correlation.map(ranked));
        if crashes + restarts + duplicates + delays > 0 {
            let lost = format!("{crashes} crashes, {restarts} restarts");
            rows.push(("faults", format!("{lost}, {duplicates} duplicates, {delays} delays")));
        }
        rows
    }
}
