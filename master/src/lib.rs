//! The frontier and the scheduler, and the shells that drive them.

mod conditioning;
mod crashes;
mod frontier;
pub mod local;
mod run;
mod scheduler;
pub mod server;

pub use crashes::DEFAULT_CRASH_LIMIT;
pub use scheduler::{
    Command, Event, JobState, JobSummary, Scheduler, WorkerId, WorkerInfo, WorkerSummary,
};
