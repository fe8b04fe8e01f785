//! The frontier and the scheduler, and the shells that drive them.

mod checkpoint;
mod conditioning;
mod crashes;
mod frontier;
pub mod local;
pub mod pages;
mod run;
mod scheduler;
pub mod server;
pub mod simulator;
mod store;

pub use checkpoint::{Checkpoint, CheckpointError};
pub use crashes::DEFAULT_CRASH_LIMIT;
pub use run::{Charts, Snapshot};
pub use scheduler::{
    Command, Event, JobState, JobSummary, Scheduler, WorkerId, WorkerInfo, WorkerSummary,
};
pub use store::StoreError;
