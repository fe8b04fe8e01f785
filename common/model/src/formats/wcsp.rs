//! Weighted constraint problems, with every cost function as a default and a list of tuples.

use super::factors::read_scope;
use super::sparse::Sparse;
use super::{ModelFile, Source, significant};
use crate::legend::checked_cost;
use crate::room::{Room, check_variables};
use crate::text::Words;
use crate::validate::{check_scope, checked_state};
use crate::{Cost, CostUnits, Legend, Model, ReadError};

/// The first line is a name and four numbers.
pub(super) fn recognises(head: &str) -> bool {
    let first = significant(head, &["#"]).next().unwrap_or_default();
    let words: Vec<_> = first.split_ascii_whitespace().collect();
    let is_number = |word: &&str| word.parse::<u128>().is_ok();
    matches!(&words[..], [name, numbers @ ..] if numbers.len() == 4 && numbers.iter().all(is_number)
        && name.parse::<i128>().is_err() && !["c", "h"].contains(name))
}

struct Reader {
    words: Words,
    model: Model,
    room: Room,
    /// How many of the model's variables are the file's.
    variables: usize,
    top: u128,
    /// The functions that later ones may take their tuples from.
    shared: Vec<Sparse>,
}

pub(super) fn read(source: Source) -> Result<ModelFile, ReadError> {
    let (path, mut room, mut model) = (source.path, source.room(), Model::default());
    let mut words = source.words();
    words.expect("the problem's name")?;
    let variables = words.integer("the number of variables")?;
    check_variables(variables).map_err(|cause| words.error(cause))?;
    words.integer("the largest domain size")?;
    let functions = words.integer("the number of cost functions")?;
    let top = words.number("the upper bound, a whole number")?;
    for var in 0..variables {
        let states: isize = words.number(format_args!("the domain size of variable {var}"))?;
        let states = usize::try_from(states).map_err(|_| {
            words.error("interval variables (negative domain sizes) are not supported")
        })?;
        room.add_variable(&mut model, states).map_err(|cause| words.error(cause))?;
    }
    let mut reader = Reader { words, model, room, variables, top, shared: Vec::new() };
    (0..functions).try_for_each(|index| reader.function(index))?;
    reader.words.expect_end(format_args!("the {functions} cost functions"))?;
    let mut model = reader.model;
    let units =
        CostUnits::fit(&mut model, Some(top)).map_err(|cause| ReadError::in_file(path, cause))?;
    let auxiliary = model.domains.len() - variables;
    Ok(ModelFile { model, legend: Legend { auxiliary, units: Some(units), ..Legend::default() } })
}

impl Reader {
    /// A negative arity offers the function for sharing, and a negative count of tuples takes one up.
    fn function(&mut self, index: usize) -> Result<(), ReadError> {
        let arity: isize = self.words.number(format_args!("the arity of factor {index}"))?;
        let scope = read_scope(&mut self.words, index, arity.unsigned_abs(), self.variables)?;
        let about =
            |words: &Words, rest: String| words.error(format_args!("factor {index} {rest}"));
        check_scope(&scope, self.variables).map_err(|rest| about(&self.words, rest))?;
        self.words.expect(format_args!("the default cost of factor {index}"))?;
        if self.words.word() == b"-1" {
            self.words.expect("a keyword")?;
            let keyword = String::from_utf8_lossy(self.words.word());
            let rest =
                format!("is the global cost function {keyword:?}: only tables are supported");
            return Err(about(&self.words, rest));
        }
        let mut table = Sparse { scope, default: vec![self.cost()?], ..Sparse::default() };
        let tuples: isize =
            self.words.number(format_args!("the number of tuples of factor {index}"))?;
        if tuples < 0 {
            self.take_shared(tuples.unsigned_abs(), &mut table)
                .map_err(|rest| about(&self.words, rest))?;
        }
        for _ in 0..tuples {
            for &var in &table.scope {
                let state =
                    self.words.integer(format_args!("a state in a tuple of factor {index}"))?;
                let state = checked_state(&self.model.domains, var, state);
                table.states.push(state.map_err(|cause| self.words.error(cause))?);
            }
            self.words.expect(format_args!("the cost of a tuple of factor {index}"))?;
            table.costs.push(self.cost()?);
        }
        table.add_to(&mut self.model, &mut self.room).map_err(|rest| about(&self.words, rest))?;
        self.shared.extend((arity < 0).then_some(table));
        Ok(())
    }

    /// `number` counts from one.
    fn take_shared(&self, number: usize, table: &mut Sparse) -> Result<(), String> {
        let shared = self.shared.get(number - 1);
        let shared =
            shared.ok_or_else(|| format!("uses shared function {number}, which is not defined"))?;
        let domains = |table: &Sparse| {
            table.scope.iter().map(|&var| self.model.domains[var]).collect::<Vec<_>>()
        };
        if domains(shared) != domains(table) || shared.default != table.default {
            return Err(format!(
                "has other domains or another default than shared function {number}"
            ));
        }
        (table.states, table.costs) = (shared.states.clone(), shared.costs.clone());
        Ok(())
    }

    /// The current word.
    fn cost(&self) -> Result<Cost, ReadError> {
        let cost = self.words.as_number();
        let cost =
            cost.ok_or_else(|| self.words.unexpected("a cost: a whole number, zero or more"))?;
        checked_cost(cost, Some(self.top)).map_err(|cause| self.words.error(cause))
    }
}
