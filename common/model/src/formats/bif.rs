//! The Bayesian Interchange Format, version 0.15, with the liberties that its writers take.

use std::borrow::Cow;
use std::collections::HashMap;

use super::lexer::{Lexer, Token, marks, unescaped};
use super::net_builder::NetBuilder;
use super::sparse::Sparse;
use super::{ModelFile, Source};
use crate::bayesian::{columns_sum_to_one, rows_sum_to_one};
use crate::names::unknown_state;
use crate::validate::joint_states;
use crate::{Cost, ReadError, State, VarId};

pub(super) const MARKS: [bool; 256] = marks(b"{}()[],;|");

pub(super) fn recognises(head: &str) -> bool {
    let first = Lexer::new("".as_ref(), head, &MARKS, "//").next();
    first.is_ok_and(|token| ["network", "variable", "probability"].iter().any(|it| token.is(it)))
}

pub(super) fn read(source: Source) -> Result<ModelFile, ReadError> {
    let (path, net) = (source.path, NetBuilder::new(source.room()));
    let text = source.whole()?;
    let lexer = Lexer::new(path, &text, &MARKS, "//");
    let mut reader = Reader { lexer, net, states: Vec::new(), list: List::default() };
    let mut tables = Vec::new();
    loop {
        match reader.lexer.next()? {
            Token::End => break,
            Token::Mark(b';') => {}
            token if token.is("variable") => reader.variable()?,
            token if token.is("network") || token.is("probability") => {
                tables.extend(token.is("probability").then(|| reader.lexer.clone()));
                reader.lexer.skip_past(b'}')?;
            }
            _ => return Err(reader.lexer.unexpected("network, variable or probability")),
        }
    }
    for lexer in tables {
        reader.lexer = lexer;
        reader.probability()?;
    }
    reader.net.finish().map_err(|cause| ReadError::in_file(path, cause))
}

/// Names in two readings: some writers leave out the commas, and others put spaces in names.
#[derive(Default)]
struct List<'a> {
    between_commas: Vec<Cow<'a, str>>,
    words: Vec<Cow<'a, str>>,
}

impl<'a> List<'a> {
    /// Reads up to one of the marks, and returns which.
    fn read(&mut self, lexer: &mut Lexer<'a>, ends: &[u8]) -> Result<u8, ReadError> {
        self.between_commas.clear();
        self.words.clear();
        // Where the current name starts, once it has a token.
        let mut start = None;
        loop {
            let word: Cow<str> = match lexer.next()? {
                Token::Mark(mark) if ends.contains(&mark) => return Ok(mark),
                Token::Mark(b',') => {
                    start = None;
                    continue;
                }
                Token::Mark(b';' | b'{' | b'}') | Token::End => {
                    return Err(lexer.unexpected(format_args!("a name or {}", char::from(ends[0]))));
                }
                Token::Quoted(text) => unescaped(text).into(),
                Token::Word(_) | Token::Mark(_) => lexer.slice(lexer.start, lexer.end).into(),
            };
            match start.zip(self.between_commas.last_mut()) {
                Some((start, name)) => *name = lexer.slice(start, lexer.end).into(),
                None => {
                    start = Some(lexer.start);
                    self.between_commas.push(word.clone());
                }
            }
            self.words.push(word);
        }
    }

    /// The words if there is no comma, unless all of them together `are_one` name.
    fn names(&self, are_one: impl FnOnce(&str) -> bool) -> &[Cow<'a, str>] {
        match &self.between_commas[..] {
            [only] if !are_one(only) => &self.words,
            all => all,
        }
    }
}

struct Reader<'a> {
    lexer: Lexer<'a>,
    net: NetBuilder,
    /// For each variable, its states by name.
    states: Vec<HashMap<Cow<'a, str>, State>>,
    list: List<'a>,
}

