//! A model, with the Python objects that stand for its variables and states.

use std::path::PathBuf;

use aogrid_model::formats::{self, Format, ModelFile, ReadOptions};
use aogrid_model::uai::TableOrder;
use aogrid_model::{Factor, Finder, Legend, Model, Names, State, VarId, Variable};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyDict};

use crate::answer::Answer;
use crate::{MACHINE, question, refused, waiting};

/// A variable and its states.
type Label = (Py<PyAny>, Vec<Py<PyAny>>);

#[pyclass(frozen, module = "aogrid._native")]
pub struct Graph {
    pub file: ModelFile,
    pub finder: Finder,
    labels: Vec<Label>,
    /// Each variable's place, by its label.
    places: Py<PyDict>,
}

pub fn text(object: &Bound<PyAny>) -> PyResult<String> {
    object.str()?.extract()
}

pub fn pick<T: Copy>(table: &[(&str, T)], given: &str) -> PyResult<T> {
    let found = table.iter().find(|(name, _)| name.eq_ignore_ascii_case(given));
    found.map(|&(_, value)| value).ok_or_else(|| {
        let names: Vec<_> = table.iter().map(|&(name, _)| name).collect();
        refused(format!("expected one of {}, not {given:?}", names.join(", ")))
    })
}

impl Graph {
    pub fn variable(&self, var: VarId) -> &Py<PyAny> {
        &self.labels[var].0
    }

    pub fn state(&self, var: VarId, state: State) -> &Py<PyAny> {
        &self.labels[var].1[state as usize]
    }

    pub fn find(&self, variable: &Bound<PyAny>) -> PyResult<VarId> {
        match self.places.bind(variable.py()).get_item(variable)? {
            Some(place) => place.extract(),
            None => self.finder.variable(&text(variable)?).map_err(refused),
        }
    }

    /// The text to look a state up by. Equal objects, such as 1 and True, can differ in theirs.
    pub fn state_text(&self, var: VarId, given: &Bound<PyAny>) -> PyResult<String> {
        let mut labels = self.labels[var].1.iter().map(|label| label.bind(given.py()));
        text(labels.find(|label| label.eq(given).unwrap_or(false)).unwrap_or(given))
    }

    fn of(py: Python, file: ModelFile, finder: Finder, labels: Vec<Label>) -> PyResult<Self> {
        let places =
            labels.iter().map(|(variable, _)| variable).zip(0usize..).into_py_dict(py)?.unbind();
        Ok(Self { file, finder, labels, places })
    }
}

#[pymethods]
impl Graph {
    /// Each table is a scope, and the bytes of its weights or their logarithms in C order.
    #[new]
    fn new(
        py: Python,
        labels: Vec<Label>,
        tables: Vec<(Vec<VarId>, Bound<pyo3::types::PyBytes>)>,
        log: bool,
    ) -> PyResult<Self> {
        let variable = |(name, states): &Label| {
            let states =
                states.iter().map(|state| text(state.bind(py))).collect::<PyResult<_>>()?;
            Ok(Variable { name: text(name.bind(py))?, states })
        };
        let names = Names(labels.iter().map(variable).collect::<PyResult<_>>()?);
        let cost = |entry: f64| 0.0 - if log { entry } else { entry.ln() };
        let factors = tables.into_iter().map(|(scope, bytes)| Factor {
            scope,
            costs: bytes
                .as_bytes()
                .as_chunks()
                .0
                .iter()
                .map(|&it| cost(f64::from_ne_bytes(it)))
                .collect(),
        });
        let domains = labels.iter().map(|(_, states)| states.len()).collect();
        let (model, legend) =
            (Model { domains, factors: factors.collect() }, Legend { names, ..Legend::default() });
        model.validate().and_then(|()| legend.validate(&model)).map_err(refused)?;
        let finder = Finder::new(&model, &legend);
        Self::of(py, ModelFile { model, legend }, finder, labels)
    }

    #[staticmethod]
    fn load(
        py: Python,
        path: PathBuf,
        format: Option<&str>,
        table_order: Option<&str>,
    ) -> PyResult<Self> {
        let options = ReadOptions {
            format: format.map(Format::named).transpose().map_err(refused)?,
            table_order: table_order.map(|name| pick(&TableOrder::NAMED, name)).transpose()?,
            max_bytes: Some(MACHINE.memory),
        };
        let file = waiting::in_background(py, move || formats::read_model(&path, options))?
            .map_err(refused)?;
        let finder = Finder::new(&file.model, &file.legend);
        let label = |(var, &domain): (VarId, &usize)| match file.legend.names.0.get(var) {
            Some(Variable { name, states }) => Ok((
                name.into_py_any(py)?,
                states.iter().map(|it| it.into_py_any(py)).collect::<PyResult<_>>()?,
            )),
            None => Ok((
                var.into_py_any(py)?,
                (0..domain).map(|it| it.into_py_any(py)).collect::<PyResult<_>>()?,
            )),
        };
        let labels = finder.domains().iter().enumerate().map(label).collect::<PyResult<_>>()?;
        Self::of(py, file, finder, labels)
    }

    fn states<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let all = PyDict::new(py);
        self.labels.iter().try_for_each(|(variable, states)| all.set_item(variable, states))?;
        Ok(all)
    }

    fn solve(graph: &Bound<Self>, task: &str, options: &Bound<PyDict>) -> PyResult<Answer> {
        let started = std::time::Instant::now();
        let question = question::read(graph.get(), task, options)?;
        let answer = waiting::for_answer(graph.py(), question, started)?;
        Ok(Answer { graph: graph.clone().unbind(), answer })
    }
}
