//! The best distinct assignments of a job so far.
//!
//! Where variables are summed, an assignment holds its place by the cost that it is sure not to
//! exceed. It is *unscored* until its sum has been done exactly in the original model. If the sums
//! are too wide for that, a few *rivals* with good estimates are kept too, and may be shown first.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use aogrid_inference::Ticks;
use aogrid_model::{Cost, Legend, Solution, State};
use aogrid_solver::{Job, Valued};
use serde::{Deserialize, Serialize};

/// Each takes as much work as a listed assignment.
const MOST_RIVALS: usize = 2;
/// The answer is worth its certain bound, or else samples put the chance that it is not below this.
const RIVAL_RISK: f64 = 1e-9;

/// An assignment, with its summed variables at zero.
type Key = Arc<Vec<State>>;

#[derive(PartialEq, Serialize, Deserialize)]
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

#[derive(Serialize, Deserialize)]
struct Unscored {
    valued: Valued,
    /// The most work that valuing it has been given.
    tried: Ticks,
}

#[derive(Serialize, Deserialize)]
pub struct Shortlist {
    wanted: usize,
    summed: Vec<bool>,
    level: f64,
    /// Nothing that costs this much is kept.
    ceiling: Cost,
    entries: BTreeSet<Entry>,
    /// The cost of each entry.
    costs: BTreeMap<Key, Cost>,
    unscored: BTreeMap<Key, Unscored>,
    rivals: BTreeMap<Key, Unscored>,
}

impl Shortlist {
    pub fn new(job: &Job) -> Self {
        let (entries, costs, unscored, rivals) = Default::default();
        let (wanted, level) = (job.options.best.max(1), job.options.confidence_level());
        Self {
            wanted,
            summed: job.summed(),
            level,
            ceiling: job.legend.ceiling(),
            entries,
            costs,
            unscored,
            rivals,
        }
    }

    pub fn best_cost(&self) -> Cost {
        self.entries.first().map_or(Cost::INFINITY, |best| best.0)
    }

    /// The assignment that seems best, with likely states for its summed variables if any are known.
    pub fn likeliest(&self) -> Option<Key> {
        let Entry(_, key) = self.entries.first()?;
        let Some(own) = self.unscored.get(key) else { return Some(key.clone()) };
        let all = [own].into_iter().chain(self.rivals.values()).map(|unscored| &unscored.valued);
        let best = all.min_by(|a, b| a.estimate().total_cmp(&b.estimate()))?;
        Some(Arc::new(best.states.clone()))
    }

    /// The cost of the last place, which is the ceiling while that is empty.
    pub fn last_cost(&self) -> Cost {
        let last = self.entries.last().filter(|_| self.entries.len() == self.wanted);
        last.map_or(self.ceiling, |last| last.0)
    }

    /// Fails if it contradicts what was known of the same assignment.
    pub fn offer(&mut self, mut valued: Valued) -> Result<(), String> {
        let kept = |(&state, &summed): (&State, &bool)| if summed { 0 } else { state };
        let key: Key = Arc::new(valued.states.iter().zip(&self.summed).map(kept).collect());
        let known = self.unscored.remove(&key).or_else(|| self.rivals.remove(&key));
        let tried = known.as_ref().map_or(0, |known| known.tried);
        if let Some(known) = known {
            valued = known.valued.updated_by(valued)?;
        } else if let Some(&cost) = self.costs.get(&key) {
            return Valued::at(Vec::new(), cost).updated_by(valued).map(drop);
        }
        if let Some(before) = self.costs.remove(&key) {
            self.entries.remove(&Entry(before, key.clone()));
        }
        if valued.cost >= self.last_cost() {
            self.keep_rival(key, Unscored { valued, tried });
            return Ok(());
        }
        self.costs.insert(key.clone(), valued.cost);
        self.entries.insert(Entry(valued.cost, key.clone()));
        if !valued.rescored {
            self.unscored.insert(key, Unscored { valued, tried });
        }
        if self.entries.len() > self.wanted
            && let Some(Entry(_, dropped)) = self.entries.pop_last()
        {
            self.costs.remove(&dropped);
            if let Some(unscored) = self.unscored.remove(&dropped) {
                self.keep_rival(dropped, unscored);
            }
        }
        Ok(())
    }

