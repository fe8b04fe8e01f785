//! Writes a model.

use std::io::{self, Write};

use crate::{Cost, Model, Names, entry};

/// Writes each entry as a weight, to twelve digits.
pub fn write_model(out: impl Write, model: &Model) -> io::Result<()> {
    write_with(out, model, entry::format)
}

/// Writes the natural logarithm of each entry, which keeps every digit.
pub fn write_logarithms(out: impl Write, model: &Model) -> io::Result<()> {
    write_with(out, model, |cost| (0.0 - cost).to_string())
}

/// Some readers take `BAYES` as leave to normalise, so it heads only what that would not change.
fn write_with(mut out: impl Write, model: &Model, entry: fn(Cost) -> String) -> io::Result<()> {
    let is_bayesian = model.is_normalised() && model.families(&Names::default()).is_ok();
    writeln!(out, "{}\n{}", if is_bayesian { "BAYES" } else { "MARKOV" }, model.domains.len())?;
    write_line(&mut out, model.domains.iter().map(usize::to_string))?;
    writeln!(out, "{}", model.factors.len())?;
    for factor in &model.factors {
        let arity = [factor.scope.len()];
        write_line(&mut out, arity.iter().chain(&factor.scope).map(usize::to_string))?;
    }
    for factor in &model.factors {
        writeln!(out, "\n{}", factor.costs.len())?;
        for row in factor.costs.chunks(model.row_length(factor)) {
            write_line(&mut out, row.iter().map(|&cost| entry(cost)))?;
        }
    }
    out.flush()
}

fn write_line(out: &mut impl Write, words: impl Iterator<Item = String>) -> io::Result<()> {
    writeln!(out, "{}", words.collect::<Vec<_>>().join(" "))
}
