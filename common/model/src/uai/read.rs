//! Reads a model: a header, the domains, every factor's scope, then every factor's table.

use std::path::Path;

use super::entry::EntryParser;
use super::table_order::{self, TableOrder};
use crate::text::Words;
use crate::validate::{check_domain, table_size, wrong_length};
use crate::{Cost, Factor, Model, ReadError, VarId};

/// A count in a file is only a promise: room for more items than this is made as they arrive.
const TRUSTED_COUNT: usize = 1 << 20;

#[derive(Clone, Copy, Debug, Default)]
pub struct ReadOptions {
    /// Without it, tables follow the specification, and a file that seems not to is refused.
    pub table_order: Option<TableOrder>,
    /// A model that needs more memory than this is refused before its tables are read.
    pub max_bytes: Option<u64>,
}

/// Reads a `MARKOV` or `BAYES` file. Tables are taken as they are, never normalised.
pub fn read_model(path: &Path) -> Result<Model, ReadError> {
    read_model_with(path, ReadOptions::default())
}

pub fn read_model_with(path: &Path, options: ReadOptions) -> Result<Model, ReadError> {
    let mut reader = Reader {
        words: Words::open(path)?,
        model: Model::default(),
        bytes_left: options.max_bytes.unwrap_or(u64::MAX),
        commented_scopes: 0,
    };
    let bayesian = reader.header()?;
    reader.domains()?;
    reader.scopes()?;
    reader.tables()?;
    let Reader { mut model, commented_scopes, .. } = reader;
    match options.table_order {
        Some(order) => order.rearrange(&mut model),
        None if bayesian => table_order::check(&model, commented_scopes)
            .map_err(|cause| ReadError::in_file(path, cause))?,
        None => {}
    }
    Ok(model)
}

struct Reader {
    words: Words,
    model: Model,
    bytes_left: u64,
    /// Scopes that a comment follows, which is the mark of one writer.
    commented_scopes: usize,
}

impl Reader {
    /// Whether the file says that it is a Bayesian network.
    fn header(&mut self) -> Result<bool, ReadError> {
        const EXPECTED: &str = "MARKOV or BAYES";
        self.words.expect(EXPECTED)?;
        match &self.words.word().to_ascii_uppercase()[..] {
            b"MARKOV" => Ok(false),
            b"BAYES" => Ok(true),
            _ => Err(self.words.unexpected(EXPECTED)),
        }
    }

    fn domains(&mut self) -> Result<(), ReadError> {
        let count = self.words.integer("the number of variables")?;
        self.model.domains.reserve_exact(count.min(TRUSTED_COUNT));
        for var in 0..count {
            let states = self.words.integer(format_args!("the domain size of variable {var}"))?;
            check_domain(var, states).map_err(|cause| self.words.error(cause))?;
            self.claim(size_of::<usize>())?;
            self.model.domains.push(states);
        }
        Ok(())
    }

    fn scopes(&mut self) -> Result<(), ReadError> {
        let count = self.words.integer("the number of factors")?;
        self.model.factors.reserve_exact(count.min(TRUSTED_COUNT));
        for index in 0..count {
            let comments = self.words.comments();
            let arity = self.words.integer(format_args!("the scope size of factor {index}"))?;
            self.commented_scopes += usize::from(index > 0 && self.words.comments() > comments);
            let variables = self.model.domains.len();
            if arity > variables {
                return Err(self.words.error(format_args!(
                    "factor {index} has {arity} variables, but the model has only {variables}"
                )));
            }
            let mut scope = Vec::with_capacity(arity);
            for _ in 0..arity {
                scope.push(self.words.integer(format_args!("a variable of factor {index}"))?);
            }
            let size = table_size(&scope, &self.model.domains)
                .map_err(|cause| self.words.error(format_args!("factor {index} {cause}")))?;
            self.claim(size_of::<Factor>() + arity * size_of::<VarId>())?;
            self.claim(size.saturating_mul(size_of::<Cost>()))?;
            self.model.factors.push(Factor { scope, costs: Vec::new() });
        }
        Ok(())
    }

    fn tables(&mut self) -> Result<(), ReadError> {
        let Self { words, model: Model { domains, factors }, .. } = self;
        let mut parser = EntryParser::new();
        for (index, Factor { scope, costs }) in factors.iter_mut().enumerate() {
            let comments = words.comments();
            let size = words.integer(format_args!("the number of entries of factor {index}"))?;
            self.commented_scopes += usize::from(index == 0 && words.comments() > comments);
            if size != scope.iter().map(|&var| domains[var]).product::<usize>() {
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
                    return Err(words.unexpected(format!(
                        "an entry of factor {index} (a number that is finite and not negative)"
                    )));
                };
                costs.push(cost);
            }
        }
        words.expect_end(format_args!("the {} tables", factors.len()))
    }

    fn claim(&mut self, bytes: usize) -> Result<(), ReadError> {
        let left = self.bytes_left.checked_sub(bytes as u64);
        let too_large = || self.words.error("the model does not fit in memory: raise --memory");
        self.bytes_left = left.ok_or_else(too_large)?;
        Ok(())
    }
}
