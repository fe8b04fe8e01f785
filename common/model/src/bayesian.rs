//! Whether a model has the shape of a Bayesian network.

use crate::{Cost, Factor, Model, Names, VarId};

/// How far from one a row of rounded probabilities may sum.
const ROW_TOLERANCE: f64 = 1e-3;

fn sums_to_one<'a>(costs: impl Iterator<Item = &'a Cost>) -> bool {
    (costs.map(|cost| (-cost).exp()).sum::<f64>() - 1.0).abs() <= ROW_TOLERANCE
}

/// Whether each run of this many entries sums to one.
pub(crate) fn rows_sum_to_one(costs: &[Cost], states: usize) -> bool {
    costs.chunks(states).all(|row| sums_to_one(row.iter()))
}

/// The same, for a table in which the child changes slowest.
pub(crate) fn columns_sum_to_one(costs: &[Cost], states: usize) -> bool {
    let rows = costs.len() / states;
    (0..rows).all(|row| sums_to_one(costs[row..].iter().step_by(rows)))
}

/// Fails if a variable is its own ancestor.
pub(crate) fn check_acyclic(parents: &[&[VarId]], names: &Names) -> Result<(), String> {
    let mut children = vec![0usize; parents.len()];
    parents.iter().copied().flatten().for_each(|&parent| children[parent] += 1);
    let mut leaves: Vec<_> = (0..parents.len()).filter(|&var| children[var] == 0).collect();
    while let Some(leaf) = leaves.pop() {
        for &parent in parents[leaf] {
            children[parent] -= 1;
            leaves.extend((children[parent] == 0).then_some(parent));
        }
    }
    match children.iter().position(|&left| left > 0) {
        Some(var) => {
            Err(format!("the arcs have a cycle at or below variable {}", names.variable(var)))
        }
        None => Ok(()),
    }
}

impl Model {
    /// Each variable's table, if it is the last variable of just one, and the arcs have no cycle.
    pub(crate) fn families(&self, names: &Names) -> Result<Vec<&Factor>, String> {
        let mut tables = vec![None; self.domains.len()];
        for factor in &self.factors {
            let &child = factor.scope.last().ok_or("it has a constant factor")?;
            if tables[child].replace(factor).is_some() {
                return Err(format!("variable {} ends two scopes", names.variable(child)));
            }
        }
        let own = |(var, table): (VarId, Option<_>)| {
            table.ok_or_else(|| format!("variable {} has no table of its own", names.variable(var)))
        };
        let tables: Vec<&Factor> =
            tables.into_iter().enumerate().map(own).collect::<Result<_, _>>()?;
        let parents: Vec<_> = tables.iter().map(|it| &it.scope[..it.scope.len() - 1]).collect();
        check_acyclic(&parents, names)?;
        Ok(tables)
    }

    /// The number of states of a factor's last variable.
    pub(crate) fn row_length(&self, factor: &Factor) -> usize {
        factor.scope.last().map_or(1, |&var| self.domains[var])
    }

    /// Whether every table is a distribution of its last variable, given the others.
    pub fn is_normalised(&self) -> bool {
        self.factors.iter().all(|factor| rows_sum_to_one(&factor.costs, self.row_length(factor)))
    }
}
