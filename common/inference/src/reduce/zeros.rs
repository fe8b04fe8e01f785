//! Zero propagation: a state that some table never allows is removed.

use aogrid_model::{Cost, State, VarId};

use super::graph::FactorGraph;
use super::trail::Step;
use crate::Ticks;

impl FactorGraph<'_> {
    /// Drops the states of infinite cost, and the variable itself if one state is left.
    pub fn remove_impossible_states(&mut self, var: VarId) {
        let unary = &self.unary[var];
        if unary.len() != 1 && unary.iter().all(|cost| cost.is_finite()) {
            return;
        }
        let possible = |state: &State| unary[*state as usize].is_finite();
        let kept: Vec<State> = (0..unary.len() as State).filter(possible).collect();
        if kept.is_empty() {
            self.constant = Cost::INFINITY;
            return;
        }
        self.unary[var].retain(|cost| cost.is_finite());
        let mut shrunk = Vec::new();
        for id in self.tables_of(var) {
            self.tables[id].keep_states(var, &kept, &self.domains);
            self.ticks += 20 + 2 * self.tables[id].costs.len() as Ticks;
            if kept.len() == 1 {
                shrunk.push(self.take(id));
            } else {
                self.changed_tables.push(id);
                self.tables[id].scope.iter().for_each(|&other| self.changed_neighbours.push(other));
            }
        }
        let domain = std::mem::replace(&mut self.domains[var], kept.len());
        if kept.len() == 1 {
            self.constant += std::mem::take(&mut self.unary[var])[0];
        }
        self.trail.steps.push(Step::Restrict { var, kept, domain });
        shrunk.into_iter().for_each(|table| self.insert(table));
    }

    /// Forbids each state under which the whole table is infinite.
    pub fn propagate_zeros(&mut self, id: usize) {
        let table = &self.tables[id];
        self.ticks += 20 * table.scope.len() as Ticks;
        for (var, stride) in table.axes(&self.domains) {
            let domain = self.domains[var];
            for state in 0..domain {
                let mut runs = table.costs[state * stride..].chunks(stride * domain);
                if !runs.any(|run| run[..stride].iter().any(|cost| cost.is_finite())) {
                    self.unary[var][state] = Cost::INFINITY;
                    self.changed_unary.push(var);
                }
            }
        }
    }
}
