//! Writes a model.

use std::io::{self, Write};

use super::entry;
use crate::Model;

/// Writes `model` under a `MARKOV` header, which no reader takes as leave to normalise it.
pub fn write_model(mut out: impl Write, model: &Model) -> io::Result<()> {
    writeln!(out, "MARKOV\n{}", model.domains.len())?;
    write_line(&mut out, model.domains.iter().map(usize::to_string))?;
    writeln!(out, "{}", model.factors.len())?;
    for factor in &model.factors {
        let arity = [factor.scope.len()];
        write_line(&mut out, arity.iter().chain(&factor.scope).map(usize::to_string))?;
    }
    for factor in &model.factors {
        writeln!(out, "\n{}", factor.costs.len())?;
        let row_length = factor.scope.last().map_or(1, |&var| model.domains[var]);
        for row in factor.costs.chunks(row_length) {
            write_line(&mut out, row.iter().map(|&cost| entry::format(cost)))?;
        }
    }
    out.flush()
}

fn write_line(out: &mut impl Write, words: impl Iterator<Item = String>) -> io::Result<()> {
    writeln!(out, "{}", words.collect::<Vec<_>>().join(" "))
}
