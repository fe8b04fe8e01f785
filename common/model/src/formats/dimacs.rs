//! DIMACS CNF, and WCNF in both its forms: with a header and a top weight, or with `h` before each
//! hard clause. A CNF gives its models weight one; a WCNF is a cost model.

use std::sync::Arc;

use super::sparse::Sparse;
use super::{ModelFile, Source, significant};
use crate::legend::checked_cost;
use crate::room::{Room, check_variables};
use crate::text::Words;
use crate::{Cost, CostUnits, Legend, Model, Names, ReadError, State, VarId, Variable};

/// What a variable's name takes, with its place in the list.
const NAME_BYTES: usize = 64;
/// Lines that begin so change the meaning of the formula.
const UNSUPPORTED: [(&str, &str); 6] = [
    ("c p weight", "literal weights (c p weight)"),
    ("c p show", "projections (c p show)"),
    ("w", "literal weights (w)"),
    ("x", "XOR clauses"),
    ("a", "quantifiers"),
    ("e", "quantifiers"),
];

pub(super) fn recognises(head: &str) -> bool {
    significant(head, &[]).next().is_some_and(|line| {
        let words: Vec<_> = line.split_ascii_whitespace().collect();
        let is_clause = words.len() > 1 && words.iter().all(|word| word.parse::<i128>().is_ok());
        ["c", "p", "h"].contains(&words[0]) || is_clause && words.ends_with(&["0"])
    })
}

pub(super) fn read_cnf(source: Source) -> Result<ModelFile, ReadError> {
    let is_weighted = source.is_named.then_some(false);
    read(source, is_weighted)
}

pub(super) fn read_wcnf(source: Source) -> Result<ModelFile, ReadError> {
    read(source, Some(true))
}

struct Header {
    variables: usize,
    clauses: usize,
    top: Option<u128>,
}

struct Reader {
    words: Words,
    room: Room,
    /// `None` until the file shows it.
    is_weighted: Option<bool>,
    header: Option<Header>,
    /// SATLIB's files end with `%`, and then a `0` that is no clause.
    has_percent: bool,
    /// Each variable with the state that makes its literal false, for all clauses in turn.
    literals: Vec<(VarId, State)>,
    /// The length and the cost of each.
    clauses: Vec<(usize, Cost)>,
}

fn read(source: Source, is_weighted: Option<bool>) -> Result<ModelFile, ReadError> {
    let (path, room) = (source.path, source.room());
    let mut reader = Reader {
        words: source.words(),
        room,
        is_weighted,
        header: None,
        has_percent: false,
        literals: Vec::new(),
        clauses: Vec::new(),
    };
    while reader.advance()? {
        if reader.words.word().eq_ignore_ascii_case(b"p") && reader.clauses.is_empty() {
            reader.read_header()?;
        } else if !(reader.has_percent && reader.words.word() == b"0") {
            reader.clause()?;
        }
    }
    reader.finish().map_err(|cause| ReadError::in_file(path, cause))
}

impl Reader {
    /// Moves to the next word that is in no comment. `%` begins one too.
    fn advance(&mut self) -> Result<bool, ReadError> {
        while self.words.advance()? {
            let mut line = match self.words.word()[0].to_ascii_lowercase() {
                b'%' => {
                    self.has_percent = true;
                    String::from("%")
                }
                first @ (b'c' | b'w' | b'x' | b'a' | b'e') => char::from(first).to_string(),
                _ => return Ok(true),
            };
            let at = self.words.line();
            for word in self.words.rest_of_line()?.split_ascii_whitespace() {
                line = line + " " + &word.to_ascii_lowercase();
            }
            if let Some((_, feature)) = UNSUPPORTED.iter().find(|(lead, _)| line.starts_with(lead))
            {
                return Err(self.words.error_at(at, format_args!("{feature} are not supported")));
            }
        }
        Ok(false)
    }

