//! Leasing the tips of the frontier.

use aogrid_inference::Ticks;
use aogrid_model::Cost;
use aogrid_search::Finding;
use aogrid_solver::{FrontierPolicy, Instruction, LeaseId, Work};
use serde::{Deserialize, Serialize};

use super::{Ending, Held, Offer, Purpose, Run};
use crate::frontier::{Features, Frontier, NodeIndex, largest_first};
use crate::{Command, WorkerId};

/// A worker looks for a tip of its own among this many of the largest.
const TIPS_CONSIDERED: usize = 64;
const CORES_FED_BY_A_SPLIT: usize = 4;
const LEAST_LESSON_NODES: u64 = 256;

/// A tip that is leased.
#[derive(Serialize, Deserialize)]
pub struct Search {
    pub node: NodeIndex,
    pub budget: Cost,
    pub allowance: Ticks,
    pub spent: Ticks,
    pub features: Features,
    asked_to_split: bool,
}

/// Every worker gets every lesson. So that the master's traffic stays the same, a lesson must save
/// more in a larger cluster.
fn lesson_nodes(Offer { cores, workers, .. }: Offer) -> u64 {
    if workers > 1 { LEAST_LESSON_NODES.max((2 * cores * (workers - 1)) as u64) } else { 0 }
}

impl Run {
    /// Moves the search to the latest epoch, if that gains more than it throws away.
    pub(super) fn begin_search(&mut self, offer: Offer, out: &mut Vec<Command>) {
        self.searching = true;
        let Some(latest) = self.latest.clone() else {
            return self.ending = Some(Ending::Failed("planning gave no epoch".into()));
        };
        if let Some(frontier) = &self.frontier {
            // While the heuristic grows it is rebuilt every round, and little else is lost.
            let current = &frontier.epoch;
            if latest.id == current.id
                || (self.heuristic_at_limit && !latest.is_much_better_than(current))
            {
                return;
            }
        }

        if self.frontier.as_ref().is_some_and(Frontier::has_changed) {
            self.revise(out);
        }
        self.cancel_all(|purpose| matches!(purpose, Purpose::Search(_)), out);
        // The subproblems of a lost worker are redone as part of the new frontier.
        self.record.stats.reassigned += std::mem::take(&mut self.orphans).len() as u64;
        self.begun_by.clear();
        self.diary.outlook.closed = 0;
        self.workers.values_mut().for_each(|presence| presence.probed_in = 0);
        self.record.adopt(&latest);
        let policy = match self.job.options.frontier {
            // Only a conditioned subproblem gains from a heuristic of its own.
            FrontierPolicy::OnDemand if self.job.options.dynamic_heuristic => FrontierPolicy::Auto,
            policy => policy,
        };
        let mut frontier = Frontier::new(latest, self.job.clone());
        frontier.time_left = self.time_left(offer.now);
        if self.job.options.algorithm.searches_nodes()
            && let Err(reason) = frontier.split_centrally(policy, offer.cores, self.record.cutoff())
        {
            self.ending = Some(Ending::Failed(reason));
        }
        self.frontier = Some(frontier);
        self.retire_old_epochs(out);
        self.revise(out);
        self.announce(offer.now, out);
    }

    /// A large tip that nobody holds. One that came of this worker's own search is best, since
    /// its cache knows that part of the graph.
    fn next_node(&self, worker: WorkerId) -> Option<NodeIndex> {
        let open = self.frontier.iter().flat_map(Frontier::open);
        let free = open.filter(|node| !self.leased.contains(node));
        let mut best = None;
        for node in free.take(TIPS_CONSIDERED) {
            match self.begun_by.get(&node) {
                Some(&by) if by != worker => best = best.or(Some(node)),
                _ => return Some(node),
            }
        }
        best
    }

    /// Returns whether there was a tip for the core.
    pub(super) fn search(&mut self, offer: Offer, out: &mut Vec<Command>) -> bool {
        let searches_there =
            |held: &Held| held.worker == offer.worker && matches!(held.purpose, Purpose::Search(_));
        if self.job.options.algorithm.takes_whole_worker()
            && self.leases.values().any(searches_there)
        {
            return false;
        }
        let mut node = self.next_node(offer.worker);
        if node.is_none() && self.frontier.as_ref().is_some_and(Frontier::has_grown) {
            self.revise(out);
            self.announce(offer.now, out);
            node = self.next_node(offer.worker);
        }
        let splits =
            matches!(self.job.options.frontier, FrontierPolicy::OnDemand | FrontierPolicy::Auto)
                && self.frontier.as_ref().is_some_and(Frontier::can_grow);
        let node = node.filter(|_| !self.record.is_proved());
        let Some((node, frontier)) = node.zip(self.frontier.as_ref()) else {
            if splits {
                self.ask_for_splits(out);
            }
            return false;
        };
        let budget = frontier.budget(node).expect("an open tip has a budget");
        let hands_back = splits && self.strategy.keeps_progress();
        let work = Work::Node {
            heuristic: self.strategy.heuristic(),
            node: frontier.id(node).clone(),
            budget,
            hands_back,
            lesson_nodes: lesson_nodes(offer),
        };
        let (features, allowance) =
            (frontier.features(node), self.strategy.lend_search(hands_back));
        self.leased.insert(node);
        self.record.stats.reassigned += u64::from(self.orphans.remove(&node));
        let search = Search { node, budget, allowance, spent: 0, features, asked_to_split: false };
        self.send(work, allowance, Purpose::Search(search), offer, out);
        true
    }

