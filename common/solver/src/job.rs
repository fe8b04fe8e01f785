//! A question about a model, and how the user wants it answered.

use std::time::Duration;

use aogrid_model::{Cost, Evidence, Model, State, Task, VarId};
use serde::{Deserialize, Serialize};

/// What a proof may leave between the bounds: a tenth of the promised 1e-6 in log10, and far
/// above rounding. It is taken off the incumbent once, so that ties prune.
const TOLERANCE: Cost = 2e-7;

/// An assignment must cost less than this to improve on one of this cost.
pub fn cutoff_below(incumbent: Cost) -> Cost {
    incumbent - TOLERANCE
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Job {
    /// Shown in lists of jobs.
    pub name: String,
    pub model: Model,
    pub evidence: Evidence,
    pub options: Options,
}

impl Job {
    /// Checks everything that the solver relies on.
    pub fn validate(&self) -> Result<(), String> {
        self.model.validate()?;
        let domains = &self.model.domains;
        let mut observed = vec![false; domains.len()];
        for &(var, state) in &self.evidence {
            if domains.get(var).is_none_or(|&domain| state as usize >= domain) {
                return Err(format!("the model has no variable {var} with a state {state}"));
            } else if std::mem::replace(&mut observed[var], true) {
                return Err(format!("variable {var} is observed twice"));
            }
        }
        if let Some(mut sorted) = self.options.ordering.clone() {
            sorted.sort_unstable();
            if !sorted.into_iter().eq(0..domains.len()) {
                return Err("the ordering must list each variable once".into());
            }
        }
        if self.options.warm_start.as_ref().is_some_and(|start| self.score(start).is_none()) {
            return Err("the warm start does not fit the model and the evidence".into());
        }
        Ok(())
    }

    /// The cost of an assignment in the original model, if it is one that agrees with the evidence.
    pub fn score(&self, assignment: &[State]) -> Option<Cost> {
        let domains = &self.model.domains;
        let fits = assignment.len() == domains.len()
            && assignment.iter().zip(domains).all(|(&state, &domain)| (state as usize) < domain)
            && self.evidence.iter().all(|&(var, state)| assignment[var] == state);
        fits.then(|| self.model.cost(assignment))
    }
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

impl Options {
    /// Whether the model gets every reduction, and not only evidence and zeros.
    pub(crate) fn reduces(&self) -> bool {
        self.reduce || self.algorithm == Algorithm::Auto
    }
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
