//! A job as a web page. The dashboard and a report draw the same data with the same script.

use std::io::{self, Write};

use aogrid_model::cases::write_table;
use aogrid_model::{Answer, Progress, Solution, State, Status, StopReason, Task};
use serde::Serialize;

use crate::Charts;

const FRAME: &str = include_str!("assets/frame.html");
const STYLE: &str = include_str!("assets/style.css");
/// In the order in which they must run.
const SCRIPTS: [&str; 4] = [
    include_str!("assets/d3.min.js"),
    include_str!("assets/parts.js"),
    include_str!("assets/charts.js"),
    include_str!("assets/job.js"),
];
const DASHBOARD_SCRIPT: &str = include_str!("assets/dashboard.js");
const REPORT_SCRIPT: &str = include_str!("assets/report.js");
/// A page has at most so many changes of the bounds, rows, states of one variable, and solutions.
pub(crate) const MOST_CHANGES: usize = 1000;
const MOST_ROWS: usize = 5000;
const MOST_STATES: usize = 12;
const MOST_SOLUTIONS: usize = 100;

#[derive(Serialize)]
pub(crate) struct JobPage {
    pub name: String,
    pub status: &'static str,
    pub failure: Option<String>,
    pub progress: Progress,
    /// Whether it is running, and no worker is connected.
    pub lacks_workers: bool,
    pub history: Vec<Progress>,
    pub charts: Charts,
}

#[derive(Serialize)]
pub(crate) struct AnswerPage {
    task: Task,
    is_final: bool,
    stop_reason: Option<StopReason>,
    log10: Option<f64>,
    conflict: Option<String>,
    winner: Option<usize>,
    /// What the rows are, and how many the download has.
    unit: &'static str,
    total: usize,
    rows: Vec<Row>,
    /// How many of the cases have their final answer, or an error.
    answered: usize,
    /// The list of `--best`: each value, and how the assignment differs from the first.
    solutions: Vec<Row>,
    has_costs: bool,
}

#[derive(Serialize)]
struct Row {
    name: String,
    text: Option<String>,
    /// The likeliest states, in their own order.
    shares: Vec<(String, f64)>,
}

/// Keeps evenly spaced changes, and the last.
pub(crate) fn thinned(history: &[Progress]) -> Vec<Progress> {
    let step = history.len().div_ceil(MOST_CHANGES).max(1);
    let last = history.last().filter(|_| !(history.len() - 1).is_multiple_of(step));
    history.iter().step_by(step).chain(last).copied().collect()
}

fn solutions(answer: &Answer) -> Vec<Row> {
    let best = answer.assignment.as_deref().unwrap_or_default();
    let row = |(rank, solution): (usize, &Solution)| {
        let mut changes = answer.asked_states(&solution.assignment);
        changes.retain(|&(var, state)| best[var] != Some(state));
        let mut words: Vec<_> =
            changes.iter().take(MOST_STATES).map(|&it| answer.names.observation(it)).collect();
        words.extend(
            (changes.len() > MOST_STATES)
                .then(|| format!("and {} more", changes.len() - MOST_STATES)),
        );
        let bound = if solution.log10.is_none() { "at least " } else { "" };
        let log10 = || format!("log10 {bound}{:.6}", solution.lower_log10.unwrap_or(f64::NAN));
        let name =
            format!("{rank}. {}", solution.cost.map_or_else(log10, |cost| format!("cost {cost}")));
        Row { name, text: Some(words.join(", ")), shares: Vec::new() }
    };
    (1..).zip(answer.solutions.iter().flatten()).take(MOST_SOLUTIONS).map(row).collect()
}

