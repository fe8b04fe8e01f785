//! `aogrid._native`. The Python modules beside it give the signatures and the documentation.

mod answer;
mod graph;
mod question;
mod waiting;

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::LazyLock;

use aogrid::Failure;
use aogrid_worker::Resources;
use pyo3::exceptions::{PyRuntimeError, PyValueError};
use pyo3::prelude::*;

/// Asking the system takes longer than a small query.
static MACHINE: LazyLock<Resources> = LazyLock::new(|| Resources {
    threads: Resources::default_threads(),
    memory: Resources::default_memory(),
});

fn refused(cause: impl ToString) -> PyErr {
    PyValueError::new_err(cause.to_string())
}

fn raised(failure: Failure) -> PyErr {
    match failure {
        Failure::Input(cause) => refused(cause),
        Failure::Other(cause) => PyRuntimeError::new_err(cause),
    }
}

/// Runs a command line, and ends the process.
#[pyfunction]
fn run_command(py: Python, arguments: Vec<OsString>, program: Option<PathBuf>) {
    py.detach(|| aogrid::run(arguments, program))
}

#[pymodule]
fn _native(module: &Bound<PyModule>) -> PyResult<()> {
    aogrid::fit_allocator_to(u64::MAX);
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add_function(wrap_pyfunction!(run_command, module)?)?;
    module.add_class::<graph::Graph>()?;
    module.add_class::<answer::Answer>()?;
    module.add_class::<answer::Solution>()?;
    module.add_class::<waiting::Progress>()
}
