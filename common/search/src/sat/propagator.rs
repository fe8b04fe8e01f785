//! Unit propagation with two watched literals.
//!
//! Any end of the trail may be undone, provided that what is left was fully propagated. A learnt
//! clause may then be unit without being noticed, but never false.

use aogrid_inference::Ticks;

use super::{Clause, Cnf, Lit};

/// Why a literal is true.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reason {
    Decision,
    /// It is true in every model.
    Fact,
    /// A binary clause, whose other literal is this false one.
    Binary(Lit),
    /// A longer clause, in which it comes first.
    Long(u32),
}

/// A literal that is false, and a reason for it to be true.
#[derive(Clone, Copy)]
pub struct Conflict(pub(super) Lit, pub(super) Reason);

#[derive(Clone, Copy)]
pub(super) struct Watch {
    pub clause: u32,
    /// While this literal of the clause is true, the clause need not be read.
    blocker: Lit,
}

#[derive(Clone, Default)]
pub(super) struct Stored {
    /// The first two are watched. There are none in a free slot.
    pub lits: Clause,
    /// For a learnt clause, the conflict that it last took part in.
    pub last_used: Option<u64>,
}

/// A partial assignment of a [`Cnf`], with all that unit propagation draws from it.
#[derive(Clone, Default)]
pub struct Propagator {
    is_true: Vec<bool>,
    pub(super) trail: Vec<Lit>,
    propagated: usize,
    /// Where each level after level zero starts on the trail.
    level_starts: Vec<usize>,
    pub(super) levels: Vec<u32>,
    pub(super) reasons: Vec<Reason>,
    /// For each literal, what must be true if it is false.
    binaries: Vec<Vec<Lit>>,
    pub(super) watches: Vec<Vec<Watch>>,
    pub(super) clauses: Vec<Stored>,
    pub(super) free_slots: Vec<u32>,
    pub(super) learning: super::learning::Learning,
    /// Unit clauses that were found above level zero.
    facts: Vec<Lit>,
    is_refuted: bool,
    pub(super) ticks: Ticks,
}

impl Propagator {
    /// No clause may name a variable twice.
    pub fn new(cnf: &Cnf) -> Self {
        let variables = cnf.variables();
        let mut propagator = Self {
            is_true: vec![false; 2 * variables],
            levels: vec![0; variables],
            reasons: vec![Reason::Fact; variables],
            binaries: vec![Vec::new(); 2 * variables],
            watches: vec![Vec::new(); 2 * variables],
            learning: super::learning::Learning::new(variables),
            ticks: (40 * variables + 12 * cnf.size()) as Ticks,
            ..Self::default()
        };
        for clause in &cnf.clauses {
            propagator.attach(clause, None);
        }
        propagator.restart();
        propagator
    }

    /// The work since this was last asked.
    pub fn take_ticks(&mut self) -> Ticks {
        std::mem::take(&mut self.ticks)
    }

    #[inline]
    pub fn is_true(&self, lit: Lit) -> bool {
        self.is_true[lit.index()]
    }

    #[inline]
    pub fn is_open(&self, lit: Lit) -> bool {
        !self.is_true(lit) && !self.is_true(!lit)
    }

    pub fn trail(&self) -> &[Lit] {
        &self.trail
    }

    pub fn level(&self) -> usize {
        self.level_starts.len()
    }

    /// Undoes every decision. False if the formula is known to have no model.
    pub fn restart(&mut self) -> bool {
        self.back_to_level(0);
        while let Some(fact) = self.facts.pop() {
            self.is_refuted |= self.is_true(!fact);
            if self.is_open(fact) {
                self.assign(fact, Reason::Fact);
            }
        }
        self.is_refuted = self.is_refuted || self.propagate().is_some();
        !self.is_refuted
    }

    /// Makes an open literal true on a new level, and propagates.
    pub fn decide(&mut self, lit: Lit) -> Option<Conflict> {
        self.open_level();
        self.imply(lit, Reason::Decision)
    }

    /// The same for any literals, which share the level. False if they are contradictory.
    pub(crate) fn assume(&mut self, lits: &[Lit]) -> bool {
        self.open_level();
        lits.iter().all(|&lit| {
            self.is_true(lit) || self.is_open(lit) && self.imply(lit, Reason::Decision).is_none()
        })
    }

    /// Makes an open literal true on this level, and propagates.
    pub(crate) fn imply(&mut self, lit: Lit, reason: Reason) -> Option<Conflict> {
        self.assign(lit, reason);
        let conflict = self.propagate();
        self.is_refuted |= conflict.is_some() && self.level() == 0;
        conflict
    }

