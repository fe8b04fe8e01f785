//! The options that describe a job, wherever it runs.

use std::path::PathBuf;
use std::time::Duration;

use aogrid_model::cases::{read_cases, set_apart};
use aogrid_model::{Evidence, State, Task, is_stdin, uai};
use aogrid_solver::{Algorithm, FrontierPolicy, HeuristicKind, Job, Options};
use clap::Args;

use crate::failure::Failure;
use crate::model_args::{Loaded, ModelArgs};
use crate::output::OutputArgs;
use crate::query_args::QueryArgs;
use crate::values;

#[derive(Args)]
pub struct JobArgs {
    #[command(flatten)]
    input: ModelArgs,
    #[command(flatten)]
    query: QueryArgs,
    /// A CSV file with a column for each observed variable; every row gets an answer
    #[arg(long, value_name = "FILE")]
    cases: Option<PathBuf>,
    /// The heading of a column that names the cases [default: id or case]
    #[arg(long, value_name = "HEADING", requires = "cases")]
    id_column: Option<String>,
    /// The question: map (or mpe) for the most probable assignment, mmap for that of the query variables, pr for the probability of the evidence, or mar for the marginals [default: mmap if a query is given, otherwise map]
    #[arg(long, value_parser = values::task)]
    task: Option<Task>,
    /// The algorithm to run
    #[arg(long, value_name = "NAME", default_value = "auto", ignore_case = true)]
    #[arg(value_parser = values::named(&Algorithm::NAMED))]
    algorithm: Algorithm,
    /// List the M best assignments, in order
    #[arg(long, value_name = "M", value_parser = values::positive)]
    best: Option<usize>,
    /// Run every reduction before a named algorithm, as auto does
    #[arg(long)]
    reduce: bool,
    /// The most variables in a mini-bucket [default: grows with the search effort]
    #[arg(long, value_name = "N", value_parser = values::positive)]
    i_bound: Option<usize>,
    /// Tighten the mini-buckets by one pass of moment matching, or by passes over the join graph
    #[arg(long, value_name = "NAME", ignore_case = true)]
    #[arg(value_parser = values::named(&HeuristicKind::NAMED))]
    heuristic: Option<HeuristicKind>,
    /// LAOBF's θ: the best-first expansions between two dives [default: 1000]
    #[arg(long, value_name = "N", value_parser = values::positive)]
    dive_period: Option<usize>,
    /// A file with a count, then the variables in elimination order
    #[arg(long, value_name = "FILE")]
    ordering: Option<PathBuf>,
    /// Use a chain as the pseudo tree, which gives the classic OR searches
    #[arg(long)]
    or_search: bool,
    /// How far, in ln units, RBFAOO stays with a branch that is no longer the best [default: a quarter of the gap]
    #[arg(long, value_name = "DELTA")]
    overestimation: Option<f64>,
    /// The width that cutset eliminates; 1 gives a cycle cutset [default: that of the heuristic]
    #[arg(long, value_name = "W")]
    cutset_width: Option<usize>,
    /// Let cutset eliminate whatever a conditioning has made cheap
    #[arg(long)]
    interleave: bool,
    /// Give each hard subproblem its own reductions, ordering and heuristic
    #[arg(long)]
    dynamic_heuristic: bool,
    /// Race M orderings and configurations, which share incumbents
    #[arg(long, value_name = "M", value_parser = values::positive)]
    dovetail: Option<usize>,
    /// Split the search by auto, depth:D or count:P [default: only once it proves hard]
    #[arg(long, value_name = "POLICY", value_parser = values::frontier)]
    frontier: Option<FrontierPolicy>,
    /// The most memory for each worker's search cache; 0 turns it off
    #[arg(long, value_name = "SIZE", value_parser = values::size)]
    cache: Option<u64>,
    /// Start from the assignment in a result file, UAI or JSON
    #[arg(long, value_name = "RESULT")]
    warm_start: Option<PathBuf>,
    /// The level of the confidence interval around an estimated sum [default: 95%]
    #[arg(long, value_name = "LEVEL", value_parser = values::level)]
    confidence: Option<f64>,
    /// Stop once that interval is no wider than this, in log10
    #[arg(long, value_name = "WIDTH")]
    tolerance: Option<f64>,
    /// Stop with the best answer after this much wall time, such as 20s or 5m
    #[arg(long, value_name = "TIME", value_parser = values::duration)]
    pub time_limit: Option<Duration>,
    /// With one thread and no time limit, the seed fixes the whole run
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
}

