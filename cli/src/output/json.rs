//! The JSON result: an answer's own fields, and the same again by name.

use std::borrow::Cow;

use aogrid_model::cases::{Batch, CaseAnswer};
use aogrid_model::{Answer, Confidence, Evidence, Names, Solution, State, Task};
use serde::{Serialize, Serializer};

use super::streams::{print_json, print_with};
use crate::failure::Failure;

/// An object that keeps the order of its fields.
struct Fields<'a, T>(Vec<(Cow<'a, str>, T)>);

impl<T: Serialize> Serialize for Fields<'_, T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(name, value)| (name, value)))
    }
}

type States<'a> = Fields<'a, Cow<'a, str>>;

#[derive(Serialize)]
struct ByName<'a> {
    assignment: Option<States<'a>>,
    marginals: Option<Fields<'a, Fields<'a, f64>>>,
    solutions: Option<Vec<States<'a>>>,
    conflict: Option<States<'a>>,
}

/// The parts of an answer that have variables in them.
#[derive(Serialize)]
struct ByIndex<'a> {
    assignment: &'a Option<Vec<Option<State>>>,
    marginals: Option<Vec<&'a [f64]>>,
    solutions: &'a Option<Vec<Solution>>,
    conflict: &'a Option<Evidence>,
}

impl ByIndex<'_> {
    /// `None` for a model without names.
    fn by_name<'a>(&self, names: &'a Names) -> Option<ByName<'a>> {
        let named = |(var, state)| (names.variable(var), names.state(var, state));
        let states = |states: &Vec<Option<State>>| {
            Fields(
                states
                    .iter()
                    .enumerate()
                    .filter_map(|(var, &state)| Some(named((var, state?))))
                    .collect(),
            )
        };
        let marginal = |(var, shares): (usize, &&[f64])| {
            let shares = (0..).zip(*shares).map(|(state, &share)| (names.state(var, state), share));
            (names.variable(var), Fields(shares.collect()))
        };
        (!names.is_empty()).then(|| ByName {
            assignment: self.assignment.as_ref().map(states),
            marginals: self
                .marginals
                .as_ref()
                .map(|all| Fields(all.iter().enumerate().map(marginal).collect())),
            solutions: self
                .solutions
                .as_ref()
                .map(|all| all.iter().map(|it| states(&it.assignment)).collect()),
            conflict: self
                .conflict
                .as_ref()
                .map(|all| Fields(all.iter().copied().map(named).collect())),
        })
    }
}

pub fn print_answer(answer: &Answer, addendum: &impl Serialize) -> Result<(), Failure> {
    #[derive(Serialize)]
    struct Printed<'a, A> {
        #[serde(flatten)]
        answer: &'a Answer,
        by_name: Option<ByName<'a>>,
        #[serde(flatten)]
        addendum: &'a A,
    }
    let Answer { assignment, solutions, conflict, names, .. } = answer;
    let marginals = answer.marginals.as_ref().map(|all| all.iter().map(Vec::as_slice).collect());
    let by_name = ByIndex { assignment, marginals, solutions, conflict }.by_name(names);
    print_json(&Printed { answer, by_name, addendum })
}

/// A line for each case.
pub fn print_cases(whole: &Answer, batch: &Batch) -> Result<(), Failure> {
    #[derive(Serialize)]
    struct Line<'a> {
        row: usize,
        line: usize,
        id: &'a Option<String>,
        task: Task,
        status: &'a str,
        error: Option<&'a String>,
        log10: Option<f64>,
        lower_log10: Option<f64>,
        upper_log10: Option<f64>,
        confidence: Option<Confidence>,
        cost: Option<u64>,
        lower_cost: Option<u64>,
        #[serde(flatten)]
        by_index: ByIndex<'a>,
        by_name: Option<ByName<'a>>,
    }
    let nothing = CaseAnswer::default();
    print_with(|out| {
        for (row, case) in (1..).zip(&batch.rows) {
            let answer = case.answer.as_deref().unwrap_or(&nothing);
            let CaseAnswer { assignment, solutions, conflict, .. } = answer;
            let by_index =
                ByIndex { assignment, marginals: batch.marginals(answer), solutions, conflict };
            let CaseAnswer {
                log10, lower_log10, upper_log10, confidence, cost, lower_cost, ..
            } = *answer;
            let (line, id, task, error) =
                (case.line, &case.id, whole.task, case.answer.as_ref().err());
            let status = if error.is_some() { "error" } else { answer.status.name() };
            let by_name = by_index.by_name(&whole.names);
            let line = Line {
                row,
                line,
                id,
                task,
                status,
                error,
                log10,
                lower_log10,
                upper_log10,
                confidence,
                cost,
                lower_cost,
                by_index,
                by_name,
            };
            out.write_all(&serde_json::to_vec(&line)?)?;
            out.write_all(b"\n")?;
        }
        Ok(())
    })
}
