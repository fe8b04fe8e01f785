//! The SAT solver (BatSat), under a limit on conflicts and with its work counted in ticks.

use aogrid_inference::{Meter, Ticks};
use aogrid_search::sat::{Cnf, Lit};
use batsat::{Callbacks, ClauseKind, SolverInterface, SolverOpts, Var, lbool};

#[derive(PartialEq)]
pub enum Verdict {
    Model(Vec<bool>),
    Impossible,
    Unknown,
}

struct ConflictsLeft(u64);

impl Callbacks for ConflictsLeft {
    fn on_new_clause(&mut self, _: &[batsat::Lit], _: ClauseKind) {
        self.0 = self.0.saturating_sub(1);
    }

    fn stop(&self) -> bool {
        self.0 == 0
    }
}

pub struct Solver {
    inner: batsat::Solver<ConflictsLeft>,
    variables: Vec<Var>,
}

impl Solver {
    pub fn new(cnf: &Cnf, meter: &mut Meter) -> Self {
        meter.spend((40 * cnf.size() + 100 * cnf.variables()) as Ticks);
        let mut inner = batsat::Solver::new(SolverOpts::default(), ConflictsLeft(0));
        let variables = (0..cnf.variables()).map(|_| inner.new_var_default()).collect();
        let mut solver = Self { inner, variables };
        for clause in &cnf.clauses {
            let mut clause = solver.translate(clause);
            solver.inner.add_clause_reuse(&mut clause);
        }
        solver
    }

    /// Looks for a model with these literals. What it learns is kept for later calls.
    pub fn solve(&mut self, assumptions: &[Lit], conflicts: u64, meter: &mut Meter) -> Verdict {
        let work = |inner: &batsat::Solver<_>| {
            70 * inner.num_propagations()
                + 60 * inner.num_decisions()
                + 2_000 * inner.num_conflicts()
        };
        let (before, assumptions) = (work(&self.inner), self.translate(assumptions));
        self.inner.cb_mut().0 = conflicts;
        let answer = self.inner.solve_limited(&assumptions);
        meter.spend(300 + work(&self.inner) - before);
        if answer == lbool::TRUE {
            let value = |&var: &Var| self.inner.value_var(var) == lbool::TRUE;
            Verdict::Model(self.variables.iter().map(value).collect())
        } else if answer == lbool::FALSE {
            Verdict::Impossible
        } else {
            Verdict::Unknown
        }
    }

    /// Whether the last [`Verdict::Impossible`] rests on this assumption.
    pub fn has_blamed(&self, lit: Lit) -> bool {
        self.inner.unsat_core_contains_var(self.variables[lit.var()])
    }

    fn translate(&self, lits: &[Lit]) -> Vec<batsat::Lit> {
        lits.iter().map(|lit| batsat::Lit::new(self.variables[lit.var()], lit.value())).collect()
    }
}
