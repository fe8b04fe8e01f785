//! Denying each long clause, a literal at a time, and propagating through the others. That finds
//! subsumed and other redundant clauses, and literals that a clause can do without.
//!
//! Nothing is learnt here: a clause could otherwise seem to follow from its own consequences.

use aogrid_inference::Meter;

use super::Formula;
use crate::sat::{Clause, Propagator};

#[derive(Clone)]
pub struct Vivification {
    propagator: Propagator,
    /// The places in the formula of the long clauses that are still to be tried.
    places: Vec<usize>,
}

impl Vivification {
    pub fn new(formula: &Formula) -> Self {
        let clauses = &formula.cnf.clauses;
        let places = (0..clauses.len()).filter(|&at| clauses[at].len() > 2).collect();
        Self { propagator: Propagator::new(&formula.cnf), places }
    }

    /// False once the pass is over.
    pub fn step(&mut self, formula: &mut Formula, meter: &mut Meter) -> bool {
        meter.spend(60 + self.propagator.take_ticks());
        let Some(place) = self.places.pop() else { return false };
        let clause = self.propagator.detach(self.places.len() as u32);
        match self.shortened(&clause) {
            Some(shorter) => {
                // Units wait for the end of the pass, so that every clause keeps open watches.
                if shorter.len() > 1 {
                    self.propagator.attach(&shorter, None);
                }
                formula.cnf.clauses[place] = shorter;
            }
            None => drop(formula.cnf.clauses.swap_remove(place)),
        }
        true
    }

    /// `None` if the other clauses imply this one.
    fn shortened(&mut self, clause: &Clause) -> Option<Clause> {
        let mut kept = clause.clone();
        // A literal may be made needless by one that comes after it.
        for _ in 0..2 {
            let mut is_implied = false;
            kept.reverse();
            kept.retain(|&lit| {
                let is_needed = !is_implied && !self.propagator.is_true(!lit);
                is_implied = is_implied || !self.propagator.assume(&[!lit]);
                is_needed
            });
            self.propagator.back_to_level(0);
            if is_implied {
                return None;
            }
        }
        Some(kept)
    }
}
