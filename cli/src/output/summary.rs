//! An answer, for people to read.

use aogrid_model::{Answer, Confidence, Names, State, Stats, Status, StopReason, VarId};
use bytesize::ByteSize;

/// A longer list is cut short.
const SHOWN: usize = 40;

pub fn rows(answer: &Answer) -> Vec<(&'static str, String)> {
    let mut rows = vec![("status", status(answer).into())];
    let is_stopped = answer.status == Status::Stopped;
    let label = if is_stopped && answer.task.is_sum() { "log10 estimate" } else { "log10" };
    rows.extend(answer.log10.map(|value| (label, format!("{value:.6}"))));
    rows.extend(answer.cost.map(|cost| ("cost", cost.to_string())));
    if answer.assignment.is_some() && answer.log10.is_none() && answer.cost.is_none() {
        rows.push(("log10", "not known: the sum is too wide to do exactly".into()));
        rows.extend(
            answer.confidence.map(|c| ("log10 estimate", format!("{:.6}", c.estimate_log10))),
        );
    }
    rows.extend(answer.confidence.as_ref().map(|confidence| ("interval", interval(confidence))));
    rows.extend(
        answer.conflict.as_ref().map(|conflict| ("conflict", answer.names.conflict(conflict))),
    );
    if answer.cost.or(answer.lower_cost).is_some() {
        rows.extend(
            answer.lower_cost.filter(|_| is_stopped).map(|it| ("lower bound", it.to_string())),
        );
    } else if is_stopped {
        if answer.task.is_sum() || answer.log10.is_none() && answer.assignment.is_some() {
            rows.push(("lower bound", bound(answer.lower_log10, 6)));
        }
        rows.push(("upper bound", bound(answer.upper_log10, 6)));
        let gap = answer.upper_log10.zip(answer.lower_log10).map(|(upper, lower)| upper - lower);
        rows.push(("gap", bound(gap, 6)));
    }
    rows.extend(answer.method.clone().map(|method| ("method", method)));
    rows.extend(answer.marginals.iter().flat_map(|all| marginals(all, is_stopped, &answer.names)));
    let assignment =
        |states: &[Option<State>]| assignment(states, answer.query.as_deref(), &answer.names);
    if !answer.task.is_sum() {
        rows.push(("assignment", answer.assignment.as_deref().map_or("none".into(), assignment)));
    }
    for (place, solution) in (1..).zip(answer.solutions.iter().flatten()) {
        let at_least = if solution.log10.is_none() { "at least " } else { "" };
        let log10 = || format!("{at_least}{}", bound(solution.lower_log10, 6));
        let value = solution.cost.map_or_else(log10, |cost| cost.to_string());
        rows.push(("solution", format!("{place}: {value}  {}", assignment(&solution.assignment))));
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
        (Status::Solved, _) if answer.task.is_sum() => "solved: exact",
        (Status::Solved, _) => "solved: proved optimal",
        (Status::Infeasible, _) if answer.has_costs => "infeasible: every assignment is forbidden",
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
            "stopped: belief propagation can do no better"
        }
        (Status::Stopped, None) => "still running: the best so far",
    }
}

fn interval(confidence: &Confidence) -> String {
    let [lower, upper] = [confidence.lower_log10, confidence.upper_log10].map(|end| bound(end, 6));
    let (percent, error) =
        ((1e10 * confidence.level).round() / 1e8, confidence.standard_error_log10);
    let about = if confidence.approximate { "about " } else { "" };
    format!("{lower} to {upper} at {about}{percent}%; standard error {error:.2e}")
}

fn marginals(all: &[Vec<f64>], estimated: bool, names: &Names) -> Vec<(&'static str, String)> {
    let label = if estimated { "marginal estimate" } else { "marginal" };
    let row = |(var, shares): (VarId, &Vec<f64>)| {
        let share = |(state, share): (usize, &f64)| {
            let name = if names.is_empty() {
                String::new()
            } else {
                format!("{}=", names.state(var, state as State))
            };
            format!("{name}{share:.6}")
        };
        (
            label,
            format!("{}: {}", names.variable(var), shortened(shares.iter().enumerate().map(share))),
        )
    };
    let rest =
        (all.len() > SHOWN).then(|| (label, format!("... (--json gives all {})", all.len())));
    all.iter().enumerate().take(SHOWN).map(row).chain(rest).collect()
}

fn assignment(states: &[Option<State>], query: Option<&[VarId]>, names: &Names) -> String {
    let state = |var: VarId| states[var].unwrap_or(0);
    let named = |var| names.observation((var, state(var)));
    match query {
        Some(query) => shortened(query.iter().map(|&var| named(var))),
        None if names.is_empty() => shortened((0..states.len()).map(|var| state(var).to_string())),
        None => shortened((0..states.len()).map(named)),
    }
}

fn shortened(words: impl ExactSizeIterator<Item = String>) -> String {
    let rest = (words.len() > SHOWN).then(|| format!("... (--json gives all {})", words.len()));
    words.take(SHOWN).chain(rest).collect::<Vec<_>>().join(" ")
}

/// Only the kinds of work that the run did.
fn effort(stats: &Stats) -> Vec<(&'static str, String)> {
    let Stats { reduced_variables, width, height, i_bound, subproblems, reassigned, .. } = *stats;
    let work = |count: u64, unit, rate| {
        let rate = if rate > 0.0 { format!(", {}/s", abbreviated(rate)) } else { String::new() };
        format!("{} {unit}{rate}", abbreviated(count as f64))
    };
    let mut rows = Vec::new();
    if reduced_variables > 0 {
        let shape = format!("{reduced_variables} variables, width {width}, height {height}");
        rows.push(("reduced to", shape));
    }
    if stats.table_entries > 0 {
        let entries = work(stats.table_entries, "entries", stats.table_entries_per_second);
        let size = if i_bound > 0 { format!("i-bound {i_bound}, ") } else { String::new() };
        rows.push(("tables", size + &entries));
    }
    if stats.nodes > 0 {
        rows.push(("search", work(stats.nodes, "nodes", stats.nodes_per_second)));
    }
    if stats.samples > 0 {
        rows.push(("samples", stats.samples.to_string()));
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
fn abbreviated(count: f64) -> String {
    let units = [(1e12, 'T'), (1e9, 'G'), (1e6, 'M'), (1e3, 'k')];
    match units.iter().find(|&&(size, _)| count >= size) {
        Some((size, unit)) => format!("{:.1}{unit}", count / size),
        None => format!("{count:.0}"),
    }
}

/// A rough length of time, in one unit.
pub fn time_span(seconds: f64) -> String {
    let units = [(86_400.0, "days"), (3600.0, "h"), (60.0, "min")];
    let (size, unit) =
        units.into_iter().find(|&(size, _)| seconds >= 2.0 * size).unwrap_or((1.0, "s"));
    format!("{:.0} {unit}", (seconds / size).max(1.0))
}
