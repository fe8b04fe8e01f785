//! The working form of a model: cost tables that add up. Its value is the least cost over the
//! *maximised* variables, once the probabilities are added up over the *summed* ones.

use aogrid_model::{Cost, Model, State, VarId};
use serde::{Deserialize, Serialize};

use crate::{Table, Ticks};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Network {
    pub domains: Vec<usize>,
    /// A cost per state of each variable.
    pub unary: Vec<Vec<Cost>>,
    /// Tables over two variables or more.
    pub tables: Vec<Table>,
    pub constant: Cost,
    pub summed: Vec<bool>,
}

impl Network {
    /// A network in which nothing costs anything yet.
    pub fn over(domains: Vec<usize>) -> Self {
        let unary = domains.iter().map(|&domain| vec![0.0; domain]).collect();
        Self { summed: vec![false; domains.len()], domains, unary, ..Self::default() }
    }

    pub fn with_all_summed(self) -> Self {
        Self { summed: vec![true; self.variables()], ..self }
    }

    pub fn with_none_summed(self) -> Self {
        Self { summed: vec![false; self.variables()], ..self }
    }

    pub fn has_sums(&self) -> bool {
        self.summed.contains(&true)
    }

    /// The model with the same variables. Observed ones are left with one finite state.
    pub fn from_model(model: &Model, evidence: &[(VarId, State)]) -> Self {
        let mut network = Self::over(model.domains.clone());
        let mut fixed: Vec<_> =
            model.domains.iter().map(|&size| (size == 1).then_some(0)).collect();
        for &(var, state) in evidence {
            fixed[var] = Some(state as usize);
            network.unary[var].fill(Cost::INFINITY);
            network.unary[var][state as usize] = 0.0;
        }
        let mut axes = Vec::new();
        for factor in &model.factors {
            let (mut start, mut stride) = (0, 1);
            axes.clear();
            for &var in factor.scope.iter().rev() {
                match fixed[var] {
                    Some(state) => start += state * stride,
                    None => axes.push((var, stride)),
                }
                stride *= model.domains[var];
            }
            network.add_strided(&factor.costs[start..], &mut axes);
        }
        network
    }

    /// Adds the table that [`Table::gather`] would make, over any number of variables.
    pub fn add_strided(&mut self, source: &[Cost], axes: &mut [(VarId, usize)]) {
        match *axes {
            [] => self.constant += source[0],
            [(var, stride)] => {
                let costs = self.unary[var].iter_mut().enumerate();
                costs.for_each(|(state, cost)| *cost += source[state * stride]);
            }
            _ => self.tables.push(Table::gather(source, axes, &self.domains)),
        }
    }

    /// The network over `free`, in that order, with every other variable as in `assignment`.
    /// Costs that involve no free variable are left out, so `tables` lists those that do.
    pub fn conditioned<'a>(
        &self,
        free: &[VarId],
        tables: impl IntoIterator<Item = &'a Table>,
        assignment: &[State],
    ) -> Self {
        let mut renamed = vec![None; self.domains.len()];
        free.iter().enumerate().for_each(|(new, &old)| renamed[old] = Some(new));
        let mut part = Self {
            domains: free.iter().map(|&var| self.domains[var]).collect(),
            unary: free.iter().map(|&var| self.unary[var].clone()).collect(),
            summed: free.iter().map(|&var| self.summed[var]).collect(),
            ..Self::default()
        };
        let mut axes = Vec::new();
        for table in tables {
            let mut start = 0;
            axes.clear();
            for (var, stride) in table.axes(&self.domains) {
                match renamed[var] {
                    Some(new) => axes.push((new, stride)),
                    None => start += assignment[var] as usize * stride,
                }
            }
            part.add_strided(&table.costs[start..], &mut axes);
        }
        part
    }

    /// The summed variables, and the network over them that has the other costs left out.
    pub fn sums_given(&self, assignment: &[State]) -> (Vec<VarId>, Self) {
        let summed: Vec<_> = (0..self.variables()).filter(|&var| self.summed[var]).collect();
        let tables = self.tables.iter().filter(|table| table.scope.iter().any(|&v| self.summed[v]));
        let part = self.conditioned(&summed, tables, assignment);
        (summed, part)
    }

    /// The same network with `order[0]` as variable 0, and so on.
    pub fn reordered(&self, order: &[VarId]) -> Self {
        Self { constant: self.constant, ..self.conditioned(order, &self.tables, &[]) }
    }

    pub fn variables(&self) -> usize {
        self.domains.len()
    }

    /// The costs that involve no summed variable.
    pub fn cost_outside_sums(&self, assignment: &[State]) -> Cost {
        let maximised = |var: &VarId| !self.summed[*var];
        let own = |var: VarId| self.unary[var][assignment[var] as usize];
        let tables = self.tables.iter().filter(|table| table.scope.iter().all(maximised));
        let shared: Cost = tables.map(|table| table.view().cost(&self.domains, assignment)).sum();
        self.constant + shared + (0..self.variables()).filter(maximised).map(own).sum::<Cost>()
    }

    /// The number of states over all variables.
    pub fn states(&self) -> usize {
        self.domains.iter().sum()
    }

    /// The number of costs stored.
    pub fn entries(&self) -> usize {
        self.states() + self.tables.iter().map(|table| table.costs.len()).sum::<usize>()
    }

    /// The work of copying the network once.
    pub fn pass_ticks(&self) -> Ticks {
        (self.entries() + 50 * (self.tables.len() + self.variables())) as Ticks
    }

    /// The tables that each variable is in.
    pub fn incidence(&self) -> Vec<Vec<usize>> {
        let mut incident = vec![Vec::new(); self.variables()];
        for (id, table) in self.tables.iter().enumerate() {
            table.scope.iter().for_each(|&var| incident[var].push(id));
        }
        incident
    }

    /// The cost of a full assignment, as if no variable were summed.
    pub fn cost(&self, assignment: &[State]) -> Cost {
        let unary = self.unary.iter().zip(assignment).map(|(costs, &state)| costs[state as usize]);
        let tables = self.tables.iter().map(|table| table.view().cost(&self.domains, assignment));
        self.constant + unary.chain(tables).sum::<Cost>()
    }
}
