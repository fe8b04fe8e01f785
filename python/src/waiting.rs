//! Waiting without the interpreter's lock, and taking it now and then for Ctrl-C and for progress.

use std::cell::{Cell, RefCell};
use std::sync::Arc;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::{Duration, Instant};

use aogrid::Failure;
use aogrid_model::Answer;
use pyo3::exceptions::{PyRuntimeError, PyStopIteration};
use pyo3::prelude::*;

use crate::question::Question;
use crate::raised;

const SIGNAL_INTERVAL: Duration = Duration::from_millis(40);

#[pyclass(frozen, get_all, module = "aogrid")]
#[derive(Debug)]
pub struct Progress {
    seconds: f64,
    lower_log10: Option<f64>,
    upper_log10: Option<f64>,
    cost: Option<u64>,
    lower_cost: Option<u64>,
    nodes: u64,
    done: Option<f64>,
}

#[pymethods]
impl Progress {
    fn __repr__(&self) -> String {
        format!("{self:?}")
    }
}

/// Ctrl-C leaves `work` to end by itself.
pub fn in_background<T: Send + 'static>(
    py: Python,
    work: impl FnOnce() -> T + Send + 'static,
) -> PyResult<T> {
    let (sender, receiver) = channel();
    std::thread::spawn(move || drop(sender.send(work())));
    py.detach(move || {
        loop {
            match receiver.recv_timeout(SIGNAL_INTERVAL) {
                Ok(value) => return Ok(value),
                Err(RecvTimeoutError::Timeout) => Python::attach(|py| py.check_signals())?,
                Err(RecvTimeoutError::Disconnected) => {
                    return Err(PyRuntimeError::new_err("an internal error"));
                }
            }
        }
    })
}

/// An exception from a signal or from the callback cancels the job, and is raised once it has ended.
pub fn for_answer(py: Python, question: Question, started: Instant) -> PyResult<Answer> {
    let Question { job, resources, cluster, progress: callback } = question;
    let (answer, exception) = py.detach(|| {
        let (exception, checked) = (RefCell::new(None), Cell::new(started));
        let attempt = |call: &dyn Fn(Python) -> PyResult<()>| {
            if exception.borrow().is_none() {
                exception.replace(Python::attach(call).err());
            }
        };
        let is_cancelled = || {
            if checked.get().elapsed() >= SIGNAL_INTERVAL {
                attempt(&|py| py.check_signals());
                checked.set(Instant::now());
            }
            exception.borrow().is_some()
        };
        let observe = |now: &aogrid_model::Progress| {
            let aogrid_model::Progress {
                seconds,
                lower_log10,
                upper_log10,
                cost,
                lower_cost,
                nodes,
                done,
                ..
            } = *now;
            let progress =
                || Progress { seconds, lower_log10, upper_log10, cost, lower_cost, nodes, done };
            callback
                .iter()
                .for_each(|callback| attempt(&|py| callback.call1(py, (progress(),)).map(drop)));
        };
        let answer = match cluster {
            Some(access) => aogrid::solve_on_cluster(access, job, started, is_cancelled, observe),
            None => aogrid_master::local::solve(
                Arc::new(job),
                resources,
                started,
                is_cancelled,
                None,
                observe,
                None,
            )
            .map_err(Failure::Other),
        };
        (answer, exception.into_inner())
    });
    match exception.filter(|exception| !exception.is_instance_of::<PyStopIteration>(py)) {
        Some(exception) => Err(exception),
        None => answer.map_err(raised),
    }
}
