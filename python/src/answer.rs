//! An answer, whose parts become Python objects only when they are asked for.

use aogrid_model::cases::CaseAnswer;
use aogrid_model::{State, Status, VarId};
use pyo3::prelude::*;
use pyo3::types::{PyByteArray, PyDict};
use serde::Serialize;

use crate::graph::Graph;
use crate::refused;

type Dict<'py> = Bound<'py, PyDict>;

#[pyclass(frozen, module = "aogrid")]
pub struct Answer {
    pub graph: Py<Graph>,
    pub answer: aogrid_model::Answer,
}

#[pyclass(frozen, get_all, module = "aogrid")]
pub struct Solution {
    log10: Option<f64>,
    cost: Option<u64>,
    assignment: Py<PyDict>,
}

#[pymethods]
impl Solution {
    fn __repr__(&self) -> String {
        let value = self
            .cost
            .map(|cost| format!("cost={cost}"))
            .or(self.log10.map(|it| format!("log10={it}")));
        format!("<Solution {} {}>", value.unwrap_or_default(), self.assignment)
    }
}

fn plain<'py>(py: Python<'py>, value: &impl Serialize) -> PyResult<Bound<'py, PyAny>> {
    py.import("json")?.call_method1("loads", (serde_json::to_string(value).map_err(refused)?,))
}

/// A matrix with a row for each case, as bytes. A case with no numbers gets the gap throughout.
fn matrix<'py, 'a, T: Iterator<Item = [u8; N]>, const N: usize>(
    py: Python<'py>,
    rows: &[&'a CaseAnswer],
    (width, gap): (usize, [u8; N]),
    numbers: impl Fn(&'a CaseAnswer) -> T,
) -> PyResult<Bound<'py, PyByteArray>> {
    PyByteArray::new_with(py, rows.len() * width * N, |bytes| {
        for (cells, row) in bytes.as_chunks_mut().0.chunks_mut(width.max(1)).zip(rows) {
            let numbers = numbers(row).chain(std::iter::repeat(gap));
            cells.iter_mut().zip(numbers).for_each(|(cell, number)| *cell = number);
        }
        Ok(())
    })
}

impl Answer {
    fn named<'py>(
        &self,
        py: Python<'py>,
        states: impl Iterator<Item = (VarId, State)>,
    ) -> PyResult<Dict<'py>> {
        let (graph, named) = (self.graph.get(), PyDict::new(py));
        for (var, state) in states {
            named.set_item(graph.variable(var), graph.state(var, state))?;
        }
        Ok(named)
    }

    fn assigned<'py>(&self, py: Python<'py>, states: &[Option<State>]) -> PyResult<Dict<'py>> {
        self.named(py, self.answer.asked_states(states).into_iter())
    }
}

