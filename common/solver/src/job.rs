//! A question about a model, and how the user wants it answered.

use std::sync::Arc;
use std::time::Duration;

use aogrid_inference::Network;
use aogrid_model::cases::{Batch, Case, CaseAnswer, Row};
use aogrid_model::{Cost, CostUnits, Evidence, Legend, Model, State, Task, VarId};
use serde::{Deserialize, Serialize};

use crate::Algorithm;

/// What a proof may leave between the bounds: a tenth of the promised 1e-6 in log10, and far
/// above rounding. It is taken off the incumbent once, so that ties prune.
const TOLERANCE: Cost = 2e-7;

const LONGEST_LIST: usize = 1_000_000;
/// Each keeps a copy of the model.
const MOST_CONTESTANTS: usize = 4096;
/// All of a job's answers travel as one message.
const MOST_ANSWER_BYTES: u64 = 2 << 30;

/// An assignment must cost this much less than another to improve on it.
pub fn tolerance(legend: &Legend) -> Cost {
    legend.units.map_or(TOLERANCE, CostUnits::tolerance)
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Job {
    /// Shown in lists of jobs.
    pub name: String,
    pub model: Model,
    pub legend: Legend,
    pub evidence: Evidence,
    /// The variables that marginal MAP maximises. Observed ones keep their states.
    pub query: Vec<VarId>,
    /// If there are any, the question is answered for each, on top of the evidence.
    pub cases: Vec<Case>,
    pub options: Options,
}

impl Job {
    /// Checks everything that the solver relies on.
    pub fn validate(&self) -> Result<(), String> {
        self.model.validate()?;
        self.legend.validate(&self.model)?;
        self.validate_question()
    }

    /// The same for a model and a legend that are known to be valid.
    pub fn validate_question(&self) -> Result<(), String> {
        let domains = &self.model.domains[..self.legend.variables(&self.model)];
        // For each variable, the latest list to observe it. The job's own evidence is in all.
        let mut observers = vec![0; domains.len()];
        let own = self.cases.iter().filter_map(|case| case.evidence.as_ref().ok()).zip(1..);
        for (evidence, list) in [(&self.evidence, usize::MAX)].into_iter().chain(own) {
            for &(var, state) in evidence {
                if domains.get(var).is_none_or(|&domain| state as usize >= domain) {
                    return Err(format!("the model has no variable {var} with a state {state}"));
                } else if std::mem::replace(&mut observers[var], list) >= list {
                    return Err(format!("variable {var} is observed twice"));
                }
            }
        }
        let mut queried = vec![false; domains.len()];
        for &var in &self.query {
            if self.options.task != Task::Mmap {
                return Err("only marginal MAP takes a query".into());
            } else if queried.get_mut(var).is_none_or(|seen| std::mem::replace(seen, true)) {
                return Err(format!(
                    "query variable {var} is not in the model, or is listed twice"
                ));
            }
        }
        if let Some(mut sorted) = self.options.ordering.clone() {
            sorted.sort_unstable();
            if !sorted.into_iter().eq(0..self.model.domains.len()) {
                return Err("the ordering must list each variable once".into());
            }
        }
        let options = &self.options;
        options.validate()?;
        let is_plain = matches!(
            options.algorithm,
            Algorithm::Aobb | Algorithm::Braobb | Algorithm::Elimination
        );
        let problem = if options.warm_start.as_ref().is_some_and(|start| !self.fits(start)) {
            "the warm start does not fit the model and the evidence"
        } else if self.legend.units.is_some() && options.task != Task::Map {
            "a cost model has no probabilities, so its only task is map; `aogrid convert` turns its costs into weights"
        } else if self.has_vast_costs()
            && (!is_plain || options.tightens() || options.reduces() || options.dynamic_heuristic)
        {
            "costs that add up to more than 2^39 are exact only under plain aobb, braobb or elimination"
        } else if !self.cases.is_empty() && (options.warm_start.is_some() || options.keep_ordering)
        {
            "a job with cases takes no --warm-start or --save-ordering"
        } else if self.answer_bytes() > MOST_ANSWER_BYTES {
            "the answers to these cases would take more than the limit of 2 GiB: split the cases"
        } else {
            return Ok(());
        };
        Err(problem.into())
    }

    pub fn has_vast_costs(&self) -> bool {
        self.legend.units.is_some_and(|units| units.is_vast)
    }

    /// Makes `auto` stand for a search that averages no costs, where those must stay whole.
    pub fn with_exact_arithmetic(mut self) -> Self {
        if self.has_vast_costs() && self.options.algorithm == Algorithm::Auto {
            self.options.algorithm = Algorithm::Braobb;
        }
        self
    }

    /// The memory that the cases and their answers take.
    pub fn answer_bytes(&self) -> u64 {
        let domains = &self.model.domains;
        let numbers = match self.options.task {
            Task::Pr => 0,
            Task::Mar => domains.iter().sum(),
            Task::Map | Task::Mmap => domains.len() * (1 + self.options.best),
        };
        let cases: usize = self.cases.iter().map(Case::bytes).sum();
        (self.cases.len() as u64).saturating_mul(384 + 8 * numbers as u64) + cases as u64
    }

    /// If it has cases, a row for each with no answer yet.
    pub fn blank_batch(&self) -> Option<Batch> {
        let nothing = Arc::new(CaseAnswer::default());
        let rows = self.cases.iter().map(|case| Row {
            line: case.line,
            id: case.id.clone(),
            answer: case.evidence.as_ref().map(|_| nothing.clone()).map_err(String::clone),
        });
        (!self.cases.is_empty()).then(|| Batch {
            domains: self.model.domains[..self.legend.variables(&self.model)].to_vec(),
            rows: rows.collect(),
        })
    }

    pub(crate) fn cutoff_below(&self, incumbent: Cost) -> Cost {
        incumbent - tolerance(&self.legend)
    }

    /// Whether this is an assignment of the model that agrees with the evidence.
    pub fn fits(&self, assignment: &[State]) -> bool {
        let domains = &self.model.domains;
        assignment.len() == domains.len()
            && assignment.iter().zip(domains).all(|(&state, &domain)| (state as usize) < domain)
            && self.evidence.iter().all(|&(var, state)| assignment[var] == state)
    }

    /// The cost of an assignment that fits, with nothing summed.
    pub fn score(&self, assignment: &[State]) -> Option<Cost> {
        self.fits(assignment).then(|| self.model.cost(assignment))
    }

    pub fn has_sums(&self) -> bool {
        self.options.task != Task::Map
    }

    /// For each variable, whether it is summed out.
    pub fn summed(&self) -> Vec<bool> {
        let mut summed = vec![self.has_sums(); self.model.domains.len()];
        let observed = self.evidence.iter().map(|(var, _)| var);
        self.query.iter().chain(observed).for_each(|&var| summed[var] = false);
        summed
    }

    pub fn network(&self) -> Network {
        let network = Network::from_model(&self.model, &self.evidence);
        if self.options.task.is_sum() {
            network.with_all_summed()
        } else {
            Network { summed: self.summed(), ..network }
        }
    }

    /// The network whose sum is the value of an assignment.
    pub fn network_given(&self, assignment: &[State]) -> Network {
        let given = assignment.iter().copied().enumerate().zip(self.summed());
        let given: Vec<_> = given.filter(|(_, summed)| !summed).map(|(pair, _)| pair).collect();
        Network::from_model(&self.model, &given).with_all_summed()
    }
}

/// Stored jobs hold these by name, so the default of a new one must mean the old behaviour.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Options {
    pub task: Task,
    pub algorithm: Algorithm,
    /// List this many of the best assignments. Zero for no list.
    pub best: usize,
    /// Run every reduction before a named algorithm, as `auto` does.
    pub reduce: bool,
    /// The most variables in a mini-bucket. Without it the heuristic grows with the effort.
    pub i_bound: Option<usize>,
    /// Without it, `auto` and `reduce` pass over the join graph, and the rest only match moments.
    pub heuristic: Option<HeuristicKind>,
    /// LAOBF's θ: the best-first expansions between two dives.
    pub dive_period: Option<u64>,
    /// The most bytes that a worker gives the search cache. Zero turns it off.
    pub cache_bytes: Option<u64>,
    /// Every variable of the model, in elimination order.
    pub ordering: Option<Vec<VarId>>,
    /// Put the ordering that was used into the answer.
    pub keep_ordering: bool,
    /// Use a chain as the pseudo tree.
    pub or_search: bool,
    /// RBFAOO's δ, as a cost.
    pub overestimation: Option<Cost>,
    /// The width that `cutset` eliminates. Without it, the width follows the heuristic's.
    pub cutset_width: Option<usize>,
    /// Let `cutset` eliminate whatever a conditioning has made cheap.
    pub interleave: bool,
    /// Give each hard subproblem its own reductions, ordering and heuristic.
    pub dynamic_heuristic: bool,
    /// Race this many orderings and configurations. Zero for none.
    pub dovetail: usize,
    pub frontier: FrontierPolicy,
    /// A full assignment to start from.
    pub warm_start: Option<Vec<State>>,
    /// The level of confidence intervals. Without it, 95%.
    pub confidence: Option<f64>,
    /// Stop once the confidence interval is no wider than this, in log10.
    pub tolerance: Option<f64>,
    pub time_limit: Option<Duration>,
    pub seed: u64,
    /// Its weight when jobs share the cores. Zero counts as one.
    pub priority: u32,
}

