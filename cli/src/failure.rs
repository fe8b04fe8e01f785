//! How a command fails, and the exit status that says so.

use aogrid_master::{CheckpointError, StoreError};
use aogrid_model::ReadError;

use crate::output::note;

#[derive(Debug)]
pub enum Failure {
    /// Bad usage or bad input: exit status 2.
    Input(String),
    /// Anything else: exit status 1.
    Other(String),
}

impl From<ReadError> for Failure {
    fn from(error: ReadError) -> Self {
        Self::Input(error.to_string())
    }
}

impl From<StoreError> for Failure {
    fn from(error: StoreError) -> Self {
        match error {
            StoreError::Full(_) => Self::Other(error.to_string()),
            _ => Self::Input(error.to_string()),
        }
    }
}

impl From<CheckpointError> for Failure {
    fn from(error: CheckpointError) -> Self {
        match error {
            CheckpointError::Store(error) => error.into(),
            CheckpointError::Mismatch { .. } => Self::Input(error.to_string()),
        }
    }
}

/// Ends the process at once, whatever its other threads are doing.
pub fn exit(outcome: Result<(), Failure>) -> ! {
    let (status, message) = match outcome {
        Ok(()) => std::process::exit(0),
        Err(Failure::Input(message)) => (2, message),
        Err(Failure::Other(message)) => (1, message),
    };
    if crate::logging::is_json() {
        tracing::error!(target: crate::logging::MESSAGES, "{message}");
    } else {
        note(format_args!("error: {message}"));
    }
    std::process::exit(status)
}
