//! Writes answers as CSV.

use std::borrow::Cow;
use std::io::{self, Write};

use super::{Batch, CaseAnswer};
use crate::{Answer, Solution, State, Status, Task, VarId};

/// Keeps a spreadsheet from taking text for a formula.
fn inert(text: &str) -> Cow<'_, str> {
    let is_formula =
        text.starts_with(['=', '+', '-', '@', '\t', '\r']) && text.parse::<f64>().is_err();
    if is_formula { format!("'{text}").into() } else { text.into() }
}

fn shown(value: Option<impl ToString>) -> String {
    value.map_or(String::new(), |value| value.to_string())
}

/// A line for each case if the job has any, and otherwise for each variable or state.
pub fn write_table(out: impl Write, answer: &Answer) -> io::Result<()> {
    if let Some(batch) = &answer.cases {
        return write_cases(out, answer, batch);
    }
    let (names, mut out) = (&answer.names, csv::Writer::from_writer(out));
    let mut write =
        |cells: &[&str]| out.write_record(cells.iter().map(|cell| inert(cell).into_owned()));
    match answer.task {
        Task::Pr => {
            write(&["status", "log10", "lower_log10", "upper_log10"])?;
            let [value, lower, upper] =
                [answer.log10, answer.lower_log10, answer.upper_log10].map(shown);
            write(&[answer.status.name(), &value, &lower, &upper])?;
        }
        Task::Mar => {
            write(&[
                "variable",
                "state",
                if answer.status == Status::Stopped { "estimate" } else { "probability" },
            ])?;
            for (var, shares) in answer.marginals.iter().flatten().enumerate() {
                for (state, share) in (0..).zip(shares) {
                    write(&[
                        &names.variable(var),
                        &names.state(var, state),
                        &format!("{share:?}"),
                    ])?;
                }
            }
        }
        _ if answer.solutions.is_some() => {
            write(&["rank", if answer.has_costs { "cost" } else { "log10" }, "variable", "state"])?;
            for (rank, solution) in (1..).zip(answer.solutions.iter().flatten()) {
                let value = shown(solution.cost) + &shown(solution.log10);
                for (var, state) in answer.asked_states(&solution.assignment) {
                    write(&[
                        &format!("{rank}"),
                        &value,
                        &names.variable(var),
                        &names.state(var, state),
                    ])?;
                }
            }
        }
        Task::Map | Task::Mmap => {
            write(&["variable", "state"])?;
            for (var, state) in
                answer.asked_states(answer.assignment.as_deref().unwrap_or_default())
            {
                write(&[&names.variable(var), &names.state(var, state)])?;
            }
        }
    }
    out.flush()
}

/// With a list of solutions, each has a line.
fn write_cases(out: impl Write, whole: &Answer, batch: &Batch) -> io::Result<()> {
    let (names, mut out) = (&whole.names, csv::Writer::from_writer(out));
    let answers = || batch.rows.iter().filter_map(|row| row.answer.as_deref().ok());
    let has_ids = batch.rows.iter().any(|row| row.id.is_some());
    let has_lists = answers().any(|answer| answer.solutions.is_some());
    let variables: Vec<VarId> = match (whole.task, &whole.query) {
        (Task::Pr, _) => Vec::new(),
        (_, Some(query)) => query.clone(),
        _ => (0..batch.domains.len()).collect(),
    };
    let values: &[_] = if whole.has_costs {
        &["cost", "lower_cost"]
    } else {
        &["log10", "lower_log10", "upper_log10"]
    };
    let fixed = [Some("row"), has_ids.then_some("id"), has_lists.then_some("rank"), Some("status")];
    let mut header: Vec<String> =
        fixed.iter().flatten().chain(values).map(|&it| it.into()).collect();
    for &var in &variables {
        if whole.task == Task::Mar {
            header.extend(
                (0..batch.domains[var]).map(|state| names.observation((var, state as State))),
            );
        } else {
            header.push(names.variable(var).into());
        }
    }
    header.push("note".into());
    out.write_record(header.iter().map(|heading| inert(heading).into_owned()))?;

    let (nothing, mut cells) = (CaseAnswer::default(), Vec::new());
    for (number, row) in (1u64..).zip(&batch.rows) {
        let answer = row.answer.as_deref().unwrap_or(&nothing);
        let solutions = answer.solutions.iter().flatten().map(Some);
        let is_unlisted = solutions.clone().next().is_none();
        for (rank, listed) in (1..).zip(solutions.chain(is_unlisted.then_some(None::<&Solution>))) {
            cells.clear();
            cells.push(number.to_string());
            cells.extend(has_ids.then(|| inert(row.id.as_deref().unwrap_or_default()).into()));
            cells.extend(has_lists.then(|| shown(listed.map(|_| rank))));
            cells.push(if row.answer.is_ok() { answer.status.name() } else { "error" }.into());
            if whole.has_costs {
                cells.extend(
                    [listed.map_or(answer.cost, |it| it.cost), answer.lower_cost].map(shown),
                );
            } else {
                let own = listed
                    .map_or((answer.log10, answer.lower_log10), |it| (it.log10, it.lower_log10));
                cells.extend([own.0, own.1, answer.upper_log10].map(shown));
            }
            cells.extend(answer.shares.iter().flatten().map(|share| format!("{share:?}")));
            if let Some(states) = listed.map(|it| &it.assignment).or(answer.assignment.as_ref()) {
                let name = |&var: &VarId| {
                    shown(states[var].map(|state| inert(&names.state(var, state)).into_owned()))
                };
                cells.extend(variables.iter().map(name));
            }
            cells.resize(header.len() - 1, String::new());
            cells.push(inert(&row.note(names).unwrap_or_default()).into());
            out.write_record(&cells)?;
        }
    }
    out.flush()
}
