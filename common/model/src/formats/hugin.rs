//! Hugin's NET language, for networks of discrete chance nodes with their tables.

use super::lexer::{Lexer, Token, marks, unescaped};
use super::net_builder::NetBuilder;
use super::{ModelFile, Source};
use crate::ReadError;

const MARKS: [bool; 256] = marks(b"{}();|=,");
const UNSUPPORTED: [(&str, &str); 6] = [
    ("continuous", "continuous nodes"),
    ("decision", "decision nodes"),
    ("utility", "utility nodes"),
    ("function", "function nodes"),
    ("instance", "instances of classes"),
    ("temporal", "temporal clones"),
];

pub(super) fn recognises(head: &str) -> bool {
    let first = Lexer::new("".as_ref(), head, &MARKS, "%").next();
    first.is_ok_and(|token| ["net", "node", "discrete", "class"].iter().any(|it| token.is(it)))
}

pub(super) fn read(source: Source) -> Result<ModelFile, ReadError> {
    let (path, mut net) = (source.path, NetBuilder::new(source.room()));
    let text = source.whole()?;
    let mut lexer = Lexer::new(path, &text, &MARKS, "%");
    let (mut potentials, mut in_class) = (Vec::new(), false);
    loop {
        let token = lexer.next()?;
        if let Some((_, feature)) = UNSUPPORTED.iter().find(|(keyword, _)| token.is(keyword)) {
            return Err(lexer.error(format_args!("{feature} are not supported")));
        }
        match token {
            Token::End if !in_class => break,
            Token::Mark(b'}') if in_class => in_class = false,
            _ if token.is("discrete") => {}
            _ if token.is("node") => node(&mut lexer, &mut net)?,
            _ if token.is("net") || token.is("potential") => {
                potentials.extend(token.is("potential").then(|| lexer.clone()));
                lexer.skip_past(b'}')?;
            }
            _ if token.is("class") && !in_class && net.variables.is_empty() => {
                in_class = true;
                lexer.skip_past(b'{')?;
            }
            Token::Word(_) if in_class && lexer.peek()? == Token::Mark(b'=') => {
                lexer.skip_past(b';')?
            }
            _ => return Err(lexer.unexpected("net, node or potential")),
        }
    }
    potentials.iter_mut().try_for_each(|lexer| potential(lexer, &mut net))?;
    net.finish().map_err(|cause| ReadError::in_file(path, cause))
}

/// The name of the next attribute of a block, with its `=` passed. `None` at the end of the block.
fn attribute<'a>(lexer: &mut Lexer<'a>) -> Result<Option<Token<'a>>, ReadError> {
    match lexer.next()? {
        Token::Mark(b'}') => Ok(None),
        name @ Token::Word(_) => lexer.expect(b'=').map(|()| Some(name)),
        _ => Err(lexer.unexpected("an attribute or }")),
    }
}

/// Names up to one of the marks, and which it was.
fn names(lexer: &mut Lexer, ends: &[u8]) -> Result<(Vec<String>, u8), ReadError> {
    let mut names = Vec::new();
    loop {
        match lexer.next()? {
            Token::Word(word) => names.push(word.into()),
            Token::Quoted(text) => names.push(unescaped(text)),
            Token::Mark(b',') => {}
            Token::Mark(mark) if ends.contains(&mark) => return Ok((names, mark)),
            _ => return Err(lexer.unexpected(format_args!("a name or {}", char::from(ends[0])))),
        }
    }
}

fn node(lexer: &mut Lexer, net: &mut NetBuilder) -> Result<(), ReadError> {
    let (words, _) = names(lexer, b"{")?;
    let [name] = &words[..] else { return Err(lexer.error("a node's name is one word")) };
    let (mut labels, mut values) = (Vec::new(), Vec::new());
    while let Some(attribute) = attribute(lexer)? {
        if attribute.is("states") || attribute.is("state_values") {
            lexer.expect(b'(')?;
            *if attribute.is("states") { &mut labels } else { &mut values } = names(lexer, b")")?.0;
        }
        lexer.skip_past(b';')?;
    }
    // Numbered and interval nodes may leave their labels empty.
    let count = labels.len();
    for (state, label) in labels.iter_mut().enumerate().filter(|(_, label)| label.is_empty()) {
        *label = match values.len().checked_sub(count) {
            Some(0) => values[state].clone(),
            Some(1) => format!("{} - {}", values[state], values[state + 1]),
            _ => state.to_string(),
        };
    }
    net.declare(name, labels).map_err(|cause| lexer.error(cause))
}

fn potential(lexer: &mut Lexer, net: &mut NetBuilder) -> Result<(), ReadError> {
    lexer.expect(b'(')?;
    let (children, end) = names(lexer, b")|")?;
    let parents = if end == b'|' { names(lexer, b")")?.0 } else { Vec::new() };
    let [child] = &children[..] else {
        return Err(lexer.error("joint potentials are not supported: one node goes before the bar"));
    };
    let scope = net.family(child, &parents).map_err(|cause| lexer.error(cause))?;
    let (at_start, mut costs, mut has_model) = (lexer.clone(), None, false);
    lexer.expect(b'{')?;
    while let Some(attribute) = attribute(lexer)? {
        has_model |= attribute.is("model_data");
        if attribute.is("data") {
            lexer.weights(b"(),", costs.insert(Vec::new()))?;
        } else {
            lexer.skip_past(b';')?;
        }
    }
    let added = match costs {
        Some(costs) => net.add(scope, costs),
        None if has_model => {
            Err(net.about(&scope, "is only an expression (model_data), which is not supported"))
        }
        None => Err(net.about(&scope, "has no data")),
    };
    added.map_err(|cause| at_start.error(cause))
}
