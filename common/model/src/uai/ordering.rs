//! An elimination ordering: a count, then the variables, first eliminated first.

use std::io::{self, Write};
use std::path::Path;

use crate::text::Words;
use crate::validate::mark_listed;
use crate::{Model, ReadError, VarId};

/// Writes what [`read_ordering`] reads.
pub fn write_ordering(mut out: impl Write, ordering: &[VarId]) -> io::Result<()> {
    writeln!(out, "{}", ordering.len())?;
    ordering.iter().try_for_each(|var| writeln!(out, "{var}"))
}

/// Reads an ordering that names every variable of `model` once.
pub fn read_ordering(path: &Path, model: &Model) -> Result<Vec<VarId>, ReadError> {
    let variables = model.domains.len();
    let mut words = Words::open(path)?;
    let count = words.integer("the number of variables")?;
    if count != variables {
        let cause = format!("the ordering has {count} variables, but the model has {variables}");
        return Err(words.error(cause));
    }
    let mut listed = vec![false; variables];
    let mut ordering = Vec::with_capacity(variables);
    for place in 1..=count {
        let var = words.integer(format_args!("variable {place} of {count}"))?;
        mark_listed(&mut listed, var).map_err(|cause| words.error(cause))?;
        ordering.push(var);
    }
    words.expect_end(format_args!("{count} variables"))?;
    Ok(ordering)
}
