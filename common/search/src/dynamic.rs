//! Branch and bound with a dynamic variable ordering, under soft arc consistency.
//!
//! It needs no small width, so it wins where zeros and steep costs propagate far. It branches on
//! the variable that conflicts point to, in the dives of a hybrid best-first search.

use aogrid_inference::consistency::{Checkpoint, Consistency};
use aogrid_inference::{Meter, Network};
use aogrid_model::{Cost, State, VarId};

use crate::open_sets::{Bounding, Choice, OpenSets};
pub use crate::open_sets::{Conditioned, Decision};

/// A search of some conditioning sets, one dive at a time.
pub struct DynamicSearch<'a> {
    propagation: Propagation<'a>,
    open: OpenSets,
    pub nodes: u64,
}

struct Propagation<'a> {
    state: Consistency<'a>,
    root: Checkpoint,
    /// States to try first, such as the incumbent's.
    guide: Vec<Option<State>>,
    /// The variable whose state was last refuted. It is branched on until it holds.
    last_conflict: Option<VarId>,
}

impl<'a> DynamicSearch<'a> {
    /// `conflicts` are those of an earlier search, and `guide` has the states to try first.
    pub fn new(
        network: &'a Network,
        open: Vec<Conditioned>,
        conflicts: &[u64],
        mut guide: Vec<Option<State>>,
        cutoff: Cost,
        meter: &mut Meter,
    ) -> Self {
        let mut state = Consistency::new(network, conflicts, cutoff);
        let open = if state.propagate(meter).is_ok() { open } else { Vec::new() };
        let root = state.checkpoint();
        guide.resize(network.variables(), None);
        let propagation = Propagation { state, root, guide, last_conflict: None };
        Self { propagation, open: OpenSets::new(open), nodes: 0 }
    }

    /// Keeps the open nodes to about this size.
    pub fn limit_memory(&mut self, bytes: u64) {
        self.open.limit_memory(bytes);
    }

    /// How often each table has been at fault, for a later search to start from.
    pub fn conflicts(&self) -> &[u64] {
        self.propagation.state.conflicts()
    }

    /// The sets that may still hold an assignment below the cutoff.
    pub fn into_open(self) -> Vec<Conditioned> {
        self.open.into_below(self.propagation.state.cutoff)
    }

    /// Lowers the cutoff.
    pub fn tighten(&mut self, cutoff: Cost) {
        let state = &mut self.propagation.state;
        state.cutoff = state.cutoff.min(cutoff);
    }

    /// No open assignment below the cutoff costs less. Infinite once none is left.
    pub fn lower(&self) -> Cost {
        self.open.lower()
    }

    /// Dives below the most promising open node. Returns an assignment if it finds one below the
    /// cutoff; the caller should then lower the cutoff to below its cost.
    pub fn dive(&mut self, meter: &mut Meter) -> Option<Vec<State>> {
        self.open.dive(&mut self.propagation, &mut self.nodes, meter).then(|| {
            let Propagation { state, guide, .. } = &mut self.propagation;
            let states: Vec<_> = (0..guide.len()).map(|var| state.preferred_state(var)).collect();
            *guide = states.iter().copied().map(Some).collect();
            states
        })
    }
}

impl Bounding for Propagation<'_> {
    type Checkpoint = Checkpoint;

    fn start(&mut self, decisions: &mut Vec<Decision>, meter: &mut Meter) -> bool {
        self.state.restore(self.root);
        for made in decisions {
            self.state.decide(made.var as VarId, made.state, made.keep);
        }
        self.state.propagate(meter).is_ok()
    }

    fn advance(&mut self, decisions: &mut Vec<Decision>, meter: &mut Meter) -> bool {
        let Decision { var, state, keep } = *decisions.last().expect("one is new");
        self.state.decide(var as VarId, state, keep);
        let consistent = self.state.propagate(meter).is_ok();
        if keep {
            self.last_conflict = (!consistent).then_some(var as VarId);
        }
        consistent
    }

    fn restore(&mut self, checkpoint: Checkpoint) {
        self.state.restore(checkpoint);
    }

    fn bound(&self) -> Cost {
        self.state.bound()
    }

    fn choose(&mut self) -> Option<Choice<Checkpoint>> {
        let again = self.last_conflict.filter(|&var| self.state.is_open(var));
        let var = again.or_else(|| self.state.most_constrained())?;
        let guided =
            self.guide[var].filter(|&state| self.state.costs(var)[state as usize].is_finite());
        let state = guided.unwrap_or_else(|| self.state.preferred_state(var));
        let (decision, checkpoint) =
            (Decision { var: var as u32, state, keep: true }, self.state.checkpoint());
        Some(Choice { decision, checkpoint, otherwise: checkpoint.bound })
    }
}
