//! The shifted costs of a network during search, with a trail that undoes changes.

use std::ops::Range;

use aogrid_model::{Cost, VarId};

use crate::marginal::{min_boolean_marginal, min_marginal, outer_sum};
use crate::table::lesser;
use crate::{Network, Ticks};

/// One variable of one table.
#[derive(Clone, Copy)]
pub struct Axis {
    pub table: u32,
    pub var: u32,
    pub domain: u32,
    /// Where the variable's costs start in [`Store::costs`].
    pub unary: u32,
    /// Where the costs that it has shifted into the table start.
    pub shift: u32,
}

/// What of the other variables counts towards a table's marginal.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Support {
    /// Only which states they have left.
    Simple,
    /// Their own costs too.
    Full,
}

pub struct Store<'a> {
    pub network: &'a Network,
    /// Table by table.
    pub axes: Vec<Axis>,
    first_axis: Vec<u32>,
    /// The axes of each variable, one variable after another.
    pub incident: Vec<u32>,
    first_incident: Vec<u32>,
    pub first_state: Vec<usize>,
    pub states: usize,
    /// Each state's cost; then each state's mask, zero or infinite once deleted; then the shifts.
    pub costs: Vec<Cost>,
    saved_rows: Vec<(u32, u32)>,
    saved_costs: Vec<Cost>,
    sums: [Vec<Cost>; 2],
    pub ticks: Ticks,
}

impl<'a> Store<'a> {
    pub fn new(network: &'a Network) -> Self {
        let mut first_state = vec![0];
        network
            .domains
            .iter()
            .enumerate()
            .for_each(|(var, d)| first_state.push(first_state[var] + d));
        let states = first_state[network.variables()];
        let mut costs = network.unary.concat();
        let (mut axes, mut first_axis, mut end) = (Vec::new(), vec![0], 2 * states);
        let mut first_incident = vec![0; network.variables() + 1];
        for (id, table) in network.tables.iter().enumerate() {
            for &var in &table.scope {
                let (domain, unary) = (network.domains[var] as u32, first_state[var] as u32);
                axes.push(Axis {
                    table: id as u32,
                    var: var as u32,
                    domain,
                    unary,
                    shift: end as u32,
                });
                end += domain as usize;
                first_incident[var] += 1;
            }
            first_axis.push(axes.len() as u32);
        }
        costs.resize(end, 0.0);
        (1..first_incident.len()).for_each(|var| first_incident[var] += first_incident[var - 1]);
        let mut incident = vec![0; axes.len()];
        for (place, axis) in axes.iter().enumerate().rev() {
            first_incident[axis.var as usize] -= 1;
            incident[first_incident[axis.var as usize] as usize] = place as u32;
        }
        Self {
            network,
            ticks: 10 * axes.len() as Ticks,
            axes,
            first_axis,
            incident,
            first_incident,
            first_state,
            states,
            costs,
            saved_rows: Vec::new(),
            saved_costs: Vec::new(),
            sums: Default::default(),
        }
    }

    #[inline(always)]
    pub fn axes_of(&self, table: usize) -> Range<usize> {
        self.first_axis[table] as usize..self.first_axis[table + 1] as usize
    }

    /// A variable's part of [`Self::incident`].
    #[inline(always)]
    pub fn incident_to(&self, var: VarId) -> Range<usize> {
        self.first_incident[var] as usize..self.first_incident[var + 1] as usize
    }

    #[inline(always)]
    pub fn unary(&self, var: VarId) -> &[Cost] {
        &self.costs[self.first_state[var]..self.first_state[var + 1]]
    }

    /// Saves some costs for [`Self::undo`], before they change.
    #[inline(always)]
    pub fn save(&mut self, start: usize, len: usize) {
        self.saved_rows.push((start as u32, len as u32));
        match self.costs[start..][..len] {
            [a, b] => self.saved_costs.extend([a, b]),
            ref row => self.saved_costs.extend_from_slice(row),
        }
    }

    pub fn mark(&self) -> usize {
        self.saved_rows.len()
    }

    pub fn undo(&mut self, mark: usize) {
        let mut end = self.saved_costs.len();
        self.ticks += 8 * (self.saved_rows.len() - mark) as Ticks;
        for (start, len) in self.saved_rows.drain(mark..).rev() {
            end -= len as usize;
            let row = &mut self.costs[start as usize..][..len as usize];
            match row {
                [_, _] => row[..2].copy_from_slice(&self.saved_costs[end..][..2]),
                _ => row.copy_from_slice(&self.saved_costs[end..][..len as usize]),
            }
        }
        self.saved_costs.truncate(end);
    }

    /// One state's entry of the full marginal. `row` is scratch.
    #[inline(always)]
    pub fn full_cost(&mut self, place: usize, state: usize, row: &mut [Cost]) -> Cost {
        let own = self.axes[place];
        let all = self.axes_of(own.table as usize);
        if self.costs[self.states + own.unary as usize + state] != 0.0 {
            return 0.0;
        } else if all.len() > 2 {
            self.marginal(place, Support::Full, &mut row[..own.domain as usize]);
            return row[state];
        }
        let is_first = place == all.start;
        let other = self.axes[if is_first { place + 1 } else { all.start }];
        let (start, stride) = if is_first {
            (state, own.domain as usize)
        } else {
            (state * other.domain as usize, 1)
        };
        let table = &self.network.tables[own.table as usize].costs[start..];
        let shifts = &self.costs[other.shift as usize..][..other.domain as usize];
        let sums = shifts.iter().zip(&self.costs[other.unary as usize..]).enumerate();
        self.ticks += 12 + other.domain as Ticks;
        let least = sums.fold(Cost::INFINITY, |least, (at, (shift, cost))| {
            lesser(least, table[at * stride] + shift + cost)
        });
        least + self.costs[own.shift as usize + state]
    }

    /// Writes the least cost in the axis's table under each state. Deleted states get zero.
    #[inline(always)]
    pub fn marginal(&mut self, place: usize, support: Support, out: &mut [Cost]) {
        let own = self.axes[place];
        let all = self.axes_of(own.table as usize);
        let table = &self.network.tables[own.table as usize].costs;
        let extra = if support == Support::Full { 0 } else { self.states };
        let costs = &self.costs;
        let cost = |axis: &Axis, state: usize| {
            costs[axis.shift as usize + state] + costs[extra + axis.unary as usize + state]
        };
        let (below, above) = (&self.axes[all.start..place], &self.axes[place + 1..all.end]);
        if !min_boolean_marginal(table, below, above, |axis| [cost(axis, 0), cost(axis, 1)], out) {
            let row = |axis: &Axis| {
                let (shifts, extras) =
                    (&costs[axis.shift as usize..], &costs[extra + axis.unary as usize..]);
                shifts[..axis.domain as usize]
                    .iter()
                    .zip(extras)
                    .map(|(shift, extra)| shift + extra)
            };
            let [low, high] = &mut self.sums;
            let (low, high) =
                (outer_sum(below.iter().map(row), low), outer_sum(above.iter().map(row), high));
            min_marginal(table, low, high, out);
            self.ticks += 25 + table.len() as Ticks / 4;
        }
        let (shifts, masks) =
            (&costs[own.shift as usize..], &costs[self.states + own.unary as usize..]);
        for ((least, shift), &mask) in out.iter_mut().zip(shifts).zip(masks) {
            *least = if mask == 0.0 { *least + shift } else { 0.0 };
        }
        self.ticks += 25;
    }
}
