//! Solving a conditioned part as a problem of its own: reduced, ordered and given its own
//! heuristic. This is the step of large-neighbourhood search, and of dynamic mini-buckets.

use std::sync::Arc;

use aogrid_inference::kernel::Kernel;
use aogrid_inference::minibucket::{Cap, MiniBuckets, Partition};
use aogrid_inference::ordering::{self, Graph};
use aogrid_inference::reduce::{Rules, Trail, simplify};
use aogrid_inference::sums::{Limits, SumPlan};
use aogrid_inference::{Meter, Network, Ticks};
use aogrid_model::{Cost, State};
use fastrand::Rng;

use crate::aobb::Aobb;
use crate::{Cache, NodeSearch, Ordered, Space, Subproblem, Sums};

/// The work that each step of [`solve`] may take.
#[derive(Clone, Copy)]
pub struct Effort {
    pub ordering: Ticks,
    /// It stores less than two bytes for each tick.
    pub heuristic: Ticks,
    pub search: Ticks,
}

/// What [`solve`] found out within its effort.
pub struct Attempt {
    /// Whether nothing is cheaper than the solution or, if there is none, than the cutoff.
    pub finished: bool,
    /// No assignment costs less.
    pub lower: Cost,
    /// The best found below the cutoff.
    pub solution: Option<(Cost, Vec<State>)>,
    pub nodes: u64,
}

/// Looks for the best assignment of `part` below the cutoff.
/// `None` if the meter is stopped or the system refuses the memory.
pub fn solve(
    part: Network,
    cutoff: Cost,
    effort: Effort,
    rng: &mut Rng,
    meter: &mut Meter,
) -> Option<Attempt> {
    let mut trail = Trail::default();
    let part = simplify(part, Rules::Structure, &mut trail, meter);
    let tree = meter
        .within(effort.ordering, |meter| ordering::search(&Graph::of(&part), None, rng, meter));
    let ordered = Arc::new(Ordered::new(&part, &tree, &mut trail, meter));
    let network = &ordered.network;
    let guess = (effort.heuristic / (network.variables() as Ticks + 1)).max(1).ilog2();
    let affordable = |partition: &Partition| partition.work(0.0) <= effort.heuristic as f64;
    let partition = Partition::largest(network, Cap::NONE, guess, affordable, meter);
    let buckets = MiniBuckets::new(network, partition, 0, cutoff, &mut Kernel::default(), meter)?;
    let mut space = Space::new(ordered.clone(), buckets, meter);
    if space.is_relaxed() {
        let (ticks, bytes) = (effort.search as f64 / 4.0, effort.heuristic / 2);
        let limits = Limits { ticks, bytes, ..Limits::NONE };
        let Some(plan) = meter.within(0, |meter| SumPlan::new(network, limits, rng, meter)) else {
            return Some(Attempt {
                finished: false,
                lower: space.bound(),
                solution: None,
                nodes: 0,
            });
        };
        space.set_sums(Sums::new(plan, effort.heuristic / 40, Arc::default()));
    }
    let cache =
        Cache::with_bytes(if space.partition().is_exact() { 0 } else { effort.heuristic / 10 });
    let mut search = Aobb::new(Subproblem::new(&space, &cache, &ordered.root(), cutoff), true);
    meter.within(effort.search, |meter| search.finish(meter));
    let priced = |mut states: Vec<State>| {
        let cost = space.cost_of(0..states.len(), &states);
        states.pop();
        (cost, trail.lift(states))
    };
    let solution = search.solution(meter).map(priced);
    let solution = solution.filter(|(cost, _)| *cost < cutoff);
    let attempt = Attempt {
        finished: search.is_finished(),
        lower: search.bounds().0,
        solution,
        nodes: search.nodes(),
    };
    (!meter.stopped()).then_some(attempt)
}
