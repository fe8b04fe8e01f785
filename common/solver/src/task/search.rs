//! Leases that search under the shared heuristic.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use aogrid_inference::Ticks;
use aogrid_model::{Cost, State};
use aogrid_search::afresh::{self, Effort};
use aogrid_search::lds::Lds;
use aogrid_search::{Finding, NodeId, NodeSearch, Space};

use super::Context;
use crate::heuristic::Heuristic;
use crate::workspace::LoadedEpoch;
use crate::{Algorithm, Epoch, Lessons, News, Outcome};

/// How often a search looks at its signals.
pub(super) const POLL_TICKS: Ticks = 200_000;
/// Reports come at doubling intervals, up to this.
const LONGEST_SILENCE: Ticks = 50_000_000;
/// A search does at least this part of its allowance before it agrees to split, so that pieces
/// are not handed around faster than they are worked on.
const SHARE_BEFORE_SPLIT: Ticks = 256;

/// A dynamic heuristic takes at most one part in this many of the allowance.
const OWN_HEURISTIC_SHARE: Ticks = 16;

pub(super) fn without_heuristic(loaded: &LoadedEpoch) -> Outcome {
    if loaded.retired.load(Relaxed) { Outcome::Done } else { Outcome::OutOfMemory }
}

impl Context<'_> {
    /// Offers an assignment that a search of this space has found.
    pub(super) fn offer_found(&mut self, epoch: &Epoch, space: &Space, mut states: Vec<State>) {
        if space.is_relaxed() {
            space.complete(&mut states);
            self.offer_guess(epoch.lift(states));
        } else {
            let cost = space.cost_of(0..states.len(), &states);
            self.offer(epoch.lift(states), cost);
        }
    }

    pub(super) fn probe(&mut self, loaded: &LoadedEpoch, effort: Ticks) -> Outcome {
        let workspace = &self.task.workspace;
        let Some(heuristic) =
            workspace.heuristic(loaded, effort, self.cutoff, &mut self.outbox.usage)
        else {
            return without_heuristic(loaded);
        };
        self.send(News::Bound(heuristic.space.bound()));
        let most_discrepancies = match self.job.options.algorithm {
            Algorithm::Elimination | Algorithm::BeBf => 0,
            Algorithm::Lds => usize::MAX,
            _ => 2,
        };
        let mut search = Lds::new(&heuristic.space, self.cutoff);
        for discrepancies in 0..=most_discrepancies {
            let started = Instant::now();
            let complete = search.pass(discrepancies, &mut self.meter);
            self.count_nodes(std::mem::take(&mut search.nodes), started);
            if let Some(best) = search.best.take() {
                self.offer_found(&loaded.epoch, &heuristic.space, best);
            }
            if complete && !heuristic.space.is_relaxed() {
                self.send(News::Bound(Cost::INFINITY));
            }
            if complete || self.meter.exhausted() {
                break;
            }
        }
        if self.cutoff == Cost::INFINITY && self.job.options.algorithm.is_best_first() {
            self.find_any_answer(loaded, &heuristic, effort);
        }
        Outcome::Probed { at_limit: heuristic.at_limit }
    }

    /// Searches depth first until there is an answer to stop with.
    fn find_any_answer(&mut self, loaded: &LoadedEpoch, heuristic: &Heuristic, ticks: Ticks) {
        let (root, site) = (loaded.epoch.ordered.root(), &self.task.workspace.site);
        let mut search =
            Algorithm::Braobb.search(heuristic, &root, self.cutoff, &self.job.options, site);
        self.meter.extend_to(ticks);
        while !search.is_finished()
            && !self.meter.exhausted()
            && search.bounds().1 == Cost::INFINITY
        {
            search.run(POLL_TICKS, &mut self.meter);
        }
        if let Some(states) = search.solution(&mut self.meter) {
            self.offer_found(&loaded.epoch, &heuristic.space, states);
        }
    }

    pub(super) fn solve_node(
        &mut self,
        loaded: &LoadedEpoch,
        effort: Ticks,
        node: &NodeId,
        budget: Cost,
        hands_back: bool,
        lesson_nodes: u64,
    ) -> Outcome {
        let (workspace, signals) = (&self.task.workspace, &self.task.signals);
        let Some(heuristic) =
            workspace.heuristic(loaded, effort, self.cutoff, &mut self.outbox.usage)
        else {
            return without_heuristic(loaded);
        };
        let options = &self.job.options;
        let mut search =
            options.algorithm.search(&heuristic, node, budget, options, &workspace.site);
        let (search, space) = (&mut *search, &heuristic.space);
        if space.is_relaxed() {
            return self.bound_node(loaded, space, search, node);
        }
        // A subproblem is hard once it has taken as long as a heuristic of its own would.
        let mut hard_from = (options.dynamic_heuristic && *node != loaded.epoch.ordered.root())
            .then(|| self.own_heuristic_ticks());
        self.meter.spend(30 * loaded.epoch.ordered.network.variables() as Ticks);
        let (mut budget, mut next_report, mut counted) = (budget, 0, 0);
        heuristic.cache.note_lessons_from(lesson_nodes);
        let splits = loop {
            budget = budget.min(signals.budget());
            search.tighten(budget);
            let started = Instant::now();
            search.run(POLL_TICKS, &mut self.meter);
            self.count_nodes(
                search.nodes() - std::mem::replace(&mut counted, search.nodes()),
                started,
            );
            self.pace();
            self.teach(&heuristic);
            if self.meter.stopped() {
                return Outcome::Done;
            } else if search.is_finished() {
                break false;
            } else if signals.split.load(Relaxed)
                && self.meter.spent() >= self.task.lease.allowance / SHARE_BEFORE_SPLIT
            {
                break true;
            } else if self.meter.exhausted() || workspace.wants_heuristic_back() {
                break hands_back;
            } else if hard_from.take_if(|ticks| self.meter.spent() >= *ticks).is_some() {
                match self.solve_afresh(space, node, budget) {
                    Some((finding, true)) => return Outcome::Closed(finding),
                    Some((finding, false)) => self.send(News::Progress(finding)),
                    None => {}
                }
            } else if self.meter.spent() >= next_report {
                next_report = self.meter.spent() + self.meter.spent().min(LONGEST_SILENCE);
                let finding = self.finding(search, space, node, &mut budget);
                self.send(News::Progress(finding));
            }
        };

        search.leave_trace();
        let outcome = match search.is_finished() {
            true => Outcome::Closed(self.finding(search, space, node, &mut budget)),
            false if splits => {
                let mut findings = search.split(&mut self.meter);
                findings.iter_mut().for_each(|finding| space.price(finding));
                Outcome::Open(findings)
            }
            false => Outcome::Open(vec![self.finding(search, space, node, &mut budget)]),
        };
        // A stop may have cut short the tracing of a solution.
        if self.meter.stopped() { Outcome::Done } else { outcome }
    }

    /// While the sums are too wide, a search gives only a bound and a guess. It is charged its
    /// whole allowance, since more of it in this round would give no more.
    fn bound_node(
        &mut self,
        loaded: &LoadedEpoch,
        space: &Space,
        search: &mut dyn NodeSearch,
        node: &NodeId,
    ) -> Outcome {
        let started = Instant::now();
        self.meter.within(self.meter.left() / 4, |meter| {
            let is_wanted = || !self.task.workspace.wants_heuristic_back();
            while !search.is_finished() && !meter.exhausted() && is_wanted() {
                search.run(POLL_TICKS, meter);
            }
        });
        self.count_nodes(search.nodes(), started);
        if *node == space.ordered.root()
            && let Some(states) = search.solution(&mut self.meter)
        {
            self.offer_found(&loaded.epoch, space, states);
        }
        self.pace();
        self.meter.spend(self.meter.left());
        // That took no time.
        self.outbox.paced_ticks = self.meter.spent();
        Outcome::Open(vec![Finding::at_least(node.clone(), search.bounds().0)])
    }

    /// Workers have caches of their own, and would otherwise repeat each other's work.
    fn teach(&mut self, heuristic: &Heuristic) {
        if let Some(entries) = heuristic.cache.take_lessons() {
            let lessons = Lessons {
                epoch: heuristic.epoch,
                heuristic: heuristic.space.fingerprint(),
                entries,
            };
            self.send(News::Learned(Arc::new(lessons)));
        }
    }

    fn own_heuristic_ticks(&self) -> Ticks {
        (self.task.lease.allowance / OWN_HEURISTIC_SHARE)
            .min(self.task.workspace.site.memory.scratch / 2)
    }

    /// Dynamic mini-buckets. Returns what was found, and whether that closes the node.
    fn solve_afresh(
        &mut self,
        space: &Space,
        node: &NodeId,
        budget: Cost,
    ) -> Option<(Finding, bool)> {
        let (ordered, started) = (&space.ordered, Instant::now());
        let part = ordered.part(node.var, &ordered.assignment_at(node));
        let heuristic = self.own_heuristic_ticks();
        let effort = Effort { ordering: heuristic / 2, heuristic, search: self.meter.left() / 2 };
        let attempt = afresh::solve(part, budget, effort, &mut self.rng, &mut self.meter)?;
        self.count_nodes(attempt.nodes, started);
        let solution = attempt.solution.map(|(_, mut states)| {
            states.resize(ordered.subtree(node.var).len(), 0);
            let vars = states.iter_mut().zip(ordered.subtree(node.var));
            vars.filter(|(_, var)| ordered.is_summed(*var)).for_each(|(state, _)| *state = 0);
            states
        });
        let mut finding = Finding { solution, ..Finding::at_least(node.clone(), attempt.lower) };
        space.price(&mut finding);
        Some((finding, attempt.finished))
    }

    /// What the search knows of its node. A solution within `budget` becomes the new budget.
    fn finding(
        &mut self,
        search: &mut dyn NodeSearch,
        space: &Space,
        node: &NodeId,
        budget: &mut Cost,
    ) -> Finding {
        let (lower, upper) = search.bounds();
        let solution = (upper < *budget).then(|| search.solution(&mut self.meter)).flatten();
        if solution.is_some() {
            *budget = upper;
        }
        let mut finding = Finding { solution, ..Finding::at_least(node.clone(), lower) };
        space.price(&mut finding);
        finding
    }
}
