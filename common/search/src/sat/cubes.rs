//! Covering a table with cubes: partial assignments under which its cost is constant.
//!
//! Entries of the commonest finite cost need no cube. Every other finite entry is in exactly one,
//! since its cost must be paid once. Cubes of zeros may overlap, which makes their clauses shorter.

use aogrid_inference::{Meter, Table, Ticks};
use aogrid_model::{Cost, State, VarId};

/// In a larger table, overlapping cubes could take quadratic time.
const LARGEST_OVERLAPPED: usize = 1 << 12;

/// The finite cost that has the majority, if one has, by Boyer and Moore's vote.
pub fn commonest_cost(costs: &[Cost]) -> Cost {
    let (mut leader, mut lead) = (0.0, 0i64);
    for &cost in costs.iter().filter(|cost| cost.is_finite()) {
        if lead == 0 {
            leader = cost;
        }
        lead += if cost == leader { 1 } else { -1 };
    }
    leader
}

#[derive(Clone)]
pub struct Cubes {
    /// The finite cost that no cube has, if there is one.
    pub base: Cost,
    only_zeros: bool,
    covered: Vec<bool>,
    next: usize,
}

impl Cubes {
    pub fn of(table: &Table, only_zeros: bool) -> Self {
        let base = commonest_cost(&table.costs);
        Self { base, only_zeros, covered: vec![false; table.costs.len()], next: 0 }
    }

    /// The next cube and its cost.
    pub fn next(
        &mut self,
        table: &Table,
        domains: &[usize],
        meter: &mut Meter,
    ) -> Option<(Vec<(VarId, State)>, Cost)> {
        let costs = &table.costs;
        let is_wanted = |cost: Cost| cost != self.base && !(self.only_zeros && cost.is_finite());
        let seed = (self.next..costs.len()).find(|&at| !self.covered[at] && is_wanted(costs[at]));
        meter.spend(2 * (seed.unwrap_or(costs.len()) - self.next) as Ticks);
        self.next = seed?;
        let cost = costs[self.next];
        let overlaps = cost == Cost::INFINITY && costs.len() <= LARGEST_OVERLAPPED;
        let (mut cube, mut members) = (Vec::with_capacity(table.scope.len()), vec![self.next]);
        for (var, stride) in table.axes(domains) {
            let state = self.next / stride % domains[var];
            let row = |at: &usize| {
                let first = at - state * stride;
                (0..domains[var]).map(move |other| first + other * stride)
            };
            meter.spend(25 + 2 * members.len() as Ticks);
            let fits = |at: usize| costs[at] == cost && (overlaps || !self.covered[at]);
            if members.iter().flat_map(row).all(fits) {
                members = members.iter().flat_map(row).collect();
            } else {
                cube.push((var, state as State));
            }
        }
        members.into_iter().for_each(|at| self.covered[at] = true);
        Some((cube, cost))
    }
}
