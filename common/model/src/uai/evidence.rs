//! Reads evidence. The two dialects have no header, so the one that uses every number is taken.

use std::path::{Path, PathBuf};

use crate::cases::Case;
use crate::text::{COMPRESSED_EXTENSIONS, Words, is_stdin, uncompressed};
use crate::validate::checked_state;
use crate::{Evidence, Finder, ReadError, State};

/// The layout of an evidence file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EvidenceDialect {
    /// A count, then that many pairs of a variable and its state.
    Pairs,
    /// The 2010 dialect: a count of samples, then one list of pairs for each.
    Samples,
}

impl EvidenceDialect {
    /// Every dialect, under the name that users give it.
    pub const NAMED: [(&str, Self); 2] = [("pairs", Self::Pairs), ("samples", Self::Samples)];
}

#[derive(Clone, Copy)]
struct Number {
    value: usize,
    line: usize,
}

/// The evidence file that goes with a model, if there is one: `x.uai.evid` for `x.uai.gz`.
pub fn evidence_beside(model: &Path) -> Option<PathBuf> {
    file_beside(model, "evid")
}

pub(super) fn file_beside(model: &Path, suffix: &str) -> Option<PathBuf> {
    let beside = uncompressed(model).with_added_extension(suffix);
    let packed = COMPRESSED_EXTENSIONS.map(|extension| beside.with_added_extension(extension));
    [beside, model.with_added_extension(suffix)]
        .into_iter()
        .chain(packed)
        .find(|path| !is_stdin(model) && path.exists())
}

/// What an evidence file holds.
#[derive(Debug, PartialEq)]
pub enum Observed {
    One(Evidence),
    Many(Vec<Case>),
}

/// An empty file observes nothing. Of several samples, a bad one does not fail the others.
pub fn read_evidence(
    path: &Path,
    finder: &Finder,
    dialect: Option<EvidenceDialect>,
) -> Result<Observed, ReadError> {
    let mut words = Words::open(path)?.with_block_comments();
    let mut numbers = Vec::new();
    while words.advance()? {
        let value = words.as_integer().ok_or_else(|| words.unexpected("a count or an index"))?;
        numbers.push(Number { value, line: words.line() });
    }
    let Some(first) = numbers.first() else {
        return Ok(Observed::One(Evidence::new()));
    };
    let lists =
        choose_reading(&numbers, dialect).map_err(|cause| words.error_at(first.line, cause))?;
    let mut observed = vec![None; finder.domains().len()];
    let mut read = |list: &[Number]| {
        let mut evidence = Evidence::new();
        let outcome = observe(&list[1..], finder, &mut observed, &mut evidence);
        evidence.iter().for_each(|&(var, _)| observed[var] = None);
        outcome.map(|()| evidence)
    };
    match lists[..] {
        [] => Ok(Observed::One(Evidence::new())),
        [list] => {
            read(list).map(Observed::One).map_err(|(line, cause)| words.error_at(line, cause))
        }
        _ => {
            let case = |list: &[Number]| Case {
                line: list[0].line,
                id: None,
                evidence: read(list).map_err(|(_, cause)| cause),
            };
            Ok(Observed::Many(lists.into_iter().map(case).collect()))
        }
    }
}

/// An error comes with its line.
fn observe(
    pairs: &[Number],
    finder: &Finder,
    observed: &mut [Option<State>],
    evidence: &mut Evidence,
) -> Result<(), (usize, String)> {
    for &[Number { value: var, line }, state] in pairs.as_chunks().0 {
        let state =
            checked_state(finder.domains(), var, state.value).map_err(|cause| (line, cause))?;
        match observed[var].replace(state) {
            None => evidence.push((var, state)),
            Some(earlier) if earlier == state => {}
            Some(earlier) => {
                return Err((line, format!("variable {var} is both {earlier} and {state}")));
            }
        }
    }
    Ok(())
}

/// The lists that a file's numbers stand for. There is at least one number.
fn choose_reading(
    numbers: &[Number],
    dialect: Option<EvidenceDialect>,
) -> Result<Vec<&[Number]>, String> {
    let (count, rest) = (numbers[0].value, &numbers[1..]);
    let allowed = |candidate| dialect.is_none_or(|named| named == candidate);
    let pairs = split_lists(numbers, 1).filter(|_| allowed(EvidenceDialect::Pairs));
    let samples = split_lists(rest, count).filter(|_| allowed(EvidenceDialect::Samples));
    match (pairs, samples) {
        (Some(lists), None) | (None, Some(lists)) => Ok(lists),
        (Some(lists), Some(_)) if count == 0 => Ok(lists),
        (Some(_), Some(_)) => Err(format!(
            "this reads both as {count} observations and as {count} samples in the 2010 dialect: \
             pass --evidence-dialect pairs or --evidence-dialect samples"
        )),
        (None, None) if dialect == Some(EvidenceDialect::Samples) => Err(format!(
            "the {} numbers after the count are not {count} samples, each a count and its pairs",
            rest.len()
        )),
        (None, None) => Err(format!(
            "{count} observations need {} numbers after the count, but {} follow",
            count.saturating_mul(2),
            rest.len()
        )),
    }
}

/// Splits `numbers` into `count` lists of pairs, each led by its length, if that uses them all.
fn split_lists(mut numbers: &[Number], count: usize) -> Option<Vec<&[Number]>> {
    let mut lists = Vec::new();
    for _ in 0..count {
        let length = numbers.first()?.value.checked_mul(2)?;
        lists.push(numbers.split_off(..length + 1)?);
    }
    numbers.is_empty().then_some(lists)
}
