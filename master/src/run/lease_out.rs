//! Choosing what a free core does next.

use std::time::Duration;

use aogrid_model::{Cost, StopReason};
use aogrid_solver::{
    Activity, Algorithm, Assignment, Branching, FrontierPolicy, Instruction, Lease, LeaseId,
    Standing, Work,
};

use super::{Ending, Held, Presence, Purpose, Run};
use crate::conditioning::Conditioning;
use crate::frontier::{Frontier, NodeIndex};
use crate::{Command, WorkerId};

/// With the heuristic at its limit, a new epoch throws away a frontier and full caches. It must
/// make elimination this many doublings cheaper, or remove this share of the states.
const WORTHWHILE_LOG2_GAIN: f64 = 0.7;
const WORTHWHILE_SHRINKING: f64 = 0.1;

/// A free core, and the lease that it would get.
#[derive(Clone, Copy)]
pub struct Offer {
    pub worker: WorkerId,
    pub lease: LeaseId,
    /// The cores of all workers.
    pub cores: usize,
    pub now: Duration,
}

impl Run {
    /// Returns whether the core was given work.
    pub fn lease_out(&mut self, offer: Offer, out: &mut Vec<Command>) -> bool {
        self.strategy.set_available_cores(offer.cores);
        while self.ending.is_none()
            && !self.record.is_proved()
            && self.leases.len() < self.strategy.cores()
            && !self.too_small.contains(&offer.worker)
        {
            let planning = self.is_running(|activity| matches!(activity, Activity::Plan { .. }));
            let is_ready = |next: &mut Assignment| !planning || next.activity != Activity::Branch;
            if let Some(assignment) = self.strategy.preparation.pop_front_if(is_ready) {
                if self.prepare(assignment, offer, out) {
                    return true;
                }
            } else if planning {
                return false;
            } else if !self.searching {
                self.begin_search(offer, out);
            } else if let Some(probe) =
                self.strategy.probe().filter(|_| self.needs_probe(offer.worker))
            {
                return self.prepare(probe, offer, out);
            } else if self.strategy.has_search_left() {
                return self.search(offer, out);
            } else if self.is_running(|activity| activity == Activity::Probe) {
                return false;
            } else {
                self.begin_round(offer.cores);
            }
        }
        false
    }

    fn is_running(&self, wanted: impl Fn(Activity) -> bool) -> bool {
        self.leases.values().any(
            |held| matches!(held.purpose, Purpose::Prepare(running) if wanted(running.activity)),
        )
    }

    /// Every worker that will search starts on its heuristic at once, and not when work reaches it.
    fn needs_probe(&self, worker: WorkerId) -> bool {
        let has_probed = |presence: &Presence| presence.probed_in == self.strategy.rounds();
        let probed = self.workers.values().filter(|presence| has_probed(presence)).count();
        let wanted = if self.strategy.has_search_left() { self.strategy.cores() } else { 1 };
        probed < wanted && !self.workers.get(&worker).is_some_and(has_probed)
    }

    fn begin_round(&mut self, cores: usize) {
        let options = &self.job.options;
        if options.algorithm == Algorithm::Elimination && self.heuristic_at_limit {
            let reason = options.i_bound.is_none().then_some(StopReason::MemoryLimit);
            self.ending = Some(Ending::Stopped(reason));
            return;
        }
        let network = self.latest.as_ref().map(|epoch| &epoch.ordered.network);
        let standing = Standing {
            pass_ticks: network.map_or(0, |network| network.pass_ticks()),
            cutoff: self.record.cutoff(),
            lower: self.record.lower,
            dual_lower: network.map_or(self.record.lower, |network| network.constant),
            static_lower: self.static_lower,
            dynamic_lower: self
                .conditioning
                .as_ref()
                .map_or(Cost::NEG_INFINITY, Conditioning::lower),
        };
        self.strategy.begin_round(cores, Some(standing));
        self.searching = false;
    }

    /// Moves the search to the latest epoch, if that gains more than it throws away.
    fn begin_search(&mut self, offer: Offer, out: &mut Vec<Command>) {
        self.searching = true;
        self.record.stats.rounds = self.strategy.rounds();
        let Some(latest) = self.latest.clone() else {
            return self.ending = Some(Ending::Failed("planning gave no epoch".into()));
        };
        if let Some(frontier) = &self.frontier {
            let current = &frontier.epoch;
            let much_better = latest.log2_entries <= current.log2_entries - WORTHWHILE_LOG2_GAIN
                || latest.shrinking_from(current) >= WORTHWHILE_SHRINKING;
            if latest.id == current.id || (self.heuristic_at_limit && !much_better) {
                return;
            }
        }

        self.cancel_all(|purpose| matches!(purpose, Purpose::Search { .. }), out);
        // The subproblems of a lost worker are redone as part of the new frontier.
        self.record.stats.reassigned += std::mem::take(&mut self.orphans).len() as u64;
        self.begun_by.clear();
        self.record.adopt(&latest);
        let mut frontier = Frontier::new(latest, self.job.clone());
        if self.strategy.has_search_left()
            && let Err(reason) = frontier.split_centrally(
                self.job.options.frontier,
                offer.cores,
                self.record.cutoff(),
            )
        {
            self.ending = Some(Ending::Failed(reason));
        }
        self.frontier = Some(frontier);
        self.retire_old_epochs(out);
        self.revise(out);
        self.announce(offer.now, out);
    }

