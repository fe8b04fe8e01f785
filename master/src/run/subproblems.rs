//! Leasing the tips of the frontier.

use aogrid_solver::{FrontierPolicy, Instruction, Work};

use super::{Ending, Held, Offer, Purpose, Run};
use crate::frontier::{Frontier, NodeIndex};
use crate::{Command, WorkerId};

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

        self.cancel_all(|purpose| matches!(purpose, Purpose::Search { .. }), out);
        // The subproblems of a lost worker are redone as part of the new frontier.
        self.record.stats.reassigned += std::mem::take(&mut self.orphans).len() as u64;
        self.begun_by.clear();
        self.record.adopt(&latest);
        let policy = match self.job.options.frontier {
            // Only a conditioned subproblem gains from a heuristic of its own.
            FrontierPolicy::OnDemand if self.job.options.dynamic_heuristic => FrontierPolicy::Auto,
            policy => policy,
        };
        let mut frontier = Frontier::new(latest, self.job.clone());
        if self.strategy.has_search_left()
            && let Err(reason) = frontier.split_centrally(policy, offer.cores, self.record.cutoff())
        {
            self.ending = Some(Ending::Failed(reason));
        }
        self.frontier = Some(frontier);
        self.retire_old_epochs(out);
        self.revise(out);
        self.announce(offer.now, out);
    }

    /// The largest tip that nobody holds, but for those that another worker has begun.
    fn next_node(&self, worker: WorkerId) -> Option<NodeIndex> {
        let free = || {
            self.frontier.iter().flat_map(Frontier::open).filter(|node| !self.leased.contains(node))
        };
        free()
            .find(|node| self.begun_by.get(node).is_none_or(|&by| by == worker))
            .or_else(|| free().next())
    }

    /// Returns whether there was a tip for the core.
    pub(super) fn search(&mut self, offer: Offer, out: &mut Vec<Command>) -> bool {
        let searches_there = |held: &Held| {
            held.worker == offer.worker && matches!(held.purpose, Purpose::Search { .. })
        };
        if self.job.options.algorithm.takes_whole_worker()
            && self.leases.values().any(searches_there)
        {
            return false;
        }
        if self.next_node(offer.worker).is_none()
            && self.frontier.as_ref().is_some_and(Frontier::has_changed)
        {
            self.revise(out);
            self.announce(offer.now, out);
        }
        let splits =
            matches!(self.job.options.frontier, FrontierPolicy::OnDemand | FrontierPolicy::Auto);
        let node = self.next_node(offer.worker).filter(|_| !self.record.is_proved());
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
        };
        let allowance = self.strategy.lend_search();
        self.leased.insert(node);
        self.record.stats.reassigned += u64::from(self.orphans.remove(&node));
        let purpose = Purpose::Search { node, budget, unspent: allowance, asked_to_split: false };
        self.send(work, allowance, purpose, offer, out);
        true
    }

    /// Asks the largest running subproblems to hand back work for the idle cores.
    fn ask_for_splits(&mut self, out: &mut Vec<Command>) {
        const CORES_FED_BY_A_SPLIT: usize = 4;
        let wanted = (self.strategy.cores() - self.leases.len()).div_ceil(CORES_FED_BY_A_SPLIT);
        for largest in self.frontier.iter().flat_map(Frontier::open).take(wanted) {
            for (&lease, held) in &mut self.leases {
                if let Purpose::Search { node, asked_to_split, .. } = &mut held.purpose
                    && *node == largest
                    && !std::mem::replace(asked_to_split, true)
                {
                    out.push(Command::Instruct(held.worker, Instruction::Split(lease)));
                }
            }
        }
    }
}
