//! A question about a model, and how the user wants it answered.

use std::time::Duration;

use aogrid_model::{Evidence, Model, State, Task, VarId};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Job {
    /// Shown in lists of jobs.
    pub name: String,
    pub model: Model,
    pub evidence: Evidence,
    pub options: Options,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Options {
    pub task: Task,
    pub algorithm: Algorithm,
    /// Run every reduction before a named algorithm, as `auto` does.
    pub reduce: bool,
    /// The most variables in a mini-bucket. Without it the heuristic grows with the effort.
    pub i_bound: Option<usize>,
    /// The most bytes that a worker gives the search cache. Zero turns it off.
    pub cache_bytes: Option<u64>,
    /// Every variable of the model, in elimination order.
    pub ordering: Option<Vec<VarId>>,
    pub frontier: FrontierPolicy,
    /// A full assignment to start from.
    pub warm_start: Option<Vec<State>>,
    pub time_limit: Option<Duration>,
    pub seed: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Algorithm {
    #[default]
    Auto,
    Aobb,
    Braobb,
    Lds,
    Elimination,
}

impl Algorithm {
    /// Every algorithm, under the name that users give it.
    pub const NAMED: [(&str, Self); 5] = [
        ("auto", Self::Auto),
        ("aobb", Self::Aobb),
        ("braobb", Self::Braobb),
        ("lds", Self::Lds),
        ("elimination", Self::Elimination),
    ];
}

/// How the master splits a search into subproblems.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum FrontierPolicy {
    /// Only once the search has proved hard, as cores go idle.
    #[default]
    OnDemand,
    /// At once, into about ten subproblems per core, and further as cores go idle.
    Auto,
    /// At a fixed depth of the pseudo tree.
    Depth(usize),
    /// By estimated size, into this many subproblems.
    Count(usize),
}