    pub fn back_to_level(&mut self, level: usize) {
        if let Some(&start) = self.level_starts.get(level) {
            self.level_starts.truncate(level);
            self.shorten_trail(start);
        }
    }

    /// Undoes the end of the current level.
    pub(crate) fn shorten_trail(&mut self, len: usize) {
        self.trail.drain(len..).for_each(|lit| self.is_true[lit.index()] = false);
        self.propagated = len;
    }

    /// Adds a clause whose first two literals are open or the last to have become false.
    /// Returns the reason that it gives for the first. A unit takes effect at the next restart.
    pub(crate) fn attach(&mut self, clause: &[Lit], last_used: Option<u64>) -> Reason {
        match *clause {
            [] => self.is_refuted = true,
            [fact] => self.facts.push(fact),
            [a, b] => {
                self.binaries[a.index()].push(b);
                self.binaries[b.index()].push(a);
                return Reason::Binary(b);
            }
            [a, b, ..] => {
                let id = self.free_slots.pop().unwrap_or_else(|| {
                    self.clauses.push(Stored::default());
                    self.clauses.len() as u32 - 1
                });
                self.clauses[id as usize] = Stored { lits: clause.to_vec(), last_used };
                self.watches[a.index()].push(Watch { clause: id, blocker: b });
                self.watches[b.index()].push(Watch { clause: id, blocker: a });
                return Reason::Long(id);
            }
        }
        Reason::Fact
    }

    /// Removes the long clause in this slot and returns it. At first, long clauses fill the slots
    /// in the order of the formula.
    pub(crate) fn detach(&mut self, id: u32) -> Clause {
        let lits = std::mem::take(&mut self.clauses[id as usize]).lits;
        for lit in &lits[..2] {
            self.ticks += 10 + self.watches[lit.index()].len() as Ticks;
            self.watches[lit.index()].retain(|watch| watch.clause != id);
        }
        self.free_slots.push(id);
        lits
    }

    fn open_level(&mut self) {
        self.level_starts.push(self.trail.len());
    }

    #[inline]
    fn assign(&mut self, lit: Lit, reason: Reason) {
        self.is_true[lit.index()] = true;
        self.levels[lit.var()] = if reason == Reason::Fact { 0 } else { self.level() as u32 };
        self.reasons[lit.var()] = reason;
        self.trail.push(lit);
    }

    fn propagate(&mut self) -> Option<Conflict> {
        while let Some(&lit) = self.trail.get(self.propagated) {
            self.propagated += 1;
            let conflict = self.visit_binaries(!lit).or_else(|| self.visit_watches(!lit));
            if conflict.is_some() {
                return conflict;
            }
        }
        None
    }

    #[inline]
    fn visit_binaries(&mut self, falsified: Lit) -> Option<Conflict> {
        let (level, reason) = (self.level() as u32, Reason::Binary(falsified));
        let others = &self.binaries[falsified.index()];
        self.ticks += 15 + others.len() as Ticks;
        for &other in others {
            if !self.is_true[other.index()] {
                if self.is_true[(!other).index()] {
                    return Some(Conflict(other, reason));
                }
                self.is_true[other.index()] = true;
                (self.levels[other.var()], self.reasons[other.var()]) = (level, reason);
                self.trail.push(other);
            }
        }
        None
    }

    #[inline]
    fn visit_watches(&mut self, falsified: Lit) -> Option<Conflict> {
        if self.watches[falsified.index()].is_empty() {
            return None;
        }
        let mut watches = std::mem::take(&mut self.watches[falsified.index()]);
        self.ticks += 2 * watches.len() as Ticks;
        let (mut at, mut conflict) = (0, None);
        while let Some(watch) = watches.get_mut(at).filter(|_| conflict.is_none()) {
            at += 1;
            if self.is_true(watch.blocker) {
                continue;
            }
            self.ticks += 14;
            let lits = &mut self.clauses[watch.clause as usize].lits[..];
            let other = if lits[0] == falsified { lits[1] } else { lits[0] };
            watch.blocker = other;
            if self.is_true[other.index()] {
                continue;
            }
            (lits[0], lits[1]) = (other, falsified);
            if let Some(place) = (2..lits.len()).find(|&at| !self.is_true[(!lits[at]).index()]) {
                lits.swap(1, place);
                at -= 1;
                self.watches[lits[1].index()].push(watches.swap_remove(at));
            } else if self.is_true(!other) {
                conflict = Some(Conflict(other, Reason::Long(watch.clause)));
            } else {
                self.assign(other, Reason::Long(watch.clause));
            }
        }
        self.watches[falsified.index()] = watches;
        conflict
    }
}
