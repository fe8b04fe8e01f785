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

/// A table of costs over distinct variables.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Factor {
    pub scope: Vec<VarId>,
    /// One entry per joint state, with the last variable of the scope changing fastest.
    pub costs: Vec<Cost>,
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
}
