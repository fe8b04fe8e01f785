//! Sending a lease, with the model and the epoch that it needs.

use aogrid_inference::Ticks;
use aogrid_solver::{Activity, Assignment, FrontierPolicy, Instruction, Lease, Work};

use super::{Held, Offer, Presence, Purpose, Run};
use crate::Command;

impl Run {
    /// Sends work that does not come from the round's queue.
    pub(super) fn send_unqueued(
        &mut self,
        work: Work,
        activity: Activity,
        allowance: Ticks,
        offer: Offer,
        out: &mut Vec<Command>,
    ) {
        let purpose = Purpose::Prepare(Assignment { activity, allowance });
        self.send(work, allowance, purpose, offer, out);
    }

    /// Sends a lease, after whatever the worker still lacks for it.
    pub(super) fn send(
        &mut self,
        work: Work,
        allowance: Ticks,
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
            && !presence.has_closed_one
            && self.job.options.frontier != FrontierPolicy::OnDemand;
        self.record.stats.rounds = self.strategy.rounds();
        let own_epoch = match purpose {
            Purpose::Prepare(Assignment { activity: Activity::Race(place), .. }) => {
                self.contestants.get(&place)
            }
            _ => None,
        };
        let epoch = match work {
            Work::Probe { .. } | Work::Node { .. } => {
                presence.probed_in = self.strategy.rounds();
                self.frontier.as_ref().map(|frontier| &frontier.epoch)
            }
            Work::Value { .. } | Work::Count { .. } | Work::Cases { .. } | Work::Explain => None,
            Work::Sum { .. } => self.pieces.as_ref().map(|pieces| &pieces.epoch),
            Work::List { .. } | Work::ListByJoinTree => {
                self.listing.as_ref().map(|listing| &listing.epoch)
            }
            Work::Branch { .. } => self.conditioning.as_ref().map(|sets| &sets.epoch),
            _ => own_epoch.or(self.latest.as_ref()),
        };
        if let Some(epoch) = epoch.filter(|epoch| presence.epochs.insert(epoch.id)) {
            instruct(Instruction::AddEpoch(self.id, epoch.clone()));
        }
        let (epoch, cutoff, seed) =
            (epoch.map(|epoch| epoch.id), self.record.guess(), self.rng.u64(..));
        instruct(Instruction::Run(Lease {
            id: offer.lease,
            job: self.id,
            epoch,
            work,
            allowance,
            cutoff,
            lower: self.record.lower,
            seed,
        }));
        self.leases.insert(
            offer.lease,
            Held { worker: offer.worker, round: self.strategy.rounds(), purpose, runs_to_end },
        );
    }
}
