//! Trying both values of each variable. A value that fails, or a literal that both imply, gives a
//! fact. A literal that follows the variable both ways is equivalent to it.

use aogrid_inference::Meter;

use super::{Fate, Formula};
use crate::sat::{Lit, Propagator};

#[derive(Clone)]
pub struct Probing {
    propagator: Propagator,
    next: usize,
    /// For each literal, the last variable whose falsity implied it.
    implied_by: Vec<usize>,
}

impl Probing {
    pub fn new(formula: &Formula) -> Self {
        let implied_by = vec![usize::MAX; formula.cnf.costs.len()];
        Self { propagator: Propagator::new(&formula.cnf), next: 0, implied_by }
    }

    /// False once the pass is over.
    pub fn step(&mut self, formula: &mut Formula, meter: &mut Meter) -> bool {
        let lit = Lit::new(self.next, true);
        if formula.findings[self.next] == Fate::Is(lit) && self.propagator.is_open(lit) {
            for fact in self.probe(lit, formula) {
                self.propagator.attach(&[fact], None);
                formula.cnf.clauses.push(vec![fact]);
            }
            if !self.propagator.restart() {
                formula.refute();
                return false;
            }
        }
        meter.spend(10 + self.propagator.take_ticks());
        self.next += 1;
        self.next < formula.cnf.variables()
    }

    /// Notes equivalences and returns facts.
    fn probe(&mut self, lit: Lit, formula: &mut Formula) -> Vec<Lit> {
        let (var, start) = (lit.var(), self.propagator.trail().len() + 1);
        if self.propagator.decide(!lit).is_some() {
            return vec![lit];
        }
        self.propagator.trail()[start..].iter().for_each(|lit| self.implied_by[lit.index()] = var);
        self.propagator.back_to_level(0);
        if self.propagator.decide(lit).is_some() {
            return vec![!lit];
        }
        let implied = self.propagator.trail()[start..].iter().copied();
        for other in implied.clone() {
            if other.var() > var && self.implied_by[(!other).index()] == var {
                formula.findings[other.var()] = Fate::Is(other.through(lit));
            }
        }
        implied.filter(|other| self.implied_by[other.index()] == var).collect()
    }
}
