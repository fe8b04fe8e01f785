//! Dual ascent: cost shifting between tables and their variables, in the schedule of TRW-S.
//!
//! Shifts never change the cost of an assignment. They keep every table and every variable at
//! zero or above, so what has been moved into the constant is a lower bound, and the cost of a
//! state is its reduced cost. Every variable must have at least two states.

use std::ops::Range;

use aogrid_model::{Cost, State, VarId};
use multiversion::multiversion;

use crate::marginal::{min_boolean_marginal, min_marginal, outer_sum};
use crate::{Meter, Network, Ticks, argmin, least};

/// Momentum reaches one half after this many passes without a setback.
const MOMENTUM_RAMP: f64 = 2.0;
const MOST_MOMENTUM: f64 = 0.99;

/// A table and one of its variables.
struct Edge {
    table: usize,
    /// Where its shift starts in [`Dual::costs`].
    shift: usize,
    /// The parts of [`Links::slots`] for the variables before and after this one in the scope.
    below: Range<usize>,
    above: Range<usize>,
    ticks: Ticks,
}

/// The fixed structure of the network.
struct Links<'a> {
    network: &'a Network,
    /// Grouped by variable.
    edges: Vec<Edge>,
    first_edge: Vec<usize>,
    /// Where each variable's reduced costs start in [`Dual::costs`].
    first_cost: Vec<usize>,
    /// The place of each shift, table by table.
    slots: Vec<Range<usize>>,
}

impl<'a> Links<'a> {
    fn new(network: &'a Network) -> Self {
        let mut degrees = vec![0; network.variables()];
        network.tables.iter().flat_map(|table| &table.scope).for_each(|&var| degrees[var] += 1);
        let (mut first_edge, mut first_cost) = (vec![0], vec![0]);
        for (var, degree) in degrees.iter().enumerate() {
            first_edge.push(first_edge[var] + degree);
            first_cost.push(first_cost[var] + (1 + degree) * network.domains[var]);
        }
        let mut edges = Vec::new();
        let blank = || Edge { table: 0, shift: 0, below: 0..0, above: 0..0, ticks: 0 };
        edges.resize_with(first_edge[network.variables()], blank);
        let mut slots = Vec::with_capacity(edges.len());
        degrees.fill(0);
        for (id, table) in network.tables.iter().enumerate() {
            let (first, end) = (slots.len(), slots.len() + table.scope.len());
            let ticks = (if table.costs.len() <= 8 {
                10
            } else {
                6 * table.scope.len() + table.costs.len() / 3
            }) as Ticks;
            for &var in &table.scope {
                let shift = first_cost[var] + (1 + degrees[var]) * network.domains[var];
                let (below, above) = (first..slots.len(), slots.len() + 1..end);
                edges[first_edge[var] + degrees[var]] =
                    Edge { table: id, shift, below, above, ticks };
                slots.push(shift..shift + network.domains[var]);
                degrees[var] += 1;
            }
        }
        Self { network, edges, first_edge, first_cost, slots }
    }

    #[inline(always)]
    fn edges_of(&self, var: VarId) -> &[Edge] {
        &self.edges[self.first_edge[var]..self.first_edge[var + 1]]
    }

    /// The least shifted cost in the edge's table for each state, apart from the edge's own shift.
    #[inline(always)]
    fn marginal(&self, edge: &Edge, costs: &[Cost], sums: &mut [Vec<Cost>; 2], out: &mut [Cost]) {
        let table = &self.network.tables[edge.table].costs;
        let (below, above) = (&self.slots[edge.below.clone()], &self.slots[edge.above.clone()]);
        if min_boolean_marginal(
            table,
            below,
            above,
            |slot| [costs[slot.start], costs[slot.start + 1]],
            out,
        ) {
            return;
        }
        let [low, high] = sums;
        let low = shifts_over(below, costs, low);
        let high = shifts_over(above, costs, high);
        min_marginal(table, low, high, out);
    }
}

/// The sum of some shifts for each joint state of their variables.
#[inline(always)]
fn shifts_over<'a>(
    slots: &[Range<usize>],
    costs: &'a [Cost],
    sums: &'a mut Vec<Cost>,
) -> &'a [Cost] {
    match slots {
        [only] => &costs[only.clone()],
        _ => outer_sum(slots.iter().map(|slot| costs[slot.clone()].iter().copied()), sums),
    }
}

