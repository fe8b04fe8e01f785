//! What a master and its workers say to each other, in one process or across the network.

use std::ops::Range;
use std::sync::Arc;

use aogrid_inference::Ticks;
use aogrid_inference::sums::Mixture;
use aogrid_model::cases::CaseAnswer;
use aogrid_model::{Cost, Evidence, State, VarId};
use aogrid_sampling::Tally;
use aogrid_search::dynamic::Conditioned;
use aogrid_search::{Finding, Lesson, NodeId};
use serde::{Deserialize, Serialize};

use crate::{Algorithm, Epoch, EpochId, Job, Valued};

pub type JobId = u64;
/// Never used twice, so it is also the generation of the work that it covers: a report from a
/// lease that has been replaced matches nothing.
pub type LeaseId = u64;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Instruction {
    Load(JobId, Arc<Job>),
    /// Forget the job, and stop its leases.
    Unload(JobId),
    AddEpoch(JobId, Arc<Epoch>),
    RetireEpoch(JobId, EpochId),
    Run(Lease),
    /// What another worker has found.
    Learn(JobId, Arc<Lessons>),
    /// Only solutions below this budget matter now.
    Tighten(LeaseId, Cost),
    /// End early, and hand back the open nodes.
    Split(LeaseId),
    /// End early: the result no longer matters.
    Cancel(LeaseId),
}

/// Costly cache entries. They hold only under the heuristic that they were found with.
#[derive(Debug, Serialize, Deserialize)]
pub struct Lessons {
    pub(crate) epoch: EpochId,
    pub(crate) heuristic: u64,
    pub(crate) entries: Vec<Lesson>,
}

/// Work for one thread. It always ends with one [`News::Finished`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Lease {
    pub id: LeaseId,
    pub job: JobId,
    /// Absent for the first plan, and for work on the original model.
    pub epoch: Option<EpochId>,
    pub work: Work,
    /// How much to do, apart from building the heuristic.
    pub allowance: Ticks,
    /// Only assignments of the whole model below this matter. For a sum, a guess at its cost.
    pub cutoff: Cost,
    /// The best bound so far, from any engine.
    pub lower: Cost,
    pub seed: u64,
}

/// The incumbent, if there is one.
pub type Start = Option<Arc<Vec<State>>>;

/// A search with a dynamic ordering, between leases.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Branching {
    pub open: Vec<Conditioned>,
    /// What it has learned about each table.
    pub conflicts: Vec<u64>,
}

/// One of `count` disjoint parts of an epoch's assignments.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Part {
    pub index: usize,
    pub count: usize,
}

/// The kinds of work. A `heuristic` is the work that building one may take.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Work {
    /// Make a new epoch by ordering again, after reducing with every rule or with zeros only.
    /// For `listing`, it keeps every assignment below the cutoff.
    Plan { reduce: bool, listing: bool },
    /// List the assignments of one part that are below the cutoff, up to the number wanted.
    List { heuristic: Ticks, optimum: Start, part: Part },
    /// The same for the whole space, by join-tree branch and bound.
    ListByJoinTree,
    /// Anytime factor set elimination.
    FactorSets,
    /// Do the sums of these assignments of the original model, or bound them.
    Value { assignments: Vec<Vec<State>> },
    /// Improve on an assignment of the original model by annealing.
    Anneal { start: Start },
    /// The same, by large-neighbourhood search.
    Neighbourhoods { start: Start },
    /// Search conditioning sets with a dynamic ordering, for assignments below the target.
    Branch { sets: Branching, start: Start, target: Cost },
    /// Build the heuristic, and follow it by limited discrepancy search.
    Probe { heuristic: Ticks },
    /// One turn of a contestant in a dovetailed job, on an epoch of its own.
    Race { algorithm: Algorithm, first: bool, heuristic: Ticks },
    /// Solve a conditioned subproblem. If it `hands_back`, it splits when its allowance ends.
    /// Cache entries that save `lesson_nodes` are sent as [`Lessons`], unless that is zero.
    Node { heuristic: Ticks, node: NodeId, budget: Cost, hands_back: bool, lesson_nodes: u64 },
    /// Sum exactly over the assignments in which the `given` variables have this joint state.
    Sum { given: Vec<VarId>, piece: u64 },
    /// Count by search, in the original model, the assignments that have these states.
    Count { cube: Evidence },
    /// Build the heuristic, and draw beams of at most this width from it.
    Sample { heuristic: Ticks, width: usize },
    /// Formula SampleSearch, after this much work on its proposal.
    Formulas { preparing: Ticks },
    /// Iterative join-graph propagation.
    Propagate,
    /// Add up some of the heaviest terms of the sum, or with no allowance just one.
    Underestimate,
    /// Answer these cases by a compiled elimination, unless each takes more than `most` ticks.
    Cases { rows: Range<usize>, most: f64 },
    /// Find few of the observations that make the evidence impossible.
    Explain,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Report {
    pub lease: LeaseId,
    /// Since the last report.
    pub usage: Usage,
    pub news: News,
}

