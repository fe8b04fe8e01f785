//! `aogrid info`: how large a model is, and how hard.

use std::sync::Arc;
use std::time::{Duration, Instant};

use aogrid_master::local;
use aogrid_model::{Model, Names, Status, Task};
use aogrid_solver::{Job, Options, Structure};
use aogrid_worker::Resources;
use bytesize::ByteSize;
use clap::Args;
use serde::Serialize;

use crate::failure::Failure;
use crate::model_args::{Loaded, ModelArgs};
use crate::output::{print_json, print_rows, time_span};
use crate::query_args::QueryArgs;

const TRIAL: Duration = Duration::from_secs(1);

#[derive(Args)]
pub struct InfoArgs {
    #[command(flatten)]
    input: ModelArgs,
    #[command(flatten)]
    query: QueryArgs,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Info {
    variables: usize,
    auxiliary_variables: usize,
    observed: usize,
    max_domain: usize,
    factors: usize,
    max_arity: usize,
    entries: usize,
    zero_entries: usize,
    width: usize,
    /// With a query: the width when the other variables are summed out first.
    constrained_width: Option<usize>,
    height: usize,
    components: usize,
    log10_elimination_entries: f64,
    log10_elimination_bytes: f64,
    /// `easy`, `moderate` or `hard`, and the same in a sentence or two.
    difficulty: &'static str,
    verdict: String,
    names: Names,
}

impl InfoArgs {
    pub fn run(self) -> Result<(), Failure> {
        let Loaded { model, legend, finder, evidence, .. } = self.input.load_one()?;
        let query = self.query.is_given().then(|| self.query.load(&self.input.file.model, &finder));
        let query = query.transpose()?;
        let constrained =
            query.as_ref().map(|query| aogrid_solver::structure(&model, &evidence, Some(query)));
        let structure = aogrid_solver::structure(&model, &evidence, None);
        let asked = constrained.as_ref().unwrap_or(&structure);
        let (mut difficulty, mut verdict) = verdict(asked);
        let task = if query.is_some() { Task::Mmap } else { Task::Map };
        let trial = || {
            let (model, legend, evidence) = (model.clone(), legend.clone(), evidence.clone());
            let options = Options { task, time_limit: Some(TRIAL), ..Options::default() };
            is_soon_proved(Job {
                model,
                legend,
                evidence,
                query: query.clone().unwrap_or_default(),
                options,
                ..Job::default()
            })
        };
        if difficulty != "easy" && trial() {
            let proved =
                format!("A trial run has proved the {} answer within a second.", task.name());
            (difficulty, verdict) = if task == Task::Mmap || legend.units.is_some() {
                ("easy", format!("{proved} It needs far less memory than elimination."))
            } else {
                (difficulty, format!("{proved} The rest is about pr and mar. {verdict}"))
            };
        }
        let info = Info {
            variables: legend.variables(&model),
            auxiliary_variables: legend.auxiliary,
            observed: evidence.len(),
            max_domain: finder.domains().iter().copied().max().unwrap_or(0),
            factors: model.factors.len(),
            max_arity: model.factors.iter().map(|factor| factor.scope.len()).max().unwrap_or(0),
            entries: model.entries(),
            zero_entries: zero_entries(&model),
            width: structure.width,
            constrained_width: constrained.as_ref().map(|structure| structure.width),
            height: structure.height,
            components: structure.components,
            log10_elimination_entries: asked.log10_elimination_entries,
            log10_elimination_bytes: asked.log10_elimination_bytes,
            difficulty,
            verdict,
            names: legend.names,
        };
        if self.json { print_json(&info) } else { print_rows(&info.rows()) }
    }
}

fn is_soon_proved(job: Job) -> bool {
    let resources = Resources { threads: 1, memory: Resources::default_memory() };
    let job = Arc::new(job.with_exact_arithmetic());
    let answer = local::solve(job, resources, Instant::now(), || false, None, |_| {}, None);
    answer.is_ok_and(|answer| answer.status != Status::Stopped)
}

fn bytes(log10: f64) -> String {
    if log10 < 18.0 {
        ByteSize(10f64.powf(log10) as u64).to_string()
    } else {
        format!("10^{log10:.0} bytes")
    }
}

/// It goes by plain elimination, which reductions and search often beat by far.
fn verdict(structure: &Structure) -> (&'static str, String) {
    const ENTRY_SECONDS: f64 = 3e-9;
    const DAY: f64 = 86_400.0;
    let seconds = ENTRY_SECONDS * 10f64.powf(structure.log10_elimination_entries);
    let (memory, allowed) = (bytes(structure.log10_elimination_bytes), Resources::default_memory());
    let fits = structure.log10_elimination_bytes <= (allowed as f64).log10();
    if seconds <= 1.0 && fits {
        return (
            "easy",
            format!("An exact answer takes a second or less, and up to {memory} of memory."),
        );
    } else if seconds > DAY {
        let rest = "Reductions and search may still succeed. Set --time-limit to be sure of an answer with bounds.";
        return (
            "hard",
            format!("Exact elimination is out of reach: it needs {memory} of memory. {rest}"),
        );
    }
    let rest = if fits {
        String::new()
    } else {
        format!(" In the {} that a run gets here, it takes longer.", ByteSize(allowed))
    };
    let time = time_span(seconds);
    (
        "moderate",
        format!(
            "An exact answer takes about {time} on one core, or less, and up to {memory} of memory.{rest}"
        ),
    )
}

fn zero_entries(model: &Model) -> usize {
    model.factors.iter().flat_map(|factor| &factor.costs).filter(|cost| cost.is_infinite()).count()
}

impl Info {
    fn rows(&self) -> Vec<(&str, String)> {
        let Self { variables, observed, max_domain, factors, max_arity, entries, .. } = self;
        let zero_percent = 100.0 * self.zero_entries as f64 / self.entries.max(1) as f64;
        let memory = bytes(self.log10_elimination_bytes);
        let work = self.log10_elimination_entries;
        let mut rows = vec![
            (
                "variables",
                format!("{variables} ({observed} observed), of up to {max_domain} states"),
            ),
            ("factors", format!("{factors}, over up to {max_arity} variables")),
            ("table entries", entries.to_string()),
            ("determinism", format!("{zero_percent:.1}% of the entries are zero")),
            ("components", self.components.to_string()),
            ("induced width", self.width.to_string()),
            ("pseudo-tree height", self.height.to_string()),
            ("exact elimination", format!("10^{work:.1} entries of work, {memory} of memory")),
        ];
        let auxiliary = self.auxiliary_variables;
        rows.extend((auxiliary > 0).then(|| ("auxiliary variables", auxiliary.to_string())));
        rows.extend(self.constrained_width.map(|width| ("constrained width", width.to_string())));
        rows.push(("difficulty", self.difficulty.into()));
        rows.extend(
            self.verdict.split_inclusive(". ").map(|sentence| ("", sentence.trim().into())),
        );
        rows
    }
}