impl JobArgs {
    pub fn task(&self) -> Task {
        self.task.unwrap_or(if self.query.is_given() { Task::Mmap } else { Task::Map })
    }

    pub fn has_cases(&self) -> bool {
        self.cases.is_some()
    }

    /// Every file that loading the job reads.
    pub fn inputs(&self) -> Vec<PathBuf> {
        let model = Some(self.input.file.model.clone());
        let files = [
            model,
            self.input.evidence_file(),
            self.cases.clone(),
            self.ordering.clone(),
            self.warm_start.clone(),
            self.query.file(&self.input.file.model),
        ];
        files.into_iter().flatten().collect()
    }

    /// Reads the files, and refuses a model that takes more than `max_bytes`.
    pub fn load(&self, max_bytes: Option<u64>, output: &OutputArgs) -> Result<Job, Failure> {
        let task = self.task();
        if task != Task::Mmap && self.query.is_given() {
            return Err(Failure::Input("--query and --over need --task mmap".into()));
        } else if self.inputs().iter().filter(|path| is_stdin(path)).count() > 1 {
            return Err(Failure::Input("only one input can come from stdin".into()));
        }
        let Loaded { model, legend, finder, evidence, mut cases } = self.input.load(max_bytes)?;
        if let Some(path) = &self.cases {
            if !cases.is_empty() {
                return Err(Failure::Input(
                    "both --cases and the evidence file have cases: pass --no-evidence".into(),
                ));
            }
            cases = read_cases(path, &finder, self.id_column.as_deref(), max_bytes)?;
            set_apart(&mut cases, &evidence, &finder);
        }
        let query = (task == Task::Mmap).then(|| self.query.load(&self.input.file.model, &finder));
        let query = query.transpose()?.unwrap_or_default();
        let ordering = self.ordering.as_ref().map(|path| uai::read_ordering(path, &model));
        let warm_start =
            self.warm_start.as_ref().map(|path| uai::read_assignment(path, finder.domains()));
        let options = Options {
            task,
            algorithm: self.algorithm,
            best: self.best.unwrap_or(0),
            reduce: self.reduce,
            i_bound: self.i_bound,
            heuristic: self.heuristic,
            dive_period: self.dive_period.map(|period| period as u64),
            cache_bytes: self.cache,
            ordering: ordering.transpose()?,
            keep_ordering: output.save_ordering.is_some(),
            or_search: self.or_search,
            overestimation: self.overestimation,
            cutset_width: self.cutset_width,
            interleave: self.interleave,
            dynamic_heuristic: self.dynamic_heuristic,
            dovetail: self.dovetail.unwrap_or(0),
            frontier: self.frontier.unwrap_or_default(),
            warm_start: warm_start
                .transpose()?
                .map(|states| model.completed(filled(states, &evidence))),
            confidence: self.confidence,
            tolerance: self.tolerance,
            time_limit: self.time_limit,
            seed: self.seed,
            priority: 0,
        };
        let name = self.input.file.model.file_name().unwrap_or_default().to_string_lossy().into();
        let job =
            Job { name, model, legend, evidence, query, cases, options }.with_exact_arithmetic();
        job.validate_question().map_err(Failure::Input)?;
        if max_bytes.is_some_and(|room| job.answer_bytes() > 2 * room) {
            let cause = "the answers to these cases do not fit in memory";
            return Err(Failure::Input(format!("{cause}: split the cases, or raise --memory")));
        }
        Ok(job)
    }
}

/// Gives each variable that a result leaves out its observed state, or else state 0.
fn filled(mut states: Vec<Option<State>>, evidence: &Evidence) -> Vec<State> {
    for &(var, state) in evidence {
        states[var].get_or_insert(state);
    }
    states.into_iter().map(|state| state.unwrap_or(0)).collect()
}
