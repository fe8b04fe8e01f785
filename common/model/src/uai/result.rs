//! Result files: the UAI 2022 format in both directions, and aogrid's JSON as an input.

use std::io::{self, Cursor, Read, Write};
use std::path::Path;

use serde::Deserialize;

use crate::text::{self, Words};
use crate::{Model, ReadError, State};

/// Writes `MPE`, then the number of variables and their states if there is an assignment.
pub fn write_result(mut out: impl Write, assignment: Option<&[State]>) -> io::Result<()> {
    writeln!(out, "MPE")?;
    if let Some(states) = assignment {
        write!(out, "{}", states.len())?;
        states.iter().try_for_each(|state| write!(out, " {state}"))?;
        writeln!(out)?;
    }
    out.flush()
}

/// Reads a full assignment of `model` from a UAI result file or a JSON result.
pub fn read_assignment(path: &Path, model: &Model) -> Result<Vec<State>, ReadError> {
    let mut bytes = Vec::new();
    text::open(path)?.read_to_end(&mut bytes).map_err(|cause| ReadError::in_file(path, cause))?;
    if bytes.trim_ascii_start().starts_with(b"{") {
        return from_json(&bytes, model).map_err(|cause| ReadError::in_file(path, cause));
    }
    from_uai(Words::new(path, Box::new(Cursor::new(bytes))), model)
}

fn from_json(bytes: &[u8], model: &Model) -> Result<Vec<State>, String> {
    #[derive(Deserialize)]
    struct JsonResult {
        assignment: Option<Vec<usize>>,
    }
    let result: JsonResult = serde_json::from_slice(bytes).map_err(|cause| cause.to_string())?;
    let states = result.assignment.ok_or("the result holds no assignment")?;
    check_length(states.len(), model)?;
    states.into_iter().enumerate().map(|(var, state)| model.checked_state(var, state)).collect()
}

/// An anytime solver appends each better answer after `-BEGIN-`, so the last one counts.
fn from_uai(mut words: Words, model: &Model) -> Result<Vec<State>, ReadError> {
    const HEADER: &str = "MPE, MAP or a JSON result";
    words.expect(HEADER)?;
    if !matches!(&words.word().to_ascii_uppercase()[..], b"MPE" | b"MAP") {
        return Err(words.unexpected(HEADER));
    }
    loop {
        let count = words.integer("an assignment, led by its number of variables")?;
        check_length(count, model).map_err(|cause| words.error(cause))?;
        let state = |var| {
            let state = words.integer(format_args!("the state of variable {var}"))?;
            model.checked_state(var, state).map_err(|cause| words.error(cause))
        };
        let assignment = (0..count).map(state).collect::<Result<_, _>>()?;
        if !words.advance()? {
            return Ok(assignment);
        }
        if words.word() != b"-BEGIN-" {
            return Err(words.unexpected(format_args!("the end of the file after {count} states")));
        }
    }
}

fn check_length(count: usize, model: &Model) -> Result<(), String> {
    match model.domains.len() {
        variables if variables == count => Ok(()),
        variables => {
            Err(format!("the result has {count} variables, but the model has {variables}"))
        }
    }
}
