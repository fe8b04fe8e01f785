//! One thread's messages under a plan, and bringing them up to date.

use aogrid_model::{Cost, State, VarId};
use smallvec::SmallVec;

use super::{Input, Part, SumPlan};
use crate::buffer::Buffer;
use crate::kernel::{Elimination, Kernel, Layout, Sum};
use crate::{Meter, Network, Ticks, View, table_size};

pub struct Evaluator {
    pub(super) messages: Buffer,
    pub(super) stale: Vec<bool>,
    /// Of the plan's variables that select slices.
    pub(super) states: Vec<State>,
    /// For each part, the states of its selectors that its messages are for.
    seen: Vec<Vec<State>>,
}

impl SumPlan {
    /// `None` if the system refuses the memory.
    pub fn evaluator(&self) -> Option<Evaluator> {
        Some(Evaluator {
            messages: Buffer::zeroed(self.entries)?,
            stale: vec![true; self.steps.len()],
            states: vec![0; self.domains.len()],
            seen: self.parts.iter().map(|part| vec![0; part.selectors.len()]).collect(),
        })
    }

    /// The slice of a table that these states select.
    #[inline]
    pub(super) fn slice(&self, id: usize, free: usize, states: &[State]) -> View<'_> {
        let table = &self.tables[id];
        let (scope, selectors) = table.scope.split_at(free);
        let place = |index, &var: &VarId| index * self.domains[var] + states[var] as usize;
        let start = selectors.iter().rev().fold(0, place) * table_size(scope, &self.domains);
        View { scope, costs: &table.costs[start..] }
    }
}

impl Evaluator {
    /// The cost of the whole network, given an assignment. `None` if the meter is stopped.
    pub fn total(
        &mut self,
        plan: &SumPlan,
        network: &Network,
        assignment: &[State],
        kernel: &mut Kernel,
        meter: &mut Meter,
    ) -> Option<Cost> {
        let sums = plan.parts().map(|part| self.sum(plan, part, assignment, kernel, meter));
        Some(network.cost_outside_sums(assignment) + sums.sum::<Option<Cost>>()?)
    }

    /// The cost of one part, given an assignment of the network. `None` if the meter is stopped.
    pub fn sum(
        &mut self,
        plan: &SumPlan,
        part: usize,
        assignment: &[State],
        kernel: &mut Kernel,
        meter: &mut Meter,
    ) -> Option<Cost> {
        self.select(plan, &plan.parts[part], assignment);
        let mut sum = self.refresh(plan, part, kernel, meter)?;
        while self.advance(plan, &plan.parts[part]) {
            sum = Sum::PLAIN.merge(sum, self.refresh(plan, part, kernel, meter)?);
        }
        Some(sum)
    }

    /// Takes the given variables' states, and the first of the cutset's.
    pub(super) fn select(&mut self, plan: &SumPlan, part: &Part, assignment: &[State]) {
        for (place, &(var, _)) in part.selectors.iter().enumerate() {
            self.states[var] =
                if place < part.cutset { 0 } else { assignment[plan.originals[var]] };
        }
    }

    /// Moves to the next states of the cutset, if there are any.
    pub(super) fn advance(&mut self, plan: &SumPlan, part: &Part) -> bool {
        part.selectors[..part.cutset].iter().any(|&(var, _)| {
            self.states[var] = (self.states[var] + 1) % plan.domains[var] as State;
            self.states[var] != 0
        })
    }

    /// The cost of the selected slice of a part.
    pub(super) fn refresh(
        &mut self,
        plan: &SumPlan,
        index: usize,
        kernel: &mut Kernel,
        meter: &mut Meter,
    ) -> Option<Cost> {
        let part = &plan.parts[index];
        meter.spend((20 + 2 * part.selectors.len() + part.steps.len()) as Ticks);
        for ((var, readers), seen) in part.selectors.iter().zip(&mut self.seen[index]) {
            if std::mem::replace(seen, self.states[*var]) != *seen {
                readers.iter().for_each(|&id| self.stale[id] = true);
            }
        }
        for id in part.steps.clone() {
            if std::mem::take(&mut self.stale[id]) {
                meter.spend(self.run(plan, id, kernel));
                plan.steps[id].receiver.into_iter().for_each(|to| self.stale[to] = true);
                if meter.stopped() {
                    // Messages that share their place would be overwritten before they are read.
                    self.stale[part.steps.clone()].fill(true);
                    return None;
                }
            }
        }
        let cost = |input: &Input| match *input {
            Input::Table { id, free } => plan.slice(id, free, &self.states).costs[0],
            Input::Message(sender) => self.messages[plan.steps[sender].place.start],
        };
        (!meter.stopped()).then(|| part.totals.iter().map(cost).sum())
    }

    fn run(&mut self, plan: &SumPlan, id: usize, kernel: &mut Kernel) -> Ticks {
        let step = &plan.steps[id];
        let (before, rest) = self.messages.split_at_mut(step.place.start);
        let (out, after) = rest.split_at_mut(step.place.len());
        let view = |input: &Input| match *input {
            Input::Table { id, free } => plan.slice(id, free, &self.states),
            Input::Message(sender) => {
                let sender = &plan.steps[sender];
                let costs = match sender.place.start.checked_sub(step.place.end) {
                    Some(start) => &after[start..],
                    None => &before[sender.place.start..],
                };
                View { scope: &sender.scope, costs }
            }
        };
        let inputs: SmallVec<[View; 16]> = step.inputs.iter().map(view).collect();
        match &step.layout {
            Some(kept) => {
                let layout = kept.get_or_init(|| Layout::new(&plan.domains, &inputs, &step.scope));
                kernel.repeat(Sum::PLAIN, layout, &inputs, out)
            }
            None => kernel.eliminate(Sum::PLAIN, &plan.domains, &inputs, &step.scope, out),
        }
    }
}
