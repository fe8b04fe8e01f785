//! Stdout and stderr. `println!` panics when a pipe closes early, so nothing here uses it.

use std::fmt::Display;
use std::io::{self, BufWriter, ErrorKind, Write};

use serde::Serialize;

use crate::failure::Failure;
use crate::logging;

/// Writes to stdout. A reader that has seen enough and left, as `head` does, is no failure.
pub fn print_with(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), Failure> {
    let mut out = BufWriter::new(io::stdout().lock());
    match write(&mut out).and_then(|()| out.flush()) {
        Err(cause) if cause.kind() != ErrorKind::BrokenPipe => {
            Err(Failure::Other(format!("cannot write to stdout: {cause}")))
        }
        _ => Ok(()),
    }
}

pub fn print_json(value: &impl Serialize) -> Result<(), Failure> {
    print_with(|out| {
        let mut line = serde_json::to_vec(value)?;
        line.push(b'\n');
        out.write_all(&line)
    })
}

/// Prints labels and their values in two columns.
pub fn print_rows(rows: &[(&str, String)]) -> Result<(), Failure> {
    let width = rows.iter().map(|(label, _)| label.len()).max().unwrap_or(0);
    print_with(|out| {
        rows.iter().try_for_each(|(label, value)| writeln!(out, "{label:width$}  {value}"))
    })
}

/// Writes a line to stderr.
pub fn note(line: impl Display) {
    if logging::is_json() {
        return tracing::info!(target: logging::MESSAGES, "{line}");
    }
    to_stderr(&format!("{line}\n"));
}

pub(super) fn to_stderr(text: &str) {
    // There is nowhere left to report a failure of stderr.
    let _ = io::stderr().write_all(text.as_bytes());
}
