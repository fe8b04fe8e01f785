//! The tokens of the formats that look like C: words, quoted strings, marks and comments.

use std::fmt::Display;
use std::path::Path;

use crate::{Cost, ReadError, entry};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Token<'a> {
    Word(&'a str),
    Quoted(&'a str),
    Mark(u8),
    End,
}

impl Token<'_> {
    /// Keywords may be in any letter case.
    pub fn is(self, keyword: &str) -> bool {
        matches!(self, Self::Word(word) if word.eq_ignore_ascii_case(keyword))
    }
}

#[derive(Clone)]
pub(super) struct Lexer<'a> {
    path: &'a Path,
    text: &'a str,
    /// For each byte, whether it is a token by itself.
    is_mark: &'a [bool; 256],
    line_comment: &'a str,
    /// The latest token is `text[start..end]`.
    pub start: usize,
    pub end: usize,
}

pub(super) const fn marks(mut bytes: &[u8]) -> [bool; 256] {
    let mut table = [false; 256];
    while let [first, rest @ ..] = bytes {
        (table[*first as usize], bytes) = (true, rest);
    }
    table
}

impl<'a> Lexer<'a> {
    pub fn new(
        path: &'a Path,
        text: &'a str,
        is_mark: &'a [bool; 256],
        line_comment: &'a str,
    ) -> Self {
        Self { path, text, is_mark, line_comment, start: 0, end: 0 }
    }

    pub fn next(&mut self) -> Result<Token<'a>, ReadError> {
        loop {
            let rest = self.text[self.end..].trim_ascii_start();
            self.start = self.text.len() - rest.len();
            let (token, length) = match rest.as_bytes() {
                [] => (Some(Token::End), 0),
                &[mark, ..] if self.is_mark[usize::from(mark)] => (Some(Token::Mark(mark)), 1),
                [b'"', ..] => {
                    let length =
                        quoted_length(rest).ok_or_else(|| self.error("a quote is not closed"))?;
                    (Some(Token::Quoted(&rest[1..length - 1])), length)
                }
                [b'/', b'*', ..] => {
                    let end = rest[2..]
                        .find("*/")
                        .ok_or_else(|| self.error("a comment is not closed"))?;
                    (None, end + 4)
                }
                _ if rest.starts_with(self.line_comment) => {
                    (None, rest.find(['\n', '\r']).unwrap_or(rest.len()))
                }
                bytes => {
                    let ends = |&at: &usize| match bytes[at] {
                        b'/' | b'%' => {
                            [self.line_comment, "/*"].iter().any(|it| rest[at..].starts_with(it))
                        }
                        byte => byte.is_ascii_whitespace() || self.is_mark[usize::from(byte)],
                    };
                    let length = (0..bytes.len()).find(ends).unwrap_or(bytes.len());
                    (Some(Token::Word(&rest[..length])), length)
                }
            };
            self.end = self.start + length;
            if let Some(token) = token {
                return Ok(token);
            }
        }
    }

    pub fn peek(&self) -> Result<Token<'a>, ReadError> {
        self.clone().next()
    }

    pub fn expect(&mut self, mark: u8) -> Result<(), ReadError> {
        if self.next()? == Token::Mark(mark) {
            Ok(())
        } else {
            Err(self.unexpected(char::from(mark)))
        }
    }

    /// Passes everything up to the mark, and that too.
    pub fn skip_past(&mut self, mark: u8) -> Result<(), ReadError> {
        loop {
            match self.next()? {
                Token::Mark(found) if found == mark => return Ok(()),
                Token::End => return Err(self.unexpected(char::from(mark))),
                _ => {}
            }
        }
    }

    /// Appends the weights up to a semicolon, among which these marks may stand.
    pub fn weights(&mut self, between: &[u8], costs: &mut Vec<Cost>) -> Result<(), ReadError> {
        loop {
            let cost = match self.next()? {
                Token::Mark(b';') => return Ok(()),
                Token::Mark(mark) if between.contains(&mark) => continue,
                Token::Word(word) => entry::parse(word.as_bytes()),
                _ => None,
            };
            costs.push(cost.ok_or_else(|| self.unexpected(entry::EXPECTED))?);
        }
    }

    pub fn slice(&self, start: usize, end: usize) -> &'a str {
        &self.text[start..end]
    }

    pub fn error(&self, cause: impl Display) -> ReadError {
        ReadError::at_byte(self.path, self.text, self.start, cause)
    }

    pub fn unexpected(&self, what: impl Display) -> ReadError {
        match self.text[self.start..self.end].chars().take(40).collect::<String>() {
            found if found.is_empty() => {
                self.error(format_args!("expected {what}, but the file ends"))
            }
            found => self.error(format_args!("expected {what}, found {found:?}")),
        }
    }
}

/// With both quotes. A backslash keeps the next character in the string.
fn quoted_length(text: &str) -> Option<usize> {
    let mut bytes = text.bytes().enumerate().skip(1);
    loop {
        match bytes.next()? {
            (at, b'"') => return Some(at + 1),
            (_, b'\\') => drop(bytes.next()),
            _ => {}
        }
    }
}

/// The text that the inside of a quoted string stands for.
pub(super) fn unescaped(text: &str) -> String {
    text.split("\\\\").map(|part| part.replace("\\\"", "\"")).collect::<Vec<_>>().join("\\")
}
