//! Networks as propositional formulas, and unit propagation with clause learning over them.

mod cubes;
mod encode;
mod learning;
mod propagator;

use std::ops::Not;

use aogrid_model::Cost;

pub(crate) use cubes::commonest_cost;
pub use encode::{Encoder, Indicators};
use propagator::Reason;
pub use propagator::{Conflict, Propagator};

/// A Boolean variable with a truth value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Lit(u32);

impl Lit {
    #[inline]
    pub fn new(var: usize, value: bool) -> Self {
        Self((var as u32) << 1 | u32::from(value))
    }

    #[inline]
    pub fn var(self) -> usize {
        (self.0 >> 1) as usize
    }

    #[inline]
    pub fn value(self) -> bool {
        self.0 & 1 == 1
    }

    /// Its place in an array with two entries per variable.
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }

    /// What this literal becomes when `other` takes the place of its variable.
    #[inline]
    pub(crate) fn through(self, other: Self) -> Self {
        if self.value() { other } else { !other }
    }
}

impl Not for Lit {
    type Output = Self;

    #[inline]
    fn not(self) -> Self {
        Self(self.0 ^ 1)
    }
}

pub type Clause = Vec<Lit>;

/// Hard clauses. A model costs the constant and the costs of its true literals, all finite.
#[derive(Clone, Default)]
pub struct Cnf {
    pub clauses: Vec<Clause>,
    /// By [`Lit::index`].
    pub costs: Vec<Cost>,
    pub constant: Cost,
}

impl Cnf {
    pub fn variables(&self) -> usize {
        self.costs.len() / 2
    }

    /// The number of literals in all clauses.
    pub fn size(&self) -> usize {
        self.clauses.iter().map(Vec::len).sum()
    }

    /// The clauses that each literal is in.
    pub fn occurrences(&self) -> Vec<Vec<usize>> {
        let mut lists = vec![Vec::new(); self.costs.len()];
        for (id, clause) in self.clauses.iter().enumerate() {
            clause.iter().for_each(|lit| lists[lit.index()].push(id));
        }
        lists
    }

    fn new_variable(&mut self) -> Lit {
        self.costs.extend([0.0; 2]);
        Lit::new(self.variables() - 1, true)
    }
}
