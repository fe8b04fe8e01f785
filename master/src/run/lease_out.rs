//! Choosing what a free core does next.

use std::time::Duration;

use aogrid_model::{Cost, StopReason};
use aogrid_solver::{Activity, Algorithm, Assignment, Branching, LeaseId, Standing, Work};

use super::sums::Estimates;
use super::{Ending, Purpose, Run};
use crate::conditioning::Conditioning;
use crate::{Command, WorkerId};

/// A free core, and the lease that it would get.
#[derive(Clone, Copy)]
pub struct Offer {
    pub worker: WorkerId,
    pub lease: LeaseId,
    /// The cores of all workers.
    pub cores: usize,
    pub workers: usize,
    pub now: Duration,
}

impl Run {
    /// Returns whether the core was given work.
    pub fn lease_out(&mut self, offer: Offer, out: &mut Vec<Command>) -> bool {
        self.strategy.set_available_cores(offer.cores);
        if self.too_small.contains(&offer.worker) {
            return false;
        } else if self.cases.is_some() {
            return self.lease_cases(offer, out);
        }
        let is_sum = self.job.options.task.is_sum();
        let leased = if is_sum {
            self.lease_out_sums(offer, out)
        } else {
            self.lease_out_search(offer, out)
        };
        leased || self.lease_explanation(offer, out)
    }

    fn lease_out_search(&mut self, offer: Offer, out: &mut Vec<Command>) -> bool {
        while self.ending.is_none() {
            // The master's own search may prove the optimum at any turn of this loop.
            if self.record.awaits_listing() {
                self.begin_listing(offer.cores, out);
            } else if self.record.is_proved() {
                return self.lease_valuing(offer, out);
            }
            if self.leases.len() >= self.strategy.cores() {
                return false;
            } else if self.lease_valuing(offer, out) {
                return true;
            }
            let planning = self.is_running(|activity| matches!(activity, Activity::Plan { .. }));
            let is_ready = |next: &mut Assignment| {
                !planning
                    || !matches!(
                        next.activity,
                        Activity::Branch
                            | Activity::FactorSets
                            | Activity::Race(_)
                            | Activity::List(_)
                    )
            };
            if let Some(assignment) = self.strategy.preparation.pop_front_if(is_ready) {
                if self.prepare(assignment, offer, out) {
                    return true;
                }
            } else if planning {
                // A new epoch will seldom be worth moving to, so the old one is searched meanwhile.
                let leased = self.heuristic_at_limit
                    && self.frontier.is_some()
                    && !self.strategy.has_no_frontier()
                    && self.strategy.has_search_left()
                    && self.search(offer, out);
                if leased || !self.record.is_proved() {
                    return leased;
                }
            } else if self.strategy.has_no_frontier() {
                if self.is_running(|activity| activity != Activity::Value) {
                    return false;
                }
                self.begin_round(offer.cores);
            } else if !self.searching {
                self.begin_search(offer, out);
            } else if let Some(probe) =
                self.strategy.probe().filter(|_| self.needs_probe(offer.worker))
            {
                return self.prepare(probe, offer, out);
            } else if self.strategy.has_search_left() {
                let leased = self.search(offer, out);
                if leased || !self.record.is_proved() {
                    return leased;
                }
            } else if self.is_running(|activity| activity == Activity::Probe) {
                return false;
            } else {
                self.begin_round(offer.cores);
            }
        }
        false
    }

    pub(super) fn is_running(&self, wanted: impl Fn(Activity) -> bool) -> bool {
        self.leases.values().filter_map(|held| held.purpose.activity()).any(wanted)
    }

    /// What is refused to one worker is refused to any other for which this is the same `Some`.
    pub fn likeness(&self, worker: WorkerId) -> Option<bool> {
        let is_special =
            self.too_small.contains(&worker) || self.job.options.algorithm.takes_whole_worker();
        (!is_special).then(|| self.has_probed(worker))
    }

    fn has_probed(&self, worker: WorkerId) -> bool {
        self.workers.get(&worker).is_some_and(|it| it.probed_in == self.strategy.rounds())
    }

    /// Every worker that will search starts on its heuristic at once, and not when work reaches it.
    fn needs_probe(&self, worker: WorkerId) -> bool {
        let probed = self.workers.values().filter(|it| it.probed_in == self.strategy.rounds());
        let wanted = if self.strategy.has_search_left() { self.strategy.cores() } else { 1 };
        !self.has_probed(worker) && probed.count() < wanted
    }

