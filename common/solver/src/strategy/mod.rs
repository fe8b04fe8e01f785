//! Doubling rounds: what a job does next, and for how long.
//!
//! No fixed heuristic or preprocessing time suits both a 5 ms and a 5 hour problem. So each round
//! gives comparable work to a better incumbent, a better epoch, a stronger heuristic and search,
//! and the next round gives several times more. An activity that gains nothing gets a smaller share.

mod sums;

use std::collections::VecDeque;

use aogrid_inference::Ticks;
use aogrid_model::Cost;
use serde::{Deserialize, Serialize};

pub(crate) use sums::MARGINALS_FACTOR;

use crate::{Algorithm, Epoch, FrontierPolicy, Job};

/// Each returns an epoch, so more would cost more in traffic than they gain in orderings.
pub(crate) const MOST_PLANNERS: usize = 4;
/// Each part looks for m assignments of its own, so more would mostly repeat work.
const MOST_PARTS: usize = 64;
/// A round takes as many cores as it has this much effort, to this power. Easy models never leave
/// one thread, and hard ones soon have a whole cluster.
const EFFORT_PER_CORE: f64 = 1.5e6;
const CORES_EXPONENT: f64 = 1.5;
/// The first round under an explicit frontier, long enough for every worker to take part.
const EXPLICIT_FRONTIER_EFFORT: f64 = 2e7;
/// From this effort on, a search keeps its progress in the frontier even on one core.
const LONG_ROUND_EFFORT: f64 = 4e9;
/// Work that can go on hands back its progress this often, which bounds what a lost worker or a
/// restart costs, and how long another job waits for the core.
const LONGEST_LEASE: Ticks = 30_000_000_000;
const YOUNG_EFFORT: f64 = 3e7;
const LARGEST_EFFORT: f64 = 1e15;
const FIRST_EFFORT: f64 = 7e5;
/// After its plan, the first round has enough for at least this many passes over the model.
const FIRST_PASSES: f64 = 8.0;
/// Each round has this many times the effort of the one before.
const GROWTH: f64 = 3.0;
/// Shares of a round, in units of its effort. Building the heuristic takes one.
const ANNEAL_SHARE: f64 = 0.12;
const NEIGHBOURHOODS_SHARE: f64 = 0.25;
const PLAN_SHARE: f64 = 0.6;
const PROBE_SHARE: f64 = 0.05;
const SEARCH_SHARE: f64 = 1.4;
const VALUE_SHARE: f64 = 0.4;
/// Weighted mini-buckets overrun their share further.
const SUMMING_SEARCH_SHARE: f64 = 2.6;
const ALONE_SHARE: f64 = 3.0;
const LIST_SHARE: f64 = 3.0;
const FIRST_BRANCH_SHARE: f64 = 0.5;
const LEAST_BRANCH_SHARE: f64 = 0.02;
const MOST_BRANCH_SHARE: f64 = 6.0;
/// A job is stuck if a round leaves this much of the gap.
const STUCK_GAP: f64 = 0.75;
/// The least share of a local search. It doubles for each round that the job stays stuck.
const LEAST_LOCAL_SHARE: f64 = 0.01;
const STUCK_SHARE: f64 = 0.08;
const MOST_STUCK_SHARE: f64 = 0.5;
/// Elimination is near if it takes at most this many times the effort.
const SOON: f64 = 30.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Activity {
    Anneal,
    Neighbourhoods,
    Plan {
        reduce: bool,
    },
    Branch,
    FactorSets,
    Probe,
    /// Doing the sums of the best assignments.
    Value,
    /// A turn of this contestant.
    Race(usize),
    /// Listing this part of the space.
    List(usize),
    /// Summing one piece exactly.
    Sum,
    Count,
    Sample,
    Formulas,
    Propagate,
    Underestimate,
    Cases,
    Explain,
}

impl Activity {
    /// The others have lists of their own, from which lost work is leased again.
    pub fn is_queued(self) -> bool {
        !matches!(self, Self::Value | Self::Sum | Self::Count | Self::Cases | Self::Explain)
    }
}

/// One core's share of an activity.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Assignment {
    pub activity: Activity,
    pub allowance: Ticks,
}

/// Where a job stands between rounds.
pub struct Standing {
    pub cutoff: Cost,
    pub lower: Cost,
    /// The bound from dual ascent, unless there are sums.
    pub dual_lower: Option<Cost>,
    /// The best bounds from AND/OR search, and from searching conditioning sets.
    pub static_lower: Cost,
    pub dynamic_lower: Cost,
}

/// An activity's part of each round.
#[derive(Serialize, Deserialize)]
struct Share {
    full: f64,
    now: f64,
    gained: bool,
}

impl Share {
    fn new(full: f64) -> Self {
        Self { full, now: full, gained: true }
    }

