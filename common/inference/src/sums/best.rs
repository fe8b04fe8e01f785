//! The best states of the variables that a plan minimises, read off from the last step to the first.

use aogrid_model::{Cost, State, VarId};
use smallvec::SmallVec;

use super::{Evaluator, Input, Step, SumPlan};
use crate::View;

impl SumPlan {
    pub(super) fn minimises(&self, step: &Step) -> bool {
        self.minimised.get(step.joint[0]) == Some(&true)
    }
}

impl Evaluator {
    /// Writes them into the assignment that [`Self::total`] has just found a finite cost for.
    pub fn read_best(&mut self, plan: &SumPlan, assignment: &mut [State]) {
        for step in plan.steps.iter().rev().filter(|step| plan.minimises(step)) {
            let view = |input: &Input| match *input {
                Input::Table { id, free } => plan.slice(id, free, &self.states, false),
                Input::Message(sender) => {
                    let sender = &plan.steps[sender];
                    View { scope: &sender.scope, costs: &self.messages[sender.place.clone()] }
                }
            };
            let inputs: SmallVec<View, 16> = step.inputs.iter().map(view).collect();
            let own: SmallVec<VarId, 8> =
                step.joint.iter().copied().filter(|var| !step.scope.contains(var)).collect();
            let set = |states: &mut [State], mut joint: usize| {
                for &var in &own {
                    (states[var], joint) =
                        ((joint % plan.domains[var]) as State, joint / plan.domains[var]);
                }
            };
            let mut best = (Cost::INFINITY, 0);
            for joint in 0..own.iter().map(|&var| plan.domains[var]).product() {
                set(&mut self.states, joint);
                let cost = inputs.iter().map(|input| input.cost(&plan.domains, &self.states)).sum();
                if cost < best.0 {
                    best = (cost, joint);
                }
            }
            set(&mut self.states, best.1);
            own.iter().for_each(|&var| assignment[plan.originals[var]] = self.states[var]);
        }
    }
}
