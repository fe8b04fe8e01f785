//! What a run reports. These types serialise to the JSON that users see.

use serde::{Deserialize, Serialize};

use crate::cases::Batch;
use crate::{Evidence, Names, State, VarId};

/// The question asked of a model.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Task {
    /// The most probable assignment of all variables.
    #[default]
    Map,
    /// The most probable assignment of the query variables, with the others summed out.
    Mmap,
    /// The sum over all variables: the probability of the evidence, or the partition function.
    Pr,
    /// That sum, and each variable's distribution.
    Mar,
}

impl Task {
    pub fn name(self) -> &'static str {
        match self {
            Self::Map => "map",
            Self::Mmap => "mmap",
            Self::Pr => "pr",
            Self::Mar => "mar",
        }
    }

    /// Whether it maximises nothing.
    pub fn is_sum(self) -> bool {
        matches!(self, Self::Pr | Self::Mar)
    }
}

/// What has been proved of an answer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    /// Proved optimal, with bounds within 1e-6 in log10; or summed exactly.
    Solved,
    /// The best so far.
    #[default]
    Stopped,
    /// Proved that every assignment has probability zero.
    Infeasible,
}

impl Status {
    pub fn name(self) -> &'static str {
        match self {
            Self::Solved => "solved",
            Self::Stopped => "stopped",
            Self::Infeasible => "infeasible",
        }
    }
}

/// Why a run ended without a proof.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StopReason {
    TimeLimit,
    MemoryLimit,
    /// Exact elimination needs larger tables than the i-bound allows.
    IBound,
    /// The confidence interval is as narrow as was asked.
    Tolerance,
    /// Belief propagation has nothing more to give.
    Converged,
    Cancelled,
}

/// The result of a run, or the best so far of one that is still going.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Answer {
    pub task: Task,
    pub status: Status,
    /// Set when a run has ended as [`Status::Stopped`].
    pub stop_reason: Option<StopReason>,
    /// The assignment's own value in the original model, unless its sum is too wide to know.
    /// For a sum, its value if the status is [`Status::Solved`], and an estimate otherwise.
    pub log10: Option<f64>,
    /// This and `upper_log10` hold with certainty.
    pub lower_log10: Option<f64>,
    pub upper_log10: Option<f64>,
    /// For a cost model, in place of those three: the assignment's cost, and a bound on the least.
    pub cost: Option<u64>,
    pub lower_cost: Option<u64>,
    /// What samples say of a sum that is not known exactly.
    pub confidence: Option<Confidence>,
    /// The algorithm that gave a sum or its estimate.
    pub method: Option<String>,
    /// For each variable, the probability of each state.
    pub marginals: Option<Vec<Vec<f64>>>,
    /// One state per variable, observed ones included, or `None` where it is summed out.
    /// Its probability is never zero.
    pub assignment: Option<Vec<Option<State>>>,
    /// For marginal MAP, the variables that were asked for.
    pub query: Option<Vec<VarId>>,
    /// The best assignments in order, if the job asked for a list.
    pub solutions: Option<Vec<Solution>>,
    /// The elimination ordering, if the job asked to keep it.
    pub ordering: Option<Vec<VarId>>,
    /// If the status is [`Status::Infeasible`]: a few of the observations that cannot all hold.
    pub conflict: Option<Evidence>,
    pub names: Names,
    /// Whether the model has costs in place of probabilities.
    pub has_costs: bool,
    /// If the job has cases, these take the place of the fields above.
    pub cases: Option<Batch>,
    pub seconds: f64,
    pub stats: Stats,
}

/// An estimate of a sum, with its confidence interval.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Confidence {
    /// The least probability with which the interval holds the true value.
    pub level: f64,
    /// Whether that rests on the normal approximation, which few or skewed samples can defeat.
    pub approximate: bool,
    pub lower_log10: Option<f64>,
    pub upper_log10: Option<f64>,
    pub estimate_log10: f64,
    /// From the spread of the samples. Unlike the interval, it allows for no rare heavy sample.
    pub standard_error_log10: f64,
}

/// One of the best assignments in a list.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Solution {
    /// Absent if the sum is too wide to know.
    pub log10: Option<f64>,
    pub lower_log10: Option<f64>,
    pub cost: Option<u64>,
    pub confidence: Option<Confidence>,
    pub assignment: Vec<Option<State>>,
}

/// Figures that help to explain a run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Stats {
    /// Search nodes expanded.
    pub nodes: u64,
    /// Nodes per second of one thread's search time.
    pub nodes_per_second: f64,
    /// Joint table entries that the elimination kernel visited for heuristics.
    pub table_entries: u64,
    /// Table entries per second of the time spent building heuristics.
    pub table_entries_per_second: f64,
    /// The samples that the estimate rests on.
    pub samples: u64,
    /// Subproblems that workers solved or refuted.
    pub subproblems: u64,
    /// Subproblems and other leased work given to another worker because theirs was lost.
    pub reassigned: u64,
    /// Running subproblems that handed back their open nodes.
    pub splits: u64,
    /// Doubling rounds begun.
    pub rounds: u32,
    /// Reduced and ordered models that were searched.
    pub epochs: u32,
    /// Variables left in the last of them.
    pub reduced_variables: usize,
    /// Its induced width.
    pub width: usize,
    /// The height of its pseudo tree.
    pub height: usize,
    /// The most variables in a mini-bucket of the last heuristic.
    pub i_bound: usize,
    /// When the first assignment was found.
    pub first_answer_seconds: Option<f64>,
    /// The peak resident memory of the process, or of the largest worker on a cluster.
    pub peak_memory_bytes: u64,
    pub workers: Vec<WorkerStats>,
    pub winner: Option<Winner>,
}

/// The contestant whose proof ended a dovetailed job.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Winner {
    /// From one.
    pub contestant: usize,
    pub algorithm: String,
}

/// One worker's part in a run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct WorkerStats {
    pub name: String,
    pub subproblems: u64,
    pub nodes: u64,
}

/// The state of a run at one moment.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    pub seconds: f64,
    pub lower_log10: Option<f64>,
    pub upper_log10: Option<f64>,
    pub cost: Option<u64>,
    pub lower_cost: Option<u64>,
    pub confidence: Option<Confidence>,
    pub nodes: u64,
    /// The share of the work that is done, as far as that can be estimated.
    pub done: Option<f64>,
    /// In seconds.
    pub time_limit: Option<f64>,
}

impl Answer {
    /// In one of its assignments, the states of the query variables, or else of all.
    pub fn asked_states(&self, states: &[Option<State>]) -> Evidence {
        let all = || (0..states.len()).collect();
        let asked: Vec<VarId> = self.query.clone().unwrap_or_else(all);
        asked.into_iter().filter_map(|var| Some((var, (*states.get(var)?)?))).collect()
    }

    /// Its bounds and counts, without the assignment.
    pub fn progress(&self) -> Progress {
        let Self { seconds, lower_log10, upper_log10, cost, lower_cost, confidence, .. } = *self;
        let (nodes, done) = (self.stats.nodes, (self.status != Status::Stopped).then_some(1.0));
        Progress {
            seconds,
            lower_log10,
            upper_log10,
            cost,
            lower_cost,
            confidence,
            nodes,
            done,
            time_limit: None,
        }
    }
}

impl Progress {
    /// Without what changes all the time.
    pub fn bounds(&self) -> Self {
        Self { seconds: 0.0, nodes: 0, done: None, time_limit: None, ..*self }
    }
}