    fn estimate_of(&self, Entry(cost, key): &Entry) -> Cost {
        self.unscored.get(key).map_or(*cost, |unscored| unscored.valued.estimate())
    }

    fn keep_rival(&mut self, key: Key, unscored: Unscored) {
        self.rivals.insert(key, unscored);
        let to_beat = self.entries.last().map_or(Cost::NEG_INFINITY, |last| self.estimate_of(last));
        let mut rivals: Vec<_> = std::mem::take(&mut self.rivals).into_iter().collect();
        rivals.retain(|(_, rival)| {
            rival.valued.samples.is_some() && rival.valued.estimate() < to_beat
        });
        rivals.sort_by(|a, b| a.1.valued.estimate().total_cmp(&b.1.valued.estimate()));
        self.rivals.extend(rivals.into_iter().take(MOST_RIVALS));
    }

    /// Once the best are proved, estimates have nothing to add.
    pub fn drop_rivals(&mut self) {
        self.rivals.clear();
    }

    /// The least work that any unscored assignment has been given.
    pub fn least_tried(&self) -> Option<Ticks> {
        self.unscored.values().map(|unscored| unscored.tried).min()
    }

    /// Up to `most` unscored assignments that have been given less than `ticks`, and now get that.
    pub fn take_unscored(&mut self, ticks: Ticks, most: usize) -> Vec<Vec<State>> {
        let all = self.rivals.values_mut().chain(self.unscored.values_mut());
        let take = |unscored: &mut Unscored| {
            unscored.tried = ticks;
            unscored.valued.states.clone()
        };
        all.filter(|unscored| unscored.tried < ticks).take(most).map(take).collect()
    }

    pub fn is_scored(&self) -> bool {
        self.unscored.is_empty()
    }

    /// In the order of their values or estimates.
    pub fn solutions(&self, legend: &Legend) -> Vec<Solution> {
        let listed =
            self.entries.iter().map(|Entry(cost, key)| (key, *cost, self.unscored.get(key)));
        let rivals = self.rivals.iter().map(|(key, rival)| (key, rival.valued.cost, Some(rival)));
        let known = listed.chain(rivals);
        let mut all: Vec<_> =
            known.map(|(key, cost, own)| (key, cost, own.map(|own| &own.valued))).collect();
        let estimate =
            |&(_, cost, own): &(_, Cost, Option<&Valued>)| own.map_or(cost, Valued::estimate);
        all.sort_by(|a, b| estimate(a).total_cmp(&estimate(b)));
        let is_sure = |&(_, cost, own): &(_, Cost, Option<&Valued>)| {
            cost.min(own.map_or(cost, |own| own.interval(RIVAL_RISK).most)) <= self.best_cost()
        };
        if let Some(first) = all.iter().position(is_sure) {
            all[..=first].rotate_right(1);
        }
        let solution = |(key, cost, own): (&Key, Cost, Option<&Valued>)| {
            let (inexact, states) = (
                own.filter(|own| own.floor < cost),
                key.iter().zip(&self.summed).take(key.len() - legend.auxiliary),
            );
            let confidence = |own: &Valued| {
                let error = own.samples.as_ref()?.0.relative_error()?;
                Some(own.interval(1.0 - self.level).report(own.estimate(), error, self.level))
            };
            Solution {
                log10: legend.log10(cost).filter(|_| inexact.is_none()),
                lower_log10: legend.log10(cost),
                cost: legend.whole_cost(cost),
                confidence: inexact.and_then(confidence),
                assignment: states.map(|(&state, summed)| (!summed).then_some(state)).collect(),
            }
        };
        all.into_iter().filter(|one| one.1.is_finite()).take(self.wanted).map(solution).collect()
    }
}
