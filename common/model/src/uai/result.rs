//! Result files: the UAI 2022 format in both directions, and aogrid's JSON as an input.

use std::io::{self, Cursor, Read, Write};
use std::path::Path;

use serde::Deserialize;

use crate::text::{self, Words};
use crate::validate::checked_state;
use crate::{Answer, ReadError, State, Status, Task, VarId};

/// Writes the task's header, and then a line with the answer if there is one.
pub fn write_result(mut out: impl Write, answer: &Answer) -> io::Result<()> {
    fn counted(items: impl ExactSizeIterator<Item = String>) -> String {
        [items.len().to_string()].into_iter().chain(items).collect::<Vec<_>>().join(" ")
    }
    let states = answer.assignment.as_ref();
    let (header, line) = match answer.task {
        Task::Map => {
            ("MPE", states.map(|states| counted(states.iter().map(|s| s.unwrap_or(0).to_string()))))
        }
        Task::Mmap => {
            let pair = |states: &[Option<State>], var: VarId| {
                format!("{var} {}", states[var].unwrap_or(0))
            };
            let query = answer.query.as_deref().unwrap_or_default();
            ("MMAP", states.map(|states| counted(query.iter().map(|&var| pair(states, var)))))
        }
        Task::Pr => {
            let impossible = (answer.status == Status::Infeasible).then_some(f64::NEG_INFINITY);
            ("PR", answer.log10.or(impossible).map(|log10| log10.to_string()))
        }
        Task::Mar => {
            let shares =
                |marginal: &Vec<f64>| counted(marginal.iter().map(|share| format!("{share:?}")));
            (
                "MAR",
                answer.marginals.as_ref().map(|marginals| counted(marginals.iter().map(shares))),
            )
        }
    };
    [header].into_iter().chain(line.as_deref()).try_for_each(|line| writeln!(out, "{line}"))?;
    out.flush()
}

/// Reads an assignment of variables with these domains from a UAI result file or a JSON
/// result. A variable that the result leaves out is `None`.
pub fn read_assignment(path: &Path, domains: &[usize]) -> Result<Vec<Option<State>>, ReadError> {
    let mut bytes = Vec::new();
    text::open(path, text::MOST_WHOLE_BYTES)?
        .read_to_end(&mut bytes)
        .map_err(|cause| ReadError::in_file(path, cause))?;
    if bytes.trim_ascii_start().starts_with(b"{") {
        return from_json(&bytes, domains).map_err(|cause| ReadError::in_file(path, cause));
    }
    from_uai(Words::new(path, Box::new(Cursor::new(bytes))), domains)
}

fn from_json(bytes: &[u8], domains: &[usize]) -> Result<Vec<Option<State>>, String> {
    #[derive(Deserialize)]
    struct JsonResult {
        assignment: Option<Vec<Option<usize>>>,
    }
    let result: JsonResult = serde_json::from_slice(bytes).map_err(|cause| cause.to_string())?;
    let states = result.assignment.ok_or("the result holds no assignment")?;
    check_length(states.len(), domains)?;
    let checked = |(var, state): (VarId, Option<usize>)| {
        state.map(|state| checked_state(domains, var, state)).transpose()
    };
    states.into_iter().enumerate().map(checked).collect()
}

/// An anytime solver appends each better answer after `-BEGIN-`, so the last one counts.
fn from_uai(mut words: Words, domains: &[usize]) -> Result<Vec<Option<State>>, ReadError> {
    const HEADER: &str = "MPE, MAP, MMAP or a JSON result";
    words.expect(HEADER)?;
    let read = match &words.word().to_ascii_uppercase()[..] {
        b"MPE" | b"MAP" => read_states,
        b"MMAP" => read_pairs,
        _ => return Err(words.unexpected(HEADER)),
    };
    loop {
        let count = words.integer("an assignment, led by its number of variables")?;
        let assignment = read(&mut words, count, domains)?;
        if !words.advance()? {
            return Ok(assignment);
        }
        if words.word() != b"-BEGIN-" {
            return Err(words.unexpected(format_args!("the end of the file after {count} states")));
        }
    }
}

fn read_states(
    words: &mut Words,
    count: usize,
    domains: &[usize],
) -> Result<Vec<Option<State>>, ReadError> {
    check_length(count, domains).map_err(|cause| words.error(cause))?;
    (0..count).map(|var| read_state(words, var, domains).map(Some)).collect()
}

fn read_pairs(
    words: &mut Words,
    count: usize,
    domains: &[usize],
) -> Result<Vec<Option<State>>, ReadError> {
    let mut assignment = vec![None; domains.len()];
    for place in 1..=count {
        let var = words.integer(format_args!("variable {place} of {count}"))?;
        let state = read_state(words, var, domains)?;
        if assignment[var].replace(state).is_some() {
            return Err(words.error(format!("variable {var} is listed twice")));
        }
    }
    Ok(assignment)
}

fn read_state(words: &mut Words, var: VarId, domains: &[usize]) -> Result<State, ReadError> {
    let state = words.integer(format_args!("the state of variable {var}"))?;
    checked_state(domains, var, state).map_err(|cause| words.error(cause))
}

fn check_length(count: usize, domains: &[usize]) -> Result<(), String> {
    match domains.len() {
        variables if variables == count => Ok(()),
        variables => {
            Err(format!("the result has {count} variables, but the model has {variables}"))
        }
    }
}
