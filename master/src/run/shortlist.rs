//! The best distinct assignments of a job so far.

use std::collections::BTreeSet;
use std::sync::Arc;

use aogrid_model::{Cost, Solution, State, cost_to_log10};

/// An assignment always scores the same, so equal entries are the same assignment.
#[derive(PartialEq)]
struct Entry(Cost, Arc<Vec<State>>);

impl Eq for Entry {}

impl Ord for Entry {
    fn cmp(&self, other: &Self) -> std::cmp::Ordering {
        self.0.total_cmp(&other.0).then_with(|| self.1.cmp(&other.1))
    }
}

impl PartialOrd for Entry {
    fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
        Some(self.cmp(other))
    }
}

pub struct Shortlist {
    wanted: usize,
    entries: BTreeSet<Entry>,
}

impl Shortlist {
    pub fn new(wanted: usize) -> Self {
        Self { wanted, entries: BTreeSet::new() }
    }

    pub fn best(&self) -> Option<(Cost, &Arc<Vec<State>>)> {
        self.entries.first().map(|Entry(cost, assignment)| (*cost, assignment))
    }

    /// The cost of the last place, which is infinite while that is empty.
    pub fn last_cost(&self) -> Cost {
        let last = self.entries.last().filter(|_| self.entries.len() == self.wanted);
        last.map_or(Cost::INFINITY, |last| last.0)
    }

    pub fn offer(&mut self, cost: Cost, assignment: Vec<State>) {
        if cost < self.last_cost() {
            self.entries.insert(Entry(cost, Arc::new(assignment)));
            if self.entries.len() > self.wanted {
                self.entries.pop_last();
            }
        }
    }

    pub fn solutions(&self) -> Vec<Solution> {
        let solution = |Entry(cost, states): &Entry| Solution {
            log10: Some(cost_to_log10(*cost)),
            lower_log10: cost_to_log10(*cost),
            assignment: states.iter().copied().map(Some).collect(),
        };
        self.entries.iter().map(solution).collect()
    }
}
