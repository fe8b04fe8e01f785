//! Reductions that take a variable out of a table, or out of the network, without search.

use aogrid_model::{Cost, VarId};

use super::Rules;
use super::graph::FactorGraph;
use super::trail::Step;
use crate::table::unite;
use crate::{TIE, Table, View, table_size};

/// An elimination is cheap only while its joint table is at most this size. Larger domains are
/// better shrunk first.
const CHEAP_JOINT_ENTRIES: usize = 1 << 12;

/// The cost of each state, if the table is that plus a table without the variable.
fn separable_costs(table: &Table, stride: usize, domain: usize) -> Option<Vec<Cost>> {
    let mut costs = Vec::new();
    for block in table.costs.chunks_exact(stride * domain) {
        for (low, &first) in block[..stride].iter().enumerate() {
            let row = (0..domain).map(|state| block[state * stride + low]);
            if row.clone().any(|cost| cost.is_finite() != first.is_finite()) {
                return None;
            } else if first.is_infinite() {
                continue;
            } else if costs.is_empty() {
                costs.extend(row.map(|cost| cost - first));
            } else if row.zip(&costs).any(|(cost, seen)| (cost - first - seen).abs() > TIE / 16.0) {
                return None;
            }
        }
    }
    (!costs.is_empty()).then_some(costs)
}

/// Whether each joint state of the other variables allows at most one state of this one.
pub(super) fn determines(table: &Table, stride: usize, domain: usize) -> bool {
    table.costs.chunks_exact(stride * domain).all(|block| {
        let allowed =
            |low: usize| (0..domain).filter(|s| block[s * stride + low].is_finite()).count();
        (0..stride).all(|low| allowed(low) <= 1)
    })
}

fn without(scope: &[VarId], var: VarId) -> Vec<VarId> {
    scope.iter().copied().filter(|&other| other != var).collect()
}

impl FactorGraph<'_> {
    /// Drops from a table a variable that does not interact with the others.
    pub fn separate(&mut self, id: usize) {
        let table = &self.tables[id];
        let found = table.axes(&self.domains).find_map(|(var, stride)| {
            separable_costs(table, stride, self.domains[var]).map(|costs| (var, costs))
        });
        if let Some((var, costs)) = found {
            let mut table = self.take(id);
            table.keep_states(var, &[0], &self.domains);
            self.add_unary(var, &costs);
            self.insert(table);
        }
    }

    /// Minimises or sums `var` out if the new table is no larger than those it replaces, and cannot
    /// raise the induced width. Returns whether the variable is gone.
    pub fn eliminate_if_cheap(&mut self, var: VarId) -> bool {
        if self.is_gone(var) {
            return true;
        }
        let ids = self.tables_of(var);
        let (mut joint, mut grown) = (vec![var], Vec::new());
        let mut replaced = self.domains[var];
        for &id in &ids {
            unite(&joint, &self.tables[id].scope, &mut grown);
            std::mem::swap(&mut joint, &mut grown);
            replaced += self.tables[id].costs.len();
            if ids.len() > 1 && table_size(&joint, &self.domains) > CHEAP_JOINT_ENTRIES {
                return false;
            }
        }
        let (scope, summed) = (without(&joint, var), self.summed[var]);
        if !summed && scope.iter().any(|&other| self.summed[other]) {
            return false;
        }
        if ids.len() > 1
            && (table_size(&scope, &self.domains) > replaced || !self.is_almost_clique(&scope))
        {
            return false;
        }
        let tables: Vec<_> = ids.into_iter().map(|id| self.take(id)).collect();
        let unary = std::mem::take(&mut self.unary[var]);
        let own_scope = [var];
        let mut inputs: Vec<_> = tables.iter().map(Table::view).collect();
        inputs.push(View { scope: &own_scope, costs: &unary });
        let message = self.combine_weighted(f64::from(summed), &inputs, scope);
        self.trail.steps.push(Step::Eliminate { var, unary, tables, summed, replaced_by: None });
        self.insert(message);
        true
    }

    /// Whether all of `scope` but one variable are neighbours already. Joining them is then the
    /// contraction of an edge. Three variables count too: the star becomes a triangle.
    fn is_almost_clique(&mut self, scope: &[VarId]) -> bool {
        if scope.len() <= 3 {
            return true;
        }
        let mut apart = Vec::new();
        for (place, &a) in scope.iter().enumerate() {
            let pairs = scope[place + 1..].iter().map(|&b| [a, b]);
            apart.extend(pairs.filter(|pair| self.host_of(pair).is_none()));
        }
        scope.iter().any(|var| apart.iter().all(|pair| pair.contains(var)))
    }

    /// Replaces `var` by a neighbour that determines it, unless that makes large tables larger.
    pub fn substitute_if_determined(&mut self, var: VarId) {
        let ids = self.tables_of(var);
        let (domain, summed) = (self.domains[var], self.summed[var]);
        let largest = ids.iter().map(|&id| self.tables[id].costs.len()).max().unwrap_or(0);
        let is_link = |table: &Table| {
            let other = table.costs.len() / domain;
            table.scope.len() == 2
                && (self.rules != Rules::StructureInOrder || table.scope[0] == var)
                && (summed || table.scope.iter().all(|&other| !self.summed[other]))
                && (other <= domain || largest / domain * other <= CHEAP_JOINT_ENTRIES)
                && determines(table, table.stride(var, &self.domains), domain)
        };
        self.ticks += 10 * ids.len() as u64;
        let Some(&link_id) = ids.iter().find(|&&id| is_link(&self.tables[id])) else { return };

        let link = self.take(link_id);
        let others: Vec<_> =
            ids.iter().filter(|&&id| id != link_id).map(|&id| self.take(id)).collect();
        let allowed = |cost: &Cost| if cost.is_finite() { 0.0 } else { Cost::INFINITY };
        let mask =
            Table { scope: link.scope.clone(), costs: link.costs.iter().map(allowed).collect() };
        let mut joint = Vec::new();
        for table in others {
            unite(&table.scope, &mask.scope, &mut joint);
            let substituted = self.combine(&[table.view(), mask.view()], without(&joint, var));
            self.insert(substituted);
        }
        let unary = std::mem::take(&mut self.unary[var]);
        let inputs = [link.view(), View { scope: &[var], costs: &unary }];
        let own = self.combine(&inputs, without(&link.scope, var));
        self.insert(own);
        let replaced_by = link.scope.iter().copied().find(|&other| other != var);
        self.trail.steps.push(Step::Eliminate {
            var,
            unary,
            tables: vec![link],
            summed,
            replaced_by,
        });
    }
}