/// Their marginals are those of the original model.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Samples {
    pub tally: Tally,
    /// None can cost less. Only beams have a finite one.
    pub bound: Cost,
    pub width: usize,
    pub work: Ticks,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum News {
    Solution(Valued),
    /// No assignment that is below the cutoff costs less than this.
    Bound(Cost),
    /// What is known so far about the leased node.
    Progress(Finding),
    /// The sum over all variables is certain to cost no more.
    AtMost(Cost),
    /// All that the lease has drawn so far.
    Sampled(Samples),
    Learned(Arc<Lessons>),
    Finished(Outcome),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Outcome {
    /// Whatever was found has been reported.
    Done,
    Planned(Arc<Epoch>),
    /// `at_limit`: more work would not buy a stronger heuristic.
    Probed {
        at_limit: bool,
    },
    /// The node's optimum, or proof that nothing is within its budget.
    Closed(Finding),
    /// What is finished, and the open nodes that cover the rest. Parents come first.
    Open(Vec<Finding>),
    /// The conditioning sets that are left.
    Branched(Branching),
    /// A contestant's epoch, and its bound on the assignments below the cutoff.
    Raced(Arc<Epoch>, Cost),
    /// All that matters of the part has been reported.
    Listed,
    /// A piece's sum, with marginals of the original model, and how many variables were conditioned on.
    Summed {
        sum: Mixture,
        cutset: usize,
    },
    Counted(Mixture),
    /// An estimator has found the whole sum exactly.
    Settled(Mixture),
    /// `is_final`: more work would give no better estimate.
    Propagated {
        sum: Mixture,
        is_final: bool,
    },
    /// The cube is unfinished: the cost of what is done, and good variables to split it on.
    Paused {
        so_far: Cost,
        splitters: Vec<VarId>,
    },
    /// The piece would take more than the allowance.
    TooWide,
    /// The heuristic is exact, so there is nothing to sample.
    Affordable,
    /// The work of one compiled case, and the answers by row unless that is too much.
    Compiled {
        ticks: f64,
        answers: Vec<(usize, Arc<CaseAnswer>)>,
    },
    Explained(Option<Evidence>),
    OutOfMemory,
    Failed(String),
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Usage {
    /// Against the allowance.
    pub ticks: Ticks,
    pub nodes: u64,
    /// The time that the nodes took.
    pub search_seconds: f64,
    pub table_entries: u64,
    pub build_seconds: f64,
    /// Of a heuristic that was built, or zero.
    pub i_bound: usize,
    /// Of the worker's process, or zero.
    pub peak_memory_bytes: u64,
}

impl Outcome {
    pub fn closes_subproblem(&self) -> bool {
        matches!(self, Self::Closed(_) | Self::Summed { .. } | Self::Counted(_))
    }
}
