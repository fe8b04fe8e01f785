//! Dense tables of costs.
//!
//! Every scope is sorted, and its first variable has stride 1. Once variables are numbered in
//! elimination order, one index therefore gives the costs of all states of a bucket's variable.

use aogrid_model::{Cost, State, VarId};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Table {
    pub scope: Vec<VarId>,
    pub costs: Vec<Cost>,
}

/// A table stored elsewhere.
#[derive(Clone, Copy)]
pub struct View<'a> {
    pub scope: &'a [VarId],
    pub costs: &'a [Cost],
}

/// The number of joint states of `scope`, saturating.
pub fn table_size(scope: &[VarId], domains: &[usize]) -> usize {
    scope.iter().fold(1, |size: usize, &var| size.saturating_mul(domains[var]))
}

/// The least of `costs`, or infinity if there are none.
#[inline(always)]
pub fn least(costs: &[Cost]) -> Cost {
    costs.iter().fold(Cost::INFINITY, |least, &cost| lesser(least, cost))
}

/// The place of the first least cost.
#[inline(always)]
pub fn argmin(costs: &[Cost]) -> usize {
    (1..costs.len()).fold(0, |best, at| if costs[at] < costs[best] { at } else { best })
}

/// One instruction, unlike `f64::min`, which must handle NaN.
#[inline(always)]
pub(crate) fn lesser(a: Cost, b: Cost) -> Cost {
    if a < b { a } else { b }
}

/// Writes the sorted union of two sorted scopes.
pub(crate) fn unite(a: &[VarId], b: &[VarId], union: &mut Vec<VarId>) {
    union.clear();
    let (mut i, mut j) = (0, 0);
    while i < a.len() && j < b.len() {
        let next = a[i].min(b[j]);
        union.push(next);
        i += usize::from(a[i] == next);
        j += usize::from(b[j] == next);
    }
    union.extend_from_slice(&a[i..]);
    union.extend_from_slice(&b[j..]);
}

impl View<'_> {
    #[inline]
    pub fn cost(&self, domains: &[usize], assignment: &[State]) -> Cost {
        let place = |index, &var: &VarId| index * domains[var] + assignment[var] as usize;
        self.costs[self.scope.iter().rev().fold(0, place)]
    }
}

impl Table {
    pub fn view(&self) -> View<'_> {
        View { scope: &self.scope, costs: &self.costs }
    }

    /// Each variable of the scope with its stride.
    pub fn axes<'a>(&'a self, domains: &'a [usize]) -> impl Iterator<Item = (VarId, usize)> + 'a {
        self.scope.iter().scan(1, |next, &var| {
            let stride = *next;
            *next *= domains[var];
            Some((var, stride))
        })
    }

    /// The stride of `var`, which must be in the scope.
    pub fn stride(&self, var: VarId, domains: &[usize]) -> usize {
        self.scope.iter().take_while(|&&other| other != var).map(|&other| domains[other]).product()
    }

    /// Copies a table out of `source`, in which each of `axes` names a variable and its stride.
    /// This both renames variables and conditions on those left out.
    pub fn gather(source: &[Cost], axes: &mut [(VarId, usize)], domains: &[usize]) -> Self {
        fn copy(source: &[Cost], axes: &[(VarId, usize)], domains: &[usize], out: &mut Vec<Cost>) {
            match *axes {
                [] => out.push(source[0]),
                [(var, stride)] => out.extend((0..domains[var]).map(|at| source[at * stride])),
                [ref inner @ .., (var, stride)] => (0..domains[var])
                    .for_each(|at| copy(&source[at * stride..], inner, domains, out)),
            }
        }
        axes.sort_unstable();
        let scope: Vec<VarId> = axes.iter().map(|&(var, _)| var).collect();
        let mut costs = Vec::with_capacity(table_size(&scope, domains));
        copy(source, axes, domains, &mut costs);
        Self { scope, costs }
    }

    /// Keeps only the given states of `var`, in ascending order. `domains` is as it was before.
    pub fn keep_states(&mut self, var: VarId, kept: &[State], domains: &[usize]) {
        let stride = self.stride(var, domains);
        let mut end = 0;
        for start in (0..self.costs.len()).step_by(stride * domains[var]) {
            for &state in kept {
                let from = start + state as usize * stride;
                if stride == 1 {
                    self.costs[end] = self.costs[from];
                } else {
                    self.costs.copy_within(from..from + stride, end);
                }
                end += stride;
            }
        }
        self.costs.truncate(end);
        if kept.len() == 1 {
            self.scope.retain(|&other| other != var);
        }
    }

    /// Adds a cost per state of the variable that has this stride.
    pub fn add_along(&mut self, stride: usize, costs: &[Cost]) {
        for block in self.costs.chunks_exact_mut(stride * costs.len()) {
            if stride == 1 {
                block.iter_mut().zip(costs).for_each(|(entry, cost)| *entry += cost);
            } else {
                for (run, cost) in block.chunks_exact_mut(stride).zip(costs) {
                    run.iter_mut().for_each(|entry| *entry += cost);
                }
            }
        }
    }
}
