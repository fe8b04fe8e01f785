//! An elimination ordering: a count, then the variables, first eliminated first.

use std::io::{self, Write};
use std::path::Path;

use crate::text::Words;
use crate::validate::unknown_variable;
use crate::{Model, ReadError, VarId};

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
        match listed.get_mut(var) {
            None => return Err(words.error(unknown_variable(var, variables))),
            Some(true) => return Err(words.error(format!("variable {var} is listed twice"))),
            Some(seen) => *seen = true,
        }
        ordering.push(var);
    }
    words.expect_end(format_args!("{count} variables"))?;
    Ok(ordering)
}
