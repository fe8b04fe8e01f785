//! Leases that list the m best assignments, once the optimum is proved.

use std::collections::BinaryHeap;
use std::rc::Rc;
use std::time::Instant;

use aogrid_inference::{Ticks, argmin};
use aogrid_model::{Cost, State};
use aogrid_search::Space;
use aogrid_search::dynamic::Conditioned;
use aogrid_search::join_tree::JoinTreeSearch;
use aogrid_search::m_best::{Enumeration, Ranked, Ranking, SortedLists};

use super::Context;
use super::search::without_heuristic;
use crate::tolerance;
use crate::workspace::LoadedEpoch;
use crate::{Algorithm, Epoch, News, Outcome, Part, Start, Valued};

/// An assignment of the original model: one of the epoch, and where its lifting departs from the
/// cheapest state of an eliminated variable.
struct Lifting {
    states: Rc<Vec<State>>,
    /// The number of the choice, and the state taken, in order.
    departures: Vec<(usize, usize)>,
}

/// The assignments that are counted in the ranking, and not yet sent.
type Liftings = BinaryHeap<Ranked<Lifting>>;

fn plain((cost, states): (Cost, Vec<State>)) -> Ranked<Lifting> {
    Ranked(cost, Lifting { states: Rc::new(states), departures: Vec::new() })
}

impl Context<'_> {
    /// Lists this part of the space, which is divided by the first variable to differ from `best`.
    pub(super) fn list(
        &mut self,
        loaded: &LoadedEpoch,
        effort: Ticks,
        best: &Start,
        part: Part,
    ) -> Outcome {
        let (epoch, options, workspace) = (&*loaded.epoch, &self.job.options, &self.task.workspace);
        let mut ranking = Ranking::new(options.best, tolerance(&self.job.legend), self.cutoff);
        let Some(heuristic) =
            workspace.heuristic(loaded, effort, self.cutoff, &mut self.outbox.usage)
        else {
            return without_heuristic(loaded);
        };
        let is_inexact = !heuristic.space.partition().is_exact();
        if options.algorithm.eliminates() && is_inexact || heuristic.space.is_relaxed() {
            return Outcome::Probed { at_limit: heuristic.at_limit };
        } else if options.algorithm == Algorithm::Elimination {
            return self.list_by_elimination(epoch, &heuristic.space, ranking);
        }
        // Only a cutoff that leaves nothing to list can have deleted the optimum.
        let states = epoch.project(best).into_iter().zip(&epoch.ordered.network.summed);
        let states = states.map(|(state, &summed)| if summed { Some(0) } else { state });
        let Some(mut best) = states.collect::<Option<Vec<_>>>() else {
            return Outcome::Listed;
        };
        best.push(0);

        let solver = |node: &_, budget| {
            options.algorithm.search(&heuristic, node, budget, options, &workspace.site)
        };
        let mut regions =
            Enumeration::new(&heuristic.space, &solver, workspace.site.memory.scratch);
        let (mut liftings, started) = (Liftings::new(), Instant::now());
        let cost = heuristic.space.cost_of(0..best.len(), &best);
        if part.index == 0 && ranking.admit(cost) {
            liftings.push(plain((cost, best.clone())));
        }
        regions.branch(best, |var| var % part.count == part.index, &mut ranking, &mut self.meter);
        let outcome = loop {
            ranking.outer_cutoff = ranking.outer_cutoff.min(self.task.signals.budget());
            let lower = regions.lower(&ranking);
            self.send_liftings(epoch, &mut liftings, lower, &mut ranking);
            if self.meter.stopped() {
                break Outcome::Done;
            } else if lower == Cost::INFINITY {
                break Outcome::Listed;
            } else if self.meter.exhausted() || workspace.wants_heuristic_back() {
                break Outcome::Done;
            } else if regions.lower(&ranking) == lower {
                liftings.extend(regions.step(&mut ranking, &mut self.meter).map(plain));
            }
        };
        self.count_nodes(regions.nodes, started);
        outcome
    }

    pub(super) fn list_by_join_tree(&mut self, epoch: &Epoch) -> Outcome {
        let tree = match self.join_tree(epoch) {
            Ok(tree) => tree,
            Err(outcome) => return outcome,
        };
        let mut ranking =
            Ranking::new(self.job.options.best, tolerance(&self.job.legend), self.cutoff);
        let mut search = JoinTreeSearch::new(&tree, vec![Conditioned::EVERYTHING], self.cutoff);
        search.limit_memory(self.task.workspace.site.memory.scratch / 2);
        let mut liftings = Liftings::new();
        while search.lower() < ranking.cutoff() && !self.meter.exhausted() {
            let found = search.dive(&mut self.meter).filter(|(_, cost)| ranking.admit(*cost));
            liftings.extend(found.map(|(states, cost)| plain((cost, states))));
            self.send_liftings(epoch, &mut liftings, search.lower(), &mut ranking);
            search.tighten(ranking.cutoff());
        }
        self.send_liftings(epoch, &mut liftings, Cost::INFINITY, &mut ranking);
        let is_listed = search.lower() >= ranking.cutoff() && !self.meter.stopped();
        if is_listed { Outcome::Listed } else { Outcome::Done }
    }

    fn list_by_elimination(
        &mut self,
        epoch: &Epoch,
        space: &Space,
        mut ranking: Ranking,
    ) -> Outcome {
        let (mut lists, mut liftings) = (SortedLists::new(space), Liftings::new());
        for rank in 0.. {
            let next =
                lists.solution(rank, &mut self.meter).filter(|(cost, _)| ranking.admit(*cost));
            let cost = next.as_ref().map_or(Cost::INFINITY, |(cost, _)| *cost);
            liftings.extend(next.map(plain));
            self.send_liftings(epoch, &mut liftings, cost, &mut ranking);
            if cost == Cost::INFINITY || self.meter.stopped() {
                break;
            }
        }
        if self.meter.stopped() { Outcome::Done } else { Outcome::Listed }
    }

    /// Sends the liftings that cost up to `limit`. Each opens those that depart once more, later.
    fn send_liftings(
        &mut self,
        epoch: &Epoch,
        liftings: &mut Liftings,
        limit: Cost,
        ranking: &mut Ranking,
    ) {
        while liftings.peek().is_some_and(|next| next.0 <= limit) && !self.meter.stopped() {
            let Some(Ranked(cost, Lifting { states, departures })) =
                liftings.pop().filter(|next| ranking.matters(next.0, true))
            else {
                continue;
            };
            let (mut choice, mut ahead) = (0, &departures[..]);
            let assignment = epoch.lineage.lift_by(states.to_vec(), &mut |costs| {
                choice += 1;
                let cheapest = argmin(costs);
                if let [(at, state), rest @ ..] = ahead {
                    ahead = if *at == choice { rest } else { ahead };
                    return if *at == choice { *state } else { cheapest };
                }
                for state in (0..costs.len()).filter(|&state| state != cheapest) {
                    let cost = cost + costs[state] - costs[cheapest];
                    if ranking.admit(cost) {
                        let departures = [&departures[..], &[(choice, state)]].concat();
                        liftings.push(Ranked(cost, Lifting { states: states.clone(), departures }));
                    }
                }
                cheapest
            });
            self.send(News::Solution(Valued::at(assignment, cost)));
        }
    }
}
