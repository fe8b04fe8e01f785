//! A summed variable that maximised ones determine has one term in its sum, so it may as well be
//! maximised. That splits the sums, and in a deterministic network often leaves none.

use super::eliminate::determines;
use super::graph::FactorGraph;
use super::trail::Step;
use crate::Ticks;

impl FactorGraph<'_> {
    /// Promotes the summed variables that this table's maximised ones determine.
    pub fn promote_determined(&mut self, id: usize) {
        let table = &self.tables[id];
        let (summed, given): (Vec<_>, Vec<_>) = table.scope.iter().partition(|&&v| self.summed[v]);
        self.ticks += 40 + table.costs.len() as Ticks / 2;
        if summed.is_empty() || given.is_empty() || table.costs.iter().all(|cost| cost.is_finite())
        {
            return;
        }
        let table = table.clone();
        for var in summed {
            let kept = table.scope.iter().copied().filter(|v| *v == var || given.contains(v));
            let possible = self.combine(&[table.view()], kept.collect());
            if determines(&possible, possible.stride(var, &self.domains), self.domains[var]) {
                self.summed[var] = false;
                let (axes, domain) = (possible.axes(&self.domains).collect(), self.domains[var]);
                self.trail.steps.push(Step::Promote { var, domain, axes, costs: possible.costs });
                for id in self.tables_of(var) {
                    self.changed_roles.push(id);
                    self.tables[id].scope.iter().for_each(|&v| self.changed_neighbours.push(v));
                }
            }
        }
    }
}