#[pymethods]
impl Answer {
    #[getter]
    fn status(&self) -> &'static str {
        self.answer.status.name()
    }

    #[getter]
    fn stop_reason<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        plain(py, &self.answer.stop_reason)
    }

    #[getter]
    fn log10(&self) -> Option<f64> {
        self.answer.log10
    }

    #[getter]
    fn probability(&self) -> Option<f64> {
        let zero = (self.answer.status == Status::Infeasible).then_some(0.0);
        self.answer.log10.map(|log10| 10f64.powf(log10)).or(zero)
    }

    #[getter]
    fn lower_log10(&self) -> Option<f64> {
        self.answer.lower_log10
    }

    #[getter]
    fn upper_log10(&self) -> Option<f64> {
        self.answer.upper_log10
    }

    #[getter]
    fn cost(&self) -> Option<u64> {
        self.answer.cost
    }

    #[getter]
    fn lower_cost(&self) -> Option<u64> {
        self.answer.lower_cost
    }

    #[getter]
    fn confidence<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        plain(py, &self.answer.confidence)
    }

    #[getter]
    fn seconds(&self) -> f64 {
        self.answer.seconds
    }

    #[getter]
    fn stats<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        plain(py, &self.answer.stats)
    }

    #[getter]
    fn assignment<'py>(&self, py: Python<'py>) -> PyResult<Option<Dict<'py>>> {
        self.answer.assignment.as_ref().map(|states| self.assigned(py, states)).transpose()
    }

    #[getter]
    fn conflict<'py>(&self, py: Python<'py>) -> PyResult<Option<Dict<'py>>> {
        self.answer.conflict.as_ref().map(|all| self.named(py, all.iter().copied())).transpose()
    }

    #[getter]
    fn marginals<'py>(&self, py: Python<'py>) -> PyResult<Option<Dict<'py>>> {
        let Some(marginals) = &self.answer.marginals else { return Ok(None) };
        let (graph, all) = (self.graph.get(), PyDict::new(py));
        for (var, shares) in marginals.iter().enumerate() {
            let own = PyDict::new(py);
            (0..)
                .zip(shares)
                .try_for_each(|(state, share)| own.set_item(graph.state(var, state), share))?;
            all.set_item(graph.variable(var), own)?;
        }
        Ok(Some(all))
    }

    #[getter]
    fn solutions(&self, py: Python) -> PyResult<Vec<Solution>> {
        let solution = |&aogrid_model::Solution { log10, cost, ref assignment, .. }| {
            Ok(Solution { log10, cost, assignment: self.assigned(py, assignment)?.unbind() })
        };
        self.answer.solutions.iter().flatten().map(solution).collect()
    }

    /// The answers to cases: a list for each field, and the states or the marginals as one matrix.
    fn _columns<'py>(
        &self,
        py: Python<'py>,
    ) -> PyResult<(Dict<'py>, Bound<'py, PyByteArray>, Option<Vec<VarId>>)> {
        let (batch, nothing) =
            (self.answer.cases.as_ref().ok_or_else(|| refused("no cases"))?, CaseAnswer::default());
        let rows: Vec<_> =
            batch.rows.iter().map(|row| row.answer.as_deref().unwrap_or(&nothing)).collect();
        let fields = PyDict::new(py);
        let status =
            batch.rows.iter().map(|row| row.answer.as_ref().map_or("error", |it| it.status.name()));
        fields.set_item("status", status.collect::<Vec<_>>())?;
        let costs = |cost: fn(&CaseAnswer) -> Option<u64>| {
            rows.iter().map(|row| cost(row)).collect::<Vec<_>>()
        };
        let logs = |log: fn(&CaseAnswer) -> Option<f64>| {
            rows.iter().map(|row| log(row).unwrap_or(f64::NAN)).collect::<Vec<_>>()
        };
        if self.answer.has_costs {
            fields.set_item("cost", costs(|row| row.cost))?;
            fields.set_item("lower_cost", costs(|row| row.lower_cost))?;
        } else {
            fields.set_item("log10", logs(|row| row.log10))?;
            fields.set_item("lower_log10", logs(|row| row.lower_log10))?;
            fields.set_item("upper_log10", logs(|row| row.upper_log10))?;
        }
        fields.set_item(
            "note",
            batch.rows.iter().map(|row| row.note(&self.answer.names)).collect::<Vec<_>>(),
        )?;
        let numbers = if self.answer.task.is_sum() {
            let width = if self.answer.task == aogrid_model::Task::Mar {
                batch.domains.iter().sum()
            } else {
                0
            };
            matrix(py, &rows, (width, f64::NAN.to_ne_bytes()), |row| {
                row.shares.iter().flatten().map(|it| it.to_ne_bytes())
            })
        } else {
            let code = |state: &Option<State>| state.map_or(-1, |state| state as i32).to_ne_bytes();
            matrix(py, &rows, (batch.domains.len(), code(&None)), |row| {
                row.assignment.iter().flatten().map(code)
            })
        };
        Ok((fields, numbers?, self.answer.query.clone()))
    }

    fn __repr__(&self) -> String {
        let aogrid_model::Answer { task, status, log10, cost, conflict, names, .. } = &self.answer;
        let value = cost
            .map(|cost| format!(", cost={cost}"))
            .or(log10.map(|it| format!(", log10={it:.6}")));
        let value =
            value.or(conflict.as_ref().map(|conflict| format!(", {}", names.conflict(conflict))));
        format!("<Answer to {}: {}{}>", task.name(), status.name(), value.unwrap_or_default())
    }
}
