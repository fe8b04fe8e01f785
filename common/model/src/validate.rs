//! The invariants of models and observations, for data that comes from outside.

use crate::{Cost, Factor, Model, State, VarId};

/// The most states of one variable.
pub(crate) const MAX_DOMAIN: usize = 1 << 24;
/// The most entries in one table.
pub(crate) const MAX_TABLE: usize = 1 << 31;
/// Finite costs stay below this in magnitude, so that no sum of them overflows.
const MAX_COST: Cost = (1u64 << 53) as Cost;

impl Model {
    /// Checks everything that the solver takes for granted.
    pub fn validate(&self) -> Result<(), String> {
        for (var, &states) in self.domains.iter().enumerate() {
            check_domain(var, states)?;
        }
        for (index, factor) in self.factors.iter().enumerate() {
            check_factor(factor, &self.domains)
                .map_err(|cause| format!("factor {index} {cause}"))?;
        }
        Ok(())
    }

    /// `state` as a [`State`], if the model has such a variable with such a state.
    pub fn checked_state(&self, var: VarId, state: usize) -> Result<State, String> {
        match self.domains.get(var) {
            None => Err(unknown_variable(var, self.domains.len())),
            Some(&states) if state >= states => {
                Err(format!("variable {var} has states 0 to {}, not {state}", states - 1))
            }
            Some(_) => Ok(state as State),
        }
    }
}

pub(crate) fn unknown_variable(var: VarId, variables: usize) -> String {
    format!("variable {var} does not exist: the model has {variables}, numbered from 0")
}

pub(crate) fn check_domain(var: VarId, states: usize) -> Result<(), String> {
    if (1..=MAX_DOMAIN).contains(&states) {
        return Ok(());
    }
    Err(format!("variable {var} has {states} states, but must have 1 to {MAX_DOMAIN}"))
}

/// The number of entries of a table over `scope`. An error continues the words "factor N".
pub(crate) fn table_size(scope: &[VarId], domains: &[usize]) -> Result<usize, String> {
    let mut size = 1usize;
    for (place, &var) in scope.iter().enumerate() {
        let Some(&states) = domains.get(var) else {
            return Err(format!("has a bad scope: {}", unknown_variable(var, domains.len())));
        };
        if scope[..place].contains(&var) {
            return Err(format!("names variable {var} twice"));
        }
        size = size.saturating_mul(states);
        if size > MAX_TABLE {
            return Err(format!("needs a table of more than {MAX_TABLE} entries"));
        }
    }
    Ok(size)
}

/// Says that a table has the wrong length. It continues the words "factor N".
pub(crate) fn wrong_length(listed: usize, scope: &[VarId], domains: &[usize]) -> String {
    let variables: Vec<_> = scope.iter().map(VarId::to_string).collect();
    let states: Vec<_> = scope.iter().map(|&var| domains[var].to_string()).collect();
    let size: usize = scope.iter().map(|&var| domains[var]).product();
    let product = if scope.len() > 1 { states.join(" × ") + " = " } else { String::new() };
    format!("lists {listed} entries, but its scope ({}) has {product}{size}", variables.join(", "))
}

fn check_factor(factor: &Factor, domains: &[usize]) -> Result<(), String> {
    if factor.costs.len() != table_size(&factor.scope, domains)? {
        return Err(wrong_length(factor.costs.len(), &factor.scope, domains));
    }
    let valid = |cost: Cost| (cost.abs() <= MAX_COST) | (cost == Cost::INFINITY);
    // Without an early exit the scan vectorises.
    if factor.costs.iter().fold(true, |all, &cost| all & valid(cost)) {
        return Ok(());
    }
    Err("has a cost that is NaN, −∞ or beyond ±2^53".into())
}