    /// Halves after a round without gain, down to `least`.
    fn for_next_round(&mut self, least: f64) -> f64 {
        let gained = std::mem::take(&mut self.gained);
        self.now = if gained { self.full } else { self.now / 2.0 }.max(least);
        self.now
    }
}

#[derive(Serialize, Deserialize)]
pub struct Strategy {
    algorithm: Algorithm,
    reduces: bool,
    /// Whether a later plan could differ from the first.
    plans_again: bool,
    /// Whether the job sums over everything.
    is_sum: bool,
    /// The part of their shares that estimates get in this round.
    estimating: f64,
    has_join_tree: bool,
    explicit_frontier: bool,
    contestants: usize,
    /// The parts to list, once the optimum of an m-best job is proved.
    parts: usize,
    rounds: u32,
    /// The unit of this round's work, per core.
    effort: f64,
    cores: usize,
    /// What comes before the search in this round.
    pub preparation: VecDeque<Assignment>,
    search_share: f64,
    /// The search that this round has yet to lease.
    search_left: f64,
    anneal: Share,
    neighbourhoods: Share,
    /// The least share of each of those two.
    local_share: f64,
    plan: Share,
    /// The share of the search with a dynamic ordering.
    branch: f64,
    /// The gap between the bounds when the round began.
    gap: f64,
}

impl Strategy {
    pub fn new(job: &Job) -> Self {
        let searches = job.options.has_subproblems();
        let explicit_frontier = searches && job.options.frontier != FrontierPolicy::OnDemand;
        Self {
            algorithm: job.options.algorithm,
            is_sum: job.options.task.is_sum(),
            estimating: 1.0,
            reduces: job.options.reduces(),
            has_join_tree: job.has_sums() || job.options.algorithm == Algorithm::JointreeBb,
            plans_again: job.options.reduces() || job.options.ordering.is_none(),
            explicit_frontier,
            contestants: job.options.dovetail,
            parts: 0,
            rounds: 0,
            effort: if explicit_frontier { EXPLICIT_FRONTIER_EFFORT } else { FIRST_EFFORT },
            cores: 1,
            preparation: VecDeque::new(),
            search_share: if job.has_sums() { SUMMING_SEARCH_SHARE } else { SEARCH_SHARE },
            search_left: 0.0,
            anneal: Share::new(ANNEAL_SHARE),
            neighbourhoods: Share::new(NEIGHBOURHOODS_SHARE),
            local_share: LEAST_LOCAL_SHARE,
            plan: Share::new(PLAN_SHARE),
            branch: FIRST_BRANCH_SHARE,
            gap: f64::INFINITY,
        }
    }

    pub fn rounds(&self) -> u32 {
        self.rounds
    }

    /// Whether a round is only its assignments, with no search of a frontier after them.
    pub fn has_no_frontier(&self) -> bool {
        self.contestants > 0 || self.is_listing() || self.algorithm.is_unconstrained()
    }

    pub fn is_listing(&self) -> bool {
        self.parts > 0
    }

    pub fn parts(&self) -> usize {
        self.parts
    }

    /// Turns to listing the m best, with the effort and so the heuristic of this round.
    pub fn begin_listing(&mut self, available_cores: usize, needs_epoch: bool, by_join_tree: bool) {
        let is_shared = self.algorithm != Algorithm::Elimination
            && !self.algorithm.takes_whole_worker()
            && !by_join_tree;
        self.parts = if is_shared { available_cores.clamp(1, MOST_PARTS) } else { 1 };
        self.preparation.clear();
        self.prepare_listing(needs_epoch);
    }

    fn prepare_listing(&mut self, plans: bool) {
        self.prepare(Activity::Plan { reduce: self.reduces }, PLAN_SHARE, usize::from(plans));
        (0..self.parts).for_each(|part| self.prepare(Activity::List(part), LIST_SHARE, 1));
    }

    /// Whether the job has had so little work that it may yet prove easy.
    pub fn is_young(&self) -> bool {
        self.effort <= YOUNG_EFFORT
    }

    /// How many cores this round keeps busy.
    pub fn cores(&self) -> usize {
        self.cores
    }

    /// Workers may join and leave in the middle of a round.
    pub fn set_available_cores(&mut self, available: usize) {
        let useful = if self.explicit_frontier || self.contestants > 0 {
            available
        } else {
            (self.effort / EFFORT_PER_CORE).powf(CORES_EXPONENT) as usize
        };
        let cores = useful.min(available).max(1);
        self.search_left *= cores as f64 / self.cores as f64;
        self.cores = cores;
    }

