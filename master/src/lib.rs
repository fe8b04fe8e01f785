//! The frontier and the scheduler, and the shells that drive them.
//!
//! ```
//! use std::sync::Arc;
//! use std::time::Instant;
//!
//! use aogrid_model::{Status, generate};
//! use aogrid_solver::Job;
//! use aogrid_worker::Resources;
//!
//! let job = Arc::new(Job { model: generate::grid(10, 2.0, 1), ..Job::default() });
//! let resources = Resources { threads: 2, memory: 1 << 30 };
//! let show = |progress: &_| println!("{progress:?}");
//! let answer = aogrid_master::local::solve(job, resources, Instant::now(), || false, None, show, None);
//! assert_eq!(answer.unwrap().status, Status::Solved);
//! ```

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
