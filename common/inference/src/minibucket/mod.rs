//! Mini-bucket elimination with moment matching, on a network numbered in elimination order.
//! The mini-buckets of a summed variable are weighted (WMB), which bounds by Hölder's inequality.
//! With no bucket split, it is exact bucket elimination.

mod matching;
mod partition;
mod passes;
mod relax;
mod weights;

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;

use aogrid_model::{Cost, VarId};

pub use partition::{Cap, MiniBucket, Partition, Source};
pub use relax::{order_cliques, relax};

use crate::buffer::Buffer;
use crate::kernel::Kernel;
use crate::{Meter, Network, View};
use passes::Passes;

/// While it closes much of the gap, cost shifting may run this many times the rounds asked for.
const UNPAID_FACTOR: usize = 6;
/// The share of the gap that a round must close to be followed by one that was asked for.
const PAID_GAIN: f64 = 0.01;
/// The same, for one that was not.
const UNPAID_GAIN: f64 = 0.08;

/// The messages of a partition, stored after a copy of the network's own tables.
pub struct MiniBuckets {
    pub partition: Partition,
    places: Places,
    costs: Buffer,
    bound: Cost,
    fingerprint: u64,
}

/// Where each table starts in the one buffer. Each list ends with the end of its last table.
struct Places {
    unary: Vec<usize>,
    tables: Vec<usize>,
    messages: Vec<usize>,
}

impl Places {
    fn new(network: &Network, partition: &Partition) -> Self {
        fn starts(first: usize, sizes: impl Iterator<Item = usize>) -> Vec<usize> {
            let mut starts = vec![first];
            sizes.for_each(|size| starts.push(starts[starts.len() - 1] + size));
            starts
        }
        let message_size = |mini: &MiniBucket| mini.entries / network.domains[mini.scope[0]];
        let unary = starts(0, network.domains.iter().copied());
        let tables = starts(network.states(), network.tables.iter().map(|table| table.costs.len()));
        let messages = starts(network.entries(), partition.minis.iter().map(message_size));
        Self { unary, tables, messages }
    }

    fn of(&self, source: Source) -> Range<usize> {
        let (starts, id): (_, VarId) = match source {
            Source::Unary(var) => (&self.unary, var),
            Source::Table(id) => (&self.tables, id),
            Source::Message(id) => (&self.messages, id),
        };
        starts[id]..starts[id + 1]
    }
}

impl MiniBuckets {
    /// Computes the messages, then tightens them by up to `tightenings` rounds of cost shifting
    /// over the join graph. Those end early once they gain little of the gap to `cutoff`.
    /// `None` if the meter is stopped or the system refuses the memory.
    pub fn new(
        network: &Network,
        partition: Partition,
        tightenings: usize,
        cutoff: Cost,
        kernel: &mut Kernel,
        meter: &mut Meter,
    ) -> Option<Self> {
        let places = Places::new(network, &partition);
        let mut costs = Buffer::zeroed(network.entries() + partition.stored)?;
        for (var, unary) in network.unary.iter().enumerate() {
            costs[places.of(Source::Unary(var))].copy_from_slice(unary);
        }
        for (id, table) in network.tables.iter().enumerate() {
            costs[places.of(Source::Table(id))].copy_from_slice(&table.costs);
        }
        meter.spend((network.entries() + partition.stored) as u64);

        let tightenings = if partition.is_exact() { 0 } else { tightenings };
        let mut passes = Passes::new(network, &partition, &places, tightenings > 0, kernel, meter);
        let mut bound = passes.forward(&mut costs, false)?;
        let mut hasher = DefaultHasher::new();
        for round in 1..=tightenings * UNPAID_FACTOR {
            if bound >= cutoff {
                break;
            }
            round.hash(&mut hasher);
            passes.backward(&mut costs)?;
            let before = std::mem::replace(&mut bound, passes.forward(&mut costs, true)?);

            let wanted = if round < tightenings { PAID_GAIN } else { UNPAID_GAIN };
            if bound - before < wanted * (cutoff - before).min(10.0 + before.abs()) {
                break;
            }
        }
        partition.minis.iter().for_each(|mini| mini.inputs.hash(&mut hasher));
        Some(Self { partition, places, costs, bound, fingerprint: hasher.finish() })
    }

    /// No assignment costs less.
    pub fn bound(&self) -> Cost {
        self.bound
    }

    /// Stands for the partition and the rounds of cost shifting, which fix every message.
    pub fn fingerprint(&self) -> u64 {
        self.fingerprint
    }

    /// All tables, one after another.
    #[inline]
    pub fn costs(&self) -> &[Cost] {
        &self.costs
    }

    /// A table or a message. `network` is the one that they were made from.
    pub fn view<'a>(&'a self, network: &'a Network, source: Source) -> View<'a> {
        View {
            scope: self.partition.scope(network, source),
            costs: &self.costs[self.place(source)],
        }
    }

    /// Where a table lies in [`Self::costs`].
    pub fn place(&self, source: Source) -> Range<usize> {
        self.places.of(source)
    }
}
