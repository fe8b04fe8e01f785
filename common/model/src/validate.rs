//! The invariants of models and observations, for data that comes from outside.

use std::collections::HashSet;
use std::hash::Hash;

use crate::{Cost, Factor, Model, State, VarId};

pub(crate) const MAX_VARIABLES: usize = 1 << 24;
/// The most states of one variable.
const MAX_DOMAIN: usize = 1 << 24;
/// The most entries in one table.
pub(crate) const MAX_TABLE: usize = 1 << 31;
/// Finite costs stay below this in magnitude, so that no sum of them overflows.
pub(crate) const MAX_COST: Cost = (1u64 << 53) as Cost;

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
}

/// `state` as a [`State`], if there is such a variable with such a state.
pub(crate) fn checked_state(domains: &[usize], var: VarId, state: usize) -> Result<State, String> {
    match domains.get(var) {
        None => Err(unknown_variable(var, domains.len())),
        Some(&states) if state >= states => {
            Err(format!("variable {var} has states 0 to {}, not {state}", states - 1))
        }
        Some(_) => Ok(state as State),
    }
}

pub(crate) fn unknown_variable(var: VarId, variables: usize) -> String {
    format!("variable {var} does not exist: the model has {variables}, numbered from 0")
}

/// Marks a variable in a list that may name each one once.
pub(crate) fn mark_listed(listed: &mut [bool], var: VarId) -> Result<(), String> {
    match listed.get(var) {
        None => return Err(unknown_variable(var, listed.len())),
        Some(true) => return Err(format!("variable {var} is listed twice")),
        Some(false) => listed[var] = true,
    }
    Ok(())
}

pub(crate) fn check_domain(var: VarId, states: usize) -> Result<(), String> {
    if (1..=MAX_DOMAIN).contains(&states) {
        return Ok(());
    }
    Err(format!("variable {var} has {states} states, but must have 1 to {MAX_DOMAIN}"))
}

/// The number of joint states, saturating.
pub(crate) fn joint_states(scope: &[VarId], domains: &[usize]) -> usize {
    scope.iter().fold(1, |size: usize, &var| size.saturating_mul(domains[var]))
}

/// The first item that equals an earlier one.
pub(crate) fn repeated<T: Copy + Eq + Hash>(mut items: impl Iterator<Item = T>) -> Option<T> {
    let mut seen = HashSet::new();
    items.find(|&item| !seen.insert(item))
}

/// The same for a scope, which is seldom long enough to pay for hashing.
pub(crate) fn first_repeat(scope: &[VarId]) -> Option<VarId> {
    const SHORT: usize = 32;
    if scope.len() <= SHORT {
        return (0..scope.len()).find(|&at| scope[..at].contains(&scope[at])).map(|at| scope[at]);
    }
    repeated(scope.iter().copied())
}

/// An error continues the words "factor N".
pub(crate) fn check_scope(scope: &[VarId], variables: usize) -> Result<(), String> {
    if let Some(&var) = scope.iter().find(|&&var| var >= variables) {
        return Err(format!("has a bad scope: {}", unknown_variable(var, variables)));
    }
    first_repeat(scope).map_or(Ok(()), |var| Err(format!("names variable {var} twice")))
}

/// The number of entries of a table over `scope`. An error continues the words "factor N".
pub(crate) fn table_size(scope: &[VarId], domains: &[usize]) -> Result<usize, String> {
    check_scope(scope, domains.len())?;
    let too_large = || format!("needs a table of more than {MAX_TABLE} entries");
    Some(joint_states(scope, domains)).filter(|&size| size <= MAX_TABLE).ok_or_else(too_large)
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
