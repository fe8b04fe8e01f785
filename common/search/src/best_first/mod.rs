//! Searches on an explicit context-minimal graph: AOBF, and its hybrids with depth-first search.
//!
//! They share the graph and the two ways to walk it, and differ in when they take which.
//! Once the graph fills its memory, its values go into the cache, and bounded searches go on
//! from them.

mod aaobf;
mod aobf;
mod bounded;
mod graph;
mod incumbent;
mod laobf;
mod lndfs;
mod walk;

pub use aaobf::Aaobf;
pub use aobf::Aobf;
pub use laobf::Laobf;
pub use lndfs::Lndfs;

use aogrid_inference::{Meter, Ticks};
use aogrid_model::{Cost, State};

use crate::{Finding, NodeSearch, Subproblem};
use bounded::Bounded;
use graph::Graph;
use walk::{Stage, Walk};

/// What sets one of these searches apart.
pub trait Schedule {
    /// Whether its lower bound should keep rising once the graph is full, which slows the proof.
    const IS_ANYTIME: bool = true;

    /// The next stage, after one that took this much work.
    fn next_stage(&mut self, last: Ticks) -> Stage;
}

enum Phase<'a> {
    Explicit(Box<Graph<'a>>, Walk),
    Bounded(Bounded<'a>),
}

/// A [`NodeSearch`] on an explicit graph, which its schedule makes one algorithm or another.
pub struct BestFirst<'a, S> {
    schedule: S,
    phase: Phase<'a>,
}

impl<'a, S: Schedule> BestFirst<'a, S> {
    /// The graph takes at most `memory` bytes.
    pub fn new(subproblem: Subproblem<'a>, mut schedule: S, memory: u64) -> Self {
        let graph = Box::new(Graph::new(subproblem, memory));
        let walk = Walk::new(schedule.next_stage(0), &graph);
        Self { schedule, phase: Phase::Explicit(graph, walk) }
    }
}

impl<S: Schedule> NodeSearch for BestFirst<'_, S> {
    fn run(&mut self, ticks: Ticks, meter: &mut Meter) {
        let (graph, walk) = match &mut self.phase {
            Phase::Explicit(graph, walk) => (graph, walk),
            Phase::Bounded(searches) => return searches.run(ticks, meter),
        };
        // Each pause revises the whole path, which must not outweigh the search.
        let (start, ticks) = (graph.ticks, ticks.max(walk.pause_ticks()));
        while graph.ticks - start < ticks && !graph.is_closed() && !graph.is_full {
            if let Some(took) = walk.step(graph) {
                *walk = Walk::new(self.schedule.next_stage(took), graph);
            }
        }
        walk.revise_path(graph);
        meter.spend(graph.ticks - start);
        if graph.is_full && !graph.is_closed() {
            self.phase = Phase::Bounded(Bounded::after(graph, S::IS_ANYTIME, meter));
        }
    }

    fn tighten(&mut self, budget: Cost) {
        match &mut self.phase {
            Phase::Explicit(graph, walk) => {
                graph.subproblem.tighten(budget);
                walk.tighten(graph);
            }
            Phase::Bounded(searches) => searches.tighten(budget),
        }
    }

    fn is_finished(&self) -> bool {
        match &self.phase {
            Phase::Explicit(graph, _) => graph.is_closed(),
            Phase::Bounded(searches) => searches.is_finished(),
        }
    }

    fn bounds(&mut self) -> (Cost, Cost) {
        match &mut self.phase {
            Phase::Explicit(graph, _) => graph.bounds(),
            Phase::Bounded(searches) => searches.bounds(),
        }
    }

    fn solution(&mut self, meter: &mut Meter) -> Option<Vec<State>> {
        match &mut self.phase {
            Phase::Explicit(graph, _) => graph.solution(meter),
            Phase::Bounded(searches) => searches.solution(),
        }
    }

    fn leave_trace(&mut self) {
        match &mut self.phase {
            Phase::Explicit(graph, _) => graph.leave_trace(),
            Phase::Bounded(searches) => searches.leave_trace(),
        }
    }

    fn split(&mut self, meter: &mut Meter) -> Vec<Finding> {
        let ((lower, _), solution) = (self.bounds(), self.solution(meter));
        let subproblem = match &self.phase {
            Phase::Explicit(graph, _) => &graph.subproblem,
            Phase::Bounded(searches) => &searches.subproblem,
        };
        subproblem.split_by_cache(lower, solution, meter)
    }

    fn nodes(&self) -> u64 {
        match &self.phase {
            Phase::Explicit(graph, _) => graph.expanded,
            Phase::Bounded(searches) => searches.nodes(),
        }
    }
}
