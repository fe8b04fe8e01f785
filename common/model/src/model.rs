//! Variables, factors and evidence.

use serde::{Deserialize, Serialize};

/// A variable's index in its model.
pub type VarId = usize;
/// An index into a variable's domain.
pub type State = u32;
/// −ln of a probability or weight. Infinity stands for zero. Never NaN or −∞.
pub type Cost = f64;

/// The log10 of the weight that `cost` stands for.
pub fn cost_to_log10(cost: Cost) -> f64 {
    // Subtracting from zero avoids printing -0.
    0.0 - cost / std::f64::consts::LN_10
}

/// The cost of an entry in a hard constraint.
pub(crate) fn allowed_if(holds: bool) -> Cost {
    if holds { 0.0 } else { Cost::INFINITY }
}

/// A table of costs over distinct variables.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Factor {
    pub scope: Vec<VarId>,
    /// One entry per joint state, with the last variable of the scope changing fastest.
    pub costs: Vec<Cost>,
}

impl Factor {
    /// Fills a table by calling `cost` on each joint state of `scope`, in table order.
    pub fn tabulate(
        scope: Vec<VarId>,
        domains: &[usize],
        mut cost: impl FnMut(&[usize]) -> Cost,
    ) -> Self {
        let size = scope.iter().map(|&var| domains[var]).product();
        let mut states = vec![0; scope.len()];
        let entry = |mut index: usize| {
            for (state, &var) in states.iter_mut().zip(&scope).rev() {
                *state = index % domains[var];
                index /= domains[var];
            }
            cost(&states)
        };
        Self { costs: (0..size).map(entry).collect(), scope }
    }
}

/// An unnormalised product of factors.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Model {
    /// The number of states of each variable, at least one.
    pub domains: Vec<usize>,
    pub factors: Vec<Factor>,
}

/// Observed states, at most one per variable.
pub type Evidence = Vec<(VarId, State)>;

impl Model {
    /// The cost of a full assignment whose states are all in range.
    pub fn cost(&self, assignment: &[State]) -> Cost {
        let entry = |factor: &Factor| {
            let place = |index, &var: &VarId| index * self.domains[var] + assignment[var] as usize;
            factor.costs[factor.scope.iter().fold(0, place)]
        };
        self.factors.iter().map(entry).sum()
    }

    /// The number of table entries over all factors.
    pub fn entries(&self) -> usize {
        self.factors.iter().map(|factor| factor.costs.len()).sum()
    }

    /// The memory that the domains, scopes and tables take.
    pub fn bytes(&self) -> u64 {
        let factor_bytes = |factor: &Factor| {
            size_of::<Factor>() + size_of_val(&factor.scope[..]) + size_of_val(&factor.costs[..])
        };
        let factors: usize = self.factors.iter().map(factor_bytes).sum();
        (size_of_val(&self.domains[..]) + factors) as u64
    }
}
