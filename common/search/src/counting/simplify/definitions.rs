//! Eliminating, by resolution, the variables that carry no weight and that the others determine.
//! Each model of what is left extends in exactly one way, so the count stays the same.

use aogrid_inference::{Meter, Ticks};

use super::formula::normalise;
use super::{Fate, Formula};
use crate::sat::{Clause, Lit};

const MOST_PAIRS: usize = 400;
const LONGEST_RESOLVENT: usize = 16;
/// Enough for the parity of three inputs and for if-then-else.
const MOST_CASE_SPLITS: usize = 3;

#[derive(Clone)]
pub struct Definitions {
    occurrences: Vec<Vec<usize>>,
    /// The clauses of eliminated variables, which stay in the formula until it is tidied.
    is_gone: Vec<bool>,
    queue: Vec<usize>,
    is_queued: Vec<bool>,
    /// Resolution may add clauses only once no variable is left that needs none.
    may_resolve: bool,
}

impl Definitions {
    pub fn new(formula: &Formula) -> Self {
        let mut pass = Self {
            occurrences: formula.cnf.occurrences(),
            is_gone: vec![false; formula.cnf.clauses.len()],
            queue: Vec::new(),
            is_queued: vec![false; formula.cnf.variables()],
            may_resolve: false,
        };
        (0..formula.cnf.variables()).for_each(|var| pass.enqueue(var, formula));
        pass
    }

    /// False once the pass is over.
    pub fn step(&mut self, formula: &mut Formula, meter: &mut Meter) -> bool {
        let Some(var) = self.queue.pop() else {
            (0..formula.cnf.variables()).for_each(|var| self.enqueue(var, formula));
            return !std::mem::replace(&mut self.may_resolve, true);
        };
        self.is_queued[var] = false;
        let sides = [false, true].map(|value| Lit::new(var, value).index());
        for side in sides {
            meter.spend(10 + self.occurrences[side].len() as Ticks);
            self.occurrences[side].retain(|&id| !self.is_gone[id]);
        }
        let ids = sides.map(|side| &self.occurrences[side][..]);
        if let Some(resolvents) = self.resolvents(var, ids, &formula.cnf.clauses, meter) {
            formula.findings[var] = Fate::Eliminated;
            for id in ids.concat() {
                self.is_gone[id] = true;
                formula.cnf.clauses[id].iter().for_each(|lit| self.enqueue(lit.var(), formula));
            }
            for clause in resolvents {
                let id = formula.cnf.clauses.len();
                clause.iter().for_each(|lit| self.occurrences[lit.index()].push(id));
                self.is_gone.push(false);
                formula.cnf.clauses.push(clause);
            }
        }
        true
    }

    fn enqueue(&mut self, var: usize, formula: &Formula) {
        let cost = |value| formula.cnf.costs[Lit::new(var, value).index()];
        let may_go = !formula.is_protected[var] && cost(true) == cost(false);
        if may_go && formula.findings[var] != Fate::Eliminated && !self.is_queued[var] {
            self.is_queued[var] = true;
            self.queue.push(var);
        }
    }

    /// The clauses that replace those of a variable, if it is determined and they are no more.
    fn resolvents(
        &self,
        var: usize,
        [negative, positive]: [&[usize]; 2],
        clauses: &[Clause],
        meter: &mut Meter,
    ) -> Option<Vec<Clause>> {
        if !(1..=MOST_PAIRS).contains(&(negative.len() * positive.len())) {
            return None;
        }
        let rest = |id: usize| clauses[id].iter().copied().filter(|lit| lit.var() != var);
        let most = if self.may_resolve { negative.len() + positive.len() } else { 0 };
        let (mut resolvents, mut resolvent) = (Vec::new(), Vec::new());
        for (&a, &b) in negative.iter().flat_map(|a| positive.iter().map(move |b| (a, b))) {
            resolvent.clear();
            resolvent.extend(rest(a).chain(rest(b)));
            meter.spend(20 + 6 * resolvent.len() as Ticks);
            if normalise(&mut resolvent) {
                if resolvents.len() == most || resolvent.len() > LONGEST_RESOLVENT {
                    return None;
                }
                resolvents.push(resolvent.clone());
            }
        }
        // If these cannot all hold, no assignment of the others allows both values.
        let rests: Vec<Clause> =
            negative.iter().chain(positive).map(|&id| rest(id).collect()).collect();
        is_refutable(&rests, &mut Vec::new(), MOST_CASE_SPLITS, meter).then_some(resolvents)
    }
}

/// Whether propagation and a few case splits show that the clauses fail if `assumed` is true.
fn is_refutable(
    clauses: &[Clause],
    assumed: &mut Vec<Lit>,
    splits: usize,
    meter: &mut Meter,
) -> bool {
    loop {
        meter.spend((clauses.len() * (15 + assumed.len())) as Ticks);
        let (known, mut undecided) = (assumed.len(), None);
        for clause in clauses {
            if clause.iter().any(|lit| assumed.contains(lit)) {
                continue;
            }
            let mut open = clause.iter().copied().filter(|&lit| !assumed.contains(&!lit));
            match (open.next(), open.next()) {
                (None, _) => return true,
                (Some(unit), None) => assumed.push(unit),
                (first, _) => undecided = first,
            }
        }
        if assumed.len() == known {
            let Some(lit) = undecided.filter(|_| splits > 0) else { return false };
            return [lit, !lit].into_iter().all(|case| {
                assumed.truncate(known);
                assumed.push(case);
                is_refutable(clauses, assumed, splits - 1, meter)
            });
        }
    }
}
