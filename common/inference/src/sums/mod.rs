//! Exact sums over the summed variables of a network, given states for all the others.
//!
//! The elimination is compiled once into steps. An evaluation redoes only the steps whose inputs
//! have changed since the last one. Where the tables would not fit the memory, it goes through the
//! states of a cutset in the same way, and so reuses whatever does not depend on them.

mod best;
mod compile;
mod cutset;
mod evaluate;
mod marginals;
mod scaled;

use std::ops::Range;
use std::sync::OnceLock;

use aogrid_model::{Cost, VarId};
use fastrand::Rng;

pub use cutset::Narrowing;
pub use evaluate::Evaluator;
pub use marginals::Mixture;

use crate::kernel::{FRESH_ENTRY_TICKS, Layout};
use crate::{Meter, Network, Table};

/// The kernel indexes a table with 32 bits.
const LOG2_LARGEST_BUCKET: f64 = 31.0;
/// Messages of this size stay in the second-level cache.
const CACHE_BYTES: u64 = 1 << 20;
const LEAST_PASSES: f64 = 12.0;

/// What a plan may take.
#[derive(Clone, Copy)]
pub struct Limits {
    /// For one evaluation.
    pub ticks: f64,
    /// For the messages of one evaluator.
    pub bytes: u64,
    /// The induced width of what is eliminated.
    pub width: usize,
    /// Whether there may be a cutset.
    pub conditions: bool,
    /// Marginals need every message to be kept.
    pub marginals: bool,
}

impl Limits {
    pub const NONE: Self = Self {
        ticks: f64::MAX,
        bytes: u64::MAX,
        width: usize::MAX,
        conditions: true,
        marginals: false,
    };
}

/// Its variables are numbered with the eliminated ones first, so that the others select one
/// contiguous slice of each table.
pub struct SumPlan {
    /// The network's number for each of the plan's variables.
    originals: Vec<VarId>,
    domains: Vec<usize>,
    /// How many variables are eliminated.
    eliminated: usize,
    /// For each of those, whether it is minimised and not summed. Empty if none is.
    minimised: Vec<bool>,
    tables: Vec<Table>,
    /// The same as weights, if they fit.
    weights: Option<Vec<(Vec<f64>, scaled::Span)>>,
    /// Senders come before receivers.
    steps: Vec<Step>,
    parts: Vec<Part>,
    /// By the network's numbers, for the summed variables.
    part_of: Vec<usize>,
    /// The size of an evaluator's buffer.
    entries: usize,
}

#[derive(Clone, Copy)]
enum Input {
    /// A table, of which this many variables are eliminated.
    Table {
        id: usize,
        free: usize,
    },
    Message(usize),
}

/// One call of the kernel.
struct Step {
    inputs: Vec<Input>,
    joint: Vec<VarId>,
    /// Of its message.
    scope: Vec<VarId>,
    place: Range<usize>,
    receiver: Option<usize>,
    /// Kept if the step is run again and again.
    layout: Option<OnceLock<Layout>>,
}

/// A connected set of summed variables.
#[derive(Default)]
struct Part {
    steps: Range<usize>,
    /// Inputs without an eliminated variable. Their costs add up to that of the part.
    totals: Vec<Input>,
    /// Each variable that selects slices, with the steps that read them. The cutset comes first.
    selectors: Vec<(VarId, Vec<usize>)>,
    cutset: usize,
    /// Of an evaluation from scratch.
    ticks: f64,
}

impl SumPlan {
    /// The meter's allowance goes into the ordering. `None` if the sums take too much work.
    pub fn new(
        network: &Network,
        limits: Limits,
        rng: &mut Rng,
        meter: &mut Meter,
    ) -> Option<Self> {
        Self::along(network, Narrowing::new(network, rng, meter), limits, rng, meter)
    }

