//! Finding the literals that are true in every model, by conflict-driven search.
//!
//! The search looks for a model with a literal that no model has had yet. If there is none, it
//! learns the opposite as a fact.

use aogrid_inference::Meter;

use super::Formula;
use crate::sat::{Conflict, Lit, Propagator};

const RESTART_CONFLICTS: usize = 100;

#[derive(Clone)]
pub struct Backbone {
    propagator: Propagator,
    /// For each literal, whether some model has it.
    is_possible: Vec<bool>,
    /// The variables before this one are settled.
    target: usize,
    /// Variables to decide, from the end. Those of each conflict are added again.
    queue: Vec<usize>,
    /// The queue is assigned from here on.
    undecided: usize,
    /// The value to try first.
    phases: Vec<bool>,
    /// Since the last model.
    conflicts: usize,
    reported_facts: usize,
}

impl Backbone {
    pub fn new(formula: &Formula) -> Self {
        let variables = formula.cnf.variables();
        Self {
            propagator: Propagator::new(&formula.cnf),
            is_possible: vec![false; 2 * variables],
            target: 0,
            queue: (0..variables).collect(),
            undecided: variables,
            phases: vec![false; variables],
            conflicts: 0,
            reported_facts: 0,
        }
    }

    /// Makes one decision. False once the pass is over.
    pub fn step(&mut self, formula: &mut Formula, meter: &mut Meter) -> bool {
        meter.spend(20 + self.propagator.take_ticks());
        let decision = if self.propagator.level() == 0 {
            if !self.propagator.restart() {
                formula.refute();
                return false;
            }
            formula.note_facts(&self.propagator.trail()[self.reported_facts..]);
            self.reported_facts = self.propagator.trail().len();
            self.undecided = self.queue.len();
            let Some(lit) = self.next_target() else { return false };
            lit
        } else if let Some(lit) = self.next_decision() {
            lit
        } else {
            self.note_model(meter);
            return true;
        };
        let mut conflict = self.propagator.decide(decision);
        while let Some(found) = conflict.filter(|_| self.propagator.level() > 0) {
            conflict = self.backjump(found, meter);
        }
        true
    }

    fn next_target(&mut self) -> Option<Lit> {
        let lits = (self.target..self.phases.len())
            .flat_map(|var| [Lit::new(var, false), Lit::new(var, true)]);
        let mut unseen = lits.filter(|lit| !self.is_possible[lit.index()]);
        unseen.find(|&lit| self.propagator.is_open(lit)).inspect(|lit| self.target = lit.var())
    }

    fn next_decision(&mut self) -> Option<Lit> {
        let is_open = |&var: &usize| self.propagator.is_open(Lit::new(var, true));
        self.undecided = self.queue[..self.undecided].iter().rposition(is_open)?;
        let var = self.queue[self.undecided];
        let lit = Lit::new(var, self.phases[var]);
        // While it goes well, a model with many new literals saves searches.
        let prefers_other = self.is_possible[lit.index()] && !self.is_possible[(!lit).index()];
        Some(if prefers_other && self.conflicts < 3 { !lit } else { lit })
    }

    fn note_model(&mut self, meter: &mut Meter) {
        meter.spend(3 * self.queue.len() as u64);
        for lit in self.propagator.trail() {
            self.is_possible[lit.index()] = true;
            self.phases[lit.var()] = lit.value();
        }
        self.conflicts = 0;
        self.propagator.back_to_level(0);
    }

    fn backjump(&mut self, conflict: Conflict, meter: &mut Meter) -> Option<Conflict> {
        meter.spend((self.propagator.trail().len() + self.queue.len() / 2) as u64);
        self.propagator.trail().iter().for_each(|lit| self.phases[lit.var()] = lit.value());
        let (implied, reason, level) = self.propagator.learn(conflict);
        self.queue.extend(self.propagator.learnt().iter().rev().map(|lit| lit.var()));
        if self.queue.len() > 2 * self.phases.len() {
            let mut is_listed = vec![false; self.phases.len()];
            self.queue.reverse();
            self.queue.retain(|&var| !std::mem::replace(&mut is_listed[var], true));
            self.queue.reverse();
        }
        self.undecided = self.queue.len();
        self.conflicts += 1;
        if level > 0 && self.conflicts.is_multiple_of(RESTART_CONFLICTS) {
            self.propagator.back_to_level(0);
            return None;
        }
        self.propagator.back_to_level(level);
        self.propagator.imply(implied, reason)
    }
}
