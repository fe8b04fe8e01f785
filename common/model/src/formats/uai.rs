//! UAI models: a header, the domains, every factor's scope, then every factor's table.

use super::factors::{TRUSTED_COUNT, read_scope, read_table};
use super::{ModelFile, Source, significant};
use crate::entry::EntryParser;
use crate::room::{Room, check_variables};
use crate::text::Words;
use crate::uai::table_order;
use crate::validate::table_size;
use crate::{Factor, Model, ReadError};

pub(super) fn recognises(head: &str) -> bool {
    let first = significant(head, &["#"]).flat_map(str::split_ascii_whitespace).next();
    matches!(first, Some("markov" | "bayes"))
}

pub(super) fn read(source: Source) -> Result<ModelFile, ReadError> {
    let mut parser = EntryParser::of_weights();
    parser.expected = "a number that is finite and not negative; logarithms need --format lg";
    read_with(source, parser)
}

pub(super) fn read_logarithms(source: Source) -> Result<ModelFile, ReadError> {
    read_with(source, EntryParser::of_logarithms())
}

fn read_with(source: Source, parser: EntryParser) -> Result<ModelFile, ReadError> {
    let (path, order, room) = (source.path, source.options.table_order, source.room());
    let mut reader =
        Reader { words: source.words(), model: Model::default(), room, commented_scopes: 0 };
    let bayesian = reader.header()?;
    reader.domains()?;
    reader.scopes()?;
    let commented_tables = reader.tables(parser)?;
    let Reader { mut model, commented_scopes, .. } = reader;
    match order {
        Some(order) => order.rearrange(&mut model),
        None if bayesian => table_order::check(&model, commented_scopes)
            .map_err(|cause| ReadError::in_file(path, cause))?,
        None if commented_tables == model.factors.len() => {
            table_order::check_markov(&model).map_err(|cause| ReadError::in_file(path, cause))?
        }
        None => {}
    }
    Ok(ModelFile { model, ..ModelFile::default() })
}

struct Reader {
    words: Words,
    model: Model,
    room: Room,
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
        check_variables(count).map_err(|cause| self.words.error(cause))?;
        self.model.domains.reserve_exact(count.min(TRUSTED_COUNT));
        for var in 0..count {
            let states = self.words.integer(format_args!("the domain size of variable {var}"))?;
            self.room
                .add_variable(&mut self.model, states)
                .map_err(|cause| self.words.error(cause))?;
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
            let scope = read_scope(&mut self.words, index, arity, self.model.domains.len())?;
            let size = table_size(&scope, &self.model.domains)
                .map_err(|cause| self.words.error(format_args!("factor {index} {cause}")))?;
            self.room.claim_table(arity, size).map_err(|cause| self.words.error(cause))?;
            self.model.factors.push(Factor { scope, costs: Vec::new() });
        }
        Ok(())
    }

    /// Returns how many have a comment among their entries.
    fn tables(&mut self, mut parser: EntryParser) -> Result<usize, ReadError> {
        let mut commented = 0;
        let Self { words, model: Model { domains, factors }, .. } = self;
        for (index, factor) in factors.iter_mut().enumerate() {
            let comments = words.comments();
            let size = words.integer(format_args!("the number of entries of factor {index}"))?;
            self.commented_scopes += usize::from(index == 0 && words.comments() > comments);
            let comments = words.comments();
            read_table(words, &mut parser, index, size, factor, domains)?;
            commented += usize::from(words.comments() > comments);
        }
        words.expect_end(format_args!("the {} tables", factors.len())).map(|()| commented)
    }
}
