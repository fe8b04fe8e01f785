//! An answer, for people to read.

use aogrid_model::{Answer, State, Stats, Status, StopReason, Task, VarId};
use bytesize::ByteSize;

/// A longer assignment is cut short.
const STATES_SHOWN: usize = 24;

pub fn rows(answer: &Answer, query: Option<&[VarId]>) -> Vec<(&'static str, String)> {
    let assignment = |states: &[Option<State>]| assignment(states, answer.task, query);
    let mut rows = vec![("status", status(answer).into())];
    rows.extend(answer.log10.map(|value| ("log10", format!("{value:.6}"))));
    if answer.assignment.is_some() && answer.log10.is_none() {
        rows.push(("log10", "not known: the sum is too wide to do exactly".into()));
        rows.push(("lower bound", bound(answer.lower_log10, 6)));
    }
    if answer.status == Status::Stopped {
        rows.push(("upper bound", bound(answer.upper_log10, 6)));
        let gap = answer.upper_log10.zip(answer.lower_log10).map(|(upper, lower)| upper - lower);
        rows.push(("gap", bound(gap, 6)));
    }
    rows.push(("assignment", answer.assignment.as_deref().map_or("none".into(), assignment)));
    for (place, solution) in (1..).zip(answer.solutions.iter().flatten()) {
        rows.push((
            "solution",
            format!("{place}: {:.6}  {}", solution.lower_log10, assignment(&solution.assignment)),
        ));
    }
    let winner = answer.stats.winner.as_ref();
    rows.extend(winner.map(|winner| {
        ("winner", format!("contestant {}, {}", winner.contestant, winner.algorithm))
    }));
    rows.push(("time", format!("{:.3} s", answer.seconds)));
    rows.extend(effort(&answer.stats));
    rows
}

fn status(answer: &Answer) -> &'static str {
    match (answer.status, answer.stop_reason) {
        (Status::Solved, _) => "solved: proved optimal",
        (Status::Infeasible, _) => "infeasible: every assignment has probability zero",
        (Status::Stopped, Some(StopReason::TimeLimit)) => "stopped at the time limit",
        (Status::Stopped, Some(StopReason::MemoryLimit)) => {
            "stopped at the memory limit: raise --memory"
        }
        (Status::Stopped, Some(StopReason::IBound)) => {
            "stopped: exact elimination needs a larger --i-bound"
        }
        (Status::Stopped, Some(StopReason::Cancelled)) => "stopped on request",
        (Status::Stopped, Some(StopReason::Tolerance)) => {
            "stopped: the interval is as narrow as asked"
        }
        (Status::Stopped, Some(StopReason::Converged)) => {
            "stopped: belief propagation has converged"
        }
        (Status::Stopped, None) => "still running: the best so far",
    }
}

fn assignment(states: &[Option<State>], task: Task, query: Option<&[VarId]>) -> String {
    let is_marginal = task == Task::Mmap;
    let pairs = super::query_pairs(states, query.filter(|_| is_marginal));
    let word = |(var, state): &(VarId, State)| {
        if is_marginal { format!("{var}={state}") } else { state.to_string() }
    };
    let mut words: Vec<_> = pairs.iter().take(STATES_SHOWN).map(word).collect();
    if pairs.len() > STATES_SHOWN {
        words.push(format!("... (--json gives all {})", pairs.len()));
    }
    words.join(" ")
}

/// Only the kinds of work that the run did.
fn effort(stats: &Stats) -> Vec<(&'static str, String)> {
    let Stats { reduced_variables, width, height, i_bound, subproblems, reassigned, .. } = *stats;
    let work = |count: u64, unit, rate| {
        format!("{} {unit}, {}/s", abbreviated(count as f64), abbreviated(rate))
    };
    let mut rows = Vec::new();
    if reduced_variables > 0 {
        let shape = format!("{reduced_variables} variables, width {width}, height {height}");
        rows.push(("reduced to", shape));
    }
    if stats.table_entries > 0 {
        let entries = work(stats.table_entries, "entries", stats.table_entries_per_second);
        rows.push(("heuristic", format!("i-bound {i_bound}, {entries}")));
    }
    if stats.nodes > 0 {
        rows.push(("search", work(stats.nodes, "nodes", stats.nodes_per_second)));
    }
    if subproblems > 0 {
        rows.push(("subproblems", format!("{subproblems}, {reassigned} reassigned")));
    }
    if stats.workers.len() > 1 {
        rows.extend(stats.workers.iter().map(|worker| {
            let nodes = abbreviated(worker.nodes as f64);
            (
                "worker",
                format!("{}: {} subproblems, {nodes} nodes", worker.name, worker.subproblems),
            )
        }));
    }
    if stats.peak_memory_bytes > 0 {
        rows.push(("peak memory", ByteSize(stats.peak_memory_bytes).to_string()));
    }
    rows
}

pub fn bound(value: Option<f64>, decimals: usize) -> String {
    value.map_or("-".into(), |value| format!("{value:.decimals$}"))
}

/// A count in a few characters, such as 12.3M.
pub fn abbreviated(count: f64) -> String {
    let units = [(1e12, 'T'), (1e9, 'G'), (1e6, 'M'), (1e3, 'k')];
    match units.iter().find(|&&(size, _)| count >= size) {
        Some((size, unit)) => format!("{:.1}{unit}", count / size),
        None => format!("{count:.0}"),
    }
}
