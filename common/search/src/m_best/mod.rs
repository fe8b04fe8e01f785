//! The m best solutions, by best-first search over Lawler's partition of the space.
//!
//! A solution s that is best in its region splits the rest of the region: for each free variable
//! and each other state, the assignments that follow s above that variable and take that state.
//! The best of such a region differs from s only in the variable's subtree, which a [`NodeSearch`]
//! solves. Under an exact heuristic nothing is left to search, and this is BE+m-BF.
//!
//! Hard regions wait until the easy ones have filled the list, which gives them a tight budget.

mod lists;
mod ranking;

pub use lists::SortedLists;
pub use ranking::{Ranked, Ranking};

use std::collections::{BinaryHeap, HashMap};
use std::rc::Rc;

use aogrid_inference::{Meter, Ticks};
use aogrid_model::{Cost, State, VarId};

use crate::subproblem::just_above;
use crate::{NodeId, NodeSearch, Space};

const FIRST_PATIENCE: Ticks = 30_000;
/// What a remembered subproblem takes besides its states.
const MEMO_ENTRY_BYTES: usize = 200;

/// Starts a search of a node below a budget.
pub type Solver<'a> = dyn Fn(&NodeId, Cost) -> Box<dyn NodeSearch + 'a> + 'a;

/// The assignments that follow `parent` above `var`, and take `state` there.
struct Region {
    parent: Rc<Vec<State>>,
    var: VarId,
    state: State,
    /// The cost of its best assignment, less the excess of the children of `var`.
    outside: Cost,
    /// Whether the ranking has counted it, which needs its exact cost.
    counted: bool,
}

/// What is known about a subproblem, in excess.
#[derive(Default)]
struct Known {
    excess: Cost,
    solution: Option<Vec<State>>,
}

/// The regions that may still hold a solution for the list.
pub struct Enumeration<'a> {
    space: &'a Space,
    solver: &'a Solver<'a>,
    regions: BinaryHeap<Ranked<Region>>,
    deferred: Vec<Ranked<Region>>,
    /// The work that a subproblem gets before its region is deferred.
    patience: Ticks,
    known: HashMap<NodeId, Known>,
    known_bytes: usize,
    memory: usize,
    pub nodes: u64,
}

impl<'a> Enumeration<'a> {
    /// What it remembers of subproblems takes about `memory` bytes at most.
    pub fn new(space: &'a Space, solver: &'a Solver<'a>, memory: u64) -> Self {
        let (regions, deferred, known) = Default::default();
        Self {
            space,
            solver,
            regions,
            deferred,
            patience: FIRST_PATIENCE,
            known,
            known_bytes: 0,
            memory: memory as usize,
            nodes: 0,
        }
    }

    /// Opens the regions that differ first from `solution` at a `free` variable. The solution must
    /// be the best of those that follow it above the free variables.
    pub fn branch(
        &mut self,
        solution: Vec<State>,
        free: impl Fn(VarId) -> bool,
        ranking: &mut Ranking,
        meter: &mut Meter,
    ) {
        let (space, parent) = (self.space, Rc::new(solution));
        let (tree, mut indices) = (space.ordered.tree(), space.scratch());
        let mut excesses = vec![0.0; space.states()];
        // The solution's excess within each subtree.
        let mut within = vec![0.0; space.nodes.len()];
        for (var, node) in space.nodes.iter().enumerate().take(tree.root()) {
            space.locate(var, &parent, &mut indices);
            let own = &mut excesses[node.first_state..][..node.domain];
            meter.spend(space.excesses(var, &parent, &indices, own));
            within[var] += excesses[node.first_state + parent[var] as usize];
            within[node.parent] += within[var];
            meter.spend(node.ticks);
        }
        let cost = space.bound() + within[tree.root()];
        for (var, node) in
            space.nodes.iter().enumerate().take(tree.root()).filter(|(var, _)| free(*var))
        {
            for state in (0..node.domain as State).filter(|&state| state != parent[var]) {
                let outside = cost - within[var] + excesses[node.first_state + state as usize];
                let (lower, counted) = (outside.max(cost), space.open_children(var).is_empty());
                if if counted { ranking.admit(lower) } else { lower < ranking.cutoff() } {
                    self.regions.push(Ranked(
                        lower,
                        Region { parent: parent.clone(), var, state, outside, counted },
                    ));
                }
            }
        }
    }

