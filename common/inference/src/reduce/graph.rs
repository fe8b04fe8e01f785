//! A network that is being edited, with the lists of what to look at again.

use std::collections::VecDeque;

use aogrid_model::{Cost, VarId};

use super::Rules;
use super::trail::{Step, Trail};
use crate::kernel::Kernel;
use crate::{Network, Table, Ticks, View, table_size};

/// A first-in first-out queue that holds each index at most once.
#[derive(Default)]
pub struct Worklist {
    queue: VecDeque<usize>,
    queued: Vec<bool>,
}

impl Worklist {
    pub fn push(&mut self, index: usize) {
        if self.queued.len() <= index {
            self.queued.resize(2 * index + 1, false);
        }
        if !std::mem::replace(&mut self.queued[index], true) {
            self.queue.push_back(index);
        }
    }

    pub fn pop(&mut self) -> Option<usize> {
        self.queue.pop_front().inspect(|&index| self.queued[index] = false)
    }
}

pub struct FactorGraph<'a> {
    pub domains: Vec<usize>,
    /// Empty for a variable that is gone.
    pub unary: Vec<Vec<Cost>>,
    /// A table that is gone has an empty scope. Its place is never used again.
    pub tables: Vec<Table>,
    pub constant: Cost,
    pub summed: Vec<bool>,
    /// May still list tables that are gone.
    incident: Vec<Vec<usize>>,
    pub changed_unary: Worklist,
    pub changed_tables: Worklist,
    pub changed_neighbours: Worklist,
    /// The tables that may determine a summed variable.
    pub changed_roles: Worklist,
    pub trail: &'a mut Trail,
    pub ticks: Ticks,
    pub rules: Rules,
    kernel: Kernel<'static>,
}

fn is_subset(small: &[VarId], large: &[VarId]) -> bool {
    small.len() <= large.len() && small.iter().all(|var| large.contains(var))
}

impl<'a> FactorGraph<'a> {
    pub fn new(network: Network, rules: Rules, trail: &'a mut Trail) -> Self {
        let Network { domains, unary, tables, constant, summed } = network;
        let mut graph = Self {
            incident: vec![Vec::new(); domains.len()],
            tables: Vec::with_capacity(2 * tables.len()),
            domains,
            unary,
            constant,
            summed,
            changed_unary: Worklist::default(),
            changed_tables: Worklist::default(),
            changed_neighbours: Worklist::default(),
            changed_roles: Worklist::default(),
            trail,
            ticks: 0,
            rules,
            kernel: Kernel::default(),
        };
        for var in 0..graph.domains.len() {
            graph.changed_unary.push(var);
            graph.changed_neighbours.push(var);
        }
        tables.into_iter().for_each(|table| graph.insert(table));
        graph
    }

    pub fn is_gone(&self, var: VarId) -> bool {
        self.unary[var].is_empty()
    }

    /// The tables that `var` is in, after forgetting those that are gone.
    pub fn tables_of(&mut self, var: VarId) -> Vec<usize> {
        self.ticks += 20 + 2 * self.incident[var].len() as Ticks;
        self.incident[var].retain(|&id| !self.tables[id].scope.is_empty());
        self.incident[var].clone()
    }

    pub fn take(&mut self, id: usize) -> Table {
        let table = std::mem::take(&mut self.tables[id]);
        table.scope.iter().for_each(|&var| self.changed_neighbours.push(var));
        table
    }

    /// Adds a table over any number of variables, merged with those whose scopes nest with its own.
    pub fn insert(&mut self, mut table: Table) {
        self.ticks += 60;
        match *table.scope {
            [] => return self.constant += table.costs[0],
            [var] => return self.add_unary(var, &table.costs),
            _ => {}
        }
        if self.rules != Rules::Zeros {
            if let Some(id) = self.host_of(&table.scope) {
                let host = std::mem::take(&mut self.tables[id]);
                self.tables[id] = self.combine(&[host.view(), table.view()], host.scope.clone());
                return self.changed_tables.push(id);
            }
            for id in self.guests_of(&table.scope) {
                let guest = self.take(id);
                table = self.combine(&[table.view(), guest.view()], table.scope.clone());
            }
        }
        let id = self.tables.len();
        for &var in &table.scope {
            self.incident[var].push(id);
            self.changed_neighbours.push(var);
        }
        self.changed_tables.push(id);
        self.tables.push(table);
    }

    pub fn add_unary(&mut self, var: VarId, costs: &[Cost]) {
        self.unary[var].iter_mut().zip(costs).for_each(|(sum, cost)| *sum += cost);
        self.changed_unary.push(var);
    }

    /// The sum of `inputs`, minimised onto `scope`.
    pub fn combine(&mut self, inputs: &[View], scope: Vec<VarId>) -> Table {
        self.combine_weighted(0.0, inputs, scope)
    }

    pub fn combine_weighted(&mut self, weight: f64, inputs: &[View], scope: Vec<VarId>) -> Table {
        let mut costs = vec![0.0; table_size(&scope, &self.domains)];
        self.ticks +=
            self.kernel.eliminate_weighted(weight, &self.domains, inputs, &scope, &mut costs);
        Table { scope, costs }
    }

    /// A table whose scope includes `scope`.
    pub fn host_of(&mut self, scope: &[VarId]) -> Option<usize> {
        let candidates =
            scope.iter().map(|&var| &self.incident[var]).min_by_key(|ids| ids.len())?;
        self.ticks += 2 * candidates.len() as Ticks;
        candidates.iter().copied().find(|&id| is_subset(scope, &self.tables[id].scope))
    }

    /// The tables whose scopes are strictly within `scope`.
    fn guests_of(&self, scope: &[VarId]) -> Vec<usize> {
        let mut guests = Vec::new();
        if scope.len() > 2 {
            // A guest has two variables, so the busiest one need not be searched.
            let busiest = scope.iter().max_by_key(|&&var| self.incident[var].len());
            for &var in scope.iter().filter(|&var| Some(var) != busiest) {
                for &id in &self.incident[var] {
                    let other = &self.tables[id].scope;
                    if !other.is_empty() && is_subset(other, scope) && !guests.contains(&id) {
                        guests.push(id);
                    }
                }
            }
        }
        guests
    }

    pub fn finish(self) -> Network {
        let feasible = self.constant.is_finite();
        let kept: Vec<_> =
            (0..self.domains.len()).filter(|&var| feasible && !self.is_gone(var)).collect();
        let Self { domains, mut unary, mut tables, constant, summed, trail, .. } = self;
        let mut renamed = vec![0; domains.len()];
        kept.iter().enumerate().for_each(|(new, &old)| renamed[old] = new);
        tables.retain(|table| feasible && !table.scope.is_empty());
        tables.iter_mut().flat_map(|table| &mut table.scope).for_each(|var| *var = renamed[*var]);
        let network = Network {
            domains: kept.iter().map(|&var| domains[var]).collect(),
            unary: kept.iter().map(|&var| std::mem::take(&mut unary[var])).collect(),
            tables,
            constant,
            summed: kept.iter().map(|&var| summed[var]).collect(),
        };
        trail.steps.push(Step::Renumber { kept, domains });
        network
    }
}
