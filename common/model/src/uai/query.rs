//! Reads a query: a count, then the variables that marginal MAP maximises.

use std::path::{Path, PathBuf};

use super::evidence::file_beside;
use crate::text::Words;
use crate::validate::mark_listed;
use crate::{ReadError, VarId};

/// The query file that goes with a model, if there is one: `x.uai.query` for `x.uai.gz`.
pub fn query_beside(model: &Path) -> Option<PathBuf> {
    file_beside(model, "query")
}

/// Reads distinct variables of a model that has this many. As in evidence of 2010, a count of
/// one list may come first.
pub fn read_query(path: &Path, variables: usize) -> Result<Vec<VarId>, ReadError> {
    let mut words = Words::open(path)?;
    let count = words.integer("the number of query variables")?;
    let count_line = words.line();
    let mut numbers = Vec::new();
    while words.advance()? {
        let number = words.as_integer().ok_or_else(|| words.unexpected("a variable's index"))?;
        numbers.push((number, words.line()));
    }
    let listed = match &numbers[..] {
        all if all.len() == count => all,
        [(length, _), rest @ ..] if count == 1 && *length == rest.len() => rest,
        all => {
            let cause = format!("the count says {count} query variables, but {} follow", all.len());
            return Err(ReadError::at_line(path, count_line, cause));
        }
    };
    let mut query = Vec::with_capacity(listed.len());
    let mut seen = vec![false; variables];
    for &(var, line) in listed {
        mark_listed(&mut seen, var).map_err(|cause| words.error_at(line, cause))?;
        query.push(var);
    }
    Ok(query)
}
