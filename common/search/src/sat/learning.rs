//! Learning a clause from a conflict, at the first unique implication point, and forgetting the
//! clauses that have not been of use. Every learnt clause follows from the formula alone.

use aogrid_inference::Ticks;

use super::{Clause, Conflict, Lit, Propagator, Reason};

/// Activities halve after this many conflicts.
const HALF_LIFE: u64 = 128;
/// The learnt literals that are kept at first, and at most.
const FIRST_ROOM: usize = 40_000;
const LAST_ROOM: usize = 1_000_000;

#[derive(Clone, Default)]
pub(super) struct Learning {
    activities: Vec<f32>,
    seen: Vec<bool>,
    conflicts: u64,
    /// In the long learnt clauses.
    literals: usize,
    room: usize,
    clause: Clause,
}

impl Learning {
    pub fn new(variables: usize) -> Self {
        let (activities, seen) = (vec![0.0; variables], vec![false; variables]);
        Self { activities, seen, room: FIRST_ROOM, ..Self::default() }
    }
}

impl Propagator {
    /// How often each variable has been in a conflict of late.
    pub(crate) fn activities(&self) -> &[f32] {
        &self.learning.activities
    }

    /// The clause that was learnt last.
    pub(crate) fn learnt(&self) -> &[Lit] {
        &self.learning.clause
    }

    /// Learns from a conflict on a level that [`Self::decide`] opened, and undoes that level.
    /// Returns an open literal that now follows, and the lowest level on which it does.
    pub(crate) fn learn(&mut self, conflict: Conflict) -> (Lit, Reason, usize) {
        let mut clause = std::mem::take(&mut self.learning.clause);
        self.resolve(conflict, &mut clause);
        self.minimise(&mut clause);
        let level_of = |lit: Lit| self.levels[lit.var()] as usize;
        if let Some(latest) = (1..clause.len()).max_by_key(|&at| level_of(clause[at])) {
            clause.swap(1, latest);
        }
        let (implied, level) = (clause[0], clause.get(1).map_or(0, |&lit| level_of(lit)));
        self.back_to_level(self.level() - 1);

        self.learning.conflicts += 1;
        if self.learning.conflicts.is_multiple_of(HALF_LIFE) {
            self.learning.activities.iter_mut().for_each(|activity| *activity *= 0.5);
        }
        if self.learning.literals > self.learning.room {
            self.forget();
        }
        self.learning.literals += if clause.len() > 2 { clause.len() } else { 0 };
        let reason = self.attach(&clause, Some(self.learning.conflicts));
        self.learning.clause = clause;
        (implied, reason, level)
    }

    /// Leaves the literals after the first marked as seen.
    fn resolve(&mut self, Conflict(lit, mut reason): Conflict, clause: &mut Clause) {
        let (level, learning) = (self.level() as u32, &mut self.learning);
        clause.clear();
        clause.push(lit);
        let (mut unresolved, mut at, mut first) = (0, self.trail.len(), Some(lit));
        loop {
            let causes = match &reason {
                Reason::Binary(other) => std::slice::from_ref(other),
                Reason::Long(id) => {
                    let stored = &mut self.clauses[*id as usize];
                    stored.last_used = stored.last_used.and(Some(learning.conflicts));
                    &stored.lits[1..]
                }
                Reason::Decision | Reason::Fact => &[],
            };
            self.ticks += 20 + 6 * causes.len() as Ticks;
            for &cause in first.take().iter().chain(causes) {
                let var = cause.var();
                if self.levels[var] > 0 && !std::mem::replace(&mut learning.seen[var], true) {
                    learning.activities[var] += 1.0;
                    if self.levels[var] == level {
                        unresolved += 1;
                    } else {
                        clause.push(cause);
                    }
                }
            }
            let is_seen = |lit: &Lit| learning.seen[lit.var()];
            at = self.trail[..at].iter().rposition(is_seen).expect("the level caused the conflict");
            let latest = self.trail[at];
            learning.seen[latest.var()] = false;
            unresolved -= 1;
            if unresolved == 0 {
                clause[0] = !latest;
                return;
            }
            reason = self.reasons[latest.var()];
        }
    }

    /// Drops the literals that are false because the others are.
    fn minimise(&mut self, clause: &mut Clause) {
        let mut kept = 1;
        for at in 1..clause.len() {
            if !self.follows_from_seen(clause[at], 2) {
                clause.swap(kept, at);
                kept += 1;
            }
        }
        self.ticks += 30 * clause.len() as Ticks;
        clause.iter().for_each(|lit| self.learning.seen[lit.var()] = false);
        clause.truncate(kept);
    }

    fn follows_from_seen(&self, lit: Lit, depth: usize) -> bool {
        let follows = |&cause: &Lit| {
            self.learning.seen[cause.var()]
                || self.levels[cause.var()] == 0
                || depth > 0 && self.follows_from_seen(cause, depth - 1)
        };
        match self.reasons[lit.var()] {
            Reason::Binary(other) => follows(&other),
            Reason::Long(id) => self.clauses[id as usize].lits[1..].iter().all(follows),
            Reason::Decision | Reason::Fact => false,
        }
    }

    /// Drops the half of the learnt clauses that are longest and have been idle longest.
    fn forget(&mut self) {
        let mut candidates = Vec::new();
        for (stored, id) in self.clauses.iter().zip(0..) {
            let Some(last_used) = stored.last_used else { continue };
            let first = stored.lits[0];
            if !self.is_true(first) || self.reasons[first.var()] != Reason::Long(id) {
                let idle = self.learning.conflicts - last_used;
                candidates.push(((idle + 100) * stored.lits.len() as u64, id));
            }
        }
        candidates.sort_unstable();
        for &(_, id) in &candidates[candidates.len() / 2..] {
            self.learning.literals -= std::mem::take(&mut self.clauses[id as usize]).lits.len();
            self.free_slots.push(id);
        }
        for watches in &mut self.watches {
            watches.retain(|watch| !self.clauses[watch.clause as usize].lits.is_empty());
        }
        self.ticks += (60 * self.clauses.len() + 2 * self.watches.len()) as Ticks;
        let grown = (self.learning.room + FIRST_ROOM / 10).min(LAST_ROOM);
        self.learning.room = grown.max(self.learning.literals + FIRST_ROOM / 2);
    }
}