    /// Starts the first round, or the next one given where the job stands.
    pub fn begin_round(&mut self, available_cores: usize, standing: Option<Standing>) {
        self.rounds += 1;
        if standing.is_some() {
            self.effort = (self.effort * GROWTH).min(LARGEST_EFFORT);
        }
        self.set_available_cores(available_cores);
        if self.is_listing() {
            return self.prepare_listing(true);
        }
        let searches_locally = self.algorithm == Algorithm::Auto && !self.is_sum;
        if let Some(standing) = standing.as_ref().filter(|_| searches_locally) {
            self.prepare_local_searches(standing);
            self.weigh_engines(standing);
        }

        // Reducing could leave an explicit frontier nothing to split.
        let first = standing.is_none();
        let reduce = self.reduces && !(first && self.explicit_frontier);
        if self.contestants > 0 {
            if first {
                self.prepare(Activity::Plan { reduce }, 0.0, 1);
            }
            return (0..self.contestants)
                .for_each(|place| self.prepare(Activity::Race(place), PLAN_SHARE, 1));
        }
        // These have no use for a better ordering.
        if self.algorithm == Algorithm::Counting || self.algorithm.is_unconstrained() {
            self.prepare(Activity::Plan { reduce }, 0.0, usize::from(first));
            return match self.algorithm {
                Algorithm::Afse => self.prepare(Activity::FactorSets, ALONE_SHARE, 1),
                Algorithm::JointreeBb => self.prepare(Activity::Branch, ALONE_SHARE, self.cores),
                _ => {}
            };
        }
        let share = self.plan.for_next_round(PLAN_SHARE / 8.0);
        let planners = if self.plans_again { self.cores.min(MOST_PLANNERS) } else { 0 };
        self.prepare(Activity::Plan { reduce }, share, if first { 1 } else { planners });
        if searches_locally && !self.explicit_frontier {
            self.prepare(Activity::Branch, self.branch, self.cores);
        }
        self.search_left = if self.algorithm.searches_nodes() && !self.is_sum {
            self.search_per_core() * self.cores as f64
        } else {
            0.0
        };
    }

    /// Fits what the first round has yet to queue to the size of the model, now that it is known.
    pub fn scale_first_round(&mut self, pass_ticks: Ticks) {
        let effort = self.effort.max(FIRST_PASSES * pass_ticks as f64);
        self.search_left *= effort / self.effort;
        self.effort = effort;
    }

    fn prepare_local_searches(&mut self, standing: &Standing) {
        // While the gap hardly closes, a proof is far off and the answer is what counts.
        let gap = standing.cutoff - standing.lower;
        let stuck = gap >= STUCK_GAP * std::mem::replace(&mut self.gap, gap);
        let most = if self.is_young() { STUCK_SHARE } else { MOST_STUCK_SHARE };
        self.local_share = if stuck {
            (2.0 * self.local_share).clamp(STUCK_SHARE, most)
        } else {
            LEAST_LOCAL_SHARE
        };
        let least = self.local_share;
        let shares = [self.anneal.for_next_round(least), self.neighbourhoods.for_next_round(least)];
        self.prepare(Activity::Anneal, shares[0], self.cores);
        self.prepare(Activity::Neighbourhoods, shares[1], self.cores);
    }

    /// Moves work towards the engine that has raised the bound further beyond dual ascent.
    fn weigh_engines(&mut self, standing: &Standing) {
        let Standing { cutoff, static_lower, dynamic_lower, .. } = *standing;
        let base = match standing.dual_lower {
            Some(lower) => lower,
            // The join tree keeps its share until it has been affordable once.
            None if dynamic_lower == Cost::NEG_INFINITY => return,
            None => {
                static_lower.min(dynamic_lower) - (cutoff - static_lower.max(dynamic_lower)) / 2.0
            }
        };
        let gain = |lower: f64| (lower - base).max(0.0);
        let (dynamic, fixed) = (gain(dynamic_lower), gain(static_lower));
        let factor = if dynamic > 2.0 * fixed {
            4.0
        } else if dynamic > fixed {
            2.0
        } else if dynamic >= 0.7 * fixed {
            1.0
        } else {
            0.3
        };
        self.branch = (self.branch * factor).clamp(LEAST_BRANCH_SHARE, MOST_BRANCH_SHARE);
    }

    fn prepare(&mut self, activity: Activity, share: f64, copies: usize) {
        let assignment = Assignment { activity, allowance: (share * self.effort) as Ticks };
        self.preparation.extend(std::iter::repeat_n(assignment, copies));
    }

    /// The part of an assignment that its next lease gets.
    pub fn for_one_lease(&self, assignment: Assignment) -> Ticks {
        let can_go_on = match assignment.activity {
            Activity::Anneal | Activity::Neighbourhoods | Activity::Plan { .. } => true,
            // A join tree is sized by the allowance, and built again by each lease.
            Activity::Branch => !self.has_join_tree,
            _ => false,
        };
        if can_go_on { assignment.allowance.min(LONGEST_LEASE) } else { assignment.allowance }
    }

