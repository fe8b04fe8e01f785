//! How a worker's memory limit is divided. All figures are computed, never measured, so that runs
//! repeat.

use aogrid_model::Model;

use crate::{Algorithm, FrontierPolicy, Job};

/// The program, its buffers and its allocator, before any model is read.
pub const PROCESS_BYTES: u64 = 14 << 20;
/// A thread's stack and its part of the allocator.
const THREAD_BYTES: u64 = 4 << 20;
/// The largest frontier that a master in the same process makes by its own search.
const FRONTIER_BYTES: u64 = 12 << 20;
/// The part of the limit for what leases need while they run: open nodes and small heuristics.
const SCRATCH_SHARE: u64 = 12;

#[derive(Clone, Copy)]
pub struct Allotment {
    /// For each thread's lease.
    pub scratch: u64,
    /// For the jobs: their models, epochs, heuristics and caches.
    pub jobs: u64,
}

impl Allotment {
    pub fn new(limit: u64, threads: usize) -> Self {
        let (threads, scratch) = (threads as u64, limit / SCRATCH_SHARE);
        Self {
            scratch: scratch / threads,
            jobs: limit.saturating_sub(PROCESS_BYTES + threads * THREAD_BYTES + scratch),
        }
    }
}

fn copy_bytes(model: &Model) -> u64 {
    let scopes: usize = model.factors.iter().map(|factor| 4 + factor.scope.len()).sum();
    (8 * (model.entries() + model.domains.iter().sum::<usize>())
        + 24 * scopes
        + 128 * model.domains.len()) as u64
}

/// What the first plan takes, which gives an answer.
pub fn least_bytes(job: &Job) -> u64 {
    3 * copy_bytes(&job.model)
}

/// What a job takes apart from its heuristic and cache: the model, its epochs, and the working
/// copies and graphs of the threads that plan.
pub fn working_bytes(job: &Job, planners: usize) -> u64 {
    let is_dynamic = job.options.dynamic_heuristic;
    let is_searched = (job.options.frontier != FrontierPolicy::OnDemand || is_dynamic)
        && !job.options.task.is_sum();
    let frontier = if is_searched { FRONTIER_BYTES } else { 0 };
    // A part that is solved afresh is planned while the search holds on to its own.
    let for_own_parts =
        if is_dynamic || job.options.algorithm == Algorithm::Cutset { 2 } else { 0 };
    frontier
        + job.answer_bytes()
        + copy_bytes(&job.model)
            * (4 + (2 + for_own_parts) * planners + job.options.dovetail) as u64
}

/// What listing the m best takes besides.
pub fn list_bytes(job: &Job) -> u64 {
    (job.options.best * (256 + 16 * job.model.domains.len())) as u64
}
