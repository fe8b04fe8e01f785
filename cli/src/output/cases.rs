//! What stderr and the exit status say about a job with cases.

use aogrid_model::Status;
use aogrid_model::cases::{Batch, Row};

use super::streams::note;
use crate::failure::Failure;

/// Counts the answers to cases, and fails if any row was bad.
pub fn report_rows(batch: &Batch, seconds: f64) -> Result<(), Failure> {
    const LISTED: usize = 20;
    if batch.rows.is_empty() {
        note("the run was stopped before the cases were read");
    }
    let count = |status: Status| {
        let has = |row: &&Row| row.answer.as_ref().is_ok_and(|answer| answer.status == status);
        format!("{} {}", batch.rows.iter().filter(has).count(), status.name())
    };
    let counts = [Status::Solved, Status::Stopped, Status::Infeasible].map(count).join(", ");
    note(format_args!("{} cases in {seconds:.3} s: {counts}", batch.rows.len()));
    let bad = (1..)
        .zip(&batch.rows)
        .filter_map(|(number, row)| Some((number, row.line, row.answer.as_ref().err()?)));
    for (number, line, cause) in bad.clone().take(LISTED) {
        note(format_args!("row {number} (line {line}): {cause}"));
    }
    match bad.count() {
        0 => Ok(()),
        bad => {
            Err(Failure::Input(format!("{bad} of the {} rows have no answer", batch.rows.len())))
        }
    }
}