impl Options {
    /// Refuses options that contradict each other.
    pub fn validate(&self) -> Result<(), String> {
        let (algorithm, races) = (self.algorithm, self.dovetail > 0);
        let overestimates = races
            || matches!(algorithm, Algorithm::Rbfaoo | Algorithm::Sprbfaoo | Algorithm::Wrbfaoo);
        let problem = if !algorithm.fits(self.task) {
            let fitting = Algorithm::NAMED.iter().filter(|(_, other)| other.fits(self.task));
            let names: Vec<_> = fitting.map(|&(name, _)| name).collect();
            format!("{} does not fit this task; these do: {}", algorithm.name(), names.join(", "))
        } else if self.task.is_sum() && self.has_search_options() {
            "pr and mar have no assignment to search for, so they take no --best, --dovetail, \
             --warm-start, --or-search, --dynamic-heuristic or --interleave"
                .into()
        } else if self.confidence.is_some_and(|level| !(level > 0.0 && level < 1.0)) {
            "--confidence must lie between 0 and 100%".into()
        } else if self.confidence.is_some() && self.task == Task::Map {
            "map samples nothing, so it takes no --confidence".into()
        } else if self.tolerance.is_some_and(|width| !(width > 0.0 && width.is_finite())) {
            "--tolerance must be a number above 0".into()
        } else if self.tolerance.is_some() && !(self.task.is_sum() && algorithm.has_interval()) {
            "--tolerance needs --task pr or mar, and --algorithm auto or wmb-sampling".into()
        } else if self.dovetail > MOST_CONTESTANTS {
            format!("--dovetail takes at most {MOST_CONTESTANTS} contestants")
        } else if self.best > LONGEST_LIST {
            format!("--best lists at most {LONGEST_LIST} assignments")
        } else if self.best > 1 && algorithm == Algorithm::Lds {
            "lds has no m-best form; every other algorithm takes --best".into()
        } else if self.overestimation.is_some_and(|delta| !(delta >= 1e-6 && delta.is_finite())) {
            "--overestimation must be a number of at least 1e-6".into()
        } else if self.overestimation.is_some() && !overestimates {
            "--overestimation needs --algorithm rbfaoo, sprbfaoo or wrbfaoo".into()
        } else if self.dive_period.is_some() && algorithm != Algorithm::Laobf {
            "--dive-period needs --algorithm laobf".into()
        } else if (self.cutset_width.is_some() || self.interleave) && algorithm != Algorithm::Cutset
        {
            "--cutset-width and --interleave need --algorithm cutset".into()
        } else if (races || self.dynamic_heuristic) && !algorithm.searches_nodes() {
            format!("--dovetail and --dynamic-heuristic do not apply to {}", algorithm.name())
        } else if self.frontier != FrontierPolicy::OnDemand && !self.has_subproblems() {
            format!("{} has no subproblems, so it takes no --frontier", algorithm.name())
        } else if races && (self.frontier != FrontierPolicy::OnDemand || self.dynamic_heuristic) {
            "--dovetail races whole searches, so it takes no --frontier or --dynamic-heuristic"
                .into()
        } else {
            return Ok(());
        };
        Err(problem)
    }

