//! One job as the scheduler sees it: its bounds, its epochs, its frontier and its leases.

mod cases;
mod diary;
mod explaining;
mod lease_out;
mod listing;
mod record;
mod reports;
mod sending;
mod shortlist;
mod snapshot;
mod subproblems;
mod sums;
mod valuing;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use aogrid_model::{Cost, State, StopReason, VarId};
use aogrid_solver::{
    Activity, Assignment, Epoch, EpochId, Instruction, Job, JobId, LeaseId, Strategy, Valued,
    quick_ordering,
};
use serde::{Deserialize, Serialize};

use crate::conditioning::Conditioning;
use crate::frontier::{Frontier, NodeIndex};
use crate::{Command, WorkerId};
pub use diary::{Charts, Kind, Stint};
pub use lease_out::Offer;
use record::Record;
pub use snapshot::Snapshot;
pub(crate) use snapshot::{Changing, Epochs};

/// Why a job is over.
#[derive(Clone)]
pub enum Ending {
    /// The bounds have met.
    Proved,
    Stopped(StopReason),
    Failed(String),
}

/// A lease that a worker holds.
#[derive(Serialize, Deserialize)]
struct Held {
    worker: WorkerId,
    round: u32,
    purpose: Purpose,
    /// A user who asks for a frontier wants every worker to take part. So until a worker has
    /// finished a subproblem, a quicker worker does not get its subproblems cancelled.
    runs_to_end: bool,
}

#[derive(Serialize, Deserialize)]
enum Purpose {
    Prepare(Assignment),
    Search(subproblems::Search),
}

impl Purpose {
    fn activity(&self) -> Option<Activity> {
        if let Self::Prepare(assignment) = self { Some(assignment.activity) } else { None }
    }
}

/// What a worker has of this job.
#[derive(Default)]
struct Presence {
    epochs: BTreeSet<EpochId>,
    /// The last round in which it was asked to build the heuristic.
    probed_in: u32,
    /// Whether it has finished a subproblem.
    has_closed_one: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Run {
    id: JobId,
    #[serde(skip)]
    pub job: Arc<Job>,
    pub record: Record,
    pub diary: diary::Diary,
    #[serde(skip)]
    pub ending: Option<Ending>,
    strategy: Strategy,
    /// The best epoch so far. Search moves to it only when that is worth the work thrown away.
    #[serde(skip)]
    latest: Option<Arc<Epoch>>,
    frontier: Option<Frontier>,
    conditioning: Option<Conditioning>,
    listing: Option<listing::Listing>,
    lists_by_join_tree: bool,
    pieces: Option<sums::Pieces>,
    cubes: sums::Cubes,
    #[serde(skip)]
    cases: Option<cases::Cases>,
    is_explained: bool,
    /// Whether a worker has found the whole sum within the work of a heuristic.
    is_affordable: bool,
    /// A warm start whose sum has yet to be done.
    unvalued_start: Option<Vec<State>>,
    /// The ordering that proved the optimum, if listing has since moved on from it.
    ordering: Option<Vec<VarId>>,
    /// The epoch of each contestant that has had a turn.
    #[serde(skip)]
    contestants: BTreeMap<usize, Arc<Epoch>>,
    /// Whether this round has moved on from preparing to searching.
    searching: bool,
    /// Whether the workers' heuristics have stopped growing.
    heuristic_at_limit: bool,
    /// The best bound from mini-buckets and the AND/OR graph.
    static_lower: Cost,
    /// Cancelled leases are not listed, so their reports match nothing.
    leases: BTreeMap<LeaseId, Held>,
    /// The tips that are leased.
    leased: BTreeSet<NodeIndex>,
    /// The tips whose worker was lost.
    orphans: BTreeSet<NodeIndex>,
    /// The worker that handed back each tip, and whose cache knows most about it.
    begun_by: BTreeMap<NodeIndex, WorkerId>,
    #[serde(skip)]
    workers: BTreeMap<WorkerId, Presence>,
    /// Workers with too little memory for the job.
    #[serde(skip)]
    pub too_small: BTreeSet<WorkerId>,
    /// The work that it has had since the latest job arrived.
    #[serde(skip)]
    pub served: u64,
    /// Whether a worker has reported since this was last cleared.
    #[serde(skip)]
    pub has_news: bool,
    #[serde(skip)]
    rng: fastrand::Rng,
}

impl Run {
    pub fn new(
        id: JobId,
        job: Arc<Job>,
        now: Duration,
        elapsed: Duration,
        out: &mut Vec<Command>,
    ) -> Self {
        let mut run = Self {
            id,
            record: Record::new(&job, now, elapsed),
            diary: diary::Diary::default(),
            ending: None,
            strategy: Strategy::new(&job),
            latest: None,
            frontier: None,
            conditioning: None,
            listing: None,
            lists_by_join_tree: false,
            pieces: None,
            cubes: sums::Cubes::new(),
            cases: None,
            is_explained: false,
            is_affordable: false,
            unvalued_start: None,
            ordering: None,
            contestants: BTreeMap::new(),
            searching: false,
            heuristic_at_limit: false,
            static_lower: Cost::NEG_INFINITY,
            leases: BTreeMap::new(),
            leased: BTreeSet::new(),
            orphans: BTreeSet::new(),
            begun_by: BTreeMap::new(),
            workers: BTreeMap::new(),
            too_small: BTreeSet::new(),
            served: 0,
            has_news: false,
            rng: fastrand::Rng::with_seed(job.options.seed),
            job,
        };
        run.queue_cases();
        run.strategy.begin_round(1, None);
        run.consider_warm_start();
        if run.job.options.warm_start.is_some() {
            run.announce(now, out);
        }
        run
    }

