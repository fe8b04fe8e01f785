//! The true cost of assignments near one another where variables are summed, and hill climbing on
//! it. A change redoes only the steps of the sums that it touches.

use aogrid_inference::kernel::Kernel;
use aogrid_inference::sums::{Evaluator, SumPlan};
use aogrid_inference::{Meter, Network, Ticks};
use aogrid_model::{Cost, State, VarId};

use super::GAIN;

/// Scores and improves assignments of the maximised variables.
pub struct Climber<'a> {
    network: &'a Network,
    plan: &'a SumPlan,
    evaluator: Evaluator,
    kernel: Kernel<'static>,
    incidence: Vec<Vec<usize>>,
    /// The summed variables of each part.
    members: Vec<Vec<VarId>>,
}

impl<'a> Climber<'a> {
    /// `None` if the system refuses the memory.
    pub fn new(network: &'a Network, plan: &'a SumPlan) -> Option<Self> {
        let mut members = vec![Vec::new(); plan.parts().len()];
        let summed = (0..network.variables()).filter(|&var| network.summed[var]);
        summed.for_each(|var| members[plan.part_of(var)].push(var));
        let (evaluator, incidence) = (plan.evaluator()?, network.incidence());
        Some(Self { network, plan, evaluator, kernel: Kernel::default(), incidence, members })
    }

    /// The sums that these variables are in or next to.
    pub(super) fn parts_near(&self, vars: &[VarId]) -> Vec<usize> {
        let tables = vars.iter().flat_map(|&var| &self.incidence[var]);
        let near = tables.flat_map(|&id| &self.network.tables[id].scope).chain(vars);
        let summed = near.filter(|&&var| self.network.summed[var]);
        let mut parts: Vec<_> = summed.map(|&var| self.plan.part_of(var)).collect();
        parts.sort_unstable();
        parts.dedup();
        parts
    }

    pub(super) fn members(&self, part: usize) -> &[VarId] {
        &self.members[part]
    }

    /// `None` if the meter is stopped.
    pub(super) fn sum(
        &mut self,
        parts: &[usize],
        assignment: &[State],
        meter: &mut Meter,
    ) -> Option<Cost> {
        let Self { plan, evaluator, kernel, .. } = self;
        parts.iter().map(|&part| evaluator.sum(plan, part, assignment, kernel, meter)).sum()
    }

    /// The cost of a whole assignment. `None` if the meter is stopped.
    pub fn cost(&mut self, assignment: &[State], meter: &mut Meter) -> Option<Cost> {
        self.evaluator.total(self.plan, self.network, assignment, &mut self.kernel, meter)
    }

    /// Changes one maximised variable at a time, until that gains nothing or the allowance ends.
    pub fn climb(&mut self, assignment: &mut [State], meter: &mut Meter) {
        let variables = self.network.variables();
        let mut unchanged = 0;
        for var in (0..variables).cycle() {
            if unchanged == variables || meter.exhausted() {
                return;
            }
            let moved = !self.network.summed[var] && self.settle(var, assignment, meter);
            unchanged = if moved { 1 } else { unchanged + 1 };
        }
    }

    /// Gives a variable its best state. Returns whether that is a new one.
    fn settle(&mut self, var: VarId, assignment: &mut [State], meter: &mut Meter) -> bool {
        let Network { domains, unary, tables, summed, .. } = self.network;
        let (parts, before) = (self.parts_near(&[var]), assignment[var]);
        let mut best = (Cost::INFINITY, before);
        for step in 0..domains[var] {
            let state = (before as usize + step) % domains[var];
            assignment[var] = state as State;
            let own = self.incidence[var].iter().map(|&id| &tables[id]);
            let outside = own.filter(|table| table.scope.iter().all(|&other| !summed[other]));
            let outside: Cost = outside.map(|table| table.view().cost(domains, assignment)).sum();
            let mut cost = unary[var][state] + outside;
            meter.spend(30 * (1 + self.incidence[var].len()) as Ticks);
            if cost.is_finite() {
                cost += self.sum(&parts, assignment, meter).unwrap_or(Cost::INFINITY);
            }
            if cost < best.0 - GAIN {
                best = (cost, assignment[var]);
            }
        }
        assignment[var] = best.1;
        best.1 != before
    }
}
