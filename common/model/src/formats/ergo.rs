//! Ergo: the domains, each variable's parents, each one's table, and then any names.

use super::factors::{read_scope, read_table};
use super::{ModelFile, Source, significant};
use crate::bayesian::check_acyclic;
use crate::entry::EntryParser;
use crate::room::check_variables;
use crate::text::Words;
use crate::validate::table_size;
use crate::{Factor, Legend, Model, Names, ReadError, Variable};

pub(super) fn recognises(head: &str) -> bool {
    significant(head, &["/*"]).next().is_some_and(|line| line.parse::<usize>().is_ok())
}

pub(super) fn read(source: Source) -> Result<ModelFile, ReadError> {
    let (path, mut room, mut model) = (source.path, source.room(), Model::default());
    let words = &mut source.words().with_block_comments();
    let count = words.integer("the number of variables")?;
    for var in 0..check_variables(count).map_err(|cause| words.error(cause))? {
        let states = words.integer(format_args!("the domain size of variable {var}"))?;
        room.add_variable(&mut model, states).map_err(|cause| words.error(cause))?;
    }
    for var in 0..count {
        let arity = words.integer(format_args!("the number of parents of variable {var}"))?;
        let mut scope = read_scope(words, var, arity, count)?;
        scope.push(var);
        let size =
            table_size(&scope, &model.domains).map_err(|cause| format!("factor {var} {cause}"));
        let claimed = size.and_then(|size| room.claim_table(scope.len(), size));
        claimed.map_err(|cause| words.error(cause))?;
        model.factors.push(Factor { scope, costs: Vec::new() });
    }
    let mut parser = EntryParser::of_weights();
    for (var, factor) in model.factors.iter_mut().enumerate() {
        let size = words.integer(format_args!("the number of entries of factor {var}"))?;
        read_table(words, &mut parser, var, size, factor, &model.domains)?;
    }
    let names = names(words, &model.domains)?;
    let parents: Vec<_> = model.factors.iter().map(|it| &it.scope[..it.scope.len() - 1]).collect();
    let checked = names.validate(&model.domains).and_then(|()| check_acyclic(&parents, &names));
    checked.map_err(|cause| ReadError::in_file(path, cause))?;
    Ok(ModelFile { model, legend: Legend { names, ..Legend::default() } })
}

/// What follows the labels is only the layout of a drawing.
fn names(words: &mut Words, domains: &[usize]) -> Result<Names, ReadError> {
    let Some(names) = section(words, domains.len(), "a variable's name")? else {
        return Ok(Names::default());
    };
    let mut labels = section(words, domains.iter().sum(), "a state's label")?.map(Vec::into_iter);
    let variable = |(name, &domain)| {
        let label = |state: usize| {
            labels.as_mut().and_then(Iterator::next).unwrap_or_else(|| state.to_string())
        };
        Variable { name, states: (0..domain).map(label).collect() }
    };
    Ok(Names(names.into_iter().zip(domains).map(variable).collect()))
}

/// This many words, or `None` if the file has ended.
fn section(words: &mut Words, count: usize, what: &str) -> Result<Option<Vec<String>>, ReadError> {
    let mut all = Vec::new();
    while all.len() < count {
        let comments = words.comments();
        if !words.advance()? {
            let cause = || words.error(format_args!("expected {what}, but the file ends"));
            return if all.is_empty() { Ok(None) } else { Err(cause()) };
        } else if !all.is_empty() && words.comments() > comments {
            return Err(words.error(format_args!("expected {what}, but the section ends")));
        }
        all.push(String::from_utf8_lossy(words.word()).into());
    }
    Ok(Some(all))
}