    fn read_header(&mut self) -> Result<(), ReadError> {
        let (at, line) = (self.words.line(), self.words.rest_of_line()?.to_ascii_lowercase());
        let words: Vec<_> = line.split_ascii_whitespace().collect();
        let parsed = match words[..] {
            ["cnf" | "wcnf", variables, clauses] => Some((variables, clauses, None)),
            ["wcnf", variables, clauses, top] => {
                top.parse().ok().map(|top| (variables, clauses, Some(top)))
            }
            _ => None,
        };
        let header = parsed.and_then(|(variables, clauses, top)| {
            Some(Header { variables: variables.parse().ok()?, clauses: clauses.parse().ok()?, top })
        });
        let error = |cause| self.words.error_at(at, cause);
        let header = header.filter(|_| self.header.is_none()).ok_or_else(|| {
            error(format!(
                "expected one header: p cnf or p wcnf, and its counts; found \"p{}\"",
                line.escape_debug()
            ))
        })?;
        check_variables(header.variables).map_err(error)?;
        (self.is_weighted, self.header) = (Some(words[0] == "wcnf"), Some(header));
        Ok(())
    }

    /// The current word is its first.
    fn clause(&mut self) -> Result<(), ReadError> {
        let (start, mut cost) = (self.literals.len(), Cost::INFINITY);
        let is_hard = self.words.word().eq_ignore_ascii_case(b"h");
        let is_weighted = self.is_weighted.or(is_hard.then_some(true)).ok_or_else(|| {
            self.words.error("with no header, a clause's first number may be a weight: pass --format cnf or --format wcnf")
        })?;
        self.is_weighted = Some(is_weighted);
        if is_weighted && !is_hard {
            let weight = self.words.as_number();
            let weight = weight
                .ok_or_else(|| self.words.unexpected("h, or a weight that is a whole number"))?;
            let top = self.header.as_ref().and_then(|header| header.top);
            cost = checked_cost(weight, top).map_err(|cause| self.words.error(cause))?;
        }
        let mut has_word = !is_weighted || self.advance()?;
        while has_word && self.words.word() != b"0" {
            self.literal().map_err(|cause| self.words.error(cause))?;
            has_word = self.advance()?;
        }
        if !has_word {
            return Err(self.words.error("the file ends before the 0 that closes its last clause"));
        }
        self.clauses.push((self.literals.len() - start, cost));
        self.room.claim(size_of::<(usize, Cost)>()).map_err(|cause| self.words.error(cause))
    }

    fn literal(&mut self) -> Result<(), String> {
        let literal = self.words.as_number::<isize>().filter(|&literal| literal != 0);
        let literal = literal.ok_or_else(|| {
            format!("expected a literal, found {:.40?}", String::from_utf8_lossy(self.words.word()))
        })?;
        let var = check_variables(literal.unsigned_abs())?;
        if let Some(Header { variables, .. }) = self.header.as_ref().filter(|it| var > it.variables)
        {
            return Err(format!(
                "the literal {literal} is beyond the header's {variables} variables"
            ));
        }
        self.literals.push((var - 1, State::from(literal < 0)));
        self.room.claim(size_of::<(VarId, State)>())
    }

    fn finish(mut self) -> Result<ModelFile, String> {
        let found = self.clauses.len();
        let variables = match self.header {
            Some(Header { clauses, .. }) if clauses != found => {
                return Err(format!("the header says {clauses} clauses, but the file has {found}"));
            }
            Some(header) => header.variables,
            None if found == 0 => return Err("the file has neither a header nor a clause".into()),
            None => self.literals.iter().map(|&(var, _)| var + 1).max().unwrap_or(0),
        };
        self.room.claim(variables * NAME_BYTES)?;
        let mut model = Model { domains: vec![2; variables], factors: Vec::new() };
        let mut rest = &mut self.literals[..];
        let mut table = Sparse { default: vec![0.0], costs: vec![0.0], ..Sparse::default() };
        for (number, (length, cost)) in (1..).zip(self.clauses) {
            let clause = rest.split_off_mut(..length).expect("the lengths add up");
            clause.sort_unstable();
            if clause.array_windows().any(|[a, b]| a.0 == b.0 && a.1 != b.1) {
                continue;
            }
            (table.scope, table.states) =
                clause.chunk_by(|a, b| a == b).map(|same| same[0]).unzip();
            table.costs[0] = cost;
            table
                .add_to(&mut model, &mut self.room)
                .map_err(|rest| format!("clause {number} {rest}"))?;
        }
        let units = (self.is_weighted == Some(true)).then(|| CostUnits::fit(&mut model, None));
        let states: Arc<[String]> = ["false", "true"].map(String::from).into();
        let variable = |number| Variable { name: format!("x{number}"), states: states.clone() };
        let names = Names((1..=variables).map(variable).collect());
        let auxiliary = model.domains.len() - variables;
        Ok(ModelFile { model, legend: Legend { names, auxiliary, units: units.transpose()? } })
    }
}
