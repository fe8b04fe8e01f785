//! Iterative join-graph propagation (Mateescu, Kask, Gogate and Dechter): belief propagation
//! between mini-buckets, in a network whose variables are all summed.
//!
//! With no bucket split, one sweep is exact. Otherwise nothing is certain but the zeros: a message
//! is infinite only where no assignment is possible.

pub(crate) mod graph;

use aogrid_inference::kernel::{Kernel, Sum};
use aogrid_inference::minibucket::{Cap, Partition};
use aogrid_inference::sums::Mixture;
use aogrid_inference::{Meter, Network, Ticks, View, least, table_size};
use aogrid_model::{Cost, VarId};

use graph::{DOWN, JoinGraph, UP};

/// The messages have converged when no entry moves by more than this.
const SETTLED: Cost = 1e-7;
/// Entries this much dearer than the least of their message may go on moving.
const NEGLIGIBLE: Cost = 25.0;
/// After this many sweeps messages move only half way, which stops most oscillation.
const UNDAMPED_SWEEPS: usize = 3;
/// For a first guess at the size of the clusters.
const TICKS_PER_ENTRY: Ticks = 2000;

/// A join graph with its messages. Propagation can be paused and resumed.
pub struct Ijgp {
    pub(crate) graph: JoinGraph,
    /// No exact message has finite entries further apart. Around a loop they could grow for ever.
    widest_spread: Cost,
    sweeps: usize,
    /// How far the current sweep has got. It goes up through the clusters and down again.
    position: usize,
    /// The most that an entry has moved in this sweep.
    movement: Cost,
    has_converged: bool,
}

impl Ijgp {
    /// Takes the largest clusters that the cap, the memory and `is_cheap` allow. The variables
    /// should be numbered in a good elimination order.
    pub fn new(
        network: Network,
        cap: Cap,
        bytes: u64,
        is_cheap: impl Fn(&Partition) -> bool,
        meter: &mut Meter,
    ) -> Self {
        let fits = |partition: &Partition| {
            let entries = 2 * (partition.stored + partition.largest_entries());
            is_cheap(partition) && (entries * size_of::<Cost>()) as u64 <= bytes
        };
        let guess =
            (meter.left() / (TICKS_PER_ENTRY * (network.variables() as Ticks + 1))).bit_width();
        let partition = Partition::largest(&network, cap, guess, fits, meter);
        meter.spend(4 * network.pass_ticks() + 8 * partition.stored as Ticks);
        let spread = |costs: &Vec<Cost>| {
            let floor = least(costs);
            let finite = costs.iter().filter(|cost| cost.is_finite());
            finite.fold(0.0, |most: Cost, cost| most.max(cost - floor)) + (costs.len() as f64).ln()
        };
        let tables = network.tables.iter().map(|table| &table.costs);
        Self {
            widest_spread: network.unary.iter().chain(tables).map(spread).sum(),
            has_converged: partition.minis.is_empty(),
            graph: JoinGraph::new(network, partition),
            sweeps: 0,
            position: 0,
            movement: 0.0,
        }
    }

    /// Whether the estimate is exact, as it is after a sweep if no bucket is split.
    pub fn is_exact(&self) -> bool {
        self.has_converged && self.graph.partition.is_exact()
    }

    /// The most variables in a cluster.
    pub fn i_bound(&self) -> usize {
        self.graph.partition.i_bound()
    }

    /// Goes on passing messages until they converge, the meter ends, or `most_sweeps` have been
    /// made in all. Returns whether they have converged.
    pub fn run(&mut self, most_sweeps: usize, meter: &mut Meter) -> bool {
        let (clusters, kernel) = (self.graph.outgoing.len(), &mut Kernel::default());
        while !self.has_converged && self.sweeps < most_sweeps && !meter.exhausted() {
            match self.position.checked_sub(clusters) {
                None => self.send(self.position, UP, kernel, meter),
                Some(back) => self.send(clusters - 1 - back, DOWN, kernel, meter),
            }
            self.position += 1;
            if self.position == 2 * clusters {
                self.has_converged = self.movement < SETTLED || self.graph.partition.is_exact();
                (self.sweeps, self.position, self.movement) = (self.sweeps + 1, 0, 0.0);
            }
        }
        self.has_converged
    }

    /// The Bethe estimate of the sum, and the marginals, from the messages as they are. An infinite
    /// cost is certain. This is half the work of a sweep, and is done whatever the allowance.
    pub fn estimate(&self, meter: &mut Meter) -> Mixture {
        let JoinGraph { network, partition, edges, outgoing } = &self.graph;
        let kernel = &mut Kernel::default();
        let mut estimate = Mixture { cost: network.constant, marginals: Vec::new() };
        for (cluster, mini) in partition.minis.iter().enumerate() {
            let belief =
                self.sum_onto(&self.graph.inputs(cluster), &mini.scope[..1], kernel, meter);
            estimate.cost += Sum::PLAIN.of(belief.iter().copied());
            for edge in outgoing[cluster][UP].iter().map(|&id| &edges[id]) {
                let both = [edge.view(UP), edge.view(DOWN)];
                let shared = self.sum_onto(&both, &edge.scope[..1], kernel, meter);
                estimate.cost -= Sum::PLAIN.of(shared);
            }
            if !estimate.cost.is_finite() {
                return Mixture::EMPTY;
            }
            // The first of a bucket has its largest table.
            if cluster == partition.bucket(mini.scope[0]).start {
                estimate.marginals.push(Mixture::normalised(&belief));
            }
        }
        estimate
    }

    fn sum_onto(
        &self,
        inputs: &[View],
        scope: &[VarId],
        kernel: &mut Kernel,
        meter: &mut Meter,
    ) -> Vec<Cost> {
        let domains = &self.graph.network.domains;
        let mut costs = vec![0.0; table_size(scope, domains)];
        meter.spend(60 + kernel.eliminate(Sum::PLAIN, domains, inputs, scope, &mut costs));
        costs
    }

    /// Sends a cluster's messages one way: its belief on each edge, less what came along that.
    fn send(&mut self, cluster: usize, way: usize, kernel: &mut Kernel, meter: &mut Meter) {
        meter.spend(20);
        if self.graph.outgoing[cluster][way].is_empty() {
            return;
        }
        let scope = &self.graph.partition.minis[cluster].scope;
        let belief = self.sum_onto(&self.graph.inputs(cluster), scope, kernel, meter);
        let step = if self.sweeps < UNDAMPED_SWEEPS { 1.0 } else { 0.5 };
        for &id in &self.graph.outgoing[cluster][way] {
            let whole = [View { scope, costs: &belief }];
            let mut fresh = self.sum_onto(&whole, &self.graph.edges[id].scope, kernel, meter);
            meter.spend(3 * fresh.len() as Ticks);
            let messages = &mut self.graph.edges[id].messages;
            for (cost, came) in fresh.iter_mut().zip(&messages[1 - way]) {
                *cost -= if cost.is_finite() { *came } else { 0.0 };
            }
            let floor = least(&fresh);
            for (old, new) in messages[way].iter_mut().zip(fresh) {
                let is_zero = new == Cost::INFINITY || *old == Cost::INFINITY;
                let new =
                    if is_zero { Cost::INFINITY } else { (new - floor).min(self.widest_spread) };
                if new.min(*old) < NEGLIGIBLE {
                    self.movement = self.movement.max((new - *old).abs());
                }
                *old = if is_zero { new } else { *old + step * (new - *old) };
            }
        }
    }
}
