//! Deciding which choices lead to a model of the hard formulas, so that no sample meets a dead end.
//!
//! A *witness* is a model that agrees with the choices so far. Most other choices are refuted by
//! propagation, or proved by mending the witness near them. The SAT solver decides the rest. If
//! it runs out of conflicts, the choice counts as possible: that may waste a sample, but only ruling
//! out a possible choice would bias the estimate.

use aogrid_inference::{Meter, Network, Ticks};
use aogrid_model::{Cost, State, VarId};
use aogrid_search::sat::{Cnf, Encoder, Indicators, Lit, Propagator};

use crate::sat_solver::{Solver, Verdict};

const CONFLICTS_PER_CHOICE: u64 = 1_000;

/// The hard formulas of a network.
pub struct Constraints {
    cnf: Cnf,
    indicators: Indicators,
    /// For each literal, its clauses of three literals or more.
    long_clauses: Vec<Vec<usize>>,
    propagator: Propagator,
    first: Verdict,
}

impl Constraints {
    /// Spends at most about the allowance on looking for a model. `None` if the meter is stopped.
    pub fn of(network: &Network, meter: &mut Meter) -> Option<Self> {
        let encode = |meter: &mut Meter| Encoder::of_zeros().run(network, meter);
        let (cnf, indicators) = meter.within(Ticks::MAX, encode)?;
        let mut long_clauses = cnf.occurrences();
        long_clauses.iter_mut().for_each(|ids| ids.retain(|&id| cnf.clauses[id].len() > 2));
        let mut solver = Solver::new(&cnf, meter);
        let mut first = solver.solve(&[], CONFLICTS_PER_CHOICE, meter);
        while first == Verdict::Unknown && !meter.exhausted() {
            first = solver.solve(&[], CONFLICTS_PER_CHOICE, meter);
        }
        Some(Self { propagator: Propagator::new(&cnf), cnf, indicators, long_clauses, first })
    }

    pub fn are_contradictory(&self) -> bool {
        self.first == Verdict::Impossible
    }
}

pub struct Oracle<'a> {
    constraints: &'a Constraints,
    propagator: Propagator,
    /// Made when it is first needed.
    solver: Option<Solver>,
    choices: Vec<Lit>,
    /// A value for each Boolean variable. It is a model only while `has_witness` holds.
    witness: Vec<bool>,
    has_witness: bool,
    /// For each state that was last asked about, what it changes in the witness, if that is known.
    changes: Vec<(bool, Vec<Lit>)>,
}

impl<'a> Oracle<'a> {
    pub fn new(constraints: &'a Constraints, meter: &mut Meter) -> Self {
        meter.spend(10 * constraints.cnf.size() as Ticks);
        Self {
            constraints,
            propagator: constraints.propagator.clone(),
            solver: None,
            choices: Vec::new(),
            witness: vec![false; constraints.cnf.variables()],
            has_witness: false,
            changes: Vec::new(),
        }
    }

    /// Takes back every choice.
    pub fn restart(&mut self) {
        self.propagator.restart();
        self.choices.clear();
        if let (false, Verdict::Model(model)) = (self.has_witness, &self.constraints.first) {
            self.witness.clone_from(model);
            self.has_witness = true;
        }
    }

    /// Makes the cost infinite for each state of `var` that no model has, given the choices.
    pub fn rule_out_dead_ends(&mut self, var: VarId, costs: &mut [Cost], meter: &mut Meter) {
        let mut changes = std::mem::take(&mut self.changes);
        changes.resize_with(changes.len().max(costs.len()), Default::default);
        let states = self.constraints.indicators.of(var).iter().zip(costs).zip(&mut changes);
        for ((&lit, cost), (is_known, flips)) in states {
            flips.clear();
            if cost.is_finite() {
                let verdict = self.is_possible(lit, flips, meter);
                *is_known = verdict.is_some();
                if verdict == Some(false) {
                    *cost = Cost::INFINITY;
                }
            }
        }
        self.changes = changes;
        meter.spend(20 + self.propagator.take_ticks());
    }

    /// Chooses a state that was just found not to be a dead end.
    pub fn choose(&mut self, var: VarId, state: State) {
        let (is_known, flips) = &self.changes[state as usize];
        flips.iter().for_each(|lit| self.witness[lit.var()] = lit.value());
        self.has_witness = *is_known;
        let lit = self.constraints.indicators.get(var, state);
        if self.propagator.is_open(lit) {
            self.choices.push(lit);
            let conflict = self.propagator.decide(lit);
            debug_assert!(conflict.is_none());
        }
    }

    fn is_witnessed(&self, lit: Lit) -> bool {
        self.witness[lit.var()] == lit.value()
    }

    /// `None` if the solver cannot tell.
    fn is_possible(&mut self, lit: Lit, flips: &mut Vec<Lit>, meter: &mut Meter) -> Option<bool> {
        if self.has_witness && self.is_witnessed(lit) {
            return Some(true);
        }
        if !self.propagator.is_open(lit) {
            return self.propagator.is_true(!lit).then_some(false);
        }
        let (level, start) = (self.propagator.level(), self.propagator.trail().len());
        let is_refuted = self.propagator.decide(lit).is_some();
        let is_mended = !is_refuted && self.has_witness && self.mend(start, flips, meter);
        self.propagator.back_to_level(level);
        if is_refuted || is_mended {
            return Some(is_mended);
        }
        flips.clear();
        let solver = self.solver.get_or_insert_with(|| Solver::new(&self.constraints.cnf, meter));
        let assumptions = [&self.choices[..], &[lit]].concat();
        match solver.solve(&assumptions, CONFLICTS_PER_CHOICE, meter) {
            Verdict::Model(model) => {
                let lits = model.into_iter().enumerate().map(|(var, value)| Lit::new(var, value));
                flips.extend(lits.filter(|&lit| !self.is_witnessed(lit)));
                Some(true)
            }
            Verdict::Impossible => Some(false),
            Verdict::Unknown => None,
        }
    }

    /// Extends the trail until it makes a model when laid over the witness. Only a clause with a
    /// flipped literal can be false there, and propagation has seen to the binary ones.
    fn mend(&mut self, mut next: usize, flips: &mut Vec<Lit>, meter: &mut Meter) -> bool {
        let Constraints { cnf, long_clauses, .. } = self.constraints;
        while let Some(&lit) = self.propagator.trail().get(next) {
            next += 1;
            if self.is_witnessed(lit) {
                continue;
            }
            flips.push(lit);
            meter.spend(5 + 10 * long_clauses[(!lit).index()].len() as Ticks);
            for clause in long_clauses[(!lit).index()].iter().map(|&id| &cnf.clauses[id]) {
                let holds = |&lit: &Lit| {
                    self.propagator.is_true(lit)
                        || self.is_witnessed(lit) && !self.propagator.is_true(!lit)
                };
                if !clause.iter().any(holds) && !clause.iter().any(|&lit| self.try_deciding(lit)) {
                    return false;
                }
            }
        }
        true
    }

    fn try_deciding(&mut self, lit: Lit) -> bool {
        let level = self.propagator.level();
        let succeeds = self.propagator.is_open(lit) && self.propagator.decide(lit).is_none();
        if !succeeds {
            self.propagator.back_to_level(level);
        }
        succeeds
    }
}
