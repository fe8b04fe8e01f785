//! Hybrids of search and elimination: condition until the width fits, and eliminate the rest.
//!
//! Each node is a conditioned network. Mini-buckets of the allowed width bound it, and are exact
//! once the variables conditioned so far form a w-cutset. With interleaving, every variable that
//! a conditioning has made cheap is eliminated at once.
//!
//! Once the networks on the path fill their share of the memory, deeper levels keep none: they
//! condition the last one that was kept.

use std::sync::Arc;

use aogrid_inference::kernel::Kernel;
use aogrid_inference::minibucket::{Cap, MiniBuckets, Partition};
use aogrid_inference::ordering::{self, Graph, PseudoTree};
use aogrid_inference::reduce::{Rules, Trail, simplify};
use aogrid_inference::{Meter, Network, TIE, Ticks};
use aogrid_model::{Cost, State, VarId};
use fastrand::Rng;

use crate::{Finding, NodeSearch, Ordered, Space, Subproblem};

/// Where conditioning ends and elimination begins.
#[derive(Clone, Copy)]
pub struct Settings {
    /// The induced width that is eliminated. One gives a cycle cutset.
    pub width: usize,
    /// Whether to eliminate the cheap variables after each conditioning.
    pub interleave: bool,
    /// For the networks on the path, and the tables of one elimination.
    pub memory: u64,
}

/// A conditioned network, and the variable that is conditioned next.
struct Level {
    ordered: Arc<Ordered>,
    /// From the level above.
    trail: Trail,
    lower: Cost,
    var: VarId,
    /// The state that the levels below have.
    state: State,
    /// The next to try is last.
    states: Vec<State>,
    /// What it takes, together with the levels above.
    bytes: u64,
}

/// A [`NodeSearch`] that conditions its subproblem depth first.
pub struct Cutset<'a> {
    subproblem: Subproblem<'a>,
    settings: Settings,
    /// The subproblem as a network, until it is visited.
    unvisited: Option<Network>,
    levels: Vec<Level>,
    limit: Cost,
    best: Option<(Cost, Vec<State>)>,
    nodes: u64,
}

/// The open variable in the most buckets that are too large, or else in the largest.
fn most_crowded(tree: &PseudoTree, width: usize, conditioned: &[VarId]) -> VarId {
    let mut is_open = vec![true; tree.root()];
    conditioned.iter().for_each(|&var| is_open[var] = false);
    let open_context = |var| tree.context(var).into_iter().flatten().filter(|&&var| is_open[var]);
    let widths: Vec<_> = (0..tree.root()).map(|var| open_context(var).count()).collect();
    let width = width.min(widths.iter().max().map_or(0, |widest| widest.saturating_sub(1)));
    let mut counts = vec![0; tree.root()];
    for var in (0..tree.root()).filter(|&var| widths[var] > width) {
        open_context(var).for_each(|&var| counts[var] += 1);
    }
    let open = (0..tree.root()).filter(|&var| is_open[var]);
    open.max_by_key(|&var| counts[var]).expect("a split bucket has variables")
}

/// About what a level takes for a network, its tree and its trail.
fn level_bytes(ordered: &Ordered) -> u64 {
    let (network, tree) = (&ordered.network, ordered.tree());
    let contexts: usize =
        (0..tree.root()).filter_map(|var| tree.context(var)).map(<[_]>::len).sum();
    (8 * (network.entries() + contexts) + 100 * network.tables.len() + 250 * network.variables())
        as u64
}

impl<'a> Cutset<'a> {
    pub fn new(subproblem: Subproblem<'a>, settings: Settings) -> Self {
        let Subproblem { space, top, base, limit, .. } = subproblem;
        let unvisited = (limit > TIE).then(|| space.ordered.part(top, &subproblem.assignment));
        let limit = if base.is_finite() { base + limit } else { base };
        Self { subproblem, settings, unvisited, levels: Vec::new(), limit, best: None, nodes: 0 }
    }