    fn has_search_options(&self) -> bool {
        let flags = [self.or_search, self.dynamic_heuristic, self.interleave];
        self.best > 0 || self.dovetail > 0 || self.warm_start.is_some() || flags.contains(&true)
    }

    pub(crate) fn has_subproblems(&self) -> bool {
        self.algorithm.searches_nodes() || self.task.is_sum() && self.algorithm.eliminates()
    }

    pub fn confidence_level(&self) -> f64 {
        self.confidence.unwrap_or(0.95)
    }

    /// Whether the model gets every reduction, and not only evidence and zeros.
    pub fn reduces(&self) -> bool {
        self.reduce || self.algorithm == Algorithm::Auto
    }

    /// Whether the heuristic is tightened by passes over the join graph.
    pub fn tightens(&self) -> bool {
        let by_default = self.reduces() || self.algorithm == Algorithm::WmbSampling;
        self.heuristic.map_or(by_default, |kind| kind == HeuristicKind::JoinGraph)
    }
}

/// How far the mini-buckets, which are weighted where they sum, are tightened.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum HeuristicKind {
    /// One pass.
    MomentMatching,
    /// Passes over the join graph, which optimise the weights too.
    JoinGraph,
}

impl HeuristicKind {
    pub const NAMED: [(&str, Self); 2] =
        [("wmb-mm", Self::MomentMatching), ("wmb-jg", Self::JoinGraph)];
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
