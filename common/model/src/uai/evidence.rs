//! Reads evidence. The two dialects have no header, so the one that uses every number is taken.

use std::path::{Path, PathBuf};

use crate::text::Words;
use crate::{Evidence, Model, ReadError};

const COMPRESSED_EXTENSIONS: [&str; 4] = ["gz", "xz", "bz2", "zst"];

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
    let compressed = model
        .extension()
        .is_some_and(|extension| COMPRESSED_EXTENSIONS.iter().any(|&known| extension == known));
    let plain = if compressed { model.with_extension("") } else { model.into() };
    let beside = plain.with_added_extension(suffix);
    let packed = COMPRESSED_EXTENSIONS.map(|extension| beside.with_added_extension(extension));
    [beside, model.with_added_extension(suffix)]
        .into_iter()
        .chain(packed)
        .find(|path| path.exists())
}

/// Reads one set of observations of `model`. An empty file observes nothing.
pub fn read_evidence(
    path: &Path,
    model: &Model,
    dialect: Option<EvidenceDialect>,
) -> Result<Evidence, ReadError> {
    let mut words = Words::open(path)?;
    let mut numbers = Vec::new();
    while words.advance()? {
        let value = words.as_integer().ok_or_else(|| words.unexpected("a count or an index"))?;
        numbers.push(Number { value, line: words.line() });
    }
    let Some(first) = numbers.first() else {
        return Ok(Evidence::new());
    };
    let pairs = choose_reading(&numbers, dialect)
        .map_err(|cause| ReadError::at_line(path, first.line, cause))?;

    let mut observed = vec![None; model.domains.len()];
    let mut evidence = Evidence::new();
    for &[var, state] in pairs.as_chunks().0 {
        let error = |cause| ReadError::at_line(path, var.line, cause);
        let state = model.checked_state(var.value, state.value).map_err(error)?;
        match observed[var.value].replace(state) {
            None => evidence.push((var.value, state)),
            Some(earlier) if earlier == state => {}
            Some(earlier) => {
                let var = var.value;
                return Err(error(format!("variable {var} is both {earlier} and {state}")));
            }
        }
    }
    Ok(evidence)
}

/// The variables and states, in turn, that a file's numbers stand for. There is at least one number.
fn choose_reading(
    numbers: &[Number],
    dialect: Option<EvidenceDialect>,
) -> Result<&[Number], String> {
    let (count, rest) = (numbers[0].value, &numbers[1..]);
    let allowed = |candidate| dialect.is_none_or(|named| named == candidate);
    let pairs = split_lists(numbers, 1).filter(|_| allowed(EvidenceDialect::Pairs));
    let samples = split_lists(rest, count).filter(|_| allowed(EvidenceDialect::Samples));
    match (pairs.as_deref(), samples.as_deref()) {
        (_, Some([])) => Ok(&[]),
        (Some(&[list]), None) | (None, Some(&[list])) => Ok(list),
        (Some(_), _) => Err(format!(
            "this reads both as {count} observations and as {count} samples in the 2010 dialect: \
             pass --evidence-dialect pairs or --evidence-dialect samples"
        )),
        (None, Some(_)) => Err(format!(
            "this holds {count} samples, but a run takes one: put each in a file of its own"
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
        let (length, rest) = numbers.split_first()?;
        let (list, rest) = rest.split_at_checked(length.value.checked_mul(2)?)?;
        lists.push(list);
        numbers = rest;
    }
    numbers.is_empty().then_some(lists)
}
