//! Many sets of observations of one model, and an answer for each.

mod table;
mod write;

use std::cmp::Reverse;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
pub use table::{read_cases, state_in_cell};
pub use write::write_table;

use crate::{Answer, Confidence, Evidence, Finder, Names, Solution, State, Status};

/// One set of observations.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Case {
    /// Where it starts in its file.
    pub line: usize,
    /// What the file calls it.
    pub id: Option<String>,
    /// Or else what is wrong with it.
    pub evidence: Result<Evidence, String>,
}

impl Case {
    /// About the memory that it takes.
    pub fn bytes(&self) -> usize {
        let own =
            self.evidence.as_ref().map_or_else(String::len, |evidence| size_of_val(&evidence[..]));
        size_of::<Self>() + own + self.id.as_ref().map_or(0, String::len)
    }
}

/// Drops from each case what all of them observe anyway. A case that contradicts it is an error.
pub fn set_apart(cases: &mut [Case], common: &Evidence, finder: &Finder) {
    let mut known = vec![None; finder.domains().len()];
    common.iter().for_each(|&(var, state)| known[var] = Some(state));
    for case in cases.iter_mut().filter(|_| !common.is_empty()) {
        let Ok(evidence) = &mut case.evidence else { continue };
        evidence.retain(|&(var, state)| known[var] != Some(state));
        if let Some((var, state)) = evidence.iter().find_map(|&(var, _)| Some((var, known[var]?))) {
            case.evidence = Err(finder.already_observed(var, state));
        }
    }
}

/// The answers of a job with cases, in their order.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Batch {
    /// Of the user's variables.
    pub domains: Vec<usize>,
    pub rows: Vec<Row>,
}

/// The answer to a [`Case`], or why it has none.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Row {
    pub line: usize,
    pub id: Option<String>,
    pub answer: Result<Arc<CaseAnswer>, String>,
}

/// The parts of an [`Answer`] that differ from case to case.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CaseAnswer {
    pub status: Status,
    pub log10: Option<f64>,
    pub lower_log10: Option<f64>,
    pub upper_log10: Option<f64>,
    pub confidence: Option<Confidence>,
    pub cost: Option<u64>,
    pub lower_cost: Option<u64>,
    pub assignment: Option<Vec<Option<State>>>,
    /// The probability of each state of each variable, in one list.
    pub shares: Option<Vec<f64>>,
    pub solutions: Option<Vec<Solution>>,
    pub conflict: Option<Evidence>,
}

impl From<Answer> for CaseAnswer {
    fn from(answer: Answer) -> Self {
        Self {
            status: answer.status,
            log10: answer.log10,
            lower_log10: answer.lower_log10,
            upper_log10: answer.upper_log10,
            confidence: answer.confidence,
            cost: answer.cost,
            lower_cost: answer.lower_cost,
            assignment: answer.assignment,
            shares: answer.marginals.map(|marginals| marginals.concat()),
            solutions: answer.solutions,
            conflict: answer.conflict,
        }
    }
}

impl CaseAnswer {
    /// The better answer and the tighter bounds of two turns at one case.
    pub fn improved_by(&self, later: Self) -> Self {
        if later.status != Status::Stopped {
            return later;
        }
        let pick = |earlier: Option<f64>, later: Option<f64>, better: fn(f64, f64) -> f64| {
            earlier.into_iter().chain(later).reduce(better)
        };
        let (lower_log10, upper_log10) = (
            pick(self.lower_log10, later.lower_log10, f64::max),
            pick(self.upper_log10, later.upper_log10, f64::min),
        );
        let lower_cost = self.lower_cost.max(later.lower_cost);
        let worth = |it: &Self| {
            let has_value = it.assignment.is_some() || it.log10.is_some();
            (has_value, it.cost.map(Reverse), it.lower_log10, it.solutions.as_ref().map(Vec::len))
        };
        let mut best = if worth(self) > worth(&later) { self.clone() } else { later };
        if best.assignment.is_none() {
            best.lower_log10 = lower_log10;
            let clamped = |estimate: f64| {
                estimate.max(lower_log10.unwrap_or(estimate)).min(upper_log10.unwrap_or(f64::MAX))
            };
            best.log10 = best.log10.map(clamped);
        }
        Self { upper_log10, lower_cost, ..best }
    }
}

impl Row {
    /// Whether more work could change its answer.
    pub fn is_open(&self) -> bool {
        self.answer.as_ref().is_ok_and(|answer| answer.status == Status::Stopped)
    }

    /// Why it has no answer, or what makes it impossible.
    pub fn note(&self, names: &Names) -> Option<String> {
        match &self.answer {
            Ok(answer) => answer.conflict.as_ref().map(|conflict| names.conflict(conflict)),
            Err(cause) => Some(cause.clone()),
        }
    }
}

impl Batch {
    /// A row's marginals, one list for each variable.
    pub fn marginals<'a>(&self, answer: &'a CaseAnswer) -> Option<Vec<&'a [f64]>> {
        let mut rest = answer.shares.as_deref()?;
        self.domains.iter().map(|&domain| rest.split_off(..domain)).collect()
    }
}
