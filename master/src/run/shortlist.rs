//! The best distinct assignments of a job so far.
//!
//! Where variables are summed, an assignment is ranked by the cost that it is sure not to exceed.
//! It is *unscored* until its sum has been done exactly in the original model.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use aogrid_inference::Ticks;
use aogrid_model::{Cost, Solution, State, cost_to_log10};
use aogrid_solver::{Job, Valued};

/// An assignment, with its summed variables at zero.
type Key = Arc<Vec<State>>;

#[derive(PartialEq)]
struct Entry(Cost, Key);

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

struct Unscored {
    floor: Cost,
    /// With likely states for the summed variables.
    states: Arc<Vec<State>>,
    /// The most work that valuing it has been given.
    tried: Ticks,
}

pub struct Shortlist {
    wanted: usize,
    summed: Vec<bool>,
    entries: BTreeSet<Entry>,
    /// The cost of each entry.
    costs: BTreeMap<Key, Cost>,
    unscored: BTreeMap<Key, Unscored>,
}

impl Shortlist {
    pub fn new(job: &Job) -> Self {
        let (entries, costs, unscored) = Default::default();
        Self { wanted: job.options.best.max(1), summed: job.summed(), entries, costs, unscored }
    }

    pub fn best(&self) -> Option<(Cost, &Arc<Vec<State>>)> {
        let Entry(cost, key) = self.entries.first()?;
        Some((*cost, self.unscored.get(key).map_or(key, |unscored| &unscored.states)))
    }

    /// The cost of the last place, which is infinite while that is empty.
    pub fn last_cost(&self) -> Cost {
        let last = self.entries.last().filter(|_| self.entries.len() == self.wanted);
        last.map_or(Cost::INFINITY, |last| last.0)
    }

    /// Fails if it contradicts what was known of the same assignment.
    pub fn offer(&mut self, valued: Valued) -> Result<(), String> {
        let Valued { states, mut cost, mut floor, rescored } = valued;
        let kept = |(&state, &summed): (&State, &bool)| if summed { 0 } else { state };
        let key: Key = Arc::new(states.iter().zip(&self.summed).map(kept).collect());
        let mut tried = 0;
        if let Some(&before) = self.costs.get(&key) {
            let known_floor = self.unscored.get(&key).map_or(before, |known| known.floor);
            if known_floor.max(floor) - before.min(cost) > 1e-7 + 1e-11 * before.abs() {
                return Err(format!("an assignment was claimed at {before}, but scores {cost}"));
            }
            let Some(known) = self.unscored.remove(&key) else { return Ok(()) };
            self.entries.remove(&Entry(before, key.clone()));
            if !rescored {
                (cost, floor, tried) = (cost.min(before), floor.max(known.floor), known.tried);
            }
        } else if cost >= self.last_cost() {
            return Ok(());
        }
        if !rescored {
            self.unscored.insert(key.clone(), Unscored { floor, states: Arc::new(states), tried });
        }
        self.costs.insert(key.clone(), cost);
        self.entries.insert(Entry(cost, key));
        if self.entries.len() > self.wanted
            && let Some(Entry(_, dropped)) = self.entries.pop_last()
        {
            self.costs.remove(&dropped);
            self.unscored.remove(&dropped);
        }
        Ok(())
    }

    /// The least work that any unscored assignment has been given.
    pub fn least_tried(&self) -> Option<Ticks> {
        self.unscored.values().map(|unscored| unscored.tried).min()
    }

    /// Up to `most` unscored assignments that have been given less than `ticks`, and now get that.
    pub fn take_unscored(&mut self, ticks: Ticks, most: usize) -> Vec<Arc<Vec<State>>> {
        let due = self.unscored.values_mut().filter(|unscored| unscored.tried < ticks).take(most);
        let take = |unscored: &mut Unscored| {
            unscored.tried = ticks;
            unscored.states.clone()
        };
        due.map(take).collect()
    }

    pub fn is_scored(&self) -> bool {
        self.unscored.is_empty()
    }

    pub fn solutions(&self) -> impl Iterator<Item = Solution> {
        self.entries.iter().map(|Entry(cost, key)| {
            let is_exact = self.unscored.get(key).is_none_or(|unscored| unscored.floor >= *cost);
            let states = key.iter().zip(&self.summed);
            Solution {
                log10: is_exact.then(|| cost_to_log10(*cost)),
                lower_log10: cost_to_log10(*cost),
                assignment: states.map(|(&state, summed)| (!summed).then_some(state)).collect(),
            }
        })
    }
}