    /// The least bound of the regions that are ready, or infinity once none matters.
    pub fn lower(&mut self, ranking: &Ranking) -> Cost {
        loop {
            match self.regions.peek() {
                Some(Ranked(lower, region)) if ranking.matters(*lower, region.counted) => {
                    return *lower;
                }
                Some(_) => drop(self.regions.pop()),
                None if self.deferred.is_empty() => return Cost::INFINITY,
                None => {
                    self.regions.extend(self.deferred.drain(..));
                    self.patience = self.patience.saturating_mul(4);
                }
            }
        }
    }

    /// Works on the first region. Returns its best solution, counted in the ranking, once that is
    /// known and no ready region could have a better one.
    pub fn step(&mut self, ranking: &mut Ranking, meter: &mut Meter) -> Option<(Cost, Vec<State>)> {
        let Ranked(lower, mut region) = self.regions.pop()?;
        let (space, var) = (self.space, region.var);
        let mut assignment = region.parent.to_vec();
        assignment[var] = region.state;
        meter.spend(100 + assignment.len() as Ticks / 8);
        let mut cost = region.outside;
        for &child in space.open_children(var) {
            // A counted region is within the list, whatever has tied with it since.
            let budget = if region.counted { just_above(lower) } else { ranking.cutoff() } - cost;
            let Some(excess) = self.solve(child, budget, &mut assignment, meter) else {
                self.deferred.push(Ranked(lower, region));
                return None;
            };
            cost += excess;
            if excess >= budget {
                return None;
            }
        }
        if !std::mem::replace(&mut region.counted, true) {
            if ranking.admit(cost) {
                self.regions.push(Ranked(cost, region));
            }
            return None;
        }
        let exact = space.ordered.children(var).iter().filter(|&&child| space.is_exact(child));
        exact.for_each(|&child| space.assign_greedily(child, &mut assignment));
        self.branch(assignment.clone(), |below| below < var, ranking, meter);
        Some((lower, assignment))
    }

    /// The least excess of the node at `var`, with its solution put into `assignment`; or the
    /// budget or more. `None` if patience ran out.
    fn solve(
        &mut self,
        var: VarId,
        budget: Cost,
        assignment: &mut [State],
        meter: &mut Meter,
    ) -> Option<Cost> {
        if self.known_bytes > self.memory {
            (self.known, self.known_bytes) = Default::default();
        }
        let (node, subtree) =
            (self.space.ordered.node(var, assignment), self.space.ordered.subtree(var));
        let known = self.known.entry(node.clone()).or_default();
        meter.spend(300);
        if known.solution.is_none() && known.excess < budget {
            let base = self.space.heuristic(var, assignment);
            let mut search = (self.solver)(&node, base + budget);
            meter.spend(10 * assignment.len() as Ticks);
            meter.within(self.patience.min(meter.left().max(FIRST_PATIENCE)), |meter| {
                search.finish(meter);
            });
            self.nodes += search.nodes();
            let (lower, upper) = search.bounds();
            if !search.is_finished() {
                search.leave_trace();
                return None;
            }
            *known = match upper < base + budget {
                true => Known { excess: upper - base, solution: Some(search.solution(meter)?) },
                false => Known { excess: (lower - base).max(budget), solution: None },
            };
            self.known_bytes +=
                MEMO_ENTRY_BYTES + size_of::<State>() * (node.context.len() + subtree.len());
        }
        if let Some(states) = &known.solution {
            assignment[subtree].copy_from_slice(states);
        }
        Some(known.excess)
    }
}