pub struct Dual<'a> {
    links: Links<'a>,
    /// For each variable, its reduced costs and then what it has shifted into each of its tables.
    /// A deleted state is infinite in all of them.
    costs: Vec<Cost>,
    bound: Cost,
    /// `costs` and then `bound`, before the last pass.
    earlier: Vec<Cost>,
    /// The passes since one lowered the bound.
    streak: usize,
    deleted: usize,
    marginal: Vec<Cost>,
    sums: [Vec<Cost>; 2],
}

/// The outcome of dual ascent, to be written into the network that it ran on.
pub struct Shifts {
    costs: Vec<Cost>,
    first_cost: Vec<usize>,
    slots: Vec<Range<usize>>,
    bound: Cost,
}

impl<'a> Dual<'a> {
    pub fn new(network: &'a Network, meter: &mut Meter) -> Self {
        let links = Links::new(network);
        let mut costs = vec![0.0; links.first_cost[network.variables()]];
        for (unary, &first) in network.unary.iter().zip(&links.first_cost) {
            costs[first..][..unary.len()].copy_from_slice(unary);
        }
        meter.spend(20 * links.edges.len() as Ticks);
        let marginal = vec![0.0; network.domains.iter().copied().max().unwrap_or(0)];
        let bound = network.constant;
        let mut dual = Self {
            earlier: vec![0.0; costs.len() + 1],
            links,
            costs,
            bound,
            streak: 0,
            deleted: 0,
            marginal,
            sums: Default::default(),
        };
        // Tables may start below zero, so nothing can be deleted until each has been visited.
        sweep(&mut dual, true, Cost::INFINITY, meter);
        dual
    }

    /// No assignment of the states left costs less.
    pub fn bound(&self) -> Cost {
        self.bound
    }

    /// The number of states deleted so far.
    pub fn deleted(&self) -> usize {
        self.deleted
    }

    /// Raises the bound by a pass in each direction, and deletes the states that cannot be in an
    /// assignment cheaper than `cutoff`.
    pub fn ascend(&mut self, cutoff: Cost, meter: &mut Meter) {
        let before = self.bound;
        self.extrapolate();
        meter.spend(self.costs.len() as Ticks / 2);
        // Extrapolation can leave tables below zero, until a sweep has been through them.
        sweep(self, false, Cost::INFINITY, meter);
        sweep(self, true, cutoff, meter);
        self.streak = if self.bound < before { 0 } else { self.streak + 1 };
    }

    /// A pass without momentum, which cannot lower the bound. It deletes states too.
    pub fn settle(&mut self, cutoff: Cost, meter: &mut Meter) {
        sweep(self, false, cutoff, meter);
        sweep(self, true, cutoff, meter);
        self.streak = 0;
    }

    /// Goes on in the direction of the last pass. Costs spread through a network like a random
    /// walk, and momentum takes them as far in about the square root of the passes.
    fn extrapolate(&mut self) {
        let momentum =
            (self.streak as f64 / (self.streak as f64 + MOMENTUM_RAMP)).min(MOST_MOMENTUM);
        let now = self.costs.iter_mut().chain([&mut self.bound]);
        for (cost, earlier) in now.zip(&mut self.earlier) {
            let step = *cost - std::mem::replace(earlier, *cost);
            *cost += if cost.is_finite() { momentum * step } else { 0.0 };
        }
    }

    /// An assignment that follows the reduced costs, each choice given those before it.
    pub fn round(&mut self, meter: &mut Meter) -> Vec<State> {
        round(self, meter)
    }

    pub fn into_shifts(self) -> Shifts {
        let Links { first_cost, slots, .. } = self.links;
        Shifts { costs: self.costs, first_cost, slots, bound: self.bound }
    }