impl AnswerPage {
    pub fn new(answer: &Answer) -> Self {
        let names = &answer.names;
        let row = |name: &str, text| Row { name: name.into(), text, shares: Vec::new() };
        let mut rows: Box<dyn Iterator<Item = Row>> = Box::new(std::iter::empty());
        let mut total = 0;
        if let Some(batch) = &answer.cases {
            total = batch.rows.len();
            rows = Box::new((1..).zip(&batch.rows).map(|(number, case)| {
                let value = case.answer.as_ref().ok().map(|it| {
                    let value = it.cost.map(|cost| format!(", cost {cost}"));
                    it.status.name().to_owned()
                        + &value
                            .or(it.log10.map(|it| format!(", log10 {it:.6}")))
                            .unwrap_or_default()
                });
                row(
                    &case.id.clone().unwrap_or_else(|| format!("row {number}")),
                    case.note(names).or(value),
                )
            }));
        } else if let Some(marginals) = &answer.marginals {
            total = marginals.len();
            rows = Box::new(marginals.iter().enumerate().map(|(var, shares)| {
                let mut states: Vec<_> = (0..shares.len()).collect();
                states.sort_by(|&a, &b| shares[b].total_cmp(&shares[a]));
                states.truncate(MOST_STATES);
                states.sort_unstable();
                let more = shares.len() - states.len();
                let named = |state| (names.state(var, state as State).into(), shares[state]);
                let text = (more > 0).then(|| format!("and {more} less likely states"));
                Row {
                    shares: states.into_iter().map(named).collect(),
                    ..row(&names.variable(var), text)
                }
            }));
        } else if let Some(assignment) = &answer.assignment {
            let states = answer.asked_states(assignment);
            total = states.len();
            rows = Box::new(states.into_iter().map(|(var, state)| {
                row(&names.variable(var), Some(names.state(var, state).into()))
            }));
        }
        Self {
            task: answer.task,
            is_final: answer.status != Status::Stopped,
            stop_reason: answer.stop_reason,
            log10: answer.log10,
            conflict: answer.conflict.as_ref().map(|conflict| names.conflict(conflict)),
            winner: answer.stats.winner.as_ref().map(|winner| winner.contestant),
            unit: if answer.cases.is_some() { "case" } else { "variable" },
            total,
            answered: answer
                .cases
                .iter()
                .flat_map(|batch| &batch.rows)
                .filter(|row| !row.is_open())
                .count(),
            solutions: solutions(answer),
            has_costs: answer.has_costs,
            rows: rows.take(MOST_ROWS).collect(),
        }
    }
}

fn write_page(mut out: impl Write, data: &str, script: &str) -> io::Result<()> {
    write!(out, "{FRAME}<style>{STYLE}</style>{data}")?;
    SCRIPTS
        .iter()
        .chain([&script])
        .try_for_each(|script| writeln!(out, "<script>{script}</script>"))
}

/// It holds nothing of any job: its script asks for that, with the token.
pub(crate) fn dashboard() -> Vec<u8> {
    let mut page = Vec::new();
    write_page(&mut page, "", DASHBOARD_SCRIPT).expect("memory takes any write");
    page
}

/// One file that needs no other, and no network.
pub fn write_report(
    out: impl Write,
    name: &str,
    answer: &Answer,
    history: &[Progress],
    charts: Charts,
) -> io::Result<()> {
    let is_running = answer.status == Status::Stopped && answer.stop_reason.is_none();
    let status = if is_running { "running" } else { answer.status.name() };
    let (progress, history) = (answer.progress(), thinned(history));
    let job = JobPage {
        name: name.into(),
        status,
        failure: None,
        progress,
        lacks_workers: false,
        history,
        charts,
    };
    let mut table = Vec::new();
    write_table(&mut table, answer)?;
    let data =
        serde_json::to_string(&(job, AnswerPage::new(answer), String::from_utf8_lossy(&table)))?;
    // No name can then end the element.
    let data = data.replace('<', "\\u003c");
    write_page(
        out,
        &format!("<script id=\"data\" type=\"application/json\">{data}</script>"),
        REPORT_SCRIPT,
    )
}
