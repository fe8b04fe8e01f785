//! Soft arc consistency (EDAC) under a stack of decisions.
//!
//! Like dual ascent it shifts costs into a lower bound, but only where a change has made that
//! possible, so a search can afford it at every node. Tables give their least costs to their
//! variables; costs flow towards the root of the pseudo tree; and a variable gathers from all its
//! neighbours when that leaves none of its states free.
//!
//! Every variable must have at least two states in the network.

mod propagate;
mod store;

use aogrid_model::{Cost, State, VarId};

use crate::{Meter, Network, Ticks, argmin};
use store::Store;

/// A set of variables that gives up its lowest first.
struct Pending {
    words: Vec<u64>,
    /// No word before this one has a member.
    first: usize,
}

impl Pending {
    fn all(variables: usize) -> Self {
        let mut all = Self { words: vec![0; variables.div_ceil(64)], first: 0 };
        (0..variables).for_each(|var| all.insert(var));
        all
    }

    #[inline(always)]
    fn insert(&mut self, var: VarId) {
        self.words[var / 64] |= 1 << (var % 64);
        self.first = self.first.min(var / 64);
    }

    #[inline(always)]
    fn contains(&self, var: VarId) -> bool {
        self.words[var / 64] >> (var % 64) & 1 == 1
    }

    #[inline(always)]
    fn pop(&mut self) -> Option<VarId> {
        while *self.words.get(self.first)? == 0 {
            self.first += 1;
        }
        let word = &mut self.words[self.first];
        let bit = word.trailing_zeros() as usize;
        *word &= *word - 1;
        Some(64 * self.first + bit)
    }
}

/// A point to return to.
#[derive(Clone, Copy)]
pub struct Checkpoint {
    costs: usize,
    deletions: usize,
    pub bound: Cost,
}

/// The bound has reached the cutoff.
pub struct Conflict;

pub struct Consistency<'a> {
    store: Store<'a>,
    bound: Cost,
    pub cutoff: Cost,
    /// Smaller costs are not worth moving.
    negligible: Cost,
    /// The number of states that each variable has left.
    sizes: Vec<u32>,
    /// The variable of each state deleted.
    deletions: Vec<u32>,
    /// The number of each table's variables that have a choice left. Below two, it is spent.
    undecided: Vec<u32>,
    /// One more than the conflicts that each table has caused.
    weights: Vec<u64>,
    /// The total weight of each variable's tables that are not spent.
    weighted_degrees: Vec<u64>,
    /// The table that last added to the bound or deleted a state.
    culprit: usize,
    /// A state of each variable that was free in all its tables when last checked.
    supports: Vec<State>,
    shrunk: Pending,
    raised: Pending,
    unsupported: Pending,
    /// The gap at which every state was last compared with it.
    checked_gap: Cost,
    row: Vec<Cost>,
}

impl<'a> Consistency<'a> {
    /// The first call of [`Self::propagate`] makes it consistent. `conflicts` is empty, or from
    /// an earlier search of this network.
    pub fn new(network: &'a Network, conflicts: &[u64], cutoff: Cost) -> Self {
        let mut weights = conflicts.to_vec();
        weights.resize(network.tables.len(), 1);
        let (store, variables) = (Store::new(network), network.variables());
        let widest = network.domains.iter().copied().max().unwrap_or(0);
        let mut consistency = Self {
            bound: network.constant,
            cutoff: Cost::INFINITY,
            negligible: 0.0,
            sizes: network.domains.iter().map(|&domain| domain as u32).collect(),
            deletions: Vec::new(),
            undecided: network.tables.iter().map(|table| table.scope.len() as u32).collect(),
            weights,
            weighted_degrees: vec![0; variables],
            culprit: 0,
            supports: vec![0; variables],
            shrunk: Pending::all(variables),
            raised: Pending::all(variables),
            unsupported: Pending::all(variables),
            checked_gap: Cost::INFINITY,
            row: vec![0.0; widest],
            store,
        };
        for table in 0..network.tables.len() {
            consistency.add_to_degrees(table, consistency.weights[table] as i64);
        }
        if consistency.normalise_all().is_err() {
            consistency.bound = Cost::INFINITY;
        }
        consistency.cutoff = cutoff;
        consistency
    }

    /// Nothing that is below the cutoff and follows the decisions costs less.
    pub fn bound(&self) -> Cost {
        self.bound
    }

    /// How often each table has been at fault, from one.
    pub fn conflicts(&self) -> &[u64] {
        &self.weights
    }

