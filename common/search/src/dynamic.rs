//! Branch and bound with a dynamic variable ordering, under soft arc consistency.
//!
//! It needs no small width, so it wins where zeros and steep costs propagate far. It branches on
//! the variable that conflicts point to. Short depth-first dives start from the open node with the
//! least bound (hybrid best-first search), so the global bound rises as it goes.

use std::cmp::Ordering;
use std::collections::BinaryHeap;

use aogrid_inference::consistency::{Checkpoint, Consistency};
use aogrid_inference::{Meter, Network};
use aogrid_model::{Cost, State, VarId};
use serde::{Deserialize, Serialize};

/// Short dives learn most, but replay more decisions and leave more nodes open. So a dive may
/// backtrack once more for each this many open nodes.
const OPEN_NODES_PER_BACKTRACK: usize = 25;
/// What a decision in an open node takes, with the copies that a lease makes of it.
const DECISION_BYTES: u64 = 6 * size_of::<Decision>() as u64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Decision {
    var: u32,
    state: State,
    /// Whether the variable takes the state, or loses it.
    keep: bool,
}

/// A conditioning set: the assignments that follow some decisions.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Conditioned {
    pub decisions: Vec<Decision>,
    /// None of them that is below the cutoff costs less.
    pub lower: Cost,
}

impl Conditioned {
    pub const EVERYTHING: Self = Self { decisions: Vec::new(), lower: Cost::NEG_INFINITY };
}

impl Eq for Conditioned {}

/// The greatest is the one to search first: the least bound, and then the deepest.
impl Ord for Conditioned {
    fn cmp(&self, other: &Self) -> Ordering {
        other.lower.total_cmp(&self.lower).then(self.decisions.len().cmp(&other.decisions.len()))
    }
}

impl PartialOrd for Conditioned {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

pub struct DynamicSearch<'a> {
    network: &'a Network,
    state: Consistency<'a>,
    /// `None` if propagation alone has refuted the network.
    root: Option<Checkpoint>,
    open: BinaryHeap<Conditioned>,
    open_decisions: usize,
    /// States to try first, such as the incumbent's.
    guide: Vec<Option<State>>,
    /// The variable whose state was last refuted. It is branched on until it holds.
    last_conflict: Option<VarId>,
    /// Past this many decisions in open nodes, dives run to their end, which bounds the memory.
    most_decisions: usize,
    pub nodes: u64,
}

impl<'a> DynamicSearch<'a> {
    pub fn new(
        network: &'a Network,
        open: Vec<Conditioned>,
        conflicts: &[u64],
        guide: Vec<Option<State>>,
        cutoff: Cost,
        meter: &mut Meter,
    ) -> Self {
        let mut state = Consistency::new(network, conflicts, cutoff);
        let root = state.propagate(meter).ok().map(|()| state.checkpoint());
        Self {
            network,
            state,
            root,
            open_decisions: open.iter().map(|node| node.decisions.len()).sum(),
            open: open.into(),
            guide,
            last_conflict: None,
            most_decisions: usize::MAX,
            nodes: 0,
        }
    }

    /// Keeps the open nodes to about this size.
    pub fn limit_memory(&mut self, bytes: u64) {
        self.most_decisions = (bytes / DECISION_BYTES) as usize;
    }

    /// How often each table has been at fault, for a later search to start from.
    pub fn conflicts(&self) -> &[u64] {
        self.state.conflicts()
    }

    /// The sets that may still hold an assignment below the cutoff.
    pub fn into_open(self) -> Vec<Conditioned> {
        let matters = |node: &Conditioned| self.root.is_some() && node.lower < self.state.cutoff;
        self.open.into_iter().filter(matters).collect()
    }

    /// Lowers the cutoff.
    pub fn tighten(&mut self, cutoff: Cost) {
        self.state.cutoff = self.state.cutoff.min(cutoff);
    }

    /// No open assignment below the cutoff costs less. Infinite once none is left.
    pub fn lower(&self) -> Cost {
        self.open.peek().filter(|_| self.root.is_some()).map_or(Cost::INFINITY, |node| node.lower)
    }

    /// Dives below the most promising open node. Returns an assignment if it finds one below the
    /// cutoff; the caller should then lower the cutoff to below its cost.
    pub fn dive(&mut self, meter: &mut Meter) -> Option<Vec<State>> {
        let Conditioned { mut decisions, lower } = self.open.pop()?;
        self.open_decisions -= decisions.len();
        self.state.restore(self.root?);
        decisions
            .iter()
            .for_each(|made| self.state.decide(made.var as VarId, made.state, made.keep));
        let mut consistent = self.state.propagate(meter).is_ok();
        let most_backtracks = if self.open_decisions < self.most_decisions {
            1 + self.open.len() / OPEN_NODES_PER_BACKTRACK
        } else {
            usize::MAX
        };

        // Each choice whose other branch is still to come: its place in `decisions`, and the
        // state before it.
        let mut choices: Vec<(usize, Checkpoint)> = Vec::new();
        let (mut backtracks, mut solution) = (0, None);
        loop {
            // At least one decision is made, so that every dive makes progress.
            if consistent && meter.exhausted() && choices.len() + backtracks > 0 {
                self.reopen(decisions.clone(), lower.max(self.state.bound()));
                break;
            }
            let decision = if consistent {
                let Some(decision) = self.choose() else {
                    let states =
                        (0..self.network.variables()).map(|var| self.state.preferred_state(var));
                    self.guide = states.clone().map(Some).collect();
                    solution = Some(states.collect());
                    break;
                };
                choices.push((decisions.len(), self.state.checkpoint()));
                decision
            } else {
                let Some((place, checkpoint)) = choices.pop_if(|_| backtracks < most_backtracks)
                else {
                    break;
                };
                backtracks += 1;
                self.state.restore(checkpoint);
                decisions.truncate(place + 1);
                Decision { keep: false, ..decisions.pop().expect("a choice has its decision") }
            };
            decisions.push(decision);
            self.state.decide(decision.var as VarId, decision.state, decision.keep);
            consistent = self.state.propagate(meter).is_ok();
            self.nodes += 1;
            if decision.keep {
                self.last_conflict = (!consistent).then_some(decision.var as VarId);
            }
        }

        for (place, checkpoint) in choices {
            let mut other = decisions[..=place].to_vec();
            other[place].keep = false;
            self.reopen(other, lower.max(checkpoint.bound));
        }
        solution
    }

    fn reopen(&mut self, decisions: Vec<Decision>, lower: Cost) {
        self.open_decisions += decisions.len();
        self.open.push(Conditioned { decisions, lower });
    }

    fn choose(&mut self) -> Option<Decision> {
        let again = self.last_conflict.filter(|&var| self.state.is_open(var));
        let var = again.or_else(|| self.state.most_constrained())?;
        let guided =
            self.guide[var].filter(|&state| self.state.costs(var)[state as usize].is_finite());
        Some(Decision {
            var: var as u32,
            state: guided.unwrap_or_else(|| self.state.preferred_state(var)),
            keep: true,
        })
    }
}
