//! Limited discrepancy search: follow the heuristic, but depart from it up to k times on a path.

use aogrid_inference::{Meter, TIE, argmin};
use aogrid_model::{Cost, State, VarId};
use multiversion::multiversion;

use crate::Space;
use crate::space::Lanes;

/// Passes over a whole space, each of which looks only for what beats those before it.
pub struct Lds<'a> {
    space: &'a Space,
    /// Only assignments with less excess than this matter.
    limit: Cost,
    assignment: Vec<State>,
    indices: Vec<Lanes>,
    excesses: Vec<Cost>,
    /// Whether the current pass has left out anything that might matter.
    incomplete: bool,
    /// The best assignment found below the cutoff, if any.
    pub best: Option<Vec<State>>,
    pub nodes: u64,
}

impl<'a> Lds<'a> {
    /// A search for assignments that cost less than `cutoff`.
    pub fn new(space: &'a Space, cutoff: Cost) -> Self {
        Self {
            space,
            limit: if space.bound() < cutoff { cutoff - space.bound() } else { 0.0 },
            assignment: vec![0; space.nodes.len()],
            indices: space.scratch(),
            excesses: vec![0.0; space.states()],
            incomplete: false,
            best: None,
            nodes: 0,
        }
    }

    /// One pass. Returns whether it left nothing out, which proves that there is nothing better.
    pub fn pass(&mut self, discrepancies: usize, meter: &mut Meter) -> bool {
        self.incomplete = false;
        if self.limit > TIE {
            descend(self, self.space.nodes.len() - 1, 0.0, discrepancies, meter);
        }
        !self.incomplete
    }
}

/// Assigns the variables below `end`. It recurses only at a discrepancy, so its depth stays small.
#[multiversion(targets("x86_64+avx2"))]
fn descend(lds: &mut Lds, end: VarId, mut excess: Cost, discrepancies: usize, meter: &mut Meter) {
    for var in (0..end).rev() {
        let node = &lds.space.nodes[var];
        let states = node.first_state..node.first_state + node.domain;
        lds.space.locate(var, &lds.assignment, &mut lds.indices);
        let excesses = &mut lds.excesses[states.clone()];
        meter.spend(lds.space.excesses(var, &lds.assignment, &lds.indices, excesses));
        lds.nodes += 1;
        meter.spend(node.ticks / 2);
        let preferred = argmin(&lds.excesses[states.clone()]);
        // Under an exact heuristic, no departure can gain.
        for state in (0..node.domain).filter(|&state| state != preferred && !node.exact) {
            let departed = excess + lds.excesses[states.start + state];
            if departed >= lds.limit - TIE {
                continue;
            } else if discrepancies == 0 || meter.exhausted() {
                lds.incomplete = true;
                break;
            }
            lds.assignment[var] = state as State;
            descend(lds, var, departed, discrepancies - 1, meter);
        }
        lds.assignment[var] = preferred as State;
        excess += lds.excesses[states.start + preferred];
        if excess >= lds.limit - TIE {
            return;
        }
    }
    lds.limit = excess;
    lds.best = Some(lds.assignment.clone());
}