    /// Returns whether there was work for it.
    fn prepare(&mut self, assignment: Assignment, offer: Offer, out: &mut Vec<Command>) -> bool {
        let start = self.record.assignment();
        let work = match assignment.activity {
            Activity::Anneal => Work::Anneal { start },
            Activity::Neighbourhoods => Work::Neighbourhoods { start },
            Activity::Plan { reduce } => Work::Plan { reduce },
            Activity::Branch => match self.deal_sets(offer.lease, out) {
                Some((sets, target)) => Work::Branch { sets, start, target },
                None => return false,
            },
            Activity::Probe => Work::Probe { heuristic: self.strategy.heuristic() },
        };
        self.send(work, assignment.allowance, Purpose::Prepare(assignment), offer, out);
        true
    }

    /// A share of the conditioning sets, and their target. They start afresh when the model has
    /// shrunk, or when dual ascent has overtaken them.
    fn deal_sets(&mut self, lease: LeaseId, out: &mut Vec<Command>) -> Option<(Branching, Cost)> {
        let latest = self.latest.clone()?;
        if self.strategy.can_soon_eliminate(&latest) {
            return None;
        }
        let is_outdated = |sets: &Conditioning| {
            let overtaken =
                latest.id != sets.epoch.id && latest.ordered.network.constant > sets.lower();
            overtaken || latest.shrinking_from(&sets.epoch) >= WORTHWHILE_SHRINKING
        };
        if self.conditioning.as_ref().is_none_or(is_outdated) {
            self.cancel_all(|purpose| purpose.is(Activity::Branch), out);
            self.conditioning = Some(Conditioning::new(
                latest.clone(),
                latest.ordered.network.constant,
                self.record.cutoff(),
            ));
            self.retire_old_epochs(out);
        }
        let waiting =
            self.strategy.preparation.iter().filter(|next| next.activity == Activity::Branch);
        let sets = self.conditioning.as_mut()?;
        Some((sets.lease(lease, 1 + waiting.count())?, sets.target))
    }

    /// The largest tip that nobody holds, but for those that another worker has begun.
    fn next_node(&self, worker: WorkerId) -> Option<NodeIndex> {
        let free = || {
            self.frontier.iter().flat_map(Frontier::open).filter(|node| !self.leased.contains(node))
        };
        free()
            .find(|node| !self.begun_by.get(node).is_some_and(|&by| by != worker))
            .or_else(|| free().next())
    }

    fn search(&mut self, offer: Offer, out: &mut Vec<Command>) -> bool {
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

    /// Sends a lease, after whatever the worker still lacks for it.
    fn send(
        &mut self,
        work: Work,
        allowance: u64,
        purpose: Purpose,
        offer: Offer,
        out: &mut Vec<Command>,
    ) {
        let mut instruct = |instruction| out.push(Command::Instruct(offer.worker, instruction));
        let presence = self.workers.entry(offer.worker).or_insert_with(|| {
            instruct(Instruction::Load(self.id, self.job.clone()));
            Presence::default()
        });
        let runs_to_end = matches!(work, Work::Node { .. })
            && !std::mem::replace(&mut presence.has_searched, true)
            && self.job.options.frontier != FrontierPolicy::OnDemand
            && self.strategy.rounds() == 1;
        let epoch = match work {
            Work::Probe { .. } | Work::Node { .. } => {
                presence.probed_in = self.strategy.rounds();
                self.frontier.as_ref().map(|frontier| &frontier.epoch)
            }
            Work::Branch { .. } => self.conditioning.as_ref().map(|sets| &sets.epoch),
            _ => self.latest.as_ref(),
        };
        if let Some(epoch) = epoch.filter(|epoch| presence.epochs.insert(epoch.id)) {
            instruct(Instruction::AddEpoch(self.id, epoch.clone()));
        }
        let (epoch, cutoff, seed) =
            (epoch.map(|epoch| epoch.id), self.record.cutoff(), self.rng.u64(..));
        instruct(Instruction::Run(Lease {
            id: offer.lease,
            job: self.id,
            epoch,
            work,
            allowance,
            cutoff,
            seed,
        }));
        self.leases.insert(
            offer.lease,
            Held { worker: offer.worker, round: self.strategy.rounds(), purpose, runs_to_end },
        );
    }
}