    /// Bounds a network, and either solves it, drops it or makes it the deepest level.
    /// `None` if it was stopped first.
    fn visit(&mut self, network: Network, meter: &mut Meter) -> Option<()> {
        let Settings { width, interleave, memory } = self.settings;
        let mut trail = Trail::default();
        let network = simplify(
            network,
            if interleave { Rules::Structure } else { Rules::Zeros },
            &mut trail,
            meter,
        );
        let inherited = PseudoTree::of(&network, meter);
        let fresh = meter.within(0, |meter| {
            ordering::search(&Graph::of(&network), None, &mut Rng::with_seed(0), meter)
        });
        let tree = if fresh.log2_entries() < inherited.log2_entries() { fresh } else { inherited };
        let ordered = Arc::new(Ordered::new(&network, &tree, &mut trail, meter));
        let network = &ordered.network;

        let held = self.levels.last().map_or(0, |above| above.bytes);
        let fits = |partition: &Partition| held + Space::bytes_for(&ordered, partition) <= memory;
        let cap = Cap { variables: width.saturating_add(1), ..Cap::NONE };
        let partition = Partition::largest(network, cap, u32::MAX, fits, meter);
        let exact = partition.is_exact();
        let buckets =
            MiniBuckets::new(network, partition, 0, self.limit, &mut Kernel::default(), meter)?;
        let lower = self.levels.last().map_or(Cost::MIN, |above| above.lower).max(buckets.bound());
        self.nodes += 1;
        if lower >= self.limit - TIE {
            return Some(());
        }

        let mut greedy = vec![0; network.variables() + 1];
        Space::new(ordered.clone(), buckets, meter)
            .assign_greedily(network.variables(), &mut greedy);
        let cost = network.cost(&greedy);
        if cost < self.limit {
            let lift = |states, level: &Level| level.trail.lift(states);
            let mut states = self.levels.iter().rev().fold(trail.lift(greedy.clone()), lift);
            states.resize(self.subproblem.space.ordered.subtree(self.subproblem.top).len(), 0);
            (self.limit, self.best) = (cost, Some((cost, states)));
        }
        if exact {
            return Some(());
        }
        let bytes = held + level_bytes(&ordered);
        let (ordered, trail, greedy, conditioned, bytes) =
            match self.levels.last().filter(|_| bytes > memory / 2) {
                Some(above) => {
                    let conditioned = self.conditions().iter().map(|level| level.var).collect();
                    (above.ordered.clone(), Trail::default(), trail.lift(greedy), conditioned, held)
                }
                None => (ordered, trail, greedy, Vec::new(), bytes),
            };
        let var = most_crowded(ordered.tree(), width, &conditioned);
        let (state, domain) = (greedy[var], ordered.network.domains[var]);
        let mut states: Vec<_> = (0..domain as State).collect();
        states.swap(state as usize, domain - 1);
        self.levels.push(Level { ordered, trail, lower, var, state, states, bytes });
        Some(())
    }

    /// The deepest level, and those above that have the same network.
    fn conditions(&self) -> &[Level] {
        let mut runs = self.levels.chunk_by(|a, b| Arc::ptr_eq(&a.ordered, &b.ordered));
        runs.next_back().unwrap_or_default()
    }

    /// The next network to visit, if any is left.
    fn next_network(&mut self) -> Option<Network> {
        while let Some(level) = self.levels.last_mut() {
            if let Some(state) = level.states.pop().filter(|_| level.lower < self.limit - TIE) {
                level.state = state;
                let mut network = level.ordered.network.clone();
                for &Level { var, state, .. } in self.conditions() {
                    let others =
                        (0..).zip(&mut network.unary[var]).filter(|(other, _)| *other != state);
                    others.for_each(|(_, cost)| *cost = Cost::INFINITY);
                }
                return Some(network);
            }
            self.levels.pop();
        }
        None
    }
}

impl NodeSearch for Cutset<'_> {
    fn run(&mut self, ticks: Ticks, meter: &mut Meter) {
        let until = meter.spent().saturating_add(ticks);
        while let Some(network) = self.unvisited.take_if(|_| meter.spent() < until) {
            if self.visit(network.clone(), meter).is_none() {
                return self.unvisited = Some(network);
            }
            self.unvisited = self.next_network();
        }
    }

    fn tighten(&mut self, budget: Cost) {
        self.subproblem.tighten(budget);
        self.limit = self.limit.min(budget);
    }

    fn is_finished(&self) -> bool {
        self.unvisited.is_none()
    }

    fn bounds(&mut self) -> (Cost, Cost) {
        let unfinished =
            self.levels.iter().find(|level| !level.states.is_empty()).or(self.levels.last());
        let lower = if self.is_finished() {
            self.limit
        } else {
            unfinished.map_or(Cost::MIN, |level| level.lower.min(self.limit))
        };
        (
            lower.max(self.subproblem.base),
            self.best.as_ref().map_or(Cost::INFINITY, |(cost, _)| *cost),
        )
    }

    fn solution(&mut self, _: &mut Meter) -> Option<Vec<State>> {
        self.best.clone().map(|(_, states)| states)
    }

    /// Its nodes are not those of the AND/OR graph, so the cache has no use for them.
    fn leave_trace(&mut self) {}

    fn split(&mut self, meter: &mut Meter) -> Vec<Finding> {
        let (lower, _) = self.bounds();
        let solution = self.solution(meter);
        self.subproblem.split_by_cache(lower, solution, meter)
    }

    fn nodes(&self) -> u64 {
        self.nodes
    }
}