    /// Asks the largest running subproblems to hand back work for the idle cores.
    fn ask_for_splits(&mut self, out: &mut Vec<Command>) {
        let Some(frontier) = &self.frontier else { return };
        let wanted = (self.strategy.cores() - self.leases.len()).div_ceil(CORES_FED_BY_A_SPLIT);
        let (mut asked, mut others) = (0, Vec::new());
        for (&lease, held) in &mut self.leases {
            match &mut held.purpose {
                Purpose::Search(search) if search.asked_to_split => asked += 1,
                Purpose::Search(search) => others.push((lease, held.worker, search)),
                Purpose::Prepare(_) => {}
            }
        }
        if asked >= wanted {
            return;
        }
        // One that has outlasted its estimate is likely to take as long again.
        let size = |search: &Search| {
            frontier.log2_ticks(&search.features).max((search.spent as f64).log2())
        };
        others.sort_by_cached_key(|(.., search)| largest_first(size(search)));
        for (lease, worker, search) in others.into_iter().take(wanted - asked) {
            search.asked_to_split = true;
            out.push(Command::Instruct(worker, Instruction::Split(lease)));
        }
    }

    pub(super) fn close_subproblem(
        &mut self,
        search: &Search,
        worker: WorkerId,
        finding: Finding,
    ) -> Result<(), String> {
        let Some(frontier) = &mut self.frontier else { return Ok(()) };
        self.begun_by.remove(&search.node);
        self.workers.entry(worker).and_modify(|presence| presence.has_closed_one = true);
        self.diary.add_subproblem(Some(frontier.ticks(&search.features)), search.spent as f64);
        self.diary.outlook.closed += 1;
        frontier.learn(&search.features, search.spent, true);
        frontier.close(search.node, search.budget, finding)
    }

    /// Takes in a subproblem that comes back unfinished, whole or in pieces.
    pub(super) fn reopen_subproblem(
        &mut self,
        search: &Search,
        worker: WorkerId,
        findings: Vec<Finding>,
    ) -> Result<(), String> {
        let Some(frontier) = &mut self.frontier else { return Ok(()) };
        self.record.stats.splits += u64::from(findings.len() > 1);
        frontier.learn(&search.features, search.spent, false);
        for finding in findings {
            let node = frontier.place_of(&finding.node);
            self.begun_by.extend(node.map(|node| (node, worker)));
            frontier.apply(finding)?;
        }
        Ok(())
    }

    /// Brings the frontier up to date, and with it the bounds and the running subproblems.
    pub(super) fn revise(&mut self, out: &mut Vec<Command>) {
        let Some(mut frontier) = self.frontier.take() else { return };
        frontier.revise(self.record.cutoff());
        if let Some(valued) = frontier.solution(self.record.cutoff()) {
            self.consider(valued);
            frontier.revise(self.record.cutoff());
        }
        self.static_lower = self.static_lower.max(frontier.lower());
        self.record.raise_lower(frontier.lower());

        let mut pointless = Vec::new();
        for (&lease, held) in &mut self.leases {
            if let Purpose::Search(Search { node, budget, .. }) = &mut held.purpose {
                match frontier.budget(*node) {
                    None if held.runs_to_end => {}
                    None => pointless.push(lease),
                    Some(tighter) if tighter < *budget - 1e-9 => {
                        *budget = tighter;
                        out.push(Command::Instruct(
                            held.worker,
                            Instruction::Tighten(lease, tighter),
                        ));
                    }
                    Some(_) => {}
                }
            }
        }
        pointless.into_iter().for_each(|lease| self.cancel(lease, out));
        if self.leased.iter().all(|&node| frontier.budget(node).is_some())
            && let Some(places) = frontier.prune()
        {
            self.renumber(|node| places[node].filter(|&place| frontier.budget(place).is_some()));
        }
        self.frontier = Some(frontier);
    }

    /// `place` gives the new index of each tip that is still open.
    fn renumber(&mut self, place: impl Fn(NodeIndex) -> Option<NodeIndex>) {
        for held in self.leases.values_mut() {
            if let Purpose::Search(search) = &mut held.purpose {
                search.node = place(search.node).expect("a leased tip is open");
            }
        }
        self.leased = self.leased.iter().filter_map(|&node| place(node)).collect();
        self.orphans = self.orphans.iter().filter_map(|&node| place(node)).collect();
        self.begun_by =
            self.begun_by.iter().filter_map(|(&node, &by)| Some((place(node)?, by))).collect();
    }

    /// The log2 of the ticks that a leased subproblem should take.
    pub fn estimate(&self, lease: LeaseId) -> Option<f64> {
        let Purpose::Search(search) = &self.leases.get(&lease)?.purpose else { return None };
        Some(self.frontier.as_ref()?.log2_ticks(&search.features))
    }

    /// The master's own work on the frontier since the last call.
    pub fn take_work(&mut self) -> Ticks {
        self.frontier.as_mut().map_or(0, |frontier| std::mem::take(&mut frontier.work))
    }
}
