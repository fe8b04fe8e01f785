//! Sizing and building the heuristic and the cache that a worker's threads share.

use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Instant;

use aogrid_inference::kernel::Kernel;
use aogrid_inference::minibucket::{Cap, MiniBuckets, Partition};
use aogrid_inference::sums::{Limits, SumPlan};
use aogrid_inference::{Meter, Ticks};
use aogrid_model::Cost;
use aogrid_search::{Cache, Space, Sums};

use crate::{Algorithm, Epoch, EpochId, Job, Site, Usage};

/// The work of the heuristic with which a master searches its frontier.
const CENTRAL_TICKS: f64 = 2e6;
/// Exact elimination ends the job, so it may take this many times the work on offer.
const EXACT_BONUS: f64 = 3.0;
/// The same for the heuristic of a given i-bound, which may always take `PROMPT_TICKS`.
const FIXED_BONUS: f64 = 10.0;
const PROMPT_TICKS: f64 = 1e8;
const MOST_TIGHTENINGS: usize = 100;
/// The part of the memory that is kept for the cache. Growing it briefly needs as much again.
const CACHE_SHARE: u64 = 8;
/// The rounds of cost shifting that a heuristic is sized to afford.
const PLANNED_TIGHTENINGS: f64 = 1.0;
/// Only these optimise the weights.
const PLANNED_SUM_TIGHTENINGS: f64 = 3.0;
/// While the effort is this few passes over the network, larger mini-buckets gain more than they do.
const PASSES_PER_SUM_TIGHTENING: f64 = 100.0;
const TICKS_PER_CACHE_BYTE: u64 = 24;
/// A sum is too wide while it would take more than this part of the effort.
const SUM_SHARE: f64 = 0.25;

pub struct Heuristic {
    pub epoch: EpochId,
    /// The most work that has been on offer for it.
    pub effort: Ticks,
    /// Whether memory or the i-bound, and not work, keeps it from being stronger.
    pub at_limit: bool,
    pub space: Space,
    pub cache: Cache,
    tightenings: usize,
    /// What each search may take for itself.
    pub own_bytes: u64,
}

/// What a heuristic is built for, and with.
pub struct Request<'a> {
    pub epoch: &'a Epoch,
    pub effort: Ticks,
    pub cutoff: Cost,
    pub job: &'a Job,
    pub algorithm: Algorithm,
    pub site: &'a Site,
    /// How many will run on it at once.
    pub searches: usize,
    /// The job's share of the memory for heuristics.
    pub memory: u64,
    /// Set once nothing that is found with it matters.
    pub abandoned: &'a Arc<AtomicBool>,
}

fn log2_cap_for(ticks: f64, epoch: &Epoch) -> u32 {
    (ticks / (epoch.ordered.network.variables() + 1) as f64).log2().max(1.0) as u32
}

pub(crate) fn cap_of(job: &Job) -> Cap {
    let variables = job.options.i_bound.unwrap_or(usize::MAX);
    Cap { variables, matches: !job.has_vast_costs(), ..Cap::NONE }
}

/// A small space for the master's own search.
pub fn central_space(epoch: &Epoch, job: &Job) -> Option<Space> {
    let (network, mut meter) = (&epoch.ordered.network, Meter::of(0));
    let cap = cap_of(job);
    let ticks = CENTRAL_TICKS + 20.0 * network.pass_ticks() as f64;
    let guess = log2_cap_for(ticks, epoch);
    let partition =
        Partition::largest(network, cap, guess, |plan| plan.work(0.0) <= ticks, &mut meter);
    let buckets = MiniBuckets::new(
        network,
        partition,
        0,
        Cost::INFINITY,
        &mut Kernel::default(),
        &mut meter,
    )?;
    Some(Space::new(epoch.ordered.clone(), buckets, &mut meter))
}

