//! Writes a Bayesian network as BIF.

use std::borrow::Cow;
use std::io::{self, Write};

use super::ModelFile;
use super::bif::MARKS;
use crate::{Factor, Model, Names, State, entry};

/// A model that BIF can hold. It is checked first, so that a refusal writes nothing.
pub struct BifWriter<'a> {
    model: &'a Model,
    names: &'a Names,
    tables: Vec<&'a Factor>,
}

/// Most readers know no quotes, so only a name that needs them gets them.
fn quoted(name: &str) -> String {
    let is_special = |byte: u8| MARKS[usize::from(byte)] || b" \"".contains(&byte);
    if name.bytes().any(is_special) || name.contains("//") || name.contains("/*") {
        return format!("\"{}\"", name.replace('\\', "\\\\").replace('"', "\\\""));
    }
    name.into()
}

impl<'a> BifWriter<'a> {
    /// Fails, with the reason, for a model that BIF cannot hold.
    pub fn new(ModelFile { model, legend }: &'a ModelFile) -> Result<Self, String> {
        if legend.units.is_some() {
            return Err("it has costs, and no probabilities".into());
        } else if legend.auxiliary > 0 || model.domains.is_empty() {
            return Err("it has no variables, or a sparse table that is too large to list".into());
        }
        Ok(Self { model, names: &legend.names, tables: model.families(&legend.names)? })
    }

    fn variable(&self, var: usize) -> String {
        if self.names.is_empty() { format!("v{var}") } else { quoted(&self.names.variable(var)) }
    }

    pub fn write(&self, mut out: impl Write) -> io::Result<()> {
        let states = |(var, &domain)| {
            let name = |state| self.names.state(var, state as State);
            (0..domain).map(name).map(|name: Cow<str>| quoted(&name)).collect::<Vec<_>>()
        };
        let states: Vec<_> = self.model.domains.iter().enumerate().map(states).collect();
        writeln!(out, "network unknown {{\n}}")?;
        for (var, states) in states.iter().enumerate() {
            let (name, count, list) = (self.variable(var), states.len(), states.join(", "));
            writeln!(out, "variable {name} {{\n  type discrete [ {count} ] {{ {list} }};\n}}")?;
        }
        for (var, Factor { scope, costs }) in self.tables.iter().enumerate() {
            let parents = &scope[..scope.len() - 1];
            let given: Vec<_> = parents.iter().map(|&parent| self.variable(parent)).collect();
            let bar = if parents.is_empty() { "" } else { " | " };
            writeln!(out, "probability ( {}{bar}{} ) {{", self.variable(var), given.join(", "))?;
            let mut labels = vec![""; parents.len()];
            for (mut index, row) in costs.chunks(states[var].len()).enumerate() {
                for (label, &parent) in labels.iter_mut().zip(parents).rev() {
                    *label = &states[parent][index % states[parent].len()];
                    index /= states[parent].len();
                }
                let lead = if parents.is_empty() {
                    "table".into()
                } else {
                    format!("({})", labels.join(", "))
                };
                let weights: Vec<_> = row.iter().map(|&cost| entry::format(cost)).collect();
                writeln!(out, "  {lead} {};", weights.join(", "))?;
            }
            writeln!(out, "}}")?;
        }
        out.flush()
    }
}