impl Reader<'_> {
    fn variable(&mut self) -> Result<(), ReadError> {
        let Self { lexer, net, states, list } = self;
        list.read(lexer, b"{")?;
        let [name] = &list.between_commas[..] else { return Err(lexer.unexpected("one name")) };
        let (name, mut count) = (name.clone(), None);
        loop {
            match lexer.next()? {
                Token::Mark(b'}') => break,
                Token::Mark(b';') => {}
                token if token.is("property") => lexer.skip_past(b';')?,
                token if token.is("type") && count.is_none() => {
                    if !lexer.next()?.is("discrete") {
                        return Err(lexer.unexpected("discrete, the only type that is supported"));
                    }
                    lexer.expect(b'[')?;
                    let Token::Word(word) = lexer.next()? else {
                        return Err(lexer.unexpected("a count"));
                    };
                    count = Some(word.parse::<usize>().map_err(|_| lexer.unexpected("a count"))?);
                    lexer.expect(b']')?;
                    lexer.expect(b'{')?;
                    list.read(lexer, b"}")?;
                }
                _ => return Err(lexer.unexpected("type, property or }")),
            }
        }
        let count = count.ok_or_else(|| lexer.error(format!("variable {name} has no type")))?;
        let names = list.names(|_| count == 1);
        if names.len() != count {
            let listed = names.len();
            return Err(
                lexer.error(format!("variable {name} has {count} states, but lists {listed}"))
            );
        }
        states.push(names.iter().cloned().zip(0..).collect());
        let names = names.iter().map(|name| name.to_string()).collect();
        net.declare(&name, names).map_err(|cause| lexer.error(cause))
    }

    /// `( CHILD | PARENTS )`, or without the bar.
    fn family(&mut self) -> Result<Vec<VarId>, ReadError> {
        let Self { lexer, net, list, .. } = self;
        lexer.expect(b'(')?;
        let end = list.read(lexer, b")|")?;
        let mut names = list.names(|name| end == b'|' || net.has(name)).to_vec();
        if end == b'|' {
            if names.len() != 1 {
                return Err(lexer.error("a table has one variable before the bar"));
            }
            list.read(lexer, b")")?;
            names.extend_from_slice(list.names(|name| net.has(name)));
        }
        let (child, parents) = names.split_first().ok_or_else(|| lexer.unexpected("a name"))?;
        net.family(child, parents).map_err(|cause| lexer.error(cause))
    }

    fn probability(&mut self) -> Result<(), ReadError> {
        let scope = self.family()?;
        let at_start = self.lexer.clone();
        let (&child, parents) = scope.split_last().expect("it has the child");
        let width = self.net.model.domains[child];
        let default = vec![Cost::NAN; width];
        let mut rows =
            Sparse { scope: parents.to_vec(), child: Some(child), default, ..Sparse::default() };
        let mut whole = None;
        self.lexer.expect(b'{')?;
        loop {
            match self.lexer.next()? {
                Token::Mark(b'}') => break,
                Token::Mark(b';') => {}
                Token::Mark(b'(') => {
                    self.labels(parents, &mut rows.states)?;
                    self.row(&scope, &mut rows.costs)?;
                }
                token if token.is("default") => {
                    rows.default.clear();
                    self.row(&scope, &mut rows.default)?;
                }
                token if token.is("table") && whole.is_none() => {
                    self.lexer.weights(b",", whole.insert(Vec::new()))?;
                }
                token if token.is("property") => self.lexer.skip_past(b';')?,
                _ => return Err(self.lexer.unexpected("a row, table, default, property or }")),
            }
        }
        self.add(scope, rows, whole).map_err(|cause| at_start.error(cause))
    }

    fn labels(&mut self, parents: &[VarId], states: &mut Vec<State>) -> Result<(), ReadError> {
        self.list.read(&mut self.lexer, b")")?;
        let labels = self.list.names(|_| parents.len() == 1);
        if labels.len() != parents.len() {
            let (given, wanted) = (labels.len(), parents.len());
            return Err(self
                .lexer
                .error(format!("a row names {given} states, for {wanted} parents")));
        }
        for (label, &var) in labels.iter().zip(parents) {
            let unknown = || self.lexer.error(unknown_state(label, &self.net.variables[var]));
            states.push(*self.states[var].get(label).ok_or_else(unknown)?);
        }
        Ok(())
    }

    fn row(&mut self, scope: &[VarId], costs: &mut Vec<Cost>) -> Result<(), ReadError> {
        let (before, width) = (costs.len(), self.net.model.domains[scope[scope.len() - 1]]);
        self.lexer.weights(b",", costs)?;
        if costs.len() - before != width {
            let rest = format!("has a row of {} entries, but needs {width}", costs.len() - before);
            return Err(self.lexer.error(self.net.about(scope, &rest)));
        }
        Ok(())
    }

    fn add(
        &mut self,
        scope: Vec<VarId>,
        rows: Sparse,
        whole: Option<Vec<Cost>>,
    ) -> Result<(), String> {
        let (net, width) = (&mut self.net, rows.default.len());
        let needed = joint_states(&rows.scope, &net.model.domains);
        let Some(whole) = whole else {
            if rows.default[0].is_nan() && rows.len() < needed {
                let rest = format!("has {} of its {needed} rows, and no default", rows.len());
                return Err(net.about(&scope, &rest));
            }
            return rows
                .add_to(&mut net.model, &mut net.room)
                .map_err(|rest| net.about(&scope, &rest));
        };
        if rows.len() > 0 {
            return Err(net.about(&scope, "is given both whole and by rows"));
        } else if whole.len() != needed.saturating_mul(width) {
            return net.add(scope, whole);
        } else if rows_sum_to_one(&whole, width) && !columns_sum_to_one(&whole, width) {
            let rest =
                "sums to one only if the child changes fastest, but in BIF it changes slowest";
            return Err(net.about(&scope, rest));
        }
        let costs = (0..whole.len()).map(|at| whole[at % width * needed + at / width]).collect();
        net.add(scope, costs)
    }
}
