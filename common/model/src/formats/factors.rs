//! Scopes and dense tables, in the formats that list them as plain numbers.

use crate::entry::EntryParser;
use crate::text::Words;
use crate::validate::{joint_states, wrong_length};
use crate::{Factor, ReadError, VarId};

/// A count in a file is only a promise: room for more items than this is made as they arrive.
pub(super) const TRUSTED_COUNT: usize = 1 << 20;

/// The variables of factor `index`, which have yet to be checked.
pub(super) fn read_scope(
    words: &mut Words,
    index: usize,
    arity: usize,
    variables: usize,
) -> Result<Vec<VarId>, ReadError> {
    if arity > variables {
        return Err(words.error(format_args!(
            "factor {index} has {arity} variables, but the model has only {variables}"
        )));
    }
    let mut scope = Vec::with_capacity(arity);
    for _ in 0..arity {
        scope.push(words.integer(format_args!("a variable of factor {index}"))?);
    }
    Ok(scope)
}

/// Fills the table of factor `index`, which the file says has `size` entries.
pub(super) fn read_table(
    words: &mut Words,
    parser: &mut EntryParser,
    index: usize,
    size: usize,
    Factor { scope, costs }: &mut Factor,
    domains: &[usize],
) -> Result<(), ReadError> {
    if size != joint_states(scope, domains) {
        let cause = wrong_length(size, scope, domains);
        return Err(words.error(format_args!("factor {index} {cause}")));
    }
    costs.reserve_exact(size.min(TRUSTED_COUNT));
    for entry in 0..size {
        if !words.advance()? {
            return Err(words.error(format!(
                "the file ends after {entry} of the {size} entries of factor {index}"
            )));
        }
        let Some(cost) = parser.cost(words) else {
            return Err(
                words.unexpected(format!("an entry of factor {index} ({})", parser.expected))
            );
        };
        costs.push(cost);
    }
    Ok(())
}
