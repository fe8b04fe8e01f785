//! From keyword arguments to a job.

use std::path::PathBuf;

use aogrid::values;
use aogrid_model::cases::{self, Case};
use aogrid_model::uai::{self, Observed};
use aogrid_model::{Evidence, Factor, State, VarId};
use aogrid_solver::{Algorithm, Job, Options};
use aogrid_worker::Resources;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict};

use crate::graph::{Graph, pick, text};
use crate::{MACHINE, raised, refused};

/// A column of cases: its heading, its distinct values, and for each row the place of its value as
/// 64 bits, or -1 for a gap.
type Column<'py> = (Bound<'py, PyAny>, Vec<Bound<'py, PyAny>>, Bound<'py, PyBytes>);

pub struct Question {
    pub job: Job,
    pub resources: Resources,
    /// A master's access file.
    pub cluster: Option<PathBuf>,
    pub progress: Option<Py<PyAny>>,
}

pub fn read(graph: &Graph, task: &str, arguments: &Bound<PyDict>) -> PyResult<Question> {
    let mut job = Job {
        name: "python".into(),
        model: graph.file.model.clone(),
        legend: graph.file.legend.clone(),
        options: Options { task: values::task(task).map_err(refused)?, ..Options::default() },
        ..Job::default()
    };
    let (mut threads, mut memory, mut cluster, mut progress) = (None, MACHINE.memory, None, None);
    for (key, value) in arguments.iter().filter(|(_, value)| !value.is_none()) {
        let (key, options) = (key.extract::<&str>()?, &mut job.options);
        // Options are written as on the command line, where a number does as well.
        let bad = |cause| refused(format!("{key}: {cause}"));
        let positive = || values::positive(&text(&value)?).map_err(bad);
        match key {
            "evidence" => job.evidence = evidence(graph, &value)?,
            "likelihoods" => job.model.factors.extend(likelihoods(graph, &value)?),
            "over" => {
                job.query =
                    value.try_iter()?.map(|name| graph.find(&name?)).collect::<PyResult<_>>()?
            }
            "columns" => job.cases = columns(graph, value.extract()?)?,
            "best" => options.best = positive()?,
            "algorithm" => options.algorithm = pick(&Algorithm::NAMED, value.extract()?)?,
            "reduce" => options.reduce = value.extract()?,
            "i_bound" => options.i_bound = Some(positive()?),
            "dovetail" => options.dovetail = positive()?,
            "frontier" => options.frontier = values::frontier(value.extract()?).map_err(bad)?,
            "confidence" => options.confidence = Some(values::level(&text(&value)?).map_err(bad)?),
            "tolerance" => options.tolerance = Some(value.extract()?),
            "time_limit" => {
                options.time_limit = Some(values::duration(&text(&value)?).map_err(bad)?)
            }
            "seed" => options.seed = value.extract()?,
            "priority" => options.priority = positive()?.min(1000) as u32,
            "name" => job.name = value.extract()?,
            "threads" => threads = Some(positive()?),
            "memory" => memory = values::size(&text(&value)?).map_err(bad)?,
            "cluster" => cluster = Some(value.extract()?),
            "progress" => progress = Some(value.clone().unbind()),
            _ => return Err(PyTypeError::new_err(format!("unexpected keyword argument {key:?}"))),
        }
    }
    cases::set_apart(&mut job.cases, &job.evidence, &graph.finder);
    let job = job.with_exact_arithmetic();
    job.validate_question().map_err(refused)?;
    let resources =
        aogrid::settle_resources(threads, memory, || MACHINE.threads).map_err(raised)?;
    Ok(Question { job, resources, cluster, progress })
}

fn items<'py>(
    mapping: &Bound<'py, PyAny>,
) -> PyResult<Vec<(Bound<'py, PyAny>, Bound<'py, PyAny>)>> {
    match mapping.cast::<PyDict>() {
        Ok(dict) => Ok(dict.iter().collect()),
        Err(_) => mapping.call_method0("items")?.try_iter()?.map(|item| item?.extract()).collect(),
    }
}

/// A mapping from variables to states, or the path of an evidence file.
fn evidence(graph: &Graph, given: &Bound<PyAny>) -> PyResult<Evidence> {
    let finder = &graph.finder;
    if !given.is_instance_of::<PyDict>() && !given.hasattr("items")? {
        return match uai::read_evidence(&given.extract::<PathBuf>()?, finder, None)
            .map_err(refused)?
        {
            Observed::One(evidence) => Ok(evidence),
            Observed::Many(_) => {
                Err(refused("the evidence file has several samples, and a query takes one"))
            }
        };
    }
    let mut evidence = Evidence::new();
    for (variable, state) in items(given)? {
        let var = graph.find(&variable)?;
        // Only NaN differs from itself, and pandas's NA cannot tell.
        let is_gap = state.is_none() || state.ne(&state).unwrap_or(!state.hasattr("__len__")?);
        if !is_gap {
            let state = finder.state(var, &graph.state_text(var, &state)?).map_err(refused)?;
            finder.observe(&mut evidence, var, state).map_err(refused)?;
        }
    }
    Ok(evidence)
}

fn likelihoods(graph: &Graph, given: &Bound<PyAny>) -> PyResult<Vec<Factor>> {
    let factor = |(variable, weights): (Bound<PyAny>, Bound<PyAny>)| {
        let var = graph.find(&variable)?;
        let weights: Vec<(Option<String>, f64)> = if weights.hasattr("items")? {
            let named = |(state, weight): (Bound<PyAny>, Bound<PyAny>)| {
                Ok((Some(graph.state_text(var, &state)?), weight.extract()?))
            };
            items(&weights)?.into_iter().map(named).collect::<PyResult<_>>()?
        } else {
            weights
                .try_iter()?
                .map(|weight| Ok((None, weight?.extract()?)))
                .collect::<PyResult<_>>()?
        };
        let weights: Vec<_> =
            weights.iter().map(|(state, weight)| (state.as_deref(), *weight)).collect();
        graph.finder.likelihood(var, &weights).map_err(refused)
    };
    items(given)?.into_iter().map(factor).collect()
}

fn columns(graph: &Graph, (rows, columns): (usize, Vec<Column>)) -> PyResult<Vec<Case>> {
    let blank = |line| Case { line, id: None, evidence: Ok(Evidence::new()) };
    let (mut cases, mut seen): (Vec<_>, Vec<VarId>) = ((1..=rows).map(blank).collect(), Vec::new());
    for (heading, values, places) in columns {
        let var = graph.find(&heading)?;
        if seen.contains(&var) {
            return Err(refused(format!(
                "variable {} has two columns",
                graph.finder.names().variable(var)
            )));
        }
        seen.push(var);
        let state =
            |value| Ok(cases::state_in_cell(&graph.finder, var, &graph.state_text(var, value)?));
        let states: Vec<Result<Option<State>, String>> =
            values.iter().map(state).collect::<PyResult<_>>()?;
        for (case, &place) in cases.iter_mut().zip(places.as_bytes().as_chunks().0) {
            match (states.get(i64::from_ne_bytes(place) as usize), &mut case.evidence) {
                (Some(&Ok(Some(state))), Ok(evidence)) => evidence.push((var, state)),
                (Some(Err(cause)), Ok(_)) => case.evidence = Err(cause.clone()),
                _ => {}
            }
        }
    }
    Ok(cases)
}