    /// Queues what one lease has left of an assignment.
    pub fn go_on_with(&mut self, assignment: Assignment) {
        let allowance = assignment.allowance - self.for_one_lease(assignment);
        self.preparation.extend((allowance > 0).then_some(Assignment { allowance, ..assignment }));
    }

    /// Queues an assignment whose worker was lost. A long one is halved, or it might outlive every
    /// worker that takes it.
    pub fn retry(&mut self, assignment: Assignment) {
        let is_long = self.for_one_lease(assignment) > LONGEST_LEASE;
        let allowance = assignment.allowance / if is_long { 2 } else { 1 };
        self.preparation.push_front(Assignment { allowance, ..assignment });
    }

    fn search_per_core(&self) -> f64 {
        self.effort * self.search_share
    }

    /// Notes that an activity has improved the incumbent or the epoch.
    pub fn credit(&mut self, activity: Activity) {
        match activity {
            Activity::Anneal => self.anneal.gained = true,
            Activity::Neighbourhoods => self.neighbourhoods.gained = true,
            Activity::Plan { .. } => self.plan.gained = true,
            _ => {}
        }
    }

    /// Whether exact elimination is so near that no other engine is worth starting.
    pub fn can_soon_eliminate(&self, epoch: &Epoch) -> bool {
        epoch.log2_entries.exp2() <= SOON * self.effort
    }

    /// The work that this round's heuristic may take.
    pub fn heuristic(&self) -> Ticks {
        self.effort as Ticks
    }

    /// The work that the sum of one assignment may take in this round.
    pub fn valuing(&self) -> Ticks {
        (VALUE_SHARE * self.effort) as Ticks
    }

    /// What each worker does first with the round's heuristic, if anything.
    /// It could end a small job before an explicit frontier is used.
    pub fn probe(&self) -> Option<Assignment> {
        let share = if self.algorithm == Algorithm::Lds { 1.0 } else { PROBE_SHARE };
        let assignment =
            Assignment { activity: Activity::Probe, allowance: (share * self.effort) as Ticks };
        (!self.explicit_frontier || self.rounds > 2).then_some(assignment)
    }

    pub fn has_search_left(&self) -> bool {
        self.search_left > 0.0
    }

    /// The allowance for a subproblem, which is charged to the round in advance.
    /// One that does not hand back its progress may need any length of time in one piece.
    pub fn lend_search(&mut self, hands_back: bool) -> Ticks {
        let allowance =
            self.search_left.clamp(self.search_per_core() / 8.0, self.search_per_core());
        let allowance = if hands_back { allowance.min(LONGEST_LEASE as f64) } else { allowance };
        self.search_left -= allowance;
        allowance as Ticks
    }

    /// Takes back what a subproblem of this round did not use.
    pub fn refund_search(&mut self, ticks: Ticks) {
        self.search_left += ticks as f64;
    }

    /// Whether a subproblem that uses up its allowance should split. In short rounds on one core
    /// it is better to start again from the root, under the next heuristic.
    pub fn keeps_progress(&self) -> bool {
        self.cores > 1 || self.effort >= LONG_ROUND_EFFORT
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Options;

    fn after_a_week(algorithm: Algorithm) -> Strategy {
        let options = Options { algorithm, ..Options::default() };
        let mut strategy = Strategy::new(&Job { options, ..Job::default() });
        strategy.effort = 1e14;
        strategy.begin_round(1, None);
        strategy.preparation.clear();
        strategy
    }

    #[test]
    fn only_work_that_can_go_on_is_cut_into_short_leases() {
        let mut strategy = after_a_week(Algorithm::Auto);
        assert_eq!(strategy.lend_search(true), LONGEST_LEASE);
        assert!(strategy.lend_search(false) > LONGEST_LEASE);

        let long = Assignment { activity: Activity::Branch, allowance: LONGEST_LEASE + 5 };
        assert_eq!(strategy.for_one_lease(long), LONGEST_LEASE);
        strategy.go_on_with(long);
        let rest = strategy.preparation.pop_front().unwrap();
        strategy.go_on_with(rest);
        assert!(rest.allowance == 5 && strategy.preparation.is_empty());
        assert_eq!(after_a_week(Algorithm::JointreeBb).for_one_lease(long), long.allowance);
    }

    #[test]
    fn a_long_lease_that_keeps_being_lost_becomes_short() {
        let mut strategy = after_a_week(Algorithm::Auto);
        let mut race = Assignment { activity: Activity::Race(0), allowance: 8 * LONGEST_LEASE };
        for _ in 0..5 {
            strategy.retry(race);
            race = strategy.preparation.pop_front().unwrap();
        }
        assert_eq!(race.allowance, LONGEST_LEASE);
    }
}
