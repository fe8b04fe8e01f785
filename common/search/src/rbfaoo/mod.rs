//! Recursive best-first AND/OR search with overestimation (RBFAOO): best-first in the memory of
//! the cache. On several threads, which share the cache and steer by virtual values, it is SPRBFAOO.

mod crowd;
mod walker;
mod weighted;

pub use weighted::WeightedRbfaoo;

use aogrid_inference::kernel::Threads;
use aogrid_inference::{Meter, Ticks};
use aogrid_model::{Cost, State};

use crate::cache::Entry;
use crate::{Finding, NodeSearch, Subproblem};
use crowd::Crowd;
use walker::{Settings, Terrain, Value, Walker, walk};

/// Threads meet between slices, so theirs are this many times longer than asked.
const TEAM_SLICES: Ticks = 16;
/// ζ, in units of δ.
const CROWDING: Cost = 4.0;

/// A best-first [`NodeSearch`]. It has no solution until it has the best.
pub struct Rbfaoo<'a> {
    subproblem: Subproblem<'a>,
    overestimation: Cost,
    walkers: Vec<Walker>,
    team: Option<(&'a Threads, Crowd)>,
}

/// It follows the gap that the search has to close.
fn default_overestimation(subproblem: &Subproblem) -> Cost {
    if subproblem.limit.is_finite() { (subproblem.limit / 4.0).max(1e-3) } else { 1.0 }
}

impl<'a> Rbfaoo<'a> {
    /// `overestimation` is δ.
    pub fn new(
        subproblem: Subproblem<'a>,
        overestimation: Option<Cost>,
        threads: Option<&'a Threads>,
    ) -> Self {
        let overestimation = overestimation.unwrap_or_else(|| default_overestimation(&subproblem));
        let threads = threads.filter(|threads| threads.count() > 1);
        let walker = |_| {
            let mut walker = Walker::new(subproblem.space, subproblem.assignment.clone());
            walker.start(subproblem.top, subproblem.limit);
            walker
        };
        let walkers = (0..threads.map_or(1, Threads::count)).map(walker).collect();
        let team = threads.map(|threads| (threads, Crowd::new(CROWDING * overestimation)));
        Self { subproblem, overestimation, walkers, team }
    }

    fn terrain(&self) -> Terrain<'_> {
        let Subproblem { space, cache, .. } = self.subproblem;
        let settings = Settings {
            overestimation: self.overestimation,
            weight: 1.0,
            crowd: self.team.as_ref().map(|team| &team.1),
        };
        Terrain { space, cache, settings, least_arcs: &[] }
    }

    /// From whichever thread has finished.
    fn result(&self) -> Option<Value> {
        self.walkers.iter().find_map(Walker::result)
    }
}

impl NodeSearch for Rbfaoo<'_> {
    fn run(&mut self, ticks: Ticks, meter: &mut Meter) {
        let mut walkers = std::mem::take(&mut self.walkers);
        let terrain = self.terrain();
        meter.spend(match &self.team {
            Some((threads, _)) => {
                threads.longest(&mut walkers, |walker| walk(walker, terrain, TEAM_SLICES * ticks))
            }
            None => walk(&mut walkers[0], terrain, ticks),
        });
        self.walkers = walkers;
    }

    fn tighten(&mut self, budget: Cost) {
        self.subproblem.tighten(budget);
        self.walkers.iter_mut().for_each(|walker| walker.tighten(self.subproblem.limit));
    }

    fn is_finished(&self) -> bool {
        self.result().is_some()
    }

    fn bounds(&mut self) -> (Cost, Cost) {
        let tops = self.walkers.iter().filter_map(|walker| walker.bounds(self.terrain()).last());
        let lower = tops.fold(0.0, |lower: Cost, (bound, ..)| lower.max(bound));
        let Value { excess, solved } =
            self.result().unwrap_or(Value { excess: lower, solved: false });
        let cost = self.subproblem.base + excess;
        (cost, if solved { cost } else { Cost::INFINITY })
    }

    fn solution(&mut self, meter: &mut Meter) -> Option<Vec<State>> {
        self.subproblem.trace(self.result().filter(|value| value.solved)?.excess, meter)
    }

    fn leave_trace(&mut self) {
        for (excess, key, nodes) in
            self.walkers.iter().flat_map(|walker| walker.bounds(self.terrain()))
        {
            key.into_iter().for_each(|key| {
                self.subproblem.cache.put(key, Entry { excess, best: None }, nodes)
            });
        }
    }

    fn split(&mut self, meter: &mut Meter) -> Vec<Finding> {
        let (lower, _) = self.bounds();
        self.subproblem.split_by_cache(lower, None, meter)
    }

    fn nodes(&self) -> u64 {
        self.walkers.iter().map(|walker| walker.nodes).sum()
    }
}