    /// Moves into `var` all that the chosen tables can give, and its least cost into the bound.
    /// Then it deletes states, and shares what is left among the tables in `gives`.
    #[inline(always)]
    fn update(
        &mut self,
        var: VarId,
        domain: usize,
        cutoff: Cost,
        takes: impl Fn(&Edge) -> bool,
        gives: impl Fn(&Edge) -> bool,
    ) -> Ticks {
        let own = self.links.first_cost[var];
        let edges = self.links.edges_of(var);
        let marginal = &mut self.marginal[..domain];
        let (mut taken, mut given, mut ticks) = (0, 0, 10);
        for edge in edges {
            given += usize::from(gives(edge));
            if takes(edge) {
                self.links.marginal(edge, &self.costs, &mut self.sums, marginal);
                let (reduced, shift) = self.costs[own..].split_at_mut(edge.shift - own);
                for ((reduced, shift), &least) in
                    reduced[..domain].iter_mut().zip(&mut shift[..domain]).zip(&*marginal)
                {
                    *reduced += *shift + least;
                    *shift = if *reduced == Cost::INFINITY { *shift } else { -least };
                }
                taken += 1;
                ticks += edge.ticks;
            }
        }

        let block = &mut self.costs[own..self.links.first_cost[var + 1]];
        let (reduced, shifts) = block.split_at_mut(domain);
        let floor = least(reduced);
        self.bound += floor;
        if self.bound >= cutoff {
            return ticks;
        }
        for (state, cost) in reduced.iter_mut().enumerate() {
            *cost -= floor;
            if self.bound + *cost >= cutoff {
                *cost = Cost::INFINITY;
                if shifts.get(state).is_some_and(|shift| shift.is_finite()) {
                    shifts[state..].iter_mut().step_by(domain).for_each(|s| *s = Cost::INFINITY);
                    self.deleted += 1;
                }
            }
        }
        if given > 0 {
            let share = 1.0 / taken.max(given) as Cost;
            for (_, shift) in
                edges.iter().zip(shifts.chunks_exact_mut(domain)).filter(|(e, _)| gives(e))
            {
                shift.iter_mut().zip(&*reduced).for_each(|(shift, cost)| *shift += share * cost);
            }
            let kept = taken.saturating_sub(given) as Cost * share;
            reduced.iter_mut().filter(|cost| cost.is_finite()).for_each(|cost| *cost *= kept);
        }
        ticks
    }
}

#[multiversion(targets("x86_64+avx2"))]
fn sweep(dual: &mut Dual, forward: bool, cutoff: Cost, meter: &mut Meter) {
    let variables = dual.links.network.variables();
    let before = |edge: &Edge| !if forward { &edge.below } else { &edge.above }.is_empty();
    let after = |edge: &Edge| !if forward { &edge.above } else { &edge.below }.is_empty();
    for step in 0..variables {
        if dual.bound >= cutoff {
            return;
        }
        let var = if forward { step } else { variables - 1 - step };
        // A constant size unrolls the short loops.
        meter.spend(match dual.links.network.domains[var] {
            2 => dual.update(var, 2, cutoff, before, after),
            domain => dual.update(var, domain, cutoff, before, after),
        });
    }
}

#[multiversion(targets("x86_64+avx2"))]
fn round(dual: &mut Dual, meter: &mut Meter) -> Vec<State> {
    let links = &dual.links;
    let mut costs = dual.costs.clone();
    let mut assignment = vec![0; links.network.variables()];
    let mut scores = Vec::new();
    for (var, &domain) in links.network.domains.iter().enumerate().rev() {
        let marginal = &mut dual.marginal[..domain];
        scores.clear();
        scores.extend_from_slice(&costs[links.first_cost[var]..][..domain]);
        for edge in links.edges_of(var) {
            links.marginal(edge, &costs, &mut dual.sums, marginal);
            for ((score, shift), least) in
                scores.iter_mut().zip(&costs[edge.shift..]).zip(&*marginal)
            {
                *score += shift + least;
            }
            meter.spend(edge.ticks);
        }
        let chosen = argmin(&scores);
        assignment[var] = chosen as State;
        for edge in links.edges_of(var) {
            costs[edge.shift..][..domain].fill(Cost::INFINITY);
            costs[edge.shift + chosen] = 0.0;
        }
    }
    assignment
}

impl Shifts {
    /// Rewrites the network with the bound as its constant. Deleted states become infinite.
    pub fn apply(self, network: &mut Network) {
        network.constant = self.bound;
        for (unary, &first) in network.unary.iter_mut().zip(&self.first_cost) {
            let domain = unary.len();
            unary.copy_from_slice(&self.costs[first..][..domain]);
        }
        let mut slots = self.slots.into_iter();
        for table in &mut network.tables {
            let mut stride = 1;
            for slot in slots.by_ref().take(table.scope.len()) {
                table.add_along(stride, &self.costs[slot.clone()]);
                stride *= slot.len();
            }
        }
    }
}
