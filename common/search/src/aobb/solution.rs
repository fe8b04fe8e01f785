//! Rebuilding an assignment. The search keeps only each node's best state, so a solution is traced
//! from the top down, through the cache, and by searching again where an entry was evicted.

use aogrid_inference::{Meter, Ticks};
use aogrid_model::{Cost, State, VarId};

use super::{Aobb, Frame, Status};
use crate::NodeSearch;
use crate::subproblem::just_above;

impl Aobb<'_> {
    /// The best solution at hand for a node whose frame is current, as of the last survey.
    pub(super) fn solution_below(&self, top: VarId, meter: &mut Meter) -> Option<Vec<State>> {
        let mut left = Some(self.attainable(top)).filter(|excess| excess.is_finite())?;
        let mut tracer = Aobb {
            frames: self.frames.clone(),
            untried: self.untried.clone(),
            assignment: self.assignment.clone(),
            indices: self.indices.clone(),
            rotates: false,
            ..*self
        };
        let mut excesses = Vec::new();
        // Each variable to assign, and whether its frame still describes the context being traced.
        let mut stack = vec![(top, true)];
        while let Some((var, current)) = stack.pop() {
            let Frame { status, best, best_state, attainable, .. } = self.frames[var];
            let unfinished = current && status == Status::Active && attainable < best;
            if self.space.is_exact(var) {
                self.space.assign_greedily(var, &mut tracer.assignment);
                continue;
            }
            let state = match (unfinished, current) {
                (true, _) => self.assignment[var],
                (false, true) => best_state,
                (false, false) => tracer.best_state(var, just_above(left), meter)?,
            };
            tracer.assignment[var] = state;
            excesses.resize(self.space.nodes[var].domain, 0.0);
            self.space.locate(var, &tracer.assignment, &mut tracer.indices);
            self.space.excesses(var, &tracer.assignment, &tracer.indices, &mut excesses);
            left -= excesses[state as usize];
            stack.extend(self.space.ordered.children(var).iter().map(|&child| (child, unfinished)));
        }
        let subtree = self.space.ordered.subtree(top);
        meter.spend(100 * subtree.len() as Ticks);
        Some(tracer.assignment[subtree].to_vec())
    }

    /// Solves the node at `var`, which has a solution within `budget`.
    fn best_state(&mut self, var: VarId, budget: Cost, meter: &mut Meter) -> Option<State> {
        self.top = var;
        self.frames[var] = Frame { limit: budget, ..Frame::default() };
        meter.within(Ticks::MAX, |meter| self.finish(meter));
        (self.frames[var].status == Status::Solved).then_some(self.frames[var].best_state)
    }
}