impl Request<'_> {
    fn bytes_for(&self, partition: &Partition) -> u64 {
        let shifts =
            if self.job.options.tightens() { 12 * partition.shift_entries as u64 } else { 0 };
        Space::bytes_for(&self.epoch.ordered, partition) + shifts
    }

    /// The strongest partition within the work and `memory`, how many rounds of cost shifting it
    /// can then afford, and whether more work would be in vain.
    fn choose(&self, memory: u64, meter: &mut Meter) -> (Partition, usize, bool) {
        let (network, effort) = (&self.epoch.ordered.network, self.effort as f64);
        let planned = if network.has_sums() {
            (effort / (PASSES_PER_SUM_TIGHTENING * network.pass_ticks() as f64))
                .min(PLANNED_SUM_TIGHTENINGS)
        } else {
            PLANNED_TIGHTENINGS
        };
        let wanted = if self.job.options.tightens() { planned } else { 0.0 };
        let fits = |partition: &Partition| self.bytes_for(partition) <= memory;
        let cap = cap_of(self.job);
        // Under an i-bound the heuristic is whole at once, unless that would long delay any answer.
        let fixed = self.job.options.i_bound.is_some();
        let fixed_effort = (FIXED_BONUS * effort).max(PROMPT_TICKS);

        let exact_effort = EXACT_BONUS * effort;
        let whole = (fixed || self.epoch.log2_entries.exp2() <= exact_effort)
            .then(|| Partition::new(network, cap, meter));
        let (partition, at_limit) = match whole.filter(|whole| {
            fits(whole) && whole.work(0.0) <= if fixed { fixed_effort } else { exact_effort }
        }) {
            Some(whole) => (whole, true),
            None => {
                let guess = log2_cap_for(
                    (effort / (2.0 + 3.0 * wanted)).min(memory as f64 / 2.0),
                    self.epoch,
                );
                // The last one refused is the next larger than the one chosen.
                let at_limit = Cell::new(true);
                let accept = |plan: &Partition| {
                    let accepted = plan.work(wanted) <= effort && fits(plan);
                    at_limit.set(if accepted { at_limit.get() } else { !fits(plan) });
                    accepted
                };
                (Partition::largest(network, cap, guess, accept, meter), at_limit.get())
            }
        };
        let tightenings = if wanted > 0.0 { partition.tightenings_within(effort) } else { 0 };
        (partition, tightenings.min(MOST_TIGHTENINGS), at_limit)
    }

    /// Few nodes are worth keeping, and a small cache is a fast one, so it grows with the effort.
    fn cache_bytes(&self, spare: u64) -> u64 {
        let ticks_per_byte = match self.algorithm {
            _ if self.job.options.task.is_sum() => return 0,
            Algorithm::Lds | Algorithm::Elimination | Algorithm::BeBf | Algorithm::Cutset => {
                return 0;
            }
            Algorithm::Auto | Algorithm::Aobb | Algorithm::Braobb => TICKS_PER_CACHE_BYTE,
            // Best-first searches come back to their nodes again and again.
            _ => TICKS_PER_CACHE_BYTE / 3,
        };
        let wanted = self.effort / ticks_per_byte * self.searches as u64;
        wanted.min(spare / 2).min(self.job.options.cache_bytes.unwrap_or(u64::MAX))
    }

    /// The sums for a relaxed space, unless they are too wide for this effort.
    fn sums(&self, memory: u64, meter: &mut Meter) -> Option<Sums> {
        let network = &self.epoch.ordered.network;
        let ticks = (SUM_SHARE * self.effort as f64).max(40.0 * network.pass_ticks() as f64);
        let threads = if self.algorithm.takes_whole_worker() { 2 } else { 1 } * self.searches;
        let limits = Limits { ticks, bytes: memory / 2 / threads as u64, ..Limits::NONE };
        let rng = &mut fastrand::Rng::with_seed(self.effort);
        let plan =
            meter.within(self.effort / 32, |meter| SumPlan::new(network, limits, rng, meter))?;
        let cache_bytes = self.cache_bytes(memory) / 4;
        Some(Sums::new(plan, cache_bytes, self.abandoned.clone()))
    }

    /// Builds the heuristic, or keeps `old` with a larger cache if it is about as strong.
    /// `claim` is told first how much memory that takes.
    /// `None` if the meter is stopped, or if even the smallest one does not fit.
    pub fn build(
        &self,
        old: Option<Heuristic>,
        claim: impl FnOnce(u64),
        usage: &mut Usage,
        meter: &mut Meter,
    ) -> Option<Heuristic> {
        let old = old.filter(|old| old.epoch == self.epoch.id);
        let searches = !self.job.options.task.is_sum();
        let shared = searches && self.algorithm.needs_own_memory();
        let for_sums =
            if searches && self.epoch.ordered.network.has_sums() { self.memory / 6 } else { 0 };
        let memory = self.memory - for_sums;
        let most = (memory - 2 * (memory / CACHE_SHARE)) / if shared { 2 } else { 1 };
        let (partition, tightenings, at_limit) = self.choose(most, meter);
        let bytes = self.bytes_for(&partition);
        let spare = memory.checked_sub(bytes)?;
        let for_searches = if shared { spare / 3 * 2 } else { 0 };
        let spare = spare - for_searches;
        let cache_bytes = if partition.is_exact() { 0 } else { self.cache_bytes(spare) };
        claim(bytes + 2 * cache_bytes + for_searches + for_sums);

        let as_strong = |old: &Heuristic| {
            old.space.partition().stored == partition.stored && tightenings <= 3 * old.tightenings
        };
        let (mut space, mut cache, tightenings) = match old.filter(as_strong) {
            Some(Heuristic { space, cache, tightenings, .. }) => (space, cache, tightenings),
            None => {
                let (started, mut kernel) = (Instant::now(), Kernel::on(&self.site.kernel_threads));
                usage.i_bound = partition.i_bound();
                let ordered = Arc::clone(&self.epoch.ordered);
                let buckets = MiniBuckets::new(
                    &ordered.network,
                    partition,
                    tightenings,
                    self.cutoff,
                    &mut kernel,
                    meter,
                )?;
                usage.table_entries += kernel.entries;
                usage.build_seconds += started.elapsed().as_secs_f64();
                (Space::new(ordered, buckets, meter), Cache::default(), tightenings)
            }
        };
        if cache_bytes > cache.bytes() * 3 / 2 {
            meter.spend(cache.resize(cache_bytes, &self.site.kernel_threads));
        }
        if searches
            && space.is_relaxed()
            && let Some(sums) = self.sums(for_sums, meter)
        {
            space.set_sums(sums);
            cache.clear();
        }
        Some(Heuristic {
            epoch: self.epoch.id,
            effort: self.effort,
            at_limit,
            space,
            cache,
            tightenings,
            own_bytes: for_searches / self.searches as u64,
        })
    }
}