    /// The reduced cost of each state. Deleted ones are infinite.
    pub fn costs(&self, var: VarId) -> &[Cost] {
        self.store.unary(var)
    }

    /// A state that costs nothing.
    pub fn preferred_state(&self, var: VarId) -> State {
        let (costs, support) = (self.costs(var), self.supports[var]);
        if costs[support as usize] == 0.0 { support } else { argmin(costs) as State }
    }

    /// Whether the variable has a choice left that affects another.
    pub fn is_open(&self, var: VarId) -> bool {
        self.sizes[var] > 1 && self.weighted_degrees[var] > 0
    }

    /// The open variable with the most conflicts around it for each state that it has left.
    pub fn most_constrained(&mut self) -> Option<VarId> {
        self.store.ticks += self.sizes.len() as Ticks;
        let mut best = (0, 1, None);
        for (var, (&size, &degree)) in
            self.sizes.iter().zip(&self.weighted_degrees).enumerate().rev()
        {
            if degree * best.1 > best.0 * u64::from(size) && size > 1 {
                best = (degree, u64::from(size), Some(var));
            }
        }
        best.2
    }

    pub fn checkpoint(&self) -> Checkpoint {
        Checkpoint { costs: self.store.mark(), deletions: self.deletions.len(), bound: self.bound }
    }

    pub fn restore(&mut self, checkpoint: Checkpoint) {
        self.store.undo(checkpoint.costs);
        while self.deletions.len() > checkpoint.deletions {
            let var = self.deletions.pop().expect("longer than the checkpoint") as usize;
            self.sizes[var] += 1;
            if self.sizes[var] == 2 {
                self.count_undecided(var, true);
            }
        }
        self.bound = checkpoint.bound;
        self.checked_gap = Cost::INFINITY;
    }

    /// Deletes `state`, or with `keep` every other state. [`Self::propagate`] must follow.
    pub fn decide(&mut self, var: VarId, state: State, keep: bool) {
        for other in (0..self.costs(var).len()).filter(|&other| (other == state as usize) != keep) {
            self.delete(var, other);
        }
        if self.normalise(var).is_err() {
            self.bound = Cost::INFINITY;
        }
    }

    /// Shifts costs and deletes states to a fixed point. After a conflict, restore a checkpoint.
    pub fn propagate(&mut self, meter: &mut Meter) -> Result<(), Conflict> {
        let result = propagate::to_fixed_point(self);
        if result.is_err() {
            for pending in [&mut self.shrunk, &mut self.raised, &mut self.unsupported] {
                pending.words.fill(0);
            }
            if let Some(weight) = self.weights.get_mut(self.culprit) {
                *weight += 1;
                if self.undecided[self.culprit] > 1 {
                    self.add_to_degrees(self.culprit, 1);
                }
            }
        }
        meter.spend(std::mem::take(&mut self.store.ticks));
        result
    }

    #[inline(always)]
    fn add_to_degrees(&mut self, table: usize, weight: i64) {
        for axis in &self.store.axes[self.store.axes_of(table)] {
            let degree = &mut self.weighted_degrees[axis.var as usize];
            *degree = degree.wrapping_add_signed(weight);
        }
    }

    /// Notes that a variable has regained or lost its choice.
    #[inline(always)]
    fn count_undecided(&mut self, var: VarId, regained: bool) {
        self.store.ticks += 4 * self.store.incident_to(var).len() as Ticks;
        for at in self.store.incident_to(var) {
            let table = self.store.axes[self.store.incident[at] as usize].table as usize;
            let (count, weight) = (&mut self.undecided[table], self.weights[table] as i64);
            *count = if regained { *count + 1 } else { *count - 1 };
            match (regained, *count) {
                (true, 2) => self.add_to_degrees(table, weight),
                (false, 1) => self.add_to_degrees(table, -weight),
                _ => {}
            }
        }
    }

    #[inline(always)]
    fn delete(&mut self, var: VarId, state: usize) {
        let place = self.store.first_state[var] + state;
        let mask = self.store.states + place;
        if self.store.costs[mask] != 0.0 {
            return;
        }
        for place in [place, mask] {
            self.store.save(place, 1);
            self.store.costs[place] = Cost::INFINITY;
        }
        self.deletions.push(var as u32);
        self.sizes[var] -= 1;
        if self.sizes[var] == 1 {
            self.count_undecided(var, false);
        }
        self.shrunk.insert(var);
        self.raised.insert(var);
    }
}
