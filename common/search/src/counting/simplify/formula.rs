//! A formula under simplification, and what has become of the variables that it started with.

use aogrid_inference::{Meter, Ticks};
use rustc_hash::FxHashSet;

use crate::sat::{Clause, Cnf, Lit, Propagator};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fate {
    /// It has the value of this literal.
    Is(Lit),
    Fixed(bool),
    /// The others determine it, and it is gone.
    Eliminated,
}

impl Fate {
    /// The fate of a literal, given those of the variables.
    #[inline]
    pub fn of(lit: Lit, fates: &[Self]) -> Self {
        match fates[lit.var()] {
            Self::Is(other) => Self::Is(lit.through(other)),
            Self::Fixed(value) => Self::Fixed(value == lit.value()),
            Self::Eliminated => Self::Eliminated,
        }
    }
}

#[derive(Clone, Default)]
pub struct Formula {
    pub cnf: Cnf,
    /// For each original variable.
    pub fates: Vec<Fate>,
    /// The variables that may not be eliminated.
    pub is_protected: Vec<bool>,
    /// What a pass has found out about each variable, until [`Self::tidy`] applies it. One that
    /// is replaced is replaced by a lower one.
    pub(super) findings: Vec<Fate>,
}

fn unchanged(variables: usize) -> Vec<Fate> {
    (0..variables).map(|var| Fate::Is(Lit::new(var, true))).collect()
}

impl Formula {
    pub fn new(cnf: Cnf, is_protected: Vec<bool>, meter: &mut Meter) -> Self {
        let fates = unchanged(cnf.variables());
        let mut formula = Self { cnf, findings: fates.clone(), fates, is_protected };
        formula.tidy(meter);
        formula
    }

    /// Numbers the variables in this order.
    pub fn reorder(&mut self, order: &[usize]) {
        let mut renamed = unchanged(order.len());
        for (new, &old) in order.iter().enumerate() {
            renamed[old] = Fate::Is(Lit::new(new, true));
        }
        self.rename(&renamed, order.len());
    }

    /// Applies the findings and all unit clauses. A formula without a model becomes one empty
    /// clause.
    pub(super) fn tidy(&mut self, meter: &mut Meter) {
        loop {
            let is_news = |(var, &fate): (usize, &Fate)| fate != Fate::Is(Lit::new(var, true));
            if self.findings.iter().enumerate().any(is_news) {
                meter.spend((25 * self.cnf.size() + 10 * self.fates.len()) as Ticks);
                self.apply_findings();
            }
            if self.cnf.clauses.iter().all(|clause| clause.len() > 1) {
                return;
            }
            let mut propagator = Propagator::new(&self.cnf);
            meter.spend(propagator.take_ticks());
            if !propagator.restart() {
                return self.refute();
            }
            self.note_facts(propagator.trail());
        }
    }

    pub(super) fn refute(&mut self) {
        self.cnf.clauses = vec![Vec::new()];
    }

    /// They are findings, so no variable may have been replaced since the last tidying.
    pub(super) fn note_facts(&mut self, facts: &[Lit]) {
        facts.iter().for_each(|fact| self.findings[fact.var()] = Fate::Fixed(fact.value()));
    }

    fn apply_findings(&mut self) {
        let (mut renamed, mut kept) = (Vec::with_capacity(self.findings.len()), 0);
        for (var, &finding) in self.findings.iter().enumerate() {
            renamed.push(match finding {
                Fate::Is(lit) if lit.var() == var => {
                    kept += 1;
                    Fate::Is(Lit::new(kept - 1, true))
                }
                Fate::Is(lower) => Fate::of(lower, &renamed),
                gone => gone,
            });
        }
        self.rename(&renamed, kept);
    }

    fn rename(&mut self, renamed: &[Fate], variables: usize) {
        let costs = std::mem::replace(&mut self.cnf.costs, vec![0.0; 2 * variables]);
        let was_protected = std::mem::replace(&mut self.is_protected, vec![false; variables]);
        for (var, &fate) in renamed.iter().enumerate() {
            let cost = |value| costs[Lit::new(var, value).index()];
            match fate {
                Fate::Is(lit) => {
                    self.cnf.costs[lit.index()] += cost(true);
                    self.cnf.costs[(!lit).index()] += cost(false);
                    self.is_protected[lit.var()] |= was_protected[var];
                }
                Fate::Fixed(value) => self.cnf.constant += cost(value),
                Fate::Eliminated => self.cnf.constant += cost(true),
            }
        }
        for fate in &mut self.fates {
            if let Fate::Is(lit) = *fate {
                *fate = Fate::of(lit, renamed);
            }
        }
        let mut binaries = FxHashSet::default();
        binaries.reserve(self.cnf.clauses.len());
        self.cnf.clauses.retain_mut(|clause| {
            rename_clause(clause, renamed)
                && (clause.len() != 2 || binaries.insert((clause[0], clause[1])))
        });
        self.findings = unchanged(variables);
    }
}

/// False if the clause has become true, or has an eliminated variable.
fn rename_clause(clause: &mut Clause, renamed: &[Fate]) -> bool {
    let mut is_needed = true;
    clause.retain_mut(|lit| {
        let fate = Fate::of(*lit, renamed);
        if let Fate::Is(new) = fate {
            *lit = new;
            return true;
        }
        is_needed &= fate == Fate::Fixed(false);
        false
    });
    is_needed && normalise(clause)
}

/// Sorts a clause and drops repeats. False if it is always true.
pub(super) fn normalise(clause: &mut Clause) -> bool {
    clause.sort_unstable();
    clause.dedup();
    clause.array_windows().all(|&[a, b]| a != !b)
}