    pub(super) fn begin_round(&mut self, cores: usize) {
        let options = &self.job.options;
        let algorithm = options.algorithm;
        let needs_room = algorithm.eliminates()
            || algorithm.is_unconstrained() && !self.strategy.is_listing()
            || algorithm == Algorithm::JointreeBb;
        if needs_room && self.heuristic_at_limit {
            let reason = if options.i_bound.is_some() && algorithm.eliminates() {
                StopReason::IBound
            } else {
                StopReason::MemoryLimit
            };
            self.ending = Some(Ending::Stopped(reason));
            return;
        }
        let network = self.latest.as_ref().map(|epoch| &epoch.ordered.network);
        let standing = Standing {
            cutoff: self.record.cutoff(),
            lower: self.record.lower,
            dual_lower: network
                .filter(|network| !network.has_sums())
                .map(|network| network.constant),
            static_lower: self.static_lower,
            dynamic_lower: self
                .conditioning
                .as_ref()
                .map_or(Cost::NEG_INFINITY, Conditioning::lower),
        };
        self.strategy.begin_round(cores, Some(standing));
        self.searching = false;
    }

    /// Returns whether there was work for it.
    pub(super) fn prepare(
        &mut self,
        assignment: Assignment,
        offer: Offer,
        out: &mut Vec<Command>,
    ) -> bool {
        let start = self.record.assignment();
        let work = match assignment.activity {
            Activity::Anneal => Work::Anneal { start },
            Activity::Neighbourhoods => Work::Neighbourhoods { start },
            Activity::Plan { reduce } => Work::Plan { reduce, listing: self.strategy.is_listing() },
            Activity::List(index) => match self.part_to_list(index, out) {
                Some(_) if self.lists_by_join_tree => Work::ListByJoinTree,
                Some((part, optimum)) => {
                    Work::List { heuristic: self.strategy.heuristic(), optimum, part }
                }
                None => return false,
            },
            Activity::Branch => match self.deal_sets(offer.lease, out) {
                Some((sets, target)) => Work::Branch { sets, start, target },
                None => return false,
            },
            Activity::Race(place) => Work::Race {
                algorithm: self.job.options.algorithm.for_contestant(place),
                first: !self.contestants.contains_key(&place),
                heuristic: self.strategy.heuristic(),
            },
            Activity::Value
            | Activity::Sum
            | Activity::Count
            | Activity::Cases
            | Activity::Explain => {
                unreachable!("these are never queued")
            }
            Activity::Sample => {
                let width = |known: &Estimates| known.beams.beam_width(self.strategy.rounds());
                let width = self.record.estimates.as_ref().map_or(1, width);
                Work::Sample { heuristic: self.strategy.proposal(), width }
            }
            Activity::Formulas => Work::Formulas { preparing: self.strategy.formulas() },
            Activity::Propagate => Work::Propagate,
            Activity::Underestimate => Work::Underestimate,
            Activity::FactorSets => Work::FactorSets,
            Activity::Probe => Work::Probe { heuristic: self.strategy.heuristic() },
        };
        let allowance = self.strategy.for_one_lease(assignment);
        self.send(work, allowance, Purpose::Prepare(assignment), offer, out);
        true
    }

    /// A share of the conditioning sets, and their target. They start afresh when the model has
    /// shrunk, or when dual ascent has overtaken them.
    fn deal_sets(&mut self, lease: LeaseId, out: &mut Vec<Command>) -> Option<(Branching, Cost)> {
        let latest = self.latest.clone()?;
        let is_named = self.job.options.algorithm == Algorithm::JointreeBb;
        if self.strategy.can_soon_eliminate(&latest) && !is_named {
            return None;
        }
        // A join tree gains nothing from aspiring, and with sums the constant is no bound.
        let network = &latest.ordered.network;
        let lower =
            if is_named || network.has_sums() { Cost::NEG_INFINITY } else { network.constant };
        let is_outdated = |sets: &Conditioning| {
            let overtaken = latest.id != sets.epoch.id && lower > sets.lower();
            let has_lost_sums = sets.epoch.ordered.network.has_sums() && !network.has_sums();
            overtaken || has_lost_sums || latest.is_much_smaller_than(&sets.epoch)
        };
        if self.conditioning.as_ref().is_none_or(is_outdated) {
            self.cancel_all(|purpose| purpose.activity() == Some(Activity::Branch), out);
            self.conditioning =
                Some(Conditioning::new(latest.clone(), lower, self.record.cutoff()));
            self.retire_old_epochs(out);
        }
        let waiting =
            self.strategy.preparation.iter().filter(|next| next.activity == Activity::Branch);
        let sets = self.conditioning.as_mut()?;
        Some((sets.lease(lease, 1 + waiting.count())?, sets.target))
    }
}