    /// The same, from an ordering and a cutset that are known.
    pub fn along(
        network: &Network,
        mut narrowing: Narrowing,
        limits: Limits,
        rng: &mut Rng,
        meter: &mut Meter,
    ) -> Option<Self> {
        let mut log2_cap = LOG2_LARGEST_BUCKET;
        while narrowing.log2_entries().exp2() <= limits.ticks && !meter.stopped() {
            if narrowing.width() > limits.width && limits.conditions {
                narrowing.cut_one(meter);
                continue;
            }
            narrowing.cut_to(log2_cap, rng, meter);
            let needs_cutset = narrowing.width() > limits.width || !narrowing.cutset.is_empty();
            if needs_cutset && !limits.conditions || meter.stopped() {
                return None;
            }
            let plan = Self::compile(network, &narrowing, limits.marginals, meter);
            if plan.bytes() <= limits.bytes {
                let plan = plan.sliced_for_speed(network, narrowing, limits, meter);
                return (plan.ticks() <= limits.ticks).then_some(plan);
            }
            let excess = (plan.bytes() as f64 / limits.bytes.max(1) as f64).log2();
            log2_cap = narrowing.log2_largest_bucket() - (excess - 1.0).max(0.5);
        }
        None
    }

    /// With no cutset. `None` if that takes more than the bytes of the limits.
    pub fn whole(
        network: &Network,
        narrowing: &Narrowing,
        limits: Limits,
        meter: &mut Meter,
    ) -> Option<Self> {
        let is_indexable = narrowing.log2_largest_bucket() <= LOG2_LARGEST_BUCKET;
        let plan = is_indexable.then(|| Self::compile(network, narrowing, limits.marginals, meter));
        plan.filter(|plan| plan.bytes() <= limits.bytes)
    }

    /// Where a few variables are in all the large tables, conditioning on them repeats little work,
    /// and saves touching much memory.
    fn sliced_for_speed(
        mut self,
        network: &Network,
        mut narrowing: Narrowing,
        limits: Limits,
        meter: &mut Meter,
    ) -> Self {
        let is_worth_trying = |plan: &Self| {
            let fresh = FRESH_ENTRY_TICKS * plan.entries as f64;
            plan.bytes() > CACHE_BYTES && fresh > (100 * network.pass_ticks()) as f64
        };
        while limits.conditions && is_worth_trying(&self) && !meter.stopped() {
            narrowing.cut_one(meter);
            match Self::compile(network, &narrowing, limits.marginals, meter) {
                sliced if sliced.ticks() < self.ticks() => self = sliced,
                _ => break,
            }
        }
        self
    }

    /// A plan for `network` once enough of its summed variables have become maximised ones for
    /// the rest to be within the limits. `None` if the meter is stopped.
    pub fn narrowed(
        network: &mut Network,
        mut narrowing: Narrowing,
        limits: Limits,
        rng: &mut Rng,
        meter: &mut Meter,
    ) -> Option<Self> {
        // Narrowing does nothing for the work that every step takes.
        let ticks = limits.ticks.max(LEAST_PASSES * network.pass_ticks() as f64);
        while !meter.stopped() {
            let limits = Limits { ticks, ..limits };
            if let Some(plan) = Self::along(network, narrowing.clone(), limits, rng, meter) {
                return Some(plan);
            }
            let excess = (narrowing.log2_entries() - ticks.log2() + 1.5).max(0.5);
            narrowing.cut_to(narrowing.log2_largest_bucket() - excess, rng, meter);
            narrowing.cutset.drain(..).for_each(|var| network.summed[var] = false);
        }
        None
    }

    /// The work of the first evaluation of every part.
    pub fn ticks(&self) -> f64 {
        self.repeated_ticks() + FRESH_ENTRY_TICKS * self.entries as f64
    }

    /// The most work of a later one.
    pub fn repeated_ticks(&self) -> f64 {
        self.parts.iter().map(|part| part.ticks).sum()
    }

    /// What each evaluator takes.
    pub fn bytes(&self) -> u64 {
        (self.entries * size_of::<Cost>()) as u64
    }

    /// The connected part that a summed variable is in.
    pub fn part_of(&self, var: VarId) -> usize {
        self.part_of[var]
    }

    /// The number of summed variables that it conditions on.
    pub fn cutset(&self) -> usize {
        self.parts.iter().map(|part| part.cutset).sum()
    }

    pub fn parts(&self) -> Range<usize> {
        0..self.parts.len()
    }
}