    fn consider_warm_start(&mut self) {
        let Some(start) = self.job.options.warm_start.clone() else { return };
        // No sum is less than one of its terms.
        let cost = self.job.model.cost(&start);
        let valued = Valued { floor: Cost::NEG_INFINITY, ..Valued::at(start, cost) };
        self.unvalued_start = self.job.has_sums().then(|| valued.states.clone());
        self.consider(valued);
    }

    fn queue_cases(&mut self) {
        self.cases =
            self.record.answers.as_mut().map(|answers| cases::Cases::new(&self.job, answers));
    }

    /// When the time limit is reached.
    pub fn deadline(&self) -> Option<Duration> {
        self.record.time_at(self.job.options.time_limit?)
    }

    fn time_left(&self, now: Duration) -> Option<Duration> {
        Some(self.deadline()?.saturating_sub(now))
    }

    pub fn is_young(&self) -> bool {
        self.strategy.is_young()
    }

    pub fn busy_cores(&self) -> usize {
        self.leases.len()
    }

    /// A free core goes to the job for which this is least: its cores, then its work, by weight.
    pub fn share(&self, busy_cores: usize) -> (u64, u64) {
        let weight = u64::from(self.job.options.priority.max(1));
        (((busy_cores as u64) << 32) / weight, self.served / weight)
    }

    /// Takes back everything that a worker held or had begun.
    pub fn lose_worker(&mut self, worker: WorkerId) {
        self.workers.remove(&worker);
        let lost: Vec<_> = self.leases.extract_if(.., |_, held| held.worker == worker).collect();
        for (lease, held) in lost {
            match held.purpose {
                Purpose::Search(ref search) => drop(self.orphans.insert(search.node)),
                Purpose::Prepare(_) => self.record.stats.reassigned += 1,
            }
            self.take_back(lease, held);
        }
        let begun = self.begun_by.extract_if(.., |_, by| *by == worker).map(|(node, _)| node);
        let is_open = |node| self.frontier.as_ref().is_some_and(|it| it.budget(node).is_some());
        self.orphans.extend(begun.filter(|&node| is_open(node) && !self.leased.contains(&node)));
    }

    /// Makes a lease's work available again.
    fn take_back(&mut self, lease: LeaseId, held: Held) {
        self.release(&held);
        self.pieces.iter_mut().for_each(|pieces| pieces.end_lease(lease, None));
        self.cubes.take_back(lease);
        self.cases.iter_mut().for_each(|cases| cases.take_back(lease));
        if let Purpose::Prepare(assignment) = held.purpose
            && assignment.activity.is_queued()
        {
            self.conditioning.iter_mut().for_each(|sets| sets.end_lease(lease, None));
            self.strategy.retry(assignment);
        }
    }

    /// Whether the bounds have met, and no lease is still to be waited for.
    pub fn is_proved(&self) -> bool {
        self.record.is_complete()
            && !self.owes_explanation()
            && !self.leases.values().any(|held| held.runs_to_end)
    }

    /// Frees a lease's node, and returns its unused allowance to the round.
    fn release(&mut self, held: &Held) {
        if let Purpose::Search(search) = &held.purpose {
            self.leased.remove(&search.node);
            if held.round == self.strategy.rounds() {
                self.strategy.refund_search(search.allowance.saturating_sub(search.spent));
            }
        }
    }

    fn cancel(&mut self, lease: LeaseId, out: &mut Vec<Command>) {
        if let Some(held) = self.leases.remove(&lease) {
            self.release(&held);
            out.push(Command::Instruct(held.worker, Instruction::Cancel(lease)));
        }
    }

    fn cancel_all(&mut self, chosen: impl Fn(&Purpose) -> bool, out: &mut Vec<Command>) {
        let leases = self.leases.iter().filter(|(_, held)| chosen(&held.purpose));
        for lease in leases.map(|(&lease, _)| lease).collect::<Vec<_>>() {
            self.cancel(lease, out);
        }
    }

    /// The latest epoch, and then those that are searched or summed.
    fn epochs_in_use(&self) -> [Option<&Arc<Epoch>>; 5] {
        [
            self.latest.as_ref(),
            self.frontier.as_ref().map(|frontier| &frontier.epoch),
            self.conditioning.as_ref().map(|sets| &sets.epoch),
            self.listing.as_ref().map(|listing| &listing.epoch),
            self.pieces.as_ref().map(|pieces| &pieces.epoch),
        ]
    }

    /// Tells the workers to drop the other epochs.
    fn retire_old_epochs(&mut self, out: &mut Vec<Command>) {
        let in_use = self.epochs_in_use().map(|epoch| Some(epoch?.id));
        let is_old = |id: &EpochId| !in_use.contains(&Some(*id));
        for (&worker, presence) in &mut self.workers {
            let old = presence.epochs.extract_if(.., is_old);
            out.extend(
                old.map(|epoch| {
                    Command::Instruct(worker, Instruction::RetireEpoch(self.id, epoch))
                }),
            );
        }
    }

    /// The ordering that the user asked to keep.
    pub fn ordering(&self) -> Option<Vec<VarId>> {
        let quick = || quick_ordering(&self.job);
        let searched = self.frontier.as_ref().map(|frontier| &frontier.epoch);
        let epoch = searched.or(self.latest.as_ref());
        let find = || epoch.map_or_else(quick, |epoch| epoch.ordering());
        self.ordering.clone().or_else(|| self.job.options.keep_ordering.then(find))
    }

    /// Tells the workers to forget the job.
    pub fn unload(&self, out: &mut Vec<Command>) {
        out.extend(
            self.workers
                .keys()
                .map(|&worker| Command::Instruct(worker, Instruction::Unload(self.id))),
        );
    }
}
