//! Some libraries write tables in another order than the specification gives. Such a file parses
//! cleanly and means something else, so it is refused unless the user names the order.

use crate::bayesian::{columns_sum_to_one, rows_sum_to_one};
use crate::{Factor, Model};

/// Which variable of a scope changes fastest along its table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TableOrder {
    /// The specification's order.
    LastFastest,
    /// pgmpy's Bayesian networks.
    FirstFastest,
    /// pyAgrum's Bayesian networks: the child, then the parents from first to last.
    FirstParentFastest,
}

impl TableOrder {
    /// Every order, under the name that users give it.
    pub const NAMED: [(&str, Self); 3] = [
        ("last-fastest", Self::LastFastest),
        ("first-fastest", Self::FirstFastest),
        ("first-parent-fastest", Self::FirstParentFastest),
    ];

    /// Reorders each scope so that its table, which is in this order, runs last variable fastest.
    pub(crate) fn rearrange(self, model: &mut Model) {
        for factor in &mut model.factors {
            let reversed = match self {
                Self::LastFastest => 0,
                Self::FirstFastest => factor.scope.len(),
                Self::FirstParentFastest => factor.scope.len().saturating_sub(1),
            };
            factor.scope[..reversed].reverse();
        }
    }
}

/// Refuses a Bayesian network, read as the specification says, that shows signs of another order.
pub(crate) fn check(model: &Model, commented_scopes: usize) -> Result<(), String> {
    let factors = || model.factors.iter();
    let rows_sum_to_one =
        |factor: &Factor| rows_sum_to_one(&factor.costs, model.row_length(factor));
    let columns_sum_to_one =
        |factor: &Factor| columns_sum_to_one(&factor.costs, model.row_length(factor));
    if factors().all(columns_sum_to_one)
        && let Some(index) = factors().position(|factor| !rows_sum_to_one(factor))
    {
        return Err(format!(
            "the table order is in doubt: the rows of factor {index} sum to one only if the first \
             variable changes fastest, as pgmpy writes them. Pass --table-order first-fastest to \
             read it so, or --table-order last-fastest to follow the UAI specification"
        ));
    }

    if commented_scopes == model.factors.len() && factors().any(|factor| factor.scope.len() > 2) {
        let cause = "the table order is in doubt: a comment follows every scope, as in files from \
            pyAgrum, whose tables do not follow the UAI specification. Pass --table-order \
            first-parent-fastest if pyAgrum wrote it, and --table-order last-fastest if not";
        return Err(cause.into());
    }
    Ok(())
}

/// Refuses a Markov network that has a comment in every table, unless no order could differ.
pub(crate) fn check_markov(model: &Model) -> Result<(), String> {
    if model.factors.iter().any(|factor| factor.scope.len() > 1) {
        let cause = "the table order is in doubt: every table has a comment, as in Markov networks \
            from pyAgrum, whose tables do not follow their scopes. Use aogrid.Model.from_pyagrum if \
            pyAgrum wrote it, and pass --table-order last-fastest if not";
        return Err(cause.into());
    }
    Ok(())
}
