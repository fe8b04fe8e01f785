//! Which observations make evidence impossible.

use aogrid_inference::{Meter, Network};
use aogrid_model::{Evidence, Model, State, VarId};
use aogrid_search::sat::{Encoder, Indicators};

use crate::sat_solver::{Solver, Verdict};

const CONFLICTS_PER_CALL: u64 = 2_000;

/// The zeros of a model, in a SAT solver that keeps what it learns.
pub struct Explainer {
    solver: Solver,
    indicators: Indicators,
}

impl Explainer {
    /// `None` if the allowance ends first.
    pub fn new(model: &Model, meter: &mut Meter) -> Option<Self> {
        let (cnf, indicators) = Encoder::of_zeros().run(&Network::from_model(model, &[]), meter)?;
        Some(Self { solver: Solver::new(&cnf, meter), indicators })
    }

    /// Shrinks evidence that is known to be impossible. If the allowance lasts, no observation that
    /// is left can be spared.
    pub fn conflict(&mut self, evidence: &[(VarId, State)], meter: &mut Meter) -> Evidence {
        let mut suspects = self.refute(evidence, meter).unwrap_or_else(|| evidence.to_vec());
        // Those before this place are needed, so every smaller conflict has them too.
        let mut place = 0;
        while place < suspects.len() && !meter.exhausted() {
            match self.refute(&[&suspects[..place], &suspects[place + 1..]].concat(), meter) {
                Some(fewer) => suspects = fewer,
                None => place += 1,
            }
        }
        suspects
    }

    /// The observations that a proof of their impossibility uses, if one is found.
    fn refute(&mut self, evidence: &[(VarId, State)], meter: &mut Meter) -> Option<Evidence> {
        let literal = |&(var, state): &(VarId, State)| self.indicators.get(var, state);
        let assumptions: Vec<_> = evidence.iter().map(literal).collect();
        while !meter.exhausted() {
            match self.solver.solve(&assumptions, CONFLICTS_PER_CALL, meter) {
                Verdict::Unknown => {}
                Verdict::Model(_) => break,
                Verdict::Impossible => {
                    let is_used = |seen: &&(VarId, State)| self.solver.has_blamed(literal(seen));
                    return Some(evidence.iter().filter(is_used).copied().collect());
                }
            }
        }
        None
    }
}
